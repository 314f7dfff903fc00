"""The compact surface's manual."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Tool, tool
from jujucore.tools.schemas import input_schema, signature


@attrs.frozen(kw_only=True)
class Discover(Arguments):
    tool: Annotated[str | None, "An action, for its schema; or a gateway."] = None
    query: Annotated[str | None, "Words for what you want to do."] = None


@attrs.frozen
class Explained:
    name: str
    gateway: str
    signature: str
    description: str
    input_schema: Mapping[str, Any] | None = None


@attrs.frozen
class Explanations:
    tools: tuple[Explained, ...]


@tool(None, Action.READ)
def juju_discover(call: Call, args: Discover) -> Explanations:
    """Find the action for a job and the gateway that it belongs to, or get an action's schema."""
    tools: Sequence[Tool] = [each for each in call.usable() if each.gateway]
    if args.tool is not None:
        names = [each.name for each in tools]
        tools = [each for each in tools if args.tool in (each.name, each.gateway)]
        if not tools:
            near = did_you_mean(near_names(args.tool, names))
            message = f"There is no tool {clipped(args.tool)} for this caller.{near}"
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Leave `tool` out to list all.")
    if args.query:
        words = [word.removesuffix("s") for word in args.query[:500].casefold().split()]
        scored = [
            (_relevance(each, [word for word in words if len(word) > 2]), each) for each in tools
        ]
        tools = [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score]
    return Explanations(tuple(_explained(each, args.tool == each.name) for each in tools))


def _relevance(candidate: Tool, words: list[str]) -> int:
    text = f"{signature(candidate.name, candidate.arguments)} {candidate.description}".casefold()
    first = candidate.summary.casefold()
    return sum(
        2 * (word in candidate.name) + 2 * (word in first) + (word in text) for word in words
    )


def _explained(explained: Tool, in_full: bool) -> Explained:
    return Explained(
        name=explained.name,
        gateway=str(explained.gateway),
        signature=signature(explained.name, explained.arguments),
        description=explained.description if in_full else explained.summary,
        input_schema=input_schema(explained.arguments) if in_full else None,
    )
