"""Ignore rules: git's, `.jujuignore`, and the folders that tools make."""

import codecs
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

import attrs

from jujucore.errors import JujuError
from jujucore.fs import paths
from jujucore.fs.by_path import read_plain
from jujucore.fs.disk import Kind
from jujucore.fs.git.config import git_settings, user_excludes
from jujucore.fs.git.repository import Repository
from jujucore.fs.globs import translate
from jujucore.fs.handles import Folder
from jujucore.fs.rules import IGNORE_FILE

if TYPE_CHECKING:
    from jujucore.fs.workspace_fs import WorkspaceFS

# fmt: off
#: Nobody looks for anything in these, so leaving them out is not worth a note.
CACHES: Final = frozenset({
    "__pycache__", ".hypothesis", ".import_linter_cache", ".ipynb_checkpoints", ".mypy_cache",
    ".nyc_output", ".parcel-cache", ".pytest_cache", ".pytype", ".ruff_cache", ".sass-cache",
    ".turbo",
})
INSTALLED: Final = frozenset({
    "node_modules", "bower_components", ".eggs", ".gradle", ".next", ".nox", ".nuxt", ".pnpm-store",
    ".svelte-kit", ".tox", ".venv",
})
# fmt: on
TOOL_FOLDERS: Final = CACHES | INSTALLED
#: A folder that holds one of these is a virtual environment or a cache, whatever its name.
MARKERS: Final = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")

_UP_TO_TRAILING_SPACES: Final = re.compile(r"(?:[^\\ ]|\\.?| ++(?=.))*", re.DOTALL)


class _Run(NamedTuple):
    """Consecutive rules that share a verdict."""

    ignores: bool
    files: re.Pattern[str]
    folders: re.Pattern[str]


@attrs.frozen
class _RuleFile:
    base: str
    runs: tuple[_Run, ...]

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        for run in self.runs:
            if (run.folders if is_folder else run.files).fullmatch(path, len(self.base)):
                return run.ignores
        return None


@attrs.frozen
class Ignores:
    """The rules that hold in one folder.

    Git matches bytes, so paths and patterns are compared as bytes, held in Latin-1 strings. Paths
    here are absolute, which lets rules from above the root and from nested repositories line up.
    """

    folder: str
    repository: Repository | None = attrs.field(default=None, eq=lambda r: r and r.identity)
    git: tuple[_RuleFile, ...] = ()
    own: tuple[_RuleFile, ...] = ()
    in_ignored_folder: bool = False

    @classmethod
    def above(cls, root: Path) -> "Ignores":
        """The rules that apply to the root before its own ignore files are read."""
        here = _folder_key(root)
        repository = Repository.around(root.parent)
        if repository is not None and repository.top != root:
            rules = cls(_folder_key(repository.top))._in_repository(repository)
            for name in root.relative_to(repository.top).parts:
                rules = rules._with_gitignore(read_plain(rules._path / ".gitignore")).inside(name)
            # A project in an ignored corner of some other repository is no part of that one.
            if not rules.in_ignored_folder:
                return rules
        return cls(here)._with_gitignore(user_excludes(git_settings(), root))

    @classmethod
    def fresh(cls, folder: Path) -> "Ignores":
        """No rules yet, for a repository in a folder that the rules above it ignore."""
        return cls(_folder_key(folder))

    def inside(self, name: str) -> "Ignores":
        """The rules that a subfolder inherits."""
        path = self.folder + _key(name)
        return Ignores(
            f"{path}/", self.repository, self.git, self.own, self._git_ignores(path, True)
        )

    def reading(self, fs: "WorkspaceFS", folder: Folder, entries: dict[str, Kind]) -> "Ignores":
        """These rules, plus the folder's own. As in git, a linked `.gitignore` does not count."""
        rules, largest = self, fs.limits.manifest_bytes
        if ".git" in entries:
            rules = rules._in_repository(Repository.at(self._path))
        if entries.get(".gitignore") is Kind.FILE:
            rules = rules._with_gitignore(_read(folder, ".gitignore", largest))
        if (kind := entries.get(IGNORE_FILE)) in (Kind.FILE, Kind.SYMLINK):
            if kind is Kind.FILE:
                raw = _read(folder, IGNORE_FILE, largest)
            else:
                raw = _read_through_link(fs, paths.join(folder.path, IGNORE_FILE))
            added = _RuleFile(self.folder, _parse(raw, False))
            rules = attrs.evolve(rules, own=(added, *rules.own))
        return rules

    def ignores(self, name: str, is_folder: bool) -> bool:
        if is_folder and name in TOOL_FOLDERS:
            return True
        path = self.folder + _key(name)
        if self.own and _verdict(self.own, path, is_folder):
            return True
        return self._git_ignores(path, is_folder) and not self._is_tracked(path)

    def ignored_among(self, entries: Mapping[str, Kind]) -> set[str]:
        return {n for n, kind in entries.items() if self.ignores(n, kind is Kind.DIRECTORY)}

    def depends_on_index(self, entries: Mapping[str, Kind]) -> bool:
        """Whether git's index has a say in which of these are ignored."""
        return bool(self.repository and self.git) and any(
            self._git_ignores(self.folder + _key(name), kind is Kind.DIRECTORY)
            for name, kind in entries.items()
        )

    @property
    def _path(self) -> Path:
        return Path(os.fsdecode(_raw(self.folder)))

    def _reading_by_path(self) -> "Ignores":
        has_git = os.path.lexists(self._path / ".git")
        rules = self._in_repository(Repository.at(self._path)) if has_git else self
        return rules._with_gitignore(read_plain(self._path / ".gitignore"))

    def _git_ignores(self, path: str, is_folder: bool) -> bool:
        return self.in_ignored_folder or _verdict(self.git, path, is_folder)

    def _is_tracked(self, path: str) -> bool:
        if self.repository is None:
            return False
        return self.repository.tracks(_raw(path[len(_folder_key(self.repository.top)) :]))

    def _in_repository(self, repository: Repository | None) -> "Ignores":
        if repository is None:
            return self
        rules = Ignores(self.folder, repository, own=self.own)
        for raw in repository.excludes():
            rules = rules._with_gitignore(raw)
        return rules

    def _with_gitignore(self, raw: bytes) -> "Ignores":
        runs = _parse(raw, self.repository is not None and self.repository.ignores_case)
        return attrs.evolve(self, git=(_RuleFile(self.folder, runs), *self.git)) if runs else self


def is_ignored_by_name(root: Path, path: str) -> bool:
    """Whether a rule of git's singles out this path, in a folder that is not ignored.

    A repository inside an ignored folder counts as not ignored, and has its own rules.
    """
    *folders, name = path.split("/")
    rules, in_ignored = Ignores.above(root)._reading_by_path(), False
    for folder in folders:
        in_ignored = in_ignored or rules.ignores(folder, True)
        rules = rules.inside(folder)
        if not in_ignored or os.path.lexists(rules._path / ".git"):
            rules, in_ignored = rules._reading_by_path(), False
    if in_ignored:
        return False
    key = rules.folder + _key(name)
    return rules._git_ignores(key, os.path.isdir(root / path)) and not rules._is_tracked(key)


def has_tool_marker(entries: Mapping[str, Kind]) -> bool:
    """Whether these are the entries of a virtual environment or a cache."""
    return not entries.keys().isdisjoint(MARKERS)


def is_made_by_a_tool(folder: Folder, name: str) -> bool:
    """Whether a subfolder holds a tool's marker. It does not list the subfolder."""
    with suppress(OSError, JujuError), folder.folder(name) as inner:
        return any(inner.stat(marker) for marker in MARKERS)
    return False


def _verdict(files: tuple[_RuleFile, ...], path: str, is_folder: bool) -> bool:
    for file in files:
        if (verdict := file.verdict(path, is_folder)) is not None:
            return verdict
    return False


@lru_cache(maxsize=512)
def _parse(raw: bytes, ignore_case: bool) -> tuple[_Run, ...]:
    """Compile an ignore file. The last rule that matches decides, so the runs are reversed."""
    rules = []
    for line in raw.removeprefix(codecs.BOM_UTF8).decode("latin-1").split("\n"):
        kept = _UP_TO_TRAILING_SPACES.match(line.removesuffix("\r"))
        pattern = kept[0] if kept and not line.startswith("#") else ""
        ignores, pattern = not pattern.startswith("!"), pattern.removeprefix("!")
        folders_only, pattern = pattern.endswith("/"), pattern.removesuffix("/")
        anchored = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
        if pattern and (source := translate(anchored)):
            rules.append((ignores, folders_only, source))

    def either(sources: list[str]) -> re.Pattern[str]:
        flags = re.DOTALL | re.ASCII | (re.IGNORECASE if ignore_case else 0)
        return re.compile("|".join(sources) or "(?!)", flags)

    runs = []
    for ignores, group in groupby(reversed(rules), key=lambda rule: rule[0]):
        run = list(group)
        for_files = [source for _, folders_only, source in run if not folders_only]
        runs.append(_Run(ignores, either(for_files), either([source for *_, source in run])))
    return tuple(runs)


def _read(folder: Folder, name: str, largest: int) -> bytes:
    with suppress(OSError, JujuError), folder.file(name, linked_ok=True) as file:
        if file.stat.size <= largest:
            return file.read()
    return b""


def _read_through_link(fs: "WorkspaceFS", link: str) -> bytes:
    if target := fs.file_behind(link):
        parent, name = paths.split(target)
        with suppress(OSError, JujuError), fs.folder(parent) as folder:
            return _read(folder, name, fs.limits.manifest_bytes)
    return b""


def _key(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode("latin-1")


def _folder_key(folder: Path) -> str:
    return _key(str(folder)).rstrip("/") + "/"


def _raw(key: str) -> bytes:
    return key.encode("latin-1")
