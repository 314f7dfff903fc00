"""The simulator has teeth: leave out any one of the applier's syncs, and an invariant breaks."""

import sys
import traceback

import pytest

from fuzz.crashes.exploring import Explorer, simulated
from fuzz.crashes.machines import SYNCS, Watcher
from fuzz.crashes.saves import SaveExplorer
from fuzz.crashes.scenarios import EVERYTHING, Scenario, file
from fuzz.crashes.trees import leave_unsynced
from jujucore import Write

#: Each sync, by the two innermost functions in `history/` that lead to it.
SITES = [
    "_add > _write_file: sync_file",
    "_add > _write_file: sync_dir",
    "apply > begin: durable commit",
    "_stage > _stage_file: sync_file",
    "_stage > _ready_to_move: sync_file",
    "_write > _sync: sync_dir",
    "commit > apply: durable commit",
    "sync_all > _sync: sync_dir",
    "_judge > conclude: durable commit",
    "settle > conclude: durable commit",
]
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
        site = names[0] if names[0] in AROUND_SAVES else f"{names[1]} > {names[0]}: {call}"
        self.seen.add(site)
        return site == self.left_out


def _is_a_writers(code):
    is_in_history = "jujucore/history" in code.co_filename and code.co_name != "sync_folder"
    return is_in_history or code.co_name in AROUND_SAVES


def explore(sites):
    # The file that is to be moved has only just been saved, by an editor that does not sync.
    with simulated(EVERYTHING) as trial, trial.machine.watched_by(sites):
        start = trial.machine.now()
        leave_unsynced(trial.machine, "m.py")
        Explorer(trial).crash_once_acknowledged()
        trial.machine.load(start)
        Explorer(trial, thoroughness=0).crash_everywhere()


def test_with_every_sync_all_holds_and_no_sync_is_missing_from_the_list():
    explore(sites := Sites())
    assert sites.seen - AROUND_SAVES.keys() == set(SITES)


@pytest.mark.parametrize("site", SITES)
def test_without_one_sync_something_is_lost(site):
    with pytest.raises(AssertionError, match=r"^invariant \d"):
        explore(Sites(left_out=site))


@pytest.mark.parametrize("site", AROUND_SAVES)
def test_without_one_sync_a_save_is_lost(site):
    def explore_saves(sites):
        disk, calls = AROUND_SAVES[site]
        scenario = Scenario({"a": file("1\n")}, [Write("a", "2\n")], **disk)
        with simulated(scenario) as trial, trial.machine.watched_by(sites):
            SaveExplorer(trial).save_before(calls, "a")

    explore_saves(Sites())
    with pytest.raises(AssertionError, match=r"^invariant 7"):
        explore_saves(Sites(left_out=site))
