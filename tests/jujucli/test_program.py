"""The installed program, started as a shell starts it. Most other tests fork a loaded one."""

import re
import subprocess
import sys

import pytest

from jujucore import __version__
from tests.support import JUJU, Project


@pytest.fixture
def installed(tmp_path):
    with Project(tmp_path) as project:
        yield project


@pytest.mark.parametrize("program", [[JUJU], [f"{JUJU}-mcp"], [sys.executable, "-m", "jujucli"]])
def test_each_way_of_starting_it_works(program):
    done = subprocess.run([*program, "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"juju {__version__}\n", "")


def test_a_first_run_edits_and_a_second_undoes(installed):
    installed.write({"a": "old\n"})

    edit = installed.juju("call", "edit_file", "--path", "a", "--find", "old", "--replace", "new")
    assert (edit.returncode, edit.stderr, installed.files()) == (0, "", {"a": b"new\n"})

    undo = installed.juju("undo")
    assert (undo.returncode, undo.stderr, installed.files()) == (0, "", {"a": b"old\n"})


def test_piped_tables_and_diffs_load_no_heavy_library(installed, monkeypatch):
    installed.open()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for arguments in (["call", "write_file", "--path", "a", "--content", "a\n"], ["audit"]):
        done = installed.juju(*arguments)
        loaded = set(re.findall(r"(?m)^import time:.*\| +(\w+)", done.stderr))
        assert (done.returncode, bool(done.stdout), "click" in loaded) == (0, True, True)
        assert loaded.isdisjoint({"mcp", "rich", "sqlite_utils", "starlette"})
