"""Asking the client which folder it has open, for a server that was not started in one."""

from collections.abc import Callable, Sequence
from typing import Any, Final
from urllib.parse import unquote, urlsplit

import attrs
import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from jujucore import Host, JujuError, Settings

_ANSWER_SECONDS: Final = 10
_KEY: Final = "roots"


@attrs.frozen
class Unopened:
    """Stands for the host until the client names a folder that can be served."""

    #: Opens the project around a folder. The caller closes what it has opened.
    open_host: Callable[[str], Host]
    #: Why the folder in which the server was started is not served.
    problem: JujuError
    settings: Settings

    def open_first(self, folders: Sequence[str]) -> Host:
        problems = []
        for folder in folders:
            try:
                return self.open_host(folder)
            except JujuError as error:
                problems.append(error)
        problem = problems[0] if problems else self.problem
        if problem.detail.get("reason") != "unsafe_root":
            raise problem
        raise JujuError(
            problem.code,
            f"JUJU has no project to work on: {problem.message}",
            recovery=(
                "Tell the user to start this client in a project's folder, or to run"
                " `juju install CLIENT` there."
            ),
        )


async def client_folders(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> list[str] | types.InputRequiredResult:
    """The client's roots, or the answer by which the stateless protocol asks for them."""
    session, answer = context.session, None
    if not session.client_capabilities or session.client_capabilities.roots is None:
        return []
    if session.protocol_version in MODERN_PROTOCOL_VERSIONS:
        if params.input_responses is None:
            return types.InputRequiredResult(input_requests={_KEY: types.ListRootsRequest()})
        answer = params.input_responses.get(_KEY)
    else:
        try:
            request = types.ListRootsRequest()
            answer = await session.send_request(request, types.ListRootsResult, _ANSWER_SECONDS)
        except (MCPError, ValueError):
            return []
    roots = answer.roots if isinstance(answer, types.ListRootsResult) else []
    addresses = (urlsplit(str(root.uri)) for root in roots)
    return [unquote(each.path) for each in addresses if each.netloc in ("", "localhost")]
