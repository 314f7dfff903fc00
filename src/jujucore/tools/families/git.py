"""Looking at a git repository, and committing to it."""

from functools import partial
from typing import Annotated

import attrs

from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.fs.paths import ROOT
from jujucore.git import Blame, Commit, Committed, Created, Diff, GitStatus, Removed, Shown
from jujucore.ids import digest_of
from jujucore.jobs.commands import summary_of
from jujucore.policy import Action
from jujucore.policy.standing_approvals import Standing
from jujucore.tools.call import Call
from jujucore.tools.command_terms import RunsCommands, with_questions
from jujucore.tools.declaration import Effectful, Gateway, Paged, Prepared, tool
from jujucore.tools.paging import fill_page, page_of_list
from jujucore.tools.text_pages import page_of_strings
from jujucore.wire import Between, size_of

Within = Annotated[str, "Only this file or folder."]


@attrs.frozen(kw_only=True)
class ShowStatus(Paged):
    path: Within = ROOT


@tool(Gateway.GIT, Action.READ)
def git_status(call: Call, args: ShowStatus) -> GitStatus:
    """See the branch, and which files are changed, staged, untracked or in conflict. `index` and
    `worktree` are the letters of `git status --short`. Give an untracked folder as `path` to see
    its files."""
    status = call.ws.git.status(call.path(args.path), fold=True)
    return attrs.evolve(status, entries=page_of_list(call, status.entries))


@attrs.frozen(kw_only=True)
class GitDiff(Paged):
    paths: Annotated[tuple[str, ...], "Only these files or folders."] = ()
    staged: Annotated[bool, "What is staged, in place of what is not."] = False
    base: Annotated[str | None, "A commit to compare with, or a range A..B."] = None


@tool(Gateway.GIT, Action.READ)
def git_diff(call: Call, args: GitDiff) -> Diff:
    """Get the diff of tracked files. With base HEAD it holds both staged and unstaged changes."""
    found = call.ws.git.diff([call.path(p) for p in args.paths], staged=args.staged, base=args.base)
    return attrs.evolve(found, diff=page_of_strings(call, [found.diff])[0])


@attrs.frozen(kw_only=True)
class GitLog(Paged):
    path: Within = ROOT
    ref: Annotated[str | None, "A commit to start from, or a range A..B."] = None
    max_count: Annotated[int, "Default 20.", Between(1)] = 20


@attrs.frozen
class Commits:
    commits: tuple[Commit, ...]


@tool(Gateway.GIT, Action.READ)
def git_log(call: Call, args: GitLog) -> Commits:
    """List commits, newest first."""
    found = call.ws.git.log(call.path(args.path), ref=args.ref, max_count=args.max_count + 1)
    if len(found) > args.max_count:
        call.truncated = True
        call.warnings.append(f"There are more commits than maxCount, {args.max_count}.")
    return Commits(page_of_list(call, found[: args.max_count]))


@attrs.frozen(kw_only=True)
class GitShow(Paged):
    ref: Annotated[str, "A commit, branch or tag."]
    path: Annotated[str, "Only this folder or file; a file's content then comes too."] = ROOT


@tool(Gateway.GIT, Action.READ)
def git_show(call: Call, args: GitShow) -> Shown:
    """Get a commit's message and diff, or a file as it was in that commit."""
    shown = call.ws.git.show(args.ref, call.path(args.path))
    call.room -= size_of(attrs.evolve(shown.commit, body=""))
    body, diff, content = page_of_strings(
        call, [shown.commit.body, shown.diff, shown.content or ""]
    )
    commit = attrs.evolve(shown.commit, body=body)
    return attrs.evolve(shown, commit=commit, diff=diff, content=shown.content and content)


@attrs.frozen(kw_only=True)
class GitBlame(Paged):
    path: str
    start_line: int | None = None
    end_line: int | None = None


@tool(Gateway.GIT, Action.READ)
def git_blame(call: Call, args: GitBlame) -> Blame:
    """See which commit last changed each line of a file."""
    blame = call.ws.git.blame(call.path(args.path), args.start_line, args.end_line)
    commits, named = {commit.hash: commit for commit in blame.commits}, set[str | None]()
    pairs = []
    for line in blame.lines[call.resume_at or 0 :]:
        pairs.append((line, None if line.hash in named else commits.get(line.hash or "")))
        named.add(line.hash)
    page = fill_page(call, enumerate(pairs, call.resume_at or 0))
    return Blame(tuple(line for line, _ in page), tuple(commit for _, commit in page if commit))


@attrs.frozen(kw_only=True)
class GitCommit(RunsCommands):
    message: str
    paths: Annotated[tuple[str, ...], "Files or folders; `.` for all.", Between(1)]
    network: bool | None = None


@tool(Gateway.COMMIT, Action.EXECUTE, waits=True, is_unfinished=lambda data: not data["hash"])
def git_commit(call: Call, args: GitCommit) -> Prepared[Committed]:
    """Commit the changes in the named paths, new files too, and nothing else. Secrets are left
    out. Hooks run as commands do. There is no push."""
    git, jobs = call.ws.git, call.ws.jobs
    paths = [call.path(path) for path in args.paths]
    prepared = git.prepare_commit(args.message, paths, network=call.network(args.network))
    (command,) = args.on_its_terms(call, [prepared.command])
    prepared = attrs.evolve(prepared, command=command)

    def commit() -> Committed:
        (job_id,) = jobs.launch([command.with_recheck(call.check_access)], by=call.principal)
        committed = git.committed(
            prepared, jobs.wait(job_id, LONGEST_WAIT_MS - 5000, max_bytes=8000)
        )
        listed = fill_page(call, enumerate(committed.paths))
        call.truncated, call.continue_at = len(listed) < len(committed.paths), None
        return attrs.evolve(committed, paths=listed)

    review = partial(git.review, prepared, args.message)
    # Each commit has a script of its own, so a lasting approval covers any on the same terms.
    any_commit = attrs.evolve(command, asked="", title="git_commit, of any paths, with its hooks")
    standing = Standing(any_commit.digest, any_commit.review())
    digest = digest_of([prepared.digest, command.digest])
    asking = Prepared(digest, review, commit, standing=standing, summary=summary_of([command]))
    return with_questions(call, asking, [command], network=args.network)


@attrs.frozen(kw_only=True)
class WorktreeRemove(Effectful):
    name: str


@attrs.frozen(kw_only=True)
class WorktreeCreate(WorktreeRemove):
    base: str | None = None


@tool(Gateway.COMMIT, Action.EXECUTE)
def worktree_create(call: Call, args: WorktreeCreate) -> Prepared[Created]:
    """Make a git worktree to work in."""
    worktrees = call.ws.git.worktrees
    prepared = worktrees.prepare(args.name, args.base)

    def make() -> Created:
        lacking = [each.advice for each in call.ws.project.dependencies()]
        created = worktrees.make(prepared, by=call.principal)
        call.warnings += [
            f"The new worktree lacks its dependencies. {each}" for each in lacking[:5]
        ]
        return created

    return Prepared(prepared.digest, prepared.review, make)


@tool(Gateway.COMMIT, Action.EXECUTE)
def worktree_remove(call: Call, args: WorktreeRemove) -> Prepared[Removed]:
    """Remove a worktree."""
    worktrees = call.ws.git.worktrees
    found = worktrees.named(args.name, by=call.principal)
    dropped = "".join(f"{path}\n" for path in worktrees.check_removable(found))
    review = f"Remove the worktree {found.name}. The branch {found.branch} stays.\n"
    review += dropped and f"These ignored paths go with it:\n{dropped}"
    remove = partial(worktrees.remove, args.name, by=call.principal)
    return Prepared(found.workspace_id, lambda: review, remove)
