"""Access tokens: ES256 JWTs, as in RFC 9068. A token is worth only as much as its login is now."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Final

import jwt
from jwt.algorithms import ECAlgorithm

from jujucore.access import Login
from jujucore.access.logins import scopes_in
from jujucore.ids import new_id
from jujucore.policy import Principal, Scope
from jujuhttp.site import Site

_TYPE: Final = "at+jwt"
_ALGORITHM: Final = "ES256"
_LONGEST: Final = 4096


class Tokens:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._clock = site.host.installation.clock
        self._key_id, self._key = site.access.signing_key()
        self._public = self._key.public_key()
        # A bad token raises, and so cannot push good ones out of the cache.
        self._signed = lru_cache(maxsize=1024)(self._decode)

    @property
    def seconds(self) -> int:
        return max(self._site.limits.access_token_ms // 1000, 1)

    def public_keys(self) -> dict[str, Any]:
        key = ECAlgorithm.to_jwk(self._public, as_dict=True)
        return {"keys": [{**key, "kid": self._key_id, "use": "sig", "alg": _ALGORITHM}]}

    def issue(self, login: Login, scopes: Iterable[Scope]) -> str:
        now = int(self._clock())
        claims = {
            "iss": self._site.issuer,
            "aud": self._site.resource,
            "sub": login.client_id,
            "client_id": login.client_id,
            "sid": login.login_id,
            "scope": " ".join(scopes),
            "iat": now,
            "exp": now + self.seconds,
            "jti": new_id("at"),
        }
        return jwt.encode(claims, self._key, _ALGORITHM, {"typ": _TYPE, "kid": self._key_id})

    def login_of(self, token: str) -> tuple[Login, dict[str, Any]] | None:
        if len(token) > _LONGEST or not token.isascii():
            return None
        try:
            claims = self._signed(token, self._site.issuer, self._site.resource)
        except jwt.PyJWTError:
            return None
        login = self._site.access.logins.live(claims["sid"])
        return (login, claims) if login and login.client_id == claims["client_id"] else None

    def verify(self, token: str) -> Principal | None:
        if (found := self.login_of(token)) is None or found[1]["exp"] <= self._clock():
            return None
        login, claims = found
        scopes = frozenset(login.scopes).intersection(scopes_in(claims["scope"]))
        client = self._site.access.clients.find(login.client_id)
        name = client.name if client else None
        return Principal(login.client_id, scopes, is_remote=True, introduced_as=name)

    def _decode(self, token: str, issuer: str, resource: str) -> dict[str, Any]:
        # `verify` checks the expiry, on the installation's clock and outside the cache.
        required = ["iss", "aud", "exp", "client_id", "sid", "scope"]
        decoded = jwt.decode_complete(
            token,
            self._public,
            [_ALGORITHM],
            {"require": required, "strict_aud": True, "verify_exp": False, "verify_iat": False},
            issuer=issuer,
            audience=resource,
        )
        if decoded["header"].get("typ") != _TYPE:
            raise jwt.InvalidTokenError
        claims: dict[str, Any] = decoded["payload"]
        return claims
