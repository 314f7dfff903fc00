"""Stored plans. A plan never changes, expires, and is applied at most once."""

import json

from jujucore.config import Limits
from jujucore.edits import ChangeSource, Draft
from jujucore.edits.steps import step_from_json, step_to_json
from jujucore.errors import ErrorCode, JujuError
from jujucore.history.journal import ChangesetStatus
from jujucore.ids import Clock, new_id
from jujucore.messages import clipped
from jujucore.policy import Principal
from jujucore.store import Store


class Plans:
    def __init__(self, store: Store, workspace_id: str, limits: Limits, clock: Clock) -> None:
        self._store = store
        self._workspace_id = workspace_id
        self._limits = limits
        self._clock = clock

    def save(self, draft: Draft, by: Principal) -> tuple[str, float]:
        """Store a plan, and return its id and expiry."""
        plan_id, expires_at = new_id("plan"), self._clock() + self._limits.plan_ms / 1000
        self._store.insert(
            "plans",
            id=plan_id,
            workspace_id=self._workspace_id,
            principal=by.name,
            hash=draft.digest,
            expires_at=expires_at,
            warnings=json.dumps(draft.warnings),
            unchanged=json.dumps(dict(draft.unchanged)),
            steps="\n".join(map(step_to_json, draft.steps)),
        )
        return plan_id, expires_at

    def load(self, plan_id: str, plan_hash: str, by: Principal) -> Draft:
        """Load a plan that can still be applied. One whose changeset failed can be."""
        sql = (
            "SELECT p.*, c.status FROM plans p LEFT JOIN changesets c ON c.id = p.used_by"
            " WHERE p.workspace_id = ? AND p.id = ?"
        )
        row = self._store.row(sql, self._workspace_id, plan_id)
        if row is None or not by.sees(row["principal"]):
            message = f"There is no plan {clipped(plan_id)}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Preview the change again.")
        steps = tuple(step_from_json(line) for line in row["steps"].split("\n") if line)
        warnings = tuple(json.loads(row["warnings"]))
        unchanged = json.loads(row["unchanged"])
        draft = Draft(
            steps, ChangeSource.PLAN, warnings=warnings, unchanged=unchanged, plan_id=plan_id
        )
        if not plan_hash == row["hash"] == draft.digest:
            recovery = "Pass the planHash that came with this planId."
            raise JujuError(
                ErrorCode.PLAN_INVALID, f"{plan_id} has another hash.", recovery=recovery
            )
        if (used := row["used_by"]) is not None and row["status"] != ChangesetStatus.FAILED:
            message = f"{plan_id} has been used already, for {used or 'no change'}."
            raise JujuError(ErrorCode.PLAN_INVALID, message, detail={"changesetId": used or None})
        if row["expires_at"] <= self._clock():
            raise JujuError(ErrorCode.PLAN_INVALID, f"{plan_id} has expired.")
        return draft

    def mark_used(self, draft: Draft, changeset_id: str | None) -> None:
        if draft.plan_id:
            sql = "UPDATE plans SET used_by = ? WHERE id = ?"
            self._store.write(sql, changeset_id or "", draft.plan_id)

    def sweep(self, older_than: float) -> None:
        sql = "DELETE FROM plans WHERE workspace_id = ? AND expires_at < ?"
        self._store.write(sql, self._workspace_id, older_than)
