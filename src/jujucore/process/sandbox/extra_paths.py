"""The paths beyond the sandbox that one command asks for, with `allowWrite` and `allowRead`."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NoReturn

import attrs

from jujucore.config import Settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, well_formed
from jujucore.process.sandbox import places
from jujucore.process.sandbox.confinement import Permission
from jujucore.process.sandbox.symlinks import Resolved, folders_above, is_within, resolve

MOST_EXTRA_PATHS: Final = 10

_LONGEST_PATH: Final = 1024
# Other processes' files and whole disks lie in these, and with them JUJU's state.
_KERNELS: Final = ("/proc", "/dev", "/sys")
_ARGUMENTS: Final = {Permission.WRITE: "allowWrite", Permission.READ: "allowRead"}


@attrs.frozen
class ExtraPath:
    permission: Permission
    #: Absolute, with its links kept.
    named: str
    #: Where that led when the owner was asked.
    real: str

    @property
    def name(self) -> str:
        return well_formed(self.real) if self.real.isprintable() else ascii(self.real)

    def described(self) -> str:
        """Name it for the owner, with what they might not expect of it."""
        ours, notes = machine.environment(), []
        if self.named != self.real:
            notes.append(f"to which {self.named} leads")
        if is_within(self.real, *_real(places.expanded(places.CREDENTIALS, ours))):
            notes.append("which holds CREDENTIALS")
        elif _is_socket(self.real) or is_within(self.real, *_real(["/run", "/var/run"])):
            notes.append("where a SOCKET can lead out of the sandbox")
        if self.permission is Permission.WRITE and not os.path.lexists(self.real):
            notes.append("which is made as a folder")
        return ", ".join([self.name, *notes])

    def resolved(self, root: Path) -> Resolved | None:
        """Find it again as the job starts, and make a folder that is to be written."""
        if os.path.realpath(self.named) == self.real:
            is_new = not (os.path.lexists(self.real) or is_within(self.real, str(root)))
            if is_new and self.permission is Permission.WRITE:
                os.makedirs(self.real, exist_ok=True)
            place = resolve(self.named)
            if place is None or place.real == self.real:
                return place
        message = f"{self.named} no longer leads where it did when it was asked for."
        raise JujuError(ErrorCode.FILE_CHANGED, message)


def checked_paths(
    root: Path, state: Path, settings: Settings, write: Sequence[str], read: Sequence[str]
) -> tuple[ExtraPath, ...]:
    """Refuse what can never be asked for. No answer tells whether a hidden path exists."""
    found = []
    for permission, asked in ((Permission.READ, read), (Permission.WRITE, write)):
        if isinstance(asked, str) or len(asked) > MOST_EXTRA_PATHS:
            message = f"`{_ARGUMENTS[permission]}` is a list of at most {MOST_EXTRA_PATHS} paths."
            raise JujuError(ErrorCode.INVALID_INPUT, message)
        for typed in sorted(map(os.fspath, asked)):
            found.append(path := _parsed(root, permission, typed))
            _check_is_open_to_asking(path, typed, state, settings)
    return tuple(dict.fromkeys(found))


def _parsed(root: Path, permission: Permission, typed: str) -> ExtraPath:
    if not (typed.strip() and typed.isprintable() and len(typed) <= _LONGEST_PATH):
        message = f"`{_ARGUMENTS[permission]}` has {clipped(typed)!r}, which is not a path."
        raise JujuError(ErrorCode.INVALID_INPUT, message)
    plain = f"~{typed.removeprefix('$HOME')}" if f"{typed}/".startswith("$HOME/") else typed
    if plain.startswith("$") or "*" in plain:
        message = f"`{_ARGUMENTS[permission]}` takes no variable or pattern, as in {typed}."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Name the folder itself.")
    named = os.path.normpath(root / machine.with_home(plain))
    return ExtraPath(permission, named, os.path.realpath(named))


def _check_is_open_to_asking(path: ExtraPath, typed: str, state: Path, settings: Settings) -> None:
    def refuse(reason: str, recovery: str = "Name a narrower folder.") -> NoReturn:
        message = f"`{_ARGUMENTS[path.permission]}` cannot name {clipped(typed, 200)}: {reason}."
        raise JujuError(ErrorCode.PATH_DENIED, message, recovery=recovery)

    states = [str(state), *machine.state_folders_as_named()]
    if is_within(path.real, *_real(states)):
        refuse("JUJU's state can never be asked for", "Do without it.")
    # Whoever can replace a link on the way to the state can put another state in its place.
    ways = [*_real(states), *(_links_to(states) if path.permission is Permission.WRITE else ())]
    if any(is_within(way, path.real) for way in ways):
        refuse("it holds JUJU's state, which can never be asked for")
    if is_within(path.real, *_KERNELS) or path.real == "/run":
        refuse("it belongs to the system, and would undo the sandbox", "Do without it.")
    if is_within(path.real, *_real(settings.sandbox_hidden)):
        refuse("the owner has hidden it with sandboxHidden", "Do without it.")


def _is_socket(path: str) -> bool:
    with suppress(OSError):
        return stat.S_ISSOCK(os.stat(path).st_mode)
    return False


def _real(typed: Iterable[str]) -> list[str]:
    return [str(machine.real_path(path)) for path in typed]


def _links_to(folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        nearest = next(filter(None, map(resolve, (folder, *folders_above(folder)))), None)
        yield from nearest.links if nearest else ()
