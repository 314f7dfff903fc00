"""Cursors: a signed position. They need no storage, and hold in any process."""

import base64
import hmac
import json
from typing import Any

from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.policy import Operation


def make_cursor(installation: Installation, operation: Operation, position: Any) -> str:
    payload = json.dumps([_call_mark(operation), position], separators=(",", ":")).encode()
    body = base64.urlsafe_b64encode(payload).decode().rstrip("=")
    return f"{body}.{_signature(installation, operation, body)}"


def read_cursor(installation: Installation, operation: Operation, cursor: str) -> Any:
    body, _, signature = cursor.partition(".")
    recovery = "Repeat the call that gave the cursor with nothing changed but `cursor`."
    if not (cursor.isascii() and len(signature) == 16):
        raise JujuError(ErrorCode.INVALID_INPUT, "`cursor` is not a nextCursor.", recovery=recovery)
    if not hmac.compare_digest(signature, _signature(installation, operation, body)):
        raise JujuError(ErrorCode.NOT_FOUND, "There is no such cursor.", recovery=recovery)
    mark, position = json.loads(base64.urlsafe_b64decode(body + "=="))
    if mark != _call_mark(operation):
        message = "`cursor` comes from a call with other arguments."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=recovery)
    return position


def _call_mark(operation: Operation) -> str:
    return (operation.input_digest or "")[-8:]


def _signature(installation: Installation, operation: Operation, body: str) -> str:
    bound = json.dumps([operation.workspace_id, operation.principal.name, body])
    return installation.sign("cursor", bound.encode())
