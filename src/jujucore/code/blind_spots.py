"""Where a server's answer may lack uses of a name, though the server does not say so."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from typing import Final

from jujucore.code.languages import language_of
from jujucore.code.outlines import Parsed
from jujucore.code.servers import ServerSession
from jujucore.code.servers.connection import ResponseError
from jujucore.code.servers.session import places_in
from jujucore.code.sources import SourceFile
from jujucore.code.targets import SymbolTarget, mentions, uses
from jujucore.config import Limits
from jujucore.errors import JujuError
from jujucore.fs.paths import folder_of
from jujucore.messages import clipped, some_of

#: That many show the kind of trouble.
_ENOUGH: Final = 5
_IMPORTING: Final = re.compile(r"import_|export_specifier|^use_declaration")


class BlindSpots:
    """Asks what the name means at each use that the answer left out.

    In a compiled language every name has a meaning, so a use without one is in code that the server
    did not read. Elsewhere it may be merely dynamic, and counts if an import there is unresolved.
    """

    def __init__(
        self,
        session: ServerSession,
        target: SymbolTarget,
        sources: Iterable[SourceFile],
        answered: Mapping[str, Set[int]],
        limits: Limits,
    ) -> None:
        #: By file, the offsets that the answer has.
        self._answered = answered
        self._session = session
        self._target = target
        self._sources = {source.path: source for source in (target.source, *sources)}
        self._limits = limits
        self._resolves: dict[tuple[str, str], bool] = {}

    def notes(self) -> tuple[str, ...]:
        session, (origin, offset, name, _) = self._session, self._target
        # Half of the time that is left stays for the rest of the call.
        deadline = (time.monotonic() + session.deadline) / 2
        found, unchecked = list[str](), list[str]()
        for source in self._sources.values():
            language = language_of(source.path)
            known = self._answered.get(source.path, frozenset())
            is_due = source is origin or any(at not in known for at in mentions(source.text, name))
            if len(found) > _ENOUGH or not (language and is_due):
                continue
            if time.monotonic() > deadline:
                unchecked.append(source.path)
                continue
            with suppress(JujuError):
                parsed = Parsed(language, source, self._limits)
                left_out = [at for at in uses(parsed, name) if at not in known]
                found += self._in_file(
                    parsed, [offset, *left_out] if source is origin else left_out
                )
        server = session.spec.name
        notes = {
            f"{server} could not resolve some imports, which may hide uses of {name}:"
            f" {some_of(found, _ENOUGH)}. Are the project's dependencies installed?": (
                found and session.spec.is_built_in
            ),
            f"{server} may have missed {name} at {some_of(found, _ENOUGH)}. That code may be"
            " outside the build, or have imports that did not resolve.": (
                found and not session.spec.is_built_in
            ),
            f"There was no time to check the imports of {some_of(unchecked)}.": unchecked,
        }
        return tuple(note for note, is_due in notes.items() if is_due)

    def _in_file(self, parsed: Parsed, offsets: list[int]) -> list[str]:
        source = parsed.source
        self._session.open(source)
        unknown = next((at for at in offsets if not self._has_meaning(parsed, at)), None)
        if unknown is None:
            return []
        if not self._session.spec.is_built_in:
            return [f"{source.path}:{source.place(unknown)[0]}"]
        return [*self._unresolved_imports(parsed)][:1]

    def _has_meaning(self, parsed: Parsed, offset: int) -> bool:
        """Whether the name leads to a declaration. An import that leads to itself is none."""
        session, source = self._session, parsed.source
        for uri, start in self._definitions(source, offset):
            path = session.path(uri) or ""
            is_left_out = (source, offset) != self._target[:2] and not session.spec.is_built_in
            if is_left_out and (declaring := self._sources.get(path)):
                # The server guesses that it is the same thing, in code that it did not compile.
                return session.offset(declaring, start) not in self._answered.get(path, ())
            if path != source.path:
                return True
            byte = source.byte_of(session.offset(source, start))
            node = parsed.root.descendant_for_byte_range(byte, byte + 1)
            above = node and node.parent
            if not (
                above and any(_IMPORTING.search(n.type) for n in (above, above.parent or above))
            ):
                return True
        return False

    def _unresolved_imports(self, parsed: Parsed) -> Iterator[str]:
        source = parsed.source
        for each in parsed.outline().imports:
            target = each.target or ""
            at = source.text.find(target, source.offset(each.line)) + len(target) - 1
            if not target.strip(".") or at < len(target) - 1:
                continue
            key = folder_of(source.path), target
            if key not in self._resolves:
                # TypeScript leads from a module's name back to that name if it finds no file.
                found = self._definitions(source, at)
                self._resolves[key] = any(
                    self._session.path(uri) != source.path for uri, _ in found
                )
            if not self._resolves[key]:
                yield f"{source.path}:{each.line} ({clipped(target, 60)})"

    def _definitions(self, source: SourceFile, offset: int) -> list[tuple[str, dict[str, int]]]:
        with suppress(ResponseError):
            return list(places_in(self._session.ask("definition", source, offset)))
        return []
