"""An answer is `complete` only if the server could have seen every use."""

import pytest

from tests.sandboxes import Client, put

pytestmark = pytest.mark.programs

MEMBERS = {
    "libs/u/pyproject.toml": '[project]\nname = "u"\n',
    "libs/u/src/u/__init__.py": "def label(): ...\n",
    "libs/a/pyproject.toml": '[project]\nname = "a"\n',
    "libs/a/a/__init__.py": "from u import label\nlabel()\n",
    "src/top.py": "import u\nu.label()\n",
    "tests/test_top.py": "from top import u\nu.label()\n",
}
DECLARING = "libs/u/src/u/__init__.py"


@pytest.mark.parametrize(
    "manifest",
    [
        '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
        '[tool.poetry.dependencies]\npython = "3"\nu = { path = "libs/u" }\n',
    ],
)
def test_a_workspaces_members_are_resolved_without_being_installed(project, ws, manifest):
    project.write(MEMBERS)
    before = ws.code.references(DECLARING, "label")
    assert (len(before.locations), before.complete) == (1, False)
    assert "libs/a/a/__init__.py:1 (u), src/top.py:1 (u)" in before.warnings[0]
    project.write({"pyproject.toml": manifest})
    found = ws.code.references(DECLARING, "label")
    assert (len(found.locations), found.complete) == (5, True)


def test_an_unresolved_import_shows_from_both_ends_and_in_a_rename(project, ws):
    project.write(MEMBERS)
    for ask in (ws.code.references, ws.code.definition):
        assert not ask("libs/a/a/__init__.py", "label").complete
    assert "could not resolve" in ws.code.preview_rename(DECLARING, "tag", "label").warnings[0]


def test_an_unresolved_import_that_can_hide_no_use_does_not_count(project, ws):
    other = "import missing\ndef label(): ...\nlabel()\n"
    project.write({"a.py": "def label(): ...\n", "b.py": other, "c.py": "import os\nos.x.label\n"})
    assert ws.code.references("a.py", "label").complete


def test_a_package_that_is_not_linked_and_a_component_are_named(project, ws, typescript):
    project.write({"u/index.ts": "export const label = 1\n", "tsconfig.json": "{}"})
    assert ws.code.references("u/index.ts", "label").complete
    project.write({"a/a.ts": "import { label } from '@acme/u'\nlabel\n"})
    for ask, file in ((ws.code.references, "u/index.ts"), (ws.code.definition, "a/a.ts")):
        found = ask(file, "label")
        assert (found.complete, "a/a.ts:1 (@acme/u)" in found.warnings[0]) == (False, True)
    project.write({"a/a.ts": "", "A.vue": "<script>import { label } from './u'</script><p />"})
    found = ws.code.references("u/index.ts", "label")
    assert (found.complete, "A.vue" in found.warnings[0]) == (False, True)
    assert ws.code.diagnostics(["A.vue"]).diagnostics == ()


def test_a_server_reads_a_new_path_dependency_only_once_a_command_may(project):
    put(project.base / "new/pyproject.toml", '[project]\nname = "new"\n')
    put(project.base / "new/new.py", 'from typing import Final\nPLAN: Final = "merger"\n')
    project.write({"top.py": "from new import PLAN\nx: int = PLAN\n"})
    project.write({"ty.toml": '[environment]\nextra-paths = ["../new"]\n'})
    client = Client(project, trust="auto")
    client.ok("write_file", path="requirements.txt", content="-e ../new\n")
    assert "merger" not in str(client.call("diagnostics", paths=["top.py"]))
    client.printed("true")
    assert "merger" in str(client.ok("diagnostics", paths=["top.py"]))
