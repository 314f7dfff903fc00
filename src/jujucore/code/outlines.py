"""What one file declares and imports."""

import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from jujucore.code import parsing
from jujucore.code.languages import LANGUAGES, Import, Language, language_of
from jujucore.code.sources import SourceFile
from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS

if TYPE_CHECKING:
    from tree_sitter import Node

_PARTS: Final = ("name", "body", "owner")
_CALLABLE: Final = frozenset({"function", "method", "constructor", "closure"})
_TYPES: Final = frozenset({"class", "struct", "interface", "enum", "scope"})
_VALUES: Final = frozenset({"variable", "constant", "field"})
# Without a limit, nesting would make the names grow with the square of a file's size.
_LONGEST_QUALIFIER: Final = 300
_NAME_DECORATION: Final = re.compile(
    r"(?<!operator)(?<!operator<)(?!^<=>)<.*>|(?<=\w)\[.+\]$|^[*&]+(?:'\w+ )?(?:mut )?|^dyn "
    r"""|^:(?=\w)|^["']|["']$|\.prototype$|^(?:module\.)?exports$|^this$""",
    re.DOTALL,
)


class Declaration(NamedTuple):
    name: str
    qualified_name: str
    kind: str
    node: "Node"
    name_node: "Node"
    body: "Node | None"


class Heading(NamedTuple):
    """A declaration as the index keeps it. `line` is that of its name."""

    name: str
    qualified_name: str
    kind: str
    line: int
    end_line: int


class Outline(NamedTuple):
    headings: tuple[Heading, ...]
    imports: tuple[Import, ...]
    #: It has a syntax error, so that either may be incomplete.
    is_broken: bool


class Parsed:
    def __init__(self, language: Language, source: SourceFile, limits: Limits) -> None:
        self.language = language
        self.source = source
        self.root = parsing.parse(language, source.data, limits)
        self._importing: list[Node] = []
        self._limits = limits
        # By where each name begins. Of several patterns that fit, the first is the most exact.
        found: dict[int, tuple[int, dict[str, list[Node]]]] = {}
        closures = []
        for match in parsing.matches(language, source.data, self.root, limits):
            if "import" in match[1]:
                self._importing += match[1]["import"]
            elif "closure" in match[1]:
                closures.append(match[1])
            elif match[0] < found.setdefault(at := match[1]["name"][0].start_byte, match)[0]:
                found[at] = match
        self.declarations = self._nested([captures for _, captures in found.values()] + closures)

    @classmethod
    def read(cls, fs: WorkspaceFS, path: str) -> "Parsed":
        return cls.of(SourceFile.read(fs, path), fs.limits)

    @classmethod
    def of(cls, source: SourceFile, limits: Limits) -> "Parsed":
        if language := language_of(source.path):
            return cls(language, source, limits)
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            f"{source.path} is in none of {', '.join(each.name for each in LANGUAGES)}.",
            recovery="Use search_code, read_files and edit_file.",
        )

    def outline(self) -> Outline:
        headings = tuple(map(heading_of, self.declarations))
        return Outline(headings, self._imports(), self.root.has_error)

    def extent(self, declaration: Declaration) -> tuple["Node", int, int]:
        """A declaration's outermost node, and its offsets with decorators and doc comment."""
        node, data = declaration.node, self.source.data
        while (above := node.parent) and above.type in self.language.wrappers:
            if sum(child.type == node.type for child in above.children) > 1:
                break
            node = above
        start, end = self._start_of(node), _end_of(node)
        for before in _preceding(node):
            if not self._leads(before, start):
                break
            start = before.start_byte
        end += data[end : end + 1] == b";"
        return node, self.source.offset_of_byte(start), self.source.offset_of_byte(end)

    def _start_of(self, node: "Node") -> int:
        """Where a node begins, with the macros or modifiers before it that a repair has blanked."""
        data, start, attribute = self.source.data, node.start_byte, self.language.attribute_line
        if not self.language.repair or self.language.code_of:
            return start
        floor = before.end_byte if (before := next(_preceding(node), None)) else 0
        *above, own = data[floor:start].split(b"\n")
        first = start - len(own.lstrip())
        start -= len(own)
        while attribute and above and attribute.fullmatch(line := above.pop()):
            start -= len(line) + 1
            first = start + len(line) - len(line.lstrip())
        return first

    def _imports(self) -> tuple[Import, ...]:
        """The file's imports, each at its first occurrence."""
        deadline = time.monotonic() + self._limits.parse_ms / 1000
        found: dict[object, Import] = {}
        for node in self._importing:
            for each in self.language.read_import(node):
                found.setdefault(each if each.target is None else each[1:], each)
                if time.monotonic() > deadline:
                    raise parsing.too_slow(self._limits)
        return tuple(sorted(found.values(), key=lambda each: each.line))

    def _leads(self, before: "Node", following: int) -> bool:
        if before.type in self.language.leaders:
            return True
        data, start = self.source.data, before.start_byte
        return (
            before.type.endswith("comment")
            and not data.startswith((b"#!", b"//!", b"/*!"), start)
            and not data[data.rfind(b"\n", 0, start) + 1 : start].strip()
            and data.count(b"\n", _end_of(before), following) <= 1
        )

    def _nested(self, found: list[dict[str, list["Node"]]]) -> list[Declaration]:
        marked = [
            (nodes[0], kind, captures)
            for captures in found
            for kind, nodes in captures.items()
            if kind not in _PARTS
        ]
        marked.sort(key=lambda each: (each[0].start_byte, -each[0].end_byte))
        declarations = []
        around: list[tuple[Node, str, str]] = []
        for node, kind, captures in marked:
            # One node may declare several names, none of which lies inside another.
            while around and (around[-1][0].end_byte <= node.start_byte or around[-1][0] == node):
                around.pop()
            # Nor does `b` lie in `a`, of `a = b = 1`.
            if kind == "variable" and around and around[-1][2] in _VALUES:
                around.pop()
            _, outer_name, outer_kind = around[-1] if around else (None, "", "")
            if kind == "closure":
                around.append((node, outer_name, kind))
                continue
            if kind == "member":
                kind, outer_name = "field", outer_name.rpartition(".")[0]
            elif kind in _VALUES and outer_kind in _CALLABLE:
                continue
            name_node = captures["name"][0]
            names = [self._name(part) for part in (*captures.get("owner", ()), name_node)]
            own = ".".join(filter(None, names))
            qualified = f"{outer_name}.{own}" if outer_name else own
            if outer_kind in _TYPES or "." in own:
                kind = {"function": "method", "variable": "field"}.get(kind, kind)
            around.append((node, qualified[-_LONGEST_QUALIFIER:], kind))
            if kind != "scope":
                body = captures["body"][0] if "body" in captures else None
                name = own.rpartition(".")[2]
                declarations.append(Declaration(name, qualified, kind, node, name_node, body))
        return declarations

    def _name(self, node: "Node") -> str:
        text = self.source.data[node.start_byte : node.end_byte].decode()
        if text.isidentifier() and text not in ("exports", "this"):
            return text
        return " ".join(_NAME_DECORATION.sub("", text).replace("::", ".").split())[:200]


def outline_of(language: Language, source: SourceFile, limits: Limits) -> Outline:
    if language.abridge:
        source = source.with_text(language.abridge(source.data).decode())
    return Parsed(language, source, limits).outline()


def heading_of(declaration: Declaration) -> Heading:
    row, column = declaration.node.end_point
    line = declaration.name_node.start_point[0] + 1
    return Heading(*declaration[:3], line, max(row + bool(column), line))


def _end_of(node: "Node") -> int:
    """Where a node ends, without the line end that some, such as a macro, take in."""
    return node.end_byte - (node.end_point[1] == 0 and node.end_byte > node.start_byte)


def _preceding(node: "Node") -> Iterator["Node"]:
    """The nodes before this one, nearest first. A block's first comment may lie outside it."""
    if above := node.parent:
        siblings = above.children
        yield from reversed(siblings[: siblings.index(node)])
        if above.start_byte == siblings[0].start_byte:
            yield from _preceding(above)
