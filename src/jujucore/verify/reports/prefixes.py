"""Output in which pnpm, Turborepo, Nx, Lerna, Yarn or the like has put a name before each line.

The lines of each member are gathered and read by themselves, since they arrive mixed.
"""

import re
from collections.abc import Iterator
from typing import Final

import attrs

from jujucore.verify.reports.formats import read_output
from jujucore.verify.reports.summaries import read_summaries
from jujucore.verify.reports.tally import Tally
from jujucore.verify.reports.unknown import unknown_failure_in

_PREFIX: Final = re.compile(
    r"(?:➤ YN0000: )?\[(?P<bracketed>[^\]\n]{1,200}+)\]:?(?: |$)"  # concurrently, Yarn, run-p
    r"|(?P<barred>[^\s|]{1,200}+) {1,40}+\|(?: |$)"  # Docker Compose, moon
    r"|(?P<folder>[^\s:]{1,200}+) [\w.-]++(?::[\w.-]++)*+:(?: |$)"  # pnpm, Bun
    r"|(?!\d++:)(?P<name>[^\s:]{1,200}+)(?::[\w.-]++)*+:(?: |$)"  # Turborepo, Nx, Lerna
)
# A log has a new one on nearly every line, and reading each by itself would take long.
_TIME: Final = re.compile(r"\d:\d|\d\.\d{3}")
_MAY_BE_OF_TESTS: Final = re.compile(r"(?i)test|pass|fail|example|\bok\b|\brun|duration_ms")
_TAP_FRAME: Final = re.compile(r"^(?:TAP version \d|1\.\.\d)", re.MULTILINE)
_NPM_HEADING: Final = re.compile(r"^> (@?[^\s@]++)@\d", re.MULTILINE)
_MOST_NESTED: Final = 2


@attrs.frozen
class Stream:
    """The lines of one member without their prefix, or those that belong to none."""

    member: str | None
    text: str

    def reports(self) -> list[Tally]:
        # A log's line such as `status: ok 200` is no TAP.
        has_tap = self.member is None or _TAP_FRAME.search(self.text)
        return [
            self._own(each) for each in read_output(self.text) if has_tap or each.runner != "tap"
        ]

    def summaries(self) -> list[Tally]:
        return list(map(self._own, read_summaries(self.text)))

    def _own(self, tally: Tally) -> Tally:
        tally.faults = [attrs.evolve(f, member=f.member or self.member) for f in tally.faults]
        return tally


def streams_in(text: str) -> list[Stream]:
    return list(_split(Stream(None, text), _MOST_NESTED))


def summaries_in(streams: list[Stream]) -> Iterator[Tally]:
    """The summaries of all streams, added up for each runner."""
    totals: dict[str, Tally] = {}
    for tally in (each for stream in streams for each in stream.summaries()):
        if (total := totals.setdefault(tally.runner, tally)) is not tally:
            total.passed += tally.passed
            total.failed += tally.failed
            total.skipped += tally.skipped
            total.runs += tally.runs
            total.faults += tally.faults
            total.silent_files += tally.silent_files
            total.flaw = total.flaw or tally.flaw
    return iter(totals.values())


def _split(whole: Stream, depth: int) -> Iterator[Stream]:
    """Much else looks like a prefix, so one counts only if a runner's words stand behind it."""
    lines, members = whole.text.split("\n"), dict[tuple[str, str], dict[int, str]]()
    for at, line in enumerate(lines if depth else ()):
        if (found := _PREFIX.match(line)) and not _TIME.search(found[0]):
            key = (found[0].rstrip(), next(filter(None, found.groups())))
            members.setdefault(key, {})[at] = line[found.end() :]
    taken, inner = set[int](), list[Stream]()
    for (_, name), own in members.items():
        if _MAY_BE_OF_TESTS.search(text := "\n".join(own.values())):
            # concurrently gives only a number, but npm then says whose script it runs.
            script = _NPM_HEADING.search(text)
            member = whole.member or (script[1] if script else name.strip())
            parts = list(_split(Stream(member, text), depth - 1))
            if any(p.summaries() or p.reports() or unknown_failure_in(p.text) for p in parts):
                taken.update(own)
                inner += parts
    rest = "\n".join(line for at, line in enumerate(lines) if at not in taken)
    yield from (Stream(whole.member, rest), *inner)
