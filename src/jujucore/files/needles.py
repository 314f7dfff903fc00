"""Text that every match of a regex must hold, so that most files need no regex at all."""

import re
from collections.abc import Iterator
from typing import Final

_TOKEN: Final = re.compile(
    r"""(?P<repeat>(?:[*+?]|\{\d*,?\d*\})[?+]?)
    |(?P<other>\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\[\]\\])*\]|\\[AbBdDnsSwWZ]|[.^$])
    |(?P<plain>\\[^\w\s]|\\\ |[^\\\[\](){}|])
    |(?P<look>\(\?<?[=!])
    |(?P<open>\((?:\?:|\?P?<\w+>|(?![?*])))
    |(?P<close>\))|(?P<either>\|)|(?P<unknown>.)""",
    re.VERBOSE | re.DOTALL,
)
_MOST_NEEDLES: Final = 8


def needles_of(source: str) -> tuple[str, ...]:
    """A match holds one of these. There are none for a regex with anything unusual in it."""
    tokens = [(found.lastgroup or "", found[0]) for found in _TOKEN.finditer(source)]
    kinds = [kind for kind, _ in tokens]
    return () if "unknown" in kinds or kinds.count("close") > 50 else _of_group(iter(tokens))


def _of_group(tokens: Iterator[tuple[str, str]]) -> tuple[str, ...]:
    # For each branch, its parts in order: a character, or the needles of anything else.
    branches: list[list[str | tuple[str, ...]]] = [[]]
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
                inner = _of_group(tokens)
                parts.append(inner if kind == "open" else ())
            case "repeat" if not text.startswith("+"):
                parts[-1:] = [()]
            case _:
                parts.append(())
    best = [_best(parts) for parts in branches]
    needles = tuple(needle for each in best for needle in each)
    return needles if all(best) and len(needles) <= _MOST_NEEDLES else ()


def _best(parts: list[str | tuple[str, ...]]) -> tuple[str, ...]:
    choices, run = list[tuple[str, ...]](), ""
    for part in (*parts, ()):
        if isinstance(part, str):
            run += part
        else:
            choices += filter(all, [part, (run,)])
            run = ""
    return max(choices, key=lambda needles: min(map(len, needles), default=0))
