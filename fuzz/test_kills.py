"""A real process, on the real disk and real SQLite, is killed after each step in turn."""

import os
import signal
from functools import partial
from itertools import count, product
from multiprocessing import get_context

import pytest

from fuzz.crashes.invariants import Trial
from fuzz.crashes.machines import CHANGES, RealMachine, Watcher
from fuzz.crashes.scenarios import EVERYTHING, REWIND, scenarios
from fuzz.crashes.timelines import WORKS
from fuzz.crashes.trees import view
from fuzz.scratch import explore, scratch_folder
from tests.support import IS_LONG_RUN, Project, eventually

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
ROUNDS = 300 if IS_LONG_RUN else 15


class Killer(Watcher):
    def __init__(self, steps):
        self._left = steps

    def after(self, call):
        self._left -= call in CHANGES
        if not self._left:
            os.kill(os.getpid(), signal.SIGKILL)


def was_killed(machine, act, steps):
    if not (child := os.fork()):
        status = 1
        try:
            with machine, machine.watched_by(Killer(steps)):
                act(machine)
                status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def kill_a_change(scenario, stride):
    """Kill it after every so many steps, and count the kills."""

    def act(_):
        assert trial.call().ok

    after = None
    # The first round is not killed, and shows what the change leads to.
    for steps in count(0, stride):
        with scratch_folder() as base:
            with RealMachine(base, {"recovery": scenario.recovery}) as machine:
                trial = Trial(machine, scenario)
            is_killed = was_killed(machine, act, steps or -1)
            trial.after = after = view(machine) if after is None else after
            edits = trial.edit_outside()
            with machine:
                trial.recover(edits, acknowledged=not is_killed)
                if not edits:
                    trial.check_undo_and_repeat()
        if steps and not is_killed:
            return steps // stride - 1
    return None


def test_a_kill_at_each_step_of_a_change(tally):
    kill = partial(kill_a_change, stride=1 if IS_LONG_RUN else 7)
    kills = kill(EVERYTHING)
    assert kills > 1
    if IS_LONG_RUN:
        kills += explore(kill, scenarios(), quick=0, long=700)
    tally("real kills of a change", kills)


@pytest.mark.parametrize("settlement", ["revert", "finish", "keep"] if IS_LONG_RUN else ["finish"])
def test_a_kill_at_each_step_of_a_rewind(settlement, tally):
    kills = kill_a_change(REWIND._replace(settlement=settlement), 1 if IS_LONG_RUN else 31)
    assert kills > 1
    tally("real kills of a rewind", kills)


@pytest.mark.parametrize("name", WORKS)
def test_a_kill_at_each_step_of_a_look(name, tally):
    work = WORKS[name]
    for kills, steps in enumerate(count(1, 1) if IS_LONG_RUN else count(3, 19)):
        with scratch_folder() as base:
            with RealMachine(base, work.settings) as machine:
                work.set_up(machine)
            is_killed = was_killed(machine, work.act, steps)
            with machine:
                work.check(machine)
        if not is_killed:
            assert kills > 0
            tally("real kills of a look", kills)
            return


def test_what_a_killed_servers_job_overwrote_comes_back_though_it_was_touched_since(project):
    project.write({".gitignore": "*.db\n", "a.py": "work\n", "dev.db": "rows\n", ".env": "K=1\n"})
    before, server = project.files(), project.serve("--trust", "trusted")
    command = "echo lost > a.py; echo lost > dev.db; touch done; sleep 60"
    server.send("tools/call", name="run_command", arguments={"command": command})
    assert eventually((project.root / "done").exists)
    server.process.kill()
    server.process.wait()
    project.write({"a.py": "saved since\n"})
    later, ws = project.files(), project.open()

    rewound = ws.timeline.rewind()
    assert project.files() == before
    ws.timeline.rewind(rewound.undo_point_id)
    assert project.files() == later


def test_processes_that_record_at_once_make_one_unbroken_log(project):
    def record(name):
        with Project(project.base) as own:
            timeline = own.open().timeline
            for number in range(ROUNDS):
                for path in (name, "shared"):
                    own.write({f"../{name}": f"{name} {number}\n"})
                    (own.base / name).rename(own.root / path)
                timeline.mark(f"{name}-{number}")

    children = [get_context("fork").Process(target=record, args=[name]) for name in "ab"]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]

    ws, last = project.open(), {}
    assert [point.label for point in ws.timeline.points()].count(
        "The folder as JUJU first saw it"
    ) == 1
    for _, step in ws.changes.stored.journal.steps_between(0):
        assert last.get(step.path, step.before) == step.before
        last[step.path] = step.after
    for name, number in product("ab", (0, ROUNDS // 2, ROUNDS - 1)):
        assert not ws.timeline.rewind(f"{name}-{number}").not_restored
        assert project.files()[name] == f"{name} {number}\n".encode()
