"""What callers get back: plans and changesets, with their files and diffs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from enum import StrEnum

import attrs

from jujucore.changes.diffs import quoted, unified
from jujucore.changes.journal import Status
from jujucore.changes.steps import Node, Source, Step
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.editorconfig import Charsets
from jujucore.fs.encodings import detect
from jujucore.fs.text import with_lf
from jujucore.shapes import Warnings


class Op(StrEnum):
    CREATE = "create"
    MODIFY = "modify"
    DELETE = "delete"
    MOVE = "move"
    UNCHANGED = "unchanged"


@attrs.frozen
class FileChange:
    path: str
    op: Op
    #: Of the content afterwards.
    hash: str | None
    #: Unified, or a note in parentheses that says why not. None where diffs were not asked for.
    diff: str | None
    destination: str | None = None
    type: Kind = Kind.FILE


@attrs.frozen
class Plan:
    plan_id: str
    plan_hash: str
    expires_at: datetime
    files: tuple[FileChange, ...]
    warnings: Warnings = ()


@attrs.frozen
class Changeset:
    #: None when there was nothing to change, and so nothing to record.
    changeset_id: str | None
    status: Status
    source: Source
    principal: str
    created_at: datetime
    files: tuple[FileChange, ...]
    undoes: str | None = None
    warnings: Warnings = ()


class Describer:
    """Steps as a person would put them. `load` gives a node's bytes; without it, no diffs."""

    def __init__(self, fs: WorkspaceFS, load: Callable[[Node], bytes] | None) -> None:
        self._load = load
        self._rules = fs.rules
        self._charsets = Charsets(fs)
        self._limits = fs.limits
        self._budget = fs.limits.diff_bytes

    def files(self, steps: Sequence[Step]) -> Iterator[FileChange]:
        by_path = {step.path: step for step in steps}
        moved = {step.moved_from for step in steps}
        # A folder is worth a mention only if nothing in it gets one.
        implied = {parent for step in steps for parent in paths.parents(step.path)}
        for step in sorted(steps, key=lambda step: step.path):
            is_folder = all(node.is_folder for node in (step.before, step.after) if node)
            if step.path not in moved and not (is_folder and step.path in implied):
                yield self._file(step, by_path.get(step.moved_from or ""))

    def _file(self, step: Step, source: Step | None) -> FileChange:
        old = source or step
        before, after = old.before, step.after
        op = Op.MOVE if source else Op.CREATE if not before else Op.MODIFY if after else Op.DELETE
        node = after or before
        return FileChange(
            path=old.path,
            op=op,
            hash=after.hash if after and after.hash else None,
            diff=self._diff(old.path, step, _with_content(before), _with_content(after)),
            destination=step.path if source else None,
            type=node.kind if node else Kind.FILE,
        )

    def _diff(
        self, old_path: str, step: Step, before: Node | None, after: Node | None
    ) -> str | None:
        if self._load is None:
            return None
        if not (self._rules.allows(old_path) and self._rules.allows(step.path)):
            return "(not shown: the path is secret or protected)\n"
        note = ""
        if before and after and before.meta and after.meta and before.meta.mode != after.meta.mode:
            note = f"(mode {before.meta.mode:o} becomes {after.meta.mode:o})\n"
        elif after and after.executable:
            note = "(executable)\n"
        sizes = [node.size if node else 0 for node in (before, after)]
        if (before and before.hash) == (after and after.hash):
            return note
        summary = f"{quoted(step.path)}, {sizes[0]:,} to {sizes[1]:,} bytes"
        if self._budget <= 0 or max(sizes) > self._limits.file_bytes:
            return f"{note}(not shown, past the limit diffBytes: {summary})\n"
        try:
            texts = self._text(old_path, step, before), self._text(step.path, step, after)
        except JujuError as error:
            if error.code not in (ErrorCode.UNSUPPORTED_ENCODING, ErrorCode.STORE_ERROR):
                raise
            why = "no longer stored" if error.code is ErrorCode.STORE_ERROR else "binary"
            return f"{note}({why}: {summary})\n"
        diff = unified(*texts, old_path if before else None, step.path if after else None)
        self._budget -= len(diff)
        if self._budget < 0:
            return f"{note}(not shown, past the limit diffBytes: {summary})\n"
        if before and after and not diff:
            return f"{note}(only the encoding or the line endings differ: {summary})\n"
        return note + diff

    def _text(self, path: str, step: Step, node: Node | None) -> str:
        if node is None or self._load is None:
            return ""
        raw, form = self._load(node), None
        if step.encoding:
            with suppress(JujuError):
                form = detect(path, lambda: [raw], named=step.encoding)
        form = form or detect(path, lambda: [raw], configured=self._charsets.of(path))
        return with_lf("".join(form.decoded([raw])))


def _with_content(node: Node | None) -> Node | None:
    return None if node is None or node.is_folder else node


def review_text(files: Iterable[FileChange], warnings: Iterable[str] = ()) -> str:
    """All that a person needs to judge a change."""
    parts = [f"warning: {warning}\n" for warning in warnings]
    for file in files:
        arrow = f" -> {quoted(file.destination)}" if file.destination else ""
        kind = "" if file.type is Kind.FILE else f" ({file.type})"
        parts.append(f"{file.op} {quoted(file.path)}{arrow}{kind}\n{file.diff or ''}")
    return "".join(parts)
