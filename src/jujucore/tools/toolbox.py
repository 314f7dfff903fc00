"""`Toolbox`: the gated, audited tools, for a server or an agent of your own."""

import builtins
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Final

import attrs

from jujucore.config import Feature, Profile, Results, Settings, Surface, Trust, chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.host import Host
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.policy import Action, Approval, Principal
from jujucore.tools import surfaces
from jujucore.tools.catalog import CATALOG, core
from jujucore.tools.declaration import Tool
from jujucore.tools.envelope import Envelope, ErrorInfo
from jujucore.tools.instructions import instructions
from jujucore.tools.pipeline import Caller, Invocation
from jujucore.workspace import Workspace

if TYPE_CHECKING:
    from anyio import CapacityLimiter
    from anyio.lowlevel import RunVar

#: How often one call asks, if what it would do keeps changing.
MOST_QUESTIONS: Final = 5

_THREADS: Final = 64
_CHANGING: Final = (Action.MUTATE, Action.EXECUTE)


class Toolbox:
    """The tools as one principal sees them. A mode of None means the saved setting.

    `results` says what `to_mcp` gives, and whether `list` has output schemas.
    `only` names those of JUJU's tools that it has. `on_approval` is given each request, and stands
    for the owner: True approves it, False denies it, and None leaves it waiting. It may be async.
    """

    def __init__(
        self,
        workspace: Workspace | Host,
        *,
        principal: str | Principal = "script",
        profile: Profile | str | None = None,
        trust: Trust | str | None = None,
        surface: Surface | str | None = Surface.FULL,
        results: Results | str = Results.JSON,
        only: Iterable[str] | None = None,
        on_approval: Callable[[Approval], bool | Awaitable[bool | None] | None] | None = None,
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
        self.results = chosen(Results, results)

    @property
    def instructions(self) -> str:
        """A few lines that teach a model the short way through the tools."""
        return instructions(self._offer(self.profile is Profile.BUILDER))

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
        if inspect.iscoroutinefunction(tool.prepare):
            message = f"{tool.name} is async, and tools run on worker threads."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Declare it with `def`.")
        if tool.name in {*CATALOG, *surfaces.GATEWAYS, *self._caller.own}:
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
        caller, names, may_change = self._caller, set[str](), False
        principal, features = caller.principal, self.host.installation.settings.features
        tools = _listed(caller, self.surface, features)
        with self.host.lease(principal, None) as ws:
            for reachable in self.host.workspaces(principal):
                there = attrs.evolve(principal, scopes=principal.scopes & reachable.scopes)
                # Only an open one's .juju.json is known. Another's counts when it is called.
                is_known = ws.workspace_id in (reachable.workspace_id, reachable.parent_id)
                profile = caller.profile_in(ws, narrowed=is_known)
                may_use = attrs.evolve(caller, principal=there).may_use
                names.update(tool.name for tool in tools if may_use(tool, profile))
                may_change |= not all(there.refusal(each, profile) for each in _CHANGING)
        usable = [tool for tool in tools if tool.name in names]
        return surfaces.listing(usable, self._offer(may_change)) if usable or caller.only else []

    def _offer(self, may_change: bool) -> surfaces.Offer:
        features, caller = self.host.installation.settings.features, self._caller
        is_remote = caller.principal.is_remote
        return surfaces.Offer(
            self.surface, self.results, is_remote, may_change, features, caller.only
        )

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Envelope:
        """Call a tool. A failure is an envelope too, never an exception."""
        return self._call(name, arguments, threading.Event(), _in_a_new_loop)

    async def acall(self, name: str, arguments: Mapping[str, Any] | None = None) -> Envelope:
        """Call a tool on a worker thread.

        Cancelling it stops the commands that it has started. An edit that has begun is finished.
        """
        import anyio

        cancelled = threading.Event()
        call = partial(self._call, name, arguments, cancelled, _in_the_callers_loop)
        if not self.may_take_long(name, arguments):
            return await anyio.to_thread.run_sync(call)

        async def notice_cancelling() -> None:
            try:
                await anyio.sleep_forever()
            finally:
                cancelled.set()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(notice_cancelling)
            # Calls that wait, for a job, the owner or the write lock, must leave threads for reads.
            envelope = await anyio.to_thread.run_sync(call, limiter=_waiting_limiter())
            tasks.cancel_scope.cancel()
        return envelope

    def may_take_long(self, name: str, arguments: Mapping[str, Any] | None) -> bool:
        is_gateway = name in surfaces.GATEWAYS and isinstance(arguments, Mapping)
        meant = arguments.get("action") if arguments and is_gateway else name
        tool = (
            (self._caller.own.get(meant) or CATALOG.get(meant)) if isinstance(meant, str) else None
        )
        return tool is not None and (tool.waits or tool.action.has_effects)

    def to_mcp(self, name: str, envelope: Envelope) -> dict[str, Any]:
        """The result of tools/call."""
        return envelope.to_mcp(self.results, is_remote=self.principal.is_remote)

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
        self,
        name: str,
        arguments: Mapping[str, Any] | None,
        cancelled: threading.Event,
        wait_for: Callable[[Awaitable[object]], object],
    ) -> Envelope:
        approvals, given = self.host.installation.approvals, {} if arguments is None else arguments
        for _ in range(MOST_QUESTIONS):
            envelope = Invocation(self.host, self._caller, str(name), cancelled).run(given)
            if not (self._on_approval and (approval_id := envelope.approval_id)):
                break
            given_answer = self._on_approval(approvals.get(approval_id))
            answer = wait_for(given_answer) if inspect.isawaitable(given_answer) else given_answer
            if not isinstance(answer, bool):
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
        cls,
        settings: Settings,
        client: str,
        profile: str | None,
        surface: str | None,
        results: Results,
    ) -> "ToolList":
        caller = Caller(Principal.client(client), None, None)
        allowed = chosen(Profile, profile or settings.profile)
        shown = chosen(Surface, surface or settings.tool_surface or Surface.FULL)
        tools = [t for t in _listed(caller, shown, settings.features) if caller.may_use(t, allowed)]
        offer = surfaces.Offer(shown, results, False, allowed is Profile.BUILDER, settings.features)
        return cls(instructions(offer), surfaces.listing(tools, offer))

    def list(self) -> builtins.list[dict[str, Any]]:
        return self._tools


def _listed(caller: Caller, surface: Surface, features: tuple[Feature, ...]) -> list[Tool]:
    if surface is Surface.CORE:
        return [*filter(caller.has, core()), *caller.own.values()]
    return caller.tools(features)


def _known(name: str) -> str:
    if name not in CATALOG:
        message = (
            f"There is no tool {clipped(str(name))}.{did_you_mean(near_names(str(name), CATALOG))}"
        )
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="`juju tools` lists them.")
    return name


async def _awaited(answer: Awaitable[object]) -> object:
    return await answer


def _in_a_new_loop(answer: Awaitable[object]) -> object:
    import anyio

    return anyio.run(_awaited, answer)


def _in_the_callers_loop(answer: Awaitable[object]) -> object:
    import anyio

    return anyio.from_thread.run(_awaited, answer)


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
