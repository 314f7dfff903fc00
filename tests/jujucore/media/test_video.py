import base64
import io
import json
import os
import struct
import subprocess
import wave
from itertools import pairwise

import anyio
import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from jujucore import Toolbox
from tests.support import JUJU, Tools, needs, refused

pytestmark = pytest.mark.programs


def scene(data, at=(5, 5)):
    """The second one is yellow."""
    return 1 if Image.open(io.BytesIO(data)).getpixel(at)[2] > 128 else 2


def test_a_client_that_may_only_read_gets_a_frame_its_text_and_the_sound(project, samples):
    needs("tesseract")
    project.write(samples)
    project.configure('features = ["media"]')
    arguments = ["stdio", "--profile", "readonly"]
    server = StdioServerParameters(
        command=JUJU, args=arguments, cwd=project.root, env=dict(os.environ)
    )

    async def main():
        async with Client(server) as client:
            listed = {tool.name: tool for tool in (await client.list_tools()).tools}

            async def call(name, **more):
                result = await client.call_tool(name, {"path": "clip.mp4", **more})
                envelope = json.loads(result.content[0].text)
                assert envelope["ok"], envelope
                jsonschema.validate(envelope, listed[name].output_schema or {})
                assert (result.structured_content is None) == (len(result.content) == 2)
                return envelope["data"], result.content[-1]

            probe, _ = await call("media_probe")
            assert (probe["durationMs"], probe["tags"]["title"]) == (2000, "Scenes")
            assert [stream["type"] for stream in probe["streams"]] == ["video", "audio", "subtitle"]

            frame, block = await call("media_frames", atMs=1500)
            assert (block.type, frame["timesMs"], frame["width"]) == ("image", [1500], 320)
            assert scene(base64.b64decode(block.data)) == 2

            read, _ = await call("image_ocr", atMs=1500)
            assert [line["text"] for line in read["boxes"]] == ["SECOND SCENE"]
            assert "untrusted" in read["notice"]

            sound, block = await call("media_audio", startMs=1200, durationMs=500)
            assert (block.type, block.mime_type, sound["durationMs"]) == ("audio", "audio/wav", 500)
            with wave.open(io.BytesIO(base64.b64decode(block.data))) as file:
                levels = struct.unpack("<8000h", file.readframes(9000))
            assert sum(a < 0 <= b for a, b in pairwise(levels)) == pytest.approx(220, abs=8)

            found, _ = await call("media_subtitles")
            assert found["language"] == "eng"
            assert found["cues"] == [
                {"startMs": 200, "endMs": 900, "text": "Good morning,\nZoë"},
                {"startMs": 1200, "endMs": 1800, "text": "Good night"},
            ]

    anyio.run(main)


def test_the_tools_are_off_until_the_owner_enables_them(project, tools):
    names = {"media_probe", "media_frames", "media_audio", "media_subtitles", "image_ocr"}
    assert not names & {tool["name"] for tool in tools.toolbox.list()}
    for name in names:
        assert "juju setup media" in tools.error(name, path="a").recovery
    assert project.juju("setup", "media").returncode == 0
    assert "media" in (project.state / "config.toml").read_text()


@pytest.mark.parametrize("name", ["clip.avi", "clip.ts"])
def test_a_frame_is_what_is_on_show_at_that_time(media, name):
    assert [scene(media.frame(name, at).data) for at in (990, 1010)] == [1, 2]


def test_a_sheet_spans_a_recording_that_does_not_say_how_long_it_is(media):
    sheet = media.contact_sheet("streamed.mkv", 2, max_side=328)
    assert (sheet.columns, sheet.scale, sheet.original_width) == (2, 0.5, 320)
    assert sheet.times_ms[0] < 1000 < sheet.times_ms[1] < 2000
    assert [scene(sheet.data, (x, 30)) for x in (5, 170)] == [1, 2]
    assert Image.open(io.BytesIO(sheet.data)).crop((0, 0, 160, 20)).getbbox(), "no caption"


def test_boxes_are_in_the_originals_pixels(media, samples):
    needs("tesseract")
    first, second = media.ocr("0.png", crop=(20, 50, 900, 70), words=True).boxes
    assert (first.text, second.text) == ("FIRST", "SCENE")
    ink = Image.open(io.BytesIO(samples["0.png"])).convert("L").point(lambda v: v < 128).getbbox()
    x, y, width, height = second.box
    assert (first.box[0], y, x + width, y + height) == pytest.approx(ink, abs=3)
    with refused("NOT_SUPPORTED", "it has .*eng"):
        media.ocr("0.png", language="../eng")


def test_subtitles_are_paged_and_can_be_narrowed(project, media):
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{0},500\n" + "word " * 150 + "\n\n"
    project.write({"long": "".join(map(cue.format, range(1, 5)))})
    tools = Tools(Toolbox(project.open(features=("media",))))
    pages = tools.pages("media_subtitles", path="long", startMs=2000, endMs=3000, maxBytes=1400)
    assert [[cue["startMs"] for cue in page.data["cues"]] for page in pages] == [[2000], [3000]]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_subtitles_in_another_encoding_lose_no_cue(project, media, samples, encoding):
    project.write({"saved.srt": samples["words.srt"].decode().encode(encoding)})
    found = media.subtitles("saved.srt")
    assert [cue.text for cue in found.cues] == ["Good morning,\nZoë", "Good night"]
    assert ["Windows-1252" in each for each in found.warnings] == [True] * (encoding == "cp1252")


def test_a_recording_whose_clock_starts_late_is_timed_from_its_first_frame(project, media):
    command = "-v error -i clip.mp4 -map 0:v -vf fps=10 -c:v mpeg4 -output_ts_offset 100 late.mkv"
    subprocess.run([needs("ffmpeg"), *command.split()], cwd=project.root, check=True)
    assert media.probe("late.mkv").duration_ms == 2000
    assert [scene(media.frame("late.mkv", at).data) for at in (500, 1500)] == [1, 2]


def test_what_cannot_be_meant_is_refused(project, media):
    with refused("INVALID_INPUT", "ends at 2,000 ms"):
        media.frame("clip.mp4", 2001)
    with refused("NOT_FOUND", "no audio stream with the index 0"):
        media.audio("clip.mp4", stream=0)
    with refused("INVALID_INPUT", "atMs"):
        media.frame("clip.mp4", "1,movie=a")
    tools = Tools(Toolbox(project.open(features=("media",))))
    for name, arguments, says in [
        ("media_frames", {"atMs": 0, "count": 2}, "for a sheet"),
        ("media_frames", {"count": 37}, "sheetFrames"),
        ("media_audio", {"durationMs": 120_001}, "audioMs"),
        ("media_audio", {"startMs": -1}, "startMs"),
    ]:
        assert says in tools.error(name, path="clip.mp4", **arguments).message
