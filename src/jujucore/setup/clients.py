"""The MCP clients that can start JUJU, where each lists its servers, and the entry for JUJU."""

import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import attrs

from jujucore.config import Trust, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names

_STATE: Final = "JUJU_CONFIG_DIR"
#: The options that `entry_for` decides, with the number of words in each.
_DECIDED: Final = {"--root": 2, "--trust": 2} | dict.fromkeys(
    ["--allow-unsafe-root", "--bypass", "--allow", "--all"], 1
)


@attrs.frozen(kw_only=True)
class ClientApp:
    title: str
    #: Its file in a project, if it knows of projects.
    project_file: str | None
    #: Its file for all projects: below home if it has a dot first, else with programs' settings.
    user_file: str
    #: A variable that names another folder for that file.
    moved_by: str | None = None
    table: str = "mcpServers"
    #: What an entry needs besides its command.
    extra: Mapping[str, str] = attrs.Factory(dict)
    #: Its word for the open folder. A client without one starts the server in that folder.
    open_folder: str | None = None
    next_step: str

    @property
    def user_path(self) -> Path:
        is_hidden = self.user_file.startswith(".")
        if folder := machine.environment().get(self.moved_by or ""):
            return machine.typed_path(folder) / Path(self.user_file).name
        return (machine.home() if is_hidden else machine.settings_folder()) / self.user_file


CLIENTS: Final = {
    "claude-code": ClientApp(
        title="Claude Code",
        project_file=".mcp.json",
        user_file=".claude.json",
        moved_by="CLAUDE_CONFIG_DIR",
        next_step="Start `claude` in the project, and accept the server if it asks.",
    ),
    "claude-desktop": ClientApp(
        title="Claude Desktop",
        project_file=None,
        user_file="Claude/claude_desktop_config.json",
        next_step="Quit Claude Desktop, and start it again.",
    ),
    "codex": ClientApp(
        title="Codex",
        project_file=".codex/config.toml",
        user_file=".codex/config.toml",
        moved_by="CODEX_HOME",
        table="mcp_servers",
        next_step=(
            "Start `codex` in the project. It reads a project's file once you trust the project."
        ),
    ),
    "cursor": ClientApp(
        title="Cursor",
        project_file=".cursor/mcp.json",
        user_file=".cursor/mcp.json",
        open_folder="${workspaceFolder}",
        next_step="Open the project in Cursor, and enable the server in its MCP settings.",
    ),
    "vscode": ClientApp(
        title="VS Code",
        project_file=".vscode/mcp.json",
        user_file="Code/User/mcp.json",
        table="servers",
        extra={"type": "stdio"},
        open_folder="${workspaceFolder}",
        next_step="Open the project in VS Code, and start the server from `MCP: List Servers`.",
    ),
    "gemini": ClientApp(
        title="Gemini CLI",
        project_file=".gemini/settings.json",
        user_file=".gemini/settings.json",
        next_step="Start `gemini` in the project, and trust the folder if it asks.",
    ),
}


def client_named(typed: str) -> str:
    """A client's key, found from its key or its title in any spelling."""
    for name, client in CLIENTS.items():
        if _letters(typed) in (_letters(name), _letters(client.title)):
            return name
    message = f"There is no client {clipped(typed)}.{did_you_mean(near_names(typed, CLIENTS))}"
    raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=f"Name one of {', '.join(CLIENTS)}.")


def entry_for(
    client: ClientApp, root: Path | None, trust: Trust | None, state_folder: Path, is_unsafe: bool
) -> dict[str, Any]:
    """Build JUJU's entry. It relies on no PATH or shell variable, since a GUI has neither."""
    script = Path(sysconfig.get_path("scripts"), "juju")
    command, *args = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "jujucli"]
    is_usual = state_folder == machine.real_path(machine.home_state_folder())
    env = {} if is_usual else {_STATE: str(state_folder)}
    for path in (command, str(root or ""), *env.values()):
        if "$" in path or not path.isprintable():
            message = f"{client.title} would misread the path {path!r}."
            raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Rename that folder.")
    folder = str(root) if root else client.open_folder
    args += ["stdio", *(["--root", folder] if folder else [])]
    args += ["--trust", trust.value] if trust else []
    args += ["--allow-unsafe-root"] if is_unsafe else []
    return {**client.extra, "command": command, "args": args, **({"env": env} if env else {})}


def starts_juju(entry: object) -> bool:
    match entry:
        case {"command": str(command), "args": list(args)} if "stdio" in args:
            return not {"juju", "juju-mcp", "jujucli"}.isdisjoint(
                map(str, [Path(command).name, *args])
            )
    return False


def renewed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Update an entry, keeping the keys, variables and options that the owner has added."""
    args = old["args"][old["args"].index("stdio") + 1 :]
    added: list[object] = []
    while args:
        name, equals, _ = str(args[0]).partition("=")
        added += [] if name in _DECIDED else args[:1]
        args = args[1 if equals else _DECIDED.get(name, 1) :]
    entry = old | new | {"args": [*new["args"], *added]}
    if isinstance(old.get("env"), dict):
        kept = {name: value for name, value in old["env"].items() if name != _STATE}
        entry["env"] = kept | new.get("env", {})
    return entry


def option_of(entry: dict[str, Any], name: str) -> str | None:
    words = [str(arg) for arg in entry["args"]]
    for word, following in zip(words, [*words[1:], None], strict=True):
        if word.partition("=")[0] == name:
            return word.partition("=")[2] or following
    return None


def root_of(entry: dict[str, Any]) -> Path | None:
    """The entry's workspace, or None if that depends on the folder that the client has open."""
    root = option_of(entry, "--root") or ""
    return machine.real_path(root) if _is_fixed(root) else None


def state_folder_of(entry: dict[str, Any]) -> Path | None:
    """The entry's state folder when a GUI starts it, or None if that depends on the client."""
    match entry:
        case {"env": {"JUJU_CONFIG_DIR": str(folder)}}:
            return machine.real_path(folder) if _is_fixed(folder) else None
    return machine.real_path(machine.home_state_folder())


def _is_fixed(path: str) -> bool:
    return path.startswith(("/", "~/")) and "$" not in path and path.isprintable()


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
