"""Jobs and their output."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from jujucli.render.plain import Data, Renderers, lines_of, outline, table
from jujucli.terminal import text

_HEADINGS: Final = {"jobId": "job", "createdAt": "time", "principal": "by", "exitCode": "exit"}


def jobs(data: Data) -> Iterable[str]:
    columns = ("jobId", "createdAt", "principal", "status", "exitCode", "command")
    return job_table(data["jobs"], columns)


def job_table(jobs: Iterable[Data], columns: Sequence[str]) -> Iterable[str]:
    def cells(job: Data) -> list[object]:
        wait = f"waits for {job['waitingFor']}" if job.get("waitingFor") else ""
        return [*("" if job[c] is None else job[c] for c in columns), wait]

    return table([*(_HEADINGS.get(c, c) for c in columns), ""], [cells(job) for job in jobs])


def _job(data: Data) -> Iterator[str]:
    yield from map(text, lines_of(data["stdout"]) + lines_of(data["stderr"]))
    yield from outline({key: data[key] for key in ("jobId", "status", "exitCode", "changesetId")})


BY_RESULT: Final[Renderers] = {
    "Job": _job,
    "JobList": jobs,
    "Output": lambda data: map(text, lines_of(data["text"])),
}
