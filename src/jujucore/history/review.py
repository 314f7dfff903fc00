"""`ws.timeline.review`: the timeline as a person reads it, by turns, files and lines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Final

import attrs

from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.history.activities import Cause, is_turn_id
from jujucore.history.comparison import Comparison
from jujucore.history.file_versions import FileVersions
from jujucore.history.git_files import CountCommits
from jujucore.history.journal import ChangesetRecord, ChangesetStatus
from jujucore.history.own_changes import OwnChanges
from jujucore.history.results import PathChange
from jujucore.history.reversals import net_steps
from jujucore.history.service import Changes
from jujucore.history.targets import Targets
from jujucore.ids import digest_of, moment
from jujucore.messages import clipped
from jujucore.policy import OWNER
from jujucore.text.diff_lines import DiffLine, diff_lines
from jujucore.text.diffs import differences
from jujucore.text.lines import lines_of
from jujucore.tree.areas import Area

_MOST_COUNTED_FILES: Final = 300
_MOST_COUNTED_BYTES: Final = 8 * 2**20
_MOST_NAMED: Final = 3
_LONGEST_SEARCH: Final = 500


@attrs.frozen
class Summary:
    #: How many paths of each kind have changed.
    counts: dict[str, int]
    added: int
    removed: int
    #: False if there was too much to count the lines of it all.
    is_counted: bool
    #: The first few paths, and what happened to repositories.
    paths: tuple[str, ...]
    git: tuple[str, ...]


@attrs.frozen
class Entry:
    """A turn or one changeset. A changeset is a point, unless it is older than the first one."""

    id: str
    #: The point that it led to. For a turn that is its last.
    point_id: str | None
    #: It grows with time, also if the clock was wrong.
    order: int
    time: datetime
    cause: Cause
    source: ChangeSource
    by: str
    #: Whether the owner did it, whatever name a client has given itself.
    is_owners: bool
    label: str
    names: tuple[str, ...]
    summary: Summary
    is_undone: bool
    can_undo: bool
    #: How many points a turn has.
    points: int | None
    turn_id: str | None
    turn_label: str | None
    job_id: str | None
    #: For an undo or a rewind, the turn or point that was named, and that one's label.
    subject: tuple[str, str] | None


@attrs.frozen
class Selection:
    """One turn's or changeset's own changes, or else all from one target to another or to now."""

    id: str | None = None
    start: str | None = None
    end: str | None = None


@attrs.frozen
class Reviewed:
    #: The same changes, named by ids, which time does not move.
    selection: Selection
    files: tuple[PathChange, ...]
    summary: Summary
    entry: Entry | None = None
    #: The points before and after.
    start: Entry | None = None
    end: Entry | None = None


@attrs.frozen
class FileDiff:
    #: How many lines the whole diff has.
    total: int
    lines: tuple[DiffLine, ...]
    notes: tuple[str, ...]


class Review:
    def __init__(
        self, fs: WorkspaceFS, changes: Changes, targets: Targets, count: CountCommits
    ) -> None:
        self._fs = fs
        self._recorder = changes.recorder
        self._history = changes.stored
        self._journal = changes.stored.journal
        self._targets = targets
        self._count = count
        self._summary = lru_cache(maxsize=2000)(self._summary_of)

    def revision(self) -> str:
        """A text that is new whenever the entries may be. It is cheap enough to poll."""
        self._recorder.note_missed_events()
        newest = [each.changeset_id for each in self._journal.entries("", None, 1)]
        return digest_of([newest, sorted(self._history.marks.names().items())])

    def entries(self, search: str = "", *, before: int | None = None, limit: int) -> list[Entry]:
        """The turns and what belongs to none, newest first, from below the order `before` on.

        A search finds a part of a path, label, prompt, author or mark, in any letter case.
        """
        if len(search := search.strip()) > _LONGEST_SEARCH:
            message = f"A search can have at most {_LONGEST_SEARCH} characters."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        names, found = self._history.marks.names(), []
        for record in self._journal.entries(search, before, limit):
            turn = record.origin.turn if record.origin else None
            own = self._journal.of_turn(turn.turn_id) if turn else [record]
            found.append(self._entry(own, names, is_turn=bool(turn)))
        return found

    def points_of(self, turn_id: str, *, start: int = 0, limit: int) -> list[Entry]:
        """A turn's commands and edits, in the order in which they were made."""
        own, names = self._records(turn_id)[::-1], self._history.marks.names()
        return [self._entry([record], names) for record in own[start : start + limit]]

    def changes(self, selection: Selection) -> Reviewed:
        """The changed paths, with their lines counted."""
        names = self._history.marks.names()
        if selection.id is not None:
            own = self._records(selection.id)
            entry = self._entry(own, names, is_turn=is_turn_id(selection.id))
            before = self._journal.point_before(own[-1].seq) if entry.point_id else None
            files = self._files(own[0].seq, self._steps(selection))
            start = self._entry([before], names) if before else None
            return Reviewed(selection, files, _summary(files), entry, start)
        ends = self._ends(selection)
        selection = Selection(None, *(each.changeset_id for each in ends))
        files = self._files(ends[0].seq, self._steps(selection))
        first, last = (self._entry([each], names) for each in ends)
        return Reviewed(selection, files, _summary(files), None, first, last)

    def file(
        self, selection: Selection, path: str, window: slice, *, whole: bool = False
    ) -> FileDiff:
        """Some lines of one file's diff. A secret and git's own files have none."""
        steps = [step for step in self._steps(selection, path) if step.path == path]
        if not steps:
            raise JujuError(ErrorCode.NOT_FOUND, f"{clipped(path)!r} did not change there.")
        if not self._fs.rules.allows(path) or any(
            step.area in (Area.SECRET, Area.GIT) for step in steps
        ):
            return FileDiff(0, (), ("Its contents are never shown.",))
        changes = OwnChanges(self._fs, self._history, steps, chosen=[path])
        if not changes.steps:
            return FileDiff(0, (), ("It ends as it began.",))
        versions = FileVersions(self._fs, changes).of(changes.steps[0])
        name = paths.split(path)[1]
        total, lines = diff_lines(name, versions.old, versions.new, window, whole=whole)
        return FileDiff(total, lines, versions.notes)

    def _records(self, target: str) -> list[ChangesetRecord]:
        """The changesets of a turn, newest first, or else the one of that id."""
        found = (
            self._journal.of_turn(target) if is_turn_id(target) else [self._journal.find(target)]
        )
        if not (records := [each for each in found if each]):
            message = f"The timeline has no turn or point {clipped(target)!r}."
            recovery = "It may belong to another project, or have expired."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)
        return records

    def _ends(self, selection: Selection) -> tuple[ChangesetRecord, ChangesetRecord]:
        if not selection.start:
            raise JujuError(ErrorCode.INVALID_INPUT, "A comparison needs a point to start from.")
        start = self._targets.resolve(selection.start)
        if selection.end:
            return start, self._targets.resolve(selection.end)
        return start, self._recorder.record(wait=True)

    def _steps(self, selection: Selection, path: str | None = None) -> list[FileStep]:
        """The steps at or below a path, oldest first."""
        if selection.id is None:
            start, end = (each.seq for each in self._ends(selection))
            found = self._journal.steps_between(min(start, end), max(start, end), path)
            steps = net_steps(step for _, step in found)
            if end < start:
                return [attrs.evolve(s, before=s.after, after=s.before) for s in steps]
            return steps
        if is_turn_id(selection.id):
            return self._journal.steps_of_turn(selection.id, path)
        return self._journal.steps(self._records(selection.id)[0], path)

    def _files(self, seq: int, steps: Sequence[FileStep]) -> tuple[PathChange, ...]:
        changes = OwnChanges(self._fs, self._history, steps, most_merged=_MOST_COUNTED_FILES)
        by_path = {step.path: step for step in changes.steps}
        files = Comparison(self._fs, self._history, self._count, seq).paths(changes.steps)
        visible = [at for at, file in enumerate(files) if file.kind is Area.FILE]
        versions, room = FileVersions(self._fs, changes), _MOST_COUNTED_BYTES
        for at in visible[:_MOST_COUNTED_FILES]:
            texts = versions.of(by_path[files[at].path])
            found = differences(lines_of(texts.old), lines_of(texts.new))
            files[at] = attrs.evolve(
                files[at],
                added=sum(each.new_end - each.new_start for each in found),
                removed=sum(each.old_end - each.old_start for each in found),
            )
            if (room := room - len(texts.old) - len(texts.new)) < 0:
                break
        return tuple(files)

    def _summary_of(self, target: str, newest: int) -> Summary:
        return _summary(self._files(newest, self._steps(Selection(target))))

    def _entry(
        self,
        own: Sequence[ChangesetRecord],
        names: dict[int, list[str]],
        *,
        is_turn: bool = False,
    ) -> Entry:
        last, first = own[0], own[-1]
        origin = first.origin
        turn = origin.turn if origin else None
        own_id, label = turn if turn and is_turn else (last.changeset_id, _label(last))
        statuses = {each.status for each in own}
        was_made = bool(statuses & {ChangesetStatus.COMMITTED, ChangesetStatus.ROLLED_BACK})
        stands = ChangesetStatus.COMMITTED in statuses
        return Entry(
            id=own_id,
            point_id=last.changeset_id if origin and was_made else None,
            order=last.seq,
            time=moment(last.created_at),
            cause=first.cause,
            source=first.source,
            by=origin.author if origin else first.principal,
            is_owners=first.principal == OWNER.name and not first.is_background,
            label=label,
            names=tuple(name for each in reversed(own) for name in names.get(each.seq, ())),
            summary=self._summary(own_id, last.seq),
            is_undone=was_made and not stands,
            can_undo=stands and first.source is not ChangeSource.FIRST,
            points=len(own) if is_turn else None,
            turn_id=turn.turn_id if turn else None,
            turn_label=turn.label if turn else None,
            job_id=origin.job_id if origin and not is_turn else None,
            subject=None if is_turn else self._subject(last),
        )

    def _subject(self, record: ChangesetRecord) -> tuple[str, str] | None:
        target = _label(record).rpartition(" ")[2]
        if record.cause is not Cause.REWIND:
            return None
        if is_turn_id(target) and (own := self._journal.of_turn(target)):
            origin = own[0].origin
            return target, origin.turn.label if origin and origin.turn else ""
        named = self._journal.find(target)
        return (target, _label(named)) if named else None


def _label(record: ChangesetRecord) -> str:
    return record.origin.label if record.origin else ""


def _summary(files: Iterable[PathChange]) -> Summary:
    files = sorted(files, key=lambda file: file.kind is not Area.FILE)
    in_git = [file for file in files if file.kind is Area.GIT]
    return Summary(
        counts=dict(Counter(file.kind.value for file in files)),
        added=sum(file.added or 0 for file in files),
        removed=sum(file.removed or 0 for file in files),
        is_counted=all(file.added is not None for file in files if file.kind is Area.FILE),
        paths=tuple(file.path for file in files if file.kind is not Area.GIT)[:_MOST_NAMED],
        git=tuple(file.summary for file in in_git[:_MOST_NAMED] if file.summary),
    )
