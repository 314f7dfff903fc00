"""Jobs and their output."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from jujucore.render.forms import Data, Form, Forms
from jujucore.render.style import Style

_HEADINGS: Final = {"jobId": "job", "createdAt": "time", "principal": "by", "exitCode": "exit"}


def jobs(data: Data, style: Style) -> Iterable[str]:
    columns = ("jobId", "createdAt", "principal", "status", "exitCode", "command")
    return job_table(data["jobs"], columns, style)


def job_table(jobs: Iterable[Data], columns: Sequence[str], style: Style) -> Iterable[str]:
    def cells(job: Data) -> list[object]:
        wait = f"waits for {job['waitingFor']}" if job.get("waitingFor") else ""
        shown = {**job, "createdAt": style.time(job["createdAt"])} if "createdAt" in job else job
        return [*("" if shown[c] is None else shown[c] for c in columns), wait]

    return style.table([*(_HEADINGS.get(c, c) for c in columns), ""], [cells(job) for job in jobs])


def _job(data: Data, style: Style, *, is_named: bool = False) -> Iterator[str]:
    """A command that has succeeded, and changed nothing, gives its output alone."""
    has_exited, is_partial = data["status"] == "exited", data.get("truncated")
    has_earlier, has_output = data.get("earlierBytes"), data["stdout"] or data["stderr"]
    facts = []
    if is_named or is_partial or has_earlier or not has_exited:
        facts.append(data["jobId"])
    if not has_exited:
        facts.append(data["status"])
    elif facts or data["exitCode"] or not has_output:
        facts.append(f"exit {data['exitCode']}")
    if "waitingFor" in data:
        facts.append(f"waits for {data['waitingFor']}")
    if "found" in data:
        facts.append("the text came" if data["found"] else "the text has not appeared")
    if data["changesetId"]:
        facts.append(f"changed files: {data['changesetId']}")
    if data["sandbox"] == "none":
        facts.append("no sandbox")
    if has_earlier:
        facts.append("new output only" if has_output else "no new output")
    if facts:
        yield style.word(f"[{', '.join(facts)}]", bold=True)
    if data.get("heldBack"):
        names = ", ".join(each["path"] for each in data["heldBack"])
        yield style.word(f"[held back: {names}; approvalId {data['approvalId']}]", bold=True)
    if data["stdout"]:
        yield style.text(data["stdout"])
    if data["stderr"]:
        yield from (style.word("[stderr]", bold=True), style.text(data["stderr"]))


def _ran(data: Data, style: Style) -> Iterator[str]:
    named = _JOB._replace(write=lambda job, style: _job(job, style, is_named=True))
    for job in data["jobs"]:
        yield from named.parts(job, style)


def _output(data: Data, style: Style) -> Iterator[str]:
    facts = [f"nextOffset {data['nextOffset']}"]
    if data["hasMore"]:
        facts.append("there is more")
    if data["truncatedBeforeOffset"]:
        facts.append(f"the middle was dropped, up to offset {data['truncatedBeforeOffset']}")
    yield style.word(f"[{', '.join(facts)}]", bold=True)
    if data["text"]:
        yield style.text(data["text"])


_STATE: Final = "jobId status exitCode sandbox changesetId waitingFor"
_JOB: Final = Form(
    _job,
    f"{_STATE} durationMs stdout stderr truncated found earlierBytes heldBack path approvalId",
    tells_cuts=True,
)

FORMS: Final[Forms] = {
    "Job": _JOB,
    "Ran": Form(_ran, "jobs", tells_cuts=True),
    "JobList": Form(
        jobs, f"jobs {_STATE} principal command stdin createdAt heartbeatAt deadlineAt"
    ),
    "Output": Form(_output, "text nextOffset truncatedBeforeOffset hasMore", tells_cuts=True),
}
