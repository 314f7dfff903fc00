"""tree-sitter, under a time limit. A grammar is loaded when a file first needs it."""

import re
import time
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Final, NamedTuple

from jujucore.code.languages import Language
from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.text.diffs import equal_at_start

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

_SKELETON: Final = re.compile(r"""\n\s*#?|:[ \t]*(?=[\n#]|$)|'{3}|"{3}|\\(?=\n)""")
_DOUBT: Final = " (unless the grammar lags)"
_READ_BYTES: Final = 64 * 1024


class SyntaxIssue(NamedTuple):
    line: int
    byte: int
    message: str
    is_doubtful: bool = False

    def as_warning(self, path: str) -> str:
        return f"{path} now has a syntax error at line {self.line}: {self.message}."


@cache
def _grammar(name: str) -> "tree_sitter.Language":
    import tree_sitter

    module, _, function = name.partition(".")
    return tree_sitter.Language(getattr(import_module(module), function)())


@cache
def _query(grammar: str, query: str) -> "tree_sitter.Query":
    import tree_sitter

    return tree_sitter.Query(_grammar(grammar), query)


def parse(language: Language, data: bytes, limits: Limits) -> "Node":
    """The file's tree. Its offsets are those of `data`, but a node's text may be partly blanked."""
    deadline = time.monotonic() + limits.parse_ms / 1000
    grammar = language.grammar_for(data) or language.grammar
    data = language.code_of(data) if language.code_of else data
    root = _parse(grammar, data, deadline, limits)
    is_misread = root.has_error or (language.misread and language.misread.search(data))
    if language.repair and is_misread and (repaired := language.repair(data)) != data:
        other = _parse(grammar, repaired, deadline, limits)
        return other if root.has_error or not other.has_error else root
    return root


def _parse(grammar: str, data: bytes, deadline: float, limits: Limits) -> "Node":
    import tree_sitter

    try:
        # Only a parser that is fed through a function heeds the callback.
        tree = tree_sitter.Parser(_grammar(grammar)).parse(
            lambda at, _: data[at : at + _READ_BYTES],
            progress_callback=lambda *_: time.monotonic() > deadline,
        )
    except ValueError:
        raise too_slow(limits) from None
    return tree.root_node


def matches(
    language: Language, data: bytes, root: "Node", limits: Limits
) -> list[tuple[int, dict[str, list["Node"]]]]:
    """The matches of the language's query, each with its pattern's number and its captures."""
    import tree_sitter

    grammar = language.grammar_for(data) or language.grammar
    cursor = tree_sitter.QueryCursor(_query(grammar, language.query))
    # Compiling a query can take seconds, which must not count against a language's first file.
    deadline = time.monotonic() + limits.parse_ms / 1000
    found = cursor.matches(root, progress_callback=lambda _: time.monotonic() > deadline)
    if time.monotonic() > deadline:
        raise too_slow(limits)
    return found


def syntax_errors(language: Language, text: str, root: "Node") -> list[SyntaxIssue]:
    """The errors that are certain. With none, `root.has_error` means that the grammar may lag."""
    is_doubtful = root.has_error and not language.confirms_error(root.text or b"")
    return [] if is_doubtful else _suspected_errors(language, text, root)


def first_unread_line(root: "Node") -> int | None:
    return next((error.line for error in _errors(root)), None)


def _suspected_errors(language: Language, text: str, root: "Node") -> list[SyntaxIssue]:
    found = list(_errors(root))
    if not found and (complaint := language.stricter_check(text)):
        # To a compiler a lone CR may end a line.
        line = min(complaint[0], text.count("\n") + 1)
        before = text.split("\n", line - 1)[: line - 1]
        return [SyntaxIssue(line, sum(len(each.encode()) + 1 for each in before), complaint[1])]
    return found


def new_syntax_error(
    language: Language, read_old: Callable[[], str], new: str, limits: Limits, strict: bool = False
) -> SyntaxIssue | None:
    """The first error that an edit brought in. Old ones may only mean that the grammar lags.

    With `strict`, an error on a new line counts even if another has gone.
    """
    root, old = parse(language, new.encode(), limits), read_old()
    if not (strict or root.has_error) and _has_same_skeleton(old, new):
        return None
    if not (after := _suspected_errors(language, new, root)):
        return None
    old_root = parse(language, old.encode(), limits)
    before = _suspected_errors(language, old, old_root)
    if not syntax_errors(language, new, root):
        # A doubtful error counts only where the grammar could read the file until now.
        if not strict and (before or not old.strip()):
            return None
        after = [
            each._replace(message=f"{each.message}{_DOUBT}", is_doubtful=True) for each in after
        ]
    elif before and not syntax_errors(language, old, old_root):
        before = []
    old_lines, new_lines = old.split("\n"), new.split("\n")
    kept = {line.strip() for line in old_lines}
    fresh = next((error for error in after if new_lines[error.line - 1].strip() not in kept), None)
    if len(after) <= len(before):
        return fresh if strict else None
    known = {old_lines[error.line - 1] for error in before}
    return fresh or next((f for f in after if new_lines[f.line - 1] not in known), after[0])


def _has_same_skeleton(old: str, new: str) -> bool:
    """Whether the indentation and block openers stay, so that the stricter check can be skipped."""
    one, other = old.rstrip().split("\n"), new.rstrip().split("\n")
    start = max(equal_at_start(one, other) - 1, 0)
    end = max(equal_at_start(one[:start:-1], other[:start:-1]) - 1, 0)
    middles = ("\n".join(lines[start : len(lines) - end]) for lines in (one, other))
    return _SKELETON.findall(next(middles)) == _SKELETON.findall(next(middles))


def _errors(root: "Node") -> Iterator[SyntaxIssue]:
    waiting = [root] if root.has_error else []
    while waiting:
        node = waiting.pop()
        inner = [child for child in reversed(node.children) if child.has_error]
        waiting += inner
        if not inner:
            message = f"missing {node.type}" if node.is_missing else "invalid syntax"
            yield SyntaxIssue(node.start_point[0] + 1, node.start_byte, message)


def too_slow(limits: Limits) -> JujuError:
    message = f"Parsing took longer than {limits.in_words('parse_ms')}."
    return JujuError(ErrorCode.TIMEOUT, message, recovery="Use read_files and edit_file.")
