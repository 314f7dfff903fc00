import os
import select
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from jujucore.process.keeper import descendants
from tests.support import eventually, needs, new_mark, refused, running


def stand_in(folder, script):
    """Settings under which ffprobe is this script, as a decoder that a file has taken over."""
    folder.mkdir(exist_ok=True)
    (folder / "ffprobe").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "ffprobe").chmod(0o755)
    return {"job_path": (str(folder),)}


def test_a_playlist_reaches_nothing_even_with_no_sandbox(project, samples):
    (project.base / "outside.ts").write_bytes(samples["clip.ts"])
    media = project.sandboxed("none").media
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        for text in (
            playlist.format(project.base / "outside.ts"),
            playlist.format(f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"),
            "ffconcat version 1.0\nfile input\n",
        ):
            project.write({"a.mp4": text})
            with refused("UNSUPPORTED_ENCODING") as caught:
                media.probe("a.mp4")
        assert "playlist" in caught.value.message
        assert not select.select([server], [], [], 0)[0]
    project.write({"list.png": f"{project.base / 'outside.png'}\n"})
    (project.base / "outside.png").write_bytes(samples["0.png"])
    with refused("UNSUPPORTED_ENCODING"):
        media.ocr("list.png")


def test_secrets_links_and_endless_files_are_refused(project, media, samples):
    project.write({".env": samples["clip.mp4"]})
    (project.root / "link.mp4").symlink_to("../clip.mp4")
    os.mkfifo(project.root / "pipe.mp4")
    for name in (".env", "link.mp4", "pipe.mp4", "../a.mp4"):
        for read in (media.probe, media.read_image):
            with refused("PATH_DENIED"):
                read(name)


def test_a_file_that_is_damaged_or_past_a_limit_is_refused(project, media, samples):
    project.write({"cut.mp4": samples["clip.mp4"][:2000]})
    with refused("UNSUPPORTED_ENCODING", "cut.mp4") as caught:
        media.frame("cut.mp4")
    assert str(project.base) not in caught.value.message
    with refused("FILE_TOO_LARGE", "mediaBytes"):
        project.open(limits={"media_bytes": 100}).media.probe("clip.mp4")
    with refused("LIMIT_EXCEEDED", "mediaPixels"):
        project.open(limits={"media_pixels": 50_000}).media.frame("clip.mp4")


def test_a_small_file_that_takes_hours_and_a_huge_one_end_within_their_limits(project):
    needs("ffmpeg")
    # Each frame paints one pixel of a vast canvas, and the last needs all those before it.
    canvas = b"GIF89a" + struct.pack("<HH", 4000, 4000) + bytes.fromhex("800000 000000 ffffff")
    frame = bytes.fromhex("21f904 04 0a00 00 00  2c 0000 0000 0100 0100 00  02 02 4401 00")
    project.write({"long.gif": canvas + frame * 20_000 + b";", "huge.mp4": b""})
    os.truncate(project.root / "huge.mp4", 2**36)
    media, before = project.open(limits={"media_ms": 800}).media, set(descendants(os.getpid()))
    with refused("TIMEOUT", "mediaMs"):
        media.frame("long.gif", 1_999_000)
    for read in (media.probe, media.read_image):
        with refused("FILE_TOO_LARGE"):
            read("huge.mp4")
    assert eventually(lambda: set(descendants(os.getpid())) <= before)
    assert not list(project.state.glob("temp/helper_run-*"))


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_a_decoder_has_its_copy_and_not_the_workspace(project, backend):
    project.write({"a": "copy"})
    script = f"echo b > input; mkdir {project.root}/b; cat input {project.root}/a"
    settings = stand_in(project.base / "bin", f"({script}) 2>/dev/null | cat >&2; exit 1")
    with refused("UNSUPPORTED_ENCODING", r"media: copy\.$"):
        project.sandboxed(backend, **settings).media.probe("a")
    assert os.listdir(project.root) == ["a"]


def test_the_projects_own_program_is_never_run(project, monkeypatch):
    project.write({"a": "a"})
    ws = project.open(sandbox="off", **stand_in(project.root / "bin", "exit 0"))
    monkeypatch.setenv("PATH", "")
    with refused("NOT_SUPPORTED", "ffprobe") as caught:
        ws.media.probe("a")
    assert "install ffmpeg" in caught.value.recovery


@pytest.mark.parametrize(
    ("then", "limits", "code"),
    [
        ("wait", {"media_ms": 300}, "TIMEOUT"),
        ("yes", {"media_output_bytes": 100_000}, "LIMIT_EXCEEDED"),
        ("echo '[1]'", {}, "UNSUPPORTED_ENCODING"),
    ],
)
def test_a_decoder_that_runs_wild_leaves_nothing(project, then, limits, code):
    project.write({"a": "a"})
    settings = stand_in(project.base / "bin", f"sleep {(mark := new_mark())} & {then}")
    with refused(code):
        project.open(limits=limits, **settings).media.probe("a")
    assert eventually(lambda: not running(mark))
    assert not list(project.state.glob("temp/helper_run-*"))


def test_calls_wait_their_turn_and_end_with_the_workspace(project):
    project.write({"a": "a"})
    settings = stand_in(project.base / "bin", f"sleep {(mark := new_mark())}")
    ws = project.open(limits={"media_calls": 1}, **settings)
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(ws.media.probe, "a") for _ in range(3)]
        assert eventually(lambda: running(mark))
        copies = list(project.state.glob("temp/helper_run-*"))
        ws.interrupt()
    assert len(copies) == 1
    assert not copies[0].exists()
    assert [call.exception().code for call in calls] == ["STALE_WORKSPACE"] * 3
    assert eventually(lambda: not running(mark))


def test_a_call_is_no_job_and_clears_what_a_killed_one_left(project, ws, media):
    (left := project.state / "temp" / "helper_run-old").mkdir()
    os.utime(left, (0, 0))
    project.git_init()
    with project.open().freeze.hold():
        with refused("BUSY"):
            ws.jobs.run("true")
        assert media.probe("clip.mp4").duration_ms == 2000
    assert not left.exists()
    assert ws.jobs.list() == []
