"""The summaries that runners print for people: the fallback when there is no report.

One task may run a runner several times, so all of its summaries are added up. Where a runner says
that it has begun, it must also say that it has ended.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Final

from jujucore.verify.reports import ctest, dotnet, php, ruby
from jujucore.verify.reports.documents import go_fault
from jujucore.verify.reports.scanning import N, counts_in, find_all, sections
from jujucore.verify.reports.tally import (
    CACHED,
    CUT_OFF,
    Fault,
    Tally,
    last_exception,
    places_in,
    without_stack,
)
from jujucore.verify.reports.tap import SOURCE_FILE, take_nodes_totals


def read_summaries(text: str) -> Iterator[Tally]:
    for read in _READERS:
        tally = read(text)
        if tally.runs or tally.flaw or tally.faults:
            tally.is_text = True
            yield tally


def _pytest(text: str) -> Tally:
    begun = len(find_all(r"^=++ test session starts =++$", text))
    # With -q the summary has no frame, and only the progress tells it from a test's own print.
    is_quiet = len(find_all(r"\[100%\]$", text)) > begun
    frame = "(?:=++ )?" if is_quiet else "=++ " if begun else "(?!)"
    ends = find_all(
        rf"^{frame}((?:{N} [a-z ]{{1,30}}+,? ?){{1,12}}+|no tests ran in )[\d.]*+s", text
    )
    said = counts_in(ends)
    failed, passed = said["failed"] + said["error"] + said["errors"], said["passed"]
    skipped = said["skipped"] + said["xfailed"]
    tally = Tally("pytest", passed + said["xpassed"], failed, skipped, runs=len(ends))
    collected = sum(map(int, find_all(rf"\bcollected ({N}) items?", text))) - said["deselected"]
    is_short = collected > tally.passed + failed + skipped
    if begun > len(ends) or is_short or find_all(r"^!++ _pytest\.outcomes\.Exit", text):
        tally.flaw = CUT_OFF
    # With -qq there are no totals, and a later run overwrites the report of one that failed.
    listed = text.partition("= short test summary info =")[2]
    tally.failed = failed = failed or len(
        find_all(r"^(?:FAILED|ERROR) [^\s:]{1,1000}\.py\b", listed)
    )
    for (name,), body in sections(r"^_{3,}+ (\S.*) _{3,}+$", text) if failed else ():
        message = "\n".join(find_all(r"^E {1,7}(.*)", body))
        tally.faults.append(Fault(name, message, places_in(body)))
    return tally


def _unittest(text: str) -> Tally:
    summary = rf"^-{{70}}\nRan ({N}) tests? in [\d.]++s\n\n(OK|FAILED|NO TESTS RAN)(.*)"
    tally = Tally("unittest", runs=0)
    for ran, verdict, details in find_all(summary, text):
        said = Counter({k: int(n) for k, n in find_all(rf"(?:\(|, )([a-z ]++)=({N})", details)})
        failed = said["failures"] + said["errors"] + said["unexpected successes"]
        failed = max(failed, int(verdict == "FAILED"))
        skipped = said["skipped"] + said["expected failures"]
        tally.runs += 1
        tally.passed += max(int(ran) - failed - skipped, 0)
        tally.failed += failed
        tally.skipped += skipped
    heading = r"^={70}\n(?:FAIL|ERROR): (.*)\n(?:.*\n)??-{70}$"
    for (name,), body in sections(heading, text):
        trace = body.partition("-" * 70)[0]
        tally.faults.append(Fault(name, last_exception(trace), places_in(trace)))
    return tally


def _jest(text: str) -> Tally:
    ends = find_all(r"^Test Suites: (.*)\nTests: ++(.*total)$", text)
    heading = r"^  ● (?!Console$)(.+)"
    return _javascript("jest", ends, heading, text.partition("\nSummary of all failing tests")[0])


def _vitest(text: str) -> Tally:
    ends = find_all(r"^ Test Files  (.*)\n      Tests  (.*(?:\n     Errors  .*)?)", text)
    tally = _javascript("vitest", ends, r"^ FAIL  (.+)", text)
    listed = sum(int(n) for _, tests in ends for n in find_all(rf"\(({N})\)$", tests))
    is_short = listed > tally.passed + tally.failed + tally.skipped
    if is_short or len(find_all(r"^ RUN  v\d", text)) > len(ends):
        tally.flaw = CUT_OFF
    return tally


def _javascript(runner: str, ends: list[tuple[str, str]], heading: str, text: str) -> Tally:
    files, said = counts_in(files for files, _ in ends), counts_in(tests for _, tests in ends)
    skipped = said["skipped"] + said["todo"]
    tally = Tally(runner, said["passed"], said["failed"], skipped, runs=len(ends))
    if tally.failed or files["failed"] or said["error"] or said["errors"]:
        tally.faults = _stack_faults(heading, text) or [Fault(runner, "A test file failed.")]
    return tally


def _mocha(text: str) -> Tally:
    ends = find_all(rf"^  {N} passing \(\w++\)(?:\n  {N} pending)?(?:\n  {N} failing)?", text)
    said = counts_in(ends)
    tally = Tally("mocha", said["passing"], said["failing"], said["pending"], runs=len(ends))
    if tally.failed:
        heading = r"^  \d++\) ((?:.++\n){0,10}?.*):$"
        tally.faults = _stack_faults(heading, text.partition(" failing\n")[2])
    return tally


def _node(text: str) -> Tally:
    tally = Tally("node", runs=len(find_all("^\u2139 duration_ms ", text)))
    if tally.runs:
        passed = find_all(r"^✔ (.{1,4096}) \([\d.]++ms\)$", text)
        tally.silent_files = list(filter(SOURCE_FILE.fullmatch, passed))
        take_nodes_totals(tally, text, "\u2139")
    if tally.failed:
        listed = text.partition("✖ failing tests:")[2]
        tally.faults = _stack_faults(r"^✖ (.{1,4096}) \([\d.]++ms\)$", listed)
    return tally


def _go(text: str) -> Tally:
    packages = find_all(r"^(ok  |FAIL)\t(\S++)[\t ](.*)", text)
    ended = Counter(find_all(r"^ *+--- (PASS|FAIL|SKIP): ", text) if packages else ())
    tally = Tally("go", ended["PASS"], ended["FAIL"], ended["SKIP"], runs=len(packages))
    if any("(cached)" in rest for _, _, rest in packages):
        tally.flaw = CACHED
    elif packages and len(find_all(r"^=== RUN ", text)) > ended.total():
        tally.flaw = CUT_OFF
    failed = [package for verdict, package, _ in packages if verdict == "FAIL"]
    # With -v a test's log comes before its verdict, and without it after.
    logs: dict[str, list[str]] = {}
    heading = r"^(?: *+(?:=== [A-Z]++ ++|--- [A-Z]++: )(\S++).*|(?:ok  |FAIL|PASS)\b.*)"
    for (name,), body in sections(heading, text) if tally.failed else ():
        logs.setdefault(name, []).extend(body.strip().split("\n"))
    for name in find_all(r"^ *+--- FAIL: (\S++)", text) if tally.failed else ():
        tally.faults.append(go_fault("".join(failed[:1]), name, logs.pop(name, [])))
    if not tally.faults:
        errors = find_all(r"^\S{1,1000}?\.go:\d++:\d++: .*", text)[:20] if failed else []
        tally.faults = [go_fault(package, "", errors) for package in failed]
    return tally


def _cargo(text: str) -> Tally:
    begun = find_all(rf"^running ({N}) tests?$", text)
    ends = find_all(r"^test result: (?:ok|FAILED)\. (.*)", text)
    said = counts_in(ends)
    tally = Tally("cargo", said["passed"], said["failed"], said["ignored"], runs=len(ends))
    listed = tally.passed + tally.failed + tally.skipped + said["measured"]
    if len(begun) != len(ends) or sum(map(int, begun)) != listed:
        tally.flaw = CUT_OFF
    for (name,), body in sections(r"^---- (.+) stdout ----$", text) if tally.failed else ():
        body = re.split(r"\n(?:note: run with|failures:\n)", body)[0]
        panic = body.rpartition(" panicked at ")[2]
        message = panic.partition("\n")[2] if panic != body else body
        declared = [(p, int(n)) for p, n in find_all(rf"^(\S++) - .*\(line ({N})\)", name)]
        tally.faults.append(Fault(name, message.strip(), (*declared, *places_in(panic))))
    if find_all(r"^error: could not compile ", text):
        for message, place in find_all(r"^(error(?:\[E\d++\])?: .*)\n *+--> (.*)", text):
            tally.faults.append(Fault("build", message, places_in(place)))
        tally.faults = tally.faults or [Fault("build", "It could not be compiled.")]
    return tally


def _stack_faults(heading: str, text: str) -> list[Fault]:
    """The failures under each heading. A message ends where its stack or source excerpt begins."""
    return [
        Fault(
            " ".join(name.split()),
            without_stack(re.split("\n *+(?:at |\u276f |>? *+\\d++ ?\\|)", body)[0]),
            places_in(body),
        )
        for (name,), body in sections(heading, text)
    ]


_READERS: Final[tuple[Callable[[str], Tally], ...]] = (
    *(_pytest, _unittest, _jest, _vitest, _mocha, _node, _go, _cargo),
    *(ruby.rspec_summary, ruby.minitest_summary, ruby.test_unit_summary),
    *(php.phpunit_summary, dotnet.dotnet_summary, ctest.ctest_summary),
)
