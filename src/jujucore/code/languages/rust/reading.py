"""What a Rust file takes from others: `mod`, `use`, and paths written out, in macros too."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.imports import Import, line_of, mentions, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_MOD: Final = re.compile(rb"mod\s+(?:r#)?\w+\s*;")
_PATH: Final = re.compile(rb"(?<![\w:])(?!std::|core::)[a-z_]\w*+(?:::\w++)+")
_INCLUDE: Final = re.compile(rb'include(?:_str|_bytes)?!\s*\(\s*(?:"[^"]*")?')
_PATH_ATTRIBUTE: Final = re.compile(r'#\[\s*path\s*=\s*"([^"]+)"')
_DEEPEST: Final = 32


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
