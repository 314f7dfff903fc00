"""No crash in recording, rewinding or pruning loses what the timeline has promised."""

import errno
import random
from contextlib import nullcontext
from functools import partial

import pytest
from hypothesis import strategies as st

from fuzz.crashes.exploring import Explorer, Recorder, outcomes, simulated
from fuzz.crashes.machines import SimMachine, Watcher
from fuzz.crashes.scenarios import REWIND, SEEDS, Scenario, file, folder, rewinds
from fuzz.crashes.sim_disk import failure
from fuzz.crashes.timelines import WORKS, Pruning, Recording
from fuzz.crashes.trees import view
from fuzz.scratch import explore, scratch_folder
from jujucore.fs import Kind, OsDisk
from jujucore.history.blobs import Blobs
from tests.support import IS_LONG_RUN, refused

SHARE = 1 if IS_LONG_RUN else 0.02


def crash_everywhere(base, work, share, watcher=None):
    """Check the states that a crash in the work can leave, and count them."""
    chance, seen = random.Random(0), set()
    with SimMachine(base, work.settings) as machine:
        work.set_up(machine)
        machine.sync_all()
        with machine.watched_by(watcher or Watcher()), machine.watched_by(Recorder(machine)) as run:
            work.act(machine)
        for moment in reversed(run.moments):
            for state in outcomes(moment, chance):
                if state.fingerprint not in seen and (not seen or chance.random() < share):
                    seen.add(state.fingerprint)
                    machine.load(state)
                    work.check(machine)
    return len(seen)


@pytest.mark.parametrize("name", WORKS)
def test_every_crash_point_of_a_look(tmp_path, name, tally):
    kind = "pruning" if name == "pruning" else "recording"
    tally(f"crash states of {kind}", crash_everywhere(tmp_path, WORKS[name], 5 * SHARE))


def crash_in_scratch(work):
    with scratch_folder() as base:
        return crash_everywhere(base, work, 5 * SHARE)


def test_every_crash_point_of_any_recording(tally):
    works = st.builds(lambda first, s: Recording(first, s.tree, s.later), st.booleans(), rewinds())
    tally("crash states of recording", explore(crash_in_scratch, works, quick=2, long=10_000))


def test_every_crash_point_of_any_pruning(tally):
    # Below these quotas, the new file is rightly reported as unprotected.
    works = st.builds(Pruning, st.integers(1100, 1400), st.integers(0, 5))
    tally("crash states of pruning", explore(crash_in_scratch, works, quick=1, long=3000))


def test_without_its_sync_the_point_before_a_command_is_lost(tmp_path):
    class NoSync(Watcher):
        def before(self, call):
            return call == "durable commit"

    with pytest.raises(AssertionError, match=r"^invariant 8"):
        crash_everywhere(tmp_path, WORKS["later look"], 1, NoSync())


def test_a_look_must_hold_the_old_version_that_it_finds_again(tmp_path, monkeypatch):
    def is_new(blobs, key):
        return bool(blobs._store.row("SELECT 1 FROM blobs WHERE key = ? AND last_seq = 0", key))

    monkeypatch.setattr(Blobs, "is_held", is_new)
    with pytest.raises(AssertionError, match=r"^invariant 9"):
        crash_everywhere(tmp_path, WORKS["pruning"], 1)


@pytest.mark.parametrize("settlement", ["revert", "finish", "keep"])
def test_every_crash_point_of_a_rewind_and_of_its_recovery(settlement, tally):
    with simulated(REWIND._replace(settlement=settlement)) as trial:
        explorer = Explorer(trial, len(settlement), thoroughness=0.02, share=SHARE)
        assert trial.after == REWIND.tree
        explorer.crash_everywhere()
    tally("crash states of a rewind", explorer.states)


_OLD = {"d": folder(), "d/db": file("1\n"), "d/db-shm": file(""), "d/db-wal": file("2\n")}
_NEW = {"d": folder(), "d/db": file("3\n"), "d/db-shm": file(""), "d/db-journal": file("4\n")}
DATABASES = {
    "replaced": (_OLD, _NEW),
    "deleted": (_OLD, {}),
    "made": ({}, _OLD),
    "only its log": (_OLD, _OLD | {"d/db-wal": file("5\n")}),
}


def database_in(tree):
    return {path: (thing.kind, thing.data) for path, thing in tree.items() if "/db" in path}


def check_database_is_whole(trial):
    found = database_in(view(trial.machine))
    is_closed = "d/db" in found and found["d/db"][0] is Kind.SYMLINK
    # Without an exchange, the main file's path is empty for an instant.
    is_between = "d/db" not in found and not trial.scenario.exchanges
    wholes = map(database_in, (trial.scenario.tree, trial.scenario.later))
    assert is_closed or is_between or found in wholes, f"invariant 11: {found}"


@pytest.mark.parametrize("story", DATABASES)
@pytest.mark.parametrize("exchanges", [True, False])
def test_no_crash_leaves_half_a_database_for_a_program_to_open(story, exchanges, tally):
    tree, later = DATABASES[story]
    for settlement in ("revert", "finish") if IS_LONG_RUN else ("revert",):
        more = {"settlement": settlement, "exchanges": exchanges}
        scenario = Scenario(tree, [], "rewind", later={**later, "z": file("")}, **more)
        with simulated(scenario) as trial:
            trial.check_state = partial(check_database_is_whole, trial)
            explorer = Explorer(trial, thoroughness=SHARE, share=4 * SHARE)
            explorer.crash_everywhere()
        tally("crash states of a rewind", explorer.states)


def test_a_read_only_folder_that_a_rewind_removes_never_comes_back_writable():
    later = {"d": folder(0o555), "d/a": file("1\n")}
    with simulated(Scenario({}, [], "rewind", later=later)) as trial:
        explorer = Explorer(trial, thoroughness=0)
        for _ in range(6):
            explorer.crash_everywhere()
    assert explorer.states > 10


def test_every_call_failing_in_a_rewind_and_in_its_recovery(tally):
    with simulated(REWIND) as trial:
        explorer = Explorer(trial, thoroughness=0.2 if IS_LONG_RUN else 0.004)
        explorer.fail_everywhere()
        explorer.fail_in_recovery()
    tally("crash states after a fault", explorer.states)


@pytest.mark.parametrize("part", range(2 if IS_LONG_RUN else 1))
def test_every_crash_point_of_any_rewind(part, tally):
    def check(scenario, seed):
        with simulated(scenario) as trial:
            explorer = Explorer(trial, seed + part, thoroughness=0.1, share=2 * SHARE)
            assert trial.after == scenario.tree
            explorer.crash_everywhere()
        return explorer.states

    tally("crash states of a rewind", explore(check, rewinds(), SEEDS, quick=3, long=20_000))


@pytest.mark.parametrize("settlement", ["revert", "finish"])
def test_pruning_leaves_all_that_a_half_done_rewind_needs(settlement):
    with simulated(REWIND) as trial:
        machine = trial.machine
        with machine.watched_by(Recorder(machine)) as run:
            assert trial.call().ok
        machine.load(run.moments[len(run.moments) * 3 // 4])
        assert machine.changes.interrupted()

        assert not machine.changes.stored.retention.make_room(2**40)
        machine.changes.sweep()
        machine.changes.recover(settlement)

        assert view(machine) == (REWIND.tree if settlement == "finish" else REWIND.later)


@pytest.mark.parametrize("fails", [False, True])
def test_a_large_restore_syncs_every_file_before_it_publishes_one(project, fails):
    class Disk(OsDisk):
        def sync_file(self, file):
            assert not any(project.root.glob("*.txt"))
            if fails and self.fstat(file).size == 77:
                raise failure(errno.EIO)
            synced.add(self.fstat(file).inode)

    project.write({f"{number}.txt": "x" * number for number in range(120)})
    synced, timeline = set(), project.open(disk=Disk()).timeline
    timeline.mark("start")
    for path in project.root.iterdir():
        path.unlink()

    with refused("IO_ERROR", "77.txt") if fails else nullcontext():
        timeline.rewind("start")

    restored = {path.stat().st_ino for path in project.root.iterdir()}
    assert len(restored) == (0 if fails else 120)
    assert restored <= synced
