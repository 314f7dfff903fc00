"""A Jupyter notebook's cells, and the edits to its JSON that change one cell's source."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Final, NamedTuple

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, counted, did_you_mean, near_names, well_formed
from jujucore.text.splicing import Edit, narrowed

_DECODER: Final = json.JSONDecoder()
_PUNCTUATION: Final = re.compile(r"[\s,:]*")
# One character of a JSON string. A surrogate pair is two escapes.
_CHARACTER: Final = re.compile(r"\\u(?i:d[89ab]..\\ud[c-f]..)|\\u....|\\.|.", re.DOTALL)
_ESCAPED_NON_ASCII: Final = re.compile(r"(?<!\\)(?:\\\\)*+\\u(?!00[0-7])")
_OLDEST_FORMAT: Final = 3


class _Value(NamedTuple):
    """A JSON value, and where it is written."""

    value: Any
    start: int
    end: int


class Cell(NamedTuple):
    number: int
    cell_id: str | None
    kind: str
    source: str
    fields: Mapping[str, Any]
    #: The offset of its object in the notebook's text.
    start: int


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def joined(text: object) -> str:
    """A notebook's text, which it stores as one string or as a list of lines."""
    parts = text if isinstance(text, list) else [text]
    return well_formed("".join(part for part in parts if isinstance(part, str)))


class Notebook:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._text = text
        try:
            self.cells = list(self._read_cells())
        except (ValueError, RecursionError) as error:
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                f"{path} cannot be taken as a notebook: {error}.",
                recovery="Read and edit it as plain text.",
            ) from None

    def cell(self, name: str | int) -> Cell:
        """The cell with this id, or else with this number, counted from 1."""
        found = [cell for cell in self.cells if cell.cell_id == name]
        found = found or [cell for cell in self.cells if str(cell.number) == str(name)]
        if len(found) == 1:
            return found[0]
        if found:
            message = f"{len(found)} cells of {self._path} have the id {clipped(str(name))}."
            raise JujuError(ErrorCode.AMBIGUOUS_EDIT, message, recovery="Give the cell's number.")
        near = near_names(str(name), [cell.cell_id for cell in self.cells if cell.cell_id])
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"{self._path} has no cell {clipped(str(name))}. It has"
            f" {counted(len(self.cells), 'cell')}, numbered from 1.{did_you_mean(near)}",
            recovery="read_files can show the notebook's cells, with their ids and numbers.",
        )

    def edits(self, cell: Cell, source: str) -> list[Edit]:
        """The edits that give a cell a new source. What stays keeps its escapes and its layout."""
        if (stored := self._members(cell.start).get(_source_key(cell.fields))) is None:
            message = f"Cell {cell.number} of {self._path} is of a kind that has no source."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Edit it as plain text.")
        is_list = isinstance(stored.value, list)
        strings = list(self._items(stored.start)) if is_list else [stored]
        between = self._between_lines(stored, strings) if is_list else ""
        escapes = self._text.isascii() and bool(_ESCAPED_NON_ASCII.search(self._text))

        def written(text: str, *, is_last: bool) -> str:
            lines = (json.dumps(line, ensure_ascii=escapes)[1:-1] for line in text.split("\n"))
            result = f"\\n{between}".join(lines)
            return result.removesuffix(between) if is_last and text.endswith("\n") else result

        if not strings:
            lines = f'["{written(source, is_last=True)}"]'
            return [Edit(stored.start, stored.end, lines)] if source else []
        spans = [span for string in strings for span in self._characters(string)]
        starts = [*(start for start, _ in spans), strings[-1].end - 1]
        edits = []
        for start, end, text, _ in narrowed(cell.source, Edit(0, len(cell.source), source)):
            is_last = end == len(spans)
            at, new = starts[start], written(text, is_last=is_last)
            if is_last and start and cell.source[start - 1] == "\n":
                # The line before gains or loses the string that follows it.
                at, new = spans[start - 1][1], between + new if text else ""
            edits.append(Edit(at, starts[end], new))
        return edits

    def _read_cells(self) -> Iterator[Cell]:
        top = json.loads(self._text)
        version = top.get("nbformat") if isinstance(top, dict) else None
        if isinstance(version, int) and version < _OLDEST_FORMAT:
            raise ValueError(f"it has format {version}, and Jupyter must convert it first")
        sheets = [len(self._text) - len(self._text.lstrip())]
        if isinstance(top, dict) and "cells" not in top and "worksheets" in top:
            sheets = [sheet.start for sheet in self._list(sheets[0], "worksheets")]
        cells = (cell for sheet in sheets for cell in self._list(sheet, "cells"))
        for number, (fields, start, _) in enumerate(cells, 1):
            source = fields.get(_source_key(fields), "") if isinstance(fields, dict) else None
            lines = source if isinstance(source, list) else [source]
            if not all(isinstance(line, str) for line in lines):
                raise ValueError(f"cell {number} has no source")
            cell_id, kind = joined(fields.get("id")) or None, joined(fields.get("cell_type"))
            yield Cell(number, cell_id, kind, joined(source), fields, start)

    def _list(self, start: int, key: str) -> Iterator[_Value]:
        found = self._members(start).get(key) if self._text[start] == "{" else None
        if found is None or not isinstance(found.value, list):
            raise ValueError(f"it has no list of {key}")
        return self._items(found.start)

    def _members(self, start: int) -> dict[str, _Value]:
        items = self._items(start)
        return {key.value: value for key, value in zip(items, items, strict=True)}

    def _items(self, start: int) -> Iterator[_Value]:
        """The values in the list at `start`, or the keys and values in turn of the object there."""
        end = start + 1
        while (gap := _PUNCTUATION.match(self._text, end)) and self._text[gap.end()] not in "]}":
            value, end = _DECODER.raw_decode(self._text, gap.end())
            yield _Value(value, gap.end(), end)

    def _characters(self, string: _Value) -> Iterator[tuple[int, int]]:
        found = _CHARACTER.finditer(self._text, string.start + 1, string.end - 1)
        return (each.span() for each in found)

    def _between_lines(self, stored: _Value, strings: list[_Value]) -> str:
        """What ends one string of a list and begins the next, in this list's own layout."""
        if len(strings) > 1:
            return self._text[strings[0].end - 1 : strings[1].start + 1]
        indent = self._text[stored.start + 1 : strings[0].start] if strings else ""
        return f'",{indent}"'


def _source_key(fields: Mapping[str, Any]) -> str:
    """Format 3 calls a code cell's source its input."""
    return "input" if "input" in fields and "source" not in fields else "source"
