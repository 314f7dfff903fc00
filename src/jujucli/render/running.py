"""Jobs and their output."""

from collections.abc import Iterable, Iterator
from typing import Final

from jujucli.render.plain import Data, Renderers, lines_of, outline, table
from jujucli.terminal import text


def jobs(data: Data) -> Iterable[str]:
    columns = ("jobId", "createdAt", "principal", "status", "exitCode", "command")
    return job_table(data["jobs"], columns)


def job_table(jobs: Iterable[Data], columns: Iterable[str]) -> Iterable[str]:
    def cells(job: Data) -> list[object]:
        wait = f"waits for {job['waitingFor']}" if job.get("waitingFor") else ""
        return [*("" if job[c] is None else job[c] for c in columns), wait]

    return table([cells(job) for job in jobs])


def _job(data: Data) -> Iterator[str]:
    yield from map(text, lines_of(data["stdout"]) + lines_of(data["stderr"]))
    yield from outline({key: data[key] for key in ("jobId", "status", "exitCode", "changesetId")})


BY_RESULT: Final[Renderers] = {
    "Job": _job,
    "JobList": jobs,
    "Output": lambda data: map(text, lines_of(data["text"])),
}
