import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jujucore import Write
from jujucore.code.languages import LANGUAGES, language_of
from tests.support import refused

# For each file: its text, and every symbol in it as `kind qualifiedName`.
OUTLINES = {
    "a.py": (
        "X = 1\ntype T[A] = int\nclass C:\n    y: int = 2\n    async def m(self):\n        z = 3\n"
        "        def inner(): ...\nif X:\n    def f(): ...\n",
        "variable X, type T, class C, field C.y, method C.m, function C.m.inner, function f",
    ),
    "a.ts": (
        "export const f = (a: number) => a, v = 1;\ninterface I { p: 1; m(): void }\ntype T = 1;\n"
        "enum E { A }\nnamespace N { export function g() { const z = 1; } }\n"
        "abstract class C<T> { x = 1; h = () => {}; #p() {} abstract a(): void }\n"
        "export default function () {}\n",
        "function f, variable v, interface I, field I.p, method I.m, type T, enum E, constant E.A,"
        " module N, function N.g, class C, field C.x, method C.h, method C.#p, method C.a,"
        " function default",
    ),
    "a.tsx": ("export const App = () => <p>hi</p>;\n", "function App"),
    "a.js": (
        "class C { static s = 1; get g() {} }\nfunction* f() {}\nC.prototype.p = function () {};\n"
        "module.exports.e = () => {};\nconst o = { k() {}, l: () => {} };\n",
        "class C, field C.s, method C.g, function f, method C.p, function e, variable o,"
        " method o.k, method o.l",
    ),
    "a.go": (
        "package a\nconst A, B = 1, 2\nvar (\n\tv = 1\n)\ntype S[T any] struct{ f int }\n"
        "type I interface{ M() }\nfunc (s *S[T]) M() { var z = 1 }\nfunc F() {}\n",
        "constant A, constant B, variable v, struct S, field S.f, interface I, method I.M,"
        " method S.M, function F",
    ),
    "a.rs": (
        "const C: u8 = 1;\nstruct S<T> { f: T }\nenum E { A }\ntrait R { fn r(); }\n"
        "impl<T> R for S<T> { fn r() {} }\nmod m { fn f() {} }\nmacro_rules! x { () => {} }\n",
        "constant C, struct S, field S.f, enum E, constant E.A, interface R, method R.r,"
        " method S.r, module m, function m.f, macro x",
    ),
    "A.java": (
        "class A { int a, b; A() {} void m() {} enum E { X } }\ninterface I { void i(); }\n"
        "record R(int x) {}\n",
        "class A, field A.a, field A.b, constructor A.A, method A.m, enum A.E, constant A.E.X,"
        " interface I, method I.i, class R",
    ),
    "a.c": (
        "#define M 1\nstruct s { int *f; };\ntypedef int t;\nstatic int v[2] = {0};\n"
        "char **f(void) { int z; }\nvoid p(void);\n",
        "macro M, struct s, field s.f, type t, variable v, function f, function p",
    ),
    "a.cpp": (
        "namespace n { template <class T> class C { int f; void m(); ~C() {} }; }\n"
        "template <class T> int& C<T>::get() {}\nbool operator<(A a, A b) {}\n",
        "module n, class n.C, field n.C.f, method n.C.m, method n.C.~C, method C.get,"
        " function operator<",
    ),
    "a.cs": (
        "namespace N.M { class C { int f; int P { get; } C() {} int M() => 1; } record R(int X); }",
        "module N.M, class N.M.C, field N.M.C.f, field N.M.C.P, constructor N.M.C.C,"
        " method N.M.C.M, class N.M.R",
    ),
    "a.rb": (
        "module M\n  K = 1\n  class A::C\n    def m?; end\n    def self.s; end\n  end\nend\n",
        "module M, constant M.K, class M.A.C, method M.A.C.m?, method M.A.C.s",
    ),
    "a.php": (
        "<p><?php\nnamespace A\\B;\nconst K = 1;\nfinal class C { private $p; const X = 1;\n"
        "function __construct(private int $q) {} static function m() { $z = 1; } }\n"
        "enum E { case A; }\ninterface I { function i(); }\ntrait T {}\nfunction f() {} ?></p>",
        "constant K, class C, field C.p, constant C.X, constructor C.__construct, field C.q,"
        " method C.m, enum E, constant E.A, interface I, method I.i, class T, function f",
    ),
    "a.kt": (
        "const val K = 1\ntypealias T = Int\nclass C\n@Inject\nconstructor(val x: Int, y: Int) {\n"
        "  constructor() : this(1, 2)\n  init { val z = 1 }\n  companion object { fun c() = 1 }\n"
        "}\nenum class E { A }\ninterface I { fun i() }\nobject O\n"
        "fun <T> List<T>.f() { val dynamic = 1 }\n",
        "variable K, type T, class C, field C.x, constructor C.constructor, method C.c, enum E,"
        " constant E.A, interface I, method I.i, class O, function f",
    ),
    "a.swift": (
        "let k = 1, j = 2\nclass C {\n  var p: Int { let z = 1; return z }\n  init() {}\n"
        "#if DEBUG\n  func m() -> Int { nonisolated(unsafe) let z = 1 }\n#endif\n}\n"
        "enum E { case a, b }\n"
        "protocol P {\n  func f()\n}\nstruct S {}\nextension S { static func == (a: S) {} }\n",
        "variable k, variable j, class C, field C.p, constructor C.init, method C.m, enum E,"
        " constant E.a, constant E.b, interface P, method P.f, struct S, method S.==",
    ),
    "a.sh": (
        "X=1\nexport Y=2\nA=1 run\nfunction f { local z=1; }\ng-h() {\n  for i do :; done\n}\n",
        "variable X, variable Y, function f, function g-h",
    ),
    "a.vue": (
        "<template>\n  <p>é {{ a }}</p>\n</template>\n<!-- <script>let no</script> -->\n"
        '<script setup lang="ts" generic="T extends A<B>">\nconst a = <T>b\n</script>\n'
        "<script>export default { methods: { m() {} } }</script>\n<style>p {}</style>\n",
        "variable a, method m",
    ),
    "a.svelte": (
        '<svelte:head><script>var no</script></svelte:head>\n<script context="module">\n'
        "export function f() {}\n</script>\n<script>export let p; $: q = p</script>{#if p}{/if}\n",
        "function f, variable p",
    ),
    "exported.h": (
        "BEGIN_NAMESPACE\nclass BOX_API Box final : public Base {\n  Q_OBJECT\n public:\n"
        "  BOX_CONSTEXPR Box() : n_(0) {}\n  int Size() const NOEXCEPT;\n public slots:\n"
        "  void Grow(Options o = {});\n private:\n  int n_ GUARDED_BY(mu);\n};\nEND_NAMESPACE\n",
        "class Box, method Box.Box, method Box.Size, method Box.Grow, field Box.n_",
    ),
    "misread.h": ("struct LIB_API Pair { int a; };\n", "struct Pair, field Pair.a"),
    "guarded.h": (
        '#ifndef G\n#define G\n#ifdef __cplusplus\nextern "C" {\n#endif\n'
        "API DWORD WINAPI first(void) __THROW __nonnull ((1));\nEXTERN(char *) second(FILE *f);\n"
        "ZEXTERN int ZEXPORT third OF((int a));\nLUA_API int (fourth) (State *L);\n"
        "#if WIDE\nint fifth(long a) {\n#else\nint fifth(int a) {\n#endif\n}\n"
        "#if 0\nit's {\n#endif\n#ifdef __cplusplus\n}\n#endif\n#endif\n",
        "macro G, function first, function second, function third, function fourth, function fifth",
    ),
    "typedefs.h": (
        "typedef int plain(int);\ntypedef void *(bracketed)(void);\n"
        "typedef void (APIENTRY *pointer)(int);\ntypedef struct tag_st NAME;\n",
        "type plain, type bracketed, type pointer, type NAME",
    ),
    "b.py": ("a, b = 1, 2\nx = y = 3\n", "variable a, variable b, variable x, variable y"),
    "b.ts": (
        "export const { a, b: c } = o;\nit('x', () => { const z = 1; function f() {} });\n"
        "const M = memo(() => { const z = 1; });\nenum E { A = 1 }\n",
        "variable a, variable c, function f, variable M, enum E, constant E.A",
    ),
    "b.go": ("package a\nvar f = func() { var z int }\n", "variable f"),
    "b.rs": ("trait T { type A; }\nimpl dyn T { fn f() {} }", "interface T, type T.A, method T.f"),
    "B.java": ("@interface B { int v(); }", "interface B, method B.v"),
    "b.c": (
        "typedef int (*t)(int);\nint (*v)(int);\nstruct s { int (*f)(void); };\nint m[2][2];\n"
        "typedef int a[3];\n",
        "type t, variable v, struct s, field s.f, variable m, type a",
    ),
    "b.cpp": (
        "int A::n = 1;\ntemplate <class T> concept K = true;\nauto l = [] { int z; };\n",
        "field A.n, type K, variable l",
    ),
    "b.cs": (
        "class C { event A E; public static C operator +(C a, C b) => a; }",
        "class C, field C.E, method C.+",
    ),
    "b.rb": ("def <=>(o); end\nalias :b :a\n", "method <=>, method b"),
}
# What lies between the bars is the whole declaration of `f`.
DECLARATIONS = {
    "a.py": "x = 1  # x\n|# Why.\n@a\n@b(1)\ndef f():\n    'Doc.'\n|\ny = 2\n",
    "b.py": "class C:\n|    # Why.\n    def f(self): ...\n|",
    "c.py": "#!/bin/python\n|def f(): ...|",
    "a.ts": "// Licence.\n\n|/** Doc. */\nexport const f = () => {};\n|let y;\n",
    "b.ts": "class C {\n|  /** Doc. */\n  @a()\n  f() {}\n|}\n",
    "c.js": "class C { a() {} |f() {}| }\n",
    "a.go": "package a\n\n|// f is.\n// More.\ntype f struct{}\n|",
    "a.rs": "//! Crate.\n|/// Doc.\n#[inline]\npub fn f() {}\n|",
    "A.java": "class A {\n|  /** Doc. */\n  @Override\n  void f() {}\n|}\n",
    "a.c": "|/* Doc. */\n#define f(x) x\n|int y;\n",
    "a.cpp": "|// Doc.\ntemplate <class T>\nstruct f {};\n|",
    "a.cs": "class C {\n|  /// Doc.\n  [A]\n  void f() {}\n|}\n",
    "a.rb": "class C\n|  # Doc é.\n  def f\n  end\n|end\n",
    "b.rb": "class C\n|  # Doc.\n  private def f\n  end\n|end\n",
    "b.c": "|/* Doc. */\ntypedef struct f {\n  int a;\n} t;\n|",
    "a.php": "<?php\nclass C {\n|  /** Doc. */\n  #[A]\n  public function f() {}\n|}\n",
    "a.kt": "class C {\n|  /** Doc. */\n  @A\n  fun f() {}\n|}\n",
    "a.swift": "class C {\n|  /// Doc.\n  @objc\n  func f() {}\n|}\n",
    "a.sh": "#!/bin/sh\n|# Doc.\nf() {\n  :\n}\n|",
    "a.vue": "<p>é</p>\n<script>\n|// Doc.\nfunction f() {}\n|</script>\n",
    "a.h": "BEGIN_DECLS\n|/* Doc. */\nLIB_AVAILABLE_IN_2\nAPI int f(void) __THROW;\n|END_DECLS\n",
    "b.cpp": "class C {\n|  friend bool\n  f(C);\n|};\n",
}


def test_every_language_has_an_example():
    assert set(map(language_of, OUTLINES)) == set(LANGUAGES)


@pytest.mark.parametrize("name", OUTLINES)
def test_an_outline(project, ws, name):
    project.write({name: OUTLINES[name][0]})
    found = ws.code.symbols(name)
    listed = ", ".join(f"{each.kind} {each.qualified_name}" for each in found.symbols)
    assert (listed, found.warnings) == (OUTLINES[name][1], ())


@pytest.mark.parametrize("name", DECLARATIONS)
def test_a_declaration_comes_with_its_decorators_and_comment(project, ws, name):
    before, wanted, _ = parts = DECLARATIONS[name].split("|")
    project.write({name: "".join(parts).replace("\n", "\r\n").encode("utf-16")})
    found, first = ws.code.read_symbol(name, "f"), before.count("\n") + 1
    assert (found.content, found.hash) == (wanted, ws.files.read(name).hash)
    assert (found.start_line, found.end_line) == (first, first + wanted.strip().count("\n"))


def test_a_name_is_never_guessed(project, tools):
    project.write({"a.py": "class A:\n    def f(): 1\nclass B:\n    def f(): 2\n    def f(): 3\n"})
    error = tools.error("read_symbol", path="a.py", symbol="f")
    assert (error.code, [c["line"] for c in error.detail["candidates"]]) == (
        "AMBIGUOUS_SYMBOL",
        [2, 4, 5],
    )
    assert tools.ok("read_symbol", file="a.py", symbol="A::f")["startLine"] == 2
    assert (
        tools.ok("read_symbol", file="a.py", symbol="B.f", line=5)["content"] == "    def f(): 3\n"
    )
    assert (
        "It is at line 2" in tools.error("read_symbol", file="a.py", symbol="A.f", line=4).message
    )
    assert "mean A.f" in tools.error("read_symbol", file="a.py", symbol="A.ff").message


def test_a_long_declaration_comes_in_pages(project, tools):
    project.write({"a.py": (text := "def f():\n" + "    x = 'é'\n" * 300)})
    pages = list(tools.pages("read_symbol", file="a.py", symbol="f", maxBytes=2000))
    assert (len(pages) > 2, "".join(page.data["content"] for page in pages)) == (True, text)


def test_a_query_puts_whole_names_first(project, ws):
    project.write({"a.py": "def unparse(): 1\ndef parser(): 1\n", "d/b.go": "func Parse() {}\n"})
    project.write({"z.py": "class K:\n    def parse(): 1\n", ".env.py": "def parse(): 1\n"})
    names = [each.qualified_name for each in ws.code.symbols(query="parse").symbols]
    assert names == ["K.parse", "Parse", "parser", "unparse"]
    assert [each.path for each in ws.code.symbols(query="k.pa").symbols] == ["z.py"]
    assert [each.name for each in ws.code.symbols("d").symbols] == ["Parse"]


def test_only_new_content_is_parsed_also_by_another_process(project, ws):
    project.write({f"{name}.py": f"{name} = 1\n" for name in "abc"})
    assert (len(ws.code.symbols().symbols), ws.code.index.parses) == (3, 3)
    project.write({"a.py": "z = 1\n"})
    (project.root / "b.py").rename(project.root / "d.py")
    (project.root / "c.py").unlink()
    other = project.open()
    for each, parses in ((ws, 4), (other, 0)):
        found = [(symbol.path, symbol.name) for symbol in each.code.symbols().symbols]
        assert (found, each.code.index.parses) == ([("a.py", "z"), ("d.py", "b")], parses)


def test_odd_files_are_named_and_the_rest_is_found(project):
    project.write({"ok.py": "def f(): 1\n", "big.py": "#" * 999, "bin.ts": b"\0\1", "a.txt": ""})
    project.write({"bad.py": "def g(): 1\n\n)))\n"})
    code = project.open(limits={"source_bytes": 100}).code
    found = code.symbols()
    assert [each.name for each in found.symbols] == ["g", "f"]
    assert "big.py (past the limit sourceBytes), bin.ts (not text)" in found.warnings[0]
    assert "bad.py" in found.warnings[1]
    for name, error in [
        ("big.py", "FILE_TOO_LARGE"),
        ("a.txt", "NOT_SUPPORTED"),
        ("o.py", "NOT_FOUND"),
    ]:
        with refused(error):
            code.symbols(name)


def test_deep_nesting_does_not_make_names_ever_longer(project, ws):
    project.write({"a.js": "function f(){" * 1000 + "}" * 1000})
    lengths = [len(each.qualified_name) for each in ws.code.symbols("a.js").symbols]
    assert (len(lengths), max(lengths) < 400) == (1000, True)


def test_arguments_of_the_wrong_type_are_refused(project, ws):
    project.write({"a.py": "def f(): 1\n"})
    code, known = ws.code, ws.files.read("a.py").hash
    for method, *arguments in [
        (code.symbols, None, 3),
        (code.read_symbol, "a.py", None),
        (code.references, "a.py", None, "1", 5),
        (code.analyze_impact, None),
        (code.context_for_task, None),
        (code.preview_rename, "a.py", None, "f"),
        (code.preview_refactor, "a.py", "f", "replace_body", "'\ud800'", known),
    ]:
        with refused("INVALID_INPUT"):
            method(*arguments)
    assert code.analyze_impact(Path("a.py")).dependents == ()


def test_parsing_and_indexing_stop_on_time(project):
    project.write({"slow.ts": "let a = [1, 2];\n" * 100_000, "a.py": "a = 1\n"})
    code = project.open(limits={"parse_ms": 20}).code
    assert "2 files to go" in code.symbols(seconds=0).warnings[0]
    assert "slow.ts (past the limit parseMs)" in code.symbols().warnings[0]


def test_any_edit_that_brings_in_a_syntax_error_is_warned_of(project, tools, ws):
    project.write({"a.py": "def f():\n    x = 1\n    return x\n", "old.ts": "let = ;\nlet b;\n"})
    edit = {"path": "a.py", "find": "    return x", "dryRun": True}
    for broken in ("    return (x", "  return x", "\treturn x"):
        assert (
            "syntax error at line 3" in tools.call("edit_file", **edit, replace=broken).warnings[0]
        )
    assert not tools.call("edit_file", path="old.ts", find="b", replace="c").warnings
    assert "b.rs now has a syntax error" in ws.changes.make([Write("b.rs", "fn {")]).warnings[0]


def test_checking_python_on_several_threads_leaves_the_callers_warnings_on():
    check, before, pace = (
        language_of("a.py").stricter_check,
        warnings.filters[:],
        sys.getswitchinterval(),
    )
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert set(threads.map(check, ["x = '\\d'\n" * 20] * 400)) == {None}
    finally:
        sys.setswitchinterval(pace)
    assert warnings.filters == before
