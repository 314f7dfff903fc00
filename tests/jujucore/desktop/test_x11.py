"""A real GTK program under Xvfb. JUJU_SCREENSHOTS names a folder for pictures."""

import base64
import io
import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import anyio
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from jujucore import Toolbox
from jujucore.desktop import Gesture, GestureKind, Hold, atspi
from jujucore.tools.catalog import CATALOG
from jujucore.tools.schemas import output_schema
from tests.manual import Reader
from tests.support import JUJU, Tools, eventually, refused

pytestmark = [pytest.mark.programs, pytest.mark.xdist_group("screen")]

TEXT = "--help 'Zoe' $(id)"
KEY = {"action": "key", "keys": ["F2"]}
PRESSED = [("down", "F2"), ("up", "F2")]


def middle(elements, name):
    (box,) = (each["box"] for each in elements if each.get("name") == name)
    return {"x": box["x"] + box["width"] // 2, "y": box["y"] + box["height"] // 2}


def look(tools):
    return tools.ok("desktop_capture")["snapshotId"]


def act(tools, **arguments):
    return tools.ok("desktop_action", snapshotId=look(tools), **arguments)


def notes(tools):
    elements = tools.ok("desktop_accessibility", title="Form")["elements"]
    return next(each.get("text") for each in elements if each.get("name") == "Notes")


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_an_mcp_client_types_into_a_window_and_reads_it_back(project, screen):
    assert "Enabled desktop" in project.juju("setup", "desktop").stdout
    consent = project.open().desktop.consent
    argv = ["stdio", "--trust", "trusted"]
    server = StdioServerParameters(command=JUJU, args=argv, cwd=project.root, env=dict(os.environ))

    async def main(client):
        async def call(name, **arguments):
            call.result = await client.call_tool(name, arguments)
            envelope = json.loads(call.result.content[0].text)
            assert not envelope["ok"] or "untrusted" in envelope["warnings"][0]
            return envelope["data"] or envelope["error"]

        assert (await call("desktop_capture"))["code"] == "FORBIDDEN"
        consent.allow(for_ms=600_000)
        seen = await call("desktop_accessibility", title="form")
        elements = seen["elements"]
        for step in (
            {"action": "click", **middle(elements, "Name")},
            {"action": "type", "text": TEXT},
            {"action": "click", **middle(elements, "Greet")},
        ):
            seen = await call("desktop_action", snapshotId=seen["snapshotId"], **step)
            assert seen["receipt"]["state"] == "done"
        data = base64.b64decode(call.result.content[1].data)
        if folder := os.environ.get("JUJU_SCREENSHOTS"):
            Path(folder, "desktop.png").write_bytes(data)
        picture = Image.open(io.BytesIO(data)).convert("L")
        assert picture.size == (seen["width"], seen["height"]) == (1568, 784)
        assert picture.getpixel((5, 5)) == 0
        assert picture.getpixel(tuple(middle(elements, "Pad").values())) > 200

        read = await call("desktop_accessibility")
        named = {each.get("name"): each for each in read["elements"]}
        assert named["Name"]["text"] == TEXT
        assert named[f"Hello, {TEXT}"]["role"] == "label"
        assert (named["Password"]["role"], "text" in named["Password"]) == ("password text", False)
        assert ("Elsewhere" in named, "Elsewhere" in str(elements)) == (True, False)
        consent.revoke()
        assert (await call("desktop_action", snapshotId=read["snapshotId"], **KEY))[
            "code"
        ] == "FORBIDDEN"

    async def connected():
        async with Client(server) as client:
            await main(client)

    anyio.run(connected)


def test_each_tool_answers_through_its_gateway_as_its_schema_says(ws, hands, screen):
    toolbox = Toolbox(ws, trust="trusted", surface="compact")
    (entry,) = (each for each in toolbox.list() if each["name"] == "juju_desktop")
    assert len(entry["description"]) < 2000

    def call(name, **arguments):
        envelope = toolbox.call("juju_desktop", {"action": name, "args": arguments})
        jsonschema.validate(envelope.to_dict(), output_schema(CATALOG[name].result))
        assert (envelope.error, envelope.media is not None) == (None, CATALOG[name].has_media)
        return envelope.data

    assert call("desktop_status") == {"consent": "control", "backend": "x11"}
    windows = {each["title"]: each for each in call("desktop_windows")["windows"]}
    assert {title: "focused" in each for title, each in windows.items()} == {
        "Form": True,
        "Other": False,
    }
    assert windows["Other"]["box"] == {"x": 250, "y": 25, "width": 150, "height": 100}
    assert call("desktop_accessibility")["complete"]
    frame = call("desktop_action", snapshotId=call("desktop_capture")["snapshotId"], **KEY)
    call("game_step", snapshotId=frame["snapshotId"], keys=["w", "ArrowLeft"], durationMs=20)
    screen.gets(*PRESSED, ("down", "w"), ("down", "Left"), ("up", "Left"), ("up", "w"))


def test_the_mouse_lands_where_the_scaled_picture_says(hands, screen):
    at = middle(hands.ok("desktop_accessibility")["elements"], "Pad")
    x, y = at["x"] * 4 + 2, at["y"] * 4 + 2
    act(hands, action="click", button="right", **at)
    screen.gets(("button-press", 3, x, y), ("button-release", 3, x, y))
    act(hands, action="scroll", direction="down", count=2, **at)
    screen.gets(("scroll", "down"), ("scroll", "down"))
    act(hands, action="drag", toX=at["x"] + 20, toY=at["y"] - 5, **at)
    screen.gets(("button-press", 1, x, y), ("button-release", 1, x + 80, y - 20))


def test_lines_and_chords_arrive(hands):
    act(hands, action="click", **middle(hands.ok("desktop_accessibility")["elements"], "Notes"))
    act(hands, action="type", text="a\n\tB")
    assert eventually(lambda: (notes(hands) or "").endswith("a\n\tB"))
    act(hands, action="key", keys="Ctrl+A")
    act(hands, action="key", keys=["backspace"])
    assert eventually(lambda: notes(hands) is None)

    def types_a_letter_that_the_keyboard_lacks():
        typed = hands.call("desktop_action", snapshotId=look(hands), action="type", text="É")
        assert "Read the text back" in typed.warnings[-1]
        return notes(hands)

    # As the warning says, a busy program can miss one.
    assert set(eventually(types_a_letter_that_the_keyboard_lacks)) == {"É"}


def test_bad_input_moves_nothing_and_spends_nothing(hands, screen):
    snapshot = look(hands)
    for arguments, says in [
        ({"action": "click", "x": 1}, "needs `y`"),
        ({"action": "click", "x": 500, "y": 0}, "outside the picture"),
        ({"action": "drag", "x": 1, "y": 1, "toX": 1, "toY": -1}, "outside the picture"),
        ({"action": "type", "text": "a", "x": 1}, "takes no `x`"),
        ({"action": "type", "text": "a\0"}, "control character"),
        ({"action": "type", "text": "a" * 2001}, "desktopTextLength"),
        ({"action": "key", "keys": []}, "at least one"),
        ({"action": "key", "keys": ["a", "exec"]}, "no key 'exec'"),
        ({"action": "key", "keys": ["--window"]}, "no key"),
        ({"action": "key", "keys": ["ctrl+a", "delete"]}, "no key 'ctrl+a'"),
        ({"action": "key", "keys": list("abcdefghi")}, "desktopKeys"),
    ]:
        assert says in hands.error("desktop_action", snapshotId=snapshot, **arguments).message
    error = hands.error("game_step", snapshotId=snapshot, keys=["a"], durationMs=10_001)
    assert error.code == "LIMIT_EXCEEDED"
    hands.ok("desktop_action", snapshotId=snapshot, **KEY)
    screen.gets(*PRESSED)


def test_a_snapshot_is_good_once_for_its_caller_and_while_nothing_changed(ws, hands, screen, clock):
    def reason(snapshot):
        return hands.error("desktop_action", snapshotId=snapshot, **KEY).detail["reason"]

    old = look(hands)
    clock.advance(minutes=3)
    assert reason(old) == "expired"
    old = look(hands)
    ws.desktop.consent.allow(for_ms=None)
    assert reason(old) == "consent"
    old = look(hands)
    # Xvfb cannot be resized, so the snapshot is.
    ws.installation.store.write("UPDATE desktop_snapshots SET screen_width = 1 WHERE id = ?", old)
    assert reason(old) == "screen"
    snapshot = look(hands)
    stranger = Tools(Toolbox(ws, principal="other", trust="trusted"))
    assert stranger.error("desktop_action", snapshotId=snapshot, **KEY).code == "NOT_FOUND"
    screen.focus("Other")
    assert reason(snapshot) == "focus"
    screen.focus("Form")
    with ThreadPoolExecutor() as pool:
        twins = pool.map(lambda _: hands.call("desktop_action", snapshotId=snapshot, **KEY), "ab")
        assert sorted(twin.ok for twin in twins) == [False, True]
    assert reason(snapshot) == "spent"
    screen.gets(*PRESSED)


def test_the_trust_mode_still_asks_and_consent_is_checked_again_at_commit(ws, hands, screen):
    asking, snapshot = Tools(Toolbox(ws, trust="edit")), look(hands)
    assert asking.error("desktop_capture").code == "APPROVAL_REQUIRED"
    asked = asking.error("desktop_action", snapshotId=snapshot, **KEY).detail["approvalId"]
    assert 'key keys=["F2"]' in ws.policy.approve(asked).preview
    snapshot = asking.ok("desktop_action", snapshotId=snapshot, **KEY)["snapshotId"]
    screen.gets(*PRESSED)

    gesture = Gesture(action=GestureKind.KEY, keys=("F2",))
    assert '"Form" has the focus' in ws.desktop.preview(snapshot, gesture)
    ws.desktop.consent.allow(for_ms=None, view_only=True)
    with refused("FORBIDDEN"):
        ws.desktop.act(snapshot, gesture)


def test_a_workflow_is_replayed_under_consent_and_no_secret_is_kept(project, ws, hands, screen):
    asking = Tools(Toolbox(ws))
    seen = hands.ok("desktop_accessibility", title="Form")

    def approved(name, /, **arguments):
        asked = asking.error(name, **arguments).detail["approvalId"]
        return ws.policy.approve(asked).preview, asking.ok(name, **arguments)

    shown = [
        {"action": "click", **middle(seen["elements"], "Password")},
        {"action": "type", "text": "s3same"},
    ]
    act(hands, **shown[0])
    assert 'text="[secret]"' in approved("desktop_action", snapshotId=look(hands), **shown[1])[0]
    shown += [{"action": "click", **middle(seen["elements"], "Notes")}]
    shown += [{"action": "type", "text": "{{user}}:{{password}}"}]
    steps = [{"tool": "desktop_action", "args": args} for args in shown]
    saved = hands.ok("workflow_save", name="w", steps=steps)
    assert saved["parameters"] == ["secret", "user", "password"]

    step = {"name": "w", "parameters": {"user": "a", "password": 'x"yzzy'}}
    seen = hands.ok("workflow_step", **step, step=3, snapshotId=look(hands))["result"]
    step |= {"step": 4, "snapshotId": seen["snapshotId"], "idempotencyKey": "k"}
    preview, replayed = approved("workflow_step", **step)
    assert 'type text="a:[secret]"' in preview
    assert (replayed["nextStep"], replayed["result"]["receipt"]["state"]) == (None, "done")
    assert eventually(lambda: 'a:x"yzzy' in (notes(hands) or ""))
    stored = b"".join(path.read_bytes() for path in project.state.glob("juju.sqlite*"))
    assert (b"{{password}}" in stored, re.search(b"s3same|yzzy", stored)) == (True, None)

    assert hands.ok("workflow_step", **step) == replayed
    ws.desktop.consent.revoke()
    for key in ("k", "new"):
        assert hands.error("workflow_step", **step | {"idempotencyKey": key}).code == "FORBIDDEN"


def test_a_look_is_replayed_only_while_there_is_consent(ws, hands):
    first = hands.ok("desktop_windows", idempotencyKey="k")
    ws.desktop.consent.revoke()
    assert hands.error("desktop_windows", idempotencyKey="k").code == "FORBIDDEN"
    ws.desktop.consent.allow(for_ms=None, view_only=True)
    assert hands.ok("desktop_windows", idempotencyKey="k") == first


@pytest.mark.parametrize("code", ["FORBIDDEN", "STALE_WORKSPACE"])
def test_held_keys_are_released_on_revoking_and_on_shutdown(ws, hands, screen, code):
    with ThreadPoolExecutor() as pool:
        step = pool.submit(ws.desktop.act, look(hands), Hold(("shift",), 10_000))
        screen.gets(("down", "Shift_L"))
        ws.desktop.consent.revoke() if code == "FORBIDDEN" else ws.interrupt()
        with refused(code, "in part"):
            step.result()
    screen.gets(("up", "Shift_L"))


def test_a_kill_releases_the_keys_and_the_step_is_never_repeated(project, ws, hands, screen):
    project.configure('features = ["desktop"]\n[limits]\ndesktopHoldMs = 50_000')
    step = {"snapshotId": ws.desktop.capture().snapshot_id, "keys": ["shift"], "durationMs": 50_000}
    argv = [JUJU, "call", "game_step", "--args", json.dumps(step)]
    with subprocess.Popen(argv, cwd=project.root, start_new_session=True) as process:
        screen.gets(("down", "Shift_L"))
        os.killpg(process.pid, signal.SIGKILL)
    screen.gets(("up", "Shift_L"))
    with refused("RECOVERY_REQUIRED", "cut off"):
        ws.desktop.act(step["snapshotId"], Hold(("shift",), 1))


def test_what_is_large_or_hangs_ends_within_its_limit(project, hands, screen, monkeypatch):
    page = hands.call("desktop_accessibility", maxBytes=1100)
    assert (page.truncated, page.data["complete"]) == (True, False)
    few = project.open(limits={"desktop_elements": 1}).desktop
    assert (len((tree := few.accessibility()).elements), tree.complete) == (1, False)
    assert (len((listed := few.windows()).windows), listed.complete) == (1, False)
    with frozen(screen.form):
        tree = project.open(limits={"desktop_ms": 2000}).desktop.accessibility()
    assert (tree.elements, tree.complete) == ((), False)
    with frozen(screen.server), refused("TIMEOUT", "desktopMs"):
        project.open(limits={"desktop_ms": 50}).desktop.capture()
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={project.base}/none")
    assert "accessibility bus" in hands.error("desktop_accessibility").message


def test_the_manuals_examples_run(project, screen):
    Reader(project).follow("docs/desktop.md")
    assert project.open().desktop.status().consent == "off"


def test_a_password_field_is_known_by_its_roles_number(hands, monkeypatch):
    """GTK 4 names it as it does any other field."""

    def as_in_gtk4(walk, node, interface, method, *rest, call=atspi._Walk._call):
        return "text box" if method == "GetRoleName" else call(walk, node, interface, method, *rest)

    monkeypatch.setattr(atspi._Walk, "_call", as_in_gtk4)
    elements = hands.ok("desktop_accessibility", title="Form")["elements"]
    roles = {each.get("name"): each["role"] for each in elements}
    assert (roles["Name"], roles["Password"]) == ("text box", "password text")
