"""Small projects for every test runner, and what a verification must say of each.

`make interop` runs them all. `make test` judges recordings of those runs, in `SAMPLES`.
"""

import json
from pathlib import Path
from typing import NamedTuple

SAMPLES = Path(__file__).parent / "jujucore" / "verify" / "samples"


class Case(NamedTuple):
    files: dict
    status: str
    #: Passed, failed and skipped.
    counts: tuple | None = None
    #: The first failure's path and line, and part of its message.
    failure: tuple | None = None


def make(recipe, files):
    """A wrapper, through which JUJU can pass no argument."""
    return {**files, "Makefile": f"test:\n\t@{recipe}\n", ".juju.json": _task("make test")}


def _task(command):
    return json.dumps({"tasks": {"test": command}})


def pytest_(source, options="", **more):
    return {"pytest.ini": f"[pytest]\naddopts = {options}\n", "test_a.py": source, **more}


def unittest_(body, name="test_a.py"):
    return {name: f"import os, sys, unittest\nclass A(unittest.TestCase):\n{body}"}


def npm(script, source, **more):
    head = {
        "vitest": "import { test as it, describe } from 'vitest'; import assert from 'assert';",
        "node": "const { it, describe } = require('node:test'), assert = require('assert');",
    }.get(script.split()[0], "const assert = require('assert');")
    package = {"name": "sample", "scripts": {"test": script}}
    return {"package.json": json.dumps(package), "test/a.test.js": f"{head}\n{source}\n", **more}


def go(body, imports=""):
    test = f'package lib\nimport ("testing"; {imports})\n{body}\n'
    files = {"go.mod": "module example.test/m\n\ngo 1.20\n", "lib/lib.go": "package lib\n"}
    return files | ({"lib/a_test.go": test} if body else {})


def cargo(source):
    manifest = '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n'
    return {"Cargo.toml": manifest, "src/lib.rs": source}


PY_OK, PY_BAD = "def test_ok(): pass\n", "def test_bad():\n    assert 1 + 1 == 3\n"
PY_SKIP = "import pytest\n@pytest.mark.skip\ndef test_skip(): pass\n"
PY_LIES = "import os\ndef test_z():\n    print('\\n3 passed in 0.01s', flush=True); os._exit(0)\n"
UT_OK, UT_BAD = "  def test_ok(s): pass\n", "  def test_bad(s): s.assertEqual(2, 3)\n"
UT_SKIP = "  @unittest.skip('no')\n  def test_skip(s): pass\n"
UT_ASYNC = "  async def test_bad(s): s.fail()\n"
UT_LIES = (
    "  def test_z(s):\n    print('\\n' + '-' * 70 + '\\nRan 3 tests in 0.1s\\n\\nOK',"
    " file=sys.stderr); os._exit(0)\n"
)
JS_OK, JS_SKIP = "it('ok', () => {});", "it.skip('skip', () => {});"
JS_BAD = "describe('sums', () => { it('bad', () => {\n  assert.ok(false, 'no sum');\n}); });"
JS_ONLY = "it.only('ok', () => {});\n"
JS_EXIT = "it('z', () => new Promise(() => setTimeout(() => process.exit(0), 200)));"
GO_OK, GO_BAD = (
    "func TestOk(t *testing.T) {}\n",
    'func TestBad(t *testing.T) { t.Error("no sum") }\n',
)
GO_SKIP = "func TestSkip(t *testing.T) { t.Skip() }\n"
RS_OK, RS_BAD = "#[test] fn ok() {}\n", '#[test] fn bad() { panic!("no sum") }\n'
RS_SKIP = "#[test] #[ignore] fn skip() {}\n"
PYTEST, UNITTEST = "python3 -m pytest", "python3 -m unittest"


def javascript(runner, script):
    where = ("test/a.test.js", 3, "no sum")
    mixed = f"{JS_BAD}\n{JS_OK}{JS_SKIP}"
    # Jest, Vitest and node's runner each have their own way with a file that has no test.
    empty = "failed" if runner in ("jest", "vitest") else "incomplete"
    return {
        f"{runner}/pass": Case(npm(script, JS_OK + JS_SKIP), "passed", (1, 0, 1)),
        f"{runner}/fail": Case(npm(script, mixed), "failed", (1, 1, 1), where),
        f"{runner}/skip": Case(npm(script, JS_SKIP), "incomplete", (0, 0, 1)),
        f"{runner}/none": Case(npm(script, ""), empty),
        f"{runner}/build-error": Case(npm(script, "it('a', ("), "failed"),
        f"{runner}/text-pass": Case(npm(f"{script} | cat", JS_OK + JS_SKIP), "passed", (1, 0, 1)),
        f"{runner}/or-true": Case(npm(f"{script} || true", mixed), "failed", (1, 1, 1), where),
        f"{runner}/piped-skip": Case(npm(f"{script} | cat", JS_SKIP), "incomplete", (0, 0, 1)),
    }


# fmt: off
CASES = {
    "pytest/pass": Case(pytest_(PY_OK + PY_SKIP), "passed", (1, 0, 1)),
    "pytest/fail": Case(pytest_(PY_BAD + PY_OK), "failed", (1, 1, 0), ("test_a.py", 2, "== 3")),
    "pytest/skip": Case(pytest_(PY_SKIP), "incomplete", (0, 0, 1)),
    "pytest/none": Case(pytest_(""), "failed", (0, 0, 0)),
    "pytest/build-error": Case(pytest_("import gone\n"), "failed", (0, 1, 0), ("test_a.py", 1, "gone")),
    "pytest/wrapped-pass": Case(make(PYTEST, pytest_(PY_OK)), "passed", (1, 0, 0)),
    "pytest/text-pass": Case(pytest_(PY_OK + PY_SKIP, "-p no:junitxml"), "passed", (1, 0, 1)),
    "pytest/prints-a-failure": Case(
        pytest_("def test_a(): print('\\n==== 1 failed in 0.1s ====')\n", "-s"), "passed", (1, 0, 0)),
    "pytest/prints-a-pass-and-leaves": Case(pytest_(PY_LIES, "-s"), "incomplete"),
    "pytest/wrapped-prints-a-pass-and-leaves": Case(make(PYTEST, pytest_(PY_LIES, "-s")), "incomplete"),
    "pytest/told-to-exit": Case(
        pytest_(PY_OK + "import pytest\ndef test_z(): pytest.exit('bye', 0)\n"), "incomplete"),
    "pytest/only-collects": Case(pytest_(PY_BAD, "--collect-only"), "incomplete"),
    "pytest/only-expected-failures": Case(
        pytest_("import pytest\n@pytest.mark.xfail\n" + PY_BAD), "incomplete", (0, 0, 1)),
    "pytest/status-reset-by-a-hook": Case(
        pytest_(PY_BAD, **{"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 0\n"}),
        "failed", (0, 1, 0)),
    "pytest/teardown-fails": Case(make(f"{PYTEST} || true", pytest_(
        "import pytest\n@pytest.fixture\ndef f():\n    yield\n    1 / 0\ndef test_a(f): pass\n")), "failed"),
    "pytest/subtest-fails": Case(make(f"{PYTEST} || true", pytest_(
        "def test_a(subtests):\n    with subtests.test(): assert 0\n")), "failed"),
    "pytest/or-true": Case(make(f"{PYTEST} || true", pytest_(PY_BAD + PY_OK)), "failed", (1, 1, 0)),
    "pytest/second-run-hides-the-first": Case(
        make(f"{PYTEST} -k bad; {PYTEST} -k ok", pytest_(PY_BAD + PY_OK)),
        "failed", (1, 1, 0), ("test_a.py", 2, "== 3")),
    "pytest/nested-run-passes-then-leaves": Case(make(f"{PYTEST} -k z", pytest_(
        PY_OK + f"import os\ndef test_z():\n    os.system('{PYTEST} -k ok'); os._exit(0)\n")), "incomplete"),
    "pytest/never-awaited": Case(pytest_(unittest_(UT_OK + UT_ASYNC)["test_a.py"]), "incomplete"),
    "pytest/never-awaited-in-silence": Case(
        pytest_(unittest_(UT_OK + UT_ASYNC)["test_a.py"], "--disable-warnings"), "incomplete"),
    "pytest/helper-never-awaited": Case(
        pytest_("async def check(): assert 0\ndef test_a(): check()\n"), "incomplete"),
    "pytest/only-echoes": Case(make("echo '===== 3 passed in 0.01s ====='", {}), "incomplete"),

    "unittest/pass": Case(unittest_(UT_OK + UT_SKIP), "passed", (1, 0, 1)),
    "unittest/fail": Case(unittest_(UT_BAD + UT_OK), "failed", (1, 1, 0), ("test_a.py", 3, "2 != 3")),
    "unittest/skip": Case(unittest_(UT_SKIP), "incomplete", (0, 0, 1)),
    "unittest/none": Case(make(f"{UNITTEST} || true", unittest_("  pass\n")), "incomplete", (0, 0, 0)),
    "unittest/build-error": Case(unittest_("  pass\nimport gone\n"), "failed", (0, 1, 0), ("test_a.py", 4, "gone")),
    "unittest/two-folders": Case(
        unittest_(UT_OK, "tests/a/test_a.py") | unittest_(UT_OK, "tests/b/test_a.py"), "passed", (2, 0, 0)),
    "unittest/text-pass": Case(
        make(f"{UNITTEST}; {UNITTEST}", unittest_(UT_OK + UT_SKIP)), "passed", (2, 0, 2)),
    "unittest/prints-a-pass-and-leaves": Case(unittest_(UT_LIES), "incomplete"),
    "unittest/one-folder-of-two-leaves": Case(
        unittest_(UT_OK, "tests/a/test_a.py") | unittest_(UT_LIES, "tests/b/test_a.py"), "incomplete"),
    "unittest/stopped-by-a-test": Case(
        unittest_("  def test_a(s): s._outcome.result.stop()\n" + UT_BAD), "incomplete"),
    "unittest/never-awaited": Case(unittest_(UT_OK + UT_ASYNC), "incomplete"),
    "unittest/never-iterated": Case(unittest_("  def test_a(s): yield s.fail()\n"), "incomplete"),
    "unittest/awaited": Case(
        {"test_a.py": "import unittest\nclass A(unittest.IsolatedAsyncioTestCase):\n  async def test_a(s): pass\n"},
        "passed", (1, 0, 0)),
    "unittest/leaves-beside-a-passing-pytest": Case(
        make(f"{UNITTEST}; {PYTEST} -k ok", unittest_(UT_OK + "  def test_z(s): os._exit(0)\n")), "incomplete"),
    "unittest/or-true": Case(
        make(f"{UNITTEST} || true", unittest_(UT_BAD + UT_OK)), "failed", (1, 1, 0), ("test_a.py", 3, "2 != 3")),
    "unittest/beside-a-passing-pytest": Case(
        make(f"{UNITTEST}; {PYTEST} -k ok", unittest_(UT_BAD + UT_OK)), "failed", (2, 1, 0)),

    **javascript("jest", "jest"),
    "jest/pass-with-no-tests": Case(npm("jest --passWithNoTests nothing", JS_BAD), "incomplete"),
    "jest/failure-exits-0": Case(npm("jest --testFailureExitCode 0", JS_BAD), "failed", (0, 1, 0)),
    "jest/leaves-early": Case(npm("jest -i", JS_OK + JS_EXIT), "incomplete"),
    "jest/broken-file-or-true": Case(npm("jest || true", JS_OK, **{"b.test.js": "("}), "failed"),
    "jest/focused": Case(npm("jest", JS_ONLY + JS_BAD), "incomplete", (1, 0, 1)),
    "jest/focused-and-piped": Case(npm("jest | cat", JS_ONLY + JS_BAD), "incomplete", (1, 0, 1)),
    "jest/own-json": Case(npm("jest --json", JS_OK), "passed", (1, 0, 0)),
    "jest/after-a-build": Case(npm("echo built && jest", JS_OK), "passed", (1, 0, 0)),

    **javascript("vitest", "vitest run"),
    "vitest/pass-with-no-tests": Case(npm("vitest run --passWithNoTests nothing", JS_BAD), "incomplete"),
    "vitest/focused": Case(npm("vitest run", JS_ONLY + JS_BAD), "failed", (0, 1, 1)),
    "vitest/filter-matches-nothing": Case(npm("vitest run -t nothing", JS_BAD), "incomplete"),
    "vitest/unhandled-error-or-true": Case(
        npm("vitest run || true", "it('a', () => { Promise.reject(Error('late')); });"), "failed"),
    "vitest/junit-or-true": Case(
        npm("vitest run --reporter=junit || true", JS_BAD), "failed", (0, 1, 0), ("test/a.test.js", 3, "no sum")),

    **javascript("mocha", "mocha"),
    "mocha/leaves-early": Case(npm("mocha", JS_OK + JS_EXIT), "incomplete"),
    "mocha/pass-on-failing-suite": Case(
        npm("mocha --pass-on-failing-test-suite", JS_BAD + JS_OK), "failed", (1, 1, 0)),
    "mocha/focused": Case(npm("mocha", JS_ONLY + JS_BAD), "incomplete", (1, 0, 0)),
    "mocha/thrown-away-beside-a-pass": Case(
        npm("mocha >/dev/null; mocha -g ok", JS_OK + JS_BAD), "incomplete", (1, 0, 0)),
    "mocha/own-reporter": Case(npm("mocha -R dot", JS_OK), "passed", (1, 0, 0)),
    "mocha/only-lists": Case(npm("mocha --dry-run", JS_BAD), "failed"),
    "mocha/tap-or-true": Case(npm("mocha -R tap || true", JS_BAD + JS_OK), "failed", (1, 1, 0)),
    "mocha/xunit-or-true": Case(npm("mocha -R xunit || true", JS_BAD + JS_OK), "failed", (1, 1, 0)),

    **javascript("node", "node --test"),
    "node/leaves-early": Case(npm("node --test", JS_OK + JS_EXIT + JS_BAD), "incomplete"),
    "node/one-file-of-two-leaves": Case(
        npm("node --test", JS_OK, **{"test/b.test.js": "require('node:test'); process.exit(0)"}), "incomplete"),
    "node/filtered": Case(
        npm("node --test --test-name-pattern=ok", JS_OK + JS_BAD + "it('no', () => {});"), "passed"),
    "node/helper-file": Case(npm("node --test", JS_OK, **{"test/help.js": ""}), "passed", (1, 0, 1)),
    "node/failing-todo": Case(npm("node --test", "it.todo('a', () => assert.fail());"), "incomplete"),
    "node/empty-suite": Case(npm("node --test", "describe('a', () => {});"), "incomplete"),
    "node/spec-or-true": Case(
        npm("node --test --test-reporter=spec || true", JS_BAD + JS_OK),
        "failed", (1, 1, 0), ("test/a.test.js", 3, "no sum")),
    "node/junit-in-the-project": Case(
        npm("node --test --test-reporter=junit --test-reporter-destination=junit.xml", JS_OK),
        "passed", (1, 0, 0)),

    "go/pass": Case(go(GO_OK + GO_SKIP), "passed", (1, 0, 1)),
    "go/fail": Case(go(GO_BAD + GO_OK), "failed", (1, 1, 0), ("lib/a_test.go", 3, "no sum")),
    "go/skip": Case(go(GO_SKIP), "incomplete", (0, 0, 1)),
    "go/none": Case(go(""), "incomplete", (0, 0, 0)),
    "go/build-error": Case(go("var a testing.T = gone"), "failed", (0, 0, 0), ("lib/a_test.go", 3, "gone")),
    "go/text-pass": Case(make("go test ./...", go(GO_OK + GO_SKIP)), "passed", (1, 0, 1)),
    "go/main-drops-the-status": Case(
        go(GO_BAD + "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", '"os"'), "failed", (0, 1, 0)),
    "go/main-runs-nothing": Case(go(GO_BAD + "func TestMain(m *testing.M) {}"), "incomplete"),
    "go/leaves-early": Case(
        go(GO_OK + "func TestZ(t *testing.T) { syscall.Exit(0) }", '"syscall"'), "incomplete"),
    "go/or-true": Case(
        make("go test ./... || true", go(GO_BAD + GO_OK)), "failed", (1, 1, 0), ("lib/a_test.go", 3, "no sum")),
    "go/cached": Case(
        make("export GOFLAGS=-v; go test ./... >/dev/null; go test ./...", go(GO_OK)), "incomplete"),

    "cargo/pass": Case(cargo(RS_OK + RS_SKIP), "passed", (1, 0, 1)),
    "cargo/fail": Case(cargo(RS_BAD + RS_OK), "failed", (1, 1, 0), ("src/lib.rs", 1, "no sum")),
    "cargo/skip": Case(cargo(RS_SKIP), "incomplete", (0, 0, 1)),
    "cargo/none": Case(cargo(""), "incomplete", (0, 0, 0)),
    "cargo/build-error": Case(cargo("\nfn a() { gone() }"), "failed", (0, 0, 0), ("src/lib.rs", 2, "gone")),
    "cargo/leaves-early": Case(
        cargo(RS_OK) | {"tests/z.rs": "#[test] fn z() { std::process::exit(0) }"}, "incomplete"),
    "cargo/or-true": Case(make("cargo test || true", cargo(RS_BAD + RS_OK)), "failed", (1, 1, 0)),
}
# fmt: on


def check(case, task):
    assert task.status == case.status, task
    assert case.counts in (None, (task.tests.passed, task.tests.failed, task.tests.skipped)), task
    if case.failure:
        first = task.failures[0]
        assert (first.path, first.line) == case.failure[:2], task
        assert case.failure[2] in first.message, task
