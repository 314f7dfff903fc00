"""`ws.timeline`: whatever happened to the folder, by whichever program, and the way back."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Final

import attrs

from jujucore.config.durations import milliseconds
from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep, hashes_of
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs import paths as path_text
from jujucore.fs.git.repository import Repository
from jujucore.history.activities import Cause, Origin, Turn
from jujucore.history.comparison import Comparison
from jujucore.history.git_files import CountCommits, read
from jujucore.history.journal import AFTER_ALL, ChangesetRecord, ChangesetStatus
from jujucore.history.marks import RESERVED
from jujucore.history.results import (
    Changeset,
    Forgotten,
    HistoryReport,
    OpenTurn,
    PathChange,
    Point,
    Rewound,
    TimelineDiff,
)
from jujucore.history.reversals import (
    Paths,
    Reversal,
    chosen_paths,
    is_chosen,
    net_steps,
    plan_rewind,
)
from jujucore.history.service import Changes
from jujucore.ids import moment
from jujucore.messages import clipped, some_of
from jujucore.policy import OWNER, Principal
from jujucore.secrets import Secrets
from jujucore.secrets.values import LARGEST_FILE
from jujucore.tree import Tree
from jujucore.tree.areas import Area

_LONGEST_LABEL: Final = 200
_MOST_COUNTED: Final = 300
_MOST_SECRETS: Final = 500
_TIME_OF_DAY: Final = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")


class Timeline:
    """A target is a point's id, a mark's name, a turn's id, or a time such as `20m` or `14:05`."""

    def __init__(self, fs: WorkspaceFS, tree: Tree, changes: Changes, count: CountCommits) -> None:
        self.recorder = changes.recorder
        self._fs = fs
        self._tree = tree
        self._changes = changes
        self._history = changes.stored
        self._journal = changes.stored.journal
        self._count = count
        #: Where this object's turns began, for those that have changed nothing.
        self._turn_starts: dict[str, ChangesetRecord] = {}

    def mark(self, name: str | None = None, *, by: Principal = OWNER) -> Point:
        """Record the folder now, and name the point. A client's next change begins a new turn."""
        if name is not None:
            self._history.marks.check(name, by)
        point = self.recorder.record(scan=True, wait=True)
        if name is not None:
            self._history.marks.set(name, point.seq, by)
        self._history.activities.end_turn(by)
        return self._as_points([point])[0]

    @contextmanager
    def turn(self, label: str = "") -> Iterator[OpenTurn]:
        """Whatever changes the folder in the block is one turn, through JUJU or not."""
        label = clipped(self._tree.masked_view().text(label), _LONGEST_LABEL)
        turn = Turn.new(label)
        activity = self.recorder.begin(Origin(Cause.COMMAND, OWNER.name, OWNER.name, label, turn))
        try:
            if start := self._journal.point_before():
                self._turn_starts[turn.turn_id] = start
            yield OpenTurn(turn.turn_id, label)
        finally:
            self.recorder.end(activity, scan=True)

    def points(
        self, path: str | None = None, *, limit: int | None = None, before: str | None = None
    ) -> list[Point]:
        """The points, newest first. With `path`, those that changed it. This records nothing."""
        (wanted,) = chosen_paths(self._fs, [path]) if path is not None else (None,)
        wanted = None if wanted == path_text.ROOT else wanted
        self.recorder.note_missed_events()
        bound = None if before is None else self._journal.get(before)
        found = self._journal.points(wanted, bound, limit)
        if wanted and (limit is None or len(found) < limit):
            first = self._journal.first_point()
            if (
                first
                and (not bound or first.seq < bound.seq)
                and self._held_at_first(first, wanted)
            ):
                found.append(first)
        return self._as_points(found)

    def diff(
        self,
        from_point: str | None = None,
        to_point: str | None = None,
        *,
        paths: Paths = (),
        whole: bool = False,
        by: Principal = OWNER,
    ) -> TimelineDiff:
        """What changed from a target to another, or to now.

        Given one turn, or nothing, it is that turn's own changes, or those of the newest turn.
        Unless it is to be `whole`, the patch ends at the limit diffBytes.
        """
        chosen = chosen_paths(self._fs, paths)
        if to_point is None:
            self.recorder.record(wait=True)
        seq, steps = self._steps_between(from_point, to_point)
        wanted = [step for step in steps if is_chosen(step.path, chosen)]
        return self._comparison(seq).diff(wanted, chosen, binary=by.is_owner, whole=whole)

    def changes_of(self, target: str, *, paths: Paths = ()) -> tuple[PathChange, ...]:
        """The paths that one point or turn changed, with their lines counted if they are few."""
        own = (
            self._journal.of_turn(target)
            if target.startswith("turn_")
            else [self._journal.get(target)]
        )
        chosen, comparison = (
            chosen_paths(self._fs, paths),
            self._comparison(own[0].seq if own else 0),
        )
        steps = [step for step in self._own_steps(own) if is_chosen(step.path, chosen)]
        if sum(step.area is Area.FILE for step in steps) > _MOST_COUNTED:
            return tuple(comparison.paths(steps))
        return comparison.diff(steps, (), binary=False).files

    def watch(self, stop: threading.Event) -> Iterator[Point]:
        """Record after each quiet moment until `stop` is set, and yield each new point or gap."""
        newest = next(iter(self._journal.points(None, None, 1)), None)
        for _ in self.recorder.watch(stop):
            recent = self._journal.points(None, None, _MOST_COUNTED)
            new = [each for each in recent if not newest or each.seq > newest.seq]
            newest = new[0] if new else newest
            yield from reversed(self._as_points(new))

    def rewind(
        self, target: str | None = None, *, paths: Paths = (), dry_run: bool = False
    ) -> Rewound:
        """Make the folder as it was. By default that is at the start of the newest turn.

        It records first, so rewinding to the result's `undo_point_id` takes the rewind back.
        """
        self.recorder.record(wait=True)
        with self._changes.exclusive(for_reading=dry_run):
            reversal, rewound = self.plan_rewind(target, paths)
            if dry_run:
                return rewound
            made = self._changes.write_as_owner("rewind", reversal, describe=False)
        return rewound.done(made)

    def undo(
        self,
        target: str | None = None,
        *,
        merge: bool = False,
        paths: Paths = (),
        keep: Paths = (),
        dry_run: bool = False,
    ) -> Changeset:
        """Take back one changeset, point or turn, and leave the rest. By default the newest.

        A file that has changed since refuses the undo. With `merge`, only overlapping lines do.
        The paths to `keep` are left as they are, and the rest counts as all of the change.
        """
        with self._changes.exclusive(for_reading=dry_run):
            reversal = self._changes.draft_undo(target, merge=merge, paths=paths, keep=keep)
            if dry_run:
                return self._changes.described(reversal, OWNER)
            return self._changes.write_as_owner("undo", reversal)

    def forget(self, paths: Paths) -> Forgotten:
        """Purge these paths' past contents for good. What the folder holds now stays recorded."""
        if not (chosen := chosen_paths(self._fs, paths)):
            raise JujuError(ErrorCode.INVALID_INPUT, "Name the paths to forget.")
        history = self._history
        with self.recorder.locked(wait=True):
            self.recorder.record(scan=True)
            head = history.head()[0]
            steps = [step for path in chosen for step in self._journal.all_steps_on(path)]
            nodes = {node for step in steps for node in (step.before, step.after) if node}
            current = hashes_of(map(head.node, head))
            past = {node for node in nodes if node.hash and node.hash not in current}
            hashes = hashes_of(node for node in past if node.is_hashed)
            stored = hashes - history.blobs.missing(hashes)
            with history.store.erasing():
                history.blobs.discard(stored)
            for node in past:
                if node.is_known_by_stat:
                    history.large_files.forget(node)
        self._changes.audit("forget", some_of(chosen))
        still_there = [path for path in chosen if path in head]
        note = (
            f"What is in {some_of(still_there)} now stays recorded. To purge that, delete it first."
        )
        known = tuple(sorted({step.path for step in steps}))
        return Forgotten(known, len(stored), (note,) if still_there else ())

    def check(self) -> HistoryReport:
        """Read back the copies of all that the folder holds, and store the damaged ones again."""
        history = self._history
        with self.recorder.locked(wait=True):
            self.recorder.record(scan=True)
            head = history.head()[0]
            nodes = {path: node for path in head if (node := head.node(path)) and node.is_hashed}
            bad = {each for each in hashes_of(nodes.values()) if not history.blobs.is_sound(each)}
            damaged = sorted(path for path, node in nodes.items() if node.hash in bad)
            if damaged:
                history.blobs.discard(bad)
                head.distrust(damaged)
                self.recorder.record(scan=True)
            linked = sorted(head.by_stat - {each.path for each in self.recorder.unprotected})
            return HistoryReport(
                stored_bytes=history.blobs.size,
                quota_bytes=self._fs.limits.history_bytes,
                orphan_bytes=sum(size for _, size, _ in history.large_files.orphans()),
                checked=len(nodes),
                repaired=tuple(damaged),
                damaged_past=history.blobs.count_damaged(),
                linked=tuple(linked),
                unprotected=self.recorder.unprotected,
            )

    # For tools and the command line, which put a question between a plan and its commit.

    def plan_rewind(self, target: str | None, paths: Paths = ()) -> tuple[Reversal, Rewound]:
        """Plan a rewind, and describe it. The caller holds `ws.changes.exclusive()`."""
        chosen, newest = chosen_paths(self._fs, paths), self.recorder.record(scan=True)
        unread = {each.path for each in self.recorder.unprotected}
        for point in [self._resolve(target)] if target is not None else self._turn_starts_back():
            reversal = plan_rewind(self._fs, self._history, point, chosen, unread)
            if target is not None or reversal.steps or reversal.not_restored:
                break
        else:
            recovery = "`juju timeline` shows the points that you can name."
            raise JujuError(
                ErrorCode.NOT_FOUND, "There is no turn to take back.", recovery=recovery
            )
        label = f"Rewind to {clipped(target) if target else point.changeset_id}"
        reversal = attrs.evolve(
            reversal, label=label, warnings=reversal.warnings + self._out_of_reach(reversal)
        )
        return reversal, self.preview(reversal, point.changeset_id, newest.changeset_id)

    def past_secrets(self) -> Secrets:
        """What the secret files held before their newest changes. An old diff may hold that too."""
        nodes = {
            n for s in self._journal.newest_secret_steps(_MOST_SECRETS) for n in (s.before, s.after)
        }
        small = (node for node in nodes if node and node.size <= LARGEST_FILE)
        return Secrets.joined(Secrets.of(read(self._history, n), self._fs.root.name) for n in small)

    def plan_undo(self, target: str | None, *, merge: bool, paths: Paths) -> Reversal:
        with self._changes.exclusive(for_reading=True):
            return self._changes.draft_undo(target, merge=merge, paths=paths)

    def preview(self, reversal: Reversal, point_id: str = "", undo_point_id: str = "") -> Rewound:
        """What an undo or a rewind would do to each path, and whose work that takes back."""
        authors = {
            path: ", ".join(dict.fromkeys(map(_author, records)))
            for path, records in reversal.authors.items()
        }
        files = tuple(self._comparison(AFTER_ALL).paths(reversal.steps, authors))
        return Rewound(
            point_id, undo_point_id, files, reversal.not_restored, None, reversal.warnings
        )

    def _comparison(self, seq: int) -> Comparison:
        return Comparison(self._fs, self._history, self._count, seq)

    def _own_steps(self, newest_first: Sequence[ChangesetRecord]) -> list[FileStep]:
        return net_steps(
            step for each in reversed(newest_first) for step in self._journal.steps(each)
        )

    def _as_points(self, records: Sequence[ChangesetRecord]) -> list[Point]:
        names, found = self._history.marks.names(each.seq for each in records), []
        for record in records:
            origin = record.origin
            assert origin
            found.append(
                Point(
                    point_id=record.changeset_id,
                    time=moment(record.created_at),
                    cause=origin.cause,
                    by=origin.author,
                    label=origin.label,
                    names=tuple(names.get(record.seq, ())),
                    turn_id=origin.turn.turn_id if origin.turn else None,
                    turn_label=origin.turn.label if origin.turn else None,
                    is_undone=record.status is ChangesetStatus.ROLLED_BACK,
                    is_gap=record.source is ChangeSource.GAP,
                )
            )
        return found

    def _held_at_first(self, first: ChangesetRecord, path: str) -> bool:
        """The first point has no steps, and counts as adding every path that it holds."""
        return first.source is ChangeSource.FIRST and bool(self._history.node_at(first.seq, path))

    def _steps_between(
        self, from_point: str | None, to_point: str | None
    ) -> tuple[int, list[FileStep]]:
        """The `seq` of the point to start from, and the steps that lead from there."""
        if from_point is None and to_point is not None:
            raise JujuError(
                ErrorCode.INVALID_INPUT, "A diff to a point needs a point to start from."
            )
        if from_point is None:
            turns = (each.origin.turn for each in self._journal.newest_first() if each.origin)
            if (turn := next(filter(None, turns), None)) is None:
                return AFTER_ALL, []
            from_point = turn.turn_id
        start = self._resolve(from_point).seq
        if to_point is None and from_point.startswith("turn_") and RESERVED.fullmatch(from_point):
            return start, self._own_steps(self._journal.of_turn(from_point))
        end = AFTER_ALL if to_point is None else self._resolve(to_point).seq
        steps = net_steps(
            step for _, step in self._journal.steps_between(min(start, end), max(start, end))
        )
        if end < start:
            steps = [attrs.evolve(step, before=step.after, after=step.before) for step in steps]
        return start, steps

    def _resolve(self, target: str) -> ChangesetRecord:
        journal, found = self._journal, None
        if not isinstance(target, str):
            raise JujuError(
                ErrorCode.INVALID_INPUT, "A target is a point, a mark, a turn or a time."
            )
        if not RESERVED.fullmatch(target):
            seq = self._history.marks.seq_of(target) if target.isprintable() else None
            found = journal.point_before(seq + 1) if seq else None
        elif target.startswith("turn_"):
            own = journal.of_turn(target)
            found = journal.point_before(own[-1].seq) if own else self._turn_starts.get(target)
        elif target.startswith("cs_"):
            record = journal.find(target)
            found = record if record and record == journal.point_before(record.seq + 1) else None
        else:
            found = journal.point_at(self._time_of(target))
        if found is None:
            raise JujuError(
                ErrorCode.NOT_FOUND,
                f"The timeline has no point for {clipped(target)!r}.",
                recovery="timeline_list, or `juju timeline`, shows the points, marks and turns.",
            )
        return found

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

    def _turn_starts_back(self) -> Iterator[ChangesetRecord]:
        """The starts of the turns, newest first, without those that a rewind has gone back past."""
        bound, seen = AFTER_ALL, set[str]()
        for record in self._journal.newest_first():
            turn = record.origin.turn if record.origin else None
            if record.seq > bound:
                continue
            if record.rewinds_to is not None:
                bound = record.rewinds_to
            elif turn and turn.turn_id not in seen and record.source is not ChangeSource.ROLLBACK:
                seen.add(turn.turn_id)
                with suppress(JujuError):
                    yield self._resolve(turn.turn_id)

    def _out_of_reach(self, reversal: Reversal) -> tuple[str, ...]:
        notes, folders = [], self._history.head()[0].stamps
        if unread := [each.path for each in self.recorder.unprotected if each.path in folders]:
            notes.append(f"Could not look into {some_of(unread)}, so what changed there stays.")
        if any(s.area is Area.GIT and "/refs/remotes/" in s.path for s in reversal.steps):
            notes.append("What was pushed stays on the remote. Only git's record of it goes back.")
        repository = Repository.around(self._fs.root)
        is_outside = repository and not repository.folders[0].is_relative_to(self._fs.root)
        if is_outside and not self._fs.linked_git:
            notes.append("The repository lies outside this folder, so git's state is not rewound.")
        return tuple(notes)


def _author(record: ChangesetRecord) -> str:
    origin = record.origin
    if origin is None:
        return record.principal
    if origin.cause is Cause.COMMAND and origin.principal == OWNER.name:
        return "owner's command"
    return "background" if origin.cause is Cause.BACKGROUND else origin.author
