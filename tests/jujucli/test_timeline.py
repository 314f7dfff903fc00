"""The timeline's commands, as a person sees them."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.lived_in import build, in_a_turn, sh, state
from tests.support import JUJU, eventually

LINES = "".join(f"line {n}\n" for n in range(1, 41))


def masked(text):
    return re.sub(r"\d\d:\d\d:\d\d", "TIME", re.sub(r"\b(cs|turn)_[0-9a-f]+", r"\1_*", text))


def answered(project, typed, *arguments):
    """Run with a terminal for its input, and return its status and all that it printed."""
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    done = subprocess.run(
        [JUJU, *arguments],
        cwd=project.root,
        stdin=theirs,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    )
    os.close(ours), os.close(theirs)
    return done.returncode, masked(done.stdout)


def test_a_wreck_is_told_as_a_story_shown_first_and_rewound(project, tools):
    build(project)
    before = state(project)
    project.juju("mark", "start")
    tools.ok("edit_file", path="src/lib.py", find="1", replace="2")
    project.write({"mine.txt": "saved\n"})
    tools.ok("run_command", command="git reset -q --hard HEAD~; rm -r .env data")
    project.clock.advance(minutes=1)
    assert masked(project.juju("timeline").stdout) == (
        "turn_*  TIME  script  Modify src/lib.py  +0 -3 (1 file, 1 ignored, 1 secret, git)\n"
        "  cs_*  TIME  edit     Modify src/lib.py  +1 -1 (1 file)\n"
        "  cs_*  TIME  command  git reset -q --hard HEAD~; rm -r .env data"
        "  +1 -4 (2 files, 1 ignored, 1 secret, git)\n"
        "      .git: main moved back 1 commit; the index changed\n"
        "\n"
        "cs_*  TIME  outside  mine.txt  +1 -0 (1 file)\n"
        "\n"
        "cs_*  TIME  outside  The folder as JUJU first saw it  [start]\n"
    )
    shown = (
        "  comes back  .env: secret  (changed by script)\n"
        "  goes back   .git: main moved ahead 1 commit; the index changed  (changed by script)\n"
        "  is removed  mine.txt  (changed by you)\n"
        "  comes back  data/rows.csv: ignored  (changed by script)\n"
        "  goes back   src/app.py  (changed by script)\n"
    )
    damaged, unasked = state(project), project.juju("rewind")
    assert (unasked.returncode, unasked.stdout, "--yes" in unasked.stderr) == (1, shown, True)
    assert answered(project, "n\n", "rewind")[0] == 1
    assert state(project) == damaged
    assert answered(project, "y\n", "rewind") == (
        0,
        f"{shown}Rewind to cs_*? [y/N] Rewound. To take that back: juju rewind cs_*\n",
    )
    assert state(project) == before


def test_an_undo_at_a_terminal_lets_files_be_unticked(project):
    project.juju("run", "--", "touch", "made", "saved")
    status, said = answered(project, "7\n2\n", "undo")
    assert (status, "  2  is removed  saved" in said, "from 1 to 2" in said) == (0, True, True)
    assert list(project.files()) == ["saved"]


def test_an_undo_at_a_terminal_offers_to_merge(project, tools):
    project.write({"a": LINES})
    tools.ok("edit_file", path="a", find="line 12", replace="model")
    sh(project, "sed -i 's/line 30/owner/' a")
    assert "--merge" in project.juju("undo").stderr
    assert answered(project, "y\n", "undo")[0] == 0
    assert project.files() == {"a": LINES.replace("line 30", "owner").encode()}


def test_a_piped_diff_has_the_exact_bytes_and_other_output_is_escaped(project):
    project.juju("run", "--", "sh", "-c", "printf 'a\\033[2J\\r\\n' >\x1b[2J")
    assert "+a\x1b[2J\r\n" in project.juju("diff").stdout
    for arguments in (["timeline"], ["diff", "--stat"], ["rewind", "--dry-run"]):
        printed = project.juju(*arguments).stdout
        assert ("\x1b" in printed, r"\x1b[2J" in printed) == (False, True)


@pytest.mark.parametrize(
    ("argv", "status"),
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], 143), (["nothing"], 127)],
)
def test_run_ends_as_its_program_does(project, argv, status):
    assert project.juju("run", *argv).returncode == status


def test_a_run_asks_first_if_something_could_not_come_back(project):
    project.write({".gitignore": "*.bin", "model.bin": os.urandom(500_000)})
    project.state.mkdir(exist_ok=True)
    (project.state / "config.toml").write_text("[limits]\nhistoryBytes = 100000\n")
    (project.state / "large").touch()

    def run(typed, *arguments):
        ours, theirs = pty.openpty()
        os.write(ours, typed.encode())
        argv, terminal = [JUJU, "run", *arguments], {"stdin": theirs, "stderr": theirs}
        status = subprocess.run(argv, cwd=project.root, timeout=60, **terminal).returncode
        asked = b"Run it" in os.read(ours, 65536)
        os.close(ours), os.close(theirs)
        return status, asked

    assert run("y\n", "touch", "made") == (0, True)
    assert run("n\n", "rm", "model.bin") == (1, True)
    status, said = answered(project, "", "run", "rm", "model.bin")
    assert (status, "--yes" in said, "model.bin" in project.files()) == (1, True, True)
    assert run("", "--yes", "true") == (0, False)
    unattended = project.juju("run", "rm", "model.bin")
    assert (unattended.returncode, "no copy of model.bin" in unattended.stderr) == (1, True)
    assert "model.bin" in project.files()
    assert project.juju("diff").stdout.startswith("diff --git a/made b/made")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_ended_can_still_be_rewound(project, number):
    project.write({"a": "1"})
    argv = [JUJU, "run", "--", "sh", "-c", "rm a; echo $$; exec sleep 99"]
    with project.popen(argv, cwd=project.root) as running:
        child = int(running.stdout.readline())
        running.send_signal(number)
        assert running.wait() in (128 + number, -number)
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGKILL)
    assert (project.juju("rewind", "--yes").returncode, project.files()) == (0, {"a": b"1"})


def test_a_rewind_works_from_a_shell_whose_folder_was_deleted(project):
    project.write({"a": "1"})
    sh(project, f'{JUJU} run -- rm -r "$PWD"; {JUJU} rewind --yes')
    assert eventually(project.files) == {"a": b"1"}


def test_a_rewind_that_misses_something_ends_with_1(project):
    project.write({"a": "1", "b": "2"})
    project.juju("run", "--", "rm", "a", "b")
    assert project.juju("forget", "a").returncode == 1
    assert project.juju("forget", "a", "--yes").stdout == "Forgot 1 past version of 1 path.\n"
    done = project.juju("rewind", "--yes")
    assert (done.returncode, "not restored  a: " in done.stdout) == (1, True)
    assert project.files() == {"b": b"2"}


def test_a_subfolder_with_no_timeline_uses_its_projects(project, ws):
    project.write({"src/a": "1", "src/b": "1"})
    in_a_turn(project, ws, "rm src/a src/b")
    project.juju("rewind", "--path", "a", "--yes", cwd=project.root / "src")
    assert list(project.files()) == ["src/a"]


def test_a_run_in_a_subfolder_is_a_turn_of_its_project(project, ws):
    project.write({"src/a": "1", "b": "1"})
    ws.timeline.mark()
    project.juju("run", "--", "rm", "a", "../b", cwd=project.root / "src")
    project.juju("rewind", "--yes")
    assert sorted(project.files()) == ["b", "src/a"]


@pytest.mark.parametrize(
    "words", [("verify", "-c", "true"), ("call", "write_file", "--path", "b", "--content", "1")]
)
def test_a_subfolder_gets_a_timeline_of_its_own_only_when_it_is_named(project, ws, words):
    project.write({"src/a": "1"})
    ws.timeline.mark()
    done = project.juju(*words, cwd=(src := project.root / "src"))
    assert (done.returncode, "--root ." in done.stderr) == (1, True)
    assert not ws.installation.is_recorded(src)
    assert project.juju("call", "read_files", "--paths", "a", cwd=src).returncode == 0
    project.juju(*words, "--root", ".", cwd=src)
    assert ws.installation.is_recorded(src)
    assert "--root ." not in project.juju(*words, cwd=src).stderr


def test_trust_in_a_subfolder_says_that_the_project_keeps_its_mode(project, ws):
    project.write({"src/a": "1"})
    ws.timeline.mark()
    said = project.juju("trust", "inspect", cwd=project.root / "src").stderr
    assert f"the subfolder alone. For all of the project: --root {project.root}" in said


def test_a_name_that_is_used_again_says_where_it_was(project, ws):
    first = ws.timeline.mark("start")
    project.write({"a": "1"})
    assert f"moved from {first.point_id}" in project.juju("mark", "start").stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["rewind", "strat"], "Did you mean start?"),
        (["diff", "a"], "--path"),
        (["rewind", "2h"], "It begins at"),
        (["rewind", "cs_12"], "given whole"),
        (["undo", "start"], "Rewind to it"),
    ],
)
def test_a_wrong_target_is_told_its_likely_cause(project, ws, arguments, said):
    project.write({"a": "1"})
    ws.timeline.mark("start")
    assert said in project.juju(*arguments).stderr


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (("undo", "a"), "Pass it with --path."),
        (("run", "ls -l"), "juju run -- sh -c 'ls -l'"),
        (("timeline", "start"), "No recorded file or folder is named start."),
        (("call", "project_overview"), "`juju trust` shows what clients have."),
    ],
)
def test_an_everyday_slip_gets_a_hint_for_the_terminal(project, ws, words, hint):
    in_a_turn(project, ws, "echo 1 >a")
    assert hint in project.juju(*words).stderr


def test_the_log_and_the_timeline_tell_the_same_local_time(project, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    project.juju("call", "write_file", "--path", "a", "--content", "1")
    time_of_day = project.juju("log").stdout.split()[2]
    assert time_of_day in project.juju("timeline").stdout
