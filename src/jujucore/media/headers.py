"""The size of a PNG, GIF, JPEG or WebP, read without decoding it. Models take these four.

Pillow is optional, and libraries that read only a header do not notice a truncated file.
"""

import re
import struct
from contextlib import suppress
from typing import Final

import attrs

from jujucore.files.reading import mime_type_of

# EXIF's orientation entry, in either byte order, with a value other than upright.
_ROTATED: Final = re.compile(
    rb"\x01\x12\0\x03\0\0\0\x01\0[\2-\10]|\x12\x01\x03\0\x01\0\0\0[\2-\10]\0"
)
_JPEG_FRAMES: Final = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


@attrs.frozen
class Header:
    mime_type: str
    width: int
    height: int
    may_be_turned: bool


def header_of(data: bytes) -> Header | None:
    """Read the header, or return None for another format or a file that is cut short."""
    with suppress(struct.error):
        if mime_type := mime_type_of(data):
            width, height, is_whole = _READERS[mime_type](data)
            if width and height and is_whole:
                return Header(mime_type, width, height, bool(_ROTATED.search(data)))
    return None


def _png(data: bytes) -> tuple[int, int, bool]:
    width, height = struct.unpack_from(">II", data, 16)
    return width, height, b"IEND\xaeB`\x82" in data


def _gif(data: bytes) -> tuple[int, int, bool]:
    width, height = struct.unpack_from("<HH", data, 6)
    return width, height, data.rstrip(b"\0\r\n").endswith(b";")


def _jpeg(data: bytes) -> tuple[int, int, bool]:
    at = 2
    while True:
        marker, length, height, width = struct.unpack_from(">xBHxHH", data, at)
        if marker in _JPEG_FRAMES:
            return width, height, data.find(b"\xff\xd9", at) > 0
        at += 1 if marker == 0xFF else 2 + length


def _webp(data: bytes) -> tuple[int, int, bool]:
    length, kind = struct.unpack_from("<I4x4s", data, 4)
    is_whole = len(data) >= length + 8
    if kind == b"VP8 ":
        width, height = struct.unpack_from("<HH", data, 26)
        return width & 0x3FFF, height & 0x3FFF, is_whole
    start, bits = (21, 14) if kind == b"VP8L" else (24, 24)
    both, mask = int.from_bytes(data[start : start + 6], "little"), (1 << bits) - 1
    return (both & mask) + 1, (both >> bits & mask) + 1, is_whole


_READERS: Final = {"image/png": _png, "image/gif": _gif, "image/jpeg": _jpeg, "image/webp": _webp}
