import pytest

from jujucore import ReplaceExact, Write
from tests.support import refused


def warned(project, ws, path, old, new):
    project.write({} if old is None else {path: old})
    return " ".join(ws.changes.preview([Write(path, new)]).warnings)


@pytest.mark.parametrize(
    ("path", "old", "new", "says"),
    [
        ("package.json", '{"a": 1}', '{"a": 1,\n}', "not valid JSON"),
        ("package.json", '{"a": 1}', '// no\n{"a": 1}', "line 1"),
        ("a.json", "[1]", "[NaN]", "NaN"),
        ("a.json", "[1]", "", "JSON"),
        ("a.json", None, "{'a': 1}", "JSON"),
        ("tsconfig.json", '// a\n{"a": 1,}', '// a\n{"a": 1\n"b": 2}', "line 3"),
        ("a.ipynb", '{"cells": ["x"]}', '{"cells": [""x""]}', "JSON"),
        ("Cargo.toml", "a = 1\n", "a = 1\na = 2\n", "not valid TOML"),
        ("ci.yml", "a: ${{ b }}\n", "a: ${{ b }}\n  c: 1\n", "line 2"),
        ("a.yaml", "a: 1\n---\nb: !Ref c\n", "a: 1\n---\nb: !Ref [c\n", "not valid YAML"),
        ("a.yaml", "a: &x 1\nb: *x\n", "a: 1\nb: *x\n", "no anchor"),
        ("a.yaml", "a: {b: 1}\n", "a: {b: 1}\nb: 2\na: 3\n", "twice (at line 3)"),
        ("a.yaml", "a: 1\n", "a: \x07\n", "YAML"),
    ],
)
def test_data_that_no_longer_parses_is_warned_of(project, ws, path, old, new, says):
    assert says in warned(project, ws, path, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tsconfig.app.json", "{}", '{"a": "//", /* b */ }'),
        (".vscode/settings.json", None, "// a\n{}"),
        ("own.json", "// a\n{}", "// b\n[1,]"),
        ("a.json", "\ufeff[1]", "[2]"),
        ("a.json", "{broken", "{still broken"),
        ("a.json", None, ""),
        ("a.json", "[]", "[" * 5000 + "]" * 5000),
        ("a.yaml", "{{- if .a }}\nb: 1\n{{- end }}\n", "{{- if .a }}\nb: [\n{{- end }}\n"),
        ("chart/templates/a.yaml", "a: 1\n", "a: {{ .b }}-{{ .c }}\n"),
        ("a.yaml", None, "{% if a %}\nb: 1\n{% endif %}\n"),
        ("a.yaml", "a: 1\n", "a: !Sub x\n---\na: !!python/name:b.c\n...\n"),
        ("a.yaml", "a: 1\n", "- &x {a: a}\n- {<<: *x, <<: *x, a: [a, a]}\n"),
        ("a.yaml", "a: 1\na: 2\n", "a: 1\na: 3\n"),
    ],
)
def test_data_that_its_readers_take_or_that_was_broken_is_not(project, ws, path, old, new):
    assert warned(project, ws, path, old, new) == ""


@pytest.mark.parametrize(
    ("path", "text", "dropped", "says"),
    [
        ("a.py", "@a.b(1)\n@c\ndef f(): x.y\n", "@a.b(1)\n", "@a.b(1) from f."),
        ("a.ts", "class A {\n  @Input() x = 1;\n}\n", "@Input() ", "@Input() from A.x."),
        ("a.ts", "@Page({})\nexport class A {}\n", "@Page({})\n", "@Page({}) from A."),
        ("A.java", "class A {\n  @Test\n  void f() {}\n}\n", "@Test", "@Test from A.f."),
        ("A.java", "class A { void f(@Valid int a) {} }\n", "@Valid ", "@Valid from A.f."),
        (
            "a.cs",
            "class A {\n  [Get, Authorize]\n  void F() {}\n}\n",
            ", Authorize",
            "Authorize from",
        ),
        ("a.rs", "#[derive(Debug)]\nstruct S;\n", "#[derive(Debug)]\n", "derive(Debug) from S."),
        ("a.cpp", "[[nodiscard]] int f() { return 1; }\n", "[[nodiscard]] ", "nodiscard from f."),
        ("a.c", "__attribute__((cold)) void f() {}\n", "__attribute__((cold)) ", "cold)) from f."),
        ("a.php", "<?php\n#[Route('/')]\nfunction f() {}\n", "#[Route('/')]\n", "') from f."),
        ("a.kt", "@Test\nfun f() {}\n", "@Test\n", "@Test from f."),
        ("a.swift", "@MainActor\nfunc f() {}\n", "@MainActor\n", "@MainActor from f."),
        ("a.go", "package a\n//go:noinline\nfunc f() {}\n", "//go:noinline\n", "noinline from f."),
    ],
)
def test_a_dropped_decorator_is_warned_of(project, ws, path, text, dropped, says):
    project.write({path: text})
    (warning,) = ws.changes.preview([ReplaceExact(path, dropped, "")]).warnings
    assert says in warning


@pytest.mark.parametrize(
    ("new", "is_lost"),
    [
        ("def renamed(): ...\n", True),
        ("@cache\ndef between(): ...\ndef f(): ...\n", True),
        ("@cache(1)\ndef f(a): ...\n", False),
        ("@other\ndef f(): ...\n", False),
        ("", False),
    ],
)
def test_a_decorator_is_lost_only_if_its_declaration_stays(project, ws, new, is_lost):
    said = warned(project, ws, "a.py", "@cache\ndef f(): ...\n", new)
    assert said == (
        "This drops a decorator or attribute in a.py: @cache from f." if is_lost else ""
    )


def refactored(project, ws, path, text, operation, body):
    project.write({path: text})
    return ws.code.preview_refactor(path, "f", operation, body, ws.files.read(path).hash)


def test_replacing_a_symbol_without_its_decorator_is_warned_of(project, ws):
    plan = refactored(project, ws, "a.py", "@a\ndef f(): ...\n", "replace_symbol", "def f(b): ...")
    assert "@a from f" in plan.warnings[0]


@pytest.mark.parametrize(
    ("path", "text", "body"),
    [
        ("a.py", "class A:\n    def f(self):\n        pass\n", "@a\ndef f(self):\n    self.f()\n"),
        ("a.py", "class f:\n    a = 1\n", "class f:\n    a = 2\n"),
        ("a.ts", "export function f() {}\n", "export async function f(): Promise<void> {}"),
        ("a.js", "const f = () => {};\n", "const f = () => { return 1; };"),
        ("a.js", "class A {\n  f() {}\n}\n", "f() { return 1; }"),
        ("a.js", "class A {\n  f() {}\n}\n", "function f() { return 1; }"),
        ("A.java", "class A {\n  int f() { return 1; }\n}\n", "public int f() { return 2; }"),
        ("a.go", "package a\nfunc f() {}\n", "func f() { g() }"),
        ("a.rs", "fn f() {}\n", "/// Docs.\nfn f() { g() }"),
        ("a.php", "<?php\nfunction f() {}\n", "function f() { return 1; }"),
        ("a.kt", "fun f() {}\n", "fun f() { g() }"),
        ("a.swift", "func f() {}\n", "func f() { g() }"),
        ("a.rb", "def f\n  1\nend\n", "def f\n  2\nend"),
        ("a.c", "int f(void) { return 1; }\n", "int f(void) { return 2; }"),
        ("a.py", "def f():\n    pass\n", "def renamed(a):\n    return a\n"),
        ("a.ts", "function f() {}\n", "/** Docs. */\nfunction renamed() { return 1; }"),
        ("a.js", "const f = () => {};\n", "const renamed = () => { return 1; };"),
        ("a.rs", "fn f() {}\n", "pub fn renamed() { g() }"),
        ("a.rb", "def f\n  1\nend\n", "def renamed\n  2\nend"),
        ("a.c", "int f(void) { return 1; }\n", "int renamed(void) { return 2; }"),
    ],
)
def test_a_whole_declaration_is_refused_as_a_body(project, ws, path, text, body):
    with refused("INVALID_INPUT", "whole declaration") as caught:
        refactored(project, ws, path, text, "replace_body", body)
    assert "replace_symbol" in caught.value.recovery


@pytest.mark.parametrize(
    ("path", "text", "body"),
    [
        ("a.py", "def f():\n    pass\n", "def f():\n    return 1\nreturn f()"),
        ("a.py", "def f():\n    pass\n", "class A:\n    def f(self): ...\nreturn A"),
        ("a.js", "function f() {}\n", "return { f() {} };"),
        ("a.c", "void f(int n) {}\n", "f(n);"),
        ("f.java", "class f {\n}\n", "f() {}"),
    ],
)
def test_a_body_may_hold_its_own_name(project, ws, path, text, body):
    assert refactored(project, ws, path, text, "replace_body", body).files


@pytest.mark.parametrize(
    ("path", "text", "body"),
    [
        ("a.py", "def f(app):\n    pass\n", "@app.get('/')\ndef index(): ...\n"),
        ("a.py", "def f():\n    pass\n", "def inner(): ...\nreturn inner"),
        ("a.py", "class f:\n    pass\n", "class Meta:\n    a = 1\n"),
        ("a.js", "class A {\n  f() {}\n}\n", "if (a) { g(); }"),
        ("a.c", "void f(void) {}\n", "FOREACH(a) { g(); }"),
        ("a.tsx", "function f() {}\n", 'return <a href="?a=1&b=2">Q & A &amp; B</a>;'),
        ("a.jsx", "function f() {}\n", "return <a>R&D {a && b}</a>;"),
        ("a.ts", "function f() {}\n", 'const a: A & B = vi.importActual<typeof import("a")>("a");'),
        ("a.ts", "function f() {}\n", 'const a = load<typeof import("a")>();'),
        ("a.ts", "function f() {}\n", "return styled.div<{ wide: boolean }>`a: b;`;"),
    ],
)
def test_a_valid_body_is_taken_without_a_word(project, ws, path, text, body):
    assert refactored(project, ws, path, text, "replace_body", body).warnings == ()


@pytest.mark.parametrize(
    ("path", "text", "body"),
    [
        ("a.c", "void f(void) {}\n", "switch (a) { case 1 ... 3: break; }"),
        ("a.c", "void f(void) {}\nvoid g(void) { each(a, b) {} }\n", "va_arg(b, struct c *);"),
        ("a.kt", "class C {\n  fun f() {\n  }\n}\n", 'val s = $$"a"'),
    ],
)
def test_a_body_that_the_grammar_may_only_lack_is_warned_of(project, ws, path, text, body):
    (warning,) = refactored(project, ws, path, text, "replace_body", body).warnings
    assert "unless the grammar lags" in warning
    with refused("INVALID_INPUT"):
        refactored(project, ws, path, text, "replace_body", f"{body}\n}}\nvoid h() {{")


@pytest.mark.parametrize(("path", "mark"), [("a.dart", "@override"), ("a.fs", "[<Fact>]")])
def test_a_dropped_annotation_is_warned_of_without_a_grammar(project, tools, path, mark):
    def warnings(find, replace):
        project.write({path: f"{mark}\nfirst()\n{mark}\nsecond()\n"})
        return tools.call("edit_file", path=path, find=find, replace=replace).warnings

    assert f"{mark} from `second()`" in warnings(f"{mark}\nsecond", "second")[0]
    assert warnings(f"{mark}\nsecond()\n", "") == warnings("second", "other") == ()
