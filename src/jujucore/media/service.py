"""`ws.media`."""

import io
import math
import wave
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

import attrs

from jujucore.config import Settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Located, WorkspaceFS
from jujucore.fs.workspace_fs import PathLike
from jujucore.ids import hash_of
from jujucore.media import pillow_worker
from jujucore.media.ffmpeg import NOTICE, SAMPLE_RATE, Ffmpeg
from jujucore.media.headers import header_of
from jujucore.media.ocr import recognize
from jujucore.media.private_copy import INPUT, PrivateCopy
from jujucore.media.programs import INSTALL, MediaPrograms
from jujucore.media.results import Frames, Picture, Probe, Recognized, ScaledImage, Sound, Subtitles
from jujucore.process.helper_runs import HelperRuns

_USUAL_FRAMES: Final = 9
_USUAL_SOUND_MS: Final = 30_000


class Media:
    """Nothing is decoded in this process. Times are milliseconds from the start."""

    def __init__(
        self, fs: WorkspaceFS, settings: Settings, helper_runs: Callable[[], HelperRuns]
    ) -> None:
        self._fs = fs
        self._limits = fs.limits
        self._programs = MediaPrograms(fs.root, settings)
        self._helper_runs = helper_runs

    def read_image(
        self, path: PathLike, *, crop: Sequence[int] | None = None, max_side: int | None = None
    ) -> ScaledImage:
        """Read a picture upright and scaled to fit. `crop` is x, y, width and height, unscaled."""
        side, box, located = self._side(max_side), _box(crop), self._fs.existing(path)
        data = self._fs.read_bytes(located.path, limit="image_file_bytes")
        about = {"size": len(data), "hash": hash_of(data)}
        if not box and (whole := self._undecoded(located, data, max_side)):
            return ScaledImage(**_parts(whole, **about))
        with self._helper_runs().begin() as helper_run:
            helper_run.put(INPUT, [data])
            warnings = list(located.warnings)
            copy = PrivateCopy(
                located.path, len(data), helper_run, self._programs, self._limits, warnings
            )
            return ScaledImage(**_parts(copy.paint([INPUT], side, crop=box), **about))

    def probe(self, path: PathLike) -> Probe:
        with self._copy(path) as copy:
            return Ffmpeg(copy).probe

    def frame(
        self,
        path: PathLike,
        at_ms: int = 0,
        *,
        crop: Sequence[int] | None = None,
        max_side: int | None = None,
        stream: int | None = None,
    ) -> Frames:
        """What a video shows at that time."""
        side, box = self._side(max_side), _box(crop)
        _check_numbers(0, atMs=at_ms)
        with self._copy(path) as copy:
            film = Ffmpeg(copy)
            picture = copy.paint([film.frame(film.stream("video", stream), at_ms)], side, crop=box)
        return Frames(**_parts(picture, times_ms=(at_ms,), columns=1))

    def contact_sheet(
        self,
        path: PathLike,
        count: int | None = None,
        *,
        start_ms: int = 0,
        end_ms: int | None = None,
        max_side: int | None = None,
        stream: int | None = None,
    ) -> Frames:
        """Frames from the middles of `count` equal spans, each captioned with its time."""
        side = self._side(max_side)
        _check_numbers(0, startMs=start_ms, endMs=end_ms)
        _check_numbers(1, count=count)
        count = count or min(_USUAL_FRAMES, self._limits.sheet_frames)
        self._limits.check("sheet_frames", count, "`count`")
        with self._copy(path) as copy:
            film = Ffmpeg(copy)
            width, height = film.size_of(video := film.stream("video", stream))
            end_ms = film.duration_ms if end_ms is None else min(end_ms, film.duration_ms)
            if start_ms > end_ms:
                message = f"`startMs` is past the end, which is at {end_ms:,} ms."
                raise JujuError(ErrorCode.INVALID_INPUT, message)
            step = (end_ms - start_ms) / count
            times = sorted({start_ms + int(step * (number + 0.5)) for number in range(count)})
            columns = math.ceil(math.sqrt(len(times)))
            across = side // columns - pillow_worker.GAP
            down = side // math.ceil(len(times) / columns) - pillow_worker.CAPTION
            if (scale := min(across / width, down / height, 1)) <= 0:
                raise JujuError(
                    ErrorCode.INVALID_INPUT, "`maxSide` is too small for that many frames."
                )
            files = [film.frame(video, at, scale) for at in times]
            sheet = copy.paint(files, side, captions=list(map(_caption, times)), columns=columns)
        sheet = attrs.evolve(
            sheet, original_width=width, original_height=height, scale=round(scale * sheet.scale, 5)
        )
        return Frames(**_parts(sheet, times_ms=tuple(times), columns=columns))

    def audio(
        self,
        path: PathLike,
        start_ms: int = 0,
        duration_ms: int | None = None,
        *,
        stream: int | None = None,
    ) -> Sound:
        """Return the sound as a mono WAV of 16 kHz."""
        _check_numbers(0, startMs=start_ms)
        _check_numbers(1, durationMs=duration_ms)
        duration_ms = duration_ms or min(_USUAL_SOUND_MS, self._limits.audio_ms)
        self._limits.check("audio_ms", duration_ms, "`durationMs`")
        with self._copy(path) as copy:
            film = Ffmpeg(copy)
            samples = film.samples(audio := film.stream("audio", stream), start_ms, duration_ms)
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            writer.writeframes(samples)
        return Sound(
            path=copy.path,
            mime_type="audio/wav",
            stream=audio.index,
            start_ms=start_ms,
            duration_ms=len(samples) // 2 * 1000 // SAMPLE_RATE,
            total_ms=film.probe.duration_ms,
            data=file.getvalue(),
            warnings=tuple(copy.warnings),
        )

    def subtitles(
        self,
        path: PathLike,
        *,
        start_ms: int = 0,
        end_ms: int | None = None,
        stream: int | None = None,
    ) -> Subtitles:
        """Read the subtitles of a video, or of an SRT, WebVTT or ASS file."""
        _check_numbers(0, startMs=start_ms)
        _check_numbers(start_ms, endMs=end_ms)
        with self._copy(path) as copy:
            film = Ffmpeg(copy)
            cues = film.cues(chosen := film.stream("subtitle", stream))
        end = math.inf if end_ms is None else end_ms
        return Subtitles(
            path=copy.path,
            notice=NOTICE,
            stream=chosen.index,
            language=chosen.language,
            cues=tuple(cue for cue in cues if cue.end_ms > start_ms and cue.start_ms <= end),
            warnings=tuple(copy.warnings),
        )

    def ocr(
        self,
        path: PathLike,
        *,
        at_ms: int | None = None,
        crop: Sequence[int] | None = None,
        language: str = "eng",
        words: bool = False,
    ) -> Recognized:
        """The lines or `words` of a picture, or with `at_ms` of a video's frame."""
        box = _box(crop)
        _check_numbers(0, atMs=at_ms)
        with self._copy(path) as copy:
            name = INPUT
            if at_ms is not None:
                film = Ffmpeg(copy)
                name = film.frame(film.stream("video", None), at_ms)
            page = copy.paint([name], self._limits.ocr_side, crop=box, for_ocr=True)
            boxes = recognize(copy, page, language, words=words)
        return Recognized(
            path=copy.path,
            notice=NOTICE,
            width=page.original_width,
            height=page.original_height,
            boxes=tuple(boxes),
            warnings=tuple(copy.warnings),
        )

    def _undecoded(self, located: Located, data: bytes, max_side: int | None) -> Picture | None:
        """The file as it is, if that will do or nothing is installed to do better."""
        header = header_of(data) if len(data) <= self._limits.image_bytes else None
        if not header or header.width * header.height > self._limits.media_pixels:
            return None
        is_fit = max(header.width, header.height) <= self._side(max_side)
        is_fit &= not header.may_be_turned
        if not is_fit and (max_side or self._programs.find("Pillow")):
            return None
        note = f"It is not scaled or turned upright; that needs {INSTALL['Pillow']}."
        return Picture(
            path=located.path,
            mime_type=header.mime_type,
            width=header.width,
            height=header.height,
            original_width=header.width,
            original_height=header.height,
            scale=1.0,
            data=data,
            warnings=located.warnings if is_fit else (*located.warnings, note),
        )

    @contextmanager
    def _copy(self, path: PathLike) -> Iterator[PrivateCopy]:
        located, limits = self._fs.existing(path), self._limits
        with self._fs.open_located(located) as file:
            size, warnings = file.stat.size, list(located.warnings)
            limits.check("media_bytes", size, f"The size of {file.path}", ErrorCode.FILE_TOO_LARGE)
            with self._helper_runs().begin() as helper_run:
                helper_run.put(INPUT, file.chunks())
                yield PrivateCopy(file.path, size, helper_run, self._programs, limits, warnings)

    def _side(self, asked: int | None) -> int:
        _check_numbers(1, maxSide=asked)
        self._limits.check("max_image_side", asked or 0, "`maxSide`")
        return asked or self._limits.image_side


def _parts(picture: Picture, **more: object) -> dict[str, Any]:
    return attrs.asdict(picture, recurse=False) | more


def _check_numbers(least: int, **numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and (type(number) is not int or number < least):
            message = f"`{name}` must be a whole number, and at least {least}."
            raise JujuError(ErrorCode.INVALID_INPUT, message)


def _box(crop: Sequence[int] | None) -> list[int] | None:
    if crop is None:
        return None
    is_four = len(crop) == 4 and all(type(number) is int for number in crop)
    if not (is_four and min(crop) >= 0 and min(crop[2:]) > 0):
        message = "`crop` is [x, y, width, height] in whole pixels, from the top left."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    return list(crop)


def _caption(ms: int) -> str:
    return f"{ms // 60_000}:{ms % 60_000 / 1000:06.3f}"
