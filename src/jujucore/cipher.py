"""Compressing and encrypting the project's text in the store. The key is a file beside it."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Final

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.fs.key_files import write_key

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd
if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_FILE: Final = "history.key"

_KEY_BYTES: Final = 64
_NONCE_BYTES: Final = 12
_WHOLE_FRAME: Final = zstd.ZstdCompressor.FLUSH_FRAME
_SEALED: Final = "sealed:"
_TEXT: Final = b"text"


class Cipher:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder
        self._compressor = zstd.ZstdCompressor(1)

    def blob_key(self, content_hash: str) -> bytes:
        """The name under which a content is stored. It does not help anyone guess the content."""
        return hashlib.blake2b(content_hash.encode(), key=self._key[:32], digest_size=16).digest()

    def seal(self, blob_key: bytes, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(
            nonce, self._compressor.compress(data, _WHOLE_FRAME), blob_key
        )

    def open(self, blob_key: bytes, sealed: bytes) -> bytes | None:
        """The data, or None if it is damaged or was sealed for another key."""
        with suppress(ValueError, TypeError):
            return zstd.decompress(self._decrypt(sealed, blob_key))
        return None

    def seal_text(self, text: str) -> bytes:
        """For a column that may quote a file, since a token also lies in ordinary files."""
        return self.seal(_TEXT, text.encode())

    def open_text(self, stored: str | bytes) -> str | None:
        """The text, or None if its key is lost. Store format 1 did not seal it."""
        if isinstance(stored, str):
            return stored
        text = self.open(_TEXT, stored)
        return None if text is None else text.decode()

    def seal_hash(self, content_hash: str) -> str:
        """Encrypt a secret file's hash, against which a short password could be guessed."""
        nonce = self.blob_key(f"nonce {content_hash}")[:_NONCE_BYTES]
        return _SEALED + (nonce + self._aes.encrypt(nonce, content_hash.encode(), None)).hex()

    def open_hash(self, stored: str) -> str:
        """The hash, whether it was sealed or not. If it cannot be opened, it names no content."""
        if stored.startswith(_SEALED):
            with suppress(ValueError):
                return self._decrypt(bytes.fromhex(stored.removeprefix(_SEALED)), None).decode()
        return stored

    def _decrypt(self, sealed: bytes, purpose: bytes | None) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return self._aes.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], purpose)
        except InvalidTag as error:
            raise ValueError from error

    @cached_property
    def _aes(self) -> "AESGCM":
        # Imported here, so that a read does not pay for it.
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self._key[32:])

    @cached_property
    def _key(self) -> bytes:
        path = self._folder / KEY_FILE
        with os_errors("read the history's key"):
            if not path.exists():
                write_key(path, os.urandom(_KEY_BYTES), replace=False)
            key = path.read_bytes()
        if len(key) != _KEY_BYTES:
            raise JujuError(
                ErrorCode.STORE_ERROR,
                f"{path} is damaged, and the history cannot be read without it.",
                recovery="Restore it from a backup, or remove it to go on without the old copies.",
            )
        return key
