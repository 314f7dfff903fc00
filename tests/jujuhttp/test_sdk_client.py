"""The Python SDK's own OAuth client, directly and through a proxy that plays the tunnel."""

import re
import ssl

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from tests.support import IS_LONG_RUN
from tests.web import Site, certificate, proxy


@pytest.mark.parametrize(
    ("mode", "tunnelled"),
    [
        ("legacy", False),
        ("auto", True),
        *([("legacy", True), ("auto", False)] if IS_LONG_RUN else []),
    ],
)
def test_it_logs_in_edits_refreshes_and_survives_a_restart(project, clock, mode, tunnelled):
    pem = certificate(project.base / "tunnel.pem")
    tunnel = project.enter_context(proxy(pem))
    options = {"trust": "edit", "public_url": tunnel.url if tunnelled else None}
    site = Site.in_thread(project, **options)
    tunnel.port, pages, grants = site.port, [], []

    async def note(request):
        if request.url.path == "/token":
            grants.append(re.search(rb"grant_type=(\w+)", request.content)[1])

    def http(**more):
        trusting = ssl.create_default_context(cafile=pem)
        hooks = {"request": [note]}
        return httpx2.AsyncClient(verify=trusting, trust_env=False, event_hooks=hooks, **more)

    async def as_the_owner(url):
        async with http(follow_redirects=True) as browser:
            pages.append(page := await browser.get(url))
            (waiting,) = site.access.consent.pending()
            assert waiting.phrase in page.text
            site.access.consent.approve(waiting.id)
            await browser.get(page.url)

    async def edit(auth, content):
        async with (
            http(auth=auth) as session,
            Client(streamable_http_client(site.resource, http_client=session), mode=mode) as client,
        ):
            assert client.protocol_version == ("2026-07-28" if mode == "auto" else "2025-11-25")
            overview = await client.call_tool("juju_project", {"action": "project_overview"})
            here = {k: overview.structured_content[k] for k in ("workspaceId", "workspaceEpoch")}
            write = {"action": "write_file", "args": {"path": "a", "content": content}}
            assert not (await client.call_tool("juju_edit", write | here)).is_error
        assert project.files() == {"a": content.encode()}

    async def main():
        async with anyio.create_task_group() as tasks:

            async def open_url(url):
                tasks.start_soon(as_the_owner, url)

            auth = BrowserAuth("Test", http_client_factory=http, open_url=open_url)
            await edit(auth, "logged in")
            clock.advance(minutes=61)
            await edit(auth, "refreshed")
            site.close()
            Site.in_thread(project, port=site.port, **options)
            await edit(auth, "restarted")

    anyio.run(main)
    assert (len(pages), grants) == (1, [b"authorization_code", b"refresh_token"])
