"""Which files a change can have given new problems, so that no others need checking."""

import re
from collections.abc import Iterable
from typing import Final

from jujucore.code.baseline import Baseline
from jujucore.code.graph import Graph
from jujucore.code.languages.imports import Import, Miss
from jujucore.fs.paths import all_parents, join, path_from, split

# In the other languages a file sees its neighbours without importing them.
_BY_IMPORTS_ALONE: Final = ("python", "javascript")
_EXPORT: Final = re.compile(r"^\s*(?:import|export)\b|\bexports\b|\brequire\(", re.MULTILINE)
_AMBIENT: Final = re.compile(r"\bdeclare\s+(?:global|module)\b|\bexport\s+as\s+namespace\b")
_SCRIPT: Final = re.compile(r"\.[cm]?[jt]sx?$")


def within_reach(graph: Graph, baseline: Baseline, paths: Iterable[str]) -> list[str]:
    """The paths, less those that surely import nothing which has changed, directly or not."""
    indexed = graph.catalogue.files
    texts = (each for path in baseline.changed for each in baseline.versions(path))
    if graph.catalogue.pending or any(_is_global(each.path, each.text) for each in texts):
        return list(paths)
    # An import of a file that has gone leads nowhere now, or to the package that held it.
    gone = {word for path in baseline.gone for word in _names_of(path)}
    waiting = [*baseline.changed, *graph.catalogue.skipped]
    for (_, miss), sites in graph.misses.items():
        waiting += (path for path, _ in sites if miss is Miss.UNRESOLVED)
    places = {_stem(path) for path in baseline.gone} | all_parents(baseline.gone)
    for path, each in indexed.items() if gone else ():
        if any(_may_name(path, written, gone, places) for written in each.outline.imports):
            waiting.append(path)
    reached, followed = set(waiting), set[frozenset[str]]()
    while waiting:
        new = {site.path for site in graph.importers(waiting.pop(), followed)} - reached
        reached |= new
        waiting += new
    return [
        path
        for path in paths
        if path in reached
        or path not in indexed
        or indexed[path].language.family not in _BY_IMPORTS_ALONE
    ]


def _may_name(importer: str, written: Import, words: set[str], places: set[str]) -> bool:
    """Whether an import may mean a gone file. A path tells it from a namesake, as in `dist/`."""
    target = written.target or ""
    if target.startswith(("./", "../")):
        path = path_from(split(importer)[0], target)
        return path in places or _stem(path) in places
    return not words.isdisjoint(_words(" ".join([target, *written.names])))


def _stem(path: str) -> str:
    folder, name = split(path)
    return join(folder, name.partition(".")[0])


def _is_global(path: str, text: str) -> bool:
    """Whether a script declares names that other files see without importing it."""
    return bool(_SCRIPT.search(path) and (_AMBIENT.search(text) or not _EXPORT.search(text)))


def _names_of(path: str) -> list[str]:
    """The words by which an import may name a file: its own, and for an index its folder's."""
    folder, name = split(path)
    is_index = name.startswith(("index.", "__init__."))
    return _words(name)[:1] + (_words(folder)[-1:] if is_index else [])


def _words(text: str) -> list[str]:
    return re.findall(r"[\w-]+", text)
