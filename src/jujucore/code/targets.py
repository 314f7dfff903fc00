"""Resolves a caller's symbol, line and column to one name in a file, and finds its mentions."""

import re
from collections.abc import Container, Iterator
from typing import Final, NamedTuple

from jujucore.code import symbols
from jujucore.code.languages import language_of
from jujucore.code.outlines import Declaration, Parsed, heading_of
from jujucore.code.sources import SourceFile
from jujucore.code.symbols import Symbol
from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped

NAME: Final = re.compile(r"#?(?!\d)[\w$]+")


class SymbolTarget(NamedTuple):
    source: SourceFile
    offset: int
    name: str
    #: By their offsets, all the places that the caller's words fit.
    candidates: tuple[tuple[int, Symbol], ...] = ()

    def check_unambiguous(self, offsets: Container[int]) -> None:
        """Refuse unless every candidate is among `offsets`, which a server takes for one thing."""
        if others := [symbol for offset, symbol in self.candidates[1:] if offset not in offsets]:
            raise symbols.ambiguous(self.name, [self.candidates[0][1], *others])


def target_in(
    source: SourceFile, symbol: str | None, line: int | None, column: int | None, limits: Limits
) -> SymbolTarget:
    if line is None and (symbol is None or column is not None):
        raise JujuError(ErrorCode.INVALID_INPUT, "Give `symbol`, or `line` and `column`.")
    language = language_of(source.path)
    parsed = Parsed(language, source, limits) if language else None
    if line is not None and column is not None:
        target = _at(source, source.offset(line, column))
        if symbol is None or target.name == _last_name(symbol):
            return target
        message = f"Line {line}, column {column} holds {target.name}, not {clipped(symbol)}."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Leave out `column`.")
    if symbol is not None:
        return _named(source, parsed, symbol, line)
    assert line is not None
    source.offset(line)
    declared = [d for d in (parsed.declarations if parsed else ()) if heading_of(d).line == line]
    if len(declared) != 1:
        message = f"Line {line} of {source.path} does not declare exactly one name."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Add `symbol` or `column`.")
    return _declared_at(source, declared[0])


def mentions(text: str, name: str, characters: str = r"\w$") -> Iterator[int]:
    """The offsets at which the name stands as a whole word."""
    return (found.start() for found in re.finditer(whole_word(name, characters), text))


def whole_word(name: str, characters: str = r"\w$") -> str:
    return rf"(?<![{characters}]){re.escape(name)}(?![{characters}])"


def uses(parsed: Parsed, name: str) -> Iterator[int]:
    """The mentions that are code, and not part of a comment or a string."""
    text, size, last, at = parsed.source.text, len(name.encode()), 0, 0
    seen, first = parsed.root.text or b"", parsed.root.start_byte
    for offset in mentions(text, name, parsed.language.name_characters):
        at, last = at + len(text[last:offset].encode()), offset
        node = parsed.root.descendant_for_byte_range(at, at + size)
        # What the grammar was not shown, such as a template or a macro, may be code.
        is_blanked = at < first or not seen[at - first : at - first + size].strip()
        if is_blanked or (
            node and re.search("identifier|constant|variable|^name|^word", node.type)
        ):
            yield offset


def _named(
    source: SourceFile, parsed: Parsed | None, symbol: str, line: int | None
) -> SymbolTarget:
    name = _last_name(symbol)
    used = list(uses(parsed, name) if parsed else mentions(source.text, name))
    if line is not None:
        used = [offset for offset in used if source.place(offset)[0] == line]
    declared = symbols.named(parsed, symbol, line) if parsed else []
    is_elsewhere = line is not None and used and all(heading_of(d).line != line for d in declared)
    if parsed and not is_elsewhere:
        # Overloads, a getter and its setter, or a prototype and its definition may be one thing.
        if len({each.qualified_name for each in declared}) == 1:
            candidates = tuple(
                (_declared_at(source, each).offset, Symbol.of(source.path, heading_of(each)))
                for each in declared
            )
            return _declared_at(source, declared[0])._replace(candidates=candidates)
        if line is None:
            used = _qualified(parsed, symbol, used)
        if declared or not used:
            return _declared_at(source, symbols.exactly_one(parsed, symbol, line))
    if not used:
        raise JujuError(ErrorCode.NOT_FOUND, f"{source.path} does not mention {clipped(symbol)}.")
    # For `a.b`, prefer a `b` that follows an `a.`.
    qualifier = symbols.dotted(symbol).removesuffix(name)
    used = [offset for offset in used if source.text.endswith(qualifier, 0, offset)] or used
    # A name that is first used inside a declaration may mean something else in the next.
    declarations = parsed.declarations if parsed and line is None else ()
    if any(_holds(each, source.byte_of(used[0])) for each in declarations):
        lines = ((offset, source.place(offset)[0]) for offset in used)
        candidates = tuple((at, Symbol(name, name, "use", source.path, n, n)) for at, n in lines)
        return SymbolTarget(source, used[0], name, candidates)
    return SymbolTarget(source, used[0], name)


def _qualified(parsed: Parsed, symbol: str, used: list[int]) -> list[int]:
    """For `a.b`, the uses that follow an `a.`, or else those inside `a`."""
    source, (owner, _, name) = parsed.source, symbols.dotted(symbol).rpartition(".")
    if not owner:
        return used
    if exact := [offset for offset in used if source.text.endswith(f"{owner}.", 0, offset)]:
        return exact
    if owners := symbols.named(parsed, owner):
        spans = [parsed.extent(each)[1:] for each in owners]
        return [offset for offset in used if any(start <= offset < end for start, end in spans)]
    # `a` is a module, or is declared elsewhere. Then the `b` of a class here is not meant.
    return [] if any("." in d.qualified_name for d in symbols.named(parsed, name)) else used


def _holds(declaration: Declaration, byte: int) -> bool:
    return declaration.node.start_byte <= byte < declaration.node.end_byte


def _declared_at(source: SourceFile, declaration: Declaration) -> SymbolTarget:
    return _at(source, source.offset_of_byte(declaration.name_node.end_byte))


def _last_name(symbol: str) -> str:
    if name := symbols.dotted(symbol).rpartition(".")[2]:
        return name
    raise JujuError(ErrorCode.INVALID_INPUT, "`symbol` is not a name.")


def _at(source: SourceFile, offset: int) -> SymbolTarget:
    line, column = source.place(offset)
    characters = language.name_characters if (language := language_of(source.path)) else r"\w$"
    for found in re.finditer(rf"#?(?![\d-])[{characters}]+", source.lines[line - 1]):
        if found.start() < column <= found.end() + 1:
            return SymbolTarget(source, source.offset(line, found.start() + 1), found[0])
    message = f"There is no name at line {line}, column {column} of {source.path}."
    recovery = "Give `symbol` in place of `column`."
    raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)
