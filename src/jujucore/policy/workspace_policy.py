"""`ws.policy`: the owner's controls over one workspace."""

import json
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Final

from jujucore.config import HINTS_FILE, Hints, Trust, chosen
from jujucore.config.hints import strictest
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.folder_identity import may_be_same
from jujucore.fs.narrowing import Narrowing, described
from jujucore.messages import clipped
from jujucore.policy.approvals import Approval, Approvals
from jujucore.policy.audit import Audit, AuditEvent
from jujucore.policy.authority import OWNER, Principal
from jujucore.policy.standing_approvals import StandingApproval
from jujucore.policy.workspace_table import WorkspaceTable
from jujucore.store import Store
from jujucore.wire import compact_json, from_wire, to_wire

_PARENT: Final = "(SELECT parent_id FROM workspaces WHERE id = ?1)"


class SavedNarrowing:
    """The strictest that a workspace's .juju.json has said since the owner last accepted it.

    With a `birthmark`, it can be read only while the workspace is that folder. The path rules keep
    reading it, so an open workspace stops once its folder has adopted another.
    """

    def __init__(self, store: Store, workspace_id: str, birthmark: str | None = None) -> None:
        self._store = store
        self._workspace_id = workspace_id
        self._birthmark = birthmark
        self._parsed = "{}", Hints()

    def get(self) -> Hints:
        sql = "SELECT narrowing, birthmark FROM workspaces WHERE id = ?"
        text, mark = self._store.rows(sql, self._workspace_id)[0]
        if self._birthmark not in (None, mark) and not may_be_same(self._birthmark, mark):
            raise JujuError(
                ErrorCode.STALE_WORKSPACE,
                "`juju adopt` has changed which workspace this folder is.",
                recovery="Ask the owner to start JUJU again in the project's folder.",
            )
        if text != (parsed := self._parsed)[0]:
            self._parsed = parsed = text, from_wire(json.loads(text), Hints)
        return parsed[1]

    def tighten(self, limits: Hints) -> None:
        with self._store.transaction(durable=True):
            self.replace(strictest(self.get(), limits))

    def replace(self, limits: Hints) -> None:
        sql = "UPDATE workspaces SET narrowing = ? WHERE id = ?"
        self._store.write(sql, compact_json(to_wire(limits)), self._workspace_id)


class Policy:
    """The controls that need only the store, so the workspace need not be open."""

    def __init__(self, workspace_id: str, store: Store, approvals: Approvals, audit: Audit) -> None:
        self._workspace_id = workspace_id
        self._store = store
        self._approvals = approvals
        self._audit = audit

    @property
    def trust(self) -> Trust:
        """The saved mode, or a worktree's parent's. Read anew, so a change counts at once."""
        sql = f"SELECT trust FROM workspaces WHERE id = coalesce({_PARENT}, ?1)"
        row = self._store.row(sql, self._workspace_id)
        return Trust(row["trust"]) if row and row["trust"] in list(Trust) else Trust.INSPECT

    def set_trust(self, mode: Trust | str) -> None:
        """Save a mode. A change lapses every approval that is still open."""
        trust = chosen(Trust, mode)
        with self._store.transaction(durable=True):
            if self._store.rows(f"SELECT {_PARENT}", self._workspace_id)[0][0]:
                message = "A worktree has its parent's trust mode."
                raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Set it there.")
            self._decide("trust", trust.value, "trust", trust.value)

    @property
    def is_disabled(self) -> bool:
        """Whether tools may only read and cancel here. Disabling a parent covers its worktrees."""
        sql = f"SELECT 1 FROM workspaces WHERE id IN (?1, {_PARENT}) AND is_disabled != 0"
        return self._store.row(sql, self._workspace_id) is not None

    def set_disabled(self, is_disabled: bool) -> None:
        """A change lapses every approval that is still open. Running jobs go on."""
        with self._store.transaction(durable=True):
            subject = "disabled" if is_disabled else "enabled"
            self._decide("is_disabled", int(is_disabled), "workspace", subject)

    def check_enabled(self) -> None:
        if self.is_disabled:
            raise JujuError(
                ErrorCode.FORBIDDEN,
                "The owner has disabled this workspace: it can be read, and takes no new work.",
                recovery="The owner can run `juju grant enable`.",
                detail={"reason": "disabled"},
            )

    def accepted_dependencies(self) -> frozenset[str] | None:
        """The path dependencies that clients' commands may read. A worktree has its parent's."""
        sql = f"SELECT path_dependencies FROM workspaces WHERE id = coalesce({_PARENT}, ?1)"
        saved = self._store.rows(sql, self._workspace_id)[0][0]
        return None if saved is None else frozenset(json.loads(saved))

    def accept_dependencies(self, folders: Iterable[str], *, only_first: bool = False) -> None:
        sql = f"UPDATE workspaces SET path_dependencies = ?2 WHERE id = coalesce({_PARENT}, ?1)"
        with self._store.transaction(durable=True):
            accepted = self.accepted_dependencies()
            if accepted is None or not only_first:
                saved = json.dumps(sorted({*folders, *(accepted or ())}))
                self._store.write(sql, self._workspace_id, saved)

    def pending(self) -> list[Approval]:
        """The calls that wait for an answer, oldest first."""
        return self._approvals.pending(self._workspace_id)

    def unused(self) -> list[Approval]:
        """The calls that are approved and not yet repeated. `deny` takes one back."""
        return self._approvals.unused(self._workspace_id)

    def held_back(self) -> list[Approval]:
        """The changes that were put back and wait for an answer, oldest first."""
        return self._approvals.held_back(self._workspace_id)

    def approval(self, approval_id: str, *, by: Principal = OWNER) -> Approval:
        return self._approvals.get(approval_id, workspace_id=self._workspace_id, by=by)

    def approve(
        self,
        approval_id: str,
        *,
        always: bool = False,
        prefix: str | None = None,
        duration: str | timedelta | None = None,
    ) -> Approval:
        """Approve once, `always` or for a `duration`. A `prefix` covers other arguments too."""
        known = self.approval(approval_id).approval_id
        return self._approvals.approve(known, always=always, prefix=prefix, duration=duration)

    def standing(self) -> list[StandingApproval]:
        """The commands, schedules and portfolios whose approval lasts until it is dropped."""
        return self._approvals.standing.of(self._workspace_id)

    def drop(self, approval_id: str) -> StandingApproval:
        return self._approvals.standing.drop(approval_id)

    def deny(self, approval_id: str, reason: str | None = None) -> Approval:
        """The client is told the `reason`."""
        return self._approvals.deny(self.approval(approval_id).approval_id, reason)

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

    def _decide(self, column: str, value: object, decision: str, subject: str) -> None:
        sql = f"UPDATE workspaces SET {column} = ?2 WHERE id = ?1 AND {column} != ?2"
        if self._store.write(sql, self._workspace_id, value):
            WorkspaceTable(self._store).expire_approvals(self._workspace_id)
            self._audit.record_decision(self._workspace_id, decision, subject)


class OpenPolicy(Policy):
    """The controls over an open workspace, whose .juju.json counts too."""

    def __init__(
        self,
        workspace_id: str,
        store: Store,
        approvals: Approvals,
        audit: Audit,
        fs: WorkspaceFS,
        apply_held: Callable[[str], Approval],
    ) -> None:
        super().__init__(workspace_id, store, approvals, audit)
        self._fs = fs
        self._apply_held = apply_held

    def approve(
        self,
        approval_id: str,
        *,
        always: bool = False,
        prefix: str | None = None,
        duration: str | timedelta | None = None,
    ) -> Approval:
        """Approve once, `always` or for a `duration`. A change that was held back is applied."""
        if self.approval(approval_id).held_back and not (always or prefix or duration):
            return self._apply_held(approval_id)
        return super().approve(approval_id, always=always, prefix=prefix, duration=duration)

    def accept_narrowing(self) -> None:
        """Accept .juju.json as it is now, or its absence, though it allows more than before."""
        held = SavedNarrowing(self._store, self._workspace_id)
        with self._store.transaction(durable=True):
            if (limits := self._fs.narrower.written()) != held.get():
                held.replace(limits)
                subject = described(limits) or "none"
                self._audit.record_decision(self._workspace_id, "accept", subject)

    @property
    def takes_no_work(self) -> bool:
        return self.is_disabled or self._fs.narrowing.bars_changes

    def check_enabled(self) -> None:
        super().check_enabled()
        if (narrowing := self._fs.narrowing).bars_changes:
            raise _refusal(narrowing)

    def check_admits(self, principal: Principal) -> None:
        """Refuse a client's every call, reads too, while the secrets here are not known."""
        self._fs.narrower.refresh()
        if (narrowing := self._fs.narrowing).bars_reads and not principal.is_owner:
            raise _refusal(narrowing)


def _refusal(narrowing: Narrowing) -> JujuError:
    recovery = f"Ask the owner to correct {HINTS_FILE}, or to remove it."
    if narrowing.error is ErrorCode.IO_ERROR:
        recovery = f"Try again, or ask the owner to make {HINTS_FILE} readable."
    code = narrowing.error or ErrorCode.CONFIG_INVALID
    return JujuError(code, str(narrowing.problem), recovery=recovery)
