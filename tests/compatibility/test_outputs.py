"""A script that reads a command's output or exit status keeps working."""

import json

import pytest

from tests.compatibility import surface
from tests.compatibility.outputs import NO_SCREEN, PINNED, current

pytestmark = pytest.mark.programs

RELEASED = json.loads(PINNED.read_text())


def test_each_command_ends_as_it_did_and_prints_all_that_it_did(project, monkeypatch):
    project.sandboxed("bubblewrap")  # A schedule runs only in a full sandbox.
    for name, value in NO_SCREEN.items():
        monkeypatch.setenv(name, value)

    now = current(project)

    assert surface.unexplained(RELEASED, now) == []
    commands = surface.current()
    with_json = {name for name, entry in commands.items() if "--json" in entry.get("takes", ())}
    toured = {
        max((name for name in with_json if f"{line} ".startswith(f"{name} ")), key=len)
        for line in now
        if line.startswith("juju ")
    }
    assert toured == with_json, "every command with --json is to be on the tour"
