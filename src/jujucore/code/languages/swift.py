import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.blanking import blank_groups
from jujucore.code.languages.brackets import PROSE, is_malformed
from jujucore.code.languages.declaration import Language
from jujucore.code.languages.imports import (
    Import,
    ImportLayout,
    Miss,
    Resolved,
    Resolver,
    line_of,
    mentions,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

# A type, or a function that is called.
_MENTION: Final = re.compile(rb"(?<![\w.])(?:[A-Z]\w*|[a-z]\w*+(?=\())")
# The grammar calls a function's type its name too.
_FUNCTION_NAME: Final = """[
    (simple_identifier) (custom_operator) "==" "!=" "<" ">" "<=" ">=" "+" "-" "*" "/" "%" "+=" "-="
]"""
_TARGET_FOLDER: Final = re.compile(r"(?:^|/)(?:Sources|Tests)/([^/]+)/")
_UNKNOWN: Final = re.compile(
    rb"(?m)%b" % PROSE
    + rb"|(\bnonisolated\(\w+\)|\bsending(?= [@(\[A-Z])|@_\w+(?![\w(])|\brepeat(?= each\b) each"
    + rb"|^[ \t]*#(?:if|elseif|else|endif)\b.*)"
)


def _repaired(data: bytes) -> bytes:
    return re.sub(rb"(?<=return )\(\)|(?<=\()\(\)(?=\))", b"0 ", blank_groups(_UNKNOWN, data))


def _read_import(node: "Node") -> Iterator[Import]:
    if node.type == "source_file":
        for token, name in mentions(node, _MENTION):
            yield Import(line_of(token), name, form="mention")
    else:
        yield Import(line_of(node), text_of(node).partition(".")[0], form="import")


class _SwiftResolver(Resolver):
    """The files of one module need no import, so the name of a declaration is the edge."""

    def __init__(self, layout: ImportLayout) -> None:
        super().__init__(layout)
        self._declaring: dict[str, set[str]] = defaultdict(set)
        self._module_of: dict[str, str | None] = {}
        self._seen_from: dict[str, set[str | None]] = {}
        is_package = bool(layout.named("Package.swift"))
        for path, imports in layout.imports.items():
            found = _TARGET_FOLDER.search(path) if is_package else None
            module = self._module_of[path] = found[1] if found else None
            imported = (each.target for each in imports if each.form == "import")
            self._seen_from[path] = {None, module, *imported}
            # An extension's members count for the type that it extends.
            for name in layout.declared(path):
                self._declaring[name.partition(".")[0]].add(path)
        self._modules = set(self._module_of.values())

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        if written.form == "import":
            return frozenset() if target in self._modules else Miss.EXTERNAL
        seen, is_loose = self._seen_from[path], self._module_of[path] is None
        found = self._declaring.get(target, ())
        return frozenset(each for each in found if is_loose or self._module_of[each] in seen)

    def caveat(self, path: str) -> str:
        return "A Swift file that uses a type without ever naming it is not followed."


SWIFT: Final = Language(
    name="swift",
    extensions=(".swift",),
    grammar="tree_sitter_swift.language",
    query=f"""
        (class_declaration declaration_kind: "extension" name: (_) @name) @scope
        (class_declaration declaration_kind: "struct" name: (_) @name body: (_) @body) @struct
        (class_declaration declaration_kind: "enum" name: (_) @name body: (_) @body) @enum
        (class_declaration name: (_) @name body: (_) @body) @class
        (protocol_declaration name: (_) @name body: (_) @body) @interface
        (enum_entry name: (simple_identifier) @name) @constant
        (typealias_declaration "typealias" . (type_identifier) @name) @type
        (associatedtype_declaration "associatedtype" . (type_identifier) @name) @type
        (function_declaration name: {_FUNCTION_NAME} @name body: (_) @body) @function
        (protocol_function_declaration name: {_FUNCTION_NAME} @name) @function
        (init_declaration "init" @name body: (_)? @body) @constructor
        (deinit_declaration "deinit" @name body: (_) @body) @method
        (subscript_declaration "subscript" @name (computed_property) @body) @method
        (property_declaration
            name: (pattern bound_identifier: (_) @name)
            computed_value: (_)? @body) @variable
        (protocol_property_declaration name: (pattern bound_identifier: (_) @name)) @field
        [(lambda_literal) (computed_property) (willset_didset_block)] @closure
        (import_declaration (identifier) @import)
        (source_file) @import
    """,
    repair=_repaired,
    confirms_error=is_malformed,
    read_import=_read_import,
    resolver=_SwiftResolver,
)
