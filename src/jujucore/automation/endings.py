"""How a job or a verification that fell short is put into words."""

from typing import Final

from jujucore.jobs import Job, JobStatus
from jujucore.messages import some_of
from jujucore.verify import Verification

#: How much of each stream `job_failure` needs.
OUTPUT_BYTES: Final = 2000

_LAST_LINES: Final = 2
_LAST_CHARACTERS: Final = 300
_WITHOUT_AN_EXIT: Final = {
    JobStatus.TIMED_OUT: "It ran out of time.",
    JobStatus.FAILED_TO_START: "It could not be started.",
}


def how_it_ended(job: Job) -> str:
    if job.status is JobStatus.EXITED:
        return f"It exited with status {job.exit_code}."
    return _WITHOUT_AN_EXIT.get(job.status, f"Its job ended as {job.status}.")


def job_failure(job: Job) -> str:
    said = job.stderr.strip() or job.stdout.strip() or " ".join(job.warnings)
    last_words = " / ".join(said.split("\n")[-_LAST_LINES:])[-_LAST_CHARACTERS:]
    return f"{how_it_ended(job)} {last_words}".rstrip()


def failed_tests(found: Verification) -> list[str]:
    return sorted(failure.name for task in found.tasks for failure in task.failures)


def verification_failure(found: Verification) -> str:
    names = some_of(failed_tests(found))
    return f"{found.summary} Failed: {names}." if names else found.summary
