"""New module names for Python's imports. Each name that a file binds stays what it was.

So `from shop import price` becomes `from shop import rates as price`. After `import shop.price`,
each `shop.price` changes, unless the file has another use for `shop`. A module that is reached only
as an attribute, after `import shop`, is not mended.
"""

import keyword
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.imports import Import, ImportLayout, line_of, mentions, text_of
from jujucore.code.languages.python.modules import MANIFESTS, dotted
from jujucore.code.moving.relocation import Relocation, Rewrite
from jujucore.code.outlines import Parsed
from jujucore.fs import paths
from jujucore.fs.paths import ROOT, folder_of, path_from
from jujucore.text.splicing import Edit

if TYPE_CHECKING:
    from tree_sitter import Node

_IMPORT: Final = re.compile(rb"\bimport\b")
_ENDING: Final = re.compile(r"(?:(?:^|/)__init__)?\.py[iw]?$")


class _Unmendable(Exception):
    """No import is sure to lead to the module's new place."""


def rewrite(relocation: Relocation, parsed: Parsed) -> Rewrite:
    return _Rewriter(relocation, parsed).rewrite()


def dotted_name(layout: ImportLayout, path: str, known_root: str | None = None) -> str:
    """The name by which a file or folder is imported."""
    place = _place(path)
    outside = [f for f in paths.parents(place) if paths.join(f, "__init__.py") not in layout.files]

    def is_root(folder: str) -> bool:
        is_project = any(paths.join(folder, name) in layout.files for name in MANIFESTS)
        return is_project or paths.split(folder)[1] == "src"

    roots = (f for f in outside if f == known_root or is_root(f))
    return paths.below(place, next(roots, outside[0] if outside else ROOT)).replace("/", ".")


class _Rewriter:
    def __init__(self, relocation: Relocation, parsed: Parsed) -> None:
        self._relocation, self._root, self._source = relocation, parsed.root, parsed.source
        self._path = parsed.source.path

    def rewrite(self) -> Rewrite:
        result = Rewrite([], [])
        # The modules of `import a.b`, by the name that such a statement binds.
        plain: dict[str, list[Node]] = defaultdict(list)
        for token, _ in mentions(self._root, _IMPORT):
            if (statement := token.parent) is None:
                continue
            try:
                if statement.type == "import_from_statement":
                    result.edits.extend(list(self._from_import(statement)))
                elif statement.type == "import_statement":
                    for item in statement.children_by_field_name("name"):
                        if item.type == "dotted_name" and "." in dotted(item):
                            plain[dotted(item).partition(".")[0]].append(item)
                        else:
                            result.edits.extend(self._import(item))
            except _Unmendable:
                result.left.append(line_of(statement))
        for top, items in plain.items():
            try:
                result.edits.extend(list(self._dotted_imports(top, items)))
            except _Unmendable:
                result.left.extend(line_of(i) for i in items if self._breaks(dotted(i)))
        return result

    def _import(self, item: "Node") -> Iterator[Edit]:
        """For `import a` and `import a.b as c`."""
        name, alias = _name_and_alias(item)
        if (new := self._module(name)) != name:
            yield self._edit(item, _item(new, alias or name))

    def _dotted_imports(self, top: str, items: list["Node"]) -> Iterator[Edit]:
        """For `import a.b`, whose uses spell the module's whole name and must change with it."""
        if not any(self._breaks(dotted(item)) for item in items):
            return
        renamed = {dotted(item): self._module(dotted(item)) for item in items}
        tops = {new.partition(".")[0] for new in renamed.values()}
        # A name that the file also uses for something else might be that at the place of a use.
        if any(not _is_owner(use) for name in {top, *tops} for use in self._uses(name)):
            raise _Unmendable
        needs_top = False
        for use in self._uses(top):
            chain = [use]
            while _is_owner(chain[-1]) and (above := chain[-1].parent):
                chain.append(above)
            module = next((each for each in reversed(chain) if self._file(dotted(each))), use)
            if (new := self._module(dotted(module))) != dotted(module):
                yield self._edit(module, new)
            else:
                needs_top = top not in tops
        for item in items:
            if (new := renamed[dotted(item)]) != dotted(item):
                yield self._edit(item, f"{new}, {top}" if needs_top else new)
                needs_top = False

    def _from_import(self, statement: "Node") -> Iterator[Edit]:
        module_node = statement.child_by_field_name("module_name")
        assert module_node
        module, items = dotted(module_node), statement.children_by_field_name("name")
        # By the module that they now come from, where "" is a plain `import`.
        groups: dict[str, list[tuple[Node, str]]] = defaultdict(list)
        for item in items:
            name, alias = _name_and_alias(item)
            if self._is_submodule(module, name):
                parent, new_name = _split(self._module(_joined(module, name)))
                text = text_of(item) if new_name == name else _item(new_name, alias or name)
                groups[parent].append((item, text))
            else:
                groups[self._module(module)].append((item, text_of(item)))
        stays = module if module in groups else next(filter(None, groups), None)
        stays = stays if items else self._module(module)
        others = [
            f"{f'from {parent} ' if parent else ''}import {', '.join(text for _, text in group)}"
            for parent, group in groups.items()
            if parent != stays
        ]
        if stays is None:
            yield self._edit(statement, others[0])
            return
        if others:
            at = self._source.offset_of_byte(statement.start_byte)
            lead = self._source.text[self._source.text.rfind("\n", 0, at) + 1 : at]
            between = "; " if lead.strip() else f"\n{lead}"
            yield Edit(at, at, "".join(each + between for each in others))
            yield from self._removals(items, [item for item, _ in groups[stays]])
        if stays != module:
            yield self._edit(module_node, stays)
        yield from (self._edit(i, text) for i, text in groups[stays] if text != text_of(i))

    def _removals(self, items: list["Node"], kept: list["Node"]) -> Iterator[Edit]:
        """Take the other items out of a list, each with one comma, and leave its comments."""
        data, offset = self._source.data, self._source.offset_of_byte
        for number, item in enumerate(items):
            if item in kept:
                continue
            start, end = item.start_byte, item.end_byte
            if start < kept[-1].start_byte:
                end = items[number + 1].start_byte
            else:
                start = items[number - 1].end_byte
            if b"#" in data[start:end]:
                comma = item.next_sibling
                start, end = (
                    item.start_byte,
                    (comma if comma and comma.type == "," else item).end_byte,
                )
            yield Edit(offset(start), offset(end), "")

    def _module(self, old: str) -> str:
        """The name for the same module after the move, relative if `old` is and it can be."""
        relocation, file = self._relocation, self._file(old)
        dots = len(old) - len(old.lstrip("."))
        anchor = path_from(folder_of(self._path), *[".."] * (dots - 1))
        if file is None:
            # A compiled or generated module, or a folder with no __init__.py.
            place = path_from(anchor, old[dots:].replace(".", "/"))
            if not dots or place.startswith("..") or relocation.moved(self._path) == self._path:
                return old
            return self._relative(relocation.moved(place), anchor) or _refuse()
        if not self._breaks(old):
            return old
        wanted, place = relocation.moved(file), _place(file)
        root = None if dots else place.removesuffix(old.replace(".", "/")).rstrip("/") or ROOT
        candidates = [
            self._relative(_place(wanted), anchor) if dots else None,
            dotted_name(relocation.after.layout, wanted, root),
            *(dotted_name(relocation.after.layout, wanted, f) for f in paths.parents(wanted)),
        ]
        for new in filter(None, candidates):
            if _is_valid(new) and wanted in relocation.files_after(self._path, Import(0, new)):
                return new
        raise _Unmendable

    def _relative(self, place: str, anchor: str) -> str | None:
        """A relative name, unless it would have to climb out of the top package."""
        relocation = self._relocation
        folder = folder_of(relocation.moved(self._path))
        common = posixpath.commonpath([f"/{folder}", f"/{place}"]).lstrip("/") or ROOT
        files = relocation.after.layout.files
        is_package = any(
            paths.join(f, "__init__.py") in files for f in (common, *paths.parents(common))
        )
        if not (is_package or paths.is_within(common, relocation.moved(anchor))):
            return None
        ups = 0 if folder == common else paths.below(folder, common).count("/") + 1
        rest = "" if place == common else paths.below(place, common).replace("/", ".")
        return "." * (ups + 1) + rest if not rest or _is_valid(rest) else None

    def _file(self, module: str) -> str | None:
        """A module's file. A stub only goes along with the source beside it."""
        return min(self._relocation.files(self._path, Import(0, module)), default=None)

    def _breaks(self, module: str) -> bool:
        relocation, file = self._relocation, self._file(module)
        after = relocation.files_after(self._path, Import(0, module))
        return file is not None and relocation.moved(file) not in after

    def _is_submodule(self, module: str, name: str) -> bool:
        """Whether `from module import name` gives a module, and not what its package binds."""
        if not self._file(_joined(module, name)):
            return False
        package, layout = self._file(module), self._relocation.before.layout
        if package is None or package == self._path or package not in layout.imports:
            return True
        # As after `from .price import price`.
        return name not in layout.declared(package) and not any(
            name in each.names
            and (each.target or "").rpartition(".")[2] == name
            and not self._relocation.files(package, Import(0, f"{each.target}.{name}"))
            for each in layout.imports[package]
        )

    def _uses(self, name: str) -> Iterator["Node"]:
        """Where a name stands for a variable, or binds one by other means than `import a.b`."""
        for node, _ in mentions(self._root, re.compile(re.escape(name).encode() + rb"\b")):
            above = node.parent
            if above is None or text_of(node) != name:
                continue
            field = {"attribute": "attribute", "keyword_argument": "name"}.get(above.type)
            if above.type == "dotted_name":
                holder = above.parent
                if (
                    holder
                    and above in holder.children_by_field_name("name")
                    and holder.type == "import_from_statement"
                ):
                    yield node
            elif not (field and above.child_by_field_name(field) == node):
                yield node

    def _edit(self, node: "Node", text: str) -> Edit:
        offset = self._source.offset_of_byte
        return Edit(offset(node.start_byte), offset(node.end_byte), text)


def _refuse() -> str:
    raise _Unmendable


def _place(path: str) -> str:
    """A module's path without its ending, which for a package is its folder."""
    return _ENDING.sub("", path) or ROOT


def _is_owner(node: "Node") -> bool:
    """Whether this is the `a` of `a.b`."""
    above = node.parent
    return bool(above and above.type == "attribute" and above.child_by_field_name("object") == node)


def _name_and_alias(item: "Node") -> tuple[str, str]:
    name = item.child_by_field_name("name") or item
    return dotted(name), text_of(item.child_by_field_name("alias"))


def _item(name: str, bound: str) -> str:
    return name if name == bound else f"{name} as {bound}"


def _joined(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"


def _split(module: str) -> tuple[str, str]:
    """A module's parent and its own name. `..` has no name by which to import it."""
    rest = module.lstrip(".")
    parent, _, name = rest.rpartition(".")
    return module[: len(module) - len(rest)] + parent, name or _refuse()


def _is_valid(module: str) -> bool:
    parts = module.lstrip(".").split(".") if module.strip(".") else []
    return bool(module) and all(p.isidentifier() and not keyword.iskeyword(p) for p in parts)
