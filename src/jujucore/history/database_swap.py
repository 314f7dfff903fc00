"""Replacing all files of a SQLite database, or none, while programs may open it at any instant.

SQLite finds a database's side files by name. A connection that got the main file of one version and
the log of another would corrupt it. So the swap first puts a placeholder at the main file's path,
a link that leads nowhere, and an attempt to open the database fails until the swap is over.

1. The placeholder takes the main file's place.
2. The old side files are set aside too, all are checked, and the new ones are put in place.
3. The new main file takes the placeholder's place. Only then are the old files deleted.

As long as the placeholder is there, a failure or a crash leads back to the old files.
"""

import errno
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.edits.steps import FileStep, same_content
from jujucore.fs import Folder, Kind, paths, syscalls
from jujucore.history.live_files import (
    is_hot_journal,
    is_in_wal_mode,
    is_open,
    is_wal_index,
    openers,
    side_files,
)
from jujucore.history.restoring import inverse
from jujucore.history.swapping import PLACEHOLDER, PLACEHOLDER_TARGET, Role, Swapper
from jujucore.history.syncing import sync_folder

#: How long a connection that has just opened the old main file gets to open the old side files.
_SETTLING_SECONDS: Final = 0.1


class DatabaseSwap:
    """`steps` are those of the database `main` in `folder`. Their new files are staged there."""

    def __init__(
        self,
        swapper: Swapper,
        folder: Folder,
        main: str,
        steps: Sequence[FileStep],
        *,
        is_revert: bool,
    ) -> None:
        self._role = Role.SET_ASIDE_IN_REVERT if is_revert else Role.SET_ASIDE
        self._swapper = swapper
        self._folder = folder
        self._disk = folder.disk
        self._steps = steps
        self._sides = [step for step in steps if step.path != main]
        # A main file that stays as it is has no step, and only makes way for the placeholder.
        no_step = FileStep(main, None, None, area=steps[0].area)
        self._main = next((step for step in steps if step.path == main), no_step)
        self._name = _name(self._main)

    def write(self, *, may_be_open: bool) -> bool:
        """False if a program has changed or opened the database, which then stays its own."""
        # A program notices a swap, even one that is taken back at once.
        if self._has_new_side_file() or not all(self._is_old(s, _name(s)) for s in self._steps):
            return False
        try:
            is_swapped = self._swap(may_be_open=may_be_open)
        except (FileExistsError, FileNotFoundError):
            is_swapped = False
        if not is_swapped:
            self._take_back()
            return False
        # While the old main file is there, a recovery may still need all the others.
        for old in ([self._main], self._sides):
            sync_folder(self._folder)
            for step in old:
                with suppress(FileNotFoundError):
                    self._disk.unlink(self._folder.handle, self._aside(step))
        return True

    def has_main_aside(self) -> bool:
        return self._folder.stat(self._aside(self._main)) is not None

    def clean_up(self) -> None:
        """Go back from a swap that has stopped half-way, or clear away what a whole one left."""
        is_closed = self._is_closed()
        if self.has_main_aside():
            is_half_way = is_closed or not self._folder.stat(self._name)
        else:
            is_half_way = is_closed and self._main.adds and self._main in self._steps
        if is_half_way:
            self._take_back()
        left = [step for step in (self._main, *self._sides) if self._folder.stat(self._aside(step))]
        for step in left:
            self._swapper.retire(self._folder, self._aside(step), step)
        if is_half_way or left:
            sync_folder(self._folder)  # Before a swap the other way begins.

    def _swap(self, *, may_be_open: bool) -> bool:
        self._close()
        if self._stays_open() and not (may_be_open and self._is_safe_beside_connections()):
            return False
        for step in self._sides:
            if step.before:
                self._rename(_name(step), self._aside(step))
        olds = (step for step in self._steps if step.before)
        if self._has_new_side_file() or not all(self._is_old(s, self._aside(s)) for s in olds):
            return False
        sync_folder(self._folder)
        for step in self._sides:
            if step.after:
                staged = self._swapper.name_for(step, Role.STAGED)
                self._folder.move(staged, self._folder, _name(step))
        sync_folder(self._folder)
        return self._open_new()

    def _close(self) -> None:
        """Set the main file aside, and put the placeholder at its path."""
        aside = self._aside(self._main)
        if self._main.before or self._main not in self._steps:
            if self._make_placeholder(aside) and self._folder.exchange(aside, self._name):
                sync_folder(self._folder)
                return
            self._rename(self._name, aside)
        self._close_empty_path()

    def _close_empty_path(self) -> None:
        # A power cut must not keep the placeholder and lose the rename that made way for it.
        sync_folder(self._folder)
        self._make_placeholder(self._name)
        sync_folder(self._folder)

    def _make_placeholder(self, name: str) -> bool:
        """False on a disk without links, where the main file's path is empty instead."""
        try:
            self._disk.symlink(self._folder.handle, name, PLACEHOLDER_TARGET)
        except OSError as error:
            if error.errno not in {*syscalls.UNSUPPORTED, errno.EPERM}:
                raise
            return False
        return True

    def _stays_open(self) -> bool:
        deadline = time.monotonic() + _SETTLING_SECONDS
        while is_open(self._folder, self._aside(self._main)):
            if time.monotonic() > deadline:
                return True
            time.sleep(0.005)
        return False

    def _is_safe_beside_connections(self) -> bool:
        """Whether those that have the old main file open will leave the new side files alone."""
        # Any of them would roll a hot journal back into the old main file, and delete it.
        journals = (s for s in self._sides if s.after and s.path.endswith("-journal"))
        staged = (self._swapper.name_for(step, Role.STAGED) for step in journals)
        if any(is_hot_journal(self._folder, name) for name in staged):
            return False
        old_main, log = self._aside(self._main), f"{self._name}-wal"
        if not (is_in_wal_mode(self._folder, old_main) or log in map(_name, self._sides)):
            return True
        # Each connection opens the log at its first query. One that has yet to would find the new.
        connections = openers(self._folder, old_main)
        return bool(connections) and connections <= openers(self._folder, log)

    def _open_new(self) -> bool:
        if self._main not in self._steps:
            self._open_old()
            return True
        step = attrs.evolve(self._main, before=PLACEHOLDER)
        if not self._is_closed():
            if step.after:
                staged = self._swapper.name_for(step, Role.STAGED)
                self._folder.move(staged, self._folder, self._name)
            return True
        if step.after:
            return self._swapper.replace(self._folder, step)
        if taken := self._swapper.take(self._folder, step):
            self._disk.unlink(self._folder.handle, taken)
        return taken is not None

    def _take_back(self) -> None:
        if self.has_main_aside() and not self._folder.stat(self._name):
            with suppress(FileExistsError):
                self._close_empty_path()
        # A recovery may have put the placeholder back just now.
        sync_folder(self._folder)
        for step in self._sides:
            is_set_aside = self._folder.stat(self._aside(step))
            if (is_set_aside or step.adds) and self._is_published(step):
                self._disk.unlink(self._folder.handle, _name(step))
                sync_folder(self._folder)
            if is_set_aside:
                self._swapper.put_back(self._folder, self._aside(step), step)
        sync_folder(self._folder)
        self._open_old()

    def _open_old(self) -> None:
        aside = self._aside(self._main)
        if not self._folder.stat(aside):
            if self._is_closed():
                self._disk.unlink(self._folder.handle, self._name)
        elif not self._is_closed():
            self._swapper.put_back(self._folder, aside, self._main)
        elif self._folder.exchange(aside, self._name):
            self._swapper.retire(self._folder, aside, self._main)
        else:
            self._rename(aside, self._name)

    def _is_closed(self) -> bool:
        return is_placeholder(self._folder, self._name)

    def _is_published(self, step: FileStep) -> bool:
        """Its content alone does not tell, since a program's new log may be just as empty."""
        if not step.after or self._folder.stat(self._swapper.name_for(step, Role.STAGED)):
            return False
        return same_content(self._swapper.look(self._folder, _name(step), step), step.after)

    def _is_old(self, step: FileStep, name: str) -> bool:
        now = self._swapper.look(self._folder, name, step)
        return same_content(now, step.before) or is_wal_index(step.path, now, step.before)

    def _has_new_side_file(self) -> bool:
        """A log that a program has begun since the plan would corrupt a restored database."""
        new = set(side_files(self._name)) - {_name(step) for step in self._sides if step.before}
        return any(map(self._folder.stat, new))

    def _aside(self, step: FileStep) -> str:
        return self._swapper.name_for(step, self._role)

    def _rename(self, old: str, new: str) -> None:
        self._disk.rename(self._folder.handle, old, self._folder.handle, new)


def clean_up_swaps(swapper: Swapper, folder: Folder, main: str, steps: Sequence[FileStep]) -> None:
    """Clean up after a swap of a database's steps, and after one that was to revert them."""
    swaps = [
        DatabaseSwap(swapper, folder, main, steps, is_revert=False),
        DatabaseSwap(swapper, folder, main, inverse(steps), is_revert=True),
    ]
    # A placeholder belongs to the one that has set the main file aside, if either has.
    for swap in sorted(swaps, key=DatabaseSwap.has_main_aside, reverse=True):
        swap.clean_up()


def is_placeholder(folder: Folder, name: str) -> bool:
    stat = folder.stat(name)
    is_link = stat is not None and stat.kind is Kind.SYMLINK
    return is_link and folder.disk.read_link(folder.handle, name) == PLACEHOLDER_TARGET


def _name(step: FileStep) -> str:
    return paths.split(step.path)[1]
