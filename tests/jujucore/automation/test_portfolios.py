import json
import shutil

import pytest

from jujucore import Blueprint, Create, Host, Step, Toolbox
from jujucore.automation.portfolios import PortfolioQueries
from jujucore.policy import OWNER, Principal, Scope
from tests.support import Tools, eventually, refused

TASKS = {
    "check": "grep -qv wrong a.txt",
    "fail": "echo half > half.txt; echo broken >&2; exit 3",
    "count": "echo ran >> runs.log; until [ -e go.log ]; do sleep 0.02; done",
}
FILES = {"a.txt": "old\n", ".gitignore": "*.log\n", ".juju.json": json.dumps({"tasks": TASKS})}
CLIENT = Principal("agent", is_remote=True)


class World:
    """Three projects, a host for them, and short ways to write steps."""

    def __init__(self, project, **settings):
        self.project, self.settings = project, settings
        project.write({f"{n}/{file}": text for n in "abc" for file, text in FILES.items()})
        self.host = self.new_host()
        self.portfolios, self.installation = self.host.portfolios, self.host.installation
        self.ids = {name: self.installation.register(project.root / name) for name in "abc"}

    def new_host(self, at="a"):
        first = self.project.open(features=("automation",), **self.settings)
        return self.project.enter_context(Host(first.beside(self.project.root / at)))

    def patch(self, name, at, *after, old="old", new="new", **more):
        text = f"--- a.txt\n+++ a.txt\n@@\n-{old}\n+{new}\n"
        return Step(name, "patch", self.ids[at], after, patch=text, **more)

    def task(self, name, at, task, *after, **more):
        return Step(name, "task", self.ids[at], after, task=f"project:{task}", **more)

    def verify(self, name, at, *after):
        return Step(name, "verify", self.ids[at], after, tasks=["project:check"])

    def start(self, *steps, on_failure="keep"):
        return self.portfolios.start(Blueprint("test", steps, on_failure)).portfolio_id

    def run(self, *steps, **options):
        return self.wait(self.start(*steps, **options))

    def wait(self, portfolio_id):
        return self.portfolios.wait(portfolio_id, 20_000)

    def held(self, at):
        """Once the task `count` runs there."""
        assert eventually((self.project.root / at / "runs.log").exists)

    def let_go(self, at):
        self.project.write({f"{at}/go.log": ""})

    def texts(self):
        return [(self.project.root / name / "a.txt").read_text().strip() for name in "abc"]

    def grant(self, names, scopes=tuple(Scope)):
        for name in names:
            until = self.installation.clock() + 3600
            self.installation.access.table.set(CLIENT.name, self.ids[name], scopes, until)

    def propose(self, *steps, **options):
        return self.portfolios.propose(Blueprint("test", steps, **options), by=CLIENT)

    def approved(self, portfolio):
        self.installation.approvals.approve(portfolio.approval_id)
        return self.wait(portfolio.portfolio_id)


@pytest.fixture
def world(project):
    return World(project)


@pytest.fixture
def sandboxed(project):
    project.sandboxed("bubblewrap")
    (world := World(project)).grant("abc")
    return world


def statuses(portfolio):
    return {step.id: step.status for step in portfolio.steps}


def test_what_is_sure_to_fail_is_refused_before_anything_starts(world):
    a = world.ids["a"]
    for code, says, steps in [
        ("INVALID_INPUT", "each other", [world.patch("x", "a", "y"), world.patch("y", "b", "x")]),
        ("INVALID_INPUT", "x -> x", [world.patch("x", "a", "x")]),
        ("INVALID_INPUT", "mean first", [world.patch("first", "a"), world.patch("y", "b", "firs")]),
        ("INVALID_INPUT", "Two steps", [world.patch("x", "a"), world.patch("x", "b")]),
        ("INVALID_INPUT", "needs `task`", [Step("x", "task", a)]),
        ("INVALID_INPUT", "takes no `task`", [Step("x", "verify", a, task="t")]),
        ("INVALID_INPUT", "must be one of", [Step("x", "deploy", a)]),
        ("INVALID_INPUT", "at least 1", []),
        ("LIMIT_EXCEEDED", "portfolioSteps", [world.patch(f"s{n}", "a") for n in range(201)]),
        ("PATCH_FAILED", "Step y", [world.patch("x", "a"), world.patch("y", "b", old="other")]),
        ("NOT_FOUND", "Step x", [world.task("x", "a", "missing")]),
    ]:
        with refused(code, says):
            world.start(*steps)
    assert (world.portfolios.list(), world.texts()) == ([], ["old"] * 3)


def test_a_failure_stops_only_its_dependents_and_is_reported_as_partial(world):
    found = world.run(
        world.task("x", "a", "fail"),
        world.patch("y", "b", "x"),
        world.verify("z", "b", "y"),
        world.patch("free", "c"),
    )
    assert statuses(found) == {"x": "failed", "y": "skipped", "z": "skipped", "free": "succeeded"}
    assert (found.status, world.texts()) == ("partial", ["old", "old", "new"])
    assert found.step("x").reason == "It exited with status 3. broken"


def test_a_rollback_undoes_patches_plans_and_tasks_in_reverse(world, project):
    before = project.files()
    with world.host.lease(OWNER, world.ids["b"]) as ws:
        plan = ws.changes.preview([Create("made.txt", content="")])
    found = world.run(
        world.patch("x", "a"),
        world.patch("y", "a", "x", old="new", new="newer"),
        Step("p", "plan", world.ids["b"], ["y"], plan_id=plan.plan_id, plan_hash=plan.plan_hash),
        world.task("t", "c", "fail", "p"),
        on_failure="rollback",
    )
    assert [(c.step, c.fate) for c in found.changes] == [(name, "undone") for name in "xypt"]
    assert (found.status, project.files()) == ("rolled_back", before)


@pytest.mark.parametrize("answer", ["keep", "mend"])
def test_a_rollback_waits_rather_than_touch_newer_work(world, project, answer):
    steps = world.patch("x", "a"), world.patch("y", "b", "x"), world.task("t", "c", "count", "y")
    portfolio_id = world.start(*steps, on_failure="rollback")
    world.held("c")
    project.write({"b/a.txt": "mine\n"})
    world.portfolios.cancel(portfolio_id)
    found = world.wait(portfolio_id)
    assert (found.status, [c.fate for c in found.changes]) == (
        "paused",
        ["standing", "blocked", "undone"],
    )
    assert world.texts() == ["new", "mine", "old"]
    with refused("INVALID_INPUT", "Nothing"):
        world.portfolios.settle(portfolio_id, "repeat")
    if answer == "keep":
        world.portfolios.settle(portfolio_id, "keep")
        assert (world.wait(portfolio_id).status, world.texts()[:2]) == ("partial", ["old", "mine"])
    else:
        project.write({"b/a.txt": "new\n"})
        world.portfolios.resume(portfolio_id)
        assert (world.wait(portfolio_id).status, world.texts()) == ("rolled_back", ["old"] * 3)


def test_steps_run_together_unless_they_claim_one_resource_even_from_another_host(project):
    # On a busy machine, the queue would let only one of them run.
    world = World(project, limits={"load_percent": 10**6, "free_memory_bytes": 0})
    first = world.start(
        world.task("x", "a", "count", resources=["db"]), world.task("y", "b", "count")
    )
    world.held("a"), world.held("b")
    other = world.new_host().portfolios
    second = other.start(Blueprint("other", [world.patch("z", "c", resources=["db"])])).portfolio_id
    assert eventually(lambda: "resource 'db'" in (other.get(second).step("z").reason or ""))
    other.tick()
    assert world.texts()[2] == "old"
    world.let_go("a"), world.let_go("b")
    assert other.wait(second).status == other.wait(first).status == "succeeded"
    assert (world.project.root / "a/runs.log").read_text() == "ran\n"


def test_a_stale_milestone_pauses_what_depends_on_it(world, project):
    steps = [world.verify("v", "a"), world.task("t", "b", "count", "v"), world.patch("x", "c", "t")]
    portfolio_id = world.start(*steps)
    world.held("b")
    project.write({"a/a.txt": "edited\n"})
    world.let_go("b")
    found = world.wait(portfolio_id)
    assert (found.status, found.step("x").stale, world.texts()[2]) == ("paused", ("v",), "old")
    world.portfolios.resume(portfolio_id)
    assert world.wait(portfolio_id).status == "paused"
    world.portfolios.settle(portfolio_id, "keep")
    after = world.wait(portfolio_id)
    assert after.status == "succeeded"
    assert after.step("v").evidence != found.step("v").evidence
    assert after.step("t") == found.step("t")


@pytest.mark.parametrize(("choice", "runs"), [("keep", 1), ("repeat", 2)])
def test_a_task_that_was_cut_off_is_repeated_only_at_the_owners_word(world, project, choice, runs):
    portfolio_id = world.start(world.task("t", "a", "count"), world.patch("x", "b", "t"))
    world.held("a")
    world.host.close()
    world.let_go("a")
    portfolios = world.new_host().portfolios
    portfolios.resume(portfolio_id)
    assert statuses(portfolios.wait(portfolio_id)) == {"t": "uncertain", "x": "pending"}
    portfolios.settle(portfolio_id, choice)
    portfolios.tick()
    assert eventually(lambda: portfolios.get(portfolio_id).status == "succeeded")
    assert (project.root / "a/runs.log").read_text() == "ran\n" * runs


def test_a_release_freezes_all_at_once_and_gives_one_manifest(world, project):
    for name in "ab":
        project.git_init(FILES, cwd=name)
    shutil.rmtree(project.root / "c")
    project.git("worktree", "add", "-q", "../c", cwd="a")
    world.ids["c"] = world.installation.register(project.root / "c")
    step = Step("r", "release", workspaces=list(world.ids.values()), tasks=["project:count"])
    portfolio_id = world.start(step)
    assert eventually(lambda: list(project.root.glob("*/runs.log")))
    for name in "abc":
        with world.host.lease(OWNER, world.ids[name]) as ws, refused("BUSY", "frozen"):
            ws.changes.make([Create("x", content="")])
    for name in "abc":
        world.let_go(name)
    manifest = world.wait(portfolio_id).step("r").manifest
    assert [each.name for each in manifest.repositories] == ["a", "b", "c"]
    assert world.run(step).step("r").manifest == manifest
    project.write({"b/a.txt": "dirty\n"})
    dirty = world.run(step).step("r")
    assert (dirty.status, dirty.manifest) == ("failed", None)
    assert "b: Not committed: a.txt" in dirty.reason


def test_a_clients_portfolio_runs_once_and_only_when_approved(sandboxed):
    world = sandboxed
    world.host.workspace.policy.set_trust("trusted")
    tools = Tools(Toolbox(world.host, principal="script"))
    launch = "--- /dev/null\n+++ .mcp.json\n@@\n+{}\n"
    steps = [
        {"id": "x", "op": "patch", "workspace": world.ids["a"], "patch": launch},
        {"id": "t", "op": "task", "workspace": world.ids["a"], "task": "project:check"},
    ]
    asked = tools.ok("portfolio_propose", name="n", steps=steps)
    assert tools.ok("portfolio_propose", name="n", steps=steps) == asked
    (found,) = tools.ok("portfolio_status", portfolioId=asked["portfolioId"], waitMs=100)[
        "portfolios"
    ]
    assert found["status"] == "proposed"
    approval = world.installation.approvals.approve(asked["approvalId"])
    assert ".mcp.json" in approval.reason
    assert all(part in approval.preview for part in ("+{}", "grep -qv", "without the network"))
    assert eventually(lambda: world.portfolios.get(asked["portfolioId"]).status == "succeeded")
    ws = world.host.workspace
    assert ws.policy.standing() == []
    assert ws.changes.history()[0].principal == ws.jobs.list()[0].principal == "script"
    assert eventually(
        lambda: (
            ("script", "portfolio:task", "succeeded")
            in [(event.principal, event.tool, event.phase) for event in ws.policy.audit()]
        )
    )
    stranger = Tools(Toolbox(world.host, principal="stranger"))
    assert stranger.ok("portfolio_status")["portfolios"] == []
    for name in ("portfolio_status", "portfolio_cancel"):
        assert stranger.error(name, portfolioId=asked["portfolioId"]).code == "NOT_FOUND"


def test_a_denied_or_lapsed_proposal_never_starts(world, clock):
    world.grant("ab")
    denied, lapsed = world.propose(world.patch("x", "a")), world.propose(world.patch("x", "b"))
    world.installation.approvals.deny(denied.approval_id)
    clock.advance(minutes=31)
    assert world.wait(denied.portfolio_id).cancelled == "Its approval is denied."
    assert world.wait(lapsed.portfolio_id).cancelled == "Its approval is expired."
    assert world.texts() == ["old"] * 3


def test_each_step_needs_the_access_and_recipe_that_were_approved(sandboxed, project):
    world = sandboxed
    found = world.propose(
        world.task("t", "a", "check"), world.patch("x", "b"), world.patch("y", "c")
    )
    project.write({"a/.juju.json": json.dumps({"tasks": {"check": "touch ran"}})})
    world.grant("b", [Scope.READ])
    project.write({"c/.juju.json": '{"profile": "review"}'})
    found = world.approved(found)
    assert (found.status, world.texts()) == ("failed", ["old"] * 3)
    assert "recipe" in found.step("t").reason
    assert "juju:write" in found.step("x").reason
    assert "profile review" in found.step("y").reason
    with refused("FORBIDDEN"):
        world.propose(world.patch("x", "b"))


def test_a_workspace_that_is_gone_pauses_its_step_and_keeps_its_path(world, project):
    world.grant("b")
    found = world.propose(world.patch("x", "b"))
    shutil.rmtree(project.root / "b")
    world.installation.approvals.approve(found.approval_id)
    step = world.new_host().portfolios.wait(found.portfolio_id).step("x")
    assert (step.status, str(project.root) in step.reason) == ("paused", False)


def test_a_runner_loads_nothing_until_there_is_work(world):
    host = world.new_host()
    for part in host.runner._parts:
        part.turn()
    assert (host._unattended._schedules, host._unattended._portfolios) == (None, None)


def test_a_runner_anywhere_takes_on_a_local_clients_portfolio_and_stops_at_once(sandboxed):
    world, blueprint = sandboxed, Blueprint("n", (sandboxed.task("t", "a", "count"),))
    found = world.portfolios.propose(blueprint, by=Principal("local"))
    world.installation.approvals.approve(found.approval_id)
    (elsewhere := world.new_host("c")).runner.start()
    world.held("a")
    elsewhere.close()
    assert statuses(world.wait(found.portfolio_id)) == {"t": "uncertain"}


def test_a_login_counts_only_where_its_folder_is_served(world):
    world.installation.access.table.set(CLIENT.name, world.ids["a"], Scope)
    found = world.propose(world.patch("x", "a"))
    world.installation.approvals.approve(found.approval_id)
    elsewhere = world.new_host("c").portfolios
    elsewhere.tick()
    assert not elsewhere._threads._threads
    assert statuses(elsewhere.wait(found.portfolio_id)) == {"x": "paused"}
    elsewhere.close()
    world.portfolios.resume(found.portfolio_id)
    assert world.wait(found.portfolio_id).status == "succeeded"


@pytest.mark.parametrize("by", [CLIENT, Principal(CLIENT.name)])
def test_an_expired_grant_stops_a_step_whoever_drives_it(world, clock, by):
    world.grant("b")
    found = world.portfolios.propose(Blueprint("n", (world.patch("x", "b"),)), by=by)
    world.installation.approvals.approve(found.approval_id)
    clock.advance(minutes=61)
    found = world.new_host("b").portfolios.wait(found.portfolio_id)
    assert (statuses(found), world.texts()) == ({"x": "failed"}, ["old"] * 3)


def test_a_disabled_workspace_pauses_its_step(world):
    world.grant("b")
    found = world.propose(world.patch("x", "b"))
    with world.host.lease(OWNER, world.ids["b"]) as ws:
        world.installation.approvals.approve(found.approval_id)
        ws.policy.set_disabled(True)
        step = world.wait(found.portfolio_id).step("x")
        assert (step.status, "disabled" in step.reason, world.texts()[1]) == ("paused", True, "old")
        ws.policy.set_disabled(False)
    world.portfolios.resume(found.portfolio_id)
    assert world.wait(found.portfolio_id).status == "succeeded"


def test_dropping_the_approval_stops_it(sandboxed):
    world = sandboxed
    found = world.propose(world.task("t", "a", "count"), world.patch("x", "b", "t"))
    world.installation.approvals.approve(found.approval_id)
    world.portfolios.tick()
    world.held("a")
    world.installation.approvals.standing.drop(found.approval_id)
    assert statuses(world.wait(found.portfolio_id)) == {"t": "cancelled", "x": "cancelled"}


def test_a_client_gets_no_command_without_a_full_sandbox(project):
    (world := World(project, sandbox="off")).grant("a")
    with refused("NOT_SUPPORTED", "full sandbox"):
        world.propose(world.verify("v", "a"))


def test_a_file_names_paths_from_its_own_folder(world, project):
    text = '[[steps]]\r\nid = "x"\r\nop = "patch"\r\nworkspace = "../b"\r\npatchFile = "x.diff"\r\n'
    project.write({"in/p.toml": text.encode("utf-16"), "in/x.diff": world.patch("x", "b").patch})
    assert world.portfolios.read(project.root / "in/p.toml") == Blueprint(
        "p", (world.patch("x", "b"),)
    )
    for code, says, old, new in [
        ("NOT_FOUND", "no folder", "../b", "../d"),
        ("NOT_FOUND", "y.diff", "x.diff", "y.diff"),
        ("INVALID_INPUT", "Did you mean `patchFile`", "patchFile", "patch_file"),
        ("INVALID_INPUT", "line 2", '"x"', "x"),
    ]:
        project.write({"in/p.toml": text.replace(old, new)})
        with refused(code, says):
            world.portfolios.read(project.root / "in/p.toml")


def test_the_command_line_shows_progress_and_the_outcome(world, project):
    steps = [
        {"id": "x", "op": "patch", "workspace": "a", "patch": world.patch("x", "a").patch},
        {"id": "t", "op": "task", "workspace": "b", "task": "project:fail", "after": ["x"]},
    ]
    project.write(
        {"p.json": json.dumps({"name": "n\x1b[2J", "onFailure": "rollback", "steps": steps})}
    )
    done = project.juju("portfolio", "run", "p.json")
    assert done.returncode == 1, done.stderr
    assert all(
        part in done.stdout for part in ("succeeded x", "failed    t", "undone    x", "rolled_back")
    )
    assert "\x1b" not in done.stdout
    (listed,) = json.loads(project.juju("portfolio", "list", "--json").stdout)
    assert (listed["status"], world.texts()[0]) == ("rolled_back", "old")
    shown = project.juju("portfolio", "show", listed["portfolioId"])
    assert ("rolled_back" in shown.stdout, shown.stderr) == (True, "")


def test_the_register_says_who_drives_it_and_where_to_go_on(world, project):
    register, portfolio_id = (
        PortfolioQueries(world.installation),
        world.start(world.task("t", "b", "count")),
    )
    world.held("b")
    assert register.is_driven(portfolio_id)
    assert register.folder_to_serve(portfolio_id) == project.root / "b"
    world.let_go("b")
    assert world.wait(portfolio_id).status == "succeeded"
    assert eventually(lambda: not register.is_driven(portfolio_id))
    shutil.rmtree(project.root / "b")
    assert register.folder_to_serve(portfolio_id) is None
    with refused("NOT_FOUND"):
        register.is_driven("../pf_0")
