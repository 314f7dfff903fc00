"""The simulator has teeth: leave out any one of the applier's syncs, and an invariant breaks."""

import sys
import traceback

import pytest

from fuzz.crashes.exploring import Explorer, simulated
from fuzz.crashes.machines import SYNCS, Watcher
from fuzz.crashes.saves import SaveExplorer
from fuzz.crashes.scenarios import Scenario, file, folder
from fuzz.crashes.trees import leave_unsynced
from jujucore import Move, Write
from tests.support import IS_LONG_RUN

#: A rewind that has to write in a read-only folder.
SHUT = Scenario(
    {"d": folder(0o555), "d/a": file("1\n"), "d/b": file("2\n")},
    [],
    "rewind",
    later={"d": folder(0o555)},
)
#: One of each way for a file to arrive.
SMALL = Scenario(
    {"a": file("1\n"), "m.py": file("x = 1\n")}, [Write("a", "2\n"), Move("m.py", "b")]
)
#: Each sync, by the innermost functions in `history/` that lead to it, and what needs it.
SITES = {
    "apply > begin: durable commit": SMALL,
    "_write_entries > stage_all: sync_file": SMALL,
    "_stage > _ready_to_move: sync_file": SMALL,
    "_write > _sync: sync_dir": SMALL,
    "writing > apply: durable commit": SMALL,
    "sync_all > _sync: sync_dir": SMALL,
    "_judge > conclude: durable commit": SMALL,
    "settle > conclude: durable commit": SMALL,
    "made_writable": SHUT,
    "restore_modes": SHUT,
}
#: The syncs that matter only around a save, by their function. Each has the disk, and the calls
#: that the saves come before, with which it is needed.
AROUND_SAVES = {
    "_drop": ({}, ["exchange"]),
    "_keep_beside": ({}, ["exchange", "exchange"]),
    "_move_by_link": ({"exchanges": False, "renames_exclusively": False}, ["exchange"]),
}


class Sites(Watcher):
    def __init__(self, left_out=None):
        self.left_out, self.seen = left_out, set()

    def before(self, call):
        frames = traceback.walk_stack(sys._getframe()) if call in SYNCS else ()
        names = [frame.f_code.co_name for frame, _ in frames if _is_a_writers(frame.f_code)]
        if not names:
            return False
        site = (
            names[0] if names[0] in {*AROUND_SAVES, *SITES} else f"{names[1]} > {names[0]}: {call}"
        )
        self.seen.add(site)
        return site == self.left_out


def _is_a_writers(code):
    is_in_history = "jujucore/history" in code.co_filename and "syncing" not in code.co_filename
    is_a_wrapper = code.co_name in ("_changing_head", "concluding")
    return (is_in_history and not is_a_wrapper) or code.co_name in AROUND_SAVES


def explore(scenario, sites, rounds=1):
    with simulated(scenario) as trial, trial.machine.watched_by(sites):
        start = trial.machine.now()
        if "m.py" in scenario.tree:
            # The file to be moved has only just been saved, by an editor that does not sync.
            leave_unsynced(trial.machine, "m.py")
        Explorer(trial).crash_once_acknowledged()
        trial.machine.load(start)
        explorer = Explorer(trial, thoroughness=0)
        for _ in range(rounds):
            explorer.crash_everywhere()


def test_with_every_sync_all_holds_and_no_sync_is_missing_from_the_list():
    explore(SMALL, sites := Sites())
    explore(SHUT, sites)
    assert sites.seen - AROUND_SAVES.keys() == set(SITES)


@pytest.mark.parametrize("site", SITES if IS_LONG_RUN else list(SITES)[:2])
def test_without_one_sync_something_is_lost(site):
    with pytest.raises(AssertionError, match=r"^invariant \d"):
        explore(SITES[site], Sites(left_out=site), rounds=200)


@pytest.mark.parametrize("site", AROUND_SAVES if IS_LONG_RUN else ["_drop"])
def test_without_one_sync_a_save_is_lost(site):
    def explore_saves(sites, seeds=(0,)):
        disk, calls = AROUND_SAVES[site]
        scenario = Scenario({"a": file("1\n")}, [Write("a", "2\n")], **disk)
        for seed in seeds:
            with simulated(scenario) as trial, trial.machine.watched_by(sites):
                SaveExplorer(trial, seed).save_before(calls, "a")

    explore_saves(Sites())
    # The power cuts strike at random, and only a few of them lose the save.
    with pytest.raises(AssertionError, match=r"^invariant 7"):
        explore_saves(Sites(left_out=site), range(20))
