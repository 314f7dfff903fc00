"""The project, the machine, and this caller's standing."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Final

import attrs

from jujucore.config import Profile, Trust
from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.paths import ROOT
from jujucore.messages import clipped
from jujucore.policy import Action, ApprovalStatus, AuditEvent, decide
from jujucore.policy.authority import ALLOWED_IF_DISABLED
from jujucore.project import Environment, Summary
from jujucore.project.service import GitState
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Gateway, Paged, tool
from jujucore.tools.families.notes import HandoffMention, mention
from jujucore.tools.paging import fill_page
from jujucore.tools.text_pages import NamedTexts, Texts, page_of_texts
from jujucore.wire import Between, fields_of

_MOST_LISTED: Final = 50
_POLL_SECONDS: Final = 0.1


@attrs.frozen
class WorkspaceName:
    workspace_id: str
    name: str
    workspace_epoch: str
    #: Of a worktree.
    parent_id: str | None = None
    expires_at: datetime | None = None


@attrs.frozen(kw_only=True)
class Overview(Summary):
    trust_mode: Trust
    profile: Profile
    recovery_required: bool
    #: What the root holds; a folder ends in a slash.
    top_level: tuple[str, ...]
    #: For each class of action: allow, ask or forbidden.
    capabilities: Mapping[str, str]
    workspaces: tuple[WorkspaceName, ...]
    #: Those that the owner has changed.
    limits: Mapping[str, int]
    #: The newest.
    handoff: HandoffMention | None = None


@tool(Gateway.PROJECT, Action.READ)
def project_overview(call: Call, args: Arguments) -> Overview:
    """Get the project's languages, layout, test and build commands, and what you may do without
    asking. Call it first."""
    ws = call.ws
    summary = ws.project.summary()
    top = ws.files.scan_list(ROOT, depth=1, include_ignored=False).take(_MOST_LISTED + 1)
    tasks = [attrs.evolve(task, command=clipped(task.command, 300)) for task in summary.tasks]
    if max(len(tasks), len(summary.manifests), len(top)) > _MOST_LISTED:
        call.truncated = True
        call.warnings.append(
            f"Only the first {_MOST_LISTED} tasks, manifests and top-level names are listed."
        )
    if not {"javascript", "typescript"}.isdisjoint(summary.languages):
        call.warnings += _without_typescript(call)
    if ws.installation.access.profiles.problem:
        # Its cause may quote the file, which names other clients.
        call.warnings.append(
            "Every client is read-only until the owner corrects principals.toml."
            " `juju doctor` says what is wrong with it."
        )
    if call.principal.is_owner and ws.policy.trust is not Trust.TRUSTED:
        call.warnings.append(
            "The trust shown is yours, as the owner. `juju trust` shows what clients have."
        )
    if summary.git and summary.git.head is None and summary.git.branch is None:
        with suppress(JujuError):  # Only git can read refs in the reftable format.
            summary = attrs.evolve(summary, git=GitState(*ws.git.head()))
    limits, manifests = ws.fs.limits, summary.manifests[:_MOST_LISTED]
    summary = attrs.evolve(summary, tasks=tuple(tasks[:_MOST_LISTED]), manifests=manifests)
    return Overview(
        **attrs.asdict(summary, recurse=False),
        trust_mode=call.trust(),
        profile=call.profile,
        handoff=mention(newest) if (newest := ws.notes.handoffs.newest()) else None,
        recovery_required=_needs_recovery(call),
        top_level=tuple(
            f"{e.path}/" if e.type == "directory" else e.path for e in islice(top, _MOST_LISTED)
        ),
        capabilities={action.value: _capability(call, action) for action in Action},
        workspaces=tuple(
            WorkspaceName(d.workspace_id, d.name, d.epoch, d.parent_id, d.expires_at)
            for d in call.host.workspaces(call.principal)
        ),
        limits={
            field.wire_name: getattr(limits, field.name)
            for field in fields_of(type(limits))
            if getattr(limits, field.name) != field.default
        },
    )


def _without_typescript(call: Call) -> Iterator[str]:
    """Warn of a missing TypeScript at the start, so that no call is spent on finding out."""
    from jujucore.code.servers.registry import spec_for

    installation = call.ws.installation
    try:
        spec_for("any.ts", call.ws.root, installation.folder, installation.settings)
    except JujuError as error:
        yield f"{error.message} {error.recovery} Till then, rename JS and TS with replace_in_files."


def _needs_recovery(call: Call) -> bool:
    try:
        if (interrupted := call.ws.changes.interrupted()) is None:
            return False
        cause = f"{interrupted.changeset_id} was interrupted half-way."
    except JujuError as error:
        if error.code is ErrorCode.BUSY:
            return False
        cause = f"A changeset was interrupted, and cannot be examined. {error.message}"
    call.warnings.append(f"{cause} Nothing can be changed until the owner runs `juju recover`.")
    return True


def _capability(call: Call, action: Action) -> str:
    is_forbidden = call.principal.refusal(action, call.profile)
    is_stopped = call.ws.policy.takes_no_work and action not in ALLOWED_IF_DISABLED
    return "forbidden" if is_forbidden or is_stopped else decide(action, call.trust()).value


@attrs.frozen(kw_only=True)
class ReadInstructions(Paged):
    path: Annotated[str, "The file or folder that you will work on."] = ROOT


@tool(Gateway.PROJECT, Action.READ)
def read_instructions(call: Call, args: ReadInstructions) -> Texts:
    """Read the project's guidance for a path (AGENTS.md, CLAUDE.md and the like), nearest first."""
    found = call.ws.project.instruction_files(call.path(args.path))
    return NamedTexts(page_of_texts(call, found).files)


@tool(Gateway.PROJECT, Action.READ)
def environment_info(call: Call, args: Arguments) -> Environment:
    """See the system, shell and programs that commands get."""
    return call.ws.project.environment()


@attrs.frozen(kw_only=True)
class AskApproval(Arguments):
    approval_id: str
    wait_ms: Annotated[int, "How long to wait; at most 50000.", Between(0)] = 0


@attrs.frozen
class ApprovalState:
    approval_id: str
    status: ApprovalStatus
    tool: str
    expires_at: datetime
    #: The owner's reason for a denial, or why it has gone stale.
    note: str | None = None


@tool(Gateway.PROJECT, Action.READ, waits=True)
def approval_status(call: Call, args: AskApproval) -> ApprovalState:
    """See whether the owner has answered. Once approved, repeat the call as it was."""
    deadline = time.monotonic() + min(args.wait_ms, LONGEST_WAIT_MS) / 1000
    while True:
        approval = call.ws.policy.approval(args.approval_id, by=call.principal)
        left = deadline - time.monotonic()
        is_open = approval.status is ApprovalStatus.PENDING and left > 0
        if not is_open or call.ws.closing.wait(min(left, _POLL_SECONDS)):
            state = (approval.approval_id, approval.status, approval.tool, approval.expires_at)
            return ApprovalState(*state, approval.note)


@attrs.frozen(kw_only=True)
class OperationLog(Paged):
    operation_id: Annotated[str | None, "Only this call's events."] = None


@attrs.frozen
class AuditEvents:
    events: tuple[AuditEvent, ...]


@tool(Gateway.PROJECT, Action.READ)
def operation_log(call: Call, args: OperationLog) -> AuditEvents:
    """See how your earlier calls ended, newest first, if an answer was lost."""

    def events() -> Iterator[tuple[Any, AuditEvent]]:
        before, policy = call.resume_at, call.ws.policy
        while batch := policy.audit(args.operation_id, limit=100, before=before, by=call.principal):
            yield from ((event.seq + 1, event) for event in batch)
            before = batch[-1].seq

    return AuditEvents(fill_page(call, events()))
