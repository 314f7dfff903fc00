"""The owner's approval of one exact call.

An approval is a row, so the owner can answer with no server running. It holds for one principal,
workspace, digest and policy version, until it expires, once.
"""

from datetime import datetime
from enum import StrEnum
from typing import Final

import attrs

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock, new_id
from jujucore.messages import clipped, well_formed
from jujucore.policy.audit import Audit, Operation
from jujucore.policy.authority import OWNER, Principal
from jujucore.policy.standing_approvals import StandingApprovals
from jujucore.store import Row, Store, from_row


class ApprovalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    DENIED = "denied"
    USED = "used"
    EXPIRED = "expired"


@attrs.frozen
class Approval:
    approval_id: str
    workspace_id: str
    principal: str
    tool: str
    status: ApprovalStatus
    #: Why the call has to ask.
    reason: str
    #: The diff or command.
    preview: str
    requested_at: datetime
    expires_at: datetime
    #: Whether the owner could approve it for always.
    can_stand: bool = False


# Expiry is never written down: time and a change of policy both lapse what is still open.
_CURRENT: Final = """
    SELECT * FROM (
        SELECT a.*, a.rowid AS seq, iif(
            status IN ('pending', 'approved')
                AND (expires_at <= ? OR a.policy_version != w.policy_version),
            'expired',
            status
        ) AS status_now
        FROM approvals a JOIN workspaces w ON w.id = a.workspace_id
    )
"""


class Approvals:
    def __init__(self, store: Store, audit: Audit, limits: Limits, clock: Clock) -> None:
        self._store = store
        self._audit = audit
        self._limits = limits
        self._clock = clock
        self.standing = StandingApprovals(store, audit, clock)

    def request(
        self,
        operation: Operation,
        digest: str,
        reason: str,
        preview: str,
        always: tuple[str, str] | None = None,
    ) -> Approval:
        """Ask the owner, unless this very call is waiting already.

        `always` is the digest and preview of what a standing approval would cover.
        """
        with self._store.transaction(durable=False):
            for approval in self._for_call(operation, digest):
                if approval.status in (ApprovalStatus.PENDING, ApprovalStatus.APPROVED):
                    return approval
            self._check_room(operation)
            approval_id, now = new_id("apr"), self._clock()
            self._store.write(
                "INSERT INTO approvals SELECT ?, id, ?, ?, ?, policy_version, 'pending',"
                " ?, ?, ?, ?, ?, ? FROM workspaces WHERE id = ?",
                *(approval_id, operation.principal.name, operation.tool, digest),
                *(well_formed(reason), now, self._expiry(), well_formed(preview)),
                *(map(well_formed, always) if always else (None, None)),
                operation.workspace_id,
            )
            return self.get(approval_id)

    def propose(self, operation: Operation, digest: str, reason: str, preview: str) -> Approval:
        """Ask for an approval that, once given, stands until it is dropped."""
        return self.request(operation, digest, reason, preview, (digest, preview))

    def redeem(self, operation: Operation, digest: str) -> str | None:
        """Use up the approval of this call, if there is one, and give its id."""
        with self._store.transaction(durable=True):
            for approval in self._for_call(operation, digest):
                if approval.status is ApprovalStatus.APPROVED:
                    self._set(approval, ApprovalStatus.USED)
                    return approval.approval_id
        return None

    def was_denied(self, operation: Operation, digest: str) -> bool:
        return any(a.status is ApprovalStatus.DENIED for a in self._for_call(operation, digest))

    def get(
        self, approval_id: str, *, workspace_id: str | None = None, by: Principal = OWNER
    ) -> Approval:
        for found in self._select("id = ?", approval_id):
            if by.sees(found.principal) and workspace_id in (None, found.workspace_id):
                return found
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"There is no approval {clipped(approval_id)}.",
            recovery="Use the id from an APPROVAL_REQUIRED error; `juju approve` lists them.",
        )

    def pending(self, workspace_id: str | None = None) -> list[Approval]:
        """The pending approvals, oldest first."""
        where = "status_now = 'pending' AND workspace_id = coalesce(?, workspace_id)"
        return self._select(where, workspace_id)

    def approve(self, approval_id: str, *, always: bool = False) -> Approval:
        """With `always`, the same command needs no approval again, and gets no network."""
        with self._store.transaction(durable=True):
            if always and not self.get(approval_id).can_stand:
                raise JujuError(
                    ErrorCode.INVALID_INPUT,
                    f"{approval_id} cannot be approved for always. That is only for a command in a"
                    " full sandbox that does not ask for the network.",
                    recovery="Approve it once.",
                )
            always = always or self._is_proposal(approval_id)
            decision = "approve_always" if always else "approve"
            approval = self._answer(approval_id, decision, ApprovalStatus.APPROVED)
            if always:
                self.standing.add(approval_id)
                # The call as it was asked may have had the network, which `always` does not give.
                self._store.write("UPDATE approvals SET digest = '' WHERE id = ?", approval_id)
        return approval

    def deny(self, approval_id: str) -> Approval:
        """Deny a request, or take back an approval that has not been used."""
        if self.standing.has(approval_id):
            recovery = f"`juju approvals --drop {approval_id}` takes it back."
            raise JujuError(ErrorCode.INVALID_INPUT, f"{approval_id} stands.", recovery=recovery)
        return self._answer(approval_id, "deny", ApprovalStatus.DENIED)

    def retract(self, approval_id: str) -> None:
        """Close a proposal, waiting or standing, once what it asked for is over or cancelled."""
        self.standing.remove(approval_id)
        self._store.write(
            "UPDATE approvals SET status = iif(status = 'approved', 'used', 'denied') WHERE id = ?",
            approval_id,
        )

    def deny_open(self, *, workspace_id: str | None = None, principal: str | None = None) -> None:
        """Deny what waits or is approved and unused: in a workspace, of a principal, or both."""
        assert workspace_id is not None or principal is not None
        self._store.write(
            "UPDATE approvals SET status = 'denied' WHERE status IN ('pending', 'approved')"
            " AND workspace_id = coalesce(?, workspace_id) AND principal = coalesce(?, principal)",
            *(workspace_id, principal),
        )

    def sweep(self, older_than: float) -> None:
        self._store.write("DELETE FROM approvals WHERE expires_at < ?", older_than)

    def _is_proposal(self, approval_id: str) -> bool:
        sql = "SELECT 1 FROM approvals WHERE id = ? AND digest = standing_digest"
        return self._store.row(sql, approval_id) is not None

    def _answer(self, approval_id: str, decision: str, status: ApprovalStatus) -> Approval:
        with self._store.transaction(durable=True):
            approval = self.get(approval_id)
            if approval.status is status:
                return approval
            if approval.status not in (ApprovalStatus.PENDING, ApprovalStatus.APPROVED):
                raise JujuError(
                    ErrorCode.INVALID_INPUT,
                    f"{approval_id} is already {approval.status}.",
                    recovery="The client asks anew by repeating its call.",
                )
            self._set(approval, status)
            self._audit.record_decision(approval.workspace_id, decision, approval_id)
            return self.get(approval_id)

    def _set(self, approval: Approval, status: ApprovalStatus) -> None:
        self._store.write(
            "UPDATE approvals SET status = ?, expires_at = ? WHERE id = ?",
            *(status.value, self._expiry(), approval.approval_id),
        )

    def _expiry(self) -> float:
        return self._clock() + self._limits.approval_ms / 1000

    def _check_room(self, operation: Operation) -> None:
        (waiting,) = self._store.rows(
            f"SELECT count(*) FROM ({_CURRENT})"
            " WHERE status_now = 'pending' AND workspace_id = ? AND principal = ?",
            *(self._clock(), operation.workspace_id, operation.principal.name),
        )[0]
        if waiting >= self._limits.pending_approvals:
            raise JujuError(
                ErrorCode.BUSY,
                f"{waiting} requests of this client are waiting, the limit pendingApprovals.",
                recovery="Ask the owner to answer them with `juju approve`.",
            )

    def _for_call(self, operation: Operation, digest: str) -> list[Approval]:
        where = "workspace_id = ? AND principal = ? AND digest = ?"
        return self._select(where, operation.workspace_id, operation.principal.name, digest)

    def _select(self, where: str, *parameters: object) -> list[Approval]:
        sql = f"{_CURRENT} WHERE {where} ORDER BY seq"
        return [_approval(row) for row in self._store.rows(sql, self._clock(), *parameters)]


def _approval(row: Row) -> Approval:
    can_stand = row["standing_digest"] not in (None, row["digest"])
    return from_row(
        row, Approval, approval_id=row["id"], status=row["status_now"], can_stand=can_stand
    )
