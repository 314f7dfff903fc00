"""`ws.changes`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

import attrs

from jujucore.config import HINTS_FILE, chosen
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
from jujucore.fs.git.linked import LinkedGit
from jujucore.fs.git.locks import Freeze
from jujucore.fs.rules import IGNORE_FILE
from jujucore.history import git_files, undo_choice
from jujucore.history.activities import Cause, Origin
from jujucore.history.applier import Applier
from jujucore.history.describing import Describer
from jujucore.history.edit_steps import as_recorded
from jujucore.history.holding_back import HeldChanges
from jujucore.history.journal import ChangesetRecord, ChangesetStatus
from jujucore.history.live_files import left_to_a_program
from jujucore.history.recorder import Recorder
from jujucore.history.recovery import Interrupted, Recovery, Settlement
from jujucore.history.results import Changeset, FileChange, Op, Plan
from jujucore.history.reversals import Paths, Reversal, check_known, chosen_paths, recorded_names
from jujucore.history.stored import History
from jujucore.history.undoing import plan_undo
from jujucore.ids import moment, new_id
from jujucore.installation import Installation
from jujucore.messages import clipped, some_of
from jujucore.policy import OWNER, Principal
from jujucore.policy.authority import must_ask_to_change
from jujucore.policy.launch_files import LaunchFiles, is_launch_name
from jujucore.store import FileLock
from jujucore.tree.areas import Area


class Changes:
    """The owner's changes. They need no approval, but the path policy and the journal apply."""

    def __init__(
        self,
        fs: WorkspaceFS,
        files: Files,
        installation: Installation,
        workspace_id: str,
        freeze: Freeze,
        inspect: Inspector = lambda *_: None,
    ) -> None:
        fs.linked_git = LinkedGit.of(fs.root)
        self._inspect = inspect
        self._freeze = freeze
        self._fs = fs
        self._files = files
        self._workspace_id = workspace_id
        self._clock = installation.clock
        self._installation = installation
        self._lock = FileLock(installation.folder / "locks" / "{}-{}.lock".format(*fs.identity))
        self.stored = history = History(installation, workspace_id)
        self._journal = history.journal
        self._plans = history.plans
        self._recovery = Recovery(fs, history, installation.settings.recovery)
        self._applier = Applier(fs, history, self._recovery)
        self.recorder = Recorder(fs, history, self._recovery, self._lock, installation.settings)
        self.held = HeldChanges(fs, history, self._applier, self.recorder, installation.approvals)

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
            return self.write_as_owner("apply", self.draft_of_plan(plan_id, plan_hash or ""))

    def make(self, operations: Iterable[FileOperation]) -> Changeset:
        """Preview and apply in one step, which no other JUJU process can come between."""
        with self.exclusive():
            return self.write_as_owner("change", self.draft(operations))

    def rollback(self, changeset_id: str | None) -> Changeset:
        """Undo a changeset by a new one. None, which a change of nothing has, undoes nothing."""
        with self.exclusive():
            nothing = Draft((), ChangeSource.ROLLBACK)
            draft = nothing if changeset_id is None else self.draft_undo(changeset_id)
            return self.write_as_owner("undo", draft)

    def undo(self) -> Changeset:
        """Roll back the newest change that still stands, so each call goes one further back."""
        with self.exclusive():
            return self.write_as_owner("undo", self.draft_undo(None))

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
            (path,) = recorded_names(self._fs, self.stored, [path])
        bound = None if before is None else self._journal.get(before)
        records = self._journal.changesets(None if path == paths.ROOT else path, bound, limit)
        return [self._recorded(record, diffs=False) for record in records]

    def newest_id(self) -> str | None:
        return next(
            (record.changeset_id for record in self._journal.changesets(None, None, 1)), None
        )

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
    def exclusive(self, *, for_reading: bool = False) -> Iterator[None]:
        """Hold off every other JUJU writer. It raises while a changeset is half-written."""
        with nullcontext() if for_reading else self._freeze.admitted(), self._locked():
            self._recovery.check_settled()
            yield

    def draft(
        self,
        operations: Iterable[FileOperation],
        *,
        absolute_ok: bool = False,
        by: Principal = OWNER,
    ) -> Draft:
        """Plan the operations. With `absolute_ok`, a path inside the root may be absolute."""
        if not isinstance(operations, Iterable):
            raise JujuError(ErrorCode.INVALID_INPUT, "Pass the operations as a list.")
        with Cursor(self._fs) as cursor:
            overlay = Overlay(self._fs, cursor, self._inspect, absolute_ok=absolute_ok)
            return plan(overlay, self._files, list(operations), for_client=not by.is_owner)

    def draft_of_plan(self, plan_id: str, plan_hash: str, *, by: Principal = OWNER) -> Draft:
        return self._applier.checked(self._plans.load(plan_id, plan_hash, by), rehash=True)

    def draft_undo(
        self, target: str | None, *, merge: bool = False, paths: Paths = (), keep: Paths = ()
    ) -> Reversal:
        """Plan the undo of a changeset, a point or a turn, or else of the newest that stands."""
        chosen, kept = chosen_paths(self._fs, paths), chosen_paths(self._fs, keep)
        if self._journal.point_before():
            self.recorder.record()
        chosen, kept = (recorded_names(self._fs, self.stored, each) for each in (chosen, kept))
        check_known(self._fs, self.stored, chosen)
        plan = partial(plan_undo, self._fs, self.stored, chosen=chosen, merge=merge, keep=kept)
        if target is None:
            return undo_choice.undo_newest(self.stored, plan)
        return undo_choice.undo_named(self.stored, target, plan)

    def review(self, draft: Draft) -> str:
        """The text that the owner judges a draft by."""
        with Cursor(self._fs) as cursor:
            shown = attrs.evolve(draft, steps=_shown(draft.steps))
            review = self._describer(draft, cursor).review(as_listed(shown))
        in_git = sorted(
            {git_files.shown(git_files.split(s.path)[0]) for s in draft.steps if s.area is Area.GIT}
        )
        return f"It also restores git's state in {some_of(in_git)}.\n{review}" if in_git else review

    def save(self, draft: Draft, *, by: Principal = OWNER) -> Plan:
        with self._locked():
            files = self._files_of(draft)
            plan_id, expires_at = self.stored.save_plan(draft, by)
        return Plan(plan_id, draft.digest, moment(expires_at), files, draft.warnings)

    def launch_files_in(self, draft: Draft) -> tuple[str, ...]:
        """The draft's paths from which editors and clients start programs."""
        known = LaunchFiles(self._fs.root, self._files.symlinks())
        return tuple(
            step.path
            for step in draft.steps
            if known.includes(step.path, is_link=step.has_link)
            or any(map(is_launch_name, draft.aliases.get(step.path, ())))
        )

    def must_ask(self, draft: Draft, by: Principal) -> str | None:
        """Why this client needs approval for the draft in every trust mode, or None."""
        starters, others = self.launch_files_in(draft), []
        if isinstance(draft, Reversal):
            starters += tuple(
                step.path for step in listed(draft.steps) if _guards_the_project(step)
            )
            taken_back = (r for step in draft.steps for r in draft.authors.get(step.path, ()))
            others = [(r.changeset_id, maker) for r in taken_back if (maker := _other_maker(r, by))]
        links = (link for link in self._files.symlinks() if paths.split(link)[1] == IGNORE_FILE)
        targets = set(map(self._fs.file_behind, links))
        rule_files = [step.path for step in draft.steps if step.path in targets]
        return must_ask_to_change(by, starters, next(iter(others), None), rule_files)

    def described(self, draft: Draft, by: Principal, *, describe: bool = True) -> Changeset:
        """The changeset that the draft would be, without an id."""
        now, files = moment(self._clock()), self._files_of(draft) if describe else ()
        status = ChangesetStatus.COMMITTED
        return Changeset(
            None, status, draft.source, by.name, now, files, draft.undoes, True, draft.warnings
        )

    @contextmanager
    def commit(
        self,
        draft: Draft,
        *,
        by: Principal = OWNER,
        changeset_id: str | None = None,
        describe: bool = True,
    ) -> Iterator[Changeset]:
        """Write a draft that was made under `exclusive()`, which the caller still holds.

        The block runs inside the transaction that records the changeset as committed.
        """
        with self.writing(draft, by, changeset_id, describe) as (written, made):
            if isinstance(written, Reversal) and written.skipped:
                made = _without(made, written.skipped)
            yield made

    @contextmanager
    def writing(
        self, draft: Draft, by: Principal, changeset_id: str | None, describe: bool
    ) -> Iterator[tuple[Draft, Changeset]]:
        """Like `commit`, but also yield the draft less the paths that were skipped."""
        draft = self._applier.checked(draft)
        made = self.described(draft, by, describe=describe)
        if not draft.steps:
            self._plans.mark_used(draft, None)
            yield draft, made
            return
        if not isinstance(draft, Reversal):
            head = self.recorder.record_before_edit(draft.steps, by)
            draft = as_recorded(self._fs, self.stored, head, draft)
        changeset_id = changeset_id or new_id("cs")
        with self._applier.apply(draft, self._origin(draft, by), changeset_id) as written:
            yield written, attrs.evolve(made, changeset_id=changeset_id, warnings=written.warnings)
        self.recorder.note_synced(changeset_id)
        with suppress(JujuError):
            if self.stored.blobs.size > self._fs.limits.history_bytes:
                newest = self._journal.changesets(None, None, 1)[0]
                self.stored.retention.make_room(before=newest.seq)
            self.stored.store.truncate_log(only_if_grown=True)

    def write(self, draft: Draft, *, by: Principal, changeset_id: str | None = None) -> Changeset:
        """Commit a draft, for a caller with nothing to add to the verdict's transaction."""
        with self.commit(draft, by=by, changeset_id=changeset_id) as made:
            return made

    def write_as_owner(self, decision: str, draft: Draft, *, describe: bool = True) -> Changeset:
        """Commit a change that no tool call records. Its event shares the verdict's sync."""
        with self.commit(draft, describe=describe) as made:
            if made.changeset_id:
                self.audit(decision, made.changeset_id)
        return made

    def audit(self, decision: str, subject: str) -> None:
        self._installation.audit.record_decision(self._workspace_id, decision, subject)

    def sweep(self) -> None:
        installation = self._installation
        with self._locked(wait=False):
            self.stored.sweep()
            self.recorder.sweep_large_files()
        # Nothing can be written in a folder that is gone, so these need no lock.
        for other in installation.abandoned():
            History(installation, other).sweep(is_abandoned=True)

    def close(self) -> None:
        self.recorder.close()

    @contextmanager
    def _locked(self, *, wait: bool = True) -> Iterator[None]:
        with self._lock.hold(self._fs.limits.lock_wait_ms if wait else 0):
            yield

    def _origin(self, draft: Draft, by: Principal) -> Origin:
        activities = self.stored.activities
        if isinstance(draft, Reversal):
            # A client's undo is part of its work. The owner's stands by itself, as a rewind does.
            is_in_turn = draft.rewinds_to is None and not by.is_owner
            turn = activities.turn_for(by, draft.label) if is_in_turn else None
            if draft.rewinds_to is not None:
                activities.end_turn(by)
            if by.is_owner:
                self.stored.chats.close_calls()  # What they save next is no interrupted tool's.
            return Origin(Cause.REWIND, by.name, by.title, draft.label, turn)
        files = list(Describer(self._fs, None).files(listed(draft.steps)))
        verb = files[0].op.capitalize() if len({file.op for file in files}) == 1 else "Change"
        label = clipped(f"{verb} {some_of([file.path for file in files], 3)}", 200)
        return Origin(Cause.EDIT, by.name, by.title, label, activities.turn_for(by, label))

    def _is_undoable(self, steps: list[FileStep]) -> bool:
        before = [step.before for step in steps if step.before]
        is_linked = all(self.stored.has(node) for node in before if node.is_known_by_stat)
        return is_linked and not self.stored.blobs.missing(
            hashes_of(n for n in before if n.is_hashed)
        )

    def _files_of(self, draft: Draft) -> tuple[FileChange, ...]:
        same = (FileChange(path, Op.UNCHANGED, key, "") for path, key in draft.unchanged.items())
        with Cursor(self._fs) as cursor:
            return (*self._describer(draft, cursor).files(_shown(draft.steps)), *same)

    def _describer(self, draft: Draft, cursor: Cursor) -> Describer:
        on_disk = {
            s.before.hash: (s.path, s.before)
            for s in listed(draft.steps)
            if s.before and not isinstance(draft, Reversal)
        }

        def load(node: Node) -> bytes:
            if (known := draft.contents.get(node.hash)) is not None:
                return known
            if node.hash in on_disk:
                return read_content(cursor, *on_disk[node.hash])
            return self.stored.blobs.read(node.hash)

        return Describer(self._fs, load)

    def _recorded(self, record: ChangesetRecord, diffs: bool) -> Changeset:
        steps = self._journal.steps(record)
        if record.source in (ChangeSource.COMMAND, ChangeSource.OUTSIDE):
            steps = _with_moves_found(steps)
        load = (lambda node: self.stored.blobs.read(node.hash)) if diffs else None
        return Changeset(
            changeset_id=record.changeset_id,
            status=record.status,
            source=record.source,
            principal=record.principal,
            created_at=moment(record.created_at),
            files=tuple(Describer(self._fs, load).files(_shown(steps))),
            undoes=record.undoes,
            undoable=self._is_undoable(steps),
        )


def _without(made: Changeset, skipped: Sequence[str]) -> Changeset:
    gone = set(skipped)
    files = tuple(file for file in made.files if file.path not in gone)
    return attrs.evolve(made, files=files, warnings=(*made.warnings, left_to_a_program(skipped)))


def _shown(steps: Sequence[FileStep]) -> tuple[FileStep, ...]:
    """The steps that a changeset lists. The timeline puts those in git's files into words."""
    return listed(step for step in steps if step.area is not Area.GIT)


def _with_moves_found(steps: Sequence[FileStep]) -> list[FileStep]:
    """A look sees a move as a file that has gone, and another with its content that has come."""
    gone = {
        (s.before.hash, s.area): s.path for s in steps if s.before and s.before.size and not s.after
    }
    return [
        attrs.evolve(step, moved_from=gone.pop((step.after.hash, step.area), None))
        if step.after and not step.before
        else step
        for step in steps
    ]


def _other_maker(record: ChangesetRecord, by: Principal) -> str | None:
    """Whose a change is, unless it is this client's own."""
    if record.is_background:
        return "you or a job that ran in the background"
    if record.principal != by.name:
        return record.principal
    # All clients on stdio are one principal, and only their names tell them apart.
    if record.origin and record.origin.author != by.title:
        return f"another client, {record.origin.author}"
    return None


def _guards_the_project(step: FileStep) -> bool:
    return paths.split(step.path)[1] in (HINTS_FILE, IGNORE_FILE) or git_files.starts_programs(step)
