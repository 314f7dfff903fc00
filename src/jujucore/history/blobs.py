"""The contents of files, kept once each, compressed and encrypted.

They are rows, so the journal's own sync makes them durable. A small content is one row. A larger
one is a list of chunks, which its versions share. Writing needs the workspace's lock.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Final

from jujucore.cipher import Cipher
from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.history.format_1_blobs import Format1Blobs
from jujucore.ids import hash_of
from jujucore.store import Store
from jujucore.store.pages import filling_pages

CHUNK_BYTES: Final = 256 * 1024
# All workspaces share the store's write lock, so a transaction must be short.
_CHUNKS_AT_ONCE: Final = 16
_KEYS_AT_ONCE: Final = 500
_OVERLAP_BYTES: Final = 8 * 1024

#: Is told how many bytes are about to be stored, and raises if there is no room for them.
MakeRoom = Callable[[int], None]


class Blobs:
    def __init__(self, store: Store, cipher: Cipher, old: Format1Blobs, workspace_id: str) -> None:
        self.old = old
        self._store = store
        self._cipher = cipher
        self._workspace_id = workspace_id
        self._held: set[bytes] | None = None

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Keep all that is put in the block from being pruned, as no row refers to it yet.

        That includes a content that turns out to be stored already, as an old version.
        """
        self._held = set()
        try:
            yield
        finally:
            self._held = None

    def release(self, content_hash: str) -> None:
        if self._held is not None:
            self._held.discard(self._cipher.blob_key(content_hash))

    def is_held(self, key: bytes) -> bool:
        return self._held is not None and key in self._held

    @property
    def size(self) -> int:
        """The bytes that all of the workspace's contents take in the store."""
        sql = "SELECT total(size) FROM content_totals WHERE workspace_id = ?"
        return int(self._store.rows(sql, self._workspace_id)[0][0])

    def missing(self, hashes: Iterable[str]) -> set[str]:
        """Those of the hashes whose content is not stored."""
        by_key = {self._cipher.blob_key(each): each for each in hashes}
        absent = {by_key[key] for key in self._not_in_rows(by_key)}
        return absent - self.old.among(absent) if absent else absent

    def put_all(self, contents: Mapping[str, bytes], make_room: MakeRoom | None = None) -> None:
        """Store those of these contents, given by hash, that are not stored yet."""
        rows, by_key = [], {self._cipher.blob_key(each): each for each in contents}
        self._hold(by_key)
        for key in self._not_in_rows(by_key):
            if len(content := contents[by_key[key]]) > CHUNK_BYTES:
                self.put_stream([content], make_room)
            else:
                rows.append((key, len(content), self._cipher.seal(key, content)))
        if not rows:
            return
        store, added = self._store, sum(len(sealed) for _, _, sealed in rows)
        if make_room:
            make_room(added)
        with store.transaction(durable=False):
            first = store.rows("SELECT ifnull(max(id), 0) + 1 FROM blobs")[0][0]
            numbered = list(enumerate(filling_pages(rows, lambda row: len(row[2])), first))
            store.write_many(
                "INSERT INTO blobs (id, workspace_id, key, size) VALUES (?, ?, ?, ?)",
                ((blob_id, self._workspace_id, key, size) for blob_id, (key, size, _) in numbered),
            )
            data = ((blob_id, sealed) for blob_id, (_, _, sealed) in numbered)
            store.write_many("INSERT INTO blob_data VALUES (?, ?)", data)
            self._count(added)

    def put(self, size: int, pieces: Iterable[bytes]) -> str:
        """Store a content of about this size, and return its hash."""
        if size > CHUNK_BYTES:
            return self.put_stream(pieces)
        content_hash = hash_of(content := b"".join(pieces))
        self.put_all({content_hash: content})
        return content_hash

    def put_stream(self, pieces: Iterable[bytes], make_room: MakeRoom | None = None) -> str:
        """Store a content of any size in bounded memory, and return its hash."""
        # Until it has its real key, nothing refers to the row, so a crash leaves only garbage.
        blob_id = self._add_row(temporary_key := os.urandom(16), 0)
        self._hold([temporary_key])
        state, size, position, chunks = hashlib.sha256(), 0, 0, _in_chunks(pieces)
        try:
            while batch := list(islice(chunks, _CHUNKS_AT_ONCE)):
                self._add_chunks(blob_id, position, batch, make_room)
                position += len(batch)
                for chunk in batch:
                    state.update(chunk)
                    size += len(chunk)
            content_hash = f"sha256:{state.hexdigest()}"
            sql = "UPDATE OR IGNORE blobs SET key = ?, size = ? WHERE id = ?"
            self._hold([key := self._cipher.blob_key(content_hash)])
            if not self._store.write(sql, key, size, blob_id):
                self.drop([blob_id])
        except BaseException:
            with suppress(JujuError):
                self.drop([blob_id])
            raise
        return content_hash

    def chunks(self, content_hash: str) -> Iterator[bytes]:
        """Yield a content's bytes. If they are missing or damaged, it raises before the end."""
        state = hashlib.sha256()
        for chunk in self._unchecked(content_hash):
            state.update(chunk)
            yield chunk
        if f"sha256:{state.hexdigest()}" != content_hash:
            raise JujuError(
                ErrorCode.STORE_ERROR,
                "A stored copy is missing or damaged.",
                recovery="Run `juju doctor`. Restore the state folder from a backup if you can.",
                detail={"reason": "damaged"},
            )

    def read(self, content_hash: str) -> bytes:
        with os_errors("read a stored content"):
            return b"".join(self.chunks(content_hash))

    def is_sound(self, content_hash: str) -> bool:
        """Read a content through, and tell whether it is all there and undamaged."""
        try:
            with os_errors("read a stored content"):
                for _ in self.chunks(content_hash):
                    pass
        except JujuError as error:
            if error.detail.get("reason") != "damaged":
                raise
            return False
        return True

    def count_damaged(self) -> int:
        """Read every stored piece, and count those that do not decrypt."""
        chunks = self._store.rows(
            "SELECT id, key FROM chunks WHERE workspace_id = ?", self._workspace_id
        )
        pieces = chain(self._small_contents(), (self._chunk(*each) for each in chunks))
        return sum(piece is None for piece in pieces)

    def everything(self) -> Iterator[bytes]:
        """All that is stored, for a search. Each chunk comes with the start of the next."""
        yield from filter(None, self._small_contents())
        sql = (
            "SELECT DISTINCT this.id, this.key, next.id, next.key FROM chunks this"
            " JOIN blob_chunks here ON here.chunk = this.id"
            " LEFT JOIN blob_chunks there"
            "  ON there.blob = here.blob AND there.position = here.position + 1"
            " LEFT JOIN chunks next ON next.id = there.chunk WHERE this.workspace_id = ?"
        )
        for row in self._store.rows(sql, self._workspace_id):
            yield (self._chunk(*row[:2]) or b"") + (self._chunk(*row[2:]) or b"")[:_OVERLAP_BYTES]
        for content_hash in self.old.all():
            yield b"".join(self.old.chunks(content_hash))

    def discard(self, hashes: Iterable[str]) -> None:
        """Drop these contents, and any damaged chunk of theirs that other contents share."""
        for content_hash in hashes:
            self.drop_old(content_hash)
            if (blob_id := self._id_of(content_hash)) is None:
                continue
            for chunk_id, key in self._chunk_list(blob_id):
                if self._chunk(chunk_id, key) is None:
                    sql = "SELECT DISTINCT blob FROM blob_chunks WHERE chunk = ?"
                    self.drop([row[0] for row in self._store.rows(sql, chunk_id)])
            self.drop([blob_id])

    def drop(self, blob_ids: Iterable[int]) -> None:
        """Drop rows, each in a short transaction, with the chunks that only they use."""
        store = self._store
        for blob_id in blob_ids:
            with store.transaction(durable=False):
                used = store.rows("SELECT DISTINCT chunk FROM blob_chunks WHERE blob = ?", blob_id)
                freed = store.rows("SELECT length(data) FROM blob_data WHERE id = ?", blob_id)
                store.write("DELETE FROM blobs WHERE id = ?", blob_id)
                for (chunk_id,) in used:
                    unused = (
                        "FROM chunks WHERE id = ?1"
                        " AND NOT EXISTS (SELECT 1 FROM blob_chunks WHERE chunk = ?1)"
                    )
                    freed += store.rows(f"SELECT length(data) {unused}", chunk_id)
                    store.write(f"DELETE {unused}", chunk_id)
                self._count(-sum(row[0] for row in freed))

    def drop_all(self) -> None:
        sql = "SELECT id FROM blobs WHERE workspace_id = ?"
        self.drop([row[0] for row in self._store.rows(sql, self._workspace_id)])

    def drop_old(self, content_hash: str) -> None:
        with self._store.transaction(durable=False):
            self._count(-self.old.drop(content_hash))

    def keep_for_changeset(self, seq: int, ranks: Mapping[str, int]) -> None:
        """Note that a changeset needs these contents. Those with a higher rank are kept longer."""
        self._store.write_many(
            "UPDATE blobs SET last_seq = ?, rank = max(rank, ?) WHERE workspace_id = ? AND key = ?",
            (
                (seq, rank, self._workspace_id, self._cipher.blob_key(content_hash))
                for content_hash, rank in ranks.items()
            ),
        )
        self.old.keep_for_changeset(seq, ranks)

    def keep_for_plan(self, hashes: Iterable[str], until: float) -> None:
        self._store.write_many(
            "UPDATE blobs SET planned_until = max(planned_until, ?)"
            " WHERE workspace_id = ? AND key = ?",
            ((until, self._workspace_id, self._cipher.blob_key(each)) for each in hashes),
        )

    def _hold(self, keys: Iterable[bytes]) -> None:
        if self._held is not None:
            self._held.update(keys)

    def _not_in_rows(self, keys: Iterable[bytes]) -> list[bytes]:
        absent = dict.fromkeys(keys)
        waiting = iter(list(absent))
        while some := list(islice(waiting, _KEYS_AT_ONCE)):
            marks = ",".join("?" * len(some))
            sql = f"SELECT key FROM blobs WHERE workspace_id = ? AND key IN ({marks})"
            for (key,) in self._store.rows(sql, self._workspace_id, *some):
                del absent[key]
        return list(absent)

    def _unchecked(self, content_hash: str) -> Iterator[bytes]:
        key = self._cipher.blob_key(content_hash)
        sql = (
            "SELECT id, data FROM blobs LEFT JOIN blob_data USING (id)"
            " WHERE workspace_id = ? AND key = ?"
        )
        if (row := self._store.row(sql, self._workspace_id, key)) is None:
            yield from self.old.chunks(content_hash)
        elif row["data"] is not None:
            yield self._cipher.open(key, row["data"]) or b""
        else:
            yield from (self._chunk(*each) or b"" for each in self._chunk_list(row["id"]))

    def _small_contents(self) -> Iterator[bytes | None]:
        """A damaged one is None."""
        sql = "SELECT id, key FROM blobs JOIN blob_data USING (id) WHERE workspace_id = ?"
        for blob_id, key in self._store.rows(sql, self._workspace_id):
            if row := self._store.row("SELECT data FROM blob_data WHERE id = ?", blob_id):
                yield self._cipher.open(key, row[0])

    def _id_of(self, content_hash: str) -> int | None:
        sql = "SELECT id FROM blobs WHERE workspace_id = ? AND key = ?"
        row = self._store.row(sql, self._workspace_id, self._cipher.blob_key(content_hash))
        return row[0] if row else None

    def _chunk_list(self, blob_id: int) -> list[tuple[int, bytes]]:
        sql = (
            "SELECT id, key FROM blob_chunks JOIN chunks ON id = chunk"
            " WHERE blob = ? ORDER BY position"
        )
        return [(row[0], row[1]) for row in self._store.rows(sql, blob_id)]

    def _chunk(self, chunk_id: int, key: bytes) -> bytes | None:
        row = self._store.row("SELECT data FROM chunks WHERE id = ?", chunk_id)
        return self._cipher.open(key, row[0]) if row else None

    def _add_row(self, key: bytes, size: int) -> int:
        return self._store.insert("blobs", workspace_id=self._workspace_id, key=key, size=size)

    def _add_chunks(
        self, blob_id: int, position: int, batch: list[bytes], make_room: MakeRoom | None
    ) -> None:
        store, workspace_id = self._store, self._workspace_id
        keys = [self._cipher.blob_key(hash_of(chunk)) for chunk in batch]

        def id_of(key: bytes) -> int | None:
            sql = "SELECT id FROM chunks WHERE workspace_id = ? AND key = ?"
            return row[0] if (row := store.row(sql, workspace_id, key)) else None

        plain = dict(zip(keys, batch, strict=True))
        sealed = {key: self._cipher.seal(key, plain[key]) for key in plain if not id_of(key)}
        if make_room and sealed:
            make_room(sum(map(len, sealed.values())))
        with store.transaction(durable=False):
            for offset, key in enumerate(keys):
                # Making room may have dropped a chunk that was there a moment ago.
                if (chunk_id := id_of(key)) is None:
                    data = sealed.get(key) or self._cipher.seal(key, plain[key])
                    chunk_id = store.insert("chunks", workspace_id=workspace_id, key=key, data=data)
                    self._count(len(data))
                store.insert(
                    "blob_chunks", blob=blob_id, position=position + offset, chunk=chunk_id
                )

    def _count(self, size: int) -> None:
        if size:
            self._store.write(
                "INSERT INTO content_totals VALUES (?1, ?2)"
                " ON CONFLICT DO UPDATE SET size = size + ?2",
                *(self._workspace_id, size),
            )


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut at fixed offsets, so that the versions of a database or a log share most chunks."""
    rest = b""
    for piece in pieces:
        piece = rest + piece
        whole = len(piece) - len(piece) % CHUNK_BYTES
        yield from (piece[at : at + CHUNK_BYTES] for at in range(0, whole, CHUNK_BYTES))
        rest = piece[whole:]
    if rest:
        yield rest
