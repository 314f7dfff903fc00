"""The Test Anything Protocol, with its nested tests and with what node's runner adds."""

import re
import textwrap
from collections.abc import Iterator
from typing import Final

from jujucore.verify.reports.tally import CUT_OFF, Fault, Place, Tally, number, places_in

LOOKS_LIKE_TAP: Final = re.compile(
    r"^(?:TAP version \d|1\.\.\d++[ \t]*+(?:#|$)|(?:not )?ok \d++(?: |$))", re.MULTILINE
)
SOURCE_FILE: Final = re.compile(r"(?:/[^\n]*|\S*)\.[cm]?[jt]sx?")

_POINT: Final = re.compile(r"( *+)(not )?ok\b(?!  \t) *+\d*+ *+(?:- )?(.*)")
_DIRECTIVE: Final = re.compile(r"(?<![^ ])# *+(?:skip|todo\b)", re.IGNORECASE)
_PLAN: Final = re.compile(r"1\.\.(\d{1,9})\b")
_KEY: Final = re.compile(r"(\w++): ?(.*)")
_FILE_AND_LINE: Final = re.compile(r"\b(?:at|file) (\S{1,1000}?),? line (\d{1,9})")


def read_tap(text: str) -> Tally:
    tally, lines = Tally("tap"), text.split("\n")
    planned, seen, plans = 0, 0, 0
    last_depth, failed_before = 0, {0: 0}
    # A group may also come before its tests, which then stand in braces.
    braced: list[tuple[int, int, Fault | None]] = []
    for at, line, details in _with_details(lines):
        if plan := _PLAN.match(line):
            planned, plans = planned + int(plan[1]), plans + 1
        elif line.startswith(" ") and _PLAN.match(line.lstrip()):
            last_depth = len(line) - len(line.lstrip())  # What follows is a group, if an empty one.
        elif line.strip() == "}" and braced:
            last_depth, failed_until_then, fault = braced.pop()
            if fault and tally.failed == failed_until_then:
                _fail(tally, fault)
        elif line.lstrip().startswith("Bail out!"):
            tally.faults.append(Fault("Bail out!", line.partition("!")[2].strip()))
        elif line.startswith("# duration_ms "):
            tally.runner = "node"
        elif point := _POINT.match(line):
            depth, name = len(point[1]), point[3].strip()
            if depth and (depth % 2 or not re.match(r" *+(not )?ok \d", line)):
                continue
            seen += not depth
            has_children, last_depth = last_depth > depth, depth
            is_group = has_children or details.get("type") == "suite"
            is_explained = has_children and tally.failed > failed_before.get(depth, 0)
            if _DIRECTIVE.search(name):
                tally.skipped += not is_group
            elif name.endswith(" {") or (details and _has_brace_after_block(lines, at)):
                fault = _fault(name, details, []) if point[2] else None
                braced.append((depth, tally.failed, fault))
            elif point[2] and not is_explained:
                _fail(tally, _fault(name, details, lines[at + 1 : at + 50]))
            elif "duration_ms" in details and not (depth or is_group) and _is_a_file(name):
                tally.silent_files.append(name)
            elif not point[2]:
                tally.passed += not is_group
            failed_before = {d: n for d, n in failed_before.items() if d < depth}
            failed_before[depth] = tally.failed
    for fault in filter(None, (fault for _, _, fault in braced)):
        _fail(tally, fault)
    if not plans or seen != planned:
        tally.flaw = f"plans {planned} tests and has {seen}" if plans else CUT_OFF
    tally.runs = max(plans, 1)
    if tally.runner == "node":
        take_nodes_totals(tally, text, "#")
    return tally


def take_nodes_totals(tally: Tally, text: str, mark: str) -> None:
    """Use node's own totals, which also count a test that has subtests."""

    def total(names: str) -> int:
        return sum(map(int, re.findall(rf"^{mark} (?:{names}) (\d{{1,9}})$", text, re.MULTILINE)))

    tally.passed = max(total("pass") - len(tally.silent_files), 0)
    tally.failed = total("fail|cancelled")
    tally.skipped = total("skipped|todo") + len(tally.silent_files)


def _fail(tally: Tally, fault: Fault) -> None:
    tally.failed += 1
    tally.faults.append(fault)


def _has_brace_after_block(lines: list[str], at: int) -> bool:
    ends = (n for n in range(at, min(at + 200, len(lines) - 1)) if lines[n].strip() == "...")
    return lines[next(ends, at - 1) + 1].strip() == "{"


def _is_a_file(name: str) -> bool:
    return len(name) < 4096 and bool(SOURCE_FILE.fullmatch(name))


def _with_details(lines: list[str]) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Each line with the top-level keys of the YAML block under it, which is passed over."""
    at = 0
    while at < len(lines):
        start, at = at, at + 1
        values: dict[str, list[str]] = {}
        if at < len(lines) and lines[at].strip() == "---" and _POINT.match(lines[start]):
            indent, value = lines[at].partition("-")[0], []
            while (at := at + 1) < len(lines) and lines[at].rstrip() != f"{indent}...":
                if lines[at].strip() and not lines[at].startswith(indent or " "):
                    break
                if key := _KEY.match(lines[at], len(indent)):
                    value = values[key[1]] = [] if key[2][:1] in "|>" else [key[2].strip("'\"")]
                else:
                    value.append(lines[at])
        yield start, lines[start], {k: textwrap.dedent("\n".join(v)) for k, v in values.items()}


def _fault(name: str, details: dict[str, str], below: list[str]) -> Fault:
    comments = []
    for line in below:
        if not line.lstrip().startswith("#"):
            break
        comments.append(line.strip(" #"))
    said = "\n".join(comments)
    declared = places_in(f"({details.get('location') or details.get('at', '')})")
    declared += places_in(details.get("at", ""))
    places: list[Place] = [
        *places_in(details.get("stack", ""), declared[0][0] if declared else None),
        *declared,
        *((path, number(line)) for path, line in _FILE_AND_LINE.findall(said)),
    ]
    compared = "\n".join(f"{k}: {details[k]}" for k in ("expected", "actual") if k in details)
    message = details.get("error") or details.get("message") or compared or said
    return Fault(name, message, tuple(places))
