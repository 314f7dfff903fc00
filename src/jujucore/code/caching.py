"""What the indexes of the code share."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of

_EDITION_DIGITS: Final = 8
_CONTENT_DIGITS: Final = 32


def edition_of(*makers: object) -> str:
    """A short name for whatever decides what a text gives: a query, a model, JUJU's version."""
    return digest_of(makers).removeprefix("sha256:")[:_EDITION_DIGITS]


def key_of(edition: str, content_hash: str) -> str:
    """The key under which the store keeps what this edition has made of this content."""
    return f"{edition} {content_hash.removeprefix('sha256:')[:_CONTENT_DIGITS]}"


@contextmanager
def holding(lock: threading.Lock, deadline: float, busy: str) -> Iterator[None]:
    """Hold the lock, or raise `BUSY` with the message `busy` if it is taken at the deadline."""
    if not lock.acquire(timeout=min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)):
        raise JujuError(ErrorCode.BUSY, busy)
    try:
        yield
    finally:
        lock.release()
