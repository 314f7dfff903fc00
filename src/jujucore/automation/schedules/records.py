"""Schedules, and how far each has come in each workspace, as rows."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Final

import attrs
import cattrs

from jujucore.automation.access import Mandate
from jujucore.automation.rows import answer_to, ids_in
from jujucore.automation.schedules import triggers
from jujucore.automation.schedules.decisions import Progress
from jujucore.automation.schedules.results import ScheduleStatus
from jujucore.automation.schedules.spec import ScheduleSpec
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.installation import DAY, Installation
from jujucore.messages import clipped, well_formed
from jujucore.policy import OWNER, ApprovalStatus, Principal
from jujucore.store import Row, json_converter
from jujucore.verify import TaskChoice

HERE: Final = "schedule_id = ? AND workspace_id = ?"


@attrs.frozen
class Terms:
    """All that the owner's approval covers."""

    mandate: Mandate
    spec: ScheduleSpec
    #: By workspace, each task with its recipe's digest.
    places: Mapping[str, tuple[TaskChoice, ...]]

    @property
    def principal(self) -> Principal:
        return self.mandate.principal

    @property
    def digest(self) -> str:
        return digest_of(json_converter().unstructure(self))


@attrs.frozen
class ScheduleRecord:
    schedule_id: str
    workspace_id: str
    status: ScheduleStatus
    terms: Terms
    digest: str
    approval_id: str
    preview: str
    #: When it was approved.
    began: float


class ScheduleRecords:
    def __init__(self, installation: Installation) -> None:
        self._store = installation.store
        self._installation = installation
        self._limits = installation.settings.limits
        self._clock = installation.clock

    def add(self, record: ScheduleRecord, marks: Mapping[str, str]) -> None:
        self._store.table("schedules").insert(
            id=record.schedule_id,
            workspace_id=record.workspace_id,
            principal=record.terms.principal.name,
            status=record.status.value,
            terms=json_converter().dumps(record.terms),
            digest=record.digest,
            approval_id=record.approval_id,
            preview=well_formed(record.preview),
        )
        for workspace_id, mark in marks.items():
            self._store.table("schedule_targets").insert(
                schedule_id=record.schedule_id,
                workspace_id=workspace_id,
                progress=json_converter().dumps(Progress(mark=mark)),
                wake_at=0,
            )

    def current(self, schedule_id: str, by: Principal = OWNER) -> ScheduleRecord:
        """The schedule, brought up to date with the owner's answer."""
        record = self.get(schedule_id, by)
        if self._status_by_answer(record) is record.status:
            return record
        with self._store.transaction(durable=True):
            record = self.get(schedule_id)
            if (status := self._status_by_answer(record)) is not record.status:
                began = self._installation.approvals.standing.granted_at(
                    record.approval_id, record.digest
                )
                self.set_status(schedule_id, status, began)
                record = self.get(schedule_id)
                first = triggers.slot_after(record.terms.spec, record.began, record.began)
                for workspace_id in record.terms.places:
                    progress, _ = self.progress(schedule_id, workspace_id)
                    self.save(record, workspace_id, attrs.evolve(progress, next_at=first))
        return record

    def get(self, schedule_id: str, by: Principal = OWNER) -> ScheduleRecord:
        row = self._row(schedule_id, by)
        try:
            (terms, digest), status = _terms(row["terms"]), ScheduleStatus(row["status"])
        except (ValueError, cattrs.BaseValidationError):
            raise _damaged(schedule_id) from None
        if digest != row["digest"]:
            raise _damaged(schedule_id)
        facts = (row[name] for name in ("digest", "approval_id", "preview", "began"))
        return ScheduleRecord(row["id"], row["workspace_id"], status, terms, *facts)

    def ids(self, by: Principal, *, only_open: bool = False) -> list[str]:
        return ids_in(self._store, "schedules", by, only_open=only_open)

    def set_status(
        self, schedule_id: str, status: ScheduleStatus, began: float | None = None
    ) -> None:
        self._store.write(
            "UPDATE schedules SET status = ?, began = coalesce(?, began), ended_at = ?"
            " WHERE id = ?",
            *(status.value, began, self._clock() if status.is_final else None, schedule_id),
        )
        if status.is_final:
            sql = "UPDATE schedule_targets SET wake_at = NULL WHERE schedule_id = ?"
            self._store.write(sql, schedule_id)

    def end(self, schedule_id: str, by: Principal) -> tuple[str, str] | None:
        """Cancel even a damaged schedule, and return its workspace and approval if it was open."""
        if (row := self._row(schedule_id, by))["ended_at"] is not None:
            return None
        self.set_status(schedule_id, ScheduleStatus.CANCELLED)
        return row["workspace_id"], row["approval_id"]

    def waking(self) -> list[tuple[str, str]]:
        """Each workspace and schedule that may have something to do. One query, and no parsing."""
        rows = self._store.rows(
            "SELECT workspace_id, schedule_id FROM schedule_targets WHERE wake_at <= ? UNION"
            " SELECT workspace_id, schedule_id FROM schedule_runs WHERE status = 'running'",
            self._clock(),
        )
        return [(row[0], row[1]) for row in rows]

    def progress(self, schedule_id: str, workspace_id: str) -> tuple[Progress, int]:
        """The progress in one workspace, and a counter that is higher after each change."""
        sql = f"SELECT progress, turn FROM schedule_targets WHERE {HERE}"
        try:
            ((packed, turn),) = self._store.rows(sql, schedule_id, workspace_id)
            return json_converter().loads(packed, Progress), turn
        except (ValueError, cattrs.BaseValidationError):
            raise _damaged(schedule_id) from None

    def save(self, record: ScheduleRecord, workspace_id: str, progress: Progress) -> None:
        wake_at = 0 if record.terms.spec.is_watching else progress.next_at
        is_asleep = progress.paused or record.status.is_final
        values = json_converter().dumps(progress), None if is_asleep else wake_at
        sql = f"UPDATE schedule_targets SET progress = ?, wake_at = ?, turn = turn + 1 WHERE {HERE}"
        self._store.write(sql, *values, record.schedule_id, workspace_id)

    def sweep(self) -> None:
        """Drop the ended schedules that are old, or past their principal's number."""
        self._store.write(
            "DELETE FROM schedules WHERE id IN (SELECT id FROM (SELECT id, ended_at,"
            " row_number() OVER (PARTITION BY principal ORDER BY seq DESC) AS number"
            " FROM schedules WHERE ended_at IS NOT NULL) WHERE ended_at < ? OR number > ?)",
            *(self._clock() - self._limits.schedule_days * DAY, self._limits.schedules),
        )

    def _status_by_answer(self, record: ScheduleRecord) -> ScheduleStatus:
        if record.status.is_final:
            return record.status
        answer = answer_to(self._installation, record.approval_id, record.digest)
        is_new = record.status is ScheduleStatus.PROPOSED
        if answer is ApprovalStatus.APPROVED:
            return ScheduleStatus.SHADOW if is_new else record.status
        is_waiting = is_new and answer is ApprovalStatus.PENDING
        return record.status if is_waiting else ScheduleStatus.LAPSED

    def _row(self, schedule_id: str, by: Principal) -> Row:
        row = self._store.row("SELECT * FROM schedules WHERE id = ?", str(schedule_id))
        if row is None or not by.sees(row["principal"]):
            message = f"There is no schedule {clipped(str(schedule_id))}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="List the schedules.")
        return row


@lru_cache(maxsize=256)
def _terms(packed: str) -> tuple[Terms, str]:
    plain = json.loads(packed)
    return json_converter().structure(plain, Terms), digest_of(plain)


def _damaged(schedule_id: str) -> JujuError:
    message = f"The record of {schedule_id} is damaged, so it does not run."
    recovery = "Cancel it, and propose it again."
    return JujuError(ErrorCode.STORE_ERROR, message, recovery=recovery, detail={"isDamaged": True})
