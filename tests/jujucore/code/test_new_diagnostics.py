import shutil

import pytest

pytestmark = pytest.mark.programs

OLD = "old: int = 'wrong'\n"


def new_since(ws, target="start"):
    return [(each.path, each.line) for each in ws.code.diagnostics(since=target).diagnostics]


def test_old_errors_stay_out_though_their_lines_move(project, ws, tools):
    project.write({"m.py": f"{OLD}def f():\n    gone\ndef g():\n    lost\n", "other.py": OLD})
    ws.timeline.mark("start")
    assert new_since(ws) == []
    project.write({"m.py": f"\n\n{OLD}def g():\n    lost\ndef f():\n    gone\n    gone\nnew\n"})
    found = tools.ok("diagnostics", since="start")["diagnostics"]
    assert [(each["line"] in (7, 8), "gone" in each["message"]) for each in found] == [
        (True, True),
        (False, False),
    ]
    assert len(ws.code.diagnostics().diagnostics) == 6
    assert tools.error("diagnostics", since="never").code == "NOT_FOUND"


PYTHON = {
    "lib/__init__.py": "",
    "lib/a.py": f"def f(): ...\n{OLD}",
    "use.py": f"from lib.a import f\nf()\n{OLD}f(1, 2)\nimport absent.a\n",
}
TYPESCRIPT = {
    "tsconfig.json": "{}",
    "lib/a.ts": "export function f() {}\nlet old: number = 'wrong';\n",
    "use.ts": "import { f } from './lib/a';\nf();\nlet old: number = 'wrong';\n",
}


@pytest.fixture(params=["py", "ts"])
def ending(request, project, ws):
    if request.param == "ts":
        request.getfixturevalue("typescript")
    project.write(PYTHON if request.param == "py" else TYPESCRIPT)
    ws.timeline.mark("start")
    return request.param


def test_a_file_that_was_broken_without_a_touch_is_named(project, ws, tools, ending):
    tools.ok("edit_file", path=f"lib/a.{ending}", find="f()", replace="f(a)")
    for _ in ("once", "and again"):
        assert (f"use.{ending}", 2) in new_since(ws)
        assert not {(f"use.{ending}", 3), (f"lib/a.{ending}", 2)} & {*new_since(ws)}
    assert (f"use.{ending}", 2) in [(d.path, d.line) for d in ws.code.diagnostics().diagnostics]


def test_a_deleted_folder_breaks_its_importers(project, ws, ending):
    shutil.rmtree(project.root / "lib")
    assert new_since(ws) == [(f"use.{ending}", 1)]


@pytest.mark.parametrize("mends", [True, False])
def test_a_moved_file_brings_no_old_errors(ws, tools, ending, mends):
    tools.ok("move_path", path=f"lib/a.{ending}", destination=f"b.{ending}", updateImports=mends)
    assert new_since(ws) == ([] if mends else [(f"use.{ending}", 1)])


def test_without_a_server_new_syntax_errors_are_given(project, ws):
    project.write({"a.rb": "def a(\nend\n", "b.rb": "x = 1\n"})
    ws.timeline.mark("start")
    project.write({"a.rb": "\ndef a(\nend\n", "b.rb": "x = (1\n", "c.rb": "]\n"})
    assert [path for path, _ in new_since(ws)] == ["b.rb", "c.rb"]


def test_an_error_is_found_through_an_untouched_module(project, ws):
    project.write(
        {"a.py": "def f(): ...\n", "b.py": "from a import f\n", "c.py": "import b\nb.f()\n"}
    )
    ws.timeline.mark("start")
    project.write({"a.py": "def f(n): ...\n"})
    assert new_since(ws) == [("c.py", 2)]


@pytest.mark.usefixtures("typescript")
def test_a_global_declaration_reaches_files_that_do_not_import_it(project, ws):
    use = "export const n: number = LIMIT;\n"
    project.write({"tsconfig.json": "{}", "g.d.ts": "declare const LIMIT: number;\n", "u.ts": use})
    ws.timeline.mark("start")
    project.write({"g.d.ts": "declare const LIMIT: string;\n"})
    assert new_since(ws) == [("u.ts", 1)]


def test_a_running_server_learns_of_a_folder_that_has_moved(project, ws):
    package = {
        "__init__.py": "from .o.a import n\n",
        "g.py": "n = 1\n",
        "o/a.py": "from ..g import n\n",
    }
    project.write({f"src/s/{name}": text for name, text in package.items()})
    assert not ws.code.diagnostics().diagnostics
    ws.changes.apply(ws.changes.save(ws.code.draft_move("src/s/o", "src/s/c", update_imports=True)))
    assert not ws.code.diagnostics().diagnostics
