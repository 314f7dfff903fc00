"""The one path from a draft to changed files. The caller holds the workspace's lock.

Verify every path, store the old and new contents, journal the intent, write, journal the verdict.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Final

import attrs

from jujucore.edits import Draft
from jujucore.edits.installed_folders import check_rules
from jujucore.edits.on_disk import content_at, drifted, may_be, names_in, node_at
from jujucore.edits.steps import FileStep, hashes_of
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history.activities import Origin
from jujucore.history.journal import ChangesetRecord, ChangesetStatus
from jujucore.history.recovery import Recovery
from jujucore.history.reversals import Reversal
from jujucore.history.stored import History
from jujucore.history.syncing import SyncFailed
from jujucore.history.writer import Writer
from jujucore.messages import some_of

_NOTHING_WRITTEN: Final = " Nothing was written."


class Applier:
    def __init__(self, fs: WorkspaceFS, history: History, recovery: Recovery) -> None:
        self._fs = fs
        self._history = history
        self._blobs = history.blobs
        self._recovery = recovery

    def checked(self, draft: Draft, *, rehash: bool = False) -> Draft:
        """Check today's path rules and every path's state. Any change refuses the whole draft.

        A draft that was just made needs no `rehash`, as the writer hashes whatever it replaces.
        """
        rules, steps, changed = self._fs.rules, [], []
        restores = isinstance(draft, Reversal)
        skippable = draft.skippable if isinstance(draft, Reversal) else frozenset()
        check_rules(rules, draft.steps, restores=restores)
        with Cursor(self._fs) as cursor:
            for step in sorted(draft.steps, key=lambda step: step.path):
                stat = cursor.peek(step.path)
                makes_folder = step.after and step.after.is_folder and not step.before
                if makes_folder and stat and stat.kind is Kind.DIRECTORY:
                    continue  # Somebody has made the same folder, which is no conflict.
                steps.append(step)
                if rehash:
                    is_same = node_at(cursor, step.path, linked_ok=step.carried) == step.before
                else:
                    is_same = may_be(step.before, stat)
                if not (is_same or step.path in skippable):
                    changed.append(step.path)
            for path, content_hash in draft.unchanged.items() if rehash else ():
                rules.check(path)
                if hashes_of([node_at(cursor, path)]) != {content_hash}:
                    changed.append(path)
            if changed := changed or _surroundings_changed(cursor, steps, skippable):
                raise drifted(changed, "the preview" if draft.plan_id else "it was read")
            if not restores:
                _check_writable(cursor, steps)
        return attrs.evolve(draft, steps=tuple(steps))

    @contextmanager
    def apply(self, draft: Draft, origin: Origin, changeset_id: str) -> Iterator[Draft]:
        """Write a checked draft, and yield what was written inside the verdict's transaction."""
        history, steps = self._history, draft.steps
        self._back_up(draft)
        undoing = (draft.targets, draft.rewinds_to) if isinstance(draft, Reversal) else ((), None)
        record = history.begin(draft, origin, changeset_id, *undoing)
        writer = Writer(self._fs, history, changeset_id)
        try:
            if isinstance(draft, Reversal):
                writer.write(steps, draft.skippable, draft.held_open)
                draft = draft.without(writer.skipped) if writer.skipped else draft
            else:
                writer.write(steps)
            if not draft.steps:
                raise drifted(sorted(writer.skipped), "the change began")
        except BaseException as error:
            self._fail(record, steps, writer.touched, error)
            raise
        try:
            with history.concluding(record, ChangesetStatus.COMMITTED, draft.steps):
                history.journal.remove_steps(record, writer.skipped)
                yield attrs.evolve(draft, warnings=(*draft.warnings, *writer.warnings))
        except JujuError as error:
            error.message += f" The files were written, as {changeset_id}."
            raise

    def _back_up(self, draft: Draft) -> None:
        """Store the new contents, and see that there is a sound copy of all that is replaced."""
        old = {s.before.hash: s for s in draft.steps if s.before and s.before.is_hashed}
        unsound = {each for each in old if not self._blobs.is_sound(each)}
        self._blobs.discard(unsound - self._blobs.missing(unsound))
        self._blobs.put_all(draft.contents)
        with Cursor(self._fs) as cursor:
            for step in sorted(
                (old[each] for each in unsound - draft.contents.keys()), key=lambda s: s.path
            ):
                assert step.before
                with content_at(cursor, step.path, step.before, linked_ok=True) as chunks:
                    if self._blobs.put(step.before.size, chunks) != step.before.hash:
                        raise drifted([step.path])

    def _fail(
        self,
        record: ChangesetRecord,
        steps: Sequence[FileStep],
        touched: set[str],
        cause: BaseException,
    ) -> None:
        """Take back what was written, or else hold off all further changes."""
        stuck = sorted(touched)
        # If the store or the cleaning up fails too, the next writer finds the changeset open.
        with suppress(JujuError):
            if not isinstance(cause, SyncFailed):
                stuck = self._recovery.take_back(record, steps, touched)
            if not stuck:
                self._history.conclude(record, ChangesetStatus.FAILED)
        what = cause.message.removesuffix(_NOTHING_WRITTEN) if isinstance(cause, JujuError) else ""
        if not stuck:
            if isinstance(cause, JujuError):
                cause.message = f"{what} The files are as they were."
            return
        with suppress(JujuError):
            self._history.conclude(record, ChangesetStatus.RECOVERY_REQUIRED)
        raise JujuError(
            ErrorCode.PARTIAL_RECOVERY_REQUIRED,
            f"{what} {record.changeset_id} stopped half-way, and these could not be put back for"
            f" certain: {some_of(stuck, 20)}.".lstrip(),
            detail={"changesetId": record.changeset_id, "paths": stuck[:200]},
        ) from cause


def _surroundings_changed(
    cursor: Cursor, steps: Sequence[FileStep], skippable: Collection[str]
) -> list[str]:
    """List the needed folders that are gone, and the folders to remove that have grown."""
    planned = {step.path for step in steps}
    steps = [step for step in steps if step.path not in skippable]
    needed = {paths.split(step.path)[0] for step in steps if step.after} - planned
    found = {path: cursor.peek(path) for path in sorted(needed)}
    changed = [path for path, stat in found.items() if not stat or stat.kind is not Kind.DIRECTORY]
    for step in steps:
        removes_folder = step.before is not None and step.before.is_folder and step.removes
        if removes_folder and not planned.issuperset(names_in(cursor, step.path)):
            changed.append(step.path)
    return sorted(changed)


def _check_writable(cursor: Cursor, steps: Sequence[FileStep]) -> None:
    """Refuse an unwritable folder now, so as not to get half-way and turn back."""
    new = {step.path for step in steps if step.adds}
    for path in sorted({paths.split(step.path)[0] for step in steps} - new):
        with os_errors(f"write in {path}"), cursor.folder(path) as folder:
            if not cursor.disk.is_writable(folder.handle):
                message = f"The folder {path} is not writable.{_NOTHING_WRITTEN}"
                recovery, detail = "Try again after `chmod u+w` on it.", {"errno": "EACCES"}
                raise JujuError(ErrorCode.IO_ERROR, message, recovery=recovery, detail=detail)
