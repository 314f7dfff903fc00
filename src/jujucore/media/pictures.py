"""A picture as it is handed over. A box is x, y, width and height, in pixels."""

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
