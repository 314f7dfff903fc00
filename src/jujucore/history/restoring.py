"""Steps that bring paths from how they are now to how they once were, or were meant to be."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

import attrs

from jujucore.edits.on_disk import names_in
from jujucore.edits.steps import FileStep, Node, same_content
from jujucore.fs import Kind, WorkspaceFS, paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.paths import ROOT

#: The mode of a folder that is made again, until it gets its own.
UNFINISHED_FOLDER: Final = 0o700


@attrs.frozen
class Restoration:
    steps: tuple[FileStep, ...]
    #: Folders that were to go, but now hold something else.
    kept_folders: list[str]
    #: Paths that cannot be restored without removing something else.
    blocked: list[str]


def inverse(steps: Sequence[FileStep]) -> list[FileStep]:
    moved_to = {step.moved_from: step.path for step in steps if step.moved_from}
    return [
        attrs.evolve(step, before=step.after, after=step.before, moved_from=moved_to.get(step.path))
        for step in steps
    ]


def restore(
    fs: WorkspaceFS, goals: Sequence[FileStep], now: Mapping[str, Node | None]
) -> Restoration:
    """Lead each path from `now` to its step's `after`, with missing folders made on the way."""
    steps: dict[str, FileStep] = {}
    kept: list[str] = []
    blocked: list[str] = []
    with Cursor(fs) as cursor:
        for goal in sorted(goals, key=lambda step: step.path, reverse=True):
            step = attrs.evolve(goal, before=now[goal.path])
            if _is_done(step) and not _sets_folders_mode(goal, step.before):
                continue
            removes_folder = step.before and step.before.is_folder and step.removes
            if removes_folder and not _is_emptied(cursor, step.path, steps):
                (blocked if step.after else kept).append(step.path)
            else:
                steps[step.path] = step
        for step in sorted(steps.values(), key=lambda step: step.path):
            if step.after and not _make_way(cursor, step.path, steps):
                blocked.append(steps.pop(step.path).path)
    ordered = tuple(steps[path] for path in sorted(steps))
    return Restoration(ordered, sorted(kept), sorted(blocked))


def restore_around(
    fs: WorkspaceFS,
    goals: Sequence[FileStep],
    now: Mapping[str, Node | None],
    due: Iterable[FileStep],
    missed: Sequence[str],
) -> Sequence[FileStep]:
    """Plan the steps to the `due` goals, leaving out `missed` paths and what is blocked.

    A file that cannot get to its new place stays in its old one, or goes back there.
    """
    by_path, wanted = {goal.path: goal for goal in goals}, {goal.path: goal for goal in due}

    def give_up(path: str) -> None:
        dropped = wanted.pop(path, None)
        if not (source := by_path.get(by_path[path].moved_from or "")):
            return
        if source.path in wanted:
            give_up(source.path)
        if dropped and dropped.moved_from and now[source.path] is None:
            wanted[source.path] = FileStep(source.path, None, source.before)
            for parent in paths.parents(source.path):
                if parent in wanted and wanted[parent].removes:
                    give_up(parent)

    while True:
        for path in missed:
            give_up(path)
        restoration = restore(fs, list(wanted.values()), now)
        if not (missed := restoration.blocked):
            return restoration.steps


def is_as_left(step: FileStep, current: Node | None) -> bool:
    """Whether the path is as a changeset left it, given the step that takes that back."""
    left, wanted = step.before, step.after
    if not same_content(current, left):
        # Whether a folder is there matters to nobody's work.
        return all(node is None or node.is_folder for node in (current, left, wanted))
    if current and left and wanted and current.meta and left.meta and wanted.meta:
        return left.meta.mode in (wanted.meta.mode, current.meta.mode)
    return True


def with_current_meta(goals: Sequence[FileStep], now: Mapping[str, Node | None]) -> list[FileStep]:
    """Keep today's metadata for each file whose metadata the changeset left alone."""
    by_path, adjusted = {goal.path: goal for goal in goals}, []
    for goal in goals:
        holder = by_path.get(goal.moved_from or "", goal)
        left, wanted, current = holder.before, goal.after, now[holder.path]
        if left and wanted and current and left.kind is wanted.kind and same_content(current, left):
            is_kept = left.meta == wanted.meta and not is_unfinished(current, left)
            wanted = attrs.evolve(wanted, meta=current.meta) if is_kept else wanted
        adjusted.append(attrs.evolve(goal, after=wanted))
    return adjusted


def is_unfinished(now: Node | None, wanted: Node | None) -> bool:
    """Whether this is a folder that was being made again, and has not got its metadata yet."""
    if not (now and now.is_folder and now.meta and wanted and wanted.is_folder and wanted.meta):
        return False
    return now.meta != wanted.meta and now.meta.mode & 0o777 == UNFINISHED_FOLDER


def _sets_folders_mode(goal: FileStep, now: Node | None) -> bool:
    nodes = (goal.before, goal.after, now)
    modes = [node.meta.mode for node in nodes if node and node.is_folder and node.meta]
    return len(modes) == len(nodes) and modes[0] != modes[1] != modes[2]


def _is_done(step: FileStep) -> bool:
    if not same_content(step.before, step.after):
        return False
    if step.before is None or step.after is None:
        return True
    if step.after.is_folder:
        return not is_unfinished(step.before, step.after)
    return step.after.meta in (None, step.before.meta)


def _is_emptied(fs: Cursor, folder: str, steps: Mapping[str, FileStep]) -> bool:
    return all(path in steps and steps[path].after is None for path in names_in(fs, folder))


def _make_way(fs: Cursor, path: str, steps: dict[str, FileStep]) -> bool:
    """Add steps for the missing folders above a path. False if something else is in their place."""
    if steps[path].adds and _is_held(fs, path, steps):
        return False
    missing = []
    for parent in paths.parents(path):
        if parent in steps:
            after = steps[parent].after
            is_folder = after is not None and after.is_folder
        elif parent != ROOT and (stat := fs.peek(parent)) is None:
            if _is_held(fs, parent, steps):
                return False
            missing.append(parent)
            continue
        else:
            is_folder = parent == ROOT or (stat is not None and stat.kind is Kind.DIRECTORY)
        if is_folder:
            folder, carried = Node(Kind.DIRECTORY), steps[path].carried
            steps.update(
                {
                    each: FileStep(each, None, folder, carried=carried, area=steps[path].area)
                    for each in missing
                }
            )
        return is_folder
    return True


def _is_held(fs: Cursor, path: str, steps: Mapping[str, FileStep]) -> bool:
    """Whether something that stays has this path, in another letter case."""
    holder = fs.holder_of(path)
    return holder is not None and not (holder in steps and steps[holder].removes)


def under(folded_names: set[str], candidates: Iterable[str]) -> set[str]:
    """Those of the paths that a disk which ignores case takes for one of the names, or below it."""
    known = {paths.ROOT: False} | dict.fromkeys(folded_names, True)
    found = set()
    for path in candidates:
        unknown, folded = [], paths.folded_path(path)
        while folded not in known:
            unknown.append(folded)
            folded = paths.split(folded)[0]
        known.update(dict.fromkeys(unknown, known[folded]))
        if known[folded]:
            found.add(path)
    return found
