"""What the removal of a worktree would lose."""

import os
from pathlib import Path

from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.paths import ROOT
from jujucore.git.checkout import Checkout
from jujucore.git.status import status, submodules, unwatched
from jujucore.spelling import some_of


def listed_worktrees(checkout: Checkout) -> dict[str, dict[str, str]]:
    """What git says of each, by its folder."""
    listed = os.fsdecode(checkout.run(["worktree", "list", "--porcelain"]))
    blocks = (
        dict(line.partition(" ")[::2] for line in block.split("\n"))
        for block in listed.strip("\n").split("\n\n")
    )
    return {facts.get("worktree", ""): facts for facts in blocks}


def ignored(inside: Checkout) -> list[str]:
    """A folder stands for all that it holds."""
    options = ["--others", "--ignored", "--exclude-standard", "--directory"]
    return [name.rstrip("/") for name in inside.names(["ls-files", "-z", *options])]


def check_nothing_is_lost(repository: Checkout, folder: Path, inside: Checkout | None) -> None:
    """With no `inside`, the folder is gone already."""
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
    if now.warnings or not all(map(inside.rules.allows, ignored(inside))):
        raise _refused("holds secret files that git does not", "The owner must take them away.")
    # A sparse checkout marks what it leaves out in the same way.
    if any(map(inside.fs.peek, unwatched(inside, []))):
        problem = "has files whose changes git is told to overlook"
        raise _refused(problem, "Clear their marks with `git update-index`.")
    if any(any((inside.repository.top / name).glob("*")) for name in submodules(inside, [])):
        recovery = "Push what they hold, and run `git submodule deinit --all`."
        raise _refused("has submodules, whose commits may be nowhere else", recovery)


def _refused(problem: str, recovery: str) -> JujuError:
    return JujuError(
        ErrorCode.INVALID_INPUT,
        f"The worktree {problem}. It was not removed.",
        recovery=recovery,
        detail={"reason": "unsaved_work"},
    )
