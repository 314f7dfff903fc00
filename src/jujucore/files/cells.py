"""A notebook as text: each cell's source under a heading, and a summary of its outputs.

The summary has the first and last five lines, an error's name and message, and the type and size of
other data. Line ranges and numbers count the lines of this text.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final

from jujucore.config.documents import list_of, table_at
from jujucore.messages import clipped, counted, size_in_words
from jujucore.text.lines import with_lf
from jujucore.text.notebooks import Cell, Notebook, joined

_LINES_AT_EACH_END: Final = 5
_LONGEST_LINE: Final = 200
_COLOUR: Final = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
#: In format 3 an output's data stands among these, and not under `data`.
_NOT_DATA: Final = frozenset({"output_type", "metadata", "prompt_number", "execution_count"})
_PLAIN: Final = ("text/plain", "text")

Mask = Callable[[str], str]


def cells_as_text(notebook: Notebook, mask: Mask) -> str:
    """`mask` gets each text whole, since a secret that is cut is no longer recognised."""
    return "".join(f"{line}\n" for cell in notebook.cells for line in _cell(cell, mask))


def _cell(cell: Cell, mask: Mask) -> Iterator[str]:
    name = f", id {cell.cell_id}" if cell.cell_id else ""
    yield f"# %% cell {cell.number}{name} ({cell.kind})"
    if cell.source:
        yield mask(with_lf(cell.source)).removesuffix("\n")
    for attachment in table_at(cell.fields, "attachments"):
        yield f"#> attachment: {joined(attachment)}"
    outputs = cell.fields.get("outputs")
    lines = [line for each in list_of(outputs) for line in _output(table_at(each), mask)]
    if (left_out := len(lines) - 2 * _LINES_AT_EACH_END) > 1:
        lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END] = [f"({counted(left_out, 'more line')})"]
    yield from (f"#> {clipped(line, _LONGEST_LINE)}" for line in lines)


def _output(output: Mapping[str, Any], mask: Mask) -> Iterator[str]:
    others: dict[str, object] = {}
    if "ename" in output:
        text = f"{joined(output['ename'])}: {joined(output.get('evalue'))}"
    elif output.get("output_type") == "stream":
        text = joined(output.get("text"))
    else:
        data = table_at(output, "data") or output
        text = "".join(joined(data.get(kind)) for kind in _PLAIN)
        others = {k: v for k, v in data.items() if k not in _NOT_DATA and k not in _PLAIN}
    # A progress bar redraws its line after each CR.
    lines = mask(_COLOUR.sub("", with_lf(text))).rstrip().split("\n") if text.strip() else []
    yield from (line.rstrip().rpartition("\r")[2] for line in lines)
    for kind, value in others.items():
        yield f"[{joined(kind)}, {size_in_words(len(joined(value) or str(value)))}]"
