"""All that writes the workspace or remembers it: the applier, the journal and recovery."""

from jujucore.history.journal import ChangesetStatus
from jujucore.history.recovery import Interrupted, Settlement
from jujucore.history.results import Changeset, FileChange, Plan
from jujucore.history.service import Changes

__all__ = [
    "Changes",
    "Changeset",
    "ChangesetStatus",
    "FileChange",
    "Interrupted",
    "Plan",
    "Settlement",
]
