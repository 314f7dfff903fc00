"""`ws.changes`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import attrs

from jujucore.config import chosen
from jujucore.edits import ChangeSource, Draft, FileOperation
from jujucore.edits.installed_folders import as_listed, listed
from jujucore.edits.on_disk import read_content
from jujucore.edits.overlay import Inspector, Overlay
from jujucore.edits.planner import plan
from jujucore.edits.steps import FileStep, Node, digest_of_steps, hashes_of
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.git.locks import Freeze
from jujucore.history.applier import Applier
from jujucore.history.checkpoints import Checkpoints
from jujucore.history.describing import Describer
from jujucore.history.journal import ChangesetRecord, ChangesetStatus
from jujucore.history.recovery import Interrupted, Recovery, Settlement
from jujucore.history.restoring import undo
from jujucore.history.results import Changeset, FileChange, Op, Plan
from jujucore.history.retention import History
from jujucore.ids import moment, new_id
from jujucore.installation import Installation
from jujucore.messages import some_of
from jujucore.policy import OWNER, Principal
from jujucore.policy.authority import must_ask_to_change
from jujucore.policy.launch_files import LaunchFiles
from jujucore.store import FileLock
from jujucore.tree import Tree


class Changes:
    """The owner's changes. They need no approval, but the path policy and the journal apply."""

    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        files: Files,
        installation: Installation,
        workspace_id: str,
        freeze: Freeze,
        inspect: Inspector = lambda *_: None,
    ) -> None:
        self._inspect = inspect
        self._freeze = freeze
        self._fs = fs
        self._files = files
        self._workspace_id = workspace_id
        self._clock = installation.clock
        self._installation = installation
        self._lock = FileLock(installation.folder / "locks" / "{}-{}.lock".format(*fs.identity))
        self._history = history = History(installation, fs.disk, workspace_id)
        self._journal = history.journal
        self._contents = history.contents
        self._plans = history.plans
        self._recovery = Recovery(fs, self._journal, self._contents, installation.settings.recovery)
        self._applier = Applier(fs, history, self._recovery)
        self.checkpoints = Checkpoints(fs, tree, history, self._lock)

    def preview(self, operations: Iterable[FileOperation]) -> Plan:
        """Work out what the operations would do, in order, and change nothing."""
        with self._locked():
            return self.save(self.draft(operations))

    def apply(self, plan: Plan | str, plan_hash: str | None = None) -> Changeset:
        """Apply a plan, or the plan with this id and hash: all of it, or nothing."""
        if not isinstance(plan, Plan | str):
            message = f"A {type(plan).__name__} is not a plan."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="`make` takes operations.")
        plan_id = plan.plan_id if isinstance(plan, Plan) else plan
        plan_hash = plan.plan_hash if isinstance(plan, Plan) else plan_hash
        with self.exclusive():
            return self._commit_audited("apply", self.draft_of_plan(plan_id, plan_hash or ""))

    def make(self, operations: Iterable[FileOperation]) -> Changeset:
        """Preview and apply in one step, which no other JUJU process can come between."""
        with self.exclusive():
            return self._commit_audited("change", self.draft(operations))

    def rollback(self, changeset_id: str | None) -> Changeset:
        """Undo a changeset by a new one. None, which a change of nothing has, undoes nothing."""
        with self.exclusive():
            nothing = Draft((), ChangeSource.ROLLBACK)
            draft = nothing if changeset_id is None else self.draft_rollback(changeset_id)
            return self._commit_audited("undo", draft)

    def undo(self) -> Changeset:
        """Roll back the newest change that still stands, so each call goes one further back."""
        with self.exclusive():
            for record in self._journal.standing():
                if (draft := self._undoing(record)).steps:
                    return self._commit_audited("undo", draft)
        recovery = "`juju log` shows the history."
        raise JujuError(ErrorCode.NOT_FOUND, "There is nothing to undo.", recovery=recovery)

    def get(self, changeset_id: str, *, diffs: bool = True) -> Changeset:
        return self._recorded(self._journal.get(changeset_id), diffs)

    def digest(self, changeset_id: str) -> str:
        """The digest of its steps, which changes if a recovery keeps only some of them."""
        return digest_of_steps(self._journal.steps(self._journal.get(changeset_id)))

    def history(
        self, path: str | None = None, *, limit: int | None = None, before: str | None = None
    ) -> list[Changeset]:
        """The changesets without diffs, newest first, from the one older than `before` on."""
        if path is not None:
            path = paths.normalize(path, self._fs.limits)
            self._fs.rules.check(path)
        bound = None if before is None else self._journal.get(before)
        records = self._journal.newest(None if path == paths.ROOT else path, bound, limit)
        return [self._recorded(record, diffs=False) for record in records]

    def newest_id(self) -> str | None:
        return next((record.changeset_id for record in self._journal.newest(None, None, 1)), None)

    def interrupted(self, *, wait: bool = True) -> Interrupted | None:
        """The half-written changeset that holds off all others, if there is one.

        A live process may be writing it. Without `wait`, that is `BUSY` at once.
        """
        if not self._journal.unsettled():
            return None
        with self._locked(wait=wait):
            record = self._recovery.reconcile()
            return self._recovery.describe(record) if record else None

    def recover(self, settlement: Settlement | str) -> Interrupted | None:
        """Settle the interrupted changeset, and tell how its files stand afterwards."""
        settlement = chosen(Settlement, settlement)
        with self._freeze.admitted(), self._locked():
            if (record := self._recovery.reconcile()) is None:
                return None
            audit = self._installation.audit
            audit.record_decision(self._workspace_id, settlement, record.changeset_id)
            return self._recovery.settle(record, settlement)

    # For tools, which put an approval between a draft and its commit. Hold `exclusive()` for both.

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Hold off every other JUJU writer. It raises while a changeset is half-written."""
        with self._freeze.admitted(), self._locked():
            if record := self._recovery.reconcile():
                raise JujuError(
                    ErrorCode.RECOVERY_REQUIRED,
                    f"{record.changeset_id} was interrupted half-way. Nothing can be changed until"
                    " the owner has settled it.",
                    detail={"changesetId": record.changeset_id},
                )
            yield

    def draft(self, operations: Iterable[FileOperation], *, absolute_ok: bool = False) -> Draft:
        """Plan the operations. With `absolute_ok`, a path inside the root may be absolute."""
        if not isinstance(operations, Iterable):
            raise JujuError(ErrorCode.INVALID_INPUT, "Pass the operations as a list.")
        with Cursor(self._fs) as cursor:
            overlay = Overlay(self._fs, cursor, self._inspect, absolute_ok=absolute_ok)
            return plan(overlay, self._files, list(operations))

    def draft_of_plan(self, plan_id: str, plan_hash: str, *, by: Principal = OWNER) -> Draft:
        return self._applier.checked(self._plans.load(plan_id, plan_hash, by), rehash=True)

    def draft_rollback(self, changeset_id: str) -> Draft:
        record = self._journal.get(changeset_id)
        if record.status is not ChangesetStatus.COMMITTED:
            raise _not_standing(record)
        if not (draft := self._undoing(record)).steps:
            message = " ".join(
                [f"There is nothing left of {changeset_id} to undo.", *draft.warnings]
            )
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Name another changeset.")
        return draft

    def review(self, draft: Draft) -> str:
        """The text that the owner judges a draft by."""
        with Cursor(self._fs) as cursor:
            return self._describer(draft, cursor).review(as_listed(draft))

    def save(self, draft: Draft, *, by: Principal = OWNER) -> Plan:
        with self._locked():
            files = self._files_of(draft)
            plan_id, expires_at = self._history.save_plan(draft, by)
        return Plan(plan_id, draft.digest, moment(expires_at), files, draft.warnings)

    def launch_files_in(self, draft: Draft) -> tuple[str, ...]:
        """The draft's paths from which editors and clients start programs."""
        known = LaunchFiles(self._fs.root)
        return tuple(s.path for s in draft.steps if known.includes(s.path, is_link=s.makes_link))

    def must_ask(self, draft: Draft, by: Principal) -> str | None:
        """Why this client needs approval for the draft in every trust mode, or None."""
        undone = (draft.undoes, self._journal.get(draft.undoes).principal) if draft.undoes else None
        return must_ask_to_change(by, self.launch_files_in(draft), undone)

    @contextmanager
    def commit(
        self, draft: Draft, *, by: Principal = OWNER, changeset_id: str | None = None
    ) -> Iterator[Changeset]:
        """Write a draft that was made under `exclusive()`, which the caller still holds.

        The block runs inside the transaction that records the changeset as committed.
        """
        draft = self._applier.checked(draft)
        now, files = moment(self._clock()), self._files_of(draft)
        status, warnings = ChangesetStatus.COMMITTED, draft.warnings
        made = Changeset(
            None, status, draft.source, by.name, now, files, draft.undoes, True, warnings
        )
        if not draft.steps:
            self._plans.mark_used(draft, None)
            yield made
            return
        changeset_id = changeset_id or new_id("cs")
        with self._applier.apply(draft, by.name, changeset_id) as notes:
            yield attrs.evolve(made, changeset_id=changeset_id, warnings=(*warnings, *notes))
        with suppress(JujuError):
            self._history.keep_to_quota()

    def write(self, draft: Draft, *, by: Principal, changeset_id: str | None = None) -> Changeset:
        """Commit a draft, for a caller with nothing to add to the verdict's transaction."""
        with self.commit(draft, by=by, changeset_id=changeset_id) as made:
            return made

    def sweep(self) -> None:
        installation = self._installation
        with self._locked(wait=False):
            self._history.sweep()
        # Nothing can be written in a folder that is gone, so these need no lock.
        for other in installation.abandoned():
            History(installation, self._fs.disk, other).sweep()

    @contextmanager
    def _locked(self, *, wait: bool = True) -> Iterator[None]:
        with self._lock.hold(self._fs.limits.lock_wait_ms if wait else 0):
            yield

    def _commit_audited(self, decision: str, draft: Draft) -> Changeset:
        """Commit a change that no tool call records. Its event shares the verdict's sync."""
        with self.commit(draft) as made:
            if made.changeset_id:
                audit = self._installation.audit
                audit.record_decision(self._workspace_id, decision, made.changeset_id)
        return made

    def _undoing(self, record: ChangesetRecord) -> Draft:
        steps = self._journal.steps(record)
        if not self._is_undoable(steps):
            raise JujuError(
                ErrorCode.NOT_FOUND,
                f"{record.changeset_id} can no longer be undone: what it replaced is kept only"
                " within the limits historyDays and historyBytes.",
                recovery="Make the change by hand, or take the files from version control.",
                detail={"reason": "pruned"},
            )
        restoration = undo(self._fs, record.changeset_id, steps)
        kept = restoration.kept_folders
        note = (f"These folders stay, as they now hold other files: {some_of(kept)}.",)
        warnings, undoes = note if kept else (), record.changeset_id
        return Draft(restoration.steps, ChangeSource.ROLLBACK, warnings=warnings, undoes=undoes)

    def _is_undoable(self, steps: list[FileStep]) -> bool:
        return not self._contents.missing(hashes_of(step.before for step in steps))

    def _files_of(self, draft: Draft) -> tuple[FileChange, ...]:
        same = (FileChange(path, Op.UNCHANGED, key, "") for path, key in draft.unchanged.items())
        with Cursor(self._fs) as cursor:
            return (*self._describer(draft, cursor).files(listed(draft.steps)), *same)

    def _describer(self, draft: Draft, cursor: Cursor) -> Describer:
        on_disk = {s.before.hash: (s.path, s.before) for s in listed(draft.steps) if s.before}

        def load(node: Node) -> bytes:
            if (known := draft.contents.get(node.hash)) is not None:
                return known
            if node.hash in on_disk:
                return read_content(cursor, *on_disk[node.hash])
            return self._contents.read(node.hash)

        return Describer(self._fs, load)

    def _recorded(self, record: ChangesetRecord, diffs: bool) -> Changeset:
        steps = self._journal.steps(record)
        load = (lambda node: self._contents.read(node.hash)) if diffs else None
        return Changeset(
            changeset_id=record.changeset_id,
            status=record.status,
            source=record.source,
            principal=record.principal,
            created_at=moment(record.created_at),
            files=tuple(Describer(self._fs, load).files(listed(steps))),
            undoes=record.undoes,
            undoable=self._is_undoable(steps),
        )


def _not_standing(record: ChangesetRecord) -> JujuError:
    if record.status is ChangesetStatus.ROLLED_BACK:
        message = f"{record.changeset_id} has been rolled back already."
        recovery = "To bring it back, roll back the changeset that undid it."
        return JujuError(ErrorCode.FILE_CHANGED, message, recovery=recovery)
    message = f"{record.changeset_id} failed, so there is nothing to undo."
    return JujuError(ErrorCode.INVALID_INPUT, message, recovery="Name a committed changeset.")
