"""The comparison of a checkpoint with the files as they are now."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Final

import attrs

from jujucore.edits.steps import FileStep, Node, hashes_of, same_content
from jujucore.errors import JujuError
from jujucore.fs import Kind, Stat, WorkspaceFS, paths
from jujucore.history.baseline import Checkpoint, Seen
from jujucore.history.capturing import Capturer
from jujucore.history.retention import History
from jujucore.messages import counted, some_of
from jujucore.secrets import Secrets
from jujucore.tree import Survey
from jujucore.tree.service import stamp_of

# Files are stamped by a clock that lags by up to one tick.
_TICK_NS: Final = 10**7


class Comparison:
    def __init__(
        self,
        fs: WorkspaceFS,
        history: History,
        checkpoint: Checkpoint,
        old: Mapping[str, Seen],
        survey: Survey,
        secrets: Secrets,
        until: float | None,
    ) -> None:
        self.checkpoint = checkpoint
        self._fs = fs
        self._survey = survey
        self._rules = fs.rules
        self._until_ns = float("inf") if until is None else until * 10**9
        self._old = old
        self._capturer = Capturer(fs, history.contents, secrets, fs.limits.history_bytes // 2)
        self._notes: list[str] = []
        self._overlapped: list[str] = []
        #: For each path, the steps that other changesets took on it meanwhile, oldest first.
        self._meanwhile: dict[str, list[FileStep]] = {}
        for record in history.journal.since(checkpoint.last_seq):
            for step in history.journal.steps(record):
                self._meanwhile.setdefault(step.path, []).append(step)

    def steps(self, doubtful: set[str]) -> tuple[FileStep, ...]:
        survey = self._survey
        # What was there before comes first, as only that can be lost.
        candidates = sorted({*doubtful, *self._meanwhile}, key=lambda p: (p not in self._old, p))
        steps = []
        for path in candidates:
            try:
                # A file that has gone out of sight need not be gone.
                stat = survey.stats.get(path) or self._fs.peek(path)
            except JujuError:
                self._capturer.leave_out(path, "unreadable")
                continue
            seen = self._old.get(path)
            is_same = seen and stat and seen.stamp == stamp_of(stat)
            if not is_same and (step := self._step(path, seen, stat)):
                steps.append(step)
        self._capturer.flush()
        self._note_unseen()
        if any(s.after and s.after.size for s in steps) and any(self._drained.values()):
            self._notes.append(
                "Something that was not kept is gone. If it went into a file of this changeset,"
                " an undo removes that copy and brings none back."
            )
        return _with_moves(steps)

    def notes(self) -> Iterator[str]:
        yield from self._notes
        if self._overlapped:
            yield (
                f"Another writer changed these too: {some_of(self._overlapped)}. Only what came"
                " after that counts as this job's."
            )
        for reason, left_out in self._capturer.left_out.items():
            yield f"Changed, but left out of the changeset ({reason}): {some_of(sorted(left_out))}."

    def _step(self, path: str, seen: Seen | None, stat: Stat | None) -> FileStep | None:
        others = self._meanwhile.get(path, [])
        is_known = seen or others or (stat and not self._was_unseen(path))
        if not (is_known and self._rules.allows(path)):
            return None
        if reason := self._obstacle(path, seen, stat):
            self._capturer.leave_out(path, reason)
            return None
        before, is_new = seen.node if seen else None, not (seen or others)
        after = self._capturer.capture(path, stat, is_new=is_new) if stat else None
        if stat and not after:
            return None
        if is_new and stat and after and self._was_moved_into_sight(stat, after):
            self._capturer.leave_out(path, "it may be the only copy of a file that was not kept")
            return None
        if before and after and _is_folder_with_new_mode(before, after) and not others:
            self._capturer.leave_out(path, "a folder's mode")
        if others:
            # A job that ran beside this one may have begun first, and recorded older changes.
            starts = (others[0].before, *(step.after for step in others))
            is_theirs_alone = _is_alike(after, others[-1].after) and (
                before is None or any(_is_alike(before, start) for start in starts)
            )
            if not (is_theirs_alone or (after and after.is_folder)):
                self._overlapped.append(path)
            before = others[-1].after
        if _is_alike(before, after):
            return None
        if not self._rules.allows(path, write=True):
            self._capturer.leave_out(path, "protected")
            return None
        return FileStep(path, before, after)

    def _obstacle(self, path: str, seen: Seen | None, stat: Stat | None) -> str | None:
        if stat and stat.kind is not Kind.DIRECTORY and stat.ctime_ns > self._until_ns:
            return "saved after the job was interrupted"
        is_lost = seen and not seen.packed and path not in self._meanwhile
        return "its old content was not kept" if is_lost else None

    def _was_unseen(self, path: str) -> bool:
        """Then it may have been there all along, and have only come into sight."""
        return any(each in self.checkpoint.unseen for each in (path, *paths.parents(path)))

    def _was_moved_into_sight(self, stat: Stat, node: Node) -> bool:
        """`mv` and `gzip` keep a file's time. An undo could remove this, but not put it back."""
        is_older = node.size > 0 and stat.mtime_ns < self.checkpoint.began_ns - _TICK_NS
        return is_older and bool(self._drained) and node.hash not in self._old_hashes

    @cached_property
    def _drained(self) -> dict[str, bool]:
        """What was not kept, and may have lost files; and for each, whether all of it is gone."""
        then, now = self.checkpoint.unseen, {**self._survey.unseen, **self._survey.stats}
        not_kept = {**then, **{p: seen.stamp for p, seen in self._old.items() if not seen.packed}}
        return {
            path: stat is None
            for path, stamp in not_kept.items()
            if (stat := now.get(path)) is None
            or (stat.kind is Kind.DIRECTORY and stamp_of(stat) != stamp)
        }

    @cached_property
    def _old_hashes(self) -> set[str]:
        return hashes_of(seen.node for seen in self._old.values())

    def _note_unseen(self) -> None:
        survey = self._survey
        if not survey.is_whole:
            self._notes.append("The tree has grown too large to see all the files that are new.")
            return
        then, now = self.checkpoint.unseen, {p: stamp_of(s) for p, s in survey.unseen.items()}
        changed = {path for path in {*then, *now} if then.get(path) != now.get(path)}
        in_sight = (self._old, self._meanwhile, survey.stats)
        changed = {path for path in changed if not any(path in each for each in in_sight)}
        # A folder that has gone out of sight may have gained files.
        changed |= {
            path
            for path, stat in survey.unseen.items()
            if stat.kind is Kind.DIRECTORY and path in self._old
        }
        if secrets := [path for path in changed if not self._rules.allows(path)]:
            self._notes.append(f"{counted(len(secrets), 'secret path')} changed, beyond undo.")
        for path in changed.difference(secrets):
            self._capturer.leave_out(path, "ignored")


def _is_alike(one: Node | None, other: Node | None) -> bool:
    if not (one and other and same_content(one, other)):
        return one is other
    return one.is_folder or not (one.meta and other.meta) or one.meta == other.meta


def _is_folder_with_new_mode(before: Node, after: Node) -> bool:
    modes = {node.meta.mode for node in (before, after) if node.is_folder and node.meta}
    return len(modes) == 2


def _with_moves(steps: list[FileStep]) -> tuple[FileStep, ...]:
    gone = {step.before: step.path for step in steps if step.before and not step.after}
    return tuple(
        attrs.evolve(step, moved_from=gone.pop(step.after, None))
        if step.after and step.after.size and not step.before
        else step
        for step in steps
    )
