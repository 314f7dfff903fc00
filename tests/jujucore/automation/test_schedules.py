import json
import shutil
import subprocess
import threading

import attrs
import pytest

from jujucore import Host, Profile, Toolbox
from jujucore.automation.runner import Part, Runner
from jujucore.automation.schedules import Schedules, ScheduleSpec
from jujucore.policy import OWNER, Principal, Scope
from tests.sandboxes import Client, put
from tests.support import JUJU, Tools, eventually, needs, refused

HOUR_MS = 3_600_000
MAKEFILE = "go:\n\t@sh go.sh\n"
FILES = {"Makefile": MAKEFILE, "go.sh": "echo ran >> log", ".gitignore": "log\n"}


class Bench:
    """A host, and short ways to drive its schedules."""

    def __init__(self, project, **settings):
        needs("make")
        self.project, ws = project, project.open(features=("automation",), **settings)
        if "sandbox" not in settings and not ws.jobs.sandbox.backend.is_full:
            pytest.skip("there is no full sandbox here")
        self.host = project.enter_context(Host(ws))
        self.ws, self.schedules = ws, self.host.schedules

    def start(self, by=OWNER, *, enable=True, **spec):
        spec = ScheduleSpec(**{"name": "Job", "tasks": ("make:go",), **spec})
        made = self.schedules.propose(spec, by=by)
        self.ws.policy.approve(made.approval_id)
        if enable:
            self.schedules.enable(made.schedule_id)
        return made.schedule_id

    def step(self, minutes=0):
        """What became of the slots that are due by then, once their runs have ended."""
        self.project.clock.advance(minutes=minutes)
        runs = {}

        def have_ended():
            runs.update({run.run_id: run for run in self.schedules.advance()})
            return all(run.status != "running" for run in runs.values())

        have_ended()
        assert eventually(have_ended)
        return [run.reason or run.status for run in runs.values()]

    def other(self, name, files=FILES):
        root = self.project.base / name
        root.mkdir()
        for path, text in files.items():
            (root / path).write_text(text)
        with self.ws.beside(root) as ws:
            return ws.workspace_id

    @property
    def runs(self):
        return self.project.files().get("log", b"").count(b"ran")


@pytest.fixture
def bench(project):
    project.write(FILES)
    return Bench(project)


def test_nothing_runs_before_approval_and_enabling_even_when_trusted(bench):
    tools = Tools(Toolbox(bench.host, trust="trusted"))
    asked = {"name": "Job", "tasks": ["make:go"], "everyMs": HOUR_MS}
    made = tools.ok("schedule_propose", **asked)
    assert tools.ok("schedule_propose", **asked) == made
    with refused("INVALID_INPUT", "is proposed"):
        bench.schedules.enable(made["scheduleId"])
    (approval,) = bench.ws.policy.pending()
    recipe = bench.ws.project.task("make:go").recipe_digest
    for text in (
        "Whoever can edit the project",
        "every 1 hour",
        "sh go.sh",
        made["digest"],
        recipe,
    ):
        assert text in approval.preview
    bench.ws.policy.approve(approval.approval_id)
    assert (bench.step(59), bench.step(1), bench.runs) == ([], ["shadow"], 0)
    bench.schedules.enable(made["scheduleId"])
    assert (bench.step(60), bench.step(), bench.runs) == (["passed"], [], 1)
    run = tools.ok("schedule_list", scheduleId=made["scheduleId"])["runs"][0]
    assert bench.ws.jobs.entry(run["jobId"]).principal == "script"
    events = bench.ws.policy.audit(run["runId"])
    assert [(e.principal, e.phase) for e in events] == [
        ("script", "succeeded"),
        ("script", "intent"),
    ]
    bench.ws.policy.drop(approval.approval_id)
    assert (bench.step(60), bench.schedules.get(made["scheduleId"]).status) == ([], "lapsed")


def test_an_unanswered_proposal_lapses_and_is_swept(bench, clock):
    spec = ScheduleSpec(name="Job", tasks=("make:go",), every_ms=HOUR_MS)
    first = bench.schedules.propose(spec).schedule_id
    assert (bench.step(60), bench.schedules.get(first).status) == ([], "lapsed")
    clock.advance(days=31)
    second = bench.schedules.propose(spec).schedule_id
    assert [each.schedule_id for each in bench.schedules.list()] == [second]


def test_schedules_belong_to_their_principal(bench):
    made = bench.start(Principal("a"))
    tools = Tools(Toolbox(bench.host, principal="b"))
    assert tools.ok("schedule_list")["schedules"] == []
    for name, arguments in [
        ("schedule_list", {"scheduleId": made}),
        ("schedule_cancel", {"scheduleId": made}),
        ("schedule_propose", {"name": "b", "tasks": ["make:go"], "after": made}),
    ]:
        assert tools.error(name, **arguments).code == "NOT_FOUND"
    elsewhere = {"name": "b", "tasks": ["make:go"], "workspaces": [bench.other("other")]}
    assert tools.error("schedule_propose", **elsewhere).code == "WORKSPACE_MISMATCH"
    bench.schedules.cancel(made, by=Principal("a"))
    assert bench.ws.policy.standing() == []
    assert bench.start(Principal("a")) != made


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "* * * * *", "time_zone": "../Mars"}, "not a time zone"),
        ({"cron": "* * * * *", "on_commit": True}, "one trigger"),
        ({"dates": ("tomorrow",)}, "not a date"),
        ({"dates": ("2001-01-01",)}, "future"),
        ({"every_ms": 0}, "everyMs"),
        ({"watch": ("../*",)}, "relative"),
        ({"tasks": ()}, "one task"),
        ({"name": "a\nb"}, "control character"),
    ],
)
def test_a_bad_proposal_is_refused(ws, spec, says):
    with refused("INVALID_INPUT", says):
        Host(ws).schedules.propose(ScheduleSpec(**{"name": "a", "tasks": ("make:go",), **spec}))


def test_a_changed_recipe_pauses_it_until_it_is_put_back(bench, project):
    made = bench.start(every_ms=HOUR_MS)
    project.write({"Makefile": "go:\n\techo ran >> log\n"})
    assert (bench.step(60), bench.step(60), bench.runs) == (["recipe_changed"], [], 0)
    with refused("FILE_CHANGED"):
        bench.schedules.resume(made)
    project.write({"Makefile": MAKEFILE})
    assert bench.schedules.resume(made).targets[0].paused is None
    assert bench.step(60) == ["passed"]


def test_each_slot_is_checked_against_present_authority(bench, project):
    table, here = bench.ws.installation.access.table, bench.ws.workspace_id
    table.set("remote", here, Scope)
    bench.start(Principal("remote", is_remote=True), enable=False, every_ms=HOUR_MS)
    assert bench.step(60) == ["shadow"]
    for scopes in ([Scope.READ], []):
        table.set("remote", here, scopes)
        assert bench.step(60) == ["no_access"]
    table.set("remote", here, Scope)
    bench.host.hold_clients_to(Profile.REVIEW)
    assert bench.step(60) == ["no_access"]
    bench.host.hold_clients_to(None)
    assert bench.step(60) == ["shadow"]
    (project.state / "principals.toml").write_text('default = "review"')
    assert bench.step(60) == ["no_access"]


def test_a_slot_needs_a_live_grant_and_an_enabled_workspace(bench, clock):
    table, there = bench.ws.installation.access.table, bench.other("other")
    for by in (Principal("remote", is_remote=True), Principal("local")):
        table.set(by.name, there, Scope, clock() + 5400)
        bench.start(by, enable=False, every_ms=HOUR_MS, workspaces=(there,))
    assert (bench.step(60), bench.step(60)) == (["shadow"] * 2, ["no_access"] * 2)
    table.set("local", there, Scope, clock() + 86400)
    assert sorted(bench.step(60)) == ["no_access", "shadow"]
    with bench.host.lease(OWNER, there) as ws:
        ws.policy.set_disabled(True)
    assert bench.step(60) == ["no_access"] * 2


def test_a_slot_that_rests_on_a_login_is_left_to_that_folders_server(bench, project):
    bench.ws.installation.access.table.set("remote", bench.ws.workspace_id, Scope)
    bench.start(Principal("remote", is_remote=True), enable=False, every_ms=HOUR_MS)
    bench.other("other")
    elsewhere = project.enter_context(Host(bench.ws.beside(project.base / "other")))
    project.clock.advance(minutes=60)
    assert (elsewhere.schedules.advance(), bench.step()) == ([], ["shadow"])


@pytest.mark.parametrize(
    ("verify", "reason"),
    [(False, "recipe_changed"), (True, "recipe_changed"), (False, "no_access")],
)
def test_a_run_is_checked_again_after_the_queue(bench, project, monkeypatch, verify, reason):
    made, launch = bench.start(verify=verify), bench.ws.jobs.launch

    def late(commands, **options):
        if reason == "no_access":
            bench.ws.policy.set_disabled(True)
        else:
            project.write({"Makefile": "go:\n\techo ran >> log\n"})
        return launch(commands, **options)

    monkeypatch.setattr(bench.ws.jobs, "launch", late)
    assert (bench.schedules.trigger(made)[0].status, bench.runs) == ("failed", 0)
    assert bench.schedules.trigger(made)[0].reason == reason


def test_revoking_a_clients_logins_stops_its_runs(bench):
    installation, here = bench.ws.installation, bench.ws.workspace_id
    store = installation.store
    columns = store.rows("SELECT name FROM pragma_table_info('clients') WHERE \"notnull\" OR pk")
    store.insert("clients", **{name: "remote" for (name,) in columns})
    store.write("INSERT INTO logins VALUES ('l', 'remote', '', '', ?)", installation.clock())
    installation.access.table.set("remote", here, Scope)
    bench.start(Principal("remote", is_remote=True), enable=False, every_ms=HOUR_MS)
    assert bench.step(60) == ["shadow"]
    installation.access.logins.end_all("remote")
    assert bench.step(60) == ["no_access"]


def test_a_run_needs_a_full_sandbox_and_has_no_network(bench, project, monkeypatch):
    launched, launch = [], bench.ws.jobs.launch
    monkeypatch.setattr(
        bench.ws.jobs, "launch", lambda each, **more: launched.extend(each) or launch(each, **more)
    )
    for verify in (False, True):
        made = bench.start(verify=verify)
        assert bench.schedules.trigger(made)[0].status == "passed"
    assert [(each.network, each.priority) for each in launched] == [(False, "scheduled")] * 2
    assert Bench(project, sandbox="off").schedules.trigger(made)[0].reason == "no_sandbox"


def test_missed_slots_cooldown_and_budget(project):
    project.write(FILES)
    bench = Bench(project, limits={"schedule_runs": 2})
    made = bench.start(enable=False, every_ms=HOUR_MS, cooldown_ms=2 * HOUR_MS, daily_budget=2)
    seen = [outcome for _ in range(5) for outcome in bench.step(60)]
    assert seen == ["shadow", "cooldown", "shadow", "cooldown", "daily_budget"]
    assert bench.step(24 * 60) == ["missed", "shadow"]
    assert (bench.step(-48 * 60), bench.step(48 * 60), bench.step(90)) == ([], [], ["missed"])
    assert len(bench.schedules.runs(made)) == 2


def test_no_start_on_a_dirty_tree_or_under_a_freeze(bench, project):
    project.git_init(FILES)
    bench.start(enable=False, every_ms=HOUR_MS, require_clean=True)
    with bench.ws.freeze.hold():
        assert bench.step(60) == ["release_freeze"]
    assert bench.step(60) == ["shadow"]
    project.write({"new": ""})
    assert bench.step(60) == ["dirty_tree"]


def test_failures_back_off_and_become_one_finding_and_a_handoff(bench, project):
    project.write({"go.sh": "echo broke $$; exit 1"})
    made = bench.start(every_ms=HOUR_MS, backoff_ms=HOUR_MS * 3 // 2, max_failures=2)
    assert [bench.step(60) for _ in range(4)] == [["failed"], ["backoff"], ["failed"], []]
    (finding,) = bench.schedules.findings()
    assert finding.count == 2
    assert f"juju schedule resume {made}" in bench.ws.notes.handoffs.newest().next_steps[1]
    assert bench.ws.notes.todos.list() == ()
    promoted = bench.schedules.promote(finding.finding_id)
    assert bench.schedules.promote(finding.finding_id) == promoted
    assert [todo.id for todo in bench.ws.notes.todos.list()] == [promoted.todo_id]
    project.write(FILES)
    bench.schedules.resume(made)
    assert bench.step(60) == ["passed"]


def test_an_overlapping_slot_is_skipped_and_cancelling_stops_the_run(bench, project, clock):
    project.write({"go.sh": "sleep 60"})
    made, second = bench.start(every_ms=HOUR_MS), Bench(project)
    clock.advance(minutes=60)
    assert [run.status for run in bench.schedules.advance()] == ["running"]
    assert (second.step(), second.step(60)) == ([], ["overlap"])
    second.schedules.cancel(made)
    assert (bench.step(), bench.ws.jobs.own(), bench.step(60)) == (["cancelled"], [], [])


def test_changed_files_make_a_slot_and_a_runs_own_writes_do_not(bench, project):
    project.write({"go.sh": "echo ran >> log; echo more >> src/made.py", "src/a.py": ""})
    bench.start(watch=("src",))
    project.write({"other.py": "", "src/a.py": ""})
    assert bench.step() == []
    project.write({"src/a.py": "1"})
    assert "passed" in bench.step()
    assert (bench.step(), bench.runs) == ([], 1)


def test_a_new_commit_makes_a_slot(bench, project):
    with pytest.raises(Exception, match="repository"):
        bench.start(on_commit=True)
    project.git_init(FILES)
    bench.start(enable=False, on_commit=True)
    assert bench.step() == []
    project.commit({"a": ""})
    assert (bench.step(), bench.step()) == (["shadow"], [])


def test_a_milestone_makes_a_slot_unless_it_is_stale(bench, project):
    first = bench.start()
    bench.start(enable=False, after=first, workspaces=(bench.other("user"),))
    bench.schedules.trigger(first)
    assert (bench.step(), bench.step()) == (["shadow"], [])
    bench.schedules.trigger(first)
    project.write({"a": ""})
    assert bench.step() == ["stale_milestone"]
    bench.start(enable=False, after="verification")
    assert bench.ws.verify.run(["make:go"]).status == "passed"
    assert (bench.step(), bench.step()) == (["shadow"], [])


def test_workspaces_have_separate_outcomes_and_a_broken_one_stops_no_other(bench, project, caplog):
    failing, gone = bench.other("failing", {**FILES, "go.sh": "exit 1"}), bench.other("gone")
    damaged = bench.start(every_ms=HOUR_MS, name="Damaged")
    sql = "UPDATE schedules SET terms = replace(terms, 'Damaged', 'Other')"
    bench.ws.installation.store.write(sql)
    made = bench.start(every_ms=HOUR_MS, workspaces=(gone, failing, bench.ws.workspace_id))
    shutil.rmtree(project.base / "gone")
    bench.step(60)
    (listed,) = bench.schedules.list()
    assert listed.schedule_id == made
    assert [target.last_run.status for target in listed.targets] == ["skipped", "failed", "passed"]
    assert (bench.runs, caplog.text.count(f"{damaged} could not go on")) == (1, 1)
    bench.schedules.cancel(damaged)


def test_a_tick_never_waits_for_a_workspace_that_is_stuck(bench, clock):
    host, stuck, freed = bench.host, bench.other("stuck"), threading.Event()
    made = bench.start(enable=False, every_ms=HOUR_MS, workspaces=(stuck, bench.ws.workspace_id))

    def reach(principal, workspace_id):
        if workspace_id == stuck:
            freed.wait(60)
        return host.lease(principal, workspace_id)

    schedules = Schedules(attrs.evolve(host._reach, lease=reach))
    clock.advance(minutes=60)
    schedules.tick()
    assert eventually(lambda: schedules.runs(made))
    assert [run.workspace_id for run in schedules.runs(made)] == [bench.ws.workspace_id]
    freed.set()
    schedules.close()
    assert len(schedules.runs(made)) == 2


def test_the_runner_is_quiet_until_ready_and_outlives_a_failing_part():
    class Broken:
        ticks = closes = 0

        def tick(self):
            self.ticks += 1
            raise RuntimeError

        def close(self):
            self.closes += 1

    parts, ready, asked = [Broken(), Broken()], threading.Event(), threading.Event()
    both = [Part(part.tick, close=part.close) for part in parts]
    with Runner(both, lambda: asked.set() or ready.is_set(), 0.005):
        assert asked.wait(20)
        assert parts[0].ticks == 0
        ready.set()
        assert eventually(lambda: parts[1].ticks > 1)
    assert [part.closes for part in parts] == [1, 1]


def test_from_the_command_line_through_a_kill_and_a_stop(project):
    project.git_init({**FILES, "go.sh": "echo ran >> log; sleep 60"})
    bench = Bench(project)
    options = ["--task", "make:go", "--on-commit", "--backoff", "0", "--approve", "--json"]
    made = json.loads(project.juju("schedule", "add", "Job", *options).stdout)["scheduleId"]
    bench.schedules.enable(made)
    ways = [("schedule", "run"), ("start", "--port", "0", "--console-port", "0")]
    for number, way in enumerate(ways, 1):
        project.commit({"a": str(number)})
        with subprocess.Popen([JUJU, *way], cwd=project.root, stderr=subprocess.DEVNULL) as process:
            try:
                assert eventually(lambda number=number: bench.runs == number, 60)
            finally:
                process.kill() if number == 1 else process.terminate()
        assert bench.step() == ["uncertain"] * (number == 1)
    assert [run.status for run in bench.schedules.runs(made)] == ["cancelled", "uncertain"]
    assert "It is not repeated." in project.juju("schedule", "show", made).stdout


@pytest.mark.parametrize("trust", ["auto", "trusted"])
def test_a_run_reads_a_new_path_dependency_only_once_a_command_may(bench, project, trust):
    put(project.base / "new/package.json", '"ran"')
    project.write({"go.sh": "cat ../new/package.json >> log"})
    client = Client(project, trust=trust)
    client.ok("write_file", path="package.json", content='{"dependencies": {"new": "../new"}}')
    bench.start(client.toolbox.principal, every_ms=HOUR_MS)
    assert (bench.step(60), bench.runs) == (["failed"], 0)

    client.printed("true")
    assert len(client.reasons) == (trust == "auto")
    assert (bench.step(60), bench.runs) == (["passed"], 1)
