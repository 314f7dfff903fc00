"""TRX, NUnit's XML in versions 2 and 3, and the summary of `dotnet test`."""

import re
from typing import Final
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from jujucore.verify.reports.scanning import N, find_all, sections
from jujucore.verify.reports.tally import CUT_OFF, MALFORMED, Fault, Place, Tally, number

_RUNNERS: Final = {"TestRun": "dotnet", "test-run": "nunit", "test-results": "nunit"}
_PASSED: Final = ("Passed", "Success", "Warning")
_SKIPPED: Final = ("NotExecuted", "Inconclusive", "Skipped", "Ignored", "Explicit")
_FAILED: Final = ("Failed", "Failure", "Error", "Timeout", "Aborted", "NotRunnable", "Cancelled")
_FRAME: Final = re.compile(r" in ([^\n<>]{1,1000}?):(?:line )?(\d{1,9})\s*?$", re.MULTILINE)
_FEWER: Final = "lists fewer tests than it counts"


class _Refused(Exception):
    pass


def read_dotnet_xml(raw: bytes) -> Tally | None:
    """Read TRX or NUnit's XML. The result is None for XML of another kind."""
    builder, parser, roots = TreeBuilder(), expat.ParserCreate(), list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        roots[:] = roots or [tag]
        if roots[0] not in _RUNNERS:
            raise _Refused
        builder.start(tag, attributes)

    def doctype(name: str, *_: object) -> None:
        roots.append(name)
        raise _Refused  # Only a document type can declare entities.

    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, doctype
    parser.EndElementHandler, parser.CharacterDataHandler = builder.end, builder.data
    try:
        parser.Parse(raw, True)
    except (_Refused, expat.ExpatError, LookupError, ValueError):
        return Tally(_RUNNERS[roots[0]], flaw=MALFORMED) if {*roots} & {*_RUNNERS} else None
    root = builder.close()
    return _trx(root) if root.tag == "TestRun" else _nunit(root)


def dotnet_summary(text: str) -> Tally:
    by_vstest = find_all(
        rf"^\w++! ++- Failed: ++({N}), Passed: ++({N}), Skipped: ++({N}), Total: ", text
    )
    by_platform = find_all(
        rf"^ ++total: {N}\n ++failed: ({N})\n ++succeeded: ({N})\n ++skipped: ({N})$", text
    )
    ends = [*by_vstest, *by_platform]
    failed, passed, skipped = (sum(int(end[n]) for end in ends) for n in range(3))
    tally = Tally("dotnet", passed, failed, skipped, runs=len(ends))
    for (name,), body in (
        sections(r"^(?:  Failed|failed) (.+?)(?: [\[(][<\d][\w. <]*+[\])])?$", text)
        if failed
        else ()
    ):
        message = re.split(r"\n *+(?:Stack Trace:|at )", body)[0].replace("  Error Message:", "", 1)
        tally.faults.append(Fault(name, message, _places(body)))
    if find_all(r"^(?:The active test run was aborted|Test Run Aborted)\b", text):
        tally.flaw = CUT_OFF
    return tally


def _trx(root: Element) -> Tally:
    tally = Tally("dotnet")
    for result in root.iter("UnitTestResult"):
        # A test with rows of data has a result for each row.
        if result.find("InnerResults/UnitTestResult") is None:
            said = (result.findtext(f"Output/ErrorInfo/{n}", "") for n in ("Message", "StackTrace"))
            _count(tally, result.get("outcome"), result.get("testName", ""), *said)
    summary = root.find("ResultSummary")
    outcome = "Completed" if summary is None else summary.get("outcome")
    counters = next((each.attrib for each in root.iter("Counters")), {})
    tally.failed = tally.failed or number(counters.get("failed")) or 0
    if outcome in ("Failed", "Error") and not tally.has_failed:
        errors = (info for info in root.iter("RunInfo") if info.get("outcome") == "Error")
        message = "\n".join(info.findtext("Text", "") for info in errors)
        tally.faults.append(Fault("the test run", message or "The runner says that it failed."))
    elif outcome not in ("Completed", "Failed", "Error", *_PASSED):
        tally.flaw = CUT_OFF
    elif (number(counters.get("total")) or 0) > sum(1 for _ in root.iter("UnitTestResult")):
        tally.flaw = _FEWER
    return tally


def _nunit(root: Element) -> Tally:
    tally = Tally("nunit")
    for case in root.iter("test-case"):
        _count(tally, case.get("result"), *_described(case))
    failed = [each for each in (root, *root.iter("test-suite")) if each.get("result") in _FAILED]
    claimed = (number(root.get(key)) or 0 for key in ("failed", "failures", "errors"))
    tally.failed = tally.failed or sum(claimed)
    # A fixture's set-up or tear-down can fail while all its tests pass.
    failed += (each for each in root.iter("test-suite") if each.get("site") == "TearDown")
    if failed and not tally.has_failed:
        name, message, trace = _described(failed[-1])
        tally.faults.append(Fault(name, message, _places(trace)))
    if (number(root.get("total")) or 0) > tally.passed + tally.failed + tally.skipped:
        tally.flaw = _FEWER
    return tally


def _described(element: Element) -> tuple[str, str, str]:
    """The name, message and stack trace of one of NUnit's tests or suites."""
    return (
        element.get("fullname") or element.get("name", ""),
        element.findtext("failure/message") or element.get("label", ""),
        element.findtext("failure/stack-trace", ""),
    )


def _count(tally: Tally, outcome: str | None, name: str, message: str, trace: str) -> None:
    if outcome in _PASSED:
        tally.passed += 1
    elif outcome in _SKIPPED:
        tally.skipped += 1
    elif outcome in _FAILED:
        tally.failed += 1
        tally.faults.append(Fault(name, message.replace("\r\n", "\n"), _places(trace)))
    else:
        tally.flaw = CUT_OFF


def _places(trace: str) -> tuple[Place, ...]:
    """The frames that have a source, with the test's own first: it is the outermost."""
    frames = _FRAME.findall(trace)[:200]
    return tuple((path.replace("\\", "/"), int(line)) for path, line in reversed(frames))
