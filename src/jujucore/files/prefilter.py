"""What every match of a regex must hold, so that most files need no regex at all."""

import ctypes
import heapq
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Final

_TOKEN: Final = re.compile(
    r"""(?P<repeat>(?:[*+?]|\{\d*,?\d*\})[?+]?)
    |(?P<other>\[\^?+\]?+(?:\\.|\[:\^?\w+:\]|[^\[\]\\])*\]|\\[AbBdDnsSwWZ]|[.^$])
    |(?P<plain>\\[^\w\s]|\\\ |[^\\\[\](){}|])
    |(?P<look>\(\?<?[=!])
    |(?P<open>\((?:\?:|\?P?<\w+>|(?![?*])))
    |(?P<close>\))|(?P<either>\|)|(?P<unknown>.)""",
    re.VERBOSE | re.DOTALL,
)
_ASCII_SET: Final = re.compile(r"\[[-\w]+\]", re.ASCII)
_MOST_NEEDLES: Final = 8
_LEAST_RUN: Final = 3
# Whatever the case, i, k and s also match these letters, which are not ASCII.
_TWINS: Final = tuple(letter.encode() for letter in "\u0130\u0131\u017f\u212a")

#: Literals, of which a match holds at least one.
_Needles = tuple[str, ...]

# With `needle in data` in its place, a search of cached text takes 1.3 to 1.8 times as long.
_strstr: Final = ctypes.PyDLL(None).strstr
_strstr.restype = ctypes.c_void_p
#: Whether the first argument, which must hold no NUL, contains the second.
contains: Final[Callable[[bytes, bytes], object]] = _strstr


class Prefilter:
    """Rules out files before a regex runs. Their bytes must be ASCII-compatible, with no NUL."""

    def __init__(self, source: str, ignore_case: bool, *, within_a_line: bool = False) -> None:
        self._ignores_case = ignore_case or source.startswith("(?i)")
        found = _TOKEN.finditer(source.removeprefix("(?i)"))
        tokens = [(each.lastgroup or "", each[0]) for each in found]
        kinds = [kind for kind, _ in tokens]
        # A regex with anything unusual in it lets every file through.
        tokens = [] if "unknown" in kinds or kinds.count("close") > 50 else tokens
        branches = _branches(iter(tokens))
        needles = _needles(branches)
        self._needles = [(n.lower() if self._ignores_case else n).encode() for n in needles]
        self._has_twins = self._ignores_case and bool(re.search("(?i)[iks]", "".join(needles)))
        is_selective = min(map(len, needles), default=0) > _LEAST_RUN
        required = [each[0].encode() for each in branches[0] if len(each) == 1]
        is_exact = within_a_line and len(branches) == 1 and not self._ignores_case
        #: The two longest literals, which one line must hold together.
        self._pair = heapq.nlargest(2, required, key=len) if is_exact and required[1:] else None
        self._runs = [] if is_selective else heapq.nlargest(2, _runs(tokens, self._ignores_case))

    def passes(self, data: bytes) -> bool:
        """Whether the regex may match. It is false only if the regex cannot."""
        if self._needles and not self._has_needle(data):
            return False
        if self._pair and not _share_a_line(data, *self._pair):
            return False
        for run, table, is_ascii_only in self._runs:
            if (is_ascii_only or data.isascii()) and not contains(data.translate(table), run):
                # An escape may shift to other characters, as in ISO-2022.
                return not is_ascii_only and b"\x1b" in data
        return True

    def _has_needle(self, data: bytes) -> bool:
        folded = data.lower() if self._ignores_case else data
        for needle in self._needles:
            if contains(folded, needle):
                return True
        return self._has_twins and not data.isascii() and any(contains(data, t) for t in _TWINS)


def _share_a_line(data: bytes, one: bytes, other: bytes) -> bool:
    at = data.find(one)
    while at >= 0:
        end = data.find(b"\n", at)
        end = len(data) if end < 0 else end
        if data.find(other, data.rfind(b"\n", 0, at) + 1, end) >= 0:
            return True
        at = data.find(one, end)
    return False


def _runs(tokens: list[tuple[str, str]], ignore_case: bool) -> Iterator[tuple[bytes, bytes, bool]]:
    """For each required repeat such as `[a-f]{8}`: a run of x, and a table from the set to x."""
    import regex

    depths = list(accumulate((kind in ("open", "look")) - (kind == "close") for kind, _ in tokens))
    outermost = [
        token if not depth else ("", "") for token, depth in zip(tokens, depths, strict=True)
    ]
    for (kind, text), (_, after) in pairwise([] if ("either", "|") in outermost else outermost):
        count = re.match(r"\{(\d{1,4})\b", after)
        is_set = kind == "other" and re.fullmatch(r"\[.*|\\[dsw]", text, re.DOTALL)
        if is_set and count and int(count[1]) >= _LEAST_RUN:
            takes = regex.compile(text, regex.IGNORECASE if ignore_case else 0).match
            if not (takes("\n") or takes("\r")):
                table = bytes(b" x"[bool(code < 128 and takes(chr(code)))] for code in range(256))
                is_ascii_only = not ignore_case and bool(_ASCII_SET.fullmatch(text))
                yield b"x" * int(count[1]), table, is_ascii_only


def _branches(tokens: Iterator[tuple[str, str]]) -> list[list[_Needles]]:
    """For each branch of a group, all the needles that a match of that branch needs."""
    # For each branch, its parts in order: a character, or the needles of anything else.
    branches: list[list[str | _Needles]] = [[]]
    for kind, text in tokens:
        parts = branches[-1]
        match kind:
            case "close":
                break
            case "either":
                branches.append([])
            case "plain" if text.isascii() and text not in "\r\n":
                parts.append(text[-1])
            case "open" | "look":
                inner = _needles(_branches(tokens))
                parts.append(inner if kind == "open" else ())
            case "repeat" if not text.startswith("+"):
                parts[-1:] = [()]
            case _:
                parts.append(())
    return [_joined(parts) for parts in branches]


def _needles(branches: list[list[_Needles]]) -> _Needles:
    best = [max(each, key=lambda n: min(map(len, n)), default=()) for each in branches]
    needles = tuple(needle for each in best for needle in each)
    return needles if all(best) and len(needles) <= _MOST_NEEDLES else ()


def _joined(parts: list[str | _Needles]) -> list[_Needles]:
    choices, run = list[_Needles](), ""
    for part in (*parts, ()):
        if isinstance(part, str):
            run += part
        else:
            choices += filter(all, [part, (run,)])
            run = ""
    return [each for each in choices if each]
