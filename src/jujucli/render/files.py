"""Files, as cat, grep and ls show them."""

from collections.abc import Iterator
from typing import Final

from jujucli.render.plain import Data, Renderers, lines_of
from jujucli.terminal import text, word


def _texts(data: Data) -> Iterator[str]:
    for file in data["files"]:
        if len(data["files"]) > 1 or "error" in file:
            yield f"==> {word(file['path'], fg='magenta', bold=True)} <=="
        if error := file.get("error"):
            yield word(f"{error['code']}: {error['message']}", fg="red")
            continue
        width = len(str(file["endLine"]))
        for number, line in enumerate(lines_of(file["content"]), file["startLine"]):
            label = word(f"{number:>{width}}", dim=True)
            yield f"{label}  {text(line)}" if line else label


def _matches(data: Data) -> Iterator[str]:
    """Print as grep does: `:` marks a match, `-` its context, and `--` a gap between contexts."""
    lines: dict[tuple[str, int], tuple[str, str]] = {}
    for match in data["matches"]:
        before, after = match.get("before", []), match.get("after", [])
        for number, line in enumerate([*before, "", *after], match["line"] - len(before)):
            lines.setdefault((match["path"], number), ("-", line))
        lines[match["path"], match["line"]] = (":", match["text"])
    has_context, previous = len(lines) > len(data["matches"]), None
    for (path, number), (mark, line) in lines.items():
        if has_context and previous not in (None, (path, number - 1)):
            yield "--"
        previous = (path, number)
        yield f"{word(path, fg='magenta')}{mark}{word(number, fg='green')}{mark}{text(line)}"


def _entries(data: Data) -> Iterator[str]:
    sizes = ["" if entry["size"] is None else f"{entry['size']:,}" for entry in data["entries"]]
    width = max(map(len, sizes), default=0)
    for entry, size in zip(data["entries"], sizes, strict=True):
        mark = {"directory": "/", "symlink": "@", "special": "|"}.get(entry["type"], "")
        yield f"{size:>{width}}  {word(entry['path'] + mark, fg='blue' if mark == '/' else None)}"


BY_RESULT: Final[Renderers] = {
    "Texts": _texts,
    "Matches": _matches,
    "Listing": _entries,
    "GlobResult": lambda data: map(word, data["paths"]),
}
