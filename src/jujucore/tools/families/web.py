"""Reading the web."""

from typing import Annotated

import attrs

from jujucore.config import Feature
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Effectful, Gateway, Paged, Prepared, tool
from jujucore.tools.text_pages import page_of_strings
from jujucore.web import WebPage
from jujucore.wire import size_of


@attrs.frozen(kw_only=True)
class FetchUrl(Effectful, Paged):
    url: Annotated[str, "http or https."]


@tool(Gateway.WEB, Action.EXECUTE, waits=True, feature=Feature.WEB)
def fetch_url(call: Call, args: FetchUrl) -> Prepared[WebPage]:
    """Read a public web page as Markdown, or other text as it is. It runs no scripts. A cursor
    needs no new approval."""
    web = call.ws.web

    def paged(page: WebPage) -> WebPage:
        call.room -= size_of(attrs.evolve(page, content=""))
        return attrs.evolve(page, content=page_of_strings(call, [page.content])[0])

    def read_on() -> WebPage:
        return paged(web.kept(args.url, call.principal))

    def fetch() -> WebPage:
        first = paged(page := web.fetch(args.url))
        if call.continue_at:
            web.keep(args.url, page, call.principal)
        return first

    web.check(args.url)
    commit = read_on if call.resume_at else fetch
    return Prepared("", lambda: f"GET {args.url}", commit, doing="using the network")
