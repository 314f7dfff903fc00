import json
import os
import py_compile
import subprocess
import sys
from pathlib import Path

import pytest

from jujucore import Create, ReplaceExact, TaskChoice, Toolbox
from jujucore.policy import Principal, Scope
from jujucore.verify.report_flags import request_for
from jujucore.verify.runs import VerificationRuns
from jujucore.verify.scratch import BYTECODE
from tests.killing import killed_after
from tests.runs import (
    CASES,
    PY_BAD,
    PY_OK,
    PYTEST,
    RS_BAD,
    RS_OK,
    UT_OK,
    cargo,
    check,
    make,
    pytest_,
    unittest_,
)
from tests.support import Tools, eventually, needs, refused

pytestmark = pytest.mark.programs

REAL_ENVIRONMENT = dict(os.environ)
JUNIT = "<testsuite><testcase name='a'/></testsuite>"
OWN_PYTHON = (str(Path(sys.executable).parent),)
# Each new workspace compiles all that pytest imports, and our own plugins are much of that.
LEAN = "--disable-plugin-autoload"
UNTIL_GO = 'until [ -e "$JUJU_REPORTS/../../may-end" ]; do sleep 0.02; done; {ok}'


@pytest.mark.parametrize(
    ("name", "sandbox"),
    [("pytest/fail", "bubblewrap"), ("unittest/two-folders", "landlock"), ("node/pass", "none")],
)
def test_a_real_runner_is_asked_for_a_report_outside_the_project(project, name, sandbox):
    project.state = project.base / "with a space"
    project.write(CASES[name].files)
    if "pytest.ini" in CASES[name].files:
        project.write({"pytest.ini": f"[pytest]\naddopts = {LEAN}\n"})
    ws = project.sandboxed(sandbox, job_path=OWN_PYTHON)
    (task,) = (found := ws.verify.run()).tasks
    check(CASES[name], task)
    assert (found.status, task.evidence) == (CASES[name].status, "report")
    assert ws.tree.snapshot().files == sorted(CASES[name].files)
    assert not list(ws.jobs.sandbox.temp.glob("verify_*"))


def test_a_quiet_failure_is_not_hidden_by_a_later_run(project):
    project.write(
        make(f"{PYTEST} -q -k bad; {PYTEST} -q -k ok", pytest_(PY_BAD + PY_OK, f"-q {LEAN}"))
    )
    found = project.open(job_path=OWN_PYTHON).verify.run()
    assert (found.status, found.tasks[0].failures[0].line) == ("failed", 2)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("make test", "Makefile"),
        ("just test", "Justfile"),
        ("sh ./t.sh", "t.sh"),
        ("pytest", ".pytest.ini"),
    ],
)
def test_a_wrapper_that_turns_junit_off_is_not_asked_for_it(project, ws, tasks, command, file):
    tasks(command)
    assert "--junitxml" in ws.verify.prepare().commands[0].asked
    project.write({file: "test:\n\tpytest -p no:junitxml\n"})
    assert "--junitxml" not in ws.verify.prepare().commands[0].asked


def test_a_report_that_comes_out_the_same_counts_when_it_is_written(project, ws, tasks):
    tasks("[ -e off ] || {ok} > results.tap")
    assert [ws.verify.run().status for _ in range(2)] == ["passed", "passed"]
    project.write({"off": ""})
    assert ws.verify.run().status == "incomplete"


@pytest.mark.parametrize(
    ("path", "text"), [("results.xml", "<prices/>"), ("tests/fixtures/junit.xml", JUNIT)]
)
def test_data_that_is_named_like_a_report_is_watched(project, ws, tasks, path, text):
    tasks()
    project.write({path: text})
    assert ws.verify.run().status == "passed"
    project.write({path: text + " "})
    assert ws.verify.report().freshness.changed == (path,)


def test_an_edit_that_is_undone_unseen_makes_it_stale(project, ws, tasks):
    tasks("{ok}; [ -e Cargo.lock ] || touch Cargo.lock")
    project.write({".gitignore": "*.log\n"})
    ws.changes.make([ReplaceExact("lib.py", find="1", replace="2")])
    ws.verify.run()
    ws.changes.make([Create("a.log", content="")])
    assert ws.verify.report().status == "passed"
    edit = ws.changes.make([ReplaceExact("lib.py", find="2", replace="3")])
    ws.changes.rollback(edit.changeset_id)
    assert (project.root / "lib.py").read_text() == "x = 2\n"
    assert ws.verify.report().freshness.changed == ("lib.py",)
    assert ws.verify.run().status == "passed"


def test_cargo_rebuilds_a_source_that_is_put_back_with_an_old_time(project):
    needs("rustc")
    asked = ["rustc", "--print", "sysroot"]
    sysroot = subprocess.check_output(asked, env=REAL_ENVIRONMENT, text=True).strip()
    project.write({**cargo(RS_OK), "lib.bak": RS_BAD})
    ws = project.open(job_path=(f"{sysroot}/bin",))
    assert ws.verify.run().status == "passed"
    (project.root / "lib.bak").replace(project.root / "src/lib.rs")
    assert ws.verify.run().tasks[0].tests.failed == 1


def test_old_bytecode_is_never_run(project):
    test = "  def test_x(s): import lib; s.assertEqual(lib.x, 1)\n"
    project.write({**unittest_(test), "lib.py": "x = 1\n"})
    ws, lib = project.open(job_path=OWN_PYTHON), project.root / "lib.py"
    py_compile.compile(lib, str(lib.parent / f"__pycache__/lib.{sys.implementation.cache_tag}.pyc"))
    assert ws.verify.run().status == "passed"
    library = next((ws.jobs.sandbox.temp / BYTECODE).rglob("unittest/case.*.pyc"))
    compiled, before = library.stat().st_mtime_ns, lib.stat()
    lib.write_text("x = 2\n")
    os.utime(lib, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ws.jobs.run("python3 -m unittest").succeeded
    assert ws.verify.run().status == "failed"
    assert library.stat().st_mtime_ns == compiled


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("echo all good", "incomplete"),
        ("{ok}; exit 3", "failed"),
        ("{ok}; echo x = 2 >lib.py", "stale"),
        ("{ok}; echo x = 2 >lib.py; echo x = 1 >lib.py", "stale"),
        ("{ok}; touch new.py", "stale"),
        ("{ok}; rm lib.py", "stale"),
        ("{ok}; mkdir htmlcov .ruff_cache; touch .coverage htmlcov/a .ruff_cache/a", "passed"),
        ("{ok}; touch Cargo.lock", "passed"),
        (f'echo "{JUNIT}" >"$JUJU_REPORTS/a.xml"', "passed"),
        ('{ok} >"$JUJU_REPORTS/a.tap"', "passed"),
        ('ln -s "$PWD/junit.xml" "$JUJU_REPORTS/a.xml"', "incomplete"),
        ('{ok}; mkfifo "$JUJU_REPORTS/a.xml"', "incomplete"),
        ('{ok}; truncate -s 1G "$JUJU_REPORTS/a.xml"', "incomplete"),
        ('rm -r "$JUJU_REPORTS"; ln -s "$PWD" "$JUJU_REPORTS"', "incomplete"),
        (f'mkdir reports; echo "{JUNIT} " >reports/unit.xml', "passed"),
        ("touch junit.xml", "incomplete"),
        ("cp junit.xml report.xml", "incomplete"),
        ("sed -i.pyc s/\\'a/\\'b/ junit.xml; rm *.pyc", "passed"),
    ],
)
def test_what_a_run_does(project, ws, tasks, command, status):
    tasks(command)
    project.write({"junit.xml": JUNIT})
    assert ws.verify.run().status == status


def test_reports_in_a_build_folder_count_with_their_places(project, ws, tasks):
    failure = "<failure message='no'>at org.junit.A.f(A.java:3)\nat a.b.CartTest.t(CartTest.java:9)"
    report = (
        f"<testsuite><testcase classname='a.b.CartTest' name='t'>{failure}</failure></testcase>"
    )
    folder = "target/surefire-reports"
    tasks(f'mkdir -p {folder}; echo "{report}</testsuite>" >{folder}/TEST-a.xml')
    project.write({".gitignore": "target/\n", "src/test/java/a/b/CartTest.java": ""})
    (found,) = ws.verify.run().tasks[0].failures
    assert (found.name, found.path, found.line) == (
        *("a.b.CartTest.t", "src/test/java/a/b/CartTest.java", 9),
    )


@pytest.mark.parametrize("writer", [0, 1])
def test_runs_in_a_queue_keep_their_reports_apart(project, tasks, monkeypatch, writer):
    commands = ["true", "true"]
    commands[writer] = f'echo "{JUNIT}" >junit.xml'
    tasks(commands[0], **{"test-more": commands[1]})
    ws = project.open(limits={"running_jobs": 1})
    # As when the first run's process is slow to judge it.
    monkeypatch.setattr(VerificationRuns, "_follow", lambda *_: None)
    ahead = ws.jobs.start("sleep 99")
    runs = [ws.verify.launch(ws.verify.prepare([t])) for t in ("project:test", "project:test-more")]
    ws.jobs.cancel(ahead.job_id)
    found = {run: ws.verify.wait(run, 20_000).status for run in reversed(runs)}
    assert (found[runs[writer]], found[runs[1 - writer]]) == ("passed", "incomplete")


def test_one_task_cannot_pass_on_anothers_report(ws, tasks):
    tasks(f'echo "{JUNIT}" >junit.xml', unit="true")
    assert ws.verify.run(["project:test", "project:unit"]).tasks[1].status == "incomplete"


@pytest.mark.parametrize("watch", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        lambda root: (root / "lib.py").write_text("x = 2\n"),
        lambda root: (root / "lib.py").unlink(),
        lambda root: (root / "lib.py").chmod(0o755),
        lambda root: (root / "link").symlink_to("lib.py"),
    ],
)
def test_a_change_makes_it_stale_for_good(project, tasks, watch, change):
    tasks()
    ws, before = project.open(watch=watch), (project.root / "lib.py").stat()
    verification_id = ws.verify.run().verification_id
    project.write({"lib.py": "x = 1\n", "__pycache__/a": "", ".env": "A=1"})
    assert ws.verify.report(verification_id).status == "passed"
    change(project.root)
    if (project.root / "lib.py").exists():
        os.utime(project.root / "lib.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    found = (ws if watch else project.open()).verify.report(verification_id)
    assert (found.status, len(found.freshness.changed)) == ("stale", 1)
    for name in ("lib.py", "link"):
        (project.root / name).unlink(missing_ok=True)
    tasks()
    assert ws.verify.run().freshness.baseline_digest == found.freshness.baseline_digest
    assert project.open().verify.report(verification_id).status == "stale"


def test_a_tracked_file_is_no_cache(project, ws, tasks):
    tasks("{ok}; echo new >coverage.xml")
    project.git_init({"coverage.xml": "old"})
    assert ws.verify.run().freshness.changed == ("coverage.xml",)


def test_a_partial_scan_proves_nothing(project, tasks):
    tasks()
    project.write({"a/b/c/d.py": ""})
    found = project.open(limits={"path_depth": 2}).verify.run()
    assert (found.status, found.freshness.complete) == ("incomplete", False)


def test_a_command_passes_as_one_and_says_so(ws, tasks):
    tasks(lint="echo 'Permission denied'", check="printf '1..1\\nnot ok 1\\n'")
    found = ws.verify.run(["project:lint"])
    assert (found.status, found.tasks[0].kind, found.tasks[0].hints) == ("passed", "command", ())
    assert ("as a command" in found.summary, "project:test" in found.not_run) == (True, True)
    assert ws.verify.run(["project:check"]).status == "failed"


def test_a_time_out_fails_and_a_hint_changes_nothing(ws, tasks):
    tasks("trap 'exit 0' TERM; {ok}; sleep 99 & wait", unit="echo EADDRINUSE; exit 1")
    assert ws.verify.run(timeout_ms=200).status == "failed"
    (task,) = ws.verify.run(["project:unit"]).tasks
    assert (task.status, task.output, "port" in task.hints[0]) == ("failed", "EADDRINUSE", True)


def test_failures_are_masked_and_bounded(project, tools, tasks):
    case = "<testcase name='t$n'><failure message='$TOKEN$(printf %03000d 0)'/></testcase>"
    cases = f'for n in $(seq 60); do echo "{case}"; done'
    tasks(f'. ./.env; (echo "<testsuite>"; {cases}; echo "</testsuite>") >"$JUJU_REPORTS/a.xml"')
    project.write({".env": "TOKEN=scratch-value-1234\n"})
    envelope = tools.call("verify_changes", mode="run")
    (task,), text = envelope.data["tasks"], json.dumps(envelope.data)
    assert len(task["failures"]) + task["moreFailures"] == task["tests"]["failed"] == 60
    assert task["failures"][0]["message"].startswith("[secret]000")
    assert (envelope.truncated, len(text) < 24_000, "scratch-value" in text) == (True, True, False)


def test_tasks_run_at_once_and_any_process_can_ask_later(project, ws, tasks):
    tasks(UNTIL_GO, unit=UNTIL_GO)
    mine, other = Principal.client("mine"), Principal.client("other")
    started = ws.verify.launch(ws.verify.prepare(["project:test", "project:unit"]), by=mine)
    later = project.open()
    assert later.verify.report(started, by=mine).status == "running"
    assert eventually(lambda: all(job.heartbeat_at for job in later.jobs.list(by=mine)))
    for unseen in (started, None):
        with refused("NOT_FOUND"):
            later.verify.report(unseen, by=other)
    (project.base / "beside").mkdir()
    with ws.beside(project.base / "beside") as beside, refused("NOT_FOUND"):
        beside.verify.report(started)
    (ws.jobs.sandbox.temp / "may-end").touch()
    assert later.verify.wait(started, by=mine).summary == "2 tests passed."


def test_a_run_whose_process_is_killed_does_not_pass(project, tasks):
    tasks("{ok}; sleep 99")
    with killed_after(project, "ws.verify.wait(ws.verify.launch(ws.verify.prepare()), 200)"):
        assert project.open().verify.report().status == "running"
    assert project.open().verify.wait(None).status == "incomplete"


def test_the_whole_selection_is_checked_before_anything_starts(project, ws, tasks):
    tasks()
    plan = ws.verify.plan()
    ws.changes.make([ReplaceExact("lib.py", find="1", replace="2")])
    for code, options in [
        ("NOT_FOUND", {"tasks": ["project:test", "project:gone"]}),
        ("INVALID_INPUT", {"tasks": ["project:test"] * 2}),
        ("INVALID_INPUT", {"tasks": [f"t{n}" for n in range(65)]}),
        ("INVALID_INPUT", {"timeout_ms": 0}),
        ("PATH_DENIED", {"files": [".env"]}),
        ("FILE_CHANGED", {"tasks": [TaskChoice("project:test", "sha256:0")]}),
        ("FILE_CHANGED", {"source_digest": plan.freshness.baseline_digest}),
    ]:
        with refused(code):
            ws.verify.run(**options)
    assert ws.jobs.list() == []


def test_which_tasks_a_bare_run_means(project, ws, tools):
    def chosen(*files):
        return [task.task_id for task in ws.verify.plan(files=files).tasks]

    assert ws.verify.run().status == "not_run"
    assert tools.error("verify_changes", mode="run").code == "NOT_FOUND"
    project.write({"web/package.json": '{"scripts": {"test": "jest"}}', "api/go.mod": ""})
    project.write({"web/a.test.js": "", "api/a_test.go": ""})
    assert chosen() == ["go:test@api", "npm:test@web"]
    placeholder = {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}}
    project.write({"Makefile": "test:\n", "package.json": json.dumps(placeholder)})
    assert chosen() == ["make:test", "go:test@api", "npm:test@web"]
    assert chosen("web/deleted.js") == ["npm:test@web"]
    project.write({"Cargo.toml": "", **unittest_(UT_OK)})
    assert chosen()[:3] == ["make:test", "python:unittest", "cargo:test"]


def test_a_plan_names_the_nearest_tests(project, ws, tools):
    project.write({"lib.py": "", "test_lib.py": "import lib\n", "test_other.py": ""})
    plan = tools.ok("verify_changes", mode="plan", paths=["lib.py"])
    assert (plan["status"], plan["nearestTests"]) == ("not_run", ["test_lib.py"])
    assert ("not enough" in plan["summary"], ws.jobs.list()) == (True, [])


def test_only_a_run_needs_approval_and_every_mode_needs_the_scope(project, tasks):
    tasks()
    ws = project.sandboxed("bubblewrap")
    tools = Tools(Toolbox(ws))
    assert tools.ok("verify_changes", mode="plan")["status"] == "not_run"
    asked = tools.error("verify_changes", mode="run").detail["approvalId"]
    assert "ok 1 - a" in ws.policy.approve(asked, always=True).preview
    first = tools.ok("verify_changes", mode="run", idempotencyKey="k")
    assert tools.ok("verify_changes", mode="run", idempotencyKey="k") == first
    ws.changes.make([Create("new.py", content="")])
    assert tools.ok("verify_changes", mode="report")["status"] == "stale"
    assert tools.ok("verify_changes", mode="run")["status"] == "passed"
    assert tools.error("verify_changes", verificationId="a").code == "INVALID_INPUT"
    tasks("{ok}; true")
    assert tools.error("verify_changes", mode="run").code == "APPROVAL_REQUIRED"
    writer = Tools(Toolbox(ws, principal=Principal("w", frozenset({Scope.READ, Scope.WRITE}))))
    assert writer.error("verify_changes", mode="plan").code == "FORBIDDEN"


def test_only_so_many_are_kept(project, clock, tasks):
    tasks()
    ws = project.open(limits={"kept_verifications": 1})
    first, second = (ws.verify.run().verification_id for _ in range(2))
    with refused("NOT_FOUND"):
        ws.verify.report(first)
    assert ws.verify.report(second).status == "passed"
    clock.advance(days=8)
    with refused("NOT_FOUND"):
        project.open().verify.report(second)


def test_the_command_line_exits_0_only_on_a_pass(project, tasks):
    tasks(unit="printf '1..1\\nnot ok 1 - \\a\\n# at lib.py line 1.\\n'", e2e="sleep 0.2")
    passed, failed = (
        project.juju("verify", "--timeout", "5m"),
        project.juju("verify", "project:unit"),
    )
    assert (passed.returncode, "passed: 1 test passed." in passed.stdout) == (0, True)
    assert (failed.returncode, "lib.py:1  \\x07" in failed.stdout) == (1, True)
    called = project.juju(
        "call", "verify_changes", "--tasks", '[{"taskId": "project:e2e"}]', "--wait-ms", "0"
    )
    assert (called.returncode, "incomplete: project:e2e" in called.stdout) == (1, True)


@pytest.mark.parametrize(("script", "is_told"), [("tap test/*.js", True), ("tape a.js", False)])
def test_node_tap_is_told_to_print_tap(project, ws, script, is_told):
    project.write({"package.json": json.dumps({"scripts": {"test": script}})})
    request = request_for(ws.project.task("npm:test"), lambda _: None)
    assert ("export TAP=1\n" in request.script) == is_told
