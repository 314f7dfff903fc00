"""The guarded files as a job found them, and what may stay of a change to one."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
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
from jujucore.history.holding_back import Version, is_git_settings, with_change
from jujucore.history.journal import ChangesetRecord
from jujucore.jobs.context import JobContext
from jujucore.policy.git_settings import guarded_changes
from jujucore.policy.launch_files import holds_a_clients_rules
from jujucore.process.sandbox.guarded import is_guarded_name

_OWN_WRITES: Final = (ChangeSource.DIRECT, ChangeSource.PLAN, ChangeSource.ROLLBACK)
_POINTERS: Final = (".git", "commondir")
_EARLIER_VERSIONS: Final = 200


class AcceptedFiles:
    """It reads the files itself, since the timeline may be off, and leaves some of them out."""

    def __init__(
        self, shared: JobContext, job_id: str, guarded: Collection[Path], present: Collection[Path]
    ) -> None:
        self._shared, self._root, self._job_id = shared, shared.fs.root, job_id
        self._held, self._history = shared.changes.held, shared.changes.stored
        self.first_seq = self._followed_seq = self._history.journal.newest_seq()
        self._began_ns = time.time_ns()
        self._guarded, self._present = frozenset(guarded), frozenset(present)
        self._versions = self._held.on_disk(filter(None, map(self.name_of, present)))
        self._originals = {(paths.split(n)[1], v.content) for n, v in self._versions.items()}

    def name_of(self, path: Path) -> str | None:
        """The path as the history knows it, or None if a change to it is only reported."""
        linked = self._shared.fs.linked_git
        if path.is_relative_to(self._root):
            name = str(path.relative_to(self._root))
            return None if name in (HINTS_FILE, IGNORE_FILE) else name
        if linked and path.is_relative_to(linked.shared):
            return f"{paths.LINKED_GIT}/{path.relative_to(linked.shared)}"
        return None

    def accept(self, name: str, version: Version) -> None:
        self._versions[name] = version

    def follow_jujus_writes(self, names: Collection[str]) -> None:
        """Accept what JUJU has written meanwhile, such as an edit that the owner has approved."""
        journal = self._history.journal
        for record in journal.committed_after(self._followed_seq):
            for step in journal.steps(record) if self._is_trusted(record) else ():
                if step.path in self._versions or step.path in names or is_guarded_name(step.path):
                    with suppress(JujuError):
                        before, after = map(self._held.stored, (step.before, step.after))
                        base = self._versions.get(step.path, before)
                        self.accept(step.path, with_change(step.path, base, before, after) or after)
            self._followed_seq = record.seq

    def before(self, path: Path, name: str, now: Version) -> Version | None:
        """The file as it was last accepted, or None if it could not be read then."""
        if name in self._versions:
            return self._versions[name]
        if path in self._present:
            return None
        if self._was_in_sight(path):
            return Version()
        # It was out of sight at the start, so it need not be new. What a new link leads to stays.
        is_link = now.node is not None and now.node.kind is Kind.SYMLINK
        if not is_guarded_name(name, is_link=is_link):
            return now
        if recorded := self._history.node_at(self.first_seq, name):
            return self._held.stored(recorded)
        is_recorded_as_new = self._history.journal.next_step(self.first_seq, name) is not None
        return Version() if is_recorded_as_new or _changed_ns(path) >= self._began_ns else now

    def what_may_stay(
        self, path: Path, name: str, old: Version, now: Version, is_guarded: Callable[[Path], bool]
    ) -> Version:
        if now.node is None:
            return old if holds_a_clients_rules(name) else now
        if is_git_settings(name, old, now) and not self._is_a_copy(path, old, now):
            return self._with_harmless_settings(path, name, old, now)
        if now.node.kind is not Kind.FILE:
            return old
        if path.name in _POINTERS:
            return now if self._leads_to_guarded_settings(path, now, is_guarded) else old
        return now if self._is_a_copy(path, old, now) else old

    def _was_in_sight(self, path: Path) -> bool:
        return path in self._guarded or path.parent in self._guarded

    def _is_a_copy(self, path: Path, old: Version, now: Version) -> bool:
        """A new worktree has the project's launch files again, and a moved folder takes its own."""
        is_new = old.node is None and not self._was_in_sight(path)
        return is_new and (path.name, now.content) in self._originals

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

    def _leads_to_guarded_settings(
        self, path: Path, pointer: Version, is_guarded: Callable[[Path], bool]
    ) -> bool:
        target = os.fsdecode(pointer.content).rstrip("\r\n")
        target = target.removeprefix("gitdir: ") if path.name == ".git" else target
        if "\0" in target:
            return False
        settings = machine.real_path(path.parent / target) / "config"
        return settings in self._guarded or (".git" in settings.parts and is_guarded(settings))

    def _is_trusted(self, record: ChangesetRecord) -> bool:
        """A younger job may have taken this one's change for the owner's, and put that back."""
        if record.source is not ChangeSource.PUT_BACK:
            return record.source in _OWN_WRITES
        job_id = record.origin.job_id if record.origin else None
        return job_id is not None and self._shared.records.began_before(job_id, self._job_id)


def _changed_ns(path: Path) -> int:
    with suppress(OSError):
        return path.lstat().st_ctime_ns
    return 0
