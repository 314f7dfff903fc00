"""`juju doctor` finds each trouble, and its mend works."""

import json
import os
import shlex
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from jujucore import Create, Installation, Settings
from jujucore.host import LiveServer
from jujucore.setup.checks import entries, programs, servers, state
from jujucore.setup.doctor import examine
from tests.support import JUJU, needs, without_privilege
from tests.web import Site, certificate, free_port, listening, proxy


def doctor(project, *options, **more):
    """Its exit status, and the findings by check and health."""
    ports = [f"--port={free_port()}", f"--console-port={free_port()}"]
    done = project.juju("doctor", "--json", *ports, *options, **more)
    found = {}
    for each in json.loads(done.stdout)["findings"]:
        assert each.get("mend") or each["health"] in ("ok", "off")
        said = f"{each['detail']} {each.get('mend', '')}\n"
        found[each["check"], each["health"]] = found.get((each["check"], each["health"]), "") + said
    return done.returncode, found


def troubles(found):
    return {key for key in found if key[1] in ("warning", "fault")}


def test_a_sound_set_up_passes_and_is_left_as_it_was(project):
    project.sandboxed("bubblewrap")
    project.git_init({"a.py": ""})
    project.juju("install", "cursor", "-y")
    before = project.snapshot()

    status, found = doctor(project)

    assert (status, troubles(found), project.snapshot()) == (0, set(), before)
    assert "bubblewrap" in found["sandbox", "ok"]
    assert "on main" in found["git", "ok"]
    assert "ty " in found["language servers", "ok"]
    assert "Cursor" in found["clients", "ok"]
    assert project.open().jobs.list() == []


def test_several_faults_are_all_found_in_one_run(project):
    project.sandboxed("bubblewrap")
    project.crash([Create("a", "a"), Create("b", "b")], renames=1)
    project.configure(
        'features = ["browser"]\nbrowserProgram = "/no/chromium"\n'
        '[languageServers.go]\ncommand = ["no-gopls"]\nextensions = [".go"]\n'
    )
    gone = {"mcpServers": {"juju": {"command": "/gone/juju", "args": ["stdio"]}}}
    project.write({".juju.json": "{", ".mcp.json": json.dumps(gone)})
    (project.state / "principals.toml").write_text("default = 1")
    (project.state / "signing-key.pem").touch(0o644)
    project.state.chmod(0o755)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, found = doctor(project, f"--port={taken.getsockname()[1]}")

    faults = ["signing key", "principals", "workspace", "recovery", "language servers", "features"]
    assert status == 1
    assert troubles(found) == {(check, "fault") for check in [*faults, "clients"]} | {
        ("state folder", "warning"),
        ("ports", "warning"),
    }
    assert "mode 0600" in found["signing key", "fault"]


def test_from_the_home_folder_it_still_sees_a_projects_interrupted_change(project, home):
    project.crash([Create("a", "a"), Create("b", "b")], renames=1)
    status, found = doctor(project, cwd=home)
    assert (status, "--root" in found["workspace", "off"]) == (1, True)

    _, *mend = shlex.split(found["recovery", "fault"].partition("Run: ")[2])
    assert project.juju(*mend, "--revert", cwd=home).returncode == 0
    assert doctor(project, cwd=home)[0] == 0


def test_bad_settings_and_a_damaged_store_do_not_end_the_examination(project):
    project.configure("sandbx = 1")
    (project.state / "juju.sqlite").write_bytes(b"rubbish" * 999)
    status, found = doctor(project)
    assert (status, ("ports", "ok") in found) == (1, True)
    assert "Did you mean `sandbox`" in found["settings", "fault"]
    assert "backup" in found["store", "fault"]
    assert (project.state / "juju.sqlite").read_bytes() == b"rubbish" * 999


@pytest.mark.parametrize(
    ("name", "mode"), [(".", 0), (".", 0o500), ("jobs", 0o500), ("juju.sqlite", 0o400)]
)
def test_a_state_folder_that_shuts_its_owner_out_is_a_fault_until_mended(project, name, mode):
    Installation(project.state).close()
    (project.state / name).chmod(mode)
    with without_privilege():
        (found,) = examine(project.root)
    assert (found.check, found.health) == ("state folder", "fault")

    subprocess.run(shlex.split(found.mend.removeprefix("Run: ")), check=True)
    assert [each.health for each in state.folder(project.state)] == ["ok"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_another_user_has_left_is_a_fault_and_nothing_is_made_there(project):
    Installation(project.state).close()
    (project.state / "temp").rmdir()
    os.chown(project.state / "locks", 1234, 1234)
    (found,) = examine(project.root)
    assert (found.health, "locks belongs to another user" in found.detail) == ("fault", True)
    assert not (project.state / "temp").exists()


@pytest.mark.parametrize(("name", "said"), [("file", "not a folder"), ("", "holds other files")])
def test_a_state_folder_that_cannot_be_one_is_a_finding(project, home, monkeypatch, name, said):
    (home / "file").touch()
    monkeypatch.setenv("JUJU_CONFIG_DIR", str(home / name))
    (found,) = examine(project.root)
    assert (found.health, said in found.detail) == ("fault", True)


def test_a_place_in_the_settings_that_is_not_there_is_pointed_out(project):
    _, found = state.settings(Settings(sandbox_hidden=("/", "~/privte")), project.state)
    assert (found.health, found.detail.endswith(": ~/privte.")) == ("warning", True)


@pytest.mark.parametrize(
    ("change", "health", "said"),
    [
        ({"command": "/gone/juju"}, "fault", "the program /gone/juju"),
        ({"root": "/gone"}, "fault", "the folder /gone"),
        ({"root": "/usr"}, "warning", "work on /usr"),
        ({"env": {"JUJU_CONFIG_DIR": "/other"}}, "warning", "state folder /other"),
    ],
)
def test_a_wrong_entry_has_a_mend_that_keeps_its_trust_mode(project, ws, change, health, said):
    args = ["stdio", f"--root={change.get('root', project.root)}", "--trust", "inspect"]
    entry = {"command": JUJU, "args": args, "env": {"JUJU_CONFIG_DIR": str(project.state)}}
    project.write({".mcp.json": json.dumps({"mcpServers": {"juju": entry | change}})})
    (found,) = entries.clients(ws, project.state)
    assert (found.health, said in found.detail) == (health, True)

    project.juju(*shlex.split(found.mend.partition("run: juju ")[2]), "--yes")
    assert [each.health for each in entries.clients(ws, project.state)] == ["ok"]
    assert b"inspect" in project.files()[".mcp.json"]


@pytest.mark.parametrize(("text", "health"), [('{"juju",}', "warning"), ("// juju\n{}", "off")])
def test_a_clients_file_that_is_not_understood_is_said_to_be_unchecked(project, ws, text, health):
    project.write({".vscode/mcp.json": text})
    (found,) = entries.clients(ws, project.state)
    assert (found.health, "was not checked" in found.detail) == (health, True)


def test_damage_that_opening_does_not_notice_is_found(project):
    project.juju("call", "list_files")
    with closing(sqlite3.connect(project.state / "juju.sqlite")) as db:
        db.executescript(
            "CREATE INDEX lying ON audit (tool); PRAGMA writable_schema = ON;"
            "UPDATE sqlite_master SET sql = replace(sql, 'tool', 'phase') WHERE name = 'lying'"
        )
    assert project.juju("log").returncode == 0
    assert "integrity" in doctor(project)[1]["store", "fault"]


def test_a_misspelt_principal_is_pointed_out(project):
    project.configure("")
    (project.state / "principals.toml").write_text('[principals]\nlocl = "readonly"\n')
    assert "Did you mean local" in doctor(project)[1]["principals", "warning"]


def test_the_sandbox_is_judged_by_what_a_command_can_do(project, tmp_path, monkeypatch):
    project.sandboxed("bubblewrap")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))

    (leaky,) = programs.sandbox(Settings(sandbox_writable=(str(scratch),)))
    (off,) = programs.sandbox(Settings(sandbox="off"))

    assert (leaky.health, "got out" in leaky.detail) == ("fault", True)
    assert (off.health, "The sandbox is off" in off.detail) == ("warning", True)


def test_a_changed_remote_is_reported_until_it_is_accepted(project):
    project.git_init()
    project.git("remote", "add", "origin", "https://me:hunter2@example.com/a/b.git")
    project.juju("log")
    project.git("remote", "set-url", "origin", "git@Example.com:a/b")
    assert "example.com/a/b" in doctor(project)[1]["remotes", "ok"]

    project.git("remote", "set-url", "--push", "origin", "https://elsewhere.example/b")
    said = doctor(project)[1]["remotes", "warning"]
    assert "origin (push) was example.com/a/b, and is now elsewhere.example/b" in said
    assert ("remotes", "ok") in doctor(project, "--accept-remotes")[1]
    assert not any(b"hunter2" in file.read_bytes() for file in project.state.glob("juju.sqlite*"))


def test_duplicate_remotes_and_clones_are_reported_but_worktrees_are_not(project):
    project.git_init({"a": ""})
    project.git("remote", "add", "origin", "https://example.com/a/b")
    project.git("remote", "add", "twin", "ssh://git@example.com/a/b.git")
    project.git("worktree", "add", "../tree")
    project.git_init(cwd="../clone")
    project.git("remote", "add", "origin", "git@example.com:a/b.git", cwd="../clone")
    for other in ("tree", "clone"):
        project.juju("log", cwd=project.base / other)

    said = doctor(project)[1]["remotes", "warning"]

    assert "origin and twin are the same" in said
    assert f"also cloned in {project.base / 'clone'}." in said


def test_a_broken_repository_is_a_fault(project):
    needs("git")
    project.git_init({"a": ""})
    project.write({".git/index": "rubbish"})
    assert "git failed" in doctor(project)[1]["git", "fault"]


@pytest.fixture
def tls(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(made := certificate(tmp_path / "tls.pem")))
    return made


def test_the_public_url_must_lead_to_this_juju(project, tls):
    with proxy(tls) as tunnel:
        site = Site.in_thread(project, public_url=tunnel.url)
        tunnel.port = site.port
        _, found = doctor(project, f"--port={site.port}")
        assert f"{tunnel.url} leads to this JUJU" in found["public URL", "ok"]
        assert f"{site.port} is JUJU's" in found["ports", "ok"]

        with Installation(project.base / "another") as installation:
            (other,) = servers.public_urls(installation, LiveServer.all())
        assert (other.health, "a server other than" in other.detail) == ("fault", True)


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (502, b"", "502"),
        (200, b"<h1>Log in", "something other"),
        (200, b'{"issuer":"x"}', "itself x"),
    ],
)
def test_a_tunnel_that_leads_elsewhere_is_a_fault(project, tls, status, body, said):
    with listening(lambda _: (status, [], body), tls) as stranger:
        site = Site.in_thread(project, public_url=stranger.url)
        (found,) = servers.public_urls(site.host.installation, LiveServer.all())
    assert (found.health, said in found.detail) == ("fault", True)


@pytest.mark.parametrize(
    ("complaint", "mend"),
    [
        ("bwrap: setting up uid map: Permission denied", "sudo apparmor_parser -r"),
        ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "{ userns, }"),
        ("bwrap: No permissions to create new namespace", "Allow user namespaces"),
    ],
)
def test_a_bubblewrap_that_is_blocked_is_not_called_missing(project, complaint, mend):
    project.write({"../bin/bwrap": f"#!/bin/sh\necho '{complaint}' >&2; exit 1\n"})
    (project.base / "bin/bwrap").chmod(0o755)

    (found,) = programs.sandbox(Settings(job_path=(str(project.base / "bin"),)))

    assert (found.health, complaint in found.detail, mend in found.mend) == ("warning", True, True)
    assert "apt install" not in found.mend
