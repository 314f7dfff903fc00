"""Results for people. Each function takes data as it is on the wire, and gives safe lines."""

from collections.abc import Iterable
from typing import Final

from jujucli.render import changes, code, files, git, notes, running, timeline, verifying
from jujucli.render.changes import changed, changesets, events
from jujucli.render.plain import Data, Renderers, diff, outline, table
from jujucli.render.running import job_table, jobs
from jujucli.render.verifying import release, verification
from jujucli.terminal import word

__all__ = [
    "Data",
    "changed",
    "changesets",
    "diff",
    "events",
    "job_table",
    "jobs",
    "release",
    "result",
    "table",
    "verification",
]

BY_RESULT: Final[Renderers] = {
    name: render
    for module in (changes, code, files, git, notes, running, timeline, verifying)
    for name, render in module.BY_RESULT.items()
}


def result(data: Data, result_type: type, arguments: Data) -> Iterable[str]:
    if "matches" in data and arguments.get("filesOnly") is True:
        return (word(match["path"]) for match in data["matches"])
    return BY_RESULT.get(result_type.__name__, outline)(data)
