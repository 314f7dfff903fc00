"""The store's schema, as numbered steps. A store's format version is the number of steps taken.

A released step is never edited: add the next one.
"""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from jujucore.store import format_1, format_2

if TYPE_CHECKING:
    from sqlite_utils import Database


def _0001_first_schema(db: "Database") -> None:
    # One by one, because executescript would commit the transaction that we are in.
    for statement in format_1.SCHEMA.split(";")[:-1]:
        db.execute(statement)
    db.execute("INSERT INTO installation (secret) VALUES (?)", [os.urandom(32)])


def _0002_identity_and_narrowing(db: "Database") -> None:
    for statement in format_2.CHANGES.split(";")[:-1]:
        db.execute(statement)
    db.execute("UPDATE installation SET upgraded_at = ?", [time.time()])


MIGRATIONS: Final[tuple[Callable[["Database"], None], ...]] = (
    _0001_first_schema,
    _0002_identity_and_narrowing,
)
