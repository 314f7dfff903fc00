"""The second guard: what a job does to a launch file, a hook or git's settings is put back.

The sandbox cannot make a missing file read-only, Landlock no file at all, and git needs to write
some. So each job remembers these files, and looks at them while it runs and at its end.
"""

import logging
import os
import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Final

from jujucore.config import HINTS_FILE, machine
from jujucore.edits import ChangeSource
from jujucore.errors import JujuError
from jujucore.fs import Kind, paths
from jujucore.fs.git.config_file import ConfigFile
from jujucore.fs.rules import IGNORE_FILE
from jujucore.history import git_files
from jujucore.history.activities import Cause
from jujucore.history.holding_back import Version, is_git_settings, with_change
from jujucore.history.journal import ChangesetRecord
from jujucore.history.reversals import net_steps
from jujucore.history.stored import History
from jujucore.jobs.context import JobContext
from jujucore.jobs.read_only_mounts import ReadOnlyMounts
from jujucore.jobs.recording import JobRecording
from jujucore.jobs.records import Claim
from jujucore.messages import some_of
from jujucore.policy import Approval, Principal
from jujucore.policy.git_settings import guarded_changes
from jujucore.policy.launch_files import holds_a_clients_rules, is_launch_name
from jujucore.process.sandbox import Confinement, Permission
from jujucore.process.sandbox.guarded import (
    Stamps,
    guarded_paths,
    is_guarded_name,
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
_OWN_WRITES: Final = (ChangeSource.DIRECT, ChangeSource.PLAN, ChangeSource.ROLLBACK)
_EARLIER_VERSIONS: Final = 200
_WHY: Final = "Git, editors or JUJU act on such files outside the sandbox."
_POINTERS: Final = (".git", "commondir")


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
    ) -> None:
        self._shared, self._root = shared, shared.fs.root
        self._held, self._history = shared.changes.held, shared.changes.stored
        self._claim = claim
        self._by = by
        self._recording = recording
        self._commits = commits
        self._survey = survey
        self._approval: Approval | None = None
        self._is_git = False
        self._mounts = ReadOnlyMounts()
        #: The paths whose change is only reported, and those that could not be put back.
        self._reported = set[str]()
        self._failures: dict[str, str] = {}
        self._first_seq = self._history.journal.newest_seq()
        self._followed_seq = self._searched_seq = self._first_seq
        #: What the timeline has found since, which includes what lies in ignored folders.
        self._recorded = set[str]()
        self._began_ns = time.time_ns()
        self._watched = self._watched_now()
        self._at_start = frozenset(self._watched)
        self._first = self._judged = self._seen = stamps(self._watched, self._root)
        #: Each file as it may stay.
        self._accepted = self._held.on_disk(filter(None, map(self._name, self._first)))
        self._originals = {(paths.split(n)[1], v.content) for n, v in self._accepted.items()}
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

    def finish(self) -> list[str]:
        """Take the last look, and return the warnings for the job's result."""
        with closing(self._mounts):
            self._look_last()
        return list(self._warnings())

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
        names = {path: name for path in changed if (name := self._name(path))}
        self._reported.update(
            self._relative(path)
            for path in changed
            if path not in names and self._first.get(path) != found.get(path)
        )
        with self._shared.changes.recorder.locked(wait=wait):
            self._follow_jujus_writes(names.values())
            on_disk, versions = self._held.on_disk(names.values()), {}
            for path, name in names.items():
                self._failures.pop(name, None)
                try:
                    if (now := on_disk.get(name)) is None:
                        self._failures[name] = "It cannot be read, or is too large to keep."
                    elif (wanted := self._wanted(path, name, now)).is_like(now):
                        self._accepted[name] = now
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
        self._accepted |= {name: wanted for name, (_, wanted) in versions.items()}
        self._approval = approval
        self._shared.records.note_held_back(self._claim, approval)
        if approval.approval_id != earlier_id:
            _log.warning("%s", approval.notice)

    def _wanted(self, path: Path, name: str, now: Version) -> Version:
        """What may stay of a file as it is now."""
        old = self._before(path, name, now)
        if old.is_like(now) or self._mounts.cover(path):
            return now
        if now.node is None:
            if holds_a_clients_rules(name):
                return old
            # A repository or a folder that has gone whole is no news.
            if path.parent.is_dir() and path.name != ".git" and not self._is_git:
                self._reported.add(self._relative(path))
            return now
        if old.node is None and self._is_a_copy(path, now):
            return now
        if is_git_settings(name, old, now):
            return self._with_harmless_settings(path, name, old, now)
        return now if self._leads_to_a_watched_repository(path, now) else old

    def _before(self, path: Path, name: str, now: Version) -> Version:
        if name in self._accepted:
            return self._accepted[name]
        if path in self._first:
            self._reported.add(self._relative(path))  # It could not be read then.
            return now
        if path in self._at_start or path.parent in self._at_start:
            return Version()
        # It was out of sight at the start, so it need not be new. What a new link leads to stays.
        is_link = now.node is not None and now.node.kind is Kind.SYMLINK
        if not is_guarded_name(name, is_link=is_link):
            return now
        if step := self._history.journal.next_step(self._first_seq, name):
            return self._held.stored(step.before)
        if recorded := self._history.node_at(self._first_seq, name):
            return self._held.stored(recorded)
        return Version() if _changed_ns(path) >= self._began_ns else now

    def _is_a_copy(self, path: Path, now: Version) -> bool:
        """A new worktree has the project's launch files again, and a moved folder takes its own."""
        if {path, path.parent} & self._at_start or path.name in _POINTERS:
            return False
        is_file = now.node is not None and now.node.kind is Kind.FILE
        return is_file and (path.name, now.content) in self._originals

    def _with_harmless_settings(self, path: Path, name: str, old: Version, now: Version) -> Version:
        @cache
        def earlier() -> list[ConfigFile]:
            steps = self._history.journal.all_steps_on(name)[-_EARLIER_VERSIONS:]
            return [ConfigFile(git_files.read(self._history, step.before)) for step in steps]

        def is_own_folder(value: str) -> bool:
            return self._root in machine.real_path(path.parent / value).parents

        was, has = ConfigFile(old.content), ConfigFile(now.content)
        if not has.is_valid:
            return old
        if not (keys := guarded_changes(was, has, earlier, is_own_folder)):
            return now
        kept = has.with_settings_of(was, keys)
        if not kept.is_valid or guarded_changes(was, kept, earlier, is_own_folder):
            return old
        return now.with_content(kept.raw) if kept.differences(was) else old

    def _leads_to_a_watched_repository(self, path: Path, now: Version) -> bool:
        """Whether this is a worktree's or a submodule's pointer to settings that are guarded."""
        if path.name not in _POINTERS or not now.node or now.node.kind is not Kind.FILE:
            return False
        target = os.fsdecode(now.content).rstrip("\r\n")
        target = target.removeprefix("gitdir: ") if path.name == ".git" else target
        if "\0" in target:
            return False
        settings = machine.real_path(path.parent / target) / "config"
        if settings not in self._watched:
            self._search()
        return settings in self._watched and (
            ".git" in settings.parts or settings in self._at_start
        )

    def _follow_jujus_writes(self, names: Collection[str]) -> None:
        """Accept what JUJU has written meanwhile, such as an edit that the owner has approved."""
        journal = self._history.journal
        for record in journal.committed_after(self._followed_seq):
            for step in journal.steps(record) if self._is_trusted(record) else ():
                if step.path in self._accepted or step.path in names or is_guarded_name(step.path):
                    with suppress(JujuError):
                        before, after = map(self._held.stored, (step.before, step.after))
                        base = self._accepted.get(step.path, before)
                        self._accepted[step.path] = (
                            with_change(step.path, base, before, after) or after
                        )
            self._followed_seq = record.seq

    def _is_trusted(self, record: ChangesetRecord) -> bool:
        """A younger job may have taken this one's change for the owner's, and put that back."""
        if record.source is not ChangeSource.PUT_BACK:
            return record.source in _OWN_WRITES
        job_id = record.origin.job_id if record.origin else None
        return job_id is not None and self._shared.records.began_before(job_id, self._claim.job_id)

    def _name(self, path: Path) -> str | None:
        """The path as the history knows it, or None if a change to it is only reported."""
        linked = self._shared.fs.linked_git
        if path.is_relative_to(self._root):
            name = str(path.relative_to(self._root))
            return None if name in (HINTS_FILE, IGNORE_FILE) else name
        if linked and path.is_relative_to(linked.shared):
            return f"{paths.LINKED_GIT}/{path.relative_to(linked.shared)}"
        return None

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self._root)

    def _warnings(self) -> Iterator[str]:
        if self._reported:
            names = some_of(sorted(self._reported), 10)
            yield f"TELL THE OWNER: {names} changed while this ran. {_WHY}"
        if self._failures:
            names, cause = some_of(sorted(self._failures), 10), min(self._failures.values())
            yield f"TELL THE OWNER: {names} changed, and could NOT be put back. {cause} {_WHY}"


def unguarded_in(history: History, job_id: str) -> Iterator[str]:
    """Warn of what a job left when its process died. After a crash JUJU rewrites nothing."""
    steps = (
        s for each in history.journal.of_job(job_id)[::-1] for s in history.journal.steps(each)
    )
    left = (step for step in net_steps(steps) if step.after and not step.after.is_folder)
    if names := [s.path for s in left if git_files.starts_programs(s) or is_launch_name(s.path)]:
        yield f"TELL THE OWNER: {some_of(names, 10)} changed, and was not put back. {_WHY}"


def _differing(one: Stamps, other: Stamps) -> set[Path]:
    return {path for path, _ in one.items() ^ other.items()}


def _changed_ns(path: Path) -> int:
    with suppress(OSError):
        return path.lstat().st_ctime_ns
    return 0
