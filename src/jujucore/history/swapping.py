"""Replacing and removing a file without destroying what an editor has only just saved to it.

Editors take no lock, so a look before a rename proves nothing. Here whatever holds the name comes
out under a temporary one, and is looked at there. If it is not what was expected, it goes back.
The temporary name tells a recovery which path it belongs to, and how far things had got.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, StrEnum, auto
from itertools import count
from typing import Final

from jujucore.config import Limits
from jujucore.edits.on_disk import whatever_in
from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.fs import Folder, Kind, paths
from jujucore.history.live_files import is_open
from jujucore.history.syncing import sync_folder
from jujucore.ids import hash_of
from jujucore.tree.areas import Area

#: How long one pass waits in all for other programs to close the files that they are writing.
PATIENCE_SECONDS: Final = 0.5
#: How often a save is put back while newer ones keep arriving.
_MOST_EXCHANGES: Final = 8

#: The link that stands for a database during its swap. Its target's folder cannot be made.
PLACEHOLDER_TARGET: Final = b"/dev/null/run-juju-recover"
PLACEHOLDER: Final = Node(Kind.SYMLINK, hash_of(PLACEHOLDER_TARGET), len(PLACEHOLDER_TARGET))


class Role(StrEnum):
    """What a temporary file is, as the ending of its name says."""

    #: New content, which may be half-written. It is never anybody else's.
    STAGED = "tmp"
    #: The whole new content before the exchange, and what came out after it.
    SWAPPED = "swap"
    #: What was taken from its path, to be deleted, moved or replaced.
    TAKEN = "out"
    #: An old file of a database, until all the new ones are in place.
    SET_ASIDE = "old"
    #: The same in a revert. A later recovery must know which way the swap was going.
    SET_ASIDE_IN_REVERT = "new"


class IfOpen(Enum):
    """What to do with an old file that a program has open for writing."""

    #: Wait a moment. If it stays open, replace it, but so that a failure can give it back.
    WAIT = auto()
    LEAVE = auto()
    REPLACE = auto()


class Swapper:
    """Swaps one changeset's files. A `folder` is the one that the step's path lies in."""

    def __init__(self, changeset_id: str, limits: Limits) -> None:
        #: The paths at which files were kept because a newer save holds their own.
        self.copies: list[str] = []
        #: By path, the old files that stayed open, each with the name under which it came out.
        self.still_open: dict[str, tuple[str, FileStep]] = {}
        self._prefix = f"{paths.STAGING_PREFIX}{changeset_id.partition('_')[2]}-"
        self._limits = limits
        self._patience = PATIENCE_SECONDS

    def name_for(self, step: FileStep, role: Role) -> str:
        return f"{self._prefix}{hash_of(os.fsencode(step.path))[-16:]}.{role}"

    def replace(self, folder: Folder, step: FileStep, if_open: IfOpen = IfOpen.WAIT) -> bool:
        """Put the staged file in the old one's place. False if a save was there, which stays."""
        name, swapped = paths.split(step.path)[1], self.name_for(step, Role.SWAPPED)
        staged = self.name_for(step, Role.STAGED)
        folder.disk.rename(folder.handle, staged, folder.handle, swapped)
        if not folder.exchange(swapped, name):
            return self._replace_in_two_steps(folder, step, if_open)
        if not folder.stat(swapped):
            return True  # A cleaner has removed what came out, and the new file is in place.
        is_expected = self._check_what_came_out(folder, swapped, step, if_open)
        if is_expected:
            self.discard(folder, swapped, step, if_open)
        return is_expected

    def discard(self, folder: Folder, held: str, step: FileStep, if_open: IfOpen) -> None:
        """Delete what came out, unless a failure may have to give it back to its program."""
        if if_open is IfOpen.WAIT and self._patience <= 0 and is_open(folder, held):
            self.still_open[step.path] = held, step
        else:
            folder.disk.unlink(folder.handle, held)

    def give_back(self, folder: Folder, held: str, step: FileStep) -> bool:
        """Give a path its very file again. A copy would cut off the program that has it open."""
        original = folder.stat(held)
        self.put_back(folder, held, step, is_in_use=True)
        placed = folder.stat(paths.split(step.path)[1])
        return bool(original and placed and original.identity == placed.identity)

    def take(self, folder: Folder, step: FileStep, if_open: IfOpen = IfOpen.WAIT) -> str | None:
        """Take the old file from its path, and give its new name. None if a save was there."""
        taken = self.name_for(step, Role.TAKEN)
        folder.disk.rename(folder.handle, paths.split(step.path)[1], folder.handle, taken)
        return taken if self._check_what_came_out(folder, taken, step, if_open) else None

    def is_own(self, name: str) -> bool:
        """Whether it is the name of one of the changeset's temporary files."""
        return name.startswith(self._prefix)

    def left_in(self, folder: Folder) -> set[str]:
        return set(filter(self.is_own, folder.entries()))

    def clean_up(self, folder: Folder, steps: Iterable[FileStep]) -> None:
        """Clear away what these steps' swaps have left, and put back what is not JUJU's."""
        left = self.left_in(folder)
        for step in steps:
            for role in (Role.TAKEN, Role.SWAPPED):
                if (held := self.name_for(step, role)) not in left:
                    continue
                if role is Role.SWAPPED and _is_known(self.look(folder, held, step), step):
                    self._drop(folder, held)
                else:
                    self.put_back(folder, held, step)

    def delete_staged(self, folder: Folder) -> None:
        for name in sorted(self.left_in(folder)):
            if name.endswith(Role.STAGED):
                folder.disk.unlink(folder.handle, name)

    def put_back(
        self, folder: Folder, held: str, step: FileStep, *, is_in_use: bool = False
    ) -> None:
        """Give the path to the newest save, and keep any other beside it."""
        name = paths.split(step.path)[1]
        with suppress(FileExistsError):
            folder.move(held, folder, name)
            return
        waiting, placed = self.look(folder, held, step), self.look(folder, name, step)
        if _is_known(placed, step) and (is_in_use or not _is_known(waiting, step)):
            for _ in range(_MOST_EXCHANGES):
                if not folder.exchange(held, name):
                    break
                expected, placed, waiting = placed, waiting, self.look(folder, held, step)
                if same_content(waiting, expected):
                    break
        self.retire(folder, held, step)

    def retire(self, folder: Folder, held: str, step: FileStep) -> None:
        """Delete a file that has lost its path, or keep it beside that if it is a save."""
        name = paths.split(step.path)[1]
        if _is_known(self.look(folder, held, step), step) or _is_same_file(folder, held, name):
            self._drop(folder, held)
        else:
            self._keep_beside(folder, held, step)

    def look(self, folder: Folder, name: str, step: FileStep) -> Node | None:
        return whatever_in(folder, name, self._limits, (step.before, step.after))

    def _replace_in_two_steps(self, folder: Folder, step: FileStep, if_open: IfOpen) -> bool:
        """Replace a file on a disk with no exchange. Its path is empty for an instant."""
        if not (taken := self.take(folder, step, if_open)):
            return False
        try:
            folder.move(self.name_for(step, Role.SWAPPED), folder, paths.split(step.path)[1])
        except FileExistsError:
            # A program that appends has begun a new file, which lacks all that the old one held.
            self._keep_beside(folder, taken, step)
            return False
        self._drop(folder, taken)
        return True

    def _check_what_came_out(
        self, folder: Folder, held: str, step: FileStep, if_open: IfOpen
    ) -> bool:
        if if_open is IfOpen.LEAVE and is_open(folder, held):
            self.put_back(folder, held, step, is_in_use=True)
            return False
        # An editor may have opened the file just before it came out, and be about to write.
        while if_open is IfOpen.WAIT and self._patience > 0 and is_open(folder, held):
            time.sleep(0.005)
            self._patience -= 0.005
        if same_content(self.look(folder, held, step), step.before):
            return True
        self.put_back(folder, held, step)
        return False

    def _drop(self, folder: Folder, held: str) -> None:
        # A power cut must not keep this unlink and lose the rename that made it safe.
        sync_folder(folder)
        folder.disk.unlink(folder.handle, held)

    def _keep_beside(self, folder: Folder, held: str, step: FileStep) -> None:
        sync_folder(folder)
        for path in copy_paths(step):
            with suppress(FileExistsError):
                folder.move(held, folder, name := paths.split(path)[1])
                self.copies.append(paths.join(folder.path, name))
                return


def copy_paths(step: FileStep) -> Iterator[str]:
    """The paths, in the order of their use, for saves that cannot have the step's own."""
    parent, name = paths.split(step.path)
    # Under a new name a secret would be readable, unless that name is protected.
    lead = paths.STAGING_PREFIX if step.carried or step.area is Area.SECRET else ""
    stem = os.fsencode(lead + name)[:230].decode(errors="ignore")
    return (paths.join(parent, f"{stem}.juju-saved-{number}") for number in count(1))


def _is_known(node: Node | None, step: FileStep) -> bool:
    """Whether it is the step's old or new file, which the history holds, or the placeholder."""
    is_file = node is not None and not node.is_folder
    return is_file and any(same_content(node, n) for n in (step.before, step.after, PLACEHOLDER))


def _is_same_file(folder: Folder, one: str, other: str) -> bool:
    first, second = folder.stat(one), folder.stat(other)
    return bool(first and second and first.identity == second.identity)
