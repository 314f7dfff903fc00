"""The one log of changesets. Each point of the timeline is a changeset.

A changeset's intent is durable before a file is touched, and its verdict afterwards.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache
from typing import Final

import attrs

from jujucore.cipher import Cipher
from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep, step_from_json, step_to_json
from jujucore.errors import ErrorCode, JujuError
from jujucore.history.activities import Cause, Origin, Turn
from jujucore.ids import Clock
from jujucore.messages import clipped
from jujucore.store import Row, Store
from jujucore.tree.areas import Area


class ChangesetStatus(StrEnum):
    COMMITTING = "committing"
    COMMITTED = "committed"
    FAILED = "failed"
    RECOVERY_REQUIRED = "recovery_required"
    ROLLED_BACK = "rolled_back"


_COMMITTED, _ROLLED_BACK = ChangesetStatus.COMMITTED, ChangesetStatus.ROLLED_BACK
TRANSITIONS: Final[Mapping[ChangesetStatus, frozenset[ChangesetStatus]]] = {
    ChangesetStatus.COMMITTING: frozenset(
        {_COMMITTED, ChangesetStatus.FAILED, ChangesetStatus.RECOVERY_REQUIRED}
    ),
    ChangesetStatus.RECOVERY_REQUIRED: frozenset({_COMMITTED, ChangesetStatus.FAILED}),
    _COMMITTED: frozenset({_ROLLED_BACK}),
    _ROLLED_BACK: frozenset({_COMMITTED}),
    ChangesetStatus.FAILED: frozenset(),
}

AFTER_ALL: Final = 2**62
# A changeset from before the first point has no cause, and is no point. The `+` keeps SQLite
# on the index that gives the order.
_WAS_COMMITTED: Final = "+status IN ('committed', 'rolled_back')"
_IS_POINT: Final = f"cause NOT NULL AND {_WAS_COMMITTED}"
_IS_JUJUS: Final = "source NOT IN ('first', 'outside', 'gap')"
_MATCHES: Final = (
    "(label GLOB ? OR turn_label GLOB ? OR author GLOB ?"
    " OR seq IN (SELECT marks.seq FROM marks WHERE name GLOB ?)"
    " OR EXISTS (SELECT 1 FROM changeset_steps"
    " WHERE changeset = seq AND area != 'git' AND CAST(path AS TEXT) GLOB ?))"
)
_AT_ONCE: Final = 200


@attrs.frozen
class ChangesetRecord:
    seq: int
    changeset_id: str
    principal: str
    source: ChangeSource
    status: ChangesetStatus
    undoes: str | None
    created_at: float
    #: None for a changeset from before the first point, such as one of store format 1.
    origin: Origin | None = None
    #: For a rewind of the whole folder, the `seq` of the point that it went back to.
    rewinds_to: int | None = None

    @property
    def cause(self) -> Cause:
        return self.origin.cause if self.origin else Cause.EDIT

    @property
    def is_background(self) -> bool:
        return self.cause is Cause.BACKGROUND

    @property
    def turn_id(self) -> str | None:
        return self.origin.turn.turn_id if self.origin and self.origin.turn else None


class Journal:
    def __init__(self, store: Store, cipher: Cipher, workspace_id: str, clock: Clock) -> None:
        self._store = store
        self._cipher = cipher
        self._workspace_id = workspace_id
        self._clock = clock

    def add(
        self,
        changeset_id: str,
        origin: Origin,
        source: ChangeSource,
        status: ChangesetStatus,
        steps: Iterable[FileStep] = (),
        targets: Sequence[ChangesetRecord] = (),
        rewinds_to: int | None = None,
        *,
        is_point: bool = True,
    ) -> ChangesetRecord:
        """Add a changeset in the caller's transaction. It undoes `targets`, given newest first."""
        now, turn = self._clock(), origin.turn or (None, None)
        undoes = targets[0].changeset_id if targets else None
        seq = self._store.insert(
            "changesets",
            id=changeset_id,
            workspace_id=self._workspace_id,
            principal=origin.principal,
            source=source.value,
            status=status.value,
            undoes=undoes,
            created_at=now,
            cause=origin.cause.value if is_point else None,
            author=origin.author,
            label=origin.label,
            turn_id=turn[0],
            turn_label=turn[1],
            job_id=origin.job_id,
            rewinds_to=rewinds_to,
        )
        self._add_steps(seq, steps)
        if targets:
            rows = ((seq, target.seq) for target in targets)
            self._store.write_many("INSERT INTO undone VALUES (?, ?)", rows)
        return ChangesetRecord(
            seq,
            changeset_id,
            origin.principal,
            source,
            status,
            undoes,
            now,
            origin if is_point else None,
            rewinds_to,
        )

    def conclude(
        self, record: ChangesetRecord, status: ChangesetStatus, only: Iterable[FileStep] | None
    ) -> ChangesetRecord:
        """Record a verdict in the caller's transaction. `only` has the steps that hold."""
        if status not in TRANSITIONS[record.status]:
            raise ValueError(f"A changeset cannot go from {record.status} to {status}.")
        statuses = {record.seq: status}
        if only is not None:
            self._store.write("DELETE FROM changeset_steps WHERE changeset = ?", record.seq)
            self._add_steps(record.seq, only)
            # Half an undo has not undone its targets, and is a change like any other.
            if record.source is ChangeSource.ROLLBACK:
                self._store.write("DELETE FROM undone WHERE changeset = ?", record.seq)
                self._store.write(
                    "UPDATE changesets SET undoes = NULL, rewinds_to = NULL, source = 'direct',"
                    " cause = iif(cause IS NULL, NULL, 'edit') WHERE seq = ?",
                    record.seq,
                )
        elif status is _COMMITTED and record.undoes:
            statuses = _flipped(record.seq, status, self._targets_of)
        rows = ((new.value, seq) for seq, new in statuses.items())
        self._store.write_many("UPDATE changesets SET status = ? WHERE seq = ?", rows)
        return attrs.evolve(record, status=status)

    def remove_steps(self, record: ChangesetRecord, skipped: Collection[str]) -> None:
        if skipped:
            sql = "DELETE FROM changeset_steps WHERE changeset = ? AND path = ?"
            self._store.write_many(sql, ((record.seq, os.fsencode(path)) for path in skipped))

    def in_effect_among(self, newest_first: Iterable[ChangesetRecord]) -> list[ChangesetRecord]:
        """Those that have to be undone, one after the other, for none of them to stand."""
        found: list[ChangesetRecord] = []
        statuses: dict[int, ChangesetStatus] = {}
        targets_of = cache(self._targets_of)
        for record in newest_first:
            if statuses.get(record.seq, record.status) is _COMMITTED:
                found.append(record)
                if record.undoes:
                    statuses |= _flipped(record.seq, _ROLLED_BACK, targets_of)
        return found

    def get(self, changeset_id: str) -> ChangesetRecord:
        if record := self.find(changeset_id):
            return record
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"There is no changeset {clipped(changeset_id)}.",
            recovery="change_history, or `juju log`, lists them.",
        )

    def find(self, changeset_id: str) -> ChangesetRecord | None:
        return next(iter(self._select("id = ?", changeset_id)), None)

    def steps(self, record: ChangesetRecord, path: str | None = None) -> list[FileStep]:
        """A changeset's steps. With `path`, only those at or below that."""
        where, parameters = _at_or_below(path) if path else ("1", [])
        sql = (
            f"SELECT step, area FROM changeset_steps WHERE changeset = ? AND {where} ORDER BY path"
        )
        return [self._step(row) for row in self._store.rows(sql, record.seq, *parameters)]

    def steps_of_turn(self, turn_id: str, path: str | None = None) -> list[FileStep]:
        """The steps of a turn's points, oldest first."""
        where, parameters = _at_or_below(path) if path else ("1", [])
        sql = (
            "SELECT step, area FROM changesets JOIN changeset_steps ON changeset = seq"
            f" WHERE turn_id = ? AND +workspace_id = ? AND {_IS_POINT} AND {where} ORDER BY seq"
        )
        rows = self._store.rows(sql, turn_id, self._workspace_id, *parameters)
        return [self._step(row) for row in rows]

    def steps_between(
        self, after: int, upto: int = AFTER_ALL, path: str | None = None
    ) -> Iterator[tuple[int, FileStep]]:
        """The steps of the points in a range, oldest first, each with its point's `seq`."""
        where, parameters = _at_or_below(path) if path else ("1", [])
        sql = (
            "SELECT seq, step, area FROM changesets JOIN changeset_steps ON changeset = seq"
            f" WHERE workspace_id = ? AND seq > ? AND seq <= ? AND {_IS_POINT} AND {where}"
            " ORDER BY seq"
        )
        rows = self._store.rows(sql, self._workspace_id, after, upto, *parameters)
        return ((row["seq"], self._step(row)) for row in rows)

    def next_step(self, after: int, path: str) -> FileStep | None:
        """The first step on exactly this path among the points after one."""
        sql = (
            "SELECT step, area FROM changeset_steps JOIN changesets ON changeset = seq"
            f" WHERE path = ? AND changeset > ? AND +workspace_id = ? AND {_IS_POINT}"
            " ORDER BY changeset LIMIT 1"
        )
        row = self._store.row(sql, os.fsencode(path), after, self._workspace_id)
        return self._step(row) if row else None

    def all_steps_on(self, path: str) -> list[FileStep]:
        """Every step at or below a path, also of failed changesets and those of format 1."""
        where, parameters = ("1", []) if path == "." else _at_or_below(path)
        sql = (
            "SELECT step, area FROM changeset_steps JOIN changesets ON changeset = seq"
            f" WHERE +workspace_id = ? AND {where}"
        )
        return [self._step(row) for row in self._store.rows(sql, self._workspace_id, *parameters)]

    def has_steps_on(self, path: str) -> bool:
        return bool(self._page("1", path, None, 1))

    def labels(self) -> list[str]:
        sql = "SELECT DISTINCT label, turn_label FROM changesets WHERE workspace_id = ?"
        return [text for row in self._store.rows(sql, self._workspace_id) for text in row if text]

    def paths_changed_after(self, seq: int) -> list[str]:
        sql = (
            "SELECT DISTINCT path FROM changesets JOIN changeset_steps ON changeset = seq"
            " WHERE workspace_id = ? AND seq > ?"
        )
        return [os.fsdecode(row[0]) for row in self._store.rows(sql, self._workspace_id, seq)]

    def unsettled(self) -> list[ChangesetRecord]:
        """The changesets that have no verdict or need recovery, oldest first."""
        found = self._select("status IN ('committing', 'recovery_required')")
        return sorted(found, key=lambda record: record.seq)

    def point_before(self, seq: int = AFTER_ALL) -> ChangesetRecord | None:
        return next(
            iter(self._select(f"{_IS_POINT} AND seq < ? ORDER BY seq DESC LIMIT 1", seq)), None
        )

    def point_at(self, time: float) -> ChangesetRecord | None:
        """The newest point that is no younger than the time."""
        where = f"{_IS_POINT} AND created_at <= ? ORDER BY seq DESC LIMIT 1"
        return next(iter(self._select(where, time)), None)

    def first_point(self) -> ChangesetRecord | None:
        return next(iter(self._select(f"{_IS_POINT} ORDER BY seq LIMIT 1")), None)

    def points_after(self, seq: int) -> list[ChangesetRecord]:
        """The later points, newest first."""
        return self._select(f"{_IS_POINT} AND seq > ? ORDER BY seq DESC", seq)

    def newest_seq(self) -> int:
        """A number that only the changesets to come are above."""
        sql = "SELECT ifnull(max(seq), 0) FROM changesets"
        return int(self._store.rows(sql)[0][0])

    def committed_after(self, seq: int) -> list[ChangesetRecord]:
        """The later changesets that were written, be they points or not, oldest first."""
        return self._select(f"{_WAS_COMMITTED} AND seq > ? ORDER BY seq", seq)

    def of_turn(self, turn_id: str) -> list[ChangesetRecord]:
        """The turn's points, newest first."""
        return self._having("turn_id", turn_id)

    def of_job(self, job_id: str) -> list[ChangesetRecord]:
        """The points that were made while the job ran, and are not another's, newest first."""
        return self._having("job_id", job_id)

    def newest_first(self) -> Iterator[ChangesetRecord]:
        """All that were committed, read a few at a time."""
        seq = AFTER_ALL
        where = f"{_WAS_COMMITTED} AND seq < ? ORDER BY seq DESC LIMIT {_AT_ONCE}"
        while found := self._select(where, seq):
            yield from found
            seq = found[-1].seq

    def changesets(
        self, path: str | None, before: ChangesetRecord | None, limit: int | None
    ) -> list[ChangesetRecord]:
        """What was done through JUJU, newest first. With `path`, only what touches that."""
        return self._page(_IS_JUJUS, path, before, limit)

    def points(
        self, path: str | None, before: ChangesetRecord | None, limit: int | None
    ) -> list[ChangesetRecord]:
        """The points and the gaps, newest first. With `path`, only those whose steps touch that."""
        return self._page(f"({_IS_POINT} OR source = 'gap')", path, before, limit)

    def entries(self, search: str, before: int | None, limit: int) -> list[ChangesetRecord]:
        """Each turn's last point, and the changesets and gaps of no turn, newest first.

        With `search`, only those that have the text somewhere, in any letter case.
        """
        where = (
            f"({_WAS_COMMITTED} OR source = 'gap') AND seq < ? AND (cause IS NULL OR NOT EXISTS ("
            " SELECT 1 FROM changesets later WHERE later.turn_id = changesets.turn_id"
            f" AND later.seq > changesets.seq AND {_IS_POINT}))"
        )
        patterns = [_glob_for(search)] * 2 * _MATCHES.count("?") if search else []
        if search:
            where += (
                f" AND ({_MATCHES} OR cause NOT NULL AND EXISTS (SELECT 1 FROM changesets own"
                f" WHERE own.turn_id = changesets.turn_id AND {_IS_POINT} AND {_MATCHES}))"
            )
        where += " ORDER BY seq DESC LIMIT ?"
        return self._select(where, before or AFTER_ALL, *patterns, limit)

    def drop_up_to(self, seq: int, older_than: float) -> None:
        sql = "DELETE FROM changesets WHERE workspace_id = ? AND seq <= ? AND created_at < ?"
        self._store.write(sql, self._workspace_id, seq, older_than)

    def _targets_of(self, seq: int) -> list[int]:
        sql = "SELECT target FROM undone WHERE changeset = ? ORDER BY target DESC"
        return [row[0] for row in self._store.rows(sql, seq)]

    def _page(
        self, where: str, path: str | None, before: ChangesetRecord | None, limit: int | None
    ) -> list[ChangesetRecord]:
        parameters: list[bytes] = []
        if path is not None:
            on_path, parameters = _at_or_below(path)
            where += f" AND seq IN (SELECT changeset FROM changeset_steps WHERE {on_path})"
        bound = before.seq if before else AFTER_ALL
        where += " AND seq < ? ORDER BY seq DESC LIMIT ?"
        return self._select(where, *parameters, bound, limit or -1)

    def _having(self, column: str, value: str) -> list[ChangesetRecord]:
        sql = (
            f"SELECT * FROM changesets WHERE {column} = ? AND +workspace_id = ? AND {_IS_POINT}"
            " ORDER BY seq DESC"
        )
        return [_record(row) for row in self._store.rows(sql, value, self._workspace_id)]

    def _add_steps(self, seq: int, steps: Iterable[FileStep]) -> None:
        rows = []
        for step in steps:
            text = step_to_json(step, self._cipher.seal_hash if step.area is Area.SECRET else str)
            rows.append((seq, os.fsencode(step.path), text, step.area.value))
        if rows:
            self._store.write_many("INSERT INTO changeset_steps VALUES (?, ?, ?, ?)", rows)

    def _step(self, row: Row) -> FileStep:
        return step_from_json(row["step"], self._cipher.open_hash, Area(row["area"]))

    def _select(self, where: str, *parameters: object) -> list[ChangesetRecord]:
        sql = f"SELECT * FROM changesets WHERE workspace_id = ? AND {where}"
        return [_record(row) for row in self._store.rows(sql, self._workspace_id, *parameters)]


def _flipped(
    seq: int, status: ChangesetStatus, targets_of: Callable[[int], Sequence[int]]
) -> dict[int, ChangesetStatus]:
    """The statuses that follow when a changeset, and so each that it undid, is undone or redone.

    An undo takes its targets back newest first, so its own undo redoes the oldest first. Rewinds
    share most of their targets, and the last to touch one decides. So this goes through them
    backwards, and visits each once.
    """
    statuses: dict[int, ChangesetStatus] = {}
    waiting = [(seq, status)]
    while waiting:
        seq, status = waiting.pop()
        if seq not in statuses:
            statuses[seq], targets = status, [t for t in targets_of(seq) if t not in statuses]
            if status is _ROLLED_BACK:
                waiting += ((target, _COMMITTED) for target in reversed(targets))
            else:
                waiting += ((target, _ROLLED_BACK) for target in targets)
    return statuses


def _at_or_below(path: str) -> tuple[str, list[bytes]]:
    raw = os.fsencode(path)
    # "0" is the byte after "/".
    return "(path = ? OR path > ? AND path < ?)", [raw, raw + b"/", raw + b"0"]


def _glob_for(text: str) -> str:
    """A pattern for the text in any letter case. LIKE knows only the cases of ASCII."""
    parts = []
    for character in text:
        cases = {each for each in (character, character.lower(), character.upper()) if not each[1:]}
        parts.append(f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character)
    return f"*{''.join(parts)}*"


def _record(row: Row) -> ChangesetRecord:
    origin = None
    if row["cause"]:
        turn = Turn(row["turn_id"], row["turn_label"]) if row["turn_id"] else None
        origin = Origin(
            Cause(row["cause"]), row["principal"], row["author"], row["label"], turn, row["job_id"]
        )
    return ChangesetRecord(
        seq=row["seq"],
        changeset_id=row["id"],
        principal=row["principal"],
        source=ChangeSource(row["source"]),
        status=ChangesetStatus(row["status"]),
        undoes=row["undoes"],
        created_at=row["created_at"],
        origin=origin,
        rewinds_to=row["rewinds_to"],
    )
