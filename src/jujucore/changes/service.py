"""`ws.changes`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import attrs

from jujucore.changes.applier import Applier
from jujucore.changes.contents import Contents
from jujucore.changes.journal import Journal, Record, Status
from jujucore.changes.operations import FileOperation
from jujucore.changes.overlay import Overlay
from jujucore.changes.planner import plan
from jujucore.changes.plans import Plans
from jujucore.changes.recovery import Interrupted, Recovery, Settlement
from jujucore.changes.restoring import undo
from jujucore.changes.results import Changeset, Describer, FileChange, Op, Plan
from jujucore.changes.steps import Draft, Node, Source, read_content
from jujucore.config import chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.fs import WorkspaceFS, paths
from jujucore.installation import DAY, Installation
from jujucore.marks import moment
from jujucore.policy import OWNER, Principal
from jujucore.spelling import some_of
from jujucore.store import FileLock


class Changes:
    """Changes as the owner: no approvals, but the path policy and the journal apply."""

    def __init__(
        self, fs: WorkspaceFS, files: Files, installation: Installation, workspace_id: str
    ) -> None:
        store, clock = installation.store, installation.clock
        self._fs = fs
        self._files = files
        self._audit = installation.audit
        self._workspace_id = workspace_id
        self._clock = clock
        self._lock = FileLock(installation.folder / "locks" / "{}-{}.lock".format(*fs.identity))
        self._journal = Journal(store, workspace_id, clock)
        self._plans = Plans(store, workspace_id, fs.limits, clock)
        self._contents = Contents(store, fs.disk, installation.folder / "contents", workspace_id)
        self._recovery = Recovery(fs, self._journal, self._contents, installation.settings.recovery)
        self._applier = Applier(fs, self._journal, self._contents, self._recovery)

    def preview(self, operations: Iterable[FileOperation]) -> Plan:
        """Work out what the operations would do, in order, and change nothing."""
        with self._locked():
            return self.save(self.draft(operations))

    def apply(self, plan: Plan | str, plan_hash: str | None = None) -> Changeset:
        """Apply a plan, or the plan with this id and hash: all of it, or nothing."""
        plan_id = plan.plan_id if isinstance(plan, Plan) else plan
        plan_hash = plan.plan_hash if isinstance(plan, Plan) else plan_hash
        with self.exclusive():
            return self.commit(self.draft_of_plan(plan_id, plan_hash or ""))

    def make(self, operations: Iterable[FileOperation]) -> Changeset:
        """Preview and apply in one step, which no other JUJU process can come between."""
        with self.exclusive():
            return self.commit(self.draft(operations))

    def rollback(self, changeset_id: str | None = None) -> Changeset:
        """Undo a changeset by a new one. By default the newest that still stands."""
        with self.exclusive():
            if changeset_id is None:
                if (newest := self._journal.newest_to_undo()) is None:
                    recovery = "`juju log` shows the history."
                    raise JujuError(
                        ErrorCode.NOT_FOUND, "There is nothing to undo.", recovery=recovery
                    )
                changeset_id = newest.changeset_id
            return self.commit(self.draft_rollback(changeset_id))

    def get(self, changeset_id: str, *, diffs: bool = True) -> Changeset:
        return self._recorded(self._journal.get(changeset_id), diffs)

    def history(
        self, path: str | None = None, *, limit: int | None = None, before: str | None = None
    ) -> list[Changeset]:
        """Newest first and without diffs; with `before`, those older than that changeset."""
        if path is not None:
            path = paths.normalize(path, self._fs.limits)
            self._fs.rules.check(path)
        bound = None if before is None else self._journal.get(before)
        records = self._journal.newest(None if path == paths.ROOT else path, bound, limit)
        return [self._recorded(record, diffs=False) for record in records]

    def interrupted(self) -> Interrupted | None:
        """The half-written changeset that holds off all others, if there is one."""
        if not self._journal.unsettled():
            return None
        with self._locked():
            record = self._recovery.reconcile()
            return self._recovery.describe(record) if record else None

    def recover(self, settlement: Settlement | str) -> Interrupted | None:
        """Settle the interrupted changeset, and tell how its files stand afterwards."""
        settlement = chosen(Settlement, settlement)
        with self._locked():
            if (record := self._recovery.reconcile()) is None:
                return None
            self._audit.record_decision(self._workspace_id, settlement, record.changeset_id)
            return self._recovery.settle(record, settlement)

    # The same in two steps. Hold `exclusive()` from the draft to its commit.

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Hold off every other JUJU writer. Refused while a changeset is half-written."""
        with self._locked():
            if record := self._recovery.reconcile():
                raise JujuError(
                    ErrorCode.RECOVERY_REQUIRED,
                    f"{record.changeset_id} was interrupted half-way. Nothing can be changed until"
                    " the owner has settled it.",
                    detail={"changesetId": record.changeset_id},
                )
            yield

    def draft(self, operations: Iterable[FileOperation], *, absolute_ok: bool = False) -> Draft:
        """With `absolute_ok`, a path may also be an absolute one inside the root."""
        if not isinstance(operations, Iterable):
            raise JujuError(ErrorCode.INVALID_INPUT, "Pass the operations as a list.")
        return plan(Overlay(self._fs, absolute_ok=absolute_ok), self._files, list(operations))

    def draft_of_plan(self, plan_id: str, plan_hash: str, *, by: Principal = OWNER) -> Draft:
        return self._applier.verified(self._plans.load(plan_id, plan_hash, by))

    def draft_rollback(self, changeset_id: str) -> Draft:
        record = self._journal.get(changeset_id)
        if record.status is not Status.COMMITTED:
            raise _not_standing(record)
        restoration = undo(self._fs, changeset_id, self._journal.steps(record))
        kept = restoration.kept_folders
        note = (f"These folders stay, as they now hold other files: {some_of(kept)}.",)
        warnings = note if kept else ()
        return Draft(restoration.steps, Source.ROLLBACK, warnings=warnings, undoes=changeset_id)

    def describe(self, draft: Draft) -> tuple[FileChange, ...]:
        on_disk = {step.before.hash: step.path for step in draft.steps if step.before}

        def load(node: Node) -> bytes:
            if node.hash in draft.contents:
                return draft.contents[node.hash]
            if node.hash in on_disk:
                return read_content(self._fs, on_disk[node.hash], node)
            return self._contents.read(node.hash)

        unchanged = (
            FileChange(path, Op.UNCHANGED, key, "") for path, key in draft.unchanged.items()
        )
        return (*Describer(self._fs, load).files(draft.steps), *unchanged)

    def save(self, draft: Draft, *, by: Principal = OWNER) -> Plan:
        with self._locked():
            files = self.describe(draft)
            self._applier.store_new_contents(draft)
            plan_id, expires_at = self._plans.save(draft, by)
        return Plan(plan_id, draft.digest, moment(expires_at), files, draft.warnings)

    def commit(
        self,
        draft: Draft,
        *,
        by: Principal = OWNER,
        also: Callable[[Changeset], object] = lambda _: None,
    ) -> Changeset:
        """`also` runs in the transaction that records the changeset as committed."""
        with self._locked():
            draft = self._applier.verified(draft)
            now, files = moment(self._clock()), self.describe(draft)
            made = Changeset(
                None,
                Status.COMMITTED,
                draft.source,
                by.name,
                now,
                files,
                draft.undoes,
                draft.warnings,
            )

            def committed(record: Record) -> None:
                nonlocal made
                made = attrs.evolve(made, changeset_id=record.changeset_id)
                also(made)

            if draft.steps:
                self._applier.apply(draft, by.name, committed)
            else:
                also(made)
        return made

    def sweep(self) -> None:
        # An expired plan stays for a day, so that its caller is told why it no longer applies.
        self._plans.sweep(self._clock() - DAY)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock.hold(self._fs.limits.lock_wait_ms):
            yield

    def _recorded(self, record: Record, diffs: bool) -> Changeset:
        load = (lambda node: self._contents.read(node.hash)) if diffs else None
        return Changeset(
            changeset_id=record.changeset_id,
            status=record.status,
            source=record.source,
            principal=record.principal,
            created_at=moment(record.created_at),
            files=tuple(Describer(self._fs, load).files(self._journal.steps(record))),
            undoes=record.undoes,
        )


def _not_standing(record: Record) -> JujuError:
    if record.status is Status.ROLLED_BACK:
        message = f"{record.changeset_id} has been rolled back already."
        recovery = "To bring it back, roll back the changeset that undid it."
        return JujuError(ErrorCode.FILE_CHANGED, message, recovery=recovery)
    message = f"{record.changeset_id} failed, so there is nothing to undo."
    return JujuError(ErrorCode.INVALID_INPUT, message, recovery="Name a committed changeset.")
