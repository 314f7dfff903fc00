"""Results for people. Each function takes data as it is on the wire, and gives safe lines."""

from collections.abc import Iterable
from typing import Final

from jujucli.render import changes, code, files, git, notes, running, verifying
from jujucli.render.changes import changed, changesets, events
from jujucli.render.plain import ByTool, Data, diff, outline, table
from jujucli.render.running import job_table, jobs
from jujucli.render.verifying import release, verification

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

_BY_TOOL: Final[ByTool] = {
    tool: render
    for module in (changes, code, files, git, notes, running, verifying)
    for tool, render in module.BY_TOOL.items()
}


def result(data: Data, tool: str) -> Iterable[str]:
    return _BY_TOOL.get(tool, outline)(data)
