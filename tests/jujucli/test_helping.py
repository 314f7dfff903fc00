"""Help, completion and progress."""

import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from jujucli.app import COMMANDS, juju
from jujucli.examples import EXAMPLES
from tests.support import JUJU, needs

NAMES = [name for group in COMMANDS.values() for name in group]


@pytest.mark.parametrize("name", ["", *NAMES])
def test_help_ends_with_examples_that_can_be_parsed(project, name):
    project.write({"change.toml": ""})
    shown = project.juju(*name.split(), "--help").stdout.partition("\nExamples:\n")[2]
    assert shown.split("\n") == [*(f"  {example}" for example in EXAMPLES[name]), ""]
    for example in EXAMPLES[name]:
        command, args = juju, shlex.split(re.search(r"juju ([^#|)]*)", example)[1])
        with click.Context(juju, **juju.context_settings) as top:
            while isinstance(command, click.Group) and args and not args[0].startswith("-"):
                command = command.get_command(top, args.pop(0))
            assert command.make_context(name, args, top).args == []


@pytest.mark.parametrize(
    ("program", "typed", "offered"),
    [
        ("juju", "in", ["init", "install"]),
        ("juju", "install claude-", ["claude-code", "claude-desktop"]),
        ("juju", "tools git_b", ["git_blame"]),
        ("juju", "call edit_file --fi", ["--find"]),
        ("juju", "call no_such_tool --ro", ["--root"]),
        ("juju-mcp", "config set sandboxW", ["sandboxWritable"]),
        ("juju", "config set sandbox s", ["strict"]),
        ("juju", "config set features b", ["browser"]),
        ("juju", "switch s", ["-o", "dirnames"]),
        ("juju", "log a", ["-o", "default"]),
    ],
)
def test_bash_completes(project, program, typed, offered):
    script = f"""
        eval "$({program} completion bash)"
        compopt() {{ printf '%s ' "$@"; }}
        COMP_WORDS=({program} {typed}); COMP_CWORD={len(typed.split())}
        $(complete -p {program} | grep -o '_[a-z_]*completion') {program}
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{Path(JUJU).parent}:{os.environ['PATH']}"}
    done = subprocess.run([needs("bash"), "-c", script], env=env, capture_output=True, text=True)
    assert (done.stderr, done.stdout.split()) == ("", offered)


def test_an_option_before_the_command_is_told_where_it_goes(project):
    done = project.juju("--root", ".", "log")
    assert (done.returncode, "Put --root after the command, log." in done.stderr) == (2, True)
    assert project.juju("--root", "log", "--help").stdout.startswith("Usage: juju start")


def test_a_terminal_is_shown_progress_and_it_is_erased_before_the_result(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    command = "until [ -e go ]; do sleep 0.05; done; echo done"
    ours, theirs = pty.openpty()
    argv = [JUJU, "call", "run_command", "--command", command, "--timeout-ms", "30000"]
    with subprocess.Popen(argv, cwd=project.root, stdout=theirs, stderr=theirs):
        os.close(theirs)
        seen = b""
        while not re.search(rb"Running run_command \(\d+ s\)", seen):
            seen += os.read(ours, 999)
        project.write({"go": ""})
        while b"done" not in seen:
            seen += os.read(ours, 999)
    os.close(ours)
    assert re.search(rb" s\)\r\n(\x1b\[\?25h)?\r\x1b\[1A\x1b\[2Kdone", seen)


def test_a_subcommands_help_has_its_share_of_the_examples(project):
    shown = project.juju("config", "unset", "--help").stdout
    assert shown.endswith("Examples:\n  juju config unset sandbox\n")
