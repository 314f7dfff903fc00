"""`ws.jobs`."""

import builtins
import logging
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Final, Unpack

import attrs

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.locks import Freeze
from jujucore.fs.git.repository import Repository
from jujucore.fs.paths import ROOT
from jujucore.history import Changes
from jujucore.installation import DAY, Installation
from jujucore.jobs import commands
from jujucore.jobs.commands import Command, JobOptions
from jujucore.jobs.context import JobContext
from jujucore.jobs.hints import notes_while_running
from jujucore.jobs.internal import InternalJob, run_internal_job
from jujucore.jobs.launch_guard import unguarded_in
from jujucore.jobs.output import Output, Spool, Watch, output_from
from jujucore.jobs.queue import Queue, Ticket
from jujucore.jobs.recording import Attention, JobRecording
from jujucore.jobs.records import JobOutcome, JobRecords, JobRequest
from jujucore.jobs.results import Job, JobEntry, JobStatus
from jujucore.jobs.supervisor import Supervisor
from jujucore.messages import clipped
from jujucore.policy import OWNER, Principal
from jujucore.policy.authority import CommandTerms
from jujucore.process.child import STREAMS, Stdin
from jujucore.process.environment import job_environment
from jujucore.process.helper_runs import HelperRuns
from jujucore.process.job_input import JobInput
from jujucore.process.sandbox import Permission, Sandbox
from jujucore.store import locks
from jujucore.tree import Tree

_log: Final = logging.getLogger("jujucore")

_POLL_SECONDS: Final = 0.05
_CANCEL_WAIT_MS: Final = 45_000
_LONGEST_LABEL: Final = 200
# A job with less output than this leaves allSpoolsBytes to the hourly sweep.
_LARGE_SPOOL: Final = 256 * 1024


class Jobs:
    """A job's process proves that it lives by holding the lock in the job's folder."""

    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        changes: Changes,
        installation: Installation,
        workspace_id: str,
        freeze: Freeze,
    ) -> None:
        state, settings = installation.folder, installation.settings
        self.sandbox = Sandbox(fs, settings, state, state / "temp" / workspace_id)
        self._limits = fs.limits
        self._folder = state / "jobs"
        self.helper_runs = HelperRuns(self.sandbox, fs.limits)
        self._clock = installation.clock
        self._audit = installation.audit
        self._records = JobRecords(installation.store, workspace_id, installation.clock)
        self._queue = Queue(installation, self._records, freeze, fs.limits)
        self._shared = JobContext(
            fs, tree, changes, settings, self.sandbox, self._records, self._folder
        )
        self._changes = changes
        self._recordings: dict[str, JobRecording] = {}
        self._thread = threading.local()

    def run(self, command: str | Sequence[str], **options: Unpack[JobOptions]) -> Job:
        """Run to the end. A string runs in the shell; a list is a program and its arguments."""
        with self.attending():
            return self.finish(self.start(command, **options).job_id)

    def start(self, command: str | Sequence[str], **options: Unpack[JobOptions]) -> Job:
        if options.get("network") is False:
            self.sandbox.require_cut()
        return self.get(self.launch([self.prepare(command, **options)])[0])

    def finish(self, job_id: str) -> Job:
        """Wait to the end. Ctrl-C cancels the job."""
        try:
            return self.wait(job_id)
        except KeyboardInterrupt:
            self.cancel(job_id)
            raise

    def status(self, job_id: str, *, by: Principal = OWNER) -> Job:
        """Return the job without reading its output, so `stdout` and `stderr` are empty."""
        job = self._records.get(job_id, by)
        if job.status.is_final:
            return job
        if self._queue.get(job_id):
            recording, progress = self._recordings.get(job_id), self._changes.stored.progress
            if progress and recording and recording.is_beginning:
                waiting_for = f"the timeline ({progress})"
                return attrs.evolve(job, status=JobStatus.QUEUED, waiting_for=waiting_for)
            return job
        with os_errors("look at the job's folder"):
            (self._folder / job_id).mkdir(mode=0o700, exist_ok=True)
        if (lock := locks.try_lock(self._folder / job_id / "lock")) is None:
            return job
        with lock:
            self._record_interrupted(self._records.entry(job_id, by))
        return self._records.get(job_id, by)

    def get(self, job_id: str, *, by: Principal = OWNER, max_bytes: int | None = None) -> Job:
        """Return the job, with up to `max_bytes` bytes from each end of each stream."""
        return self.get_since(job_id, (0, 0), by=by, max_bytes=max_bytes)[0]

    def get_since(
        self, job_id: str, offsets: Sequence[int], *, by: Principal, max_bytes: int | None
    ) -> tuple[Job, Sequence[int]]:
        """Return the job with its output from these offsets on, and the offsets to go on from."""
        job = self.status(job_id, by=by)
        most, is_over = max_bytes or self._limits.spool_bytes, job.status.is_final
        with os_errors("read the job's output"):
            spools = [
                (Spool(self._folder / job_id, name), offsets[n]) for n, name in enumerate(STREAMS)
            ]
            (out, out_cut), (err, err_cut) = (
                spool.ends(most, is_over=is_over, start=start) for spool, start in spools
            )
            following = [max(spool.settled(is_over=is_over), start) for spool, start in spools]
        job = attrs.evolve(job, stdout=out, stderr=err, truncated=out_cut or err_cut)
        return attrs.evolve(job, earlier_bytes=sum(offsets)), following

    def list(
        self, *, limit: int | None = None, before: str | None = None, by: Principal = OWNER
    ) -> builtins.list[JobEntry]:
        """List the jobs, newest first. With `before`, list those older than that job."""
        self.notice_interrupted()
        return self._records.newest(by, before, limit)

    def output(
        self,
        job_id: str,
        stream: str = "stdout",
        offset: int = 0,
        *,
        raw: bool = False,
        by: Principal = OWNER,
        max_bytes: int | None = None,
    ) -> Output:
        """Read a stream from `offset` on. With `raw` it keeps colour codes and redrawn lines."""
        if stream not in STREAMS or offset < 0:
            message = "`stream` is stdout or stderr, and `offset` at least 0."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        is_over = self.status(job_id, by=by).status.is_final
        with os_errors("read the job's output"):
            spool = Spool(self._folder / job_id, stream)
            most = max_bytes or self._limits.spool_bytes
            return output_from(spool, offset, most, is_over=is_over, raw=raw)

    def wait(
        self,
        job_id: str,
        wait_ms: int | None = None,
        *,
        until: str | None = None,
        by: Principal = OWNER,
        max_bytes: int | None = None,
    ) -> Job:
        """Return the job once it has ended or printed `until`, or as it is after `wait_ms`."""
        with self.attending():
            found = self.wait_for_status(job_id, wait_ms, until=until, by=by).found
        return attrs.evolve(self.get(job_id, by=by, max_bytes=max_bytes), found=found)

    def wait_for_status(
        self,
        job_id: str,
        wait_ms: int | None = None,
        *,
        until: str | None = None,
        by: Principal = OWNER,
    ) -> Job:
        """Wait as `wait` does, and return the job without its output."""
        deadline = float("inf") if wait_ms is None else time.monotonic() + wait_ms / 1000
        watch = None if until is None else Watch(self._folder / job_id, until)
        if wait_ms is None or wait_ms > 0:
            self._attend(job_id, by)
        attention: Attention | None = getattr(self._thread, "attention", None)
        cancelled = attention.cancelled if attention else None
        while True:
            if attention and cancelled and cancelled.is_set():
                for ticket in filter(None, map(self._queue.get, attention.started)):
                    ticket.cancel()
                deadline = deadline if job_id in attention.started else 0
            job = self.status(job_id, by=by)
            found = watch.has_come() if watch else None
            left, own = deadline - time.monotonic(), self._queue.get(job_id)
            if job.status.is_final or found or left <= 0 or (self._queue.is_closed and not own):
                return attrs.evolve(job, found=found)
            if own:
                own.ended.wait(min(left, _POLL_SECONDS if watch or cancelled else 60))
            else:
                time.sleep(min(left, _POLL_SECONDS))

    def send(self, job_id: str, text: str, *, close: bool = False, by: Principal = OWNER) -> None:
        """Write to a job's input, which it must have been started with."""
        job_input = self.input_of(job_id, len(data := text.encode(errors="surrogateescape")), by=by)
        with os_errors("pass on the input"):
            job_input.send(data, close=close)

    def cancel(self, job_id: str, *, by: Principal = OWNER, max_bytes: int | None = None) -> Job:
        """End a job and its children, whichever process runs it."""
        with self.attending():
            self.stop(job_id, by=by, audit=by.is_owner)
        return self.get(job_id, by=by, max_bytes=max_bytes)

    # For tools and JUJU's own work, which put an approval between preparing and launching.

    def prepare(self, command: str | Sequence[str], **options: Unpack[JobOptions]) -> Command:
        """Check a command. If the network cannot be cut as asked, its review says so."""
        shared = self._shared
        return commands.prepare(shared.fs, shared.settings, self.sandbox, command, options)

    @contextmanager
    def attending(
        self, *, accepted: Collection[str] = (), cancelled: threading.Event | None = None
    ) -> Iterator[None]:
        """In the block, the jobs that this thread starts or waits for are waited on throughout.

        What they change then is a `command` in the timeline, and otherwise `background`. They may
        start although the `accepted` paths are unprotected. Setting `cancelled` ends the waits,
        and the jobs that the block has started.
        """
        outer: Attention | None = getattr(self._thread, "attention", None)
        attention = self._thread.attention = outer or Attention()
        attention.accepted |= {*accepted}
        attention.cancelled = cancelled or attention.cancelled
        try:
            yield
        finally:
            self._thread.attention = outer
            for recording in () if outer else attention.recordings.values():
                recording.leave()

    def terms_of(self, command: Command) -> CommandTerms:
        writes, reads = (
            [path.name for path in command.extra_paths if path.permission is level]
            for level in (Permission.WRITE, Permission.READ)
        )
        return CommandTerms(
            has_full_sandbox=command.sandbox.is_full,
            is_offline=command.is_offline,
            is_recorded=command.checkpoint,
            commits_outside=command.commits and Repository.at(self._shared.fs.root) is None,
            writes=writes,
            reads=reads,
        )

    def is_contained(self, job_id: str, *, by: Principal = OWNER) -> bool:
        """Whether the job was started so that it can change only what can be taken back."""
        return self._records.is_contained(job_id, by)

    def path_dependencies(self) -> builtins.list[str]:
        """List the packages outside the root that a client's command would see now."""
        return self.sandbox.planner.path_dependencies(self._shared.tree.survey())

    def hidden_dependencies(self, allowed: frozenset[str]) -> builtins.list[str]:
        """List those that a client's command would not see, if only these were allowed."""
        shared = self._shared
        env = job_environment(shared.fs, ROOT, shared.settings, self.sandbox.temp_inside())
        return self.sandbox.planner.hidden_dependencies(shared.tree.survey(), env, allowed)

    def stop(self, job_id: str, *, by: Principal = OWNER, audit: bool = False) -> Job:
        """End a job, and return it without its output. `audit` records the owner's decision."""
        if not self.status(job_id, by=by).status.is_final:
            self._attend(job_id, by)
            if own := self._queue.get(job_id):
                own.cancel()
            else:
                self._records.request_cancel(job_id)
            if audit:
                self._audit.record_decision(self._records.workspace_id, "cancel", job_id)
        return self.wait_for_status(job_id, _CANCEL_WAIT_MS, by=by)

    def launch(
        self, prepared: Sequence[Command], *, in_turn: bool = False, by: Principal = OWNER
    ) -> builtins.list[str]:
        """Start or queue a job for each, and return their ids. The heavy ones are one check."""
        recorder, view = self._changes.recorder, self._shared.tree.masked_view()
        # The text is masked before it is stored, since a secret that is cut is not recognised.
        requests = [self._request(command, view.text(command.text)) for command in prepared]
        labels = [clipped(request.text, _LONGEST_LABEL) for request in requests]
        attention: Attention | None = getattr(self._thread, "attention", None)
        turn = recorder.turn_for(by, labels[0]) if attention and labels else None
        tickets = self._queue.admit(requests, by, in_turn=in_turn)

        def supervised(ticket: Ticket, command: Command, label: str) -> Callable[[], JobOutcome]:
            accepted = attention.accepted if attention else ()
            recording = JobRecording(recorder, ticket.job_id, label, by, accepted)
            self._recordings[ticket.job_id] = recording
            if attention:
                attention.recordings[ticket.job_id] = recording
                attention.started.append(ticket.job_id)
                recording.attend(turn)
            return Supervisor(self._shared, ticket, command, by, recording).run

        self._hand_over(tickets, map(supervised, tickets, prepared, labels))
        return [ticket.job_id for ticket in tickets]

    def launch_internal(self, title: str, work: InternalJob, *, by: Principal = OWNER) -> str:
        (ticket,) = self._queue.admit([JobRequest(title)], by, in_turn=False)
        run = partial(run_internal_job, self._shared, ticket, work, self._limits.job_timeout_ms)
        self._hand_over([ticket], [run])
        return ticket.job_id

    def entry(self, job_id: str, *, by: Principal = OWNER) -> JobEntry:
        self.status(job_id, by=by)
        return self._records.entry(job_id, by)

    def command_of(self, job_id: str) -> str:
        """Return the job's command, with secrets masked. Its entry has only the start."""
        return self._records.command(job_id, OWNER)

    def input_of(self, job_id: str, size: int, *, by: Principal = OWNER) -> JobInput:
        """Return the job's input, or raise if it cannot take `size` more bytes."""
        entry, job_input = self.entry(job_id, by=by), JobInput(self._folder / job_id)
        if entry.status.is_final or entry.stdin is Stdin.CLOSED or job_input.is_closed:
            problem = "has ended" if entry.status.is_final else "has its input closed"
            recovery = "A job takes input while it runs, if started with `stdin` as pipe or pty."
            raise JujuError(ErrorCode.INVALID_INPUT, f"{job_id} {problem}.", recovery=recovery)
        self._limits.check("input_bytes", job_input.size + size, "The job's input")
        return job_input

    def own(self) -> builtins.list[str]:
        """List the ids of the jobs that this process runs or has queued."""
        return self._queue.job_ids()

    def count_in_other_checkouts(self) -> int:
        return self._queue.count_in_other_checkouts()

    def notice_interrupted(self) -> None:
        for job_id in self._records.not_ended():
            self.status(job_id)

    def close(self) -> None:
        """End this process's jobs, and start no more."""
        self.helper_runs.close()
        self._queue.close()
        self.sandbox.close()

    def sweep(self) -> None:
        self.helper_runs.sweep()
        oldest = self._clock() - self._limits.receipt_days * DAY
        self._remove_folders(self._records.take_old(oldest))
        self._remove_folders(self._records.take_spools_past(self._limits.all_spools_bytes))
        if not self._records.not_ended():
            for path in self.sandbox.temp.glob("*"):
                with suppress(OSError):
                    if path.lstat().st_mtime < oldest:
                        is_folder = path.is_dir() and not path.is_symlink()
                        (shutil.rmtree if is_folder else Path.unlink)(path)

    def _attend(self, job_id: str, by: Principal) -> None:
        attention: Attention | None = getattr(self._thread, "attention", None)
        recording = self._recordings.get(job_id)
        if attention and recording and job_id not in attention.recordings:
            self.status(job_id, by=by)  # It raises for another client's job.
            attention.recordings[job_id] = recording
            recording.attend()

    def _request(self, c: Command, text: str) -> JobRequest:
        notes = notes_while_running(c, self.sandbox)
        return JobRequest(text, c.stdin, c.sandbox, c.priority, c.is_heavy, notes, c.is_contained)

    def _hand_over(
        self, tickets: Sequence[Ticket], runs: Iterable[Callable[[], JobOutcome]]
    ) -> None:
        started = 0
        try:
            for ticket, run in zip(tickets, runs, strict=True):
                work = (ticket, run)
                threading.Thread(
                    target=self._run, args=work, name=ticket.job_id, daemon=True
                ).start()
                started += 1
        except BaseException:
            for ticket in tickets:
                ticket.cancel()
            for ticket in tickets[started:]:
                with suppress(JujuError):
                    self._records.end(ticket.claim, JobOutcome(JobStatus.CANCELLED))
                self._queue.leave(ticket)
            raise

    def _run(self, ticket: Ticket, run: Callable[[], JobOutcome]) -> None:
        # If the end cannot be recorded, the free lock makes readers call the job interrupted.
        try:
            self._records.end(ticket.claim, outcome := run())
            if outcome.spool_bytes > min(_LARGE_SPOOL, self._limits.all_spools_bytes // 100):
                self._remove_folders(self._records.take_spools_past(self._limits.all_spools_bytes))
        except Exception:
            _log.exception("%s failed", ticket.job_id)
        finally:
            self._recordings.pop(ticket.job_id, None)
            self._queue.leave(ticket)

    def _remove_folders(self, job_ids: Sequence[str]) -> None:
        for job_id in job_ids:
            shutil.rmtree(self._folder / job_id, ignore_errors=True)

    def _record_interrupted(self, entry: JobEntry) -> None:
        """Record the end of a job whose process has died, and what it had done by then."""
        if entry.status.is_final:
            return
        last_seen = (entry.heartbeat_at or entry.created_at).timestamp() + 1
        warnings: builtins.list[str] = []
        claim = self._records.take_over(entry.job_id)
        try:
            if changeset_id := self._changes.recorder.close_interrupted(entry.job_id):
                self._records.publish(claim, changeset_id)
                warnings.append(f"{changeset_id} may also hold what a person has saved since.")
                warnings += unguarded_in(self._changes.stored, entry.job_id)
        except JujuError as error:
            warnings.append(f"What this command did is not recorded yet. {error.message}")
        folder = self._folder / entry.job_id
        JobInput(folder).discard()
        size = sum(path.stat().st_size for path in folder.iterdir())
        outcome = JobOutcome(JobStatus.INTERRUPTED_ON_RESTART, None, warnings, size)
        self._records.end(claim, outcome, at=last_seen)
