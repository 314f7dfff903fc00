"""JUnit XML, as pytest, Maven, Gradle and most others write it."""

import re
from typing import Final
from xml.parsers import expat

import attrs

from jujucore.verify.reports.tally import (
    CUT_OFF,
    MALFORMED,
    Fault,
    Place,
    Tally,
    number,
    places_in,
    without_stack,
)

_PYTEST_ERROR_LINE: Final = re.compile(r"^E {1,3}(.*)", re.MULTILINE)
_NOT_RUN: Final = ("notrun", "disabled", "skipped")


@attrs.define
class _Case:
    attributes: dict[str, str]
    #: Each failure's message, and the pieces of its text.
    problems: list[tuple[str, list[str]]] = attrs.Factory(list)
    is_skipped: bool = False


class _Refused(Exception):
    pass


def read_junit(raw: bytes) -> Tally | None:
    """Read JUnit XML. The result is None for XML of another kind."""
    reader, parser = _Reader(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.text
    # Only a document type can declare entities.
    parser.StartDoctypeDeclHandler = reader.doctype
    try:
        parser.Parse(raw, True)
    except _Refused:
        return reader.tally if reader.tally.flaw else None
    except (expat.ExpatError, LookupError, ValueError):
        reader.tally.flaw = MALFORMED
    return reader.finished()


def _is_phpunit_notice(tag: str, attributes: dict[str, str]) -> bool:
    """PHPUnit before version 10 reports so a test that checked nothing, or that could not run."""
    kind = attributes.get("type", "")
    return kind.startswith("PHPUnit\\") and (tag == "warning" or kind.endswith("RiskyTestError"))


class _Reader:
    def __init__(self) -> None:
        self.tally = Tally("junit")
        self._has_root = False
        self._case: _Case | None = None
        self._text: list[str] | None = None
        self._suites = 0
        #: The errors that the suites count, though they fail no run.
        self._notices = 0
        #: The counts in the attributes of the root, and of the outermost suites.
        self._claims = {"testsuites": [0, 0], "testsuite": [0, 0]}

    def doctype(self, name: str, *_: object) -> None:
        if name in self._claims:
            self.tally.flaw = "has a document type, so it was not read"
        raise _Refused

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._has_root and tag not in self._claims:
            raise _Refused
        self._has_root = True
        if tag in self._claims:
            if attributes.get("name") in ("pytest", "pytest tests"):
                self.tally.runner = "pytest"
            if not self._suites:
                tests, *bad = (
                    number(attributes.get(key)) or 0 for key in ("tests", "failures", "errors")
                )
                self._claims[tag][0] += tests
                self._claims[tag][1] += sum(bad)
            self._suites += tag == "testsuite"
        elif tag == "testcase":
            self._close_case()
            status = attributes.get("status", "").lower()
            self._case = _Case(attributes, is_skipped=status in _NOT_RUN)
            if status in ("fail", "failed", "error"):
                self._case.problems.append(("", []))
        elif self._case and _is_phpunit_notice(tag, attributes):
            self._case.is_skipped = True
            self._notices += tag == "error"
        elif tag in ("failure", "error"):
            self._text = []
            self._case = self._case or _Case({"name": "(outside any test)"})
            self._case.problems.append((attributes.get("message", ""), self._text))
        elif tag == "skipped" and self._case:
            self._case.is_skipped = True

    def text(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)

    def end(self, tag: str) -> None:
        self._text = None
        self._suites -= tag == "testsuite"
        if tag in ("testcase", *self._claims):
            self._close_case()

    def finished(self) -> Tally:
        self._close_case()
        tally = self.tally
        tests, failed = map(max, zip(*self._claims.values(), strict=True))
        tally.failed = tally.failed or max(failed - self._notices, 0)
        # pytest counts subtests, which have no element of their own.
        if tests > tally.passed + tally.failed + tally.skipped and tally.runner != "pytest":
            tally.flaw = tally.flaw or "lists fewer tests than it counts"
        return tally

    def _close_case(self) -> None:
        case, self._case, tally = self._case, None, self.tally
        if case is None:
            return
        if case.problems:
            shown = case.problems if tally.runner == "pytest" else case.problems[-1:]
            tally.failed += len(shown)
            tally.faults += (self._fault(case, said, "".join(text)) for said, text in shown)
        elif case.is_skipped:
            tally.skipped += 1
        elif "name" in case.attributes:
            tally.passed += 1
        else:
            tally.flaw = CUT_OFF  # The test in which pytest was told to exit.

    def _fault(self, case: _Case, said: str, text: str) -> Fault:
        owner, name, file = (case.attributes.get(key, "") for key in ("classname", "name", "file"))
        if self.tally.runner == "pytest" and said == "collection failure":
            said = "\n".join(_PYTEST_ERROR_LINE.findall(text))
        # A Java trace names only the file, which lies in its package's folder.
        package = owner.replace(".", "/").rpartition("/")[0]
        own_class = f"{owner.rpartition('.')[2].partition('$')[0]}."
        places: list[Place] = list(places_in(text, file))
        places[:0] = [(f"{package}/{p}", line) for p, line in places if p.startswith(own_class)]
        if file:
            places.append((file, number(case.attributes.get("line"))))
        full_name = f"{owner}.{name}" if owner and not name.startswith(owner) else name
        return Fault(full_name, said or without_stack(text), tuple(places))
