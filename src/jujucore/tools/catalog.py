"""Every tool, in a stable order: by gateway, then as declared."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Final

from jujucore.tools.declaration import Gateway, Tool

_FAMILIES: Final = (
    *("reading", "project", "history", "editing", "running", "following", "git", "code"),
    *("meaning", "notes", "verifying", "scheduling", "portfolios", "web", "browser", "workflows"),
    *("media", "desktop", "discover"),
)
_ORDER: Final = [*Gateway, None]


class _Catalog(Mapping[str, Tool]):
    """To find one tool, it loads the families only up to that tool's."""

    def __getitem__(self, name: str) -> Tool:
        for family in _FAMILIES:
            if tool := _declared_in(family).get(name):
                return tool
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_names())

    def __len__(self) -> int:
        return len(_names())


@cache
def _declared_in(family: str) -> dict[str, Tool]:
    found = vars(import_module(f"jujucore.tools.families.{family}")).values()
    return {each.name: each for each in found if isinstance(each, Tool)}


@cache
def _names() -> list[str]:
    tools = (tool for family in _FAMILIES for tool in _declared_in(family).values())
    return [tool.name for tool in sorted(tools, key=lambda tool: _ORDER.index(tool.gateway))]


CATALOG: Final[Mapping[str, Tool]] = _Catalog()
