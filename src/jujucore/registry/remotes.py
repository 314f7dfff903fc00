"""Where each workspace's git remotes led when JUJU first saw them."""

import re
from pathlib import Path
from typing import Final

from jujucore.fs.git.repository import Repository
from jujucore.messages import well_formed
from jujucore.store import Store

PUSH: Final = " (push)"


class Remotes:
    def __init__(self, store: Store) -> None:
        self._store = store

    def known(self, workspace_id: str) -> dict[str, str]:
        rows = self._store.rows(
            "SELECT name, place FROM remotes WHERE workspace_id = ?", workspace_id
        )
        return {row["name"]: row["place"] for row in rows}

    def note(self, workspace_id: str, root: Path) -> None:
        """Record new remotes. One that has changed stays as it was, until the owner accepts it."""
        if (found := remotes_at(root)) and found.keys() - self.known(workspace_id):
            rows = [(workspace_id, *each) for each in found.items()]
            self._store.write_many("INSERT OR IGNORE INTO remotes VALUES (?, ?, ?)", rows)

    def accept(self, workspace_id: str, root: Path) -> None:
        with self._store.transaction(durable=True):
            self._store.write("DELETE FROM remotes WHERE workspace_id = ?", workspace_id)
            self.note(workspace_id, root)


def remotes_at(root: Path) -> dict[str, str]:
    """Where each remote leads, by name. A push can go elsewhere, so it has the suffix `PUSH`."""
    repository = Repository.around(root)
    settings = repository.settings if repository else {}
    found: dict[str, str] = {}
    for key, url in settings.items():
        if remote := re.fullmatch(r"remote\.(.+)\.url", key):
            name, pushed_to = well_formed(remote[1]), settings.get(f"{key[:-3]}pushurl", url)
            found |= {name: _place(url), name + PUSH: _place(pushed_to)}
    return found


def _place(url: str) -> str:
    """A form of the URL that is the same for https and ssh, and holds no password or token."""
    parts = re.fullmatch(r"\w[\w+.-]*://(?:.*@)?([^/]*)(.*)", url) or re.fullmatch(
        r"(?:[^/]*@)?([^/:]+):(.*)", url
    )
    place = f"{parts[1].lower()}/{parts[2].partition('?')[0].lstrip('/')}" if parts else url
    return well_formed(place.rstrip("/").removesuffix(".git"))
