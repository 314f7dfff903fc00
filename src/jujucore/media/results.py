"""What `ws.media` returns. Times are milliseconds, and a box is x, y, width and height."""

from collections.abc import Mapping
from typing import Annotated, TypeAlias

import attrs

from jujucore.wire import OFF_WIRE, Warnings

Box: TypeAlias = tuple[int, ...]


@attrs.frozen(kw_only=True)
class Picture:
    path: str
    mime_type: str
    width: int
    height: int
    #: Upright, and before any crop.
    original_width: int
    original_height: int
    #: A length here is so many times that in the original.
    scale: float
    crop: Box | None = None
    data: Annotated[bytes, OFF_WIRE] = attrs.field(repr=False)
    warnings: Warnings = ()


@attrs.frozen(kw_only=True)
class ScaledImage(Picture):
    """`size` and `hash` are the file's."""

    size: int
    hash: str


@attrs.frozen(kw_only=True)
class Frames(Picture):
    #: Row by row.
    times_ms: tuple[int, ...]
    columns: int


@attrs.frozen(kw_only=True)
class Stream:
    index: int
    type: str
    codec: str
    #: As it is shown: upright, with square pixels.
    width: int | None = None
    height: int | None = None
    frame_rate: float | None = None
    sample_rate: int | None = None
    channels: int | None = None
    language: str | None = None
    title: str | None = None
    is_cover: bool = False


@attrs.frozen
class Chapter:
    start_ms: int
    title: str


@attrs.frozen(kw_only=True)
class Probe:
    path: str
    notice: str
    format: str
    size: int
    duration_ms: int | None
    streams: tuple[Stream, ...]
    chapters: tuple[Chapter, ...] = ()
    tags: Mapping[str, str] = attrs.Factory(dict)
    warnings: Warnings = ()


@attrs.frozen(kw_only=True)
class Sound:
    path: str
    mime_type: str
    stream: int
    start_ms: int
    duration_ms: int
    #: Of the whole file, if it says.
    total_ms: int | None
    data: Annotated[bytes, OFF_WIRE] = attrs.field(repr=False)
    warnings: Warnings = ()


@attrs.frozen
class Cue:
    start_ms: int
    end_ms: int
    text: str


@attrs.frozen(kw_only=True)
class Subtitles:
    path: str
    notice: str
    stream: int
    language: str | None
    cues: tuple[Cue, ...]
    warnings: Warnings = ()


@attrs.frozen
class TextBox:
    text: str
    box: Box
    #: From 0 to 100.
    confidence: int


@attrs.frozen(kw_only=True)
class Recognized:
    path: str
    notice: str
    #: Of the upright original, in whose pixels the boxes are.
    width: int
    height: int
    boxes: tuple[TextBox, ...]
    warnings: Warnings = ()
