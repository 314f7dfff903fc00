"""Every tool, in a stable order: by gateway, then as declared."""

from collections.abc import Mapping
from typing import Final

from jujucore.tools.declaration import Gateway, Tool
from jujucore.tools.families import (
    discover,
    editing,
    following,
    git,
    history,
    media,
    project,
    reading,
    running,
)

_DECLARED: Final = [
    value
    for family in (project, reading, history, editing, running, following, git, media, discover)
    for value in vars(family).values()
    if isinstance(value, Tool)
]
_ORDER: Final = [*Gateway, None]

CATALOG: Final[Mapping[str, Tool]] = {
    tool.name: tool for tool in sorted(_DECLARED, key=lambda tool: _ORDER.index(tool.gateway))
}
