"""Recording what coding agents do with their own tools, from the events of their hooks."""

from jujucore.history.missed_events import note_failure, recent_failures
from jujucore.hooks.events import parse
from jujucore.hooks.handling import handle, last_fired
from jujucore.hooks.projects import project_of

__all__ = [
    "handle",
    "last_fired",
    "note_failure",
    "parse",
    "project_of",
    "recent_failures",
]
