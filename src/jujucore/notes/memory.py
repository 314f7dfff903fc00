"""Memory: named texts, of this workspace or of all. No write replaces what its writer never saw."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Final

import attrs

from jujucore.config.modes import chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import hash_of
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.notes import search_terms
from jujucore.notes.storage import NoteChange, NoteStorage, checked_text
from jujucore.policy import OWNER, Principal
from jujucore.store import Row, from_row
from jujucore.wire import OFF_WIRE, Warnings

#: A memory's home is its workspace's id, or this.
_EVERYWHERE: Final = "global"
_LISTED: Final = "seq, home, name, author, updated_at, archived"


class MemoryScope(StrEnum):
    PROJECT = "project"
    GLOBAL = "global"


@attrs.frozen(kw_only=True)
class Memory:
    name: str
    scope: MemoryScope
    #: Who wrote the content, and when.
    author: str
    updated_at: datetime
    archived: bool = False
    #: These two are left out of lists and searches.
    hash: str | None = None
    content: str | None = None
    #: From a search: the passage that fits best.
    excerpt: str | None = None
    seq: Annotated[int, OFF_WIRE]
    warnings: Warnings = ()


@attrs.frozen
class Recalled:
    memories: tuple[Memory, ...]
    #: How many matched. Past the limit memoryHits, only the best are given.
    total: int


class Memories(NoteStorage):
    """A name is taken in its scope while a memory has it, archived or not."""

    def write(
        self,
        name: str,
        content: str,
        *,
        scope: str = MemoryScope.PROJECT,
        expected_hash: str | None = None,
        by: Principal = OWNER,
    ) -> Memory:
        """To replace a memory, give the hash that it was read or written with."""
        (home,), name = self._homes(scope, by), self._name(name)
        size = len(checked_text(content, "content").encode())
        self._limits.check("memory_bytes", size, "The memory's size")
        redact = self._redactor()
        name, content = redact(name), redact(content)
        indexed = search_terms.indexed(f"{name} {content}")
        with self._store.transaction(durable=True):
            old = self._get([home], name) if expected_hash else self._find([home], name)
            columns = {
                "author": by.name,
                "written_in": self._workspace_id,
                "updated_at": self._clock(),
                "content": content,
            }
            if old is None:
                sql = "SELECT count(*) + 1 FROM memories WHERE home = ?"
                recovery = "Delete one with memory_manage; those in the archive count too."
                self._check_count("memories", self._store.rows(sql, home)[0][0], recovery)
                self._index(
                    self._store.insert("memories", home=home, name=name, **columns), indexed
                )
            elif old.archived or old.content != content:
                _check_replaceable(old, expected_hash)
                self._check_may("Replace", old, content, by)
                self._set(old, **columns)
                self._index(old.seq, indexed)
            return attrs.evolve(self._get([home], name), warnings=redact.warnings)

    def read(self, name: str, *, scope: str | None = None, by: Principal = OWNER) -> Memory:
        """Read a memory. With no scope, the project's comes before the global one."""
        return self._get(self._homes(scope, by), self._name(name))

    def list(
        self, *, scope: str | None = None, archived: bool = False, by: Principal = OWNER
    ) -> tuple[Memory, ...]:
        """The memories in use, or those in the archive, oldest first and without contents."""
        rows = self._rows(self._homes(scope, by), "archived = ? ORDER BY seq", archived)
        return tuple(map(_without_content, rows))

    def search(self, query: str, *, scope: str | None = None, by: Principal = OWNER) -> Recalled:
        """The memories in use that hold any word of the query, best first."""
        homes, query = self._homes(scope, by), checked_text(query, "query").strip()
        self._limits.check("query_length", len(query), "The query's length")
        sought = search_terms.sought(query)
        self._limits.check("query_words", len(sought), "The number of words in the query")
        matching = "seq IN (SELECT rowid FROM memory_words WHERE memory_words MATCH ?)"
        tests = {word: (matching, search_terms.expression(word)) for word in sought}
        # A query of signs alone has no words, and is looked for as it is.
        tests = tests or {query: ("instr(name || ' ' || content, ?)", query)}
        # Not FTS5's own rank, whose statistics would tell of memories that the caller may not see.
        scores: defaultdict[int, tuple[int, float]] = defaultdict(lambda: (0, 0.0))
        for word, (test, value) in tests.items():
            rows = self._rows(homes, f"NOT archived AND {test}", value)
            for row in rows:
                held, weight = scores[row["seq"]]
                rarity = (1 + search_terms.count_in(row["name"], [word])) / math.log(1 + len(rows))
                scores[row["seq"]] = (held + 1, weight + rarity)
        best = sorted(scores, key=lambda seq: (scores[seq], seq), reverse=True)
        found = (
            attrs.evolve(
                _without_content(row), excerpt=search_terms.best_passage(row["content"], tests)
            )
            for seq in best[: self._limits.memory_hits]
            for row in self._store.rows("SELECT * FROM memories WHERE seq = ?", seq)
        )
        return Recalled(tuple(found), len(best))

    def rename(
        self, name: str, new_name: str, *, scope: str = MemoryScope.PROJECT, by: Principal = OWNER
    ) -> Memory:
        homes, redact = self._homes(scope, by), self._redactor()
        new_name = redact(self._name(new_name, "newName"))
        with self._store.transaction(durable=True):
            memory = self._get(homes, self._name(name))
            if (other := self._find(homes, new_name)) and other.seq != memory.seq:
                raise _taken(other, "Choose another name, or rename or delete that one first.")
            self._check_may(f"Give the name {new_name!r} to", memory, memory.content, by)
            self._set(memory, name=new_name)
            self._index(memory.seq, search_terms.indexed(f"{new_name} {memory.content}"))
        return attrs.evolve(memory, name=new_name, warnings=redact.warnings)

    def archive(
        self, name: str, *, scope: str = MemoryScope.PROJECT, by: Principal = OWNER
    ) -> Memory:
        """Keep it out of lists and searches. It can still be read by name."""
        return self._set_archived(name, scope, by, archived=True)

    def restore(
        self, name: str, *, scope: str = MemoryScope.PROJECT, by: Principal = OWNER
    ) -> Memory:
        return self._set_archived(name, scope, by, archived=False)

    def delete(
        self, name: str, *, scope: str = MemoryScope.PROJECT, by: Principal = OWNER
    ) -> Memory:
        """Delete a memory for good, and return it as it was."""
        with self._store.transaction(durable=True):
            memory = self._get(self._homes(scope, by), self._name(name))
            self._check_may("Delete", memory, None, by)
            self._store.write("DELETE FROM memories WHERE seq = ?", memory.seq)
            self._store.write("DELETE FROM memory_words WHERE rowid = ?", memory.seq)
        return memory

    def _set_archived(self, name: str, scope: str, by: Principal, *, archived: bool) -> Memory:
        with self._store.transaction(durable=True):
            memory = self._get(self._homes(scope, by), self._name(name))
            if memory.archived != archived:
                self._check_may("Archive" if archived else "Restore", memory, memory.content, by)
                self._set(memory, archived=archived)
        return attrs.evolve(memory, archived=archived)

    def _check_may(self, verb: str, old: Memory, new_content: str | None, by: Principal) -> None:
        (origin,) = self._store.rows("SELECT written_in FROM memories WHERE seq = ?", old.seq)[0]
        change = NoteChange(
            f"{verb} the {old.scope} memory {old.name!r}",
            old.author,
            old.content or "",
            new_content or "",
            is_global=old.scope is MemoryScope.GLOBAL,
            # Format 1 did not record where a global memory was written.
            is_from_elsewhere=origin != self._workspace_id,
        )
        self._check_allowed([change], by)

    def _homes(self, scope: str | None, by: Principal) -> Sequence[str]:
        """The homes that a scope means to this caller. Every access to a memory is checked here."""
        may_cross = not by.is_remote or self._settings.remote_global_memory
        if scope is None:
            return [self._workspace_id, _EVERYWHERE] if may_cross else [self._workspace_id]
        if chosen(MemoryScope, scope) is MemoryScope.PROJECT:
            return [self._workspace_id]
        if not may_cross:
            raise JujuError(
                ErrorCode.FORBIDDEN,
                "Global memory crosses workspaces, and is closed to remote clients.",
                recovery="Use the project scope, or ask the owner to set remoteGlobalMemory.",
            )
        return [_EVERYWHERE]

    def _name(self, typed: str, field: str = "name") -> str:
        self._limits.check("memory_name_length", len(checked_text(typed, field)), "A name's length")
        name = unicodedata.normalize("NFC", " ".join(typed.split()))
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise JujuError(ErrorCode.INVALID_INPUT, f"`{field}` holds a control character.")
        return name

    def _rows(self, homes: Sequence[str], test: str, *values: Any) -> Sequence[Row]:
        places = ", ".join("?" * len(homes))
        sql = f"SELECT {_LISTED} FROM memories WHERE home IN ({places}) AND {test}"
        return self._store.rows(sql, *homes, *values)

    def _find(self, homes: Sequence[str], name: str) -> Memory | None:
        sql = "SELECT * FROM memories WHERE home = ? AND name = ?"
        rows = [row for home in homes for row in self._store.rows(sql, home, name)]
        if not rows:
            return None
        row = min(rows, key=lambda row: row["archived"])
        content = row["content"]
        return attrs.evolve(_without_content(row), content=content, hash=hash_of(content.encode()))

    def _get(self, homes: Sequence[str], name: str) -> Memory:
        if memory := self._find(homes, name):
            return memory
        near = near_names(name, {row["name"] for row in self._rows(homes, "TRUE")})
        scopes = " or ".join(map(_scope_of, homes))
        message = f"There is no {scopes} memory {clipped(name)!r}.{did_you_mean(near)}"
        recovery = "memory_read with no name lists the names and their scopes."
        raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)

    def _set(self, memory: Memory, **columns: Any) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        sql = f"UPDATE memories SET {assignments} WHERE seq = ?"
        self._store.write(sql, *columns.values(), memory.seq)

    def _index(self, seq: int, indexed: str) -> None:
        self._store.write("REPLACE INTO memory_words (rowid, words) VALUES (?, ?)", seq, indexed)


def _check_replaceable(old: Memory, expected_hash: str | None) -> None:
    merging = "Read it with memory_read, and write again with its hash as expectedHash."
    if old.archived:
        raise _taken(old, "Choose another name, or restore, rename or delete that one first.")
    if not expected_hash:
        raise _taken(old, merging)
    if expected_hash != old.hash:
        message = f"The memory {old.name!r} has changed since it was read. Nothing was written."
        raise JujuError(ErrorCode.FILE_CHANGED, message, recovery=merging)


def _taken(memory: Memory, recovery: str) -> JujuError:
    where = " in the archive" if memory.archived else ""
    message = f"There is a {memory.scope} memory {memory.name!r}{where} already."
    return JujuError(ErrorCode.ALREADY_EXISTS, message, recovery=recovery)


def _scope_of(home: str) -> MemoryScope:
    return MemoryScope.GLOBAL if home == _EVERYWHERE else MemoryScope.PROJECT


def _without_content(row: Row) -> Memory:
    return from_row(row, Memory, scope=_scope_of(row["home"]), content=None)
