"""Live servers, their ports, and what a remote client finds at the public URL."""

import errno
import json
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.host import LiveServer
from jujucore.installation import Installation
from jujucore.messages import clipped, counted
from jujucore.setup.findings import Health, Result
from jujucore.version import __version__
from jujucore.web import fetch_public, is_served

_POINT_IT: Final = "Point the tunnel at JUJU's port on 127.0.0.1, with no login page of its own."


def running(live: Sequence[LiveServer]) -> Iterator[Result]:
    yield Result(Health.OK, f"{counted(len(live), 'server')} running")
    for server in live:
        if server.status is None:
            detail = f"{server.server_id} does not answer."
            yield Result(Health.WARNING, detail, "If it is suspended, resume it.")
        elif (version := server.status.version) != __version__:
            detail = (
                f"The server in {server.status.root} is {version}, but {__version__} is installed."
            )
            yield Result(Health.WARNING, detail, "Restart it.")


def ports(wanted: tuple[int, int], state_folder: Path) -> Iterator[Result]:
    fine = []
    for port, option in zip(wanted, ("--port", "--console-port"), strict=True):
        if not port:
            continue
        if is_served(state_folder, port):
            fine.append(f"{port} is JUJU's")
        elif (cause := _why_not_free(port)) is None:
            fine.append(f"{port} is free")
        else:
            mend = f"To serve HTTP, give `juju start` another port with {option}."
            yield Result(Health.WARNING, f"{port} {cause}.", mend)
    if fine:
        yield Result(Health.OK, ", ".join(fine))


def public_urls(installation: Installation, live: Sequence[LiveServer]) -> Iterator[Result]:
    served = [(each.status.url or "").removesuffix("/mcp") for each in live if each.status]
    urls = [url for url in dict.fromkeys(served) if url.startswith("https:")]
    for url in urls:
        yield _metadata(url, installation.access.signing_key().key_id)
    if urls:
        return
    if saved := installation.access.public_url:
        detail = f"No server is running for {saved}, so it cannot be checked."
        yield Result(Health.WARNING, detail, "Start `juju` and the tunnel, and run this again.")
    else:
        yield Result(
            Health.OFF, "No public URL is set, so only clients on this machine can connect."
        )


def _why_not_free(port: int) -> str | None:
    with socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            trial.bind(("127.0.0.1", port))
        except OSError as error:
            is_taken = error.errno == errno.EADDRINUSE
            return "is taken by another program" if is_taken else f"is refused: {error.strerror}"
    return None


def _metadata(url: str, key_id: str) -> Result:
    """Follow the documents as a client does, from the resource to its issuer's keys."""
    try:
        resource = _document(url, "oauth-protected-resource/mcp").get("resource")
        issuer = _document(url, "oauth-authorization-server").get("issuer")
        keys = _document(url, "jwks.json").get("keys")
    except JujuError as error:
        return Result(Health.FAULT, error.message, _POINT_IT)
    if (resource, issuer) != (f"{url}/mcp", url):
        detail = f"{url} calls itself {clipped(str(issuer if issuer != url else resource))}."
        return Result(Health.FAULT, detail, "Give --public-url the tunnel's present address.")
    match keys:
        case [{"kid": found}] if found == key_id:
            return Result(Health.OK, f"{url} leads to this JUJU")
    return Result(Health.FAULT, f"{url} leads to a server other than this JUJU.", _POINT_IT)


def _document(url: str, name: str) -> dict[str, Any]:
    # The owner chose this address, so it need not be a public one.
    raw = fetch_public(f"{url}/.well-known/{name}", most_bytes=65_536, seconds=10, locate=str)
    try:
        found = json.loads(raw)
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise JujuError(ErrorCode.IO_ERROR, f"{url} answers with something other than its {name}.")
    return found
