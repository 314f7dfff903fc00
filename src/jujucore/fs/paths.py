"""Workspace paths as text: relative, with `/`, and `.` for the root. No function here does I/O."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Final

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, well_formed

ROOT: Final = "."

#: Files that the applier is about to publish have this prefix, and no tool may reach them.
STAGING_PREFIX: Final = ".juju-cs_"
#: The history's name for a linked worktree's git folder. No tool can reach it, for its prefix.
LINKED_GIT: Final = f"{STAGING_PREFIX}git"

_DRIVE: Final = re.compile(r"[A-Za-z]:")
_ODD_SPACE: Final = re.compile("[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_SKIPPED_BY_HFS: Final = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Denial(StrEnum):
    OUTSIDE = "outside"
    SYMLINK = "symlink"
    HARDLINK = "hardlink"
    SPECIAL = "special"
    SECRET = "secret"
    PROTECTED = "protected"


_DENIALS: Final = {
    Denial.OUTSIDE: (
        "is not a path inside the workspace",
        "Use a path relative to the workspace's root, with `/` and without `..`.",
    ),
    Denial.SYMLINK: (
        "is a symbolic link, where a file or folder is needed",
        "If its target is in the workspace, use the target's own path.",
    ),
    Denial.HARDLINK: (
        "has another hard link, which may lie outside the workspace",
        "Ask the owner to replace it with a copy.",
    ),
    Denial.SPECIAL: ("is a pipe, socket or device", "Name an ordinary file."),
    Denial.SECRET: ("is secret", "Ask the owner for what you need from it."),
    Denial.PROTECTED: ("is protected", "Only the owner can do this, outside JUJU."),
}


def denied(path: str, reason: Denial) -> JujuError:
    cause, recovery = _DENIALS[reason]
    # A path that leads outside may spell out where the root is, so it is not repeated.
    subject = "That" if reason is Denial.OUTSIDE else clipped(path, 200)
    return JujuError(
        ErrorCode.PATH_DENIED,
        f"{subject} {cause}.",
        recovery=recovery,
        detail={"reason": reason.value},
    )


def normalize(typed: str | os.PathLike[str], limits: Limits) -> str:
    """Check a caller's path, and return its normal form."""
    text = os.fspath(typed) if isinstance(typed, os.PathLike) else typed
    if not isinstance(text, str):
        raise JujuError(ErrorCode.INVALID_INPUT, f"A {type(text).__name__} is not a path.")
    if not text:
        raise JujuError(ErrorCode.INVALID_INPUT, "The path is empty.", recovery="The root is `.`.")
    names = [name for name in text.split("/") if name not in ("", ".")]
    if (
        text.startswith("/")
        or "\\" in text
        or "\0" in text
        or ".." in names
        or (names and (names[0] == "~" or _DRIVE.match(names[0])))
    ):
        raise denied(text, Denial.OUTSIDE)
    path = "/".join(names) or ROOT
    check_size(path, limits)
    try:
        too_long = any(map(is_too_long, names))
    except UnicodeEncodeError:
        raise JujuError(ErrorCode.INVALID_INPUT, "The path is not valid Unicode.") from None
    if too_long:
        raise JujuError(ErrorCode.INVALID_INPUT, "A name in the path is longer than 255 bytes.")
    return path


def check_size(path: str, limits: Limits) -> None:
    limits.check("path_length", len(path), "The path's length")
    limits.check("path_depth", path.count("/") + 1, "The path's depth")


def is_too_long(name: str) -> bool:
    return len(os.fsencode(name)) > 255


def checked_name(name: str) -> str:
    """Refuse a name that would not lead one level down."""
    if name in ("", ".", ".."):
        raise denied(name, Denial.OUTSIDE)
    return name


def names_of(path: str) -> list[str]:
    return [] if path == ROOT else path.split("/")


def join(folder: str, name: str) -> str:
    return name if folder == ROOT else f"{folder}/{name}"


def split(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder or ROOT, name


def folder_of(path: str) -> str:
    return split(path)[0]


def path_from(folder: str, *parts: str) -> str:
    """Join and normalize. What leaves the root keeps its `..` or `/`, and so names no file."""
    return posixpath.normpath(posixpath.join(folder, *parts))


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, ending with the root."""
    while path != ROOT:
        path = split(path)[0]
        yield path


def all_parents(below: Iterable[str]) -> set[str]:
    """The folders above any of these paths."""
    found: set[str] = set()
    for path in below:
        for parent in parents(path):
            if parent in found:
                break
            found.add(parent)
    return found


def is_in_git(path: str) -> bool:
    """Whether the path lies in a git folder, where a branch may have any name."""
    return "/.git/" in f"/{path}" or path.startswith(f"{LINKED_GIT}/")


def is_within(path: str, folder: str) -> bool:
    return folder in (ROOT, path) or path.startswith(f"{folder}/")


def below(path: str, folder: str) -> str:
    """The part of `path` after `folder`."""
    return path if folder == ROOT else path[len(folder) + 1 :]


def look_alike(name: str) -> str:
    """A key that is equal for names which a reader cannot tell apart."""
    if name.isascii():
        return name
    return _ODD_SPACE.sub(" ", unicodedata.normalize("NFC", well_formed(name)))


def respellings(name: str) -> set[str]:
    """Other names that a disk which folds would take for this one."""
    if name.isascii():
        return {name.swapcase()} - {name}
    forms = {unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)}
    return {name.upper(), name.lower(), _SKIPPED_BY_HFS.sub("", name) or name, *forms} - {name}


def folded(name: str) -> str:
    """A key that is equal for names which a macOS or Windows disk would take for one."""
    if not name.isascii():
        name = _SKIPPED_BY_HFS.sub("", unicodedata.normalize("NFKC", name))
    return name.casefold().rstrip(". ") or name


def folded_path(path: str) -> str:
    if path.isascii() and "./" not in f"{path}/" and " /" not in f"{path}/":
        return path.lower()
    return "/".join(folded(name) for name in path.split("/"))
