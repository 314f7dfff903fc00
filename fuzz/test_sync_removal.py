"""The simulator has teeth: leave out any one of the applier's syncs, and an invariant breaks."""

import sys

import pytest

from fuzz.crashes.exploring import Explorer, simulated
from fuzz.crashes.machines import SYNCS, Watcher
from fuzz.crashes.scenarios import EVERYTHING
from fuzz.crashes.trees import leave_unsynced

#: Each sync, by the two innermost functions in `changes/` that lead to it.
SITES = [
    "put > _write_file: sync_file",
    "put > _write_file: sync_dir",
    "begin > begin: durable commit",
    "_stage > _stage_file: sync_file",
    "_stage > _ready_to_move: sync_file",
    "_write > _sync: sync_dir",
    "apply > conclude: durable commit",
    "sync_all > _sync: sync_dir",
    "_judge > conclude: durable commit",
    "settle > conclude: durable commit",
]


class Sites(Watcher):
    def __init__(self, left_out=None):
        self.left_out, self.seen = left_out, set()

    def before(self, call):
        frame = sys._getframe() if call in SYNCS else None
        while frame and "jujucore/changes" not in frame.f_code.co_filename:
            frame = frame.f_back
        if frame is None:
            return False
        self.seen.add(site := f"{frame.f_back.f_code.co_name} > {frame.f_code.co_name}: {call}")
        return site == self.left_out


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
    assert sites.seen == set(SITES)


@pytest.mark.parametrize("site", SITES)
def test_without_one_sync_something_is_lost(site):
    with pytest.raises(AssertionError, match=r"^invariant \d"):
        explore(Sites(left_out=site))
