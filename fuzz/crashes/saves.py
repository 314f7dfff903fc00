"""Invariant 7: an editor saves between any two calls, once or twice, and no save is lost.

The saves fall into a change, its take-back after a failure, or its recovery. A crash may follow at
any later point, and another in the recovery from that.
"""

import errno
import random
from contextlib import suppress
from typing import NamedTuple

from fuzz.crashes.exploring import Fault, Recorder, outcomes
from fuzz.crashes.machines import CHANGES, Watcher
from fuzz.crashes.trees import edit, view
from jujucore import JujuError
from jujucore.fs import Kind, paths


class Save(NamedTuple):
    #: The number of the call that it comes before.
    at: int
    path: str
    in_place: bool
    #: If given, `at` counts only these calls. How many looks come between them varies with time.
    call: str = ""


class Editor(Watcher):
    """Makes the saves, and notes each later moment with the saves that must outlast it."""

    def __init__(self, machine, saves, owed=()):
        self._machine, self._outer, self._saves = machine, machine.watcher, saves
        #: The path of each save by its bytes, oldest first.
        self.owed = dict(owed)
        self.calls, self.moments = [], []

    def before(self, call):
        for save in self._saves:
            so_far = self.calls.count(call) if save.call else len(self.calls)
            if save.at == so_far and save.call in ("", call):
                self._save(save)
        self.calls.append(call)
        return self._outer.before(call)

    def after(self, call):
        if self.owed and call in CHANGES:
            self.moments.append((self._machine.now(), dict(self.owed)))

    def _save(self, save):
        data, seen = b"saved before %d" % save.at, view(self._machine).get(save.path)
        if edit(self._machine, save.path, data, in_place=save.in_place):
            # What the editor itself has overwritten is not JUJU's to keep.
            self.owed.pop(seen and seen.data, None)
            self.owed[data] = save.path


class SaveExplorer:
    """`thoroughness` is the share of the places for a save that are tried."""

    def __init__(self, trial, seed=0, thoroughness=1.0):
        self._trial, self._machine = trial, trial.machine
        self._random, self._thoroughness = random.Random(seed), thoroughness
        self._seen = set()
        self.runs = 0
        self._start = self._machine.now()
        with self._machine.watched_by(Recorder(self._machine)) as self._clean_run:
            assert trial.call().ok
        trial.after = view(self._machine)
        self._paths = sorted(
            path
            for tree, other in ((trial.before, trial.after), (trial.after, trial.before))
            for path, thing in tree.items()
            if thing.kind is Kind.FILE and thing != other.get(path)
        )

    @property
    def states(self):
        """How many distinct crash states have been checked."""
        return len(self._seen)

    def save_in_the_change(self):
        for editor, answer in self._runs(self._start, self._trial.call):
            self._check_answer(answer, editor.owed)

    def save_in_a_take_back(self):
        renames = [at for at, call in enumerate(self._clean_run.calls) if call.startswith("ren")]

        def fail():
            fault = Fault(renames[-1], errno.ENOSPC, lasts=False)
            with self._machine.watched_by(_Both(self._machine.watcher, fault)):
                return self._trial.call()

        for editor, _ in self._runs(self._start, fail, first=renames[-1]) if renames else ():
            self._check_newest_in_place(editor.owed)

    def save_in_a_recovery(self):
        def is_half_written(moment):
            self._machine.load(moment)
            return self._machine.changes.interrupted() is not None

        halves = list(filter(is_half_written, self._clean_run.moments))
        for moment in self._random.sample(halves, min(len(halves), 1)):
            for editor, _ in self._runs(moment, self._settle):
                self._check_newest_in_place(editor.owed)

    def save_before(self, calls, path):
        """Save before each of these calls in turn, and cut the power in many ways afterwards."""
        saves = [Save(calls[:n].count(call), path, False, call) for n, call in enumerate(calls)]
        editor, _ = self._run(self._start, self._trial.call, saves)
        for _ in range(40):
            self._crash_everywhere(editor, again=False)

    def _runs(self, start, act, first=0):
        """Each run with one save, and after any that JUJU had to put back, those with two."""
        unhindered, _ = self._run(start, act, [])
        for save in self._saves(unhindered.calls, first, self._paths):
            editor, answer = self._run(start, act, [save])
            yield editor, answer
            self._crash_everywhere(editor)
            if any(_is_displaced(self._view_at(moment), owed) for moment, owed in editor.moments):
                for second in self._saves(editor.calls, save.at + 1, [save.path]):
                    again, answer = self._run(start, act, [save, second])
                    yield again, answer
                    self._crash_everywhere(again)

    def _saves(self, calls, first, where):
        for at in range(first, len(calls)):
            # Calls that only look are many, and mostly alike.
            is_telling = calls[at] in CHANGES or calls[at - 1] in CHANGES
            share = self._thoroughness * (1 if is_telling else 0.03)
            if calls[at] in ("exchange", "rename", "rename_exclusive", "link"):
                share *= 5
            for path in where:
                for in_place in (False, True):
                    if self._random.random() < share:
                        yield Save(at, path, in_place)

    def _run(self, start, act, saves, owed=()):
        self._machine.load(start)
        with self._machine.watched_by(Editor(self._machine, saves, owed)) as editor:
            answer = act()
        self.runs += bool(saves)
        return editor, answer

    def _crash_everywhere(self, editor, *, again=True):
        """Crashes matter from when a save leaves its place, so earlier ones are only sampled."""
        end = (self._machine.now(), editor.owed)
        was_displaced = False
        for moment, owed in [*editor.moments, end] if editor.owed else ():
            was_displaced |= _is_displaced(self._view_at(moment), owed)
            if was_displaced or moment is end[0] or self._random.random() < 0.05:
                for state in outcomes(moment, self._random):
                    self._recover(state, owed, again)

    def _recover(self, state, owed, again):
        if state.fingerprint in self._seen:
            return
        self._seen.add(state.fingerprint)
        is_displaced = _is_displaced(self._view_at(state), owed)
        recovery, _ = self._run(state, self._settle, [], owed)
        found = view(self._machine)
        assert self._machine.changes.interrupted() is None, "invariant 1"
        assert not [path for path in found if paths.STAGING_PREFIX in path], "invariant 5"
        _check_kept(found, owed)
        # With the first save on its way back, the recovery may meet a crash, or a second save.
        if again and (is_displaced or self._random.random() < 0.1):
            self._crash_everywhere(recovery, again=False)
        if again and is_displaced:
            at = self._random.choice([n for n, c in enumerate(recovery.calls) if c in CHANGES][:4])
            save = Save(at, next(iter(owed.values())), self._random.random() < 0.5)
            saved, _ = self._run(state, self._settle, [save], owed)
            self._recover(self._machine.now(), saved.owed, again=False)

    def _settle(self):
        """A recovery that meets a save stops, and the owner then runs it again."""
        for _ in range(3):
            with suppress(JujuError):
                return self._machine.changes.recover(self._trial.scenario.settlement)
        raise AssertionError("invariant 1: there is no way back or on")

    def _check_newest_in_place(self, owed):
        found = view(self._machine)
        _check_kept(found, owed)
        for data, path in list(owed.items())[-1:]:
            assert found[path].data == data, f"invariant 7: {path} is not the newest save"

    def _check_answer(self, answer, owed):
        """The caller is told the truth about all other files."""
        self._check_newest_in_place(owed)
        if answer.ok or answer.error.code != "PARTIAL_RECOVERY_REQUIRED":
            goal, found = (
                self._trial.after if answer.ok else self._trial.before,
                view(self._machine),
            )
            for path in {*goal, *found}:
                is_saved = any(path.lower().startswith(each.lower()) for each in owed.values())
                assert is_saved or goal.get(path) == found.get(path), f"invariant 1: {path}"

    def _view_at(self, moment):
        now = self._machine.disk.inodes
        self._machine.disk.inodes = moment.inodes
        try:
            return view(self._machine)
        finally:
            self._machine.disk.inodes = now


class _Both(Watcher):
    def __init__(self, editor, fault):
        self._editor, self._fault, self.after = editor, fault, editor.after

    def before(self, call):
        is_left_out = self._editor.before(call)
        self._fault.before(call)
        return is_left_out


def _is_displaced(found, owed):
    return any(paths.STAGING_PREFIX in path and thing.data in owed for path, thing in found.items())


def _check_kept(found, owed):
    for data, path in owed.items():
        holders = [p for p, thing in found.items() if thing.data == data]
        is_kept = any(each.partition(".juju-saved-")[0] == path for each in holders)
        assert is_kept, f"invariant 7: the save to {path} is lost, and there is {found}"
