"""Finding the point that a target names: an id, a mark, a turn or a time."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Final

from jujucore.config.durations import milliseconds
from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.history.activities import is_turn_id
from jujucore.history.journal import AFTER_ALL, ChangesetRecord, ChangesetStatus
from jujucore.history.live_files import is_named_like_a_log
from jujucore.history.marks import RESERVED
from jujucore.history.stored import History
from jujucore.messages import clipped, did_you_mean, near_names, well_formed
from jujucore.tree.areas import Area

_TIME_OF_DAY: Final = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")


class Targets:
    def __init__(self, history: History) -> None:
        self._history = history
        self._journal = history.journal
        #: Where this process's turns began, for those that have changed nothing.
        self._turn_starts: dict[str, ChangesetRecord] = {}

    def note_turn_begun(self, turn_id: str) -> None:
        if start := self._journal.point_before():
            self._turn_starts[turn_id] = start

    def resolve(self, target: str) -> ChangesetRecord:
        if not isinstance(target, str):
            message = "A target is a point, a mark, a turn or a time."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        if found := self._find(target):
            return found
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"The timeline has no point for {clipped(target)!r}.{self._likely_cause(target)}",
            recovery="`juju timeline` or timeline_list shows the points. A time also works.",
        )

    def newest_turn(self) -> str | None:
        turns = (each.turn_id for each in self._journal.newest_first())
        return next((turn for turn in turns if turn and not self.saw_only_logs_grow(turn)), None)

    def turns_back(self) -> Iterator[tuple[str, ChangesetRecord]]:
        """The id and start of each turn that has not been taken back, newest first."""
        bound, seen = AFTER_ALL, set[str | None]()
        # What an undo or a rewind of some paths has written. Such a one changes no status.
        brought_back: dict[str, Node | None] = {}
        # Those of its paths that hold the work of the record at hand again, and of all before it.
        revived = set[str]()
        for record in self._journal.newest_first():
            turn_id, stands = record.turn_id, record.status is ChangesetStatus.COMMITTED
            if record.source is ChangeSource.ROLLBACK:
                if not stands or record.seq > bound:
                    continue
                if record.rewinds_to is not None:
                    bound, seen = record.rewinds_to, seen & {turn_id}
                elif not record.undoes:
                    steps = self._journal.steps(record)
                    brought_back = {step.path: step.after for step in steps} | brought_back
                continue
            steps = self._journal.steps(record) if brought_back else []
            after = {step.path: step.after for step in steps if step.path in brought_back}
            revived.update(path for path in after if same_content(after[path], brought_back[path]))
            counts = revived.intersection(after) if record.seq > bound else stands or after
            if turn_id and turn_id not in seen and counts:
                seen.add(turn_id)
                with suppress(JujuError):
                    yield turn_id, self._start_since_last_rewind(turn_id, record)

    def _start_since_last_rewind(self, turn_id: str, last: ChangesetRecord) -> ChangesetRecord:
        """A turn that has gone on after somebody else's rewind begins anew there."""
        start, first = self.resolve(turn_id), last
        for record in self._journal.points_after(start.seq):
            if record.seq >= last.seq:
                continue
            if record.turn_id == turn_id:
                first = record
            elif record.rewinds_to is not None and record.status is ChangesetStatus.COMMITTED:
                return self._journal.point_before(first.seq) or start
        return start

    def saw_only_logs_grow(self, turn_id: str) -> bool:
        """A test run makes no turn, and must not count as one because a server wrote its log."""
        steps = [s for each in self._journal.of_turn(turn_id) for s in self._journal.steps(each)]
        return bool(steps) and all(map(self._appends_to_a_log, steps))

    def _appends_to_a_log(self, step: FileStep) -> bool:
        old, new, blobs = step.before, step.after, self._history.blobs
        if not (step.area is Area.IGNORED and is_named_like_a_log(step.path) and old and new):
            return False
        with suppress(JujuError):
            # Both are cut into chunks at the same offsets.
            pairs = zip(blobs.chunks(old.hash), blobs.chunks(new.hash), strict=False)
            return old.size < new.size and all(now.startswith(was) for was, now in pairs)
        return False

    def _likely_cause(self, target: str) -> str:
        if target.startswith("cs_") or is_turn_id(target):
            return " An id must be given whole." if len(target.partition("_")[2]) < 12 else ""
        if RESERVED.fullmatch(target):
            first = self._journal.first_point()
            began = first and datetime.fromtimestamp(first.created_at).astimezone()
            return f" It begins at {began:%H:%M:%S on %F}." if began else ""
        if self._history.head()[0].get(target) or self._journal.has_steps_on(well_formed(target)):
            return " That is a path: pass it with --path, or in `paths`."
        marks = [name for names in self._history.marks.names().values() for name in names]
        return did_you_mean(near_names(target, marks))

    def _find(self, target: str) -> ChangesetRecord | None:
        journal = self._journal
        if not RESERVED.fullmatch(target):
            seq = self._history.marks.seq_of(target) if target.isprintable() else None
            return journal.point_before(seq + 1) if seq else None
        if is_turn_id(target):
            own = journal.of_turn(target)
            return journal.point_before(own[-1].seq) if own else self._turn_starts.get(target)
        if target.startswith("cs_"):
            record = journal.find(target)
            return record if record and record == journal.point_before(record.seq + 1) else None
        return journal.point_at(self._time_of(target))

    def _time_of(self, text: str) -> float:
        """A length of time means so long ago, and a time of day the last time that it was that."""
        now = self._history.clock()
        if ":" not in text:
            return now - milliseconds(text) / 1000
        if not (found := _TIME_OF_DAY.fullmatch(text)):
            raise JujuError(ErrorCode.INVALID_INPUT, f"{text} is not a time of day.")
        hour, minute, second = (int(part or 0) for part in found.groups())
        local = datetime(*time.localtime(now)[:3], hour, minute, second)
        return (local if local.timestamp() <= now else local - timedelta(days=1)).timestamp()
