"""What JUJU takes from the process's environment, the owner's home folder and the machine."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

import platformdirs

from jujucore.errors import ErrorCode, JujuError

# fmt: off
_SHARED_FOLDERS: Final = (
    "/", "/Applications", "/Library", "/System", "/Users", "/Volumes", "/bin", "/boot", "/dev",
    "/etc", "/home", "/lib", "/media", "/mnt", "/opt", "/private", "/proc", "/root", "/run",
    "/sbin", "/srv", "/sys", "/tmp", "/usr", "/usr/local", "/var", "/var/lib", "/var/tmp",
)
# fmt: on
_KERNEL_FOLDERS: Final = ("/proc", "/sys")
_HOME_PARENTS: Final = ("/home", "/Users")
_SHARED_IN_HOME: Final = (".config", ".local", ".local/share", "Desktop", "Documents", "Downloads")


class Pressure(NamedTuple):
    #: The last minute's load average, for each core.
    load_percent: float = 0
    #: None where the system does not say.
    free_bytes: int | None = None


def pressure() -> Pressure:
    load, free = 0.0, None
    with suppress(OSError):
        load = 100 * os.getloadavg()[0] / (os.cpu_count() or 1)
    with suppress(OSError):
        if found := re.search(rb"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_bytes()):
            free = int(found[1]) * 1024
    return Pressure(load, free)


def environment() -> Mapping[str, str]:
    return dict(os.environ)


def home() -> Path:
    return _home(os.environ.get("HOME"))


@cache
def _home(_variable: str | None) -> Path:
    """It is asked for many times in each call."""
    return real_path("~")


def with_home(path: str | os.PathLike[str]) -> str:
    """The path with a leading `~` expanded, and otherwise as it is."""
    return os.path.expanduser(path)


def real_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def as_spelled_on_disk(real: Path) -> Path:
    """Give each name its own letter case, on a disk that takes any, as a Mac's does."""
    spelled = Path(real.anchor)
    for name in real.parts[1:]:
        with suppress(OSError):
            if name != name.swapcase() and (spelled / name).samefile(spelled / name.swapcase()):
                twins = [each for each in os.listdir(spelled) if each.casefold() == name.casefold()]
                name = twins[0] if len(twins) == 1 else name
        spelled /= name
    return spelled


def real_paths(typed: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The real paths of those that exist."""
    return [real_path(path) for path in map(os.path.expanduser, typed) if os.path.exists(path)]


def typed_path(path: str | os.PathLike[str]) -> Path:
    """Make a path absolute, keeping links. It expands `~`, as no shell does for a GUI client."""
    return Path(os.path.expanduser(path)).absolute()


def even_if_deleted(path: str | os.PathLike[str]) -> Path:
    """The real path, also where the current folder was deleted and only the shell knows it."""
    try:
        return real_path(path)
    except FileNotFoundError:
        if not os.path.isabs(shown := os.environ.get("PWD", "")):
            raise
        return real_path(Path(shown, path))


def as_shell_shows(folder: Path) -> Path:
    """The folder's path in the shell, which differs if the owner came through a link."""
    shown = os.environ.get("PWD", "")
    return Path(shown) if os.path.isabs(shown) and real_path(shown) == folder else folder


def state_folder(chosen: str | os.PathLike[str] | None = None) -> Path:
    # "juju-mcp", because Canonical's Juju owns the folder "juju".
    usual = os.environ.get("JUJU_CONFIG_DIR") or platformdirs.user_config_dir("juju-mcp")
    folder = real_path(chosen or usual)
    if is_broad(folder):
        raise JujuError(
            ErrorCode.CONFIG_INVALID,
            f"{folder} cannot be JUJU's state folder, because it holds other files.",
            recovery="Set JUJU_CONFIG_DIR to a folder of its own.",
        )
    return folder


def settings_folder() -> Path:
    """Where programs keep their settings."""
    return platformdirs.user_config_path()


def home_state_folder() -> Path:
    """The state folder of a process that has inherited no variable but HOME."""
    usual = "Library/Application Support" if sys.platform == "darwin" else ".config"
    return home() / usual / "juju-mcp"


def usual_state_folders() -> list[Path]:
    """Where another JUJU of the owner's may keep its state."""
    named = [os.environ.get("JUJU_CONFIG_DIR"), platformdirs.user_config_dir("juju-mcp")]
    return [real_path(folder) for folder in named if folder]


def state_folders_as_named() -> list[str]:
    """The paths by which any JUJU of the owner's looks for its state, with their links kept."""
    named = [os.environ.get("JUJU_CONFIG_DIR"), platformdirs.user_config_dir("juju-mcp")]
    return [str(typed_path(folder)) for folder in (*named, home_state_folder()) if folder]


def is_broad(folder: Path) -> bool:
    """Whether a folder holds much more than one project: the system, a home, a whole drive."""
    owners = home()
    shared = [*_SHARED_FOLDERS, *(os.path.join(owners, name) for name in _SHARED_IN_HOME)]
    is_wsl_drive = folder.parent == Path("/mnt") and len(folder.name) == 1
    return (
        owners.is_relative_to(folder)
        or str(folder) in map(os.path.realpath, shared)
        or any(folder.is_relative_to(other) for other in _KERNEL_FOLDERS)
        or str(folder.parent) in _HOME_PARENTS
        or is_wsl_drive
    )


def python_environment() -> tuple[Path, list[Path]]:
    """The prefix of the Python that JUJU runs from, and the places in it that hold code."""
    return _python_environment(sys.prefix)


@cache
def _python_environment(typed: str) -> tuple[Path, list[Path]]:
    prefix = real_path(typed)
    places = [real_path(sysconfig.get_path(name)) for name in ("purelib", "platlib", "scripts")]
    return prefix, [*places, prefix / "pyvenv.cfg"]


def python_places() -> list[str]:
    """The paths of JUJU's environment, its interpreter and its code, with links kept."""
    code = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    return [sys.prefix, sys.base_prefix, sys.executable, code]


def git_user_files() -> tuple[list[Path], Path]:
    """The owner's git settings, weakest first, and the ignore file that git reads by default."""
    settings, ignore = _git_user_files(
        home(), *map(os.environ.get, ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"))
    )
    return list(settings), ignore


@cache
def _git_user_files(owners: Path, xdg: str | None, chosen: str | None) -> tuple[list[Path], Path]:
    folder = Path(xdg or owners / ".config") / "git"
    settings = [Path(chosen)] if chosen else [folder / "config", owners / ".gitconfig"]
    return settings, folder / "ignore"
