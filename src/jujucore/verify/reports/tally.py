"""What one report says, and the places that a stack trace names."""

import re
from itertools import islice
from typing import Final, TypeAlias
from urllib.parse import unquote

import attrs

#: A path as the runner wrote it, and a line.
Place: TypeAlias = tuple[str, int | None]

CUT_OFF: Final = "stops before the end of the run"
CACHED: Final = "repeats an earlier run, from Go's cache"
MALFORMED: Final = "is cut off or malformed"

_MOST_PLACES: Final = 200
_FRAME: Final = re.compile(
    r'File "(?P<quoted>[^"\n]{1,1000}+)", line (?P<at>\d{1,9})'
    r"|\((?P<bracketed>[^():\n]{1,1000}+):(?P<row>\d{1,9})(?::\d++)?\)"
    r"|^(?P<first>[^\s:][^(:\n]{0,1000}+):(?P<number>\d{1,9}):"
    r"|(?<![^\s('])(?P<bare>[^\s():']{1,1000}+):(?P<line>\d{1,9})",
    re.MULTILINE,
)
_STACK_LINE: Final = re.compile(r"^[ \t]++at [^\n]*+\n?", re.MULTILINE)


@attrs.frozen
class Fault:
    """A failure in the runner's own words: neither masked nor bounded yet."""

    name: str
    message: str
    #: Where it may have failed, likeliest first. The first place inside the project is shown.
    places: tuple[Place, ...] = ()
    #: The workspace's member that it comes from: its folder, or its package's name.
    member: str | None = None


@attrs.define
class Tally:
    runner: str
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    #: Also what failed outside any test, such as a build.
    faults: list[Fault] = attrs.Factory(list)
    #: Why it is no account of a whole run. It completes "The report ...".
    flaw: str | None = None
    #: Read from output that is meant for people.
    is_text: bool = False
    runs: int = 1
    #: Files that the runner calls passed tests because they exited 0, with no test reported.
    silent_files: list[str] = attrs.Factory(list)
    #: The files in which a `.only` may have left tests out. None if the report does not name files.
    may_be_focused: list[str] | None = None

    @property
    def has_failed(self) -> bool:
        return bool(self.failed or self.faults)


def places_in(trace: str, own_file: str | None = None) -> tuple[Place, ...]:
    """The places that a trace names, in its order, but with the test's own file first."""
    if "file://" in trace:
        trace = unquote(trace.replace("file://", ""))
    found: list[Place] = []
    for frame in islice(_FRAME.finditer(trace), _MOST_PLACES):
        path, line = filter(None, frame.groups())
        found.append((path, int(line)))
    return tuple(sorted(found, key=lambda place: place[0] != own_file))


def without_stack(text: str) -> str:
    return _STACK_LINE.sub("", text).strip()


def last_exception(traceback: str) -> str:
    """What follows the last frame of a Python traceback."""
    lines = traceback.rpartition('\n  File "')[2].split("\n")
    start = next((n for n, line in enumerate(lines) if n and line[:1].strip()), 0)
    return "\n".join(lines[start if '\n  File "' in traceback else 0 :]).strip()


def number(text: object) -> int | None:
    """A count or a line, if that is what it is."""
    return int(str(text)) if re.fullmatch("[0-9]{1,9}", str(text)) else None
