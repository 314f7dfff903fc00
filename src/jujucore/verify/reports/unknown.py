"""Signs of failure in formats that are not read, such as xUnit's and Dart's.

Such a report never shows a pass. It is looked at only so that its failures cannot hide beside
another report that passes.
"""

import codecs
import re
from enum import Enum, auto
from typing import Final

# An XML attribute or a JSON member whose value is a word or a number, or begins a list.
_FIELD: Final = re.compile(
    r"""["\s]([\w-]{1,40}+)"?\s{0,9}[=:]\s{0,9}["']?(\w{1,40}+|\[\s*+[^\]\s])"""
)
_STATUS: Final = re.compile(r"outcome|result|status|state")
_BAD_STATUS: Final = re.compile(r"fail|error|broken|time_?d?_?out|abort|crash|unexpected")
_GOOD_STATUS: Final = re.compile(r"pass|success|ok$|expected")
_BAD_COUNT: Final = re.compile(r"(?:num|total)?_?(?:fail|error|unexpected)(?!.*(?:code|line|rate))")
_BAD_ELEMENT: Final = re.compile(r"<(?:failure|failed|failedtest)[\s/>]")
_NOT_OF_TESTS: Final = re.compile(
    r"<(?:!doctype )?(?:coverage|coveragesession|checkstyle|report|html)\b"
    r'|"(?:statementmap|covered_lines)"'
)
# The totals of ExUnit, of `dotnet test` when it is verbose, and of Dart.
_FAILED_TOTALS: Final = re.compile(
    r"^(?:\d++ (?:doc)?tests?, (?:\d++ \w++, ){0,3}[1-9]\d*+ failures?\b.*|Test Run Failed\."
    r"|[\d:]++ \+\d++ [~\d ]*+-\d++: Some tests failed\.)$",
    re.MULTILINE,
)


class ReportSignal(Enum):
    FAILURE = auto()
    #: It tells of passes alone, or of something other than tests, such as coverage.
    HARMLESS = auto()
    UNCLEAR = auto()


def outcome_of(raw: bytes) -> ReportSignal:
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = raw.decode("utf-16" if is_wide else "utf-8", "replace").lower()
    outcome = ReportSignal.HARMLESS if _NOT_OF_TESTS.search(text, 0, 2000) else ReportSignal.UNCLEAR
    if outcome is ReportSignal.HARMLESS and "<test" not in text:
        return outcome
    for field in _FIELD.finditer(text):
        name, value = field.groups()
        is_status = _STATUS.fullmatch(name)
        is_some = value.startswith("[") or (value.isdigit() and value.strip("0"))
        if (
            (is_status and _BAD_STATUS.match(value))
            or (is_some and _BAD_COUNT.match(name))
            or (name, value) in (("success", "false"), ("passed", "false"))
        ):
            return ReportSignal.FAILURE
        if is_status and _GOOD_STATUS.match(value):
            outcome = ReportSignal.HARMLESS
    return ReportSignal.FAILURE if _BAD_ELEMENT.search(text) else outcome


def unknown_failure_in(output: str) -> str | None:
    """The line in which a runner whose output is not read says that tests have failed."""
    found = _FAILED_TOTALS.search(output)
    return found[0] if found else None
