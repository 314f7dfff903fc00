"""Which project an event is about. An agent may be at work in any folder of it, or outside it."""

import os
from pathlib import Path

from jujucore.config import machine
from jujucore.history.chats import workspace_of_chat
from jujucore.hooks.events import Event, Moment
from jujucore.installation import Installation


def project_of(installation: Installation, event: Event) -> Path | None:
    """The project's root, or None where there is only a broad folder such as home."""
    folder = machine.real_path(event.folder)
    if root := _of_the_chat(installation, event):
        # A chat can be resumed in another project.
        is_elsewhere = event.moment in (Moment.PROMPT, Moment.SESSION_START) and not event.is_aside
        if folder.is_relative_to(root) or not is_elsewhere:
            return root
    return project_around(installation, folder)


def project_around(installation: Installation, folder: Path) -> Path | None:
    """The nearest folder with a timeline, or else the nearest repository, or else this folder."""
    above = [
        each for each in (folder, *folder.parents) if each.is_dir() and not machine.is_broad(each)
    ]
    recorded = (each for each in above if installation.is_recorded(each))
    repositories = (each for each in above if os.path.lexists(each / ".git"))
    if root := next(recorded, None) or next(repositories, None):
        return root
    return folder if folder in above else None


def _of_the_chat(installation: Installation, event: Event) -> Path | None:
    workspace_id = workspace_of_chat(installation.store, event.chat)
    known = installation.known_folders.table.get(workspace_id) if workspace_id else None
    return known.root if known and installation.known_folders.is_in_place(known) else None
