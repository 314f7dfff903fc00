"""This process's jobs in one workspace: which run, and which wait for their turn."""

import threading
from collections.abc import Sequence

import attrs

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.marks import new_id


@attrs.define(eq=False)
class Ticket:
    #: The job that must end first.
    follows: "Ticket | None" = None
    job_id: str = attrs.Factory(lambda: new_id("job"))
    #: Set when it may run, or need no longer wait.
    called: threading.Event = attrs.Factory(threading.Event)
    cancelled: threading.Event = attrs.Factory(threading.Event)
    ended: threading.Event = attrs.Factory(threading.Event)

    def cancel(self) -> None:
        self.cancelled.set()
        self.called.set()


class Queue:
    def __init__(self, limits: Limits) -> None:
        self.is_closed = False
        self._limits = limits
        self._tickets: dict[str, Ticket] = {}
        self._guard = threading.Lock()

    def get(self, job_id: str) -> Ticket | None:
        return self._tickets.get(job_id)

    def job_ids(self) -> list[str]:
        return list(self._tickets)

    def admit(self, count: int, *, in_turn: bool) -> Sequence[Ticket]:
        """All of them, or none."""
        with self._guard:
            if self.is_closed:
                raise JujuError(ErrorCode.STALE_WORKSPACE, "The workspace is closing.")
            if len(self._tickets) + count > self._limits.running_jobs + self._limits.queued_jobs:
                raise JujuError(
                    ErrorCode.BUSY,
                    f"{len(self._tickets)} jobs are running or queued, and {count} more would pass"
                    " the limits runningJobs and queuedJobs.",
                    recovery="Wait for one with job_wait, or end one with job_cancel.",
                )
            tickets = [Ticket()]
            while len(tickets) < count:
                tickets.append(Ticket(tickets[-1] if in_turn else None))
            self._tickets |= {ticket.job_id: ticket for ticket in tickets}
            self._call_next()
        return tickets

    def leave(self, ticket: Ticket) -> None:
        with self._guard:
            self._tickets.pop(ticket.job_id).ended.set()
            self._call_next()

    def close(self) -> None:
        """Cancel them all, and wait for their end."""
        with self._guard:
            self.is_closed = True
            tickets = list(self._tickets.values())
            for ticket in tickets:
                ticket.cancel()
        for ticket in tickets:
            ticket.ended.wait()

    def _call_next(self) -> None:
        running = sum(ticket.called.is_set() for ticket in self._tickets.values())
        for ticket in self._tickets.values():
            earlier = ticket.follows
            if ticket.called.is_set() or (earlier and not earlier.ended.is_set()):
                continue
            if earlier and earlier.cancelled.is_set():
                ticket.cancel()
            elif running < self._limits.running_jobs:
                ticket.called.set()
                running += 1
