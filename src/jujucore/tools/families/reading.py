"""Listing, finding, reading and searching."""

from typing import Annotated

import attrs

from jujucore.files import GlobResult, Listing, Match, Query
from jujucore.files.searching import MOST_CONTEXT, each_line_once
from jujucore.fs.paths import ROOT
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Gateway, Paged, tool
from jujucore.tools.paging import page_of_scan, scan_start
from jujucore.tools.text_pages import NamedTexts, Texts, page_of_texts
from jujucore.wire import Between

IncludeIgnored = Annotated[bool, "Also git-ignored files and node_modules."]
LegacyEncoding = Annotated[str | None, "Of files that are not UTF-8."]


@attrs.frozen(kw_only=True)
class ListFiles(Paged):
    path: Annotated[str, "A folder; default the root."] = ROOT
    depth: Annotated[int, "Levels to show; default 2.", Between(1)] = 2
    include_ignored: IncludeIgnored = False


@tool(Gateway.READ, Action.READ)
def list_files(call: Call, args: ListFiles) -> Listing:
    """List a folder's files and subfolders, with sizes."""
    scan = call.ws.files.scan_list(
        call.path(args.path),
        depth=args.depth,
        include_ignored=args.include_ignored,
        start=scan_start(call),
    )
    return Listing(page_of_scan(call, scan))


@attrs.frozen(kw_only=True)
class GlobFiles(Paged):
    pattern: Annotated[str, "Such as **/test_*.py or src/*.{ts,tsx}. Only ** crosses folders."]
    path: Annotated[str, "The folder that the pattern starts from."] = ROOT
    include_ignored: IncludeIgnored = False


@tool(Gateway.READ, Action.READ)
def glob_files(call: Call, args: GlobFiles) -> GlobResult:
    """Find files by a pattern on their paths."""
    pattern = call.path(args.pattern)
    folder = call.path(args.path) if pattern == args.pattern else ROOT
    scan = call.ws.files.scan_glob(
        pattern, folder, include_ignored=args.include_ignored, start=scan_start(call)
    )
    return GlobResult(page_of_scan(call, scan))


@attrs.frozen(kw_only=True)
class ReadFiles(Paged):
    paths: Annotated[tuple[str, ...], "Each may end in :FROM-TO.", Between(1)]
    start_line: Annotated[int | None, "From 1; -20 is the last 20 lines."] = None
    end_line: Annotated[int | None, "Inclusive."] = None
    encoding: Annotated[str | None, "Only if detection gets it wrong."] = None
    line_numbers: bool = False
    cells: Annotated[bool, "Notebooks by cell."] = False


@tool(Gateway.READ, Action.READ)
def read_files(call: Call, args: ReadFiles) -> Texts:
    """Read text files, whole or by line range. The text is exact, with LF line ends, so it can
    be copied into edit_file."""
    call.ws.fs.limits.check("read_paths", len(args.paths), "The number of paths")
    paths = [call.path(path) for path in args.paths]
    lines = (args.start_line, args.end_line)
    page = page_of_texts(
        call, paths, lines, args.encoding, cells=args.cells, line_numbers=args.line_numbers
    )
    return NamedTexts(page.files) if len(paths) > 1 else page


@attrs.frozen(kw_only=True)
class SearchCode(Paged):
    query: Annotated[str, "Literal and case-sensitive by default."]
    regex: Annotated[bool, "Python syntax; matches within a line unless it has \\n."] = False
    ignore_case: bool = False
    path: Annotated[str, "A folder or file; default the root."] = ROOT
    glob: Annotated[str | None, "Only these files, such as *.py or src/**."] = None
    context: Annotated[int, "Lines around each match.", Between(0, MOST_CONTEXT)] = 0
    files_only: Annotated[bool, "Only each file's first match."] = False
    max_results: Annotated[int | None, "In all, over every page.", Between(1)] = None
    include_ignored: IncludeIgnored = False
    encoding: LegacyEncoding = None


@attrs.frozen
class Matches:
    matches: tuple[Match, ...]


@attrs.frozen
class MatchingFiles(Matches):
    """Matches whose text form is their paths alone."""


@tool(Gateway.READ, Action.READ)
def search_code(call: Call, args: SearchCode) -> Matches:
    """Search the text of files, as grep does. One match for each line, by path and line."""
    query = Query(
        args.query,
        regex=args.regex,
        ignore_case=args.ignore_case,
        glob=args.glob,
        context=args.context,
        files_only=args.files_only,
        include_ignored=args.include_ignored,
        encoding=args.encoding,
    )
    scan = call.ws.files.scan_search(
        query, call.path(args.path), start=scan_start(call), view=call.view
    )
    matches = page_of_scan(call, scan, args.max_results)
    if args.files_only and not args.context:
        return MatchingFiles(matches)
    return Matches(each_line_once(matches) if args.context else matches)
