import codecs
import hashlib

import pytest

from tests.support import refused

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(17)


@pytest.mark.parametrize(
    ("name", "raw", "content", "encoding", "eol"),
    [
        ("a", b"", "", "utf-8", "lf"),
        ("a", b"a\r\nb\r\n", "a\nb\n", "utf-8", "crlf"),
        ("a", b"a\r\nb\n5%\r9%", "a\nb\n5%\r9%", "utf-8", "mixed"),
        ("a", codecs.BOM_UTF8 + "é".encode(), "é", "utf-8", "lf"),
        ("a", b"\xff\xfek\0=\x001\0", "k=1", "utf-16-le", "lf"),
        ("a", codecs.BOM_UTF16_BE + "日\r\n".encode("utf-16-be"), "日\n", "utf-16-be", "crlf"),
        ("a", codecs.BOM_UTF32_LE + "é".encode("utf-32-le"), "é", "utf-32-le", "lf"),
        ("a", b"\x80 \x81 \xf1", "€ \x81 ñ", "cp1252", "lf"),
        ("a.py", b"#!x\n# coding: cp932\n\x95\x5c", "#!x\n# coding: cp932\n表", "cp932", "lf"),
        ("a.py", b"# coding: utf-8\n\xf1", "# coding: utf-8\nñ", "cp1252", "lf"),
        ("a.py", b"# coding: nonsense\n", "# coding: nonsense\n", "utf-8", "lf"),
        ("a.md", "# coding: latin-1\né".encode(), "# coding: latin-1\né", "utf-8", "lf"),
        ("a.xml", b"<?xml encoding='koi8-r'?>\xd1", "<?xml encoding='koi8-r'?>я", "koi8-r", "lf"),
        ("a.xml", b"<?xml encoding='UTF-16'?>.", "<?xml encoding='UTF-16'?>.", "utf-8", "lf"),
    ],
)
def test_text_is_decoded_by_the_rules(project, ws, name, raw, content, encoding, eol):
    project.write({name: raw})
    text = ws.files.read(name)
    assert (text.content, text.encoding, text.eol) == (content, encoding, eol)
    assert text.hash == f"sha256:{hashlib.sha256(raw).hexdigest()}"
    assert bool(text.warnings) == (encoding == "cp1252")


def test_editorconfig_declares_an_encoding(project, ws):
    config = "root = true\n[*]\ncharset = utf-8\n[old/**.{txt,ini}]\nCharset = Latin1\r\n"
    config += "[*.rc]\ncharset=utf-16le"
    wide = "é".encode("utf-16-le")
    project.write({".editorconfig": config, "old/x/a.txt": b"\xe9", "a.rc": wide, "b.rc": "ab"})
    assert [ws.files.read(name).content for name in ("old/x/a.txt", "a.rc", "b.rc")] == [
        "é",
        "é",
        "ab",
    ]
    assert ws.files.read("old/x/a.txt").warnings == ()


def test_a_named_encoding_must_exist_and_fit(project, ws):
    project.write({"a": b"\x95\x5c", "wide": "é".encode("utf-16-le")})
    assert ws.files.read("a", encoding="Shift_JIS").content == "表"
    assert ws.files.read("wide", encoding="utf-16").content == "é"
    with refused("UNSUPPORTED_ENCODING"):
        ws.files.read("a", encoding="utf-8")
    for name in ("klingon", "base64", "unicode_escape", "", "a\0"):
        with refused("INVALID_INPUT"):
            ws.files.read("a", encoding=name)


@pytest.mark.parametrize("raw", [b"a\0b", PNG, bytes(range(1, 256)), b"\xff\xfe\x00\xd8x"])
def test_binary_is_refused(project, ws, raw):
    project.write({"a": raw})
    with refused("UNSUPPORTED_ENCODING", "binary"):
        ws.files.read("a")


@pytest.mark.parametrize(
    ("lines", "content", "numbers"),
    [
        ((None, None), "1\n\x0c2\u2028\x85\n3\n4", (1, 4)),
        ((3, 3), "3\n", (3, 3)),
        ((3, 99), "3\n4", (3, 4)),
        ((-2, None), "3\n4", (3, 4)),
        ((-99, 1), "1\n", (1, 1)),
        ((-2, -2), "3\n", (3, 3)),
    ],
)
def test_ranges_count_line_feeds_only(project, ws, lines, content, numbers):
    project.write({"a": "1\n\x0c2\u2028\x85\n3\n4"})
    text = ws.files.read("a", *lines)
    assert (text.content, (text.start_line, text.end_line), text.total_lines) == (
        content,
        numbers,
        4,
    )


@pytest.mark.parametrize("lines", [(0, None), (3, None), (2, 1), (1, 0)])
def test_impossible_ranges(project, ws, lines):
    project.write({"a": "1\n2\n"})
    with refused("INVALID_INPUT"):
        ws.files.read("a", *lines)


def test_a_range_is_not_refused_for_the_size_of_its_file(project):
    project.write({"a": "line\n" * 1000})
    files = project.open(limits={"file_bytes": 100}).files
    assert files.read("a", -2).content == "line\nline\n"
    with refused("FILE_TOO_LARGE", "fileBytes"):
        files.read("a")


def test_an_image_is_known_by_its_bytes(project):
    project.write({"a.txt": PNG, "b.png": "<svg/>", "big.png": PNG * 9})
    files = project.open(limits={"image_bytes": 100}).files
    assert (files.read_image("a.txt").mime_type, files.read_image("a.txt").data) == (
        "image/png",
        PNG,
    )
    with refused("UNSUPPORTED_ENCODING"):
        files.read_image("b.png")
    with refused("FILE_TOO_LARGE"):
        files.read_image("big.png")


def test_a_missing_file_is_looked_for_in_other_folders(project, tools):
    project.write({"src/pkg/util.py": "", "secrets/.env": ""})
    error = tools.error("edit_file", path="util.py", find="a", replace="b")
    assert "Did you mean src/pkg/util.py?" in error.message
    assert tools.error("read_files", paths="lib/util.py").detail["suggestions"] == [
        "src/pkg/util.py"
    ]


def test_each_path_may_have_its_own_range(project, tools):
    project.write({"a": "1\n2\n3\n4\n", "log:1-2": "own\n", "log": "x\n", ".env": "A=1\n"})
    paths = ["a:2-3", "a:3-", "a:1", "a", "log:1-2", ".env:1-1", "c:1-2", "a:9-10"]
    files = tools.ok("read_files", paths=paths, startLine=-1)["files"]
    assert [file.get("content") or file["error"]["code"] for file in files] == [
        *("2\n3\n", "3\n4\n", "1\n", "4\n", "own\n", "PATH_DENIED", "NOT_FOUND", "INVALID_INPUT")
    ]


def test_numbered_lines_fit_their_pages_and_join_up(project, tools):
    project.write({"a": "x\r\n" * 1500 + "last"})
    pages = list(tools.pages("read_files", paths=["a:3-"], lineNumbers=True, maxBytes=3000))
    expected = "".join(f"{number}\tx\n" for number in range(3, 1501)) + "1501\tlast"
    assert "".join(page.data["files"][0]["content"] for page in pages) == expected
    assert max(len(page.to_mcp()["content"][0]["text"]) for page in pages) <= 3000
