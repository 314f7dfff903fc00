"""One principal's Chromium, its proxy, and the thread that Playwright is bound to.

Playwright's helper process closes the browser and removes its profile when its pipe to us closes,
which happens however JUJU dies.
"""

import asyncio
import os
import re
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import AsyncExitStack, suppress
from typing import Final, TypeVar

from playwright.async_api import Browser, Error, Playwright, async_playwright
from playwright.async_api import TimeoutError as PlaywrightTimeout

from jujucore.config import Limits, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped
from jujucore.process.environment import INHERITED
from jujucore.web.addresses import AddressPolicy
from jujucore.web.browser.driver import PageDriver
from jujucore.web.browser.observations import Passwords
from jujucore.web.browser.proxy import Proxy
from jujucore.web.browser.tabs import Tabs

T = TypeVar("T")
_LAUNCH_SECONDS: Final = 20
_CLOSE_SECONDS: Final = 5
_REOPEN: Final = "Call browser_open."
# The lines of Playwright's log that say what stood in the way.
_OBSTACLE: Final = (
    r"element is (?:not|outside) .*|<.*intercepts pointer events|did not find some .*"
)


def flags(proxy_port: int) -> list[str]:
    return [
        # A dev server's certificate is its own making, and plain http to it is allowed anyway.
        "--allow-insecure-localhost",
        # The rest leave it no way to the network but the proxy.
        f"--proxy-server=socks5://127.0.0.1:{proxy_port}",
        "--proxy-bypass-list=<-loopback>",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--disable-quic",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ]


def environment() -> dict[str, str | float | bool]:
    wanted = {*INHERITED, "PATH"}
    return {name: value for name, value in machine.environment().items() if name in wanted}


class BrowserSession:
    """A browser that any thread may use. It ends when closed or idle, or if a page hangs."""

    def __init__(
        self, chromium: str, reach: AddressPolicy, limits: Limits, passwords: Passwords
    ) -> None:
        self.proxy = Proxy(reach)
        self.warnings: tuple[str, ...] = ()
        self._chromium = chromium
        self._limits = limits
        self._passwords = passwords
        self._used_at = time.monotonic()
        self._driver = Future[PageDriver]()
        self._ending = asyncio.Event()
        self._step_lock = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._main, name="browser", daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        return not self._ending.is_set()

    def run(self, work: Callable[[PageDriver], Awaitable[T]]) -> T:
        driver = self._driver.result()
        if self.is_open:
            with suppress(RuntimeError, CancelledError, TimeoutError):
                step = asyncio.run_coroutine_threadsafe(self._step(work, driver), self._loop)
                return step.result(self._limits.browser_step_ms / 1000 + _CLOSE_SECONDS)
        raise _closed()

    def close(self) -> None:
        with suppress(RuntimeError):  # Its loop has ended already.
            self._loop.call_soon_threadsafe(self._ending.set)
        self._thread.join(_LAUNCH_SECONDS + 2 * _CLOSE_SECONDS)

    def _main(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._live())
        except Exception as error:
            if not self._driver.done():
                message = f"Chromium did not start: {_first_line(str(error))}"
                recovery = "The owner can check it, or set `browserProgram` in config.toml."
                self._ending.set()
                self._driver.set_exception(
                    JujuError(ErrorCode.NOT_SUPPORTED, message, recovery=recovery)
                )
        finally:
            self._ending.set()

    async def _live(self) -> None:
        async with AsyncExitStack() as held:
            async with asyncio.timeout(_LAUNCH_SECONDS):
                port = await self.proxy.listen(held)
                playwright = await held.enter_async_context(async_playwright())
                browser = await self._launch(playwright, port)
                held.push_async_callback(lambda: asyncio.wait_for(browser.close(), _CLOSE_SECONDS))
                browser.on("disconnected", lambda _: self._ending.set())
                context = await browser.new_context(accept_downloads=False)
                tabs = Tabs(context, self.proxy, self._limits, self._passwords)
                await tabs.reset()
            self._used_at = time.monotonic()
            self._driver.set_result(PageDriver(tabs, self.proxy, self._limits, self._passwords))
            idle = self._limits.browser_idle_ms / 1000
            while self.is_open:
                if self._step_lock.locked():
                    self._used_at = time.monotonic()
                try:
                    left = self._used_at + idle - time.monotonic()
                    await asyncio.wait_for(self._ending.wait(), left)
                except TimeoutError:
                    if not self._step_lock.locked() and time.monotonic() >= self._used_at + idle:
                        self._ending.set()

    async def _launch(self, playwright: Playwright, proxy_port: int) -> Browser:
        async def launch(*, sandbox: bool) -> Browser:
            return await playwright.chromium.launch(
                executable_path=self._chromium,
                args=flags(proxy_port),
                env=environment(),
                chromium_sandbox=sandbox,
            )

        if os.geteuid() != 0:
            try:
                return await launch(sandbox=True)
            except Error as error:
                if not re.search(r"(?i)sandbox|namespace", error.message):
                    raise
        self.warnings = ("Chromium's own sandbox cannot run here, so it is off.",)
        return await launch(sandbox=False)

    async def _step(self, work: Callable[[PageDriver], Awaitable[T]], driver: PageDriver) -> T:
        if self._step_lock.locked():
            raise JujuError(ErrorCode.BUSY, "The browser is still busy with another step.")
        limit = self._limits.browser_step_ms
        try:
            async with self._step_lock, asyncio.timeout(limit / 1000):
                try:
                    return await work(driver)
                except Error as error:
                    raise await self._explained(error, driver) from None
        except TimeoutError:
            self._ending.set()
            message = (
                f"The page did not answer within {self._limits.in_words('browser_step_ms')}, so the"
                " browser was closed. A script may be looping."
            )
            raise JujuError(ErrorCode.TIMEOUT, message, recovery=_REOPEN) from None
        finally:
            self._used_at = time.monotonic()

    async def _explained(self, error: Error, driver: PageDriver) -> JujuError:
        if "crashed" in error.message.partition("\n")[0]:
            self._ending.set()
            return JujuError(ErrorCode.IO_ERROR, "The page crashed.", recovery=_REOPEN)
        if not self.is_open:
            return _closed()
        text = self._passwords.hide(error.message)
        message, recovery = _first_line(text), "Call browser_observe to see the page as it is."
        if isinstance(error, PlaywrightTimeout):
            with suppress(Error):
                await driver.tabs.front.title()  # A page that hangs never gets past this.
            why = "".join(f" {clipped(each, 200)}." for each in re.findall(_OBSTACLE, text)[-1:])
            return JujuError(ErrorCode.TIMEOUT, message + why, recovery=recovery)
        if "net::ERR_CERT_" in message:
            recovery = "Check the address. The owner can have Chromium trust its certificate."
        is_misuse = re.search(
            r"Unknown key|Element is not|Cannot type|Malformed|be filled", message
        )
        code = ErrorCode.INVALID_INPUT if is_misuse else ErrorCode.IO_ERROR
        return JujuError(code, message, recovery=recovery)


def _first_line(text: str) -> str:
    return clipped(re.sub(r"^\w+\.\w+: (Error: )?", "", text.partition("\n")[0]), 300)


def _closed() -> JujuError:
    return JujuError(ErrorCode.NOT_FOUND, "The browser has closed.", recovery=_REOPEN)
