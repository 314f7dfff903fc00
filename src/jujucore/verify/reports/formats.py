"""Telling a machine-readable report's format by its content."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Final

from jujucore.verify.reports.documents import GO_EVENT, parsed, read_document, read_go_events
from jujucore.verify.reports.dotnet import read_dotnet_xml
from jujucore.verify.reports.junit import read_junit
from jujucore.verify.reports.tally import MALFORMED, Tally
from jujucore.verify.reports.tap import LOOKS_LIKE_TAP, read_tap

_MOST_DOCUMENTS: Final = 100
_XML_START: Final = re.compile(r"^(?:<\?xml [^>\n]{0,100}>\s{0,10})?<(testsuites?)\b", re.MULTILINE)
_JSON_START: Final = re.compile(
    r'^\{(?:"num(?:Failed|Total)TestSuites"|\n  "stats"'
    r'|"version":"[\w.]++","(?:examples|messages|seed)")',
    re.MULTILINE,
)


def read_report(raw: bytes) -> Tally | None:
    """Read a whole file as a report. The result is None if it is well-formed but no report."""
    if raw[:200].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        return read_dotnet_xml(raw.lstrip()) or read_junit(raw.lstrip())
    text = raw.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if GO_EVENT.match(text):
        return read_go_events(text)
    if document := parsed(text):
        return read_document(document)
    return read_tap(text) if LOOKS_LIKE_TAP.search(text) else Tally("test", flaw=MALFORMED)


def read_output(text: str) -> Iterator[Tally]:
    """The reports that stand among other output."""
    if GO_EVENT.search(text):
        yield read_go_events(text)
    if LOOKS_LIKE_TAP.search(text):
        yield read_tap(text)
    spans = _spans(text)
    documents = (text[span].encode(errors="replace") for span in islice(spans, _MOST_DOCUMENTS))
    yield from filter(None, map(read_report, documents))
    if next(spans, None):
        yield Tally("test", flaw="is one of too many to read")


def _spans(text: str) -> Iterator[slice]:
    def past(closing: str, start: int) -> int:
        return len(text) if (at := text.find(closing, start)) < 0 else at + len(closing)

    end = 0
    while start := _XML_START.search(text, end):
        yield slice(start.start(), end := past(f"</{start[1]}>", start.end()))
    end = 0
    while start := _JSON_START.search(text, end):
        closing = "\n}" if "\n" in start[0] else "\n"
        yield slice(start.start(), end := past(closing, start.end()))
