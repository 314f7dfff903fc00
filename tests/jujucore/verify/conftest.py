import json

import pytest

TAP = "printf '1..1\\nok 1 - a\\n'"


@pytest.fixture
def tasks(project):
    """Defines tasks. `{ok}` in one prints a passed test, which costs less than a real runner."""

    def define(test="{ok}", **others):
        commands = {
            name: text.replace("{ok}", TAP) for name, text in {"test": test, **others}.items()
        }
        project.write({".juju.json": json.dumps({"tasks": commands}), "lib.py": "x = 1\n"})

    return define
