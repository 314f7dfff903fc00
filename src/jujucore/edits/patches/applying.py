"""Carrying out a patch's sections on an overlay."""

from itertools import groupby

import attrs

from jujucore.edits.operations import Write
from jujucore.edits.overlay import Lifted, Overlay
from jujucore.edits.patches import begin_patch, names, unified
from jujucore.edits.patches.hunks import edits_for
from jujucore.edits.patches.model import Section, bare, cut_off, failed, in_no_hunk, is_id_of
from jujucore.errors import JujuError
from jujucore.fs import Kind, paths
from jujucore.text.encodings import UTF8
from jujucore.text.lines import lines_of, with_lf
from jujucore.text.splicing import Document, Edit


def apply_patch(overlay: Overlay, text: str) -> None:
    sections = _parse(overlay, text)
    overlay.fs.limits.check("changeset_files", len(sections), "The number of files in the patch")
    for _, group in groupby(sections, key=lambda section: section.commit):
        patcher, together = _Patcher(overlay), list(group)
        # Git lists files by name and means them all at once, so what leaves goes first.
        early = [patcher.take_early(section) if section.is_git else None for section in together]
        for section, taken in zip(together, early, strict=True):
            patcher.apply(section, taken, is_last=section is sections[-1])


def _parse(overlay: Overlay, text: str) -> list[Section]:
    text = text.removeprefix("\ufeff")
    if text.count("\r\n") == text.count("\n"):
        # Even its headers end so, which says nothing about the files.
        text = with_lf(text)
    lines = lines_of(text)
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n"
    starts = ("--- ", "diff --git ", begin_patch.BEGIN)
    first = next((line for line in lines if line.lstrip().startswith(starts)), "")
    lines = _unindented(lines, first)
    if first.lstrip().startswith(begin_patch.BEGIN):
        sections = begin_patch.parse([bare(line) for line in lines])
    elif stray := next(filter(begin_patch.HEADER.match, lines), None):
        raise failed(f"`{stray.strip()[:200]}` needs a `{begin_patch.BEGIN}` line before it.")
    else:
        sections = unified.parse(lines, overlay.warnings)
        names.settle_names(sections, lambda path: _exists(overlay, path))
    if not sections:
        raise failed(
            "There is no change to a file in the patch.",
            "Send a diff with `---`, `+++` and `@@` lines, or the `*** Begin Patch` format.",
        )
    for section in sections:
        is_idle = section.old_path == section.new_path and section.executable is None
        if is_idle and not any(hunk.changes for hunk in section.hunks):
            raise failed(
                f"The patch names {section.name}, but has no change to it.", path=section.name
            )
    return sections


def _unindented(lines: list[str], first_header: str) -> list[str]:
    """Remove the indentation of a whole patch, as in an item of a list or a string in code."""
    indent = first_header[: len(first_header) - len(first_header.lstrip())]
    marked = ("+", "-", "@@", "*** ", "diff --git ")
    if not indent or any(line.startswith(marked) and line[1:2] != " " for line in lines):
        return lines
    return [
        line.removeprefix(indent) if line.startswith(indent) else line.lstrip(" ") for line in lines
    ]


def _exists(overlay: Overlay, typed: str) -> bool:
    try:
        at = overlay.fs.locate(overlay.relative(typed), follow=False)
        return overlay.node(at.path) is not None
    except JujuError:
        return False


@attrs.frozen
class _Taken:
    """A section's old file: lifted for a rename, read for a copy, or just gone."""

    path: str
    lifted: Lifted | None = None
    copy: bytes | None = None
    executable: bool = False


class _Patcher:
    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay
        self._spoken_for: set[str] = set()

    def take_early(self, section: Section) -> _Taken | None:
        """Take a section's old file now, unless an earlier section has named it."""
        old, is_in_place = section.old_path, section.old_path == section.new_path
        if old is None:
            return None
        is_free = section.is_copy or old not in self._spoken_for
        if not section.is_copy:
            self._spoken_for.add(old)
        is_due = is_free and not is_in_place and _exists(self._overlay, old)
        return self._take(section) if is_due else None

    def apply(self, section: Section, taken: _Taken | None, *, is_last: bool) -> None:
        if section.old_path is None or self._is_new_in_all_but_name(section):
            path = self._create(section)
        elif section.old_path == section.new_path:
            path = self._edit(self._overlay.locate(section.old_path), section, is_last)
        else:
            taken = taken or self._take(section)
            if section.new_path is None:
                return
            path = self._edit(self._put_down(section.new_path, taken), section, is_last)
        if section.executable is not None:
            self._set_executable(path, section.executable)

    def _is_new_in_all_but_name(self, section: Section) -> bool:
        """Whether it is `@@ -0,0` under a header that should have said /dev/null."""
        is_all_new = [(hunk.start, hunk.old) for hunk in section.hunks] == [(0, [])]
        is_in_place = section.old_path == section.new_path
        return is_all_new and is_in_place and not _exists(self._overlay, section.name)

    def _create(self, section: Section) -> str:
        path = self._overlay.locate(section.name)
        self._overlay.check_free(path, "To change it, patch it as a file that exists.")
        lines = [line for hunk in section.hunks for line in hunk.lines]
        if any(line.mark != "+" and bare(line.text) for line in lines):
            raise failed(f"{path} is new, so each of its lines must begin with `+`.", path=path)
        # Git's lines are the file's own bytes, whatever encoding the project declares.
        encoding = UTF8.encoding if section.old_blob else None
        write = Write(path, "".join(line.text for line in lines), encoding=encoding)
        self._overlay.write(path, self._overlay.editor.create(path, write))
        return path

    def _take(self, section: Section) -> _Taken:
        assert section.old_path is not None
        overlay = self._overlay
        path = overlay.locate(section.old_path, write=not section.is_copy, follow=section.is_copy)
        node = overlay.existing_file(path)
        if section.is_copy:
            return _Taken(path, copy=overlay.read(path), executable=node.is_executable)
        if section.new_path is None and (section.hunks or is_id_of(section.old_blob, b"")):
            shown = overlay.locate(path, write=False) if node.kind is Kind.SYMLINK else path
            document, edits = self._edits(shown, section)
            if document.edited(edits) != document.form.bom:
                problem = f"{path} is to be deleted, but holds lines that the patch does not show."
                raise failed(problem, "Read it again, or use delete_path.", path=path)
        if section.new_path is None:
            overlay.check_keeps_edits(path)
        elif node.kind is Kind.SYMLINK and (section.hunks or section.executable is not None):
            problem = f"{path} is a link, which cannot be renamed and changed at once."
            raise failed(problem, "Change it first, then use move_path.", path=path)
        taken = _Taken(path, overlay.lift(path))
        # Git knows no empty folders.
        for folder in paths.parents(path) if section.is_git else ():
            if folder == paths.ROOT or overlay.held_by(folder):
                break
            overlay.lift(folder)
        return taken

    def _put_down(self, typed: str, taken: _Taken) -> str:
        path = self._overlay.locate_destination(typed, taken.path)
        self._overlay.check_free(path)
        if taken.lifted:
            self._overlay.put_down(path, taken.lifted)
        else:
            self._overlay.write(path, taken.copy or b"")
            self._set_executable(path, taken.executable)
        return path

    def _edit(self, path: str, section: Section, is_last: bool) -> str:
        if section.hunks:
            new = self._overlay.editor.splice(*self._edits(path, section))
            # Only git's ids show a cut that falls between two hunks.
            is_gits = is_last and is_id_of(section.old_blob, self._overlay.read(path))
            if is_gits and section.new_blob.strip("0") and not is_id_of(section.new_blob, new):
                sign = f"{path} does not match the hash in its `index` line after patching"
                raise cut_off(sign, "leave that line out")
            self._overlay.write(path, new)
        return path

    def _edits(self, path: str, section: Section) -> tuple[Document, list[Edit]]:
        raw = self._overlay.read(path)
        document, is_exact = self._overlay.editor.open(path, raw), is_id_of(section.old_blob, raw)
        # To git a BOM is part of the first line.
        shows_bom = any(hunk.old[0].startswith("\ufeff") for hunk in section.hunks if hunk.old)
        if (is_exact or shows_bom) and document.form.encoding == UTF8.encoding:
            document = Document(path, raw, UTF8)
        if section.prose:
            known = {line.rstrip() for line in lines_of(document.content)}
            if removal := next(
                (line for line in section.prose if line[1:].rstrip() in known), None
            ):
                raise in_no_hunk(path, removal)
        overlay = self._overlay
        edits, warnings = edits_for(
            document, section.hunks, is_exact=is_exact, deadline=overlay.deadline
        )
        overlay.warnings += warnings
        return (document, edits)

    def _set_executable(self, path: str, executable: bool) -> None:
        self._overlay.put(path, self._overlay.existing_file(path).with_executable(executable))
