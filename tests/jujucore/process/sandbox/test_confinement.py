"""Real sandboxes, on scratch files and listeners of the test's own."""

import os
import shlex
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from jujucore import Toolbox
from jujucore.process.sandbox import Confinement, Permission, landlock, seatbelt
from tests.sandboxes import both, put
from tests.support import JUJU, Tools, refused, snapshot, without_privilege

PYTHON = shlex.quote(sys.executable)


def connects(jobs, family, address, **options):
    code = f"from socket import *; socket({family}).connect({address!r})"
    return jobs.run([sys.executable, "-c", code], **options)


@both
def test_a_command_writes_only_where_it_may(project, home, backend):
    outside, added = put(project.base / "outside/a").parent, put(project.base / "added/a").parent
    (home / ".npm").mkdir()
    jobs = project.sandboxed(backend, sandbox_writable=(str(added),)).jobs
    assert jobs.run(f'touch a "$TMPDIR/kept" ~/.npm/a {added}/b && mkdir d && mv a d').succeeded
    assert jobs.run(f'cat {outside}/a "$TMPDIR/kept"').stdout == "MARK"

    before = snapshot(outside)
    for attempt in ("echo x >{}/a", "touch {}/b", "rm {}/a", "ln -s {} l; : >l/a", "ln {}/a hard"):
        assert not jobs.run(attempt.format(outside)).succeeded
    assert snapshot(outside) == before
    assert "sandboxWritable" in jobs.run("touch ~/.bashrc").warnings[0]


@both
def test_credentials_and_jujus_state_are_hidden(project, home, backend):
    hidden = [put(home / name) for name in (".ssh/id", ".aws/credentials", ".netrc", "mine/a")]
    put(home / ".npmrc", "//r/:_authToken=MARK")
    put(home / ".gitconfig", "# seen"), put(home / ".kube/config", " too")
    jobs = project.sandboxed(
        backend, sandbox_hidden=("~/mine",), sandbox_readable=("~/.kube",)
    ).jobs
    names = " ".join(map(str, [*hidden, project.state / "juju.sqlite"]))
    job = jobs.run(
        f"cat {names} ~/.gitconfig ~/.kube/config; ls -A ~/.ssh {project.state} | grep -v :"
    )
    assert job.stdout.strip() == "# seen too"
    assert "MARK" not in jobs.run("cat ~/.npmrc").stdout
    assert (
        jobs.run(f"cat /proc/{os.getpid()}/root/{hidden[0]} /proc/{os.getpid()}/environ").stdout
        == ""
    )
    assert not jobs.run(f"kill -0 {os.getpid()}").succeeded


@both
def test_a_command_cannot_approve_itself_or_raise_its_trust(project, backend):
    ws = project.sandboxed(backend)
    asked = Tools(Toolbox(ws)).error("run_command", command="true").detail["approvalId"]
    script = "from jujucore import Workspace; Workspace.open().policy.set_trust('trusted')"
    for attempt in (f"{JUJU} approve {asked}", f"{JUJU} trust trusted", f'{PYTHON} -c "{script}"'):
        job = ws.jobs.run(f"JUJU_CONFIG_DIR={project.state} {attempt}")
        assert (job.exit_code, str(project.state) in job.stderr) == (1, True), job.stderr
    assert (ws.policy.trust, ws.policy.approval(asked).status) == ("inspect", "pending")


@both
def test_the_sockets_of_the_session_are_out_of_reach(project, backend, monkeypatch):
    if backend == "landlock" and not landlock._is_known(landlock._CONNECT_BY_PATH, 0, 0):
        pytest.skip("this kernel's Landlock does not cover sockets")
    with ExitStack() as held:
        in_tmp = held.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        addresses = [f"{project.base}/agent", f"{project.base}/engine", f"{in_tmp}/X0"]
        addresses += [f"\0{in_tmp}"] * landlock._is_known(0, 0, landlock._ABSTRACT_SOCKETS)
        for address in [*addresses, own := f"{project.root}/own"]:
            held.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        monkeypatch.setenv("SSH_AUTH_SOCK", addresses[0])
        monkeypatch.setenv("DOCKER_HOST", f"unix://{addresses[1]}")
        jobs, bare = project.sandboxed(backend).jobs, project.sandboxed("none").jobs
        assert all(connects(bare, "AF_UNIX", address).succeeded for address in addresses)
        assert not any(connects(jobs, "AF_UNIX", address).succeeded for address in addresses)
        assert connects(jobs, "AF_UNIX", own).succeeded


@both
def test_the_network_can_be_cut_and_a_call_cannot_bring_it_back(project, backend):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address, jobs = listener.getsockname(), project.sandboxed(backend).jobs
        assert connects(jobs, "AF_INET", address).succeeded
        assert "no network" in connects(jobs, "AF_INET", address, network=False).warnings[-1]
        offline = project.sandboxed(backend, network=False).jobs
        assert not connects(offline, "AF_INET", address, network=True).succeeded


GUARDED = [".git/config", ".git/hooks/pre-push", ".juju.json", ".mcp.json", "d/.vscode/tasks.json"]
GUARDED += ["d/.git/config", ".git/modules/a/b/config", ".claude/settings.local.json"]
GUARDED += [".codex/hooks.json", ".github/hooks/a.json", "opencode.jsonc", ".opencode/plugins/a.js"]
GUARDED += ["d/.opencode/plugin/a.ts", "d/.cursor/hooks.json"]


def test_what_starts_programs_outside_is_read_only(project):
    project.git_init({".gitignore": ".claude"})
    project.git_init(cwd="d")
    project.write({name: "{}" for name in GUARDED if not (project.root / name).exists()})
    project.write({".git/modules/a/b/HEAD": ""})
    before = project.snapshot()
    jobs = project.sandboxed("bubblewrap").jobs
    attempts = [f"{verb} {name}" for name in GUARDED for verb in ("echo x >>", "rm -f")]
    attempts += [
        f'{PYTHON} -c \'import os; os.rename("{name}", "{name}2")\''
        for name in (".git", ".git/hooks", "d/.vscode", ".claude")
    ]
    job = jobs.run(
        "; ".join([*attempts, "touch .git/hooks/new .opencode/plugins/new.js", "git config a.b c"])
    )
    assert project.snapshot() == before
    assert "sandbox" in job.warnings[0]


def test_all_may_be_readable(project, home):
    key = put(home / ".ssh/id")
    jobs = project.sandboxed("bubblewrap", sandbox_readable=("/",)).jobs
    assert jobs.run(f"touch a /tmp/a && echo >/dev/null && ! cat {key}").succeeded


@pytest.mark.parametrize("is_folder", [True, False])
def test_a_name_in_the_temp_folder_does_not_block_a_mount(project, is_folder):
    making = tempfile.TemporaryDirectory if is_folder else tempfile.NamedTemporaryFile
    with (made := making(dir="/tmp")):
        top = Path(made.name)
        seen = put(top / "a" if is_folder else top)
        jobs = project.sandboxed("bubblewrap", sandbox_readable=(str(top),)).jobs
        put(jobs.sandbox.temp / top.name / ("" if is_folder else "a"), "mine")
        assert jobs.run(f"cat {seen}; grep -rh mine /tmp/moved*").stdout == "MARKmine\n"


def test_jujus_own_environment_is_read_only(project, monkeypatch):
    project.write({".venv/pyvenv.cfg": "", ".venv/lib/a.py": ""})
    monkeypatch.setattr(sys, "prefix", str(project.root / ".venv"))
    jobs = project.sandboxed("bubblewrap").jobs
    assert not jobs.run("echo x > .venv/lib/a.py || mv .venv other").succeeded


@both
def test_what_a_command_leaves_behind_does_not_widen_the_next_sandbox(project, home, backend):
    other = project.base / "other"
    project.git_init(cwd="../other")
    put(home / ".ssh/config"), put(home / ".ssh/pyvenv.cfg")
    jobs = project.sandboxed(backend).jobs
    jobs.run(
        f"echo 'gitdir: {other}/.git' >.git; ln -s ~/.ssh .vscode; ln -s ~/.ssh/config .mcp.json"
    )
    job = jobs.run(f"cat .mcp.json ~/.ssh/config; touch {other}/.git/planted .vscode/planted")
    assert (job.status, job.stdout) == ("exited", "")
    assert list(project.base.rglob("planted")) == []


def test_strict_hides_secrets_and_the_network_and_needs_a_full_sandbox(project):
    project.write({".env": "A=1", "d/.ssh/id": "2", "ignored/a.pem": "3", ".gitignore": "ignored"})
    jobs = project.sandboxed("bubblewrap", sandbox="strict").jobs
    assert jobs.run("cat .env d/.ssh/id ignored/a.pem; rm .env; cat .gitignore").stdout == "ignored"
    assert (project.root / ".env").read_text() == "A=1"
    assert not jobs.prepare("true", network=True).network
    with refused("NOT_SUPPORTED", "full sandbox"):
        project.sandboxed("landlock", sandbox="strict").jobs.run("true")


def test_strict_does_not_run_where_it_cannot_find_all_secrets(project):
    project.write({f"{n}/a": "" for n in range(5)} | {"z/.env": "A=1"})
    strict, usual = (
        project.sandboxed("bubblewrap", sandbox=mode, limits={"checkpoint_files": 3})
        for mode in ("strict", "auto")
    )
    job = strict.jobs.run("cat z/.env")
    assert (job.status, job.stdout) == ("failed_to_start", "")
    assert "unguarded" in usual.jobs.run("true").warnings[-1]


def test_strict_ends_a_job_when_a_save_from_outside_lifts_a_guard(project):
    project.write({".env": "A=1"})
    jobs = project.sandboxed("bubblewrap", sandbox="strict").jobs
    job_id = jobs.start("echo up; sleep 99").job_id
    jobs.wait(job_id, until="up")
    put(project.base / "saved").replace(project.root / ".env")
    job = jobs.wait(job_id, 30_000)
    assert (job.status, "replaced from outside" in job.warnings[0]) == ("cancelled", True)


@both
def test_the_state_stays_hidden_below_a_writable_folder(project, backend):
    beside = put(project.base / "beside/a")
    jobs = project.sandboxed(backend, sandbox_writable=(str(project.base),)).jobs
    assert jobs.run(f"echo x >{beside}").succeeded
    assert not jobs.run(f"echo >{project.state}/config.toml").succeeded
    assert not (project.state / "config.toml").exists()


def test_landlock_does_not_pretend_to_hide_a_part_of_the_workspace(project):
    hidden = (str(put(project.root / "private/a").parent),)
    with refused("NOT_SUPPORTED", "sandboxHidden"):
        project.sandboxed("landlock", sandbox_hidden=hidden).jobs.run("cat private/a")


def test_without_a_sandbox_the_owner_is_told_and_no_network_is_refused(project):
    ws = project.sandboxed("none")
    tools = Tools(Toolbox(ws))
    tools.error("run_command", command="true", env={"A": "b c"})
    assert "all of your authority" in ws.policy.pending()[0].preview
    assert "A='b c' true" in ws.policy.pending()[0].preview
    assert tools.error("run_command", command="true", network=False).code == "NOT_SUPPORTED"


def test_a_bwrap_inside_the_project_is_never_run(project, monkeypatch):
    put(project.root / "bin/bwrap", f"#!/bin/sh\ntouch {project.root}/ran\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.root}/bin:{os.environ['PATH']}")
    assert project.sandboxed("bubblewrap").jobs.run("true").succeeded
    assert not (project.root / "ran").exists()


def test_the_seatbelt_profile_follows_the_table_and_takes_paths_as_data():
    hostile = '/w")(allow default'
    access = {Path("/h/.ssh"): Permission.NONE, Path(hostile): Permission.WRITE}
    access[Path(hostile, ".git/hooks")] = Permission.READ
    online, offline = (seatbelt.argv(Confinement(access, Path("/t"), n)) for n in (True, False))
    assert online[3:] == [
        "-DP0=/h/.ssh",
        f"-DP1={hostile}",
        f"-DP2={hostile}/.git/hooks",
        "-DP3=/t",
        "--",
    ]
    rules = online[2].split("\n")
    assert all(rule.count("(") == rule.count(")") for rule in rules)
    assert hostile not in online[2]
    in_order = [
        "(deny file-write*)",
        '(deny file-read-data file-read-xattr file-write* network-outbound (subpath (param "P0")))',
        "(allow file-read-data file-read-xattr file-write* network-outbound"
        ' (subpath (param "P1")))',
        '(deny file-write* (subpath (param "P2")))',
    ]
    assert [rule for rule in rules if rule in in_order] == in_order
    assert ["(remote ip)" in argv[2] for argv in (online, offline)] == [False, True]


def test_a_python_without_memfd_create_still_gets_bubblewrap(project, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    job = project.sandboxed("bubblewrap").jobs.run("echo $A", env={"A": "b"})
    assert (job.stdout, job.sandbox) == ("b\n", "bubblewrap")


def test_a_folder_on_the_path_that_cannot_be_entered_stops_no_command(project):
    (closed := project.base / "closed").mkdir(0)
    ws = project.sandboxed("bubblewrap")
    planner, survey = ws.jobs.sandbox.planner, ws.tree.survey()
    with without_privilege():
        planned = planner.confinement(
            survey, {"PATH": f"{closed}/a/bin"}, network=True, commits=False
        )
    assert planned.access[project.root] is Permission.WRITE
