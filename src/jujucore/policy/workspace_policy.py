"""`ws.policy`: the owner's controls over one workspace."""

from jujucore.config import Trust, chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.policy.approvals import Approval, Approvals
from jujucore.policy.audit import Audit, AuditEvent
from jujucore.policy.authority import OWNER, Principal
from jujucore.policy.standing import StandingApproval
from jujucore.spelling import clipped
from jujucore.store import Store


class Policy:
    def __init__(self, workspace_id: str, store: Store, approvals: Approvals, audit: Audit) -> None:
        self._workspace_id = workspace_id
        self._store = store
        self._approvals = approvals
        self._audit = audit

    @property
    def trust(self) -> Trust:
        """The saved mode. Read anew each time, so a change counts in every process at once."""
        row = self._store.row("SELECT trust FROM workspaces WHERE id = ?", self._workspace_id)
        return Trust(row["trust"]) if row and row["trust"] in list(Trust) else Trust.INSPECT

    def set_trust(self, mode: Trust | str) -> None:
        """Save a mode. A change lapses every approval that is still open."""
        trust = chosen(Trust, mode)
        with self._store.transaction(durable=True):
            if self._store.write(
                "UPDATE workspaces SET trust = ?, policy_version = policy_version + 1"
                " WHERE id = ? AND trust != ?",
                *(trust.value, self._workspace_id, trust.value),
            ):
                self._audit.record_decision(self._workspace_id, "trust", trust.value)

    def pending(self) -> list[Approval]:
        """The calls that wait for an answer, oldest first."""
        return self._approvals.pending(self._workspace_id)

    def approval(self, approval_id: str, *, by: Principal = OWNER) -> Approval:
        return self._approvals.get(approval_id, workspace_id=self._workspace_id, by=by)

    def approve(self, approval_id: str, *, always: bool = False) -> Approval:
        return self._approvals.approve(self.approval(approval_id).approval_id, always=always)

    def standing(self) -> list[StandingApproval]:
        """The commands that were approved for always."""
        return self._approvals.standing.of(self._workspace_id)

    def drop(self, approval_id: str) -> StandingApproval:
        return self._approvals.standing.drop(approval_id)

    def deny(self, approval_id: str) -> Approval:
        return self._approvals.deny(self.approval(approval_id).approval_id)

    def audit(
        self,
        operation_id: str | None = None,
        *,
        limit: int | None = None,
        before: int | None = None,
        by: Principal = OWNER,
    ) -> list[AuditEvent]:
        """Events, newest first; `before` is the `seq` of one."""
        events = self._audit.events(
            self._workspace_id, by=by, operation_id=operation_id, before=before, limit=limit
        )
        if operation_id is not None and before is None and not events:
            raise JujuError(ErrorCode.NOT_FOUND, f"There is no operation {clipped(operation_id)}.")
        return events
