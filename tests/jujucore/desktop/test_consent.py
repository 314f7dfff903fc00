import json
import os
import pty
import subprocess

import click
import pytest

from jujucli.params import Duration
from jujucore import Toolbox
from jujucore.policy import OWNER, Principal, Scope
from tests.support import JUJU, Tools, refused

LOOKS = ["desktop_windows", "desktop_capture", "desktop_accessibility"]
ACTS = {
    "desktop_action": {"snapshotId": "snap_0", "action": "key", "keys": ["a"]},
    "game_step": {"snapshotId": "snap_0", "keys": ["a"]},
}


def codes(tools):
    calls = {name: {} for name in LOOKS} | ACTS
    return [tools.error(name, **arguments).code for name, arguments in calls.items()]


@pytest.mark.parametrize("principal", ["script", OWNER])
def test_nobody_gets_past_the_consent_which_ends_at_its_deadline(ws, clock, principal):
    tools = Tools(Toolbox(ws, principal=principal, trust="trusted"))
    assert codes(tools) == ["FORBIDDEN"] * 5
    # With the consent a call gets as far as the display, and there is none.
    ws.desktop.consent.allow(for_ms=600_000, view_only=True)
    assert codes(tools) == ["NOT_SUPPORTED"] * 3 + ["FORBIDDEN"] * 2
    ws.desktop.consent.allow(for_ms=600_000)
    clock.advance(minutes=9)
    assert codes(tools) == ["NOT_SUPPORTED"] * 5
    clock.advance(minutes=1)
    assert codes(tools) == ["FORBIDDEN"] * 5
    assert tools.ok("desktop_status")["consent"] == "off"


def test_consent_is_for_one_workspace_and_widens_no_scope_or_feature(project, ws, clock):
    ws.desktop.consent.allow(for_ms=None)
    clock.advance(days=400)
    (other := project.base / "other").mkdir()
    with ws.beside(other) as beside, refused("FORBIDDEN"):
        beside.desktop.capture()
    reader = Tools(Toolbox(ws, principal=Principal("reader", frozenset({Scope.READ}))))
    assert reader.ok("desktop_status")["consent"] == "control"
    assert "juju:exec" in reader.error("desktop_capture").message
    assert codes(reader) == ["FORBIDDEN"] * 5
    disabled = Toolbox(project.open(), trust="trusted")
    assert not [tool for tool in disabled.list() if "desktop" in tool["name"]]
    assert "desktop" in Tools(disabled).error("desktop_status").message
    for length, code in [(0, "INVALID_INPUT"), (10**30, "LIMIT_EXCEEDED")]:
        with refused(code):
            ws.desktop.consent.allow(for_ms=length)


@pytest.mark.parametrize(
    ("session", "says"),
    [
        ({}, "no display"),
        ({"WAYLAND_DISPLAY": "unused", "DISPLAY": "unused"}, "Wayland"),
        ({"XDG_SESSION_TYPE": "wayland"}, "Wayland"),
    ],
)
def test_a_desktop_that_cannot_be_reached_says_why(ws, monkeypatch, session, says):
    for name, value in session.items():
        monkeypatch.setenv(name, value)
    ws.desktop.consent.allow(for_ms=None)
    assert says in ws.desktop.status().problem
    with refused("NOT_SUPPORTED", says):
        ws.desktop.capture()


def test_the_projects_own_xdotool_is_never_used(project, ws, monkeypatch):
    project.write({"bin/xdotool": "#!/bin/sh\n"})
    (project.root / "bin/xdotool").chmod(0o755)
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setattr("jujucore.process.environment._own_path", lambda _: [f"{project.root}/bin"])
    assert "install xdotool" in ws.desktop.status().problem


def test_the_owner_allows_and_revokes_with_no_server(project, ws):
    assert project.juju("desktop", "allow", "--persist", "--for", "1m").returncode == 2
    allowed = project.juju("desktop", "allow", "--json")
    assert "can also click Approve" in allowed.stderr
    assert "juju setup desktop" in allowed.stderr
    assert json.loads(allowed.stdout)["consent"] == "control"
    left = ws.desktop.consent.current().expires_at.timestamp() - project.clock()
    assert 599 <= left < 900
    assert project.juju("desktop", "revoke").stdout.startswith("off: ")
    assert [event.tool for event in ws.policy.audit()] == ["desktop_revoke", "desktop_allow"]


def test_on_a_terminal_enter_alone_allows_nothing(project, ws):
    ours, theirs = pty.openpty()
    os.write(ours, b"\n")
    argv = [JUJU, "desktop", "allow", "--persist"]
    done = subprocess.run(argv, cwd=project.root, stdin=theirs, capture_output=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, b"Allow it?" in done.stderr) == (1, True)
    assert ws.desktop.consent.current().mode == "off"


def test_durations():
    assert [Duration()(typed) for typed in ("90s", "1H30m", "7d")] == [90e3, 5400e3, 604_800e3]
    for typed in ("", "10", "0m", "-1m", "1.5h", "1m x", "9" * 5000 + "s"):
        with pytest.raises(click.BadParameter):
            Duration()(typed)
