import json

import pytest

from tests.support import refused

pytestmark = pytest.mark.programs
LIB = "def total(items):\n    return sum(items)\n\n\nclass Cart:\n    def total(self): ...\n"
USE = "from lib import total\n\nprint('😀', total([]))  # The total.\n"
TS = {
    "lib.ts": "export function total() {}\n",
    "use.ts": 'import { total } from "./lib";\n"😀"; total();\n',
}


def places(found):
    return [(each.path, each.line, each.column) for each in found.locations]


def test_references_and_definitions_follow_every_change_on_disk(project, ws):
    project.write({"lib.py": LIB, "use.py": USE})
    found = ws.code.references("lib.py", "total")
    assert places(found) == [("lib.py", 1, 5), ("use.py", 1, 17), ("use.py", 3, 12)]
    assert (found.engine, found.complete, found.locations[0].text) == (
        "ty",
        True,
        "def total(items):",
    )
    for place in ({"symbol": "total"}, {"line": 3, "column": 14}, {"symbol": "total", "line": 3}):
        assert places(ws.code.definition("use.py", **place)) == [("lib.py", 1, 5)]
    assert places(ws.code.references("lib.py", line=6)) == [("lib.py", 6, 9)]

    project.write({"lib.py": f"\n{LIB}", "d/new.py": "import lib\nlib.total(1)\n"})
    (project.root / "use.py").rename(project.root / "d/moved.py")
    now = places(ws.code.references("lib.py", "total"))
    assert now == [
        ("d/moved.py", 1, 17),
        ("d/moved.py", 3, 12),
        ("d/new.py", 2, 5),
        ("lib.py", 2, 5),
    ]
    (project.root / "d").rename(project.root / "e")
    assert places(ws.code.references("lib.py", "total")) == [
        (p.replace("d/", "e/"), *at) for p, *at in now
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rename_reaches_unopened_files_in_any_encoding(project, tools, encoding):
    use = USE.replace("\n", "\r\n")
    project.write(
        {"lib.py": LIB, "use.py": use.encode(encoding), "README": "Call total.\ntotals\n"}
    )
    plan = tools.ok("preview_rename", file="lib.py", symbol="total", newName="sümme")
    left = [(each["path"], each["line"]) for each in plan["leftovers"]]
    assert left == [("README", 1), ("lib.py", 6), ("use.py", 3)]
    tools.ok("apply_changes", planId=plan["planId"], planHash=plan["planHash"])
    assert project.files()["use.py"] == use.replace("total", "sümme", 2).encode(encoding)


def test_what_is_secret_or_outside_is_counted_and_stops_a_rename(project):
    project.write({"lib.py": LIB, "keys.py": f"{USE}KEY = 'a-long-secret-value'\n"})
    project.write(
        {"a.py": "import keys, os\nn: int = keys.KEY\nreveal_type(keys.KEY)\nos.getcwd()\n"}
    )
    project.write(
        {"keys.py": f"{USE}from typing import Final\nKEY: Final = 'a-long-secret-value'\n"}
    )
    code = project.open(secret_globs=("keys.py",)).code
    found = code.references("lib.py", "total")
    assert (places(found), found.hidden, "keys" in repr(found)) == ([("lib.py", 1, 5)], 2, False)
    outside = code.definition("a.py", "getcwd")
    assert (outside.locations, outside.hidden > 0, outside.complete) == ((), True, True)
    with refused("PATH_DENIED", "2 places"):
        code.preview_rename("lib.py", "other", "total")
    with refused("INVALID_INPUT", "cannot rename"):
        code.preview_rename("a.py", "other", "getcwd")
    messages = [each.message for each in code.diagnostics(["a.py"]).diagnostics]
    assert (len(messages) > 1, "secret-value" in str(messages)) == (True, False)


def test_a_short_secret_is_not_spelt_by_a_diagnostic(project):
    project.write({"keys.py": "WORD = 'hunter2'\nPIN = 4711\n"})
    project.write({"a.py": "import keys\nreveal_type(keys.WORD)\nreveal_type(keys.PIN)\n"})
    for secret in ((), ("keys.py",)):
        said = str(project.open(secret_globs=secret).code.diagnostics(["a.py"]))
        assert ("hunter2" in said, "4711" in said) == (not secret, not secret)


def test_what_the_project_keeps_from_its_type_checker_is_still_seen(project, ws):
    project.write({"ty.toml": "[src]\ninclude = ['lib.py']\n", "lib.py": LIB})
    project.write(dict.fromkeys(["dist/a.py", "tests/a.py", "node_modules/a.py"], f"{USE}nope\n"))
    found = {each.path for each in ws.code.references("lib.py", "total").locations}
    assert found == {"dist/a.py", "lib.py", "tests/a.py"}
    assert [each.line for each in ws.code.diagnostics(["tests/a.py"]).diagnostics] == [4]


def test_a_place_is_not_guessed_and_one_thing_is_not_ambiguous(project, ws):
    own = "    def __init__(self):\n        self.v = x = 1\n"
    accessors = "    @property\n    def p(self): ...\n    @p.setter\n    def p(self, to): ...\n"
    project.write({"a.py": f"class A:\n{own}class B:\n{own}{accessors}"})
    assert places(ws.code.references("a.py", "B.v")) == [("a.py", 6, 14)]
    assert [line for _, line, _ in places(ws.code.references("a.py", "B.p"))] == [8, 9, 10]
    for symbol, error in [("x", "AMBIGUOUS_SYMBOL"), ("A.p", "NOT_FOUND"), ("C.p", "NOT_FOUND")]:
        with refused(error):
            ws.code.preview_rename("a.py", "other", symbol)
        with refused(error):
            ws.code.references("a.py", symbol)


@pytest.mark.parametrize("start", ["lib.ts", "index.ts", "use.ts"])
@pytest.mark.xdist_group("typescript")
def test_a_rename_goes_through_re_exports_from_either_end(project, ws, typescript, start):
    files = {
        "lib.ts": "export const total = 1;\n",
        "index.ts": 'export { total } from "./lib";\n',
        "use.ts": 'import { total, total as t } from "./index";\ntotal + t;\n',
    }
    project.write(files)
    ws.changes.apply(ws.code.preview_rename(start, "sum", "total"))
    assert project.files() == {n: t.replace("total", "sum").encode() for n, t in files.items()}


@pytest.mark.xdist_group("typescript")
def test_a_dependency_keeps_its_name_behind_an_alias(project, ws, typescript):
    project.write({"node_modules/d/index.d.ts": "export const total: 1;\n"})
    project.write({"a.ts": 'import { total } from "d";\ntotal;\n'})
    ws.changes.apply(ws.code.preview_rename("a.ts", "sum", "total"))
    assert project.files()["a.ts"] == b'import { total as sum } from "d";\nsum;\n'


def test_bad_places_and_names_are_refused(project, ws):
    project.write({"lib.py": LIB, "a.txt": "a"})
    for place in (
        {},
        {"column": 1},
        {"line": 99},
        {"line": 2},
        {"line": 1, "column": 99},
        {"line": 3, "column": 1},
    ):
        with refused("INVALID_INPUT"):
            ws.code.references("lib.py", **place)
    with refused("NOT_FOUND"):
        ws.code.references("lib.py", "absent")
    with refused("NOT_SUPPORTED"):
        ws.code.references("a.txt", "a")
    for name in ("", "a b", "1a", "total", "def", "a)"):
        with refused("INVALID_INPUT"):
            ws.code.preview_rename("lib.py", name, "total")
    assert "in use already" in ws.code.preview_rename("lib.py", "items", "total").warnings[0]


def test_diagnostics_are_of_the_files_as_they_are_now(project, tools):
    project.write({"lib.py": LIB, "use.py": USE, "a.go": "package a\nfunc (\n", "b.py": b"\0"})
    whole = tools.call("diagnostics")
    assert [(d["path"], d["severity"]) for d in whole.data["diagnostics"]] == [("a.go", "error")]
    assert ("b.py" in whole.warnings[0], "Only the syntax" in whole.warnings[1]) == (True, True)
    project.write({"lib.py": "", "many.py": "nope\n" * 40})
    assert [d["line"] for d in tools.ok("diagnostics", paths="use.py")["diagnostics"]] == [1]
    pages = tools.pages("diagnostics", files=["many.py"], maxBytes=2000)
    assert [d["line"] for page in pages for d in page.data["diagnostics"]] == list(range(1, 41))


def test_a_package_that_is_installed_meanwhile_is_found(project, ws):
    site = ".venv/lib/python3.11/site-packages"
    project.write({".venv/pyvenv.cfg": "home = /usr/bin\nversion = 3.11.0\n", f"{site}/x": ""})
    project.write({"a.py": "import fresh\n"})
    assert [each.code for each in ws.code.diagnostics().diagnostics] == ["import-not-found"]
    project.write({f"{site}/fresh.py": ""})
    assert ws.code.diagnostics().diagnostics == ()


def test_without_a_server_syntax_answers_and_says_so(project, ws):
    project.write(
        TS | {"c.js": "// total\nconst s = 'total', totals = 1;\n", "a.py": "total = 1\n"}
    )
    found = ws.code.references("lib.ts", "total")
    assert places(found) == [("lib.ts", 1, 17), ("use.ts", 1, 10), ("use.ts", 2, 6)]
    assert (found.engine, found.complete) == ("syntax", False)
    assert places(ws.code.definition("use.ts", "total")) == [("lib.ts", 1, 17)]
    with refused("NOT_SUPPORTED") as caught:
        ws.code.preview_rename("lib.ts", "other", "total")
    assert "juju setup typescript" in caught.value.recovery


@pytest.mark.parametrize("configured", [True, False])
@pytest.mark.xdist_group("typescript")
def test_typescript_renames_in_unopened_files_and_runs_nothing(project, ws, typescript, configured):
    plugins = {"compilerOptions": {"plugins": [{"name": "planted"}]}}
    project.write(TS | ({"tsconfig.json": json.dumps(plugins)} if configured else {}))
    project.write({"node_modules/planted/index.js": "require('fs').writeFileSync('ran', '')"})
    found = ws.code.references("lib.ts", "total")
    assert places(found) == [("lib.ts", 1, 17), ("use.ts", 1, 10), ("use.ts", 2, 6)]
    assert (found.engine, found.complete) == ("typescript", True)
    ws.changes.apply(ws.code.preview_rename("lib.ts", "sum", "total"))
    assert {n: project.files()[n].decode() for n in TS} == {
        n: t.replace("total", "sum") for n, t in TS.items()
    }
    project.write({"lib.ts": "export {};\n"})
    assert [d.line for d in ws.code.diagnostics(["use.ts"]).diagnostics] == [1]
    assert "ran" not in project.files()
