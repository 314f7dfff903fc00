import codecs

import pytest

from jujucore import Create, ReplaceExact, Write
from tests.support import refused

BOM = codecs.BOM_UTF8
CP932 = b"# coding: cp932\n"


@pytest.mark.parametrize(
    ("before", "find", "replace", "after"),
    [
        (b"a=1\r\nb=2\r\n", "a=1\nb=2", "a=1\nb=3", b"a=1\r\nb=3\r\n"),
        (b"x\r\nz\r\n", "x\n", "x\ny\n", b"x\r\ny\r\nz\r\n"),
        (b"x\nz\n", "x\r\n", "x\r\ny\r\n", b"x\ny\nz\n"),
        (b"x\r\nz", "z", "z\nw", b"x\r\nz\r\nw"),
        (b"a\r\nb\n5%\r9%\n", "b", "B", b"a\r\nB\n5%\r9%\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "A\nB\nC\n", b"A\r\nB\nC\r\n"),
        (b"a\r\nb\nc\n", "b", "b\nnew", b"a\r\nb\nnew\nc\n"),
        (b"a\r\r\nb\r\n", "a\r\nb", "A\r\nb", b"A\r\r\nb\r\n"),
        (BOM + b"Dim a\r\n", "Dim a", "Dim b", BOM + b"Dim b\r\n"),
        ("😀k=1\r\n".encode("utf-16"), "1", "2\n3", "😀k=2\r\n3\r\n".encode("utf-16")),
        (b"n=1\n# se\xf1al \x81\n", "n=1", "n=2", b"n=2\n# se\xf1al \x81\n"),
        (CP932 + b"\x87\x90 v=1\n", "≒ v=1", "≒ v=表", CP932 + b"\x87\x90 v=\x95\x5c\n"),
        (b"one\ntwo", "one", "ONE", b"ONE\ntwo"),
        ("a\n\x0cb\u2028c\nHIT\n".encode(), "HIT", "X", "a\n\x0cb\u2028c\nX\n".encode()),
        (b"x\n", "x", r"$& \1 \g<0> C:\new", rb"$& \1 \g<0> C:\new" + b"\n"),
        (b"x\n", "x", "it\u2019s", "it\u2019s\n".encode()),
    ],
)
def test_an_edit_changes_only_its_bytes_and_undoes(project, ws, before, find, replace, after):
    project.write({"f.py": before})
    changeset = ws.changes.make([ReplaceExact("f.py", find, replace)])
    assert project.files() == {"f.py": after}
    ws.changes.rollback(changeset.changeset_id)
    assert project.files() == {"f.py": before}


@pytest.mark.parametrize(
    ("before", "content", "encoding", "after"),
    [
        (BOM + b"a\r\n", "b\nc\n", None, BOM + b"b\r\nc\r\n"),
        (BOM + b"a\r\n", "\ufeffb\n", None, BOM + b"b\r\n"),
        (BOM + b"a\r\n", "b\n", "utf-8", BOM + b"b\r\n"),
        (b"a\n", "b\r\n", None, b"b\n"),
        (b"a", "b\r\n", None, b"b\r\n"),
        (b"a\r\nb\nc\r\n", "a\nB\nc\n", None, b"a\r\nB\nc\r\n"),
        ("a\r\n".encode("utf-16"), "é\n", None, "é\r\n".encode("utf-16")),
        ("a\r\n".encode("utf-16"), "é\n", "utf-8", "é\r\n".encode()),
        (b"\xe9\r\n", "€\n", "cp1252", b"\x80\r\n"),
        (b"\xe9\r\n", "€\n", "utf-8", "€\r\n".encode()),
        (b"x\n", "# coding: latin-1\né\n", None, b"# coding: latin-1\n\xe9\n"),
    ],
)
def test_overwriting_keeps_the_files_form(project, ws, before, content, encoding, after):
    project.write({"f.py": before})
    ws.changes.make([Write("f.py", content, encoding=encoding)])
    assert project.files() == {"f.py": after}


def test_a_new_file_is_written_as_sent_in_the_encoding_that_is_declared(project, ws):
    project.write({".editorconfig": "[*.cs]\ncharset = utf-8-bom\n"})
    wide = Create("wide", "é", encoding="utf-16")
    ws.changes.make([Create("a.bat", "a\r\nb\n"), Create("a.cs", "é"), wide])
    files = project.files()
    assert (files["a.bat"], files["a.cs"]) == (b"a\r\nb\n", BOM + "é".encode())
    assert files["wide"] == b"\xff\xfe\xe9\0"


def test_text_that_the_encoding_may_not_hold_is_refused_by_name(project, ws):
    files = {"f": b'p="\x80 5"\n'}
    project.write(files)
    for operation, name in [
        (ReplaceExact("f", "5", "😀"), "U\\+1F600 GRINNING FACE"),
        (ReplaceExact("f", "5", "é"), "names no encoding"),
        (Write("f", "é\n"), "names no encoding"),
        (ReplaceExact("f", "5", "😀", encoding="cp1252"), "has no '😀'"),
    ]:
        with refused("UNSUPPORTED_ENCODING", name):
            ws.changes.make([operation])
    assert project.files() == files
    ws.changes.make([ReplaceExact("f", "5", "é", encoding="windows-1252")])
    assert project.files() == {"f": b'p="\x80 \xe9"\n'}


def test_a_splice_that_would_upset_a_shift_state_is_refused(project, ws):
    project.write({"f": "日本語\n".encode("iso2022_jp")})
    with refused("UNSUPPORTED_ENCODING"):
        ws.changes.make([ReplaceExact("f", "本", "x", encoding="iso2022_jp")])


@pytest.mark.parametrize(
    ("content", "find", "says"),
    [
        ("if x {\n\tgo()\n}\n", "if x {\n    go()", "line 1; the file uses tabs"),
        ("a\n\tgo()\n", "    go()", "line 2; the file uses tabs"),
        ("a\n    go()\n", "\tgo()", "the file uses spaces"),
        ("so it\u2019s late\n", "it's late", "U+2019 RIGHT SINGLE QUOTATION MARK"),
        ("{\na\nkeep\n}\n", "{\na\n}", "{\na\nkeep\n}"),
        ("a = 1  \nb\n", "a = 1\nb", "the file has ' ' (U+0020 SPACE) where yours has '\\n'"),
        ("f(a, b)\n", "f(a,  b)", "only white space differs: yours has an extra ' '"),
        ("x\ntotal = count + 1\n", "total = cuont + 1", "line 2; the file has 'o'"),
        ("def f():\n    go()\n", "1: def f():\n2:     go()", "begins its lines with numbers"),
        ("alpha\n", "something else entirely", "Nothing is close"),
    ],
)
def test_text_that_is_not_there_shows_the_nearest_and_how_it_differs(
    project, ws, content, find, says
):
    project.write({"f": content})
    with refused("AMBIGUOUS_EDIT") as caught:
        ws.changes.make([ReplaceExact("f", find, "new")])
    assert caught.value.detail["found"] == 0
    assert says in caught.value.message
    assert project.files() == {"f": content.encode()}


def test_the_count_must_be_as_expected_and_occurrences_apart(project, ws):
    project.write({"f": "go\n\ngo\n", "g": "aaa"})
    with refused("AMBIGUOUS_EDIT") as caught:
        ws.changes.make([ReplaceExact("f", "go", "x")])
    assert (caught.value.detail["found"], caught.value.detail["lines"]) == (2, [1, 3])
    for count in (1, 2):
        with refused("AMBIGUOUS_EDIT", "overlapping"):
            ws.changes.make([ReplaceExact("g", "aa", "x", expected_count=count)])
    with refused("INVALID_INPUT"):
        ws.changes.make([ReplaceExact("f", "", "x")])
    ws.changes.make([ReplaceExact("f", "go", "x", expected_count=2)])
    assert project.files() == {"f": b"x\n\nx\n", "g": b"aaa"}


def test_an_edit_that_would_grow_past_the_limit_is_refused(project):
    project.write({"f": "a" * 500})
    with refused("FILE_TOO_LARGE"):
        grow = ReplaceExact("f", "a", "b" * 100, expected_count=500)
        project.open(limits={"file_bytes": 1000}).changes.make([grow])


@pytest.mark.parametrize(
    "comment",
    [
        "# ... remaining code as before",
        "    // ... existing code ...",
        "/* rest of the file is unchanged */",
    ],
)
def test_a_placeholder_for_real_code_is_refused_but_can_be_added_alone(project, ws, comment):
    old, new = "x = 1\n" * 60, f"x = 2\n{comment}\n"
    project.write({"f.py": old})
    for operation in (Write("f.py", new), ReplaceExact("f.py", old, new)):
        with refused("INVALID_INPUT", "would lose 58 lines"):
            ws.changes.make([operation])
    ws.changes.make([Write("f.py", "x = 2\n# Wait for the other worker.\n")])
    ws.changes.make([ReplaceExact("f.py", "# Wait for the other worker.", comment)])
    assert project.files() == {"f.py": new.encode()}


def test_overwriting_keeps_lines_that_end_in_two_carriage_returns(project, ws):
    project.write({"f": b"a\r\r\nb\r\n"})
    ws.changes.make([Write("f", ws.files.read("f").content.replace("b", "c"))])
    assert project.files() == {"f": b"a\r\r\nc\r\n"}


def test_write_file_changes_line_endings_only_when_told(project, tools):
    project.write({"f": "a\r\nb\r\n"})
    assert "`eol`" in tools.call("write_file", path="f", content="a\nb\n").warnings[0]
    assert project.files()["f"] == b"a\r\nb\r\n"
    tools.ok("write_file", path="f", content="a\nc\n", eol="lf")
    tools.ok("write_file", path="new", content="a\nb\r\n", eol="crlf", encoding="utf-16-le")
    assert project.files() == {"f": b"a\nc\n", "new": "a\r\nb\r\n".encode("utf-16-le")}


def test_an_edit_of_nothing_but_line_endings_changes_them(project, tools):
    project.write({"f": "a\r\nb\r\n"})
    tools.ok("edit_file", path="f", find="a\r\n", replace="a\n")
    assert project.files()["f"] == b"a\nb\r\n"
    tools.ok("edit_file", path="f", find="\n", replace="\r\n", expectedCount=2)
    assert project.files()["f"] == b"a\r\nb\r\n"
