"""From a caller's symbol, line and column to one name in a file; and that name's mentions."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from jujucore.code import symbols
from jujucore.code.languages import language_of
from jujucore.code.outlines import Parsed, heading_of
from jujucore.code.sources import Source
from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.spelling import clipped

NAME: Final = re.compile(r"#?(?!\d)[\w$]+")


class Target(NamedTuple):
    source: Source
    offset: int
    name: str


def target_in(
    source: Source, symbol: str | None, line: int | None, column: int | None, limits: Limits
) -> Target:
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
    return _at(source, source.offset_of_byte(declared[0].name_node.end_byte))


def mentions(text: str, name: str) -> Iterator[int]:
    """The offsets at which it stands as a whole word."""
    return (found.start() for found in re.finditer(whole_word(name), text))


def whole_word(name: str) -> str:
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"


def uses(parsed: Parsed, name: str) -> Iterator[int]:
    """The mentions that are code, and not part of a comment or a string."""
    source, size = parsed.source, len(name.encode())
    for offset in mentions(source.text, name):
        at = source.byte_of(offset)
        node = parsed.root.descendant_for_byte_range(at, at + size)
        if node and re.search("identifier|constant|variable", node.type):
            yield offset


def _named(source: Source, parsed: Parsed | None, symbol: str, line: int | None) -> Target:
    name = _last_name(symbol)
    used = list(uses(parsed, name) if parsed else mentions(source.text, name))
    if line is not None:
        used = [offset for offset in used if source.place(offset)[0] == line]
    declared = symbols.named(parsed, symbol, line) if parsed else []
    is_elsewhere = line is not None and used and all(heading_of(d).line != line for d in declared)
    if parsed and not is_elsewhere and (declared or not used):
        name_node = symbols.the_one(parsed, symbol, line).name_node
        return _at(source, source.offset_of_byte(name_node.end_byte))
    if not used:
        raise JujuError(ErrorCode.NOT_FOUND, f"{source.path} does not mention {clipped(symbol)}.")
    # Of `a.b`, the `b` that follows an `a.`.
    qualifier = symbols.dotted(symbol).removesuffix(name)
    exact = [offset for offset in used if source.text.endswith(qualifier, 0, offset)]
    return Target(source, (exact or used)[0], name)


def _last_name(symbol: str) -> str:
    if name := symbols.dotted(symbol).rpartition(".")[2]:
        return name
    raise JujuError(ErrorCode.INVALID_INPUT, "`symbol` is not a name.")


def _at(source: Source, offset: int) -> Target:
    line, column = source.place(offset)
    for found in NAME.finditer(source.lines[line - 1]):
        if found.start() < column <= found.end() + 1:
            return Target(source, source.offset(line, found.start() + 1), found[0])
    message = f"There is no name at line {line}, column {column} of {source.path}."
    raise JujuError(
        ErrorCode.INVALID_INPUT, message, recovery="Give `symbol` in place of `column`."
    )
