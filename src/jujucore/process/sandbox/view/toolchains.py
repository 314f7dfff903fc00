"""The toolchains that a job's variables and the project's virtual environments lead to."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from glob import escape, glob
from pathlib import Path
from typing import Final

from jujucore.config import machine
from jujucore.fs.by_path import read_plain
from jujucore.fs.stat_cache import cached_by_stat
from jujucore.process.sandbox import places
from jujucore.process.sandbox.symlinks import Resolved, is_within, resolve, resolve_all
from jujucore.process.sandbox.view.visibility import Visibility

_PROGRAM_FOLDERS: Final = ("bin", "sbin", "condabin", "shims")
# Their thousands of links stay within the system.
_DISTRIBUTIONS_OWN: Final = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/nix/store")
_PYTHON: Final = re.compile(r"(?:python|pypy)[\d.]*[a-z]?")
_BASE_OF_VENV: Final = re.compile(r"^home *= *(/.*?)\s*$", re.MULTILINE)


def well_known(visibility: Visibility, environment: Mapping[str, str]) -> list[Resolved]:
    """The usual homes of toolchains, those that variables name, and JUJU's own."""
    named = places.expanded(places.TOOLCHAINS, environment)
    named += (environment[name] for name in places.TOOLCHAIN_VARIABLES if name in environment)
    return [
        *filter(None, map(visibility.resolve_trusted, named)),
        *resolve_all(machine.python_places()),
    ]


def on_path(visibility: Visibility, path_variable: str) -> Iterator[Resolved]:
    """Each folder on PATH with what it is a part of, and what the links in it lead to."""
    for folder in filter(None, map(visibility.resolve_trusted, path_variable.split(os.pathsep))):
        if is_within(folder.real, visibility.root, *_DISTRIBUTIONS_OWN):
            yield folder
            continue
        yield from _with_installation(visibility, folder)
        if not visibility.is_writable_by_commands(folder.real):
            for link in _links_out_of(folder.real):
                yield from of_program(visibility, link)


def of_program(visibility: Visibility, typed: str) -> Iterator[Resolved]:
    """A program that the owner has installed, with the rest of its installation."""
    program = resolve(typed)
    if program is None or not os.path.isfile(program.real):
        return
    if any(map(visibility.is_writable_by_commands, program.links)):
        return
    yield program
    folder = os.path.dirname(program.real)
    packages, is_node, _ = program.real.partition("/node_modules/")
    if is_node:
        yield Resolved(f"{packages}/node_modules", {})
    elif os.path.basename(folder) in _PROGRAM_FOLDERS:
        yield from _with_installation(visibility, Resolved(folder, {}))
    elif os.path.isdir(f"{folder}/lib"):
        yield Resolved(folder, {})


def of_virtual_environment(visibility: Visibility, typed: str) -> Iterator[Resolved]:
    """A command can make these links lead anywhere, so what they lead to must prove what it is."""
    venv = resolve(typed)
    if venv is None or not is_virtual_environment(venv.real):
        return
    yield venv
    settings = os.fsdecode(read_plain(Path(venv.real, "pyvenv.cfg"), 64 * 1024))
    pythons = [f"{home}/python3" for home in _BASE_OF_VENV.findall(settings)[:1]]
    for python in resolve_all([f"{venv.real}/bin/python", *pythons]):
        folder, name = os.path.split(python.real)
        prefix = os.path.dirname(folder)
        if _PYTHON.fullmatch(name) and (libraries := _standard_libraries(f"{prefix}/lib")):
            yield python
            if visibility.may_show(prefix):
                yield Resolved(prefix, {})
            else:
                yield from resolve_all(libraries)


def is_virtual_environment(folder: str) -> bool:
    return os.path.isfile(f"{folder}/pyvenv.cfg")


def _with_installation(visibility: Visibility, folder: Resolved) -> Iterator[Resolved]:
    yield folder
    parent, name = os.path.split(folder.real)
    if name in _PROGRAM_FOLDERS or (name == ".bin" and parent.endswith("/node_modules")):
        yield Resolved(parent, {})
        yield from of_virtual_environment(visibility, parent)


@cached_by_stat
def _links_out_of(folder: str) -> list[str]:
    """The links in a folder, but for those that lead to what is seen with it anyway."""
    parent, name = os.path.split(folder)
    is_part = name in _PROGRAM_FOLDERS and not machine.is_broad(Path(parent))
    in_sight = ("/usr", parent if is_part else folder)

    def stays(link: str) -> bool:
        place = resolve(link)
        return bool(place and all(is_within(p, *in_sight) for p in (place.real, *place.links)))

    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_symlink() and not stays(entry.path)]
    return []


@cached_by_stat
def _standard_libraries(folder: str) -> list[str]:
    return [os.path.dirname(each) for each in glob(f"{escape(folder)}/p*/os.py")]
