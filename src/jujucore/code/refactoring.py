"""An edit that is confined to one declaration, and brings in no syntax error."""

import re
from enum import StrEnum
from typing import TYPE_CHECKING, Final, NamedTuple

from jujucore.code import parsing
from jujucore.code.languages import Blocks
from jujucore.code.outlines import Declaration, Parsed
from jujucore.code.targets import whole_word
from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.text.lines import with_lf
from jujucore.text.splicing import Edit

if TYPE_CHECKING:
    from tree_sitter import Node

_LISTS: Final = (
    "object",
    "enum_body",
    "enum_member_declaration_list",
    "enum_variant_list",
    "enumerator_list",
)
_FUNCTIONS: Final = frozenset({"function", "method", "constructor"})


class Refactoring(StrEnum):
    REPLACE_BODY = "replace_body"
    REPLACE_SYMBOL = "replace_symbol"
    INSERT_BEFORE = "insert_before"
    INSERT_AFTER = "insert_after"


class _Slot(NamedTuple):
    """The caller's lines go between `lead` and `tail`, in place of `start:end`."""

    start: int
    end: int
    #: None keeps the lines as they are.
    indent: str | None
    lead: str
    tail: str
    #: The node that must still hold them, and nothing more or less.
    holder: "Node | None"


def edit_for(
    parsed: Parsed, declaration: Declaration, operation: Refactoring, body: str, limits: Limits
) -> tuple[Edit, parsing.SyntaxIssue | None]:
    """The edit, and an error in it that may only mean that the grammar lags."""
    body, source = with_lf(body), parsed.source
    limits.check("source_bytes", len(body), "The size of `body`")
    slot, edit = _placed(parsed, declaration, operation, body, limits)
    is_body = operation is Refactoring.REPLACE_BODY
    if is_body and (name := _wholly_declared(parsed, declaration, body, limits)):
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"`body` is a whole declaration of {name}, which would end up inside the old one.",
            recovery="Use the operation replace_symbol, or send only what goes inside it.",
        )
    new = source.text[: edit.start] + edit.text + source.text[edit.end :]
    error = parsing.new_syntax_error(parsed.language, lambda: source.text, new, limits, strict=True)
    if error and not error.is_doubtful:
        shown = new.split("\n")[error.line - 1].strip()
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{source.path} would have {error.message} at line {error.line}: {shown!r:.100}.",
            recovery="Correct `body`. If it is valid and the grammar lags, use edit_file.",
            detail={"line": error.line},
        )
    root = parsing.parse(parsed.language, data := new.encode(), limits)
    # A tree that the grammar could not read tells nothing, but balanced brackets stay in place.
    holder = None if error and not parsed.language.confirms_error(body.encode()) else slot.holder
    if _comments_out_rest(parsed, edit.end, root, data) or (
        holder and not _still_holds(parsed, holder, root, data)
    ):
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"`body` would change the code around {declaration.qualified_name}.",
            recovery=(
                "Balance its brackets and indentation. To add another declaration, use"
                " insert_after."
            ),
        )
    return edit, error


def _placed(
    parsed: Parsed, declaration: Declaration, operation: Refactoring, body: str, limits: Limits
) -> tuple[_Slot, Edit]:
    if operation is Refactoring.REPLACE_BODY:
        slot = _in_body(parsed, declaration, body)
    else:
        slot, body = _with_commas(parsed, declaration, operation, body)
        body = _first_line_indented(body, slot.indent or "")
    text = slot.lead + _reindented(parsed, slot, body, limits) + slot.tail
    return slot, Edit(slot.start, slot.end, text)


def _wholly_declared(
    parsed: Parsed, declaration: Declaration, body: str, limits: Limits
) -> str | None:
    """The name that `body` declares in the declaration's stead, and makes no use of.

    It is tried in the declaration's place and inside it, as it may be valid in only one of them.
    """
    kinds = _FUNCTIONS if declaration.kind in _FUNCTIONS else {declaration.kind}
    for operation in (Refactoring.REPLACE_SYMBOL, Refactoring.REPLACE_BODY):
        _, edit = _placed(parsed, declaration, operation, body, limits)
        text, stop = parsed.source.text, edit.start + len(edit.text)
        new = parsed.source.with_text(text[: edit.start] + edit.text + text[edit.end :])
        tried = Parsed(parsed.language, new, limits)
        first, last = new.byte_of(edit.start), new.byte_of(stop)
        inside = [d for d in tried.declarations if first <= d.name_node.start_byte < last]
        for each in (d for d in inside if d is inside[0] or d.name == declaration.name):
            node, start, end = tried.extent(each)
            is_nested = _has_holder_in(node, range(first, new.byte_of(start)))
            has_body = each.body or not declaration.body
            if each.kind not in kinds or not has_body or each.node.has_error or is_nested:
                continue
            around = f"{new.text[edit.start : start]} {new.text[end:stop]}"
            if each.name == declaration.name:
                if not re.search(whole_word(each.name), around):
                    return each.name
            elif kinds is _FUNCTIONS and not around.strip() and _is_idle(tried, each):
                return each.name
    return None


def _is_idle(parsed: Parsed, function: Declaration) -> bool:
    """Whether it is surely a function, unlike `if (a) {}` in a class, and nothing registers it."""
    data, start = parsed.source.data, parsed.extent(function)[0].start_byte
    head = data[start : function.name_node.start_byte].strip()
    is_registered = parsed.language.blocks is Blocks.INDENTATION and head.startswith(b"@")
    return bool(head) and not is_registered


def _has_holder_in(node: "Node", starts: range) -> bool:
    while (above := node.parent) and above.parent:
        if above.start_byte in starts:
            return True
        node = above
    return False


def _in_body(parsed: Parsed, declaration: Declaration, body: str) -> _Slot:
    source, blocks = parsed.source, parsed.language.blocks
    start, end = map(source.offset_of_byte, _interior(declaration, blocks))
    old = source.text[start:end]
    outer = _indent_at(source.text, source.offset_of_byte(declaration.name_node.start_byte))
    own = re.search(r"\n([ \t]+)\S", old)
    unit = re.search(r"\n(\t| {2,})[^\s*]", source.text)
    indent = own[1] if own and len(own[1]) > len(outer) else outer + (unit[1] if unit else "    ")
    if blocks is not Blocks.BRACES and (comment := re.match(r"[ \t]*#.*", old)):
        start += comment.end()
    if blocks is Blocks.INDENTATION:
        return _Slot(start, end, indent, "\n", "", declaration.node)
    if body.startswith("\n") and body.rstrip(" \t").endswith("\n"):
        return _Slot(start, end, None, "", "", declaration.node)
    closing = old.rpartition("\n")[2]
    closing = closing if "\n" in old and not closing.strip() else outer
    lead = "\n" if body.strip() else ""
    return _Slot(start, end, indent, lead, f"\n{closing}", declaration.node)


def _interior(declaration: Declaration, blocks: Blocks) -> tuple[int, int]:
    node, body = declaration.node, declaration.body
    if blocks is Blocks.END and node.children[-1].type == "end":
        heads = [c for c in node.children[:-1] if c.type not in ("body_statement", "comment")]
        return heads[-1].end_byte, node.children[-1].start_byte
    if body and blocks is Blocks.INDENTATION:
        return next(child for child in node.children if child.type == ":").end_byte, node.end_byte
    marks = {child.type: child for child in body.children} if body else {}
    if body and body.type != "object" and "{" in marks and "}" in marks:
        return marks["{"].end_byte, marks["}"].start_byte
    message = f"The {declaration.kind} {declaration.qualified_name} has no block for a body."
    raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Use replace_symbol.")


def _with_commas(
    parsed: Parsed, declaration: Declaration, operation: Refactoring, body: str
) -> tuple[_Slot, str]:
    """The slot and body, with a list member's comma put right whether or not `body` has one."""
    slot, (node, _, end) = _beside(parsed, declaration, operation, body), parsed.extent(declaration)
    text, bare = parsed.source.text, body.rstrip().removesuffix(",")
    is_followed = text.startswith(",", end)
    is_listed = is_followed or (node.parent and node.parent.type in _LISTS and text[end - 1] != ";")
    if not (is_listed and bare.strip()) or re.search(r"(?://.*|\*/|\n\s*[@#].*)\Z", f"\n{bare}"):
        return slot, body
    if operation is Refactoring.REPLACE_SYMBOL:
        return slot, bare if is_followed else body
    if operation is Refactoring.INSERT_AFTER and not is_followed:
        return slot._replace(start=end, lead=f",{text[end : slot.end]}{slot.lead}"), body
    return slot, f"{bare},"


def _first_line_indented(body: str, indent: str) -> str:
    """Indent the first line of a declaration that was copied from its first character on."""
    first, *rest = body.rstrip().split("\n")
    rest = [line for line in rest if line.strip()]
    if not (first[:1].strip() and rest and all(line.startswith(indent) for line in rest)):
        return body
    is_deeper = all(line[len(indent)].isspace() for line in rest)
    is_level = re.match(r"[})\]]|end\b", rest[-1][len(indent) :]) and not first.endswith(":")
    return indent + body if is_deeper or is_level or first.startswith("@") else body


def _beside(parsed: Parsed, declaration: Declaration, operation: Refactoring, body: str) -> _Slot:
    text, (node, start, end) = parsed.source.text, parsed.extent(declaration)
    indent, holder = _indent_at(text, start), node.parent
    while holder and holder.start_byte >= parsed.source.byte_of(start):
        holder = holder.parent
    holder = holder if holder and holder.parent else None
    line_start = text.rfind("\n", 0, start) + 1
    start = start if text[line_start:start].strip() else line_start
    if operation is Refactoring.REPLACE_SYMBOL:
        return _Slot(start, end, indent, "", "", holder)
    if not body.strip():
        raise JujuError(ErrorCode.INVALID_INPUT, "`body` is empty, so there is nothing to insert.")
    is_spaced = parsed.language.blocks is Blocks.INDENTATION and not indent
    are_one_liners = "\n" not in body.strip() and "\n" not in text[start:end]
    gap = "\n" if are_one_liners else "\n\n\n" if is_spaced else "\n\n"
    if operation is Refactoring.INSERT_BEFORE:
        last_line = body.strip().rpartition("\n")[2].lstrip()
        attaches = last_line.startswith(("@", "#", "//", "/*", "*", "["))
        return _Slot(start, start, indent, "", "\n" if attaches else gap, holder)
    # A comment at the end of its line stays there.
    if comment := re.match(r"(?m),?[ \t]*(?:(?:#|//).*)?$", text[end:]):
        end += len(comment[0])
    return _Slot(end, end, indent, gap, "", holder)


def _reindented(parsed: Parsed, slot: _Slot, body: str, limits: Limits) -> str:
    """The body at the slot's indentation. Lines that begin inside a string stay as they are."""
    if slot.indent is None:
        return body
    text, lines = parsed.source.text, re.sub(r"\A\s*\n", "", body).rstrip().split("\n")
    base, before = _indent_at(lines[0], len(lines[0])), text[: slot.start] + slot.lead
    moved = [
        slot.indent + line[len(base) :] if line.strip() and line.startswith(base) else line
        for line in lines
    ]
    if moved != lines:
        data = (before + "\n".join(moved) + slot.tail + text[slot.end :]).encode()
        root, at = parsing.parse(parsed.language, data, limits), len(before.encode())
        for number, line in enumerate(moved.copy()):
            if number and _is_in_string(root, at):
                moved[number] = lines[number]
            at += len(line.encode()) + 1
    if before[-1:] not in ("", "\n"):
        moved[0] = moved[0].lstrip()
    return "\n".join(moved)


def _is_in_string(root: "Node", byte: int) -> bool:
    node = root.descendant_for_byte_range(byte - 1, byte)
    while node and not re.search("string$|string_literal$|heredoc|nowdoc", node.type):
        node = node.parent
    is_docstring = node and node.parent and node.parent.type == "expression_statement"
    return bool(node) and not is_docstring


def _comments_out_rest(parsed: Parsed, end: int, root: "Node", data: bytes) -> bool:
    """Whether the code that follows `end` has become part of a comment."""
    rest = len(parsed.source.text[end:].lstrip().encode())

    def is_comment(tree: "Node", at: int) -> bool:
        node = tree.descendant_for_byte_range(at, at + 1)
        return bool(node and "comment" in node.type)

    was_comment = is_comment(parsed.root, len(parsed.source.data) - rest)
    return bool(rest) and is_comment(root, len(data) - rest) and not was_comment


def _still_holds(parsed: Parsed, holder: "Node", root: "Node", data: bytes) -> bool:
    """Whether `holder` still begins where it did, and is followed by what followed it."""
    node = root.descendant_for_byte_range(holder.start_byte, holder.start_byte + 1)
    rest = parsed.source.data[holder.end_byte :].strip()
    while node and node.start_byte == holder.start_byte:
        after = data[node.end_byte :].strip()
        # A comment that ended the last line may now count as inside the node, or the reverse.
        if node.type == holder.type and _without_comments(after) == _without_comments(rest):
            return True
        node = node.parent
    return False


def _without_comments(rest: bytes) -> bytes:
    return re.sub(rb"\A(?:#.*\s*)+", b"", rest)


def _indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]
