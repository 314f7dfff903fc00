"""Reports in JSON: Jest's, which Vitest shares; Mocha's; ours for unittest; and Go's events."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Final

from jujucore.config.documents import list_of, table_at
from jujucore.verify.reports.json_values import objects_in, text_of
from jujucore.verify.reports.ruby import read_rspec
from jujucore.verify.reports.tally import (
    CACHED,
    CUT_OFF,
    Fault,
    Tally,
    last_exception,
    number,
    places_in,
    without_stack,
)

GO_EVENT: Final = re.compile(r'^\{"(?:Time|ImportPath|Action)":.*', re.MULTILINE)

_GO_FRAMING: Final = re.compile(r"[ \t]*+(?:=== [A-Z]+ |--- [A-Z]+: |# |FAIL\b|PASS$)")
_JEST_SKIPPED: Final = ("pending", "skipped", "todo", "disabled")


def parsed(text: str) -> Mapping[str, Any]:
    try:
        return table_at(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def read_document(document: Mapping[str, Any]) -> Tally | None:
    if "testResults" in document:
        return _jest(document)
    if isinstance(document.get("examples"), list):
        return read_rspec(document)
    if "stats" in document and "failures" in document:
        return _mocha(document)
    return _unittest(document) if document.get("runner") == "unittest" else None


def read_go_events(text: str) -> Tally:
    tally = Tally("go")
    said: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    unfinished: defaultdict[str, set[str]] = defaultdict(set)
    failed, is_cut = set[tuple[str, str]](), False
    for line in GO_EVENT.findall(text):
        event = parsed(line)
        action, package, test = (text_of(event.get(key)) for key in ("Action", "Package", "Test"))
        key = (package or text_of(event.get("ImportPath")), test)
        if action in ("output", "build-output"):
            said[key].append(output := text_of(event.get("Output")))
            if not test and "\t(cached)" in output:
                tally.flaw = CACHED
        elif action in ("start", "run"):
            # The package must end too, and before Go 1.20 no event says that it has started.
            unfinished[package] |= {"", test}
        elif action in ("pass", "fail", "skip"):
            unfinished[package].discard(test)
            tally.passed += bool(test) and action == "pass"
            tally.skipped += bool(test) and action == "skip"
            lines = said.pop(key, [])
            if action == "fail":
                tally.failed += bool(test)
                # A time-out or a crash is told under the test that never ended.
                for other in () if test else sorted(unfinished.pop(package)):
                    lines += said.pop((package, other), [])
                lines = said.pop((text_of(event.get("FailedBuild")), ""), []) + lines
                fault = go_fault(package, test, lines)
                # A package or a test that fails only through its tests has nothing to add.
                if key not in failed or (test and fault.message):
                    tally.faults.append(fault)
                failed |= {(package, ""), (package, test.rpartition("/")[0])}
        elif not action:
            is_cut = True
    tally.flaw = CUT_OFF if is_cut or any(unfinished.values()) else tally.flaw
    return tally


def go_fault(package: str, test: str, lines: list[str]) -> Fault:
    message = "\n".join(line.strip() for line in lines if not _GO_FRAMING.match(line))
    places = sorted(places_in(message), key=lambda place: not place[0].endswith("_test.go"))
    # A test's log names a file without its folder, which ends the package's path.
    folders = package.split("/")[-20:]
    guesses = [
        ("/".join([*folders[start:], path]), line)
        for path, line in places[:1]
        if "/" not in path
        for start in range(len(folders))
    ]
    return Fault(test or package, message, (*guesses, *places), member=package)


def _jest(document: Mapping[str, Any]) -> Tally:
    tally = Tally("jest" if "wasInterrupted" in document else "vitest")
    with_skips: dict[str, None] = {}
    for suite in objects_in(document["testResults"]):
        file, failed_before = text_of(suite.get("name")), tally.failed
        for case in objects_in(suite.get("assertionResults")):
            status = case.get("status")
            if status == "passed":
                tally.passed += 1
            elif status in _JEST_SKIPPED:
                tally.skipped += 1
                with_skips[file] = None
                # To Vitest, a pending test is one that has not ended.
                if (tally.runner, status) == ("vitest", "pending"):
                    tally.flaw = CUT_OFF
            else:
                tally.failed += 1
                trace = "\n".join(map(text_of, list_of(case.get("failureMessages"))))
                declared = (file, number(table_at(case, "location").get("line")))
                places = (*(p for p in places_in(trace) if p[0] == file), declared)
                name = text_of(case.get("fullName")).strip()
                tally.faults.append(Fault(name, without_stack(trace), places))
        if suite.get("status") == "failed" and tally.failed == failed_before:
            trace = text_of(suite.get("message"))
            tally.faults.append(
                Fault(file, without_stack(trace), (*places_in(trace, file), (file, None)))
            )
    tally.may_be_focused = list(with_skips)
    tally.failed = max(tally.failed, number(document.get("numFailedTests")) or 0)
    total = tally.passed + tally.failed + tally.skipped
    if document.get("wasInterrupted") or number(document.get("numTotalTests")) != total:
        tally.flaw = CUT_OFF
    elif total and document.get("success") is not True and not tally.has_failed:
        tally.faults.append(Fault(tally.runner, "The runner says that the run did not succeed."))
    return tally


def _mocha(document: Mapping[str, Any]) -> Tally:
    stats = table_at(document, "stats")
    passed, failed, skipped = (number(stats.get(k)) or 0 for k in ("passes", "failures", "pending"))
    tally = Tally("mocha", passed, failed, skipped, flaw=None if "end" in stats else CUT_OFF)
    tally.may_be_focused = sorted(
        {text_of(c.get("file")) for c in objects_in(document.get("tests"))}
    )
    for case in objects_in(document["failures"]):
        error, file = table_at(case, "err"), text_of(case.get("file"))
        places = (*places_in(text_of(error.get("stack"))), (file, None))
        own_first = sorted(places, key=lambda place: not file.endswith(place[0]))
        name = text_of(case.get("fullTitle"))
        tally.faults.append(Fault(name, text_of(error.get("message")), tuple(own_first)))
    return tally


def _unittest(document: Mapping[str, Any]) -> Tally:
    passed, skipped = (number(document.get(key)) or 0 for key in ("passed", "skipped"))
    cases = [
        (text_of(c.get("name")), text_of(c.get("trace"))) for c in objects_in(document.get("bad"))
    ]
    faults = [Fault(name, last_exception(trace), places_in(trace)) for name, trace in cases]
    flaw = None if document.get("ended") is True else CUT_OFF
    return Tally("unittest", passed, len(faults), skipped, faults, flaw)
