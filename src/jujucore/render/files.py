"""Files, as cat, ripgrep and ls show them."""

from collections.abc import Iterator
from typing import Final

from jujucore.render.forms import Data, Form, Forms, error
from jujucore.render.style import Style

_MARKS: Final = {"directory": "/", "symlink": "@", "special": "|"}


def _texts(data: Data, style: Style, *, is_named: bool = False) -> Iterator[str]:
    """One whole file is given as it is. A part, or one of several, has a heading."""
    for file in data["files"]:
        name = style.word(file["path"], fg="magenta", bold=True)
        if "error" in file:
            yield f"==> {name} <=="
            yield from error(file["error"], style)
            continue
        first, last, total = file["startLine"], file["endLine"], file["totalLines"]
        if not total:
            yield f"==> {name} is empty <=="
        elif (first, last) != (1, total) or "startColumn" in file:
            column = f", from column {file['startColumn']}" if "startColumn" in file else ""
            lines = f"lines {first}-{last}" if file["content"] else "no lines"
            yield f"==> {name}, {lines} of {total}{column} <=="
        elif is_named or len(data["files"]) > 1:
            yield f"==> {name} <=="
        if file["content"]:
            yield style.text(file["content"])


def _matches(data: Data, style: Style) -> Iterator[str]:
    """Each file's path heads its lines. `:` marks a match, `-` its context, and `--` a gap."""
    has_context = any("before" in match or "after" in match for match in data["matches"])
    path, following = None, 0
    for match in data["matches"]:
        before, after = match.get("before", []), match.get("after", [])
        first = match["line"] - len(before)
        if match["path"] != path:
            yield from [""] if path else []
            yield style.word(path := match["path"], fg="magenta")
        elif has_context and first != following:
            yield "--"
        for number, line in enumerate([*before, match["text"], *after], first):
            mark = ":" if number == match["line"] else "-"
            yield f"{style.word(number, fg='green')}{mark}{style.text(line)}"
        following = match["line"] + len(after) + 1


def _entries(data: Data, style: Style) -> Iterator[str]:
    for entry in data["entries"]:
        mark = _MARKS.get(entry["type"], "")
        name = style.word(entry["path"] + mark, fg="blue" if mark == "/" else None)
        yield name if entry["size"] is None else f"{name}  {entry['size']}"


_TEXTS: Final = (
    "files path hash startLine endLine totalLines startColumn encoding eol content"
    " error code message retryable recovery detail"
)
_MATCHES: Final = "matches path line column text before after"

FORMS: Final[Forms] = {
    "Texts": Form(_texts, _TEXTS),
    "NamedTexts": Form(lambda data, style: _texts(data, style, is_named=True), _TEXTS),
    "Matches": Form(_matches, _MATCHES),
    "MatchingFiles": Form(
        lambda data, style: (style.word(match["path"]) for match in data["matches"]), _MATCHES
    ),
    "Listing": Form(_entries, "entries path type size"),
    "GlobResult": Form(lambda data, style: map(style.word, data["paths"]), "paths"),
}
