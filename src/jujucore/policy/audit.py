"""The audit trail: what was asked and how it ended. It names files, and holds no contents."""

import json
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Final

import attrs

from jujucore.errors import ErrorCode
from jujucore.ids import Clock, new_id
from jujucore.messages import well_formed
from jujucore.policy.authority import OWNER, Principal
from jujucore.store import Store, from_row

#: In place of a workspace's id, for a decision that bears on all of them.
EVERYWHERE: Final = ""
WAITED: Final = "waited"

_OUTCOME: Final = f"iif(code = '{ErrorCode.APPROVAL_REQUIRED}', '{WAITED}', phase)"
_SEARCHED: Final = (
    "printf('%s %s %s %s %s %s %s',"
    " tool, target, code, subject, principal, operation_id, approval_id)"
)


class Phase(StrEnum):
    INTENT = "intent"
    DENIED = "denied"
    FAILED = "failed"
    #: Some of what the call asked for was done, and some was refused or failed.
    PARTIAL = "partial"
    SUCCEEDED = "succeeded"


@attrs.define
class Operation:
    """One call, filled in as it goes down. Its id joins the envelope to the call's events."""

    workspace_id: str
    principal: Principal
    tool: str
    began: float
    input_digest: str | None = None
    operation_id: str = attrs.Factory(lambda: new_id("op"))
    target: str | None = None
    approval_id: str | None = None


@attrs.frozen
class AuditEvent:
    seq: int
    operation_id: str
    at: datetime
    principal: str
    tool: str
    phase: Phase
    duration_ms: int
    input_digest: str | None = None
    code: str | None = None
    #: The changeset, plan, job or approval that the event is about, or a new trust mode.
    subject: str | None = None
    #: The call's paths, or the first line of its command, with secrets masked.
    target: str | None = None
    #: The approval that let the call through.
    approval_id: str | None = None

    @property
    def outcome(self) -> str:
        """The phase, or `waited` for a call that was stopped only to ask the owner."""
        return WAITED if self.code == ErrorCode.APPROVAL_REQUIRED else self.phase.value


class Audit:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    def record(
        self,
        operation: Operation,
        phase: Phase,
        *,
        code: str | None = None,
        subject: str | None = None,
    ) -> None:
        """Add an event. It is as durable as the transaction around it; alone, it costs no sync."""
        now = self._clock()
        self._store.insert(
            "audit",
            workspace_id=operation.workspace_id,
            principal=operation.principal.name,
            operation_id=operation.operation_id,
            at=now,
            tool=operation.tool,
            phase=phase.value,
            input_digest=operation.input_digest,
            code=code,
            subject=subject and well_formed(subject),
            target=operation.target,
            approval_id=operation.approval_id,
            duration_ms=max(0, round((now - operation.began) * 1000)),
        )

    def record_decision(
        self, workspace_id: str, decision: str, subject: str, target: str | None = None
    ) -> None:
        """Note what the owner decided."""
        operation = Operation(workspace_id, OWNER, decision, self._clock(), target=target)
        self.record(operation, Phase.SUCCEEDED, subject=subject)

    def events(
        self,
        workspace_id: str,
        *,
        by: Principal = OWNER,
        operation_id: str | None = None,
        before: int | None = None,
        limit: int | None = None,
        outcome: str | None = None,
        text: str = "",
        principals: Sequence[str] = (),
    ) -> list[AuditEvent]:
        """The events of a workspace and of the installation that `by` may see, newest first.

        With a `text`, they are those that contain it, and those of the `principals`.
        """
        select = (
            "SELECT * FROM audit WHERE workspace_id = ?{} AND seq < coalesce(?3, 1 << 62)"
            " AND (?4 OR principal = ?5) AND operation_id = coalesce(?6, operation_id)"
            f" AND (?8 IS NULL OR ?8 = {_OUTCOME}) AND (?9 = ''"
            f" OR instr(lower({_SEARCHED}), lower(?9))"
            " OR principal IN (SELECT value FROM json_each(?10)))"
        )
        rows = self._store.rows(
            f"{select.format(1)} UNION ALL {select.format(2)}"
            " ORDER BY seq DESC LIMIT coalesce(?7, -1)",
            *(workspace_id, EVERYWHERE, before, by.is_owner, by.name, operation_id, limit),
            *(outcome, well_formed(text), json.dumps(list(principals))),
        )
        return [from_row(row, AuditEvent) for row in rows]

    def newest_time(self, workspace_id: str) -> float | None:
        sql = "SELECT at FROM audit WHERE workspace_id = ? ORDER BY seq DESC LIMIT 1"
        row = self._store.row(sql, workspace_id)
        return row["at"] if row else None

    def sweep(self, older_than: float) -> None:
        self._store.write("DELETE FROM audit WHERE at < ?", older_than)
