import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

import attrs

from jujucore.code.languages.brackets import PROSE, is_malformed
from jujucore.code.languages.c_family import macros
from jujucore.code.languages.c_family.abridging import abridged
from jujucore.code.languages.declaration import Language
from jujucore.code.languages.imports import Import, Miss, Resolved, Resolver, line_of, text_of
from jujucore.fs.paths import folder_of, path_from

if TYPE_CHECKING:
    from tree_sitter import Node


# A line of plain words that needed no macro, and lacks its semicolon.
_UNENDED: Final = re.compile(
    rb"(?m)^[ \t]*(?:return\b|(?:(?:const|static|unsigned) )*"
    rb"(?:int|char|long|float|double|bool|auto) \*?[a-z]\w* =)[^;{}\n/A-Z\\]*[a-z\d)][ \t]*\n"
    rb"\s*(?:\}|(?:return|if|for|while|int|char|void|static)\b)"
)


def _literal(prose: re.Match[bytes]) -> bytes:
    return b"" if prose[0].startswith(b"/") else b"0"


def _is_wrong(code: bytes) -> bool:
    return is_malformed(code) or bool(_UNENDED.search(re.sub(PROSE, _literal, code)))


def _read_import(node: "Node") -> Iterator[Import]:
    text = text_of(node)
    is_literal = text.startswith(('"', "<"))
    yield Import(line_of(node), text[1:-1] if is_literal else None, form=text[:1])


class _IncludeResolver(Resolver):
    """Only the build knows the include path, so exactly one header must fit."""

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        is_quoted = written.form == '"'
        if is_quoted and (beside := self.layout.among(path_from(folder_of(path), target))):
            return beside
        ending = f"/{target}" if is_quoted else f"/include/{target}"
        namesakes = self.layout.named(target.rpartition("/")[2])
        fitting = frozenset(each for each in namesakes if f"/{each}".endswith(ending))
        if len(fitting) == 1:
            return fitting
        return Miss.UNRESOLVED if is_quoted or fitting else Miss.EXTERNAL


def _declaring(core: str, *more: str) -> str:
    """A declarator with or without the stars, or the like, that belong to its type."""
    once = [f"(pointer_declarator declarator: {core})", *(f"({each} {core})" for each in more)]
    return f"[{core} {' '.join(once)} (pointer_declarator declarator: {once[0]})]"


def _query(*more: str) -> str:
    function = _declaring("(function_declarator declarator: (_) @name)", *more)
    pointer = _declaring(
        "(function_declarator (parenthesized_declarator (_ declarator: (_) @name)))", *more
    )
    bracketed = _declaring(
        "(function_declarator (parenthesized_declarator [(identifier) (type_identifier)] @name))"
    )
    plain, field, alias = (
        _declaring(f"({leaf}) @name", "array_declarator", *more)
        for leaf in ("identifier", "field_identifier", "type_identifier")
    )
    table = "(array_declarator declarator: (array_declarator declarator: (identifier) @name))"
    return f"""
        (declaration declarator: [{table} (init_declarator declarator: {table})]) @variable
        (declaration declarator: [{pointer} (init_declarator declarator: {pointer})]) @variable
        (field_declaration declarator: {pointer}) @field
        (type_definition declarator: {pointer}) @type
        (type_definition declarator: {bracketed}) @type
        ((type_definition declarator: {function}) @type (#not-match? @name "^[(]"))
        (declaration declarator: {bracketed}) @function
        (function_definition declarator: {bracketed} body: (_)? @body) @function
        (type_definition type: (_ body: (_) @body) declarator: {alias}) @type
        ((function_definition declarator: {function} body: (_)? @body) @function
            (#not-match? @name "^[(]"))
        ((declaration declarator: {function}) @function (#not-match? @name "^[(]"))
        ((field_declaration declarator: {function}) @function (#not-match? @name "^[(]"))
        (declaration declarator: [{plain} (init_declarator declarator: {plain})]) @variable
        (field_declaration declarator: {field}) @field
        (type_definition declarator: {alias}) @type
        (type_definition declarator: (primitive_type) @name) @type
        (struct_specifier name: (_) @name body: (_) @body) @struct
        (union_specifier name: (_) @name body: (_) @body) @struct
        (enum_specifier name: (_) @name body: (_) @body) @enum
        (enumerator name: (_) @name) @constant
        (preproc_def name: (_) @name) @macro
        (preproc_function_def name: (_) @name) @macro
        (preproc_include path: (_) @import)
    """


C: Final = Language(
    name="c",
    extensions=(".c",),
    grammar="tree_sitter_c.language",
    query=_query(),
    wrappers=("type_definition",),
    repair=macros.without_macros,
    abridge=abridged,
    misread=macros.MISREAD,
    attribute_line=macros.ATTRIBUTE_LINE,
    confirms_error=_is_wrong,
    read_import=_read_import,
    resolver=_IncludeResolver,
)
# A header may be either, and this grammar reads both.
CPP: Final = attrs.evolve(
    C,
    name="cpp",
    extensions=(".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp"),
    grammar="tree_sitter_cpp.language",
    query=f"""{_query("reference_declarator")}
        (class_specifier name: (_) @name body: (_) @body) @class
        (namespace_definition name: (_) @name body: (_) @body) @module
        (alias_declaration name: (_) @name) @type
        (concept_definition name: (_) @name) @type
        (declaration declarator: (init_declarator declarator: (qualified_identifier) @name)) @field
        (lambda_expression) @closure
    """,
    wrappers=("friend_declaration", "template_declaration", "type_definition"),
)
