"""The code tools' results, with places as editors can follow them."""

from collections.abc import Iterable, Iterator
from typing import Final

from jujucore.messages import counted
from jujucore.render.forms import Data, Form, Forms
from jujucore.render.project import TASK_FIELDS, tasks
from jujucore.render.style import Style


def place(item: Data, style: Style) -> str:
    numbers = (style.word(item[key], fg="green") for key in ("line", "column") if item.get(key))
    return ":".join([style.word(item["path"], fg="magenta"), *numbers])


def _range(item: Data, style: Style) -> str:
    return f"{style.word(item['path'], fg='magenta')}:{item['startLine']}-{item['endLine']}"


def _symbols(data: Data, style: Style) -> Iterator[str]:
    path = None
    for each in data["symbols"]:
        if each["path"] != path:
            yield style.word(path := each["path"], fg="magenta")
        lines = style.word(f"{each['line']}-{each['endLine']}", fg="green")
        yield f"{lines}: {style.word(each['kind'])} {style.word(each['qualifiedName'])}"


def _symbol_text(data: Data, style: Style) -> Iterator[str]:
    yield f"==> {_range(data, style)} {data['hash']} <=="
    yield style.text(data["content"])


def _locations(data: Data, style: Style) -> Iterator[str]:
    if not data["complete"]:
        yield f"There may be more than {style.word(data['engine'])} has found."
    if data["hidden"]:
        yield f"Not shown: {counted(data['hidden'], 'place')} in secret or outside files."
    for each in data["locations"]:
        yield f"{place(each, style)}: {style.text(each['text'])}"


def _diagnostics(data: Data, style: Style) -> Iterator[str]:
    for each in data["diagnostics"]:
        code = f" [{each['code']}]" if "code" in each else ""
        yield f"{place(each, style)}: {style.word(each['severity'] + ' ' + each['message'] + code)}"


def _excerpts(items: Iterable[Data], style: Style) -> Iterator[str]:
    for each in items:
        about = each["reasons"] if "reasons" in each else [each["symbol"], f"score {each['score']}"]
        yield f"==> {_range(each, style)} ({style.word('; '.join(filter(None, about)))}) <=="
        if near := [f"{entry['name']}:{entry['line']}" for entry in each.get("outline", ())]:
            yield f"Declares: {style.word(', '.join(near))}"
        yield style.text(each["excerpt"])


def _context(data: Data, style: Style) -> Iterator[str]:
    yield from tasks(data["tasks"], style)
    yield from _excerpts(data["files"], style)


def _passages(data: Data, style: Style) -> Iterator[str]:
    if not data["complete"]:
        yield "Not every file is in the index."
    yield from _excerpts(data["matches"], style)


def _impact(data: Data, style: Style) -> Iterator[str]:
    if data["requiresBroadVerification"]:
        yield "Run all tests, since more may depend on this."
    for each in data["dependents"]:
        yield f"{place(each, style)}: imports {style.word(each['via'])}"
    yield from (f"Test: {style.word(path)}" for path in data["tests"])
    yield from (f"Limitation: {style.word(each)}" for each in data["limitations"])


_EXCERPT: Final = "path startLine endLine excerpt"

FORMS: Final[Forms] = {
    "Symbols": Form(_symbols, "symbols name qualifiedName kind path line endLine"),
    "SymbolText": Form(_symbol_text, "path qualifiedName kind hash startLine endLine content"),
    "Locations": Form(_locations, "engine complete hidden locations path line column text"),
    "Diagnostics": Form(_diagnostics, "diagnostics path line column severity message code"),
    "Impact": Form(
        _impact,
        "dependents path distance via line hash tests limitations requiresBroadVerification"
        " truncated",
    ),
    "TaskContext": Form(
        _context,
        f"files {_EXCERPT} hash category reasons outline name kind line truncated {TASK_FIELDS}",
        tells_cuts=True,
    ),
    "Passages": Form(_passages, f"complete matches {_EXCERPT} symbol score"),
}
