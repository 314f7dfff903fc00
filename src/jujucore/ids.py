"""Ids, hashes and times."""

import hashlib
import json
import os
import secrets
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

#: Seconds since the Unix epoch.
Clock = Callable[[], float]


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(6).hex()}"


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def hash_of_secret(secret: str) -> str:
    """Hash a secret for storage. Secrets are long and random, so a fast hash is enough."""
    return hash_of(secret.encode(errors="replace"))


def hash_of(data: bytes) -> str:
    return hash_of_chunks([data])


def hash_of_chunks(chunks: Iterable[bytes]) -> str:
    state = hashlib.sha256()
    for chunk in chunks:
        state.update(chunk)
    return f"sha256:{state.hexdigest()}"


def digest_of(value: object) -> str:
    """The hash of a JSON value, whatever the order of its keys."""
    return hash_of(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
