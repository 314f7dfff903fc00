"""`host.schedules`."""

import builtins
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Final

import attrs

from jujucore.automation.access import UnattendedAccess
from jujucore.automation.schedules import triggers, work
from jujucore.automation.schedules.decisions import Progress
from jujucore.automation.schedules.engine import Engine
from jujucore.automation.schedules.records import ScheduleRecord, ScheduleRecords, Terms
from jujucore.automation.schedules.results import (
    Finding,
    Reason,
    Run,
    RunStatus,
    Schedule,
    ScheduleStatus,
    Target,
)
from jujucore.automation.schedules.run_history import RunHistory
from jujucore.automation.schedules.spec import VERIFICATION, ScheduleSpec, checked, invalid
from jujucore.automation.schedules.watching import TriggerWatcher
from jujucore.automation.schedules.work import approval_text
from jujucore.config import Profile
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import moment, new_id
from jujucore.messages import clipped
from jujucore.policy import OWNER, Action, Operation, Phase, Principal
from jujucore.workspace import Workspace

_log: Final = logging.getLogger("jujucore")

_WHY: Final = "a schedule runs with nobody there"
_POLL_SECONDS: Final = 0.02


class Schedules:
    """The methods that take no `by` are the owner's alone, and no tool leads to them."""

    def __init__(self, reach: UnattendedAccess) -> None:
        self._installation = installation = reach.installation
        self._store, self._limits = installation.store, installation.settings.limits
        self._reach = reach
        self._records = ScheduleRecords(installation)
        self._history = RunHistory(installation)
        self._watcher = TriggerWatcher(self._records, reach)
        self._engine = Engine(self._records, self._history, self._watcher, reach)

    def propose(
        self,
        spec: ScheduleSpec,
        *,
        by: Principal = OWNER,
        workspace_id: str | None = None,
        profile: Profile = Profile.BUILDER,
    ) -> Schedule:
        """Ask for the owner's approval, in `workspace_id`. A repeat gives the same schedule."""
        home, spec = workspace_id or self._reach.served(), self._checked(spec, by)
        with ExitStack() as held:
            opened = [
                self._open(held, by, each) for each in dict.fromkeys(spec.workspaces or [home])
            ]
            works = [(ws, work.prepare(ws, spec)) for ws in opened]
            places = {ws.workspace_id: ready.tasks for ws, ready in works}
            terms = Terms(self._reach.mandate(by, profile, places), spec, places)
            if spec.require_clean or spec.on_commit:
                for ws in opened:
                    ws.git.status()  # Refuses a folder that is in no repository.
            marks = {ws.workspace_id: self._watcher.mark(ws, terms) for ws in opened}
            digest = terms.digest
            preview = approval_text(spec, by.name, digest, works)
            warnings = tuple(dict.fromkeys(w for ws in opened for w in self._doubts(terms, ws)))
        operation = Operation(home, by, "schedule_propose", self._installation.clock())
        with self._store.transaction(durable=True):
            others = self._open_of(by)
            record = next((each for each in others if each.digest == digest), None)
            if record is None:
                self._limits.check("schedules", len(others) + 1, "The number of schedules")
                asked = self._installation.approvals.propose(operation, digest, _WHY, preview)
                record = ScheduleRecord(
                    schedule_id=new_id("sch"),
                    workspace_id=home,
                    status=ScheduleStatus.PROPOSED,
                    terms=terms,
                    digest=digest,
                    approval_id=asked.approval_id,
                    preview=preview,
                    began=0,
                )
                self._records.add(record, marks)
                self._records.sweep()
        return attrs.evolve(self._shown(record), warnings=warnings)

    def get(self, schedule_id: str, *, by: Principal = OWNER) -> Schedule:
        return self._shown(self._records.current(schedule_id, by))

    def list(self, *, by: Principal = OWNER) -> builtins.list[Schedule]:
        """List the schedules of all workspaces, newest first."""
        return [*map(self._shown, self._undamaged(self._records.ids(by)))]

    def runs(
        self, schedule_id: str, *, limit: int | None = None, by: Principal = OWNER
    ) -> builtins.list[Run]:
        """List the runs and the skipped slots, newest first."""
        return self._history.runs(self._records.get(schedule_id, by).schedule_id, None, limit)

    def findings(
        self, schedule_id: str | None = None, *, by: Principal = OWNER
    ) -> builtins.list[Finding]:
        if schedule_id is not None:
            self._records.get(schedule_id, by)
        return self._history.findings(by, schedule_id)

    def cancel(self, schedule_id: str, *, by: Principal = OWNER) -> None:
        """End a schedule for good. The holder of a run under way stops it at its next tick."""
        with self._store.transaction(durable=True):
            if found := self._records.end(schedule_id, by):
                workspace_id, approval_id = found
                self._installation.approvals.retract(approval_id)
                operation = Operation(workspace_id, by, "unschedule", self._installation.clock())
                self._installation.audit.record(operation, Phase.SUCCEEDED, subject=schedule_id)

    def enable(self, schedule_id: str) -> Schedule:
        """Leave shadow mode."""
        with self._store.transaction(durable=True):
            record = self._active(schedule_id)
            if record.status is ScheduleStatus.SHADOW:
                self._records.set_status(schedule_id, ScheduleStatus.ENABLED)
                self._change(record, "enable", lambda old: attrs.evolve(old, starts=()))
        return self.get(schedule_id)

    def resume(self, schedule_id: str) -> Schedule:
        """End pauses and backoff, except where a recipe is still not the one that was approved."""
        record = self._active(schedule_id)
        problems = {each: self._recipe_problem(record, each) for each in record.terms.places}
        warnings = tuple(f"{each} stays paused. {why}" for each, why in problems.items() if why)
        if all(problems.values()):
            recovery = "Put the recipe back, or cancel the schedule and propose it again."
            raise JujuError(ErrorCode.FILE_CHANGED, warnings[0], recovery=recovery)

        def resumed(old: Progress) -> Progress:
            next_at, now = old.next_at, self._installation.clock()
            if old.paused and next_at is not None and next_at <= now:
                next_at = triggers.slot_after(record.terms.spec, record.began, now)
            return attrs.evolve(old, paused=None, failures=0, backoff_until=0, next_at=next_at)

        with self._store.transaction(durable=True):
            stuck = [each for each, why in problems.items() if why]
            self._change(self._active(schedule_id), "resume", resumed, *stuck)
        return attrs.evolve(self.get(schedule_id), warnings=warnings)

    def trigger(self, schedule_id: str) -> builtins.list[Run]:
        """Take a slot now in each workspace, judge it as any other, and run it to its end here."""
        record, runs = self._active(schedule_id), builtins.list[Run]()
        try:
            for workspace_id in record.terms.places:
                runs += self._engine.fire(record, workspace_id)
            return [self._awaited(schedule_id, run) for run in runs]
        except BaseException:
            for run in runs:
                if run.status is RunStatus.RUNNING:
                    self._engine.follow(schedule_id, run.workspace_id, stop=True)
            raise

    def promote(self, finding_id: str) -> Finding:
        """Make a finding a todo of its workspace, once."""
        finding = next((f for f in self.findings() if f.finding_id == finding_id), None)
        if finding is None:
            message = f"There is no finding {clipped(str(finding_id))}."
            recovery = "`juju schedule findings` lists them."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)
        name = self._records.get(finding.schedule_id).terms.spec.name
        with self._reach.as_owner(finding.workspace_id) as ws:
            if any(todo.id == finding.todo_id for todo in ws.notes.todos.list()):
                return finding
            text = f"Mend the schedule {name!r}. {finding.summary}"
            todo = ws.notes.todos.add(clipped(text, self._limits.todo_length))
        with self._store.transaction(durable=True):
            self._history.set_todo(finding_id, todo.id)
            self._installation.audit.record_decision(finding.workspace_id, "promote", finding_id)
        return attrs.evolve(finding, todo_id=todo.id)

    # For the runner.

    def tick(self) -> None:
        """Take the due slots and judge the ended runs, on other threads."""
        self._engine.tick()

    def advance(self) -> builtins.list[Run]:
        """Do what `tick` does on this thread, and return the runs that it has recorded or ended."""
        return self._engine.advance_all()

    def close(self) -> None:
        """Stop the runs that this process holds, and record that."""
        self._engine.close()

    def _checked(self, given: ScheduleSpec, by: Principal) -> ScheduleSpec:
        spec = checked(given)
        triggers.check_times(spec, self._installation.clock())
        self._limits.check("schedule_workspaces", len(spec.workspaces), "The number of workspaces")
        for glob in spec.watch:
            self._limits.check("path_length", len(glob), "A glob's length")
            if glob.startswith("/") or ".." in glob.split("/"):
                raise invalid(f"The glob {clipped(glob)!r} must be relative, and hold no `..`.")
        follows = (
            spec.after and spec.after != VERIFICATION and self._records.current(spec.after, by)
        )
        if follows and follows.status.is_final:
            raise invalid(f"{spec.after} is {follows.status}, and will never pass.")
        return spec

    def _open(self, held: ExitStack, by: Principal, workspace_id: str) -> Workspace:
        ws = held.enter_context(self._reach.lease(by, workspace_id))
        if refusal := self._reach.standing(by, ws).refusal(Action.PLAN, Profile.BUILDER):
            message = f"Proposing for {workspace_id} is forbidden: {refusal}."
            raise JujuError(ErrorCode.FORBIDDEN, message)
        return ws

    def _doubts(self, terms: Terms, ws: Workspace) -> Iterator[str]:
        start = f"As things stand, each run in {ws.workspace_id} would be skipped."
        try:
            with self._reach.enter(terms.mandate, ws.workspace_id, Action.EXECUTE):
                if lacking := work.lacking_sandbox(ws):
                    yield f"{start} {lacking.summary}"
        except JujuError as error:
            yield f"{start} {error.message}"

    def _recipe_problem(self, record: ScheduleRecord, workspace_id: str) -> str | None:
        progress, _ = self._records.progress(record.schedule_id, workspace_id)
        try:
            if progress.paused is Reason.RECIPE_CHANGED:
                with self._reach.as_owner(workspace_id) as ws:
                    work.prepare(ws, record.terms.spec, record.terms.places[workspace_id])
        except JujuError as error:
            return error.message
        return None

    def _change(
        self,
        record: ScheduleRecord,
        decision: str,
        change: Callable[[Progress], Progress],
        *but: str,
    ) -> None:
        for workspace_id in record.terms.places.keys() - but:
            progress, _ = self._records.progress(record.schedule_id, workspace_id)
            self._records.save(record, workspace_id, change(progress))
            self._installation.audit.record_decision(workspace_id, decision, record.schedule_id)

    def _awaited(self, schedule_id: str, run: Run) -> Run:
        while run.status is RunStatus.RUNNING:
            time.sleep(_POLL_SECONDS)
            self._engine.follow(schedule_id, run.workspace_id)
            run = self._history.run(run.run_id)
        return run

    def _active(self, schedule_id: str) -> ScheduleRecord:
        record = self._records.current(schedule_id, OWNER)
        if not record.status.is_active:
            approve = f"Approve it first, with `juju approve {record.approval_id}`."
            recovery = "Propose it again." if record.status.is_final else approve
            message = f"{schedule_id} is {record.status}."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)
        return record

    def _open_of(self, by: Principal) -> builtins.list[ScheduleRecord]:
        found = self._undamaged(self._records.ids(by, only_open=True))
        return [r for r in found if r.terms.principal.name == by.name and not r.status.is_final]

    def _undamaged(self, schedule_ids: builtins.list[str]) -> Iterator[ScheduleRecord]:
        for schedule_id in schedule_ids:
            try:
                yield self._records.current(schedule_id)
            except JujuError as error:
                if not error.detail.get("isDamaged"):
                    raise
                _log.warning("%s", error.message)

    def _shown(self, record: ScheduleRecord) -> Schedule:
        def target(workspace_id: str) -> Target:
            progress, _ = self._records.progress(record.schedule_id, workspace_id)
            next_at = progress.next_at if record.status.is_active and not progress.paused else None
            return Target(
                workspace_id,
                progress.failures,
                progress.paused,
                None if next_at is None else moment(next_at),
                next(iter(self._history.runs(record.schedule_id, workspace_id, 1)), None),
            )

        return Schedule(
            schedule_id=record.schedule_id,
            principal=record.terms.principal.name,
            status=record.status,
            digest=record.digest,
            approval_id=record.approval_id,
            spec=record.terms.spec,
            targets=tuple(map(target, record.terms.places)),
            preview=record.preview,
        )
