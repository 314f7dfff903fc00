"""Copying files into the content store for a checkpoint, within its budgets."""

import time
from typing import Final

from jujucore.edits.on_disk import node_at, read_content
from jujucore.edits.steps import Meta, Node
from jujucore.errors import JujuError, os_errors
from jujucore.fs import Kind, Stat, WorkspaceFS, paths
from jujucore.history.blobs import Blobs
from jujucore.ids import hash_of
from jujucore.secrets import Secrets

#: Reasons to leave a file out that say nothing about the file itself.
NO_ROOM: Final = "past the limit historyBytes"
NO_TIME: Final = "past the limit checkpointMs"

_BATCH_BYTES: Final = 2 * 1024 * 1024


class Capturer:
    def __init__(self, fs: WorkspaceFS, contents: Blobs, secrets: Secrets, room: int) -> None:
        #: For each reason, the paths that it kept out.
        self.left_out: dict[str, list[str]] = {}
        self.has_stored = False
        self._fs = fs
        self._contents = contents
        self._secrets = secrets
        self._room = room
        self._deadline = time.monotonic() + fs.limits.checkpoint_ms / 1000
        self._batch: dict[str, bytes] = {}
        self._batch_bytes = 0

    def capture(self, path: str, stat: Stat, *, is_new: bool = False) -> Node | None:
        """What is there, with its content on the way to the store; None if it is left out."""
        if reason := self._refusal(stat):
            self.leave_out(path, reason)
            return None
        try:
            node, content = self._read(path, stat)
        except JujuError:
            self.leave_out(path, "unreadable")
            return None
        # A file that was there already stays undoable, even if it has a key written into it.
        holds_key = is_new and any(key in content for key in self._secrets.keys)
        if holds_key or (node and node.hash in self._secrets.hashes):
            self.leave_out(path, "a copy of a secret file")
            return None
        if node and node.hash:
            self._batch[node.hash] = content
            self._room -= len(content)
            self._batch_bytes += len(content)
            if self._batch_bytes > _BATCH_BYTES:
                self.flush()
        return node

    def leave_out(self, path: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(path)

    def flush(self) -> None:
        self.has_stored |= self._contents.put_all(self._batch)
        self._batch, self._batch_bytes = {}, 0

    def _refusal(self, stat: Stat) -> str | None:
        if stat.kind is Kind.SPECIAL or (stat.kind is Kind.FILE and stat.links > 1):
            return "special or hard-linked"
        if stat.kind is Kind.DIRECTORY:
            return None
        if stat.size > self._fs.limits.checkpoint_file_bytes:
            return "past the limit checkpointFileBytes"
        if stat.size > self._room:
            return NO_ROOM
        return NO_TIME if time.monotonic() > self._deadline else None

    def _read(self, path: str, stat: Stat) -> tuple[Node | None, bytes]:
        if stat.kind is not Kind.FILE:
            node = node_at(self._fs, path)
            return node, read_content(self._fs, path, node) if node and node.hash else b""
        parent, name = paths.split(path)
        with (
            os_errors(f"read {path}"),
            self._fs.folder(parent) as folder,
            folder.file(name) as file,
        ):
            self._fs.limits.check("checkpoint_file_bytes", file.stat.size, path)
            content, meta = file.read(), Meta.of(self._fs.disk, file.handle)
        return Node(Kind.FILE, hash_of(content), len(content), meta), content
