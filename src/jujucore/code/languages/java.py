import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from os.path import commonprefix
from typing import TYPE_CHECKING, Final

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

_TYPE: Final = re.compile(rb"(?<![\w.$])(?:[a-z]\w*+\.)*+[A-Z][\w$]*")
_NAMES: Final = ("identifier", "scoped_identifier")


def _read_import(node: "Node") -> Iterator[Import]:
    if node.type == "program":
        for token, name in mentions(node, _TYPE):
            yield Import(line_of(token), name, form="mention")
        return
    name = "".join(text_of(child) for child in node.children if child.type in _NAMES)
    everything = ("*",) if any(child.type == "asterisk" for child in node.children) else ()
    yield Import(line_of(node), name, everything, node.type.removesuffix("_declaration"))


class PackageResolver(Resolver):
    """A type of the same package, or one named in full, needs no import: its name is the edge."""

    def __init__(self, layout: ImportLayout) -> None:
        super().__init__(layout)
        self._package_of: dict[str, str] = {}
        self._types: dict[str, list[str]] = defaultdict(list)
        self._aliases = cache(self._imported_names)
        members = defaultdict(set)
        for path, imports in layout.imports.items():
            package = next((f"{each.target}." for each in imports if each.form == "package"), "")
            self._package_of[path] = package
            members[package].add(path)
            for name in layout.declared(path):
                if "." not in name:
                    self._types[package + name].append(path)
        self._members = {package: frozenset(files) for package, files in members.items()}

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        if written.form == "package":
            return frozenset()
        if written.form == "mention":
            if "." in target:
                return self._nearest(path, target)
            found = self._nearest(path, self._package_of[path] + target)
            return frozenset() if found and target in self._aliases(path) else found
        if written.names and f"{target}." in self._members:
            return self._members[f"{target}."]
        # What follows the outermost type's name is a nested type or a static member.
        name = target
        while name and name not in self._types:
            name = name.rpartition(".")[0]
        if name:
            return self._nearest(path, name)
        is_ours = f"{target.rpartition('.')[0]}." in self._members
        return Miss.UNRESOLVED if is_ours else Miss.EXTERNAL

    def caveat(self, path: str) -> str | None:
        note = "A top-level Kotlin property that its own package uses is not followed."
        return note if path.endswith(".kt") else None

    def _imported_names(self, path: str) -> dict[str, str]:
        """The full name of each thing that a file imports, by the name that it has there."""
        return {
            each.names[0] if each.names else each.target.rpartition(".")[2]: each.target
            for each in self.layout.imports[path]
            if each.form == "import" and each.target
        }

    def _nearest(self, path: str, name: str) -> frozenset[str]:
        """The nearest files that declare a type, as several modules of a build may each do so."""
        folders = path.split("/")
        shared = {
            each: len(commonprefix([folders, each.split("/")]))  # noqa: RUF071 (of lists)
            for each in self._types.get(name, ())
        }
        most = max(shared.values(), default=0)
        return frozenset(each for each in shared if shared[each] == most)


JAVA: Final = Language(
    name="java",
    extensions=(".java",),
    grammar="tree_sitter_java.language",
    query="""
        (class_declaration name: (_) @name body: (_) @body) @class
        (record_declaration name: (_) @name body: (_) @body) @class
        (interface_declaration name: (_) @name body: (_) @body) @interface
        (annotation_type_declaration name: (_) @name body: (_) @body) @interface
        (enum_declaration name: (_) @name body: (_) @body) @enum
        (enum_constant name: (_) @name) @constant
        (method_declaration name: (_) @name body: (_)? @body) @method
        (annotation_type_element_declaration name: (_) @name) @method
        (constructor_declaration name: (_) @name body: (_) @body) @constructor
        (compact_constructor_declaration name: (_) @name body: (_) @body) @constructor
        (field_declaration declarator: (variable_declarator name: (_) @name)) @field
        (constant_declaration declarator: (variable_declarator name: (_) @name)) @constant
        [(program) (package_declaration) (import_declaration)] @import
    """,
    read_import=_read_import,
    resolver=PackageResolver,
)
