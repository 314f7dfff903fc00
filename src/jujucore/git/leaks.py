"""Keeping the values of secrets out of a commit, whichever file they have got into."""

import gzip
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from io import BufferedIOBase
from typing import IO, Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import Kind, WorkspaceFS
from jujucore.fs.paths import Denial
from jujucore.git.checkout import Checkout
from jujucore.ids import hash_of_chunks
from jujucore.messages import some_of
from jujucore.secrets import Secrets, spans_of
from jujucore.secrets.patterns import LONGEST_KEY
from jujucore.secrets.values import as_utf8
from jujucore.text.encodings import detect

# Each costs a run of git.
_MOST_MOVED: Final = 500
_ARCHIVES: Final = (".bz2", ".gz", ".jar", ".tgz", ".war", ".whl", ".xz", ".zip")
_MOST_UNPACKED: Final = 256 * 1024 * 1024
WAY_OUT: Final = (
    "Have the program read it from the environment or a secret file, or leave the file out."
    " If it is no secret, the owner can list the file under notSecretGlobs."
)


def is_copy_of_a_secret(checkout: Checkout, secrets: Secrets, path: str) -> bool:
    """A template from which `.env` was copied, and that holds no secret, is not such a copy."""
    stat = checkout.fs.peek(path)
    if not (secrets.unlabelled and stat and stat.kind is Kind.FILE and stat.links == 1):
        return False
    with suppress(JujuError), checkout.fs.open(path) as file:
        is_same = hash_of_chunks(file.chunks()) in secrets.hashes
        return is_same and any(_secrets_in(checkout, secrets, path))
    return False


def check_files(
    checkout: Checkout,
    secrets: Secrets,
    files: Sequence[tuple[str, str | None]],
    deleted: Sequence[str],
) -> None:
    """Refuse if a file has gained a secret that the last commit does not have already.

    Each path comes with the id of its committed content. `deleted` has those of the files that the
    commit removes, since one of them may only have been moved.
    """

    @cache
    def committed(blobs: tuple[str, ...]) -> bytes:
        some = (checkout.run(["cat-file", "blob", blob]) for blob in blobs[:_MOST_MOVED])
        return b"\n".join(as_utf8(raw)[0] or raw for raw in some)

    places = []
    for path, blob in files:
        lines = [
            line
            for value, line in _secrets_in(checkout, secrets, path)
            if value not in committed((blob,) if blob else tuple(deleted))
        ]
        if lines:
            places.append(f"{path}:{lines[0]}")
    if places:
        raise _refusal(f"This would commit a secret, at {some_of(places)}.", WAY_OUT)


def check_message(secrets: Secrets, message: str) -> None:
    if spans_of(message.encode(errors="replace"), secrets.unlabelled):
        raise _refusal("The commit message holds a secret.", "Take it out of the message.")


def _secrets_in(checkout: Checkout, secrets: Secrets, path: str) -> Iterator[tuple[bytes, int]]:
    stat = checkout.fs.peek(path)
    if stat and stat.kind is Kind.FILE:
        with checkout.fs.open(path) as file:
            yield from secrets_in(checkout.fs, secrets, path, file.chunks)


def secrets_in(
    fs: WorkspaceFS, secrets: Secrets, path: str, content: Callable[[], Iterable[bytes]]
) -> Iterator[tuple[bytes, int]]:
    """Each secret in a file's content, with its line."""
    chunks, shapes = content(), not fs.rules.names.is_declared_public(path)
    if secrets.unlabelled and path.lower().endswith(_ARCHIVES):
        # Packages are full of sample keys, so only the project's own values count.
        chunks, shapes = _unpacked(content()), False
    with suppress(JujuError):
        form = detect(path, content, configured=Charsets(fs).of(path))
        chunks = (piece.encode() for piece in form.decoded(content()))
    text, line = b"", 1
    for chunk in filter(None, chunks):
        dropped = max(len(text) - LONGEST_KEY, 0)
        line += text.count(b"\n", 0, dropped)
        text, at, below = text[dropped:] + chunk, 0, 0
        for start, end in spans_of(text, secrets.unlabelled, shapes=shapes):
            below, at = below + text.count(b"\n", at, start), start
            yield text[start:end], line + below


def _unpacked(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The start of what an archive holds, as far as it can be read."""
    with tempfile.TemporaryFile() as file:
        file.writelines(chunks)
        room = _MOST_UNPACKED
        with suppress(Exception):  # Each decompressor has errors of its own for a damaged file.
            for member in _members(file):
                while room > 0 and (chunk := member.read(1 << 20)):
                    room -= len(chunk)
                    yield chunk


def _members(file: IO[bytes]) -> Iterator[IO[bytes] | BufferedIOBase]:
    file.seek(0)
    if tarfile.is_tarfile(file):
        with tarfile.open(fileobj=file) as tar:
            yield from filter(None, (tar.extractfile(each) for each in tar if each.isfile()))
    elif zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            yield from map(archive.open, archive.infolist())
    else:
        file.seek(0)
        yield gzip.GzipFile(fileobj=file, mode="rb")


def _refusal(message: str, recovery: str) -> JujuError:
    return JujuError(
        ErrorCode.PATH_DENIED,
        f"{message} Nothing was committed.",
        recovery=recovery,
        detail={"reason": Denial.SECRET.value},
    )
