"""`juju hook CLIENT`. It runs before click is loaded, as an agent waits for it at each tool.

It prints nothing on standard output, which some clients give to their model, and ends with 0 or 1,
since any other status blocks the tool in some of them.
"""

import json
import os
import sys

from jujucli import background
from jujucore.hook_line import RECORDED, link_for, send

_LARGEST_EVENT = 256 * 1024 * 1024
_RESULTS = ("tool_response", "tool_output", "toolResult", "error")
_VARIABLES = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")


def run(arguments: list[str]) -> int:
    client = next(iter(arguments), "")
    environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    environment["PWD"] = _current_folder()
    folders = [each for each in environment.values() if os.path.isabs(each)]
    try:
        payload = json.loads(sys.stdin.buffer.read(_LARGEST_EVENT))
        if isinstance(payload, dict):
            payload = {key: None if key in _RESULTS else value for key, value in payload.items()}
            if isinstance(cwd := payload.get("cwd"), str) and os.path.isabs(cwd):
                folders.insert(0, cwd)
        request = {"client": client, "payload": payload, "environment": environment}
        if not _is_taken_by_a_known_recorder(request, folders):
            from jujucore.host.hook_delivery import deliver

            deliver(request, lambda root: background.start("watch", root))
    except (Exception, KeyboardInterrupt) as error:
        _complain(client, next(iter(folders), ""), error)
        return 1
    return 0


def _is_taken_by_a_known_recorder(request: object, folders: list[str]) -> bool:
    """Try those of the folders and of the ones above. Each declines what is not its project's."""
    state, tried = background.state_folder(), set()
    for folder in map(os.path.realpath, folders):
        while folder not in tried:
            tried.add(folder)
            if os.path.exists(link := link_for(state, folder)) and send(link, request) == RECORDED:
                return True
            folder = os.path.dirname(folder)
    return False


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def _complain(client: str, folder: str, error: BaseException) -> None:
    from pathlib import Path

    from jujucli import terminal
    from jujucore.history.missed_events import note_failure

    is_bad_json = isinstance(error, json.JSONDecodeError | UnicodeDecodeError)
    message = "The event is not JSON." if is_bad_json else str(error) or type(error).__name__
    note_failure(Path(background.state_folder()), client[:40], folder, message)
    terminal.note(f"JUJU could not record this step. {message} See `juju doctor`.")
