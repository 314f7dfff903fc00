"""What a tool is handed, and where it leaves what goes into the envelope beside its data."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from jujucore.config import Profile, Trust
from jujucore.errors import ErrorCode, JujuError
from jujucore.host import Host
from jujucore.host.seen_files import SeenFiles
from jujucore.policy import Principal
from jujucore.policy.authority import network_option
from jujucore.secrets.masking import MaskedView
from jujucore.tools.envelope import MediaBlock
from jujucore.workspace import Workspace


@attrs.define
class Call:
    host: Host
    ws: Workspace
    principal: Principal
    trust: Callable[[], Trust]
    profile: Profile
    #: The declarations of the tools that this caller may use.
    usable: Callable[[], Sequence[Any]]
    #: What masks secrets for a client. The owner has none, and is shown files as they are.
    view: MaskedView | None = None
    #: The bytes of JSON that the data may take.
    room: int = 0
    #: Where the previous page stopped.
    resume_at: Any = None

    warnings: list[str] = attrs.Factory(list)
    truncated: bool = False
    #: Where the next page begins, as a JSON value.
    continue_at: Any = None
    media: MediaBlock | None = None
    #: Why a part of what was asked for was not given, though the call succeeds.
    partly_failed: ErrorCode | None = None

    @property
    def seconds(self) -> float:
        """The time for work that can answer in part, and go on in the next call."""
        return self.ws.fs.limits.scan_ms / 1000

    @property
    def seen_files(self) -> SeenFiles:
        return self.host.seen_files(self.principal, self.ws)

    def check_access(self) -> None:
        """Refuse work that has waited while its grant ran out, or its folder was disabled."""
        self.ws.policy.check_enabled()
        if not self.host.principal_in(self.principal, self.ws).scopes >= self.principal.scopes:
            raise JujuError(ErrorCode.FORBIDDEN, "The client's access has ended.")

    def mask_past_secrets(self) -> None:
        """For a result that shows files as they once were."""
        if self.view:
            self.view.secrets |= self.ws.tree.past_secrets()

    def network(self, asked: bool | None) -> bool | None:
        return network_option(asked, self.trust())

    def path(self, typed: str) -> str:
        """The path relative to the root. It may be an absolute one, as tracebacks print those."""
        return self.ws.fs.relative(typed)
