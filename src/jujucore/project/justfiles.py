"""A justfile's recipes."""

import re
from collections.abc import Iterator
from typing import Final

from jujucore.fs.paths import folder_of, path_from
from jujucore.project.manifests import (
    MOST_SOURCES,
    UNKNOWN,
    ProjectFolder,
    ProjectManifest,
    Task,
    fingerprint,
)

NAMES: Final = ("justfile", "Justfile", ".justfile")
_RECIPE: Final = re.compile(
    r"^@?([A-Za-z][\w-]*+)(?: [^\n:]*+)?:(?!=)[^\n]*(?:\n++[ \t][^\n]*)*", re.MULTILINE
)
_IMPORT: Final = re.compile(r"""^import\??[ \t]+x?["']([^"'\n]+)""", re.MULTILINE)
_MODULE: Final = re.compile(r"""^mod\??[ \t]+([\w-]+)(?:[ \t]+x?["']([^"'\n]+))?""", re.MULTILINE)


def justfile(place: ProjectFolder, name: str, raw: bytes) -> Iterator[ProjectManifest | Task]:
    yield place.manifest(name)
    # A module's recipes have names of their own, but any recipe here may call them.
    whole = fingerprint(_sources(place, name, raw, modules=True))
    for source in _sources(place, name, raw, modules=False).values():
        for found in _RECIPE.finditer(_text(source)):
            shown, steps = f"{found[0].rstrip()}\n", _steps(found[0])
            yield place.task(
                f"just:{found[1]}", f"just {found[1]}", whole, shown=shown, steps=steps
            )


def _steps(recipe: str) -> tuple[str, ...]:
    heading, *body = re.sub(r"\{\{[^{}]*+\}\}", UNKNOWN, recipe).replace("\\\n", " ").split("\n")
    needed = re.findall(r"[\w-]++", heading.partition(":")[2].partition("#")[0])
    lines = [line.lstrip(" \t@-") for line in body if line.strip()]
    is_one_script = bool(lines) and lines[0].startswith("#!")
    return (*(f"just {name}" for name in needed), *(["\n".join(lines)] if is_one_script else lines))


def _sources(place: ProjectFolder, name: str, raw: bytes, *, modules: bool) -> dict[str, bytes]:
    sources, waiting = {name: raw}, [name]
    while waiting and len(sources) < MOST_SOURCES:
        text = _text(sources[current := waiting.pop()])
        named = _IMPORT.findall(text)
        for module, path in _MODULE.findall(text) if modules else ():
            named += [path or f"{module}.just"]
            named += [f"{path or module}/{inner}" for inner in ("mod.just", *NAMES)]
        for each in named:
            path = path_from(folder_of(current), each)
            if path not in sources and (content := place.read(path)):
                sources[path] = content
                waiting.append(path)
    return sources


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace").replace("\r\n", "\n")
