"""The one path from a draft to changed files. The caller holds the workspace's lock.

Verify every path, store the old and new contents, journal the intent, write, journal the verdict.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

import attrs

from jujucore.changes.contents import Contents, HashMismatch
from jujucore.changes.journal import Journal, Record, Status
from jujucore.changes.recovery import Recovery
from jujucore.changes.steps import Draft, Step, content_at, drifted, names_in, snapshot
from jujucore.changes.writer import SyncFailed, Writer
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.spelling import some_of


class Applier:
    def __init__(
        self, fs: WorkspaceFS, journal: Journal, contents: Contents, recovery: Recovery
    ) -> None:
        self._fs = fs
        self._journal = journal
        self._contents = contents
        self._recovery = recovery

    def verified(self, draft: Draft) -> Draft:
        """Check today's path rules and every path's state. Any drift refuses the whole draft."""
        rules, steps, changed = self._fs.rules, [], []
        for step in draft.steps:
            rules.check(step.path, write=True)
            now = snapshot(self._fs, step.path)
            if now and now.is_folder and step.after and step.after.is_folder and not step.before:
                continue  # Somebody has made the same folder, which is no conflict.
            steps.append(step)
            if now != step.before:
                changed.append(step.path)
        if changed := changed or self._surroundings_changed(steps):
            raise drifted(changed, "the preview" if draft.plan_id else "it was read")
        return attrs.evolve(draft, steps=tuple(steps))

    def store_new_contents(self, draft: Draft) -> None:
        for content_hash, content in draft.contents.items():
            if not self._contents.has(content_hash):
                self._contents.put(content_hash, len(content), [content])

    def apply(self, draft: Draft, principal: str, also: Callable[[Record], None]) -> None:
        """Apply a draft that has just been verified. `also` runs inside the verdict's commit."""
        self.store_new_contents(draft)
        self._back_up(draft.steps)
        record = self._journal.begin(draft, principal)
        writer = Writer(self._fs, self._contents, record.changeset_id)
        try:
            writer.write(draft.steps)
        except BaseException as error:
            self._fail(record, draft.steps, writer.touched, error)
            raise
        try:
            self._journal.conclude(record, Status.COMMITTED, also=also)
        except JujuError as error:
            error.message += f" The files were written, as {record.changeset_id}."
            raise

    def _surroundings_changed(self, steps: Sequence[Step]) -> list[str]:
        """Folders that a step needs and that are gone, and folders to remove that have grown."""
        planned = {step.path for step in steps}
        needed = {paths.split(step.path)[0] for step in steps if step.after} - planned
        found = {path: self._fs.peek(path) for path in needed}
        changed = [
            path for path, stat in found.items() if not stat or stat.kind is not Kind.DIRECTORY
        ]
        for step in steps:
            is_folder = step.before is not None and step.before.is_folder
            if is_folder and not planned.issuperset(names_in(self._fs, step.path)):
                changed.append(step.path)
        return sorted(changed)

    def _back_up(self, steps: Sequence[Step]) -> None:
        for step in steps:
            old = step.before
            if old and old.hash and not self._contents.has(old.hash):
                try:
                    with content_at(self._fs, step.path, old) as chunks:
                        self._contents.put(old.hash, old.size, chunks)
                except HashMismatch:
                    raise drifted([step.path]) from None

    def _fail(
        self, record: Record, steps: Sequence[Step], touched: set[str], cause: BaseException
    ) -> None:
        """Take back what was written, or else hold off all further changes."""
        stuck = sorted(touched)
        if not isinstance(cause, SyncFailed):
            with suppress(JujuError):
                stuck = self._recovery.take_back(record, steps, touched)
                if not stuck:
                    self._journal.conclude(record, Status.FAILED)
        if not stuck:
            # If cleaning up failed, the changeset stays open and the next writer tries again.
            return
        self._journal.conclude(record, Status.RECOVERY_REQUIRED)
        what = (
            cause.message.removesuffix(" Nothing was written.")
            if isinstance(cause, JujuError)
            else ""
        )
        raise JujuError(
            ErrorCode.PARTIAL_RECOVERY_REQUIRED,
            f"{what} {record.changeset_id} stopped half-way, and these could not be put back for"
            f" certain: {some_of(stuck, 20)}.".lstrip(),
            detail={"changesetId": record.changeset_id, "paths": stuck[:200]},
        ) from cause
