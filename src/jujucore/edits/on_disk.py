"""What is at a path right now, as steps see it. No cache is believed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import attrs

from jujucore.config import Limits
from jujucore.edits.steps import Meta, Node
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Folder, Kind, Stat, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.ids import hash_of, hash_of_chunks
from jujucore.messages import some_of


def node_at(fs: WorkspaceFS | Cursor, path: str, *, linked_ok: bool = False) -> Node | None:
    """Read and hash what is at a path that the rules allow."""
    stat = fs.peek(path)
    if stat is None:
        return None
    parent, name = paths.split(path)
    with os_errors(f"read {path}"), fs.folder(parent) as folder:
        return _read_node(folder, name, stat, fs.limits, linked_ok)


def read_file(cursor: Cursor, path: str) -> tuple[Node, bytes]:
    """Read a file once, and return its node and its content."""
    parent, name = paths.split(path)
    with os_errors(f"read {path}"), cursor.folder(parent) as folder, folder.file(name) as file:
        content, meta = file.read(), Meta.of(cursor.disk, file.handle)
    return Node(Kind.FILE, hash_of(content), len(content), meta), content


def may_be(node: Node | None, stat: Stat | None) -> bool:
    """Whether an entry with this stat can be the node. Only its hash can tell for certain."""
    if node is None or stat is None:
        return node is None and stat is None
    return stat.kind is node.kind and (node.kind is not Kind.FILE or stat.size == node.size)


def whatever_at(cursor: Cursor, path: str, like: Sequence[Node | None] = ()) -> Node | None:
    """Like `node_at`, but an unreadable entry is a special file, which equals no stored one.

    `like` has the nodes that it is expected to be. They may be past the limit, or known by stat.
    """
    parent, name = paths.split(path)
    with _unless_unreadable():
        if cursor.peek(path) is None:
            return None
        with os_errors(f"read {path}"), cursor.folder(parent) as folder:
            return whatever_in(folder, name, cursor.limits, like)
    return Node(Kind.SPECIAL)


def whatever_in(
    folder: Folder, name: str, limits: Limits, like: Sequence[Node | None] = ()
) -> Node | None:
    """Like `whatever_at`, for a name in a folder that is open."""
    with _unless_unreadable(), os_errors(f"read in {folder.path}"):
        if (stat := folder.stat(name)) is None:
            return None
        expected = [node for node in like if node]
        if known := next((node for node in expected if node.matches(stat)), None):
            meta = known.meta and attrs.evolve(known.meta, mode=stat.mode)
            return attrs.evolve(known, meta=meta)
        is_expected = any(node.is_hashed and node.size == stat.size for node in expected)
        # A crash between the two halves of a move leaves one file under both names.
        return _read_node(folder, name, stat, None if is_expected else limits, linked_ok=True)
    return Node(Kind.SPECIAL)


def _read_node(
    folder: Folder, name: str, stat: Stat, limits: Limits | None, linked_ok: bool
) -> Node:
    disk, path = folder.disk, paths.join(folder.path, name)
    if stat.kind is Kind.SPECIAL:
        raise paths.denied(path, paths.Denial.SPECIAL)
    if stat.kind is Kind.SYMLINK:
        target = disk.read_link(folder.handle, name)
        return Node(Kind.SYMLINK, hash_of(target), len(target))
    if stat.kind is Kind.DIRECTORY:
        with folder.folder(name) as inner:
            return Node(Kind.DIRECTORY, meta=Meta.of(disk, inner.handle))
    with folder.file(name, linked_ok=linked_ok) as file:
        what = f"JUJU must keep a copy of {path} for undo, and its size"
        if limits:
            limits.check("changeset_bytes", file.stat.size, what, ErrorCode.FILE_TOO_LARGE)
        file_hash = hash_of_chunks(file.chunks())
        return Node(Kind.FILE, file_hash, file.stat.size, Meta.of(disk, file.handle))


@contextmanager
def _unless_unreadable() -> Iterator[None]:
    try:
        yield
    except JujuError as error:
        is_closed = error.detail.get("errno") in ("EACCES", "EPERM")
        if not (is_closed or error.code in (ErrorCode.PATH_DENIED, ErrorCode.FILE_TOO_LARGE)):
            raise


@contextmanager
def content_at(
    fs: WorkspaceFS | Cursor, path: str, node: Node, *, linked_ok: bool = False
) -> Iterator[Iterable[bytes]]:
    """Open the chunks of what should be `node`. The caller checks them against its hash."""
    parent, name = paths.split(path)
    with os_errors(f"read {path}"), fs.folder(parent) as folder:
        if node.kind is Kind.SYMLINK:
            yield [fs.disk.read_link(folder.handle, name)]
        else:
            with folder.file(name, linked_ok=linked_ok) as file:
                yield file.chunks()


def read_content(fs: WorkspaceFS | Cursor, path: str, node: Node) -> bytes:
    with content_at(fs, path, node) as chunks:
        content = b"".join(chunks)
    if hash_of(content) != node.hash:
        raise drifted([path])
    return content


def names_in(fs: WorkspaceFS | Cursor, folder_path: str) -> list[str]:
    """The paths of all that a folder holds, hidden or not."""
    with os_errors(f"list {folder_path}"), fs.folder(folder_path) as folder:
        return [paths.join(folder_path, name) for name in sorted(folder.entries())]


def drifted(
    changed: list[str], since: str = "it was read", recovery: str | None = None
) -> JujuError:
    message = (
        f"These files have changed since {since}: {some_of(changed, 20)}. Nothing was written."
    )
    detail = {"paths": changed[:200]}
    return JujuError(ErrorCode.FILE_CHANGED, message, recovery=recovery, detail=detail)
