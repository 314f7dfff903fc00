"""The one shape of every answer."""

import base64
from collections.abc import Mapping
from typing import Any, Self

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.wire import compact_json, to_wire


@attrs.frozen
class ErrorInfo:
    code: ErrorCode
    message: str
    retryable: bool
    recovery: str
    detail: Mapping[str, Any]

    @classmethod
    def of(cls, error: JujuError) -> Self:
        return cls(error.code, error.message, error.retryable, error.recovery, error.detail)


@attrs.frozen
class MediaBlock:
    mime_type: str
    data: bytes = attrs.field(repr=False)


@attrs.frozen(kw_only=True)
class Envelope:
    workspace_id: str | None = None
    workspace_epoch: str | None = None
    operation_id: str | None = None
    #: Plain JSON values, with camelCase keys.
    data: Any = None
    error: ErrorInfo | None = None
    warnings: tuple[str, ...] = ()
    truncated: bool = False
    next_cursor: str | None = None
    #: A picture or sound that goes beside the JSON.
    media: MediaBlock | None = None

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def approval_id(self) -> str | None:
        """The request that the owner must approve before the call is repeated, if there is one."""
        is_asking = self.error and self.error.code is ErrorCode.APPROVAL_REQUIRED
        return self.error.detail.get("approvalId") if self.error and is_asking else None

    def to_mcp(self) -> dict[str, Any]:
        """The result of tools/call. A client shows the text or the structure, so both are whole."""
        wire = self.to_dict()
        text = {"type": "text", "text": compact_json(wire)}
        if self.media is None:
            return {"content": [text], "structuredContent": wire, "isError": not self.ok}
        data = base64.b64encode(self.media.data).decode()
        kind = "audio" if self.media.mime_type.startswith("audio/") else "image"
        return {"content": [text, {"type": kind, "data": data, "mimeType": self.media.mime_type}]}

    def to_dict(self) -> dict[str, Any]:
        """The wire form. The data comes last, so a client that cuts long text keeps the rest."""
        return {
            "ok": self.ok,
            "error": to_wire(self.error),
            "warnings": to_wire(self.warnings),
            "truncated": self.truncated,
            "nextCursor": self.next_cursor,
            "workspaceId": self.workspace_id,
            "workspaceEpoch": self.workspace_epoch,
            "operationId": self.operation_id,
            "data": self.data,
        }
