import tracemalloc

import pytest

from jujucore import Create, Delete, ReplaceInFiles
from tests.support import refused


def test_every_visible_text_file_changes_as_one_changeset(project, tools):
    untouched = {"ignored": b"old", ".env": b"old", "binary": b"old\0", ".gitignore": b"ignored"}
    project.write({**untouched, "a": "old old\r\n", "d/b": "old".encode("utf-16")})
    before = project.files()
    plan = tools.ok("replace_in_files", find="old", replace=r"\1 $&", dryRun=True)
    assert [file["path"] for file in plan["files"]] == ["a", "d/b"]
    assert project.files() == before

    made = tools.ok("apply_changes", planId=plan["planId"], planHash=plan["planHash"])
    changed = {"a": b"\\1 $& \\1 $&\r\n", "d/b": r"\1 $&".encode("utf-16")}
    assert project.files() == untouched | changed
    tools.ok("rollback_changes", changesetId=made["changesetId"])
    assert project.files() == before


@pytest.mark.parametrize(
    ("find", "replace", "after"),
    [
        (r"(\w)=(?P<n>\d)", r"\g<n>=\1", "1=a\r\n2=b\r\n"),
        (r"^", "# ", "# a=1\r\n# b=2\r\n"),
        (r"\Z", "end", "a=1\r\nb=2\r\nend"),
        (r"(?r)=", "==", "a==1\r\nb==2\r\n"),
        (r"$", ";", "a=1;\r\nb=2;\r\n"),
        (r"1\s+b", r"1\n\nb", "a=1\r\n\r\nb=2\r\n"),
    ],
)
def test_a_regex_has_groups_and_sees_lines(project, ws, find, replace, after):
    project.write({"f": "a=1\r\nb=2\r\n"})
    ws.changes.make([ReplaceInFiles(find, replace, regex=True)])
    assert project.files() == {"f": after.encode()}


def test_path_glob_and_earlier_operations_choose_the_files(project, ws):
    project.write(dict.fromkeys(["top.py", "d/a.py", "d/a.txt", "d/gone.py"], "x"))
    replace = ReplaceInFiles("x", "y", path="d", glob="*.py", expected_count=2)
    ws.changes.make([Create("d/new.py", "x"), Delete("d/gone.py"), replace])
    assert project.files() == {"top.py": b"x", "d/a.txt": b"x", "d/a.py": b"y", "d/new.py": b"y"}


def test_a_protected_file_is_left_alone_and_named(project, ws):
    project.write({"a": "x", ".jujuignore": "x"})
    assert ".jujuignore" in ws.changes.make([ReplaceInFiles("x", "y")]).warnings[0]
    assert project.files() == {"a": b"y", ".jujuignore": b"x"}


@pytest.mark.parametrize(
    ("operation", "code", "reason"),
    [
        (ReplaceInFiles("", "y"), "INVALID_INPUT", "empty"),
        (ReplaceInFiles("z", "y"), "AMBIGUOUS_EDIT", "nowhere"),
        (ReplaceInFiles("a", "y", expected_count=2), "AMBIGUOUS_EDIT", r"61 times.*f \(60\)"),
        (ReplaceInFiles("(", "y", regex=True), "INVALID_INPUT", "not valid"),
        (ReplaceInFiles("a", r"\2", regex=True), "INVALID_INPUT", "template"),
        (ReplaceInFiles(r"(a|aa)+\d", "y", regex=True), "TIMEOUT", "regexMs"),
        (ReplaceInFiles("a", "😀"), "UNSUPPORTED_ENCODING", "legacy"),
        (ReplaceInFiles("a", "y", path="missing"), "NOT_FOUND", "missing"),
        (ReplaceInFiles("a", "y", path=".env"), "PATH_DENIED", "secret"),
    ],
)
def test_a_replacement_that_fails_anywhere_changes_nothing(project, operation, code, reason):
    project.write({"f": "a" * 60, "legacy": b"a\xf1", ".env": "a"})
    before = project.files()
    with refused(code, reason):
        project.open(limits={"regex_ms": 50}).changes.make([operation])
    assert project.files() == before


@pytest.mark.parametrize(
    "operation",
    [
        ReplaceInFiles("a", "b" * 100_000),
        ReplaceInFiles("a", "b" * 100_000, regex=True),
        ReplaceInFiles("(a+)", r"\1" * 50_000, regex=True),
    ],
    ids=["literal", "regex", "groups"],
)
def test_ten_gigabytes_are_refused_before_they_are_made(project, operation):
    project.write({"f": "a" * 100_000})
    ws = project.open(limits={"file_bytes": 2**20})
    tracemalloc.start()
    try:
        with refused("LIMIT_EXCEEDED", "fileBytes"):
            ws.changes.preview([operation])
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()


def test_a_group_that_is_written_with_a_dollar_is_refused(project, tools):
    project.write({"a": "old(x)\n"})
    call = {"find": r"old\((\w)\)", "regex": True}
    assert "\\1" in tools.error("replace_in_files", replace="new($1)", **call).recovery
    tools.ok("replace_in_files", replace=r"new(\x241)", **call)
    assert project.files() == {"a": b"new($1)\n"}


def test_ignored_files_change_when_asked_and_secret_ones_never(project, tools):
    project.write({".gitignore": "gen\n.env", "gen/a": "old", ".env": "A=old"})
    assert "includeIgnored" in tools.error("replace_in_files", find="old", replace="new").message
    tools.ok("replace_in_files", find="old", replace="new", includeIgnored=True)
    assert (project.files()["gen/a"], project.files()[".env"]) == (b"new", b"A=old")


def test_each_file_keeps_its_encoding_when_one_is_named(project, tools):
    project.write({"old": "订单\n".encode("gbk"), "new": "订单\n"})
    tools.ok("replace_in_files", find="订单", replace="总价", encoding="gbk")
    assert project.files() == {"old": "总价\n".encode("gbk"), "new": "总价\n".encode()}


@pytest.mark.parametrize(
    ("find", "replace", "regex", "ending"),
    [
        ("\r\n", "\n", False, "\n"),
        ("\r", "", False, "\n"),
        (r"\r$", "", True, "\n"),
        (r"\r\n", r"\n", True, "\n"),
        ("\n", "\r\n", False, "\r\n"),
        (r"\r?\n", r"\r\n", True, "\r\n"),
    ],
)
def test_line_endings_change_when_that_is_all_that_is_asked(
    project, ws, find, replace, regex, ending
):
    project.write({"mixed": b"caf\xe9\r\nb\nc", "wide": "a\r\nb\n".encode("utf-16")})
    ws.changes.make([ReplaceInFiles(find, replace, regex=regex)])
    assert project.files() == {
        "mixed": f"café{ending}b{ending}c".encode("latin-1"),
        "wide": f"a{ending}b{ending}".encode("utf-16"),
    }


@pytest.mark.parametrize(
    ("line", "find", "replace"),
    [
        ('print("a")', r'"(\w)"', r'"\1\n"'),
        ('puts("a b");', " ", r"\n"),
        ("x = f'a'  # it's", "a", r"a\r\n"),
        ("log(a)", r"log\((\w)\)", r"write(\1 + '\n')"),
    ],
)
def test_an_escape_does_not_become_a_line_break_in_a_string(project, tools, line, find, replace):
    project.write({"f": f"\n{line}\n"})
    error = tools.error("replace_in_files", find=find, replace=replace, regex=True)
    assert (error.detail, project.files()["f"]) == (
        {"path": "f", "line": 2},
        f"\n{line}\n".encode(),
    )


@pytest.mark.parametrize(
    ("line", "find", "replace", "after"),
    [
        ('f("a")', "a", r"a\\n", r'f("a\n")'),
        ('f("a")', "a", "a\n", 'f("a\n")'),
        ('["a", "b"]', '", "', r'",\n"', '["a",\n"b"]'),
        ("# it's a dog's", " a ", r"\n# a ", "# it's\n# a dog's"),
        ("fn f<'a>(x: &'a u8)", r"\(", r"(\n", "fn f<'a>(\nx: &'a u8)"),
    ],
)
def test_other_line_breaks_are_written(project, ws, line, find, replace, after):
    project.write({"f": line})
    ws.changes.make([ReplaceInFiles(find, replace, regex=True)])
    assert project.files()["f"].decode() == after
