"""`ws.git.worktrees`: checkouts of their own, outside the project, each of them a workspace.

Git makes and removes them outside the sandbox, so it runs no hook and no filter for that.
"""

import builtins
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Final

import attrs

from jujucore.access.worktrees import Worktree
from jujucore.config import machine
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs import WorkspaceFS
from jujucore.fs.folder_identity import birthmark
from jujucore.fs.git.locks import Freeze, refs_locked
from jujucore.fs.paths import ROOT
from jujucore.git.checkout import Checkout
from jujucore.git.leftovers import check_nothing_is_lost, ignored, listed_worktrees
from jujucore.ids import digest_of, new_id
from jujucore.installation import Installation
from jujucore.messages import clipped, some_of
from jujucore.policy import OWNER, Principal
from jujucore.wire import Warnings

_NAME: Final = re.compile(r"(?!.*(?:\.\.|\.$|\.lock$))[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@attrs.frozen
class Created:
    workspace_id: str
    branch: str
    warnings: Warnings = ()


@attrs.frozen
class Removed:
    warnings: Warnings = ()


@attrs.frozen
class PreparedWorktree:
    name: str
    head: str
    is_branch_new: bool

    @property
    def branch(self) -> str:
        return f"juju/{self.name}"

    @property
    def digest(self) -> str:
        return digest_of(attrs.asdict(self))

    def review(self) -> str:
        kind = "new branch" if self.is_branch_new else "branch"
        branch = f"the {kind} {self.branch} at {self.head[:12]}"
        return f"Make a worktree outside the project, on {branch}.\nThe client can then use it.\n"


@attrs.frozen
class Worktrees:
    _fs: WorkspaceFS
    _installation: Installation
    _workspace_id: str
    _freeze: Freeze
    #: Holds off changes to the workspace at a root, and refuses if work is under way there.
    _at_rest: Callable[[Path], AbstractContextManager[object]]

    def list(self, *, by: Principal = OWNER) -> builtins.list[Worktree]:
        made = self._installation.access.worktrees.of(self._workspace_id)
        return [each for each in made if by.sees(each.principal)]

    def create(self, name: str, base: str | None = None, *, by: Principal = OWNER) -> Created:
        """Make a worktree on `juju/NAME`, a branch that is new or that a removal has left."""
        return self.make(self.prepare(name, base), by=by)

    def remove(self, name: str, *, by: Principal = OWNER) -> Removed:
        """Remove a worktree with its caches and packages, unless work is lost. Its branch stays."""
        worktree, checkout = self.named(name, by=by), self._checkout()
        with self._freeze.admitted(), ExitStack() as held:
            if birthmark(worktree.root):
                held.enter_context(self._at_rest(worktree.root))
            held.enter_context(self._refs_locked())
            dropped = self.check_removable(worktree)
            if str(worktree.folder) in listed_worktrees(checkout):
                # Without --force git would look at the files itself, through their filters.
                checkout.run(["worktree", "remove", "--force", str(worktree.folder)])
            self._installation.access.worktrees.remove(worktree.workspace_id)
        self._installation.approvals.deny_open(workspace_id=worktree.workspace_id)
        note = f"These caches and installed packages were removed with it: {some_of(dropped)}."
        return Removed((note,) if dropped else ())

    # For the tools, which put an approval between the checks and the work.

    def prepare(self, name: str, base: str | None = None) -> PreparedWorktree:
        if not _NAME.fullmatch(name):
            recovery = "Use up to 64 letters, digits, `-`, `_` and `.`, as in fix-login."
            message = f"{clipped(name)!r} cannot name a worktree."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)
        if self._installation.access.worktrees.find(self._workspace_id):
            recovery = "Call it in the parent workspace, with this one's branch as `base`."
            raise JujuError(ErrorCode.INVALID_INPUT, "This is a worktree.", recovery=recovery)
        checkout, made = self._checkout(), self.list()
        ref = f"refs/heads/juju/{name}"
        kept = checkout.resolve(ref)
        in_use = any(facts.get("branch") == ref for facts in listed_worktrees(checkout).values())
        if in_use or (kept and base is not None) or any(each.name == name for each in made):
            message = f"There is a worktree or a branch for {name} already."
            raise JujuError(ErrorCode.ALREADY_EXISTS, message, recovery="Choose another name.")
        self._fs.limits.check("worktrees", len(made) + 1, "The number of worktrees")
        if base is None and not (kept or checkout.resolve("HEAD")):
            message = "There is no commit yet."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Commit first.")
        head = kept or checkout.commit("HEAD" if base is None else base)
        if checkout.prefix != ROOT:
            found = checkout.resolve(f"{head}:{checkout.prefix}")
            if found is None or checkout.run(["cat-file", "-t", found]) != b"tree\n":
                message = f"The workspace's folder is not in {head[:12]}."
                raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Choose another `base`.")
        return PreparedWorktree(name, head, is_branch_new=kept is None)

    def make(self, prepared: PreparedWorktree, *, by: Principal = OWNER) -> Created:
        checkout, name, branch = self._checkout(), prepared.name, prepared.branch
        with self._freeze.admitted(), self._refs_locked(), ExitStack() as undo:
            if self.prepare(name, prepared.head if prepared.is_branch_new else None) != prepared:
                raise JujuError(
                    ErrorCode.FILE_CHANGED, f"The branch {branch} has changed in the meantime."
                )
            folder = self._new_folder(checkout, name)
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            if prepared.is_branch_new:
                checkout.run(["update-ref", f"refs/heads/{branch}", prepared.head, ""])
                undo.callback(_tidy, checkout, "update-ref", "-d", f"refs/heads/{branch}")
            checkout.run(["worktree", "add", "--no-checkout", str(folder), branch])
            undo.callback(_tidy, checkout, "worktree", "remove", "--force", str(folder))
            notes = self._fill(folder)
            root = folder / checkout.prefix
            workspace_id = self._installation.register(root)
            self._installation.access.worktrees.add(
                Worktree(workspace_id, self._workspace_id, name, branch, by.name, folder, root)
            )
            undo.pop_all()
        if not prepared.is_branch_new:
            notes.append(f"The branch {branch} already existed, and is used as it was left.")
        return Created(workspace_id, branch, tuple(notes))

    def named(self, name: str, *, by: Principal = OWNER) -> Worktree:
        """Find one of this workspace's worktrees by name, or this workspace if it is one."""
        itself = self._installation.access.worktrees.find(self._workspace_id)
        for each in [itself] if itself else self.list():
            if each.name == name and by.sees(each.principal):
                return each
        message = f"There is no worktree {clipped(name)!r} here."
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery="project_overview lists yours.")

    def check_removable(self, worktree: Worktree) -> builtins.list[str]:
        """Refuse if work would be lost, or else list the caches and packages that would go."""
        if not os.path.lexists(worktree.folder):
            check_nothing_is_lost(self._checkout(), worktree.folder, None)
            return []
        with self._checkout_of(worktree.folder) as inside:
            check_nothing_is_lost(self._checkout(), worktree.folder, inside)
            return ignored(inside)

    def _fill(self, folder: Path) -> builtins.list[str]:
        """Check out from inside, where settings for the branch or folder may add filters."""
        with self._checkout_of(folder) as inside:
            fill = ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]
            inside.run(fill, reads_files=True)
            filtered = inside.run(["ls-files", "--", ".", ":(exclude,attr:!filter)"])
        note = "Git's filters, such as LFS, were not run: their files are as git stores them."
        return [note] if filtered else []

    def _new_folder(self, checkout: Checkout, name: str) -> Path:
        """Make a folder of a new name, so that a worktree inherits no earlier one's history."""
        state, chosen = self._installation.folder, self._installation.settings.worktree_folder
        holder = machine.real_path(chosen or f"{state}-worktrees")
        if holder.is_relative_to(checkout.repository.top) or holder.is_relative_to(state):
            raise JujuError(
                ErrorCode.CONFIG_INVALID,
                "The folder for worktrees lies inside the project, or inside JUJU's state.",
                recovery="The owner can set worktreeFolder in config.toml.",
            )
        folder = holder / f"{new_id('wt')}-{name.replace('.', '-')}"
        with os_errors("make the worktree's folder"):
            holder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700)
        return folder

    def _checkout(self) -> Checkout:
        return Checkout(self._fs, self._installation.settings)

    @contextmanager
    def _checkout_of(self, folder: Path) -> Iterator[Checkout]:
        settings, state = self._installation.settings, self._installation.folder
        with WorkspaceFS(folder, settings=settings, config_dir=state) as fs:
            fs.parent = self._fs
            yield Checkout(fs, settings)

    def _refs_locked(self) -> AbstractContextManager[None]:
        return refs_locked(self._installation.folder, self._fs.root, self._fs.limits.lock_wait_ms)


def _tidy(checkout: Checkout, *arguments: str) -> None:
    with suppress(JujuError):
        checkout.run(arguments)
