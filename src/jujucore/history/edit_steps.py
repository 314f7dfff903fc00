"""Fitting an edit's steps to the timeline, so that they lead on from the newest point."""

from collections.abc import Iterator, Sequence

import attrs

from jujucore.edits import Draft
from jujucore.edits.on_disk import whatever_at
from jujucore.edits.steps import FileStep, hashes_of
from jujucore.fs import WorkspaceFS
from jujucore.fs.cursor import Cursor
from jujucore.history.head import Head
from jujucore.history.stored import History
from jujucore.tree.areas import Area, Areas


def as_recorded(fs: WorkspaceFS, history: History, head: Head | None, draft: Draft) -> Draft:
    """`head` is None where there is no timeline."""
    steps = list(_with_areas(fs, head, draft.steps))
    if head and any(step.path in head.by_stat for step in steps):
        steps = _with_links(fs, history, head, steps)
    return attrs.evolve(draft, steps=tuple(steps))


def _with_areas(
    fs: WorkspaceFS, head: Head | None, steps: Sequence[FileStep]
) -> Iterator[FileStep]:
    with Areas(fs) as areas:
        for step in steps:
            if entry := head.get(step.path) if head else None:
                area = entry.area
            elif step.carried:
                area = Area.IGNORED
            else:
                area = areas.of(step.path, is_folder=bool(step.after and step.after.is_folder))
            yield step if area is Area.FILE else attrs.evolve(step, area=area)


def _with_links(
    fs: WorkspaceFS, history: History, head: Head, steps: Sequence[FileStep]
) -> list[FileStep]:
    """Name each old file past the quota by its link, as a copy of it would be pruned at once.

    An edit writes a new file, so the link keeps the old content.
    """
    before = {step.path: step.before for step in steps}
    moved = {
        s.path: s.moved_from for s in steps if s.moved_from and s.after == before.get(s.moved_from)
    }
    needed, links = hashes_of(step.after for step in steps if step.path not in moved), {}
    with Cursor(fs) as cursor:
        for path, read in before.items():
            linked = head.node(path) if path in head.by_stat else None
            if not (read and linked and history.has(linked)) or read.hash in needed:
                continue
            # The writer will trust the stat, so a save since the edit read the file must show now.
            if whatever_at(cursor, path) == read:
                links[path] = linked
    return [
        attrs.evolve(
            step,
            before=links.get(step.path, step.before),
            after=links.get(moved.get(step.path, ""), step.after),
        )
        for step in steps
    ]
