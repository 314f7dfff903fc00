import base64
import hashlib
import hmac
import json
import stat

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from jujucore import Host
from jujuhttp import create_app
from tests.support import refused
from tests.web import Site


def encoded(part):
    raw = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def test_a_token_is_an_rfc_9068_jwt_that_the_published_key_verifies(site):
    login = site.login(scope="juju:read")
    metadata = site.http.get("/.well-known/oauth-authorization-server").json()
    (key,) = jwt.PyJWKSet.from_dict(site.http.get(metadata["jwks_uri"]).json()).keys
    token = jwt.decode_complete(
        login.token, key, ["ES256"], issuer=site.url, audience=site.resource
    )
    assert token["header"] == {"alg": "ES256", "typ": "at+jwt", "kid": key.key_id}
    claims = token["payload"]
    assert (claims["client_id"], claims["scope"]) == (login.client_id, "juju:read")
    assert "d" not in site.http.get(metadata["jwks_uri"]).json()["keys"][0]


def test_bad_tokens_are_refused(project, site):
    login, other = site.login(), site.login()
    key = serialization.load_pem_private_key((project.state / "signing-key.pem").read_bytes(), None)
    claims = jwt.decode(login.token, options={"verify_signature": False})
    head, body, signature = login.token.split(".")

    def signed(key=key, typ="at+jwt", **changed):
        kept = {name: value for name, value in (claims | changed).items() if value is not None}
        return jwt.encode(kept, key, "ES256", {"typ": typ})

    public = key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    symmetric = f"{encoded({'alg': 'HS256', 'typ': 'at+jwt'})}.{body}"
    mac = hmac.new(public, symmetric.encode(), hashlib.sha256).digest()
    bad = {
        "another key": signed(ec.generate_private_key(ec.SECP256R1())),
        "altered claims": f"{head}.{encoded(claims | {'exp': 2**40})}.{signature}",
        "no signature": f"{head}.{body}.",
        "a signature of zeros": f"{head}.{body}.{encoded(bytes(64))}",
        "algorithm none": f"{encoded({'alg': 'none', 'typ': 'at+jwt'})}.{body}.",
        "the public key as a secret": f"{symmetric}.{encoded(mac)}",
        "another type": signed(typ="JWT"),
        "expired": signed(exp=int(project.clock()) - 1),
        "no expiry": signed(exp=None),
        "another audience": signed(aud="https://other.example/mcp"),
        "two audiences": signed(aud=[site.resource, "https://other.example/mcp"]),
        "another issuer": signed(iss="https://other.example"),
        "no such login": signed(sid="login_0"),
        "another client's login": signed(client_id=other.client_id),
        "a refresh token": login.tokens["refresh_token"],
        "the console's capability": site.console_link.partition("#")[2],
        "nonsense": "a.b.c",
        "huge": "a" * 10_000,
    }
    assert site.post(signed()).status_code == 200
    answers = {name: site.post(token) for name, token in bad.items()}
    assert {name: each.status_code for name, each in answers.items()} == dict.fromkeys(bad, 401)
    assert all("invalid_token" in each.headers["WWW-Authenticate"] for each in answers.values())
    assert site.http.post("/mcp", params={"access_token": login.token}).status_code == 401


def test_a_token_expires_and_a_refresh_brings_another(site, clock):
    login = site.login()
    assert login.is_in
    clock.advance(minutes=61)
    assert not login.is_in
    assert site.post(login.refresh().json()["access_token"]).status_code == 200
    clock.advance(days=91)
    assert login.refresh().json()["error"] == "invalid_grant"


def test_a_used_refresh_token_has_a_grace_and_then_ends_its_family(site, clock):
    login, bystander = site.login(), site.login()
    first = login.refresh().json()
    clock.advance(minutes=1.9)
    second = login.refresh().json()
    assert len({each["refresh_token"] for each in (login.tokens, first, second)}) == 3
    clock.advance(minutes=0.2)
    assert login.refresh().json()["error"] == "invalid_grant"
    for tokens in (first, second):
        assert site.post(tokens["access_token"]).status_code == 401
        assert login.refresh(refresh_token=tokens["refresh_token"]).status_code == 400
    assert bystander.is_in


@pytest.mark.parametrize("kept", [0, 1])
def test_of_the_tokens_from_parallel_refreshes_any_one_goes_on_and_only_one(site, clock, kept):
    login = site.login()
    twins = [login.refresh().json()["refresh_token"] for _ in range(2)]
    login.tokens["refresh_token"] = twins.pop(kept)
    for _ in range(2):
        clock.advance(minutes=60)
        login.tokens = login.refresh().json()
    assert site.post(login.tokens["access_token"]).status_code == 200
    assert login.refresh(refresh_token=twins[0]).json()["error"] == "invalid_grant"
    assert site.post(login.tokens["access_token"]).status_code == 401


def test_only_a_caller_that_brought_a_token_hears_that_it_is_invalid(site):
    for headers in ({}, {"Authorization": "Basic YTpi"}):
        answer = site.http.post("/mcp", headers=headers)
        assert answer.headers["WWW-Authenticate"].startswith("Bearer resource_metadata=")
        assert (answer.status_code, "invalid_token" in answer.text) == (401, False)


def test_a_refresh_is_for_its_client_its_resource_and_its_scopes(site):
    login, other = site.login(scope="juju:read juju:write"), site.login()
    assert login.refresh(client_id=other.client_id).json()["error"] == "invalid_grant"
    assert login.refresh(resource="https://other.example").json()["error"] == "invalid_target"
    assert login.refresh(scope="juju:exec").json()["error"] == "invalid_scope"
    assert login.refresh(scope="juju:read juju:exec").json()["scope"] == "juju:read"


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_a_client_revokes_only_its_own_login(site, kind):
    login, other = site.login(), site.login()
    for client_id, status, stays in [
        (other.client_id, 400, True),
        (login.client_id, 200, False),
        (login.client_id, 200, False),
    ]:
        form = {"client_id": client_id, "token": login.tokens[kind]}
        assert site.http.post("/revoke", data=form).status_code == status
        assert login.is_in is stays
    assert login.refresh().status_code == 400


def test_no_secret_is_stored_as_it_is(project, site):
    client = site.register(token_endpoint_auth_method="client_secret_post").json()
    code = site.code(client["client_id"])
    tokens = site.exchange(client["client_id"], code, client_secret=client["client_secret"]).json()
    secrets = [client["client_secret"], code, tokens["access_token"], tokens["refresh_token"]]
    secrets += [*site.http.cookies.values(), site.console_link.partition("#")[2]]
    stored = b"".join(path.read_bytes() for path in project.state.rglob("*") if path.is_file())
    assert client["client_id"].encode() in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []


@pytest.mark.parametrize(
    "damage",
    [lambda key: key.unlink(), lambda key: key.write_text("x"), lambda key: key.chmod(0o644)],
    ids=["lost", "garbled", "readable"],
)
def test_the_key_is_made_once_and_again_only_by_the_owner(project, damage):
    host, key = Host(project.open()), project.state / "signing-key.pem"
    create_app(host)
    made = key.read_bytes()
    create_app(host)
    assert (key.read_bytes(), stat.S_IMODE(key.stat().st_mode)) == (made, 0o600)
    damage(key)
    with refused("STORE_ERROR", "signing key"):
        create_app(host)
    assert project.juju("auth", "new-key").returncode == 0
    create_app(host)
    assert key.read_bytes() != made


def test_a_new_key_voids_access_tokens_and_keeps_logins(project, site):
    login = site.login()
    site.close()
    assert project.juju("auth", "new-key").returncode == 0
    login.site = Site.in_thread(project, port=site.port)
    assert not login.is_in
    assert login.site.post(login.refresh().json()["access_token"]).status_code == 200
