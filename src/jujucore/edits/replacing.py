"""One replacement across many files. Each budget is checked before any text is expanded."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from typing import Final

from jujucore.edits.escaped_breaks import check_no_string_is_broken, with_breaks_marked
from jujucore.edits.line_endings import HOW_TO_CONVERT, conversions, ending_meant
from jujucore.edits.masks import cuts_a_secret
from jujucore.edits.operations import ReplaceInFiles
from jujucore.edits.overlay import Overlay
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files, Query
from jujucore.files.candidates import PathFilter
from jujucore.files.patterns import compile_regex, timed_out
from jujucore.fs import Kind, paths
from jujucore.fs.dependencies import is_in_a_package, refused_write
from jujucore.messages import counted, some_of
from jujucore.text.lines import with_lf
from jujucore.text.splicing import Document, Edit
from jujucore.tree import TreeEntry

_REFERENCE: Final = re.compile(r"\\(?:[1-9]|g<)")
_FILE_END: Final = re.compile(r"(?<!\\)(?:\\\\)*\\[AZz]")
_CARRIAGE_RETURN: Final = re.compile(r"\r|\\r")
_MEGABYTE: Final = 1024 * 1024


def replace_in_files(overlay: Overlay, files: Files, operation: ReplaceInFiles) -> None:
    if not operation.find:
        raise JujuError(ErrorCode.INVALID_INPUT, "`find` is empty.")
    replacer = _Replacer(overlay, operation)
    counts, in_secrets, view = {}, [], cache(files.masked_view)
    for path in _candidates(overlay, files, operation, in_any=bool(replacer.ending)):
        raw = overlay.read(path)
        document = overlay.editor.open_if_text(path, raw, operation.encoding)
        document = document or overlay.editor.open(path, raw)
        matches = replacer.edits(document)
        spans = view().spans(document.content, path) if matches and not replacer.ending else []
        if edits := [edit for edit in matches if not cuts_a_secret(edit, spans)]:
            overlay.write(path, overlay.editor.splice(document, edits), operation.encoding)
            counts[path] = len(edits)
        if len(edits) < len(matches):
            in_secrets.append(path)
    if in_secrets:
        overlay.warnings.append(
            f"Matches inside a secret were left alone in: {some_of(in_secrets)}."
        )
    found, expected = sum(counts.values()), operation.expected_count
    if not found or expected not in (None, found):
        places = some_of([f"{path} ({count})" for path, count in counts.items()], 20)
        problem = f"{counted(found, 'time')}, not {expected}: {places}" if found else "nowhere"
        recovery = "See the matches with search_code, then correct `find`, `path` or `glob`."
        if not (found or replacer.ending) and _CARRIAGE_RETURN.search(operation.find):
            recovery = f"A line's CRLF is matched as LF. {HOW_TO_CONVERT}"
        raise JujuError(
            ErrorCode.AMBIGUOUS_EDIT,
            " ".join([f"The text occurs {problem}.", *overlay.warnings[:3]]),
            recovery=recovery,
            detail={"found": found, "expected": expected},
        )


def _candidates(
    overlay: Overlay, files: Files, operation: ReplaceInFiles, *, in_any: bool
) -> list[str]:
    """The visible text files that match on disk, and those that earlier operations wrote."""
    top = overlay.locate(operation.path, write=False)
    # A search knows only lines, and a file's very end is in none. Any text file may have that.
    has_ends = operation.regex and _FILE_END.search(operation.find)
    query = Query(
        "^" if has_ends or in_any else operation.find,
        operation.regex or in_any,
        glob=operation.glob,
        files_only=True,
        include_ignored=operation.include_ignored,
        encoding=operation.encoding,
        whole=True,
    )
    found = set()
    if overlay.on_disk(top) or not overlay.node(top):
        scan = files.scan_search(query, top)
        with closing(scan.steps):
            for position, match in scan.steps:
                _check_time(overlay)
                path = match.path if match else position.key  # A link's match is in its target.
                stat = overlay.cursor.peek(path) if match and is_in_a_package(path) else None
                if stat and stat.links > 1:
                    raise refused_write(path)
                is_due = match or (has_ends and (stat := overlay.fs.peek(path)) and not stat.size)
                if is_due and (node := overlay.node(path)) and node.kind is Kind.FILE:
                    found.add(path)
                    what = "The number of matching files"
                    overlay.fs.limits.check("changeset_files", len(found), what)
        overlay.warnings += scan.warnings()
    glob = operation.glob and PathFilter(overlay.fs, top, operation.glob, any_depth=True)
    for path in overlay.written_files():
        is_wanted = not glob or glob.accepts(TreeEntry(path, Kind.FILE))
        if (
            paths.is_within(path, top)
            and is_wanted
            and overlay.editor.is_text(path, overlay.read(path))
        ):
            found.add(path)
    rules = overlay.fs.rules
    if top in found:
        rules.check(top, write=True)
    if closed := sorted(path for path in found if not rules.allows(path, write=True)):
        overlay.warnings.append(
            f"These files are protected, and were left alone: {some_of(closed)}."
        )
    return sorted(found.difference(closed))


class _Replacer:
    def __init__(self, overlay: Overlay, operation: ReplaceInFiles) -> None:
        self._overlay = overlay
        self._limits = overlay.fs.limits
        self._find, self._replace = with_lf(operation.find), with_lf(operation.replace)
        self._limits.check("query_length", len(self._find), "The length of `find`")
        self._regex = compile_regex(self._find) if operation.regex else None
        self._references = len(_REFERENCE.findall(self._replace))
        self._marked = with_breaks_marked(self._replace)
        #: The line ending to give all lines, if that is what the replacement means.
        self.ending = ending_meant(operation.find, operation.replace, regex=operation.regex)
        self._removes_any_cr = bool(self.ending) and operation.find in ("\r", r"\r")
        self._count = 0
        dollars = re.findall(r"(?<!\$)\$\{?([1-9])(?!\d)", self._replace)
        if (
            self._regex
            and not self._references
            and any(int(n) <= self._regex.groups for n in dollars)
        ):
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                f"`replace` has ${dollars[0]}, which would be written as it is.",
                recovery=r"Write a group as \1 or \g<name>, and a dollar sign as \x24.",
            )

    def edits(self, document: Document) -> list[Edit]:
        _check_time(self._overlay)
        if self.ending:
            lone = re.finditer("\r", document.content) if self._removes_any_cr else ()
            removals = (Edit(*found.span(), "") for found in lone)
            return sorted([*conversions(document, self.ending), *removals])
        if self._regex is None:
            content, length = document.content, len(self._find)
            count = content.count(self._find)
            self._check(document, count, count * (len(self._replace) - length))
            found = re.finditer(re.escape(self._find), content)
            edits = [Edit(match.start(), match.end(), self._replace) for match in found]
        else:
            # `(?r)` finds them backwards.
            edits = sorted(self._expanded(document, self._replace))
            if edits and self._marked:
                check_no_string_is_broken(document, sorted(self._expanded(document, self._marked)))
        self._count += len(edits)
        return edits

    def _expanded(self, document: Document, template: str) -> Iterator[Edit]:
        assert self._regex
        content, growth = document.content, 0
        seconds = self._limits.regex_ms / 1000 * (1 + len(content) // _MEGABYTE)
        seconds = max(min(seconds, self._overlay.deadline - time.monotonic()), 0.001)
        try:
            matches = self._regex.finditer(content, concurrent=True, timeout=seconds)
            for count, match in enumerate(matches, 1):
                is_past_lines = match.start() == len(content) and content[-1:] in ("", "\n")
                if is_past_lines and not _FILE_END.search(self._find):
                    continue
                longest = max(end - start for start, end in match.regs)
                at_most = len(self._replace) + self._references * longest
                self._check(document, count, growth + at_most - len(match[0]))
                text = self._filled(match.expand, template)
                growth += len(text) - len(match[0])
                yield Edit(match.start(), match.end(), text)
        except TimeoutError:
            raise timed_out(document.path, self._limits) from None

    def _filled(self, expand: Callable[[str], str], template: str) -> str:
        try:
            return with_lf(expand(template))
        except Exception as error:  # A bad template lets out several kinds.
            raise JujuError(
                ErrorCode.INVALID_INPUT,
                f"`replace` is not a valid template: {error}.",
                recovery=r"Write a group as \1 or \g<name>, and a backslash as \\.",
            ) from None

    def _check(self, document: Document, count: int, growth: int) -> None:
        size = len(document.content) + growth
        self._limits.check("replacements", self._count + count, "The number of replacements")
        self._limits.check("file_bytes", size, f"The new size of {document.path}")
        self._overlay.check_room(document.path, size)


def _check_time(overlay: Overlay) -> None:
    if time.monotonic() > overlay.deadline:
        limit = overlay.fs.limits.in_words("scan_ms")
        message = f"Finding all the matches took longer than {limit}."
        raise JujuError(ErrorCode.TIMEOUT, message, recovery="Narrow `path` or `glob`.")
