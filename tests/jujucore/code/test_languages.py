"""What is said where a grammar is missing, or cannot be taken at its word."""

import pytest

from jujucore import Write
from tests.support import refused

# Valid code that its grammar rejects, and an edit that really breaks it.
VALID = {
    "a.h": ("int f(void) {\n  a = va_arg(b, struct c *);\n  return 1;\n}\n", "1;", "1"),
    "a.cpp": ("int f() { return this->operator->()->a; }\n", "; }", ";"),
    "a.kt": (
        'class C {\n  var p: A\n  get() = "{" + (1)\n  @A("U") set(v) = Unit\n}\n',
        "(1)",
        "(1",
    ),
    "a.swift": ("protocol P {\n  associatedtype T: A, B\n}\nlet a = 1\n", "= 1", "= = 1"),
    "a.sh": ('if test \'\' = "$(echo "it\'s")"\nthen [ a -o \\( b \\) ]\nfi\n', "fi\n", "\n"),
}


@pytest.mark.parametrize("name", VALID)
def test_only_a_certain_error_is_an_error(project, ws, name):
    text, find, replace = VALID[name]
    assert not ws.changes.make([Write(name, text)]).warnings
    found = ws.code.diagnostics()
    assert (found.diagnostics, f"NOT CHECKED: {name}:" in found.warnings[0]) == ((), True)
    assert "syntax error" in ws.changes.make([Write(name, text.replace(find, replace))]).warnings[0]
    assert {each.severity for each in ws.code.diagnostics().diagnostics} == {"error"}


def test_an_edit_that_a_doubtful_grammar_stops_reading_is_warned_of(project, tools):
    project.write({"a.kt": "fun f() {\n  val a = 1\n}\n"})
    warnings = tools.call("edit_file", path="a.kt", find="val a", replace="val").warnings
    assert "unless the grammar lags" in warnings[0]


def test_source_without_a_grammar_is_named(project, ws):
    fortran = {f"f/{n}.f90": "subroutine tally()\nend\n" for n in range(9)}
    project.write({**fortran, "z.lua": "", "run": "#!/bin/sh\n", "p/a.py": "", "notes": ""})
    (project.root / "run").chmod(0o755)
    said = "no grammar for them: f/0.f90, run, z.lua, f/1.f90, f/2.f90 and 6 more."
    assert said in ws.code.symbols(query="tally").warnings[0]
    assert said in " ".join(ws.code.analyze_impact(["p/a.py"]).limitations)
    assert "f/0.f90" in ws.code.diagnostics(["f"]).warnings[0]
    assert ws.code.symbols("p").warnings == ()


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("a.vue", "<b @click='f' />\n<script>\nfunction f() {} // f\n</script>{{ f }}", [1, 3, 4]),
        ("a.php", "<?php class C { public $f; }\n$c->f; // f\n", [1, 2]),
        ("a.sh", "f=1\necho $f # f\nf-g\n", [1, 2]),
    ],
)
def test_references_by_name_see_templates_and_sigils(project, ws, name, text, lines):
    project.write({name: text})
    found = ws.code.references(name, "f")
    assert ([each.line for each in found.locations], found.complete) == (lines, False)


def test_a_shell_function_gets_a_new_body_that_cannot_escape(project, ws):
    project.write({"a.sh": "f() {\n  old\n}\n"})
    edit = ("a.sh", "f", "replace_body")
    known = ws.files.read("a.sh").hash
    with refused("INVALID_INPUT"):
        ws.code.preview_refactor(*edit, "if a; then b", known)
    ws.changes.apply(ws.code.preview_refactor(*edit, "cat <<E\ntext\nE", known))
    assert project.files()["a.sh"] == b"f() {\n  cat <<E\ntext\nE\n}\n"


C_WITH_STATEMENTS = """\
/* { */
struct __attribute__((packed)) { int field; } packed;
int first(void) {
  DEBUG(D_any) print(name, '}', "{");
#ifdef OLD
  if (a) {
#else
  if (b) {
#endif
#define INNER 1
#include "inner.h"
  }
  a = va_arg(b, struct c *);
}
void second(void) { struct local { int member; } a; }
namespace space VISIBLE(default) { int last; }
"""


def test_the_index_skips_the_statements_of_c_and_keeps_every_declaration(project, ws):
    project.write({"a.cpp": C_WITH_STATEMENTS, "inner.h": ""})
    found = ws.code.symbols()
    assert [(each.name, each.line, each.end_line) for each in found.symbols] == [
        ("packed", 2, 2),
        ("field", 2, 2),
        ("first", 3, 14),
        ("INNER", 10, 10),
        ("second", 15, 15),
        ("local", 15, 15),
        ("member", 15, 15),
        ("space", 16, 16),
        ("last", 16, 16),
    ]
    assert found.warnings == ()
    assert ws.code.index.now().files["a.cpp"].outline.imports[0][:2] == (11, "inner.h")
    project.write({"a.cpp": "int first(void) {\n  if (a) {\n}\n"})
    assert "read only in part" in ws.code.symbols().warnings[0]
