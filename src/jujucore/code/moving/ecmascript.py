"""New specifiers for the imports of JavaScript and TypeScript, each in the style of the old one."""

import posixpath
import re
from collections.abc import Iterator
from typing import Final

from jujucore.code.languages import Import
from jujucore.code.languages.ecmascript.modules import RELATIVE
from jujucore.code.moving.relocation import Relocation, Rewrite
from jujucore.code.outlines import Parsed
from jujucore.files import Files
from jujucore.fs import paths
from jujucore.fs.paths import folder_of, path_from
from jujucore.text.splicing import Edit

_MOCKING: Final = r"\b(?:jest|vi)\s*\.\s*(?:\w*[mM]ock\w*|\w+Actual)\s*(?:<[^\n]*?>)?\s*\("
_CALLED: Final = rf"(?:\b(?:import|require(?:\.resolve)?)\s*\(|{_MOCKING})(?:\s|/\*.*?\*/)*+"
_SPECIFIERS: Final = tuple(
    re.compile(rf"""{lead}(["'`])(?P<target>[^"'`\n?]+)(?:\?[^"'`\n]*)?\1{tail}""".encode())
    for lead, tail in (
        (r"\b(?:from|import)\s*", ""),
        (_CALLED, r"(?=\s*[,)])"),
        (r"\bnew\s+URL\(\s*", r"\s*,\s*import\.meta\.url"),
        (r"///\s*<reference\s+path=", ""),
    )
)
_ENDING: Final = re.compile(r"(?:\.d)?\.[cm]?ts$|\.\w+$")
_COMPILED: Final = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}


def files_that_mock(files: Files, top: str) -> set[str]:
    """The files that may name what moves in a test runner's mock, which is no import."""
    stem = _ENDING.sub("", paths.split(top)[1])
    name = "" if stem == "index" else re.escape(stem)
    pattern, glob = rf"{_MOCKING}\s*[^\n]*{name}", "*.{js,jsx,ts,tsx,mjs,mts,cjs,cts}"
    return {m.path for m in files.search(pattern, regex=True, glob=glob, files_only=True).matches}


def rewrite(relocation: Relocation, parsed: Parsed) -> Rewrite:
    source, result = parsed.source, Rewrite([], [])
    for found in _specifiers(parsed):
        start, end = map(source.offset_of_byte, found.span("target"))
        old = source.text[start:end]
        # A reference's path and a URL are relative without saying so.
        is_bare = found[0].startswith((b"/", b"new")) and not re.match(r"\.{0,2}/|\w+:", old)
        new = _specifier(relocation, source.path, f"./{old}" if is_bare else old)
        if new is None or re.search(r"""["'`\\\n]""", new):
            result.left.append(source.place(start)[0])
        elif (new := new.removeprefix("./") if is_bare else new) != old:
            result.edits.append(Edit(start, end, new))
    return result


def _specifiers(parsed: Parsed) -> Iterator[re.Match[bytes]]:
    """The matches that are code, or a type in a doc comment, and not the inside of a string."""
    for pattern in _SPECIFIERS:
        for found in pattern.finditer(parsed.source.data):
            node = parsed.root.descendant_for_byte_range(found.start(), found.start() + 1)
            if node is None or b"${" in found["target"]:
                continue
            if node.type == "comment":
                is_doc = (node.text or b"").startswith(b"/**") and found[0].startswith(b"import(")
                if is_doc or node.start_byte == found.start():
                    yield found
            elif node.start_byte == found.start() and not re.search("string|text|regex", node.type):
                yield found


def _specifier(relocation: Relocation, path: str, old: str) -> str | None:
    """What `path` must write in place of `old`, or None if nothing is sure to work."""
    files, is_relative = relocation.files(path, Import(0, old)), bool(RELATIVE.match(old))
    folder = folder_of(relocation.moved(path))
    if is_relative:
        place = relocation.moved(path_from(folder_of(path), old))
        is_same = path_from(folder, old) == place
        rebased = old if is_same else _relative(place, folder) + ("/" if old[-1] == "/" else "")
    if not files:
        # It may be generated or ignored, and is no less in need of the right path.
        return rebased if is_relative and not place.startswith("..") else old
    # A declaration file only goes along with the script beside it.
    file = min(files, key=lambda each: (bool(re.search(r"\.d\.[cm]?ts$", each)), each))
    wanted = relocation.moved(file)
    candidates = [rebased if is_relative else old]
    places = list(_places(old, file, wanted))
    alias = None if is_relative else _alias(old, file)
    if alias:
        prefix, base = alias
        candidates += (prefix + paths.below(p, base) for p in places if paths.is_within(p, base))
    if is_relative or (
        alias and _package(relocation, wanted) == _package(relocation, folder + "/")
    ):
        candidates += (_relative(place, folder) for place in places)
    return next(
        (c for c in candidates if wanted in relocation.files_after(path, Import(0, c))), None
    )


def _places(old: str, file: str, wanted: str) -> Iterator[str]:
    """The ways to write the path `wanted`. The first is as `old` writes `file`."""
    stem, name = _ENDING.sub("", wanted), old.rpartition("/")[2]
    old_stem = _ENDING.sub("", paths.split(file)[1])
    if name == paths.split(file)[1]:
        yield wanted
    elif name.startswith(f"{old_stem}."):
        ending = posixpath.splitext(wanted)[1]
        yield stem + name.removeprefix(old_stem)
        yield stem + _COMPILED.get(ending, ending)
    if paths.split(stem)[1] == "index" and name != "index":
        yield folder_of(stem)
    yield from (stem, wanted)


def _alias(old: str, file: str) -> tuple[str, str] | None:
    """The shortest prefix of a specifier such as `@/a/b`, and the folder that it stands for."""
    written, place = old.split("/"), _ENDING.sub("", file).split("/")
    if place[-1] == "index" and not re.fullmatch(r"index(?:\.\w+)?", written[-1]):
        place.pop()
    if not place or place[-1] not in (written[-1], _ENDING.sub("", written[-1])):
        return None
    del written[-1], place[-1]
    while written and place and written[-1] == place[-1]:
        del written[-1], place[-1]
    return "".join(f"{part}/" for part in written), "/".join(place) or paths.ROOT


def _package(relocation: Relocation, path: str) -> str | None:
    files = relocation.after.layout.files
    return next((p for p in paths.parents(path) if paths.join(p, "package.json") in files), None)


def _relative(place: str, folder: str) -> str:
    path = posixpath.relpath(f"/{place}", f"/{folder}")
    return path if RELATIVE.match(path) else f"./{path}"
