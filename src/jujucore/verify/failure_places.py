"""From the path that a runner printed to the project's file, in whichever member it lies."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import Final

import attrs

from jujucore.fs import paths
from jujucore.project.go import module_name
from jujucore.verify.layout import ProjectLayout
from jujucore.verify.records import Started
from jujucore.verify.reports import Fault

# Where output has no prefixes, npm, pnpm, Yarn and Nx print such a line before each member's.
_HEADING: Final = re.compile(r"^> (?:nx run )?(@?[^\s@:]++)", re.MULTILINE)
_MOST_READ: Final = 50
_MOST_WORDS: Final = 30


@attrs.frozen(slots=False)
class FailurePlaces:
    _root: str
    _files: Collection[str]
    _read: Callable[[str], bytes | None]

    def of(self, task: Started, fault: Fault, output: str) -> tuple[str | None, int | None]:
        """The first of its places that lies in the project. An ambiguous path gives none."""
        for named, line in fault.places:
            found = self._candidates(task, named, fault.member)
            if len(found) > 1:
                found = self._under_heading(named, line, output) or self._holding(found, fault.name)
            if len(found) == 1:
                return found[0], line
        return None, None

    def file(self, task: Started, named: str) -> str | None:
        found = self._candidates(task, named, None)
        return found[0] if len(found) == 1 else None

    def _candidates(self, task: Started, named: str, member: str | None) -> list[str]:
        return (
            self._from(list(self._folders_of(task, member)), named)
            or self._from(task.folders, named)
            or self._from([task.cwd], named)
            # Go and Java name a file by its package, which is the end of its path.
            or [
                path
                for path in self._by_name.get(posixpath.basename(named), ())
                if path.endswith(f"/{named.removeprefix('./')}") and paths.is_within(path, task.cwd)
            ]
            # Cargo names a member's file from the top of its workspace.
            or self._from(list(paths.parents(task.cwd)) if "/" in named else [], named)[:1]
        )

    def _from(self, folders: Sequence[str], named: str) -> list[str]:
        inside = (paths.path_from(self._root, folder, named) for folder in folders)
        found = dict.fromkeys(path.removeprefix(f"{self._root}/") for path in inside)
        return [path for path in found if path in self._files]

    def _folders_of(self, task: Started, member: str | None) -> Iterator[str]:
        if member is None:
            return
        # A Go package's name goes on from its module's, as its folder does.
        for name in (member, *paths.parents(member)):
            if name in self._packages:
                yield from (folder + member[len(name) :] for folder in self._packages[name])
                return
        # pnpm gives the folder, and shortens a long one.
        end = f"/{member.removeprefix('.../')}"
        yield from (folder for folder in task.folders if folder.endswith(end))
        yield paths.path_from(task.cwd, member)

    def _under_heading(self, named: str, line: int | None, output: str) -> list[str]:
        before, place, _ = output.partition(f"{named}:{line}")
        members = [name for name in _HEADING.findall(before) if name in self._packages]
        return self._from(self._packages[members[-1]], named) if place and members else []

    def _holding(self, files: list[str], test: str) -> list[str]:
        """The files in which the test's own name stands."""
        texts = {path: self._read(path) or b"" for path in files if len(files) <= _MOST_READ}
        # The names of its groups come first, and stand elsewhere in the file.
        words = test.encode(errors="replace").split()[-_MOST_WORDS:]
        names = (b" ".join(words[start:]) for start in range(len(words)))
        holders = ([path for path, text in texts.items() if name in text] for name in names)
        return next(filter(None, holders), [])

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        """The folders of the npm packages and Go modules, by their names."""
        layout, found = ProjectLayout(self._files, {}, self._read), dict[str, list[str]]()
        for folder in layout.folders_with("package.json"):
            found.setdefault(str(layout.document(folder, "package.json").get("name")), []).append(
                folder
            )
        for folder in layout.folders_with("go.mod"):
            name = module_name(self._read(paths.join(folder, "go.mod")) or b"")
            found.setdefault(str(name), []).append(folder)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self._files:
            by_name.setdefault(posixpath.basename(path), []).append(path)
        return by_name
