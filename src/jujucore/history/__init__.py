"""All that writes the workspace or remembers it: the applier, the journal and the timeline."""

from jujucore.history.journal import ChangesetStatus
from jujucore.history.recovery import Interrupted, Settlement
from jujucore.history.results import Changeset, FileChange, Plan, Point, Rewound, TimelineDiff
from jujucore.history.service import Changes

__all__ = [
    "Changes",
    "Changeset",
    "ChangesetStatus",
    "FileChange",
    "Interrupted",
    "Plan",
    "Point",
    "Rewound",
    "Settlement",
    "TimelineDiff",
]
