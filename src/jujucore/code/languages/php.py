import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.declaration import Language
from jujucore.code.languages.imports import Import, Miss, Resolved, line_of, mentions, text_of
from jujucore.code.languages.java import PackageResolver

if TYPE_CHECKING:
    from tree_sitter import Node

# A class, or a function that is called.
_MENTION: Final = re.compile(
    rb"(?<![\w\\$])(?<!->)(?<!::)(?:\\?(?:\w++\\)*+[A-Z]\w*+|\\?(?:\w++\\)*+\w++(?=\())"
)
# The path after any base, such as `__DIR__ . '/a.php'`.
_INCLUDED: Final = re.compile(r"""(?:^\w+[\s(]*|\.\s*)(["'])([^"'$]+\.\w+)\1[\s)]*$""")


def _dotted(name: str) -> str:
    return name.replace("\\", ".")


def _read_import(node: "Node") -> Iterator[Import]:
    line = line_of(node)
    if node.type == "program":
        for token, name in mentions(node, _MENTION):
            if not _is_in_header(token):
                yield Import(line_of(token), _dotted(name), form="mention")
    elif node.type == "namespace_name":
        yield Import(line, _dotted(text_of(node)), form="package")
    elif node.type == "namespace_use_clause":
        name = text_of(node.named_children[0])
        if (group := node.parent) and group.type == "namespace_use_group":
            name = f"{text_of(group.prev_named_sibling)}.{name}"
        alias = text_of(node.child_by_field_name("alias"))
        yield Import(line, _dotted(name).lstrip("."), (alias,) if alias else (), "import")
    else:
        found = _INCLUDED.search(text_of(node))
        yield Import(line, found[2] if found else None, form="include")


def _is_in_header(token: "Node") -> bool:
    node: Node | None = token
    while node and node.type in ("name", "\\", "namespace_name", "qualified_name"):
        node = node.parent
    return bool(node and node.type.startswith("namespace_"))


class _PhpResolver(PackageResolver):
    """A class is found by its namespace, as an autoloader would find it."""

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        if written.form == "include":
            return self.layout.near(path, target) or Miss.UNRESOLVED
        if written.form == "import":
            # It may name a namespace, whose classes are then mentioned by a longer name.
            is_namespace = f"{target}." in self._members
            found = self._nearest(path, target)
            if found or is_namespace:
                return found
            return super().resolve(path, target, written._replace(names=()))
        if written.form != "mention":
            return frozenset()
        if target.startswith("."):
            return self._nearest(path, target[1:])
        first, dot, rest = target.partition(".")
        if used := self._aliases(path).get(first):
            return self._nearest(path, used + dot + rest)
        found = self._nearest(path, self._package_of[path] + target)
        # Only a function falls back on the global namespace.
        return found if found or dot or target[0].isupper() else self._nearest(path, target)

    def caveat(self, path: str) -> str:
        return "PHP classes that are named in strings or in configuration are not followed."


PHP: Final = Language(
    name="php",
    extensions=(".php", ".phtml"),
    grammar="tree_sitter_php.language_php",
    query="""
        (class_declaration name: (_) @name body: (_) @body) @class
        (trait_declaration name: (_) @name body: (_) @body) @class
        (interface_declaration name: (_) @name body: (_) @body) @interface
        (enum_declaration name: (_) @name body: (_) @body) @enum
        (enum_case name: (_) @name) @constant
        (const_declaration (const_element . (name) @name)) @constant
        (property_declaration (property_element name: (_ (name) @name))) @field
        (property_promotion_parameter name: (variable_name (name) @name)) @member
        ((method_declaration name: (_) @name body: (_)? @body) @constructor
            (#eq? @name "__construct"))
        (method_declaration name: (_) @name body: (_)? @body) @method
        (function_definition name: (_) @name body: (_) @body) @function
        (namespace_definition name: (_) @import)
        [
            (program) (namespace_use_clause) (include_expression) (include_once_expression)
            (require_expression) (require_once_expression)
        ] @import
    """,
    name_characters=r"\w",
    read_import=_read_import,
    resolver=_PhpResolver,
)
