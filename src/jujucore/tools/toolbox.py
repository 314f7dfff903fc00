"""`Toolbox`: the gated, audited tools, for a server or an agent of your own."""

import builtins
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Final

import attrs

from jujucore.config import Profile, Settings, Surface, Trust, chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.host import Host
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.policy import Approval, Principal
from jujucore.tools import surfaces
from jujucore.tools.catalog import CATALOG, enabled
from jujucore.tools.declaration import Gateway, Tool
from jujucore.tools.envelope import Envelope, ErrorInfo
from jujucore.tools.pipeline import Caller, Invocation
from jujucore.workspace import Workspace

if TYPE_CHECKING:
    from anyio import CapacityLimiter
    from anyio.lowlevel import RunVar

#: How often one call asks, if what it would do keeps changing.
MOST_QUESTIONS: Final = 5

_THREADS: Final = 64


class Toolbox:
    """The tools as one principal sees them. A mode of None means the saved setting.

    `only` names those of JUJU's tools that it has. `on_approval` is given each request, and stands
    for the owner: True approves it, False denies it, and None leaves it waiting.
    """

    def __init__(
        self,
        workspace: Workspace | Host,
        *,
        principal: str | Principal = "script",
        profile: Profile | str | None = None,
        trust: Trust | str | None = None,
        surface: Surface | str | None = Surface.FULL,
        only: Iterable[str] | None = None,
        on_approval: Callable[[Approval], bool | None] | None = None,
    ) -> None:
        self._on_approval = on_approval
        self.host = workspace if isinstance(workspace, Host) else Host(workspace)
        self._caller = Caller(
            principal if isinstance(principal, Principal) else Principal.client(principal),
            None if trust is None else chosen(Trust, trust),
            None if profile is None else chosen(Profile, profile),
            None
            if only is None
            else frozenset(map(_known, [only] if isinstance(only, str) else only)),
        )
        saved = self.host.workspace.installation.settings.tool_surface
        self.surface = chosen(Surface, surface or saved or Surface.FULL)

    @property
    def instructions(self) -> str:
        """A few lines that teach a model the short way through the tools."""
        return surfaces.instructions(self.surface, self.profile, self._caller.principal.is_remote)

    @property
    def trust(self) -> Trust:
        """The mode in force now."""
        return self._caller.trust_in(self.host, self.host.workspace)

    @property
    def profile(self) -> Profile:
        return self._caller.profile_in(self.host.workspace)

    @property
    def principal(self) -> Principal:
        return self._caller.principal

    def add(self, tool: Tool) -> Tool:
        """Add a tool of your own, declared with `@tool`. Its calls take the same pipeline."""
        if not isinstance(tool, Tool):
            raise JujuError(
                ErrorCode.INVALID_INPUT, "A tool is a function that `@tool` has declared."
            )
        if tool.name in {*CATALOG, *Gateway, *self._caller.own}:
            message = f"There is a tool named {tool.name} already."
            raise JujuError(ErrorCode.ALREADY_EXISTS, message, recovery="Choose another name.")
        own = {**self._caller.own, tool.name: tool.with_effects_prepared()}
        self._caller = attrs.evolve(self._caller, own=own)
        return tool

    def introduce(self, name: str | None) -> None:
        """Note the name that the client has given itself, which the timeline shows."""
        principal = attrs.evolve(self._caller.principal, introduced_as=name)
        self._caller = attrs.evolve(self._caller, principal=principal)

    def list(self) -> builtins.list[dict[str, Any]]:
        """The tools that this caller may use in some workspace, as MCP's tools/list has them."""
        principal, names = self._caller.principal, set[str]()
        with self.host.lease(principal, None) as ws:
            for reachable in self.host.workspaces(principal):
                there = attrs.evolve(principal, scopes=principal.scopes & reachable.scopes)
                # Only an open one's .juju.json is known. Another's counts when it is called.
                is_known = ws.workspace_id in (reachable.workspace_id, reachable.parent_id)
                usable = attrs.evolve(self._caller, principal=there).usable(ws, narrowed=is_known)
                names.update(tool.name for tool in usable)
            tools = self._caller.tools(ws.installation.settings.features)
        return surfaces.listing([tool for tool in tools if tool.name in names], self.surface)

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Envelope:
        """Call a tool. A failure is an envelope too, never an exception."""
        return self._call(name, arguments, threading.Event())

    async def acall(self, name: str, arguments: Mapping[str, Any] | None = None) -> Envelope:
        """Call a tool on a worker thread.

        Cancelling it stops the commands that it has started. An edit that has begun is finished.
        """
        import anyio

        if not self.may_take_long(name, arguments):
            return await anyio.to_thread.run_sync(self.call, name, arguments)
        cancelled = threading.Event()

        async def notice_cancelling() -> None:
            try:
                await anyio.sleep_forever()
            finally:
                cancelled.set()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(notice_cancelling)
            # Calls that wait, for a job, the owner or the write lock, must leave threads for reads.
            call = partial(self._call, name, arguments, cancelled)
            envelope = await anyio.to_thread.run_sync(call, limiter=_waiting_limiter())
            tasks.cancel_scope.cancel()
        return envelope

    def may_take_long(self, name: str, arguments: Mapping[str, Any] | None) -> bool:
        is_gateway = name in list(Gateway) and isinstance(arguments, Mapping)
        meant = arguments.get("action") if arguments and is_gateway else name
        tool = (
            (self._caller.own.get(meant) or CATALOG.get(meant)) if isinstance(meant, str) else None
        )
        return tool is not None and (tool.waits or tool.action.has_effects)

    def to_mcp(self, name: str, envelope: Envelope) -> dict[str, Any]:
        """The result of tools/call."""
        return envelope.to_mcp()

    def denial(self, approval: Approval, asked: Envelope | None = None) -> Envelope:
        """The answer to a call that the owner has denied while it waited."""
        error = JujuError(
            ErrorCode.FORBIDDEN,
            "The owner denied this call" + (f": {approval.note}" if approval.note else "."),
            recovery="Do not repeat it. Find another way, or ask the user.",
            detail={"approvalId": approval.approval_id},
        )
        return attrs.evolve(asked or Envelope(), error=ErrorInfo.of(error))

    def _call(
        self, name: str, arguments: Mapping[str, Any] | None, cancelled: threading.Event
    ) -> Envelope:
        approvals, given = self.host.installation.approvals, {} if arguments is None else arguments
        for _ in range(MOST_QUESTIONS):
            envelope = Invocation(self.host, self._caller, str(name), cancelled).run(given)
            if not (self._on_approval and (approval_id := envelope.approval_id)):
                break
            if not isinstance(answer := self._on_approval(approvals.get(approval_id)), bool):
                break
            with suppress(JujuError):  # It has lapsed meanwhile, and the call asks again.
                if not answer:
                    return self.denial(approvals.deny(approval_id), envelope)
                approvals.approve(approval_id)
        return envelope


@attrs.frozen
class ToolList:
    """What a server can say of its tools before it has a workspace, which may narrow them."""

    instructions: str
    _tools: builtins.list[dict[str, Any]]

    @classmethod
    def of(
        cls, settings: Settings, client: str, profile: str | None, surface: str | None
    ) -> "ToolList":
        caller = Caller(Principal.client(client), None, None)
        allowed = chosen(Profile, profile or settings.profile)
        shown = chosen(Surface, surface or settings.tool_surface or Surface.FULL)
        tools = [tool for tool in enabled(settings.features) if caller.may_use(tool, allowed)]
        instructions = surfaces.instructions(shown, allowed, is_remote=False)
        return cls(instructions, surfaces.listing(tools, shown))

    def list(self) -> builtins.list[dict[str, Any]]:
        return self._tools


def _known(name: str) -> str:
    if name not in CATALOG:
        message = (
            f"There is no tool {clipped(str(name))}.{did_you_mean(near_names(str(name), CATALOG))}"
        )
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="`juju tools` lists them.")
    return name


def _waiting_limiter() -> "CapacityLimiter":
    from anyio import CapacityLimiter

    try:
        return _limiter_of_this_loop().get()
    except LookupError:
        _limiter_of_this_loop().set(limiter := CapacityLimiter(_THREADS))
        return limiter


@cache
def _limiter_of_this_loop() -> "RunVar[CapacityLimiter]":
    from anyio.lowlevel import RunVar

    return RunVar("jujucore_waiting_calls")
