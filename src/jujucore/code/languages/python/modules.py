"""Python's imports, and the folders from which it would find them."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Final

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
from jujucore.fs.paths import ROOT, folder_of, path_from

if TYPE_CHECKING:
    from tree_sitter import Node

_DYNAMIC: Final = re.compile(rb"import_module\(|__import__\(")
MANIFESTS: Final = ("pyproject.toml", "setup.py", "setup.cfg")
_ENDINGS: Final = ("/__init__.py", "/__init__.pyi", ".py", ".pyi")


def read_import(node: "Node") -> Iterator[Import]:
    line = line_of(node)
    if node.type == "module":
        yield from (Import(line_of(token), None) for token, _ in mentions(node, _DYNAMIC))
        return
    names = tuple(
        dotted(each.child_by_field_name("name") or each)
        for each in node.children_by_field_name("name")
    )
    if module := node.child_by_field_name("module_name"):
        yield Import(line, dotted(module), names)
    else:
        yield from (Import(line, name) for name in names)


def dotted(node: "Node") -> str:
    return "".join(text_of(node).replace("\\", "").split())


class PythonModules(Resolver):
    def __init__(self, layout: ImportLayout) -> None:
        super().__init__(layout)
        projects = {folder_of(path) for name in MANIFESTS for path in layout.named(name)}
        self._projects = {folder: self._roots_of(folder) for folder in sorted({ROOT, *projects})}
        self._from_folder = cache(self._resolve)
        self._in_any_project = cache(self._installed)

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        return self._from_folder(folder_of(path), target, written.names)

    def caveat(self, path: str) -> str | None:
        folder, name = paths.split(path)
        return {
            "__init__.py": f"{path} also runs before every module in {folder}/.",
            "conftest.py": f"{path} also applies to every test in {folder}/.",
        }.get(name)

    def _resolve(self, folder: str, target: str, names: Sequence[str]) -> Resolved:
        module = target.lstrip(".")
        stem = module.replace(".", "/")
        if dots := len(target) - len(module):
            return (
                self._files(path_from(folder, *[".."] * (dots - 1), stem), names) or Miss.UNRESOLVED
            )
        top, _, rest = stem.partition("/")
        if is_standard := top in sys.stdlib_module_names:
            # Only what stands beside a script comes before the standard library.
            roots = [] if self._is_package(folder) else [folder]
        else:
            roots = list(self._roots_above(folder))
        for root in roots:
            if found := self._files(path_from(root, stem), names):
                return found
        if top == self.layout.name and self._is_package(ROOT):
            return self._files(path_from(ROOT, rest), names) or Miss.UNRESOLVED
        if any(self._files(path_from(root, top)) for root in roots):
            return Miss.UNRESOLVED
        return Miss.EXTERNAL if is_standard else self._in_any_project(stem, names)

    def _installed(self, stem: str, names: Sequence[str]) -> Resolved:
        """Look in every project, since those of one repository are installed side by side."""
        roots = [root for each in self._projects.values() for root in each]
        found = {files for root in roots if (files := self._files(path_from(root, stem), names))}
        if len(found) == 1:
            return found.pop()
        is_ours = found or any(
            self._files(path_from(root, stem.partition("/")[0])) for root in roots
        )
        return Miss.UNRESOLVED if is_ours else Miss.EXTERNAL

    def _files(self, stem: str, names: Sequence[str] = ()) -> frozenset[str]:
        """The files of an import. Each name is a submodule, or else lies in the module itself."""
        found = [self.layout.among(*(f"{stem}{end}".removeprefix("./") for end in _ENDINGS))]
        inner = [self._files(paths.join(stem, name)) for name in names]
        return frozenset().union(*(each or found[0] for each in inner or found))

    def _is_package(self, folder: str) -> bool:
        return paths.join(folder, "__init__.py") in self.layout.files

    def _roots_above(self, folder: str) -> Iterator[str]:
        for above in (folder, *paths.parents(folder)):
            if above in self._projects:
                yield from self._projects[above]
            elif not self._is_package(above):
                yield above
                yield paths.join(above, "src")

    def _roots_of(self, project: str) -> list[str]:
        return import_roots(project, toml(self.layout.read(paths.join(project, "pyproject.toml"))))


def import_roots(project: str, manifest: Mapping[str, Any]) -> list[str]:
    """The folders from which a project's packages may be imported, given its pyproject.toml."""
    tool = table_at(manifest, "tool")
    packages = table_at(tool, "poetry").get("packages")
    packages = packages if type(packages) is list else []
    wheel = table_at(tool, "hatch", "build", "targets", "wheel")
    named = [
        *strings(table_at(tool, "setuptools", "package-dir").get("")),
        *strings(table_at(tool, "setuptools", "packages", "find").get("where")),
        *strings(table_at(tool, "pytest").get("pythonpath")),
        *strings(table_at(tool, "pytest", "ini_options").get("pythonpath")),
        *strings(table_at(tool, "maturin").get("python-source")),
        *strings(table_at(tool, "uv", "build-backend").get("module-root")),
        *map(folder_of, strings(wheel.get("packages"))),
        *strings([table_at(each).get("from") for each in packages]),
    ]
    return [path_from(project, each) for each in (*named, ".", "src", "lib")]
