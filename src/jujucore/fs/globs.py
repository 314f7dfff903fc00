"""Wildcards, by git's rules, as regular expressions that cannot backtrack for long."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.paths import below, is_within

_STAR: Final = "*"
_ANY_FOLDERS: Final = "(?:[^/]+/)*"
_MOST_ALTERNATIVES: Final = 256
_BRACES: Final = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_WILDCARD: Final = re.compile(r"[*?\[\\]")
_BEFORE_A_SUFFIX: Final = re.compile(r"[*?\]\\/]")
_NAMED_CLASS: Final = re.compile(r"\[:([^\]]*):\]")
_CLASSES: Final = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class Glob:
    """Any of some patterns as people write them: `*`, `?`, `[a-z]`, `**` and `{a,b}`.

    With `any_depth`, a pattern that has no `/` matches a name in any folder.
    """

    def __init__(self, *patterns: str, any_depth: bool = False) -> None:
        variants = []
        for variant in (each for pattern in patterns for each in _expand_braces(pattern)):
            floats = any_depth and "/" not in variant.rstrip("/")
            plain = "/".join(name for name in variant.split("/") if name not in ("", "."))
            variants.append(f"**/{plain}" if floats else plain)
        self._variants = variants
        self._prefixes = [_WILDCARD.split(variant, 1)[0] for variant in variants]
        self._suffixes = tuple(_BEFORE_A_SUFFIX.split(variant)[-1] for variant in variants)
        #: Compiling hundreds of patterns would slow each start, and few can match a given path.
        self._by_extension: dict[str, list[str]] = {}
        self._plain = {each for each in variants if each and not _WILDCARD.search(each)}
        for variant, suffix in zip(variants, self._suffixes, strict=True):
            if variant not in self._plain:
                self._by_extension.setdefault(_extension(suffix), []).append(variant)
        self._compiled: dict[str, re.Pattern[str]] = {}

    def select(self, found: Iterable[str], skip: int = 0) -> list[str]:
        """The paths that match, once their first `skip` characters are passed over."""
        needle, tails = _common_literal(self._variants), self._suffixes
        fullmatch = _compile(self._variants).fullmatch
        return [p for p in found if needle in p and p.endswith(tails) and fullmatch(p, skip)]

    def matches(self, path: str) -> bool:
        if path in self._plain:
            return True
        for extension in ("", _extension(path)):
            if variants := self._by_extension.get(extension):
                if extension not in self._compiled:
                    self._compiled[extension] = _compile(variants)
                if self._compiled[extension].fullmatch(path):
                    return True
        return False

    def reaches(self, folder: str) -> bool:
        """Whether anything below this folder could match."""
        inside = f"{folder}/"
        return any(inside.startswith(lead) or lead.startswith(inside) for lead in self._prefixes)


def matching_below(folders: Iterable[str], top: str, patterns: Sequence[str]) -> list[str]:
    """The folders within `top` that a manifest's list of globs names. A leading `!` excludes."""
    with suppress(JujuError):
        wanted = Glob(*(each for each in patterns if not each.startswith("!")))
        unwanted = Glob(*(each[1:] for each in patterns if each.startswith("!")))
        inner = ((f, below(f, top)) for f in (folders if patterns else ()) if is_within(f, top))
        return [f for f, path in inner if wanted.matches(path) and not unwanted.matches(path)]
    return []


def translate(pattern: str) -> str | None:
    """A regex for a whole path, or None for a malformed pattern, which matches nothing."""
    segments = _segments(pattern)
    if segments is None:
        return None
    groups: list[list[str]] = [[]]
    for atoms in segments:
        if len(atoms) > 1 and set(atoms) == {_STAR}:
            groups.append([])
        else:
            groups[-1].append(_segment(atoms))
    if len(groups) == 1:
        return "/".join(groups[0])
    first, *middle = ("".join(f"{segment}/" for segment in group) for group in groups[:-1])
    # The earliest place that fits is as good as any, so each choice but the last is final.
    inner = "".join(f"(?>{_ANY_FOLDERS}?{group})" for group in middle)
    return first + inner + (_ANY_FOLDERS + "/".join(groups[-1]) if groups[-1] else ".+")


def _compile(variants: list[str]) -> re.Pattern[str]:
    # Web frameworks put brackets in folder names, so `[id]` also stands for itself.
    literal = [variant.replace("[", r"\[") for variant in variants if "[" in variant]
    sources = [source for variant in variants + literal if (source := translate(variant))]
    return re.compile("|".join(sources) or "(?!)", re.DOTALL)


def _extension(text: str) -> str:
    return text[text.rfind(".") :] if "." in text else ""


def _common_literal(patterns: Iterable[str]) -> str:
    """Text that is in every path which one of these matches. It is far cheaper to look for."""
    plain = (re.split(r"[\[\\]", pattern)[0] for pattern in patterns)
    # A slash beside `**` may match nothing.
    runs = [{run.strip("/") for run in re.split(r"[*?]", each)} for each in plain]
    return max(set.intersection(*runs) if runs else (), key=len, default="")


def _segment(atoms: list[str]) -> str:
    runs = [""]
    for atom in atoms:
        if atom == _STAR:
            runs.append("")
        else:
            runs[-1] += atom
    if len(runs) == 1:
        return runs[0]
    inner = "".join(f"(?>[^/]*?{run})" for run in runs[1:-1] if run)
    return f"{runs[0]}{inner}[^/]*{runs[-1]}"


def _segments(pattern: str) -> list[list[str]] | None:
    segments: list[list[str]] = [[]]
    at = 0
    while at < len(pattern):
        char, at = pattern[at], at + 1
        escaped = char == "\\"
        if escaped:
            if at == len(pattern):
                return None
            char, at = pattern[at], at + 1
        if char == "/":
            segments.append([])
        elif escaped or char not in "*?[":
            segments[-1].append(re.escape(char))
        elif char != "[":
            segments[-1].append(_STAR if char == "*" else "[^/]")
        elif bracket := _bracket(pattern, at):
            atom, at = bracket
            segments[-1].append(atom)
        else:
            return None
    return segments


def _bracket(pattern: str, at: int) -> tuple[str, int] | None:
    """The regex for the set that opens just before `at`, and where the pattern goes on."""
    negated = pattern[at : at + 1] in ("!", "^")
    at += negated
    first, members, previous = at, "", ""
    while at < len(pattern):
        if pattern[at] == "]" and at > first:
            return f"(?!/)[{'^' if negated else ''}{members}]", at + 1
        if named := _NAMED_CLASS.match(pattern, at):
            if named[1] not in _CLASSES:
                return None
            members, previous, at = members + _CLASSES[named[1]], "", named.end()
            continue
        is_range = bool(previous) and pattern[at] == "-" and pattern[at + 1 : at + 2] != "]"
        at += is_range
        at += pattern[at : at + 1] == "\\"
        char, at = pattern[at : at + 1], at + 1
        if not is_range:
            members += re.escape(char)
        elif char >= previous:
            members += f"-{re.escape(char)}"
        previous = "" if is_range else char
    return None


def _expand_braces(pattern: str) -> list[str]:
    done, waiting = [], [pattern]
    while waiting:
        text = waiting.pop()
        if found := _BRACES.search(text):
            head, tail = text[: found.start()], text[found.end() :]
            waiting += [head + choice + tail for choice in found[1].split(",")]
        else:
            done.append(text)
        if len(done) + len(waiting) > _MOST_ALTERNATIVES:
            message = f"The glob has more than {_MOST_ALTERNATIVES} alternatives."
            raise JujuError(ErrorCode.LIMIT_EXCEEDED, message, recovery="Use fewer braces.")
    return done
