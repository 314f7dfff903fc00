"""The workspaces that a host opens beside its own: on first use, and only while they are needed."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

import attrs

from jujucore.config import Limits
from jujucore.workspace import Workspace

_log: Final = logging.getLogger("jujucore")

_LOOKS_PER_IDLE_TIME: Final = 4


@attrs.define(eq=False)
class _Seat:
    ws: Workspace | None = None
    #: One for each seat, so that a slow opening holds up no call to another workspace.
    opening: threading.Lock = attrs.Factory(threading.Lock)
    leases: int = 0
    used_at: float = attrs.Factory(time.monotonic)

    @property
    def is_busy(self) -> bool:
        return bool(self.leases or (self.ws and self.ws.own_jobs()))


class Pool:
    """The open workspaces, by epoch, so that a folder never shares one with its replacement."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seats: dict[str, _Seat] = {}
        self._guard = threading.Lock()
        self._closed = threading.Event()
        self._sweeper: threading.Thread | None = None

    def open_ones(self) -> list[Workspace]:
        with self._guard:
            return [seat.ws for seat in self._seats.values() if seat.ws]

    @contextmanager
    def hold(self, epoch: str, open_: Callable[[], Workspace]) -> Iterator[Workspace]:
        with self._guard:
            seat = self._seats.setdefault(epoch, _Seat())
            seat.leases += 1
            if self._sweeper is None:
                sweeper = threading.Thread(target=self._sweep, name="workspaces", daemon=True)
                sweeper.start()
                self._sweeper = sweeper
        try:
            with seat.opening:
                is_new, seat.ws = seat.ws is None, seat.ws or open_()
            if is_new:
                self._close_idle()
            yield seat.ws
        finally:
            with self._guard:
                seat.leases, seat.used_at = seat.leases - 1, time.monotonic()

    def give_up(self, epoch: str) -> Workspace | None:
        """Hand an open workspace, with its jobs and calls, to the caller, who must close it."""
        with self._guard:
            seat = self._seats.pop(epoch, _Seat())
        with seat.opening:
            return seat.ws

    def interrupt(self) -> None:
        """Interrupt all workspaces in parallel, as each may take its time to end a job."""
        work = ((ws.interrupt, ws) for ws in self.open_ones())
        threads = [threading.Thread(target=_attempt, args=each) for each in work]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def close(self) -> None:
        self._closed.set()
        if sweeper := self._sweeper:
            sweeper.join()
        with self._guard:
            seats, self._seats = self._seats, {}
        _close(list(seats.values()))

    def _sweep(self) -> None:
        while not self._closed.wait(self._limits.workspace_idle_ms / 1000 / _LOOKS_PER_IDLE_TIME):
            if self._close_idle():
                gc.collect()  # A workspace is full of cycles, and an idle process never collects.

    def _close_idle(self) -> bool:
        """Close workspaces that are long idle or past the limit, and tell whether any were."""
        now, limits, leaving = time.monotonic(), self._limits, []
        with self._guard:
            for epoch, seat in sorted(self._seats.items(), key=lambda pair: pair[1].used_at):
                is_stale = now - seat.used_at > limits.workspace_idle_ms / 1000
                if seat.is_busy:
                    seat.used_at = now
                elif is_stale or len(self._seats) > limits.open_workspaces:
                    leaving.append(self._seats.pop(epoch))
        _close(leaving)
        return bool(leaving)


def _close(seats: list[_Seat]) -> None:
    for seat in seats:
        if seat.ws:
            _attempt(seat.ws.close, seat.ws)


def _attempt(ending: Callable[[], None], ws: Workspace) -> None:
    try:
        ending()
    except Exception:
        _log.exception("%s could not be closed", ws.workspace_id)
