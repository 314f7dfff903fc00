"""The visible files as they were when each open checkpoint was taken.

A row holds from the checkpoint at which it was `born` up to the one at which it `died`, so a new
checkpoint writes only what has changed. The contents are in the content store.
"""

import json
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import attrs

from jujucore.edits.steps import Node, node_from_json, node_to_json
from jujucore.store import Row, Store
from jujucore.tree import Survey
from jujucore.tree.service import stamp_of


class Seen(NamedTuple):
    #: Of its stat. Empty if it was too young for an equal stat to prove anything.
    stamp: str
    #: None if it was not kept, so that a change to it cannot be undone.
    packed: str | None

    @classmethod
    def of(cls, stamp: str, node: Node | None) -> "Seen":
        return cls(stamp, json.dumps(node_to_json(node)) if node else None)

    @property
    def node(self) -> Node | None:
        return node_from_json(json.loads(self.packed)) if self.packed else None


@attrs.frozen
class Checkpoint:
    number: int
    principal: str
    #: Later changesets were made while it was open.
    last_seq: int
    began_ns: int
    #: What lay out of sight, with its stamp.
    unseen: Mapping[str, str]


class Baseline:
    """Writing needs the workspace's lock."""

    def __init__(self, store: Store, workspace_id: str) -> None:
        self._store = store
        self._workspace_id = workspace_id

    def at(self, checkpoint: Checkpoint | None = None) -> dict[str, Seen]:
        """By default, at the newest."""
        rows = self._store.rows(
            "SELECT path, stamp, node FROM baseline WHERE workspace_id = ?1"
            " AND born <= ?2 AND (died IS NULL OR died > ?2)",
            *(self._workspace_id, checkpoint.number if checkpoint else 2**62),
        )
        return {os.fsdecode(path): Seen(stamp, node) for path, stamp, node in rows}

    def open(
        self,
        job_id: str,
        principal: str,
        last_seq: int,
        survey: Survey,
        updates: Mapping[str, Seen | None],
        now: float,
    ) -> int:
        store, workspace_id = self._store, self._workspace_id
        number = store.insert(
            "checkpoints",
            workspace_id=workspace_id,
            job_id=job_id,
            principal=principal,
            last_seq=last_seq,
            began_ns=survey.began_ns,
            unseen=json.dumps({path: stamp_of(stat) for path, stat in survey.unseen.items()}),
        )
        sql = "UPDATE workspaces SET checkpoint_at = ?, checkpoint_number = ? WHERE id = ?"
        store.write(sql, now, number, workspace_id)
        store.write_many(
            "UPDATE baseline SET died = ? WHERE workspace_id = ? AND path = ? AND died IS NULL",
            ((number, workspace_id, os.fsencode(path)) for path in updates),
        )
        store.write_many(
            "INSERT INTO baseline VALUES (?, ?, ?, NULL, ?, ?, ?)", self._rows(number, updates)
        )
        return number

    def newest_number(self) -> int:
        sql = "SELECT checkpoint_number FROM workspaces WHERE id = ?"
        return int(self._store.rows(sql, self._workspace_id)[0][0])

    def find(self, job_id: str) -> Checkpoint | None:
        row = self._store.row("SELECT * FROM checkpoints WHERE job_id = ?", job_id)
        return None if row is None else _checkpoint(row)

    def open_job_ids(self) -> list[str]:
        sql = "SELECT job_id FROM checkpoints WHERE workspace_id = ? ORDER BY number"
        return [row["job_id"] for row in self._store.rows(sql, self._workspace_id)]

    def close(self, job_id: str) -> None:
        with self._store.transaction(durable=False):
            self._store.write("DELETE FROM checkpoints WHERE job_id = ?", job_id)
            self._store.write(
                "DELETE FROM baseline WHERE workspace_id = ?1 AND died IS NOT NULL AND NOT EXISTS"
                " (SELECT 1 FROM checkpoints"
                "   WHERE workspace_id = ?1 AND number >= born AND number < died)",
                self._workspace_id,
            )

    def sweep(self, older_than: float) -> None:
        """Forget all of it, where no command has started for so long."""
        idle = "workspace_id IN (SELECT id FROM workspaces WHERE id = ? AND checkpoint_at < ?)"
        self._store.write(
            "UPDATE workspaces SET checkpoint_number = 0 WHERE id = ? AND checkpoint_at < ?",
            *(self._workspace_id, older_than),
        )
        for table in ("checkpoints", "baseline"):
            self._store.write(f"DELETE FROM {table} WHERE {idle}", self._workspace_id, older_than)

    def _rows(
        self, number: int, updates: Mapping[str, Seen | None]
    ) -> Iterable[tuple[object, ...]]:
        for path, seen in updates.items():
            if seen:
                content_hash = (node := seen.node) and node.hash
                yield self._workspace_id, os.fsencode(path), number, *seen, content_hash


def _checkpoint(row: Row) -> Checkpoint:
    unseen = json.loads(row["unseen"])
    return Checkpoint(row["number"], row["principal"], row["last_seq"], row["began_ns"], unseen)
