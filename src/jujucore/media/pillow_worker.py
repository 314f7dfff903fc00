"""A program of its own, so that Pillow decodes inside the sandbox and can be ended.

Its one argument holds its orders, as JSON. It answers with a line of JSON and then the picture;
or, with exit status 3, with a line that says why not.
"""

import io
import json
import math
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image

REFUSED = 3

# Never EPS and the like, for which Pillow would start other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "ICO", "AVIF", "PPM")
# Past this, a PNG is most likely a photograph.
_LARGE_PNG_BYTES = 1024 * 1024
GAP, CAPTION = 4, 20


class _Refusal(Exception):
    pass


def _opened(name: str, most_pixels: int) -> tuple["Image", bool]:
    """Open a picture upright, in RGB or RGBA, and say whether it was a JPEG."""
    from PIL import Image, ImageOps

    Image.init()
    # Pillow raises at twice this, also for the pictures inside an icon.
    Image.MAX_IMAGE_PIXELS = math.ceil(most_pixels / 2)
    try:
        image: Image.Image = Image.open(name, formats=[f for f in _FORMATS if f in Image.OPEN])
        is_jpeg = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # Converting would clip its 16 bits.
            image = image.convert("I").point(lambda value: value / 257).convert("L")
        return image.convert("RGBA" if image.has_transparency_data else "RGB"), is_jpeg
    except (Image.DecompressionBombError, MemoryError):
        raise _Refusal({"problem": "pixels"}) from None


def _cropped(image: "Image", crop: list[int]) -> tuple["Image", list[int]]:
    x, y, width, height = crop
    width, height = min(width, image.width - x), min(height, image.height - y)
    if width <= 0 or height <= 0:
        raise _Refusal({"problem": "crop", "original": image.size})
    return image.crop((x, y, x + width, y + height)), [x, y, width, height]


def _sheet(frames: list["Image"], captions: list[str], columns: int) -> "Image":
    from PIL import Image, ImageDraw, ImageFont

    across, down = frames[0].width + GAP, frames[0].height + CAPTION
    sheet = Image.new("RGB", (columns * across - GAP, math.ceil(len(frames) / columns) * down))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(CAPTION - 6)
    for number, (frame, caption) in enumerate(zip(frames, captions, strict=True)):
        x, y = number % columns * across, number // columns * down
        pen.text((x + 2, y + 2), caption, "white", font)
        sheet.paste(frame, (x, y + CAPTION))
    return sheet


def _opaque(image: "Image") -> "Image":
    """Put the picture on a background against which it stands out."""
    from PIL import Image, ImageStat

    if image.mode != "RGBA":
        return image
    seen = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
    is_light = seen.count[0] and seen.mean[0] > 170
    ground = Image.new("RGBA", image.size, "black" if is_light else "white")
    return Image.alpha_composite(ground, image).convert("RGB")


def _scaled(image: "Image", scale: float) -> "Image":
    from PIL.Image import Resampling

    size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
    return image.resize(size, Resampling.LANCZOS, reducing_gap=3)


def _encoded(image: "Image", kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.info.clear()
    image.save(file, kind, **options)
    return file.getvalue()


def _to_show(image: "Image", is_jpeg: bool, most_bytes: int) -> bytes:
    if not is_jpeg and len(png := _encoded(image, "PNG")) <= min(_LARGE_PNG_BYTES, most_bytes):
        return png
    return _encoded(_opaque(image), "JPEG", quality=88)


def _paint(orders: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    """Fit the first of `files`, or a sheet of them all, to `side` and to so many `bytes`.

    A sheet has `captions` and `columns`. `crop` and `for_ocr` are optional, and no file may have
    more than `pixels`.
    """
    opened = [_opened(name, orders["pixels"]) for name in orders["files"]]
    (image, is_jpeg), crop = opened[0], orders.get("crop")
    if captions := orders.get("captions"):
        image = _sheet([frame for frame, _ in opened], captions, orders["columns"])
    original = image.size
    if crop:
        image, crop = _cropped(image, crop)
    # Tesseract misses the small letters of a screen unless they are enlarged.
    scale = min(orders["side"] / max(image.size), 2 if orders.get("for_ocr") else 1)
    if orders.get("for_ocr"):
        data = _encoded(_scaled(_opaque(image).convert("L"), scale), "PNG", compress_level=1)
    else:
        while (
            len(data := _to_show(_scaled(image, scale), is_jpeg, orders["bytes"])) > orders["bytes"]
        ):
            if (scale := scale * 0.7) * max(image.size) < 1:
                raise _Refusal({"problem": "bytes"})
    return {"original": original, "scale": scale, "crop": crop}, data


def _main(orders: dict[str, Any]) -> int:
    sys.path.append(orders["pillow"])
    status = 0
    try:
        facts, data = _paint(orders)
    except _Refusal as refusal:
        status, facts, data = REFUSED, refusal.args[0], b""
    except ImportError:
        status, facts, data = REFUSED, {"problem": "pillow"}, b""
    with open(1, "wb") as output:
        output.write(json.dumps(facts).encode() + b"\n" + data)
    return status


if __name__ == "__main__":
    sys.exit(_main(json.loads(sys.argv[1])))
