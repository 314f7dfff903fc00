"""Odd arguments for the tools that `test_arguments` takes only as far as their refusal.

Here they are carried out: on a page, a screen and a clip of the test's own. One argument at a time
is odd, since the first that is refused would hide the rest.
"""

import socket

import pytest

from fuzz.test_arguments import FIT_NOTHING, ODD_NUMBERS, ODD_TEXTS, answered
from jujucore import Toolbox
from jujucore.config import Feature
from tests.jujucore.desktop.conftest import no_real_desktop, screen, shared_screen  # noqa: F401
from tests.jujucore.media.conftest import samples  # noqa: F401
from tests.support import IS_LONG_RUN, needs
from tests.web import listening

pytestmark = pytest.mark.skipif(not IS_LONG_RUN, reason="It takes minutes.")

PAGE = b"""<input aria-label=Text><input aria-label=Key type=password>
<input aria-label=Day type=date><select aria-label=Size><option>S</select><button>Go</button>
<p style="height: 3000px"></p>"""
ODD_PATHS = ("/\0", "/%", "/%zz", "/\\", "/ a", "/é", "/#", "/?a=\u202e", "/" + "a" * 5000)


def oddities(usual):
    """First the arguments as they are, and then each that differs from them in one place."""
    if isinstance(usual, dict):
        odd = ({**usual, key: each} for key in usual for each in oddities(usual[key])[1:])
        return [usual, *odd]
    if isinstance(usual, list):
        odd = ([*usual[:-1], each] for each in oddities(usual[-1])[1:])
        return [usual, [], usual * 500, *odd]
    if isinstance(usual, Fixed):
        return [usual]
    return [usual, *{bool: [not usual], int: ODD_NUMBERS, str: ODD_TEXTS}[type(usual)]]


class Fixed(str):
    """A text that is never replaced, since the call would go no further."""


@pytest.fixture
def call(project, monkeypatch):
    def only_loopback(host, *rest, resolve=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            raise OSError("no contact is allowed")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    server = project.enter_context(
        listening(lambda _: (200, [("Content-Type", "text/html")], PAGE))
    )
    limits = {"browser_step_ms": 4000, "desktop_settle_ms": 1, "desktop_pixels": 500}
    ws = project.open(features=tuple(Feature), web_origins=(server.url,), limits=limits)
    toolbox = Toolbox(ws, trust="trusted")

    def call(name, arguments):
        return answered(toolbox, name, arguments)

    call.ws, call.url = ws, server.url
    return call


def test_addresses(call):
    needs("chromium")
    for name in ("fetch_url", "browser_open"):
        assert call(name, {"url": call.url}).ok
        for path in ODD_PATHS:
            call(name, {"url": call.url + path})
    for arguments in oddities({"url": Fixed(call.url), "width": 300, "maxBytes": 5000}):
        call("browser_open", arguments | {"screenshot": True})


@pytest.mark.parametrize(
    ("action", "usual"),
    [
        ("click", {"role": "button", "name": "Go"}),
        ("type", {"role": Fixed("textbox"), "name": Fixed("Text"), "text": "a", "key": "End"}),
        ("type", {"role": Fixed("textbox"), "name": Fixed("Key"), "text": "a long password"}),
        ("type", {"role": Fixed("textbox"), "name": Fixed("Day"), "text": "2030-01-01"}),
        ("select", {"role": Fixed("combobox"), "name": Fixed("Size"), "text": "S"}),
        ("key", {"key": "End"}),
        ("scroll", {"ref": "e1", "pixels": 10}),
        ("navigate", {"url": "/a"}),
        ("wait", {"text": "Go", "ms": 500}),
    ],
)
def test_moves(call, action, usual):
    needs("chromium")
    for arguments in oddities(usual):
        seen = call("browser_open", {"url": call.url}).data["observationId"]
        envelope = call("browser_action", {"observationId": seen, "action": action, **arguments})
        assert envelope.ok or arguments is not usual, envelope.error
        assert call("browser_observe", {}).ok, "It cost the client its browser."


@pytest.mark.parametrize(
    ("name", "usual"),
    [
        ("desktop_action", {"action": Fixed("click"), "x": 5, "y": 5, "count": 1}),
        ("desktop_action", {"action": Fixed("drag"), "x": 5, "y": 5, "toX": 9, "toY": 9}),
        ("desktop_action", {"action": Fixed("type"), "text": "a"}),
        ("desktop_action", {"action": Fixed("key"), "keys": ["shift", "a"], "count": 1}),
        ("game_step", {"keys": ["a"], "durationMs": 5}),
        ("desktop_accessibility", {"title": "Form", "maxBytes": 5000}),
    ],
)
def test_gestures(call, screen, name, usual):  # noqa: F811
    call.ws.desktop.consent.allow(for_ms=None)
    for arguments in oddities(usual):
        seen = (
            {}
            if "title" in usual
            else {"snapshotId": call("desktop_capture", {}).data["snapshotId"]}
        )
        envelope = call(name, seen | arguments)
        assert envelope.ok or arguments is not usual, envelope.error


def test_workflows(call, screen):  # noqa: F811
    call.ws.desktop.consent.allow(for_ms=None)
    scroll = {"action": "scroll", "x": "{{a}}", "y": 5, "direction": "down"}
    for tool, args in [
        ("browser_action", {"action": "type", "ref": "e1", "observationId": "a", "text": "a"}),
        ("browser_action", {"action": "type", "role": "a", "name": "Password", "text": "a"}),
        ("desktop_action", {"action": "key", "keys": ["{{a}}"]}),
        ("desktop_action", scroll),
    ]:
        for arguments in oddities({"name": "w", "steps": [{"tool": tool, "args": args}]}):
            call("workflow_save", arguments)
    for misfit in FIT_NOTHING:
        for key in ("x", "text", "snapshotId"):
            args = scroll | {key: getattr(misfit, "value", misfit)}
            call(
                "workflow_save", {"name": "w", "steps": [{"tool": "desktop_action", "args": args}]}
            )
    steps = [{"tool": "desktop_action", "args": scroll}]
    assert call("workflow_save", {"name": "w", "steps": steps}).ok
    for arguments in oddities(usual := {"name": "w", "step": 1, "parameters": {"a": "5"}}):
        seen = {"snapshotId": call("desktop_capture", {}).data["snapshotId"]}
        envelope = call("workflow_step", seen | arguments)
        assert envelope.ok or arguments is not usual, envelope.error


@pytest.mark.parametrize(
    ("name", "path", "usual"),
    [
        ("read_image", "0.png", {"crop": [0, 0, 9, 9], "maxSide": 99}),
        ("media_probe", "clip.mp4", {"maxBytes": 5000}),
        ("media_frames", "clip.mp4", {"atMs": 5, "crop": [0, 0, 9, 9], "maxSide": 99, "stream": 0}),
        ("media_frames", "clip.ts", {"count": 2, "startMs": 0, "endMs": 1500, "maxSide": 300}),
        ("media_audio", "clip.mp4", {"startMs": 0, "durationMs": 99, "stream": 1}),
        ("media_subtitles", "clip.mp4", {"startMs": 0, "endMs": 1500, "stream": 2, "cursor": ""}),
        ("image_ocr", "clip.mp4", {"atMs": 5, "crop": [0, 0, 99, 99], "language": "eng"}),
    ],
)
def test_media(project, call, samples, name, path, usual):  # noqa: F811
    project.write(samples)
    for arguments in oddities(usual):
        envelope = call(name, {"path": path, **arguments})
        assert envelope.ok or arguments is not usual, envelope.error
    for other in samples:
        call(name, {"path": other, **usual})
