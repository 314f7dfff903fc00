"""The decorators, annotations and attributes that an edit has taken from a declaration."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Final

from jujucore.code.languages import Language
from jujucore.code.languages.imports import text_of
from jujucore.code.outlines import Declaration, Parsed
from jujucore.code.sources import SourceFile
from jujucore.config import Limits
from jujucore.messages import clipped
from jujucore.text.diffs import common_ends

if TYPE_CHECKING:
    from tree_sitter import Node

_MAY_HOLD_ONE: Final = re.compile(
    r"(?<!\w)@\w|#\[|\[\[|(?:^|[(,])\s*\[[A-Za-z]|__attribute__|__declspec|//go:"
)
_KINDS: Final = frozenset(
    {"decorator", "annotation", "marker_annotation", "attribute_specifier", "ms_declspec_modifier"}
)
#: The languages that have annotations and no grammar here.
ANNOTATED_ENDINGS: Final = (".dart", ".fs", ".gd", ".groovy", ".pyx", ".scala")
_ANNOTATION_LINE: Final = re.compile(r"@[\w.]+(?:\(.*\))?|\[<.+>\]")
_NAME: Final = re.compile(r"__\w+\W*\w+|[\w.:\\]+")

_Owned = list[tuple[Declaration, "Node"]]


def dropped_decorators(
    language: Language, old: SourceFile, new: SourceFile, limits: Limits
) -> list[str]:
    """Each as "@cache from price". A declaration that is gone, or swapped one, has lost none."""
    # Each line with the next, since a decorator is also lost when something comes in between.
    head, tail = common_ends(old.lines, new.lines)
    middles = (
        [*lines, ""][max(head - 1, 0) : len(lines) - tail + 1] for lines in (old.lines, new.lines)
    )
    gone = Counter(pairwise(next(middles))) - Counter(pairwise(next(middles)))
    if not any(_MAY_HOLD_ONE.search(line) for line, _ in gone):
        return []
    before, after = Parsed(language, old, limits), Parsed(language, new, limits)
    if after.root.has_error and not before.root.has_error:
        return []
    old_names, new_names = ([d.qualified_name for d in p.declarations] for p in (before, after))
    were, are = Counter(old_names), Counter(new_names)
    pairs = zip(old_names, new_names, strict=True) if len(old_names) == len(new_names) else ()
    renamed = {was: now for was, now in pairs if was not in are and now not in were}
    now_owned, found = _by_owner(after), []
    for name, owned in _by_owner(before).items():
        kept = now_owned.get(renamed.get(name, name), [])
        if are[renamed.get(name, name)] < were[name] or len(kept) >= len(owned):
            continue
        left = Counter(_name_of(node) for _, node in kept)
        for declaration, node in owned:
            left[_name_of(node)] -= 1
            is_own = before.extent(declaration)[1] <= old.offset_of_byte(node.start_byte)
            if left[_name_of(node)] < 0 and is_own:
                found.append(f"{clipped(' '.join(text_of(node).split()), 60)} from {name}")
    return found


def dropped_annotation_lines(old: SourceFile, new: SourceFile) -> list[str]:
    """For source without a grammar: the annotations that have gone from above a line that stays."""
    before, after = _annotated(old), _annotated(new)
    were, are = (Counter(map(str.strip, each.lines)) for each in (old, new))
    return [
        f"{clipped(annotation, 60)} from `{clipped(line, 60)}`"
        for line, annotations in before.items()
        if are[line] >= were[line] and len(after[line]) < len(annotations)
        for annotation in Counter(annotations) - Counter(after[line])
    ]


def _annotated(source: SourceFile) -> dict[str, list[str]]:
    found, waiting = defaultdict[str, list[str]](list), list[str]()
    for line in filter(None, map(str.strip, source.lines)):
        if _ANNOTATION_LINE.fullmatch(line):
            waiting.append(line)
        elif waiting:
            found[line] += waiting
            waiting = []
    return found


def _by_owner(parsed: Parsed) -> dict[str, _Owned]:
    """Each belongs to the declaration in whose head it stands, or else to the next one."""
    declarations = sorted(parsed.declarations, key=lambda each: each.name_node.start_byte)
    names = [each.name_node.start_byte for each in declarations]
    owned: dict[str, _Owned] = defaultdict(list)
    for node in _decorators(parsed.root):
        at = bisect_left(names, node.start_byte)
        if at and node.end_byte <= _head_end(declarations[at - 1]):
            at -= 1
        if at < len(declarations):
            owned[declarations[at].qualified_name].append((declarations[at], node))
    return owned


def _head_end(declaration: Declaration) -> int:
    return declaration.body.start_byte if declaration.body else declaration.node.end_byte


def _decorators(root: "Node") -> Iterator["Node"]:
    waiting = [(root, "")]
    while waiting:
        node, above = waiting.pop()
        kind = node.type
        # Python's grammar calls `a.b` an attribute too.
        is_listed = above.startswith("attribute_")
        if (
            kind in _KINDS
            or (kind == "attribute" and (is_listed or node.children[0].type == "@"))
            or (kind == "comment" and text_of(node).startswith("//go:"))
        ):
            yield node
        else:
            waiting += ((child, kind) for child in reversed(node.named_children))


def _name_of(node: "Node") -> str:
    found = _NAME.search(text_of(node))
    return found[0] if found else ""
