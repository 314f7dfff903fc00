"""Git's settings, read as data, as far as ignore rules and a repository's layout need them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final

from jujucore.config import machine
from jujucore.fs.by_path import read_plain
from jujucore.fs.git.config_file import ConfigFile

_DEEPEST_INCLUDE: Final = 3


def git_settings(*more: Path) -> dict[str, str]:
    """The owner's git settings, then those in `more`, by "section.key".

    `include` is followed only from the owner's files, and `includeIf` never.
    """
    settings: dict[str, str] = {}
    for path in machine.git_user_files()[0]:
        settings.update(_settings_in(path, _DEEPEST_INCLUDE))
    for path in more:
        settings.update(_settings_in(path, 0))
    return settings


def user_excludes(settings: dict[str, str], top: Path) -> bytes:
    chosen = settings.get("core.excludesfile")
    if chosen is None:
        return read_plain(machine.git_user_files()[1])
    return read_plain(_named(chosen, top))


def _settings_in(path: Path, depth: int) -> Iterator[tuple[str, str]]:
    for entry in ConfigFile(read_plain(path)).entries:
        yield (key := str(entry.key)), entry.value
        if key == "include.path" and depth:
            yield from _settings_in(_named(entry.value, path.parent), depth - 1)


def _named(value: str, folder: Path) -> Path:
    return machine.typed_path(value) if value.startswith("~") else folder / value
