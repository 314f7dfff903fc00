"""The record of changesets. Its intent is durable before a file is touched, its verdict after."""

import os
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Final

import attrs

from jujucore.edits import ChangeSource, Draft
from jujucore.edits.steps import FileStep, step_from_json, step_to_json
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock
from jujucore.messages import clipped
from jujucore.store import Row, Store


class ChangesetStatus(StrEnum):
    COMMITTING = "committing"
    COMMITTED = "committed"
    FAILED = "failed"
    RECOVERY_REQUIRED = "recovery_required"
    ROLLED_BACK = "rolled_back"


TRANSITIONS: Final[Mapping[ChangesetStatus, frozenset[ChangesetStatus]]] = {
    ChangesetStatus.COMMITTING: frozenset(
        {ChangesetStatus.COMMITTED, ChangesetStatus.FAILED, ChangesetStatus.RECOVERY_REQUIRED}
    ),
    ChangesetStatus.RECOVERY_REQUIRED: frozenset(
        {ChangesetStatus.COMMITTED, ChangesetStatus.FAILED}
    ),
    ChangesetStatus.COMMITTED: frozenset({ChangesetStatus.ROLLED_BACK}),
    ChangesetStatus.ROLLED_BACK: frozenset({ChangesetStatus.COMMITTED}),
    ChangesetStatus.FAILED: frozenset(),
}

_AFTER_ALL: Final = 2**62


@attrs.frozen
class ChangesetRecord:
    seq: int
    changeset_id: str
    principal: str
    source: ChangeSource
    status: ChangesetStatus
    undoes: str | None
    created_at: float


class Journal:
    def __init__(self, store: Store, workspace_id: str, clock: Clock) -> None:
        self._store = store
        self._workspace_id = workspace_id
        self._clock = clock

    def begin(self, draft: Draft, principal: str, changeset_id: str) -> ChangesetRecord:
        """Record the intent."""
        now, status = self._clock(), ChangesetStatus.COMMITTING
        with self._store.transaction(durable=True):
            seq = self._store.insert(
                "changesets",
                id=changeset_id,
                workspace_id=self._workspace_id,
                principal=principal,
                source=draft.source.value,
                status=status.value,
                undoes=draft.undoes,
                created_at=now,
            )
            self._add_steps(seq, draft.steps)
        return ChangesetRecord(
            seq, changeset_id, principal, draft.source, status, draft.undoes, now
        )

    def conclude(
        self,
        record: ChangesetRecord,
        status: ChangesetStatus,
        *,
        only: Iterable[FileStep] | None = None,
    ) -> ChangesetRecord:
        """Record a verdict. `only` cuts the changeset down to the steps that hold."""
        with self._store.transaction(durable=True):
            self._move(record, status)
            if only is not None:
                self._store.write("DELETE FROM steps WHERE changeset = ?", record.seq)
                self._add_steps(record.seq, only)
                # Half an undo has not undone its target, and is a change like any other.
                if record.undoes:
                    sql = "UPDATE changesets SET undoes = NULL, source = ? WHERE seq = ?"
                    self._store.write(sql, ChangeSource.DIRECT.value, record.seq)
            elif status is ChangesetStatus.COMMITTED:
                self._flip_undone(record)
        return attrs.evolve(record, status=status)

    def get(self, changeset_id: str) -> ChangesetRecord:
        for record in self._select("id = ?", changeset_id):
            return record
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"There is no changeset {clipped(changeset_id)}.",
            recovery="change_history, or `juju log`, lists them.",
        )

    def steps(self, record: ChangesetRecord) -> list[FileStep]:
        sql = "SELECT step FROM steps WHERE changeset = ? ORDER BY path"
        return [step_from_json(row["step"]) for row in self._store.rows(sql, record.seq)]

    def unsettled(self) -> list[ChangesetRecord]:
        """The changesets that have no verdict or need recovery, oldest first."""
        statuses = (ChangesetStatus.COMMITTING, ChangesetStatus.RECOVERY_REQUIRED)
        return [each for s in statuses for each in self._select("status = ? ORDER BY seq", s.value)]

    def standing(self) -> Iterator[ChangesetRecord]:
        """The changes that have not been undone, newest first."""
        where = (
            "status = 'committed' AND source != 'rollback' AND seq < ? ORDER BY seq DESC LIMIT 1"
        )
        seq = _AFTER_ALL
        while found := self._select(where, seq):
            yield found[0]
            seq = found[0].seq

    def last_seq(self) -> int:
        return next((record.seq for record in self.newest(None, None, 1)), 0)

    def since(self, seq: int) -> list[ChangesetRecord]:
        """The later changesets that have not failed, oldest first."""
        return self._select("seq > ? AND +status != 'failed' ORDER BY seq", seq)

    def newest_committed_seq(self) -> int:
        newest = self._select("status = 'committed' ORDER BY seq DESC LIMIT 1")
        return newest[0].seq if newest else _AFTER_ALL

    def newest(
        self, path: str | None, before: ChangesetRecord | None, limit: int | None
    ) -> list[ChangesetRecord]:
        """The changesets, newest first. With `path`, only those that touch it or its files."""
        where, parameters = "seq < ?", list[object]([before.seq if before else _AFTER_ALL])
        if path is not None:
            raw = os.fsencode(path)
            where += (
                " AND seq IN (SELECT changeset FROM steps WHERE path = ? OR path > ? AND path < ?)"
            )
            parameters += [raw, raw + b"/", raw + b"0"]  # "0" is the byte after "/".
        return self._select(f"{where} ORDER BY seq DESC LIMIT ?", *parameters, limit or -1)

    def sweep(self, older_than: float) -> None:
        sql = "DELETE FROM changesets WHERE workspace_id = ? AND created_at < ?"
        self._store.write(sql, self._workspace_id, older_than)

    def _flip_undone(self, record: ChangesetRecord) -> None:
        """Mark a rollback's target as undone. If that was a rollback, its target holds again."""
        status = ChangesetStatus.ROLLED_BACK
        while record.undoes and (targets := self._select("id = ?", record.undoes)):
            record = targets[0]
            if record.status is not status:
                self._move(record, status)
            status = (
                ChangesetStatus.COMMITTED
                if status is ChangesetStatus.ROLLED_BACK
                else ChangesetStatus.ROLLED_BACK
            )

    def _move(self, record: ChangesetRecord, status: ChangesetStatus) -> None:
        if status not in TRANSITIONS[record.status]:
            raise ValueError(f"A changeset cannot go from {record.status} to {status}.")
        self._store.write(
            "UPDATE changesets SET status = ? WHERE seq = ?", status.value, record.seq
        )

    def _add_steps(self, seq: int, steps: Iterable[FileStep]) -> None:
        rows = ((seq, os.fsencode(step.path), step_to_json(step)) for step in steps)
        self._store.write_many("INSERT INTO steps VALUES (?, ?, ?)", rows)

    def _select(self, where: str, *parameters: object) -> list[ChangesetRecord]:
        sql = f"SELECT * FROM changesets WHERE workspace_id = ? AND {where}"
        return [_record(row) for row in self._store.rows(sql, self._workspace_id, *parameters)]


def _record(row: Row) -> ChangesetRecord:
    return ChangesetRecord(
        seq=row["seq"],
        changeset_id=row["id"],
        principal=row["principal"],
        source=ChangeSource(row["source"]),
        status=ChangesetStatus(row["status"]),
        undoes=row["undoes"],
        created_at=row["created_at"],
    )
