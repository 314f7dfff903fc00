"""Film, sound, and the text in pictures."""

from typing import Annotated, TypeAlias

import attrs

from jujucore.config import Feature
from jujucore.errors import ErrorCode, JujuError
from jujucore.media.results import Frames, Probe, Recognized, Sound, Subtitles
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Bounded, Gateway, Paged, tool
from jujucore.tools.envelope import MediaBlock
from jujucore.tools.families.images import Crop
from jujucore.tools.paging import fitting, page_of_list
from jujucore.wire import size_of

_Stream: TypeAlias = Annotated[int | None, "An index from media_probe."]


@attrs.frozen(kw_only=True)
class MediaProbe(Bounded):
    path: str


@tool(Gateway.MEDIA, Action.READ, waits=True, feature=Feature.MEDIA)
def media_probe(call: Call, args: MediaProbe) -> Probe:
    """Get a video's or sound's format, duration, streams and chapters."""
    probe = call.ws.media.probe(call.path(args.path))
    call.room -= size_of(attrs.evolve(probe, streams=(), chapters=()))
    streams = fitting(call, probe.streams, call.room)
    return attrs.evolve(probe, streams=streams, chapters=fitting(call, probe.chapters, call.room))


@attrs.frozen(kw_only=True)
class MediaFrames(Arguments):
    path: str
    at_ms: int | None = None
    crop: Crop = None
    count: Annotated[int | None, "Frames on the sheet; default 9."] = None
    start_ms: int = 0
    end_ms: int | None = None
    max_side: int | None = None
    stream: _Stream = None


@tool(Gateway.MEDIA, Action.READ, waits=True, has_media=True, feature=Feature.MEDIA)
def media_frames(call: Call, args: MediaFrames) -> Frames:
    """Look at a video: the frame at atMs, or else a contact sheet with times."""
    media, path, side = call.ws.media, call.path(args.path), args.max_side
    if args.at_ms is None and args.crop is None:
        frames = media.contact_sheet(
            path,
            args.count,
            start_ms=args.start_ms,
            end_ms=args.end_ms,
            max_side=side,
            stream=args.stream,
        )
    elif args.at_ms is None or args.count not in (None, 1) or args.start_ms or args.end_ms:
        message = "Give atMs and perhaps crop for a frame, or count, startMs and endMs for a sheet."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    else:
        frames = media.frame(path, args.at_ms, crop=args.crop, max_side=side, stream=args.stream)
    call.media = MediaBlock(frames.mime_type, frames.data)
    return frames


@attrs.frozen(kw_only=True)
class MediaAudio(Arguments):
    path: str
    start_ms: int = 0
    duration_ms: Annotated[int | None, "Default 30000."] = None
    stream: _Stream = None


@tool(Gateway.MEDIA, Action.READ, waits=True, has_media=True, feature=Feature.MEDIA)
def media_audio(call: Call, args: MediaAudio) -> Sound:
    """Listen to part of a sound or video."""
    path = call.path(args.path)
    sound = call.ws.media.audio(path, args.start_ms, args.duration_ms, stream=args.stream)
    call.media = MediaBlock(sound.mime_type, sound.data)
    return sound


@attrs.frozen(kw_only=True)
class MediaSubtitles(Paged):
    path: str
    start_ms: int = 0
    end_ms: int | None = None
    stream: _Stream = None


@tool(Gateway.MEDIA, Action.READ, waits=True, feature=Feature.MEDIA)
def media_subtitles(call: Call, args: MediaSubtitles) -> Subtitles:
    """Read the timed subtitles of a video, or of an SRT, WebVTT or ASS file."""
    found = call.ws.media.subtitles(
        call.path(args.path), start_ms=args.start_ms, end_ms=args.end_ms, stream=args.stream
    )
    call.room -= size_of(attrs.evolve(found, cues=()))
    return attrs.evolve(found, cues=page_of_list(call, found.cues))


@attrs.frozen(kw_only=True)
class ImageOcr(Paged):
    path: str
    at_ms: int | None = None
    crop: Crop = None
    language: Annotated[str, "Tesseract's names, such as eng+deu."] = "eng"
    words: Annotated[bool, "A box for each word, not each line."] = False


@tool(Gateway.MEDIA, Action.READ, waits=True, feature=Feature.MEDIA)
def image_ocr(call: Call, args: ImageOcr) -> Recognized:
    """Read the text in a picture, or in a video's frame at atMs. Boxes are x,y,width,height."""
    path = call.path(args.path)
    found = call.ws.media.ocr(
        path, at_ms=args.at_ms, crop=args.crop, language=args.language, words=args.words
    )
    call.room -= size_of(attrs.evolve(found, boxes=()))
    return attrs.evolve(found, boxes=page_of_list(call, found.boxes))
