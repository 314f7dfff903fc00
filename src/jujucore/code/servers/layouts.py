"""What a server is told of a project's layout, where it would not work that out by itself."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, Final

import attrs

from jujucore.code.languages.imports import strings, toml
from jujucore.code.languages.python.modules import import_roots
from jujucore.code.servers.known import CLANGD
from jujucore.code.servers.registry import ServerSpec
from jujucore.code.sources import SourceFile
from jujucore.config.documents import table_at
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.paths import ROOT, folder_of, path_from
from jujucore.tree import TreeSnapshot

_MOST_INCLUDE_FOLDERS: Final = 100


def fitted(spec: ServerSpec, fs: WorkspaceFS, snapshot: TreeSnapshot) -> ServerSpec:
    if spec.known is CLANGD:
        return _for_clangd(spec, fs, snapshot)
    if spec.is_built_in and spec.name == "ty" and (roots := _python_roots(fs, snapshot)):
        configuration = {**(spec.options or {})["configuration"], "environment": {"root": roots}}
        return attrs.evolve(spec, options={"configuration": configuration})
    return spec


def _python_roots(fs: WorkspaceFS, snapshot: TreeSnapshot) -> list[str]:
    """Where a workspace's members keep their packages, so that they need not be installed."""
    manifests = {}
    for path in snapshot.ending_in(("pyproject.toml",)):
        source = SourceFile.read_optional(fs, path, limit="manifest_bytes")
        manifests[folder_of(path)] = toml(source.text if source else "")
    members = {
        member
        for folder, manifest in manifests.items()
        for pattern in _member_patterns(manifest)
        for member in manifests
        if fnmatchcase(member, path_from(folder, pattern))
        and not _is_excluded(member, folder, manifest)
    } - {ROOT}
    if not members:
        return []
    # To name any root is to give up those that ty would take.
    roots = [*import_roots(ROOT, manifests.get(ROOT, {})), "python"]
    roots += [
        root for member in sorted(members) for root in import_roots(member, manifests[member])
    ]
    return [
        str(fs.root / root)
        for root in dict.fromkeys(roots)
        if root == ROOT
        or (snapshot.files_in(root) and paths.join(root, "__init__.py") not in snapshot.stats)
    ]


def _member_patterns(manifest: Any) -> Iterator[str]:
    """The members of a uv workspace, and the path dependencies of uv and Poetry."""
    yield from strings(table_at(manifest, "tool", "uv", "workspace").get("members"))
    for keys in (("uv", "sources"), ("poetry", "dependencies")):
        for source in table_at(manifest, "tool", *keys).values():
            yield from strings(table_at(source).get("path"))


def _is_excluded(member: str, folder: str, manifest: Any) -> bool:
    patterns = strings(table_at(manifest, "tool", "uv", "workspace").get("exclude"))
    return any(fnmatchcase(member, path_from(folder, each)) for each in patterns)


def _for_clangd(spec: ServerSpec, fs: WorkspaceFS, snapshot: TreeSnapshot) -> ServerSpec:
    """Point it at the build's flags. Without any, it gets the usual folders of headers."""
    if snapshot.ending_in(("compile_commands.json", "compile_flags.txt", ".clangd")):
        return spec
    ignored = sorted(path for path, _ in snapshot.ignored if "/" not in path)
    for folder in (ROOT, "build", *ignored):
        if fs.peek(paths.join(folder, "compile_commands.json")):
            return attrs.evolve(spec, options={"compilationDatabasePath": str(fs.root / folder)})
    above = paths.all_parents(snapshot.ending_in((".h", ".hh", ".hpp", ".hxx")))
    named = sorted(each for each in above if paths.split(each)[1] in ("include", "inc", "src"))
    folders = dict.fromkeys([*named, ROOT, *map(folder_of, named)])
    # They come after the system's, so that a `time.h` of the project's hides nothing.
    flags = [f"-idirafter{fs.root / each}" for each in folders][:_MOST_INCLUDE_FOLDERS]
    return attrs.evolve(spec, options={"fallbackFlags": flags}, guesses_flags=True)
