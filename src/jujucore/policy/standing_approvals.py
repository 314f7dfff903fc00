"""The owner's lasting approval of one exact command, schedule or portfolio."""

from datetime import datetime

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock
from jujucore.messages import clipped
from jujucore.policy.audit import Audit, Operation
from jujucore.store import Row, Store, from_row


@attrs.frozen
class StandingApproval:
    #: The id of the request that it came from.
    approval_id: str
    workspace_id: str
    principal: str
    tool: str
    preview: str
    granted_at: datetime


class StandingApprovals:
    def __init__(self, store: Store, audit: Audit, clock: Clock) -> None:
        self._store = store
        self._audit = audit
        self._clock = clock

    def add(self, approval_id: str) -> None:
        self._store.write(
            "INSERT OR REPLACE INTO standing_approvals SELECT id, workspace_id, principal, tool,"
            " standing_digest, standing_preview, ? FROM approvals WHERE id = ?",
            *(self._clock(), approval_id),
        )

    def covering(self, operation: Operation, digest: str) -> str | None:
        row = self._store.row(
            "SELECT id FROM standing_approvals"
            " WHERE workspace_id = ? AND principal = ? AND digest = ?",
            *(operation.workspace_id, operation.principal.name, digest),
        )
        return row["id"] if row else None

    def of(self, workspace_id: str) -> list[StandingApproval]:
        sql = "SELECT * FROM standing_approvals WHERE workspace_id = ? ORDER BY granted_at"
        return [_standing(row) for row in self._store.rows(sql, workspace_id)]

    def has(self, approval_id: str) -> bool:
        return bool(self._store.row("SELECT 1 FROM standing_approvals WHERE id = ?", approval_id))

    def granted_at(self, approval_id: str, digest: str) -> float | None:
        """When the owner approved this very digest, if that approval still stands."""
        sql = "SELECT granted_at FROM standing_approvals WHERE id = ? AND digest = ?"
        row = self._store.row(sql, approval_id, digest)
        return row[0] if row else None

    def drop(self, approval_id: str) -> StandingApproval:
        with self._store.transaction(durable=True):
            row = self._store.row("SELECT * FROM standing_approvals WHERE id = ?", approval_id)
            if row is None:
                message = f"There is no standing approval {clipped(approval_id)}."
                raise JujuError(
                    ErrorCode.NOT_FOUND, message, recovery="`juju approvals` lists them."
                )
            self.remove(approval_id)
            self._store.write("UPDATE approvals SET status = 'denied' WHERE id = ?", approval_id)
            self._audit.record_decision(row["workspace_id"], "drop", approval_id)
        return _standing(row)

    def remove(self, approval_id: str) -> None:
        self._store.write("DELETE FROM standing_approvals WHERE id = ?", approval_id)

    def drop_all(self, principal: str) -> None:
        self._store.write("DELETE FROM standing_approvals WHERE principal = ?", principal)


def _standing(row: Row) -> StandingApproval:
    return from_row(row, StandingApproval, approval_id=row["id"])
