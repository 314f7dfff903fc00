"""The release gate. It looks, and runs tasks; it never tags, pushes or publishes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from enum import StrEnum

import attrs

from jujucore.errors import JujuError
from jujucore.fs.git.locks import Freeze
from jujucore.git import Git
from jujucore.history import Changes
from jujucore.ids import digest_of
from jujucore.jobs import Jobs
from jujucore.messages import counted, some_of
from jujucore.policy import Principal
from jujucore.process.sandbox import Backend
from jujucore.project import Project
from jujucore.verify.records import VerificationRecord, VerificationRecords
from jujucore.verify.results import Counts, Evidence, TaskKind, Verdict, Verification
from jujucore.verify.runs import VerificationRuns
from jujucore.verify.selection import TaskSelection
from jujucore.verify.verdicts import verification_of
from jujucore.wire import to_wire


class Obstacle(StrEnum):
    NO_COMMIT = "no_commit"
    DIRTY_TREE = "dirty_tree"
    GIT_IN_PROGRESS = "git_in_progress"
    COMMIT_MOVED = "commit_moved"
    LIVE_JOBS = "live_jobs"
    UNSETTLED_CHANGESET = "unsettled_changeset"
    NOT_VERIFIED = "not_verified"


@attrs.frozen
class Blocker:
    code: Obstacle
    message: str


@attrs.frozen
class ReleaseEnvironment:
    juju_version: str
    system: str
    machine: str
    sandbox: Backend
    #: Where the tasks found the usual programs.
    programs: Mapping[str, str]

    @property
    def digest(self) -> str:
        return digest_of(to_wire(self))


@attrs.frozen
class ReleasedTask:
    task_id: str
    command: str
    recipe_digest: str
    kind: TaskKind
    tests: Counts
    evidence: Evidence | None


@attrs.frozen
class ReleaseManifest:
    """What was verified. It holds no id or time, so one state always gives one manifest."""

    commit: str
    tree_digest: str
    tasks: tuple[ReleasedTask, ...]
    environment: ReleaseEnvironment


@attrs.frozen
class Release:
    release_ready: bool
    blockers: tuple[Blocker, ...]
    manifest: ReleaseManifest | None
    #: The evidence, or the run that fell short.
    verification_id: str | None = None
    #: The tests that the tasks leave out, and for which the gate therefore does not answer.
    not_run: tuple[str, ...] = ()


def environment_of(project: Project) -> ReleaseEnvironment:
    found = project.environment()
    return ReleaseEnvironment(
        found.juju_version, found.system, found.machine, found.sandbox, found.programs
    )


@attrs.frozen
class Gate:
    _changes: Changes
    _jobs: Jobs
    _git: Git
    _project: Project
    _freeze: Freeze
    _records: VerificationRecords
    _runs: VerificationRuns

    def check(
        self,
        selection: TaskSelection,
        launch: Callable[[], str],
        wait_ms: int | None,
        by: Principal,
        is_frozen: bool,
    ) -> Release:
        with ExitStack() as frozen:
            if not is_frozen:
                frozen.enter_context(self._freeze.hold())
            commit, blockers = self._state(by)
            environment = environment_of(self._project)
            record = self._evidence(selection, commit, environment, by)
            if record is None and not (blockers or selection.problem):
                with self._freeze.exempt():
                    record = self._runs.finish(self._records.get(launch(), by), wait_ms)
                if not record.is_settled:
                    self._runs.close_at_end(record, frozen.pop_all())
                    message = (
                        "The tasks are still running, under the freeze. Wait for their report with"
                        " verify_changes, then ask again."
                    )
                    blocker = Blocker(Obstacle.NOT_VERIFIED, message)
                    return Release(False, (blocker,), None, record.verification_id)
                # The freeze holds off JUJU, but neither a person nor the tasks themselves.
                now, blockers = self._state(by)
                if now != commit:
                    blockers.append(Blocker(Obstacle.COMMIT_MOVED, "HEAD moved during the run."))
            found = record and verification_of(*self._runs.checked(record))
        if not found or found.status is not Verdict.PASSED:
            unrun = (
                "No run has passed on this commit. A run starts once the other blockers are fixed."
            )
            unrun = selection.problem or unrun
            message = f"The run is {found.status}. {found.summary}" if found else unrun
            blockers.append(Blocker(Obstacle.NOT_VERIFIED, message))
        ready = not blockers
        manifest = _manifest(commit, found, environment) if ready and commit and found else None
        verification_id = found.verification_id if found else None
        return Release(ready, tuple(blockers), manifest, verification_id, selection.left_out)

    def clean_commit(self) -> str | None:
        """HEAD, if the files are exactly its own."""
        commit, blockers = self._repository()
        return None if blockers else commit

    def _state(self, by: Principal) -> tuple[str | None, list[Blocker]]:
        commit, blockers = self._repository()
        return commit, [*blockers, *self._unfinished_work(by)]

    def _repository(self) -> tuple[str | None, list[Blocker]]:
        try:
            status, unwatched = self._git.status(), self._git.unwatched()
        except JujuError as error:
            return None, [Blocker(Obstacle.NO_COMMIT, error.message)]
        found = [] if status.head else [(Obstacle.NO_COMMIT, "There is no commit yet.")]
        if status.entries or status.warnings:
            names = some_of([entry.path for entry in status.entries], 10) or "none that is shown"
            message = " ".join([f"Not committed: {names}.", *status.warnings])
            found.append((Obstacle.DIRTY_TREE, message))
        if unwatched:
            message = f"Git has been told not to look at {some_of(unwatched)}."
            found.append((Obstacle.DIRTY_TREE, message))
        if status.in_progress:
            found.append((Obstacle.GIT_IN_PROGRESS, f"A {status.in_progress} is not finished."))
        return status.head, [Blocker(*each) for each in found]

    def _unfinished_work(self, by: Principal) -> Iterator[Blocker]:
        if live := [job for job in self._jobs.list() if not job.status.is_final]:
            own = some_of([job.job_id for job in live if by.sees(job.principal)])
            message = f"{counted(len(live), 'job')} not ended{f': {own}' if own else ''}."
            yield Blocker(Obstacle.LIVE_JOBS, message)
        if beside := self._jobs.count_in_other_checkouts():
            message = f"{counted(beside, 'job')} not ended elsewhere in this repository."
            yield Blocker(Obstacle.LIVE_JOBS, f"{message} `juju status` shows where.")
        if interrupted := self._changes.interrupted():
            message = f"{interrupted.changeset_id} is half-written; `juju recover` settles it."
            yield Blocker(Obstacle.UNSETTLED_CHANGESET, message)

    def _evidence(
        self,
        selection: TaskSelection,
        commit: str | None,
        environment: ReleaseEnvironment,
        by: Principal,
    ) -> VerificationRecord | None:
        """The newest run of these tasks, if it passed. A pass before a failure never counts."""
        wanted = {(task.task_id, task.recipe_digest) for task in selection.choices}
        for record in self._records.newest(by) if commit else ():
            ran = {(task.result.task_id, task.result.recipe_digest) for task in record.run.tasks}
            if record.run.commit == commit and ran & wanted:
                record, is_whole = self._runs.checked(self._runs.wait(record, 0))
                is_same = ran == wanted and record.run.environment == environment.digest
                # A run of the same tasks by name has not answered for the other projects.
                is_same &= record.run.gaps == selection.gaps
                is_same &= not any(task.is_custom for task in record.run.tasks)
                has_passed = verification_of(record, is_whole).status is Verdict.PASSED
                return record if is_same and has_passed else None
        return None


def _manifest(commit: str, found: Verification, environment: ReleaseEnvironment) -> ReleaseManifest:
    tasks = tuple(
        ReleasedTask(t.task_id, t.command, t.recipe_digest, t.kind, t.tests, t.evidence)
        for t in sorted(found.tasks, key=lambda task: task.task_id)
    )
    return ReleaseManifest(commit, found.freshness.baseline_digest, tasks, environment)
