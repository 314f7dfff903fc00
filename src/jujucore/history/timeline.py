"""`ws.timeline`: whatever happened to the folder, by whichever program, and the way back."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Final

import attrs

from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS
from jujucore.fs import paths as path_text
from jujucore.history import upkeep
from jujucore.history.activities import Cause, Origin, Turn, is_turn_id
from jujucore.history.comparison import Comparison
from jujucore.history.git_files import CountCommits
from jujucore.history.journal import AFTER_ALL, ChangesetRecord, ChangesetStatus
from jujucore.history.marks import RESERVED
from jujucore.history.own_changes import OwnChanges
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
    behind_links,
    check_known,
    chosen_paths,
    is_chosen,
    net_steps,
    recorded_names,
)
from jujucore.history.rewinding import Rewinding
from jujucore.history.service import Changes
from jujucore.history.taking_back import TakingBack
from jujucore.history.targets import Targets
from jujucore.ids import moment
from jujucore.messages import clipped, some_of
from jujucore.policy import OWNER, Principal
from jujucore.tree import Tree
from jujucore.tree.areas import Area

if TYPE_CHECKING:
    from jujucore.history.review import Review

_LONGEST_LABEL: Final = 200
_MOST_COUNTED: Final = 300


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
        self._targets = Targets(changes.stored)
        self.rewinding = Rewinding(fs, changes, self._targets, count)
        self.taking_back = TakingBack(fs, changes, self.rewinding, count)

    @cached_property
    def review(self) -> "Review":
        """It is made on first use, as only the console should wait for Pygments to load."""
        from jujucore.history.review import Review

        return Review(self._fs, self._changes, self._targets, self._count)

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
            self._targets.note_turn_begun(turn.turn_id)
            yield OpenTurn(turn.turn_id, label)
        finally:
            self.recorder.end(activity, scan=True)

    def points(
        self, path: str | None = None, *, limit: int | None = None, before: str | None = None
    ) -> list[Point]:
        """The points, newest first. With `path`, those that changed it. This records nothing."""
        chosen = chosen_paths(self._fs, () if path is None else [path])
        wanted = next(iter(recorded_names(self._fs, self._history, chosen)), None)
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
        check_known(self._fs, self._history, recorded_names(self._fs, self._history, chosen))
        chosen += [behind_links(self._fs, path) for path in chosen]
        seq, steps = self._steps_between(from_point, to_point)
        wanted = [step for step in steps if is_chosen(step.path, chosen)]
        changes = OwnChanges(self._fs, self._history, wanted, chosen=chosen)
        return self._comparison(seq).diff(changes, chosen, binary=by.is_owner, whole=whole)

    def changes_of(self, target: str, *, paths: Paths = ()) -> tuple[PathChange, ...]:
        """The paths that one point or turn changed, with their lines counted if they are few."""
        own = self._journal.of_turn(target) if is_turn_id(target) else [self._journal.get(target)]
        chosen, comparison = (
            chosen_paths(self._fs, paths),
            self._comparison(own[0].seq if own else 0),
        )
        steps = [step for step in self._own_steps(own) if is_chosen(step.path, chosen)]
        changes = OwnChanges(self._fs, self._history, steps, most_merged=_MOST_COUNTED)
        if sum(step.area is Area.FILE for step in changes.steps) > _MOST_COUNTED:
            return tuple(comparison.paths(changes.steps))
        return comparison.diff(changes, (), binary=False).files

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
            plan = self.rewinding.plan(target, paths)
            if dry_run:
                return plan.preview
            with self.rewinding.commit(plan, OWNER) as (_, rewound):
                if rewound.changeset_id:
                    self._changes.audit("rewind", rewound.changeset_id)
        return rewound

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
        with self.recorder.locked(wait=True):
            self.recorder.record(scan=True)
            chosen = recorded_names(self._fs, self._history, chosen)
            # A secret file's values outlast its points.
            had_secrets = self._history.past_secrets.by_path()
            with_secrets = {*had_secrets, *path_text.all_parents(had_secrets)}
            check_known(self._fs, self._history, (p for p in chosen if p not in with_secrets))
            forgotten = upkeep.forget(self._history, self._fs.root, chosen)
        self._changes.audit("forget", some_of(chosen))
        return forgotten

    def check(self) -> HistoryReport:
        """Read back the copies of all that the folder holds, and store the damaged ones again."""
        with self.recorder.locked(wait=True):
            self.recorder.record(scan=True)
            return upkeep.check(self._history, self.recorder, self._fs.limits.history_bytes)

    # For tools and the command line.

    def marked(self, name: str) -> str | None:
        """The id of the point that has this name now."""
        seq = self._history.marks.seq_of(name) if name.isprintable() else None
        point = self._journal.point_before(seq + 1) if seq else None
        return point.changeset_id if point else None

    def files_at(self, target: str) -> dict[str, Callable[[], bytes] | None]:
        """For each ordinary file that differs from a point, a way to read it as it was, or None."""
        self.recorder.record(wait=True)
        between = self._journal.steps_between(self._targets.resolve(target).seq, AFTER_ALL)
        found: dict[str, Callable[[], bytes] | None] = {}
        for step in net_steps(step for _, step in between):
            old, new = (n if n and n.kind is Kind.FILE else None for n in (step.before, step.after))
            if (old or new) and step.area is Area.FILE and self._fs.rules.allows(step.path):
                found[step.path] = partial(self._history.blobs.read, old.hash) if old else None
        return found

    def plan_undo(self, target: str | None, *, merge: bool, paths: Paths) -> Reversal:
        with self._changes.exclusive(for_reading=True):
            return self._changes.draft_undo(target, merge=merge, paths=paths)

    def changes_in(self, reversal: Reversal) -> tuple[PathChange, ...]:
        """What an undo would do to each path, and whose work that takes back."""
        return self._comparison(AFTER_ALL).taken_back(reversal)

    def _comparison(self, seq: int) -> Comparison:
        return Comparison(self._fs, self._history, self._count, seq)

    def _own_steps(self, newest_first: Sequence[ChangesetRecord]) -> list[FileStep]:
        return [step for each in reversed(newest_first) for step in self._journal.steps(each)]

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
            from_point = self._targets.newest_turn()
        if from_point is None:
            return AFTER_ALL, []
        start = self._targets.resolve(from_point).seq
        if to_point is None and is_turn_id(from_point) and RESERVED.fullmatch(from_point):
            return start, self._own_steps(self._journal.of_turn(from_point))
        end = AFTER_ALL if to_point is None else self._targets.resolve(to_point).seq
        steps = net_steps(
            step for _, step in self._journal.steps_between(min(start, end), max(start, end))
        )
        if end < start:
            steps = [attrs.evolve(step, before=step.after, after=step.before) for step in steps]
        return start, steps
