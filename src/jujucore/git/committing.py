"""A commit of named paths, as a job: it runs the repository's hooks, so it runs in the sandbox."""

import re
import shlex
from collections.abc import Iterable, Sequence

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.git.program import Checkout
from jujucore.git.status import StatusEntry, status
from jujucore.jobs import Job
from jujucore.shapes import Warnings
from jujucore.spelling import clipped, some_of


@attrs.frozen
class Selection:
    """The changed files below the named paths."""

    head: str | None
    entries: tuple[StatusEntry, ...]
    warnings: tuple[str, ...]


@attrs.frozen
class Committed:
    #: None while the hooks are still running.
    hash: str | None
    paths: tuple[str, ...]
    job_id: str
    sandbox: str
    #: Of what the hooks changed.
    changeset_id: str | None = None
    warnings: Warnings = ()


def select(checkout: Checkout, wanted: Sequence[str]) -> Selection:
    found = status(checkout, wanted, renames=False)
    conflicts = [entry.path for entry in found.entries if entry.conflict]
    if conflicts or found.in_progress in ("merge", "cherry-pick"):
        state = f" These are in conflict: {some_of(conflicts)}." if conflicts else ""
        during = found.in_progress or "conflict"
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"Git cannot commit chosen paths during a {during}.{state}",
            recovery="Resolve it, then run `git add` and `git commit` with run_command.",
        )
    # A repository inside this one is neither a file to add nor, by accident, a submodule.
    entries = tuple(e for e in found.entries if not (e.submodule and e.index == "?"))
    if not entries:
        message = " ".join(
            ["Nothing has changed in those paths, or it is ignored.", *found.warnings]
        )
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="See git_status.")
    return Selection(found.head, entries, found.warnings)


def script(checkout: Checkout, selection: Selection, message: str) -> str:
    """It leaves the index as it was if the commit fails, and prints the new commit's id last."""
    git = shlex.quote(checkout.program)

    def given(entries: Iterable[StatusEntry], command: str) -> str:
        # Through a pipe, as there may be more names than fit in arguments.
        specs = shlex.join(checkout.pathspecs(entry.path for entry in entries))
        return (
            f"printf '%s\\0' {specs} | {git} {command} --pathspec-from-file=- --pathspec-file-nul"
        )

    commit = given(selection.entries, f"commit --only --quiet --message={shlex.quote(message)}")
    if new := [entry for entry in selection.entries if entry.index == "?"]:
        add, forget = given(new, "add --intent-to-add"), given(new, "rm --cached --force --quiet")
        commit = f"{add} && {commit} || {{ {forget}; exit 1; }}"
    return f"{commit} && echo && {git} rev-parse HEAD"


def outcome(job: Job, selection: Selection) -> Committed:
    committed_paths = tuple(entry.path for entry in selection.entries)
    warnings, last = (
        (*selection.warnings, *job.warnings),
        re.search(r"^[0-9a-f]{40,}\n\Z", job.stdout, re.M),
    )
    if job.status.is_final and not (job.succeeded and last):
        said = f"{job.stdout}{job.stderr}".strip()
        said = said if len(said) < 4000 else f"{clipped(said, 1000)}\n{said[-3000:]}"
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            " ".join([f"Git or a hook refused the commit ({job.status}):\n{said}", *job.warnings]),
            recovery="Mend what it names, and commit again.",
            detail={"jobId": job.job_id, "changesetId": job.changeset_id},
        )
    if last is None:
        warnings += ("The hooks are still running; job_wait follows them.",)
    commit = last[0].strip() if last else None
    return Committed(commit, committed_paths, job.job_id, job.sandbox, job.changeset_id, warnings)
