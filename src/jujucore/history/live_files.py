"""What recording and restoring must mind beside running programs: open files, and databases."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Final

from jujucore.edits.steps import FileStep, Node
from jujucore.errors import JujuError
from jujucore.fs import Folder, Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.descriptors import SMALLEST_PAGE
from jujucore.history.head import Head
from jujucore.messages import some_of

_SIDE_FILES: Final = ("-wal", "-shm", "-journal")
_SIDE_FILE: Final = re.compile(rf"(?:{'|'.join(_SIDE_FILES)})\Z")
_LONGEST_NAME: Final = 255
_DATABASE: Final = re.compile(r"\.(?:db|sqlite)3?\Z")
_HEADER: Final = b"SQLite format 3\0"
_WAL_INDEX_BLOCK: Final = 32 * 1024
_LOG: Final = re.compile(r"(?:\.log(?:\.[-\d]+)?(?:\.gz)?|(?:\A|/)nohup\.out)\Z")


def database_files(path: str, *known: Collection[str] | Head) -> list[str]:
    """The known files of the SQLite database that a path is part of, if that has a log."""
    # A database may itself have a name such as `work-journal`.
    for main in dict.fromkeys((path, main_file(path))):
        family = [main, *side_files(main)]
        found = [each for each in family if any(each in some for some in known)]
        if main in found and len(found) > 1:
            return found
    return []


def main_file(path: str) -> str:
    """The database that a path would be a side file of, or else the path itself."""
    main = _SIDE_FILE.sub("", path)
    return path if main.rpartition("/")[2] in ("", ".", "..") else main


def by_main_file(steps: Collection[FileStep]) -> dict[str, list[FileStep]]:
    """Group steps as their names suggest. A file with side files is itself a main file."""
    groups: dict[str, list[FileStep]] = {}
    mains = {main for step in steps if (main := main_file(step.path)) != step.path}
    for step in steps:
        main = step.path if step.path in mains else main_file(step.path)
        groups.setdefault(main, []).append(step)
    return groups


def side_files(main: str) -> list[str]:
    room = _LONGEST_NAME - len(os.fsencode(paths.split(main)[1]))
    return [main + ending for ending in _SIDE_FILES if len(ending) <= room]


def is_mere_opening(step: FileStep) -> bool:
    """Whether it is what a connection does to a side file even if it changes no row."""
    is_empty = not any(node and node.size for node in (step.before, step.after))
    return main_file(step.path) != step.path and (is_empty or step.path.endswith("-shm"))


def is_wal_index(path: str, *versions: Node | None) -> bool:
    """Whether each is a log's index, which even readers write to, and which SQLite makes anew."""
    sizes = (node.size if node and node.kind is Kind.FILE else 0 for node in versions)
    return path.endswith("-shm") and all(size and not size % _WAL_INDEX_BLOCK for size in sizes)


def is_refreshed_wal_index(step: FileStep, head: Head) -> bool:
    has_log = f"{main_file(step.path)}-wal" in head
    return has_log and is_wal_index(step.path, step.before, step.after)


def is_same_database(one: str, other: str) -> bool:
    """A name such as `work-journal`, with no extension, is more likely a person's own file."""
    for main in {one, main_file(one)} & {other, main_file(other)}:
        if "." in paths.split(main)[1] or f"{main}-journal" not in (one, other):
            return True
    return False


def databases_among(fs: WorkspaceFS, steps: Collection[FileStep]) -> dict[str, list[FileStep]]:
    """By main file, the steps that one rename cannot do safely as they are a database's."""
    groups = by_main_file(steps).items()
    with Cursor(fs) as cursor:
        return {main: group for main, group in groups if _is_database(cursor, main, group)}


def _is_database(cursor: Cursor, main: str, steps: Sequence[FileStep]) -> bool:
    if any(node and node.kind is not Kind.FILE for s in steps for node in (s.before, s.after)):
        return False
    own = next((step for step in steps if step.path == main), None)
    if own and len(steps) == 1:
        if not own.before or own.before.size % SMALLEST_PAGE:
            return False
    elif not (own or ((stat := cursor.peek(main)) and stat.kind is Kind.FILE)):
        return False
    elif any(step.path != main and is_same_database(step.path, main) for step in steps):
        return True
    parent, name = paths.split(main)
    with suppress(OSError, JujuError), cursor.folder(parent) as folder:
        return is_main_file(folder, name)
    return False


def is_main_file(folder: Folder, name: str) -> bool:
    # One that is encrypted has only its name to show.
    return bool(_DATABASE.search(name)) or first_bytes(folder, name).startswith(_HEADER)


def is_in_wal_mode(folder: Folder, name: str) -> bool:
    head = first_bytes(folder, name)
    return head.startswith(_HEADER) and head[18:19] == b"\2"


def is_hot_journal(folder: Folder, name: str) -> bool:
    """Whether the rollback journal is that of an unfinished transaction."""
    return any(first_bytes(folder, name)[:1])


def first_bytes(folder: Folder, name: str) -> bytes:
    with suppress(PermissionError), folder.file(name, linked_ok=True) as file:
        return folder.disk.read(file.handle, 32, 0)
    return b""


def rest_of_databases(fs: WorkspaceFS, head: Head, steps: Sequence[FileStep]) -> list[FileStep]:
    """Steps that write a database's other files anew, with the content that they have.

    A connection that kept some of its files would write its own idea of the database into them.
    With all of them replaced, it is left with the old ones.
    """
    written = {step.path for step in steps}
    files = {each for path in written for each in database_files(path, head, written)}
    rest = [
        FileStep(path, entry.node, entry.node, area=entry.area)
        for path in sorted(files - written)
        if (entry := head.get(path)) and entry.node.kind is Kind.FILE and entry.node.is_hashed
    ]
    databases = databases_among(fs, [*rest, *(step for step in steps if step.path in files)])
    return [
        step for database in databases.values() for step in database if step.path not in written
    ]


def open_for_writing(fs: WorkspaceFS, steps: Sequence[FileStep]) -> Iterator[str]:
    """The files to be replaced or removed that a program holds open, where the system tells."""
    with Cursor(fs) as cursor:
        for step in steps:
            if step.before and step.before.kind is Kind.FILE:
                parent, name = paths.split(step.path)
                with suppress(OSError, JujuError), cursor.folder(parent) as folder:
                    if is_open(folder, name):
                        yield step.path


def open_though_deleted(fs: WorkspaceFS, steps: Sequence[FileStep]) -> list[str]:
    """The files to be written of which a program still has a deleted version open."""
    with suppress(OSError):
        deleted = fs.disk.deleted_but_open()
        return [step.path for step in steps if step.after and f"{fs.root}/{step.path}" in deleted]
    return []


def is_open(folder: Folder, name: str) -> bool:
    """Whether a program has the file open for writing, where the system tells."""
    if (stat := folder.stat(name)) and stat.kind is Kind.FILE:
        with suppress(PermissionError), folder.file(name, linked_ok=True) as file:
            return folder.disk.has_writers(file.handle)
    return False


def openers(folder: Folder, name: str) -> Counter[int]:
    """By process, how many times the file is open, for those that the system shows."""
    if (stat := folder.stat(name)) and stat.kind is Kind.FILE:
        with suppress(PermissionError), folder.file(name, linked_ok=True) as file:
            return folder.disk.openers(file.handle)
    return Counter()


def restart_notes(held_open: Sequence[str]) -> tuple[str, ...]:
    note = (
        f"A running program has {some_of(held_open)} open, and goes on with the old contents."
        " Restart it, or what it writes there is lost."
    )
    return (note,) if held_open else ()


def left_to_a_program(found: Collection[str]) -> str:
    names = some_of(sorted(found))
    return (
        f"These files were left alone, as a running program has written to them since: {names}."
        " A rewind would take them back too."
    )


def is_named_like_a_log(path: str) -> bool:
    return _LOG.search(path) is not None
