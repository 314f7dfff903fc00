"""How long a workspace's history is kept. All of it runs under the workspace's lock."""

from jujucore.changes.contents import Contents
from jujucore.changes.journal import Journal
from jujucore.changes.plans import Plans
from jujucore.installation import DAY, Installation


class Retention:
    """An unsettled changeset may need anything, so while there is one, nothing is dropped."""

    def __init__(
        self, installation: Installation, journal: Journal, contents: Contents, plans: Plans
    ) -> None:
        self._limits = installation.settings.limits
        self._clock = installation.clock
        self._journal = journal
        self._contents = contents
        self._plans = plans

    def keep_to_quota(self) -> None:
        """The newest changeset can always be undone, whatever its size."""
        excess = self._contents.size - self._limits.history_bytes
        if excess > 0 and not self._journal.unsettled():
            condition = "last_changeset < ? AND planned_until <= ?"
            newest = self._journal.newest_committed_seq()
            self._contents.drop(condition, newest, self._clock(), most_bytes=excess)

    def make_room_for_plan(self, size: int) -> None:
        self._contents.drop("last_changeset = 0 AND planned_until <= ?", self._clock())
        total = self._contents.size_in_plans_alone() + size
        self._limits.check("plan_bytes", total, "The new content of all open plans")

    def sweep(self) -> None:
        now = self._clock()
        # An expired plan stays for a day, so that its caller is told why it no longer applies.
        self._plans.sweep(now - DAY)
        if self._journal.unsettled():
            return
        oldest = now - self._limits.history_days * DAY
        self._contents.drop("last_used_at < ? AND planned_until <= ?", oldest, now)
        self.keep_to_quota()
        self._contents.drop_orphans()
        self._journal.sweep(now - max(self._limits.log_days, self._limits.history_days) * DAY)
