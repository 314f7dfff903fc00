"""What a change to some files may affect: their importers, and those files' importers."""

from collections.abc import Iterator, Sequence
from typing import Final

import attrs

from jujucore.code.categories import is_test
from jujucore.code.graph import Graph
from jujucore.code.languages import language_of
from jujucore.code.languages.imports import Miss
from jujucore.messages import clipped, counted, some_of
from jujucore.wire import Warnings

_MOST_CAVEATS: Final = 5


@attrs.frozen
class Dependent:
    path: str
    distance: int
    #: The file that it imports, one step nearer to the change.
    via: str
    #: The line of that import.
    line: int
    hash: str


@attrs.frozen
class Impact:
    dependents: tuple[Dependent, ...]
    #: The affected tests, nearest first, including those that `max_results` left out.
    tests: tuple[str, ...]
    limitations: tuple[str, ...]
    #: Always true: imports are not the only way in which one file affects another.
    requires_broad_verification: bool
    #: Whether `max_results` or `max_depth` left any out.
    truncated: bool
    warnings: Warnings = ()


def impact_of(
    graph: Graph, files: Sequence[str], max_results: int | None, max_depth: int | None
) -> Impact:
    everything = list(_dependents(graph, files))
    near = [each for each in everything if max_depth is None or each.distance <= max_depth]
    shown, notes = near[:max_results], []
    if len(shown) < len(near):
        notes.append(f"maxResults left out {counted(len(near) - len(shown), 'dependent')}.")
    if len(near) < len(everything):
        notes.append(f"maxDepth left out {counted(len(everything) - len(near), 'dependent')}.")
    notes += _misses(graph, files)
    notes += graph.catalogue.warnings
    if ignored := [path for path in files if path not in graph.catalogue.snapshot.stats]:
        notes.append(f"Imports of ignored files are not followed: {some_of(ignored)}.")
    caveats = list(dict.fromkeys(filter(None, map(graph.caveat, files))))
    notes += caveats[:_MOST_CAVEATS]
    if more := caveats[_MOST_CAVEATS:]:
        notes.append(f"Similar notes apply to {counted(len(more), 'more file')}.")
    tests = tuple(filter(is_test, [*files, *(each.path for each in near)]))
    return Impact(tuple(shown), tests, tuple(notes), True, len(shown) < len(everything))


def _dependents(graph: Graph, files: Sequence[str]) -> Iterator[Dependent]:
    seen, followed = set(files), set[frozenset[str]]()
    frontier, distance = sorted(files), 0
    while frontier:
        distance += 1
        found: dict[str, tuple[str, int]] = {}
        for via in frontier:
            for path, line in sorted(graph.importers(via, followed)):
                if path not in seen:
                    found.setdefault(path, (via, line))
        seen.update(frontier := sorted(found))
        for path in frontier:
            yield Dependent(path, distance, *found[path], graph.catalogue.files[path].hash)


def _misses(graph: Graph, files: Sequence[str]) -> Iterator[str]:
    """Notes on the imports that were not followed, since any of them may hide a dependent."""
    languages = [language_of(path) for path in files]
    families = {each.family for each in languages if each}
    for miss in (Miss.DYNAMIC, Miss.UNRESOLVED, Miss.EXTERNAL):
        sites = [
            f"{path}:{each.line}"
            if each.target is None
            else f"{path}:{each.line} ({clipped(each.target, 60)})"
            for (family, kind), found in graph.misses.items()
            if kind is miss and (family in families or None in languages)
            for path, each in found
        ]
        if sites:
            examples = "" if miss is Miss.EXTERNAL else f": {some_of(sites, 3)}"
            yield f"Not followed: {counted(len(sites), f'{miss.name.lower()} import')}{examples}."
