"""`juju hook` as a client runs it, and the process that takes its events."""

import json
import os
import signal
import subprocess
import sys

import pytest

from jujucore import hook_line
from jujucore.host import LiveServer
from tests.lived_in import sh
from tests.support import JUJU, eventually


@pytest.fixture(autouse=True)
def no_recorder_outlives_a_test(project):
    yield
    for server in LiveServer.all(project.state):
        if server.status and server.status.transport == "recorder":
            server.stop()


def fire(project, name, cwd=None, **fields):
    event = {"hook_event_name": name, "session_id": "s", "cwd": str(cwd or project.root), **fields}
    done = project.juju("hook", "codex", stdin=json.dumps(event))
    assert done.stdout == ""
    return done


def shell(project, command):
    tool = {"tool_name": "Bash", "tool_input": {"command": command}}
    assert fire(project, "PreToolUse", **tool).returncode == 0
    sh(project, command)
    assert fire(project, "PostToolUse", **tool, tool_response="x" * 10**6).returncode == 0


def servers(project):
    return [
        (each["transport"], each["pid"])
        for each in json.loads(project.juju("status", "--json").stdout)
    ]


def test_the_first_hook_starts_a_recorder_which_may_be_killed_or_outdated(project):
    project.write({"a": "1", "b": "2", "c": "3"})
    fire(project, "UserPromptSubmit", prompt="Tidy")
    shell(project, "rm a")
    ((transport, first),) = servers(project)
    os.kill(first, signal.SIGKILL)
    shell(project, "rm b")
    (server,) = LiveServer.all(project.state)
    assert (transport, server.status.pid != first) == ("recorder", True)
    assert server._ask({"command": "hook", "build": "newer"}, 3) == hook_line.DECLINED
    assert eventually(lambda: not servers(project))
    shell(project, "rm c")
    assert project.juju("stop").stdout.startswith("Stopped recorder")
    assert project.juju("rewind", "--yes").returncode == 0
    assert project.files() == {"a": b"1", "b": b"2", "c": b"3"}


def test_a_server_for_the_folder_takes_the_events_and_a_hook_loads_little(project):
    server = project.serve()
    fire(project, "UserPromptSubmit", prompt="Tidy")
    shell(project, "touch a")
    assert servers(project) == [("stdio", server.process.pid)]
    assert project.open().timeline.points()[0].turn_label == "Tidy"
    event = json.dumps({"hook_event_name": "Stop", "cwd": str(project.root)})
    argv = [sys.executable, "-X", "importtime", JUJU, "hook", "codex"]
    loaded = subprocess.run(argv, input=event, capture_output=True, text=True, check=True).stderr
    assert [name in loaded for name in ("hook_line", "click", "attr", "sqlite")] == [
        True,
        *[False] * 3,
    ]


def test_a_recorder_ends_when_it_is_idle(project):
    project.constants = {"jujucore.host.lifetime._IDLE_SECONDS": 0}
    assert project.juju("watch", "--until-idle").returncode == 0


def test_it_does_nothing_in_the_home_folder(project, home):
    assert fire(project, "UserPromptSubmit", cwd=home, prompt="Hello").returncode == 0
    assert (servers(project), project.open().installation.roots().popitem()[1]) == (
        [],
        project.root,
    )


def test_a_failure_is_told_to_the_person_and_shows_as_a_gap(project):
    project.juju("mark")
    project.configure("not toml")
    done = fire(project, "PreToolUse", tool_name="Bash")
    assert (done.returncode, "config.toml" in done.stderr) == (1, True)
    project.configure("")
    assert "not recorded:  A hook of codex failed" in project.juju("timeline").stdout


def test_an_event_that_cannot_be_read_shows_as_a_gap_where_the_hook_ran(project):
    project.juju("mark")
    assert project.juju("hook", "codex", stdin='{"cwd": ').returncode == 1
    assert "A hook of codex failed. The event is not JSON." in project.juju("timeline").stdout


@pytest.mark.parametrize("arguments", [[], ["nobody"], ["codex", "--later"]])
@pytest.mark.parametrize("text", ["", "{}", "[" * 10**5], ids=len)
def test_whatever_it_is_given_it_ends_with_0_or_1_and_prints_nothing(project, arguments, text):
    done = project.juju("hook", *arguments, stdin=text)
    assert (done.returncode in (0, 1), done.stdout, "Traceback" in done.stderr) == (True, "", False)
