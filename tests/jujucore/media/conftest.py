import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support import needs

_SUBTITLES = """\
1
00:00:00,200 --> 00:00:00,900
<i>Good</i> morning,
Zoë

2
00:00:01,200 --> 00:00:01,800
Good night
"""


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """`clip.mp4` shows FIRST SCENE in silence for a second, then SECOND SCENE with 440 Hz."""
    folder = tmp_path_factory.mktemp("samples")
    for number, (word, ground) in enumerate([("FIRST", "white"), ("SECOND", "yellow")]):
        card = Image.new("RGB", (320, 180), ground)
        ImageDraw.Draw(card).text((30, 70), f"{word} SCENE", "black", ImageFont.load_default(32))
        card.save(folder / f"{number}.png")
    (folder / "words.srt").write_text(_SUBTITLES, encoding="utf-8")
    command = (
        "-v error -r 1 -i %d.png -f lavfi -i aevalsrc=gte(t\\,1)*sin(2*PI*440*t)/2:d=2 -i words.srt"
        " -pix_fmt yuv420p -c:s mov_text -metadata:s:s language=eng -metadata title=Scenes clip.mp4"
        " -map 0 -r 2 -c:v mpeg4 clip.avi -map 0 -r 2 -pix_fmt yuv420p -c:v libx264 clip.ts"
        " -map 0 -r 2 -c:v mpeg4 -live 1 streamed.mkv"
    )
    subprocess.run([needs("ffmpeg"), *command.split()], cwd=folder, check=True)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def media(project, ws, samples):
    project.write(samples)
    yield ws.media
    assert not list(project.state.glob("temp/helper_run-*"))
