"""Putting steps on disk, in an order that leaves every path before or after at any instant.

1. Stage each new content under a temporary name, and sync them in batches. A full disk usually
   shows here, while nothing visible has changed.
2. Remove what is in the way: a file where a folder is to be, or another spelling of a new name.
3. Make folders and publish files. `swapping.py` sees that this destroys no editor's save.
4. Remove the rest, so that a moved file is never missing from both places.
5. Give folders their modes, and sync every folder that was touched, once.

If another program changes a path meanwhile, the pass fails and is taken back. That cannot work
beside a dev server, which builds on each file as soon as it is there. So an undo or a rewind can
make paths optional: they come after all that can still fail, and one that has changed is skipped.
"""

import errno
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Final

from jujucore.edits.on_disk import drifted, may_be, whatever_at
from jujucore.edits.steps import FileStep, Meta, Node, same_content
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Folder, Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.disk import Handle
from jujucore.history.bytecode import Bytecode
from jujucore.history.git_files import is_object
from jujucore.history.live_files import by_database, main_file, side_files
from jujucore.history.progress import Progress
from jujucore.history.read_only_folders import ReadOnlyFolders
from jujucore.history.stored import History
from jujucore.history.swapping import PATIENCE_SECONDS, Role, Swapper
from jujucore.history.syncing import SyncBatch
from jujucore.tree.areas import Area

#: The mode of a folder that is made again, until it gets its own.
UNFINISHED_FOLDER: Final = 0o700

_OTHERS_WORK: Final = (errno.EEXIST, errno.ENOTEMPTY, errno.ENOENT)
_GONE: Final = ("ENOENT", "ENOTDIR")


class _Overtaken(Exception):
    """Somebody has saved the file at `path`, and their save is in place."""

    def __init__(self, path: str) -> None:
        self.path = path


class Writer:
    """One pass over the disk for one changeset. The steps are journaled, their contents stored."""

    def __init__(self, fs: WorkspaceFS, history: History, changeset_id: str) -> None:
        #: The optional paths that others have changed meanwhile, and that were not written.
        self.skipped: set[str] = set()
        self._optional: set[str] = set()
        #: The paths that may no longer be as they were.
        self.touched: set[str] = set()
        self.warnings: list[str] = []
        # A move goes to and fro between two places, so each has a cursor of its own.
        self._sources, self._targets = Cursor(fs), Cursor(fs)
        self._disk = fs.disk
        self._history = history
        self._swapper = Swapper(changeset_id, fs.limits)
        self._bytecode = Bytecode(self._targets)
        self._read_only = ReadOnlyFolders(fs, history.store, changeset_id)

    def write(
        self,
        steps: Sequence[FileStep],
        optional: Collection[str] = (),
        held_open: Collection[str] = (),
    ) -> None:
        """`held_open` has the paths that a program is known to have open for writing."""
        self._optional = set(optional)
        try:
            with self._sources, self._targets:
                self._write(steps, held_open)
        finally:
            self.touched |= self._read_only.opened
            self._history.progress = None

    def _write(self, steps: Sequence[FileStep], held_open: Collection[str]) -> None:
        with self._read_only.made_writable({paths.split(step.path)[0] for step in steps}):
            staged = self._write_entries(steps, held_open)
        if self.skipped:
            self.clean_up([step for step in steps if step.path in self.skipped])
            self.warnings += (f"A save is kept as {path}." for path in self._swapper.copies)
        restored = [s for s in steps if s.after and s.after.is_folder and s.after.meta]
        for step in sorted(restored, key=lambda step: step.path, reverse=True):
            if step.path not in self.skipped:
                with self._skipping(step):
                    self._restore_folder(step)
        changed = [*staged, *(step.path for step in steps)]
        self._sync({paths.split(path)[0] for path in changed} | {step.path for step in restored})

    def _write_entries(
        self, steps: Sequence[FileStep], held_open: Collection[str]
    ) -> Iterable[str]:
        """Write all but the folders' modes, and return the paths that the files came from."""
        in_place = [step for step in steps if _only_sets_meta(step)]
        additions = sorted((s for s in steps if s.after and not _only_sets_meta(s)), key=_order)
        removals = sorted((s for s in steps if s.removes), key=lambda s: s.path, reverse=True)
        new_names = {paths.folded_path(step.path) for step in additions if step.adds}
        blocking = under(new_names, (step.path for step in removals))
        in_the_way = [step for step in removals if step.path in blocking]
        leaving = {step.path: step for step in removals if step.path not in blocking}
        # Half of a move, or of a change from file to folder, cannot stand alone.
        self._optional -= blocking.union(*((s.path, s.moved_from) for s in steps if s.moved_from))

        staged = self._stage_all(additions, leaving)
        if watched := self._optional.intersection(held_open):
            # A file that is in use shows that soon, and then stays with its program.
            time.sleep(PATIENCE_SECONDS)
        self._swapper.must_be_closed = self._optional - watched
        # What follows the slow part must not go into a folder that has been moved meanwhile.
        self._sources.close()
        self._targets.close()
        with self._all_or_none():
            self._write_required(in_the_way, additions, leaving, staged)
        optional = [s for s in (*additions, *leaving.values()) if s.path in self._optional]
        for group in by_database(step for step in optional if not _is_of_a_folder(step)):
            with self._skipping(*group):
                self._write_together(group, staged, watched)
        for step in optional:
            if _is_of_a_folder(step) and not step.after:
                with self._skipping(step):
                    self._remove(step)
        for step in in_place:
            with self._skipping(step):
                self._set_meta_in_place(step)
        if self.skipped:
            self.skipped -= self._gone_anyway(leaving)
        return staged.values()

    def _gone_anyway(self, leaving: Mapping[str, FileStep]) -> set[str]:
        """The skipped removals that another program has done."""
        removed = leaving.keys() - self.skipped
        return {
            path
            for path in self.skipped.intersection(leaving)
            if not (removed.isdisjoint(paths.parents(path)) and self._sources.peek(path))
        }

    def _write_required(
        self,
        in_the_way: Sequence[FileStep],
        additions: Sequence[FileStep],
        leaving: dict[str, FileStep],
        staged: Mapping[str, str],
    ) -> None:
        """Write what is not optional, and make all new folders."""
        for step in in_the_way:
            self._remove(step)
        for step in additions:
            if not _is_of_a_folder(step):
                if step.path not in self._optional:
                    self._publish(step, staged[step.path], leaving.pop(staged[step.path], None))
            elif step.adds:
                with self._skipping(step):
                    self._make_folder(step)
        for step in leaving.values():
            if step.path not in self._optional:
                self._remove(step)

    def _write_together(
        self, group: Sequence[FileStep], staged: Mapping[str, str], watched: set[str]
    ) -> None:
        """Write one optional file, or all files of one database."""
        names = [step.path for step in group]
        if not self.skipped.isdisjoint(names) or self._has_new_side_file(group):
            raise drifted(names)
        if len(group) > 1 or not watched.isdisjoint(names):
            # Its program would notice a swap, even one that is taken back at once.
            for step in group:
                if not same_content(
                    whatever_at(self._sources, step.path, [step.before]), step.before
                ):
                    raise drifted(names)
            self._swapper.to_keep.update(names)
        with self._all_or_none(), ExitStack() as added:
            # The main file is last, since checking what came out of its place takes longest.
            for step in sorted(
                group, key=lambda step: (main_file(step.path) == step.path, step.path)
            ):
                if step.after:
                    self._publish(step, staged[step.path], None)
                else:
                    self._remove(step)
                if step.adds:
                    added.callback(self._remove_again, step)
            added.pop_all()

    def _has_new_side_file(self, group: Sequence[FileStep]) -> bool:
        """A log that a program has begun since the plan would corrupt a restored database."""
        planned = {step.path for step in group}
        unplanned = (path for path in side_files(group[0].path) if path not in planned)
        return any(step.before for step in group) and any(map(self._sources.peek, unplanned))

    def _remove_again(self, added: FileStep) -> None:
        self._remove(FileStep(added.path, added.after, None, area=added.area))
        self.touched.discard(added.path)

    @contextmanager
    def _skipping(self, *group: FileStep) -> Iterator[None]:
        """Go on if these steps are optional, and another program's work stops them."""
        try:
            yield
        except JujuError as error:
            is_overtaken = (
                error.code is ErrorCode.FILE_CHANGED or error.detail.get("errno") in _GONE
            )
            if not (is_overtaken and self._optional.issuperset(step.path for step in group)):
                raise
            self.skipped.update(left := [s.path for s in group if s.path not in self.touched])
            if 0 < len(left) < len(group):
                self.warnings.append(
                    f"A program wrote to {main_file(left[0])} half-way, so its files may not fit"
                    " together. Stop that program, and rewind to a point of your choice."
                )

    @contextmanager
    def _all_or_none(self) -> Iterator[None]:
        """If the block fails, the old files that were kept go back. A recovery does the rest."""
        try:
            yield
        except BaseException:
            while self._swapper.kept:
                path, (held, step) = self._swapper.kept.popitem()
                with (
                    suppress(OSError, JujuError),
                    self._targets.folder(paths.split(path)[0]) as folder,
                ):
                    if self._swapper.give_back(folder, held, step):
                        self.touched.discard(path)
            raise
        self._delete_kept(paths.ROOT)

    def sync_all(self, steps: Sequence[FileStep]) -> None:
        """Sync every folder that the steps lie in, or make."""
        folders = (s.path for s in steps if any(n and n.is_folder for n in (s.before, s.after)))
        with self._targets:
            self._sync(_folders_above(steps).union(folders))

    def clean_up(self, steps: Sequence[FileStep]) -> None:
        """Clear away the changeset's temporary files, whichever process made them."""
        by_folder: dict[str, list[FileStep]] = {path: [] for path in _folders_above(steps)}
        for step in steps:
            by_folder[paths.split(step.path)[0]].append(step)
        self._read_only.restore_modes()
        with self._targets:
            for path in filter(self._is_folder, sorted(by_folder)):
                with (
                    os_errors(f"clean up in {path}"),
                    suppress(FileNotFoundError),
                    self._targets.folder(path) as folder,
                ):
                    if self._swapper.left_in(folder):
                        with self._read_only.made_writable([path]):
                            self._swapper.clean_up(folder, by_folder[path])

    def _stage_all(
        self, additions: Sequence[FileStep], leaving: dict[str, FileStep]
    ) -> dict[str, str]:
        """For each file's path, return that of a synced file that is ready to be renamed to it."""
        # For each new folder, the nearest one above it that exists already.
        homes: dict[str, str] = {}
        staged = {}
        done, total = 0, sum(step.after.size for step in additions if step.after)
        with SyncBatch() as batch:
            for step in additions:
                assert step.after
                self._history.progress = Progress("Writing the files", done, total)
                done += step.after.size
                parent = paths.split(step.path)[0]
                home = homes.get(parent, parent) if step.adds else parent
                if not step.after.is_folder:
                    with self._skipping(step):
                        staged[step.path] = self._stage(step, home, leaving, batch)
                elif step.adds:
                    homes[step.path] = home
        return staged

    def _stage(
        self, step: FileStep, home: str, leaving: dict[str, FileStep], batch: SyncBatch
    ) -> str:
        assert step.after
        name = self._swapper.name_for(step, Role.STAGED)
        with os_errors(f"write {step.path}"), self._targets.folder(home) as folder:
            source = leaving.get(step.moved_from or "")
            if source and step.adds and self._ready_to_move(source, step, folder):
                return source.path
            if step.after.kind is Kind.SYMLINK:
                self._disk.symlink(folder.handle, name, self._history.blobs.read(step.after.hash))
            elif not self._link_back(folder, name, step, step.after):
                self._stage_file(folder, name, step, step.after, batch)
        return paths.join(home, name)

    def _stage_file(
        self, folder: Folder, name: str, step: FileStep, node: Node, batch: SyncBatch
    ) -> None:
        # Until it has its own mode, a private file's content must not be open to others.
        mode = 0o600 if node.meta else 0o777 if node.executable else 0o666
        batch.add_file(file := folder.create(name, mode), step.path)
        file.write(self._history.chunks(node))
        if node.meta:
            self._set_meta(file.handle, node.meta, step)
        if node.is_known_by_stat:
            self._disk.set_mtime(file.handle, node.mtime_ns)
        else:
            self._outdate_bytecode(step.path, file.handle)

    def _link_back(self, folder: Folder, name: str, step: FileStep, node: Node) -> bool:
        if not (node.is_known_by_stat and self._history.large_files.link_back(node, folder, name)):
            return False
        with folder.file(name, linked_ok=True) as file:
            if node.meta:
                self._set_meta(file.handle, node.meta, step)
        return True

    def _set_meta_in_place(self, step: FileStep) -> None:
        assert step.after
        assert step.after.meta
        parent, name = paths.split(step.path)
        with (
            os_errors(f"restore {step.path}"),
            self._targets.folder(parent) as folder,
            folder.file(name, linked_ok=True) as file,
            self._touching(step),
        ):
            self._set_meta(file.handle, step.after.meta, step)
            self._disk.sync_file(file.handle)

    def _ready_to_move(self, source: FileStep, step: FileStep, home: Folder) -> bool:
        """Sync a file that only moves, if one rename can move it and so keep its inode."""
        if source.before != step.after or not step.after or step.after.kind is not Kind.FILE:
            return False
        parent, name = paths.split(source.path)
        with self._sources.folder(parent) as folder, folder.file(name, linked_ok=True) as file:
            if file.stat.device != self._disk.fstat(home.handle).device:
                return False
            if file.stat.links == 1:
                self._outdate_bytecode(step.path, file.handle)
            self._disk.sync_file(file.handle)
        return True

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
            elif not self._swapper.replace(target, step):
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
                if step.path not in self._optional or not self._is_folder(step.path):
                    raise

    def _restore_folder(self, step: FileStep) -> None:
        assert step.after
        assert step.after.meta
        if step.before and step.before.meta and not step.before.meta.mode & stat.S_IRUSR:
            parent, name = paths.split(step.path)
            with os_errors(f"restore {step.path}"), self._targets.folder(parent) as folder:
                self.touched.add(step.path)
                self._disk.set_folder_mode(folder.handle, name, UNFINISHED_FOLDER)
        with os_errors(f"restore {step.path}"), self._targets.folder(step.path) as folder:
            self.touched.add(step.path)
            self._set_meta(folder.handle, step.after.meta, step)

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
                self._delete_kept(step.path)
                self._disk.rmdir(folder.handle, name)
            else:
                self._swapper.discard(folder, self._take(folder, step), step)

    def _delete_kept(self, top: str) -> None:
        kept = self._swapper.kept
        for path in [path for path in kept if paths.is_within(path, top)]:
            with os_errors(f"delete {path}"), self._targets.folder(paths.split(path)[0]) as folder:
                self._disk.unlink(folder.handle, kept.pop(path)[0])

    def _take(self, folder: Folder, step: FileStep) -> str:
        if taken := self._swapper.take(folder, step):
            return taken
        raise _Overtaken(step.path)

    def _check_unchanged(self, step: FileStep) -> None:
        """Refuse a save that the stat shows, which then never leaves its path."""
        if not may_be(step.before, self._sources.peek(step.path)):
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

    def _set_meta(self, handle: Handle, meta: Meta, step: FileStep) -> None:
        """Set the metadata. The owner comes first, as changing it clears the set-user-id bit."""
        now, mode = Meta.of(self._disk, handle), meta.mode
        if (now.uid, now.gid) != (meta.uid, meta.gid):
            try:
                self._disk.set_owner(handle, meta.uid, meta.gid)
            except PermissionError as error:
                # To refuse here would leave a deleted file gone for good.
                if not step.adds:
                    raise PermissionError(error.errno, "its owner could not be kept") from None
                self.warnings.append(f"{step.path} is now yours: its owner could not be kept.")
                mode &= ~(stat.S_ISUID | stat.S_ISGID)
        has, wants = dict(now.xattrs), dict(meta.xattrs)
        for name in sorted({*has, *wants}):
            if has.get(name) != wants.get(name):
                try:
                    self._disk.set_xattr(handle, name, wants.get(name))
                except OSError:
                    # The system gives a new file its security labels, and may not let us choose.
                    if not name.startswith(("security.", "com.apple.provenance")):
                        raise
        if now != meta:
            self._disk.set_mode(handle, mode)

    def _outdate_bytecode(self, path: str, handle: Handle) -> None:
        if mtime_ns := self._bytecode.safe_mtime(path, self._disk.fstat(handle)):
            self._disk.set_mtime(handle, mtime_ns)

    def _sync(self, folders: set[str]) -> None:
        with SyncBatch() as batch:
            for path in filter(self._is_folder, sorted(folders, reverse=True)):
                with os_errors(f"sync the folder {path}"), suppress(FileNotFoundError):
                    batch.add_folder(self._targets.folder(path))

    def _is_folder(self, path: str) -> bool:
        """Whether it is a folder, in any letter case, since a recovery may find either."""
        found = self._targets.peek(self._targets.holder_of(path) or path)
        return found is not None and found.kind is Kind.DIRECTORY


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


def _folders_above(steps: Iterable[FileStep]) -> set[str]:
    return paths.all_parents(step.path for step in steps)


def under(folded_names: set[str], candidates: Iterable[str]) -> set[str]:
    """Those of the paths that a disk which ignores case takes for one of the names, or below it."""
    known = {paths.ROOT: False} | dict.fromkeys(folded_names, True)
    found = set()
    for path in candidates:
        unknown, folded = [], paths.folded_path(path)
        while folded not in known:
            unknown.append(folded)
            folded = paths.split(folded)[0]
        known.update(dict.fromkeys(unknown, known[folded]))
        if known[folded]:
            found.add(path)
    return found
