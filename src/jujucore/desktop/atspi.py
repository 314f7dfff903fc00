"""The accessibility tree of a Linux desktop, read over D-Bus."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Final, TypeAlias

from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from jujucore.config import Limits
from jujucore.desktop.results import PASSWORD_FIELD, Box, Element
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped

#: A program's name on the bus, and an object's path in it.
_Node: TypeAlias = tuple[str, str]

_DESKTOP: Final = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
_NOTHING: Final = "/org/a11y/atspi/null"
_PREFIX: Final = "org.a11y.atspi."
# The numbers of AtspiRole, AtspiStateType and AtspiCoordType.
_PASSWORD_ROLE: Final = 40
_ACTIVE, _SENSITIVE, _SHOWING = 1, 24, 25
_STATES: Final = {4: "checked", 7: "editable", 10: "expanded", 12: "focused", 23: "selected"}
_ON_SCREEN: Final = 0
_DEEPEST: Final = 100
#: One program that hangs may use up only this much of the time.
_SHARE_OF_ONE_ANSWER: Final = 0.2


def read_elements(
    session: Mapping[str, str], title: str, limits: Limits
) -> tuple[list[Element], bool]:
    """Read the showing windows whose title holds `title`, the active one first."""
    try:
        with open_dbus_connection(_address(session, limits.desktop_ms / 1000)) as bus:
            return _Walk(bus, limits).run(title)
    except (OSError, DBusErrorResponse, RuntimeError, ValueError) as error:
        raise _no_bus(f"it did not answer ({type(error).__name__})") from error


def _address(session: Mapping[str, str], seconds: float) -> str:
    if address := session.get("AT_SPI_BUS_ADDRESS"):
        return address
    if not (address := session.get("DBUS_SESSION_BUS_ADDRESS")):
        raise _no_bus("JUJU was started without DBUS_SESSION_BUS_ADDRESS")
    with open_dbus_connection(address) as bus:
        launcher = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
        reply = bus.send_and_get_reply(new_method_call(launcher, "GetAddress"), timeout=seconds)
    return str(unwrap_msg(reply)[0])


def _no_bus(cause: str) -> JujuError:
    return JujuError(
        ErrorCode.NOT_SUPPORTED,
        f"The accessibility bus cannot be reached: {cause}.",
        recovery="Use desktop_capture, or ask the owner to install at-spi2-core and start JUJU"
        " in the desktop's session.",
    )


class _AtLimit(Exception):
    pass


class _Walk:
    def __init__(self, bus: DBusConnection, limits: Limits) -> None:
        self._bus = bus
        self._limits = limits
        self._deadline = time.monotonic() + limits.desktop_ms / 1000
        self._found: list[Element] = []
        self._above: list[_Node] = []
        self._is_complete = True

    def run(self, title: str) -> tuple[list[Element], bool]:
        try:
            for _, window in sorted(self._windows(title), key=lambda found: not found[0]):
                with self._skipping(TimeoutError):
                    self._visit(window, 0)
        except _AtLimit:
            self._is_complete = False
        return self._found, self._is_complete

    def _windows(self, title: str) -> Iterator[tuple[bool, _Node]]:
        for program in self._children(_DESKTOP):
            with self._skipping(TimeoutError, DBusErrorResponse):
                for window in self._children(program):
                    if title.casefold() in self._property(window, "Name").casefold():
                        yield _ACTIVE in self._states(window), window

    def _visit(self, node: _Node, depth: int) -> None:
        with self._skipping(DBusErrorResponse):
            if _SHOWING not in (states := self._states(node)):
                return
            is_password = self._call(node, "Accessible", "GetRole") == _PASSWORD_ROLE
            element = self._element(node, depth, states, is_password)
            # Most elements only lay out others.
            if is_listed := bool(not depth or element.name or element.text or element.states):
                if len(self._found) == self._limits.desktop_elements:
                    raise _AtLimit
                self._found.append(element)
            if not is_password:
                self._visit_children(node, depth + is_listed)

    def _visit_children(self, node: _Node, depth: int) -> None:
        if len(self._above) == _DEEPEST or node in self._above:
            self._is_complete = False
            return
        self._above.append(node)
        try:
            for child in self._children(node):
                self._visit(child, depth)
        finally:
            self._above.pop()

    def _element(self, node: _Node, depth: int, states: set[int], is_password: bool) -> Element:
        most = self._limits.desktop_text_length
        can = self._call(node, "Accessible", "GetInterfaces")
        name, text, box = clipped(self._property(node, "Name"), most), "", None
        if f"{_PREFIX}Text" in can and not is_password:
            end = min(self._property(node, "CharacterCount", "Text"), most + 1)
            # U+FFFC stands for a child, which is listed by itself.
            text = self._call(node, "Text", "GetText", "ii", 0, end)
            text = clipped(text, most).replace("\ufffc", "")
        if f"{_PREFIX}Component" in can:
            box = Box(*self._call(node, "Component", "GetExtents", "u", _ON_SCREEN))
        told = [word for state, word in _STATES.items() if state in states]
        if _SENSITIVE not in states:
            told.append("disabled")
        # GTK 4 tells a password field only by its role's number, and names it as any other field.
        role = PASSWORD_FIELD if is_password else self._call(node, "Accessible", "GetRoleName")
        return Element(depth, clipped(role), name, text if text != name else "", tuple(told), box)

    def _children(self, node: _Node) -> Iterator[_Node]:
        """Yield the children one by one, since a spreadsheet has a billion."""
        for index in range(self._property(node, "ChildCount")):
            program, path = self._call(node, "Accessible", "GetChildAtIndex", "i", index)
            if path != _NOTHING:
                yield program, path

    def _states(self, node: _Node) -> set[int]:
        bits = self._call(node, "Accessible", "GetState")[0]
        return {state for state in range(32) if bits >> state & 1}

    def _property(self, node: _Node, name: str, interface: str = "Accessible") -> Any:
        properties = "org.freedesktop.DBus.Properties"
        return self._send(node, properties, "Get", "ss", (_PREFIX + interface, name))[1]

    def _call(self, node: _Node, interface: str, method: str, types: str = "", *body: int) -> Any:
        return self._send(node, _PREFIX + interface, method, types, body)

    def _send(
        self, node: _Node, interface: str, method: str, types: str, body: tuple[object, ...]
    ) -> Any:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise _AtLimit
        seconds = min(left, self._limits.desktop_ms / 1000 * _SHARE_OF_ONE_ANSWER)
        call = new_method_call(
            DBusAddress(node[1], node[0], interface), method, types or None, body
        )
        return unwrap_msg(self._bus.send_and_get_reply(call, timeout=seconds))[0]

    @contextmanager
    def _skipping(self, *errors: type[Exception]) -> Iterator[None]:
        """What has closed or hangs is left out, and the answer says that it is partial."""
        try:
            yield
        except errors:
            self._is_complete = False
