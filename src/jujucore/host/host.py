"""`Host`: which workspace a call means, and keeping it open for as long as the call runs."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Self

import attrs

from jujucore.automation.access import UnattendedAccess
from jujucore.automation.runner import Runner
from jujucore.config import Profile
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.roots import checked_project
from jujucore.fs.workspace_fs import PathLike
from jujucore.host.automation import Automation
from jujucore.host.pool import Pool
from jujucore.host.seen_files import SeenFiles
from jujucore.host.warming import Lull, keep_warm
from jujucore.host.workspace_access import ReachableWorkspace, WorkspaceAccess
from jujucore.ids import new_id
from jujucore.messages import some_of
from jujucore.policy import Principal
from jujucore.workspace import Workspace

if TYPE_CHECKING:
    from jujucore.automation.portfolios import Portfolios
    from jujucore.automation.schedules import Schedules


class Host:
    """A process's workspaces. Closing it closes them, once every call has returned."""

    def __init__(self, workspace: Workspace) -> None:
        #: The served one, which a call means when it names none.
        self.workspace = workspace
        self.installation = workspace.installation
        self.closed = threading.Event()
        self._pool = Pool(self.installation.settings.limits)
        self._salt = new_id("host")
        #: Calls in flight, by the id of the workspace that each named, or that was served then.
        self._leases = Counter[str]()
        self._seen_files = defaultdict[tuple[str, str], SeenFiles](SeenFiles)
        self._sent_output = defaultdict[tuple[str, str], dict[str, Sequence[int]]](dict)
        self._calls = 0
        self._last_call_ended = time.monotonic()
        self._closing = False
        self._switching = False
        self._pool_will_close = False
        self._records = False
        self._changed = threading.Condition()
        self._reach = UnattendedAccess(
            self.installation,
            self.lease,
            self.principal_in,
            lambda: self.workspace.workspace_id,
            lambda: self.is_ready,
        )
        self._unattended = Automation(self._reach)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def schedules(self) -> "Schedules":
        return self._unattended.schedules

    @property
    def portfolios(self) -> "Portfolios":
        return self._unattended.portfolios

    @property
    def runner(self) -> Runner:
        """The runner of schedules and portfolios. It works from its `start` until `drain`."""
        return self._unattended.runner

    @property
    def is_ready(self) -> bool:
        """Whether it takes calls. A call for a granted folder does not need `has_root`."""
        return not (self._closing or self._switching)

    @property
    def has_root(self) -> bool:
        """Whether the served folder is still there, and has not been moved or replaced."""
        try:
            self.workspace.fs.locate(".")
        except JujuError:
            return False
        return True

    def hold_clients_to(self, profile: Profile | None) -> None:
        """Make a server's `--profile` count for the unattended work that it does."""
        self._reach.profile = profile

    def work_in_background(self) -> None:
        """Record the served folder and any that is served later, and warm its caches while idle."""
        self._records = True
        arguments = (self.workspace, self._next_lull)
        threading.Thread(target=keep_warm, args=arguments, daemon=True).start()

    def workspaces(self, principal: Principal) -> list[ReachableWorkspace]:
        """The workspaces that the principal may use. This opens none of them."""
        return self._access.all(principal)

    def principal_in(self, principal: Principal, ws: Workspace) -> Principal:
        """The principal, with only those of its scopes that its access to the workspace gives.

        It raises while the workspace admits no calls of that principal at all.
        """
        reachable = self._access.to(principal, ws.workspace_id)
        if reachable:
            ws.policy.check_admits(principal)
        return attrs.evolve(
            principal, scopes=principal.scopes & (reachable.scopes if reachable else set())
        )

    def seen_files(self, principal: Principal, ws: Workspace) -> SeenFiles:
        """The versions of files that the principal has seen since this host started."""
        with self._changed:
            return self._seen_files[principal.name, ws.workspace_id]

    def sent_output(self, principal: Principal, ws: Workspace) -> dict[str, Sequence[int]]:
        """For each recent job, the offsets up to which the principal has been sent its streams."""
        with self._changed:
            return self._sent_output[principal.name, ws.workspace_id]

    def serves(self, ws: Workspace) -> bool:
        """Whether the workspace is the served folder or one of its worktrees."""
        return self.workspace.workspace_id in (ws.workspace_id, ws.parent_id)

    def jobs(self) -> list[str]:
        """The ids of the jobs that this process runs or has queued, in any workspace."""
        return [job for ws in (self.workspace, *self._pool.open_ones()) for job in ws.own_jobs()]

    @contextmanager
    def lease(self, principal: Principal, workspace_id: str | None) -> Iterator[Workspace]:
        """Keep a workspace open. No id means the served one, or else the client's first grant."""
        with self._changed:
            self._changed.wait_for(lambda: not self._switching)
            if self._closing:
                raise JujuError(ErrorCode.STALE_WORKSPACE, "The server is closing.")
            served, access = self.workspace, self._access
            self._leases[counted := workspace_id or served.workspace_id] += 1
            self._calls += 1
        try:
            with ExitStack() as held:
                if workspace_id is None:
                    yield self._enter_default(principal, access, served, held)
                elif reachable := access.to(principal, workspace_id):
                    yield self._enter(reachable, served, held)
                else:
                    raise _mismatch()
        finally:
            self._last_call_ended = time.monotonic()
            self._release(counted)

    def switch(self, root: PathLike) -> Workspace:
        """Serve another folder once this one's calls have ended. It refuses while jobs run."""
        with self._changed:
            if not self.is_ready:
                raise JujuError(ErrorCode.BUSY, "The server is closing, or switching already.")
            self._switching, old = True, self.workspace
        try:
            self._check_idle()
            new = old.beside(checked_project(root, self.installation.folder))
            try:
                self._drain_for_switch(old)
            except BaseException:
                new.close()
                raise
            # If it is open as a grant, its jobs and its clients' epoch go on.
            if known := self._pool.give_up(self._epoch_of(new)):
                new.close()
                new = known
            self.workspace = new
            self._calls += 1  # So that the new folder is warmed too.
            old.hand_over(new)
            if self._records:
                new.record_in_background()
            self.installation.approvals.deny_open(workspace_id=old.workspace_id)
            self.installation.audit.record_decision(old.workspace_id, "switch", new.workspace_id)
            return new
        finally:
            with self._changed:
                self._switching = False
                self._changed.notify_all()

    def drain(self) -> None:
        """Take no more calls, cut short those that wait, and let the rest finish."""
        self._unattended.stop()
        with self._changed:
            self._closing = True
            self._changed.wait_for(lambda: not self._switching)
        self.workspace.interrupt()
        while True:
            self._pool.interrupt()  # In each round, as one may have opened since the last.
            with self._changed:
                if self._changed.wait_for(lambda: not self._leases, timeout=1):
                    return

    def close(self) -> None:
        self.drain()
        self._unattended.close()
        self.workspace.close()
        self.closed.set()

    @property
    def _access(self) -> WorkspaceAccess:
        return WorkspaceAccess(self.installation, self.workspace, self._salt)

    def _release(self, workspace_id: str) -> None:
        with self._changed:
            self._leases -= Counter([workspace_id])
            self._changed.notify_all()

    @contextmanager
    def _next_lull(self, seconds: float, after_calls: int) -> Iterator[Lull | None]:
        # It polls, since being woken at the end of each call would slow every answer.
        while not self.closed.wait(seconds) and not self._closing:
            with self._changed:
                is_quiet = time.monotonic() - self._last_call_ended >= seconds
                served, calls = self.workspace, self._calls
                lasts = partial(self._is_still_idle, calls)
                if self._leases or not (is_quiet and calls > after_calls and lasts()):
                    continue
                self._leases[served.workspace_id] += 1
            try:
                yield Lull(served, lasts, calls)
            finally:
                self._release(served.workspace_id)
            return
        yield None

    def _is_still_idle(self, calls: int) -> bool:
        return self._calls == calls and self.is_ready and not self.workspace.closing.is_set()

    def _epoch_of(self, ws: Workspace) -> str:
        return self._access.epoch(ws.workspace_id, ws.root)

    def _enter_default(
        self, principal: Principal, access: WorkspaceAccess, served: Workspace, held: ExitStack
    ) -> Workspace:
        if not access.to(principal, served.workspace_id):
            for reachable in access.all(principal):
                with suppress(JujuError):
                    return self._enter(reachable, served, held)
        return served

    def _enter(
        self, reachable: ReachableWorkspace, served: Workspace, held: ExitStack
    ) -> Workspace:
        if reachable.workspace_id == served.workspace_id:
            return served
        with self._changed:
            # Nobody closes the host that `Toolbox(ws)` makes, so the pool ends with the workspace.
            if not self._pool_will_close:
                self.workspace.close_with(self._pool.close)
                self._pool_will_close = True
        return held.enter_context(self._pool.hold(reachable.epoch, lambda: self._open(reachable)))

    def _open(self, reachable: ReachableWorkspace) -> Workspace:
        try:
            ws = self.workspace.beside(reachable.root)
        except JujuError as error:
            # Their messages name the root, which a refusal must not reveal.
            if error.code in (ErrorCode.NOT_FOUND, ErrorCode.PATH_DENIED):
                raise _mismatch() from None
            raise
        if self._epoch_of(ws) != reachable.epoch:
            ws.close()
            raise _mismatch()
        ws.epoch = reachable.epoch
        return ws

    def _drain_for_switch(self, old: Workspace) -> None:
        old.closing.set()
        try:
            with self._changed:
                seconds, here = old.fs.limits.lock_wait_ms / 1000, old.workspace_id
                is_drained = self._changed.wait_for(lambda: not self._leases[here], seconds)
            self._check_idle()
            if not is_drained:
                raise JujuError(ErrorCode.BUSY, "Calls are still running here.")
        except JujuError:
            old.closing.clear()
            raise

    def _check_idle(self) -> None:
        leaving = filter(self.serves, (self.workspace, *self._pool.open_ones()))
        if job_ids := [job_id for ws in leaving for job_id in ws.own_jobs()]:
            recovery = "Let them end, or cancel them with `juju jobs ID --cancel`."
            message = f"Jobs are running: {some_of(job_ids)}."
            raise JujuError(ErrorCode.BUSY, message, recovery=recovery)


def _mismatch() -> JujuError:
    return JujuError(
        ErrorCode.WORKSPACE_MISMATCH,
        "`workspaceId` is not the id of a workspace that is served here.",
        recovery="project_overview, with no id, lists yours. The owner can grant others.",
    )
