"""How long contents are kept, and which go first. Its caller holds the workspace's lock.

What the folder holds now is never dropped. Nor is anything while a changeset is unsettled, since
its recovery may need it.
"""

import shutil
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice
from typing import Final

from jujucore.edits.steps import FileStep
from jujucore.history.blobs import Blobs
from jujucore.history.journal import AFTER_ALL, ChangesetRecord, Journal
from jujucore.installation import DAY, Installation
from jujucore.store import Row
from jujucore.tree.areas import Area

# These are never dropped for their age, so a holiday or a wrong clock loses nothing.
_NEWEST_TURNS: Final = 20
_NEWEST_CHANGESETS: Final = 100
# Whatever has filled the disk may be among these, so they are not dropped to free it.
_TURNS_ON_A_FULL_DISK: Final = 2
_CHANGESETS_ON_A_FULL_DISK: Final = 3
_MOST_LOOKED_AT: Final = 5000
_LARGE: Final = 1024 * 1024
_SPARE_SHARE: Final = 50
_FREE_SHARE: Final = 20
_MOST_KEPT_FREE: Final = 1024**3

_UNUSED: Final = (
    "SELECT id, key, size, last_seq FROM blobs WHERE workspace_id = ?1"
    " AND planned_until <= ?2 AND key NOT IN"
    " (SELECT blob FROM heads WHERE workspace_id = ?1 AND blob NOT NULL)"
)


class Rank(IntEnum):
    """Why an old content is kept. When room is needed, the lowest go first."""

    LARGE_VERSION = 0
    VERSION = 1
    #: Ignored files and git's objects, which builds and clean-ups delete all the time.
    DELETED_DATA = 2
    DELETED_FILE = 3

    @classmethod
    def of(cls, step: FileStep) -> "Rank":
        """The rank of the content that the step replaces."""
        if step.after and not step.swaps_kind:
            is_large = step.before is not None and step.before.size > _LARGE
            return cls.LARGE_VERSION if is_large else cls.VERSION
        return cls.DELETED_DATA if step.area in (Area.IGNORED, Area.GIT) else cls.DELETED_FILE


def ranks_of(steps: Iterable[FileStep]) -> dict[str, int]:
    """The rank of each content that the steps name, by hash."""
    ranks: dict[str, int] = {}
    for step in steps:
        if step.after and step.after.is_hashed:
            ranks.setdefault(step.after.hash, Rank.LARGE_VERSION)
        if step.before and step.before.is_hashed:
            ranks[step.before.hash] = max(Rank.of(step), ranks.get(step.before.hash, 0))
    return ranks


class Retention:
    def __init__(
        self, installation: Installation, journal: Journal, blobs: Blobs, workspace_id: str
    ) -> None:
        self._store, self._clock = installation.store, installation.clock
        self._folder, self._limits = installation.folder, installation.settings.limits
        self._journal = journal
        self._blobs = blobs
        self._workspace_id = workspace_id

    def disk_space(self) -> tuple[int, int]:
        """The free bytes on the state folder's disk, and how many of them are to stay free."""
        usage = shutil.disk_usage(self._folder)
        return usage.free, min(usage.total // _FREE_SHARE, _MOST_KEPT_FREE)

    def size_of_head(self) -> int:
        """The bytes that the copies of today's files take."""
        held = (
            "SELECT id FROM blobs WHERE workspace_id = ?1"
            " AND key IN (SELECT blob FROM heads WHERE workspace_id = ?1)"
        )
        sql = (
            f"SELECT (SELECT total(length(data)) FROM blob_data WHERE id IN ({held}))"
            " + (SELECT total(length(data)) FROM chunks"
            f"   WHERE id IN (SELECT chunk FROM blob_chunks WHERE blob IN ({held})))"
        )
        return int(self._store.rows(sql, self._workspace_id)[0][0])

    def size_in_plans_alone(self) -> int:
        sql = (
            "SELECT total(size) FROM blobs"
            " WHERE workspace_id = ? AND last_seq = 0 AND planned_until > ?"
        )
        return int(self._store.rows(sql, self._workspace_id, self._clock())[0][0])

    def make_room(self, wanted: int = 0, *, before: int = AFTER_ALL) -> bool:
        """Drop old contents until `wanted` more bytes fit the quota, and tell whether they do.

        Only contents that no changeset from `before` on needs are dropped.
        """
        limit = self._limits.history_bytes - wanted
        if self._blobs.size <= limit:
            return True
        # Finding what can go reads every row, so it makes room for more than the next edit.
        most = limit - self._limits.history_bytes // _SPARE_SHARE
        if self._journal.unsettled():
            return False
        self.drop_garbage()
        newest = min(before, AFTER_ALL, *(each.seq for each in self._recent_work(1, 1)))
        self._drop_down_to(most, Rank.LARGE_VERSION, newest)
        recent = min(self._start_of_recent_work(), before)
        # Recent work outranks old build output, and only the last copies of files outrank that.
        # Format 1 knew no ranks, and kept only visible files, so its contents go late.
        for bound in (recent, before):
            self._drop_down_to(most, Rank.DELETED_DATA, bound)
            for content_hash in self._blobs.old.last_used_by(bound - 1, self._clock()):
                if self._blobs.size > most:
                    self._blobs.drop_old(content_hash)
        self._drop_down_to(limit, Rank.DELETED_FILE, before)
        return self._blobs.size <= limit

    def free_the_disk(self) -> None:
        """If less than the disk's share is free, give back what can be spared."""
        free, kept_free = self.disk_space()
        if free < kept_free:
            self._store.reserve.release_if_needed()
            self.give_back(kept_free - free, even_in_part=True)

    def give_back(self, wanted: int, *, even_in_part: bool = False) -> int:
        """Drop garbage and then the oldest large versions, and return the bytes that this frees.

        Unless it is to be done `even_in_part`, no version is dropped if all would be too few.
        """
        if self._journal.unsettled():
            return 0
        size = self._blobs.size
        self.drop_garbage()
        recent = self._recent_work(_TURNS_ON_A_FULL_DISK, _CHANGESETS_ON_A_FULL_DISK)
        spared = {record.seq for record in recent}
        large = self._unused("rank = ?3 ORDER BY last_seq", Rank.LARGE_VERSION)
        versions = [row for row in large if row["last_seq"] not in spared]
        if even_in_part or self._blobs.size - sum(row["size"] for row in versions) <= size - wanted:
            for row in versions:
                if self._blobs.size > size - wanted:
                    self._blobs.drop([row["id"]])
        self._store.shrink()
        return size - self._blobs.size

    def sweep(self, pinned: int) -> None:
        """Drop what is past its time, except what the points from `pinned` on need."""
        if self._journal.unsettled():
            return
        now, limits = self._clock(), self._limits
        protected = min(self._start_of_recent_work(), pinned)
        sql = (
            "SELECT max(seq) FROM changesets WHERE workspace_id = ? AND seq < ? AND created_at < ?"
        )
        oldest = now - limits.history_days * DAY
        expired = self._store.rows(sql, self._workspace_id, protected, oldest)[0][0] or 0
        self._drop_up_to(expired)
        self._blobs.old.drop_orphans()
        newest = self._journal.changesets(None, None, 1)
        self.make_room(before=newest[0].seq if newest else AFTER_ALL)
        self.free_the_disk()
        self._journal.drop_up_to(expired, now - max(limits.log_days, limits.history_days) * DAY)

    def drop_garbage(self) -> None:
        """Drop what no changeset ever used: the contents of expired plans, and of a killed look."""
        self._drop_up_to(0)

    def _drop_up_to(self, seq: int) -> None:
        self._blobs.drop(row["id"] for row in self._unused("last_seq <= ?3", seq))
        for content_hash in self._blobs.old.last_used_by(seq, self._clock()):
            self._blobs.drop_old(content_hash)

    def _drop_down_to(self, most: int, rank: Rank, before: int) -> None:
        if self._blobs.size <= most:
            return
        for row in self._unused(
            "last_seq < ?3 AND rank <= ?4 ORDER BY rank, last_seq", before, rank
        ):
            self._blobs.drop([row["id"]])
            if self._blobs.size <= most:
                return

    def _unused(self, condition: str, *parameters: int) -> list[Row]:
        """The contents that neither the folder, a plan nor the look under way needs."""
        sql = f"{_UNUSED} AND {condition}"
        rows = self._store.rows(sql, self._workspace_id, self._clock(), *parameters)
        return [row for row in rows if not self._blobs.is_held(row["key"])]

    def _start_of_recent_work(self) -> int:
        """The `seq` of the point that the newest turns, changesets and rewind began from."""
        recent = self._recent_work(_NEWEST_TURNS, _NEWEST_CHANGESETS)
        oldest = min((record.seq for record in recent), default=AFTER_ALL)
        # One earlier, so that the point before them stays a target.
        before = self._journal.point_before(oldest)
        return before.seq if before else oldest

    def _recent_work(self, most_turns: int, most_changesets: int) -> Iterator[ChangesetRecord]:
        """The newest changesets, those of the newest turns, and the last rewind."""
        turns, has_rewind = set[str](), False
        for count, record in enumerate(islice(self._journal.newest_first(), _MOST_LOOKED_AT)):
            turn = record.origin.turn if record.origin else None
            is_recent_turn = turn and (turn.turn_id in turns or len(turns) < most_turns)
            is_last_rewind = record.rewinds_to is not None and not has_rewind
            has_rewind |= is_last_rewind
            if turn and is_recent_turn:
                turns.add(turn.turn_id)
            if is_recent_turn or is_last_rewind or count < most_changesets:
                yield record
