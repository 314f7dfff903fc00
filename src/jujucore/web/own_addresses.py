"""Where JUJU itself is reached: its ports, and the owner's tunnel.

A live server proves that an address is its own by holding a lock, so the claim ends with it.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from jujucore.config.settings import MCP_PORT
from jujucore.errors import JujuError
from jujucore.ids import digest_of
from jujucore.installation import Installation
from jujucore.store import locks
from jujucore.web.origins import Origin


def claim_port(state_folder: Path, port: int) -> AbstractContextManager[None]:
    return _claim(_port_lock(state_folder, port))


def claim_tunnel(state_folder: Path, public_url: str) -> AbstractContextManager[None]:
    return _claim(_tunnel_lock(state_folder, Origin.of(public_url)))


def is_served(state_folder: Path, port: int) -> bool:
    return _is_claimed(_port_lock(state_folder, port))


def is_own_port(state_folder: Path, port: int) -> bool:
    return port == MCP_PORT or is_served(state_folder, port)


def is_own_tunnel(installation: Installation, origin: Origin) -> bool:
    """Whether config.toml or the console names it, or a live server does."""
    for saved in filter(None, (installation.settings.public_url, installation.access.console_url)):
        with suppress(JujuError):  # No server starts on one that is malformed.
            if _tunnel_key(Origin.of(saved)) == _tunnel_key(origin):
                return True
    return _is_claimed(_tunnel_lock(installation.folder, origin))


def _tunnel_key(origin: Origin) -> tuple[str, int]:
    """The host and port to compare. A tunnel also answers plain http, and with a final dot."""
    return origin.host.removesuffix("."), 443 if origin.port == 80 else origin.port


def _port_lock(state_folder: Path, port: int) -> Path:
    return state_folder / "locks" / f"port-{port}"


def _tunnel_lock(state_folder: Path, origin: Origin) -> Path:
    return state_folder / "locks" / f"tunnel-{digest_of(_tunnel_key(origin))[-32:]}"


@contextmanager
def _claim(path: Path) -> Iterator[None]:
    # Only `_is_claimed` holds it exclusively, and for an instant.
    while (lock := locks.try_lock(path, shared=True)) is None:
        time.sleep(0.001)
    with lock:
        yield


def _is_claimed(path: Path) -> bool:
    if not path.exists():
        return False
    if (lock := locks.try_lock(path)) is not None:
        lock.release()
    return lock is None
