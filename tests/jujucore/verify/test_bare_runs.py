"""A run that names no task covers every project once, and names whatever it leaves out."""

import json
import sys
from pathlib import Path

import pytest

from jujucore import ReplaceExact, Toolbox
from tests.runs import PY_BAD, PY_OK, UT_OK, pytest_, unittest_
from tests.support import Tools, needs

pytestmark = pytest.mark.programs

OK, BAD = "printf '1..1\\nok 1\\n'", "printf '1..1\\nnot ok 1\\n'"
PYTHON = pytest_(PY_OK)
CRATE = '[package]\nname = "a"\n'


def package(script=None, folder=".", **fields):
    manifest = {"scripts": {"test": script} if script else {}, **fields}
    tests = {} if fields.get("workspaces") else {f"{folder}/a.test.js": ""}
    return {f"{folder}/package.json": json.dumps(manifest), **tests}


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def makefile(recipe, folder="."):
    return {f"{folder}/Makefile": f".PHONY: test\ntest:\n\t@{recipe}\n"}


def chosen(ws, **options):
    return [task.task_id for task in ws.verify.plan(**options).tasks]


MEMBERS = package("jest", "p/a", name="a") | package("jest", "p/b", name="b")
WEB = package("jest", "web")
# fmt: off
LAYOUTS = {
    "two languages": (PYTHON | WEB, "python:pytest npm:test@web"),
    "a deep project": (PYTHON | package("jest", "a/b/c/d/e"), "python:pytest npm:test@a/b/c/d/e"),
    "the owner's task": (
        PYTHON | WEB | {".juju.json": '{"tasks": {"test": "pytest"}}'},
        "project:test npm:test@web"),
    "make runs pytest": (
        PYTHON | makefile("python -m pytest -q $(ARGS)"), "make:test"),
    "make runs a script": (
        PYTHON | makefile("sh t.sh") | {"t.sh": "set -e\npytest\n"}, "make:test"),
    "make runs other things": (
        PYTHON | makefile("./check"), "make:test python:pytest"),
    "make runs some tests": (
        PYTHON | makefile("pytest -k fast"), "make:test python:pytest"),
    "make computes which": (
        PYTHON | makefile("pytest $(shell cat x)"), "make:test python:pytest"),
    "make may run pytest": (PYTHON | makefile("[ -e x ] && pytest"), "make:test python:pytest"),
    "make sets options": (
        PYTHON | makefile("PYTEST_ADDOPTS='-k a' pytest"), "make:test python:pytest"),
    "make runs one file": (
        PYTHON | {"test_b.py": ""} | makefile("pytest test_a.py"), "make:test python:pytest"),
    "make enters a project": (WEB | makefile("cd web && npm test"), "make:test"),
    "make passes it a filter": (
        WEB | makefile("cd web && npm test -- --shard=1/2"), "make:test npm:test@web"),
    "make calls make": (makefile("$(MAKE) -C a test") | makefile(OK, "a"), "make:test"),
    "npm workspaces": (
        MEMBERS | package("npm test --workspaces", workspaces=["p/*"]),
        "npm:test@p/a npm:test@p/b"),
    "a build, then workspaces": (
        MEMBERS | package("tsc -b && pnpm -r test", workspaces=["p/*"]), "npm:test"),
    "turbo, filtered": (
        MEMBERS | package("turbo run test --filter=a", workspaces=["p/*"]),
        "npm:test npm:test@p/a npm:test@p/b"),
    "jest finds the members' tests": (MEMBERS | package("jest", workspaces=["p/*"]), "npm:test"),
    "a package with no tests": (
        PYTHON | {"x/package.json": '{"scripts": {"test": "jest"}}'}, "python:pytest"),
    "a cargo workspace": (
        {"Cargo.toml": '[workspace]\nmembers = ["c/*"]\nexclude = ["c/b"]\n',
         "c/a/Cargo.toml": CRATE, "c/b/Cargo.toml": CRATE}, "cargo:test cargo:test@c/b"),
    "go modules": ({"go.mod": "", "a/go.mod": ""}, "go:test go:test@a"),
    "maven modules": (
        {"pom.xml": "<module>a</module>", "a/pom.xml": "", "b/pom.xml": ""},
        "maven:test maven:test@b"),
    "gradle modules": (
        {"settings.gradle": "include ':a'", "a/build.gradle": "", "b/build.gradle": ""},
        "gradle:test gradle:test@b"),
    "pytest lists a project": (
        {"pytest.ini": "[pytest]\ntestpaths = a\n"} | under("a", PYTHON), "python:pytest"),
    "pytest passes over one": (
        {"pytest.ini": "[pytest]\ntestpaths = tests\n", "tests/test_a.py": "", "a/test_a.py": PY_OK,
         "a/requirements.txt": ""}, "python:pytest python:pytest@a"),
    "the tests' own requirements": (
        {"tests/test_a.py": PY_OK, "tests/requirements.txt": "pytest"}, "python:pytest"),
    "fixtures and vendored code": (
        PYTHON | package("jest", "tests/fixtures/a") | package("jest", "vendor/b"),
        "python:pytest"),
}
# fmt: on


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_project_is_covered_once(project, name):
    files, expected = LAYOUTS[name]
    project.write(files)
    assert chosen(project.open(sandbox="off")) == expected.split()


def test_a_failing_sub_project_fails_the_run_and_the_gate(project, ws, tasks):
    tasks()
    project.git_init(makefile(BAD, "web"))
    assert [task.status for task in ws.verify.run().tasks] == ["passed", "failed"]
    assert not ws.verify.release_gate().release_ready
    named = ws.verify.release_gate(["project:test"])
    assert (named.release_ready, named.not_run) == (True, ("make:test@web",))
    assert not ws.verify.release_gate().release_ready
    assert "not run: make:test@web" in project.juju("verify", "--release", "project:test").stdout
    assert "Not run: make:test@web." in project.juju("verify", "project:test").stdout


@pytest.mark.parametrize(("recipe", "status"), [("exit 1", "failed"), ("true", "passed")])
def test_make_test_is_not_passed_over(project, ws, recipe, status):
    project.write(unittest_(UT_OK) | makefile(recipe))
    found = ws.verify.run()
    assert (found.status, found.tasks[1].tests.passed) == (status, 1)


def test_tasks_that_all_turn_out_to_have_no_tests_do_not_pass(project, ws):
    project.write(makefile("true") | makefile("true", "a"))
    assert ws.verify.run().status == "incomplete"


def test_pytest_leaves_a_nested_project_to_its_own_run(project):
    lean = "--disable-plugin-autoload"
    project.write(pytest_(PY_OK, lean) | under("a", pytest_(PY_OK + PY_BAD, f"{lean} -k ok")))
    found = project.open(job_path=(str(Path(sys.executable).parent),)).verify.run()
    assert found.summary == (
        "2 tests passed. Not run: what python:pytest@a leaves out with -k,"
        " 1 deselected test of python:pytest@a."
    )


@pytest.mark.parametrize("has_git", [True, False])
def test_an_edited_project_is_run_though_the_caller_names_other_files(project, ws, has_git):
    files = PYTHON | WEB | package("jest", "vendor/b") | {"web/a.js": "1", "vendor/b/a.js": "1"}
    (project.git_init if has_git else project.write)(files)
    assert chosen(ws, files=["test_a.py"]) == ["python:pytest"]
    assert "Not run: npm:test@web, npm:test@vendor/b." in ws.verify.plan(files=["a.py"]).summary
    ws.changes.make([ReplaceExact("web/a.js", find="1", replace="2")])
    assert chosen(ws, files=["test_a.py"]) == ["python:pytest", "npm:test@web"]
    ws.changes.make([ReplaceExact("vendor/b/a.js", find="1", replace="2")])
    assert "npm:test@vendor/b" in chosen(ws)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a/mix.exs": "", "a/test/a_test.exs": ""}, "No task runs a/test/a_test.exs"),
        (package(None, "a"), "No task runs a/a.test.js"),
        ({"a/package.json": "{,"}, "a/package.json could not be understood"),
    ],
)
def test_a_project_whose_tests_cannot_be_run_is_no_pass(project, ws, files, cause):
    project.git_init(unittest_(UT_OK) | files)
    assert ws.verify.run(["python:unittest"]).status == "passed"
    (blocker,) = ws.verify.release_gate().blockers
    assert ("incomplete" in blocker.message, cause in blocker.message) == (True, True)


def test_approved_tasks_do_not_answer_for_a_project_that_came_later(project, ws, tasks):
    tasks()
    approved = ws.verify.prepare().choices
    project.write(makefile(BAD, "web"))
    found = ws.verify.wait(ws.verify.launch(ws.verify.prepare(approved, must_cover_all=True)))
    assert (found.status, "make:test@web" in found.summary) == ("incomplete", True)


def test_each_project_passes_on_the_report_in_its_own_folder(project, ws):
    writes = "echo \"<testsuite><testcase name='$$PWD'/></testsuite>\" >junit.xml"
    project.write(makefile(writes, "a") | makefile(writes, "b") | makefile("true", "c"))
    assert [task.status for task in ws.verify.run().tasks] == ["passed", "passed", "incomplete"]


def test_many_projects_run_in_turn_and_their_result_fits(project):
    needs("make")
    alone = "mkdir ../.ruff_cache && {}; rmdir ../.ruff_cache"
    for number in range(10):
        project.write(makefile(alone.format(BAD if number == 9 else OK), f"p{number}"))
    tools = Tools(Toolbox(project.open(sandbox="off"), trust="trusted"))
    whole = tools.ok("verify_changes")
    assert [task["status"] for task in whole["tasks"]] == ["passed"] * 9 + ["failed"]
    short = tools.call("verify_changes", mode="report", maxBytes=3000)
    assert (short.truncated, short.data["tasks"][-1]["taskId"]) == (True, "make:test@p9")


ONLY_TESTS = {"pytest.ini": "[pytest]\ntestpaths = tests\n", "tests/test_a.py": PY_OK}
STRAY = {"svc/test_a.py": "", "svc/test_b.py": "", "vendor/x/test_a.py": "", "testing.py": ""}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (STRAY, "svc/test_a.py"),
        (STRAY | makefile("pytest"), "svc/test_a.py"),
        (STRAY | makefile("pytest tests svc"), ""),
        ({"web/a.test.js": "", "vendor/b.test.js": ""}, "web/a.test.js"),
        ({"web/a.test.js": ""} | makefile("node --test web"), ""),
    ],
)
def test_test_files_that_no_task_reaches_are_named(project, ws, files, named):
    project.write(ONLY_TESTS | files)
    assert ws.verify.plan().summary.partition("Not run: ")[2].removesuffix(".") == named


@pytest.mark.parametrize(("name", "is_chosen"), [("main.go", False), ("a_test.go", True)])
def test_a_project_without_tests_needs_no_toolchain(project, monkeypatch, name, is_chosen):
    monkeypatch.setenv("PATH", str(project.root / "empty"))
    project.write(PYTHON | {"tools/go.mod": "module a\n", f"tools/{name}": ""})
    assert ("go:test@tools" in chosen(project.open(sandbox="off"))) == is_chosen


def test_tox_is_named_once_for_all_its_environments(project, ws):
    project.write(PYTHON | {"tox.ini": "[tox]\nenvlist = py311, py312\n"})
    assert ws.verify.plan().summary.endswith("python:pytest. Not run: tox:all.")


def test_too_many_projects_are_refused(project, tools):
    project.write({f"p{number}/go.mod": "" for number in range(70)})
    assert "more than 64" in tools.error("verify_changes").message
