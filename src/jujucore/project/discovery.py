"""Finding the manifests and tasks of the root and of a monorepo's sub-projects."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final

import attrs

from jujucore.config import HINTS_FILE
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.paths import ROOT
from jujucore.messages import clipped, did_you_mean, miswritten, near_names
from jujucore.project.manifests import Dependencies, ProjectFolder, ProjectManifest, Task
from jujucore.project.python_tests import (
    PYTHON_PROJECT,
    REQUIREMENTS,
    is_python_project,
    python_environment,
    python_tests,
)
from jujucore.project.recipes import READERS, READERS_BY_SUFFIX
from jujucore.tree import Tree

_DEEPEST: Final = 4
_MOST_SUB_PROJECTS: Final = 100
_MOST_AT_ANY_DEPTH: Final = 2000
_MANIFEST_NAMES: Final = frozenset({*READERS, *PYTHON_PROJECT, *REQUIREMENTS})
_SUFFIXES: Final = tuple(READERS_BY_SUFFIX)
_MOST_NAMED_AS_MISSING: Final = 5
_EXACTLY_NAMED: Final = (HINTS_FILE, "package.json", "pyproject.toml", "tsconfig.json")


@attrs.define
class Discovered:
    manifests: list[ProjectManifest] = attrs.Factory(list)
    tasks: dict[str, Task] = attrs.Factory(dict)
    warnings: list[str] = attrs.Factory(list)
    #: The folders whose tasks may be missing, each with a sentence that says why.
    unread: dict[str, str] = attrs.Factory(dict)
    #: By their paths.
    dependencies: dict[str, Dependencies] = attrs.Factory(dict)


def discover(
    fs: WorkspaceFS, tree: Tree, files: Sequence[str], *, any_depth: bool = False
) -> Discovered:
    """Read every project's manifests, the root's first. `files` are visible files and links."""
    holders: dict[str, list[str]] = {}
    for folder, name in map(paths.split, files):
        if name in _MANIFEST_NAMES or name.endswith(_SUFFIXES):
            holders.setdefault(folder, []).append(name)
    shallow = (
        folder for folder in holders.keys() - {ROOT} if any_depth or folder.count("/") < _DEEPEST
    )
    folders, found = sorted(shallow, key=lambda folder: (folder.count("/"), folder)), Discovered()
    most = _MOST_AT_ANY_DEPTH if any_depth else _MOST_SUB_PROJECTS
    for folder in [ROOT, *folders[:most]]:
        _read(ProjectFolder(fs, tree, folder), holders.get(folder, ()), found)
    missing = [each.advice for each in found.dependencies.values() if not each.is_installed]
    found.warnings += missing[:_MOST_NAMED_AS_MISSING]
    at_root = [path for path in files if "/" not in path]
    for name in _EXACTLY_NAMED:
        if twin := miswritten(name, at_root):
            found.warnings.append(f"{twin!a} is not read, as its name is not {name}.")
    if len(folders) > most:
        found.warnings.append(f"Only {most} of {len(folders)} sub-projects were read.")
        found.unread |= dict.fromkeys(folders[most:], found.warnings[-1])
    return found


def find_task(fs: WorkspaceFS, tree: Tree, task_id: str) -> Task:
    """Find a task by its id, in which a script's name and a folder's may both hold an `@`."""
    found = Discovered()
    ends = (task_id[at + 1 :] for at, c in enumerate(task_id[:300]) if c == "@")
    for folder in (ROOT, *ends):
        with suppress(JujuError):
            if (located := fs.locate(folder)).is_folder:
                place = ProjectFolder(fs, tree, located.path)
                names = place.matching("*") if task_id.startswith("dotnet:") else ()
                _read(place, names, found, is_named=True)
        if task := found.tasks.get(task_id):
            return task
    near = did_you_mean(near_names(task_id, found.tasks))
    raise JujuError(
        ErrorCode.NOT_FOUND,
        " ".join([f"There is no task {clipped(task_id)}.{near}", *found.warnings]),
        recovery="project_overview lists the tasks, as does `juju call project_overview`.",
    )


def _read(
    place: ProjectFolder, names: Sequence[str], into: Discovered, *, is_named: bool = False
) -> None:
    """Read one folder's manifests. Those that are known by a suffix must be among `names`."""
    found: list[ProjectManifest | Task | Dependencies | str] = []
    if place.folder == ROOT:
        own = place.fs.narrowing.hints.tasks
        found += (place.task(f"project:{name}", command) for name, command in own.items())
    if place.folder == ROOT or is_python_project(place):
        found += (*python_tests(place, is_named=is_named), *python_environment(place))
    by_suffix = {
        name: read
        for suffix, read in READERS_BY_SUFFIX.items()
        for name in sorted(names)
        if name.endswith(suffix)
    }
    for name, read in {**READERS, **by_suffix}.items():
        if place.has(name):
            try:
                found += list(read(place, name, place.read(name)))
            except ValueError as error:
                into.warnings.append(f"{place.path(name)} could not be understood: {error}.")
                into.unread[place.folder] = into.warnings[-1]
    for each in found:
        if isinstance(each, ProjectManifest):
            into.manifests.append(each)
        elif isinstance(each, Dependencies):
            into.dependencies.setdefault(each.path, each)
        elif isinstance(each, str):
            into.warnings.append(each)
        else:
            into.tasks.setdefault(each.task_id, each)
