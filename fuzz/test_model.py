"""Any run of edits, moves, deletions, outside edits, undos and restarts agrees with a dict."""

from contextlib import ExitStack

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from fuzz.scratch import examples, scratch_project
from jujucore import Delete, JujuError, Move, ReplaceExact, Write
from tests.support import refused

FILES = st.sampled_from(["a", "b", "d/a", "d/b", "e/a", "e/b"])
TEXTS = st.sampled_from([b"1", b"2", b"1 2", b""])


class Workspace(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.held = ExitStack()
        self.project = self.held.enter_context(scratch_project())
        self.changes = self.project.open().changes
        self.files = {}
        #: For each changeset: what it made of each path, and which one it undid.
        self.steps, self.undid, self.undone = {}, {}, set()

    def teardown(self):
        self.held.close()

    def change(self, operation, updates):
        """With no updates, the operation must be refused."""
        if not updates:
            with pytest.raises(JujuError):
                self.changes.make([operation])
        else:
            self.note(self.changes.make([operation]), updates)

    def note(self, changeset, updates):
        steps = {
            p: (self.files.get(p), new) for p, new in updates.items() if self.files.get(p) != new
        }
        assert bool(steps) == bool(changeset.changeset_id)
        if steps:
            self.steps[changeset.changeset_id] = steps
        self.files = {p: data for p, data in (self.files | updates).items() if data is not None}

    @rule(path=FILES, text=TEXTS)
    def write(self, path, text):
        self.change(Write(path, text.decode()), {path: text})

    @rule(path=FILES)
    def edit(self, path):
        old = self.files.get(path, b"")
        fits = old.count(b"1") == 1
        self.change(ReplaceExact(path, "1", "11"), fits and {path: old.replace(b"1", b"11")})

    @rule(path=FILES, to=FILES)
    def move(self, path, to):
        fits = path in self.files and to not in self.files
        self.change(Move(path, to), fits and {path: None, to: self.files[path]})

    @rule(path=FILES)
    def delete(self, path):
        self.change(Delete(path), path in self.files and {path: None})

    @rule(folder=st.sampled_from("de"), moves=st.booleans())
    def move_or_delete_folder(self, folder, moves):
        held = {path: data for path, data in self.files.items() if path[0] == folder}
        other = "e" if folder == "d" else "d"
        if held and not moves:
            self.change(Delete(folder, recursive=True), dict.fromkeys(held))
        elif held:
            arrivals = {other + path[1:]: data for path, data in held.items()}
            is_free = not (self.project.root / other).exists()
            self.change(Move(folder, other), is_free and dict.fromkeys(held) | arrivals)

    @rule(path=FILES, text=TEXTS | st.none())
    def edit_outside(self, path, text):
        if text is None:
            (self.project.root / path).unlink(missing_ok=True)
            self.files.pop(path, None)
        else:
            self.project.write({path: text})
            self.files[path] = text

    @precondition(lambda self: self.steps)
    @rule(data=st.data(), is_newest=st.booleans())
    def undo(self, data, is_newest):
        index = -1 if is_newest else data.draw(st.integers(0, len(self.steps) - 1))
        target, steps = list(self.steps.items())[index]
        # A file that is already as the undo would leave it is no obstacle.
        has_drifted = any(self.files.get(path) not in ends for path, ends in steps.items())
        is_back = all(self.files.get(path) == old for path, (old, _) in steps.items())
        if is_back and target not in self.undone:
            return  # Only folders may be left to undo, and the model has none.
        if has_drifted or target in self.undone:
            with refused("FILE_CHANGED"):
                self.changes.rollback(target)
            return
        rollback = self.changes.rollback(target)
        self.note(rollback, {path: old for path, (old, _) in steps.items()})
        self.undid[rollback.changeset_id], is_undone = target, True
        while target:
            (self.undone.add if is_undone else self.undone.discard)(target)
            target, is_undone = self.undid.get(target), not is_undone

    @rule()
    def reopen(self):
        self.project.close()
        self.changes = self.project.open().changes

    @invariant()
    def the_disk_and_the_log_agree_with_the_model(self):
        assert self.project.files() == self.files
        logged = [(each.changeset_id, each.status) for each in reversed(self.changes.history())]
        assert logged == [
            (i, "rolled_back" if i in self.undone else "committed") for i in self.steps
        ]


TestWorkspace = Workspace.TestCase
TestWorkspace.settings = settings(max_examples=examples(quick=15) // 5, stateful_step_count=40)
