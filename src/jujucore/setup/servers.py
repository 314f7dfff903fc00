"""Registering the language servers that the owner has installed."""

from pathlib import Path

import attrs

from jujucore.code.servers.known import KNOWN, KnownServer
from jujucore.config import Settings, machine
from jujucore.config.editing import save_settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.process import child
from jujucore.process.environment import trusted_program


@attrs.frozen
class ServerOutcome:
    name: str
    is_registered: bool
    #: Its program, or what is in the way.
    detail: str


def register_servers(installation: Installation) -> list[ServerOutcome]:
    """Register each known server that runs here. An entry that the owner has written stays."""
    settings, folder = installation.settings, installation.folder
    outcomes, values = [], {}
    for known in KNOWN.values():
        others = [
            name
            for name, each in settings.language_servers.items()
            if name == known.name or set(each.endings) & set(known.extensions)
        ]
        if others and _is_there(settings.language_servers[others[0]].command[0]):
            outcomes.append(ServerOutcome(known.name, True, f"kept as {others[0]} in config.toml"))
        elif command := _working_command(known, settings, folder):
            entry = {"command": command, "extensions": list(known.extensions)}
            values[f"languageServers.{known.name}"] = entry
            outcomes.append(ServerOutcome(known.name, True, command[0]))
        else:
            outcomes.append(
                ServerOutcome(known.name, False, f"not found; get it by {known.install}")
            )
    if not any(each.is_registered for each in outcomes):
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            f"None of {', '.join(KNOWN)} is installed.",
            recovery=" ".join(f"For {each.name}: {each.install}." for each in KNOWN.values()),
        )
    save_settings(folder, values)
    return outcomes


def _is_there(program: str) -> bool:
    return not program.startswith("/") or Path(program).is_file()


def _working_command(known: KnownServer, settings: Settings, state: Path) -> list[str] | None:
    """It must run, since rustup's `rust-analyzer` is there even when the component is not."""
    project = state if machine.is_broad(Path.cwd()) else Path.cwd()
    found = (trusted_program(name, project, settings) for name in (known.name, *known.aliases))
    usual = (
        str(path) for each in known.usual_places if (path := machine.typed_path(each)).is_file()
    )
    for program in filter(None, (*found, *usual)):
        if not child.run([program, known.version_argument], cwd=state).exit_code:
            said = (
                child.run([program, "--help-hidden"], cwd=state).stdout if known.arguments else b""
            )
            return [program, *(a for a in known.arguments if a.partition("=")[0].encode() in said)]
    return None
