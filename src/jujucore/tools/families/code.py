"""Reading and changing code by what it declares and means."""

from typing import Annotated, Final

import attrs

from jujucore.code.context import MAX_FILES, TaskContext
from jujucore.code.diagnostics import Diagnostics
from jujucore.code.impact import Impact
from jujucore.code.navigation import Locations
from jujucore.code.refactoring import Refactoring
from jujucore.code.renaming import RenamePlan
from jujucore.code.symbols import Symbols, SymbolText
from jujucore.history import Plan
from jujucore.messages import counted
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.change_pages import saved_plan
from jujucore.tools.declaration import Bounded, Gateway, Paged, tool
from jujucore.tools.paging import fitting, page_of_list, page_of_scan, scan_start
from jujucore.tools.text_pages import page_of_strings
from jujucore.wire import Between, size_of

_CONTEXT_BYTES_PER_FILE: Final = 900

SymbolName = Annotated[str, "Such as parse or Cart.total."]
Line = Annotated[int | None, "Picks one of several.", Between(1)]
UsedName = Annotated[str | None, "A name that the file declares or uses."]
UsedLine = Annotated[int | None, "With symbol or column.", Between(1)]
Column = Annotated[int | None, Between(1)]


@attrs.frozen(kw_only=True)
class FindSymbols(Paged):
    file: Annotated[str | None, "A file or folder; default all."] = None
    query: Annotated[str | None, "Part of a name, in any case."] = None


@tool(Gateway.CODE, Action.READ, waits=True)
def symbols(call: Call, args: FindSymbols) -> Symbols:
    """Outline a file, or find declarations by name. Exact names come first."""
    file = args.file and call.path(args.file)
    found = call.ws.code.symbols(file, args.query, seconds=call.seconds)
    return attrs.evolve(found, symbols=page_of_list(call, found.symbols))


@attrs.frozen(kw_only=True)
class ReadSymbol(Paged):
    file: str
    symbol: SymbolName
    line: Line = None


@tool(Gateway.CODE, Action.READ)
def read_symbol(call: Call, args: ReadSymbol) -> SymbolText:
    """Read one whole declaration, with its decorators and doc comment."""
    found = call.ws.code.read_symbol(call.path(args.file), args.symbol, args.line)
    call.seen_files.note_read(found.path, found.hash, whole=False)
    call.room -= size_of(attrs.evolve(found, content=""))
    return attrs.evolve(found, content=page_of_strings(call, [found.content])[0])


@attrs.frozen(kw_only=True)
class Locate(Paged):
    file: str
    symbol: UsedName = None
    line: UsedLine = None
    column: Column = None


@tool(Gateway.CODE, Action.READ, waits=True)
def definition(call: Call, args: Locate) -> Locations:
    """Find where a name is declared."""
    found = call.ws.code.definition(call.path(args.file), args.symbol, args.line, args.column)
    return attrs.evolve(found, locations=page_of_list(call, found.locations))


@tool(Gateway.CODE, Action.READ, waits=True)
def references(call: Call, args: Locate) -> Locations:
    """Find a name's declaration and its real uses. Dynamic uses need search_code."""
    found = call.ws.code.references(call.path(args.file), args.symbol, args.line, args.column)
    return attrs.evolve(found, locations=page_of_list(call, found.locations))


@attrs.frozen(kw_only=True)
class Diagnose(Paged):
    files: Annotated[tuple[str, ...], "Files or folders; default all."] = ()
    since: Annotated[str | None, "A point, mark, turn or time: only what is new."] = None


@tool(Gateway.CODE, Action.READ, waits=True)
def diagnostics(call: Call, args: Diagnose) -> Diagnostics:
    """Get type and syntax errors, without running the code."""
    files = [call.path(file) for file in args.files]
    scan = call.ws.code.scan_diagnostics(files, scan_start(call), since=args.since)
    return Diagnostics(page_of_scan(call, scan))


@attrs.frozen(kw_only=True)
class FindContext(Bounded):
    goal: Annotated[str, "In any language."]
    terms: Annotated[tuple[str, ...], "Identifiers or error text, as the code spells them."] = ()
    files: Annotated[tuple[str, ...], "Files or folders known to matter."] = ()
    max_files: Annotated[int, Between(1, 100)] = MAX_FILES


@tool(Gateway.CODE, Action.READ, waits=True)
def context_for_task(call: Call, args: FindContext) -> TaskContext:
    """Find the files that a task is about, best first, with excerpts and reasons."""
    usual = _CONTEXT_BYTES_PER_FILE * max(args.max_files, MAX_FILES)
    found = call.ws.code.context_for_task(
        args.goal,
        terms=args.terms,
        files=[call.path(file) for file in args.files],
        max_files=args.max_files,
        max_bytes=max(call.room if args.max_bytes else min(call.room, usual), 1),
        seconds=call.seconds,
    )
    call.truncated = found.truncated
    return found


@attrs.frozen(kw_only=True)
class AnalyzeImpact(Paged):
    files: Annotated[tuple[str, ...], "Files or folders.", Between(1)]
    max_results: Annotated[int | None, Between(1)] = None
    max_depth: Annotated[int | None, "1 for direct importers.", Between(1)] = None


@tool(Gateway.CODE, Action.READ, waits=True)
def analyze_impact(call: Call, args: AnalyzeImpact) -> Impact:
    """Find what imports some files, directly or not, and the tests among that. It sees only
    static imports, so run all tests."""
    found = call.ws.code.analyze_impact(
        [call.path(file) for file in args.files],
        max_results=args.max_results,
        max_depth=args.max_depth,
        seconds=call.seconds,
    )
    call.truncated = found.truncated
    limitations = fitting(call, found.limitations, call.room // 2)
    tests = () if call.resume_at else fitting(call, found.tests, call.room // 3)
    if not call.resume_at and len(tests) < len(found.tests):
        call.warnings.append(f"These are the nearest of {counted(len(found.tests), 'test')}.")
    dependents = page_of_list(call, found.dependents)
    return attrs.evolve(found, dependents=dependents, tests=tests, limitations=limitations)


@attrs.frozen(kw_only=True)
class PreviewRename(Bounded):
    file: str
    new_name: str
    symbol: UsedName = None
    line: UsedLine = None
    column: Column = None


@tool(Gateway.REFACTOR, Action.PLAN, waits=True)
def preview_rename(call: Call, args: PreviewRename) -> RenamePlan:
    """Plan a rename in all files, for apply_changes. `leftovers` are the lines that keep the old
    name, such as comments, strings and dynamic uses."""
    place = (args.symbol, args.line, args.column)
    draft, leftovers = call.ws.code.draft_rename(call.path(args.file), args.new_name, *place)
    shown = fitting(call, leftovers, call.room // 3)
    if len(shown) < len(leftovers):
        call.warnings.append(f"There are {counted(len(leftovers), 'leftover')}; use search_code.")
    return RenamePlan(**attrs.asdict(saved_plan(call, draft), recurse=False), leftovers=shown)


@attrs.frozen(kw_only=True)
class PreviewRefactor(Bounded):
    file: str
    symbol: SymbolName
    operation: Refactoring
    body: Annotated[str, "The new code; for replace_body, without the braces. It gets indented."]
    expected_hash: Annotated[str, "From read_symbol."]
    line: Line = None


@tool(Gateway.REFACTOR, Action.PLAN)
def preview_refactor(call: Call, args: PreviewRefactor) -> Plan:
    """Plan an edit of one declaration, for apply_changes. It refuses new syntax errors.
    replace_symbol replaces all that read_symbol gives."""
    draft = call.ws.code.draft_refactor(
        call.path(args.file),
        args.symbol,
        args.operation,
        args.body,
        args.expected_hash,
        args.line,
        by=call.principal,
    )
    return saved_plan(call, draft)
