"""Definitions and references: from a language server, or else from syntax, which says so."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Final, Literal

import attrs

from jujucore.code.blind_spots import BlindSpots
from jujucore.code.languages import Language, extensions_of, language_of
from jujucore.code.languages.unread import unread_endings_of
from jujucore.code.outlines import Parsed
from jujucore.code.servers import Servers, ServerSession
from jujucore.code.servers.session import places_in
from jujucore.code.sources import SourceFile
from jujucore.code.targets import SymbolTarget, mentions, uses, whole_word
from jujucore.errors import JujuError
from jujucore.files import Files
from jujucore.fs import WorkspaceFS
from jujucore.messages import clipped, some_of
from jujucore.wire import Warnings

_SYNTAX: Final = "syntax"


@attrs.frozen(order=True)
class Location:
    path: str
    line: int
    column: int
    text: str

    @classmethod
    def at(cls, source: SourceFile, offset: int) -> "Location":
        line, column = source.place(offset)
        return cls(source.path, line, column, clipped(source.lines[line - 1], 300))


@attrs.frozen
class Locations:
    #: The language server's name, or `syntax`.
    engine: str
    complete: bool
    #: How many more lie outside the workspace, or in files that may not be read.
    hidden: int
    locations: tuple[Location, ...]
    warnings: Warnings = ()


class ServerQuery:
    """One question to a server. The files in its answer are read through the path policy."""

    def __init__(
        self, fs: WorkspaceFS, files: Files, session: ServerSession, target: SymbolTarget
    ) -> None:
        #: Why the answer may lack something.
        self.gaps: list[str] = []
        #: By the reason, how many places in the answer may not be shown.
        self.hidden = Counter[str]()
        self._fs = fs
        self._files = files
        self._session = session
        self._target = target
        self._sources: dict[str, SourceFile | JujuError] = {target.source.path: target.source}
        self._mentioning: list[SourceFile] = []

    def ask(self, method: str, *, everywhere: bool, **more: object) -> Any:
        session, (source, offset, *_) = self._session, self._target
        if everywhere:
            session.open_only([source, *self._files_to_open()])
        else:
            session.open(source)
        session.wait_for_opened()
        answer = session.ask(method, source, offset, **more)
        if session.is_indexing and not session.spec.is_built_in:
            self.gaps.append(f"{session.spec.name} is still indexing; ask again in a while.")
        if session.trouble:
            self.gaps.append(f"{session.spec.name} says: {session.trouble}")
        return answer

    def check_rest(self, answered: Mapping[str, Set[int]]) -> None:
        """Add the gaps that the uses outside the answer show, given its offsets in each file."""
        if not self._session.is_indexing or self._session.spec.is_built_in:
            spots = BlindSpots(
                self._session, self._target, self._mentioning, answered, self._fs.limits
            )
            self.gaps += spots.notes()

    def source(self, uri: str) -> SourceFile | None:
        path = self._session.path(uri)
        found = self._read(path) if path else None
        if isinstance(found, SourceFile):
            return found
        self.hidden[found.detail.get("reason", "unreadable") if found else "outside"] += 1
        return None

    def _read(self, path: str) -> SourceFile | JujuError:
        if path not in self._sources:
            try:
                self._sources[path] = SourceFile.read(self._fs, path, limit="file_bytes")
            except JujuError as error:
                self._sources[path] = error
        return self._sources[path]

    def _files_to_open(self) -> list[SourceFile]:
        """The files that mention the name, and that the server might miss or misread."""
        spec, most = self._session.spec, self._fs.limits.opened_files
        language, name = language_of(self._target.source.path), self._target.name
        kin = _endings_of_kin(language) if language else ()
        found, notes = _files_that_mention(self._files, name, {*spec.extensions, *kin})
        self.gaps += notes
        if unseen := [path for path in found if not path.lower().endswith(spec.extensions)]:
            self.gaps.append(
                f"{spec.name} does not read these, which mention {name}: {some_of(unseen)}."
            )
        found = [path for path in found if path.lower().endswith(spec.extensions)]
        sources = [each for path in found if isinstance(each := self._read(path), SourceFile)]
        if unread := [path for path in found if not isinstance(self._sources[path], SourceFile)]:
            self.gaps.append(f"Not searched: {some_of(unread)}.")
        self._mentioning = sources
        due = [each for each in sources if not (each.is_plain and spec.finds_unopened)]
        if len(due) > most:
            self.gaps.append(
                f"{len(due):,} files mention the name, which is over the limit openedFiles."
            )
        return sorted(due, key=lambda each: each.is_plain)[:most]


def _endings_of_kin(language: Language) -> tuple[str, ...]:
    """The endings of all files that can use this language's names."""
    return extensions_of(language.family) + unread_endings_of(language.family)


def _files_that_mention(
    files: Files, name: str, extensions: Iterable[str]
) -> tuple[list[str], list[str]]:
    """The files that mention the name, and notes on those that could not be searched."""
    glob = f"*{{{','.join(extensions)},.}}"
    found = files.search(whole_word(name, r"\w"), regex=True, glob=glob, files_only=True)
    notes = [note for note in found.warnings if note.startswith("Not searched")]
    return [match.path for match in found.matches], notes


class Navigator:
    def __init__(self, fs: WorkspaceFS, files: Files, servers: Servers) -> None:
        self._fs = fs
        self._files = files
        self._servers = servers

    def locate(
        self, method: Literal["definition", "references"], target: SymbolTarget
    ) -> Locations:
        try:
            spec = self._servers.spec_for(target.source.path)
        except JujuError as error:
            if (language := language_of(target.source.path)) is None:
                raise
            return self._by_syntax(method, target, language, error)
        return self._servers.use(spec, lambda session: self._by_server(method, target, session))

    def _by_server(self, method: str, target: SymbolTarget, session: ServerSession) -> Locations:
        query, is_all = ServerQuery(self._fs, self._files, session, target), method == "references"
        more = {"context": {"includeDeclaration": True}} if is_all else {}
        answer, found = query.ask(method, everywhere=is_all, **more) or [], set()
        offsets = defaultdict[str, set[int]](set)
        for uri, start in places_in(answer):
            if source := query.source(uri):
                offsets[source.path].add(offset := session.offset(source, start))
                found.add(Location.at(source, offset))
        if is_all and answer:
            target.check_unambiguous(offsets[target.source.path])
        if not is_all:
            offsets[target.source.path].update(mentions(target.source.text, target.name))
        query.check_rest(offsets)
        if not answer:
            query.gaps.append(f"{session.spec.name} cannot tell what {target.name} means there.")
        hidden = [f"{count} {why}" for why, count in sorted(query.hidden.items())]
        not_shown = [f"Locations not shown: {', '.join(hidden)}."] if hidden else []
        locations, notes = tuple(sorted(found)), (*query.gaps, *not_shown)
        return Locations(session.spec.name, not query.gaps, query.hidden.total(), locations, notes)

    def _by_syntax(
        self, method: str, target: SymbolTarget, language: Language, missing: JujuError
    ) -> Locations:
        notes = [f"These results match by name only. {missing.message} {missing.recovery}"]
        found, skipped = list[Location](), list[str]()
        extensions = _endings_of_kin(language)
        paths, unsearched = _files_that_mention(self._files, target.name, extensions)
        deadline = time.monotonic() + self._fs.limits.language_server_ms / 1000
        for path in paths:
            if time.monotonic() > deadline:
                skipped.append(path)
                continue
            try:
                found += self._in_file(path, target.name, only_declared=method == "definition")
            except JujuError:
                skipped.append(path)
        notes += unsearched
        if skipped:
            notes.append(f"Not parsed: {some_of(skipped)}.")
        return Locations(_SYNTAX, False, 0, tuple(found), tuple(notes))

    def _in_file(self, path: str, name: str, *, only_declared: bool) -> Iterator[Location]:
        parsed = Parsed.read(self._fs, path)
        source, names = parsed.source, [d.name_node for d in parsed.declarations if d.name == name]
        ends = {source.offset_of_byte(node.end_byte) for node in names}
        for offset in uses(parsed, name):
            if not only_declared or offset + len(name) in ends:
                yield Location.at(source, offset)
