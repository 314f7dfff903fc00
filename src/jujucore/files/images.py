"""Pictures in the formats that models take, known by their bytes and not by their names."""

import re
from typing import Annotated, Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.workspace_fs import PathLike
from jujucore.ids import hash_of
from jujucore.wire import OFF_WIRE, Warnings

_SIGNATURES: Final = {
    "image/png": rb"\x89PNG\r\n\x1a\n....IHDR",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


@attrs.frozen
class Image:
    path: str
    mime_type: str
    size: int
    hash: str
    data: Annotated[bytes, OFF_WIRE] = attrs.field(repr=False)
    warnings: Warnings = ()


def mime_type_of(data: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.S)), None)


def read_image(fs: WorkspaceFS, path: PathLike) -> Image:
    located = fs.existing(path)
    data = fs.read_bytes(located.path, limit="image_bytes")
    if mime_type := mime_type_of(data):
        return Image(located.path, mime_type, len(data), hash_of(data), data, located.warnings)
    raise JujuError(
        ErrorCode.UNSUPPORTED_ENCODING,
        f"{located.path} is not a PNG, JPEG, GIF or WebP image.",
        recovery="Convert it to one of those. An SVG is text: use read_files.",
    )
