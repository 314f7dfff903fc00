"""What must hold after any crash, on either disk.

1. The tree is all before or all after, and the journal agrees; or changes are held off and the
   paths are named.
2. A change that was acknowledged is there.
3. Outside edits are there.
4. A second recovery changes nothing.
5. No temporary file remains.
6. An idempotency key never applies twice.
7. No save is lost, between whichever two calls it falls. `saves.py` checks this one.
"""

from contextlib import contextmanager, suppress

from fuzz.crashes.trees import edit, plant, replant, view
from jujucore import JujuError, Write
from jujucore.fs import Kind, paths
from tests.support import refused


class Trial:
    """A scenario, set up on a machine as far as the call that is to be interrupted."""

    def __init__(self, machine, scenario):
        self.machine, self.scenario = machine, scenario
        plant(machine, scenario.tree)
        self._moves = []
        self._name, self._arguments = self._prepare()
        self._earlier = len(machine.changes.history())
        self.before, self.after = view(machine), None

    def call(self):
        return self.machine.tools.call(self._name, {**self._arguments, "idempotencyKey": "key"})

    def check_state(self):
        """A test may put a rule here that holds even before the recovery."""

    def edit_outside(self):
        """The edits that could be made. A deletion or a mode counts only on a file that stays."""
        made = {}
        # With no exchange, a path that is empty beside its old file may be JUJU's own doing.
        is_half_replaced = not self.scenario.exchanges and any(
            path.endswith(".out") for path in view(self.machine)
        )
        for path, data in self.scenario.edits:
            is_in_both = path in self.before and path in self.after and not is_half_replaced
            is_file = all(t[path].kind is Kind.FILE for t in (self.before, self.after) if path in t)
            if (isinstance(data, bytes) or (is_in_both and is_file)) and edit(
                self.machine, path, data
            ):
                made[path] = data
        return made

    def recover(self, edits, *, acknowledged=False, may_be_settled=False):
        """Restart, settle what is left as the owner would, and check 1 to 5 on the way.

        If it `may_be_settled` already, the owner may have chosen to keep a half.
        """
        changes = self.machine.changes
        self.check_state()
        interrupted, found = changes.interrupted(), view(self.machine)
        self.check_state()
        assert (changes.interrupted(), view(self.machine)) == (interrupted, found), "invariant 4"
        self._check_always(found, edits)
        if acknowledged:
            assert self._status() == "committed", "invariant 2"
            assert self.call().ok, "invariant 2: the receipt is lost"
        if interrupted is None:
            is_after = self._status() == "committed"
            assert is_after or self._status() in (None, "failed"), "invariant 1"
            settlement = self.scenario.settlement if is_after and may_be_settled else None
            # A revert that an outside edit has blocked leaves a part standing.
            if settlement == "revert" and edits and self._misfits(self.after, found, edits):
                is_after = False
            if settlement != "keep":
                self._check_is(self.after if is_after else self.before, found, edits)
            return

        assert self.scenario.recovery == "manual" or edits, "auto did not revert"
        with refused("RECOVERY_REQUIRED"):
            changes.make([Write("unrelated", "")])
        states = {file.path: file.state for file in interrupted.files}
        assert states.keys() >= self._differing(self.before, found).difference(edits), "invariant 1"
        assert edits.keys() >= {path for path, state in states.items() if state == "foreign"}, (
            "invariant 1"
        )
        with _must_succeed():
            changes.recover(self.scenario.settlement)
        assert changes.interrupted() is None
        settled = view(self.machine)
        self._check_always(settled, edits)
        kept = {path: thing._replace(links=1) for path, thing in found.items()}
        # A folder that was being made again gets its own mode in any case.
        kept |= {p: t for p, t in settled.items() if t.kind is Kind.DIRECTORY and p in found}
        goals = {"revert": self.before, "finish": self.after, "keep": kept}
        self._check_is(goals[self.scenario.settlement], settled, edits)
        in_the_way = {*edits, *(p for p, t in settled.items() if t.kind is not Kind.DIRECTORY)}
        for move in self._moves if self.scenario.settlement != "keep" else ():
            if not settled.keys() & move:
                is_blocked = all(_is_near(path, in_the_way) for path in move)
                assert is_blocked, f"invariant 1: {move} is in neither place"
                self._check_is_in_history(move)

    def check_undo_and_repeat(self):
        """With no outside edits, all that stands can be undone; then 6."""
        was_applied = self._status() == "committed"
        if was_applied and self.scenario.action == "rewind":
            timeline, made = self.machine.ws.timeline, self.machine.changes.newest_id()
            with _must_succeed():
                timeline.rewind(timeline.points(limit=1, before=made)[0].point_id)
        elif was_applied:
            with _must_succeed():
                self.machine.changes.rollback(self.machine.changes.history()[0].changeset_id)
        # A rewind removes git's objects only with the whole repository.
        found = view(self.machine)
        before = self.before | {p: found[p] for p in found if p.startswith(".git/objects/")}
        assert found == before, "invariant 1"
        self.call()
        assert view(self.machine) in [before] + [self.after] * (not was_applied), "invariant 6"

    def _prepare(self):
        changes, fitting = self.machine.changes, []
        if self.scenario.action == "rewind":
            self.machine.ws.timeline.mark("start")
            replant(self.machine, self.scenario.later)
            return "rewind", {"point": "start"}
        if self.scenario.action == "direct":
            changes.make([Write("log", "\n")])
            return "edit_file", {"path": "log", "find": "\n", "replace": "more\n"}
        for operation in self.scenario.operations:
            with suppress(JujuError):
                steps = changes.draft([*fitting, operation]).steps
                if steps and not (self.scenario.folds_case and _has_twins(steps, self.machine)):
                    fitting.append(operation)
        plan = changes.preview(fitting := fitting or [Write("new", "")])
        for step in filter(lambda step: step.moved_from, changes.draft(fitting).steps):
            self._moves += [(step.path, step.moved_from), (step.moved_from, step.path)]
        if self.scenario.action == "undo":
            return "rollback_changes", {"changesetId": changes.apply(plan).changeset_id}
        return "apply_changes", {"planId": plan.plan_id, "planHash": plan.plan_hash}

    def _status(self):
        history = self.machine.changes.history()
        assert len(history) - self._earlier in (0, 1)
        return history[0].status if len(history) > self._earlier else None

    def _check_always(self, found, edits):
        for path, edited in edits.items():
            thing = found.get(path)
            is_there = edited in (thing.data, thing.mode) if thing else edited is None
            assert is_there, f"invariant 3: {path} is {thing}"
        assert not [path for path in found if paths.STAGING_PREFIX in path], "invariant 5"

    def _check_is_in_history(self, move):
        standing = self.machine.changes.history()[0]
        is_undoable = standing.status == "committed" and standing.undoable
        # A folder is listed only through what it holds.
        is_named = any(paths.is_within(file.path, path) for file in standing.files for path in move)
        assert (is_undoable, is_named) == (True, True), f"invariant 1: {move} is lost"

    def _check_is(self, goal, found, edits):
        for path in self._misfits(goal, found, edits):
            raise AssertionError(f"invariant 1: {path} is {found.get(path)}, not {goal.get(path)}")

    def _misfits(self, goal, found, edits):
        """An outside edit may block what lies below it, and keep the folders above it."""
        blocked, stranded = set(edits), []
        for _ in range(len(self._moves) + 1):
            blocked.update(self._respelled_above([*edits, *stranded]))
            above = {parent for path in stranded for parent in paths.parents(path)}
            blocked.update(p for p in above & goal.keys() if goal[p].kind is not Kind.DIRECTORY)
            # A file that cannot be moved to such a path stays where it is, and so do its folders.
            stranded = [here for here, there in self._moves if _is_near(there, blocked)]
        return [
            path
            for path in self._differing(goal, found)
            if not _is_near(path, blocked)
            and (path in goal or not any(paths.is_within(each, path) for each in stranded))
        ]

    def _respelled_above(self, staying):
        """Where letter case is ignored, a folder that holds what stays keeps its spelling."""
        old, new = self.before.keys() - self.after.keys(), self.after.keys() - self.before.keys()
        respelled = {path.lower() for path in old} & {path.lower() for path in new}
        above = {parent.lower() for path in staying for parent in paths.parents(path)}
        return respelled & above if self.scenario.folds_case else set()

    def _differing(self, one, other):
        return {path for path in {*one, *other} if one.get(path) != other.get(path)}


def _is_near(path, edits):
    pairs = ((path.lower(), edited.lower()) for edited in edits)
    return any(paths.is_within(a, b) or paths.is_within(b, a) for a, b in pairs)


@contextmanager
def _must_succeed():
    try:
        yield
    except JujuError as error:
        raise AssertionError(f"invariant 1: there is no way back or on: {error}") from error


def _has_twins(steps, machine):
    """Such a plan fails as it is written, and is taken back."""
    after = {*view(machine), *(s.path for s in steps)} - {s.path for s in steps if not s.after}
    return len({path.lower() for path in after}) < len(after)
