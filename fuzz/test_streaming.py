"""Where chunks and windows happen to end makes no difference to a read or a search."""

import re
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from jujucore import Toolbox
from jujucore.files import searching
from jujucore.fs import handles
from tests.support import Project, Tools

lines = st.lists(st.text("ab é😀", max_size=8), min_size=1, max_size=60)
patterns = st.sampled_from(["ab", "^a", "b$", "^$", r"a\s+b", "[^a]b", "(?<=é)a", "a(?!.)", "😀+"])


@given(
    lines,
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-16"]),
    patterns,
    st.data(),
)
def test_any_chunk_size_gives_the_same_answers(lines, ending, encoding, pattern, data):
    first = data.draw(st.integers(1, len(lines)))
    last = data.draw(st.integers(first, len(lines)))
    with (
        tempfile.TemporaryDirectory() as base,
        Project(Path(base)) as project,
        mock.patch.object(handles, "CHUNK_BYTES", data.draw(st.integers(4, 50))),
        mock.patch.object(searching, "_MARGIN", 20),
    ):
        project.write({"f": "".join(line + ending for line in lines).encode(encoding)})
        tools = Tools(Toolbox(project.open()))
        reads = tools.pages("read_files", paths="f", startLine=first, endLine=last, maxBytes=1)
        content = "".join(page.data["files"][0]["content"] for page in reads)
        searches = tools.pages("search_code", query=pattern, regex=True, context=1, maxBytes=300)
        matches = [match for page in searches for match in page.data["matches"]]

    assert content == "".join(f"{line}\n" for line in lines[first - 1 : last])
    assert [
        (m["line"], m["column"], m["text"], m.get("before", []), m.get("after", []))
        for m in matches
    ] == [
        (n + 1, found.start() + 1, line, lines[max(n - 1, 0) : n], lines[n + 1 : n + 2])
        for n, line in enumerate(lines)
        if (found := re.search(pattern, line))
    ]
