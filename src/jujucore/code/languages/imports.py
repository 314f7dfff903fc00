"""What a language has to work with when it reads imports, and when it finds their files."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import attrs

from jujucore.config.documents import parse_toml
from jujucore.fs import paths

if TYPE_CHECKING:
    from tree_sitter import Node


class Import(NamedTuple):
    line: int
    #: The target as written, or None if it is computed at run time.
    target: str | None
    #: What is taken from it; in Rust, the inline modules in which it stands.
    names: tuple[str, ...] = ()
    #: For a language that has several ways to depend on a file.
    form: str = ""


class Miss(Enum):
    #: It names nothing of this workspace's.
    EXTERNAL = auto()
    #: It seems to, but there is no such visible file, or no telling which.
    UNRESOLVED = auto()
    DYNAMIC = auto()


#: The files that an import leads to. A mere mention of a name may lead to none, and is no miss.
Resolved: TypeAlias = frozenset[str] | Miss


@attrs.frozen(eq=False)
class ImportLayout:
    """The workspace, as a resolver sees it."""

    name: str
    #: All visible files.
    files: frozenset[str]
    #: The imports of the parsed files of the resolver's family.
    imports: Mapping[str, Sequence[Import]]
    #: The qualified names that one of those declares.
    declared: Callable[[str], Sequence[str]]
    #: A manifest's text; empty if it is missing or may not be read.
    read: Callable[[str], str]

    def named(self, name: str) -> Sequence[str]:
        return self._by_name.get(name, ())

    def among(self, *candidates: str) -> frozenset[str]:
        return self.files.intersection(candidates)

    def near(self, path: str, target: str) -> frozenset[str]:
        """The file that a path with an unknown base means: from a folder above, or the only fit."""
        target = target.lstrip("/")
        for folder in paths.parents(path):
            if found := self.among(paths.path_from(folder, target)):
                return found
        ending = "/" + re.sub(r"^(?:\.\.?/)+", "", target)
        fitting = [each for each in self.named(paths.split(target)[1]) if each.endswith(ending)]
        return frozenset(fitting if len(fitting) == 1 else ())

    @cached_property
    def _by_name(self) -> Mapping[str, Sequence[str]]:
        found = defaultdict(list)
        for path in sorted(self.files):
            found[paths.split(path)[1]].append(path)
        return found


class Resolver(ABC):
    """Finds the files of imports. Each state of the workspace gets a new one, so it may cache."""

    def __init__(self, layout: ImportLayout) -> None:
        self.layout = layout

    @abstractmethod
    def resolve(self, path: str, target: str, written: Import) -> Resolved: ...

    def caveat(self, path: str) -> str | None:
        """How this file affects others that do not import it."""
        return None


def strings(value: object) -> list[str]:
    """The strings in a list, or a single string as a list of one."""
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]


def toml(text: str) -> Mapping[str, Any]:
    with suppress(ValueError):
        return parse_toml(text.encode())
    return {}


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: "Node") -> int:
    return node.start_point[0] + 1


def mentions(root: "Node", pattern: re.Pattern[bytes]) -> Iterator[tuple["Node", str]]:
    """Each match that begins a token outside comments and strings, with that token.

    This is many times faster than a query with a predicate, and also sees into macros.
    """
    for match in pattern.finditer(root.text or b""):
        start = root.start_byte + match.start()
        node = root.descendant_for_byte_range(start, start + 1)
        if node and node.start_byte == start and not _is_prose(node.type):
            yield node, match[0].decode(errors="replace")


def _is_prose(kind: str) -> bool:
    return "comment" in kind or "string" in kind or kind.endswith(("text", "pattern"))
