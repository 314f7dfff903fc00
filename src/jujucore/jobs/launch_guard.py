"""The second guard: what a job does to a launch file, a hook or git's settings is put back.

The sandbox cannot make a missing file read-only, Landlock no file at all, and git needs to write
some. So each job remembers these files, and looks at them while it runs and at its end.
"""

import logging
import os
import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Final

from jujucore.errors import JujuError
from jujucore.history import git_files
from jujucore.history.activities import Cause
from jujucore.history.holding_back import Version
from jujucore.history.reversals import net_steps
from jujucore.history.stored import History
from jujucore.jobs.accepted_files import AcceptedFiles
from jujucore.jobs.context import JobContext
from jujucore.jobs.read_only_mounts import ReadOnlyMounts
from jujucore.jobs.recording import JobRecording
from jujucore.jobs.records import Claim
from jujucore.messages import some_of
from jujucore.policy import Approval, Principal
from jujucore.policy.launch_files import is_launch_name
from jujucore.process.sandbox import Confinement, Permission
from jujucore.process.sandbox.guarded import (
    Stamps,
    guarded_paths,
    owned_repository,
    stamps,
)
from jujucore.tree import Survey

_log: Final = logging.getLogger("jujucore")

_LOOK_SECONDS: Final = 0.1
# Searching the tree for new guarded files takes no more than one part in so many of the time.
_TIME_BETWEEN_SEARCHES: Final = 30
_SEARCH_SECONDS: Final = 0.5
# How long a file may go on changing before it is put back all the same.
_RESTLESS_SECONDS: Final = 1
# How long git has to finish with a launch file, and another job to answer for its own change.
_GRACE_SECONDS: Final = 5
# Taking a link away uncovers the paths below it.
_LAST_LOOKS: Final = 3
_TELL: Final = "TELL THE OWNER: "
_WHY: Final = "Git, editors or JUJU act on such files outside the sandbox."


class LaunchGuard:
    def __init__(
        self,
        shared: JobContext,
        claim: Claim,
        by: Principal,
        recording: JobRecording,
        survey: Survey,
        *,
        commits: bool,
        is_sandboxed: bool,
    ) -> None:
        self._shared, self._root = shared, shared.fs.root
        self._held, self._history = shared.changes.held, shared.changes.stored
        self._claim = claim
        self._by = by
        self._recording = recording
        self._commits = commits
        # The owner's own command with no sandbox has all their authority, also to approve.
        self._only_reports = by.is_owner and not is_sandboxed
        self._survey = survey
        self._approval: Approval | None = None
        self._is_git = False
        self._mounts = ReadOnlyMounts()
        #: The paths whose change is only reported, and those that could not be put back.
        self._reported = set[str]()
        self._failures: dict[str, str] = {}
        #: What the timeline has found since, which includes what lies in ignored folders.
        self._recorded = set[str]()
        self._watched = self._watched_now()
        self._first = self._judged = self._seen = stamps(self._watched, self._root)
        self._accepted = AcceptedFiles(shared, claim.job_id, self._watched, self._first)
        self._searched_seq = self._accepted.first_seq
        self._told = set[str]()
        self._stirred = set[Path]()
        now = time.monotonic()
        self._next_look, self._next_search = now + _LOOK_SECONDS, now + _SEARCH_SECONDS
        self._changed_at: float | None = None
        self._was_anothers = False

    def note_sandbox(self, mounted: Confinement | None, *, is_git: bool) -> None:
        self._is_git = is_git
        if mounted:
            self._mounts.close()
            read_only = (p for p, level in mounted.access.items() if level is Permission.READ)
            self._mounts = ReadOnlyMounts(self._watched.intersection(read_only))

    def look_if_due(self) -> None:
        if (now := time.monotonic()) < self._next_look:
            return
        if now >= self._next_search:
            self._search()
            pause = _TIME_BETWEEN_SEARCHES * (time.monotonic() - now)
            self._next_search = now + max(pause, _SEARCH_SECONDS)
        found = stamps(self._watched, self._root)
        is_still, self._seen = found == self._seen, found
        self._next_look = now + max(_LOOK_SECONDS, 10 * (time.monotonic() - now))
        if not (changed := _differing(self._judged, found)):
            self._changed_at = None
            return
        self._changed_at = self._changed_at or now
        with suppress(JujuError):  # The lock is busy, and the next look tries again.
            if due := self._due(changed, now - self._changed_at, is_still=is_still):
                self._judge(due, found)
                self._tell_the_owner()

    def finish(self) -> list[str]:
        """Take the last look, and return the warnings for the job's result."""
        with closing(self._mounts):
            self._look_last()
        if self._recording.origin.cause is Cause.BACKGROUND:
            self._tell_the_owner()
        return list(self._warnings())

    def _tell_the_owner(self) -> None:
        """Log each warning once, as no call may be waiting for the job's result."""
        for warning in self._warnings():
            if warning not in self._told:
                self._told.add(warning)
                _log.warning("%s", warning.removeprefix(_TELL))

    def _look_last(self) -> None:
        self._search()
        # A file can be written twice within one tick of the clock, and keep its stamp.
        changed = set(self._stirred)
        for _ in range(_LAST_LOOKS):
            found = stamps(self._watched, self._root)
            if not (changed := changed | _differing(self._judged, found)):
                break
            try:
                self._judge(changed, found, wait=True)
            except JujuError as error:
                self._failures |= dict.fromkeys(map(self._relative, changed), error.message)
                break
            changed = set()

    def _due(self, changed: set[Path], waited: float, *, is_still: bool) -> set[Path]:
        if not is_still and waited < _RESTLESS_SECONDS:
            return set()
        if waited >= _GRACE_SECONDS:
            return changed
        # A command that a call waits for is the likelier author, and has a guard of its own.
        other, _ = self._history.activities.at_work(self._recording.activity_id)
        is_anothers = other.cause is Cause.COMMAND and other.job_id not in (
            None,
            self._claim.job_id,
        )
        was_anothers, self._was_anothers = self._was_anothers, is_anothers
        if is_anothers or was_anothers:
            return set()
        # A rebase stops at a file that is put back under it. Git's own files cannot wait.
        return {path for path in changed if not self._is_git or ".git" in path.parts}

    def _search(self) -> None:
        with suppress(JujuError):
            if self._survey.is_whole:
                self._survey = self._shared.tree.survey()
            journal = self._history.journal
            if (point := journal.point_before()) and point.seq > self._searched_seq:
                self._recorded.update(journal.paths_changed_after(self._searched_seq))
                self._searched_seq = point.seq
        self._watched |= self._watched_now()
        self._recorded.clear()

    def _watched_now(self) -> set[Path]:
        repository = owned_repository(self._root, above_ok=self._commits)
        return guarded_paths(self._shared.fs, self._survey, repository, self._recorded)

    def _judge(self, changed: Collection[Path], found: Stamps, *, wait: bool = False) -> None:
        names = {path: name for path in changed if (name := self._accepted.name_of(path))}
        if self._only_reports:
            names.clear()
        self._reported.update(
            self._relative(path)
            for path in changed
            if path not in names and self._first.get(path) != found.get(path)
        )
        with self._shared.changes.recorder.locked(wait=wait):
            self._accepted.follow_jujus_writes(names.values())
            on_disk, versions = self._held.on_disk(names.values()), {}
            for path, name in names.items():
                self._failures.pop(name, None)
                try:
                    if (now := on_disk.get(name)) is None:
                        self._failures[name] = "It cannot be read, or is too large to keep."
                    elif (wanted := self._wanted(path, name, now)).is_like(now):
                        self._accepted.accept(name, now)
                    else:
                        versions[name] = now, wanted
                except JujuError as error:
                    self._failures[name] = error.message
            if versions:
                self._put_back(versions)
        self._stirred.update(changed)
        # One that could not be put back is tried again when it changes, and at the end.
        self._judged = {path: stamp for path, stamp in self._judged.items() if path not in changed}
        self._judged |= {path: found[path] for path in changed if path in found}

    def _put_back(self, versions: dict[str, tuple[Version, Version]]) -> None:
        earlier_id = self._approval.approval_id if self._approval else None
        try:
            approval = self._held.put_back(versions, self._recording.origin, self._by, earlier_id)
        except JujuError as error:
            if len(versions) == 1:
                self._failures |= dict.fromkeys(versions, error.message)
            else:
                for name in sorted(versions):
                    self._put_back({name: versions[name]})
            return
        for name, (_, wanted) in versions.items():
            self._accepted.accept(name, wanted)
        self._approval = approval
        self._shared.records.note_held_back(self._claim, approval)

    def _wanted(self, path: Path, name: str, now: Version) -> Version:
        """What may stay of a file as it is now."""
        old = self._accepted.before(path, name, now)
        if self._mounts.cover(path) or (old and old.is_like(now)):
            return now
        wanted = self._accepted.what_may_stay(path, name, old, now, self._watches) if old else now
        # What git has removed, and a repository or a folder that has gone whole, is no news.
        is_news = path.parent.is_dir() and path.name != ".git" and not self._is_git
        if old is None or (wanted.node is now.node is None and is_news):
            self._reported.add(self._relative(path))
        return wanted

    def _watches(self, path: Path) -> bool:
        if path not in self._watched:
            self._search()
        return path in self._watched

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self._root)

    def _warnings(self) -> Iterator[str]:
        if self._approval and self._shared.changes.held.is_offered(self._approval.approval_id):
            yield f"{_TELL}{self._approval.notice}"
        if self._reported:
            names = some_of(sorted(self._reported), 10)
            yield f"{_TELL}{names} changed while this ran. {_WHY}"
        if self._failures:
            names, cause = some_of(sorted(self._failures), 10), min(self._failures.values())
            yield f"{_TELL}{names} changed, and could NOT be put back. {cause} {_WHY}"


def unguarded_in(history: History, job_id: str) -> Iterator[str]:
    """Warn of what a job left when its process died. After a crash JUJU rewrites nothing."""
    steps = (
        s for each in history.journal.of_job(job_id)[::-1] for s in history.journal.steps(each)
    )
    left = (step for step in net_steps(steps) if step.after and not step.after.is_folder)
    if names := [s.path for s in left if git_files.starts_programs(s) or is_launch_name(s.path)]:
        yield f"{_TELL}{some_of(names, 10)} changed, and was not put back. {_WHY}"


def _differing(one: Stamps, other: Stamps) -> set[Path]:
    return {path for path, _ in one.items() ^ other.items()}
