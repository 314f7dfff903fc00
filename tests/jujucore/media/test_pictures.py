import io
import random
import struct
import sys
import zlib

import pytest
from PIL import Image

from jujucore.media.headers import Header, header_of
from tests.support import PNG, refused


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def halves(width, height):
    """Red on the left, blue on the right."""
    image = Image.new("RGB", (width, height), "blue")
    image.paste("red", (0, 0, width // 2, height))
    return image


def opened(picture):
    image = Image.open(io.BytesIO(picture.data))
    assert image.size == (picture.width, picture.height)
    assert image.get_format_mimetype() == picture.mime_type
    return image


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *[(kind, {}) for kind in ("PNG", "GIF", "JPEG", "WEBP")],
        ("JPEG", {"progressive": True}),
        ("WEBP", {"lossless": True}),
        ("WEBP", {"xmp": b"<x/>"}),
    ],
)
def test_a_header_gives_the_size_of_a_whole_file(kind, options):
    data = encoded(halves(301, 17), kind, **options)
    assert header_of(data) == Header(f"image/{kind.lower()}", 301, 17, may_be_turned=False)
    assert not any(header_of(data[:length]) for length in (*range(40), len(data) - 3))


def test_a_large_picture_is_scaled_and_a_crop_keeps_its_detail(project, ws):
    project.write({"a.png": encoded(halves(3136, 100))})
    whole = ws.media.read_image("a.png")
    assert (opened(whole).size, whole.original_width, whole.scale) == ((1568, 50), 3136, 0.5)
    part = ws.media.read_image("a.png", crop=(1567, 90, 2, 500))
    assert (part.crop, part.scale) == ((1567, 90, 2, 10), 1)
    assert [opened(part).getpixel((x, 0)) for x in (0, 1)] == [(255, 0, 0), (0, 0, 255)]
    with refused("INVALID_INPUT", "3136 by 100"):
        ws.media.read_image("a.png", crop=(3136, 0, 1, 1))
    for crop in [(1, 2, 3), (0, 0, 0, 1), (-1, 0, 1, 1)]:
        with refused("INVALID_INPUT", "crop"):
            ws.media.read_image("a.png", crop=crop)


def test_a_photograph_is_turned_upright(project, ws):
    (exif := Image.Exif())[0x0112] = 6
    project.write({"a.jpg": encoded(halves(64, 32), "JPEG", exif=exif)})
    picture = ws.media.read_image("a.jpg")
    assert (picture.original_width, picture.original_height) == opened(picture).size == (32, 64)
    assert opened(picture).getpixel((28, 4))[0] > 200
    assert not opened(picture).getexif()


def test_a_picture_is_shrunk_until_its_bytes_fit(project):
    noise = Image.frombytes("RGB", (200, 200), random.Random(1).randbytes(120_000))
    project.write({"a.bmp": encoded(noise, "BMP")})
    picture = project.open(limits={"image_bytes": 9000}).media.read_image("a.bmp")
    assert len(picture.data) <= 9000
    assert opened(picture).width == round(200 * picture.scale) < 200


def test_a_bomb_or_a_damaged_picture_is_refused(project, ws):
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + PNG[24:29]
    bomb = PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]
    project.write({"bomb.png": bomb, "cut.png": encoded(halves(99, 99))[:90]})
    with refused("LIMIT_EXCEEDED", "mediaPixels"):
        ws.media.read_image("bomb.png")
    with refused("UNSUPPORTED_ENCODING", "damaged"):
        ws.media.read_image("cut.png")


def test_with_nothing_installed_a_picture_is_sent_as_it_is(project, tools, monkeypatch):
    project.write({"small.png": PNG, "wide.png": (wide := encoded(halves(2000, 2)))})
    monkeypatch.setitem(sys.modules, "PIL", None)
    monkeypatch.setenv("PATH", "")
    small, large = (tools.call("read_image", path=name) for name in ("small.png", "wide.png"))
    assert (small.media.data, small.warnings, small.data["originalWidth"]) == (PNG, (), 1)
    assert large.media.data == wide
    assert "juju setup media" in large.warnings[0]
    error = tools.error("read_image", path="wide.png", crop=[0, 0, 1, 1])
    assert (error.code, "juju setup media" in error.recovery) == ("NOT_SUPPORTED", True)


def test_the_owner_can_save_what_a_call_returns(project):
    project.write({"a.png": (original := encoded(halves(40, 20)))})
    call = ("call", "read_image", "--path", "a.png", "--max-side", "10", "--output")
    assert project.juju(*call, "../small.png").returncode == 0
    with Image.open(project.base / "small.png") as saved:
        assert saved.size == (10, 5)
    assert project.juju(*call, "a.png").returncode == 2
    assert project.files() == {"a.png": original}
