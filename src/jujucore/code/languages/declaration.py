"""How a language is declared.

Its query marks each declaration with its kind, such as `@function`, and inside that `@name`. It may
add `@body`, and `@owner` for a type that a method names and does not stand in. A `@scope` has a
name that qualifies what it holds, and is no symbol itself. A `@closure` is a function with no name,
whose variables are local. A `@member` is a field that a constructor's parameter declares. Each
`@import` goes to `read_import`, and what that gives goes to the `resolver`, which finds the files.
"""

import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import TYPE_CHECKING

import attrs

from jujucore.code.languages.imports import Import, Resolver

if TYPE_CHECKING:
    from tree_sitter import Node


class Blocks(StrEnum):
    """What closes a body."""

    BRACES = "braces"
    INDENTATION = "indentation"
    END = "end"


@attrs.frozen(kw_only=True, eq=False)
class Language:
    name: str
    extensions: tuple[str, ...]
    #: The module and function that give the grammar.
    grammar: str
    query: str
    #: Languages of one family can name each other's symbols.
    family: str = attrs.Factory(lambda self: self.name, takes_self=True)
    blocks: Blocks = Blocks.BRACES
    #: Nodes that belong to a declaration which they hold, if they hold no other.
    wrappers: tuple[str, ...] = ()
    #: Nodes that belong to the declaration right after them, as comments do.
    leaders: tuple[str, ...] = ()
    #: What a name is made of, as the inside of a regex's character class.
    name_characters: str = r"\w$"
    #: For code that stands among markup: the file with all else blanked.
    code_of: Callable[[bytes], bytes] | None = None
    #: Another grammar for this file, which the same query must fit.
    grammar_for: Callable[[bytes], str | None] = lambda _: None
    #: The file with valid code that the grammar rejects rewritten, each byte in its place.
    repair: Callable[[bytes], bytes] | None = None
    #: The file with only what the index needs of it, each line at its number.
    abridge: Callable[[bytes], bytes] | None = None
    #: What the grammar misreads without an error, so that it needs the repair too.
    misread: re.Pattern[bytes] | None = None
    #: A line that the repair blanks, and that belongs to the declaration below it.
    attribute_line: re.Pattern[bytes] | None = None
    #: For a grammar that rejects some valid code: whether the repaired file is surely wrong.
    confirms_error: Callable[[bytes], bool] = lambda _: True
    read_import: Callable[["Node"], Iterable[Import]] = lambda _: ()
    #: All languages of a family must have the same resolver.
    resolver: type[Resolver] | None = None
    #: The line and message of an error that the grammar lets through.
    stricter_check: Callable[[str], tuple[int, str] | None] = lambda _: None
