"""Landlock. It can only grant, so a hidden place is left out by granting all beside it."""

import os
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final

from jujucore.config import machine
from jujucore.process import keeper
from jujucore.process.sandbox.confinement import TOP, Confinement, Permission

_CREATE_RULESET, _ADD_RULE, _PATH_BENEATH = 444, 445, 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES: Final = 1 << 6 | 1 << 11
_TRUNCATE, _DEVICE_IOCTL, _CONNECT_BY_PATH = 1 << 14, 1 << 15, 1 << 16
_FOR_FILES: Final = (
    _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _DEVICE_IOCTL | _CONNECT_BY_PATH
)
_UP_TO_TRUNCATE: Final = (_TRUNCATE << 1) - 1
_TCP, _UDP = 0b0011, 0b1100
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2

_RIGHTS: Final = {
    Permission.READ: _EXECUTE | _READ_FILE | _READ_DIR,
    Permission.WRITE: ~_MAKE_DEVICES,
}
_DEVICES: Final = ("full", "null", "ptmx", "pts", "random", "shm", "tty", "urandom", "zero")


def is_available() -> bool:
    """Whether Landlock guards truncation, which older kernels would allow on any file."""
    return _is_known(_UP_TO_TRUNCATE, 0, 0)


def can_cut_network() -> bool:
    return _is_known(0, _TCP, 0)


def can_cut_udp() -> bool:
    return _is_known(0, _UDP, 0)


def ruleset(confinement: Confinement) -> int:
    """Build a ruleset, and return its descriptor for `keeper.restrict`."""
    files = _UP_TO_TRUNCATE + sum(
        b for b in (_DEVICE_IOCTL, _CONNECT_BY_PATH) if _is_known(b, 0, 0)
    )
    network = 0 if confinement.network else sum(b for b in (_TCP, _UDP) if _is_known(0, b, 0))
    scopes = _ABSTRACT_SOCKETS | _SIGNALS if _is_known(0, 0, _SIGNALS) else 0
    descriptor = _create(files, network, scopes)
    for path, granted in _grants(confinement):
        # A link needs no rule: its target's decides.
        with suppress(OSError):
            place = os.open(path, getattr(os, "O_PATH", 0) | os.O_NOFOLLOW)
            try:
                rights = files & granted & (-1 if path.is_dir() else _FOR_FILES)
                if not path.is_symlink():
                    rule = struct.pack("=Qi", rights, place)
                    keeper.syscall(_ADD_RULE, descriptor, _PATH_BENEATH, rule, 0)
            finally:
                os.close(place)
    return descriptor


def bar_abstract_sockets() -> None:
    """Bar this thread and its children from sockets that have no path to hide, as X11's has."""
    if _is_known(0, 0, _ABSTRACT_SOCKETS):
        keeper.restrict(_create(0, 0, _ABSTRACT_SOCKETS))


def _grants(confinement: Confinement) -> Iterator[tuple[Path, int]]:
    access = {TOP: Permission.READ, Path("/proc"): Permission.READ, Path("/dev"): Permission.NONE}
    access |= confinement.access
    hidden = {path for path, level in access.items() if level is Permission.NONE}
    around_hidden = {parent for path in hidden for parent in path.parents}

    def parts(path: Path) -> Iterator[Path]:
        if path not in around_hidden:
            yield path
            return
        with suppress(OSError):
            for child in path.iterdir():
                yield from () if child in access else parts(child)

    for path, level in access.items():
        if level is not Permission.NONE:
            yield from ((each, _RIGHTS[level]) for each in parts(path))
        if level is Permission.READ and path in around_hidden and not machine.is_broad(path):
            # Python imports nothing from a folder that it cannot list.
            yield path, _READ_DIR
    writable = [confinement.temp, *(Path("/dev", name) for name in _DEVICES)]
    yield from ((path, _RIGHTS[Permission.WRITE]) for path in writable)


@cache
def _is_known(files: int, network: int, scopes: int) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            os.close(_create(files, network, scopes))
            return True
    return False


def _create(files: int, network: int, scopes: int) -> int:
    attributes = struct.pack("=QQQ", files, network, scopes)
    return keeper.syscall(_CREATE_RULESET, attributes, len(attributes), 0)
