import os
import threading

import pytest

from tests.support import refused


def hits(ws, query, **options):
    return [(m.path, m.line, m.column) for m in ws.files.search(query, **options).matches]


@pytest.mark.parametrize(
    ("query", "options", "lines"),
    [
        ("a.b", {}, [1]),
        ("a.b", {"regex": True}, [1, 2]),
        ("A.B", {"ignore_case": True}, [1]),
        ("É", {"ignore_case": True}, [5]),
        ("--force", {}, [3]),
        ("b$", {"regex": True}, [1, 2]),
        ("^$", {"regex": True}, [4]),
        (r"b\s+a", {"regex": True}, [1]),
        (r"e\s+", {"regex": True}, []),
        (r"x[^q]*force", {"regex": True}, []),
        (r"b(?!\s)", {"regex": True}, [1, 2]),
        (r"\Aa", {"regex": True}, [1, 2]),
        (r"axb\n--", {"regex": True}, [2]),
        ("axb\r\n--", {}, [2]),
        ("$", {"regex": True}, [1, 2, 3, 4, 5]),
    ],
)
def test_one_match_for_each_matching_line(project, ws, query, options, lines):
    project.write({"f": "a.b a.b\r\naxb\r\n--force\r\n\r\né"})
    assert [line for _, line, _ in hits(ws, query, **options)] == lines


def test_every_encoding_is_searched_as_text(project, ws):
    project.write(
        {
            "wide": "é k=1".encode("utf-16"),
            "latin": b"\xe9 k=1",
            "sjis.py": b"# coding: shift_jis\n\x95\x5c k=1",
            "binary": b"\0k=1",
        }
    )
    assert hits(ws, "k=1") == [("latin", 1, 3), ("sjis.py", 2, 3), ("wide", 1, 3)]
    assert hits(ws, "é") == [("latin", 1, 1), ("wide", 1, 1)]
    assert hits(ws, "\\") == []


def test_a_file_that_could_not_be_searched_is_named(project, ws):
    project.write({"a": "hit", "b": "hit"})
    os.link(project.root / "a", project.base / "other")
    result = ws.files.search("hit")
    assert [match.path for match in result.matches] == ["b"]
    assert result.warnings == ("Not searched: a (hardlink).",)


def test_filters_context_and_the_cap(project, ws):
    project.write({"a.py": "1\nx\nx\n4\n", "d/b.py": "x\n", "d/c.txt": "x\n"})
    assert hits(ws, "x", glob="*.py", files_only=True) == [("a.py", 2, 1), ("d/b.py", 1, 1)]
    assert hits(ws, "x", glob="d/*.txt") == hits(ws, "x", path="d/c.txt") == [("d/c.txt", 1, 1)]
    capped = ws.files.search("x", context=2, max_results=2)
    assert [(m.before, m.after) for m in capped.matches] == [
        (("1",), ("x", "4")),
        (("1", "x"), ("4",)),
    ]
    assert capped.truncated
    assert not ws.files.search("x", max_results=4).truncated


@pytest.mark.parametrize("regex", [False, True])
def test_a_hit_in_a_huge_line_has_its_column_and_a_window(project, ws, regex):
    project.write({"a.js": "\n" + "é" * 1_499_999 + "NEEDLE" + "x" * 2_000_000 + "NEEDLE\nNEEDLE"})
    first, second = ws.files.search("NEEDLE", regex=regex).matches
    assert (first.line, first.column, second.line) == (2, 1_500_000, 3)
    assert first.text == "…" + "é" * 100 + "NEEDLE" + "x" * 194 + "…"


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("", "INVALID_INPUT"),
        ("(", "INVALID_INPUT"),
        ("(" * 3000 + ")" * 3000, "INVALID_INPUT"),
        ("((a{999}){999}){999}", "LIMIT_EXCEEDED"),
        ("a" * 20_000, "LIMIT_EXCEEDED"),
    ],
    ids=range(5),
)
def test_bad_queries(ws, query, code):
    with refused(code):
        ws.files.search(query, regex=True)


def test_a_runaway_regex_times_out_and_holds_up_no_other_thread(project):
    project.write({"a": "a" * 80 + "!\n"})
    ws, errors, reads = project.open(limits={"regex_ms": 400}), [], 0

    def search():
        with refused("TIMEOUT") as caught:
            ws.files.search("^(a|aa)+$", regex=True)
        errors.append(caught.value)

    ws.files.search("load the engine first", regex=True)
    thread = threading.Thread(target=search)
    thread.start()
    while thread.is_alive():
        reads += bool(ws.files.read("a").content)
    assert errors[0].detail == {"path": "a"}
    assert reads > 10


@pytest.mark.parametrize(
    ("query", "lines"),
    [("a[^x]*b", [3]), ("[^]a]b", [4]), ("[^-a]b", [4]), (r"\[^", []), ("[^a]$", [2, 3, 4])],
)
def test_a_negated_set_stays_within_its_line(project, ws, query, lines):
    project.write({"f": "a\nb\nab\n,b\n"})
    assert [match.line for match in ws.files.search(query, regex=True).matches] == lines


@pytest.mark.parametrize("query", ["(?R)", "((?1))", "(?P<n>a?(?&n))"])
def test_a_regex_may_not_call_itself(ws, query):
    with refused("INVALID_INPUT", "recursive"):
        ws.files.search(query, regex=True)


def test_a_glob_that_matches_no_file_is_pointed_out(project, ws):
    project.write({"src/a.py": "x"})
    assert "No file matches" in ws.files.search("x", "src", glob="src/*.py").warnings[0]
    assert ws.files.search("y", "src", glob="*.py").warnings == ()


def test_source_with_a_stray_nul_is_searched_read_and_replaced_in(project, tools):
    source = "const pairKey = (a, b) => a + '\0' + b\n"
    project.write({"keys.js": source, "picture": b"\x89\0\1\2pairKey\n"})
    for _ in ("from the disk", "from memory"):
        found = tools.call("search_code", query="pairKey")
        assert ([m["path"] for m in found.data["matches"]], found.warnings) == (["keys.js"], ())
    tools.ok("replace_in_files", find="pairKey", replace="keyOf")
    assert project.files()["keys.js"].decode() == source.replace("pairKey", "keyOf")


@pytest.mark.parametrize(
    "raw",
    [
        b"pairKey='\0'",
        b"caf\xe9 pairKey \0\n",
        "pairKey\n".encode("utf-16-le"),
        bytes(900) + b"pairKey\n",
    ],
    ids=["one line", "Latin-1", "UTF-16 with no BOM", "zeroed"],
)
def test_text_that_counts_as_binary_is_named_if_it_matches(project, tools, raw):
    project.write({"odd": raw, "plain": "pairKey other\n"})
    assert tools.call("search_code", query="other").warnings == ()
    assert "odd" in tools.call("search_code", query="pairKey").warnings[0]
    assert "odd" in tools.call("replace_in_files", find="pairKey", replace="").warnings[0]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("订单", "gbk"),
        ("表示", "shift_jis"),
        ("表示", "iso2022_jp"),
        ("цена", "cp1251"),
        ("größe", "utf-16-le"),
    ],
)
def test_a_search_that_an_encoding_defeats_says_so_and_can_be_told(project, ws, word, encoding):
    project.write({"old": f"n\n// {word} x\n".encode(encoding), "new": f"{word} x\n"})
    for _ in ("from the disk", "from the cache"):
        missed = ws.files.search(f"{word} x")
        assert [match.path for match in missed.matches] == ["new"]
        assert "old. Give their `encoding`" in missed.warnings[0]
    told = ws.files.search(f"{word} x", encoding=encoding)
    assert [(match.path, match.line) for match in told.matches] == [("new", 1), ("old", 2)]
    assert not told.warnings
    assert not ws.files.search("absent").warnings


def test_a_search_refuses_an_unknown_encoding(tools):
    assert "not a text encoding" in tools.error("search_code", query="x", encoding="nope").message
