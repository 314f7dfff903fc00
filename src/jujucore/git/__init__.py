"""`ws.git`: the git program, kept to the workspace and away from its secrets."""

from jujucore.git.committing import Committed
from jujucore.git.diffs import Diff
from jujucore.git.log import Blame, Commit
from jujucore.git.service import Git, Shown
from jujucore.git.status import GitStatus
from jujucore.git.worktrees import Created, Removed, Worktrees

__all__ = [
    "Blame",
    "Commit",
    "Committed",
    "Created",
    "Diff",
    "Git",
    "GitStatus",
    "Removed",
    "Shown",
    "Worktrees",
]
