"""Making each new file ready under a temporary name, so that one rename can put it in place."""

from collections.abc import Mapping, Sequence

import attrs

from jujucore.edits.steps import FileStep, Node
from jujucore.errors import os_errors
from jujucore.fs import Folder, Kind, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.disk import Handle
from jujucore.history.bytecode import Bytecode
from jujucore.history.metadata import Metadata
from jujucore.history.progress import Progress
from jujucore.history.skipping import Skipping
from jujucore.history.stored import History
from jujucore.history.swapping import Role, Swapper
from jujucore.history.syncing import SyncBatch


@attrs.define
class Stager:
    _sources: Cursor
    _targets: Cursor
    _history: History
    _swapper: Swapper
    _metadata: Metadata
    _bytecode: Bytecode = attrs.Factory(lambda self: Bytecode(self._targets), takes_self=True)

    def stage_all(
        self, additions: Sequence[FileStep], leaving: Mapping[str, FileStep], skipping: Skipping
    ) -> dict[str, str]:
        """For each file's path, return that of a synced file that is ready to be renamed to it.

        A file that only moves is ready where it is, at one of the `leaving` paths.
        """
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
                    with skipping.attempt(step):
                        staged[step.path] = self._stage(step, home, leaving, batch)
                elif step.adds:
                    homes[step.path] = home
        return staged

    def _stage(
        self, step: FileStep, home: str, leaving: Mapping[str, FileStep], batch: SyncBatch
    ) -> str:
        assert step.after
        name = self._swapper.name_for(step, Role.STAGED)
        with os_errors(f"write {step.path}"), self._targets.folder(home) as folder:
            source = leaving.get(step.moved_from or "")
            if source and step.adds and self._ready_to_move(source, step, folder):
                return source.path
            if step.after.kind is Kind.SYMLINK:
                folder.disk.symlink(folder.handle, name, self._history.blobs.read(step.after.hash))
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
        self._metadata.set(file.handle, step)
        if node.is_known_by_stat:
            folder.disk.set_mtime(file.handle, node.mtime_ns)
        else:
            self._outdate_bytecode(step.path, file.handle)

    def _link_back(self, folder: Folder, name: str, step: FileStep, node: Node) -> bool:
        if not (node.is_known_by_stat and self._history.large_files.link_back(node, folder, name)):
            return False
        with folder.file(name, linked_ok=True) as file:
            self._metadata.set(file.handle, step)
        return True

    def _ready_to_move(self, source: FileStep, step: FileStep, home: Folder) -> bool:
        """Sync a file that only moves, if one rename can move it and so keep its inode."""
        if source.before != step.after or not step.after or step.after.kind is not Kind.FILE:
            return False
        parent, name = paths.split(source.path)
        with self._sources.folder(parent) as folder, folder.file(name, linked_ok=True) as file:
            if file.stat.device != home.disk.fstat(home.handle).device:
                return False
            if file.stat.links == 1:
                self._outdate_bytecode(step.path, file.handle)
            home.disk.sync_file(file.handle)
        return True

    def _outdate_bytecode(self, path: str, handle: Handle) -> None:
        disk = self._targets.disk
        if mtime_ns := self._bytecode.safe_mtime(path, disk.fstat(handle)):
            disk.set_mtime(handle, mtime_ns)
