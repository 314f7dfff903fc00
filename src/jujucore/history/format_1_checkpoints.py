"""The checkpoints that store format 1 left open, for jobs that were cut off before the upgrade."""

import json
import os

from jujucore.edits import ChangeSource
from jujucore.edits.steps import FileStep, hashes_of, node_from_json, same_content
from jujucore.history.activities import Cause, Origin
from jujucore.history.journal import ChangesetStatus
from jujucore.history.stored import History
from jujucore.ids import new_id
from jujucore.tree.areas import Area


def close_checkpoint(history: History, job_id: str) -> str | None:
    """Make a changeset of how the visible files differ from the job's checkpoint, if it has one.

    The caller holds the workspace's lock, and has just recorded the folder.
    """
    store, journal, head = history.store, history.journal, history.head()[0]
    if (checkpoint := store.row("SELECT * FROM checkpoints WHERE job_id = ?", job_id)) is None:
        return None
    workspace_id, principal = checkpoint["workspace_id"], checkpoint["principal"]
    rows = store.rows(
        "SELECT path, node FROM baseline"
        " WHERE workspace_id = ?1 AND born <= ?2 AND (died IS NULL OR died > ?2)",
        *(workspace_id, checkpoint["number"]),
    )
    kept = {os.fsdecode(path): node and node_from_json(json.loads(node)) for path, node in rows}
    left_out = {
        *json.loads(checkpoint["unseen"]),
        *journal.paths_changed_after(checkpoint["last_seq"]),
    }
    steps = []
    for path in sorted({*kept, *head.in_area(Area.FILE)} - left_out):
        before, now = kept.get(path), head.get(path)
        was_kept = before is not None or path not in kept
        if was_kept and not same_content(before, now.node if now else None):
            steps.append(
                FileStep(path, before, now and now.node, area=now.area if now else Area.FILE)
            )
    changeset_id = new_id("cs") if steps else None
    with store.transaction(durable=True):
        if changeset_id:
            origin, status = (
                Origin(Cause.COMMAND, principal, principal, ""),
                ChangesetStatus.COMMITTED,
            )
            made = journal.add(
                changeset_id, origin, ChangeSource.COMMAND, status, steps, is_point=False
            )
            history.blobs.old.keep_for_changeset(made.seq, hashes_of(step.before for step in steps))
        store.write("DELETE FROM checkpoints WHERE job_id = ?", job_id)
        store.write(
            "DELETE FROM baseline WHERE workspace_id NOT IN (SELECT workspace_id FROM checkpoints)"
        )
    return changeset_id
