"""Putting back what a command did to a guarded file, and applying it once the owner agrees."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.edits import ChangeSource, Draft
from jujucore.edits.on_disk import drifted, read_content, whatever_at
from jujucore.edits.steps import (
    FileStep,
    Node,
    hashes_of,
    same_content,
    step_from_json,
    step_to_json,
)
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.git.config_file import ConfigFile
from jujucore.history.activities import Cause, Origin, Turn
from jujucore.history.applier import Applier
from jujucore.history.describing import Describer
from jujucore.history.recorder import Recorder
from jujucore.history.restoring import restore
from jujucore.history.reversals import Reversal
from jujucore.history.stored import History
from jujucore.ids import digest_of, hash_of, new_id
from jujucore.messages import clipped, some_of, well_formed
from jujucore.policy import OWNER, Approval, Approvals, Operation, Principal
from jujucore.policy.approvals import Question
from jujucore.tree.areas import Area, Areas

_TOOL: Final = "held_back"
_LONGEST_LABEL: Final = 200
# It has none of the characters by which a shell could make a command of it.
_PASSWORD: Final = re.compile(rb"(https?://(?:[\w.%-]+:)?)[\w.%~+=-]+@")


@attrs.frozen
class Version:
    """A file or a link with its content. Without a node, nothing is there."""

    node: Node | None = None
    content: bytes = b""

    def is_like(self, other: "Version") -> bool:
        modes = {each.is_executable for each in (self.node, other.node) if each}
        return same_content(self.node, other.node) and len(modes) < 2

    def with_content(self, content: bytes) -> "Version":
        node = self.node or Node(Kind.FILE)
        return Version(attrs.evolve(node, hash=hash_of(content), size=len(content)), content)


def is_git_settings(path: str, *versions: Version) -> bool:
    """Whether these versions of a guarded file are git's settings, and none is a link."""
    is_named = paths.split(path)[1] in ("config", "config.worktree")
    are_files = all(each.node is None or each.node.kind is Kind.FILE for each in versions)
    return is_named and paths.is_in_git(path) and are_files


def with_change(path: str, base: Version, before: Version, after: Version) -> Version | None:
    """Make in `base` the change from `before` to `after`, if nothing else has changed that part."""
    if base.is_like(before) or base.is_like(after):
        return after
    if not (base.node and is_git_settings(path, base, before, after)):
        return None
    ours, old, new = (ConfigFile(each.content) for each in (base, before, after))
    keys = old.differences(new)
    clashes = {*keys} & {*ours.differences(old)} & {*ours.differences(new)}
    if clashes or not (ours.is_valid and new.is_valid):
        return None
    return base.with_content(ours.with_settings_of(new, keys).raw)


class HeldChanges:
    """Its caller holds the workspace's lock for whatever writes."""

    def __init__(
        self,
        fs: WorkspaceFS,
        history: History,
        applier: Applier,
        recorder: Recorder,
        approvals: Approvals,
    ) -> None:
        self._fs = fs
        self._history = history
        self._applier = applier
        self._recorder = recorder
        self._approvals = approvals

    def on_disk(self, wanted: Iterable[str]) -> dict[str, Version]:
        """Read these paths, less those that cannot be read. A folder counts as nothing."""
        found = {}
        with Cursor(self._fs) as cursor:
            for path in sorted(wanted):
                with suppress(JujuError):
                    node = whatever_at(cursor, path)
                    if node is None or node.is_folder:
                        found[path] = Version()
                    elif node.kind is not Kind.SPECIAL:
                        found[path] = Version(node, read_content(cursor, path, node))
        return found

    def stored(self, node: Node | None) -> Version:
        if node is None or node.is_folder:
            return Version()
        return Version(node, self._history.blobs.read(node.hash))

    def is_offered(self, approval_id: str) -> bool:
        waiting = self._approvals.held_back(self._history.workspace_id)
        return any(each.approval_id == approval_id for each in waiting)

    def put_back(
        self,
        versions: Mapping[str, tuple[Version, Version]],
        origin: Origin,
        by: Principal,
        earlier_id: str | None,
    ) -> Approval:
        """Lead each path from its first version to its second, and offer the owner the way back.

        The offer takes in what the same job's `earlier_id` still offers, so one answer covers all.
        """
        history, draft = self._history, self._draft(versions, ChangeSource.PUT_BACK)
        done = [step for step in draft.steps if step.path in versions]
        try:
            self._recorder.record_before_edit(done, by)
        except JujuError as error:
            # A look that fails, as at a shutdown, must not leave the file in place.
            if error.code is ErrorCode.RECOVERY_REQUIRED:
                raise
        head, newest = history.head()
        if newest:
            # Without the command's own step, a rewind would take this one back and plant the file.
            unrecorded = (
                step for step in done if not same_content(head.node(step.path), step.before)
            )
            if steps := [_reversed(step) for step in unrecorded]:
                history.blobs.put_all(draft.contents)
                history.add_point(origin, ChangeSource.COMMAND, steps, {})
        label = clipped(f"Put back {some_of(_shown(versions), 3)}", _LONGEST_LABEL)
        with self._applier.apply(draft, attrs.evolve(origin, label=label), new_id("cs")):
            return self._offer([_reversed(step) for step in done], origin, by, earlier_id)

    def apply(self, approval_id: str) -> Approval:
        """Write what was held back, in the transaction that uses up its approval."""
        steps = self._steps_of(approval_id)
        now, versions = self.on_disk(step.path for step in steps), {}
        if self._history.blobs.missing(hashes_of(n for s in steps for n in (s.before, s.after))):
            message = f"The history no longer has what {approval_id} held back."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Make the change again.")
        for step in steps:
            base, change = now.get(step.path), map(self.stored, (step.before, step.after))
            if base is None or (wanted := with_change(step.path, base, *change)) is None:
                recovery = f"Make the change by hand, and run `juju deny {approval_id}`."
                raise drifted(_shown([step.path]), "it was put back", recovery)
            if not wanted.is_like(base):
                versions[step.path] = base, wanted
        if not versions:
            return self._approvals.use_held(approval_id)
        draft = self._draft(versions, ChangeSource.DIRECT)
        self._recorder.record_before_edit(draft.steps, OWNER)
        label = clipped(f"Keep {some_of(_shown(versions), 3)}", _LONGEST_LABEL)
        origin = Origin(Cause.EDIT, OWNER.name, OWNER.title, label, Turn.new(label))
        with self._applier.apply(draft, origin, new_id("cs")):
            return self._approvals.use_held(approval_id)

    def _draft(
        self, versions: Mapping[str, tuple[Version, Version]], source: ChangeSource
    ) -> Draft:
        with Areas(self._fs) as areas:
            goals = [
                FileStep(path, now.node, wanted.node, area=areas.of(path, is_folder=False))
                for path, (now, wanted) in versions.items()
            ]
        restoration = restore(self._fs, goals, {goal.path: goal.before for goal in goals})
        if restoration.blocked:
            raise drifted(_shown(restoration.blocked))
        contents = {v.node.hash: v.content for pair in versions.values() for v in pair if v.node}
        return self._applier.checked(Reversal(restoration.steps, source, contents))

    def _offer(
        self, steps: Sequence[FileStep], origin: Origin, by: Principal, earlier_id: str | None
    ) -> Approval:
        history, offered = self._history, dict[str, FileStep]()
        if earlier_id and self.is_offered(earlier_id):
            offered = {step.path: step for step in self._steps_of(earlier_id)}
        for step in steps:
            offered[step.path] = self._joined(offered.get(step.path), step)
        steps = [offered[path] for path in sorted(offered)]
        names, sealed = _shown(sorted(offered)), [self._sealed(step) for step in steps]
        describer = Describer(self._fs, self._without_logins, shows_git=True)
        shown = tuple(attrs.evolve(s, path=name) for s, name in zip(steps, names, strict=True))
        question = Question(
            digest_of(sealed),
            f"{some_of(names)} changed while `{clipped(origin.label, 80)}` ran, and was put back."
            " Git, editors or clients act on such files outside the sandbox",
            describer.review(Draft(shown, ChangeSource.DIRECT)),
            f"keep the change to {some_of(names, 3)}, which was put back",
        )
        operation = Operation(history.workspace_id, by, _TOOL, history.clock())
        operation.target = well_formed(some_of(names))
        approval = self._approvals.hold(operation, question, names, json.dumps(sealed), earlier_id)
        needed = hashes_of(node for step in steps for node in (step.before, step.after))
        history.blobs.keep_for_plan(needed, approval.expires_at.timestamp())
        return approval

    def _without_logins(self, node: Node) -> bytes:
        """The preview is stored as plain text, so it leaves out a password in an address."""
        return _PASSWORD.sub(rb"\1[secret]@", self.stored(node).content)

    def _joined(self, earlier: FileStep | None, step: FileStep) -> FileStep:
        """Settings that were put back one after the other are offered together."""
        if earlier is None:
            return step
        versions = map(self.stored, (step.after, earlier.before, earlier.after))
        both = with_change(step.path, *versions)
        if both is None or both.node is None:
            return step
        self._history.blobs.put_all({both.node.hash: both.content})
        return attrs.evolve(step, after=both.node)

    def _sealed(self, step: FileStep) -> tuple[str, str]:
        seal = self._history.cipher.seal_hash if step.area is Area.SECRET else str
        return step_to_json(step, seal), step.area.value

    def _steps_of(self, approval_id: str) -> list[FileStep]:
        rows = json.loads(self._approvals.held_steps(approval_id))
        return [step_from_json(s, self._history.cipher.open_hash, Area(area)) for s, area in rows]


def _reversed(step: FileStep) -> FileStep:
    return attrs.evolve(step, before=step.after, after=step.before)


def _shown(named: Iterable[str]) -> list[str]:
    return [path.replace(paths.LINKED_GIT, ".git", 1) for path in named]
