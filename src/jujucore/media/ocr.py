"""Reading text with tesseract.

It gets only a PNG that the painter made: it would take any other input for a list of files to open.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Final, NamedTuple

from jujucore.config import machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.media.private_copy import PrivateCopy
from jujucore.media.results import Picture, TextBox
from jujucore.messages import clipped, some_of

# Page segmentation modes: a page's layout first; failing that, scattered text.
_LAYOUTS: Final = ("3", "11")


class _Word(NamedTuple):
    line: tuple[str, ...]
    left: int
    top: int
    right: int
    bottom: int
    confidence: float
    text: str


def recognize(copy: PrivateCopy, page: Picture, language: str, *, words: bool) -> list[TextBox]:
    name, installed = copy.helper_run.put("page", [page.data]), _installed(copy, language)
    for layout in _LAYOUTS:
        options = ("-l", installed, "--psm", layout, "-c", "tessedit_create_tsv=1")
        rows = (row.split("\t") for row in _run(copy, name, "stdout", *options)[1:])
        with copy.trusting_nothing():
            if found := [_word(row) for row in rows if len(row) == 12 and row[11].strip()]:
                groups = groupby(found, lambda word: word if words else word.line)
                return [_joined(list(group), page) for _, group in groups]
    return []


def _installed(copy: PrivateCopy, language: str) -> str:
    """Tesseract's own names for what is asked."""
    known = [name for name in _run(copy, "--list-langs")[1:] if name and name != "osd"]
    try:
        return "+".join(known[known.index(name)] for name in dict.fromkeys(language.split("+")))
    except ValueError:
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            f"Tesseract has no language {clipped(language)!r}; it has {some_of(known, 20)}.",
            recovery="The owner can install more, as with `apt install tesseract-ocr-deu`.",
        ) from None


def _run(copy: PrivateCopy, *arguments: str) -> list[str]:
    env = {"OMP_THREAD_LIMIT": "1"}
    if models := machine.environment().get("TESSDATA_PREFIX"):
        env["TESSDATA_PREFIX"] = models
    done = copy.helper_run.run([copy.programs.require("tesseract"), *arguments], env=env)
    if done.exit_code:
        raise copy.unreadable(f"tesseract ended with status {done.exit_code}")
    return done.stdout.decode(errors="replace").split("\n")


def _word(row: Sequence[str]) -> _Word:
    left, top, width, height = map(int, row[6:10])
    return _Word(tuple(row[1:5]), left, top, left + width, top + height, float(row[10]), row[11])


def _joined(words: Sequence[_Word], page: Picture) -> TextBox:
    """Join the words into one box, in the pixels of the original."""
    x, y, *_ = page.crop or (0, 0)
    left = math.floor(min(word.left for word in words) / page.scale)
    top = math.floor(min(word.top for word in words) / page.scale)
    right = math.ceil(max(word.right for word in words) / page.scale)
    bottom = math.ceil(max(word.bottom for word in words) / page.scale)
    return TextBox(
        " ".join(word.text for word in words),
        (x + left, y + top, right - left, bottom - top),
        round(sum(word.confidence for word in words) / len(words)),
    )
