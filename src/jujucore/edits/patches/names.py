"""The file names in a unified diff's headers."""

import os
import re
from collections.abc import Callable
from typing import Final

from jujucore.edits.patches.model import Section, failed

_QUOTED: Final = r'"(?:[^"\\]|\\.)*+"'
_ESCAPE: Final = re.compile(rb"\\([0-3][0-7]{2}|.)", re.DOTALL)
_ESCAPED: Final = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_BACKUPS: Final = ("~", ".bak", ".fixed", ".modified", ".new", ".old", ".orig", ".original")
_TIMESTAMP: Final = re.compile(r" +\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:. +Z-]*$")
# `diff -N` dates a missing file at the epoch, in local time.
_EPOCH: Final = re.compile(r"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)?(?: |$)")


def unquoted(name: str) -> str:
    """Decode a name that git has written as a C string of its bytes."""
    if not re.fullmatch(_QUOTED, name):
        return name

    def byte(found: re.Match[bytes]) -> bytes:
        code = found[1]
        return bytes([int(code, 8) if len(code) == 3 else _ESCAPED.get(code[0], code[0])])

    return os.fsdecode(_ESCAPE.sub(byte, name[1:-1].encode(errors="replace")))


def header_path(rest: str) -> str | None:
    """Read the path from what follows `--- ` or `+++ `."""
    name = rest.partition("\t")[0] if "\t" in rest else _TIMESTAMP.sub("", rest[:5000]).strip()
    return None if name == "/dev/null" else unquoted(name)


def is_dated_at_epoch(rest: str) -> bool:
    return _EPOCH.search(rest) is not None


def git_paths(rest: str) -> tuple[str, str]:
    """Read both paths from what follows `diff --git `, where a name may hold spaces."""
    if quoted := re.fullmatch(f'({_QUOTED}) (.*)|([^"]*) ({_QUOTED})', rest):
        return unquoted(quoted[1] or quoted[3]), unquoted(quoted[2] or quoted[4] or "")
    half = len(rest) // 2
    if (
        rest[half : half + 1] == " "
        and rest[:half].partition("/")[2] == rest[half:].partition("/")[2]
    ):
        return rest[:half], rest[half + 1 :]
    old, space, new = rest.partition(" b/")
    return (old, f"b/{new}") if space else rest.partition(" ")[::2]


def settle_names(sections: list[Section], exists: Callable[[str], bool]) -> None:
    """Drop `a/` and `b/`, or the names of the two trees that were compared."""
    for section in sections:
        _drop_letters(section, exists)
    if trees := next(filter(None, (_trees(section, exists) for section in sections)), None):
        for each in sections:
            each.old_path, each.new_path = (
                _below(p, trees) for p in (each.old_path, each.new_path)
            )
    for section in sections:
        _choose_one(section, exists)


def _drop_letters(section: Section, exists: Callable[[str], bool]) -> None:
    old, new = section.old_path, section.new_path
    if section.is_rename or section.is_copy or (old and old == new and exists(old)):
        return
    if old and not new and old.startswith("b/") and not section.is_git and exists(old):
        return
    given = [path for path in (old, new) if path]
    if section.has_prefixes or (
        section.has_prefixes is None and all(p[:2] in ("a/", "b/") for p in given)
    ):
        section.old_path, section.new_path = (path and path[2:] for path in (old, new))


def _trees(section: Section, exists: Callable[[str], bool]) -> tuple[str, str] | None:
    old, new = (section.old_path, section.new_path) if section.is_git else section.compared
    if not old or not new or old == new or section.is_rename or section.is_copy:
        return None
    if section.old_path and section.new_path:
        old, new = section.old_path, section.new_path
    if old == new or exists(old) or exists(new) or (old[:2], new[:2]) == ("a/", "b/"):
        return None
    olds, news = old.split("/"), new.split("/")
    for kept in range(min(len(olds), len(news)) - 1, 0, -1):
        is_there = section.old_path is None or exists("/".join(olds[-kept:]))
        if olds[-kept:] == news[-kept:] and is_there:
            return "/".join(olds[:-kept]) + "/", "/".join(news[:-kept]) + "/"
    return None


def _below(path: str | None, trees: tuple[str, str]) -> str | None:
    longest_first = sorted(trees, key=len, reverse=True)
    return path and next((path[len(t) :] for t in longest_first if path.startswith(t)), path)


def _choose_one(section: Section, exists: Callable[[str], bool]) -> None:
    """Choose the file from two names that are not a git rename, such as `f.orig` and `f`."""
    old, new = section.old_path, section.new_path
    if not old or not new or old == new or section.is_rename or section.is_copy:
        return
    shorter, longer = sorted((old, new), key=len)
    if longer.removeprefix(shorter) in _BACKUPS and exists(shorter):
        section.old_path = section.new_path = shorter
    elif section.is_git and exists(old) and not exists(new):
        section.is_rename = True
    else:
        raise failed(
            f"The headers name two files, {old} and {new}.",
            "Name one file in both; to rename, use git's `rename from` and `rename to` lines.",
        )
