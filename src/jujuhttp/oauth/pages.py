"""The pages that a browser sees during a login. They name no workspace, and need no script."""

import base64
import hashlib
from collections.abc import Mapping
from html import escape
from typing import Final
from urllib.parse import urlsplit

from starlette.responses import HTMLResponse

from jujucore.access import LoginRequest

_STYLE: Final = """
:root { color-scheme: light dark; font: 17px/1.5 system-ui, sans-serif }
main { max-width: 32rem; margin: 12vh auto; padding: 0 1.5rem }
h1 { font-size: 1.4rem }
dt { opacity: .7; font-size: .85rem; margin-top: .9rem }
dd { margin: 0; overflow-wrap: anywhere; unicode-bidi: isolate }
.phrase { font-size: 1.7rem; font-weight: 650 }
code { background: #8882; padding: .15em .4em; border-radius: .3em; user-select: all }
"""
# A reload ends a selection, so the page reloads only once there is an answer.
_SCRIPT: Final = """
async function look() {
  const answer = await fetch("?status").catch(() => null);
  if (answer?.status === 205) location.reload();
  else setTimeout(look, 1000);
}
look();
"""
_RELOAD_SECONDS: Final = 10


def _source(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


_POLICY: Final = (
    f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)};"
    " connect-src 'self'; frame-ancestors 'none'"
)


def waiting(login: LoginRequest) -> HTMLResponse:
    body = f"""
<p>On the machine that runs JUJU, approve this in the console, or run
<code>juju auth approve {escape(login.id)}</code>. Check that the phrase there is the same.
This page then goes on by itself.</p>
<dl>
<dt>Check phrase</dt><dd class="phrase">{escape(login.phrase)}</dd>
<dt>Request</dt><dd>{escape(login.id)}</dd>
<dt>Client</dt><dd>{escape(login.client_name)}</dd>
<dt>Callback</dt><dd>{escape(login.redirect_uri)}</dd>
<dt>Asks for</dt><dd>{escape(" ".join(login.scopes))}</dd>
</dl>
<noscript><p>Without JavaScript it looks every {_RELOAD_SECONDS} seconds.
<a href="/authorize/{escape(login.id)}">Look now</a></p></noscript>"""
    head = (
        f"<script>{_SCRIPT}</script>"
        f'<noscript><meta http-equiv="refresh" content="{_RELOAD_SECONDS}"></noscript>'
    )
    return _page(200, "Waiting for the owner", body, {}, head)


def problem(
    status: int, description: str, headers: Mapping[str, str] | None = None, *, back: str = ""
) -> HTMLResponse:
    """An error page. The browser goes to the callback `back` only if its user chooses to."""
    body = f"<p>{escape(description)}</p>"
    if back:
        body += f'<p><a href="{escape(back)}">Go back to {escape(urlsplit(back).netloc)}</a></p>'
    return _page(status, "This login cannot go on", body, headers or {})


def _page(
    status: int, title: str, body: str, headers: Mapping[str, str], head: str = ""
) -> HTMLResponse:
    html = (
        f'<!doctype html><html lang="en"><meta charset="utf-8">{head}'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>JUJU: {title}</title><style>{_STYLE}</style>"
        f"<main><h1>{title}</h1>{body}</main></html>"
    )
    return HTMLResponse(html, status, {**headers, "Content-Security-Policy": _POLICY})
