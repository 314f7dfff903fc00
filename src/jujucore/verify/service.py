"""Runs a project's tasks, and reports what the runs prove. This is `ws.verify`."""

from collections.abc import Callable, Sequence
from functools import partial

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.locks import Freeze
from jujucore.git import Git
from jujucore.history import Changes
from jujucore.installation import DAY, Installation
from jujucore.jobs import Jobs
from jujucore.messages import some_of
from jujucore.policy import OWNER, Principal
from jujucore.project import Project
from jujucore.tree import Tree
from jujucore.verify.named_tasks import Tasks
from jujucore.verify.records import VerificationRecords, VerificationRun
from jujucore.verify.release import Gate, Release, environment_of
from jujucore.verify.results import CANNOT_PROVE, Freshness, Verdict, Verification
from jujucore.verify.runs import VerificationRuns
from jujucore.verify.selection import Selector, TaskSelection
from jujucore.verify.sources import Fingerprint
from jujucore.verify.verdicts import not_run_sentence, selected_sentence, verification_of


class Verify:
    """`tasks` are ids, `TaskChoice`s or `TaskRequest`s.

    By default they are the tests for `files`, or of every project.
    """

    def __init__(
        self,
        fs: WorkspaceFS,
        tree: Tree,
        changes: Changes,
        jobs: Jobs,
        project: Project,
        git: Git,
        freeze: Freeze,
        installation: Installation,
        workspace_id: str,
        tests_near: Callable[[Sequence[str]], Sequence[str]],
    ) -> None:
        self._fs = fs
        self._jobs = jobs
        self._project = project
        self._tests_near = tests_near
        self._clock = installation.clock
        self._records = VerificationRecords(installation.store, workspace_id, installation.clock)
        self._runs = VerificationRuns(fs, tree, changes, jobs, self._records)
        self._selector = Selector(fs, tree, changes, jobs, project, git, self._runs.sources)
        self._gate = Gate(changes, jobs, git, project, freeze, self._records, self._runs)

    def plan(
        self, tasks: Tasks = (), *, files: Sequence[str] = (), source_digest: str | None = None
    ) -> Verification:
        """What `run` would do, and the tests nearest to `files`. It starts nothing."""
        plan = self._not_run(self.prepare(tasks, files=files, source_digest=source_digest))
        if not (present := [path for path in self._selector.located(files) if self._fs.peek(path)]):
            return plan
        note = " The nearest tests are found by static imports, and are not enough by themselves."
        nearest = tuple(self._tests_near(present))
        return attrs.evolve(plan, nearest_tests=nearest, summary=plan.summary + note)

    def run(
        self,
        tasks: Tasks = (),
        *,
        files: Sequence[str] = (),
        source_digest: str | None = None,
        timeout_ms: int | None = None,
    ) -> Verification:
        """Run to the end. A project without a test task gives `not_run`."""
        chosen = self.prepare(
            tasks, files=files, source_digest=source_digest, timeout_ms=timeout_ms
        )
        if chosen.problem:
            return self._not_run(chosen)
        with self._jobs.attending():
            record = self._runs.finish(self._records.get(self.launch(chosen), OWNER), None)
        return attrs.evolve(verification_of(*self._runs.checked(record)), warnings=chosen.warnings)

    def report(self, verification_id: str | None = None, *, by: Principal = OWNER) -> Verification:
        """A verification as it stands now, by default the newest."""
        return self.wait(verification_id, 0, by=by)

    def wait(
        self, verification_id: str | None, wait_ms: int | None = None, *, by: Principal = OWNER
    ) -> Verification:
        """A verification once it has ended, or as it stands after `wait_ms`."""
        if verification_id is not None:
            record = self._records.get(verification_id, by)
        elif newest := next(self._records.newest(by), None):
            record = newest
        else:
            recovery = "Run `juju verify` or verify_changes first."
            raise JujuError(ErrorCode.NOT_FOUND, "Nothing has been verified.", recovery=recovery)
        return verification_of(*self._runs.checked(self._runs.wait(record, wait_ms)))

    def cancel(self, verification_id: str, *, by: Principal = OWNER) -> Verification:
        self._runs.cancel(self._records.get(verification_id, by), by)
        return self.report(verification_id, by=by)

    def release_gate(self, tasks: Tasks = (), *, timeout_ms: int | None = None) -> Release:
        """Whether HEAD is fit to release. It runs the tasks if they have not passed on it yet."""
        return self.gate(self.prepare(tasks, timeout_ms=timeout_ms))

    # The same in steps, for whoever asks the owner in between, or comes back later.

    def prepare(
        self,
        tasks: Tasks = (),
        *,
        files: Sequence[str] = (),
        source_digest: str | None = None,
        timeout_ms: int | None = None,
        network: bool | None = None,
        must_cover_all: bool = False,
    ) -> TaskSelection:
        """With `must_cover_all`, the tasks pass only if they cover all that a bare run would."""
        return self._selector.select(
            tasks,
            files,
            source_digest,
            timeout_ms=timeout_ms,
            network=network,
            must_cover_all=must_cover_all,
        )

    def launch(self, selection: TaskSelection, *, by: Principal = OWNER) -> str:
        """Start the jobs, and give the verification's id. Any process can then ask about it."""
        selection.check_has_tasks()
        files = self._selector.checked_fingerprint(selection.source_digest)
        for choice in selection.choices:
            self._project.task(choice.task_id, choice.recipe_digest)
        run = VerificationRun(
            tasks=selection.tasks,
            not_run=selection.not_run,
            baseline_digest=files.digest,
            is_whole=files.is_whole,
            commit=self._gate.clean_commit(),
            environment=environment_of(self._project).digest,
            left_out=selection.left_out,
            gaps=selection.gaps,
        )
        return self._runs.start(run, files, selection.commands, by, in_turn=selection.in_turn)

    def gate(
        self,
        selection: TaskSelection,
        wait_ms: int | None = None,
        *,
        by: Principal = OWNER,
        is_frozen: bool = False,
    ) -> Release:
        """If the tasks outlast `wait_ms` they go on, and so does the freeze.

        With `is_frozen`, the caller holds the freeze.
        """
        if any(task.is_custom for task in selection.tasks):
            message = "The release gate takes whole tasks, with no `args` and no `command`."
            recovery = "Make it a task of the project, such as a script or a make target."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)
        launch = partial(self.launch, selection, by=by)
        return self._gate.check(selection, launch, wait_ms, by, is_frozen)

    def newly_passed_digest(self, known: str | None, *, by: Principal = OWNER) -> str | None:
        """The digest on which the newest run has passed, unless that is `known`.

        It looks at the files only if the answer may be new, so it can be asked every second.
        """
        record = next(self._records.newest(by), None)
        if record is None or record.run.baseline_digest == known:
            return None
        if any(task.is_custom for task in record.run.tasks):
            return None
        record = self._runs.wait(record, 0)
        has_passed = verification_of(record, True).status is Verdict.PASSED
        if has_passed and verification_of(*self._runs.checked(record)).status is Verdict.PASSED:
            return record.run.baseline_digest
        return None

    def fingerprint(self) -> Fingerprint:
        """The visible files by their content, as they are now."""
        return self._runs.sources.now()

    def tree_digest(self) -> str:
        """The digest that evidence binds to."""
        return self.fingerprint().digest

    def close(self) -> None:
        self._runs.close()

    def sweep(self) -> None:
        self._records.sweep(self._clock() - self._fs.limits.receipt_days * DAY)

    def _not_run(self, selection: TaskSelection) -> Verification:
        files, tasks = (
            self._selector.checked_fingerprint(None),
            tuple(task.result for task in selection.tasks),
        )
        ids = [task.task_id for task in tasks]
        plan = " ".join(
            [f"Nothing was run. A run would start {some_of(ids)}.", *selection.gaps[:3]]
        )
        plan += selected_sentence(selection.tasks) + not_run_sentence(selection.left_out)
        return Verification(
            verification_id=None,
            status=Verdict.NOT_RUN,
            summary=selection.problem or plan,
            tasks=tasks,
            not_run=(*ids, *selection.not_run),
            freshness=Freshness(files.digest, files.is_whole, CANNOT_PROVE),
            warnings=selection.warnings,
        )
