"""Judges a task from its ended job, its output and its reports."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Final, TypeAlias

import attrs

from jujucore.config import Limits
from jujucore.fs import paths
from jujucore.jobs import Job, JobStatus
from jujucore.jobs.output import cleaned
from jujucore.messages import clipped, counted, well_formed
from jujucore.secrets import Masker
from jujucore.verify import partial_runs
from jujucore.verify.failure_places import FailurePlaces
from jujucore.verify.layout import SET_ASIDE, TEST_FILES
from jujucore.verify.records import Started
from jujucore.verify.reports import (
    Fault,
    ReportSignal,
    Stream,
    Tally,
    build_errors,
    outcome_of,
    read_output,
    read_report,
    streams_in,
    summaries_in,
    unknown_failure_in,
)
from jujucore.verify.reports.tally import CUT_OFF
from jujucore.verify.results import (
    Counts,
    Evidence,
    Failure,
    TaskKind,
    TaskResult,
    Verdict,
    total,
)
from jujucore.verify.watch_mode import WATCHING, has_prompt

#: Names and contents. None stands for a file that could not be read.
ReportFiles: TypeAlias = Iterable[tuple[str, bytes | None]]

_LONGEST_NAME: Final = 300
_GENERIC_FORMATS: Final = ("junit", "tap", "nunit")
_ABOUT_TESTS: Final = re.compile(rb"(?i)t\0?e\0?s\0?t|spec|example|scenario")
_NO_EVIDENCE: Final = (
    "It exited 0, but left no new report or summary that JUJU knows."
    " It can print TAP, or write JUnit XML into $JUJU_REPORTS."
)
_HINTS: Final = {
    "A port seems to be in use; another job or program may hold it.": re.compile(
        r"EADDRINUSE|[Aa]ddress already in use"
    ),
    (
        "Something was refused permission, so the cause may be this machine and not the code."
    ): re.compile(
        r"EACCES|EPERM|[Pp]ermission denied|Operation not permitted|Read-only file system"
    ),
}
_UNFINISHED: Final = {
    JobStatus.TIMED_OUT: (Verdict.FAILED, "It ran out of time."),
    JobStatus.FAILED_TO_START: (Verdict.FAILED, "It could not be started."),
    JobStatus.CANCELLED: (Verdict.INCOMPLETE, "It was cancelled."),
    JobStatus.INTERRUPTED_ON_RESTART: (Verdict.INCOMPLETE, "The process that ran it has ended."),
}


@attrs.frozen(slots=False)
class Judge:
    root: str
    #: The project's visible files, and a way to read one.
    files: Collection[str]
    read: Callable[[str], bytes | None]
    secrets: Collection[bytes]
    limits: Limits

    def verdict(
        self,
        task: Started,
        job: Job,
        asked_for: ReportFiles,
        left: ReportFiles = (),
        *,
        others: ReportFiles = (),
        is_shared: bool = False,
    ) -> TaskResult:
        """Judge one task by the reports that JUJU `asked_for` and those `left` in the project.

        `others` can show only a failure. With `is_shared`, another task may have left them.
        """
        output = f"{job.stdout}\n{job.stderr}"
        streams = [] if task.is_alone else streams_in(output)
        tallies = self._tallies(task, job, streams, asked_for, left, is_shared)
        tallies += self._failures_among(others, tallies)
        counts = total([Counts(each.passed, each.failed, each.skipped) for each in tallies])
        faults = [fault for each in tallies for fault in each.faults]
        plain = "\n".join(stream.text for stream in streams) or output
        if job.exit_code and not (faults or counts.failed):
            faults = build_errors(plain)
        is_test = any(each.passed or each.failed or each.skipped for each in tallies)
        if task.result.kind is TaskKind.TEST and not is_test:
            is_test = not task.may_have_no_tests or any(
                self._report_problems(task, job, plain, tallies)
            )
        flaws = chain(
            self._report_problems(task, job, plain, tallies),
            self._unrun_tests(task, plain, tallies),
        )
        flaw = next(flaws, None if tallies else _NO_EVIDENCE) if is_test else None
        status, reason = _status(job, counts, faults, flaw, is_test)
        if job.status is JobStatus.CANCELLED and (task.watches or has_prompt(job)):
            status, reason = (
                Verdict.FAILED if faults or counts.failed else Verdict.INCOMPLETE,
                WATCHING,
            )
        failures = tuple(
            self._failure(task, f, job.stdout) for f in faults[: self.limits.reported_failures]
        )
        is_unexplained = status is not Verdict.PASSED and not any(f.line for f in failures)
        half = self.limits.failure_length // 2
        ends = "\n".join(filter(None, (s.strip()[-half:] for s in (job.stdout, job.stderr))))
        words = "\n".join([ends, *(failure.message for failure in failures)])
        guesses = [hint for hint, sign in _HINTS.items() if sign.search(words)]
        is_text = any(each.is_text for each in tallies)
        return attrs.evolve(
            task.result,
            kind=TaskKind.TEST if is_test else TaskKind.COMMAND,
            status=status,
            exit_code=job.exit_code,
            tests=counts,
            failures=failures,
            more_failures=len(faults) - len(failures),
            evidence=(Evidence.TEXT if is_text else Evidence.REPORT) if tallies else None,
            runners=tuple(sorted({each.runner for each in tallies})),
            reason=reason and self._masked_and_clipped(reason, self.limits.failure_length),
            output=self._relative(ends) or None if is_unexplained else None,
            hints=(
                *job.warnings,
                *(() if status is Verdict.PASSED else (*task.result.hints, *guesses)),
            ),
            deselected=partial_runs.deselected(plain),
        )

    def _tallies(
        self,
        task: Started,
        job: Job,
        streams: list[Stream],
        asked_for: ReportFiles,
        left: ReportFiles,
        is_shared: bool,
    ) -> list[Tally]:
        found = self._read(asked_for, task.runner)
        if task.is_alone:
            found += read_output(job.stdout) if task.runner == "go" else ()
            return [each for each in found if each.runner == task.runner or each.has_failed]
        # The same tests may be told of in several ways. A failure counts wherever it is told.
        told = {each.runner for each in found}
        printed = [each for stream in streams_in(job.stdout) for each in stream.reports()]
        found += [e for e in printed if e.runner not in told or _is_new_failure(e, found)]
        in_project = self._read(left, None, is_in_project=True)
        for each in in_project if is_shared and not found else ():
            each.flaw = "lies in the project, where another of these tasks may have put it"
        if found:
            unsound = (each for each in in_project if each.flaw and not each.has_failed)
            found += (Tally(each.runner, flaw=each.flaw) for each in unsound)
            in_project = [each for each in in_project if _is_new_failure(each, found)]
        found += in_project
        for summary in summaries_in(streams):
            found = _with_summary(found, summary)
        return found

    def _failures_among(self, others: ReportFiles, known: Sequence[Tally]) -> list[Tally]:
        found = []
        for name, raw in islice(others, self.limits.report_files):
            tally = read_report(raw or b"")
            if tally and (tally.passed or tally.has_failed):
                found += [tally] if _is_new_failure(tally, known) else []
            elif unknown := _unknown(name, raw or b"", is_in_project=True):
                found.append(unknown)
        return found

    def _read(
        self, files: ReportFiles, runner: str | None, *, is_in_project: bool = False
    ) -> list[Tally]:
        tallies, room = list[Tally](), self.limits.report_bytes
        for number, (name, raw) in enumerate(files):
            if number >= self.limits.report_files or (room := room - len(raw or b"")) < 0:
                flaw = "is past the limit reportFiles or reportBytes"
                return [*tallies, Tally(runner or "test", flaw=flaw)]
            flaw = f"{name} is no ordinary file, or is past the limit reportBytes"
            if raw is None:
                tally: Tally | None = Tally("test", flaw=flaw)
            else:
                tally = read_report(raw) or _unknown(name, raw, is_in_project=is_in_project)
            if tally:
                if runner and (tally.runner == "test" or name.startswith(f"{runner}.")):
                    # Only the totals at its end mark TAP as node's.
                    tally.flaw = CUT_OFF if tally.runner == "tap" else tally.flaw
                    tally.runner = runner
                tallies.append(tally)
        return tallies

    def _report_problems(
        self, task: Started, job: Job, output: str, tallies: Sequence[Tally]
    ) -> Iterator[str]:
        if task.runner and task.runner not in [e.runner for e in tallies if not e.is_text]:
            yield f"{task.runner} wrote no report, so it did not run to its end."
        if job.truncated and (not task.is_alone or task.runner == "go"):
            yield "Some of its output was not kept, as it went over the limit spoolBytes."
        if not task.is_alone and (line := unknown_failure_in(output)):
            yield f"It exited 0, but printed: {line}"
        for each in tallies:
            if each.flaw:
                yield f"The {each.runner} {'output' if each.is_text else 'report'} {each.flaw}."
            for path in filter(None, (self._places.file(task, n) for n in each.silent_files)):
                if b"node:test" in (self.read(path) or b""):
                    yield f"{path} uses node:test, but ended before it reported a test."

    def _unrun_tests(self, task: Started, output: str, tallies: Sequence[Tally]) -> Iterator[str]:
        """Why tests may not have run, though every report is whole."""
        yield from task.doubts
        yield from partial_runs.signs_in(output)
        yield from partial_runs.missing_runs(task.expected_runs, tallies)
        for each in tallies:
            is_python = each.runner in ("pytest", "unittest")
            if is_python:
                files = self._test_files(task, "python")
            elif each.may_be_focused is not None:
                files = filter(None, (self._places.file(task, n) for n in each.may_be_focused))
            elif each.runner == "mocha" or (each.skipped and each.runner in ("jest", "vitest")):
                files = self._test_files(task, "npm")
            else:
                continue
            check = partial_runs.never_awaited if is_python else partial_runs.focused
            yield from filter(None, (check(path, self.read(path) or b"") for path in files))

    def _test_files(self, task: Started, tool: str) -> Iterator[str]:
        inside = (path for path in self.files if paths.is_within(path, task.cwd))
        tests = filter(TEST_FILES[tool].search, inside)
        return (path for path in tests if not SET_ASIDE.search(paths.below(path, task.cwd)))

    def _failure(self, task: Started, fault: Fault, stdout: str) -> Failure:
        path, line = self._places.of(task, fault, stdout)
        message = self._masked_and_clipped(fault.message, self.limits.failure_length)
        return Failure(
            self._masked_and_clipped(fault.name, _LONGEST_NAME),
            path and well_formed(path),
            line,
            message,
        )

    @cached_property
    def _places(self) -> FailurePlaces:
        return FailurePlaces(self.root, self.files, self.read)

    def _masked_and_clipped(self, text: str, length: int) -> str:
        """Mask the text before cutting it, so that no secret is cut in two."""
        parts: list[bytes] = []
        masker = Masker(lambda: self.secrets, parts.append)
        masker.write(well_formed(text).encode())
        masker.flush()
        return clipped(self._relative(cleaned(b"".join(parts))).strip(), length)

    def _relative(self, text: str) -> str:
        return text.replace(f"file://{self.root}/", "").replace(f"{self.root}/", "")


def _unknown(name: str, raw: bytes, *, is_in_project: bool) -> Tally | None:
    """A file in a format that is not read shows no pass, but it can stand in the way of one."""
    outcome = outcome_of(raw)
    if outcome is ReportSignal.FAILURE and (not is_in_project or _ABOUT_TESTS.search(raw)):
        return Tally(
            "test", flaw=f"{name} is in a format that JUJU does not read, and shows failures"
        )
    if outcome is ReportSignal.UNCLEAR and not is_in_project:
        return Tally("test", flaw=f"{name} is in a format that JUJU does not read")
    return None


def _with_summary(found: list[Tally], summary: Tally) -> list[Tally]:
    """Add a text summary. A report of the same tests wins, unless the summary is worse."""
    same = [each for each in found if each.runner == summary.runner]
    if same and summary.runs > sum(each.runs for each in same):
        # A later run has overwritten an earlier one's report.
        kept = [e for e in found if e.runner != summary.runner or _is_new_failure(e, [summary])]
        return [*kept, summary]
    if not (twins := same or [each for each in found if each.runner in _GENERIC_FORMATS]):
        return [*found, summary]
    twins[0].flaw = twins[0].flaw or summary.flaw
    return [*found, summary] if _is_new_failure(summary, found) else found


def _is_new_failure(tally: Tally, known: Sequence[Tally]) -> bool:
    return tally.has_failed and not any(each.has_failed for each in known)


def _status(
    job: Job, counts: Counts, faults: Sequence[Fault], flaw: str | None, is_test: bool
) -> tuple[Verdict, str | None]:
    if job.status in _UNFINISHED:
        status, reason = _UNFINISHED[job.status]
        return Verdict.FAILED if job.exit_code or counts.failed else status, reason
    despite = "." if job.exit_code else ", though it exited 0."
    if counts.failed:
        return Verdict.FAILED, f"{counted(counts.failed, 'test')} failed{despite}"
    if faults:
        return Verdict.FAILED, f"It failed outside any test{despite}"
    if job.exit_code != 0:
        return Verdict.FAILED, f"It exited with status {job.exit_code}."
    if not is_test:
        return Verdict.PASSED, "It passed as a command, which does not show that any test ran."
    if flaw:
        return Verdict.INCOMPLETE, flaw
    if not counts.passed:
        return Verdict.INCOMPLETE, "Every test was skipped." if counts.skipped else "No test ran."
    return Verdict.PASSED, None
