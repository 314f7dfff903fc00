"""Follows a job to its end, since it would otherwise end with this process."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from jujucli import terminal
from jujucli.progress import progress
from jujucli.terminal import show, text
from jujucore import JujuError, Workspace

if TYPE_CHECKING:
    from jujucore import Job

_POLL_MS = 50
#: A job often waits a moment for the timeline, which is not worth a line.
_QUIET_WAIT_SECONDS = 1


@contextmanager
def cancelling(ws: Workspace, job_ids: Sequence[str]) -> Iterator[None]:
    """Ctrl-C cancels the jobs, and the program goes on to say how they ended."""
    try:
        yield
    except KeyboardInterrupt:
        for job_id in reversed(job_ids):
            ws.jobs.stop(job_id, audit=True)


class Streamer:
    """A printer of a job's output that shows each part once."""

    def __init__(self, ws: Workspace, job_id: str) -> None:
        self._jobs = ws.jobs
        self._job_id = job_id
        self._offsets = {"stdout": 0, "stderr": 0}

    def to_end(self) -> "Job":
        told, began = None, time.monotonic()
        while not (job := self._jobs.wait_for_status(self._job_id, _POLL_MS)).status.is_final:
            is_slow = time.monotonic() - began > _QUIET_WAIT_SECONDS
            if is_slow and job.waiting_for not in (None, told):
                terminal.note(f"{job.job_id} waits for {(told := job.waiting_for)}.")
            self.so_far()
        self.so_far()
        return job

    def so_far(self) -> None:
        for stream in self._offsets:
            has_more = True
            while has_more:
                offset = self._offsets[stream]
                part = self._jobs.output(self._job_id, stream, offset, max_bytes=1 << 20)
                self._offsets[stream], has_more = part.next_offset, part.has_more
                show(text(part.text), err=stream == "stderr", end="")
                if offset < part.truncated_before_offset <= part.next_offset:
                    terminal.warn(f"Part of {stream} came too fast to be kept.")


def say_how_it_ended(job: "Job") -> None:
    terminal.warn(*job.warnings)
    if job.changeset_id:
        terminal.note(f"What it changed is recorded as {job.changeset_id}.")
    if not job.succeeded:
        code = "" if job.exit_code is None else f" with status {job.exit_code}"
        terminal.note(f"{job.job_id}: {job.status}{code}")


def forward_input(ws: Workspace, job_id: str) -> None:
    def forward() -> None:
        with suppress(JujuError, OSError):
            while data := os.read(sys.stdin.fileno(), 1 << 16):
                ws.jobs.send(job_id, data.decode(errors="surrogateescape"))
            ws.jobs.send(job_id, "", close=True)

    progress.stop()  # It would write over what is being typed.
    threading.Thread(target=forward, daemon=True).start()
