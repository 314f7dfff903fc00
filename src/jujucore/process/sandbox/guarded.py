"""The files from which programs are started outside the sandbox, which a command must not plant.

Where they exist they are made read-only. Where they do not, or the sandbox cannot do that, a change
to them is put back, by `jobs/launch_guard.py`.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final, TypeAlias

from jujucore.config import HINTS_FILE, machine
from jujucore.fs import Kind, WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.fs.rules import IGNORE_FILE
from jujucore.policy.launch_files import LAUNCH_FOLDERS, LaunchFiles, at_root, is_launch_name
from jujucore.tree import Survey

Stamps: TypeAlias = dict[Path, tuple[int, ...]]

_IN_GIT_FOLDER: Final = ("hooks", "config", "config.worktree", "commondir")
_GITS_OWN: Final = re.compile(
    r"(?:^|/)\.(?:juju-cs_)?git(?:/(?:.*/)?(?:config|config\.worktree|commondir|hooks(?:/[^/]+)?))?\Z",
    re.DOTALL,
)
_SETTINGS: Final = (".json", ".jsonc", ".toml")
_PLUGINS: Final = (".js", ".ts")


def owned_repository(root: Path, *, above_ok: bool) -> Repository | None:
    """Find the repository if it points back here, since a command can write any `.git`."""
    repository = Repository.around(root) if above_ok else Repository.at(root)
    return repository if repository and repository.is_vouched_for() else None


def guarded_paths(
    fs: WorkspaceFS, survey: Survey, repository: Repository | None, more: Iterable[str] = ()
) -> set[Path]:
    """Return the paths to guard, whether or not they exist.

    `more` has further paths to consider, such as those in ignored folders.
    """
    ignored_links = (path for path, kind in survey.snapshot.ignored if kind is Kind.SYMLINK)
    links = [*survey.snapshot.links, *ignored_links]
    root, launch_files = fs.root, LaunchFiles(fs.root, links)
    launching = at_root(root)
    inside = {HINTS_FILE, IGNORE_FILE, *launching}
    inside.update(p for p in launch_files.reached if p.partition("/")[0] not in (".", ".."))
    rule_links = (link for link in links if os.path.basename(link) == IGNORE_FILE)
    inside.update(filter(None, map(fs.file_behind, rule_links)))
    ignored = (entry.path for entry in survey.snapshot.ignored)
    seen = (*survey.snapshot.ending_in(_SETTINGS), *ignored, *survey.secrets)
    inside.update(p for p in seen if p.endswith(_SETTINGS) and launch_files.includes(p))
    plugins = (p for p in survey.snapshot.ending_in(_PLUGINS) if "/.opencode/" in p)
    inside.update(filter(launch_files.includes, plugins))
    repositories = {".git", *survey.repositories}
    for path in more:
        if (at := f"/{path}/".find("/.git/")) >= 0:
            repositories.add(f"{path[:at]}.git")
        elif is_launch_name(path):
            inside.add(path)
        elif is_launch_name(path, is_link=True):
            inside.update(f"{os.path.dirname(path) or '.'}/{name}" for name in launching)
    found = {root / path for path in inside}
    found.update(filter(Path.is_file, machine.real_paths(f"{root}/{path}" for path in launching)))
    linked = machine.real_paths(f"{root}/{folder}" for folder in LAUNCH_FOLDERS)
    found.update(folder for folder in linked if root in folder.parents)
    prefix, own_code = machine.python_environment()
    if not any(root.is_relative_to(place) for place in own_code):
        found.update(own_code if root.is_relative_to(prefix) else [prefix, *own_code])
    for git in {*(root / path for path in repositories), *_folders(repository)}:
        found.update([git] if git.is_file() else _in_git_folder(git))
    return found


def repository_settings(git: Path) -> Iterator[Path]:
    """The settings files in a git folder: its own, its worktrees' and its submodules'."""
    found = (path for path in _in_git_folder(git) if path.name.startswith("config"))
    return (path for path in found if path.is_file() and machine.real_path(path) == path)


def is_guarded_name(path: str, *, is_link: bool = False) -> bool:
    """Whether a path inside the root is guarded by its name, whatever links lead to it."""
    return bool(_GITS_OWN.search(path)) or is_launch_name(path, is_link=is_link)


def stamps(guarded: Iterable[Path], root: Path) -> Stamps:
    """Return stamps that stay equal until one of the files is made, changed or removed.

    A link on the way to one, inside the root, stands in its place.
    """
    found: Stamps = {}
    for path in guarded:
        if (info := _lstat(path)) is None:
            continue
        if link := _link_above(path, root):
            files = [(link, _lstat(link))]
        elif not stat.S_ISDIR(info.st_mode):
            files = [(path, info)]
        else:
            inside = _children(path) if path.name == "hooks" else ()
            files = [(each, _lstat(each)) for each in inside if each.suffix != ".sample"]
        for each, info in files:
            if info and not stat.S_ISDIR(info.st_mode):
                found[each] = (info.st_ino, info.st_size, info.st_ctime_ns)
    return found


def _lstat(path: Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _link_above(path: Path, root: Path) -> Path | None:
    link, folder = None, os.path.dirname(path)
    while folder.startswith(f"{root}/"):
        link = folder if os.path.islink(folder) else link
        folder = os.path.dirname(folder)
    return Path(link) if link else None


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
