"""Handoffs: where the work stands, for whoever takes it up next."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import new_id
from jujucore.messages import clipped
from jujucore.notes.storage import NoteChange, NoteStorage, checked_text
from jujucore.policy import OWNER, Principal
from jujucore.store import Row, from_row
from jujucore.wire import OFF_WIRE, Warnings, compact_json


@attrs.frozen
class Handoff:
    handoff_id: str
    author: str
    created_at: datetime
    summary: str
    next_steps: tuple[str, ...]
    blockers: tuple[str, ...]
    seq: Annotated[int, OFF_WIRE]
    warnings: Warnings = ()


class Handoffs(NoteStorage):
    def write(
        self,
        summary: str,
        *,
        next_steps: Sequence[str] = (),
        blockers: Sequence[str] = (),
        replaces: str | None = None,
        by: Principal = OWNER,
    ) -> Handoff:
        """Save a handoff. `replaces` is the id of an earlier one, which is deleted."""
        summary = checked_text(summary, "summary")
        steps, blocking = _items(next_steps, "nextSteps"), _items(blockers, "blockers")
        size = len(compact_json([summary, steps, blocking]).encode())
        self._limits.check("handoff_bytes", size, "The handoff's size")
        redact = self._redactor()
        summary, steps, blocking = redact(summary), [*map(redact, steps)], [*map(redact, blocking)]
        with self._store.transaction(durable=True):
            if replaces is None:
                recovery = "Name an outdated handoff in `replaces`."
                self._check_count("handoffs", self.count() + 1, recovery)
            else:
                old = self._remove(replaces)
                text = "\n".join([old.summary, *old.next_steps, *old.blockers])
                action = f"Delete the handoff {old.handoff_id}"
                self._check_allowed([NoteChange(action, old.author, text)], by)
            self._store.insert(
                "handoffs",
                id=new_id("ho"),
                workspace_id=self._workspace_id,
                author=by.name,
                created_at=self._clock(),
                summary=summary,
                next_steps=compact_json(steps),
                blockers=compact_json(blocking),
            )
            return attrs.evolve(self.list(limit=1)[0], warnings=redact.warnings)

    def list(self, *, limit: int | None = None, before: int | None = None) -> tuple[Handoff, ...]:
        """The handoffs, newest first. `before` is the `seq` of one."""
        rows = self._store.rows(
            "SELECT * FROM handoffs WHERE workspace_id = ? AND seq < coalesce(?, seq + 1)"
            " ORDER BY seq DESC LIMIT coalesce(?, -1)",
            *(self._workspace_id, before, limit),
        )
        return tuple(map(_handoff, rows))

    def newest(self) -> Handoff | None:
        return next(iter(self.list(limit=1)), None)

    def count(self) -> int:
        sql = "SELECT count(*) FROM handoffs WHERE workspace_id = ?"
        return int(self._store.rows(sql, self._workspace_id)[0][0])

    def delete(self, handoff_id: str) -> None:
        with self._store.transaction(durable=True):
            self._remove(handoff_id)

    def _remove(self, handoff_id: str) -> Handoff:
        sql = "DELETE FROM handoffs WHERE workspace_id = ? AND id = ? RETURNING *"
        if (row := self._store.row(sql, self._workspace_id, handoff_id)) is None:
            message = f"There is no handoff {clipped(handoff_id)!r}."
            recovery = "Take a handoffId from handoff_read."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)
        return _handoff(row)


def _items(given: Sequence[str], field: str) -> list[str]:
    return [checked_text(item, field) for item in ([given] if isinstance(given, str) else given)]


def _handoff(row: Row) -> Handoff:
    return from_row(row, Handoff, handoff_id=row["id"])
