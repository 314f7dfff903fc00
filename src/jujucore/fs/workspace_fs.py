"""`WorkspaceFS`: the path policy, and the descriptor walk that enforces it."""

import os
import threading
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Self, TypeAlias

import attrs

from jujucore.config import HINTS_FILE, Settings, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import descriptors, paths, roots
from jujucore.fs.dependencies import FileOpener, HiddenFiles, refused_write
from jujucore.fs.disk import Disk, Handle, Kind, Stat
from jujucore.fs.git.linked import LinkedGit, RootFolder
from jujucore.fs.handles import Folder, OpenFile, check_ordinary
from jujucore.fs.narrowing import Narrower, Narrowing
from jujucore.fs.os_disk import OsDisk
from jujucore.fs.paths import ROOT
from jujucore.fs.resolving import Following, Resolved, leads_to, resolve
from jujucore.fs.rules import PathRules
from jujucore.messages import did_you_mean, near_names

PathLike: TypeAlias = str | os.PathLike[str]


@attrs.frozen
class Located:
    """Where a caller's path leads, as the disk spells it. `stat` is None if nothing is there."""

    path: str
    stat: Stat | None
    warnings: tuple[str, ...] = ()
    #: The paths through links by which it was reached, starting with the caller's.
    aliases: tuple[str, ...] = ()

    @property
    def is_folder(self) -> bool:
        return self.stat is not None and self.stat.kind is Kind.DIRECTORY


class WorkspaceFS:
    """One folder, and nothing outside it.

    Every access walks down from the root's descriptor, one name at a time. Only `locate` follows
    links, and it gives a path without any. A link swapped in after that check leads nowhere.
    """

    def __init__(
        self,
        root: PathLike,
        *,
        settings: Settings | None = None,
        config_dir: PathLike | None = None,
        allow_unsafe_root: bool = False,
        disk: Disk | None = None,
    ) -> None:
        settings = settings or Settings()
        state_folder = machine.state_folder(config_dir)
        self.root: Path = roots.checked_root(root, state_folder, allow_unsafe_root)
        roots.note_opened(self.root)
        #: For a worktree, this is the workspace whose narrowing holds here too.
        self.parent: WorkspaceFS | None = None
        #: The history sets it, as nothing else may reach that folder.
        self.linked_git: LinkedGit | None = None
        #: The tree sets it. Until then, no file with several names can be read.
        self.hidden_files: HiddenFiles | None = None
        self.limits = settings.limits
        self.disk: Disk = disk or OsDisk(state_folder / "large")
        #: The path of JUJU's state folder, if the owner has insisted on a root that holds it.
        self.state_within = os.path.relpath(state_folder, self.root)
        self._spellings = (self.root, machine.typed_path(root), machine.as_shell_shows(self.root))
        rules = roots.rules_for(self.root, state_folder, settings)
        self._thread = threading.local()
        self.narrower = Narrower(self._read_hints, self.relative, settings.secret_globs, rules)
        with os_errors("open the workspace's folder"):
            self._handle: Handle | None = self.disk.open_root(self.root)
            self.identity = self.disk.fstat(self._handle).identity

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            self.disk.close(handle)
            descriptors.close_unneeded()

    # Paths as callers type them.

    def relative(self, typed: str) -> str:
        """An absolute path inside the root as a relative one; any other path unchanged."""
        if typed.startswith("/"):
            for root in self._spellings:
                with suppress(ValueError):
                    return PurePosixPath(typed).relative_to(root).as_posix()
        return typed

    def locate(
        self, path: PathLike, *, write: bool = False, follow: bool = True, gone: Container[str] = ()
    ) -> Located:
        """Apply the whole path policy. The path need not exist.

        Without `follow`, a link at the path's end means itself. Links in `gone` are not followed.
        """
        path, rules = paths.normalize(path, self.limits), self.rules
        rules.check(path, write=write)
        following = Following(rules, self.limits, write, follow, gone, self.relative)
        real, stat, aliases = self._resolve(path, following)
        notes: tuple[str, ...] = ()
        if aliases:
            paths.check_size(real, self.limits)
            if reason := rules.denial(real, write=write):
                raise leads_to(path, reason)
            notes = (f"{path} leads through a link to {real}.",)
        elif real != path:
            rules.check(real, write=write)
            notes = (f"{path!a} is spelled {real!a} on disk; that one was used.",)
        if stat and stat.kind is Kind.FILE and stat.links > 1:
            self._check_hard_link(real, stat, write)
        elif stat and stat.kind is not Kind.SYMLINK:
            check_ordinary(real, stat)
        return Located(real, stat, notes, aliases)

    def file_behind(self, link: str) -> str | None:
        """The file that a link leads to, or None if it leads to no file that a path may name.

        Unlike `locate` it does not ask the tree about hard links, so the tree can call it.
        """
        rules = self.rules
        following = Following(rules, self.limits, False, True, (), self.relative)
        with suppress(JujuError):
            real, stat, _ = self._resolve(link, following)
            if stat and stat.kind is Kind.FILE and rules.allows(real):
                return real
        return None

    def _check_hard_link(self, path: str, stat: Stat, write: bool) -> None:
        if write:
            raise refused_write(path)
        folder_path, name = paths.split(path)
        with os_errors(f"reach {path}"), self.folder(folder_path) as folder:
            self.opener().check(folder, name, stat)

    def opener(self) -> FileOpener:
        return FileOpener(self.hidden_files)

    def existing(self, typed: PathLike) -> Located:
        located = self.locate(typed)
        if located.stat is None:
            raise self.not_found(located.path)
        return located

    def open(self, path: PathLike) -> OpenFile:
        return self.open_located(self.existing(path))

    def open_located(self, located: Located) -> OpenFile:
        if located.is_folder:
            raise is_a_folder(located.path)
        folder_path, name = paths.split(located.path)
        with os_errors(f"open {located.path}"), self.folder(folder_path) as folder:
            return self.opener().open(folder, name)

    def read_bytes(self, path: PathLike, *, limit: str = "file_bytes") -> bytes:
        with self.open(path) as file:
            what = f"The size of {file.path}"
            self.limits.check(limit, file.stat.size, what, ErrorCode.FILE_TOO_LARGE)
            return file.read()

    def read_optional(self, path: str) -> bytes | None:
        """A small file that configures something, or None if there is none that may be read."""
        if self.peek(path) is None:
            return None
        with suppress(JujuError):
            return self.read_bytes(path, limit="manifest_bytes")
        return None

    def not_found(self, path: str) -> JujuError:
        names = self._suggestions(path)
        return JujuError(
            ErrorCode.NOT_FOUND,
            f"{path} does not exist.{did_you_mean(names)}",
            recovery="Check the spelling, or find the file with glob_files.",
            detail={"path": path, "suggestions": names},
        )

    # Paths as the disk spells them.

    def peek(self, path: str) -> Stat | None:
        """The stat of exactly this path, even if it is a link or a special file."""
        real, stat, _ = self._resolve(path)
        return stat if real == path else None

    def holder_of(self, path: str) -> str | None:
        """The other spelling that takes up this path, on a disk that ignores letter case."""
        real, stat, _ = self._resolve(path)
        return real if stat and real != path else None

    def folder(self, path: str = ROOT) -> Folder:
        """Open a folder, or raise `OSError`. The caller has checked `path` against the rules."""
        current = self._root_folder()
        if path == ROOT:
            return current.reopened()
        try:
            for name in path.split("/"):
                current = self._step(current, paths.checked_name(name))
        except BaseException:
            if current.path != ROOT:
                current.close()
            raise
        return current

    def folders_containing(self, name: str, folder_path: str) -> list[str]:
        """The folders from the root down to this one that hold this name. It takes one walk."""
        current, found = self._root_folder(), []
        with suppress(OSError, JujuError):
            for step in (None, *paths.names_of(folder_path)):
                current = self._step(current, step) if step else current
                if current.stat(name):
                    found.append(current.path)
        if current.path != ROOT:
            current.close()
        return found

    @contextmanager
    def neighbours(self) -> Iterator[Callable[[str], tuple[Folder, str]]]:
        """Gives a function from a path to its open folder and name. It reuses open folders."""
        stack: list[Folder] = []

        def reach(path: str) -> tuple[Folder, str]:
            folder_path, name = paths.split(path)
            if not stack:
                stack.append(self.folder())
            while not paths.is_within(folder_path, stack[-1].path):
                stack.pop().close()
            if folder_path != stack[-1].path:
                for step in paths.below(folder_path, stack[-1].path).split("/"):
                    stack.append(stack[-1].folder(paths.checked_name(step)))
            return stack[-1], name

        try:
            yield reach
        finally:
            for folder in stack:
                folder.close()

    # The rules as they stand.

    @property
    def rules(self) -> PathRules:
        return self.narrowing.rules

    @property
    def narrowing(self) -> Narrowing:
        """The limits in force. .juju.json is read on every use, so a new secret counts at once."""
        steady: Narrowing | None = getattr(self._thread, "narrowing", None)
        return steady or self.narrower.now(self.parent.narrowing if self.parent else None)

    @contextmanager
    def steady_rules(self) -> Iterator[None]:
        """Read .juju.json once for all that this thread does in the block, which must be short."""
        self._thread.narrowing = self.narrowing
        try:
            yield
        finally:
            self._thread.narrowing = None

    def _read_hints(self) -> bytes | None:
        root = self._root_folder()
        with os_errors("read it"), suppress(FileNotFoundError), root.file(HINTS_FILE) as file:
            self.limits.check("manifest_bytes", file.stat.size, "Its size")
            return file.read()
        return None

    def _root_folder(self) -> Folder:
        return RootFolder(self.disk, self._root_handle(), self.linked_git)

    def _root_handle(self) -> Handle:
        handle = self._handle
        if handle is None:
            raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closed.")
        with os_errors("reach the root"), suppress(FileNotFoundError, NotADirectoryError):
            if self.disk.stat_root(self.root).identity == self.identity:
                return handle
        raise JujuError(
            ErrorCode.STALE_WORKSPACE,
            "The workspace's folder was moved, removed or replaced.",
            recovery="Ask the owner to start JUJU again in the project's folder.",
        )

    def _resolve(self, path: str, following: Following | None = None) -> Resolved:
        root = self._root_folder()
        with os_errors(f"reach {path}"):
            return resolve(root, path, following)

    def _step(self, folder: Folder, name: str) -> Folder:
        """Open a subfolder, and close the folder above it unless that is the root."""
        inner = folder.folder(name)
        if folder.path != ROOT:
            folder.close()
        return inner

    def _suggestions(self, path: str) -> list[str]:
        """The path with its first missing name respelled."""
        for parent in paths.parents(path):
            with suppress(OSError, JujuError), self.folder(parent) as folder:
                name, slash, rest = paths.below(path, parent).partition("/")
                rules = self.rules
                known = [n for n in folder.entries() if not rules.hides(paths.join(parent, n))]
                near = [paths.join(parent, n) + slash + rest for n in near_names(name, known)]
                return [other for other in near if rules.allows(other) and self.peek(other)]
        return []


def is_a_folder(path: str) -> JujuError:
    message = f"{path} is a folder, not a file."
    return JujuError(
        ErrorCode.INVALID_INPUT, message, recovery="See what it holds with list_files."
    )
