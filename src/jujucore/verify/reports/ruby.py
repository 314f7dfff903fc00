"""RSpec's JSON, and the summaries of RSpec, Minitest and test-unit."""

import re
from collections.abc import Mapping
from typing import Any

from jujucore.config.documents import list_of, table_at
from jujucore.verify.reports.json_values import objects_in, text_of
from jujucore.verify.reports.scanning import N, counts_in, find_all, sections
from jujucore.verify.reports.tally import CUT_OFF, Fault, Place, Tally, number, places_in


def read_rspec(document: Mapping[str, Any]) -> Tally:
    tally, summary = Tally("rspec"), table_at(document, "summary")
    for case in objects_in(document["examples"]):
        match case.get("status"):
            case "passed":
                tally.passed += 1
            case "pending":
                tally.skipped += 1
            case "failed":
                tally.failed += 1
                tally.faults.append(_failed_example(case))
            case _:
                tally.flaw = CUT_OFF  # The example in which `exit` was called.
    tally.failed = max(tally.failed, number(summary.get("failure_count")) or 0)
    if (number(summary.get("example_count")) or 0) > tally.passed + tally.failed + tally.skipped:
        tally.flaw = CUT_OFF
    if number(summary.get("errors_outside_of_examples_count")):
        said = "\n".join(map(text_of, list_of(document.get("messages"))))
        tally.faults.append(Fault("outside of examples", _without_frames(said), _places(said)))
    return tally


def rspec_summary(text: str) -> Tally:
    ends = find_all(rf"^{N} examples?, {N} failures?(?:, .*)?$", text)
    said = counts_in(ends)
    failed, skipped = said["failure"] + said["failures"], said["pending"]
    passed = max(said["example"] + said["examples"] - failed - skipped, 0)
    tally = Tally("rspec", passed, failed, skipped, runs=len(ends))
    for _, listed in sections(r"^Failures:$", text) if failed else ():
        for (name,), body in sections(r"^  \d++\) (.+)", listed.partition("\nFinished in ")[0]):
            tally.faults.append(Fault(name, _without_frames(body), _places(body)))
    if said["error"] or said["errors"]:
        body = text.partition("An error occurred ")[2].partition("\nFinished in ")[0]
        tally.faults.append(Fault("outside of examples", _without_frames(body), _places(body)))
    return tally


def minitest_summary(text: str) -> Tally:
    totals = rf"^{N} (?:runs|tests), {N} assertions, {N} failures, {N} errors, {N} skips$"
    tally = _tally("minitest", find_all(totals, text), len(find_all(r"^# Running:$", text)))
    heading = r"^(?: *+\d++\) )?(?:Failure|Error):\n(\S.*?)(?: \[(.*)\])?:$"
    for (name, place), body in sections(heading, text) if tally.failed else ():
        body = re.split(rf"\n\n(?:{N} runs, |bin/rails |rails )", body)[0]
        tally.faults.append(Fault(name, _without_frames(body), _places(f"{place}\n{body}")))
    return tally


def test_unit_summary(text: str) -> Tally:
    totals = rf"^{N} tests, {N} assertions, {N} failures, {N} errors, {N} pendings, .*"
    tally = _tally("test-unit", find_all(totals, text), len(find_all(r"^Loaded suite ", text)))
    heading = r"^(?:Failure|Error): ?(\S.*?\([\w:]++\)):?"
    for (name,), body in sections(heading, text) if tally.failed else ():
        body = body.partition("\n=====")[0]
        tally.faults.append(Fault(name, _without_frames(body), _places(body)))
    return tally


def _tally(runner: str, ends: list[str], begun: int) -> Tally:
    said = counts_in(ends)
    failed = said["failures"] + said["errors"]
    skipped = said["skips"] + said["pendings"] + said["omissions"]
    passed = max(said["runs"] + said["tests"] - failed - skipped, 0)
    flaw = CUT_OFF if begun > len(ends) else None
    return Tally(runner, passed, failed, skipped, flaw=flaw, runs=len(ends))


def _failed_example(case: Mapping[str, Any]) -> Fault:
    error, file = table_at(case, "exception"), text_of(case.get("file_path"))
    trace = places_in("\n".join(map(text_of, list_of(error.get("backtrace")))))
    own = (place for place in trace if place[0].endswith(file.removeprefix(".")))
    places = (*own, (file, number(case.get("line_number"))))
    return Fault(text_of(case.get("full_description")), text_of(error.get("message")), places)


def _places(trace: str) -> tuple[Place, ...]:
    return places_in(re.sub(r"(?m)^ *+(?:# )?", "", trace))


def _without_frames(text: str) -> str:
    return re.sub(r"(?m)^ *+(?:# )?[^\s:]++:\d++:in .*\n?", "", text).strip()
