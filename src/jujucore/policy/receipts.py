"""Idempotency: a key is reserved before the work and given a receipt after it.

A reservation without a receipt means that nobody knows whether the work was done. It is never
run again.
"""

import json
from typing import Any, Final

from jujucore.cipher import Cipher
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock
from jujucore.policy.audit import Operation
from jujucore.store import Store

_KEY: Final = "workspace_id = ? AND principal = ? AND tool = ? AND key = ?"


class Receipts:
    def __init__(self, store: Store, cipher: Cipher, clock: Clock) -> None:
        self._cipher = cipher
        self._store = store
        self._clock = clock

    def replay(self, operation: Operation, key: str) -> dict[str, Any] | None:
        """The receipt of an earlier call with this key, or None if the key is new."""
        row = self._store.row(f"SELECT * FROM receipts WHERE {_KEY}", *_key(operation, key))
        if row is None:
            return None
        if row["input_digest"] != operation.input_digest:
            message = "This idempotencyKey was used before, with other arguments."
            raise JujuError(ErrorCode.IDEMPOTENCY_CONFLICT, message)
        if not (stored := row["receipt"] and self._cipher.open_text(row["receipt"])):
            raise JujuError(
                ErrorCode.RECOVERY_REQUIRED,
                "An earlier call with this idempotencyKey has recorded no result. It may still be"
                " running, or it was interrupted; it will not be run again.",
                recovery="Repeat the call in a moment. If this stays, check the files and"
                " change_history, then use a new key.",
                detail={"operationId": row["operation_id"]},
            )
        receipt: dict[str, Any] = json.loads(stored)
        return receipt

    def reserve(self, operation: Operation, key: str) -> None:
        """Reserve a key. The caller is still in the transaction in which `replay` found it new."""
        self._store.write(
            "INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
            *_key(operation, key),
            *(operation.input_digest, operation.operation_id, self._clock()),
        )

    def settle(self, operation: Operation, key: str, receipt: dict[str, Any]) -> None:
        sql = f"UPDATE receipts SET receipt = ? WHERE {_KEY}"
        self._store.write(sql, self._cipher.seal_text(json.dumps(receipt)), *_key(operation, key))

    def release(self, operation: Operation, key: str) -> None:
        """Free the key of a call that is known to have done nothing."""
        self._store.write(f"DELETE FROM receipts WHERE {_KEY}", *_key(operation, key))

    def sweep(self, older_than: float) -> None:
        sql = "DELETE FROM receipts WHERE reserved_at < ? AND receipt IS NOT NULL"
        self._store.write(sql, older_than)


def _key(operation: Operation, key: str) -> tuple[str, str, str, str]:
    return operation.workspace_id, operation.principal.name, operation.tool, key
