"""Which folders may be a workspace, and what in one belongs to JUJU itself."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs.git.ignores import is_ignored_by_name
from jujucore.fs.paths import ROOT
from jujucore.fs.rules import PathRules
from jujucore.fs.secret_names import SecretNames

_OPENED: Final[set[Path]] = set()


def checked_root(typed: str | os.PathLike[str], state_folder: Path, allow_unsafe: bool) -> Path:
    """The real path of a folder that is fit to serve."""
    if not os.fspath(typed) or "\0" in os.fspath(typed):
        raise JujuError(ErrorCode.INVALID_INPUT, "The workspace's root is not a path.")
    with os_errors("find the workspace's folder"):
        root = machine.as_spelled_on_disk(machine.real_path(typed))
        is_folder = root.is_dir()
    if not is_folder:
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"{root} is not a folder.",
            recovery="Name the project's folder with --root.",
        )
    if root.is_relative_to(state_folder):
        raise _refused(f"{root} is JUJU's own state.", "Name the project's folder with --root.")
    if not allow_unsafe and (danger := _why_unsafe(root, state_folder)):
        raise _refused(
            f"{root} {danger}.",
            "Name the project's folder with --root, or insist with --allow-unsafe-root.",
        )
    return root


def checked_project(typed: str | os.PathLike[str], state_folder: Path) -> Path:
    """The real path of a folder that the owner has named to grant it or to switch to it."""
    path = os.fspath(typed)
    # A pasted path often brings a space with it, though a folder's name may also end in one.
    if not os.path.isdir(machine.with_home(path)):
        path = path.strip()
    try:
        return checked_root(path, state_folder, allow_unsafe=False)
    except JujuError as error:
        recovery = "Name the folder of one project."
        raise JujuError(error.code, error.message, recovery=recovery, detail=error.detail) from None


def note_opened(root: Path) -> None:
    if not machine.is_broad(root):
        _OPENED.add(root)


def is_in_a_workspace(path: Path) -> bool:
    """Whether the path lies in a workspace that this process opened, where clients may write."""
    return not _OPENED.isdisjoint(path.parents)


def rules_for(
    root: Path, state_folder: Path, settings: Settings
) -> Callable[[Collection[str]], PathRules]:
    """A function that makes this root's path rules from its secret globs."""
    hidden, read_only = _relative([state_folder], root), own_code_within(root)
    names = SecretNames(root, settings.not_secret_globs, partial(is_ignored_by_name, root))
    return partial(PathRules, hidden=hidden, read_only=read_only, names=names)


def own_code_within(root: Path) -> list[str]:
    """The parts of the workspace that hold the Python environment that JUJU runs from."""
    prefix, places = machine.python_environment()
    if any(root.is_relative_to(place) for place in places):
        return [ROOT]
    # A project may be its own prefix, after `python -m venv .`, and must stay writable then.
    return _relative(places if prefix == root else [prefix, *places], root)


def _why_unsafe(root: Path, state_folder: Path) -> str | None:
    if machine.is_broad(root):
        return "is too broad to be a workspace"
    if state_folder.is_relative_to(root):
        return "holds JUJU's own state"
    if not PathRules().allows(root.as_posix().lstrip("/")):
        return "lies in a secret or protected folder"
    return None


def _relative(places: list[Path], root: Path) -> list[str]:
    return [place.relative_to(root).as_posix() for place in places if place.is_relative_to(root)]


def _refused(message: str, recovery: str) -> JujuError:
    detail = {"reason": "unsafe_root"}
    return JujuError(ErrorCode.PATH_DENIED, message, recovery=recovery, detail=detail)
