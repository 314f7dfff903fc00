"""Every tool, in a stable order: by gateway, then as declared."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Final

from jujucore.config import Feature
from jujucore.tools.declaration import Gateway, Tool

_ALWAYS: Final = (
    *("reading", "project", "history", "editing", "running", "jobs", "git", "code"),
    *("timeline", "notes", "verifying", "images", "discover"),
)
#: These have no tool outside their features, and are not even loaded while those are off.
_OPTIONAL: Final = {
    "media": {Feature.MEDIA},
    "semantic_search": {Feature.SEMANTIC},
    "scheduling": {Feature.AUTOMATION},
    "portfolios": {Feature.AUTOMATION},
    "web": {Feature.WEB},
    "browser": {Feature.BROWSER},
    "workflows": {Feature.BROWSER, Feature.DESKTOP},
    "desktop": {Feature.DESKTOP},
}
#: What the core surface lists, with the family of each, so that no other family is loaded for it.
_CORE: Final = {
    "project": ("project_overview",),
    "reading": ("list_files", "glob_files", "read_files", "search_code"),
    "editing": ("write_file", "edit_file", "apply_patch"),
    "running": ("run_command",),
    "jobs": ("job_wait",),
    "verifying": ("verify_changes",),
    "timeline": ("rewind",),
}
_ORDER: Final = [*Gateway, None]


class _Catalog(Mapping[str, Tool]):
    """The tools by name. To find one, it loads the families only up to that tool's."""

    def __getitem__(self, name: str) -> Tool:
        for family in (*_ALWAYS, *_OPTIONAL):
            if tool := _declared_in(family).get(name):
                return tool
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (tool.name for tool in enabled(tuple(Feature)))

    def __len__(self) -> int:
        return len(enabled(tuple(Feature)))


@cache
def _declared_in(family: str) -> dict[str, Tool]:
    found = vars(import_module(f"jujucore.tools.families.{family}")).values()
    return {each.name: each for each in found if isinstance(each, Tool)}


@cache
def enabled(features: tuple[Feature, ...]) -> tuple[Tool, ...]:
    families = [*_ALWAYS, *(name for name, served in _OPTIONAL.items() if served & {*features})]
    tools = [tool for family in families for tool in _declared_in(family).values()]
    tools.sort(key=lambda tool: _ORDER.index(tool.gateway))
    return tuple(tool for tool in tools if tool.is_enabled(features))


def core() -> list[Tool]:
    return [_declared_in(family)[name] for family, names in _CORE.items() for name in names]


CATALOG: Final[Mapping[str, Tool]] = _Catalog()
