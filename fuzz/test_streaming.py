"""Reads and searches go a chunk at a time, and where the chunks end makes no difference."""

import re
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.scratch import examples, scratch_project
from jujucore import Toolbox
from jujucore.files import searching
from jujucore.fs import handles
from tests.support import IS_LONG_RUN, Tools

lines = st.lists(st.text("ab é😀", max_size=8), min_size=1, max_size=60)
patterns = st.sampled_from(["ab", "^a", "b$", "^$", r"a\s+b", "[^a]b", "(?<=é)a", "a(?!.)", "😀+"])


@settings(max_examples=examples(quick=12))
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
        scratch_project() as project,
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
    hits = {n: found for n, line in enumerate(lines, 1) if (found := re.search(pattern, line))}
    assert [(m["line"], m["column"]) for m in matches] == [
        (n, found.start() + 1) for n, found in hits.items()
    ]
    shown = {
        numbered
        for m in matches
        for before in [m.get("before", [])]
        for numbered in enumerate(
            [*before, m["text"], *m.get("after", [])], m["line"] - len(before)
        )
    }
    assert shown == {
        (n, line) for n, line in enumerate(lines, 1) if hits.keys() & {n - 1, n, n + 1}
    }


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("shape", ["lines", "one line"] if IS_LONG_RUN else ["lines"])
def test_a_large_file_needs_little_memory(project, shape):
    ending = b"\r\n" if shape == "lines" else b"  "
    file_mb, most_mb = (500, 100) if IS_LONG_RUN else (60, 50)
    block = ("é and 😀".encode().ljust(98, b".") + ending) * 10_000
    log = project.root / "big.log"
    with log.open("wb") as file:
        file.writelines([block] * file_mb)
        file.write(b"NEEDLE\nend\n")
    project.open()
    script = """
import re
from jujucore import Toolbox, Workspace
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024
with Workspace.open(".") as ws:
    tools, before = Toolbox(ws), peak()
    tail = tools.call("read_files", {"paths": "big.log", "startLine": -1}).data["files"][0]
    query = {"query": "NEE.LE", "regex": True, "context": 2}
    (hit,) = tools.call("search_code", query).data["matches"]
    print(tail["content"], hit["after"][0], tail["totalLines"] - hit["line"], peak() - before)
"""
    try:
        output = subprocess.check_output(
            [sys.executable, "-c", script], cwd=project.root, text=True
        )
    finally:
        log.unlink()
    *answers, extra_mb = output.split()
    assert answers == ["end", "end", "1"]
    assert int(extra_mb) < most_mb
