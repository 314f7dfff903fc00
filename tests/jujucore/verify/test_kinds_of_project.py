"""Which tasks each kind of project gets, and what is said around their runs."""

import json

import pytest

from jujucore import TaskRequest, Toolbox
from jujucore.process.sandbox.view.settings_files import without_tokens
from jujucore.verify import watch_mode
from jujucore.verify.reports import read_report, streams_in, summaries_in
from tests.jujucore.verify.conftest import TAP
from tests.runs import GO_OK, PY_OK, UT_OK
from tests.support import Tools
from tests.toolchain_runs import CT_OK, cmake, django, dotnet, go_workspace, maven, php, rspec


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def without(name, files):
    return {path: text for path, text in files.items() if path != name}


SITE = django(UT_OK)
FOR_DJANGO = "[pytest]\nDJANGO_SETTINGS_MODULE = settings\n"
RAKE_SPEC = (
    "require 'rspec/core/rake_task'\nRSpec::Core::RakeTask.new(:spec)\ntask default: :spec\n"
)
LARAVEL = {"require-dev": {"phpunit/phpunit": "*"}, "scripts": {"test": ["@php artisan test"]}}
SOLUTION = 'Project("{F}") = "T", "tests\\T\\T.csproj", "{1}"\r\n'
# fmt: off
KINDS = {
    "django": (SITE, ["django:test"]),
    "django in a folder": (inside("backend", SITE), ["django:test@backend"]),
    "django, with pytest only installed": (SITE | {"requirements.txt": "pytest"}, ["django:test"]),
    "django by pytest": (
        SITE | {"pytest.ini": f"{FOR_DJANGO}python_files = tests.py"}, ["python:pytest"]),
    "django, whose tests.py pytest passes over": (
        SITE | {"pytest.ini": FOR_DJANGO, "test_a.py": PY_OK}, ["python:pytest", "django:test"]),
    "cmake": (cmake(CT_OK) | {"src/CMakeLists.txt": CT_OK}, ["cmake:test"]),
    "cmake without tests": ({"CMakeLists.txt": "project(p)\n# enable_testing()\n"}, []),
    "a solution": (without("Shop.slnx", dotnet("")) | {"A.sln": SOLUTION}, ["dotnet:test"]),
    "a project that the solution lacks": (
        dotnet("") | {"tests/U/U.Tests.csproj": "", "tests/U/UTests.cs": ""},
        ["dotnet:test", "dotnet:test@tests/U"]),
    "phpunit alone": (without("composer.json", php("")), ["php:phpunit"]),
    "rspec": (rspec("") | {"Rakefile": RAKE_SPEC}, ["ruby:rspec"]),
    "rails": (
        dict.fromkeys(["Gemfile", "bin/rails", "test/test_helper.rb", "test/a_test.rb"], ""),
        ["rails:test"]),
    "rake, but not in a namespace": (
        {"Rakefile": "namespace :a do\n  Rake::TestTask.new\nend\n"}, []),
    "go workspace": (go_workspace(GO_OK), ["go:test"]),
    "maven": (maven(""), ["maven:test"]),
}
# fmt: on


@pytest.mark.parametrize("kind", KINDS)
def test_a_bare_run_has_the_tasks_that_run_each_test(project, ws, kind):
    files, wanted = KINDS[kind]
    project.write(files)
    selection = ws.verify.prepare()
    assert [task.result.task_id for task in selection.tasks] == wanted
    assert [each for each in selection.left_out if not each.startswith("maven:verify")] == []
    assert selection.gaps == ()
    assert [ws.project.task(each).task_id for each in wanted] == wanted


@pytest.mark.parametrize(
    ("files", "task", "command"),
    [
        (maven(""), "maven:test@app", "mvn --batch-mode -f ../pom.xml -pl app -am test"),
        (maven("") | {"other/pom.xml": ""}, "maven:test@other", "mvn --batch-mode test"),
        (go_workspace(""), "go:test", "go test ./api/... ./libs/money/..."),
        (go_workspace("") | {"x/go.mod": ""}, "go:test@x", "GOWORK=off go test ./..."),
        (cmake(CT_OK) | {"build/a.sh": ""}, "cmake:test", "ctest --test-dir cmake-build "),
        (php("") | {"composer.json": json.dumps(LARAVEL)}, "php:phpunit", "vendor/bin/phpunit"),
        (rspec("") | {"Rakefile": RAKE_SPEC}, "rake:default", "bundle exec rake default"),
    ],
)
def test_a_tasks_command(project, ws, files, task, command):
    project.write(files)
    assert command in ws.project.task(task).command


def test_a_maven_module_answers_for_the_siblings_that_it_needs(project, ws):
    project.write(maven(""))
    for module, other, is_left_out in (("app", "core", False), ("core", "app", True)):
        selection = ws.verify.prepare([f"maven:test@{module}"])
        assert (f"maven:test@{other}" in selection.left_out) is is_left_out


@pytest.mark.parametrize(
    "prefix",
    ["packages/{} test: ", "@s/{}:test:unit: ", "{}: ", "[{}] ", "[{}]: ", "{}-1  | ", "x: [{}] "],
)
def test_mixed_lines_are_read_by_their_prefixes(prefix):
    def printed(name, totals):
        lines = [" RUN  v3.2.7 /a", "", " Test Files  1 passed (1)", f"      Tests  {totals}"]
        return [prefix.format(name) + line for line in lines]

    first, second = printed("a", "2 passed (2)"), printed("b", "1 failed | 3 passed (4)")
    mixed = [line for pair in zip(first, second, strict=True) for line in pair]
    (whole,) = summaries_in(streams_in("\n".join(mixed)))
    assert (whole.passed, whole.failed, whole.runs, whole.flaw) == (5, 1, 2, None)
    (cut,) = summaries_in(streams_in("\n".join(first + second[:2])))
    assert cut.flaw


def test_a_log_is_not_taken_for_a_members_output(ws):
    command = f"{TAP}; echo 'status: ok 200'; echo '[db] running migrations'"
    assert ws.verify.run([TaskRequest(command=command)]).status == "passed"


def trx(results, summary='outcome="Completed"', total=0):
    counters = f'<ResultSummary {summary}><Counters total="{total}"/></ResultSummary>'
    return f'<TestRun xmlns="urn:a"><Results>{results}</Results>{counters}</TestRun>'


OK, BAD = (f'<UnitTestResult testName="a" outcome="{each}"/>' for each in ("Passed", "Timeout"))
ROWS = f'<UnitTestResult outcome="Failed"><InnerResults>{OK}{BAD}</InnerResults></UnitTestResult>'
CASE = '<test-case result="Passed"/>'


@pytest.mark.parametrize(
    ("text", "counts", "is_sound"),
    [
        (trx(OK + OK, total=2), (2, 0, 0), True),
        (trx(ROWS, total=3), (1, 1, 0), False),
        (trx(OK, total=2), (1, 0, 0), False),
        (trx(OK, 'outcome="Failed"'), (1, 0, 0), False),
        (trx(OK, 'outcome="Aborted"'), (1, 0, 0), False),
        (trx(OK + '<UnitTestResult outcome="InProgress"/>'), (1, 0, 0), False),
        (f'<!DOCTYPE TestRun [<!ENTITY a "b">]>{trx(OK)}', (0, 0, 0), False),
        (f'<test-run total="2">{CASE}<test-case result="Skipped"/></test-run>', (1, 0, 1), True),
        (f'<test-run>{CASE}<test-case result="Failed"/></test-run>', (1, 1, 0), False),
        (f'<test-run><test-suite result="Failed">{CASE}</test-suite></test-run>', (1, 0, 0), False),
        (f'<test-run total="2">{CASE}</test-run>', (1, 0, 0), False),
    ],
)
def test_trx_and_nunit(text, counts, is_sound):
    for encoding in ("utf-8-sig", "utf-16"):
        tally = read_report(text.encode(encoding))
        assert (tally.passed, tally.failed, tally.skipped) == counts
        assert is_sound is not bool(tally.flaw or tally.has_failed)


def test_a_client_sees_nugets_sources_without_their_credentials():
    source = '<packageSources><add key="a" value="https://example.com/v3"/></packageSources>'
    seen = without_tokens(
        f'<configuration>{source}<apikeys><add key="a" value="made-up"/></apikeys>'
        '<packageSourceCredentials><a><add key="ClearTextPassword" value="made-up"/></a>'
        '</packageSourceCredentials><config><add key="http_proxy.password" value="made-up"/>'
        "</config></configuration>".encode()
    )
    assert seen.decode() == f"<configuration>{source}<config></config></configuration>"


def test_a_package_script_is_told_that_nobody_is_watching(project, ws):
    project.write({"bin/npm": f'#!/bin/sh\n[ "$CI" = true ] && {TAP}\n'})
    assert ws.verify.run([TaskRequest(command="sh bin/npm test")]).status == "passed"


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (f"{TAP}; echo ' PASS  Waiting for file changes...'; sleep 600", "incomplete"),
        ("printf '1..1\\nnot ok 1\\n'; sh -c 'sleep 600' --watch", "failed"),
    ],
)
def test_a_script_that_goes_on_watching_is_ended(ws, monkeypatch, command, status):
    monkeypatch.setattr(watch_mode, "_QUIET_AFTER_PROMPT_SECONDS", 0.1)
    monkeypatch.setattr(watch_mode, "_QUIET_WITHOUT_PROMPT_SECONDS", 0.1)
    found = ws.verify.run([TaskRequest(command=command)], timeout_ms=30_000)
    assert (found.status, "watch for changes" in found.summary) == (status, True)


def test_a_new_worktree_says_which_dependencies_it_lacks(project):
    package = {"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}
    project.git_init(
        {"web/package.json": json.dumps(package), "web/pnpm-lock.yaml": "", "web/a.test.js": ""}
        | {"pytest.ini": "", "requirements.txt": "", ".gitignore": "node_modules\n.venv\n"}
    )
    project.write({"web/node_modules/a": "", ".venv/pyvenv.cfg": ""})
    ws = project.open()
    assert ws.project.summary().warnings == ws.verify.plan().warnings == ()
    made = Tools(Toolbox(ws, trust="trusted")).call("worktree_create", name="new")
    with type(ws).open(ws.git.worktrees.named("new").root) as new:
        for said in (made.warnings, new.project.summary().warnings):
            assert "no .venv, so tasks may need `python3 -m venv .venv && " in said[0]
            assert "no web/node_modules, so tasks may need `pnpm install` in web" in said[1]
        found = new.verify.run(["npm:test@web"])
    assert (found.status, found.warnings) == ("failed", said[1:])
    assert said[1] in found.tasks[0].hints
