"""A workspace file's private copy, and running programs on it."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import attrs

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.media import pillow_worker
from jujucore.media.headers import header_of
from jujucore.media.programs import INSTALL, MediaPrograms
from jujucore.media.results import Picture
from jujucore.process.helper_runs import HelperRun

#: The copy's name has no extension, so that only the content says what it is.
INPUT: Final = "input"


@attrs.frozen
class PrivateCopy:
    #: Of the original.
    path: str
    size: int
    helper_run: HelperRun
    programs: MediaPrograms
    limits: Limits
    warnings: list[str]

    def paint(self, files: Sequence[str], side: int, **orders: object) -> Picture:
        """Make a picture of the files. `pillow_worker` says which orders it takes."""
        limits, pillow = self.limits, self.programs.require("Pillow")
        orders |= {"files": files, "side": side, "pillow": pillow}
        orders |= {"pixels": limits.media_pixels, "bytes": limits.image_bytes}
        done = self.helper_run.run(
            [sys.executable, "-I", "-S", "-B", pillow_worker.__file__, json.dumps(orders)],
            needs=map(Path, (sys.prefix, sys.base_prefix, pillow, pillow_worker.__file__)),
        )
        line, _, data = done.stdout.partition(b"\n")
        with self.trusting_nothing():
            if done.exit_code == pillow_worker.REFUSED:
                raise self._refusal(json.loads(line))
            if done.exit_code or not (header := header_of(data)):
                raise JujuError(
                    ErrorCode.UNSUPPORTED_ENCODING,
                    f"{self.path} is damaged, or is not a picture of a known kind.",
                    recovery="An SVG is text: use read_files. For a video, give media_frames or"
                    " image_ocr an atMs.",
                )
            facts = json.loads(line)
            return Picture(
                path=self.path,
                mime_type=header.mime_type,
                width=header.width,
                height=header.height,
                original_width=int(facts["original"][0]),
                original_height=int(facts["original"][1]),
                scale=float(f"{facts['scale']:.5g}"),
                crop=tuple(map(int, facts["crop"])) if facts["crop"] else None,
                data=data,
                warnings=tuple(self.warnings),
            )

    @contextmanager
    def trusting_nothing(self) -> Iterator[None]:
        """Turn errors in parsing a program's answer, which the file can shape, into a typed one."""
        try:
            yield
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise self.unreadable("its metadata is not valid") from error

    def unreadable(self, reason: str) -> JujuError:
        return JujuError(
            ErrorCode.UNSUPPORTED_ENCODING,
            f"{self.path} cannot be read as media: {reason}.",
            recovery="Use an undamaged file in a usual format, such as MP4, WebM, WAV or SRT.",
        )

    def too_many_pixels(self) -> JujuError:
        most = self.limits.media_pixels
        return JujuError(
            ErrorCode.LIMIT_EXCEEDED,
            f"{self.path} is too large to decode. It has more than {most:,} pixels (mediaPixels),"
            f" or needs more memory than {self.limits.in_words('media_memory_bytes')}.",
            detail={"limit": "mediaPixels", "maximum": most},
        )

    def _refusal(self, facts: dict[str, Any]) -> JujuError:
        match facts["problem"]:
            case "pixels":
                return self.too_many_pixels()
            case "crop":
                width, height = map(int, facts["original"])
                message = f"`crop` lies outside the picture, which is {width} by {height}."
                return JujuError(ErrorCode.INVALID_INPUT, message)
            case "bytes":
                return JujuError(ErrorCode.LIMIT_EXCEEDED, "No picture fits the limit imageBytes.")
        recovery = f"The owner can run {INSTALL['Pillow']}."
        return JujuError(ErrorCode.NOT_SUPPORTED, "Pillow does not load.", recovery=recovery)
