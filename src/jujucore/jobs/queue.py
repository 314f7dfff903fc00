"""One opening's part in the queue that all workspaces and processes share.

Nobody is in charge. Each reads the same rows, makes the same choice, and starts only its own jobs.

Times and turns are in the store, so a restart changes no workspace's place. A process holds a lock
for each of its jobs. Any other that finds the lock free takes the job over and frees its slot. If
the first is still alive, it then records nothing more, and ends its command.
"""

import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Final

import attrs

from jujucore.config import Limits, machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs.git.locks import Freeze
from jujucore.ids import new_id
from jujucore.installation import Installation
from jujucore.jobs.commands import Priority
from jujucore.jobs.fairness import QueuedJob, Wait, choose
from jujucore.jobs.queue_table import QueueTable
from jujucore.jobs.records import Claim, JobRecords, JobRequest
from jujucore.policy import Principal
from jujucore.store import locks

_GLANCE_SECONDS: Final = 0.02
# For what changes no row: a holder's death, a freeze's end, the load, the time.
_REVIEW_SECONDS: Final = 0.25
# How long a slot is kept for another process's job.
_PATIENCE_SECONDS: Final = 0.5

HEARTBEAT_SECONDS: Final = 5
_LOOK_SECONDS: Final = 0.2


@attrs.define(eq=False)
class Ticket:
    #: The job that must end first.
    follows: "Ticket | None"
    #: The work of the freeze's own holder.
    is_exempt: bool
    job_id: str = attrs.Factory(lambda: new_id("job"))
    lock: ExitStack = attrs.Factory(ExitStack)
    #: Set when it may run, or need no longer wait.
    called: threading.Event = attrs.Factory(threading.Event)
    cancelled: threading.Event = attrs.Factory(threading.Event)
    ended: threading.Event = attrs.Factory(threading.Event)

    @property
    def claim(self) -> Claim:
        return Claim(self.job_id)

    def cancel(self) -> None:
        self.cancelled.set()
        self.called.set()


class Queue:
    """While any of its jobs wait, one thread watches the rows for all of them."""

    def __init__(
        self, installation: Installation, records: JobRecords, freeze: Freeze, limits: Limits
    ) -> None:
        self.is_closed = False
        self._store, self._clock = installation.store, installation.clock
        self._folder = installation.folder / "jobs"
        self._table = QueueTable(self._store, self._folder)
        self._records = records
        self._freeze = freeze
        self._limits = limits
        self._holder = new_id("holder")
        self._tickets: dict[str, Ticket] = {}
        self._waiting: list[Ticket] = []
        self._is_watching = False
        self._guard = threading.Lock()
        self._stirred = threading.Event()
        #: Since when each job of another holder has been free to start.
        self._offered: dict[str, float] = {}

    def get(self, job_id: str) -> Ticket | None:
        return self._tickets.get(job_id)

    def job_ids(self) -> list[str]:
        return list(self._tickets)

    def count_in_other_checkouts(self) -> int:
        job_ids = self._table.job_ids_beside(self._records.workspace_id, self._freeze.repository)
        return sum(map(self._table.is_alive, job_ids))

    def admit(
        self, requests: Sequence[JobRequest], by: Principal, *, in_turn: bool
    ) -> list[Ticket]:
        """Queue all of the requests, or none. The caller must `leave` with each ticket."""
        tickets: list[Ticket] = []
        for _ in requests:
            earlier = tickets[-1] if in_turn and tickets else None
            tickets.append(Ticket(earlier, self._freeze.is_exempt))
        with self._guard:
            if self.is_closed:
                raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closing.")
            self._tickets |= {ticket.job_id: ticket for ticket in tickets}
        try:
            with self._freeze.admitted(), self._store.transaction(durable=False):
                self._enter(tickets, requests, by)
                called = self._advance(tickets, is_frozen=False)
            for ticket in called:
                ticket.called.set()
            self._watch([ticket for ticket in tickets if ticket not in called])
        except BaseException:
            for ticket in tickets:
                ticket.cancel()
                self.leave(ticket)
                shutil.rmtree(self._folder / ticket.job_id, ignore_errors=True)
            raise
        return tickets

    def leave(self, ticket: Ticket) -> None:
        ticket.lock.close()
        with self._guard:
            self._tickets.pop(ticket.job_id).ended.set()
        self._stirred.set()

    def close(self) -> None:
        """Cancel them all, and wait for their end."""
        with self._guard:
            self.is_closed = True
            tickets = list(self._tickets.values())
            for ticket in tickets:
                ticket.cancel()
        for ticket in tickets:
            ticket.ended.wait()

    def _enter(self, tickets: list[Ticket], requests: Sequence[JobRequest], by: Principal) -> None:
        most = self._limits.running_jobs + self._limits.queued_jobs - len(tickets)
        if len(here := self._ids_here()) > most:
            self._table.drop_dead(here)
            if (count := len(self._ids_here())) > most:
                raise JujuError(
                    ErrorCode.BUSY,
                    f"{count} jobs are running or queued, and {len(tickets)} more would exceed the"
                    " limits runningJobs and queuedJobs.",
                    recovery="Wait for one with job_wait, or end one with job_cancel.",
                )
        repository = self._freeze.repository
        for ticket, request in zip(tickets, requests, strict=True):
            with os_errors("make a place for the job's output"):
                (self._folder / ticket.job_id).mkdir(mode=0o700)
            ticket.lock.enter_context(locks.hold(self._folder / ticket.job_id / "lock"))
            check_id = tickets[0].job_id if request.is_heavy else None
            follows = ticket.follows.job_id if ticket.follows else None
            self._records.add(
                ticket.claim, request, by, self._holder, follows, repository, check_id
            )

    def _ids_here(self) -> list[str]:
        return self._table.job_ids(self._records.workspace_id)

    def _advance(self, tickets: list[Ticket], *, is_frozen: bool) -> list[Ticket]:
        """In a transaction, note what each job waits for, and return those that have a slot."""
        entries, verdicts = self._choose(tickets, is_frozen=is_frozen)
        mine, called = {ticket.job_id: ticket for ticket in tickets}, []
        for job_id, wait in verdicts.items():
            if (ticket := mine.get(job_id)) and wait is None:
                self._table.call(ticket.claim, entries[job_id].lane, self._clock())
                called.append(ticket)
            elif ticket and wait and wait != entries[job_id].waiting_for:
                self._table.explain(ticket.claim, wait)
        return called

    def _choose(
        self, tickets: list[Ticket], *, is_frozen: bool
    ) -> tuple[dict[str, QueuedJob], dict[str, Wait | None]]:
        stored = {entry.job_id: entry for entry in self._table.entries()}
        known = dict(stored)
        for ticket in tickets:
            entry, earlier = stored.get(ticket.job_id), ticket.follows
            if not entry or entry.is_cancel_requested or (earlier and earlier.cancelled.is_set()):
                ticket.cancel()
                known.pop(ticket.job_id, None)
            else:
                is_held = is_frozen and not ticket.is_exempt
                known[entry.job_id] = entry._replace(waiting_for=Wait.FREEZE if is_held else None)
        entries = list(known.values())
        classes = [entry.priority for entry in entries if not entry.is_running]
        # A lone interactive job, the usual case, is spared both readings.
        pressure = machine.pressure() if {*classes} - {Priority.INTERACTIVE} else machine.Pressure()
        turns = self._table.turns() if len(classes) > 1 else {}
        return stored, choose(entries, turns, self._limits, pressure, self._clock())

    def _watch(self, tickets: list[Ticket]) -> None:
        if not tickets:
            return
        with self._guard:
            self._waiting += tickets
            if not self._is_watching:
                threading.Thread(target=self._keep_watch, name="queue", daemon=True).start()
                self._is_watching = True
        self._stirred.set()

    def _still_waiting(self) -> list[Ticket]:
        with self._guard:
            self._waiting = [ticket for ticket in self._waiting if not ticket.called.is_set()]
            self._is_watching = bool(self._waiting)
            return list(self._waiting)

    def _keep_watch(self) -> None:
        seen, next_review, self._offered = None, 0.0, {}
        while tickets := self._still_waiting():
            # A busy or broken store may mend, and until then the jobs can still be cancelled.
            with suppress(JujuError):
                if is_due := time.monotonic() >= next_review:
                    next_review = time.monotonic() + _REVIEW_SECONDS
                    self._table.drop_dead(
                        e.job_id for e in self._table.entries() if e.job_id not in self._tickets
                    )
                if (state := (self._table.stamp(), tickets)) != seen or is_due:
                    self._look(tickets)
                    seen = state
            self._stirred.wait(_GLANCE_SECONDS)
            self._stirred.clear()

    def _look(self, tickets: list[Ticket]) -> None:
        """It takes the store's write lock only if there is something to write."""
        is_frozen, now = self._freeze.is_held, time.monotonic()
        entries, verdicts = self._choose(tickets, is_frozen=is_frozen)
        self._offered = {
            job_id: self._offered.get(job_id, now)
            for job_id, wait in verdicts.items()
            if wait is None and job_id not in self._tickets
        }
        absent = {
            entries[job_id].holder
            for job_id, since in self._offered.items()
            if now - since >= _PATIENCE_SECONDS
        }
        ids = [ticket.job_id for ticket in tickets if ticket.job_id in verdicts]
        if absent or any(not verdicts[i] or verdicts[i] != entries[i].waiting_for for i in ids):
            with self._store.transaction(durable=False):
                for holder in absent:
                    self._table.pass_over(holder)
                called = self._advance(tickets, is_frozen=is_frozen)
            for ticket in called:
                ticket.called.set()


class Heartbeat:
    def __init__(self, records: JobRecords, ticket: Ticket) -> None:
        self._records = records
        self._ticket = ticket
        self._next_look = self._next_beat = time.monotonic() + _LOOK_SECONDS

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_look

    def gets_its_turn(self) -> bool:
        """Wait for the job's turn, and return False if it is cancelled first."""
        self._ticket.called.wait()
        return not self.is_cancelled()

    def is_cancelled(self) -> bool:
        if self.is_due:
            now, claim = time.monotonic(), self._ticket.claim
            self._next_look = now + _LOOK_SECONDS
            with suppress(JujuError):
                if not self._records.is_wanted(claim):
                    self._ticket.cancel()
                if now >= self._next_beat:
                    self._next_beat = now + HEARTBEAT_SECONDS
                    self._records.beat(claim)
        return self._ticket.cancelled.is_set()
