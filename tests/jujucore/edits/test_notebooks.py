import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jujucore import ReplaceExact
from jujucore.text.notebooks import Notebook

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def code(source, *outputs, **more):
    return {"cell_type": "code", "source": source, "outputs": list(outputs), **more}


def notebook(*cells, **style):
    style = {"indent": 1, "ensure_ascii": False, **style}
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, **style) + "\n"


def shown(tools, path="a.ipynb"):
    return tools.ok("read_files", paths=[path], cells=True)["files"][0]["content"]


def test_cells_are_shown_with_their_outputs_summarised(project, tools):
    picture = {"output_type": "display_data", "data": {"image/png": "QUJD" * 60_000}}
    stream = {"output_type": "stream", "text": [f"\x1b[31m{n}\x1b[0m\n" for n in range(100)]}
    error = {"output_type": "error", "ename": "KeyError", "evalue": "'k'", "traceback": ["x"]}
    words = {"cell_type": "markdown", "source": "# Größe", "attachments": {"p.png": {}}}
    cells = [code(["a\n", "b"], picture, id="x"), words, code([], stream, error)]
    project.write({"a.ipynb": notebook(*cells), "b.txt": "plain\n"})
    assert shown(tools).split("\n") == [
        *("# %% cell 1, id x (code)", "a", "b", "#> [image/png, 234 KiB]"),
        *("# %% cell 2 (markdown)", "# Größe", "#> attachment: p.png"),
        *("# %% cell 3 (code)", "#> 0", "#> 1", "#> 2", "#> 3", "#> 4", "#> (91 more lines)"),
        *("#> 96", "#> 97", "#> 98", "#> 99", "#> KeyError: 'k'", ""),
    ]
    assert shown(tools, "b.txt") == "plain\n"
    assert "`cells`" in tools.call("read_files", paths=["a.ipynb"]).warnings[0]


def test_pages_of_cells_join_up(project, ws, tools):
    project.write({"a.ipynb": notebook(*(code(f"x = {n}") for n in range(200)))})
    pages = list(tools.pages("read_files", paths=["a.ipynb"], cells=True, maxBytes=2000))
    assert len(pages) > 2
    whole = ws.files.read("a.ipynb", cells=True).content
    assert "".join(page.data["files"][0]["content"] for page in pages) == whole


def test_a_secret_is_masked_before_an_output_is_cut_and_survives_an_edit(project, tools):
    output = {"output_type": "stream", "text": "x" * 180 + f" {TOKEN}"}
    original = notebook(code([f'key = "{TOKEN}"\n', "n = 1"], output))
    project.write({"a.ipynb": original})
    assert "ghp_" not in shown(tools)
    edit = {"find": 'key = "[secret]"\nn = 1', "replace": 'key = "[secret]"\nn = 2'}
    tools.ok("edit_file", path="a.ipynb", cell=1, **edit)
    assert project.files()["a.ipynb"].decode() == original.replace("n = 1", "n = 2")


@pytest.mark.parametrize("style", [{}, {"ensure_ascii": True}, {"indent": None}, {"indent": "\t"}])
@pytest.mark.parametrize("stored", [str, lambda text: text.splitlines(True)])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_comes_out_as_the_notebooks_own_writer_would_put_it(
    project, ws, style, stored, ending
):
    def saved(source):
        return notebook(code(stored("é\nb")), code(stored(source)), **style).replace("\n", ending)

    project.write({"a.ipynb": saved("é 😀\nb")})
    ws.changes.make([ReplaceExact("a.ipynb", "😀\nb", '😀\n\t"ü\\"\nb\n', cell=2)])
    assert project.files()["a.ipynb"].decode() == saved('é 😀\n\t"ü\\"\nb\n')


TEXTS = st.text('ab\n\n"\\é😀', max_size=12)


@given(TEXTS, TEXTS, st.booleans())
def test_any_new_source_is_stored_as_its_lines(old, new, escapes):
    text = notebook(code(old.splitlines(True)), ensure_ascii=escapes)
    book = Notebook("a.ipynb", text)
    for start, end, part, _ in reversed(book.edits(book.cell(1), new)):
        text = text[:start] + part + text[end:]
    assert json.loads(text)["cells"][0]["source"] in (new.splitlines(True), [new] * (not new))


def test_what_stays_keeps_its_escapes_and_line_endings(project, tools):
    text = r'{"cells":[{"cell_type":"code","source":["a \u003c b\/c\r\n","d\r\n",""]}]}'
    project.write({"a.ipynb": text})
    tools.ok("edit_file", path="a.ipynb", cell="1", find="a < b/c\n", replace="a < b/c\ne\n")
    assert project.files()["a.ipynb"].decode() == text.replace('"d', r'"e\r\n","d')


def test_format_3_is_read_and_edited(project, tools):
    output = {"output_type": "pyout", "text": ["2"], "png": "QUJD", "prompt_number": 1}
    cell = {"cell_type": "code", "input": ["1 + 1"], "outputs": [output]}
    text = json.dumps({"nbformat": 3, "worksheets": [{"cells": [cell]}]})
    project.write({"a.ipynb": text})
    assert shown(tools) == "# %% cell 1 (code)\n1 + 1\n#> 2\n#> [png, 4 bytes]\n"
    tools.ok("edit_file", path="a.ipynb", cell=1, find="+", replace="*")
    assert project.files()["a.ipynb"].decode() == text.replace("+", "*")


def test_a_string_is_an_id_first_and_an_integer_is_a_number(project, tools):
    project.write({"a.ipynb": notebook(code("x", id="0"), code("x", id="1"), code([], id="2"))})
    tools.ok("edit_file", path="a.ipynb", cell="1", find="x", replace="by id")
    tools.ok("edit_file", path="a.ipynb", cell=1, find="x", replace="by number")
    tools.ok("edit_file", path="a.ipynb", cell=3, find="", replace="was\nempty")
    sources = [cell["source"] for cell in json.loads(project.files()["a.ipynb"])["cells"]]
    assert sources == ["by number", "by id", ["was\n", "empty"]]


@pytest.mark.parametrize(
    ("path", "text", "cell", "says"),
    [
        ("a.ipynb", notebook(code("x")), 0, "numbered from 1"),
        ("a.ipynb", notebook(code("y"), code("x")), 1, "does not occur in cell 1"),
        ("a.ipynb", notebook(code("x", id="a"), code("x", id="a")), "a", "2 cells"),
        ("a.ipynb", "<<<<<<< x", 1, "line 1"),
        ("a.ipynb", "[]", 1, "no list of cells"),
        ("a.ipynb", '{"cells": [1]}', 1, "no source"),
        ("a.ipynb", '{"nbformat": 2}', 1, "format 2"),
        ("a.py", "x", 1, "not a notebook"),
    ],
)
def test_a_cell_that_cannot_be_edited_is_refused(project, tools, path, text, cell, says):
    project.write({path: text})
    assert says in tools.error("edit_file", path=path, find="x", replace="z", cell=cell).message
    assert project.files() == {path: text.encode()}
