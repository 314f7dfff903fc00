"""Which steps of a restore give way to other programs.

If another program changes a path during a pass, the pass fails and is taken back. That cannot work
beside a dev server, which builds on each file as soon as it is there. So a restore can name
skippable paths. They are written after all that can still fail, and one that has changed is left.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Final

from jujucore.edits.steps import FileStep
from jujucore.errors import ErrorCode, JujuError
from jujucore.history.swapping import IfOpen

_GONE: Final = ("ENOENT", "ENOTDIR")


def skippable_among(
    steps: Sequence[FileStep], may_skip: Callable[[FileStep], bool]
) -> frozenset[str]:
    """These steps' paths, with the folders to remove, since a skipped file may hold one up."""
    found = frozenset(step.path for step in steps if may_skip(step))
    folders = (s.path for s in steps if s.before and s.before.is_folder and not s.after)
    return found and found.union(folders)


class Skipping:
    def __init__(self, skippable: Collection[str] = (), held_open: Collection[str] = ()) -> None:
        """`held_open` has the paths that a program had open for writing when they were planned."""
        self.skippable = set(skippable)
        self.skipped: set[str] = set()
        self.held_open = self.skippable.intersection(held_open)

    def allows(self, step: FileStep) -> bool:
        return step.path in self.skippable

    def if_open(self, step: FileStep) -> IfOpen:
        if not self.allows(step):
            return IfOpen.WAIT
        # The plan has told the owner to restart a program that it knew of, but no other.
        return IfOpen.REPLACE if step.path in self.held_open else IfOpen.LEAVE

    @contextmanager
    def attempt(self, *steps: FileStep) -> Iterator[None]:
        """Go on without these steps if another program's work stops the block, and they may."""
        try:
            yield
        except JujuError as error:
            is_others = error.code is ErrorCode.FILE_CHANGED or error.detail.get("errno") in _GONE
            if not (is_others and all(map(self.allows, steps))):
                raise
            self.skipped.update(step.path for step in steps)
