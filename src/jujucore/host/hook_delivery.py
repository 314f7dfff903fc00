"""Bringing a hook's event to a process that records its project, which is started if need be."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from jujucore import hooks
from jujucore.fs import WorkspaceFS
from jujucore.hook_line import RECORDED, link_for, send
from jujucore.host.control_client import LiveServer
from jujucore.installation import Installation
from jujucore.messages import well_formed
from jujucore.workspace import Workspace

_START_SECONDS: Final = 10


def deliver(
    request: Mapping[str, Any], start_recorder: Callable[[Path], Callable[[], bool]]
) -> None:
    """Have the event recorded, or raise. `start_recorder` returns a way to ask if it still runs."""
    event = hooks.parse(request["client"], request["payload"], request["environment"])
    if event is None or event.is_harmless:
        return
    with Installation() as installation:
        root = hooks.project_of(installation, event)
        if root is None or not installation.settings.checkpoints:
            return
        # This refuses a root that no recorder could open.
        with WorkspaceFS(root, settings=installation.settings) as fs:
            if _offer(installation.folder, root, request):
                return
            is_running, deadline = start_recorder(root), time.monotonic() + _START_SECONDS
            while is_running() and time.monotonic() < deadline:
                time.sleep(0.02)
                if _offer(installation.folder, root, request):
                    return
            # The point before a tool matters more than who takes it.
            with Workspace(fs, installation) as ws:
                hooks.handle(ws, event)


def _offer(state: Path, root: Path, request: Mapping[str, Any]) -> bool:
    """Offer the event to the servers of this root, and leave a link to the one that takes it."""
    for server in LiveServer.all(state, seconds=0.5):
        is_for_root = server.status and server.status.root == well_formed(str(root))
        if is_for_root and send(str(server.path), request) == RECORDED:
            link = Path(link_for(str(state), str(root)))
            with suppress(OSError):
                link.unlink(missing_ok=True)
                link.symlink_to(server.path.name)
            return True
    return False
