"""The paths in git's index, as gitformat-index(5) lays it out."""

import struct
from contextlib import suppress
from pathlib import Path

from jujucore.fs.by_path import read_plain


def tracked_paths(git_folder: Path, hash_size: int) -> list[bytes]:
    """The tracked paths, sorted. An index that cannot be read has none."""
    with suppress(ValueError, IndexError, struct.error):
        found, extensions = _entries(read_plain(git_folder / "index"), hash_size)
        # A split index holds only what differs from a shared one. What it removes from that is not
        # read, so such a file still counts as tracked, which errs towards showing it.
        if (at := extensions.find(b"link")) >= 0:
            shared_id = extensions[at + 8 : at + 8 + hash_size].hex()
            if shared := read_plain(git_folder / f"sharedindex.{shared_id}"):
                found += _entries(shared, hash_size)[0]
        return sorted(found)
    return []


def staged_entries(index: bytes) -> tuple[list[bytes], bytes] | None:
    """What an index stages, without the stats that git refreshes. None if it cannot be read."""
    for hash_size in (20, 32):
        with suppress(ValueError, IndexError, struct.error):
            found, rest = _entries(index, hash_size, with_ids=True)
            if len(rest) >= hash_size and (len(rest) == hash_size or rest[:4].isalpha()):
                # A split index names its shared part, which then holds the entries.
                return found, rest[: 8 + hash_size] if rest.startswith(b"link") else b""
    return None


def _entries(index: bytes, hash_size: int, *, with_ids: bool = False) -> tuple[list[bytes], bytes]:
    """The paths in an index of version 2, 3 or 4, and the bytes that follow them."""
    signature, version, count = struct.unpack_from(">4sII", index)
    if signature != b"DIRC" or version not in (2, 3, 4):
        return [], b""
    found, at, path = [], 12, b""
    for _ in range(count):
        start, at = at, at + 40 + hash_size
        is_extended = index[at] & 0x40
        flags_end = at = at + (4 if is_extended else 2)
        kept = b""
        if version == 4:
            dropped = index[at] & 0x7F
            while index[at] & 0x80:
                at += 1
                dropped = (dropped + 1) << 7 | index[at] & 0x7F
            kept, at = path[: len(path) - dropped], at + 1
        end = index.index(b"\0", at)
        path = kept + index[at:end]
        at = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        mode, id_and_flags = index[start + 24 : start + 28], index[start + 40 : flags_end]
        found.append(mode + id_and_flags + path if with_ids else path)
    return found, index[at:]
