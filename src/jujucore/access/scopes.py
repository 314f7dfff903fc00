"""Scopes as OAuth and the store write them: names with spaces between."""

from collections.abc import Iterable
from functools import lru_cache

from jujucore.config import chosen
from jujucore.policy import Scope


@lru_cache(maxsize=64)
def scopes_in(text: str) -> tuple[Scope, ...]:
    """Those that JUJU knows, in their usual order."""
    return tuple(scope for scope in Scope if scope in text.split())


def named_scopes(names: Iterable[str]) -> tuple[Scope, ...]:
    """As the owner types them; `read` will do for `juju:read`."""
    words = (word for name in names for word in name.replace(",", " ").split())
    return scopes_in(" ".join(chosen(Scope, w if ":" in w else f"juju:{w}") for w in words))
