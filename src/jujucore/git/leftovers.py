"""What the removal of a worktree would lose."""

import os
from pathlib import Path
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.git.ignores import CACHES, INSTALLED, is_made_by_a_tool
from jujucore.fs.paths import ROOT
from jujucore.git.checkout import Checkout
from jujucore.git.status import status, submodules, unwatched
from jujucore.messages import some_of

_MADE_AGAIN: Final = (".pyc", ".egg-info", ".tsbuildinfo", ".eslintcache", ".DS_Store")


def listed_worktrees(checkout: Checkout) -> dict[str, dict[str, str]]:
    listed = os.fsdecode(checkout.run(["worktree", "list", "--porcelain"]))
    blocks = (
        dict(line.partition(" ")[::2] for line in block.split("\n"))
        for block in listed.strip("\n").split("\n\n")
    )
    return {facts.get("worktree", ""): facts for facts in blocks}


def ignored(inside: Checkout) -> list[str]:
    """The ignored paths, of which a folder stands for all that it holds."""
    options = ["--others", "--ignored", "--exclude-standard", "--directory"]
    return [name.rstrip("/") for name in inside.names(["ls-files", "-z", *options])]


def check_nothing_is_lost(repository: Checkout, folder: Path, inside: Checkout | None) -> None:
    """Refuse if removing the worktree would lose work. With no `inside`, its folder is gone."""
    facts = listed_worktrees(repository).get(str(folder))
    if inside and (facts is None or inside.repository.top != folder):
        raise _refused("is no longer known to git", "The owner can run `git worktree repair`.")
    if facts and "locked" in facts:
        raise _refused("is locked", "The owner can run `git worktree unlock`.")
    if facts and "detached" in facts:
        holders = ["for-each-ref", "--count=1", f"--contains={facts['HEAD']}"]
        if not repository.run([*holders, "refs/heads", "refs/tags", "refs/remotes"]):
            raise _refused(
                f"is at {facts['HEAD'][:12]}, which no branch holds", "Make a branch there."
            )
    if inside:
        _check_files(inside)


def _check_files(inside: Checkout) -> None:
    now = status(inside, [ROOT])
    if now.in_progress:
        raise _refused(f"is in the middle of a {now.in_progress}", "Finish that, or abort it.")
    if now.entries:
        names = some_of([entry.path for entry in now.entries])
        raise _refused(f"has uncommitted work: {names}", "Commit it, or undo it.")
    others = ignored(inside)
    if now.warnings or not all(map(inside.rules.allows, others)):
        raise _refused("holds secret files that git does not", "The owner must take them away.")
    # A sparse checkout marks what it leaves out in the same way.
    if any(map(inside.fs.peek, unwatched(inside, []))):
        problem = "has files whose changes git is told to overlook"
        raise _refused(problem, "Clear their marks with `git update-index`.")
    if any(any((inside.repository.top / name).glob("*")) for name in submodules(inside, [])):
        recovery = "Push what they hold, and run `git submodule deinit --all`."
        raise _refused("has submodules, whose commits may be nowhere else", recovery)
    if results := [path for path in others if _holds_work(inside.fs, path)]:
        problem = f"holds ignored files that may be nowhere else: {some_of(results)}"
        raise _refused(problem, "Move out what is to be kept, and delete the rest.")


def _holds_work(fs: WorkspaceFS, top: str) -> bool:
    """Whether there is a file at or below the path that no installer or cache would make again."""
    waiting = [top]
    try:
        while waiting:
            parent, name = paths.split(path := waiting.pop())
            with fs.folder(parent) as above:
                stat = above.stat(name)
                if not stat or name.endswith(_MADE_AGAIN):
                    continue
                if stat.kind is Kind.FILE:
                    return True
                is_named = name in CACHES or name in INSTALLED
                if stat.kind is Kind.DIRECTORY and not (is_named or is_made_by_a_tool(above, name)):
                    with above.folder(name) as folder:
                        waiting += (paths.join(path, each) for each in folder.entries())
    except (OSError, JujuError):
        return True  # What cannot be looked at may be anything.
    return False


def _refused(problem: str, recovery: str) -> JujuError:
    return JujuError(
        ErrorCode.INVALID_INPUT,
        f"The worktree {problem}. It was not removed.",
        recovery=recovery,
        detail={"reason": "unsaved_work"},
    )
