"""A session's pages, and what happens on them between two observations."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import Final

from playwright import async_api
from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Error, Page, Request

from jujucore.config import Limits
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped
from jujucore.web.browser.observations import Passwords
from jujucore.web.browser.proxy import Proxy

_LONGEST_EVENT: Final = 600
_MOST_PENDING: Final = 1000
_QUIET_SECONDS: Final = 0.1
_SETTLE_SECONDS: Final = 3


class PageEvents:
    """The first few different lines, each with its count."""

    def __init__(self, most: int, passwords: Passwords) -> None:
        self._most = most
        self._passwords = passwords
        self._counts = Counter[str]()
        self._dropped = 0

    def add(self, line: str) -> None:
        line = clipped(self._passwords.hide(line), _LONGEST_EVENT)
        if line in self._counts or len(self._counts) < self._most:
            self._counts[line] += 1
        else:
            self._dropped += 1

    def take(self) -> tuple[str, ...]:
        lines = [f"{line} ({n:,} times)" if n > 1 else line for line, n in self._counts.items()]
        if self._dropped:
            lines.append(f"And {self._dropped:,} more.")
        self._counts, self._dropped = Counter(), 0
        return tuple(lines)


class Tabs:
    """The newest page is the one that is observed and acted on."""

    def __init__(
        self, context: BrowserContext, proxy: Proxy, limits: Limits, passwords: Passwords
    ) -> None:
        self._context = context
        self._proxy = proxy
        self._limits = limits
        self._pending: set[Request] = set()
        self._last_activity = 0.0
        self.errors, self.failures, self.dialogs = (
            PageEvents(limits.browser_events, passwords) for _ in range(3)
        )
        self._accepts_dialogs = False
        #: Grows whenever another document comes to the front.
        self.documents = 0
        context.on("page", self._on_page)
        context.on("dialog", self._on_dialog)
        context.on("console", self._on_console)
        context.on("weberror", lambda event: self._on_error(event.error))
        context.on("request", self._on_request)
        context.on("requestfinished", self._on_request_end)
        context.on("requestfailed", self._on_request_failed)
        context.on("response", self._on_response)

    @property
    def pages(self) -> list[Page]:
        return self._context.pages[: self._limits.browser_pages]

    @property
    def front(self) -> Page:
        if not self.pages:
            message = "The page has closed itself."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Call browser_open.")
        return self.pages[-1]

    async def reset(self) -> Page:
        """Close the pop-ups, and return the one page that is left."""
        for page in self._context.pages[1:]:
            await page.close()
        if not self.pages:
            page = await self._context.new_page()
            # Or a reload might not show the file that was just changed.
            devtools = await self._context.new_cdp_session(page)
            await devtools.send("Network.enable")
            await devtools.send("Network.setCacheDisabled", {"cacheDisabled": True})
        return self.front

    def begin_step(self, *, accept_dialogs: bool = False) -> None:
        self._context.set_default_timeout(self._limits.browser_step_ms / 2)
        self._pending.clear()
        self._accepts_dialogs = accept_dialogs

    async def settle(self) -> None:
        """Wait, though not for long, until the requests that the step caused have ended."""
        self._last_activity = began = time.monotonic()
        longest = min(_SETTLE_SECONDS, self._limits.browser_step_ms / 5000)
        while (now := time.monotonic()) < began + longest:
            if now > self._last_activity + _QUIET_SECONDS and all(map(_is_orphan, self._pending)):
                break
            await asyncio.sleep(0.02)
        self._accepts_dialogs = False
        for popup in self.pages[1:]:
            if popup.url.startswith("chrome-error:"):
                await popup.close()

    async def _on_page(self, page: Page) -> None:
        if page not in self.pages:
            limit = self._limits.in_words("browser_pages")
            self.failures.add(f"A pop-up was closed, as the number of pages is at {limit}.")
            with suppress(Error):
                await page.close()
            return
        self._on_document(page)
        page.on("domcontentloaded", self._on_document)
        page.on("close", self._on_document)
        page.on("download", lambda file: self.failures.add(f"{file.url}: Downloads are off."))
        page.on("filechooser", lambda _: self.dialogs.add("file chooser (dismissed)"))
        page.on(
            "websocket",
            lambda line: line.on("socketerror", lambda why: self._add_failure("WS", line.url, why)),
        )

    def _on_document(self, page: Page) -> None:
        self._last_activity = time.monotonic()
        self.documents += page not in self.pages[:-1]

    async def _on_dialog(self, dialog: Dialog) -> None:
        accepts = self._accepts_dialogs or dialog.type in ("alert", "beforeunload")
        verdict = "accepted" if accepts else "dismissed"
        self.dialogs.add(f"{dialog.type} ({verdict}): {dialog.message}")
        with suppress(Error):
            await (dialog.accept(dialog.default_value) if accepts else dialog.dismiss())

    def _on_console(self, message: ConsoleMessage) -> None:
        is_failed_request = message.text.startswith("Failed to load resource")
        if message.type in ("error", "assert") and not is_failed_request:
            url, line = message.location["url"], message.location["lineNumber"] + 1
            self.errors.add(f"{message.text} ({url}:{line})" if url else message.text)

    def _on_error(self, error: Error) -> None:
        self.errors.add(error.stack or f"{error.name or 'Uncaught'}: {error.message}")

    def _on_request(self, request: Request) -> None:
        if request.resource_type != "eventsource" and len(self._pending) < _MOST_PENDING:
            self._pending.add(request)

    def _on_request_end(self, request: Request) -> None:
        self._pending.discard(request)
        self._last_activity = time.monotonic()

    def _on_request_failed(self, request: Request) -> None:
        self._on_request_end(request)
        if request.failure != "net::ERR_ABORTED":
            self._add_failure(request.method, request.url, request.failure or "")

    def _on_response(self, response: async_api.Response) -> None:
        if response.status >= 400:
            self.failures.add(f"{response.request.method} {response.url}: {response.status}")

    def _add_failure(self, method: str, url: str, why: str) -> None:
        self.failures.add(f"{method} {url}: {self._proxy.fault(url) or why}")


def _is_orphan(request: Request) -> bool:
    """Whether the request's page has closed, in which case its end is never reported."""
    try:
        return request.frame.page.is_closed()
    except Error:  # It is a worker's, or its pop-up has no page yet.
        return False
