import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.blanking import blank_groups
from jujucore.code.languages.brackets import PROSE, is_malformed
from jujucore.code.languages.declaration import Language
from jujucore.code.languages.imports import Import, line_of, mentions, text_of
from jujucore.code.languages.java import PackageResolver

if TYPE_CHECKING:
    from tree_sitter import Node

# A type, or a function that is called.
_MENTION: Final = re.compile(rb"(?<![\w.])(?:[a-z]\w*+\.)*+[A-Z]\w*|(?<!\w)[a-z]\w*+(?=[(<]| ?\{)")
_UNKNOWN: Final = re.compile(
    rb"(?m)%b" % PROSE
    # The modifiers of a primary constructor that begins on a line of its own.
    + rb"|\bclass \w+(?:<[^(){}]{0,300}>)?\s++"
    + rb"((?:@\w+(?:\([^()]*\))?\s+|[a-z]+\s+){1,6}?)constructor"
    + rb"|(,)(?=\s*>)|^[ \t]*(context\([^()]*\))"
)
# To the grammar a member must be followed by a line feed or a semicolon.
_LAST_MEMBER: Final = re.compile(
    rb"(\b(?:class|object|interface)\b[^{}\n]{0,300}\{[ \t]*\S(?:[^{}\n]|\{[^{}\n]*\}){0,500}) \}"
)


def _repaired(data: bytes) -> bytes:
    data = re.sub(rb"\bdynamic\b", b"dynamiC", blank_groups(_UNKNOWN, data))
    return _LAST_MEMBER.sub(rb"\1;}", data.replace(b"= []", b"= 0 "))


def _read_import(node: "Node") -> Iterator[Import]:
    if node.type == "source_file":
        for token, name in mentions(node, _MENTION):
            yield Import(line_of(token), name, form="mention")
        return
    name = text_of(node.named_children[0]).replace("`", "")
    everything = ("*",) if any(child.type == "*" for child in node.children) else ()
    yield Import(line_of(node), name, everything, node.type.removesuffix("_header"))


KOTLIN: Final = Language(
    name="kotlin",
    family="java",
    extensions=(".kt", ".kts"),
    grammar="tree_sitter_kotlin.language",
    query="""
        (class_declaration "interface" name: (_) @name (class_body)? @body) @interface
        (class_declaration name: (_) @name (enum_class_body) @body) @enum
        (class_declaration name: (_) @name (class_body)? @body) @class
        (object_declaration name: (_) @name (class_body)? @body) @class
        (enum_entry (identifier) @name) @constant
        (type_alias type: (_) @name) @type
        (function_declaration name: (_) @name (function_body (block) @body)) @function
        (function_declaration name: (_) @name) @function
        (secondary_constructor "constructor" @name (block)? @body) @constructor
        (class_parameter ["val" "var"] (identifier) @name) @field
        (property_declaration (variable_declaration (identifier) @name)) @variable
        [(lambda_literal) (anonymous_function) (anonymous_initializer) (getter) (setter)] @closure
        [(source_file) (package_header (qualified_identifier)) (import (_))] @import
    """,
    repair=_repaired,
    confirms_error=is_malformed,
    read_import=_read_import,
    resolver=PackageResolver,
)
