"""Drafting a move together with the edits to its importers, or with a warning that names them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from posixpath import splitext
from typing import Final

import attrs

from jujucore.code.graph import Graph
from jujucore.code.languages import Language
from jujucore.code.moving import ecmascript, python
from jujucore.code.moving.relocation import Relocation, Rewrite
from jujucore.code.outlines import Parsed
from jujucore.edits import Draft, Move, Splice
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.fs import WorkspaceFS
from jujucore.history import Changes
from jujucore.messages import counted, some_of

_REWRITERS: Final[Mapping[str, Callable[[Relocation, Parsed], Rewrite]]] = {
    "python": python.rewrite,
    "javascript": ecmascript.rewrite,
}
# A plain move must not wait for a large project's first index.
_SECONDS_TO_NAME: Final = 5
_MOST_NAMED: Final = 20
_NEVER_IMPORTED: Final = (".md", ".rst", ".txt", ".log")


def draft_move(
    fs: WorkspaceFS,
    files: Files,
    changes: Changes,
    graph_in: Callable[[float], Graph],
    move: Move,
    update_imports: bool,
) -> Draft:
    """`graph_in` gives the import graph, as far as it can be built in so many seconds."""
    draft = changes.draft([move])
    moves = {s.moved_from: s.path for s in draft.steps if s.moved_from and not s.carried}
    if all(path.endswith(_NEVER_IMPORTED) for path in moves) and not update_imports:
        return draft
    try:
        graph = graph_in(fs.limits.scan_ms / 1000 if update_imports else _SECONDS_TO_NAME)
    except JujuError as error:
        if update_imports or error.code is not ErrorCode.BUSY:
            raise
        return _warned(draft, [f"Its importers were not looked for. {error.message}"])
    if update_imports and graph.catalogue.pending:
        message = f"{counted(graph.catalogue.pending, 'file')} are not indexed yet. Nothing moved."
        raise JujuError(ErrorCode.TIMEOUT, message, recovery="Call again; the indexing goes on.")
    importers = _Importers(fs, graph, moves)
    if not update_imports:
        return _warned(draft, importers.name_broken())
    top = min(moves, key=len, default=move.path)
    splices, notes = importers.mend(ecmascript.files_that_mock(files, top))
    draft = changes.draft([*splices, move]) if splices else draft
    return _warned(draft, [*notes, *_mentions(files, draft, moves, importers.old_names(top))])


class _Importers:
    def __init__(self, fs: WorkspaceFS, graph: Graph, moves: Mapping[str, str]) -> None:
        self._fs, self._graph, self._moves = fs, graph, moves
        self._indexed = graph.catalogue.files
        followed: set[frozenset[str]] = set()
        importing = {site.path for path in moves for site in graph.importers(path, followed)}
        self._affected = importing.union(moves)
        self._relocations: dict[str, Relocation | None] = {}

    def name_broken(self) -> list[str]:
        broken = {path: self._broken_lines(path) for path in self._known(self._affected)}
        notes = self._unread()
        if places := self._places(broken):
            note = f"The move breaks the imports at {places}."
            if any(self._indexed[p].language.family in _REWRITERS for p in broken if broken[p]):
                note += " With `updateImports`, move_path updates them as it moves."
            notes.insert(0, note)
        return notes

    def mend(self, also: set[str]) -> tuple[list[Splice], list[str]]:
        splices, left = [], {}
        for path in self._known(self._affected | also):
            language = self._indexed[path].language
            rewrite, relocation = _REWRITERS.get(language.family), self._relocation(language)
            if not (rewrite and relocation and self._fs.rules.allows(path, write=True)):
                left[path] = self._broken_lines(path)
                continue
            parsed = Parsed.read(self._fs, path)
            edits, left[path] = rewrite(relocation, parsed)
            if edits:
                ordered = tuple(sorted(set(edits)))
                splices.append(Splice(path, ordered, expected_hash=parsed.source.hash))
        places = self._places(left)
        notes = [f"NOT UPDATED: the move breaks the imports at {places}."] if places else []
        return splices, notes + self._unread()

    def old_names(self, top: str) -> list[str]:
        """How settings, documents and dynamic imports would name what moves."""
        names = [splitext(top)[0] if "/" in top else top if "." in top else f"{top}/"]
        for path in self._known(set(self._moves)):
            if self._indexed[path].language.family == "python":
                relocation = self._relocation(self._indexed[path].language)
                assert relocation
                return [*names, python.dotted_name(relocation.before.layout, top)]
        return names

    def _known(self, paths: set[str]) -> list[str]:
        return sorted(paths.intersection(self._indexed))

    def _relocation(self, language: Language) -> Relocation | None:
        if language.family not in self._relocations:
            resolver = self._graph.resolver(language)
            self._relocations[language.family] = (
                Relocation(self._moves, resolver) if resolver else None
            )
        return self._relocations[language.family]

    def _broken_lines(self, path: str) -> list[int]:
        _, language, outline = self._indexed[path]
        relocation = self._relocation(language)
        return [i.line for i in outline.imports if relocation and relocation.breaks(path, i)]

    def _places(self, lines: Mapping[str, list[int]]) -> str:
        places = [
            f"{self._moves.get(path, path)}:{line}"
            for path, found in lines.items()
            for line in sorted(set(found))
        ]
        return some_of(places, _MOST_NAMED)

    def _unread(self) -> list[str]:
        catalogue, notes = self._graph.catalogue, []
        if catalogue.pending:
            notes.append(f"{counted(catalogue.pending, 'file')} were not searched for importers.")
        if catalogue.skipped and not self._moves.keys().isdisjoint(self._indexed):
            notes.append(
                "These files were not searched for importers:"
                f" {some_of(sorted(catalogue.skipped))}."
            )
        return notes


def _mentions(files: Files, draft: Draft, moves: Mapping[str, str], names: list[str]) -> list[str]:
    """A warning that names the files which will still hold one of the old names."""
    # A bare word is in too many places to mean anything, unless it begins a quoted module path.
    forms = [
        re.escape(n) if re.search("[./]", n) else rf"[\"']{re.escape(n)}(?=[.:]\w)" for n in names
    ]
    ended = [form if form.endswith("/") else rf"{form}(?![\w-])" for form in forms]
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(ended)})")
    new = {s.path: draft.contents.get(s.after.hash) for s in draft.steps if s.after}
    found = []
    with suppress(JujuError):
        for match in files.search(pattern.pattern, regex=True, files_only=True).matches:
            content = new.get(path := moves.get(match.path, match.path))
            if content is None or pattern.search(content.decode(errors="replace")):
                found.append(path)
    note = f"These still mention {' or '.join(dict.fromkeys(names))}: {some_of(found, 10)}."
    return [note] if found else []


def _warned(draft: Draft, notes: list[str]) -> Draft:
    return attrs.evolve(draft, warnings=(*notes, *draft.warnings))
