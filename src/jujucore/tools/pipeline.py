"""The one way down that every call takes, whichever front-end or surface it came by.

workspace, epoch -> scope, profile -> size -> strict arguments -> replay of an idempotency key
-> prepare -> trust, approval -> audit intent -> commit -> audit result -> envelope
"""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from typing import Any, Final

import attrs

from jujucore.config import Feature, Profile, Trust, stricter
from jujucore.errors import ErrorCode, JujuError
from jujucore.host import Host
from jujucore.ids import digest_of
from jujucore.messages import clipped, well_formed
from jujucore.policy import Action, ApprovalStatus, Operation, Phase, Principal
from jujucore.policy.approvals import Question
from jujucore.policy.authority import ALLOWED_IF_DISABLED, reason_to_ask
from jujucore.secrets.masking import MaskedView, masked_by_look
from jujucore.tools.audit_target import command_in, one_line, paths_in
from jujucore.tools.call import Call
from jujucore.tools.catalog import enabled
from jujucore.tools.declaration import (
    DELIVERY,
    Arguments,
    Bounded,
    Effectful,
    Paged,
    Prepared,
    Tool,
)
from jujucore.tools.envelope import Envelope, ErrorInfo
from jujucore.tools.paging import make_cursor, read_cursor
from jujucore.tools.surfaces import route
from jujucore.wire import Mismatch, compact_json, from_wire, to_wire
from jujucore.workspace import Workspace

_log: Final = logging.getLogger("jujucore")

_ENVELOPE_BYTES: Final = 600
_MOST_WARNINGS: Final = 12
_DENIALS: Final = frozenset(
    {ErrorCode.APPROVAL_REQUIRED, ErrorCode.FORBIDDEN, ErrorCode.PATH_DENIED}
    | {ErrorCode.STALE_WORKSPACE, ErrorCode.WORKSPACE_MISMATCH}
)
# After any other failure nothing has happened, and the idempotency key is free again.
_UNCERTAIN: Final = frozenset(
    {ErrorCode.INTERNAL_ERROR, ErrorCode.PARTIAL_RECOVERY_REQUIRED, ErrorCode.STORE_ERROR}
)
_NEED_NO_WORKSPACE: Final = ("project_overview", "juju_discover")
_SUBJECTS: Final = ("jobId", "changesetId", "planId", "approvalId")


@attrs.frozen
class Caller:
    """Who calls, and the modes chosen for this run. None means the saved setting."""

    principal: Principal
    trust: Trust | None
    profile: Profile | None
    #: The names of JUJU's tools that it has, or None for all.
    only: frozenset[str] | None = None
    #: The tools that its builder has added, by name.
    own: Mapping[str, Tool] = attrs.Factory(dict)

    def tools(self, features: tuple[Feature, ...]) -> list[Tool]:
        return [*filter(self.has, enabled(features)), *self.own.values()]

    def has(self, tool: Tool) -> bool:
        return self.only is None or tool.name in self.only or tool.name in self.own

    def trust_in(self, host: Host, ws: Workspace) -> Trust:
        if self.principal.is_owner:
            return Trust.TRUSTED
        of_this_run = self.trust if host.serves(ws) else None
        return stricter(of_this_run or ws.policy.trust, ws.fs.narrowing.hints.trust)

    def profile_in(self, ws: Workspace, *, narrowed: bool = True) -> Profile:
        return ws.profile_of(self.principal, self.profile, narrowed=narrowed)

    def usable(self, ws: Workspace) -> Sequence[Tool]:
        profile = self.profile_in(ws)
        tools = self.tools(ws.installation.settings.features)
        return [tool for tool in tools if self.may_use(tool, profile)]

    def may_use(self, tool: Tool, profile: Profile) -> bool:
        scope = tool.arguments.needed_scope
        return not all(self.principal.refusal(action, profile, scope) for action in tool.actions)


class Invocation:
    """One call, from its raw arguments to its envelope."""

    def __init__(self, host: Host, caller: Caller, name: str, cancelled: threading.Event) -> None:
        self._cancelled = cancelled
        self._host = host
        self._caller = caller
        self._name = name
        self._installation = host.workspace.installation
        self._operation = Operation(
            workspace_id=host.workspace.workspace_id,
            principal=caller.principal,
            tool=clipped(well_formed(name), 64),
            began=self._installation.clock(),
        )
        self._envelope = Envelope(operation_id=self._operation.operation_id)
        self._reserved_key: str | None = None
        self._has_effects = False
        self._view: MaskedView | None = None
        self._ws = host.workspace
        self._given: Mapping[str, Any] = {}
        self._check_replay: Callable[[Workspace, Mapping[str, Any]], object] | None = None

    def run(self, arguments: object) -> Envelope:
        # The lease outlasts the audit of a failure, so that the store is still open for it.
        with ExitStack() as lease:
            try:
                self._run(arguments, lease)
            except JujuError as error:
                self._fail(error)
            except Exception as error:
                _log.exception(
                    "%s failed in %r", self._operation.operation_id, self._operation.tool
                )
                message = f"JUJU failed unexpectedly, with {type(error).__name__}."
                self._fail(JujuError(ErrorCode.INTERNAL_ERROR, message))
        return self._envelope

    def _run(self, arguments: object, lease: ExitStack) -> None:
        if not isinstance(arguments, Mapping):
            raise JujuError(ErrorCode.INVALID_INPUT, "The arguments must be an object.")
        try:
            tool, given = route(self._name, arguments, self._caller.own)
            if not self._caller.has(tool):
                message, recovery = (
                    f"There is no tool {tool.name} here.",
                    "Use a name from tools/list.",
                )
                raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)
        except JujuError:
            self._enter_workspace({}, lease)
            raise
        self._given = given
        self._operation.tool, self._check_replay = tool.name, tool.check_replay
        self._envelope = attrs.evolve(self._envelope, result_type=tool.result)
        ws = self._enter_workspace(given, lease)
        if not tool.waits:
            lease.enter_context(ws.fs.steady_rules())
        caller = self._caller
        profile = caller.profile_in(ws)
        if not caller.may_use(tool, profile):
            self._require(tool, tool.actions[-1], profile)
        if tool.feature and not tool.is_enabled(self._installation.settings.features):
            self._installation.settings.require(tool.feature)
        args = self._parse(tool, given)
        is_named = args.workspace_id is not None and args.workspace_epoch is not None
        if caller.principal.is_remote and not is_named and tool.name not in _NEED_NO_WORKSPACE:
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                "`workspaceId` and `workspaceEpoch` are required, as the owner can switch folders.",
                recovery="Pass the values from this answer, or from project_overview.",
            )
        action = tool.action_for(args)
        self._require(tool, action, profile)

        trust, usable = partial(caller.trust_in, self._host, ws), partial(caller.usable, ws)
        self._view = None if caller.principal.is_owner else ws.tree.masked_view()
        self._note_target(given)
        call = Call(self._host, ws, caller.principal, trust, profile, usable, self._view)
        self._open_page(call, args)
        if call.resume_at is not None and action.has_effects:
            action = Action.READ  # A later page shows more of what the first call did.
        key = args.idempotency_key if isinstance(args, Effectful) and action.has_effects else None
        if key and self._replays_if_settled(ws, key):
            return
        if action not in ALLOWED_IF_DISABLED:
            ws.policy.check_enabled()
        if action.has_effects and not caller.principal.is_owner:
            ws.note_first_dependencies()
        with ExitStack() as held:
            if action is Action.MUTATE:
                # From the first look at a file to its rewriting, or two writers could both succeed.
                held.enter_context(ws.changes.exclusive())
            elif action is Action.EXECUTE:
                ws.freeze.check()  # Before an approval is used up.
            if tool.waits and (action is Action.EXECUTE or ws.own_jobs()):
                held.enter_context(ws.jobs.attending(cancelled=self._cancelled))
            ws.continue_turn(caller.principal, arguments if action.has_effects else None)
            if not (key and self._replays(ws, key)):
                self._carry_out(call, action, tool.prepare(call, args), key)
        ws.sweep_if_due()

    def _enter_workspace(self, given: Mapping[str, Any], lease: ExitStack) -> Workspace:
        workspace_id, epoch = (given.get(name) for name in ("workspaceId", "workspaceEpoch"))
        wanted = workspace_id if isinstance(workspace_id, str) else None
        ws = lease.enter_context(self._host.lease(self._caller.principal, wanted))
        self._ws, self._operation.workspace_id = ws, ws.workspace_id
        principal = self._host.principal_in(self._caller.principal, ws)
        self._caller = attrs.evolve(self._caller, principal=principal)
        if not principal.scopes:
            recovery = "Log in again, or ask the owner to run `juju auth access` there."
            message = "This client has no access to the workspace that is served now."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery=recovery)
        self._envelope = attrs.evolve(
            self._envelope, workspace_id=ws.workspace_id, workspace_epoch=ws.epoch
        )
        if isinstance(epoch, str) and epoch != ws.epoch:
            message = "`workspaceEpoch` is from before the server last started or switched."
            raise JujuError(ErrorCode.STALE_WORKSPACE, message)
        return ws

    def _note_target(self, fields: Mapping[str, Any]) -> None:
        """Tell the audit trail what the call is about, unless it knows already."""
        if self._operation.target:
            return
        command = command_in(fields)
        if text := command or paths_in(fields):
            # Reading the secret files would slow the owner's every read, so only a command does.
            with suppress(JujuError):
                view = self._view or (self._ws.tree.masked_view() if command else None)
                self._operation.target = one_line(text, view.text if view else masked_by_look)

    def _require(self, tool: Tool, action: Action, profile: Profile) -> None:
        principal = self._caller.principal
        if refusal := principal.refusal(action, profile, tool.arguments.needed_scope):
            can_preview = action is Action.MUTATE and self._caller.may_use(tool, profile)
            recovery = "It can be previewed, with dryRun." if can_preview else None
            message = f"{tool.name} is forbidden: {refusal}."
            raise JujuError(ErrorCode.FORBIDDEN, message, recovery=recovery)

    def _parse(self, tool: Tool, given: Mapping[str, Any]) -> Arguments:
        try:
            text = compact_json(dict(given))
        except (TypeError, ValueError, RecursionError):
            raise JujuError(ErrorCode.INVALID_INPUT, "The arguments are not plain JSON.") from None
        size = len(text.encode(errors="replace"))
        self._installation.settings.limits.check("request_bytes", size, "The arguments' size")
        try:
            args = from_wire(given, tool.arguments, lenient=True)
        except Mismatch as mismatch:
            raise mismatch.as_error() from None
        asked = {name: value for name, value in to_wire(args).items() if name not in DELIVERY}
        self._operation.input_digest = digest_of([tool.name, asked])
        return args

    def _open_page(self, call: Call, args: Arguments) -> None:
        limits = call.ws.fs.limits
        asked = args.max_bytes if isinstance(args, Bounded) else None
        page = min(asked or limits.page_bytes, max(limits.max_page_bytes, limits.page_bytes))
        call.room = max(page - _ENVELOPE_BYTES, page // 2)
        if isinstance(args, Paged) and args.cursor:
            call.resume_at = read_cursor(self._installation, self._operation, args.cursor)

    def _replays_if_settled(self, ws: Workspace, key: str) -> bool:
        """Replay a finished call without the lock. A call in flight is found again under it."""
        with suppress(JujuError):
            return self._replays(ws, key)
        return False

    def _replays(self, ws: Workspace, key: str) -> bool:
        receipt = self._installation.receipts.replay(self._operation, key)
        if receipt is None:
            return False
        if check := self._check_replay:
            check(ws, receipt["data"])
        from jujucore.tools.change_pages import without_secrets

        note = f"This is the result of {receipt['operationId']}; nothing was done again."
        warnings = (*receipt["warnings"], note)
        data = without_secrets(ws.fs.rules, receipt["data"])
        paging = {"truncated": receipt["truncated"], "next_cursor": receipt.get("nextCursor")}
        self._conclude(data=data, warnings=warnings, **paging)
        return True

    def _carry_out(self, call: Call, action: Action, outcome: object, key: str | None) -> None:
        if not isinstance(outcome, Prepared):
            assert not action.has_effects
            self._succeed(call, outcome)
            return
        needs_authority = action.has_effects or outcome.destroys
        if not needs_authority or self._authorize(call, action, outcome, key):
            with outcome.committing() as result:
                self._succeed(call, result, has_run=action is Action.EXECUTE)

    def _authorize(
        self, call: Call, action: Action, prepared: Prepared[Any], key: str | None
    ) -> bool:
        """Use the approval, reserve the key and record the intent, in one durable commit.

        It gives False if a twin of this call has finished meanwhile, and was replayed.
        """
        installation, operation = self._installation, self._operation
        reason = reason_to_ask(
            call.principal,
            action,
            call.trust(),
            prepared.must_ask,
            prepared.doing,
            is_contained=prepared.is_contained,
        )
        effect = prepared.effect() if reason and prepared.effect else None
        digest = digest_of([operation.input_digest, effect.digest if effect else prepared.digest])
        if self._cancelled.is_set():
            raise JujuError(ErrorCode.TIMEOUT, "The call was cancelled, and nothing was done.")
        with installation.store.transaction(durable=True):
            if key and self._replays(call.ws, key):
                return False
            approval_id = None
            if reason and prepared.standing:
                approval_id = installation.approvals.standing.covering(operation, prepared.standing)
            if reason and not approval_id:
                approval_id = installation.approvals.redeem(operation, digest)
            if approval_id or not reason:
                if key:
                    installation.receipts.reserve(operation, key)
                operation.approval_id = approval_id
                installation.audit.record(operation, Phase.INTENT, subject=approval_id)
        if reason and not approval_id:
            summary, bases = (effect.summary, effect.bases) if effect else (prepared.summary, [])
            self._note_target({"path": summary})
            raise self._ask(
                Question(digest, reason, prepared.preview(), summary, prepared.standing, bases)
            )
        self._reserved_key, self._has_effects = key, True
        return True

    def _ask(self, question: Question) -> JujuError:
        """Both sides hear what became of an earlier request of the same call."""
        approvals, reason, history = self._installation.approvals, question.reason, ""
        if earlier := approvals.earlier(self._operation, question.digest):
            if earlier.status is ApprovalStatus.DENIED:
                history = " The owner denied it before" + (
                    f": {earlier.note}" if earlier.note else "."
                )
            else:
                fate = f"has gone stale, as {earlier.note}" if earlier.note else "has expired"
                history = f" {earlier.approval_id} {fate}."
                question = attrs.evolve(question, reason=f"{reason}, and {history.strip(' .')}")
        approval = approvals.request(self._operation, question)
        return JujuError(
            ErrorCode.APPROVAL_REQUIRED,
            f"The owner must approve this call, as {reason}. Nothing was done.{history}",
            recovery=f"Ask the owner to run `juju approve {approval.approval_id}`, wait with"
            " approval_status, then repeat the call unchanged.",
            detail={"approvalId": approval.approval_id, "expiresAt": to_wire(approval.expires_at)},
        )

    def _succeed(self, call: Call, result: object, *, has_run: bool = False) -> None:
        if has_run and self._view:
            self._view.secrets = call.ws.tree.secrets()  # The command may have fetched some.
        warnings = list(dict.fromkeys([*call.warnings, *getattr(result, "warnings", ())]))
        if (surplus := len(warnings) - _MOST_WARNINGS) > 1:
            warnings[_MOST_WARNINGS:] = [f"There are {surplus} more warnings."]
        cursor = None
        if call.continue_at is not None:
            cursor = make_cursor(self._installation, self._operation, call.continue_at)
        self._conclude(
            data=to_wire(result),
            result_type=type(result),
            warnings=tuple(warnings),
            truncated=call.truncated or cursor is not None,
            next_cursor=cursor,
            media=call.media,
            partly_failed=call.partly_failed,
        )

    def _conclude(self, partly_failed: ErrorCode | None = None, **parts: Any) -> None:
        installation, key = self._installation, self._reserved_key
        envelope = self._masked(attrs.evolve(self._envelope, **parts))
        if self._has_effects:
            self._note_target({"files": envelope.data.get("files")})
        phase = Phase.PARTIAL if partly_failed else Phase.SUCCEEDED
        try:
            with installation.store.transaction(durable=True) if key else nullcontext():
                if key:
                    installation.receipts.settle(self._operation, key, envelope.to_dict())
                subject = _subject(envelope.data)
                installation.audit.record(
                    self._operation, phase, code=partly_failed, subject=subject
                )
        except JujuError as error:
            # The work is done, and its caller must hear so.
            note = f"The result could not be recorded: {error.message}"
            envelope = attrs.evolve(envelope, warnings=(*envelope.warnings, note))
        self._envelope = envelope

    def _masked(self, envelope: Envelope) -> Envelope:
        """Mask the secrets in all that a client gets, whichever tool made it."""
        if self._view is None:
            return envelope
        if error := envelope.error:
            message, detail = self._view.data([error.message, to_wire(error.detail)])
            envelope = attrs.evolve(
                envelope, error=attrs.evolve(error, message=message, detail=detail)
            )
        data, warnings = self._view.data([envelope.data, envelope.warnings])
        return attrs.evolve(envelope, data=data, warnings=warnings)

    def _fail(self, error: JujuError) -> None:
        self._envelope = Envelope(
            workspace_id=self._envelope.workspace_id,
            workspace_epoch=self._envelope.workspace_epoch,
            operation_id=self._envelope.operation_id,
            error=ErrorInfo.of(error),
        )
        self._envelope = self._masked(self._envelope)
        installation = self._installation
        phase = Phase.DENIED if error.code in _DENIALS else Phase.FAILED
        if error.detail.get("storeIsLocked"):
            return  # The wait for it has run out once already.
        self._note_target(self._given)
        self._note_target({"path": error.detail.get("path")})
        with suppress(JujuError), installation.store.transaction(durable=False):
            if self._reserved_key and error.code not in _UNCERTAIN:
                installation.receipts.release(self._operation, self._reserved_key)
            subject = _subject(error.detail)
            installation.audit.record(self._operation, phase, code=error.code, subject=subject)


def _subject(fields: Mapping[str, Any]) -> str | None:
    return next((str(fields[name]) for name in _SUBJECTS if fields.get(name)), None)
