"""Each client's events, in one form."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import Any, Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.messages import clipped, well_formed

CLIENTS: Final = ("claude-code", "codex", "cursor", "gemini", "opencode", "vscode")


class Moment(Enum):
    SESSION_START = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    TURN_END = auto()


_MOMENTS: Final = {
    name: moment
    for moment, names in {
        Moment.SESSION_START: "sessionstart",
        Moment.PROMPT: "userpromptsubmit userpromptsubmitted beforeagent beforesubmitprompt",
        Moment.BEFORE_TOOL: "pretooluse beforetool",
        Moment.AFTER_TOOL: "posttooluse posttoolusefailure aftertool",
        Moment.TURN_END: "stop stopfailure agentstop interrupt afteragent sessionend",
    }.items()
    for name in names.split()
}
# These change no file. One that starts a helper agent lasts as long as that, whose tools report
# by themselves.
# fmt: off
_HARMLESS: Final = frozenset({
    "agent", "askuserquestion", "enterplanmode", "exitplanmode", "glob", "google_web_search",
    "grep", "grep_search", "list", "list_directory", "ls", "question", "read", "read_file",
    "read_many_files", "search_file_content", "skill", "spawn_agent", "task", "todoread",
    "todowrite", "toolsearch", "update_plan", "view_image", "wait_agent", "web_fetch", "webfetch",
    "websearch", "write_todos",
})
# fmt: on
_WRITE_ONE_FILE: Final = frozenset(
    {"edit", "multiedit", "notebookedit", "replace", "write", "write_file"}
)
_IN_A_PATCH: Final = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$")
_JUJUS_TOOL: Final = re.compile(r"(?:mcp_+)?juju(?:[-_][\w-]*)?_[a-z_]+")
_NOTIFICATION: Final = "<task-notification>"
_LONGEST_TEXT: Final = 20_000


@attrs.frozen(kw_only=True)
class Event:
    client: str
    moment: Moment
    chat: str
    #: Where the project is looked for.
    folder: str
    #: The client's own id for the turn, if it has one.
    turn_key: str = ""
    is_helpers: bool = False
    #: It is a prompt that the client has made up itself.
    is_notification: bool = False
    #: The prompt, or else what the tool is to do. It may hold secrets.
    text: str = attrs.field(default="", repr=False)
    call: str = ""
    #: The client's own id for the call, and the file in which it notes an interruption.
    call_id: str = ""
    transcript: str = ""
    #: Of the tool's arguments.
    digest: str = ""
    #: The only files that the tool can change, as absolute paths, if that is known.
    files: tuple[str, ...] | None = None
    is_jujus: bool = False

    @property
    def is_aside(self) -> bool:
        """Whether it begins and ends no turn."""
        return self.is_helpers or self.is_notification

    @property
    def is_harmless(self) -> bool:
        return self.files == () and not self.is_jujus


def parse(client: str, payload: object, environment: Mapping[str, str]) -> Event | None:
    """Read what a client gave its hook. An event that does not matter here gives None."""
    if client not in CLIENTS:
        message, recovery = (
            f"There is no client {clipped(client)!r}.",
            f"Name one of {', '.join(CLIENTS)}.",
        )
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)
    if not isinstance(payload, dict):
        raise JujuError(ErrorCode.INVALID_INPUT, "A hook's event is a JSON object.")
    if (moment := _moment(payload)) is None:
        return None
    roots = payload.get("workspace_roots")
    first_root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    cwd = _text(payload, "cwd") or first_root or environment.get("PWD", "")
    variable = {"claude-code": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR"}.get(client, "")
    folder = environment.get(variable) or first_root or cwd
    if not os.path.isabs(folder) or "\0" in folder + cwd:
        raise JujuError(ErrorCode.INVALID_INPUT, "The event names no folder.")
    prompt = _text(payload, "prompt")
    event = Event(
        client=client,
        moment=moment,
        chat=_key(
            _sender(client, payload), _text(payload, "session_id", "conversation_id", "sessionId")
        ),
        folder=folder,
        turn_key=_key(key)
        if (key := _text(payload, "prompt_id", "turn_id", "generation_id"))
        else "",
        is_helpers=bool(payload.get("agent_id")),
        is_notification=prompt.lstrip().startswith(_NOTIFICATION),
        text=prompt,
    )
    is_about_a_tool = moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL)
    return _with_tool(event, payload, cwd) if is_about_a_tool else event


def _moment(payload: Mapping[str, Any]) -> Moment | None:
    if name := _text(payload, "hook_event_name", "hookEventName"):
        return _MOMENTS.get(name.lower())
    # Copilot's own form does not name the event.
    by_field = {
        "toolResult": Moment.AFTER_TOOL,
        "toolName": Moment.BEFORE_TOOL,
        "prompt": Moment.PROMPT,
    }
    return next((moment for field, moment in by_field.items() if field in payload), None)


def _sender(client: str, payload: Mapping[str, Any]) -> str:
    """Cursor and VS Code also run Claude Code's hooks, and one chat must not become two."""
    if "conversation_id" in payload:
        return "cursor"
    return "vscode" if "sessionId" in payload or "hookEventName" in payload else client


def _with_tool(event: Event, payload: Mapping[str, Any], cwd: str) -> Event:
    name, given = (
        _text(payload, "tool_name", "toolName"),
        payload.get("tool_input", payload.get("toolArgs")),
    )
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    arguments = given if isinstance(given, dict) else {"command": given}
    digest, kind = digest_of(arguments), name.lower()
    command = _command(arguments)
    files: list[str] | None = None
    is_jujus = bool(_JUJUS_TOOL.fullmatch(kind))
    if is_jujus or kind in _HARMLESS:
        files = []
    elif kind in _WRITE_ONE_FILE:
        files = (
            [path] if (path := _text(arguments, "file_path", "filePath", "notebook_path")) else None
        )
    elif kind == "apply_patch":
        patch = next((each for each in arguments.values() if isinstance(each, str)), "")
        files = _IN_A_PATCH.findall(patch) or None
    call_id = _text(payload, "tool_use_id", "toolUseId")
    transcript = _text(payload, "transcript_path") if event.client == "claude-code" else ""
    return attrs.evolve(
        event,
        text=name if files or not command else command,
        call=_key(event.chat, call_id or f"{name} {digest}"),
        call_id=call_id,
        transcript=transcript if os.path.isabs(transcript) else "",
        digest=digest,
        files=files
        if files is None
        else tuple(os.path.join(cwd, each) for each in files if "\0" not in each),
        is_jujus=is_jujus,
    )


def _command(arguments: Mapping[str, Any]) -> str:
    if isinstance(argv := arguments.get("command"), list):
        return " ".join(map(str, argv))[:_LONGEST_TEXT]
    return _text(arguments, "command", "cmd")


def _text(fields: Mapping[str, Any], *names: str) -> str:
    found = (value for name in names if isinstance(value := fields.get(name), str))
    return next(found, "")[:_LONGEST_TEXT]


def _key(*parts: str) -> str:
    return digest_of([well_formed(part) for part in parts])[-24:]
