"""What a restore must mind where programs are running: open files, and SQLite's databases."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Final

from jujucore.edits.steps import FileStep
from jujucore.errors import JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history.head import Head
from jujucore.messages import some_of

_SIDE_FILES: Final = ("-wal", "-shm", "-journal")
_SIDE_FILE: Final = re.compile(f"(?:{'|'.join(_SIDE_FILES)})$")
_DATABASE: Final = re.compile(r"\.(?:db|sqlite)3?\Z")
_LOG: Final = re.compile(r"(?:\.log(?:\.[-\d]+)?(?:\.gz)?|(?:\A|/)nohup\.out)\Z")


def database_files(path: str, *known: Collection[str] | Head) -> list[str]:
    """The known files of the SQLite database that a path is part of, if that has a log."""
    main = main_file(path)
    family = [main, *side_files(main)]
    found = [each for each in family if any(each in some for some in known)]
    return found if main in found and len(found) > 1 else []


def main_file(path: str) -> str:
    """The database that a path would be a side file of, or else the path itself."""
    return _SIDE_FILE.sub("", path)


def side_files(path: str) -> list[str]:
    return [main_file(path) + ending for ending in _SIDE_FILES]


def is_same_database(one: str, other: str) -> bool:
    """A name such as `work-journal`, with no extension, is more likely a person's own file."""
    main = main_file(one)
    is_doubtful = "." not in paths.split(main)[1] and f"{main}-journal" in (one, other)
    return main == main_file(other) and not is_doubtful


def by_database(steps: Iterable[FileStep]) -> Iterable[list[FileStep]]:
    """The steps of each database together, and then every other step alone.

    Restored source may restart a server, which is then to find its databases ready.
    """
    groups: dict[str, list[FileStep]] = {}
    for step in steps:
        groups.setdefault(main_file(step.path), []).append(step)
    return sorted(
        groups.values(), key=lambda group: len(group) == 1 and not _DATABASE.search(group[0].path)
    )


def rest_of_databases(head: Head, steps: Sequence[FileStep]) -> Iterator[FileStep]:
    """Steps that write a database's other files anew, with the content that they have.

    A connection that kept some of its files would write its own idea of the database into them.
    With all of them replaced, it is left with the old ones.
    """
    written = {step.path for step in steps}
    for path in sorted({each for p in written for each in database_files(p, head)} - written):
        if (entry := head.get(path)) and entry.node.kind is Kind.FILE and entry.node.is_hashed:
            yield FileStep(path, entry.node, entry.node, area=entry.area)


def open_for_writing(fs: WorkspaceFS, steps: Sequence[FileStep]) -> Iterator[str]:
    """The files to be replaced or removed that a program holds open, where the system tells."""
    with Cursor(fs) as cursor:
        for step in steps:
            if step.before and step.before.kind is Kind.FILE:
                parent, name = paths.split(step.path)
                with (
                    suppress(OSError, JujuError),
                    cursor.folder(parent) as folder,
                    folder.file(name, linked_ok=True) as file,
                ):
                    if fs.disk.has_writers(file.handle):
                        yield step.path


def restart_notes(held_open: Sequence[str]) -> tuple[str, ...]:
    note = (
        f"A running program has {some_of(held_open)} open, and goes on with the old contents."
        " Restart it, or what it writes there is lost."
    )
    return (note,) if held_open else ()


def left_to_a_program(found: Collection[str]) -> str:
    names = some_of(sorted(found))
    return f"These files were left alone, as a running program writes to them: {names}."


def is_named_like_a_log(path: str) -> bool:
    return _LOG.search(path) is not None
