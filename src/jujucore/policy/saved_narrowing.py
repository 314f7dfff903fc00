"""The narrowing that holds in a workspace, kept in the store for every process and restart."""

import json

from jujucore.config import Hints
from jujucore.config.hints import strictest
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.folder_identity import may_be_same
from jujucore.store import Store
from jujucore.wire import compact_json, from_wire, to_wire


class SavedNarrowing:
    """With a `birthmark`, it serves only while the workspace is that folder.

    The path rules keep asking it, so an open folder stops once it has been adopted away.
    """

    def __init__(self, store: Store, workspace_id: str, birthmark: str | None = None) -> None:
        self._store = store
        self._workspace_id = workspace_id
        self._birthmark = birthmark
        self._parsed = "{}", Hints()

    def get(self) -> Hints:
        sql = "SELECT narrowing, birthmark FROM workspaces WHERE id = ?"
        text, mark = self._store.rows(sql, self._workspace_id)[0]
        if self._birthmark not in (None, mark) and not may_be_same(self._birthmark, mark):
            raise JujuError(
                ErrorCode.STALE_WORKSPACE,
                "`juju adopt` has changed which workspace this folder is.",
                recovery="Ask the owner to start JUJU again in the project's folder.",
            )
        if text != (parsed := self._parsed)[0]:
            self._parsed = parsed = text, from_wire(json.loads(text), Hints)
        return parsed[1]

    def tighten(self, limits: Hints) -> None:
        with self._store.transaction(durable=True):
            self.replace(strictest(self.get(), limits))

    def replace(self, limits: Hints) -> None:
        sql = "UPDATE workspaces SET narrowing = ? WHERE id = ?"
        self._store.write(sql, compact_json(to_wire(limits)), self._workspace_id)
