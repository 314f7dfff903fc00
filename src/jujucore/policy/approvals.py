"""The owner's approval of one exact call.

An approval is a row, so the owner can answer with no server running. It holds for one principal,
workspace, digest and policy version, until it expires, once. It goes stale when the same call
would no longer do what the owner was shown. One for a change that was held back has no call to
repeat: the workspace writes the change as it is approved.
"""

import json
import os
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Final

import attrs

from jujucore.cipher import Cipher
from jujucore.config import Limits
from jujucore.config.durations import milliseconds
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock, new_id
from jujucore.messages import clipped, some_of, well_formed
from jujucore.policy.audit import Audit, Operation
from jujucore.policy.authority import OWNER, Principal
from jujucore.policy.staleness import Basis, changed_paths
from jujucore.policy.standing_approvals import ANY_EDIT, Standing, StandingApprovals, shown
from jujucore.store import Row, Store, from_row


class ApprovalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    DENIED = "denied"
    USED = "used"
    EXPIRED = "expired"
    STALE = "stale"


@attrs.frozen
class HeldBack:
    """A file that changed while a command ran, and that JUJU put back."""

    path: str

    @classmethod
    def all_in(cls, row: Row) -> list[dict[str, str]]:
        return [{"path": path} for path in json.loads(row["held_back"] or "[]")]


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
    #: Whether the owner could approve it, and its like, for a while.
    can_last: bool = False
    #: The action, its paths and its size, in one line.
    summary: str = ""
    #: The owner's reason for a denial, or why it has gone stale.
    note: str | None = None
    #: What was put back, if this is no call. The preview is the change that approving applies.
    held_back: tuple[HeldBack, ...] = ()
    #: Whether it runs one program, so that a lasting approval can cover a prefix of its words.
    can_prefix: bool = False

    @property
    def is_pending(self) -> bool:
        return self.status is ApprovalStatus.PENDING

    @property
    def notice(self) -> str:
        """What the owner is told about a change that was held back."""
        names = some_of([each.path for each in self.held_back])
        return (
            f"A change to {names} was put back, as a command may have made it."
            f" `juju approve` shows it, and `juju approve {self.approval_id}` keeps it."
        )


@attrs.frozen
class Question:
    """What the owner is asked about a call."""

    digest: str
    reason: str
    preview: str
    summary: str = ""
    #: What a lasting approval would cover, if the call can have one.
    standing: Standing | None = None
    bases: Sequence[Basis] = ()


_OPEN: Final = (ApprovalStatus.PENDING, ApprovalStatus.APPROVED)
_MOST_BASES: Final = 50
_LONGEST_NOTE: Final = 2000

# Expiry is never written down: time and a change of policy both lapse what is still open. An open
# one that has a note is stale, until the call does again what was shown.
_CURRENT: Final = """
    SELECT * FROM (
        SELECT a.*, a.rowid AS seq, CASE
            WHEN status NOT IN ('pending', 'approved') THEN status
            WHEN expires_at <= ? THEN 'expired'
            WHEN a.policy_version != w.policy_version AND held_back IS NULL THEN 'expired'
            WHEN note NOT NULL THEN 'stale'
            ELSE status
        END AS status_now
        FROM approvals a JOIN workspaces w ON w.id = a.workspace_id
    )
"""


class Approvals:
    def __init__(
        self, store: Store, cipher: Cipher, audit: Audit, limits: Limits, clock: Clock
    ) -> None:
        self._store = store
        self._cipher = cipher
        self._audit = audit
        self._limits = limits
        self._clock = clock
        self.standing = StandingApprovals(store, cipher, audit, clock)

    def request(self, operation: Operation, question: Question) -> Approval:
        """Ask the owner, unless this very call is waiting already."""
        with self._store.transaction(durable=False):
            for approval in self._for_call(operation, question.digest):
                if approval.status in _OPEN:
                    return approval
            self._check_room(operation)
            return self.get(self._add(operation, question, self._expiry()))

    def hold(
        self,
        operation: Operation,
        question: Question,
        paths: Sequence[str],
        steps: str,
        replaces: str | None,
    ) -> Approval:
        """Offer a change that was put back, for as long as the history keeps it."""
        with self._store.transaction(durable=False):
            same = (a for a in self._for_call(operation, question.digest) if a.is_pending)
            if not (approval_id := next((each.approval_id for each in same), None)):
                lifetime = timedelta(days=self._limits.history_days).total_seconds()
                approval_id = self._add(operation, question, self._clock() + lifetime)
                self._store.write(
                    "UPDATE approvals SET held_back = ?, held_steps = ? WHERE id = ?",
                    *(json.dumps([well_formed(path) for path in paths]), steps, approval_id),
                )
            if replaces not in (None, approval_id):
                sql = "UPDATE approvals SET note = ? WHERE id = ? AND status = 'pending'"
                self._store.write(sql, f"{approval_id} has taken its place", replaces)
            return self.get(approval_id)

    def held_steps(self, approval_id: str) -> str:
        """What `hold` was given. It raises if the approval can no longer be answered."""
        self._check_open(self.get(approval_id), ApprovalStatus.USED)
        sql = "SELECT held_steps FROM approvals WHERE id = ?"
        return str(self._store.rows(sql, approval_id)[0][0])

    def use_held(self, approval_id: str) -> Approval:
        return self._answer(approval_id, "approve", ApprovalStatus.USED)

    def propose(self, operation: Operation, digest: str, reason: str, preview: str) -> Approval:
        """Ask for an approval that, once given, stands until it is dropped."""
        return self.request(operation, Question(digest, reason, preview, standing=Standing(digest)))

    def earlier(self, operation: Operation, digest: str) -> Approval | None:
        """The last request of the same call, if it was never used. One for other work is stale."""
        same_call = "workspace_id = ? AND principal = ? AND input_digest = ?"
        terms = (operation.workspace_id, operation.principal.name, operation.input_digest)
        self._store.write(
            f"UPDATE approvals SET note = ? WHERE {same_call}"
            " AND status IN ('pending', 'approved') AND digest NOT IN (?, '')",
            *("what the call would do has changed since", *terms, digest),
        )
        last = next(reversed(self._select(same_call, *terms)), None)
        return last if last and last.status not in (*_OPEN, ApprovalStatus.USED) else None

    def redeem(self, operation: Operation, digest: str) -> str | None:
        """Use up the approval of this call, if there is one, and give its id."""
        with self._store.transaction(durable=True):
            self._store.write(
                "UPDATE approvals SET note = NULL WHERE workspace_id = ? AND principal = ?"
                " AND digest = ? AND status IN ('pending', 'approved')",
                *(operation.workspace_id, operation.principal.name, digest),
            )
            for approval in self._for_call(operation, digest):
                if approval.status is ApprovalStatus.APPROVED:
                    self._set(approval, ApprovalStatus.USED)
                    return approval.approval_id
        return None

    def get(
        self, approval_id: str, *, workspace_id: str | None = None, by: Principal = OWNER
    ) -> Approval:
        for found in self._select("id = ?", approval_id):
            if by.sees(found.principal) and workspace_id in (None, found.workspace_id):
                return self._unless_stale(found)
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"There is no approval {clipped(approval_id)}.",
            recovery="`juju approve` lists the requests that are waiting.",
        )

    def pending(self, workspace_id: str | None = None) -> list[Approval]:
        """The pending approvals, oldest first."""
        where = "status_now = 'pending' AND workspace_id = coalesce(?, workspace_id)"
        found = map(self._unless_stale, self._select(where, workspace_id))
        return [each for each in found if each.status is ApprovalStatus.PENDING]

    def unused(self, workspace_id: str | None = None) -> list[Approval]:
        """The calls that are approved once and have not been repeated yet, oldest first."""
        where = (
            "status_now = 'approved' AND digest != '' AND workspace_id = coalesce(?, workspace_id)"
        )
        return self._select(where, workspace_id)

    def held_back(self, workspace_id: str) -> list[Approval]:
        where = "workspace_id = ? AND held_back NOT NULL AND status_now = 'pending'"
        return self._select(where, workspace_id)

    def approve(
        self,
        approval_id: str,
        *,
        always: bool = False,
        prefix: str | None = None,
        duration: str | timedelta | None = None,
    ) -> Approval:
        """With `always`, or for a `duration`, the same command needs no approval again.

        A `prefix` widens that to every simple command that begins with those words. An edit that
        is approved for a `duration` lets the client change files for that long.
        """
        until = None
        if duration is not None:
            self._limits.check_duration(
                "longest_grant_ms", ms := milliseconds(duration), "A temporary approval"
            )
            until = self._clock() + ms / 1000
        if prefix is not None and not (always or until):
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                "A prefix can be given only for a standing approval.",
                recovery="Add --always or --for.",
            )
        asked = self.get(approval_id)
        if asked.held_back and not (always or until):
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                f"Approving {approval_id} writes files, so its workspace must be open.",
                recovery="Use `juju approve`, or `ws.policy.approve`.",
            )
        with self._store.transaction(durable=True):
            if (until and not asked.can_last) or (always and not (until or asked.can_stand)):
                raise JujuError(
                    ErrorCode.INVALID_INPUT,
                    f"{approval_id} cannot be approved for {'a while' if until else 'always'}."
                    " Only a command in a full sandbox can be approved for always. An ordinary"
                    " edit can also be approved for a while.",
                    recovery="Approve it once.",
                )
            stands = always or until or self._is_proposal(approval_id)
            decision = "approve_always" if stands else "approve"
            approval = self._answer(approval_id, decision, ApprovalStatus.APPROVED)
            if stands:
                self.standing.add(approval_id, prefix, until)
                # The call goes through by what stands, and must not leave an approval unused.
                self._store.write("UPDATE approvals SET digest = '' WHERE id = ?", approval_id)
        return approval

    def deny(self, approval_id: str, reason: str | None = None) -> Approval:
        """Deny a request, or take back an unused approval. The client is told the `reason`."""
        if self.standing.has(approval_id):
            recovery = f"`juju approvals --drop {approval_id}` takes it back."
            raise JujuError(ErrorCode.INVALID_INPUT, f"{approval_id} stands.", recovery=recovery)
        with self._store.transaction(durable=True):
            self._answer(approval_id, "deny", ApprovalStatus.DENIED)
            if reason:
                note = clipped(well_formed(reason), _LONGEST_NOTE)
                self._store.write("UPDATE approvals SET note = ? WHERE id = ?", note, approval_id)
            return self.get(approval_id)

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
        self.standing.sweep(older_than)

    def _add(self, operation: Operation, question: Question, expires_at: float) -> str:
        def sealed(text: str) -> bytes:
            return self._cipher.seal_text(well_formed(text))

        approval_id, standing = new_id("apr"), question.standing
        sql = "SELECT policy_version FROM workspaces WHERE id = ?"
        self._store.insert(
            "approvals",
            id=approval_id,
            workspace_id=operation.workspace_id,
            principal=operation.principal.name,
            tool=operation.tool,
            digest=question.digest,
            input_digest=operation.input_digest,
            target=operation.target,
            policy_version=self._store.rows(sql, operation.workspace_id)[0][0],
            status=ApprovalStatus.PENDING.value,
            reason=well_formed(question.reason),
            requested_at=self._clock(),
            expires_at=expires_at,
            preview=sealed(question.preview),
            summary=sealed(question.summary or question.preview.partition("\n")[0]),
            standing_digest=standing and standing.digest,
            standing_preview=standing and sealed(standing.preview or question.preview),
            command=sealed(json.dumps(standing.command)) if standing and standing.command else None,
            bases=json.dumps(question.bases[:_MOST_BASES]) if question.bases else None,
        )
        return approval_id

    def _unless_stale(self, approval: Approval) -> Approval:
        """Look whether the lines that an open edit would replace are still there."""
        sql = (
            "SELECT bases, root FROM approvals a JOIN workspaces w ON w.id = a.workspace_id"
            " WHERE a.id = ? AND bases NOT NULL AND digest != ''"
        )
        row = self._store.row(sql, approval.approval_id) if approval.status in _OPEN else None
        if not (row and (changed := changed_paths(Path(os.fsdecode(row["root"])), row["bases"]))):
            return approval
        note = well_formed(f"the lines that it would replace in {some_of(changed)} have changed")
        sql = "UPDATE approvals SET note = ? WHERE id = ? AND status = ?"
        self._store.write(sql, note, approval.approval_id, approval.status.value)
        return self._select("id = ?", approval.approval_id)[0]

    def _is_proposal(self, approval_id: str) -> bool:
        sql = "SELECT 1 FROM approvals WHERE id = ? AND digest = standing_digest"
        return self._store.row(sql, approval_id) is not None

    def _answer(self, approval_id: str, decision: str, status: ApprovalStatus) -> Approval:
        with self._store.transaction(durable=True):
            approval = self.get(approval_id)
            if approval.status is status:
                return approval
            self._check_open(approval, status)
            self._set(approval, status)
            (target,) = self._store.rows("SELECT target FROM approvals WHERE id = ?", approval_id)[
                0
            ]
            self._audit.record_decision(approval.workspace_id, decision, approval_id, target)
            return self.get(approval_id)

    def _check_open(self, approval: Approval, status: ApprovalStatus) -> None:
        is_stale = approval.status is ApprovalStatus.STALE
        if not (approval.status in _OPEN or (is_stale and status is ApprovalStatus.DENIED)):
            state = (
                f"has gone stale, as {approval.note}"
                if is_stale
                else f"is already {approval.status}"
            )
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                f"{approval.approval_id} {state}.",
                recovery="`juju approve` lists what waits."
                if approval.held_back
                else "The client can ask again by repeating its call.",
            )

    def _set(self, approval: Approval, status: ApprovalStatus) -> None:
        self._store.write(
            "UPDATE approvals SET status = ?, expires_at = ?, note = NULL WHERE id = ?",
            *(status.value, self._expiry(), approval.approval_id),
        )

    def _expiry(self) -> float:
        return self._clock() + self._limits.approval_ms / 1000

    def _check_room(self, operation: Operation) -> None:
        (waiting,) = self._store.rows(
            f"SELECT count(*) FROM ({_CURRENT})"
            " WHERE status_now = 'pending' AND workspace_id = ? AND principal = ?"
            " AND held_back IS NULL",
            *(self._clock(), operation.workspace_id, operation.principal.name),
        )[0]
        if waiting >= self._limits.pending_approvals:
            raise JujuError(
                ErrorCode.BUSY,
                f"This client already has {waiting} requests waiting, which is the limit"
                " pendingApprovals.",
                recovery="Ask the owner to answer them with `juju approve`.",
            )

    def _for_call(self, operation: Operation, digest: str) -> list[Approval]:
        where = "workspace_id = ? AND principal = ? AND digest = ?"
        return self._select(where, operation.workspace_id, operation.principal.name, digest)

    def _select(self, where: str, *parameters: object) -> list[Approval]:
        sql = f"{_CURRENT} WHERE {where} ORDER BY seq"
        rows = self._store.rows(sql, self._clock(), *parameters)
        return [_approval(row, self._cipher) for row in rows]


def _approval(row: Row, cipher: Cipher) -> Approval:
    can_last = row["standing_digest"] not in (None, row["digest"])
    can_stand = can_last and row["standing_digest"] != ANY_EDIT.digest
    return from_row(
        row,
        Approval,
        approval_id=row["id"],
        status=row["status_now"],
        preview=shown(cipher, row["preview"]),
        summary=shown(cipher, row["summary"]),
        can_stand=can_stand,
        can_last=can_last,
        can_prefix=can_stand and row["command"] is not None,
        held_back=HeldBack.all_in(row),
    )
