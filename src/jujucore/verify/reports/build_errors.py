"""A compiler's errors, which explain a run that failed before any test."""

import re
from typing import Final

from jujucore.verify.reports.tally import Fault

_ERROR: Final = re.compile(
    r"^ *+([^\s:(][^:(\n]{0,1000}+)(?::(\d{1,9})(?::\d++)?|\((\d{1,9}),\d++\))"
    r": (?:fatal )?error(?: ?:)? ++(.*)"
    r"|^\[ERROR\] ([^:\n]{1,1000}+):\[(\d{1,9}),\d++\] (.*)"
    r"|^([^\s:]{1,1000}\.go):(\d{1,9}):\d++: (.*)",
    re.MULTILINE,
)
# Maven ends with so much general advice that the end of its output does not show this.
_MAVEN_GOAL: Final = re.compile(r"^\[ERROR\] ((?:Failed to execute goal|Plugin) .*)", re.MULTILINE)


def build_errors(output: str) -> list[Fault]:
    """Read the errors of C, C++, Go, Java, .NET and TypeScript. Build tools repeat them."""
    found = dict.fromkeys(tuple(filter(None, groups)) for groups in _ERROR.findall(output))
    placed = [Fault("build", "".join(said), ((path, int(line)),)) for path, line, *said in found]
    return placed or [Fault("build", said, ()) for said in _MAVEN_GOAL.findall(output)[:1]]
