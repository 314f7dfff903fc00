"""Rust's module trees, built from each crate's root as the compiler builds them."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from jujucore.code.languages.imports import (
    Import,
    ImportLayout,
    Miss,
    Resolved,
    Resolver,
    line_of,
    mentions,
    strings,
    text_of,
    toml,
)
from jujucore.config.documents import table_at
from jujucore.fs import paths
from jujucore.fs.paths import folder_of, path_from

if TYPE_CHECKING:
    from tree_sitter import Node

_MOD: Final = re.compile(rb"mod\s+(?:r#)?\w+\s*;")
_PATH: Final = re.compile(rb"(?<![\w:])(?!std::|core::)[a-z_]\w*+(?:::\w++)+")
_INCLUDE: Final = re.compile(rb'include(?:_str|_bytes)?!\s*\(\s*(?:"[^"]*")?')
_PATH_ATTRIBUTE: Final = re.compile(r'#\[\s*path\s*=\s*"([^"]+)"')
_DEEPEST: Final = 32

_DEPENDENCIES: Final = ("dependencies", "dev-dependencies", "build-dependencies")


def read_import(node: "Node") -> Iterator[Import]:
    if node.type == "source_file":
        yield from _mentioned(node)
        return
    root = node
    while root.parent:
        root = root.parent
    around, _ = _around(root, node)
    tree = node.child_by_field_name("argument") or node.child_by_field_name("name")
    for path in _paths(tree):
        yield Import(line_of(node), path, around, "use")


def _mentioned(root: "Node") -> Iterator[Import]:
    for token, text in mentions(root, _MOD):
        name, (around, _) = text[3:-1].strip().removeprefix("r#"), _around(root, token)
        if placed := _path_attribute(token):
            yield Import(line_of(token), placed, (*around, name), "placed mod")
        else:
            yield Import(line_of(token), name, (*around, name), "mod")
    for token, text in mentions(root, _PATH):
        around, item = _around(root, token)
        if item != "use_declaration":
            yield Import(line_of(token), text, around, "mention")
    for token, text in mentions(root, _INCLUDE):
        yield Import(line_of(token), text.split('"')[1] if '"' in text else None, form="include")


def _path_attribute(keyword: "Node") -> str | None:
    before = keyword.parent.prev_sibling if keyword.parent else None
    while before and before.type in ("attribute_item", "line_comment"):
        if found := _PATH_ATTRIBUTE.match(text_of(before)):
            return found[1]
        before = before.prev_sibling
    return None


def _around(root: "Node", node: "Node") -> tuple[tuple[str, ...], str]:
    """The inline modules in which a node stands, and the kind of item that holds it there."""
    names: list[str] = []
    while (item := root.child_with_descendant(node)) and len(names) < _DEEPEST:
        body = item.child_by_field_name("body") if item.type == "mod_item" else None
        if body is None or body.start_byte > node.start_byte:
            return tuple(names), item.type
        names.append(text_of(item.child_by_field_name("name")))
        root = body
    return tuple(names), ""


def _paths(tree: "Node | None") -> Iterator[str]:
    waiting = [("", tree)]
    while waiting:
        prefix, node = waiting.pop()
        if node is None or node.is_extra:
            continue
        path = node.child_by_field_name("path")
        if node.type == "use_list":
            waiting += [(prefix, child) for child in node.named_children]
        elif node.type == "scoped_use_list":
            waiting.append((f"{prefix}{text_of(path)}::", node.child_by_field_name("list")))
        else:
            own = text_of(path if node.type == "use_as_clause" else node)
            yield "".join(f"{prefix}{own}".replace("r#", "").split()).strip(":")


class _Module(NamedTuple):
    file: str
    #: The way to it through the modules that stand in that file.
    inline: tuple[str, ...] = ()


class Crates(Resolver):
    def __init__(self, layout: ImportLayout) -> None:
        super().__init__(layout)
        self._manifests = {
            folder_of(path): toml(layout.read(path)) for path in layout.named("Cargo.toml")
        }
        self._libraries = cache(self._libraries_of)
        self._declared = cache(lambda path: frozenset(layout.declared(path)))
        #: The file of each `mod name;`, which has several where they differ by platform.
        self._files: dict[tuple[str, Import], frozenset[str]] = {}
        self._children: dict[_Module, list[str]] = {}
        self._parents: dict[str, _Module] = {}
        #: For each file, the root of its crate.
        self._roots: dict[str, str] = {}
        # What no crate has reached by its turn is a root: a library, program, test or example.
        for path in sorted(layout.imports, key=self._root_order):
            if path not in self._roots:
                self._build_module_tree(path)

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        if written.form.endswith("mod"):
            return self._files[path, written] or Miss.UNRESOLVED
        if written.form == "include":
            return self.layout.among(path_from(folder_of(path), target)) or Miss.UNRESOLVED
        found = self._follow(_Module(path, written.names), target.split("::"))
        return frozenset() if written.form == "mention" and isinstance(found, Miss) else found

    def _root_order(self, path: str) -> tuple[bool, int, bool, str]:
        folder, name = paths.split(path)
        depth = path.count("/") - (name == "mod.rs")
        is_root = name in ("lib.rs", "main.rs") or path == self._library(self._package(folder))
        return not is_root, depth, name == "mod.rs", path

    def _build_module_tree(self, root: str) -> None:
        self._roots[root] = root
        waiting = [(root, True)]
        while waiting:
            path, owns_folder = waiting.pop()
            home = folder_of(path) if owns_folder else path.removesuffix(".rs")
            for each in self.layout.imports.get(path, ()):
                if not each.form.endswith("mod"):
                    continue
                *inline, name = each.names
                if each.form == "mod":
                    stem = path_from(home, *inline, name)
                    found = self.layout.among(f"{stem}.rs", f"{stem}/mod.rs")
                else:
                    base = path_from(home, *inline) if inline else folder_of(path)
                    found = self.layout.among(path_from(base, each.target or ""))
                self._files[path, each] = found
                self._children.setdefault(_Module(path, each.names), []).extend(found)
                for child in found.difference(self._roots):
                    self._roots[child] = root
                    self._parents[child] = _Module(path, tuple(inline))
                    waiting.append((child, each.form != "mod" or child.endswith("/mod.rs")))

    def _follow(self, here: _Module, names: list[str]) -> Resolved:
        """Follow a path for as long as it names modules."""
        root, first = _Module(self._roots[here.file]), names[0]
        package = self._package(folder_of(here.file))
        if first == "crate":
            here, names = root, names[1:]
        elif first not in ("self", "super") and not self._inside(here, first):
            if library := self._libraries(package).get(first):
                here, names = _Module(library), names[1:]
            elif self._is_of_2015(package) and self._inside(root, first):
                here = root
            else:
                return Miss.EXTERNAL
        reached = [here]
        for name in names:
            if name == "super":
                file, inline = here
                above = _Module(file, inline[:-1]) if inline else self._parents.get(file)
                if above is None:
                    return Miss.UNRESOLVED
                reached = [above]
            elif name != "self":
                if not (inner := [m for each in reached for m in self._inside(each, name)]):
                    break
                reached = list(dict.fromkeys(inner))
            here = reached[0]
        return self.layout.among(*(each.file for each in reached)) or Miss.UNRESOLVED

    def _inside(self, module: _Module, name: str) -> list[_Module]:
        inner = _Module(module.file, (*module.inline, name))
        if inner in self._children:
            return [_Module(file) for file in self._children[inner]]
        is_parsed = module.file in self.layout.imports
        is_declared = is_parsed and ".".join(inner.inline) in self._declared(module.file)
        return [inner] if is_declared else []

    def _package(self, folder: str) -> str:
        above = (folder, *paths.parents(folder))
        return next((each for each in above if each in self._manifests), paths.ROOT)

    def _is_of_2015(self, package: str) -> bool:
        return table_at(self._manifests.get(package), "package").get("edition") in (None, "2015")

    def _library(self, package: str) -> str:
        named = strings(table_at(self._manifests.get(package), "lib").get("path"))
        return path_from(package, named[0] if named else "src/lib.rs")

    def _name(self, package: str) -> str:
        manifest = self._manifests.get(package)
        names = strings([table_at(manifest, key).get("name") for key in ("lib", "package")])
        return names[0] if names else ""

    def _libraries_of(self, package: str) -> Mapping[str, str]:
        """The libraries that a package's code can name, by those names, including its own."""
        found = {self._name(package): self._library(package)}
        for key, home, entry in self._dependencies(package):
            for place in strings(entry.get("path")):
                folder = path_from(home, place)
                name = key if "package" in entry else self._name(folder) or key
                found[name] = self._library(folder)
        return {name.replace("-", "_"): library for name, library in found.items()}

    def _dependencies(self, package: str) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
        manifest = self._manifests.get(package)
        above = (package, *paths.parents(package))
        top = next((up for up in above if "workspace" in self._manifests.get(up, ())), package)
        shared = table_at(self._manifests.get(top), "workspace", "dependencies")
        for section in (manifest, *table_at(manifest, "target").values()):
            for kind in _DEPENDENCIES:
                for key, entry in table_at(section, kind).items():
                    if table_at(entry).get("workspace"):
                        yield key, top, table_at(shared, key)
                    else:
                        yield key, package, table_at(entry)
