from typing import Final

import attrs

from jujucore.code.languages.declaration import Language


def _declaring(core: str, *more: str) -> str:
    """A declarator with or without the stars, or the like, that belong to its type."""
    once = [f"(pointer_declarator declarator: {core})", *(f"({each} {core})" for each in more)]
    return f"[{core} {' '.join(once)} (pointer_declarator declarator: {once[0]})]"


def _query(*more: str) -> str:
    function = _declaring("(function_declarator declarator: (_) @name)", *more)
    plain = _declaring("(identifier) @name", "array_declarator", *more)
    field = _declaring("(field_identifier) @name", "array_declarator", *more)
    return f"""
        (function_definition declarator: {function} body: (_)? @body) @function
        (declaration declarator: {function}) @function
        (field_declaration declarator: {function}) @function
        (declaration declarator: [{plain} (init_declarator declarator: {plain})]) @variable
        (field_declaration declarator: {field}) @field
        (type_definition declarator: {_declaring("(type_identifier) @name")}) @type
        (struct_specifier name: (_) @name body: (_) @body) @struct
        (union_specifier name: (_) @name body: (_) @body) @struct
        (enum_specifier name: (_) @name body: (_) @body) @enum
        (enumerator name: (_) @name) @constant
        (preproc_def name: (_) @name) @macro
        (preproc_function_def name: (_) @name) @macro
    """


C: Final = Language(name="c", extensions=(".c",), grammar="tree_sitter_c.language", query=_query())
# A header may be either, and this grammar reads both.
CPP: Final = attrs.evolve(
    C,
    name="cpp",
    protocol_name="cpp",
    extensions=(".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"),
    grammar="tree_sitter_cpp.language",
    query=f"""{_query("reference_declarator")}
        (class_specifier name: (_) @name body: (_) @body) @class
        (namespace_definition name: (_) @name body: (_) @body) @module
        (alias_declaration name: (_) @name) @type
    """,
    wrappers=("template_declaration",),
)
