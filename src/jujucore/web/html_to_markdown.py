"""A program of its own, so that it can be ended: HTML on its input, Markdown on its output.

Its arguments are the page's address, its declared encoding and the seconds that it may take. The
first line of the output is the title.
"""

import signal
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_NOT_CONTENT = "title, script, style, template, svg, iframe, nav, [role=navigation], [hidden]"


def _convert(html: bytes, url: str, encoding: str) -> str:
    page = BeautifulSoup(html, "html.parser", from_encoding=encoding or None)
    title = " ".join(page.title.get_text().split()) if page.title else ""
    if base := page.select_one("base[href]"):
        url = _absolute(url, str(base["href"])) or url
    for unread in page.select(_NOT_CONTENT):
        unread.extract()
    content = page.select_one("main, [role=main]") or page
    for name in ("href", "src"):
        for tag in content.select(f"[{name}]"):
            tag[name] = _absolute(url, str(tag[name]))
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_underscores=False, code_language_callback=_language
    )
    try:
        text = converter.convert_soup(content)
    except RecursionError:
        text = content.get_text("\n", strip=True)
    return f"{title}\n{text.strip()}"


def _absolute(base: str, link: str) -> str:
    with suppress(ValueError):
        if not link.startswith(("data:", "javascript:")):
            return urljoin(base, link)
    return ""


def _language(block: Tag) -> str:
    names = (name for tag in (block, block.code) if tag for name in tag.get_attribute_list("class"))
    found = (name.removeprefix("language-") for name in names if name.startswith("language-"))
    return next(found, "")


if __name__ == "__main__":
    signal.setitimer(signal.ITIMER_REAL, float(sys.argv[3]))
    with open(0, "rb") as source, open(1, "wb") as sink:
        sink.write(_convert(source.read(), sys.argv[1], sys.argv[2]).encode(errors="replace"))
