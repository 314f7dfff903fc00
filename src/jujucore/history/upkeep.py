"""Purging and checking the stored copies. The caller holds the lock, and has just recorded."""

from collections.abc import Sequence
from pathlib import Path

from jujucore.edits.steps import hashes_of
from jujucore.history import secret_values
from jujucore.history.recorder import Recorder
from jujucore.history.results import Forgotten, HistoryReport
from jujucore.history.reversals import is_chosen
from jujucore.history.stored import History
from jujucore.messages import some_of


def forget(history: History, root: Path, chosen: Sequence[str]) -> Forgotten:
    head = history.head()[0]
    steps = [step for path in chosen for step in history.journal.all_steps_on(path)]
    nodes = {node for step in steps for node in (step.before, step.after) if node}
    current = hashes_of(map(head.node, head))
    past = {node for node in nodes if node.hash and node.hash not in current}
    hashes = hashes_of(node for node in past if node.is_hashed)
    stored = hashes - history.blobs.missing(hashes)
    with history.store.erasing():
        history.blobs.discard(stored)
    for node in past:
        if node.is_known_by_stat:
            history.large_files.forget(node)
    warnings = []
    if still_there := [path for path in chosen if path in head]:
        warnings.append(
            f"What is in {some_of(still_there)} now stays recorded. To purge that, delete it first."
        )
    if spread := secret_values.purge(history, root, lambda path: is_chosen(path, chosen)):
        warnings.append(
            f"An old secret of {some_of(spread)} is also recorded in another file. New servers"
            " mask it only in the timeline. To purge it, remove it there and forget both files."
        )
    return Forgotten(tuple(sorted({step.path for step in steps})), len(stored), tuple(warnings))


def check(history: History, recorder: Recorder, quota: int) -> HistoryReport:
    head = history.head()[0]
    nodes = {path: node for path in head if (node := head.node(path)) and node.is_hashed}
    bad = {each for each in hashes_of(nodes.values()) if not history.blobs.is_sound(each)}
    damaged = sorted(path for path, node in nodes.items() if node.hash in bad)
    if damaged:
        history.blobs.discard(bad)
        head.distrust(damaged)
        recorder.record(scan=True)
    linked = sorted(head.by_stat - {each.path for each in recorder.unprotected})
    return HistoryReport(
        stored_bytes=history.blobs.size,
        quota_bytes=quota,
        orphan_bytes=sum(size for _, size, _ in history.large_files.orphans()),
        checked=len(nodes),
        repaired=tuple(damaged),
        damaged_past=history.blobs.count_damaged(),
        linked=tuple(linked),
        unprotected=recorder.unprotected,
    )
