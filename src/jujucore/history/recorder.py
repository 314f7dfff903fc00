"""Looking at the folder, and recording as a point whatever differs from the last one."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Final

import attrs

from jujucore.config import Settings, machine
from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, descriptors, paths
from jujucore.history import secret_values
from jujucore.history.activities import OUTSIDE, Cause, Origin, Turn
from jujucore.history.capture import Capture
from jujucore.history.chats import origin_among
from jujucore.history.format_1_checkpoints import close_checkpoint, close_checkpoints_of_ended_jobs
from jujucore.history.git_files import is_same_index
from jujucore.history.head import Head, HeadEntry
from jujucore.history.journal import ChangesetRecord, ChangesetStatus
from jujucore.history.live_files import is_refreshed_wal_index
from jujucore.history.missed_events import last_failure_time, recent_failures
from jujucore.history.progress import Progress
from jujucore.history.recovery import Recovery
from jujucore.history.results import Unprotected
from jujucore.history.stored import History
from jujucore.ids import new_id
from jujucore.installation import DAY
from jujucore.policy import Principal
from jujucore.store import FileLock
from jujucore.tree.areas import Area
from jujucore.tree.full_tree import INSTALLED_STAMP, UNREAD_STAMP, FullTree

_QUIET_SECONDS: Final = 0.5
_LONGEST_WAIT_SECONDS: Final = 30
_NOT_READ: Final = "it cannot be read, or a program keeps it locked"
_FIRST: Final = attrs.evolve(OUTSIDE, label="The folder as JUJU first saw it")


class Recorder:
    def __init__(
        self,
        fs: WorkspaceFS,
        history: History,
        recovery: Recovery,
        lock: FileLock,
        settings: Settings,
    ) -> None:
        self._fs = fs
        self._history = history
        self._activities = history.activities
        self._recovery = recovery
        self._lock = lock
        self._records_all = settings.checkpoints
        self._never_record = settings.never_record_globs
        self._tree = FullTree(fs, self._never_record, watch=settings.watch)
        self._closing = threading.Event()
        self._looking = threading.Lock()
        self._starting = threading.Lock()
        self._background: threading.Thread | None = None
        self._has_looked = False
        #: The newest point that is known to have been synced.
        self._durable_id: str | None = None
        self._unprotected: tuple[Unprotected, ...] = ()
        self._past_quota = frozenset[str]()

    @property
    def unprotected(self) -> tuple[Unprotected, ...]:
        """What the last look of this process could not keep."""
        return self._unprotected

    @property
    def past_quota(self) -> frozenset[str]:
        """The files whose content was not in the store at the last look of this process."""
        return self._past_quota

    @property
    def is_due_for_a_scan(self) -> bool:
        return self._tree.is_due_for_a_scan

    def is_after_a_gap(self) -> bool:
        return [each.source for each in self._history.journal.points(None, None, 1)] == [
            ChangeSource.GAP
        ]

    def record(
        self, *, scan: bool = False, wait: bool = False, preferred: str | None = None
    ) -> ChangesetRecord:
        """Look, and return the newest point. `scan` does not trust inotify to tell what changed.

        With `wait` there is no limit on the wait for another process's look. Of the tools that are
        at work, the `preferred` one has the changes.
        """
        with self.locked(wait=wait):
            if scan:
                self._tree.distrust_events()
            return self._look(preferred=preferred)

    def record_before_edit(self, steps: Collection[FileStep], by: Principal) -> Head | None:
        """Look before a change is written, so that what others have saved stays theirs.

        It returns None if there is no timeline, as the owner has turned `checkpoints` off.
        """
        head, newest = self._history.head()
        if newest is None and not self._records_all:
            return None
        suspects = [step.path for step in steps if not _holds(head.node(step.path), step.before)]
        # Without events a look costs a scan, so only the start of a turn pays for one.
        is_cheap = self._tree.is_watched or not self._activities.is_in_a_turn(by)
        only_suspects = newest is not None and not (is_cheap and self._records_all)
        known = {step.path for step in steps}.difference(suspects)
        self._look(suspects, known, only_suspects=only_suspects)
        return head

    def start(self) -> threading.Thread:
        """Take a look in the background, unless one is under way."""
        with self._starting:
            if not (self._background and self._background.is_alive()):
                self._background = threading.Thread(target=self._look_quietly, daemon=True)
                self._background.start()
            return self._background

    def watch(self, stop: threading.Event) -> Iterator[None]:
        """Look after each quiet moment until `stop` is set, and yield after each look."""
        queued: int | None = 0
        waited, is_last = 0.0, False
        while not is_last:
            is_last = stop.wait(_QUIET_SECONDS)
            with self._looking:
                before, queued = queued or 0, self._tree.pending_events
            waited += _QUIET_SECONDS
            is_quiet = self._tree.is_due_for_a_scan if queued is None else 0 < queued == before
            # A log that never rests must not put it off, and events miss a write to a mapped file.
            if is_quiet or is_last or waited >= _LONGEST_WAIT_SECONDS:
                try:
                    self.record(scan=self._tree.is_due_for_a_scan, wait=True)
                except JujuError as error:
                    if error.code is ErrorCode.STALE_WORKSPACE:
                        raise
                queued, waited = 0, 0.0
                yield

    def close_interrupted(self, job_id: str) -> str | None:
        """Record what a job did before its process died, and return its changeset's id."""
        if not self._records_all:
            return None
        with self.locked():
            self._look()
            return self.changeset_of(job_id) or close_checkpoint(self._fs, self._history, job_id)

    def risks(self, *, look_seconds: float = 0, but_files: bool = False) -> list[Unprotected]:
        """What is unprotected, less the ignored paths that the owner has accepted.

        It first looks for up to `look_seconds`, if a look is cheap or the last one proves nothing.
        `but_files` leaves out those in `past_quota`, for a command that cannot change them.
        """
        is_due = self._tree.is_watched or self._unprotected or not self._has_looked
        if look_seconds and self._records_all and is_due:
            self.start().join(look_seconds)
        found = [r for r in self._unprotected if not (but_files and r.path in self._past_quota)]
        accepted = self._history.accepted_risks.all() if found else ()
        return [r for r in found if not (r.kind is Area.IGNORED and r.path in accepted)]

    def accept(self, risks: Iterable[Unprotected]) -> None:
        self._history.accepted_risks.add(r.path for r in risks if r.kind is Area.IGNORED)

    def turn_for(self, by: Principal, label: str, own: Turn | None = None) -> Turn:
        return self._activities.turn_for(by, label, own)

    def changeset_of(self, job_id: str) -> str | None:
        """The job's newest point, and by preference one that a call waited for."""
        points = self._history.journal.of_job(job_id)
        found = [each for each in points if each.source is not ChangeSource.PUT_BACK]
        waited_for = [each for each in found if each.origin and each.origin.cause is Cause.COMMAND]
        return next((each.changeset_id for each in waited_for or found), None)

    def interrupt(self) -> None:
        """Stop the looks that are under way or waiting."""
        self._closing.set()

    def close(self) -> None:
        self.interrupt()
        with self._starting:
            if self._background:
                self._background.join()
        with self._looking:
            self._tree.close()

    def note_activity(self, origin: Origin) -> str | None:
        """Attribute the changes that the next look finds to `origin`, without looking now."""
        return self._activities.begin(origin) if self._records_all else None

    def begin(self, origin: Origin, gives_up: Callable[[], bool] = lambda: False) -> str:
        """Make the folder as it is now durable, and attribute what follows to `origin`."""
        with ExitStack() as on_failure:
            with self.secured(gives_up):
                activity_id = self._activities.begin(origin)
                on_failure.callback(self._activities.let_go, activity_id)
            on_failure.pop_all()
        return activity_id

    @contextmanager
    def secured(self, gives_up: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """Look. The block must write to the store, and its transaction makes the point durable."""
        with self.locked(wait=True, gives_up=gives_up):
            if self._tree.is_due_for_a_scan:
                self._tree.distrust_events()
            newest = self._look(gives_up=gives_up)
            # After a power cut, a command's work must not be all that is left of a file.
            with self._history.store.transaction(durable=self._durable_id != newest.changeset_id):
                yield
            self._durable_id = newest.changeset_id

    def switch(self, activity_id: str, cause: Cause, turn: Turn | None, *, look: bool) -> None:
        """Give an activity another cause, once what it has done under the old one is recorded."""
        with suppress(JujuError), ExitStack() as held:
            with suppress(JujuError):
                if look:
                    held.enter_context(self.locked())
                    self._look(preferred=activity_id)
            self._activities.set_cause(activity_id, cause, turn)

    def end(self, activity_id: str, *, look: bool = True, scan: bool = False) -> None:
        """Record what an activity has done. If that fails, it raises, and the next look does it."""
        try:
            if look:
                with self.locked():
                    if scan or self._tree.is_due_for_a_scan:
                        self._tree.distrust_events()
                    self._activities.let_go(activity_id)
                    self._look(preferred=activity_id, is_last=True)
        finally:
            self._activities.let_go(activity_id)

    def note_missed_events(self) -> None:
        """Show a gap if a hook has failed here since the timeline last gained anything."""
        if not (failed_at := last_failure_time(self._history.folder)):
            return
        since = max(
            (each.created_at for each in self._history.journal.points(None, None, 1)), default=0
        )
        for failure in recent_failures(self._history.folder) if failed_at > since else ():
            if failure.time.timestamp() <= since:
                return
            if failure.folder and machine.real_path(failure.folder).is_relative_to(self._fs.root):
                self.note_gap(f"A hook of {failure.client} failed. {failure.message}")
                return

    def note_synced(self, point_id: str) -> None:
        self._durable_id = point_id

    @contextmanager
    def locked(
        self, *, wait: bool = False, gives_up: Callable[[], bool] = lambda: False
    ) -> Iterator[None]:
        """Hold the workspace's lock. With `wait`, a busy lock is waited for as long as it takes."""
        is_held = False
        while not is_held:
            try:
                with self._lock.hold(200 if wait else self._fs.limits.lock_wait_ms):
                    is_held = True
                    yield
            except JujuError:
                if is_held or not wait or gives_up() or self._closing.is_set():
                    raise

    def _look_quietly(self) -> None:
        with suppress(JujuError), self.locked(wait=True):
            if self._records_all and not self._closing.is_set():
                self._look()

    def _look(
        self,
        suspects: Collection[str] = (),
        known: Collection[str] = (),
        *,
        only_suspects: bool = False,
        preferred: str | None = None,
        is_last: bool = False,
        gives_up: Callable[[], bool] = lambda: False,
    ) -> ChangesetRecord:
        """`known` are paths that the caller has just read, and found as they were recorded."""
        history = self._history
        self._recovery.check_settled()
        self.note_missed_events()
        head, newest = history.head()
        origin, ended = self._activities.at_work(preferred)
        calls, began = [call.cut_short() for call in history.chats.calls(preferred)], time.time()

        def origin_of(path: str) -> Origin:
            found = changed.get(path)
            return origin_among(calls, origin, path, found.stat.ctime_ns / 1e9 if found else None)

        def report(progress: Progress) -> None:
            # A job's last look is finished even at a shutdown, as it is short as a rule.
            if gives_up() or (self._closing.is_set() and not is_last):
                raise JujuError(ErrorCode.BUSY, "Recording was stopped.", detail={"stopped": True})
            history.progress = progress

        try:
            with self._looking:
                changed = self._tree.changes(head.stamps, suspects, only_suspects=only_suspects)
            changed = {
                path: found for path, found in changed.items() if not (found and path in known)
            }
            if changed or newest is None:
                if self._is_short_of_disk():
                    self.sweep_large_files()
                history.retention.free_the_disk()
                size = history.blobs.size
                with history.blobs.holding():
                    capture = Capture(self._fs, history, head, self._never_record, report)
                    updates = capture.of(changed)
                self._durable_id = self._durable_id if size == history.blobs.size else None
                secret_values.note(history, self._fs.root, head, updates)
                newest = self._add_points(
                    head, updates, newest, origin_of if calls else lambda _: origin
                )
                history.store.truncate_log()
                history.store.reserve.keep()
            if not only_suspects:
                close_checkpoints_of_ended_jobs(self._fs, history)
                for call in (call for call in calls if call.until < began):
                    history.chats.close_call(call.key)
            if ended and not only_suspects:
                self._activities.remove(ended)
        except BaseException as error:
            self._tree.distrust_events()
            if isinstance(error, JujuError) and not error.detail.get("stopped"):
                self.note_gap(error.message)
                reason = error.message.removesuffix(".")
                self._unprotected = (Unprotected(paths.ROOT, Area.FILE, reason),)
            raise
        finally:
            history.progress = None
        descriptors.close_unneeded()
        self._past_quota = frozenset(head.by_stat)
        self._has_looked, self._unprotected = True, tuple(self._find_unprotected(head))
        return newest

    def _add_points(
        self,
        head: Head,
        updates: Mapping[str, HeadEntry | None],
        newest: ChangesetRecord | None,
        origin_of: Callable[[str], Origin],
    ) -> ChangesetRecord:
        """Add one point for each origin that has changed something, and return the newest."""
        history = self._history
        if newest is None:
            first = history.add_point(_FIRST, ChangeSource.FIRST, (), updates)
            assert first
            return first
        by_origin = defaultdict[Origin, list[FileStep]](list)
        for path, new in sorted(updates.items()):
            old = head.get(path)
            if old is None and _was_out_of_sight(head, path):
                continue
            step = _step_between(path, old, new)
            if step and not self._only_refreshes_an_index(step, head):
                by_origin[origin_of(path)].append(step)
        in_steps = {step.path for steps in by_origin.values() for step in steps}
        rest = {path: new for path, new in updates.items() if path not in in_steps}
        for origin, steps in by_origin.items() or [(OUTSIDE, [])]:
            source = ChangeSource.OUTSIDE if origin.cause is Cause.OUTSIDE else ChangeSource.COMMAND
            own, rest = rest | {step.path: updates[step.path] for step in steps}, {}
            newest = history.add_point(origin, source, steps, own) or newest
        return newest

    def _only_refreshes_an_index(self, step: FileStep, head: Head) -> bool:
        if step.area is Area.GIT:
            return is_same_index(self._history, step)
        return is_refreshed_wal_index(step, head)

    def note_gap(self, reason: str) -> None:
        """Show in the timeline that a look has failed, unless the last one failed too."""
        journal, origin = self._history.journal, attrs.evolve(OUTSIDE, label=reason)
        with suppress(JujuError), self._history.store.transaction(durable=False):
            if not self.is_after_a_gap():
                journal.add(new_id("cs"), origin, ChangeSource.GAP, ChangesetStatus.FAILED)

    def _find_unprotected(self, head: Head) -> Iterator[Unprotected]:
        for path in sorted({*head.by_stat, *self._tree.unread}):
            if (entry := head.get(path)) is None:
                continue
            if reason := self._tree.unread.get(path):
                yield Unprotected(path, entry.area, reason)
            elif not self._history.large_files.path_of(entry.node):
                is_read = entry.node.meta is not None
                reason = "there is no room for it in the history" if is_read else _NOT_READ
                yield Unprotected(path, entry.area, reason)

    def _is_short_of_disk(self) -> bool:
        free, kept_free = self._history.retention.disk_space()
        return free < kept_free

    def sweep_large_files(self) -> None:
        history, head = self._history, self._history.head()[0]
        history.large_files.renew([node for path in head.by_stat if (node := head.node(path))])
        # The files' own times are the system's, whatever clock JUJU was given.
        oldest = time.time() - self._fs.limits.history_days * DAY
        history.large_files.sweep(oldest, history.retention.disk_space()[1])


def _holds(recorded: Node | None, found: Node | None) -> bool:
    """Whether what was recorded is what has been found. A new file's metadata is not known yet."""
    if recorded and found and recorded.meta and found.meta:
        return recorded == found
    return same_content(recorded, found)


def _was_out_of_sight(head: Head, path: str) -> bool:
    """Whether the path lies in a folder that was not looked into, so that it need not be new."""
    nearest = next((entry for up in paths.parents(path) if (entry := head.get(up))), None)
    return nearest is not None and nearest.stamp in (UNREAD_STAMP, INSTALLED_STAMP)


def _step_between(path: str, old: HeadEntry | None, new: HeadEntry | None) -> FileStep | None:
    before, after = (entry.node if entry else None for entry in (old, new))
    if _holds(before, after):
        return None
    # A file past the quota that was copied back has only got another inode.
    by_stat = [(n.size, n.mtime_ns, n.meta) for n in (before, after) if n and n.is_known_by_stat]
    if len(by_stat) == 2 and by_stat[0] == by_stat[1]:
        return None
    areas = [entry.area for entry in (new, old) if entry]
    return FileStep(path, before, after, area=Area.SECRET if Area.SECRET in areas else areas[0])
