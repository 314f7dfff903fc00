"""What a client is shown of a page, with passwords taken out."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Final
from urllib.parse import quote, quote_plus

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.secrets import MASK
from jujucore.web.browser.moves import Move
from jujucore.wire import OFF_WIRE, Warnings, compact_json

HIDDEN: Final = MASK.decode()

# A shorter password is hidden only where it stands alone, or no text would be left.
_SHORTEST_INSIDE: Final = 4
_LONGEST_PATTERN: Final = 256

_LONGEST_LABEL: Final = 200
_LONGEST_LINK: Final = 300
_NOT_STATES: Final = frozenset({"role", "name", "text", "children", "baseURI"})


class Passwords:
    """The passwords that were seen lately. They are only ever kept in memory."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._known: dict[str, None] = {}
        self._pattern: re.Pattern[str] | None = None

    def add(self, values: Iterable[str]) -> None:
        if new := [value for value in values if value and value not in self._known]:
            self._known = dict.fromkeys([*self._known, *new][-self._most :])
            forms = {form for value in self._known for form in _forms(value)}
            longest_first = sorted(forms, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_pattern_for, longest_first)))

    def hide(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text


def _forms(value: str) -> set[str]:
    """The forms in which a snapshot, a script or a URL would show a value."""
    sent = quote_plus(value, "*", errors="replace").replace("~", "%7E")
    escaped = (quote(value, safe, errors="replace") for safe in ("", "!'()*"))
    return {value, " ".join(value.split()) or value, json.dumps(value)[1:-1], sent, *escaped}


def _pattern_for(form: str) -> str:
    escaped = re.escape(form[:_LONGEST_PATTERN]) + (
        "(?s:.*)" if len(form) > _LONGEST_PATTERN else ""
    )
    return escaped if len(form) >= _SHORTEST_INSIDE else rf"(?<!\w){escaped}(?!\w)"


def is_named_like_a_password(name: str) -> bool:
    return bool(re.search(r"(?i)pass(word|phrase|code|wort)|\bpin\b", name))


@attrs.frozen
class Observation:
    observation_id: str
    notice: str
    url: str
    title: str
    #: These three are since the observation before.
    console_errors: tuple[str, ...]
    failed_requests: tuple[str, ...]
    dialogs: tuple[str, ...]
    #: The pages that are open behind this pop-up.
    pages_behind: tuple[str, ...]
    snapshot: str
    #: A PNG of the viewport.
    screenshot: Annotated[bytes | None, OFF_WIRE] = attrs.field(default=None, repr=False)
    warnings: Warnings = ()


@attrs.frozen
class PageElement:
    ref: str
    role: str
    #: Its accessible name; failing that its text, unless that is a field's value.
    name: str
    #: Its place among those of the same role and name, if there are several.
    nth: int | None = None

    def __str__(self) -> str:
        number = f" (number {self.nth})" if self.nth else ""
        return f"{self.role} {compact_json(self.name)}{number}"


class PageSnapshot:
    """Playwright's accessibility tree, as indented lines and as the elements that have refs."""

    def __init__(self, tree: Sequence[Any], passwords: Passwords) -> None:
        self._passwords = passwords
        self._lines: list[str] = []
        self.elements: dict[str, PageElement] = {}
        #: The ref of the element that has the focus.
        self.focus: str | None = None
        #: The refs of the elements that show a password.
        self.with_password: set[str] = set()
        self._walk(tree, 0, None)
        self._number_duplicates()
        self.text = "\n".join(self._lines)

    def find(self, move: Move) -> PageElement | None:
        """The element that the move names, if it names one."""
        if not (move.ref or move.role):
            return None
        same_role = [each for each in self.elements.values() if each.role == move.role]
        found = [each for each in same_role if each.name == (move.name or "")]
        if move.ref in self.elements:
            return self.elements[move.ref]
        if len(found) > 1 and not move.nth:
            message = f"{len(found)} elements have that role and name."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Give `nth`, or a `ref`.")
        if 0 < (move.nth or 1) <= len(found):
            return found[(move.nth or 1) - 1]
        sought = move.ref or PageElement("", move.role or "", move.name or "", move.nth)
        near = near_names(move.name or "", (each.name for each in same_role))
        message = f"The observation has no {clipped(str(sought), _LONGEST_LABEL)}."
        hint = did_you_mean([compact_json(name) for name in near])
        raise JujuError(ErrorCode.NOT_FOUND, message + hint, recovery="Look with browser_observe.")

    def _walk(self, nodes: Sequence[Any], depth: int, parent: str | None) -> None:
        for node in nodes:
            if isinstance(node, str):
                line, ref, children = f"text: {self._shown(node, parent)}", parent, ()
            else:
                ref, children = node.get("ref", parent), node.get("children", ())
                line = self._line(node, ref)
            self._lines.append(f"{'  ' * depth}- {line}")
            self._walk(children, depth + 1, ref)

    def _line(self, node: Mapping[str, Any], ref: str | None) -> str:
        role = node.get("role", "generic")
        name, text = (self._shown(node.get(key, ""), ref) for key in ("name", "text"))
        if ref and "ref" in node:
            is_field = role in ("textbox", "searchbox", "combobox", "spinbutton", "slider")
            label = name or ("" if is_field else text)
            self.elements[ref] = PageElement(ref, role, clipped(label, _LONGEST_LABEL))
            self.focus = ref if node.get("active") else self.focus
        states = (self._state(key, node[key]) for key in node if key not in _NOT_STATES)
        line = " ".join([role, compact_json(name), *states] if name else [role, *states])
        return f"{line}: {text}" if text else line

    def _state(self, key: str, value: object) -> str:
        if isinstance(value, str) and key != "ref":
            value = clipped(self._passwords.hide(value), _LONGEST_LINK)
        return f"[{key}]" if value is True else f"[{key}={value}]"

    def _shown(self, text: str, ref: str | None) -> str:
        if (shown := self._passwords.hide(text)) != text and ref:
            self.with_password.add(ref)
        return " ".join(shown.split())

    def _number_duplicates(self) -> None:
        totals = Counter((each.role, each.name) for each in self.elements.values())
        seen = Counter[tuple[str, str]]()
        for ref, each in self.elements.items():
            if totals[key := (each.role, each.name)] > 1:
                seen[key] += 1
                self.elements[ref] = attrs.evolve(each, nth=seen[key])
