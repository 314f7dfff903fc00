"""The store's schema, as numbered steps. A store's format version is the number of steps taken.

A released step is never edited: add the next one. All steps run in one transaction, with foreign
keys off, so that a table can be rebuilt without deleting the rows that refer to it.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from jujucore.store import format_1, format_2

if TYPE_CHECKING:
    from sqlite_utils import Database


def _create_format_1(db: "Database") -> None:
    # `executescript` looks for the end of a statement at every character, which is slow here.
    for statement in format_1.SCHEMA.split(";")[:-1]:
        db.execute(statement)
    db.table("installation").insert({"secret": os.urandom(32)})


MIGRATIONS: Final[tuple[Callable[["Database"], None], ...]] = (_create_format_1, format_2.migrate)
