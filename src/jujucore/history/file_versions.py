"""The two texts of a changed file, as a person reviews them."""

import attrs

from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import Kind, WorkspaceFS
from jujucore.history.own_changes import OwnChanges
from jujucore.messages import size_in_words
from jujucore.text.encodings import TextForm, form_of
from jujucore.text.lines import with_lf


@attrs.frozen
class Versions:
    old: str = ""
    new: str = ""
    #: What the lines do not tell, or why there are none.
    notes: tuple[str, ...] = ()


class _NoText(Exception):
    """Its message says why a version cannot be shown."""


class FileVersions:
    """Its caller has made sure that the file is no secret."""

    def __init__(self, fs: WorkspaceFS, changes: OwnChanges) -> None:
        self._limits = fs.limits
        self._charsets = Charsets(fs)
        self._changes = changes

    def of(self, step: FileStep) -> Versions:
        """Return the texts before and after one of the changes' steps."""
        path, before, after = step.path, step.before, step.after
        notes = _notes(before, after)
        if same_content(before, after):
            return Versions(notes=tuple(notes))
        try:
            (old, was), (new, becomes) = self._text(path, before), self._text(path, after)
        except _NoText as reason:
            return Versions(notes=(*notes, str(reason)))
        if was and becomes and was != becomes and (old == new or not (old + new).isascii()):
            notes.append(f"The encoding changes from {_name(was)} to {_name(becomes)}.")
        if path in self._changes.mixed:
            notes.append("This also shows what somebody else changed here during the turn.")
        if all(text.count("\r\n") == text.count("\n") for text in (old, new)):
            old, new = with_lf(old), with_lf(new)
        elif old != new and with_lf(old) == with_lf(new):
            return Versions(notes=(*notes, "Only the line endings differ."))
        return Versions(old, new, tuple(notes))

    def _text(self, path: str, node: Node | None) -> tuple[str, TextForm | None]:
        if node is None or node.kind not in (Kind.FILE, Kind.SYMLINK):
            return "", None
        if node.is_known_by_stat or node.size > self._limits.file_bytes:
            raise _NoText(f"At {size_in_words(node.size)} it is too large to show.")
        try:
            raw = self._changes.read(node.hash)
        except JujuError as error:
            if error.code is not ErrorCode.STORE_ERROR:
                raise
            raise _NoText("Its contents are no longer stored.") from None
        if node.kind is Kind.SYMLINK:
            return f"{raw.decode(errors='replace')}\n", None
        try:
            form = form_of(path, raw, configured=self._charsets.of(path))
            return form.decode(raw), form
        except JujuError:
            raise _NoText(f"It is a binary file of {size_in_words(node.size)}.") from None


def _notes(before: Node | None, after: Node | None) -> list[str]:
    notes = []
    if before and after and before.kind is not after.kind:
        notes.append(f"It was a {before.kind}, and is now a {after.kind}.")
    elif (node := after or before) and node.kind is not Kind.FILE:
        notes.append(f"It is a {node.kind}.")
    if before and after and before.meta and after.meta and before.meta.mode != after.meta.mode:
        notes.append(f"The mode changes from {before.meta.mode:o} to {after.meta.mode:o}.")
    elif after and not before and after.kind is Kind.FILE and after.is_executable:
        notes.append("It is executable.")
    return notes


def _name(form: TextForm) -> str:
    return f"{form.encoding} with a BOM" if form.bom else form.encoding
