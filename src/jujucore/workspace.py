"""`Workspace`: opens a root, wires its capabilities, and closes them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Final, Generic, Self, TypeVar

from jujucore.config import Profile, Settings, load_settings, machine, stricter
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.files import Files
from jujucore.fs import WorkspaceFS
from jujucore.fs.folder_identity import birthmark
from jujucore.fs.git.locks import Freeze
from jujucore.fs.workspace_fs import PathLike
from jujucore.ids import new_id
from jujucore.installation import Installation
from jujucore.policy import Approval, Principal
from jujucore.policy.workspace_policy import OpenPolicy, SavedNarrowing
from jujucore.registry.deleted_roots import made_again
from jujucore.secrets.values import secrets_in_variables
from jujucore.tree import Tree
from jujucore.tree.past_secrets import PastSecrets

if TYPE_CHECKING:
    from jujucore.code.service import Code
    from jujucore.desktop import Desktop
    from jujucore.git import Git
    from jujucore.history import Changes
    from jujucore.history.timeline import Timeline
    from jujucore.jobs import Jobs
    from jujucore.media.service import Media
    from jujucore.notes import Notes
    from jujucore.project import Project
    from jujucore.verify import Verify
    from jujucore.web import Web
    from jujucore.web.browser import Browser
    from jujucore.workflows import Workflows

T = TypeVar("T")

_MOST_NOTICES: Final = 3


class _OnFirstUse(Generic[T]):
    """A capability that is loaded and made once, so that a read pays for none of them."""

    def __init__(self, make: Callable[["Workspace"], T]) -> None:
        self._make = make

    def __get__(self, ws: "Workspace", _: object = None) -> T:
        if ws is None:
            return self
        with ws._wiring:
            if (name := self._make.__name__) not in vars(ws):
                vars(ws)[name] = made = self._make(ws)
                if ws._is_interrupted and hasattr(made, "close"):
                    made.close()
        found: T = vars(ws)[name]
        return found


class Workspace:
    """One project folder. Safe to share between threads, and to open in several processes.

    Use `Workspace.open`. The constructor is for a host that shares one `Installation`; it takes
    over `fs`, and leaves the installation open when it closes.
    """

    def __init__(self, fs: WorkspaceFS, installation: Installation) -> None:
        self.fs = fs
        self.installation = installation
        self.workspace_id = installation.register(fs.root)
        fs.narrower.held = SavedNarrowing(installation.store, self.workspace_id, birthmark(fs.root))
        worktree = installation.access.worktrees.find(self.workspace_id)
        #: Of the workspace that this one is a worktree of.
        self.parent_id = worktree.parent_id if worktree else None
        if self.parent_id:
            fs.parent = WorkspaceFS(
                installation.root_of(self.parent_id) or "",
                settings=installation.settings,
                config_dir=installation.folder,
                allow_unsafe_root=True,  # Only its .juju.json is read.
            )
            fs.parent.narrower.held = SavedNarrowing(installation.store, self.parent_id)
        #: New with each opening, so that a client can tell that the server has restarted.
        self.epoch = new_id("ep")
        passed_on = secrets_in_variables(machine.environment(), installation.settings.pass_env)
        past = PastSecrets(installation.store, installation.cipher, self.workspace_id)
        self.tree = Tree(fs, watch=installation.settings.watch, secrets=passed_on, past=past)
        self.files = Files(fs, self.tree)
        self.policy = OpenPolicy(
            self.workspace_id,
            installation.store,
            installation.approvals,
            installation.audit,
            fs,
            self._apply_held,
        )
        self.freeze = Freeze(fs, installation.folder / "locks")
        self.closing = threading.Event()
        self._owned = ExitStack()
        self._minute_of_last_look = 0.0
        self._wiring, self._is_interrupted = threading.RLock(), False
        # None of this may keep the project from being read. A mutation looks for a crash again.
        with suppress(JujuError):
            fs.narrower.now(None)  # It is remembered before any command can take it away.
        with suppress(JujuError):
            if installation.has_work_under_way(self.workspace_id):
                self.changes.interrupted(wait=False)
                self.jobs.notice_interrupted()
            installation.remotes.note(self.workspace_id, fs.root)
        self.sweep_if_due()

    @classmethod
    def open(
        cls,
        root: PathLike = ".",
        *,
        config_dir: PathLike | None = None,
        settings: Settings | None = None,
        allow_unsafe_root: bool = False,
        may_be_deleted: bool = False,
    ) -> Self:
        """Open a folder. `config_dir` is the state folder; `settings` replaces config.toml.

        With `may_be_deleted`, a workspace whose folder is gone gets an empty one, for a rewind to
        fill. If it is still empty at closing, it goes again.
        """
        settings = settings or load_settings(machine.state_folder(config_dir))
        with ExitStack() as opened:
            if may_be_deleted and os.fspath(root) and "\0" not in os.fspath(root):
                with os_errors("find the workspace's folder"):
                    real = machine.even_if_deleted(root)
                if not os.path.lexists(real):
                    known = opened.enter_context(Installation(config_dir, settings=settings))
                    opened.enter_context(made_again(known.known_folders, root := real))
            # The root is judged first, so that a refused one has no state folder made in it.
            fs = WorkspaceFS(
                root, settings=settings, config_dir=config_dir, allow_unsafe_root=allow_unsafe_root
            )
            opened.callback(fs.close)
            workspace = cls(fs, opened.enter_context(Installation(config_dir, settings=settings)))
            workspace._owned = opened.pop_all()
        return workspace

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def root(self) -> Path:
        return self.fs.root

    @_OnFirstUse
    def changes(self) -> "Changes":
        from jujucore.code.syntax_check import syntax_warning
        from jujucore.history import Changes

        inspect = partial(syntax_warning, self.fs)
        return Changes(
            self.fs, self.files, self.installation, self.workspace_id, self.freeze, inspect
        )

    @_OnFirstUse
    def timeline(self) -> "Timeline":
        from jujucore.history.timeline import Timeline

        def count(git: str, old: str, new: str) -> tuple[int, int] | None:
            from jujucore.git.distances import count_commits

            return count_commits(self.fs, self.installation.settings, git, old, new)

        return Timeline(self.fs, self.tree, self.changes, count)

    @_OnFirstUse
    def jobs(self) -> "Jobs":
        from jujucore.jobs import Jobs

        return Jobs(
            self.fs, self.tree, self.changes, self.installation, self.workspace_id, self.freeze
        )

    def note_first_dependencies(self) -> None:
        """Accept the path dependencies that were named before any client could edit a manifest."""
        if self.policy.accepted_dependencies() is None:
            self.policy.accept_dependencies(self.jobs.path_dependencies(), only_first=True)

    @_OnFirstUse
    def git(self) -> "Git":
        from jujucore.git import Git, Worktrees

        parts = (self.fs, self.installation, self.workspace_id, self.freeze, self._at_rest)
        return Git(self.fs, self.files, self.jobs, self.installation.settings, Worktrees(*parts))

    @_OnFirstUse
    def desktop(self) -> "Desktop":
        from jujucore.desktop import Desktop

        return Desktop(self.root, self.installation, self.workspace_id, self.closing)

    @_OnFirstUse
    def media(self) -> "Media":
        from jujucore.media.service import Media

        return Media(self.fs, self.installation.settings, lambda: self.jobs.helper_runs)

    @_OnFirstUse
    def web(self) -> "Web":
        from jujucore.web import Web

        return Web(self.installation, self.workspace_id)

    @_OnFirstUse
    def browser(self) -> "Browser":
        from jujucore.web.browser import Browser

        return Browser(self.installation, self.root)

    @_OnFirstUse
    def workflows(self) -> "Workflows":
        from jujucore.notes import Redactor
        from jujucore.workflows import Workflows

        redactor = partial(Redactor, self.fs, self.tree)
        return Workflows(self.installation, self.workspace_id, self.browser, self.desktop, redactor)

    @_OnFirstUse
    def project(self) -> "Project":
        from jujucore.project import Project

        return Project(self.fs, self.tree, self.files, self.jobs, self.installation.settings)

    @_OnFirstUse
    def code(self) -> "Code":
        from jujucore.code.service import Code

        parts = (self.fs, self.tree, self.files, self.changes, self.jobs, self.project)
        return Code(*parts, self.timeline, self.installation, self.workspace_id)

    @_OnFirstUse
    def verify(self) -> "Verify":
        from jujucore.verify import Verify

        def tests_near(files: Sequence[str]) -> Sequence[str]:
            return self.code.analyze_impact(files, seconds=self.fs.limits.scan_ms / 1000).tests

        parts = (self.fs, self.tree, self.changes, self.jobs, self.project, self.git, self.freeze)
        return Verify(*parts, self.installation, self.workspace_id, tests_near)

    @_OnFirstUse
    def notes(self) -> "Notes":
        from jujucore.notes import Notes

        return Notes(self.fs, self.tree, self.installation, self.workspace_id)

    def beside(self, root: PathLike) -> "Workspace":
        """Open another workspace on this one's installation."""
        installation = self.installation
        with ExitStack() as opened:
            fs = WorkspaceFS(root, settings=installation.settings, config_dir=installation.folder)
            workspace = Workspace(opened.enter_context(fs), installation)
            opened.pop_all()
        return workspace

    def profile_of(
        self, principal: Principal, chosen: Profile | None = None, *, narrowed: bool = True
    ) -> Profile:
        """The principal's profile. `chosen` replaces the saved one; `narrowed` heeds hints."""
        if principal.is_owner:
            return Profile.BUILDER
        cap = self.installation.access.profiles.of(principal.name)
        capped = stricter(chosen or self.installation.settings.profile, cap)
        return stricter(capped, self.fs.narrowing.hints.profile) if narrowed else capped

    def notices(self) -> list[str]:
        """What the owner should know of `.juju.json`, a history to adopt and held-back changes."""
        adoptions, found = self.installation.adoptions, [self.fs.narrowing.problem]
        if not adoptions.holds_something(self.workspace_id):
            found.append(adoptions.notice(self.root))
        found += (each.notice for each in self.policy.held_back()[-_MOST_NOTICES:])
        return [notice for notice in found if notice]

    def own_jobs(self) -> list[str]:
        """The same as `jobs.own()`, without loading the jobs' code."""
        return self.jobs.own() if "jobs" in vars(self) else []

    def record_in_background(self) -> None:
        """Take this process's first look at the folder, so that no change has to wait for it."""

        def start() -> None:
            with self._wiring:
                if not self._is_interrupted:
                    self.changes.recorder.start()

        threading.Thread(target=start, daemon=True).start()

    def progress(self) -> str | None:
        """How far this process has come with recording or restoring, if it is doing either."""
        under_way = self.changes.stored.progress if "changes" in vars(self) else None
        return str(under_way) if under_way else None

    def continue_turn(self, principal: Principal, arguments: object = None) -> None:
        """Note a client's call, so that its turn in the timeline goes on.

        Given the `arguments`, it joins the turn of the chat whose hook has announced that call.
        """
        if principal.is_owner or (arguments is None and "changes" not in vars(self)):
            return
        history = self.changes.stored
        is_local = arguments is not None and not principal.is_remote
        if is_local and (turn := history.chats.turn_calling(arguments)):
            history.activities.join(principal, turn)
        else:
            history.activities.continue_turn(principal)

    def close_with(self, closing: Callable[[], object]) -> None:
        """Have `closing` called when this workspace or its last successor closes."""
        self._owned.callback(closing)

    def hand_over(self, successor: "Workspace") -> None:
        """Close, and leave the installation for the successor to close."""
        self._release_root()
        successor._owned, its_own = self._owned.pop_all(), successor._owned
        successor._owned.enter_context(its_own)

    def interrupt(self) -> None:
        """End this process's jobs, and wake the calls that wait. Commits run on to their end."""
        self.closing.set()
        with self._wiring:
            self._is_interrupted = True
        if changes := vars(self).get("changes"):
            changes.recorder.interrupt()
        for name in ("jobs", "code", "verify", "browser"):
            if made := vars(self).get(name):
                made.close()

    def close(self) -> None:
        with self._owned:
            self._release_root()

    def _release_root(self) -> None:
        self.interrupt()
        if changes := vars(self).get("changes"):
            changes.close()
        self.tree.close()
        self.fs.close()
        if self.fs.parent:
            self.fs.parent.close()

    def _apply_held(self, approval_id: str) -> Approval:
        with self.changes.exclusive():
            return self.changes.held.apply(approval_id)

    @contextmanager
    def _at_rest(self, root: Path) -> Iterator[None]:
        with self.beside(root) as other, other.changes.exclusive():
            if self.installation.has_work_under_way(other.workspace_id):
                recovery = "Let its jobs end, or end them with job_cancel."
                message = "A job or an unfinished change is under way in the worktree."
                raise JujuError(ErrorCode.BUSY, message, recovery=recovery)
            yield

    def sweep_if_due(self) -> None:
        """Drop the records that have expired, at most once an hour."""
        minute = self.installation.clock() // 60
        if minute == self._minute_of_last_look:
            return
        self._minute_of_last_look = minute
        with suppress(JujuError):
            if self.installation.claim_sweep(self.workspace_id):
                from jujucore.web.service import sweep_pages

                self.jobs.sweep()
                self.code.index.sweep()
                self.verify.sweep()
                with suppress(JujuError):  # It does not wait for another writer.
                    self.changes.sweep()
                sweep_pages(self.installation)
                self.installation.sweep()


def approve(
    installation: Installation,
    approval_id: str,
    *,
    always: bool = False,
    prefix: str | None = None,
    duration: str | None = None,
) -> Approval:
    """Approve a request of any workspace. That is opened only if a held-back change is applied."""
    asked = installation.approvals.get(approval_id)
    if not asked.held_back:
        return installation.approvals.approve(
            approval_id, always=always, prefix=prefix, duration=duration
        )
    if (root := installation.roots().get(asked.workspace_id)) is None:
        message = f"The folder of {approval_id} is no longer where it was."
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Run `juju adopt` where it is now.")
    settings, state = installation.settings, installation.folder
    with ExitStack() as opened:
        fs = WorkspaceFS(root, settings=settings, config_dir=state, allow_unsafe_root=True)
        ws = opened.enter_context(Workspace(opened.enter_context(fs), installation))
        return ws.policy.approve(approval_id, always=always, prefix=prefix, duration=duration)
