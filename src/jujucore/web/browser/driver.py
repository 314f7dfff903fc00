"""Looking at the front page, and acting on it. All of this runs on its session's thread."""

import asyncio
from contextlib import suppress
from typing import Final, NamedTuple

from playwright.async_api import Error, Frame, Locator, Page, Request
from playwright.async_api import TimeoutError as PlaywrightTimeout

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import new_id
from jujucore.messages import clipped
from jujucore.web.browser.moves import Move, MoveKind
from jujucore.web.browser.observations import Observation, PageElement, PageSnapshot, Passwords
from jujucore.web.browser.proxy import Proxy
from jujucore.web.browser.tabs import Tabs
from jujucore.web.service import UNTRUSTED

_DEEPEST: Final = 100
_OBSERVE_ATTEMPTS: Final = 3
_DEFAULT_SCROLL: Final = 600
_DEFAULT_WAIT_MS: Final = 1000
_PASSWORD_FIELDS: Final = "input[type=password i], input[autocomplete*=password i]"
# Typing into a label fills its field.
_IS_PASSWORD: Final = """(element, fields) =>
    [element, element.closest("label")?.control].some(each => each?.matches(fields))"""


class _LatestObservation(NamedTuple):
    observation_id: str
    #: `Tabs.documents` at that time.
    documents: int
    snapshot: PageSnapshot


class PageDriver:
    def __init__(self, tabs: Tabs, proxy: Proxy, limits: Limits, passwords: Passwords) -> None:
        self.tabs = tabs
        self._proxy = proxy
        self._limits = limits
        self._passwords = passwords
        self._latest: _LatestObservation | None = None

    async def open(self, url: str, width: int, height: int) -> None:
        self._latest = None
        page = await self.tabs.reset()
        await page.set_viewport_size({"width": width, "height": height})
        self.tabs.begin_step()
        await self._navigate(page, url)
        await self.tabs.settle()

    async def observe(self, *, screenshot: bool) -> Observation:
        for _ in range(_OBSERVE_ATTEMPTS - 1):
            try:
                return await self._observe(screenshot)
            except PlaywrightTimeout:
                raise
            except Error:  # A page may go on to another while it is looked at.
                await self.tabs.settle()
        return await self._observe(screenshot)

    def snapshot_of(self, observation_id: str) -> PageSnapshot:
        if not self._latest or self._latest.observation_id != observation_id:
            raise _stale("That is not the latest observation.")
        if self._latest.documents != self.tabs.documents:
            raise _stale("Another page has loaded since that observation.")
        return self._latest.snapshot

    async def is_password(self, ref: str) -> bool:
        if not await (field := self._locator(ref)).count():
            raise _stale("The element has gone since that observation.")
        return bool(await field.evaluate(_IS_PASSWORD, _PASSWORD_FIELDS))

    async def act(self, observation_id: str, move: Move, element: PageElement | None) -> None:
        self.snapshot_of(observation_id)
        page = self.tabs.front
        # An element keeps its ref only while it keeps its role and name.
        if element and element.ref not in (await self._snapshot(page)).elements:
            raise _stale(f"The {element} has changed or gone since that observation.")
        self._latest = None
        self.tabs.begin_step(accept_dialogs=move.accept_dialog)
        try:
            if element:
                await self._on_element(self._locator(element.ref), move)
            else:
                await self._on_page(page, move)
        except Error:
            if not page.is_closed():  # As a pop-up's last button does.
                raise
        await self.tabs.settle()

    async def _on_element(self, element: Locator, move: Move) -> None:
        match move.action:
            case MoveKind.CLICK:
                await element.click()
            case MoveKind.TYPE:
                await element.fill(move.text or "")
            case MoveKind.SELECT:
                await element.select_option(move.text)
            case MoveKind.SCROLL:
                await element.scroll_into_view_if_needed()
                if move.pixels:
                    await element.hover()
                    await element.page.mouse.wheel(0, move.pixels)
        if move.key:
            await element.press(move.key)

    async def _on_page(self, page: Page, move: Move) -> None:
        longest = self._limits.browser_step_ms // 2
        match move.action:
            case MoveKind.KEY:
                await page.keyboard.press(move.key or "")
            case MoveKind.SCROLL:
                await page.mouse.wheel(0, move.pixels or _DEFAULT_SCROLL)
            case MoveKind.NAVIGATE:
                await self._navigate(page, move.url)
            case MoveKind.WAIT if move.text:
                shown = page.get_by_text(move.text).filter(visible=True).first
                await shown.wait_for(timeout=min(move.ms or longest, longest))
            case MoveKind.WAIT:
                await asyncio.sleep(min(move.ms or _DEFAULT_WAIT_MS, longest) / 1000)
            case MoveKind.CLOSE_POPUP if len(self.tabs.pages) > 1:
                await page.close()
            case _:
                raise JujuError(ErrorCode.INVALID_INPUT, "No pop-up is open.")

    async def _navigate(self, page: Page, url: str | None) -> None:
        hops: list[str] = []
        arrived = asyncio.Event()

        def note(request: Request) -> None:
            if request.is_navigation_request():
                hops.append(request.url)

        def arrive(_: Page) -> None:
            arrived.set()

        page.on("request", note)
        page.on("domcontentloaded", arrive)
        try:
            if url:
                await page.goto(url, wait_until="domcontentloaded")
            else:
                await page.reload(wait_until="domcontentloaded")
        except Error as error:
            if "net::" in error.message and "ERR_ABORTED" not in error.message:
                # The browser's own error page is on its way, and would interrupt the next step.
                with suppress(TimeoutError):
                    await asyncio.wait_for(arrived.wait(), self._limits.browser_step_ms / 4000)
                if hops and (fault := self._proxy.fault(hops[-1])):
                    raise fault from None
            raise
        finally:
            page.remove_listener("request", note)
            page.remove_listener("domcontentloaded", arrive)

    async def _observe(self, screenshot: bool) -> Observation:
        tabs = self.tabs
        page, documents = tabs.front, tabs.documents
        snapshot, title = await self._snapshot(page), await page.title()
        picture = await self._picture(page, snapshot) if screenshot else None
        self._latest = _LatestObservation(new_id("obs"), documents, snapshot)
        return Observation(
            observation_id=self._latest.observation_id,
            notice=UNTRUSTED,
            url=self.shown(page.url),
            title=self.shown(title),
            console_errors=tabs.errors.take(),
            failed_requests=tabs.failures.take(),
            dialogs=tabs.dialogs.take(),
            pages_behind=tuple(self.shown(each.url) for each in tabs.pages[:-1]),
            snapshot=snapshot.text,
            screenshot=picture,
        )

    def shown(self, text: str) -> str:
        return clipped(self._passwords.hide(text), 500)

    async def _snapshot(self, page: Page) -> PageSnapshot:
        # Playwright would wait for a body, which an SVG file never gets.
        has_body = await page.locator("body, frameset").count()
        tree = await page.aria_snapshot_json(mode="ai", depth=_DEEPEST) if has_body else []
        # A frame that has not loaded yet would be waited for.
        await asyncio.gather(*(self._learn_passwords(each) for each in page.frames if each.url))
        return PageSnapshot(tree, self._passwords)

    async def _learn_passwords(self, frame: Frame) -> None:
        try:
            fields = frame.locator(_PASSWORD_FIELDS)
            values = await fields.evaluate_all("fields => fields.map(field => field.value)")
        except Error:
            if not frame.is_detached():
                raise
        else:
            self._passwords.add(value for value in values or () if isinstance(value, str))

    async def _picture(self, page: Page, snapshot: PageSnapshot) -> bytes:
        holders = map(self._locator, snapshot.with_password)
        in_clear = [each for each in holders if await each.get_attribute("type") != "password"]
        picture = await page.screenshot(mask=in_clear, mask_color="gray")
        self._limits.check("image_bytes", len(picture), "The screenshot's size")
        return picture

    def _locator(self, ref: str) -> Locator:
        return self.tabs.front.locator(f"aria-ref={ref}")


def _stale(message: str) -> JujuError:
    recovery = "Call browser_observe, and act on what it shows."
    return JujuError(ErrorCode.FILE_CHANGED, f"{message} Nothing was done.", recovery=recovery)
