"""`ws.git`: the git program, kept to the workspace and away from its secrets."""

from jujucore.git.committing import Committed
from jujucore.git.history import Blame, BlamedLine, Commit
from jujucore.git.patches import Diff
from jujucore.git.service import Git, Shown
from jujucore.git.status import Status, StatusEntry

__all__ = [
    "Blame",
    "BlamedLine",
    "Commit",
    "Committed",
    "Diff",
    "Git",
    "Shown",
    "Status",
    "StatusEntry",
]
