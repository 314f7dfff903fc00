import json
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
from click.shell_completion import ShellComplete

from jujucli.app import juju
from jujucore import Toolbox, __version__
from tests.support import JUJU

HOSTILE = "a\x1b]0;title\x07\x1b[2J\rb\x9b1m\u202ec\u2066\x7f"


def masked(done):
    """The exit status and all output, with what differs from run to run starred."""
    text = done.stdout + done.stderr
    text = re.sub(r"\d{4}-\d\d-\d\d [\d:]{8}", "TIME", text)
    return done.returncode, re.sub(r"\b(cs|apr|op|job|plan)_[0-9a-f]{12}", r"\1_*", text)


def on_terminal(project, *arguments, **env):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", **env}
    with subprocess.Popen([JUJU, *arguments], cwd=project.root, stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode()


def test_find_fix_show_undo(project):
    project.write({"a.py": "x = 1\n\ny = 2\n"})
    assert masked(project.juju("call", "read_files", "--paths", "a.py", "--start-line", "-2")) == (
        0,
        "==> a.py, lines 2-3 of 3 <==\n\ny = 2\n",
    )
    assert masked(
        project.juju("call", "search_code", "--query", "Y", "--ignore-case", "--context", "1")
    ) == (
        0,
        "a.py\n2-\n3:y = 2\n",
    )
    diff = "modify a.py\n--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@\n x = 1\n \n-y = 2\n+y = 3\n"
    edit = project.juju("call", "edit_file", "--path", "a.py", "--find", "2", "--replace", "3")
    assert masked(edit) == (0, "modify a.py +1 -1 (cs_*)\n")
    heading = "cs_*  TIME  owner  direct  committed\n"
    assert masked(project.juju("log")) == (0, f"{heading}    modify a.py\n")
    (changeset,) = json.loads(project.juju("log", "--json").stdout)
    assert masked(project.juju("show", changeset["changesetId"])) == (0, heading + diff)

    assert masked(project.juju("undo"))[1].startswith("Undid cs_*.\nmodify a.py\n")
    assert project.files() == {"a.py": b"x = 1\n\ny = 2\n"}
    assert masked(project.juju("undo")) == (
        1,
        "error[NOT_FOUND]: There is nothing to undo.\nhint: `juju timeline` shows the history.\n",
    )


def test_arguments_come_from_options_json_a_file_or_stdin(project):
    (project.base / "args.json").write_text('{"path": "file", "content": "f"}')
    write = ("call", "write_file")
    project.juju(*write, "--args", '{"path": "no", "content": "j"}', "--path", "json")
    project.juju(*write, "--args", f"@{project.base}/args.json")
    project.juju(*write, "--args", "-", stdin='{"path": "stdin", "content": "s"}')
    project.juju(*write, "--path", "-n", "--content", "--force", "--dry-run", "false")
    assert project.files() == {"json": b"j", "file": b"f", "stdin": b"s", "-n": b"--force"}
    both = project.juju(
        "call", "read_files", "--paths", "json", "--paths", "file", "--root", project.root, cwd="/"
    )
    assert both.stdout == "==> json <==\nj\n==> file <==\nf\n"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["call", "read_file"], "Did you mean read_files"),
        (["call", "read_files"], "Missing option '--paths'"),
        (["call", "list_files", "--depth", "x"], "not a valid integer"),
        (["call", "list_files", "--args", "{"], "--args"),
        (["trust", "always"], "is not one of"),
        (["stdio", "--allow"], "go together"),
        (["recover", "--keep", "--revert"], "Choose one"),
    ],
)
def test_wrong_usage_is_status_2(project, arguments, says):
    done = project.juju(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr


def test_a_refusal_is_status_1_and_under_json_an_envelope(project):
    done = project.juju("call", "read_files", "--paths", ".env", "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "PATH_DENIED")
    broad = project.juju("log", cwd="/")
    assert (broad.returncode, "--root" in broad.stderr, "Traceback" in broad.stderr) == (
        1,
        True,
        False,
    )
    assert "Traceback" in project.juju("log", "--debug", cwd="/").stderr


def test_help_and_version_work_anywhere(project):
    project.configure("broken")
    for words in (["--version"], ["call", "edit_file", "--version"]):
        assert project.juju(*words, cwd="/").stdout == f"juju {__version__}\n"
    assert "--expected-count INTEGER" in project.juju("call", "edit_file", "--help", cwd="/").stdout
    assert "expectedCount: integer" in project.juju("tools", "edit_file", cwd="/").stdout
    assert all(command.help for command in juju.commands.values())


@pytest.mark.parametrize(
    ("words", "begun", "offered"),
    [([], "sta", ["start", "status"]), (["call"], "glob", ["glob_files"])],
)
def test_a_shell_completes_commands(words, begun, offered):
    found = ShellComplete(juju, {}, "juju", "_JUJU_COMPLETE").get_completions(words, begun)
    assert [each.value for each in found] == offered


def test_a_job_is_waited_for_and_its_failure_is_status_1(project):
    done = project.juju(
        "call", "run_command", "--command", "sleep 0.3; echo out; exit 3", "--wait-ms", "0"
    )
    assert masked(done) == (1, "out\njob_*: exited with status 3\n")


def test_trust_is_shown_and_saved(project, ws):
    assert project.juju("trust").stdout.startswith("inspect: ")
    shown = json.loads(project.juju("trust", "edit", "--json").stdout)
    assert shown == {"trustMode": "edit", "narrowing": {}}
    assert ws.policy.trust == "edit"
    assert masked(project.juju("audit")) == (0, "TIME  op_*  owner  trust  succeeded  edit\n")


def test_approve_walks_through_what_is_waiting(project, ws):
    client = Toolbox(ws)
    calls = [("write_file", {"path": "a", "content": "new\n"})]
    calls += [("run_command", {"command": f"echo {n}"}) for n in range(3)]
    ids = [client.call(*call).error.detail["approvalId"] for call in calls]
    assert [
        each["approvalId"] for each in json.loads(project.juju("approve", "--json").stdout)
    ] == ids
    assert "4 calls waiting in" in project.juju("approve", cwd=project.base).stderr

    done = project.juju("approve", stdin="what\ny\nn\n\n")
    assert "│ +new\n" in done.stdout
    assert "│ echo 2\n" in done.stdout
    assert [ws.policy.approval(each).status for each in ids] == [
        "approved",
        "denied",
        "pending",
        "pending",
    ]

    assert project.juju("approve", ids[2], cwd="/").returncode == 0
    assert project.juju("deny", ids[3]).returncode == 0
    assert [ws.policy.approval(each).status for each in ids[2:]] == ["approved", "denied"]
    assert project.juju("approve", "apr_0").returncode == 1


def test_text_from_clients_and_files_never_acts_on_the_terminal(project, ws):
    name = f"{HOSTILE}\nforged"
    made = Toolbox(ws, trust="edit").call("write_file", {"path": name, "content": HOSTILE})
    Toolbox(ws).call("run_command", {"command": f"{HOSTILE}\nforged"})
    Toolbox(ws).call(f"{HOSTILE}\nforged")
    for arguments in [
        ["approve"],
        ["audit"],
        ["log"],
        ["show", made.data["changesetId"]],
        ["show", made.data["changesetId"], "--json"],
        ["call", "list_files"],
        ["call", "project_overview"],
        ["call", "search_code", "--query", "title"],
        ["call", "read_files", "--paths", name],
        ["call", "read_files", "--paths", f"{name}x"],
        ["call", "run_command", "--command", "cat a*"],
        ["undo"],
    ]:
        done = project.juju(*arguments)
        output = done.stdout + done.stderr
        assert "202e" in output, arguments
        assert output.replace("\n", "").isprintable(), arguments
        assert "\nforged" not in output, arguments


def test_a_terminals_table_has_headings_wraps_inside_columns_and_obeys_no_markup(project, tools):
    words = ["[red]a[/red]", "[link=https://example.com]b", ":smile:", "[/", *["日本語"] * 20]
    tools.ok("todo_write", todos=[{"content": " ".join([*words, "\u202e"])}])

    shown = on_terminal(project, "call", "todo_read", COLUMNS="80", NO_COLOR="1")

    heading, *lines = shown[shown.index("\nID ") + 1 :].splitlines()
    assert heading.split() == ["ID", "STATUS", "AUTHOR", "CONTENT"]
    assert len(lines) > 1
    assert " ".join(line[heading.index("CONTENT") :] for line in lines).split() == [
        *words,
        r"\u202e",
    ]
    assert "CONTENT" not in project.juju("call", "todo_read").stdout


def test_a_terminals_diff_keeps_tabs_marks_trailing_spaces_and_obeys_no_markup(project):
    shown = on_terminal(
        project,
        "call",
        "write_file",
        "--dry-run",
        "--path",
        "a",
        "--content",
        f"\t[bold]x \n{HOSTILE}\n",
    )
    assert "\x1b[32m+\t[bold]x\x1b[0m\x1b[32;41m \x1b[0m" in shown
    assert re.sub(r"\x1b\[[\d;]+m|\r\n|\t", "", shown).isprintable()


def test_colour_is_for_terminals_that_want_it(project):
    project.write({"a": "old\n"})
    edit = ("call", "edit_file", "--path", "a", "--find", "old", "--replace", "new", "--dry-run")
    assert "\x1b[32m+new" in on_terminal(project, *edit)
    for output in (on_terminal(project, *edit, NO_COLOR="1"), project.juju(*edit).stdout):
        assert "+new" in output
        assert "\x1b" not in output
