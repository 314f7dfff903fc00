"""What changed among the visible files while a job ran, as a changeset.

Nobody knows beforehand what a command will touch, so every visible file is kept. After the first
time that costs only a copy of those that have changed.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from jujucore.edits import ChangeSource, Draft
from jujucore.edits.steps import hashes_of
from jujucore.errors import JujuError
from jujucore.fs import Stat, WorkspaceFS
from jujucore.history.baseline import Seen
from jujucore.history.capturing import NO_ROOM, NO_TIME, Capturer
from jujucore.history.comparing import Comparison
from jujucore.history.journal import ChangesetStatus
from jujucore.history.retention import History
from jujucore.ids import new_id
from jujucore.messages import counted, some_of
from jujucore.secrets import Secrets
from jujucore.store import FileLock
from jujucore.tree import Survey, Tree, TreeSnapshot
from jujucore.tree.secret_files import read_secrets
from jujucore.tree.service import stamp_of

#: Raises unless the caller still holds the job. It is asked inside each transaction.
Confirm: TypeAlias = Callable[[], None]
#: Gives the job its changeset's id, in the transaction that makes the changeset.
Publish: TypeAlias = Callable[[str], None]


class Sight(NamedTuple):
    """The workspace at one end of a job."""

    survey: Survey
    secrets: Secrets

    @classmethod
    def of(cls, fs: WorkspaceFS, tree: Tree) -> "Sight":
        survey = tree.survey()
        return cls(survey, read_secrets(fs.root, survey.secrets))


class _Taken(NamedTuple):
    """A checkpoint of this process's, from which only the tree's differences need a look."""

    number: int
    snapshot: TreeSnapshot
    seen: dict[str, Seen]
    not_kept: set[str]


class Checkpoints:
    def __init__(self, fs: WorkspaceFS, tree: Tree, history: History, lock: FileLock) -> None:
        self._fs = fs
        self._tree = tree
        self._history = history
        self._baseline = history.baseline
        self._lock = lock
        self._last: _Taken | None = None
        self._own: dict[str, _Taken] = {}

    def open(
        self, job_id: str, principal: str, warnings: list[str], confirm: Confirm
    ) -> Sight | None:
        """Never fails: without a checkpoint there is a warning."""
        sight = None
        try:
            with self._lock.hold(self._fs.limits.lock_wait_ms):
                sight = Sight.of(self._fs, self._tree)
                if sight.survey.is_whole:
                    self._open(job_id, principal, sight, warnings, confirm)
                    return sight
                cause = "The tree is past the limit checkpointFiles or checkpointMs."
        except JujuError as error:
            cause = error.message
        warnings.append(f"What this command does cannot be undone. {cause}")
        return sight

    def close(
        self,
        job_id: str,
        warnings: list[str],
        began: Sight | None,
        confirm: Confirm,
        publish: Publish,
        *,
        until: float | None = None,
    ) -> tuple[str | None, Sight | None]:
        """The changeset's id, if anything changed. What is newer than `until` is left out."""
        taken = self._own.pop(job_id, None)
        try:
            if self._baseline.find(job_id):
                with self._lock.hold(self._fs.limits.lock_wait_ms):
                    if checkpoint := self._baseline.find(job_id):
                        sight = Sight.of(self._fs, self._tree)
                        secrets = sight.secrets | (began or sight).secrets
                        old = taken.seen if taken else self._baseline.at(checkpoint)
                        comparison = Comparison(
                            self._fs, self._history, checkpoint, old, sight.survey, secrets, until
                        )
                        now = sight.survey.snapshot
                        doubtful = now.differences(taken.snapshot) if taken else {*old, *now.stats}
                        made = self._close(job_id, comparison, doubtful, warnings, confirm, publish)
                        return made, sight
        except JujuError as error:
            warnings.append(f"What this command did could not be recorded. {error.message}")
            with suppress(JujuError), self._history.store.transaction(durable=False):
                confirm()
                self._baseline.close(job_id)
        return None, None

    def _open(
        self, job_id: str, principal: str, sight: Sight, warnings: list[str], confirm: Confirm
    ) -> None:
        history, survey, last = self._history, sight.survey, self._last
        if last and last.number == self._baseline.newest_number():
            old, doubtful = last.seen, last.not_kept | survey.snapshot.differences(last.snapshot)
        else:
            doubtful = {*(old := self._baseline.at()), *survey.stats}
        updates: dict[str, Seen | None] = {
            p: None for p in doubtful - survey.stats.keys() if p in old
        }
        due = [p for p in survey.stats.keys() & doubtful if not _holds(old.get(p), survey.stats[p])]
        kept_bytes = survey.snapshot.size - sum(survey.stats[p].size for p in due) if due else 0
        # Half of the quota, so that there is room for history. Small files are most often source.
        room = self._fs.limits.history_bytes // 2 - kept_bytes
        capturer = Capturer(self._fs, history.contents, sight.secrets, room)
        for path in sorted(due, key=lambda path: (survey.stats[path].size, path)):
            node, stat = capturer.capture(path, survey.stats[path]), survey.stats[path]
            seen = Seen.of("" if node and survey.is_young(stat) else stamp_of(stat), node)
            if seen != old.get(path):
                updates[path] = seen
        capturer.flush()
        last_seq, now = history.journal.last_seq(), history.clock()
        # After a power cut, a command's work must not be all that is left of a file.
        with history.store.transaction(durable=capturer.has_stored):
            confirm()
            number = self._baseline.open(job_id, principal, last_seq, survey, updates, now)
            kept = hashes_of(seen.node for seen in updates.values() if seen)
            history.contents.keep_for_changeset(kept, max(last_seq, 1), now)
        if updates:
            old = old.copy()
            for path, update in updates.items():
                if update:
                    old[path] = update
                else:
                    del old[path]
        not_kept = {path for path in due if not old[path].packed}
        self._last = self._own[job_id] = _Taken(number, survey.snapshot, old, not_kept)
        for reason in (NO_ROOM, NO_TIME):
            if missed := capturer.left_out.get(reason):
                warnings.append(
                    f"Changes to {counted(len(missed), 'file')} cannot be undone: {reason}."
                )

    def _close(
        self,
        job_id: str,
        comparison: Comparison,
        doubtful: set[str],
        warnings: list[str],
        confirm: Confirm,
        publish: Publish,
    ) -> str | None:
        history, steps = self._history, comparison.steps(doubtful)
        warnings += comparison.notes()
        if steps and (others := [o for o in self._baseline.open_job_ids() if o != job_id]):
            warnings.append(f"The changeset may hold the work of {some_of(others)}, still running.")
        changeset_id = None
        with history.store.transaction(durable=bool(steps)):
            confirm()
            if steps:
                draft, changeset_id = Draft(steps, ChangeSource.COMMAND), new_id("cs")
                record = history.begin(draft, comparison.checkpoint.principal, changeset_id)
                history.journal.conclude(record, ChangesetStatus.COMMITTED)
                publish(changeset_id)
            self._baseline.close(job_id)
        with suppress(JujuError):
            history.keep_to_quota()
        return changeset_id


def _holds(seen: Seen | None, stat: Stat) -> bool:
    return bool(seen and seen.packed and seen.stamp == stamp_of(stat))
