import re

from tests.support import refused

# A method `f` between two others. `|` marks its lines' indentation, with OLD as its body.
FILES = {
    "a.py": "class C:\n    def f(self):  # Stays.\n|OLD\n\n    def g(self): ...\n",
    "a.ts": "class C {\n  f() {\n|OLD\n  }\n  g() {}\n}\n",
    "a.tsx": "const f = () => {\n|OLD\n};\nfunction g() {}\n",
    "a.js": "function f() {\n|OLD\n}\nfunction g() {}\n",
    "a.go": "package a\nfunc f() {\n|OLD\n}\nfunc g() {}\n",
    "a.rs": "impl C {\n  fn f() {\n|OLD\n  }\n  fn g() {}\n}\n",
    "A.java": "class C {\n  void f() {\n|OLD\n  }\n  void g() {}\n}\n",
    "a.c": "void f(void)\n{\n|OLD\n}\nvoid g(void) {}\n",
    "a.cpp": "class C {\n  void f() {\n|OLD\n  }\n  void g() {}\n};\n",
    "a.cs": "class C {\n  void f()\n  {\n|OLD\n  }\n  void g() {}\n}\n",
    "a.php": "<?php\nclass C {\n  function f() {\n|OLD\n  }\n  function g() {}\n}\n",
    "a.kt": "class C {\n  fun f() {\n|OLD\n  }\n  fun g() {}\n}\n",
    "a.swift": "class C {\n  func f() {\n|OLD\n  }\n  func g() {}\n}\n",
    "a.vue": "<p>é</p>\n<script>\nfunction f() {\n|OLD\n}\nfunction g() {}\n</script>\n",
    "a.h": "class API C {\n  API void f() {\n|OLD\n  }\n  void g() {}\n};\n",
    "a.rb": "class C\n  def f(a) # Stays.\n|OLD\n  end\n  def g; end\nend\n",
}
ESCAPES = {
    "a.py": "        a()\n    def h(self):\n        b()",
    "a.ts": "a(); } h() { b();",
    "a.tsx": "a(); }; const h = () => { b();",
    "a.js": "a(); } function h() { b();",
    "a.go": "a()\n}\nfunc h() {\nb()",
    "a.rs": "a(); } fn h() { b();",
    "a.php": "a(); } function h() { b();",
    "a.kt": "a()\n}\nfun h() {\nb()",
    "a.swift": "a()\n}\nfunc h() {\nb()",
    "a.vue": "a(); } function h() { b();",
    "a.rb": "a()\nend\ndef h\nb()",
}


def source(name, *lines):
    return FILES[name].replace("|OLD", "\n".join(f"        {line}" for line in lines))


def refactor(project, ws, name, operation, body, symbol="f"):
    plan = ws.code.preview_refactor(name, symbol, operation, body, ws.files.read(name).hash)
    ws.changes.apply(plan)
    return project.files()[name].decode()


def test_a_body_is_replaced_at_its_indentation(project, ws, subtests):
    for name in FILES:
        with subtests.test(name):
            wanted = "\ufeff" + source(name, "a();", "b();").replace("\n", "\r\n")
            for body in ("a();\nb();", "\n  a();\n  b();"):
                project.write({name: "\ufeff" + source(name, "é();").replace("\n", "\r\n")})
                assert refactor(project, ws, name, "replace_body", body) == wanted


def test_a_body_may_neither_escape_nor_break_the_file(project, ws, subtests):
    for name in FILES:
        with subtests.test(name):
            project.write({name: source(name, "old();")})
            with refused("INVALID_INPUT", "change the code around"):
                refactor(
                    project, ws, name, "replace_body", ESCAPES.get(name, "a(); } void h() { b();")
                )
            with refused("INVALID_INPUT", "would have"):
                refactor(project, ws, name, "replace_body", "a(;")


def test_what_read_symbol_gives_goes_back_unchanged_and_can_stand_beside(project, ws, subtests):
    for name in FILES:
        with subtests.test(name):
            project.write({name: (text := source(name, "old();"))})
            content = ws.code.read_symbol(name, "f").content
            assert refactor(project, ws, name, "replace_symbol", content) == text
            for operation, twin in (("insert_before", "e"), ("insert_after", "h")):
                renamed = re.sub(r"\bf\b", twin, content)
                refactor(project, ws, name, operation, renamed)
                assert ws.code.read_symbol(name, twin).content == renamed
            assert [s.name for s in ws.code.symbols(name).symbols if s.name != "C"] == list("efhg")


SMALL_CASES = [
    ("a.py", "def f(): 1\n", "replace_body", "return 2", "def f():\n    return 2\n"),
    ("a.py", "def f(): 1\n", "insert_before", "@cache", "@cache\ndef f(): 1\n"),
    ("a.py", "f = 1  # One.\n", "insert_after", "g = 2", "f = 1  # One.\ng = 2\n"),
    (
        "a.py",
        "def f(): 1",
        "replace_body",
        "'a\\\nb'\nx = '''\n1'''",
        "def f():\n    'a\\\n    b'\n    x = '''\n1'''",
    ),
    (
        "a.js",
        "function f() {}",
        "replace_body",
        "x = `\n1`;",
        "function f() {\n    x = `\n1`;\n}",
    ),
    (
        "a.js",
        "o = {\n  f() {},\n}",
        "insert_before",
        "g() {}",
        "o = {\n  g() {},\n  f() {},\n}",
    ),
    ("a.js", "o = {\n  f() {}\n}", "insert_after", "g() {}", "o = {\n  f() {},\n  g() {}\n}"),
    ("a.js", "o = {\n  f() {},\n}", "replace_symbol", "g() {},", "o = {\n  g() {},\n}"),
    (
        "a.js",
        "class C {\n  f() {}\n}",
        "replace_symbol",
        "f() {\n    a();\n  }",
        "class C {\n  f() {\n    a();\n  }\n}",
    ),
    (
        "a.py",
        "class C:\n  def f(): 1\n",
        "replace_symbol",
        "@d\n  def f():\n    2",
        "class C:\n  @d\n  def f():\n    2\n",
    ),
    ("a.py", "def f(): 1\n", "replace_symbol", "def f[T](): 1", "def f[T](): 1\n"),
    ("a.py", "f = 1\n", "replace_symbol", 'f = f"{a["b"]}"', 'f = f"{a["b"]}"\n'),
    (
        "a.c",
        "typedef struct {} f;",
        "replace_body",
        "int a;",
        "typedef struct {\n    int a;\n} f;",
    ),
    ("a.rb", "def f\nend\n", "replace_body", "1", "def f\n    1\nend\n"),
    ("a.rs", "enum E {\n  f,\n}", "insert_after", "g,", "enum E {\n  f,\n  g,\n}"),
    (
        "a.ts",
        "let a = (1 2);\nfunction f() {}",
        "replace_body",
        "",
        "let a = (1 2);\nfunction f() {\n}",
    ),
]


def test_small_cases(project, ws, subtests):
    for name, before, operation, body, after in SMALL_CASES:
        with subtests.test(name, operation=operation, body=body):
            project.write({name: before})
            assert refactor(project, ws, name, operation, body) == after


REFUSALS = [
    ("a.ts", "const f = () => 1;", "replace_body", "2"),
    ("a.ts", "const f = () => ({ a: 1 });", "replace_body", "b: 2"),
    ("a.ts", "class C {\n  f() {}\n}", "replace_symbol", "f() {} } class D { g() {}"),
    ("a.ts", "class C {\n  f() {}\n}", "insert_after", "} class D {"),
    ("a.py", "class C:\n    def f(): 1\n    x = 1\n", "insert_after", "  y = 1\nclass D:"),
    ("a.py", "def f(): 1\n", "replace_body", ""),
    ("a.py", "def f(): 1\n", "replace_body", "x = 1\n    y = 2"),
    ("a.py", "def f(): 1\n", "replace_body", "try:\n    x"),
    ("a.py", "def f(): 1\n", "replace_body", "x =\ny"),
    ("a.py", "def f(): 1\n", "replace_body", "g(a=1, 2)"),
    ("a.js", "function f() {} function g() {}", "replace_symbol", "function f() {} //"),
    ("a.ts", "function f() { (3 4) }", "replace_body", "(5 6)"),
    ("a.py", "def f(): 1\n", "insert_after", " "),
    ("a.py", "def f(): 1\n", "rewrite", "1"),
]


def test_refusals(project, ws, subtests):
    for name, text, operation, body in REFUSALS:
        with subtests.test(name, operation=operation, body=body):
            project.write({name: text})
            with refused("INVALID_INPUT"):
                refactor(project, ws, name, operation, body)


def test_the_hash_must_hold_and_the_plan_is_an_ordinary_one(project, tools):
    project.write({"a.py": "def f(): 1\n"})
    asked = {"file": "a.py", "symbol": "f", "operation": "replace_body", "body": "2"}
    assert tools.error("preview_refactor", **asked, expectedHash="sha256:0").code == "FILE_CHANGED"
    known = tools.ok("read_symbol", file="a.py", symbol="f")["hash"]
    plan = tools.ok("preview_refactor", **asked, expectedHash=known)
    assert project.files() == {"a.py": b"def f(): 1\n"}
    made = tools.ok("apply_changes", planId=plan["planId"], planHash=plan["planHash"])
    tools.ok("rollback_changes", changesetId=made["changesetId"])
    assert project.files() == {"a.py": b"def f(): 1\n"}
