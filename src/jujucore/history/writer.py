"""Putting steps on disk, in an order that leaves every path before or after at any instant.

1. Stage each new content under a temporary name, and sync them in batches. A full disk usually
   shows here, while nothing visible has changed.
2. Remove what is in the way: a file where a folder is to be, or another spelling of a new name.
3. Make folders and publish files. `swapping.py` sees that this destroys no editor's save.
4. Remove the rest, so that a moved file is never missing from both places.
5. Give folders their modes, and sync every folder that was touched, once.

If another program changes a path meanwhile, the pass fails and is taken back, unless the path is
skippable (`skipping.py`). Those are written after all the others, and each database as a whole.
"""

import errno
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Final

from jujucore.edits.on_disk import drifted, may_be, whatever_at
from jujucore.edits.steps import FileStep, same_content
from jujucore.errors import JujuError, os_errors
from jujucore.fs import Folder, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history.database_swap import DatabaseSwap
from jujucore.history.git_files import is_object
from jujucore.history.leftovers import Leftovers, is_folder
from jujucore.history.live_files import databases_among
from jujucore.history.metadata import Metadata
from jujucore.history.read_only_folders import ReadOnlyFolders
from jujucore.history.restoring import UNFINISHED_FOLDER, under
from jujucore.history.skipping import Skipping
from jujucore.history.staging import Stager
from jujucore.history.stored import History
from jujucore.history.swapping import PATIENCE_SECONDS, Swapper
from jujucore.history.syncing import SyncBatch
from jujucore.tree.areas import Area

_OTHERS_WORK: Final = (errno.EEXIST, errno.ENOTEMPTY, errno.ENOENT)


class _Overtaken(Exception):
    """Somebody has saved the file at `path`, and their save is in place."""

    def __init__(self, path: str) -> None:
        self.path = path


class Writer:
    """One pass over the disk for one changeset. The steps are journaled, their contents stored."""

    def __init__(
        self, fs: WorkspaceFS, history: History, changeset_id: str, *, is_revert: bool = False
    ) -> None:
        #: The paths that may no longer be as they were.
        self.touched: set[str] = set()
        self._fs = fs
        self._disk = fs.disk
        self._history = history
        self._is_revert = is_revert
        # A move goes to and fro between two places, so each has a cursor of its own.
        self._sources, self._targets = Cursor(fs), Cursor(fs)
        self._swapper = Swapper(changeset_id, fs.limits)
        self._metadata = Metadata(fs.disk)
        self._read_only = ReadOnlyFolders(fs, history.store, changeset_id)
        self._skipping = Skipping()

    @property
    def skipped(self) -> set[str]:
        return self._skipping.skipped

    @property
    def warnings(self) -> list[str]:
        saves = (f"A save is kept as {path}." for path in self._swapper.copies)
        return [*self._metadata.warnings, *saves]

    def write(
        self,
        steps: Sequence[FileStep],
        skippable: Collection[str] = (),
        held_open: Collection[str] = (),
    ) -> None:
        self._skipping = Skipping(skippable, held_open)
        try:
            with self._sources, self._targets:
                self._write(steps)
        finally:
            self.touched |= self._read_only.opened
            self._history.progress = None

    def sync_all(self, steps: Sequence[FileStep]) -> None:
        """Sync every folder that the steps lie in, or make."""
        folders = (s.path for s in steps if any(n and n.is_folder for n in (s.before, s.after)))
        with self._targets:
            self._sync(paths.all_parents(step.path for step in steps).union(folders))

    def clean_up(self, steps: Sequence[FileStep]) -> None:
        Leftovers(self._swapper, steps).clear_away(self._fs, self._read_only)

    def _write(self, steps: Sequence[FileStep]) -> None:
        with self._read_only.made_writable({paths.split(step.path)[0] for step in steps}):
            staged = self._write_entries(steps)
        if self.skipped:
            self.clean_up([step for step in steps if step.path in self.skipped])
        restored = [s for s in steps if s.after and s.after.is_folder and s.after.meta]
        for step in sorted(restored, key=lambda step: step.path, reverse=True):
            if step.path not in self.skipped:
                with self._skipping.attempt(step):
                    self._restore_folder(step)
        changed = [*staged, *(step.path for step in steps)]
        self._sync({paths.split(path)[0] for path in changed} | {step.path for step in restored})

    def _write_entries(self, steps: Sequence[FileStep]) -> Iterable[str]:
        """Write all but the folders' modes, and return the paths that the files came from."""
        skipping = self._skipping
        additions = sorted((s for s in steps if s.after and not _only_sets_meta(s)), key=_order)
        removals = sorted((s for s in steps if s.removes), key=lambda s: s.path, reverse=True)
        new_names = {paths.folded_path(step.path) for step in additions if step.adds}
        blocking = under(new_names, (step.path for step in removals))
        in_the_way = [step for step in removals if step.path in blocking]
        leaving = {step.path: step for step in removals if step.path not in blocking}
        # Half of a move, or of a change from file to folder, cannot stand alone.
        moves = ((step.path, step.moved_from) for step in steps if step.moved_from)
        skipping.skippable -= blocking.union(*moves)

        stager = Stager(self._sources, self._targets, self._history, self._swapper, self._metadata)
        staged = stager.stage_all(additions, leaving, skipping)
        if skipping.held_open:
            # A file that is in use shows that soon, and then stays with its program.
            time.sleep(PATIENCE_SECONDS)
        # What follows the slow part must not go into a folder that has been moved meanwhile.
        self._sources.close()
        self._targets.close()
        with self._giving_back_open_files():
            self._write_required(in_the_way, additions, leaving, staged)
        if skippable := [s for s in (*additions, *leaving.values()) if skipping.allows(s)]:
            self._write_skippable(skippable, staged)
            skipping.skipped -= self._gone_anyway(leaving)
        for step in filter(_only_sets_meta, steps):
            with skipping.attempt(step):
                self._set_meta_in_place(step)
        return staged.values()

    def _write_required(
        self,
        in_the_way: Sequence[FileStep],
        additions: Sequence[FileStep],
        leaving: dict[str, FileStep],
        staged: Mapping[str, str],
    ) -> None:
        """Write what cannot be skipped, and make all new folders."""
        for step in in_the_way:
            self._remove(step)
        for step in additions:
            if not _is_of_a_folder(step):
                if not self._skipping.allows(step):
                    self._publish(step, staged[step.path], leaving.pop(staged[step.path], None))
            elif step.adds:
                with self._skipping.attempt(step):
                    self._make_folder(step)
        for step in leaving.values():
            if not self._skipping.allows(step):
                self._remove(step)

    def _write_skippable(self, steps: Sequence[FileStep], staged: Mapping[str, str]) -> None:
        # Restored source may restart a server, which is then to find its databases ready.
        databases = databases_among(self._fs, steps)
        for main, database in databases.items():
            with self._skipping.attempt(*database):
                self._swap_database(main, database, staged)
        done = self.skipped.union(step.path for each in databases.values() for step in each)
        for step in (step for step in steps if step.path not in done):
            with self._skipping.attempt(step):
                if step.path in self._skipping.held_open:
                    self._check_content(step)
                if not step.after:
                    self._remove(step)
                elif not step.after.is_folder:
                    self._publish(step, staged[step.path], None)

    def _swap_database(
        self, main: str, steps: Sequence[FileStep], staged: Mapping[str, str]
    ) -> None:
        names, parent = [step.path for step in steps], paths.split(main)[0]
        if not self.skipped.isdisjoint(names):
            raise drifted(names)
        with os_errors(f"write {names[0]}"), self._targets.folder(parent) as folder:
            for home, name in (paths.split(staged[step.path]) for step in steps if step.after):
                if home != parent:
                    with self._sources.folder(home) as origin:
                        origin.move(name, folder, name)
            self.touched.update(names)
            swap = DatabaseSwap(self._swapper, folder, main, steps, is_revert=self._is_revert)
            if not swap.write(may_be_open=main in self._skipping.held_open):
                self.touched.difference_update(names)
                raise drifted(names)

    def _gone_anyway(self, leaving: Mapping[str, FileStep]) -> set[str]:
        """The skipped removals that another program has done."""
        self._sources.close()  # That program may have replaced the folder too.
        removed = leaving.keys() - self.skipped
        return {
            path
            for path in self.skipped.intersection(leaving)
            if not (removed.isdisjoint(paths.parents(path)) and self._sources.peek(path))
        }

    @contextmanager
    def _giving_back_open_files(self) -> Iterator[None]:
        """If the block fails, programs get their open files back. A recovery does the rest."""
        try:
            yield
        except BaseException:
            while self._swapper.still_open:
                path, (held, step) = self._swapper.still_open.popitem()
                with (
                    suppress(OSError, JujuError),
                    self._targets.folder(paths.split(path)[0]) as folder,
                ):
                    if self._swapper.give_back(folder, held, step):
                        self.touched.discard(path)
            raise
        self._delete_open_files(paths.ROOT)

    def _delete_open_files(self, top: str) -> None:
        still_open = self._swapper.still_open
        for path in [path for path in still_open if paths.is_within(path, top)]:
            with os_errors(f"delete {path}"), self._targets.folder(paths.split(path)[0]) as folder:
                self._disk.unlink(folder.handle, still_open.pop(path)[0])

    def _set_meta_in_place(self, step: FileStep) -> None:
        parent, name = paths.split(step.path)
        with (
            os_errors(f"restore {step.path}"),
            self._targets.folder(parent) as folder,
            folder.file(name, linked_ok=True) as file,
            self._touching(step),
        ):
            self._metadata.set(file.handle, step)
            self._disk.sync_file(file.handle)

    def _publish(self, step: FileStep, staged: str, source: FileStep | None) -> None:
        if replaced := source or (None if step.adds else step):
            self._check_unchanged(replaced)
        (from_path, from_name), (to_path, to_name) = paths.split(staged), paths.split(step.path)
        with (
            os_errors(f"write {step.path}"),
            self._sources.folder(from_path) as origin,
            self._targets.folder(to_path) as target,
            self._touching(step, source),
        ):
            if source:
                origin.move(self._take(origin, source), target, to_name)
            elif step.adds:
                origin.move(from_name, target, to_name)
            elif not self._swapper.replace(target, step, self._skipping.if_open(step)):
                raise _Overtaken(step.path)

    def _make_folder(self, step: FileStep) -> None:
        assert step.after
        parent, name = paths.split(step.path)
        # Its own mode comes last, since that may not let us write inside.
        mode = UNFINISHED_FOLDER if step.after.meta else 0o777
        with (
            os_errors(f"make {step.path}"),
            self._targets.folder(parent) as folder,
            self._touching(step),
        ):
            try:
                self._disk.mkdir(folder.handle, name, mode)
            except FileExistsError:
                if not (self._skipping.allows(step) and self._is_folder(step.path)):
                    raise

    def _restore_folder(self, step: FileStep) -> None:
        if step.before and step.before.meta and not step.before.meta.mode & stat.S_IRUSR:
            parent, name = paths.split(step.path)
            with os_errors(f"restore {step.path}"), self._targets.folder(parent) as folder:
                self.touched.add(step.path)
                self._disk.set_folder_mode(folder.handle, name, UNFINISHED_FOLDER)
        with os_errors(f"restore {step.path}"), self._targets.folder(step.path) as folder:
            self.touched.add(step.path)
            self._metadata.set(folder.handle, step)

    def _remove(self, step: FileStep) -> None:
        assert step.before
        self._check_unchanged(step)
        parent, name = paths.split(step.path)
        with (
            os_errors(f"delete {step.path}"),
            self._sources.folder(parent) as folder,
            self._touching(step),
        ):
            if step.before.is_folder:
                self._delete_open_files(step.path)
                self._disk.rmdir(folder.handle, name)
            else:
                taken = self._take(folder, step)
                self._swapper.discard(folder, taken, step, self._skipping.if_open(step))

    def _take(self, folder: Folder, step: FileStep) -> str:
        if taken := self._swapper.take(folder, step, self._skipping.if_open(step)):
            return taken
        raise _Overtaken(step.path)

    def _check_unchanged(self, step: FileStep) -> None:
        """Refuse a save that the stat shows, which then never leaves its path."""
        if not may_be(step.before, self._sources.peek(step.path)):
            raise drifted([step.path], "the change began")

    def _check_content(self, step: FileStep) -> None:
        """A program that has the file open would notice a swap, even one that is taken back."""
        if not same_content(whatever_at(self._sources, step.path, [step.before]), step.before):
            raise drifted([step.path], "the change began")

    @contextmanager
    def _touching(self, step: FileStep, source: FileStep | None = None) -> Iterator[None]:
        """Count the paths as touched even if the call fails, unless another writer stopped it."""
        new = {each.path for each in (step, source) if each} - self.touched
        self.touched |= new
        try:
            yield
        except (OSError, _Overtaken) as error:
            if isinstance(error, OSError) and error.errno not in _OTHERS_WORK:
                raise
            self.touched -= new
            changed = [error.path] if isinstance(error, _Overtaken) else [step.path]
            recovery = None
            if copies := self._swapper.copies:
                recovery = f"What it held just before is kept as {copies[-1]}. Compare the two."
            raise drifted(changed, "the change began", recovery) from None

    def _sync(self, folders: set[str]) -> None:
        with SyncBatch() as batch:
            for path in filter(self._is_folder, sorted(folders, reverse=True)):
                with os_errors(f"sync the folder {path}"), suppress(FileNotFoundError):
                    batch.add_folder(self._targets.folder(path))

    def _is_folder(self, path: str) -> bool:
        return is_folder(self._targets, path)


def _order(step: FileStep) -> tuple[bool, str]:
    """Folders come before what they hold, and git's objects before the refs that name them."""
    is_folder = step.after is not None and step.after.is_folder
    return step.area is Area.GIT and not (is_folder or is_object(step)), step.path


def _is_of_a_folder(step: FileStep) -> bool:
    node = step.after or step.before
    return node is not None and node.is_folder


def _only_sets_meta(step: FileStep) -> bool:
    """A file past the quota is not copied for the sake of its mode."""
    is_large = step.after is not None and step.after.is_known_by_stat and bool(step.after.meta)
    return is_large and same_content(step.before, step.after)
