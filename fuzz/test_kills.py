"""A real process, on the real disk and real SQLite, is killed after each step in turn."""

import os
import signal
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, example, given, settings

from fuzz.crashes.invariants import Trial
from fuzz.crashes.machines import CHANGES, RealMachine, Watcher
from fuzz.crashes.scenarios import EVERYTHING, UNSHRUNK, scenarios
from fuzz.crashes.trees import view
from tests.support import IS_LONG_RUN


class Killer(Watcher):
    def __init__(self, steps):
        self._left = steps

    def after(self, call):
        self._left -= call in CHANGES
        if not self._left:
            os.kill(os.getpid(), signal.SIGKILL)


def was_killed(trial, steps):
    if not (child := os.fork()):
        status = 1
        try:
            with trial.machine, trial.machine.watched_by(Killer(steps)):
                status = 0 if trial.call().ok else 1
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_each_step(tally):
    @settings(phases=UNSHRUNK if IS_LONG_RUN else [Phase.explicit], max_examples=80)
    @given(scenarios())
    @example(EVERYTHING)
    def check(scenario):
        after = None
        # The first round is not killed, and shows what the change leads to.
        for steps in count():
            with tempfile.TemporaryDirectory() as base:
                with RealMachine(Path(base), {"recovery": scenario.recovery}) as machine:
                    trial = Trial(machine, scenario)
                is_killed = was_killed(trial, steps or -1)
                trial.after = after = view(machine) if after is None else after
                edits = trial.edit_outside()
                with machine:
                    trial.recover(edits, acknowledged=not is_killed)
                    if not edits:
                        trial.check_undo_and_repeat()
            if steps and not is_killed:
                break
        tally("real kills", steps - 1)

    check()
