"""The checkpoints that store format 1 left open, for jobs that did not end before the upgrade."""

import json
import os
from collections.abc import Iterator

from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep, Node, node_from_json, same_content
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.history.activities import Cause, Origin
from jujucore.history.journal import ChangesetStatus
from jujucore.history.retention import ranks_of
from jujucore.history.stored import History
from jujucore.ids import new_id
from jujucore.store import Row
from jujucore.tree.areas import Area


def close_checkpoint(fs: WorkspaceFS, history: History, job_id: str) -> str | None:
    """Make a changeset of how the visible files differ from the job's checkpoint, if it has one.

    The caller holds the workspace's lock, and has just recorded the folder.
    """
    store = history.store
    if (checkpoint := store.row("SELECT * FROM open_checkpoints WHERE job_id = ?", job_id)) is None:
        return None
    steps, principal = list(_steps_since(fs, history, checkpoint)), checkpoint["principal"]
    changeset_id = new_id("cs") if steps else None
    with store.transaction(durable=True):
        if changeset_id:
            made = history.journal.add(
                changeset_id,
                Origin(Cause.COMMAND, principal, principal, ""),
                ChangeSource.COMMAND,
                ChangesetStatus.COMMITTED,
                steps,
                is_point=False,
            )
            history.blobs.keep_for_changeset(made.seq, ranks_of(steps))
        store.write("DELETE FROM format_1_checkpoints WHERE job_id = ?", job_id)
        store.write(
            "DELETE FROM format_1_baseline"
            " WHERE workspace_id NOT IN (SELECT workspace_id FROM format_1_checkpoints)"
        )
    return changeset_id


def close_checkpoints_of_ended_jobs(fs: WorkspaceFS, history: History) -> None:
    """A server of format 1 that runs on after the upgrade ends its jobs without recording them."""
    sql = "SELECT job_id FROM open_checkpoints WHERE workspace_id = ? AND has_ended ORDER BY number"
    for (job_id,) in history.store.rows(sql, history.workspace_id):
        close_checkpoint(fs, history, job_id)


def _steps_since(fs: WorkspaceFS, history: History, checkpoint: Row) -> Iterator[FileStep]:
    head = history.head()[0]
    rows = history.store.rows(
        "SELECT path, node FROM format_1_baseline"
        " WHERE workspace_id = ?1 AND born <= ?2 AND (died IS NULL OR died > ?2)",
        *(history.workspace_id, checkpoint["number"]),
    )
    kept = {os.fsdecode(path): node and node_from_json(json.loads(node)) for path, node in rows}
    unseen, meanwhile = (
        json.loads(checkpoint["unseen"]).keys(),
        _left_by_others(history, checkpoint),
    )
    until_ns = checkpoint["ended_by"] * 10**9
    with Cursor(fs) as cursor:
        for path in sorted({*kept, *meanwhile, *head.in_area(Area.FILE)}):
            before, now = meanwhile.get(path, kept.get(path)), head.get(path)
            if path in kept:
                is_known = kept[path] is not None or path in meanwhile
            else:
                is_known = path in meanwhile or not unseen & {path, *paths.parents(path)}
            if not is_known or _is_alike(before, now.node if now else None):
                continue
            stat = cursor.peek(path)
            # What was saved after the job's end is a person's, and no undo of the job may take it.
            is_later = stat and stat.kind is not Kind.DIRECTORY and stat.mtime_ns > until_ns
            if not is_later and (now or not stat):
                yield FileStep(path, before, now and now.node, area=now.area if now else Area.FILE)


def _left_by_others(history: History, checkpoint: Row) -> dict[str, Node | None]:
    """How the changesets that were made since the checkpoint left their paths."""
    left: dict[str, Node | None] = {}
    for record in history.journal.newest_first():
        if record.seq <= checkpoint["last_seq"]:
            break
        if record.source is not ChangeSource.OUTSIDE:
            left = {step.path: step.after for step in history.journal.steps(record)} | left
    return left


def _is_alike(one: Node | None, other: Node | None) -> bool:
    """Format 1 recorded neither a folder's mode nor a new file's."""
    if one is None or other is None:
        return one is other
    if one.is_folder and other.is_folder:
        return True
    return one == other if one.meta and other.meta else same_content(one, other)
