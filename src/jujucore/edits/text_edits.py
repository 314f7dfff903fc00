"""From a file's bytes and an operation on its text to its new bytes."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Final

from jujucore.config import Limits
from jujucore.edits.line_endings import HOW_TO_CONVERT, conversions
from jujucore.edits.masks import offsets_behind_masks, unmasked
from jujucore.edits.operations import ReplaceExact, Write
from jujucore.errors import ErrorCode, JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.messages import clipped, counted, some_of
from jujucore.secrets import MASK, masked
from jujucore.secrets.masking import MaskedView
from jujucore.text.encodings import UTF8, TextForm, declared_in, form_of, named_form
from jujucore.text.lines import Eol, LineEnding, lines_of, with_lf
from jujucore.text.nearest import nearest
from jujucore.text.notebooks import Notebook, is_notebook
from jujucore.text.splicing import Document, Edit

_MOST_LINES_NAMED: Final = 50
_PLACEHOLDER: Final = re.compile(
    r"^[ \t]*+(?:#|//|/\*|\{/\*|<!--|--|;)[^\n]{0,60}?(?:"
    r"(?:\.\.\.|…)[^\n]{0,40}?\b(?:remaining|rest|existing|previous|same|unchanged|other|before)\b"
    r"|\b(?:rest of|remaining|existing|previous|other) [\w ]{0,30}?"
    r"(?:\.\.\.|…|\b(?:unchanged|the same|as before|here|omitted)\b)"
    r")[^\n]{0,80}",
    re.IGNORECASE | re.MULTILINE,
)


class TextEditor:
    """Works out a file's new bytes, and writes nothing. It gathers notes in `warnings`."""

    def __init__(self, charsets: Charsets, limits: Limits, warnings: list[str]) -> None:
        self._charsets = charsets
        self._limits = limits
        self._warnings = warnings

    def open(self, path: str, raw: bytes, encoding: str | None = None) -> Document:
        form = form_of(path, raw, named=encoding, configured=self._charsets.of(path))
        return Document(path, raw, form)

    def is_text(self, path: str, raw: bytes) -> bool:
        return self.open_if_text(path, raw, None) is not None

    def create(self, path: str, operation: Write) -> bytes:
        content = operation.content
        if operation.encoding is not None:
            form = named_form(operation.encoding)
        else:
            form = _declared(path, content) or named_form(self._charsets.of(path) or UTF8.encoding)
        return self._encoded(path, content, form)

    def overwrite(self, path: str, raw: bytes, operation: Write) -> bytes:
        if not raw:
            return self.create(path, operation)
        document = self.open_if_text(path, raw, operation.encoding)
        if document is None:
            self._warnings.append(f"{path} was binary, and is now text.")
            return self.create(path, operation)
        form, content = document.form, operation.content
        content = content.removeprefix("\ufeff") if form.bom else content
        self._check_no_placeholder(path, document.content, content)
        wanted = self._form_to_write(document, content, operation.encoding)
        if "\n" not in document.content:
            return self._encoded(path, content, wanted)
        if wanted != form:
            ending = "\r\n" if document.eol is Eol.CRLF else "\n"
            return self._encoded(path, with_lf(content).replace("\n", ending), wanted)
        self._check_guess(document, content)
        if (
            not operation.eol
            and content != document.source
            and with_lf(content) == document.content
        ):
            self._warnings.append(f"{path} keeps its line endings. `eol` changes them.")
        if content == document.content:
            return raw
        return self.splice(document, [Edit(0, len(document.content), _as_read(document, content))])

    def replace(
        self, path: str, raw: bytes, operation: ReplaceExact, view: Callable[[], MaskedView]
    ) -> bytes:
        if operation.expected_count < 1:
            raise JujuError(ErrorCode.INVALID_INPUT, "`expectedCount` must be at least 1.")
        document = self.open(path, raw, operation.encoding)
        self._check_guess(document, operation.find + operation.replace)
        if operation.cell is not None:
            return self.splice(document, self._in_cell(document, operation.cell, operation, view))
        try:
            return self.splice(document, self._replacements(document, path, operation, view))
        except JujuError as error:
            if is_notebook(path) and error.detail.get("found") == 0:
                error.recovery = "This is a notebook's JSON. To edit a cell's source, give `cell`."
            raise

    def with_ending(self, path: str, raw: bytes, ending: LineEnding, encoding: str | None) -> bytes:
        document = self.open(path, raw, encoding)
        return self.splice(document, conversions(document, ending))

    def splice(self, document: Document, edits: list[Edit]) -> bytes:
        result = document.edited(edits)
        self._warnings += document.form.warnings(document.path)
        self._check_size(document.path, len(result))
        self._warn_if_misread(document.path, result, document.form)
        return result

    def open_if_text(self, path: str, raw: bytes, encoding: str | None) -> Document | None:
        """Open the bytes as text if they are. They need not fit the encoding that is named."""
        detected = None
        with suppress(JujuError):
            detected = self.open(path, raw)
        if encoding is not None and not (detected and detected.form.is_settled(raw)):
            with suppress(JujuError):
                return self.open(path, raw, encoding)
        return detected

    def _replacements(
        self,
        document: Document,
        place: str,
        operation: ReplaceExact,
        view: Callable[[], MaskedView],
    ) -> list[Edit]:
        if not operation.find:
            recovery = "To add text, replace a neighbouring line with itself and the addition."
            raise JujuError(ErrorCode.INVALID_INPUT, "`find` is empty.", recovery=recovery)
        path, content = document.path, document.content
        find, replace = with_lf(operation.find), with_lf(operation.replace)
        # Texts that differ in nothing but their line endings can only be meant to change those.
        verbatim = find == replace and operation.find != operation.replace
        if find not in content and operation.find in content:
            # The file has CR CR LF, which a read shows as CR LF.
            find, replace, verbatim = operation.find, operation.replace, False
        # A caller that was shown masks copies them into `find`, and a miss must not quote a secret.
        spans = [] if find in content else view().spans(content, path)
        starts = _occurrences(place, masked(content, spans), find, operation.expected_count)
        self._check_size(path, document.size + len(starts) * (len(replace) - len(find)))
        self._check_no_placeholder(place, find, replace)
        real, text = offsets_behind_masks(spans), operation.replace if verbatim else replace
        return [Edit(real(at), real(at + len(find)), text, verbatim) for at in starts]

    def _in_cell(
        self,
        document: Document,
        name: str | int,
        operation: ReplaceExact,
        view: Callable[[], MaskedView],
    ) -> list[Edit]:
        path = document.path
        if not is_notebook(path):
            message = f"{path} is not a notebook, so it has no cells."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Leave `cell` out.")
        notebook = Notebook(path, document.content)
        cell = notebook.cell(name)
        if not (cell.source or operation.find):
            return notebook.edits(cell, with_lf(operation.replace))
        old = Document(path, cell.source.encode(), UTF8)
        new = old.edited(self._replacements(old, f"cell {cell.number} of {path}", operation, view))
        if MASK in new:
            # JSON's escapes can hide from the whole file's check a secret that the cell shows.
            new = unmasked(view(), old, Document(path, new, UTF8), self._warnings)
        return notebook.edits(cell, new.decode())

    def _form_to_write(self, old: Document, content: str, encoding: str | None) -> TextForm:
        if encoding is not None:
            form = named_form(encoding, old.form.bom)
            return form if form.bom or form == old.form else named_form(encoding)
        declared = None if old.form.bom else _declared(old.path, content)
        changes_declaration = declared is not None and declared != _declared(old.path, old.content)
        return declared if declared and changes_declaration else old.form

    def _encoded(self, path: str, content: str, form: TextForm) -> bytes:
        text = content.removeprefix("\ufeff") if form.bom else content
        result = form.bom + form.encode(text, path)
        self._check_size(path, len(result))
        self._warn_if_misread(path, result, form)
        return result

    def _warn_if_misread(self, path: str, result: bytes, form: TextForm) -> None:
        if form.guessed or (form.encoding == UTF8.encoding and b"\0" not in result):
            return
        try:
            detected = form_of(path, result, configured=self._charsets.of(path))
        except JujuError:
            self._warnings.append(f"{path} now counts as binary, and cannot be read as it is.")
        else:
            if detected.encoding != form.encoding and not result.isascii():
                self._warnings.append(f"{path} is in {form.encoding}, but nothing in it says so.")

    def _check_guess(self, document: Document, text: str) -> None:
        if document.form.guessed:
            document.form.encode(text, document.path)

    def _check_size(self, path: str, size: int) -> None:
        self._limits.check("file_bytes", size, f"The new size of {path}", ErrorCode.FILE_TOO_LARGE)

    def _check_no_placeholder(self, path: str, old: str, new: str) -> None:
        lost = old.count("\n") - new.count("\n")
        for found in _PLACEHOLDER.finditer(new) if lost > 0 else ():
            if found[0].strip() not in old:
                raise JujuError(
                    ErrorCode.INVALID_INPUT,
                    f"{path} would lose {counted(lost, 'line')} and gain what looks like a"
                    f" placeholder for them, {clipped(found[0].strip())!r}. Nothing was written.",
                    recovery="Send the code that it stands for, or edit only the lines that"
                    " change. If the comment is meant, add it by an edit of its own.",
                )
        if lost >= 100 and new.count("\n") * 5 < lost:
            self._warnings.append(f"{path} loses {counted(lost, 'line')}, most of what was there.")


def _as_read(document: Document, content: str) -> str:
    """Turn CRLF into LF, except in lines that end in CR CR LF, which a read shows as CRLF."""
    if "\r\n" not in document.content:
        return with_lf(content)
    known = set(lines_of(document.content))
    return "".join(line if line in known else with_lf(line) for line in lines_of(content))


def _declared(path: str, content: str) -> TextForm | None:
    return declared_in(path, content[:1000].encode("ascii", "replace"))


def _occurrences(path: str, content: str, find: str, expected: int) -> list[int]:
    apart = content.count(find)
    starts = list(_starts(content, find, max(expected + 1, _MOST_LINES_NAMED)))
    if apart == expected == len(starts):
        return starts
    found = max(apart, len(starts))
    detail: dict[str, object] = {"found": found, "expected": expected}
    if not found:
        near = nearest(content, find)
        if near:
            detail["nearest"] = {"line": near.line, "difference": near.difference}
        message = f"The text does not occur in {path}. {near or 'Nothing is close to it.'}"
        recovery = "Copy the text exactly as the file has it now."
        recovery += f" {HOW_TO_CONVERT}" if "\r" in find else ""
        raise JujuError(ErrorCode.AMBIGUOUS_EDIT, message, recovery=recovery, detail=detail)
    detail["lines"] = lines = [content.count("\n", 0, at) + 1 for at in starts[:_MOST_LINES_NAMED]]
    overlaps = len(starts) > apart
    problem = "overlapping itself" if overlaps else f"not {expected}"
    recovery = "Add the lines around it until it is unique"
    raise JujuError(
        ErrorCode.AMBIGUOUS_EDIT,
        f"The text occurs {counted(found, 'time')} in {path}, {problem}"
        f" (lines: {some_of(lines, 20)}).",
        recovery=f"{recovery}." if overlaps else f"{recovery}, or set expectedCount to {found}.",
        detail=detail,
    )


def _starts(content: str, find: str, most: int) -> Iterator[int]:
    """Find where the text occurs, counting occurrences that overlap."""
    at = -1
    while most and (at := content.find(find, at + 1)) >= 0:
        yield at
        most -= 1
