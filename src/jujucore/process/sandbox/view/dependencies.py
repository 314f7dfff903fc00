"""The packages outside the root that the project depends on by path.

A client can edit the manifests that name them. So a name counts only if it leads to a package, and
never to a folder that holds the root's neighbours or a program's data.
"""

import os
import tarfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import escape, glob, has_magic, iglob
from itertools import islice
from pathlib import Path
from typing import Final

from jujucore.errors import JujuError
from jujucore.fs.globs import Glob
from jujucore.fs.stat_cache import cached_by_stat
from jujucore.process.sandbox.symlinks import Resolved, folders_above, is_within, resolve
from jujucore.process.sandbox.view.manifests import MANIFESTS, named_by, named_by_editable_install
from jujucore.process.sandbox.view.toolchains import is_virtual_environment
from jujucore.process.sandbox.view.visibility import Visibility

MOST_DEPENDENCIES: Final = 200
_MOST_NAMES: Final = 20_000

# fmt: off
_MARKS_OF_A_PACKAGE: Final = (
    "package.json", "Cargo.toml", "pyproject.toml", "setup.py", "go.mod", "composer.json",
    "Gemfile", "pubspec.yaml",
)
# fmt: on
# An editable install names a package's sources, such as `src/shop`, and not its folder.
_DEEPEST_SOURCES: Final = 3


def path_dependencies(
    visibility: Visibility, manifests: Iterable[str], venvs: Iterable[str]
) -> list[Resolved]:
    """Find the folders that these manifests and environments depend on, directly or not."""
    names = deque(name for manifest in manifests for name in _names_in(manifest, visibility.root))
    names += (name for venv in venvs for name in _editable_installs(venv))
    tried, found = set[str](), list[Resolved]()
    while names and len(found) < MOST_DEPENDENCIES and len(tried) < _MOST_NAMES:
        if (name := names.popleft()) in tried:
            continue
        tried.add(name)
        place = resolve(name)
        if place is None or is_within(place.real, visibility.root):
            continue
        if not (_may_depend_on(visibility, place.real) and _is_dependency(place.real)):
            continue
        # A member takes its settings and its own dependencies from its workspace.
        whole = workspace_around(visibility, place.real)
        shown = place.to(whole) if whole and _may_depend_on(visibility, whole) else place
        if shown not in found:
            found.append(shown)
        for folder in {place.real, shown.real}:
            names += (each for path in manifests_in(folder) for each in _names_in(path, folder))
    return found


def workspace_around(visibility: Visibility, folder: str) -> str | None:
    """The nearest folder above this one whose manifest counts it among its members."""
    for above in folders_above(folder):
        if visibility.is_off_limits(above):
            break
        members = (each for path in manifests_in(above) for each in named_by(path).members)
        inside = os.path.relpath(folder, above)
        with suppress(JujuError):
            if (patterns := tuple(members)) and Glob(*patterns).matches(inside):
                return above
    return None


def manifests_in(folder: str) -> list[str]:
    return [path for name in MANIFESTS if os.path.isfile(path := f"{folder}/{name}")]


def is_package(folder: str) -> bool:
    return any(os.path.isfile(f"{folder}/{name}") for name in _MARKS_OF_A_PACKAGE)


def _may_depend_on(visibility: Visibility, path: str) -> bool:
    return visibility.may_show(path) and not visibility.is_among_programs_data(path)


def _is_dependency(path: str) -> bool:
    if os.path.isfile(path):
        return path.endswith(".whl") or (path.endswith(".tgz") and _is_packed_by_npm(path))
    return is_package(path) or is_virtual_environment(path)


@cached_by_stat
def _is_packed_by_npm(path: str) -> bool:
    with suppress(OSError, EOFError, tarfile.TarError), tarfile.open(path, "r|gz") as archive:
        first = archive.next()
        return first is not None and first.name.startswith("package/")
    return False


def _names_in(manifest: str, top: str) -> Iterator[str]:
    folder, named = os.path.dirname(manifest), named_by(manifest)
    # pip takes a requirement's path from where it is run, which is not always the file's folder.
    bases = {folder} if Path(manifest).name in MANIFESTS else {folder, os.path.dirname(folder), top}
    for path in named.dependencies:
        yield from (path if path[:1] == "~" else os.path.join(base, path) for base in bases)
    for pattern in named.members:
        leads_out = not is_within(os.path.normpath(os.path.join(folder, pattern)), top)
        # With more wildcards than two, a pattern could search the whole disk.
        if leads_out and sum(map(has_magic, pattern.split("/"))) <= 2:
            yield from islice(iglob(os.path.join(escape(folder), pattern)), MOST_DEPENDENCIES)


def _editable_installs(venv: str) -> Iterator[str]:
    for packages in _package_folders(f"{venv}/lib"):
        for file in _editable_files(packages):
            for sources in named_by_editable_install(file):
                holders = islice([sources, *folders_above(sources)], _DEEPEST_SOURCES + 1)
                yield from islice(filter(_is_dependency, holders), 1)


@cached_by_stat
def _package_folders(lib: str) -> list[str]:
    return glob(f"{escape(lib)}/*/site-packages")


@cached_by_stat
def _editable_files(packages: str) -> list[str]:
    patterns = ("*.pth", "*.egg-link", "__editable__*.py")
    return [path for pattern in patterns for path in glob(f"{escape(packages)}/{pattern}")]
