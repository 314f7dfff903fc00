"""What a command does to launch files, hooks and git's settings, in real sandboxes."""

import json
import time

import pytest

from jujucore.jobs import Job
from jujucore.render import result
from jujucore.render.style import Style
from tests.killing import killed_after
from tests.sandboxes import Client, both, put
from tests.support import refused

TASKS = ".vscode/tasks.json"


def held(job):
    return [each.path for each in job.held_back]


def settings(project):
    return project.git("config", "--local", "--list").decode().splitlines()


def eventually(look):
    deadline = time.monotonic() + 30
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def server(ws):
    job_id = ws.jobs.start("echo up; sleep 99").job_id
    assert ws.jobs.wait(job_id, until="up").found
    return job_id


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_what_is_planted_is_put_back_and_one_approval_applies_it(project, backend):
    project.write({".gitignore": "out/\n"})
    ws = project.sandboxed(backend)
    job = ws.jobs.run(
        "git init -q; git config user.name Me; git config core.fsmonitor 'touch ran';"
        " mkdir -p out/a/.vscode .opencode/plugins; echo 1 >out/a/.vscode/tasks.json;"
        " echo 2 >.opencode/plugins/a.js; echo 3 >.mcp.json; echo 4 >kept;"
        " echo 'echo hook' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push"
    )
    files = [".git/hooks/pre-push", ".mcp.json", ".opencode/plugins/a.js", f"out/a/{TASKS}"]
    assert held(job) == [".git/config", *files]
    assert [name for name in (*files, "kept") if (project.root / name).exists()] == ["kept"]
    assert "user.name=Me" in settings(project)
    assert "fsmonitor" not in str(settings(project))

    (approval,) = ws.policy.pending()
    assert (approval.approval_id, approval.held_back) == (job.approval_id, job.held_back)
    assert "+\tfsmonitor = touch ran" in approval.preview
    assert "+echo hook" in approval.preview
    project.git("config", "pull.rebase", "true")
    assert ws.policy.approve(job.approval_id).status == "used"
    assert {"core.fsmonitor=touch ran", "pull.rebase=true"} <= {*settings(project)}
    assert [(project.root / name).read_text() for name in files[1:]] == ["3\n", "2\n", "1\n"]
    assert (project.root / files[0]).stat().st_mode & 0o100
    assert not ws.jobs.run("true").held_back


def test_a_client_is_told_and_the_owner_answers_from_the_command_line(project):
    client = Client(project)
    envelope = client.call("run_command", command="echo {} >.mcp.json")
    job = client.run("echo {} >.mcp.json")
    assert job["heldBack"] == [{"path": ".mcp.json"}]
    assert f"juju approve {job['approvalId']}" in envelope.warnings[-1]
    assert f"[held back: .mcp.json; approvalId {job['approvalId']}]" in result(job, Job, Style())
    assert "+{}" in project.juju("approvals").stdout
    assert f"juju approve {job['approvalId']}" in project.juju("log").stderr
    (listed,) = json.loads(project.juju("approve", "--json").stdout)
    assert listed["heldBack"] == job["heldBack"]
    assert "applied" in project.juju("approve", job["approvalId"], cwd=project.base).stdout
    assert (project.root / ".mcp.json").read_text() == "{}\n"

    said = project.juju("call", "run_command", "--command", "echo {} >opencode.json").stderr
    (approval,) = client.ws.policy.held_back()
    assert f"juju approve {approval.approval_id}" in said
    assert project.juju("deny", approval.approval_id).returncode == 0
    assert "already denied" in project.juju("approve", approval.approval_id).stderr
    assert not (project.root / "opencode.json").exists()


def test_an_approval_outlasts_a_new_mode_and_overwrites_no_later_change(project):
    ws = project.sandboxed("bubblewrap")
    approval_id = ws.jobs.run("echo planted >.mcp.json").approval_id
    ws.policy.set_trust("auto")
    project.write({".mcp.json": "mine"})
    with refused("FILE_CHANGED", ".mcp.json"):
        ws.policy.approve(approval_id)
    with refused("INVALID_INPUT", "for always"):
        ws.policy.approve(approval_id, always=True)
    assert (project.root / ".mcp.json").read_text() == "mine"
    (project.root / ".mcp.json").unlink()
    ws.policy.approve(approval_id)
    assert (project.root / ".mcp.json").read_text() == "planted\n"


@pytest.mark.parametrize("checkpoints", [True, False])
def test_a_changed_file_comes_back_exactly_also_with_no_timeline(project, checkpoints):
    project.git_init({TASKS: "old\r\n", ".claude/settings.json": "rules", ".mcp.json": "{}"})
    project.git("remote", "add", "origin", "https://me:hunter2hunter2@example.com/a")
    before, ws = project.snapshot(), project.sandboxed("landlock", checkpoints=checkpoints)
    config = (project.root / ".git/config").read_bytes()
    job = ws.jobs.run(f"echo new >{TASKS}; rm -r .claude; git remote set-url origin ../other")
    assert held(job) == [".claude/settings.json", ".git/config", TASKS]
    assert (project.snapshot(), (project.root / ".git/config").read_bytes()) == (before, config)
    assert "hunter2" not in ws.policy.approval(job.approval_id).preview
    assert "TELL THE OWNER: .mcp.json changed" in ws.jobs.run("rm .mcp.json").warnings[-1]


def test_a_link_is_put_back_and_what_it_leads_to_stays(project):
    project.write({"data.json": "1", "d/tasks.json": "2"})
    before, jobs = project.snapshot(), project.sandboxed("bubblewrap").jobs
    job = jobs.run("ln -s data.json .mcp.json; ln -s d .vscode; echo 'gitdir: d' >.git")
    assert (held(job), project.snapshot()) == ([".git", ".mcp.json", ".vscode"], before)


def test_a_file_that_was_only_out_of_sight_stays(project):
    project.write({".gitignore": "out", f"out/a/{TASKS}": "mine"})
    job = project.sandboxed("bubblewrap").jobs.run(": >.gitignore")
    assert not job.held_back
    assert (project.root / f"out/a/{TASKS}").exists()


def test_undoing_the_command_brings_back_nothing_that_was_held_back(project):
    project.git_init({"a": "1"})
    before, was, ws = project.snapshot(), settings(project), project.sandboxed("landlock")
    job = ws.jobs.run("echo 2 >a; touch .mcp.json; git config a.b c; git config core.pager x")
    assert "a" in [each.path for each in ws.changes.get(job.changeset_id).files]
    ws.changes.undo()
    assert (project.snapshot(), settings(project)) == (before, was)


def test_a_running_job_has_its_files_put_back_and_offered_together(project):
    project.git_init()
    ws = project.sandboxed("landlock")
    script = "git config core.pager a; read _; git config core.editor b; touch .mcp.json; read _"
    job_id = ws.jobs.start(script, stdin="pipe").job_id
    first = eventually(lambda: ws.jobs.status(job_id).approval_id)
    assert "pager" not in str(settings(project))
    ws.jobs.send(job_id, "\n")
    eventually(lambda: len(ws.jobs.status(job_id).held_back) == 2)
    with refused("INVALID_INPUT", "has taken its place"):
        ws.policy.approve(first)
    ws.policy.approve(ws.jobs.cancel(job_id).approval_id)
    assert {"core.pager=a", "core.editor=b"} <= {*settings(project)}


@both
def test_one_answer_keeps_what_the_owner_saves_beside_servers(project, backend, caplog):
    project.write({".mcp.json": "old"})
    ws = project.sandboxed(backend)
    servers = [server(ws), server(ws)]
    put(project.base / "saved", "new").replace(project.root / ".mcp.json")
    (approval,) = eventually(ws.policy.pending)
    eventually(lambda: f"juju approve {approval.approval_id}" in caplog.text)
    ws.policy.approve(approval.approval_id)
    for job_id in servers:
        ws.jobs.cancel(job_id)
    assert ((project.root / ".mcp.json").read_text(), ws.policy.pending()) == ("new", [])


def test_what_a_server_cannot_have_written_is_left_alone(project):
    project.write({TASKS: "old"})
    client = Client(project)
    job_id = server(client.ws)
    (project.root / TASKS).write_text("saved in place")
    client.ok("write_file", path=".mcp.json", content="approved")
    job = client.run("touch opencode.json")
    assert job["heldBack"] == [{"path": "opencode.json"}]
    assert not client.ws.jobs.cancel(job_id).held_back
    assert (project.root / TASKS).read_text() == "saved in place"
    assert (project.root / ".mcp.json").read_text() == "approved"


def test_a_linked_worktrees_shared_settings_are_guarded(project):
    project.git_init({"a": ""})
    project.git("worktree", "add", "-q", "../linked")
    project.root, hook = project.base / "linked", project.root / ".git/hooks/pre-push"
    ws = project.sandboxed("landlock")
    ws.timeline.mark("start")
    job = ws.jobs.run(f"git config core.pager x; touch {hook}")
    assert held(job) == [".git/config", ".git/hooks/pre-push"]
    ws.timeline.rewind("start")
    assert "pager" not in str(settings(project))
    assert not hook.exists()
    ws.policy.approve(job.approval_id)
    assert "core.pager=x" in settings(project)
    assert hook.exists()


@both
def test_everyday_git_completes_and_holds_nothing_back(project, backend):
    project.git_init({TASKS: "{}", ".gitignore": "hub.git\nwt\n"})
    project.git("init", "-q", "--bare", "hub.git")
    project.git_init({"a": "", TASKS: "other"}, cwd="nested")
    client = Client(project, backend)
    for command in (
        "rm -rf nested",
        "git remote add hub ./hub.git",
        "git push -u hub main",
        "git branch -m trunk",
        "git remote rename hub origin",
        "git worktree add wt",
        "git worktree remove wt",
    ):
        job = client.run(command)
        assert (job["exitCode"], job.get("heldBack")) == (0, None), job
    assert project.git("status", "-sb") == b"## trunk...origin/main\n"
    assert not any((project.root / name).exists() for name in ("nested", "wt", ".git/worktrees/wt"))

    assert client.run("git remote set-url origin ./other")["heldBack"]
    assert "heldBack" not in client.run("git remote remove origin")
    assert client.run("git remote add origin ./other")["heldBack"]


def test_git_completes_over_a_tracked_launch_file_once_that_is_approved(project):
    project.git_init({TASKS: "1"})
    project.git("switch", "-qc", "next")
    project.commit({TASKS: "2"}), project.commit({TASKS: "3"})
    project.git("switch", "-q", "main")
    project.commit({"z": ""})
    ws = project.sandboxed("bubblewrap")
    for command, text in [("git switch next", "3"), ("GIT_EDITOR=true git rebase main", "3")]:
        job = ws.jobs.run(command)
        assert job.succeeded, job.stderr
        if job.held_back:
            assert (project.root / TASKS).read_text() == "1"
            ws.policy.approve(job.approval_id)
        assert ((project.root / TASKS).read_text(), project.git("status", "-s")) == (text, b"")
    project.write({TASKS: "4"})
    ws.policy.approve(ws.jobs.run("git stash").approval_id)
    assert project.git("status", "-s") == b""


def test_git_is_not_shown_a_token_in_the_settings_that_it_would_write(project):
    project.git_init({"a": ""})
    project.git("remote", "add", "origin", "https://me:hunter2hunter2@example.com/a")
    assert "https://example.com/a" in Client(project).printed("git remote -v")


def test_a_submodule_is_set_up_and_a_nested_link_is_put_back(project):
    project.git_init({"a": ""})
    project.git_init({"b": ""}, cwd="lib")
    project.git("submodule", "add", "-q", "./lib", "lib")
    project.git("submodule", "absorbgitdirs")
    project.git("commit", "-qm", "Add lib")
    jobs = project.sandboxed("bubblewrap").jobs
    for command in ("git submodule deinit lib", "git submodule update --init"):
        job = jobs.run(command)
        assert (job.exit_code, job.held_back) == (0, ()), job.stderr
    assert project.git("status", "-s") == b""
    assert held(jobs.run("mkdir d e; touch d/tasks.json; ln -s ../d e/.vscode")) == ["e/.vscode"]


def test_a_chain_that_git_cannot_finish_says_how_it_can(project):
    project.git_init({"a": ""})
    job = project.sandboxed("bubblewrap").jobs.run("true && git remote add a ../a")
    assert "in a call of its own" in job.warnings[0]


def test_what_cannot_be_put_back_is_named(project):
    job = project.sandboxed("bubblewrap").jobs.run("mkfifo .mcp.json; touch opencode.json")
    assert held(job) == ["opencode.json"]
    assert ".mcp.json changed, and could NOT be put back" in job.warnings[-1]


def test_a_hook_installer_that_was_stopped_says_so_even_if_it_hides_its_failure(project):
    husky = "git config core.hooksPath .husky/_ 2>&1; true"
    project.git_init({"old.log": "x: Read-only file system\n", "husky": husky})
    client = Client(project)
    assert "is the owner's to run" in client.warnings("sh husky")
    pre_commit = "echo 'Cowardly refusing to install hooks with `core.hooksPath` set.'; false"
    assert "Ask the owner to install the hooks" in client.warnings(pre_commit)
    assert '`allowWrite: ["/usr/made"]`' in client.warnings("mkdir /usr/made 2>&1 | tail -1")
    assert client.warnings("cat old.log") == ""


def test_the_shell_that_reports_a_refusal_is_not_what_to_ask_for(project):
    project.git_init({TASKS: ""})
    said = Client(project).warnings(f"/bin/bash -c 'echo > {TASKS}'")
    assert "launch files" in said
    assert "/bin" not in said


def test_with_no_sandbox_only_a_clients_change_is_put_back(project):
    project.git_init({"a": ""})
    client = Client(project, "none")
    own = client.ws.jobs.run("echo {} >.mcp.json; git config core.hooksPath .husky")
    assert (held(own), ".mcp.json changed while this ran" in own.warnings[-1]) == ([], True)
    assert client.run("echo 1 >.mcp.json")["heldBack"] == [{"path": ".mcp.json"}]
    assert (project.root / ".mcp.json").read_text() == "{}\n"
    assert "core.hookspath=.husky" in settings(project)


def test_what_a_job_planted_before_juju_was_killed_is_named_and_can_be_undone(project):
    lines = (
        "from jujucore.jobs.launch_guard import LaunchGuard",
        "LaunchGuard.look_if_due = lambda self: None",  # The kill comes before the first look.
        "ws.jobs.wait(ws.jobs.start('echo {} >.mcp.json; echo up; sleep 99').job_id, until='up')",
    )
    with killed_after(project, "\n".join(lines)):
        pass
    ws = project.open()
    job = ws.jobs.get(ws.jobs.list()[0].job_id)
    assert ".mcp.json changed, and was not put back" in job.warnings[-1]
    ws.timeline.undo(job.changeset_id)
    assert project.files() == {}


def test_juju_install_beside_a_server_stays(project):
    ws = project.sandboxed("bubblewrap")
    job_id = server(ws)
    assert project.juju("install", "claude-code", "--yes").returncode == 0
    assert not ws.jobs.cancel(job_id).held_back
    assert {".mcp.json", ".claude/settings.local.json"} <= set(project.files())


@both
def test_what_a_subfolders_launch_file_links_to_is_guarded(project, backend):
    project.write({"conf/servers": "old", "conf/tasks.json": "old", "bin/hooks.d/a.sh": "old"})
    project.write({"rules": "old", "web/.github/x": ""})
    links = {
        "web/.mcp.json": "../conf/servers",
        "web/.vscode": "../conf",
        "web/.github/hooks": "../../bin/hooks.d",
        "web/opencode.json": "../conf/missing",
        "web/.jujuignore": "../rules",
    }
    for name, target in links.items():
        (project.root / name).symlink_to(target)
    before = project.files()
    written = "conf/servers conf/tasks.json conf/missing bin/hooks.d/a.sh rules free"
    project.sandboxed(backend).jobs.run(f"for f in {written}; do echo new >$f; done")
    assert project.files() == {**before, "free": b"new\n"}
