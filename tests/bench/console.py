"""The console's timeline in Chromium, with 10,000 points and a diff of 20,000 lines."""

import os
import shutil

from playwright.sync_api import sync_playwright

from tests.bench.support import compare, scratch
from tests.web import Site

POINTS, LINES, POINTS_IN_A_TURN = 10_000, 20_000, 5


def source(lines, name):
    pairs = (
        f"def {name}_{n}(cart, code='A'):\n    return cart.{name}({n}) * 1.19  # With tax.\n"
        for n in range(lines // 2)
    )
    return "".join(pairs)


def build(project, points, lines):
    """A history, and then a turn that rewords every line of a file. It gives that turn's id."""
    ws = project.open()
    project.write({"big.py": source(lines // 2, "total")})
    ws.timeline.mark("start")
    for number in range(0, points, POINTS_IN_A_TURN):
        with ws.timeline.turn(f"Request {number}"):
            for step in range(number, number + POINTS_IN_A_TURN):
                name = "needle.py" if step == 0 else f"src/{step % 50}.py"
                project.write({name: f"x = {step}\n"})
                ws.timeline.recorder.record()
    with ws.timeline.turn("Rename") as turn:
        project.write({"big.py": source(lines // 2, "price")})
    return turn.turn_id


class Console:
    def __init__(self, project, browser, points, lines):
        self._turn, self._last_line = build(project, points, lines), lines // 2
        os.environ["JUJU_CONFIG_DIR"] = str(project.state)
        self._base = (link := Site.in_process(project).console_link).partition("#")[0]
        self._page = browser.new_context().new_page()
        self._page.goto(link)
        self._page.wait_for_selector("h1")

    def open_list(self):
        self._open("timeline", ".item")

    def search(self):
        self._open("timeline?q=needle", ".item")

    def compare_all(self):
        self._open("timeline/compare?from=start", ".line.removed")

    def open_diff(self):
        self._open(f"timeline/{self._turn}", ".line.removed")

    def read_the_end(self):
        self.open_diff()
        self._page.evaluate("scrollTo(0, document.body.scrollHeight)")
        self._page.wait_for_selector(f".added[data-new='{self._last_line}']", state="attached")

    def _open(self, address, selector):
        self._page.goto("about:blank")
        self._page.goto(f"{self._base}#{address}")
        self._page.wait_for_selector(selector, state="attached")


def main():
    with sync_playwright() as playwright, scratch() as one, scratch() as other:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        large = Console(one, browser, POINTS, LINES)
        small = Console(other, browser, POINTS // 100, LINES // 100)
        print(f"{POINTS:,} points and {LINES:,} lines, beside a hundredth of each:")
        for title, work in [
            ("The list", Console.open_list),
            ("A search for the oldest turn", Console.search),
            ("A comparison of the first point with now", Console.compare_all),
            ("The diff's first lines", Console.open_diff),
            ("Its first and last lines", Console.read_the_end),
        ]:
            compare(title, 5, lambda: work(large), lambda: work(small))  # noqa: B023


if __name__ == "__main__":
    main()
