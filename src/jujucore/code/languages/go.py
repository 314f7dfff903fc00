import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.declaration import Language
from jujucore.code.languages.imports import (
    Import,
    ImportLayout,
    Miss,
    Resolved,
    Resolver,
    line_of,
    text_of,
)
from jujucore.fs import paths
from jujucore.fs.paths import folder_of, path_from

if TYPE_CHECKING:
    from tree_sitter import Node

_MODULE: Final = re.compile(r'^[ \t]*module[ \t]+"?([^\s"]+)', re.MULTILINE)
_LOCAL_REPLACE: Final = re.compile(
    r'^[ \t]*(?:replace[ \t]+)?"?([\w.~-][^\s"]*)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+"?(\.[^\s"]*)',
    re.MULTILINE,
)


def _read_import(node: "Node") -> Iterator[Import]:
    form = "package" if node.type == "package_identifier" else ""
    yield Import(line_of(node), text_of(node).strip('"`'), form=form)


class _GoResolver(Resolver):
    """In Go an import means all of a package's files, and these see each other without one."""

    def __init__(self, layout: ImportLayout) -> None:
        super().__init__(layout)
        members, exported = defaultdict(set), defaultdict(set)
        for path, imports in layout.imports.items():
            for name in (each.target for each in imports if each.form == "package"):
                members[folder_of(path), name, True].add(path)
                if not _is_test(path):
                    members[folder_of(path), name, False].add(path)
                    if name != "main":
                        exported[folder_of(path)].add(path)
        self._members = {key: frozenset(files) for key, files in members.items()}
        self._exported = {key: frozenset(files) for key, files in exported.items()}
        self._modules: dict[str, str] = {}
        # For the folder of each go.mod and go.work, where it says that modules are.
        self._places: dict[str, dict[str, str]] = defaultdict(dict)
        for manifest in (*layout.named("go.mod"), *layout.named("go.work")):
            text, folder = layout.read(manifest), folder_of(manifest)
            for name, place in _LOCAL_REPLACE.findall(text):
                self._places[folder][name] = path_from(folder, place)
            for name in _MODULE.findall(text):
                self._places[folder][name] = self._modules[name] = folder

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        if written.form == "package":
            return self._members[folder_of(path), target, _is_test(path)]
        tables = [*filter(None, map(self._places.get, paths.parents(path))), self._modules]
        module = target
        while module:
            for places in tables:
                if module in places:
                    folder = path_from(places[module], "." + target[len(module) :])
                    return self._exported.get(folder, Miss.UNRESOLVED)
            module = module.rpartition("/")[0]
        return Miss.EXTERNAL if self._modules or "." not in target else Miss.UNRESOLVED


def _is_test(path: str) -> bool:
    return path.endswith("_test.go")


GO: Final = Language(
    name="go",
    extensions=(".go",),
    grammar="tree_sitter_go.language",
    query="""
        (function_declaration name: (_) @name body: (_)? @body) @function
        (method_declaration
            receiver: (parameter_list (parameter_declaration type: (_) @owner))
            name: (_) @name body: (_)? @body) @method
        (type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @struct
        (type_spec name: (_) @name type: (interface_type) @body) @interface
        (type_spec name: (_) @name) @type
        (type_alias name: (_) @name) @type
        (method_elem name: (_) @name) @method
        (field_declaration name: (_) @name) @field
        (const_spec (identifier) @name) @constant
        (var_spec name: (identifier) @name) @variable
        (func_literal) @closure
        (package_clause (package_identifier) @import)
        (import_spec path: (_) @import)
    """,
    wrappers=("const_declaration", "type_declaration", "var_declaration"),
    read_import=_read_import,
    resolver=_GoResolver,
)
