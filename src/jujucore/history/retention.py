"""A workspace's stored history, and how long it is kept. Writing needs the workspace's lock."""

from jujucore.edits import Draft
from jujucore.edits.steps import hashes_of
from jujucore.fs import Disk
from jujucore.history.baseline import Baseline
from jujucore.history.blobs import Blobs
from jujucore.history.journal import ChangesetRecord, Journal
from jujucore.history.plans import Plans
from jujucore.installation import DAY, Installation
from jujucore.policy import Principal


class History:
    """A workspace's stored history. Nothing is dropped while a changeset is unsettled."""

    def __init__(self, installation: Installation, disk: Disk, workspace_id: str) -> None:
        self.store, self.clock = installation.store, installation.clock
        self._limits = installation.settings.limits
        self.journal = Journal(self.store, workspace_id, self.clock)
        self.contents = Blobs(self.store, disk, installation.folder / "contents", workspace_id)
        self.plans = Plans(self.store, workspace_id, self._limits, self.clock)
        self.baseline = Baseline(self.store, workspace_id)

    def begin(self, draft: Draft, principal: str, changeset_id: str) -> ChangesetRecord:
        """Record a changeset's intent, once its contents are stored."""
        needed = hashes_of(node for step in draft.steps for node in (step.before, step.after))
        with self.store.transaction(durable=True):
            record = self.journal.begin(draft, principal, changeset_id)
            self.contents.keep_for_changeset(needed, record.seq, record.created_at)
            self.plans.mark_used(draft, changeset_id)
        return record

    def save_plan(self, draft: Draft, by: Principal) -> tuple[str, float]:
        """Store a plan with its contents, and return its id and expiry."""
        self.contents.drop("last_changeset = 0 AND planned_until <= ?", self.clock())
        after = hashes_of(step.after for step in draft.steps)
        new = {key: content for key, content in draft.contents.items() if key in after}
        size = sum(len(new[key]) for key in self.contents.missing(new))
        total = self.contents.size_in_plans_alone() + size
        self._limits.check("plan_bytes", total, "The new content of all open plans")
        self.contents.put_all(new)
        with self.store.transaction(durable=False):
            plan_id, expires_at = self.plans.save(draft, by)
            self.contents.keep_for_plan(new, expires_at)
        return plan_id, expires_at

    def keep_to_quota(self) -> None:
        """Drop the oldest contents past the quota, but never those of the newest changeset."""
        excess = self.contents.size - self._limits.history_bytes
        if excess > 0 and not self.journal.unsettled():
            condition = "last_changeset < ? AND planned_until <= ?"
            newest = self.journal.newest_committed_seq()
            self.contents.drop(condition, newest, self.clock(), most_bytes=excess)

    def sweep(self) -> None:
        now = self.clock()
        # An expired plan stays for a day, so that its caller is told why it no longer applies.
        self.plans.sweep(now - DAY)
        if self.journal.unsettled():
            return
        oldest = now - self._limits.history_days * DAY
        self.baseline.sweep(oldest)
        self.contents.drop("last_used_at < ? AND planned_until <= ?", oldest, now)
        self.keep_to_quota()
        self.contents.drop_orphans()
        self.journal.sweep(now - max(self._limits.log_days, self._limits.history_days) * DAY)
