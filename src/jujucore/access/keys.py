"""The key that signs access tokens. It is made once, and again only when the owner says so."""

from pathlib import Path
from typing import Final, NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs.key_files import write_key
from jujucore.ids import hash_of
from jujucore.store import Store

KEY_FILE: Final = "signing-key.pem"


class SigningKey(NamedTuple):
    key_id: str
    private: ec.EllipticCurvePrivateKey


def load_key(store: Store, state_folder: Path, *, anew: bool) -> SigningKey:
    """Load or make the key. The store keeps its id, so a lost or swapped file is noticed."""
    path = state_folder / KEY_FILE
    with store.transaction(durable=True):
        known = store.rows("SELECT key_id FROM server_settings")[0][0]
        if anew or (known is None and not path.exists()):
            _write_new(state_folder)
        try:
            if path.stat().st_mode & 0o077:
                raise ValueError("others may read it")
            key = serialization.load_pem_private_key(path.read_bytes(), None)
            if not (isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name == "secp256r1"):
                raise ValueError("it is not a P-256 key")
            digest = hash_of(repr(key.public_key().public_numbers().x).encode())
            key_id = digest.removeprefix("sha256:")[:16]
            if not anew and known not in (None, key_id):
                raise ValueError("it is not the key that was made here")
        except (OSError, ValueError, TypeError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).partition(".")[0]
            raise JujuError(
                ErrorCode.STORE_ERROR,
                f"The signing key {path} cannot be used: {cause}.",
                recovery="Restore it with mode 0600, or make another with `juju auth new-key`.",
            ) from None
        store.write("UPDATE server_settings SET key_id = ?", key_id)
    return SigningKey(key_id, key)


def _write_new(state_folder: Path) -> None:
    pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with os_errors("write the signing key"):
        write_key(state_folder / KEY_FILE, pem, replace=True)


def was_made(store: Store, state_folder: Path) -> bool:
    known = store.rows("SELECT key_id FROM server_settings")[0][0]
    return known is not None or (state_folder / KEY_FILE).exists()
