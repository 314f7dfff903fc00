"""Who may use which workspace, for what, until when. It is read on every call."""

from collections.abc import Iterable

from jujucore.access.scopes import scopes_in
from jujucore.marks import Clock
from jujucore.policy import Audit, Scope
from jujucore.store import Store


class AccessTable:
    def __init__(self, store: Store, audit: Audit, clock: Clock) -> None:
        self._store = store
        self._audit = audit
        self._clock = clock

    def scopes(self, principal: str, workspace_id: str) -> tuple[Scope, ...]:
        row = self._store.row(
            "SELECT scopes FROM access WHERE principal = ? AND workspace_id = ?"
            " AND (expires_at IS NULL OR expires_at > ?)",
            *(principal, workspace_id, self._clock()),
        )
        return scopes_in(row["scopes"]) if row else ()

    def workspaces(self, principal: str) -> list[str]:
        rows = self._store.rows("SELECT workspace_id FROM access WHERE principal = ?", principal)
        return [row[0] for row in rows if self.scopes(principal, row[0])]

    def set(
        self, principal: str, workspace_id: str, scopes: Iterable[Scope], until: float | None = None
    ) -> None:
        """No scopes is no access."""
        text = " ".join(scopes)
        with self._store.transaction(durable=True):
            sql = "DELETE FROM access WHERE principal = ? AND workspace_id = ?"
            self._store.write(sql, principal, workspace_id)
            if text:
                sql = "INSERT INTO access VALUES (?, ?, ?, ?, ?)"
                self._store.write(sql, principal, workspace_id, text, self._clock(), until)
            self._audit.record_decision(workspace_id, "access", f"{principal}: {text or 'none'}")
