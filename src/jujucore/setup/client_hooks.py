"""JUJU's hooks in a client's file: finding, adding, renewing and removing them."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Final, NamedTuple

from jujucore.config.documents import list_of
from jujucore.setup.client_documents import Document
from jujucore.setup.clients import HOOK_SECONDS, STATE_VARIABLE, ClientApp, Hooks, launcher

_PLUGIN_SETTINGS: Final = re.compile(r"^const JUJU = (.*)$", re.MULTILINE)


class HookCommand(NamedTuple):
    program: str
    #: None for the usual one.
    state_folder: str | None


class _Found(NamedTuple):
    #: The way to the hook: `hooks`, the event, and so on.
    keys: list[str | int]
    command: HookCommand


def add_hooks(document: Document, client: ClientApp, hooks: Hooks, state_folder: Path) -> None:
    """Add the hooks after the owner's, and renew those that are there.

    No hook changes its position, since Codex trusts each by that.
    """
    words, env = launcher(client, state_folder)
    words += ["hook", client.key]
    if hooks.layout == "plugin":
        if document.text is not None and not commands_in(document, client, hooks):
            raise ValueError("it is not JUJU's plugin")
        settings = json.dumps({"command": words, "env": env, "timeoutMs": HOOK_SECONDS * 1000})
        template = resources.files("jujucore.setup").joinpath("opencode_plugin.js").read_text()
        document.text = _PLUGIN_SETTINGS.sub(lambda _: f"const JUJU = {settings}", template)
        return
    variables = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
    # Gemini CLI would block every tool once the program is gone.
    command = " ".join([*variables, shlex.join(words), "|| true"])
    present = list(_find(document, client, hooks))
    for found in present:
        document.put([*found.keys, "command"], command)
    for event, limit in hooks.events.items():
        if all(found.keys[1] != event for found in present):
            hook = {**hooks.extra, "command": command, "timeout": limit}
            end = len(document.get(["hooks", event], list) or ())
            document.put(
                ["hooks", event, end], {"hooks": [hook]} if hooks.layout == "groups" else hook
            )


def remove_hooks(document: Document, client: ClientApp, hooks: Hooks) -> None:
    if hooks.layout == "plugin":
        if commands_in(document, client, hooks):
            document.text = None
        return
    for keys, _ in reversed(list(_find(document, client, hooks))):
        is_alone_in_group = hooks.layout == "groups" and len(document.get(keys[:-1])) == 1
        document.remove(keys[:-2] if is_alone_in_group else keys)


def commands_in(document: Document, client: ClientApp, hooks: Hooks) -> set[HookCommand]:
    """What JUJU's hooks in this file start."""
    if hooks.layout != "plugin":
        return {found.command for found in _find(document, client, hooks)}
    if line := _PLUGIN_SETTINGS.search(document.text or ""):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            settings = json.loads(line[1])
            return {HookCommand(settings["command"][0], settings["env"].get(STATE_VARIABLE))}
    return set()


def missing_events(document: Document, client: ClientApp, hooks: Hooks) -> list[str]:
    if hooks.layout == "plugin":
        return []
    present = {found.keys[1] for found in _find(document, client, hooks)}
    return [event for event in hooks.events if event not in present]


def _find(document: Document, client: ClientApp, hooks: Hooks) -> Iterator[_Found]:
    for event, listed in (document.get(["hooks"], dict) or {}).items():
        for keys, hook in _items(["hooks", event], listed):
            if hooks.layout == "groups" and isinstance(hook, dict):
                candidates = _items([*keys, "hooks"], hook.get("hooks"))
            else:
                candidates = [(keys, hook)]
            for place, candidate in candidates:
                if command := _command_of(candidate, client):
                    yield _Found(place, command)


def _items(keys: list[str | int], value: object) -> list[tuple[list[str | int], object]]:
    return [([*keys, index], item) for index, item in enumerate(list_of(value))]


def _command_of(hook: object, client: ClientApp) -> HookCommand | None:
    """Read a hook that starts `juju hook` and does nothing else."""
    if not (isinstance(hook, dict) and isinstance(hook.get("command"), str)):
        return None
    try:
        words = shlex.split(hook["command"].removesuffix("|| true"))
    except ValueError:
        return None
    has_state = bool(words) and words[0].startswith(f"{STATE_VARIABLE}=")
    state_folder = words.pop(0).partition("=")[2] if has_state else None
    match words:
        case [program, "hook", client.key] if Path(program).name in ("juju", "juju-mcp"):
            return HookCommand(program, state_folder)
        case [program, "-P", "-m", "jujucli", "hook", client.key]:
            return HookCommand(program, state_folder)
    return None
