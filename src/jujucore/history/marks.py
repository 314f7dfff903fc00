"""The names that people and clients give to points."""

import re
from collections.abc import Iterable
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.history.journal import AFTER_ALL
from jujucore.messages import clipped
from jujucore.policy import Principal
from jujucore.store import Store

_MOST_MARKS: Final = 10_000
_LONGEST_NAME: Final = 100
#: What a target means by itself: an id, a length of time, or a time of day.
RESERVED: Final = re.compile(r"(?:cs|turn)_[0-9a-f]+|(?:\d+[smhd])+|\d\d?:\d\d(?::\d\d)?")


class Marks:
    def __init__(self, store: Store, workspace_id: str) -> None:
        self._store = store
        self._workspace_id = workspace_id

    def check(self, name: str, by: Principal) -> None:
        """Refuse a name that is not fit for a mark, or that is somebody else's."""
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
            message = f"A mark's name is 1 to {_LONGEST_NAME} printable characters."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        if RESERVED.fullmatch(name):
            message = f"{clipped(name)} would be taken for an id or a time."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Choose another name.")
        sql = (
            "SELECT count(*), max(iif(name = ?, principal, NULL)) FROM marks WHERE workspace_id = ?"
        )
        count, holder = self._store.rows(sql, name, self._workspace_id)[0]
        if holder and not by.sees(holder):
            message = f"Somebody else has made a mark named {clipped(name)}."
            raise JujuError(ErrorCode.ALREADY_EXISTS, message, recovery="Choose another name.")
        if count >= _MOST_MARKS and not holder:
            message = f"There are {_MOST_MARKS:,} marks already."
            raise JujuError(
                ErrorCode.LIMIT_EXCEEDED, message, recovery="Reuse the name of an existing mark."
            )

    def set(self, name: str, seq: int, by: Principal) -> None:
        """Name a point. A name that is in use moves."""
        with self._store.transaction(durable=True):
            sql = "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)"
            self._store.write(sql, self._workspace_id, name, seq, by.name)

    def seq_of(self, name: str) -> int | None:
        sql = "SELECT seq FROM marks WHERE workspace_id = ? AND name = ?"
        return row[0] if (row := self._store.row(sql, self._workspace_id, name)) else None

    def names(self, seqs: Iterable[int] | None = None) -> dict[int, list[str]]:
        """The names of these points, or of all."""
        wanted, found = None if seqs is None else {*seqs}, dict[int, list[str]]()
        sql = "SELECT seq, name FROM marks WHERE workspace_id = ? ORDER BY name"
        for seq, name in self._store.rows(sql, self._workspace_id):
            if wanted is None or seq in wanted:
                found.setdefault(seq, []).append(name)
        return found

    def oldest(self) -> int:
        return min(self.names(), default=AFTER_ALL)
