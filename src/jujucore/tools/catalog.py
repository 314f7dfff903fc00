"""Every tool, in a stable order: by gateway, then as declared."""

from collections.abc import Mapping
from importlib import import_module
from typing import Final

from jujucore.tools.declaration import Gateway, Tool

_FAMILIES: Final = (
    *("project", "reading", "history", "editing", "running", "following", "git", "code"),
    *("meaning", "notes", "media", "discover"),
)
_DECLARED: Final = [
    value
    for family in _FAMILIES
    for value in vars(import_module(f"jujucore.tools.families.{family}")).values()
    if isinstance(value, Tool)
]
_ORDER: Final = [*Gateway, None]

CATALOG: Final[Mapping[str, Tool]] = {
    tool.name: tool for tool in sorted(_DECLARED, key=lambda tool: _ORDER.index(tool.gateway))
}
