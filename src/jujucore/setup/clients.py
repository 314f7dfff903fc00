"""The clients that can start JUJU: where each keeps its servers and hooks, and JUJU's entry."""

import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, Literal

import attrs

from jujucore.config import Ask, Results, Surface, Trust, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import clipped, did_you_mean, near_names

STATE_VARIABLE: Final = "JUJU_CONFIG_DIR"
#: The options that `entry_for` decides, with the number of words in each.
_DECIDED: Final = {"--root": 2, "--trust": 2} | dict.fromkeys(
    ["--find-root", "--allow-unsafe-root", "--bypass", "--allow", "--all"], 1
)
#: The options that `entry_for` proposes. Where an entry has one already, its value stays.
_PROPOSED: Final = ("--results", "--tools", "--ask")
#: What some clients would replace in a path.
_EXPANDED: Final = ("$", "{env:", "{file:")
HOOK_SECONDS: Final = 120


@attrs.frozen
class Place:
    """Where a client keeps one of its files."""

    #: Its path in a project, if the client knows of projects.
    in_project: str | None
    #: Its path for all projects: below home if it has a dot first, else with programs' settings.
    for_user: str
    #: A variable that names another folder for the latter, and the path below that folder.
    moved_by: tuple[str, str] | None = None
    #: Members that a new file needs or that the client adds, and that mean nothing by themselves.
    header: Mapping[str, object] = attrs.Factory(dict)

    @property
    def user_path(self) -> Path:
        if self.moved_by and (folder := machine.environment().get(self.moved_by[0])):
            return machine.typed_path(folder) / self.moved_by[1]
        is_hidden = self.for_user.startswith(".")
        return (machine.home() if is_hidden else machine.settings_folder()) / self.for_user


@attrs.frozen(kw_only=True)
class Hooks:
    place: Place
    #: An event lists groups of hooks, or the hooks themselves. A plugin is a whole file.
    layout: Literal["groups", "flat", "plugin"]
    #: Each event with its time limit, in the client's unit.
    events: Mapping[str, int] = attrs.Factory(dict)
    #: What a hook needs besides its command and time limit.
    extra: Mapping[str, str] = attrs.Factory(lambda: {"type": "command"})
    #: What the owner must do before they run.
    next_step: str


@attrs.frozen(kw_only=True)
class Permission:
    """A setting outside JUJU's entry that lets the client call it. `{}` is the server's name."""

    place: Place
    keys: tuple[str, ...]
    value: str
    #: Whether the keys lead to a list that is to hold the value.
    is_listed: bool = True
    is_for_projects_only: bool = False


@attrs.frozen(kw_only=True)
class ClientApp:
    key: str
    title: str
    servers: Place
    table: str = "mcpServers"
    #: What an entry needs besides its command. A value that the owner has changed is kept.
    extra: Mapping[str, object] = attrs.Factory(dict)
    #: Whether its `command` is a list with the arguments, and its variables are `environment`.
    has_command_list: bool = False
    #: Its word for the open folder. Without one, a server for all projects finds that itself.
    open_folder: str | None = None
    #: What `--allow-tools` adds to the entry, and elsewhere.
    allowing: Mapping[str, object] = attrs.Factory(dict)
    permissions: tuple[Permission, ...] = ()
    #: Whether it can show a server's question to the owner.
    shows_forms: bool = False
    next_step: str
    hooks: Hooks | None = None


def _events(names: str, limit: int = HOOK_SECONDS) -> dict[str, int]:
    return dict.fromkeys(names.split(), limit)


_COMMON_EVENTS: Final = _events("SessionStart UserPromptSubmit PreToolUse PostToolUse Stop")
_CLAUDE_SETTINGS: Final = Place(
    ".claude/settings.local.json", ".claude/settings.json", ("CLAUDE_CONFIG_DIR", "settings.json")
)
_GEMINI_SETTINGS: Final = Place(
    ".gemini/settings.json", ".gemini/settings.json", ("GEMINI_CLI_HOME", ".gemini/settings.json")
)
_OPENCODE_SETTINGS: Final = Place(
    "opencode.json",
    ".config/opencode/opencode.json",
    ("XDG_CONFIG_HOME", "opencode/opencode.json"),
    header={"$schema": "https://opencode.ai/config.json"},
)
_UNTRIED: Final = "follow its documentation and are untried: `juju doctor` shows if one has fired."

_ALL: Final = (
    ClientApp(
        key="claude-code",
        title="Claude Code",
        shows_forms=True,
        servers=Place(".mcp.json", ".claude.json", ("CLAUDE_CONFIG_DIR", ".claude.json")),
        permissions=(
            Permission(place=_CLAUDE_SETTINGS, keys=("permissions", "allow"), value="mcp__{}"),
            Permission(
                place=_CLAUDE_SETTINGS,
                keys=("enabledMcpjsonServers",),
                value="{}",
                is_for_projects_only=True,
            ),
        ),
        next_step="Start `claude` in the project, and accept the server if it asks.",
        hooks=Hooks(
            place=_CLAUDE_SETTINGS,
            layout="groups",
            events=_COMMON_EVENTS | _events("PostToolUseFailure SessionEnd"),
            next_step="Claude Code runs the hooks once you have trusted the folder in it.",
        ),
    ),
    ClientApp(
        key="claude-desktop",
        title="Claude Desktop",
        servers=Place(None, "Claude/claude_desktop_config.json"),
        next_step="Quit Claude Desktop, and start it again.",
    ),
    ClientApp(
        key="codex",
        title="Codex",
        shows_forms=True,
        servers=Place(".codex/config.toml", ".codex/config.toml", ("CODEX_HOME", "config.toml")),
        table="mcp_servers",
        # Codex waits only a second for a server that is not required, and then goes on without it.
        extra={"required": True, "startup_timeout_sec": 60},
        allowing={"default_tools_approval_mode": "approve"},
        next_step=(
            "Start `codex` in the project. It reads a project's file once you trust the project."
        ),
        hooks=Hooks(
            place=Place(".codex/hooks.json", ".codex/hooks.json", ("CODEX_HOME", "hooks.json")),
            layout="groups",
            events=_COMMON_EVENTS | _events("Interrupt SessionEnd", 3),  # Codex allows no more.
            next_step=(
                "Codex skips the hooks until you trust them: start `codex`, and at"
                ' "Hooks need review" choose "Trust all and continue". `codex exec` never asks.'
            ),
        ),
    ),
    ClientApp(
        key="cursor",
        title="Cursor",
        shows_forms=True,
        servers=Place(".cursor/mcp.json", ".cursor/mcp.json"),
        open_folder="${workspaceFolder}",
        next_step="Open the project in Cursor, and enable the server in its MCP settings.",
        hooks=Hooks(
            place=Place(".cursor/hooks.json", ".cursor/hooks.json", header={"version": 1}),
            layout="flat",
            events=_events(
                "sessionStart beforeSubmitPrompt preToolUse postToolUse postToolUseFailure"
                " stop sessionEnd"
            ),
            extra={},
            next_step=f"Trust the workspace in Cursor. The hooks {_UNTRIED}",
        ),
    ),
    ClientApp(
        key="vscode",
        title="VS Code",
        shows_forms=True,
        servers=Place(".vscode/mcp.json", "Code/User/mcp.json"),
        table="servers",
        extra={"type": "stdio"},
        next_step="Open the project in VS Code, and start the server from `MCP: List Servers`.",
        hooks=Hooks(
            place=Place(
                ".github/hooks/juju.json", ".copilot/hooks/juju.json", header={"version": 1}
            ),
            layout="flat",
            events=_COMMON_EVENTS,
            next_step=f"Trust the workspace in VS Code. The hooks {_UNTRIED}",
        ),
    ),
    ClientApp(
        key="gemini",
        title="Gemini CLI",
        servers=_GEMINI_SETTINGS,
        allowing={"trust": True},
        next_step="Start `gemini` in the project, and trust the folder if it asks.",
        hooks=Hooks(
            place=_GEMINI_SETTINGS,
            layout="groups",
            events=_events(
                "SessionStart BeforeAgent BeforeTool AfterTool AfterAgent SessionEnd",
                HOOK_SECONDS * 1000,
            ),
            next_step=(
                "Gemini CLI runs a project's hooks only if you trust the folder, and start it"
                " there and not in a subfolder."
            ),
        ),
    ),
    ClientApp(
        key="opencode",
        title="opencode",
        servers=_OPENCODE_SETTINGS,
        table="mcp",
        extra={"type": "local"},
        has_command_list=True,
        permissions=(
            Permission(
                place=_OPENCODE_SETTINGS,
                keys=("permission", "{}_*"),
                value="allow",
                is_listed=False,
            ),
        ),
        next_step="Start `opencode` in the project.",
        hooks=Hooks(
            place=Place(
                ".opencode/plugins/juju.js",
                ".config/opencode/plugins/juju.js",
                ("XDG_CONFIG_HOME", "opencode/plugins/juju.js"),
            ),
            layout="plugin",
            next_step="opencode loads the plugin when it next starts, with no question.",
        ),
    ),
)
CLIENTS: Final = {client.key: client for client in _ALL}


def client_named(typed: str) -> str:
    """A client's key, found from its key or its title in any spelling."""
    for name, client in CLIENTS.items():
        if _letters(typed) in (_letters(name), _letters(client.title)):
            return name
    message = f"There is no client {clipped(typed)}.{did_you_mean(near_names(typed, CLIENTS))}"
    raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=f"Name one of {', '.join(CLIENTS)}.")


def launcher(client: ClientApp, state_folder: Path) -> tuple[list[str], dict[str, str]]:
    """The words and variables that start JUJU. They rely on no PATH, since a GUI has none."""
    script = Path(sysconfig.get_path("scripts"), "juju")
    words = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "jujucli"]
    is_usual = state_folder == machine.real_path(machine.home_state_folder())
    env = {} if is_usual else {STATE_VARIABLE: str(state_folder)}
    for path in (words[0], *env.values()):
        _check_is_plain(client, path)
    return words, env


def entry_for(
    client: ClientApp, root: Path | None, trust: Trust | None, state_folder: Path, is_unsafe: bool
) -> dict[str, Any]:
    """Build the command, arguments and variables of JUJU's entry."""
    (command, *args), env = launcher(client, state_folder)
    _check_is_plain(client, str(root or ""))
    folder = str(root) if root else client.open_folder
    args += ["stdio", *(["--root", folder] if folder else ["--find-root"])]
    args += ["--trust", trust.value] if trust else []
    args += ["--allow-unsafe-root"] if is_unsafe else []
    args += ["--results", Results.TEXT.value, "--tools", Surface.CORE.value]
    args += ["--ask", (Ask.CLIENT if client.shows_forms else Ask.WAIT).value]
    return {"command": command, "args": args, **({"env": env} if env else {})}


def as_written(client: ClientApp, entry: dict[str, Any]) -> dict[str, Any]:
    """Give an entry the shape that it has in the client's file."""
    if not client.has_command_list:
        return entry
    written = {"environment" if key == "env" else key: value for key, value in entry.items()}
    written["command"] = [entry["command"], *written.pop("args")]
    return written


def as_read(client: ClientApp, written: Any) -> Any:
    """Give what a client's file holds the usual shape, with `command`, `args` and `env`."""
    match written:
        case {"command": [command, *args]} if client.has_command_list:
            entry = {"env" if key == "environment" else key: written[key] for key in written}
            return entry | {"command": command, "args": args}
    return written


def _check_is_plain(client: ClientApp, path: str) -> None:
    if any(mark in path for mark in _EXPANDED) or not path.isprintable():
        message = f"{client.title} would misread the path {path!r}."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Rename that folder.")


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
    fresh = list(new["args"])
    for name in _PROPOSED:
        fresh[fresh.index(name) + 1] = option_of(old, name) or option_of(new, name)
    lengths = _DECIDED | dict.fromkeys(_PROPOSED, 2)
    while args:
        name, equals, _ = str(args[0]).partition("=")
        added += [] if name in lengths else args[:1]
        args = args[1 if equals else lengths.get(name, 1) :]
    entry = old | new | {"args": [*fresh, *added]}
    if isinstance(old.get("env"), dict):
        kept = {name: value for name, value in old["env"].items() if name != STATE_VARIABLE}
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
