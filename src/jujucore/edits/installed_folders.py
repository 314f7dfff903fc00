"""Folders that a tool has installed, such as `node_modules`, which are moved or deleted whole.

Packages bring test keys, `.npmrc` files and repositories, and pnpm and uv hard-link their files to
a cache. All of that is *carried* along with its folder, and no result lists or shows it.
"""

from collections.abc import Iterable
from typing import Final

import attrs

from jujucore.edits.steps import Draft, FileStep
from jujucore.errors import os_errors
from jujucore.fs import paths
from jujucore.fs.cursor import Cursor
from jujucore.fs.git.ignores import CACHES, INSTALLED, is_made_by_a_tool
from jujucore.fs.rules import PathRules

#: A changeset may carry this many paths for each that the limit changesetFiles allows.
CARRIED_PER_FILE: Final = 20
# People keep code of their own in `vendor` too. Composer, Go and Bundler leave one of these there.
_MARKS_OF_VENDORING: Final = ("autoload.php", "modules.txt", "bundle")


class InstalledFolders:
    """Tells which folders' entries are carried. It goes by the disk, not by what a plan adds."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._carries = {paths.ROOT: False}

    def carries(self, folder: str) -> bool:
        """Whether the folder's entries are carried. `pyvenv.cfg` counts from one level down.

        After `python -m venv .` it lies beside a project's own `.env` and `.git`.
        """
        if folder not in self._carries:
            parent, name = paths.split(folder)
            is_named = name in INSTALLED or name in CACHES or self._is_vendored(folder)
            self._carries[folder] = is_named or self.carries(parent) or self._has_marker(parent)
        return self._carries[folder]

    def _is_vendored(self, folder: str) -> bool:
        marks = (paths.join(folder, name) for name in _MARKS_OF_VENDORING)
        return paths.split(folder)[1] == "vendor" and any(map(self._cursor.peek, marks))

    def _has_marker(self, folder: str) -> bool:
        if folder == paths.ROOT or not self._cursor.peek(folder):
            return False
        parent, name = paths.split(folder)
        with os_errors(f"read {folder}"), self._cursor.folder(parent) as above:
            return is_made_by_a_tool(above, name)


def check_rules(rules: PathRules, steps: Iterable[FileStep], *, restores: bool = False) -> None:
    """Refuse steps that today's path rules forbid. Each folder on their way is judged once.

    What `restores` a recorded state may write secrets and git's files too.
    """
    passed = {(paths.ROOT, False), (paths.ROOT, True)}
    if restores:
        passed.add((paths.LINKED_GIT, True))
    for step in steps:
        unjudged, path, carried = [], step.path, step.carried or restores
        while (path, carried) not in passed:
            unjudged.append(path)
            path = paths.split(path)[0]
        for path in reversed(unjudged):
            rules.check_entry(path, carried=carried)
            passed.add((path, carried))


def listed(steps: Iterable[FileStep]) -> tuple[FileStep, ...]:
    """The steps that a result names. Those that a folder carries are left out."""
    return tuple(step for step in steps if not step.carried)


def as_listed(draft: Draft) -> Draft:
    return attrs.evolve(draft, steps=listed(draft.steps))
