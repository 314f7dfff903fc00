"""What every job does now and then: hear of a cancel by another process, and say that it lives."""

import time
from contextlib import suppress
from typing import Final

from jujucore.errors import JujuError
from jujucore.jobs.queue import Ticket
from jujucore.jobs.records import JobRecords

HEARTBEAT_SECONDS: Final = 5

_LOOK_SECONDS: Final = 0.2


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
