"""`Toolbox`: the gated, audited tools, for a server or an agent of your own."""

import builtins
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Final

import attrs

from jujucore.config import Profile, Settings, Surface, Trust, chosen
from jujucore.host import Host
from jujucore.policy import Principal
from jujucore.tools import surfaces
from jujucore.tools.catalog import CATALOG, enabled
from jujucore.tools.declaration import Gateway
from jujucore.tools.envelope import Envelope
from jujucore.tools.pipeline import Caller, Invocation
from jujucore.workspace import Workspace

if TYPE_CHECKING:
    from anyio import CapacityLimiter
    from anyio.lowlevel import RunVar

_THREADS: Final = 64


class Toolbox:
    """The tools as one principal sees them. A mode of None means the saved setting."""

    def __init__(
        self,
        workspace: Workspace | Host,
        *,
        principal: str | Principal = "script",
        profile: Profile | str | None = None,
        trust: Trust | str | None = None,
        surface: Surface | str | None = Surface.FULL,
    ) -> None:
        self._host = workspace if isinstance(workspace, Host) else Host(workspace)
        self._caller = Caller(
            principal if isinstance(principal, Principal) else Principal.client(principal),
            None if trust is None else chosen(Trust, trust),
            None if profile is None else chosen(Profile, profile),
        )
        saved = self._host.workspace.installation.settings.tool_surface
        self.surface = chosen(Surface, surface or saved or Surface.FULL)

    @property
    def instructions(self) -> str:
        """A few lines that teach a model the short way through the tools."""
        return surfaces.instructions(self.surface, self.profile, self._caller.principal.is_remote)

    @property
    def trust(self) -> Trust:
        """The mode in force now."""
        return self._caller.trust_in(self._host, self._host.workspace)

    @property
    def profile(self) -> Profile:
        return self._caller.profile_in(self._host.workspace)

    def introduce(self, name: str | None) -> None:
        """Note the name that the client has given itself, which the timeline shows."""
        principal = attrs.evolve(self._caller.principal, introduced_as=name)
        self._caller = attrs.evolve(self._caller, principal=principal)

    def list(self) -> builtins.list[dict[str, Any]]:
        """The tools that this caller may use in some workspace, as MCP's tools/list has them."""
        principal, names = self._caller.principal, set[str]()
        with self._host.lease(principal, None) as ws:
            for reachable in self._host.workspaces(principal):
                there = attrs.evolve(principal, scopes=principal.scopes & reachable.scopes)
                # Only an open one's .juju.json is known. Another's counts when it is called.
                is_known = ws.workspace_id in (reachable.workspace_id, reachable.parent_id)
                usable = attrs.evolve(self._caller, principal=there).usable(ws, narrowed=is_known)
                names.update(tool.name for tool in usable)
            tools = enabled(ws.installation.settings.features)
        return surfaces.listing([tool for tool in tools if tool.name in names], self.surface)

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Envelope:
        """Call a tool. A failure is an envelope too, never an exception."""
        invocation = Invocation(self._host, self._caller, str(name))
        return invocation.run({} if arguments is None else arguments)

    async def acall(self, name: str, arguments: Mapping[str, Any] | None = None) -> Envelope:
        """Call a tool on a worker thread. Once begun, it runs to its end even if cancelled."""
        from anyio import to_thread

        # Calls that wait, for a job, the owner or the write lock, must leave threads for reads.
        is_gateway = name in list(Gateway) and isinstance(arguments, Mapping)
        meant = arguments.get("action") if arguments and is_gateway else name
        tool = CATALOG.get(meant) if isinstance(meant, str) else None
        limiter = _waiting_limiter() if tool and (tool.waits or tool.action.has_effects) else None
        return await to_thread.run_sync(self.call, name, arguments, limiter=limiter)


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
