"""A server's call from its start to its answer, with the owner asked on the way if need be."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Final

import anyio
import attrs

from jujucore.config import Ask
from jujucore.errors import JujuError
from jujucore.messages import clipped, counted
from jujucore.policy import Approval, ApprovalStatus
from jujucore.tools.toolbox import MOST_QUESTIONS, Toolbox

_POLL_SECONDS: Final = 0.1
_PROGRESS_SECONDS: Final = 2
_LINES_SHOWN: Final = 40
_LONGEST_LINE: Final = 200
_LONGEST_HEADING: Final = 1000
_QUESTION: Final = "approval"
_SCHEMA: Final = {
    "type": "object",
    "properties": {"allow": {"type": "boolean", "title": "Allow this, once"}},
    "required": ["allow"],
}


@attrs.frozen(kw_only=True)
class Channel:
    """What the connection can do during one call."""

    has_forms: bool = False
    #: Shows a form, and gives the answer. Without it a form is a result, and the call is repeated.
    show_form: Callable[[str, dict[str, Any]], Awaitable[Mapping[str, Any]]] | None = None
    #: What a repeated call has brought: its `requestState` and its `inputResponses`.
    state: str | None = None
    answers: Mapping[str, Any] = attrs.Factory(dict)
    report: Callable[[float, str], Awaitable[object]] | None = None
    #: How long a call may wait for the owner, where no progress keeps the client patient.
    longest_wait: float = float("inf")


async def answer_call(
    toolbox: Toolbox, ask: Ask, channel: Channel, name: str, arguments: Mapping[str, Any] | None
) -> dict[str, Any]:
    """The result of tools/call, or else a question for the client."""
    call = _AskingCall(toolbox, ask, channel)
    if channel.report is None or not toolbox.may_take_long(name, arguments):
        return await call.run(name, arguments)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(call.report_progress, channel.report)
        result = await call.run(name, arguments)
        tasks.cancel_scope.cancel()
    return result


class _AskingCall:
    def __init__(self, toolbox: Toolbox, ask: Ask, channel: Channel) -> None:
        self._toolbox = toolbox
        self._approvals = toolbox.host.installation.approvals
        self._ask = Ask.WAIT if ask is Ask.CLIENT and not channel.has_forms else ask
        self._channel = channel
        self._waiting_for: str | None = None

    async def run(self, name: str, arguments: Mapping[str, Any] | None) -> dict[str, Any]:
        toolbox, channel = self._toolbox, self._channel
        asked_id = self._asked_before() if self._ask is Ask.CLIENT else None
        if asked_id:
            answered = await self._take(asked_id, channel.answers.get(_QUESTION, {}))
            if answered and answered.status is ApprovalStatus.DENIED:
                return toolbox.to_mcp(name, toolbox.denial(answered))
        for _ in range(MOST_QUESTIONS):
            envelope = await toolbox.acall(name, arguments)
            approval_id = envelope.approval_id
            # A form that was closed unanswered is not shown again.
            if self._ask is Ask.OWNER or approval_id in (None, asked_id):
                break
            assert approval_id
            if self._ask is Ask.WAIT:
                approval = await self._wait(approval_id)
            elif channel.show_form is None:
                return await anyio.to_thread.run_sync(self._question, approval_id)
            else:
                message = await anyio.to_thread.run_sync(self._message, approval_id)
                approval = await self._take(approval_id, await channel.show_form(message, _SCHEMA))
            if approval and approval.status is ApprovalStatus.DENIED:
                envelope = toolbox.denial(approval, envelope)
            if not approval or approval.status not in (
                ApprovalStatus.APPROVED,
                ApprovalStatus.STALE,
            ):
                break
        return toolbox.to_mcp(name, envelope)

    async def report_progress(self, report: Callable[[float, str], Awaitable[object]]) -> None:
        began = time.monotonic()
        while True:
            await anyio.sleep(_PROGRESS_SECONDS)
            waiting = self._waiting_for and f"Waiting for `juju approve {self._waiting_for}`"
            doing = waiting or self._toolbox.host.workspace.progress() or "Running"
            await report(round(time.monotonic() - began), doing)

    async def _wait(self, approval_id: str) -> Approval | None:
        self._waiting_for, deadline = approval_id, time.monotonic() + self._channel.longest_wait
        while (approval := await self._look_up(approval_id)) and time.monotonic() < deadline:
            if approval.status is not ApprovalStatus.PENDING or not self._toolbox.host.is_ready:
                break
            await anyio.sleep(_POLL_SECONDS)
        self._waiting_for = None
        return approval

    async def _take(self, approval_id: str, answer: Mapping[str, Any]) -> Approval | None:
        """Only an explicit answer counts, since some clients close or accept a form unseen."""
        content = answer.get("content") if answer.get("action") == "accept" else None
        if isinstance(allow := (content or {}).get("allow"), bool):
            decide = self._approvals.approve if allow else self._approvals.deny
            with suppress(JujuError):  # It has been answered elsewhere, or has lapsed.
                await anyio.to_thread.run_sync(decide, approval_id)
        return await self._look_up(approval_id)

    async def _look_up(self, approval_id: str) -> Approval | None:
        with suppress(JujuError):
            return await anyio.to_thread.run_sync(self._approvals.get, approval_id)
        return None

    def _question(self, approval_id: str) -> dict[str, Any]:
        form = {"mode": "form", "message": self._message(approval_id), "requestedSchema": _SCHEMA}
        return {
            "resultType": "input_required",
            "requestState": self._signed(approval_id),
            "inputRequests": {_QUESTION: {"method": "elicitation/create", "params": form}},
        }

    def _asked_before(self) -> str | None:
        approval_id = (state := self._channel.state or "").partition(".")[0]
        return approval_id if state.isascii() and state == self._signed(approval_id) else None

    def _signed(self, approval_id: str) -> str:
        bound = f"{self._toolbox.principal.name} {approval_id}".encode()
        return f"{approval_id}.{self._toolbox.host.installation.sign('form', bound)}"

    def _message(self, approval_id: str) -> str:
        """Claude Code shows only three lines, so these say what is asked, and why."""
        approval = self._approvals.get(approval_id)
        with self._toolbox.host.lease(self._toolbox.principal, approval.workspace_id) as ws:
            view, project = ws.tree.masked_view(), ws.root.name
        heading = [f"In {project}: {approval.summary}", f"JUJU asks, as {approval.reason}."]
        # A long line is folded, since its end may be what matters.
        shown = [
            line[at : at + _LONGEST_LINE]
            for line in view.text(approval.preview).rstrip("\n").split("\n")
            for at in range(0, len(line) or 1, _LONGEST_LINE)
        ]
        if (more := len(shown) - _LINES_SHOWN) > 0:
            shown[_LINES_SHOWN:] = [f"NOT SHOWN: {counted(more, 'more line')}. See `juju approve`."]
        heading = [clipped(view.text(line), _LONGEST_HEADING) for line in heading]
        return "\n".join(map(_as_text, [*heading, *shown]))


def _as_text(line: str) -> str:
    """A client may print this on a terminal, or where a hidden character would mislead."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)
