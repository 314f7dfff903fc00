"""What a draft does, apart from the lines that it leaves alone."""

from typing import NamedTuple

from jujucore.edits.installed_folders import listed
from jujucore.edits.steps import Draft, FileStep, step_to_json
from jujucore.fs import Kind
from jujucore.ids import digest_of
from jujucore.messages import counted, size_in_words, some_of
from jujucore.policy.staleness import Basis
from jujucore.text.diffs import differences
from jujucore.text.lines import lines_of


class Effect(NamedTuple):
    #: It stays the same when another edit changes other lines of the same files.
    digest: str
    bases: list[Basis]
    #: The action, the paths and the size, in one line.
    summary: str


def effect_of(draft: Draft) -> Effect:
    parts: list[object] = []
    bases, added, removed = [], 0, 0
    for step in draft.steps:
        if (sides := _lines_of_both(draft, step)) is None:
            parts.append(step_to_json(step))
            continue
        old, new = sides
        hunks, needed = [], []
        for each in differences(old, new):
            gone, come = old[each.old_start : each.old_end], new[each.new_start : each.new_end]
            # Lines that are only added have their place by the line above them.
            needed += (place := gone or old[max(each.old_start - 1, 0) : each.old_start])
            hunks.append([place, gone, come])
            added, removed = added + len(come), removed + len(gone)
        assert step.before
        assert step.after
        parts.append([step.path, step.before.is_executable, step.after.is_executable, hunks])
        bases.append(
            Basis.of(step.path, step.before.size, [line.encode("latin-1") for line in needed])
        )
    return Effect(digest_of(parts), bases, _summary(draft, len(bases), added, removed))


def _lines_of_both(draft: Draft, step: FileStep) -> tuple[list[str], list[str]] | None:
    """The old and the new lines of a file that is changed in place."""
    nodes = [node for node in (step.before, step.after) if node and node.kind is Kind.FILE]
    contents = [draft.contents[node.hash] for node in nodes if node.hash in draft.contents]
    if len(contents) < 2 or step.moved_from:
        return None
    old, new = (lines_of(content.decode("latin-1")) for content in contents)
    return old, new


def _summary(draft: Draft, edited: int, added: int, removed: int) -> str:
    steps = listed(draft.steps)
    files = [s for s in steps if any(n and not n.is_folder for n in (s.before, s.after))] or steps
    verbs = {"create" if not s.before else "change" if s.after else "delete" for s in files}
    verb = verbs.pop() if len(verbs) == 1 else "change"
    names = [step.path for step in files]
    moved = [step for step in files if step.moved_from]
    if moved and {end for step in moved for end in (step.path, step.moved_from)} >= {*names}:
        verb, files, names = "move", moved, [f"{s.moved_from} to {s.path}" for s in moved]
    size = size_in_words(sum(node.size for s in files if (node := s.after or s.before)))
    size = f"+{added:,} -{removed:,} lines" if edited == len(files) else size
    if len(files) > 1:
        size = f"{counted(len(files), 'path')}, {size}"
    return f"{verb} {some_of(names, 2)} ({size})"
