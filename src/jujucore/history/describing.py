"""Steps as a person would put them: files, what happens to each, and diffs."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Final

from jujucore.edits import Draft
from jujucore.edits.steps import FileStep, Node
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.history.results import FileChange, Op
from jujucore.messages import size_in_words
from jujucore.text.diffs import quoted, unified
from jujucore.text.encodings import TextForm, form_of
from jujucore.text.lines import with_lf
from jujucore.tree.areas import Area

WITHHELD: Final = "(not shown: the path is secret or protected)\n"

_PRINTABLE_RUN: Final = re.compile(rb"[\t -~]{2,}")
_ASCII: Final = bytes(range(0x20, 0x7F))


class Describer:
    """Turns steps into results. `load` gives a node's bytes; without it there are no diffs."""

    def __init__(
        self, fs: WorkspaceFS, load: Callable[[Node], bytes] | None, *, shows_git: bool = False
    ) -> None:
        self._load = load
        self._shows_git = shows_git
        self._rules = fs.rules
        self._charsets = Charsets(fs)
        self._limits = fs.limits
        self._budget = fs.limits.diff_bytes
        self._is_review = False
        self._cut = 0

    def files(self, steps: Sequence[FileStep]) -> Iterator[FileChange]:
        by_path = {step.path: step for step in steps}
        moved = {step.moved_from for step in steps}
        # A folder is worth a mention only if nothing in it gets one.
        implied = {parent for step in steps for parent in paths.parents(step.path)}
        for step in sorted(steps, key=lambda step: step.path):
            is_folder = all(node.is_folder for node in (step.before, step.after) if node)
            if step.path not in moved and not (is_folder and step.path in implied):
                yield self._file(step, by_path.get(step.moved_from or ""))

    def review(self, draft: Draft) -> str:
        """Show all that a person needs to judge a change, whatever its author does to hide it."""
        self._is_review = True
        parts = []
        for file in self.files(draft.steps):
            arrow = f" -> {quoted(file.destination)}" if file.destination else ""
            kind = "" if file.type is Kind.FILE else f" ({file.type})"
            parts.append(f"{file.op} {quoted(file.path)}{arrow}{kind}\n{file.diff or ''}")
        # Last, since the end is what a terminal leaves in sight.
        warnings = list(draft.warnings)
        if self._cut:
            warnings.append("NOT ALL OF THIS CHANGE IS SHOWN.")
        return "".join(parts + [f"warning: {warning}\n" for warning in warnings])

    def _file(self, step: FileStep, source: FileStep | None) -> FileChange:
        old = source or step
        before, after = old.before, step.after
        op = Op.MOVE if source else Op.CREATE if not before else Op.MODIFY if after else Op.DELETE
        node = after or before
        is_open = step.area is not Area.SECRET and all(
            map(self._rules.allows, {old.path, step.path})
        )
        is_open |= self._shows_git and step.area is Area.GIT
        diff = None
        if self._load:
            contents = [None if not each or each.is_folder else each for each in (before, after)]
            diff = self._diff(old.path, step, *contents) if is_open else WITHHELD
        return FileChange(
            path=old.path,
            op=op,
            hash=after.hash if is_open and after and after.is_hashed else None,
            diff=diff,
            destination=step.path if source else None,
            type=node.kind if node else Kind.FILE,
        )

    def _diff(self, old_path: str, step: FileStep, before: Node | None, after: Node | None) -> str:
        assert self._load
        note = _mode_note(before, after)
        if (before and before.hash) == (after and after.hash):
            return note
        sizes = [node.size if node else 0 for node in (before, after)]
        summary = f"{quoted(step.path)}, {size_in_words(sizes[0])} to {size_in_words(sizes[1])}"
        diff = ""
        if self._budget > 0 and max(sizes) <= self._limits.file_bytes:
            try:
                old, new = (self._load(node) if node else None for node in (before, after))
            except JujuError as error:
                if error.code is not ErrorCode.STORE_ERROR:
                    raise
                return f"{note}(no longer stored: {summary})\n"
            diff = self._compared(old_path, step, old, new, summary)
            room, self._budget = self._budget, self._budget - len(diff)
            if self._budget >= 0:
                return note + diff
            diff = diff[: diff.rfind("\n", 0, room) + 1]
        self._cut += 1
        return (
            f"{note}{diff}({'the rest is ' if diff else ''}past the limit diffBytes: {summary})\n"
        )

    def _compared(
        self, old_path: str, step: FileStep, old: bytes | None, new: bytes | None, summary: str
    ) -> str:
        labels = (None if old is None else old_path, None if new is None else step.path)
        old, new = old or b"", new or b""
        was, becomes = self._form(old_path, old, step), self._form(step.path, new, step)
        diff = f"(binary: {summary})\n"
        if was and becomes:
            diff = unified(_text(was, old), _text(becomes, new), *labels)
            if old and new and was != becomes and not (old.isascii() and new.isascii()):
                diff = f"(encoding {_name(was)} becomes {_name(becomes)})\n{diff}"
            elif not diff and all(labels):
                diff = f"(only the line endings differ: {summary})\n"
        if self._is_review and new and not (was and becomes and _shows_ascii(becomes)):
            # A shell reads on past a NUL, and knows of no encoding.
            plain = unified(_printable(old), _printable(new), *labels)
            diff += "" if plain in diff else f"(what is legible in its bytes:)\n{plain}"
        return diff

    def _form(self, path: str, raw: bytes, step: FileStep) -> TextForm | None:
        """Find the encoding. The one that the caller named counts if the bytes do not tell."""
        form = None
        with suppress(JujuError):
            form = form_of(path, raw, configured=self._charsets.of(path))
        if step.encoding and (form is None or form.guessed):
            with suppress(JujuError):
                form = form_of(path, raw, named=step.encoding)
        return form


def _mode_note(before: Node | None, after: Node | None) -> str:
    if before and after and before.meta and after.meta and before.meta.mode != after.meta.mode:
        return f"(mode {before.meta.mode:o} becomes {after.meta.mode:o})\n"
    return "(executable)\n" if after and after.executable else ""


def _text(form: TextForm, raw: bytes) -> str:
    return with_lf(form.decode(raw))


def _name(form: TextForm) -> str:
    if form.guessed:
        return "unknown"
    return f"{form.encoding} with BOM" if form.bom else form.encoding


def _shows_ascii(form: TextForm) -> bool:
    return _ASCII.decode(form.encoding, "replace") == _ASCII.decode()


def _printable(raw: bytes) -> str:
    """Find the runs of legible characters. A shell drops NULs, so these do not end a run."""
    return "".join(f"{run.decode()}\n" for run in _PRINTABLE_RUN.findall(raw.replace(b"\0", b"")))
