"""The history's stored copies, the room that they take, and what they leave out."""

from collections.abc import Iterator
from itertools import groupby

from jujucore.messages import counted, size_in_words, some_of
from jujucore.setup.findings import Health, Result
from jujucore.workspace import Workspace

_MORE_ROOM = "Make room on the disk, or run: juju config set limits.historyBytes BYTES"


def history(ws: Workspace) -> Iterator[Result]:
    if not ws.installation.settings.checkpoints:
        detail = "Only JUJU's own edits are recorded, and no command can be taken back."
        yield Result(Health.WARNING, detail, "Run: juju config unset checkpoints")
        return
    if ws.changes.interrupted():
        return  # Nothing is recorded until it is settled, which the check of recovery says.
    report = ws.timeline.check()
    room = f"{size_in_words(report.stored_bytes)} of {size_in_words(report.quota_bytes)} in use"
    if report.orphan_bytes:
        room += f", and {size_in_words(report.orphan_bytes)} of deleted large files"
    yield Result(
        Health.OK, f"{room}; the copies of {counted(report.checked, 'file')} were read back"
    )
    if report.repaired:
        detail = f"The copies of {some_of(report.repaired)} were damaged, and are now stored again."
        yield Result(Health.WARNING, detail, "Check the disk that holds JUJU's state folder.")
    if report.damaged_past:
        detail = f"Older versions have {counted(report.damaged_past, 'damaged piece')}."
        mend = "Restore the state folder from a backup. A rewind names what it cannot bring back."
        yield Result(Health.FAULT, detail, mend)
    if report.linked:
        detail = (
            f"These files do not fit the history's quota: {some_of(report.linked)}. They can be"
            " restored if deleted, but not if overwritten, unless the file system can clone files."
        )
        yield Result(Health.WARNING, detail, _MORE_ROOM)
    by_reason = sorted(report.unprotected, key=lambda each: each.reason)
    for reason, group in groupby(by_reason, key=lambda each: each.reason):
        detail = f"Not protected: {some_of([each.path for each in group])} ({reason})."
        mend = "Fix that, or list the paths that need no history in neverRecordGlobs."
        yield Result(Health.WARNING, detail, _MORE_ROOM if "room" in reason else mend)
    if globs := ws.installation.settings.never_record_globs:
        yield Result(
            Health.OFF,
            f"These paths are not recorded, because of neverRecordGlobs: {some_of(globs)}.",
        )
