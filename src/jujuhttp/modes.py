"""The trust mode, profile, surface and other modes that a server was started with."""

import attrs

from jujucore import Host, Profile, Results, Surface, Toolbox, Trust
from jujucore.config import Ask, chosen
from jujucore.policy import Principal


@attrs.define
class Modes:
    """A server's modes, where None stands for the saved setting."""

    trust: Trust | None
    profile: Profile | None
    surface: Surface
    ask: Ask = Ask.OWNER
    results: Results = Results.JSON

    @classmethod
    def of(
        cls,
        host: Host,
        trust: str | None,
        profile: str | None,
        surface: str | None,
        ask: str,
        results: str,
    ) -> "Modes":
        return cls(
            chosen(Trust, trust) if trust else None,
            chosen(Profile, profile) if profile else None,
            chosen(Surface, surface or host.installation.settings.tool_surface or Surface.COMPACT),
            chosen(Ask, ask),
            chosen(Results, results),
        )

    def toolbox(self, host: Host, principal: Principal | str = "local") -> Toolbox:
        return Toolbox(
            host,
            principal=principal,
            trust=self.trust,
            profile=self.profile,
            surface=self.surface,
            results=self.results,
        )
