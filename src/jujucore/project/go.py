"""The tasks of Go's modules and workspaces."""

import posixpath
import re
import shlex
from typing import Final

from jujucore.project.manifests import Found, ProjectFolder

_VERBS: Final = ("test", "build", "vet")
_USE: Final = re.compile(r"^\s*+use\s*+(?:\(([^)]*+)\)|(.*+))", re.MULTILINE)


def module_name(raw: bytes) -> str | None:
    found = re.search(r'^\W*module\s+"?([^\s"]+)', raw.decode(errors="replace"), re.MULTILINE)
    return found[1] if found else None


def module(place: ProjectFolder, name: str, raw: bytes) -> Found:
    yield place.manifest(name, {"name": module_name(raw)})
    top = next((up for up in place.above() if up.has("go.work")), None)
    # Go refuses a module that lies under a workspace and is not part of it.
    is_outside = top and place.folder not in (
        posixpath.normpath(top.path(each)) for each in _used(top.read("go.work"))
    )
    program = "GOWORK=off go" if is_outside else "go"
    yield from (place.task(f"go:{verb}", f"{program} {verb} ./...", raw) for verb in _VERBS)


def workspace(place: ProjectFolder, name: str, raw: bytes) -> Found:
    """`./...` stops at the edge of a module, so each module is named."""
    yield place.manifest(name)
    inside = (each for each in _used(raw) if not each.startswith(("/", "..")))
    if packages := shlex.join("./..." if each == "." else f"./{each}/..." for each in inside):
        yield from (place.task(f"go:{verb}", f"go {verb} {packages}", raw) for verb in _VERBS)


def _used(raw: bytes) -> list[str]:
    text = re.sub(r"//.*", "", raw.decode(errors="replace"))
    lines = (line for found in _USE.findall(text) for line in "".join(found).split("\n"))
    return [posixpath.normpath(line.strip().strip('"`')) for line in lines if line.strip()]
