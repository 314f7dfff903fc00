"""Finding declarations by name: across the index, and exactly one in a file."""

import re
from collections.abc import Iterable

import attrs

from jujucore.code.outlines import Declaration, Heading, Parsed, heading_of
from jujucore.code.sources import SourceFile
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names, some_of
from jujucore.wire import Warnings, to_wire


@attrs.frozen
class Symbol:
    name: str
    qualified_name: str
    kind: str
    path: str
    #: The line of its name.
    line: int
    end_line: int

    @classmethod
    def of(cls, path: str, heading: Heading) -> "Symbol":
        return cls(*heading[:3], path, *heading[3:])


@attrs.frozen
class Symbols:
    symbols: tuple[Symbol, ...]
    warnings: Warnings = ()


@attrs.frozen
class SymbolText:
    path: str
    qualified_name: str
    kind: str
    #: The hash of the whole file.
    hash: str
    start_line: int
    end_line: int
    content: str
    warnings: Warnings = ()


def dotted(symbol: str) -> str:
    """A symbol with dots between its parts, from `A::b`, `A#b`, `A/b` or `b()`."""
    return re.sub(r"::|(?<=\w)[#/](?=\w)", ".", symbol.strip()).removesuffix("()")


def ranked(outlines: Iterable[tuple[str, Iterable[Heading]]], query: str) -> tuple[Symbol, ...]:
    """The symbols whose names hold the query in any case, whole names and prefixes first."""
    exact = dotted(query)
    if not exact:
        raise JujuError(ErrorCode.INVALID_INPUT, "`query` is empty.")
    folded, field = exact.lower(), 1 if "." in exact else 0
    found = [
        (path, heading, name)
        for path, headings in outlines
        for heading in headings
        if folded in (name := str(heading[field])).lower()
    ]

    def rank(each: tuple[str, Heading, str]) -> tuple[bool, bool, bool, str, int]:
        path, heading, name = each
        is_exact = f".{name}".endswith(f".{exact}")
        is_whole = f".{name.lower()}".endswith(f".{folded}")
        return not is_exact, not is_whole, not name.lower().startswith(folded), path, heading.line

    return tuple(Symbol.of(path, heading) for path, heading, _ in sorted(found, key=rank))


def named(parsed: Parsed, symbol: str, line: int | None = None) -> list[Declaration]:
    wanted = dotted(symbol)
    found = [d for d in parsed.declarations if f".{d.qualified_name}".endswith(f".{wanted}")]
    if line is not None:
        found = [each for each in found if _spans(parsed, each, line)]
        return [each for each in found if heading_of(each).line == line] or found[-1:]
    # A name given in full is no guess, though a method elsewhere in the file ends the same.
    return [each for each in found if each.qualified_name == wanted] or found


def exactly_one(parsed: Parsed, symbol: str, line: int | None = None) -> Declaration:
    found, path = named(parsed, symbol, line), parsed.source.path
    if len(found) == 1:
        return found[0]
    if not found:
        elsewhere = [heading_of(each).line for each in named(parsed, symbol)]
        names = {name for each in parsed.declarations for name in each[:2]}
        where = "" if line is None else f" around line {line}"
        hint = f" It is at line {some_of(elsewhere)}." if elsewhere else ""
        raise JujuError(
            ErrorCode.NOT_FOUND,
            f"{path} declares no {clipped(symbol)}{where}."
            f"{hint or did_you_mean(near_names(dotted(symbol), sorted(names)))}",
            recovery="`symbols` lists a file's declarations, or finds a name in all files.",
        )
    raise ambiguous(symbol, [Symbol.of(path, heading_of(each)) for each in found])


def ambiguous(symbol: str, candidates: list[Symbol]) -> JujuError:
    listed = some_of([f"{each.qualified_name} (line {each.line})" for each in candidates], 10)
    return JujuError(
        ErrorCode.AMBIGUOUS_SYMBOL,
        f"In {candidates[0].path}, {clipped(symbol)} could be {listed}.",
        detail={"candidates": to_wire(tuple(candidates[:50]))},
    )


def text_of(parsed: Parsed, declaration: Declaration) -> SymbolText:
    source, (_, start, end) = parsed.source, parsed.extent(declaration)
    lines = source.place(start)[0], source.place(end)[0]
    start, end = _with_own_lines(source, start, end)
    broken = f"{source.path} has syntax that is wrong or unknown, so this may not be all of it."
    return SymbolText(
        source.path,
        declaration.qualified_name,
        declaration.kind,
        source.hash,
        *lines,
        source.text[start:end],
        (broken,) if declaration.node.has_error else (),
    )


def _with_own_lines(source: SourceFile, start: int, end: int) -> tuple[int, int]:
    """Widen a range to the start and end of its lines, where nothing else stands there."""
    text = source.text
    begin, stop = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
    return start if text[begin:start].strip() else begin, end if text[end:stop].strip() else stop


def _spans(parsed: Parsed, declaration: Declaration, line: int) -> bool:
    _, start, end = parsed.extent(declaration)
    return parsed.source.place(start)[0] <= line <= parsed.source.place(end)[0]
