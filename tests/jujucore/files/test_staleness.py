"""A workspace that has been open all along answers as the disk does."""

import mmap
import os
import subprocess

import pytest

from jujucore.files.patterns import Query


def assert_current(ws):
    kept = ws.tree.snapshot()  # Before the search, which scans a tree as small as this.
    found = ws.files.search("e")
    walk = ws.tree.walk()
    assert kept.stats == {path: ws.fs.peek(path) for path, _ in walk}
    assert kept.ignored == tuple(sorted(walk.ignored))
    on_disk = ws.files.search("e", include_ignored=True).matches
    assert found.matches == tuple(match for match in on_disk if match.path in kept.stats)


@pytest.mark.parametrize(
    "steps",
    [
        ["touch -r a/x t; echo two >a/x; touch -r t a/x", "truncate -s 2 a/x"],
        ["mv a t; mv b a; mv t b", "mv a t; ln -s t a"],
        ["mkdir c; ln a/x c/x; echo three >c/x"],
        ["cp -al a c", "echo three >c/x", "rm -r c"],
        ["ln a/x x.log", "echo three >x.log"],
        ["ln a/x y; echo three >y; rm y"],
        ["ln .gitignore b/rules; echo x >>b/rules", "echo a >b/rules"],
        ["git init -q; mkdir c; touch c/x.log", "rm c/x.log; git add -f a"],
        ["git init -q a; echo x >a/.git/info/exclude", "git -C a add -f x", "rm -rf a/.git"],
        ["""echo '{"secretGlobs": ["a"]}' >.juju.json""", "rm .juju.json"],
    ],
)
def test_after_commands(project, ws, steps):
    project.write({"a/x": "one\n", "b/x": "ten\n", ".gitignore": "*.log\n"})
    assert_current(ws)
    for step in steps:
        subprocess.run(["sh", "-ec", step], cwd=project.root, check=True)
        assert_current(ws)


def test_after_writes_by_a_file_that_stays_open_and_by_a_closed_mapping(project, ws):
    project.write({"x": "one"})
    with open(project.root / "x", "r+b", buffering=0) as file:
        assert_current(ws)
        file.write(b"ten")
        assert_current(ws)
        with mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:] = b"eel"
    assert_current(ws)


def test_a_search_sees_a_write_that_no_event_tells_of(project, ws):
    project.write({"x": "one", "y": "one"})
    with open(project.root / "x", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        assert len(ws.files.search("one").matches) == 2
        mapped[:] = b"eel"
        os.link(project.root / "y", project.base / "outside")
        (project.base / "outside").write_text("eel")
        (project.base / "outside").unlink()
        assert [match.path for match in ws.files.search("eel").matches] == ["x", "y"]


def test_after_folders_were_swapped_during_a_search_and_swapped_back(project, ws, monkeypatch):
    def swap():
        for old, new in ("at", "ba", "tb"):
            os.rename(project.root / old, project.root / new)

    project.write({"a/x": "one", "b/x": "ten"})
    # Files that were written just now would be read again anyway.
    monkeypatch.setattr("time.time_ns", lambda: 2**62)
    scan = ws.files.scan_search(Query("e"), ".")
    swap()
    scan.take()
    swap()
    assert_current(ws)


def test_after_the_charset_changed_during_a_search(project, ws):
    project.write({"x": "one".encode("utf-16-le")})
    scan = ws.files.scan_search(Query("e"), ".")
    project.write({".editorconfig": "[*]\ncharset = utf-16le"})
    ws.files.search("e", glob="none")
    scan.take()
    assert_current(ws)


@pytest.mark.parametrize(
    ("query", "content"),
    [
        ("[][abc]{3}", b"[[["),
        ("[]foo[bar]", b"b"),
        ("[^][]{3}", b"abc"),
        (r"^\w{9}$", "# coding: iso-2022-jp\nあいうえおかきくけ".encode("iso-2022-jp")),
    ],
)
def test_the_prefilter_drops_no_match(project, ws, query, content):
    project.write({"x.py": content})
    assert len(ws.files.search(query, regex=True).matches) == 1
