"""`ws.git`."""

from collections.abc import Sequence
from contextlib import suppress

import attrs

from jujucore.config import Settings
from jujucore.edits.on_disk import node_at
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.git import committing, leaks, log
from jujucore.git.checkout import Checkout
from jujucore.git.committing import Committed, preview
from jujucore.git.diffs import Diff, patch
from jujucore.git.log import Blame, Commit
from jujucore.git.selection import CommitSelection, check_for_secrets, select
from jujucore.git.status import GitStatus, dirty_submodules, folded, status, unwatched
from jujucore.git.worktrees import Worktrees
from jujucore.ids import digest_of
from jujucore.jobs import Command, Job, Jobs
from jujucore.messages import some_of
from jujucore.text.encodings import form_of
from jujucore.text.lines import with_lf
from jujucore.wire import Warnings


@attrs.frozen
class Shown:
    commit: Commit
    #: Against its first parent.
    diff: str
    #: If `path` is a text file in that commit.
    content: str | None = None
    warnings: Warnings = ()


@attrs.frozen
class PreparedCommit:
    selection: CommitSelection
    command: Command
    #: Of all that would be committed, and onto what.
    digest: str


class Git:
    """A path inside a submodule is answered by the submodule."""

    def __init__(
        self, fs: WorkspaceFS, files: Files, jobs: Jobs, settings: Settings, worktrees: Worktrees
    ) -> None:
        self.worktrees = worktrees
        self._fs = fs
        self._files = files
        self._jobs = jobs
        self._settings = settings

    def status(self, path: str = ROOT, *, fold: bool = False) -> GitStatus:
        """With `fold`, an untracked folder of more than three files is one entry."""
        whole = status(*(at := self._at([path])))
        return folded(*at, whole) if fold else whole

    def head(self) -> tuple[str | None, str | None]:
        """The branch, unless detached, and the commit, unless there is none yet."""
        checkout, _ = self._at([ROOT])
        branch = checkout.run(["branch", "--show-current"]).decode(errors="replace").strip()
        return branch or None, checkout.resolve("HEAD")

    def unwatched(self) -> list[str]:
        """The files whose changes `status` cannot show: assume-unchanged and skip-worktree."""
        checkout, wanted = self._at([ROOT])
        return [checkout.shown(name) or "a secret file" for name in unwatched(checkout, wanted)]

    def diff(
        self, paths: Sequence[str] = (), *, staged: bool = False, base: str | None = None
    ) -> Diff:
        """The working tree, or with `staged` the index, against the index, HEAD or `base`."""
        checkout, wanted = self._at(paths)
        is_range = ".." in (base or "")
        if not is_range:
            checkout.check_has_files()
        if base in ("HEAD", "@") and checkout.resolve("HEAD") is None:
            revisions = [checkout.empty_tree()]
        else:
            revisions = [] if base is None else [checkout.range(base)]
        if staged and is_range:
            raise JujuError(ErrorCode.INVALID_INPUT, "`staged` does not go with a range in `base`.")
        # Against our side, a conflict is an ordinary diff that shows its markers.
        mode = ["--cached"] if staged else [] if revisions else ["--ours"]
        of_disk = not (staged or is_range)
        found = patch(checkout, ["diff", *mode, *revisions], wanted, of_disk=of_disk)
        if of_disk and (dirty := dirty_submodules(checkout, wanted)):
            note = f"To see what has changed inside a submodule, name it: {some_of(dirty)}."
            return attrs.evolve(found, warnings=(*found.warnings, note))
        return found

    def log(
        self, path: str = ROOT, *, ref: str | None = None, max_count: int | None = None
    ) -> list[Commit]:
        """List commits, newest first. In a larger repository they must touch the workspace."""
        checkout, wanted = self._at([path])
        start = checkout.resolve("HEAD") if ref is None else checkout.range(ref)
        is_all = wanted == [checkout.folder] and checkout.prefix == ROOT
        most = [] if max_count is None else [f"--max-count={min(max(max_count, 0), 2**30)}"]
        limits = [] if is_all else checkout.pathspecs(wanted)
        return log.commits(checkout, [*most, start, "--", *limits]) if start else []

    def show(self, ref: str, path: str = ROOT) -> Shown:
        checkout, wanted = self._at([path])
        commit_id = checkout.commit(ref)
        commit = log.commits(checkout, ["-1", commit_id, "--"], in_full=True)[0]
        command = ["show", "--format=", "--diff-merges=first-parent", commit_id]
        found = patch(checkout, command, wanted)
        content, is_there = None, wanted[0] == checkout.folder
        if not is_there:
            listed = checkout.run(
                ["ls-tree", "-z", commit_id, "--", *checkout.pathspecs(wanted)]
            ).split()
            is_there = bool(listed)
            # The only file that its diff can have left out is this one.
            if listed[1:2] == [b"blob"] and (found.diff or not found.warnings):
                raw = checkout.run(["cat-file", "blob", listed[2].decode()])
                with suppress(JujuError):
                    content = with_lf(form_of(wanted[0], raw).decode(raw))
                if checkout.rules.names.would_be_secret(wanted[0], raw):
                    raise paths.denied(wanted[0], paths.Denial.SECRET)
        if not (is_there or found.diff):
            raise JujuError(ErrorCode.NOT_FOUND, f"{wanted[0]} is not in {commit_id[:12]}.")
        return Shown(commit, found.diff, content, found.warnings)

    def blame(self, path: str, start_line: int | None = None, end_line: int | None = None) -> Blame:
        text = self._files.excerpt(path, start_line, end_line, most=self._fs.limits.git_bytes)
        checkout, _ = self._at([text.path])
        if checkout.resolve("HEAD") is None:
            raise JujuError(
                ErrorCode.NOT_FOUND, "There is no commit yet.", recovery="Commit first."
            )
        if not text.total_lines:
            return Blame((), ())
        lines = text.content.removesuffix("\n").split("\n")
        return log.blame(checkout, text.path, text.start_line, lines)

    def commit(self, message: str, paths: Sequence[str]) -> Committed:
        """Commit what has changed at and below the paths, secrets aside, and nothing else."""
        prepared = self.prepare_commit(message, paths)
        with self._jobs.attending():
            (job_id,) = self._jobs.launch([prepared.command])
            return self.committed(prepared, self._jobs.finish(job_id))

    # For the tool, which puts an approval between preparing a commit and making it.

    def prepare_commit(
        self, message: str, paths: Sequence[str], *, network: bool | None = None
    ) -> PreparedCommit:
        if not (message.strip() and paths) or "\0" in message:
            raise JujuError(ErrorCode.INVALID_INPUT, "A commit needs a message, and paths.")
        self._fs.limits.check(
            "argv_bytes", len(message.encode(errors="replace")), "The message's size"
        )
        checkout, wanted = self._at(paths, inner_ok=False)
        leaks.check_message(self._files.secrets(), message)
        selection = select(checkout, wanted, self._files.secrets())
        command = self._jobs.prepare(
            committing.script(checkout, selection, message), cwd=checkout.folder, network=network
        )
        title = f"git commit -m {message.strip().partition(chr(10))[0]!r}"

        def recheck() -> None:
            # The job may have waited for its turn, and it takes the files as they are then.
            check_for_secrets(checkout, selection, self._files.secrets())

        command = attrs.evolve(command, commits=True, title=title).with_recheck(recheck)
        states = [self._state(change.path) for change in selection.changes if change.from_disk]
        return PreparedCommit(
            selection, command, digest_of([selection.head, states, command.digest])
        )

    def review(self, prepared: PreparedCommit, message: str) -> str:
        heading = f"{prepared.command.review()}It runs the repository's hooks."
        return f"{heading}\n{message}\n\n{preview(self._of(prepared), prepared.selection)}"

    def committed(self, prepared: PreparedCommit, job: Job) -> Committed:
        return committing.outcome(self._of(prepared), job, prepared.selection)

    def _of(self, prepared: PreparedCommit) -> Checkout:
        return Checkout(self._fs, self._settings, prepared.command.cwd)

    def _state(self, path: str) -> object:
        if self._fs.peek(paths.join(path, ".git")):
            return Checkout(self._fs, self._settings, path).resolve("HEAD")
        with suppress(JujuError):
            node = node_at(self._fs, path)
            return node and [node.hash, node.is_executable]
        return self._fs.peek(path)

    def _at(self, typed: Sequence[str], *, inner_ok: bool = True) -> tuple[Checkout, list[str]]:
        """Find the paths' checkout. With `inner_ok`, a submodule's folder means the submodule."""
        wanted, owners = [], set()
        for each in [typed] if isinstance(typed, str) else typed or [ROOT]:
            wanted.append(path := self._spelled(each))
            holders = (path, *paths.parents(path))[0 if inner_ok else 1 :]
            owners.add(next((up for up in holders if self._fs.peek(paths.join(up, ".git"))), ROOT))
        if len(owners) > 1:
            message = f"The paths lie in several repositories: {some_of(sorted(owners))}."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Ask for each by itself.")
        return Checkout(self._fs, self._settings, owners.pop()), wanted

    def _spelled(self, typed: str) -> str:
        """To git a link is a file like any other, and a path need not exist any more."""
        return self._fs.locate(typed, follow=False).path
