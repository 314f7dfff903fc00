"""A stand-in home for a .NET SDK, whose first run fails unless it can write in ~/.dotnet."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from jujucore.config import machine
from jujucore.ids import digest_of
from jujucore.process.sandbox.confinement import ConfinementBuilder, Permission


def add_if_needed(table: ConfinementBuilder, environment: Mapping[str, str], folder: Path) -> None:
    """Make it in `folder`, out of links that lead to the temp folder and to NuGet's real places.

    ~/.dotnet itself stays read-only, since it holds programs that the owner runs.
    """
    home, temp = machine.home(), environment.get("TMPDIR")
    if not temp or "DOTNET_CLI_HOME" in environment or not _has_unused_sdk(environment, home):
        return
    if table.at(str(machine.real_path(home / ".dotnet"))) is Permission.WRITE:
        return
    has_settings = (home / ".nuget/NuGet/NuGet.Config").is_file()
    links = {
        ".dotnet": temp,
        ".local": temp,
        ".nuget/NuGet": f"{home}/.nuget/NuGet" if has_settings else temp,
        ".nuget/packages": f"{home}/.nuget/packages",
    }
    stand_in = folder / f"dotnet-{digest_of(links)[-16:]}"
    folder.mkdir(mode=0o700, exist_ok=True)
    (stand_in / ".nuget").mkdir(parents=True, exist_ok=True)
    for name, target in links.items():
        with suppress(FileExistsError):
            (stand_in / name).symlink_to(target)
    table.give(Permission.READ, [stand_in])
    table.variables["DOTNET_CLI_HOME"] = str(stand_in)


def _has_unused_sdk(environment: Mapping[str, str], home: Path) -> bool:
    if not (program := shutil.which("dotnet", path=environment.get("PATH", os.defpath))):
        return False
    versions = (sdk.name for sdk in machine.real_path(program).parent.glob("sdk/[0-9]*"))
    return not all((home / f".dotnet/{each}.dotnetFirstUseSentinel").exists() for each in versions)
