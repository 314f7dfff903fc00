"""Drives a browser for each principal. This is `ws.browser`."""

import re
import threading
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Final
from urllib.parse import urljoin

import attrs

from jujucore.config import Feature
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.policy import OWNER, Principal
from jujucore.web.addresses import AddressPolicy
from jujucore.web.browser.chromium import find_chromium
from jujucore.web.browser.moves import Move, MoveKind
from jujucore.web.browser.observations import (
    HIDDEN,
    Observation,
    PageElement,
    Passwords,
    is_named_like_a_password,
)
from jujucore.web.origins import Origin
from jujucore.wire import compact_json

if TYPE_CHECKING:
    from jujucore.web.browser.driver import PageDriver
    from jujucore.web.browser.session import BrowserSession

WIDTH: Final = 1280
HEIGHT: Final = 800


@attrs.frozen
class PreparedMove:
    """A move that has been checked against its observation."""

    observation_id: str
    move: Move
    element: PageElement | None
    #: Whether it types into a password field.
    is_secret: bool
    #: What the owner is shown.
    description: str


@attrs.define
class _Client:
    """A principal's passwords and moves outlive its session, to be saved as a workflow."""

    passwords: Passwords
    moves: deque[PreparedMove]
    session: "BrowserSession | None" = None


class Browser:
    """A session for each principal, in this process."""

    def __init__(self, installation: Installation, root: Path) -> None:
        self._installation = installation
        self._limits = installation.settings.limits
        self._root = root
        self._clients: dict[str, _Client] = {}
        self._lock = threading.RLock()
        self._is_closed = False

    def check(self, url: str) -> Origin:
        """Make the checks that come before an approval, and give the origin that it would allow."""
        settings = self._installation.settings
        settings.require(Feature.BROWSER)
        self._limits.check("url_length", len(url), "The length of the address")
        origin, reach = Origin.of(url), AddressPolicy.of(self._installation)
        if origin.names_loopback:
            reach.addresses(origin, loopback=True)
        find_chromium(settings, self._root)
        return origin

    def open(
        self,
        url: str,
        *,
        width: int = WIDTH,
        height: int = HEIGHT,
        screenshot: bool = False,
        by: Principal = OWNER,
    ) -> Observation:
        """Load a page, and allow its origin for the rest of the session."""
        origin, reach = self.check(url), AddressPolicy.of(self._installation)
        reach.addresses(origin, loopback=True)
        session = self._started(by, reach)

        async def work(driver: "PageDriver") -> Observation:
            allowed = session.proxy.allowed | {origin}
            self._limits.check(
                "browser_origins", len(allowed - reach.listed), "The number of origins"
            )
            session.proxy.allowed = allowed
            await driver.open(url, width, height)
            return await driver.observe(screenshot=screenshot)

        return attrs.evolve(session.run(work), warnings=session.warnings)

    def location(self, *, by: Principal = OWNER) -> str:
        """The front page's address."""

        async def work(driver: "PageDriver") -> str:
            return driver.shown(driver.tabs.front.url)

        return self._session(by).run(work)

    def observe(self, *, screenshot: bool = True, by: Principal = OWNER) -> Observation:
        return self._session(by).run(lambda driver: driver.observe(screenshot=screenshot))

    def act(
        self, observation_id: str, move: Move, *, screenshot: bool = False, by: Principal = OWNER
    ) -> Observation:
        """Act on the latest observation, and give the next."""
        return self.carry_out(self.aim(observation_id, move, by=by), screenshot=screenshot, by=by)

    def aim(self, observation_id: str, move: Move, *, by: Principal = OWNER) -> PreparedMove:
        """Check a move against its observation. This half of `act` has no effects."""
        move.check_fields()
        self._limits.check("typed_length", len(move.text or ""), "The length of `text`")
        session = self._session(by)

        async def work(driver: "PageDriver") -> PreparedMove:
            snapshot, here = driver.snapshot_of(observation_id), driver.tabs.front.url
            element, whole = snapshot.find(move), move
            if move.url:
                whole = attrs.evolve(move, url=self._allowed(session, here, move.url))
            is_character = bool(re.fullmatch(r"(Shift\+)?(.|Key.|Digit.)", move.key or ""))
            field = element or snapshot.elements.get(snapshot.focus or "")
            is_secret = False
            if field and (move.action == MoveKind.TYPE or is_character):
                is_secret = await driver.is_password(field.ref)
                is_secret |= is_named_like_a_password(field.name)
            if is_secret and is_character:
                message = "A password cannot be entered key by key, because that would reveal it."
                raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Use `type`.")
            description = _described(whole, element, is_secret, driver.shown(here))
            return PreparedMove(observation_id, whole, element, is_secret, description)

        return session.run(work)

    def carry_out(
        self, aim: PreparedMove, *, screenshot: bool = False, by: Principal = OWNER
    ) -> Observation:
        session, client = self._session(by), self._client(by)

        async def work(driver: "PageDriver") -> Observation:
            if aim.is_secret:
                client.passwords.add([aim.move.text or ""])
            if aim.element:
                client.moves.append(aim)
            await driver.act(aim.observation_id, aim.move, aim.element)
            return await driver.observe(screenshot=screenshot)

        return session.run(work)

    def demonstrated(
        self, observation_id: str, ref: str, by: Principal
    ) -> tuple[PageElement, bool]:
        """The element that an earlier move named, and whether it is a password field."""
        for aim in reversed(list(self._client(by).moves)):
            if aim.element and (aim.observation_id, aim.element.ref) == (observation_id, ref):
                return aim.element, aim.is_secret
        message = "No recent browser_action of yours had that `observationId` and `ref`."
        recovery = "Give the arguments as they were sent, or `role` and `name` instead."
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)

    def holds_password(self, text: str, by: Principal) -> bool:
        return self._client(by).passwords.hide(text) != text

    def end(self, *, by: Principal = OWNER) -> bool:
        """Close the principal's browser, and return whether one was open."""
        session = self._client(by).session
        was_open = bool(session and session.is_open)
        if session:
            session.close()
        return was_open

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for client in list(self._clients.values()):
            if client.session:
                client.session.close()

    def _client(self, by: Principal) -> _Client:
        most = self._limits.workflow_steps
        return self._clients.setdefault(by.name, _Client(Passwords(most), deque(maxlen=most)))

    def _session(self, by: Principal) -> "BrowserSession":
        session = self._client(by).session
        if not (session and session.is_open):
            message = (
                "No browser is open. A browser closes when its server stops, or when it has been"
                " idle for a while."
            )
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Call browser_open.")
        return session

    def _started(self, by: Principal, reach: AddressPolicy) -> "BrowserSession":
        from jujucore.web.browser.session import BrowserSession

        with self._lock:
            if self._is_closed:
                raise JujuError(ErrorCode.BUSY, "The workspace is closing.")
            client = self._client(by)
            if not (client.session and client.session.is_open):
                sessions = (each.session for each in list(self._clients.values()))
                count = sum(each.is_open for each in sessions if each)
                self._limits.check("browsers", count + 1, "The number of open browsers")
                chromium = find_chromium(self._installation.settings, self._root)
                client.session = BrowserSession(chromium, reach, self._limits, client.passwords)
            return client.session

    def _allowed(self, session: "BrowserSession", here: str, url: str) -> str:
        self._limits.check("url_length", len(url), "The length of the address")
        try:
            url = urljoin(here, url)
        except ValueError:
            raise JujuError(ErrorCode.INVALID_INPUT, "`url` is not an address.") from None
        session.proxy.require(Origin.of(url))
        return url


def _described(move: Move, element: PageElement | None, is_secret: bool, here: str) -> str:
    details = {
        "element": element,
        "text": HIDDEN if is_secret else move.text and compact_json(move.text),
        "key": move.key and compact_json(move.key),
        "to": move.url,
        "pixels": move.pixels,
        "dialogs": "accepted" if move.accept_dialog else None,
    }
    lines = (f"  {name}: {value}" for name, value in details.items() if value)
    return "\n".join([f"In the browser, at {here}: {move.action}", *lines])
