"""A program of its own: git's clean filter for LFS, which only computes each file's pointer.

git-lfs itself would store the file, and run the extensions that a repository configures. This runs
with `python -I -S`, and speaks git's long-running filter protocol.
"""

import hashlib
import sys
from collections.abc import Iterator

_VERSION = b"version https://git-lfs.github.com/spec/v1\n"
_LONGEST_POINTER = 1024


def _packets() -> Iterator[bytes]:
    """The packets up to the next flush."""
    while size := int(sys.stdin.buffer.read(4) or b"0", 16):
        yield sys.stdin.buffer.read(size - 4)


def _send(*packets: bytes) -> None:
    framed = (b"%04x%b" % (len(packet) + 4, packet) for packet in packets if packet)
    sys.stdout.buffer.write(b"".join(framed) + b"0000")
    sys.stdout.buffer.flush()


def _pointer(content: Iterator[bytes]) -> bytes:
    digest, size, start = hashlib.sha256(), 0, b""
    for packet in content:
        digest.update(packet)
        size += len(packet)
        start += packet[: _LONGEST_POINTER - len(start)]
    # LFS leaves an empty file as it is, and one that was never downloaded is a pointer already.
    if not size or (size < _LONGEST_POINTER and start.startswith(_VERSION)):
        return start
    return _VERSION + f"oid sha256:{digest.hexdigest()}\nsize {size}\n".encode()


def _serve() -> None:
    list(_packets())
    _send(b"git-filter-server\n", b"version=2\n")
    list(_packets())
    _send(b"capability=clean\n")
    while list(_packets()):
        pointer = _pointer(_packets())
        _send(b"status=success\n")
        _send(pointer)
        _send()


if __name__ == "__main__":
    _serve()
