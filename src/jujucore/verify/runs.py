"""A verification's life: its jobs are started, judged when they end, and its files watched."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import takewhile
from typing import Final

import attrs

from jujucore.edits import ChangeSource
from jujucore.errors import JujuError
from jujucore.fs import Kind, WorkspaceFS
from jujucore.history import Changes
from jujucore.ids import new_id
from jujucore.jobs import Command, Jobs
from jujucore.policy import OWNER, Principal
from jujucore.tree import Tree
from jujucore.verify.ignored_sources import changed_ignored_sources, ignored_sources
from jujucore.verify.installed_copies import outdated
from jujucore.verify.layout import read_or_none
from jujucore.verify.records import (
    SourceChange,
    Started,
    VerificationRecord,
    VerificationRecords,
    VerificationRun,
)
from jujucore.verify.report_files import LeftReports, marks_of_reports
from jujucore.verify.results import TaskKind
from jujucore.verify.scratch import Scratch
from jujucore.verify.sources import Fingerprint, Sources, is_by_product
from jujucore.verify.watch_mode import TAIL_BYTES, IdleWatcher

_log: Final = logging.getLogger("jujucore")

_NAMED_CHANGES: Final = 20
_LOOK_FOR_WATCHERS_MS: Final = 500
_CHANGESETS_AT_A_TIME: Final = 50


class VerificationRuns:
    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        changes: Changes,
        jobs: Jobs,
        records: VerificationRecords,
    ) -> None:
        self.sources = Sources(fs, tree, records.files)
        self._fs = fs
        self._tree = tree
        self._changes = changes
        self._jobs = jobs
        self._records = records
        self._settling = threading.Lock()
        self._followers: list[threading.Thread] = []
        #: For each run that is followed, what lasts as long as its jobs.
        self._held: dict[str, ExitStack] = {}

    def start(
        self,
        run: VerificationRun,
        files: Fingerprint,
        commands: Sequence[Command],
        by: Principal,
        *,
        in_turn: bool,
    ) -> str:
        verification_id, fs = new_id("verify"), self._fs
        scratch, job_ids = Scratch(fs, self._jobs.sandbox, verification_id), []
        recording, begin = threading.Lock(), cache(partial(self._begin, verification_id, commands))

        def at_turn() -> None:
            with recording:
                begin()

        run = attrs.evolve(run, changeset_id=self._changes.newest_id())
        stats = self._tree.snapshot().stats
        folders = (f"{fs.root}/{p}" for p, stat in stats.items() if stat.kind is Kind.DIRECTORY)
        above = map(str, (fs.root, *fs.root.parents))
        try:
            scratch.make(len(commands), frozenset({*folders, *above}))
            placed = [
                attrs.evolve(
                    command, env=scratch.variables(number), title=task.result.command, is_heavy=True
                ).with_recheck(at_turn)
                for number, (command, task) in enumerate(zip(commands, run.tasks, strict=True))
            ]
            with recording:
                job_ids = self._jobs.launch(placed, in_turn=in_turn, by=by)
                tasks = tuple(
                    attrs.evolve(task, result=attrs.evolve(task.result, job_id=job_id))
                    for task, job_id in zip(run.tasks, job_ids, strict=True)
                )
                run, keep = attrs.evolve(run, tasks=tasks), fs.limits.kept_verifications
                self._records.add(verification_id, by, run, files.packed(), keep)
        except BaseException:
            for job_id in job_ids:
                with suppress(JujuError):
                    self._jobs.stop(job_id)
            scratch.remove()
            raise
        # A run is judged as it ends, before later changes and reports can be taken for its own.
        follower = threading.Thread(target=self._follow, args=[verification_id], daemon=True)
        with self._settling:
            self._held[verification_id] = ExitStack()
            follower.start()
            self._followers = [*filter(threading.Thread.is_alive, self._followers), follower]
        return verification_id

    def wait(self, record: VerificationRecord, wait_ms: int | None) -> VerificationRecord:
        """Wait for the run's jobs, and record its verdict if they end in time."""
        if record.is_settled:
            return record
        deadline = time.monotonic() + (wait_ms or 0) / 1000
        for job_id in _job_ids_of(record):
            left = None if wait_ms is None else int((deadline - time.monotonic()) * 1000)
            if not self._jobs.wait_for_status(job_id, left).status.is_final:
                return record
        with self._settling:
            self._held.pop(record.verification_id, ExitStack()).close()
            if not (record := self._records.get(record.verification_id, OWNER)).is_settled:
                self._settle(record)
        return self._records.get(record.verification_id, OWNER)

    def finish(self, record: VerificationRecord, wait_ms: int | None) -> VerificationRecord:
        """Wait for a run that the caller started. Ctrl-C cancels its jobs."""
        try:
            return self.wait(record, wait_ms)
        except KeyboardInterrupt:
            self.cancel(record, OWNER)
            raise

    def cancel(self, record: VerificationRecord, by: Principal) -> None:
        for job_id in () if record.is_settled else _job_ids_of(record):
            self._jobs.stop(job_id, by=by)

    def checked(self, record: VerificationRecord) -> tuple[VerificationRecord, bool]:
        """The record with any later change to the files, and whether the scan was complete."""
        if record.change:
            return record, True
        now = self.sources.now(thorough=record.is_settled)
        if record.is_settled and (change := _change(self._changed_since(record, now), False)):
            self._records.mark_stale(record.verification_id, change)
            record = self._records.get(record.verification_id, OWNER)
        return record, now.is_whole

    def close_at_end(self, record: VerificationRecord, held: ExitStack) -> None:
        """Release `held` when the run's jobs have ended, before their verdict can be seen."""
        with self._settling, held:
            if lasting := self._held.get(record.verification_id):
                lasting.push(held.pop_all())

    def close(self) -> None:
        """Wait until every run is judged. The jobs must have ended."""
        for follower in self._followers:
            follower.join()

    def _begin(self, verification_id: str, commands: Sequence[Command]) -> None:
        """Note the existing reports as a run leaves the queue, so none is taken for its own."""
        for earlier in set(self._records.unsettled_ids()) - {verification_id}:
            with suppress(JujuError):
                self.wait(self._records.get(earlier, OWNER), 0)
        run = self._records.get(verification_id, OWNER).run
        if any(map(_may_leave_reports, run.tasks)):
            recipes = "\n".join(text for c in commands for text in (str(c.asked), *c.recipe))
            began_ns, marks = time.time_ns(), marks_of_reports(self._fs, self._tree, recipes)
            run = attrs.evolve(run, began_ns=began_ns, old_reports=tuple(marks))
            self._records.begin(verification_id, run)

    def _changed_since(self, record: VerificationRecord, now: Fingerprint) -> list[str]:
        raw = self._records.files(record.verification_id) if now.digest != record.digest else None
        if raw and (changed := now.changed_since(Fingerprint.unpacked(raw))):
            return changed
        edited = (p for p in self._edited(record.run) if p in now.files or not is_by_product(p))
        then = record.run.ignored_sources
        return sorted(set(edited)) or (
            changed_ignored_sources(self._fs, self._tree, then) if then else []
        )

    def _edited(self, run: VerificationRun) -> Iterator[str]:
        """What JUJU's file tools have changed since the launch, even if it is ignored or put back.

        A command's changeset does not count, as it may tell of writes from before the run.
        """
        before, has_more = None, self._changes.newest_id() != run.changeset_id
        while has_more:
            page = self._changes.history(limit=_CHANGESETS_AT_A_TIME, before=before)
            later = list(takewhile(lambda each: each.changeset_id != run.changeset_id, page))
            for each in later:
                files = each.files if each.source is not ChangeSource.COMMAND else ()
                yield from (path for f in files for path in (f.path, f.destination) if path)
            if has_more := len(later) == _CHANGESETS_AT_A_TIME:
                before = later[-1].changeset_id

    def _follow(self, verification_id: str) -> None:
        try:
            record = self._records.get(verification_id, OWNER)
            self._end_watchers(record)
            self.wait(record, None)
        except JujuError:
            pass  # Whoever asks next settles it, or hears why that cannot be done.
        except Exception:
            _log.exception("%s could not be judged", verification_id)
        finally:
            with self._settling:
                self._held.pop(verification_id, ExitStack()).close()

    def _end_watchers(self, record: VerificationRecord) -> None:
        """Wait for the run's jobs, and end each one that only waits for changes."""
        live = {
            job_id: IdleWatcher(task.watches)
            for task, job_id in zip(record.run.tasks, _job_ids_of(record), strict=True)
        }
        while live:
            self._jobs.wait_for_status(next(iter(live)), _LOOK_FOR_WATCHERS_MS)
            for job_id in list(live):
                job = self._jobs.get(job_id, max_bytes=TAIL_BYTES)
                if job.status.is_final or live[job_id].is_idle(job):
                    self._jobs.stop(job_id)
                    del live[job_id]

    def _settle(self, record: VerificationRecord) -> None:
        from jujucore.verify.evidence import Judge

        fs, run, verification_id = self._fs, record.run, record.verification_id
        now, raw = self.sources.now(thorough=True), self._records.files(verification_id)
        if raw is None:
            return  # Another process has settled it.
        secrets = self._tree.secrets().values
        judge = Judge(str(fs.root), now.files, partial(read_or_none, fs), secrets, fs.limits)
        scratch, tasks = Scratch(fs, self._jobs.sandbox, verification_id), []
        folders = [task.cwd for task in run.tasks if _may_leave_reports(task)]
        left = LeftReports(fs, self._tree, frozenset(run.old_reports), run.began_ns or 0, folders)
        for number, (task, job_id) in enumerate(zip(run.tasks, _job_ids_of(record), strict=True)):
            may_leave = run.began_ns and _may_leave_reports(task)
            doubts = (*task.doubts, *outdated(fs, self._tree.snapshot(), task.copies))
            result = judge.verdict(
                attrs.evolve(task, doubts=doubts),
                self._jobs.get(job_id),
                scratch.reports(number),
                left.new(task.cwd) if may_leave else (),
                others=left.others(task.cwd) if may_leave else (),
                is_shared=folders.count(task.cwd) > 1,
            )
            tasks.append(attrs.evolve(task, result=result))
        change = _change(now.written_since(Fingerprint.unpacked(raw)), True)
        is_whole = run.is_whole and now.is_whole
        run = attrs.evolve(
            run,
            tasks=tuple(tasks),
            is_whole=is_whole,
            old_reports=(),
            ignored_sources=ignored_sources(fs, self._tree),
        )
        self._records.settle(verification_id, run, now.digest, now.packed(), change)
        scratch.remove()


def _job_ids_of(record: VerificationRecord) -> list[str]:
    return [task.result.job_id for task in record.run.tasks if task.result.job_id]


def _may_leave_reports(task: Started) -> bool:
    return task.result.kind is TaskKind.TEST and not task.is_alone


def _change(paths: Sequence[str], during_run: bool) -> SourceChange | None:
    return SourceChange(tuple(paths[:_NAMED_CHANGES]), len(paths), during_run) if paths else None
