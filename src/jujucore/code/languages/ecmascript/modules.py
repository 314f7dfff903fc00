"""The imports of JavaScript and TypeScript, resolved as `tsc` and bundlers do."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from posixpath import splitext
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.ecmascript.manifests import Manifests, Package, mapped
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
)
from jujucore.fs import paths
from jujucore.fs.paths import folder_of, path_from

if TYPE_CHECKING:
    from tree_sitter import Node

_CALL: Final = re.compile(rb"(?:require|import)\s*\(")
_REFERENCE: Final = re.compile(r"""///\s*<reference\s+path=["']([^"']+)""")
RELATIVE: Final = re.compile(r"\.\.?(?:/|$)")
_PACKAGE: Final = re.compile(r"((?:@[^/]*/)?[^/]*)(.*)", re.DOTALL)
_BUILT: Final = re.compile(r"^(?:dist|build|lib|out)(?:/(?:esm|cjs|es|types|src))?/")
_DECLARATION: Final = re.compile(r"\.d\.([cm]?)ts$")
_ENDINGS: Final = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".vue")
_SOURCES: Final = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
_ALIASES: Final = {"$lib": ("src/lib",), "@": ("src", "app", "."), "~": ("src", "app", ".")}
_TYPES: Final = {".mjs": ".d.mts", ".cjs": ".d.cts"}


def read_import(node: "Node") -> Iterator[Import]:
    if node.type == "string":
        yield Import(line_of(node.parent or node), _literal(node))
        return
    comment = node.child(0) if node.child_count else None
    while comment and comment.type == "comment":
        if found := _REFERENCE.match(text_of(comment)):
            yield Import(line_of(comment), f"./{found[1]}")
        comment = comment.next_sibling
    for token, _ in mentions(node, _CALL):
        call = token.parent if token.is_named or not token.parent else token.parent.parent
        if call and call.type == "call_expression":
            arguments = call.child_by_field_name("arguments") or call
            first = next((n for n in arguments.named_children if n.type != "comment"), call)
            yield Import(line_of(token), _literal(first))


def _literal(node: "Node") -> str | None:
    text = text_of(node)
    is_plain = node.type == "string" or (node.type == "template_string" and "${" not in text)
    return text[1:-1] if is_plain else None


def _conventional(package: str, target: str) -> list[str]:
    """Where SvelteKit, Nuxt and Vue's templates point their aliases, in files that are not kept."""
    alias, _, rest = target.partition("/")
    return [path_from(package, folder, rest) for folder in _ALIASES.get(alias, ())]


class EcmascriptModules(Resolver):
    def __init__(self, layout: ImportLayout) -> None:
        super().__init__(layout)
        self._manifests = Manifests(layout)
        self._from_folder = cache(self._resolve)

    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        # Bundlers take `./logo.svg?url`.
        return self._from_folder(folder_of(path), target.partition("?")[0])

    def caveat(self, path: str) -> str | None:
        notes = [*self._manifests.problems.values()][:3]
        return " ".join(filter(None, [*notes, self._unread])) or None

    @cached_property
    def _unread(self) -> str | None:
        unread = sum(each.endswith(".astro") for each in self.layout.files)
        note = f"Imports in Astro files ({unread:,}) are not read."
        return note if unread else None

    def _resolve(self, folder: str, target: str) -> Resolved:
        if RELATIVE.match(target):
            place = path_from(folder, target)
            is_folder = target.rpartition("/")[2] in ("", ".", "..")
            return (self._folder(place) if is_folder else self._first([place])) or Miss.UNRESOLVED
        is_ours = target.startswith(("@/", "~", "#", "/", "$"))
        for options in self._manifests.options_for(folder):
            aliased = [
                path_from(options.paths_base, each) for each in mapped(options.paths, target)
            ]
            based = [path_from(options.base_url, target)] if options.base_url else []
            if found := self._first(aliased + based):
                return found
            is_ours |= bool(aliased) and "*" not in options.paths
        own = self._manifests.package_around(folder)
        if own and (found := self._first(_conventional(own.folder, target))):
            return found
        if own and target.startswith("#"):
            return self._entries(own, mapped(own.fields.get("imports"), target)) or Miss.UNRESOLVED
        name, rest = _PACKAGE.findall(target)[0]
        if package := self._manifests.package_named(name, own):
            return self._entries(package, package.entries(f".{rest}")) or Miss.UNRESOLVED
        return Miss.UNRESOLVED if is_ours else Miss.EXTERNAL

    def _entries(self, package: Package, entries: Iterable[str]) -> frozenset[str]:
        """The files of a package's entries. An entry that is built also stands for its source."""
        found = frozenset[str]()
        for entry in entries:
            place = path_from(package.folder, entry)
            script = _DECLARATION.sub(r".\1js", place)
            sources = [
                path_from(
                    options.root_dir or path_from(package.folder, "src"), paths.below(script, out)
                )
                for options in self._manifests.options_for(package.folder)
                if (out := options.out_dir) and paths.is_within(script, out)
            ]
            usual = _BUILT.sub("src/", paths.below(script, package.folder))
            sources.append(path_from(package.folder, usual))
            found |= self._first([place]) | self._first([*sources, splitext(sources[-1])[0]])
        return found

    def _first(self, places: Iterable[str]) -> frozenset[str]:
        found = (self._file(place) or self._folder(place) for place in places)
        return next(filter(None, found), frozenset())

    def _file(self, place: str) -> frozenset[str]:
        """The file that a path means, with its declaration file if it has one."""
        stem, ending = splitext(place)
        if ending in _SOURCES:
            candidates = [*(stem + each for each in _SOURCES[ending]), place]
        else:
            stem, candidates = place, [place, *(place + each for each in _ENDINGS)]
        first = next((each for each in candidates if each in self.layout.files), place)
        return self.layout.among(first, stem + _TYPES.get(ending, ".d.ts"))

    def _folder(self, place: str) -> frozenset[str]:
        fields = self._manifests.package_at(place).fields
        for name in strings([fields.get("types"), fields.get("main"), "index"]):
            if found := self._file(path_from(place, name)):
                return found
        return frozenset()
