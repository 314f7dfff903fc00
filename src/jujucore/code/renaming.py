"""A server's rename as splices, refused whole if any of it may not be written."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

import attrs

from jujucore.code.languages import language_of
from jujucore.code.navigation import ServerQuery
from jujucore.code.parsing import new_syntax_error
from jujucore.code.servers import ServerSession
from jujucore.code.servers.session import places_in
from jujucore.code.sources import SourceFile
from jujucore.code.targets import NAME, SymbolTarget, mentions, whole_word
from jujucore.edits import Splice
from jujucore.errors import ErrorCode, JujuError
from jujucore.files import Files
from jujucore.fs import WorkspaceFS, paths
from jujucore.fs.git.ignores import INSTALLED
from jujucore.history import Plan
from jujucore.messages import clipped, counted, some_of
from jujucore.text.lines import with_lf
from jujucore.text.splicing import Edit

_DEPENDENCY_FOLDERS: Final = INSTALLED | {"site-packages"}
_ENDS: Final = ("start", "end")


@attrs.frozen(order=True)
class Leftover:
    path: str
    line: int
    text: str


@attrs.frozen
class RenamePlan(Plan):
    #: The lines, in any text file, on which the old name still stands.
    leftovers: tuple[Leftover, ...] = attrs.field(kw_only=True)


@attrs.frozen
class Renaming:
    splices: tuple[Splice, ...]
    leftovers: tuple[Leftover, ...]
    warnings: tuple[str, ...]


def check_name(target: SymbolTarget, new_name: str) -> None:
    if not NAME.fullmatch(new_name) or new_name == target.name:
        problem = "is its name already" if new_name == target.name else "is not a name"
        raise JujuError(ErrorCode.INVALID_INPUT, f"`newName` {clipped(new_name)!r} {problem}.")


def rename(
    fs: WorkspaceFS, files: Files, session: ServerSession, target: SymbolTarget, new_name: str
) -> Renaming:
    query = ServerQuery(fs, files, session, target)
    edits = _through_aliases(query, session, target, new_name)
    if session.is_indexing and not session.spec.is_built_in:
        message = f"{session.spec.name} is still indexing, so the rename could miss some uses."
        raise JujuError(ErrorCode.BUSY, message, recovery="Ask again in a while.")
    _check_writable(query, [source.path for source in edits], target)
    if not (edits and session.may_rename(target.source, target.offset)):
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            f"{session.spec.name} cannot rename {target.name} there. It may be declared outside"
            " the project, or be a module or a keyword.",
            recovery="`definition` shows where it is declared; move_path renames a file.",
        )
    own = edits.get(target.source, ())
    target.check_unambiguous(
        {at for e in own for at in range(e.start - len(target.name), e.end + 1)}
    )
    texts = {source.path: _renamed(fs, source, sorted(e), target) for source, e in edits.items()}
    query.check_rest(
        {
            source.path: {at for e in each for at in range(e.start - len(target.name), e.end + 1)}
            for source, each in edits.items()
        }
    )
    notes = list(query.gaps)
    if taken := [source.path for source in edits if list(mentions(source.text, new_name))]:
        where = some_of(sorted(taken))
        notes.append(f"{new_name} is in use already in {where}. Check for a clash.")
    splices = (
        Splice(source.path, tuple(sorted(edits[source])), expected_hash=source.hash)
        for source in sorted(edits, key=lambda source: source.path)
    )
    leftovers, unsearched = _leftovers(files, target.name, texts)
    return Renaming(tuple(splices), leftovers, (*notes, *unsearched))


def _through_aliases(
    query: ServerQuery, session: ServerSession, target: SymbolTarget, new_name: str
) -> dict[SourceFile, set[Edit]]:
    """The rename's edits. TypeScript stops at an import with `as`, so this asks again there."""
    onward, backward = f"{new_name} as {target.name}", f"{target.name} as {new_name}"
    texts: dict[tuple[SourceFile, int, int], set[str]] = {}
    asked = [(target.source, target.offset)]
    for number, place in enumerate(asked):
        answer = (
            session.ask("rename", *place, newName=new_name)
            if number
            else query.ask("rename", everywhere=True, newName=new_name)
        )
        for uri, change in _changes(answer or {}):
            if source := query.source(uri):
                start, end = (session.offset(source, change["range"][at]) for at in _ENDS)
                texts.setdefault((source, start, end), set()).add(with_lf(change["newText"]))
                further = [(source, start)] if change["newText"] == onward else []
                if change["newText"] == backward and not number:
                    further = _declarations(query, session, target)
                asked += [each for each in further if each not in asked]
    edits: dict[SourceFile, set[Edit]] = {}
    for (source, start, end), each in texts.items():
        is_met = len(each) > 1 and each <= {new_name, onward, backward}
        edits.setdefault(source, set()).update(
            Edit(start, end, text) for text in ({new_name} if is_met else each)
        )
    return edits


def _declarations(
    query: ServerQuery, session: ServerSession, target: SymbolTarget
) -> list[tuple[SourceFile, int]]:
    """The project's declarations of the same name. A dependency's name keeps its alias."""
    found = []
    for uri, start in places_in(session.ask("definition", target.source, target.offset)):
        path = session.path(uri)
        if path and not _is_dependency(path) and (source := query.source(uri)):
            offset = session.offset(source, start)
            if offset in mentions(source.text, target.name):
                found.append((source, offset))
    return found


def _is_dependency(path: str) -> bool:
    return not _DEPENDENCY_FOLDERS.isdisjoint(paths.names_of(path))


def _changes(edit: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    if "documentChanges" not in edit:
        yield from ((uri, c) for uri, each in (edit.get("changes") or {}).items() for c in each)
    for each in edit.get("documentChanges") or ():
        if "edits" not in each:
            message = "This rename would also move, make or delete files."
            raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery="Use move_path and edits.")
        yield from ((each["textDocument"]["uri"], change) for change in each["edits"])


def _check_writable(query: ServerQuery, edited: list[str], target: SymbolTarget) -> None:
    hidden = query.hidden
    hidden.update("protected" for p in edited if _is_dependency(p))
    if hidden:
        raise JujuError(
            ErrorCode.PATH_DENIED,
            f"Renaming {target.name} would reach {counted(hidden.total(), 'place')} in"
            f" dependencies, or in files that may not be changed ({', '.join(sorted(hidden))}).",
            recovery="Only the owner can rename it there.",
            detail={"reason": min(hidden), "count": hidden.total()},
        )


def _renamed(fs: WorkspaceFS, source: SourceFile, edits: list[Edit], target: SymbolTarget) -> str:
    parts, at = [], 0
    for start, end, text, _ in edits:
        # Whatever the cause, a server that means another text than ours must not edit it.
        around = source.text[max(start - len(target.name), 0) : end + len(target.name)]
        if start < at or target.name not in around:
            message = f"The language server's edit does not fit {source.path} as it is now."
            raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Ask again.")
        parts += [source.text[at:start], text]
        at = end
    new, language = "".join(parts) + source.text[at:], language_of(source.path)
    if language and (error := new_syntax_error(language, lambda: source.text, new, fs.limits)):
        message = f"That name would be a syntax error in {source.path}, at line {error.line}."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    return new


def _leftovers(
    files: Files, name: str, texts: Mapping[str, str]
) -> tuple[tuple[Leftover, ...], list[str]]:
    """The lines of visible text files that still have the name, as comments and strings may."""
    word = re.compile(whole_word(name))
    search = files.search(word.pattern, regex=True)
    unsearched = [note for note in search.warnings if note.startswith("Not searched")]
    found = {Leftover(m.path, m.line, m.text) for m in search.matches if m.path not in texts}
    for path, text in texts.items():
        lines = enumerate(text.split("\n"), 1)
        found |= {Leftover(path, n, clipped(line, 300)) for n, line in lines if word.search(line)}
    return tuple(sorted(found)), unsearched
