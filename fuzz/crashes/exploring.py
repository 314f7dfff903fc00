"""Visiting crash points. A crash is a snapshot, since an exception would run `finally` blocks."""

import errno
import random
from contextlib import contextmanager, suppress

from fuzz.crashes.invariants import Trial
from fuzz.crashes.machines import ALLOCATIONS, CHANGES, SYNCS, SimMachine, Watcher
from fuzz.crashes.sim_disk import failure
from fuzz.crashes.trees import view
from fuzz.scratch import scratch_folder
from jujucore import JujuError
from jujucore.fs import paths


class Recorder(Watcher):
    def __init__(self, machine):
        self._machine, self._outer = machine, machine.watcher
        self.calls, self.moments = [], []

    def before(self, call):
        self.calls.append(call)
        return self._outer.before(call)

    def after(self, call):
        if call in CHANGES:
            self.moments.append(self._machine.now())


class Fault(Watcher):
    """One call fails; if the fault `lasts`, so does every later one that it could strike."""

    def __init__(self, at, number, lasts):
        self._left, self._number, self._lasts = at, number, lasts
        self.struck = []

    def before(self, call):
        self._left -= 1
        can_fail = self._number == errno.EIO or call in ALLOCATIONS
        if can_fail and (self._left == -1 or (self._left < 0 and self._lasts)):
            self.struck.append(call)
            raise failure(self._number)


@contextmanager
def simulated(scenario):
    disk = {name: getattr(scenario, name) for name in scenario._fields[-4:]}
    with (
        scratch_folder() as base,
        SimMachine(base, {"recovery": scenario.recovery}, **disk) as machine,
    ):
        trial = Trial(machine, scenario)
        machine.sync_all()
        yield trial
        assert len(machine.disk.handles) == 1, "a handle was left open"


def outcomes(moment, chance):
    """A kill; and power cuts that lose all, keep only the names, and strike at random."""
    yield moment
    yield moment.after_power_cut(lambda fates: fates[0])
    yield moment.after_power_cut(lambda fates: fates[0] is False or fates[0])
    for _ in range(2):
        yield moment.after_power_cut(chance.choice)


class Explorer:
    """`thoroughness` is the share of recoveries that are crashed too, and of faults tried.

    `share` is that of the crash states that are checked, but for those of an acknowledged change.
    """

    def __init__(self, trial, seed=0, thoroughness=1.0, share=1.0):
        self._share = share
        self._trial, self._machine = trial, trial.machine
        self._random, self._thoroughness = random.Random(seed), thoroughness
        self._seen = set()
        self._start = self._machine.now()
        with self._recording() as self._clean_run:
            answer = trial.call()
        assert answer.ok, answer.error
        self._end, trial.after = self._machine.now(), view(self._machine)

    @property
    def states(self):
        """How many distinct crash states have been checked."""
        return len({fingerprint for fingerprint, _ in self._seen})

    def crash_once_acknowledged(self):
        self._crash(self._end, acknowledged=True)

    def crash_everywhere(self):
        self.crash_once_acknowledged()
        for moment in reversed(self._clean_run.moments):
            self._crash(moment)

    def fail_everywhere(self):
        for fault in self._faults(self._clean_run.calls):
            self._machine.load(self._start)
            with self._machine.watched_by(fault):
                answer = self._trial.call()
            if answer.ok and self._is_told_what_is_left(answer):
                continue
            self._check_answer(answer, fault)
            self._crash(self._machine.now(), acknowledged=answer.ok, again=False)

    def fail_in_recovery(self):
        for moment in self._random.sample(self._clean_run.moments, 2):
            self._machine.load(moment)
            with self._recording() as recovery:
                self._machine.changes.recover(self._trial.scenario.settlement)
            for fault in self._faults(recovery.calls):
                self._machine.load(moment)
                with self._machine.watched_by(fault), suppress(JujuError):
                    self._machine.changes.recover(self._trial.scenario.settlement)
                self._crash(self._machine.now(), again=False, edits={})

    def _crash(self, moment, *, acknowledged=False, again=True, edits=None):
        """With `edits`, which were made before it, this is a crash in a recovery."""
        for state in outcomes(moment, self._random):
            if not acknowledged and self._random.random() >= self._share:
                continue
            if (key := (state.fingerprint, acknowledged)) in self._seen:
                continue
            self._seen.add(key)
            self._machine.load(state)
            made = self._trial.edit_outside() if edits is None else edits
            with self._recording() as recovery:
                self._trial.recover(
                    made, acknowledged=acknowledged, may_be_settled=edits is not None
                )
            if recovery.moments:
                self._check_verdict_lasts()
            if not made:
                self._trial.check_undo_and_repeat()
            if again and self._random.random() < self._thoroughness:
                for later in reversed(recovery.moments):
                    self._crash(later, acknowledged=acknowledged, again=False, edits=made)

    def _check_verdict_lasts(self):
        """What recovery has reported is acknowledged too."""
        machine = self._machine
        now, reported = machine.now(), (machine.changes.history(limit=1), view(machine))
        machine.load(now.after_power_cut(lambda fates: fates[0]))
        assert (machine.changes.history(limit=1), view(machine)) == reported, "invariant 2"
        machine.load(now)

    def _faults(self, calls):
        for at, call in enumerate(calls):
            # Calls that only look are many, and mostly alike.
            share = self._thoroughness * (1 if call in CHANGES else 0.1)
            for number in [errno.EIO] + [errno.ENOSPC] * (call in ALLOCATIONS):
                for lasts in (False, True):
                    if self._random.random() < share:
                        yield Fault(at, number, lasts)

    def _is_told_what_is_left(self, answer):
        """A rewind whose look could not read a path does the rest, and must name that path."""
        found, goal = view(self._machine), self._trial.after
        left = [path for path in {*found, *goal} if found.get(path) != goal.get(path)]
        told = " ".join(
            [*answer.warnings, *(e["path"] for e in answer.data.get("notRestored", ()))]
        )
        named = {word.rstrip(".,:") for word in told.split()}
        return bool(left) and all(named & {path, *paths.parents(path)} for path in left)

    def _check_answer(self, answer, fault):
        """The caller is told the truth about the files."""
        trial, found = self._trial, view(self._machine)
        visible = {path: thing for path, thing in found.items() if ".juju-" not in path}
        if answer.ok or "The files were written" in answer.error.message:
            assert found == trial.after
            assert not answer.ok or not SYNCS.intersection(fault.struck), "a failed sync is final"
        elif answer.error.code == "PARTIAL_RECOVERY_REQUIRED":
            differing = {
                p for p in {*visible, *trial.before} if visible.get(p) != trial.before.get(p)
            }
            assert differing <= set(answer.error.detail["paths"])
        else:
            # A file that a look could not read counts as changed, until the next look reads it.
            is_unread = (
                answer.error.code == "FILE_CHANGED" and self._machine.changes.recorder.unprotected
            )
            assert is_unread or answer.error.code in ("IO_ERROR", "STORE_ERROR"), answer.error
            assert (visible if len(fault.struck) > 1 else found) == trial.before

    def _recording(self):
        return self._machine.watched_by(Recorder(self._machine))
