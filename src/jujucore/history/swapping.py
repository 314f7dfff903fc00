"""Replacing and removing a file without destroying what an editor has only just saved to it.

Editors take no lock, so a look before a rename proves nothing. Here whatever holds the name comes
out under a temporary one, and is looked at there. If it is not what was expected, it goes back.
The temporary name tells a recovery which path it belongs to, and how far things had got.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import count
from typing import Final

from jujucore.config import Limits
from jujucore.edits.on_disk import whatever_in
from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.fs import Folder, Kind, paths
from jujucore.history.syncing import sync_folder
from jujucore.ids import hash_of
from jujucore.tree.areas import Area

#: How long one pass waits in all for other programs to close the files that they are writing.
PATIENCE_SECONDS: Final = 0.5
#: How often a save is put back while newer ones keep arriving.
_MOST_EXCHANGES: Final = 8


class Role(StrEnum):
    """What a temporary file is, as the ending of its name says."""

    #: New content, which may be half-written. It is never anybody else's.
    STAGED = "tmp"
    #: The whole new content before the exchange, and what came out after it.
    SWAPPED = "swap"
    #: What was taken from its path, to be deleted, moved or replaced.
    TAKEN = "out"


class Swapper:
    """Swaps one changeset's files. A `folder` is the one that the step's path lies in."""

    def __init__(self, changeset_id: str, limits: Limits) -> None:
        #: The paths at which files were kept because a newer save holds their own.
        self.copies: list[str] = []
        #: The paths whose old files are kept at first, and are not waited for.
        self.to_keep: set[str] = set()
        #: The paths whose old files go back at once if a program has opened them.
        self.must_be_closed: set[str] = set()
        #: By path, the kept files that have come out, with their new names.
        self.kept: dict[str, tuple[str, FileStep]] = {}
        self._prefix = f"{paths.STAGING_PREFIX}{changeset_id.partition('_')[2]}-"
        self._limits = limits
        self._patience = PATIENCE_SECONDS

    def name_for(self, step: FileStep, role: Role) -> str:
        return f"{self._prefix}{hash_of(os.fsencode(step.path))[-16:]}.{role}"

    def replace(self, folder: Folder, step: FileStep) -> bool:
        """Put the staged file in the old one's place. False if a save was there, which stays."""
        name, swapped = paths.split(step.path)[1], self.name_for(step, Role.SWAPPED)
        staged = self.name_for(step, Role.STAGED)
        folder.disk.rename(folder.handle, staged, folder.handle, swapped)
        if not folder.exchange(swapped, name):
            return self._replace_in_two_steps(folder, step)
        if not folder.stat(swapped):
            return True  # A cleaner has removed what came out, and the new file is in place.
        is_expected = self._check_what_came_out(folder, swapped, step)
        if is_expected:
            self.discard(folder, swapped, step)
        return is_expected

    def discard(self, folder: Folder, held: str, step: FileStep) -> None:
        """Delete what came out, unless it is to be kept until the change cannot fail."""
        if step.path in self.to_keep:
            self.kept[step.path] = held, step
        else:
            folder.disk.unlink(folder.handle, held)

    def give_back(self, folder: Folder, held: str, step: FileStep) -> bool:
        """Give a path its very file again. A copy would cut off the program that has it open."""
        original = folder.stat(held)
        self._put_back(folder, held, step, is_open=True)
        placed = folder.stat(paths.split(step.path)[1])
        return bool(original and placed and original.identity == placed.identity)

    def take(self, folder: Folder, step: FileStep) -> str | None:
        """Take the old file from its path, and give its new name. None if a save was there."""
        taken = self.name_for(step, Role.TAKEN)
        folder.disk.rename(folder.handle, paths.split(step.path)[1], folder.handle, taken)
        return taken if self._check_what_came_out(folder, taken, step) else None

    def left_in(self, folder: Folder) -> set[str]:
        """The names of the changeset's temporary files in a folder."""
        return {name for name in folder.entries() if name.startswith(self._prefix)}

    def clean_up(self, folder: Folder, steps: Iterable[FileStep]) -> None:
        """Clear away the changeset's temporary files, and put back those that are not JUJU's."""
        left = self.left_in(folder)
        for step in steps:
            for role in (Role.TAKEN, Role.SWAPPED):
                if (held := self.name_for(step, role)) not in left:
                    continue
                if role is Role.SWAPPED and _is_known(self._look(folder, held, step), step):
                    self._drop(folder, held)
                else:
                    self._put_back(folder, held, step)
        for name in sorted(left):
            if name.endswith(Role.STAGED):
                folder.disk.unlink(folder.handle, name)

    def _replace_in_two_steps(self, folder: Folder, step: FileStep) -> bool:
        """Replace a file on a disk with no exchange. Its path is empty for an instant."""
        if not (taken := self.take(folder, step)):
            return False
        try:
            folder.move(self.name_for(step, Role.SWAPPED), folder, paths.split(step.path)[1])
        except FileExistsError:
            # A program that appends has begun a new file, which lacks all that the old one held.
            self._keep_beside(folder, taken, step)
            return False
        self._drop(folder, taken)
        return True

    def _check_what_came_out(self, folder: Folder, held: str, step: FileStep) -> bool:
        if step.path in self.must_be_closed:
            if self._is_open(folder, held, wait=False):
                self._put_back(folder, held, step, is_open=True)
                return False
        elif step.path not in self.to_keep and self._is_open(folder, held, wait=True):
            self.to_keep.add(step.path)
        if same_content(self._look(folder, held, step), step.before):
            return True
        self._put_back(folder, held, step)
        return False

    def _is_open(self, folder: Folder, held: str, *, wait: bool) -> bool:
        """An editor may have opened the file just before it came out, and be about to write."""
        if (stat := folder.stat(held)) and stat.kind is Kind.FILE:
            with suppress(PermissionError), folder.file(held, linked_ok=True) as file:
                while folder.disk.has_writers(file.handle):
                    if not wait or self._patience <= 0:
                        return True
                    time.sleep(0.005)
                    self._patience -= 0.005
        return False

    def _put_back(
        self, folder: Folder, held: str, step: FileStep, *, is_open: bool = False
    ) -> None:
        """Give the path to the newest save, and keep any other beside it."""
        name = paths.split(step.path)[1]
        with suppress(FileExistsError):
            folder.move(held, folder, name)
            return
        waiting, placed = self._look(folder, held, step), self._look(folder, name, step)
        if _is_known(placed, step) and (is_open or not _is_known(waiting, step)):
            for _ in range(_MOST_EXCHANGES):
                if not folder.exchange(held, name):
                    break
                expected, placed, waiting = placed, waiting, self._look(folder, held, step)
                if same_content(waiting, expected):
                    break
        if _is_known(waiting, step) or _is_same_file(folder, held, name):
            self._drop(folder, held)
        else:
            self._keep_beside(folder, held, step)

    def _drop(self, folder: Folder, held: str) -> None:
        # A power cut must not keep this unlink and lose the rename that made it safe.
        sync_folder(folder)
        folder.disk.unlink(folder.handle, held)

    def _keep_beside(self, folder: Folder, held: str, step: FileStep) -> None:
        sync_folder(folder)
        for path in copy_paths(step):
            with suppress(FileExistsError):
                folder.move(held, folder, paths.split(path)[1])
                self.copies.append(path)
                return

    def _look(self, folder: Folder, name: str, step: FileStep) -> Node | None:
        return whatever_in(folder, name, self._limits, (step.before, step.after))


def copy_paths(step: FileStep) -> Iterator[str]:
    """The paths, in the order of their use, for saves that cannot have the step's own."""
    parent, name = paths.split(step.path)
    # Under a new name a secret would be readable, unless that name is protected.
    lead = paths.STAGING_PREFIX if step.carried or step.area is Area.SECRET else ""
    stem = os.fsencode(lead + name)[:230].decode(errors="ignore")
    return (paths.join(parent, f"{stem}.juju-saved-{number}") for number in count(1))


def _is_known(node: Node | None, step: FileStep) -> bool:
    """Whether this is the step's old or new file, both of which the history holds."""
    is_file = node is not None and not node.is_folder
    return is_file and (same_content(node, step.before) or same_content(node, step.after))


def _is_same_file(folder: Folder, one: str, other: str) -> bool:
    first, second = folder.stat(one), folder.stat(other)
    return bool(first and second and first.identity == second.identity)
