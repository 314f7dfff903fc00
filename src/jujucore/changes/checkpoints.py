"""What changed among the visible files while a job ran, as a changeset.

Nobody knows beforehand what a command will touch, so every visible file is kept. After the first
time that costs a stat for each, and a copy of those that have changed.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import attrs

from jujucore.changes.baseline import Checkpoint, Seen
from jujucore.changes.capturing import Capturer
from jujucore.changes.history import History
from jujucore.changes.journal import Status
from jujucore.changes.steps import Draft, Node, Source, Step, hashes_of, same_content
from jujucore.errors import JujuError
from jujucore.fs import Kind, Stat, Survey, Tree, WorkspaceFS, paths
from jujucore.fs.secrets import Secrets
from jujucore.fs.tree import stamp_of
from jujucore.spelling import counted, some_of
from jujucore.store import FileLock


class Sight(NamedTuple):
    """The workspace at one end of a job."""

    survey: Survey
    secrets: Secrets

    @classmethod
    def of(cls, fs: WorkspaceFS, tree: Tree) -> "Sight":
        survey = tree.survey()
        return cls(survey, Secrets.read(fs.root, survey.secrets))


class Checkpoints:
    def __init__(self, fs: WorkspaceFS, tree: Tree, history: History, lock: FileLock) -> None:
        self._fs = fs
        self._tree = tree
        self._history = history
        self._baseline = history.baseline
        self._lock = lock

    def open(self, job_id: str, principal: str, warnings: list[str]) -> Sight | None:
        """Never fails: without a checkpoint there is a warning."""
        sight = None
        try:
            with self._lock.hold(self._fs.limits.checkpoint_ms):
                sight = Sight.of(self._fs, self._tree)
                if sight.survey.is_whole:
                    self._open(job_id, principal, sight, warnings)
                    return sight
                cause = "The tree is past the limit checkpointFiles or checkpointMs."
        except JujuError as error:
            cause = error.message
        warnings.append(f"What this command does cannot be undone. {cause}")
        return sight

    def close(
        self, job_id: str, warnings: list[str], began: Sight | None, *, until: float | None = None
    ) -> tuple[str | None, Sight | None]:
        """The changeset's id, if anything changed. What is newer than `until` is left out."""
        try:
            if self._baseline.find(job_id):
                with self._lock.hold(self._fs.limits.lock_wait_ms):
                    if checkpoint := self._baseline.find(job_id):
                        sight = Sight.of(self._fs, self._tree)
                        hashes = sight.secrets.hashes | (began.secrets.hashes if began else set())
                        closing = _Closing(
                            self._fs, self._history, checkpoint, Secrets(hashes), until
                        )
                        return self._close(job_id, closing, sight.survey, warnings), sight
        except JujuError as error:
            warnings.append(f"What this command did could not be recorded. {error.message}")
            with suppress(JujuError):
                self._baseline.close(job_id)
        return None, None

    def _open(self, job_id: str, principal: str, sight: Sight, warnings: list[str]) -> None:
        history, survey, old = self._history, sight.survey, self._baseline.at()
        updates: dict[str, Seen | None] = dict.fromkeys(old.keys() - survey.stats.keys())
        due, kept_bytes = [], 0
        for path, stat in survey.stats.items():
            if (seen := old.get(path)) and seen.packed and seen.stamp == stamp_of(stat):
                kept_bytes += stat.size
            else:
                due.append(path)
        # Half of the quota, so that there is room for history. Small files are most often source.
        room = self._fs.limits.history_bytes // 2 - kept_bytes
        capturer = Capturer(self._fs, history.contents, sight.secrets, room)
        for path in sorted(due, key=lambda path: survey.stats[path].size):
            node, stat = capturer.capture(path, survey.stats[path]), survey.stats[path]
            seen = Seen.of("" if node and survey.is_young(stat) else stamp_of(stat), node)
            if seen != old.get(path):
                updates[path] = seen
        capturer.flush()
        unseen = {path: stamp_of(stat) for path, stat in survey.unseen.items()}
        last_seq, now = history.journal.last_seq(), history.clock()
        # After a power cut, a command's work must not be all that is left of a file.
        with history.store.transaction(durable=capturer.has_stored):
            self._baseline.open(job_id, principal, last_seq, unseen, updates, now)
            kept = hashes_of(seen.node for seen in updates.values() if seen)
            history.contents.keep_for_changeset(kept, max(last_seq, 1), now)
        for reason in ("past the limit historyBytes", "past the limit checkpointMs"):
            if missed := capturer.left_out.get(reason):
                warnings.append(
                    f"Changes to {counted(len(missed), 'file')} cannot be undone: {reason}."
                )

    def _close(
        self, job_id: str, closing: "_Closing", survey: Survey, warnings: list[str]
    ) -> str | None:
        history, steps = self._history, closing.steps(survey)
        warnings += closing.notes()
        if steps and (others := [o for o in self._baseline.open_job_ids() if o != job_id]):
            warnings.append(f"The changeset may hold the work of {some_of(others)}, still running.")
        changeset_id = None
        with history.store.transaction(durable=bool(steps)):
            if steps:
                record = history.begin(Draft(steps, Source.COMMAND), closing.checkpoint.principal)
                changeset_id = history.journal.conclude(record, Status.COMMITTED).changeset_id
            self._baseline.close(job_id)
        with suppress(JujuError):
            history.keep_to_quota()
        return changeset_id


class _Closing:
    """The comparison of a checkpoint with the files as they are now."""

    def __init__(
        self,
        fs: WorkspaceFS,
        history: History,
        checkpoint: Checkpoint,
        secrets: Secrets,
        until: float | None,
    ) -> None:
        self.checkpoint = checkpoint
        self._fs = fs
        self._rules = fs.rules
        self._until_ns = float("inf") if until is None else until * 10**9
        self._old = history.baseline.at(checkpoint)
        self._capturer = Capturer(fs, history.contents, secrets, fs.limits.history_bytes // 2)
        self._notes: list[str] = []
        self._overlapped: list[str] = []
        #: For each path, the steps that other changesets took on it meanwhile, oldest first.
        self._meanwhile: dict[str, list[Step]] = {}
        for record in history.journal.since(checkpoint.last_seq):
            for step in history.journal.steps(record):
                self._meanwhile.setdefault(step.path, []).append(step)

    def steps(self, survey: Survey) -> tuple[Step, ...]:
        # What was there before comes first, as only that can be lost.
        candidates = dict.fromkeys([*self._old, *self._meanwhile, *survey.stats])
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
        self._note_unseen(survey)
        return _with_moves(steps)

    def notes(self) -> Iterator[str]:
        yield from self._notes
        if self._overlapped:
            yield (
                f"Another writer changed these too: {some_of(self._overlapped)}. The changeset"
                " holds only what came after that."
            )
        for reason, left_out in self._capturer.left_out.items():
            yield f"Changed, but left out of the changeset ({reason}): {some_of(sorted(left_out))}."

    def _step(self, path: str, seen: Seen | None, stat: Stat | None) -> Step | None:
        others = self._meanwhile.get(path, [])
        is_known = seen or others or (stat and not self._was_unseen(path))
        if not (is_known and self._rules.allows(path)):
            return None
        if reason := self._obstacle(path, seen, stat):
            self._capturer.leave_out(path, reason)
            return None
        before, after = (
            seen.node if seen else None,
            self._capturer.capture(path, stat) if stat else None,
        )
        if stat and not after:
            return None
        if others:
            is_theirs_alone = _is_alike(after, others[-1].after) and _is_alike(
                before or others[0].before, others[0].before
            )
            if not (is_theirs_alone or (after and after.is_folder)):
                self._overlapped.append(path)
            before = others[-1].after
        if _is_alike(before, after):
            return None
        if not self._rules.allows(path, write=True):
            self._capturer.leave_out(path, "protected")
            return None
        return Step(path, before, after)

    def _obstacle(self, path: str, seen: Seen | None, stat: Stat | None) -> str | None:
        if stat and stat.kind is not Kind.DIRECTORY and stat.ctime_ns > self._until_ns:
            return "saved after the job was interrupted"
        is_lost = seen and not seen.packed and path not in self._meanwhile
        return "its old content was not kept" if is_lost else None

    def _was_unseen(self, path: str) -> bool:
        """Then it may have been there all along, and have only come into sight."""
        return any(each in self.checkpoint.unseen for each in (path, *paths.parents(path)))

    def _note_unseen(self, survey: Survey) -> None:
        if not survey.is_whole:
            self._notes.append("The tree has grown too large to see all the files that are new.")
            return
        then, now = self.checkpoint.unseen, {p: stamp_of(s) for p, s in survey.unseen.items()}
        changed = {path for path in {*then, *now} if then.get(path) != now.get(path)}
        changed -= {*self._old, *self._meanwhile, *survey.stats}
        if secrets := [path for path in changed if not self._rules.allows(path)]:
            self._notes.append(f"{counted(len(secrets), 'secret path')} changed, beyond undo.")
        for path in changed.difference(secrets):
            self._capturer.leave_out(path, "ignored")


def _is_alike(one: Node | None, other: Node | None) -> bool:
    if not (one and other and same_content(one, other)):
        return one is other
    return one.is_folder or not (one.meta and other.meta) or one.meta == other.meta


def _with_moves(steps: list[Step]) -> tuple[Step, ...]:
    gone = {step.before: step.path for step in steps if step.before and not step.after}
    return tuple(
        attrs.evolve(step, moved_from=gone.pop(step.after, None))
        if step.after and step.after.size and not step.before
        else step
        for step in steps
    )
