"""The files from which programs are started outside the sandbox, which a command must not plant.

Where they exist they are made read-only. Where they do not, or the sandbox cannot do that, a change
to them is reported.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

from jujucore.config import HINTS_FILE, machine
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.fs.rules import IGNORE_FILE
from jujucore.policy.launch_files import LAUNCH_FOLDERS, LaunchFiles, at_root
from jujucore.tree import Survey

_IN_GIT_FOLDER: Final = ("hooks", "config", "config.worktree", "commondir")
_SETTINGS: Final = (".json", ".jsonc", ".toml")
_PLUGINS: Final = (".js", ".ts")


def owned_repository(root: Path, *, above_ok: bool) -> Repository | None:
    """Find the repository if it points back here, since a command can write any `.git`."""
    repository = Repository.around(root) if above_ok else Repository.at(root)
    return repository if repository and repository.is_vouched_for() else None


def guarded_paths(fs: WorkspaceFS, survey: Survey, repository: Repository | None) -> set[Path]:
    """Return the paths to guard, whether or not they exist."""
    root, launch_files = fs.root, LaunchFiles(fs.root)
    launching = at_root(root)
    inside = {HINTS_FILE, IGNORE_FILE, *launching}
    ignored = (entry.path for entry in survey.snapshot.ignored)
    seen = (*survey.snapshot.ending_in(_SETTINGS), *ignored, *survey.secrets)
    inside.update(p for p in seen if p.endswith(_SETTINGS) and launch_files.includes(p))
    plugins = (p for p in survey.snapshot.ending_in(_PLUGINS) if "/.opencode/" in p)
    inside.update(filter(launch_files.includes, plugins))
    found = {root / path for path in inside}
    found.update(filter(Path.is_file, machine.real_paths(f"{root}/{path}" for path in launching)))
    linked = machine.real_paths(f"{root}/{folder}" for folder in LAUNCH_FOLDERS)
    found.update(folder for folder in linked if root in folder.parents)
    prefix, own_code = machine.python_environment()
    if not any(root.is_relative_to(place) for place in own_code):
        found.update(own_code if root.is_relative_to(prefix) else [prefix, *own_code])
    for git in {*(root / path for path in (".git", *survey.repositories)), *_folders(repository)}:
        found.update([git] if git.is_file() else _in_git_folder(git))
    return found


def repository_settings(git: Path) -> Iterator[Path]:
    """The settings files in a git folder: its own, its worktrees' and its submodules'."""
    found = (path for path in _in_git_folder(git) if path.name.startswith("config"))
    return (path for path in found if path.is_file() and machine.real_path(path) == path)


def stamps(guarded: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    """Return stamps that stay equal until one of the files is made, changed or removed."""
    found: dict[Path, tuple[int, ...]] = {}
    for path in guarded:
        hooks = (
            (p for p in _children(path) if p.suffix != ".sample") if path.name == "hooks" else ()
        )
        for each in (path, *hooks):
            with suppress(OSError):
                stat = each.lstat()
                if each.is_symlink() or not each.is_dir():
                    found[each] = (stat.st_ino, stat.st_size, stat.st_ctime_ns)
    return found


def _folders(repository: Repository | None) -> tuple[Path, ...]:
    return repository.folders if repository else ()


def _in_git_folder(git: Path) -> Iterator[Path]:
    yield from (git / name for name in _IN_GIT_FOLDER)
    for worktree in _children(git / "worktrees"):
        yield from (worktree / name for name in _IN_GIT_FOLDER)
    # A submodule's name may hold slashes.
    modules = _children(git / "modules")
    for module in modules:
        if (module / "HEAD").exists():
            yield from _in_git_folder(module)
        else:
            modules += _children(module)


def _children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return [] if folder.is_symlink() else [folder / name for name in os.listdir(folder)]
    return []
