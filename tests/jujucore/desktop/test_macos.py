"""Only what macOS's commands would be given: stand-ins for them keep a log."""

import json

from jujucore import Settings
from jujucore.desktop import Button
from jujucore.desktop.backend import find_backend
from jujucore.desktop.gestures import chord
from tests.support import refused

LOGGING = '#!/bin/sh\n{ printf "%s|" "$@"; /bin/cat; echo; } >> "${0%/*}/log"\n'


def test_text_is_input_and_all_else_is_numbers_and_fixed_words(project):
    (folder := project.base / "bin").mkdir()
    for name in ("osascript", "screencapture"):
        (folder / name).write_text(LOGGING)
        (folder / name).chmod(0o755)
    backend = find_backend(project.root, Settings(job_path=(str(folder),)), "darwin")
    backend.type('-e "quit"')
    backend.click((3, 4), Button.RIGHT, 2)
    backend.press(chord(["s", "Cmd"]), 1)
    backend.hold(chord(["w", "`", "ArrowLeft"]), 0, lambda: None)
    with refused("IO_ERROR", "capture the screen"):
        backend.grab()

    *scripts, capture, _ = (line.split("|") for line in (folder / "log").read_text().split("\n"))
    assert {(a, b, c.rpartition("/")[2]) for a, b, c, *_ in scripts} == {
        ("-l", "JavaScript", "macos.js")
    }
    assert [(verb, json.loads(given), text) for *_, verb, given, text in scripts] == [
        ("type", [], '-e "quit"'),
        ("click", [[3, 4], "right", 2], ""),
        ("press", [[55, 1], 1], ""),
        ("down", [[13, 50, 123]], ""),
        ("up", [[13, 50, 123]], ""),
    ]
    assert capture[:4] == ["-x", "-m", "-t", "png"]
    assert "untried" in backend.name
