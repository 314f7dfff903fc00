"""The one shape of every answer."""

import base64
from collections.abc import Mapping
from typing import Any, Self

import attrs

from jujucore.config import Results
from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import well_formed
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
    #: The class that the data came from, which decides its text form.
    result_type: type | None = attrs.field(default=None, eq=False, repr=False)

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def approval_id(self) -> str | None:
        """The request that the owner must approve before the call is repeated, if there is one."""
        is_asking = self.error and self.error.code is ErrorCode.APPROVAL_REQUIRED
        return self.error.detail.get("approvalId") if self.error and is_asking else None

    @property
    def has_untold_cut(self) -> bool:
        """Whether it is partial, while neither a cursor nor its text form says so."""
        from jujucore.render import form_of

        return self.truncated and not (self.next_cursor or form_of(self.result_type).tells_cuts)

    def to_mcp(self, results: Results = Results.JSON, *, is_remote: bool = False) -> dict[str, Any]:
        """The result of tools/call. A client shows the text or the structure, so both are whole."""
        wire = self.to_dict() if results == Results.JSON else None
        shown = compact_json(wire) if wire else self.to_text(is_remote=is_remote)
        text = {"type": "text", "text": shown}
        if self.media is None:
            structured = {"structuredContent": wire} if wire else {}
            return {"content": [text], **structured, "isError": not self.ok}
        data = base64.b64encode(self.media.data).decode()
        kind = "audio" if self.media.mime_type.startswith("audio/") else "image"
        return {"content": [text, {"type": kind, "data": data, "mimeType": self.media.mime_type}]}

    def to_text(self, *, is_remote: bool = False) -> str:
        """The lean text for a model. The data comes last, so a client that cuts it keeps the rest.

        A remote client must name its workspace, which the overview and each error then tell it.
        """
        from jujucore import render

        style = render.Style()
        parts = list(render.error(to_wire(self.error), style)) if self.error else []
        is_overview = self.result_type is not None and self.result_type.__name__ == "Overview"
        if is_remote and self.workspace_id and (self.error or is_overview):
            parts.append(
                f"workspaceId: {self.workspace_id}, workspaceEpoch: {self.workspace_epoch}"
            )
        parts += (f"warning: {style.word(warning)}" for warning in self.warnings)
        if self.next_cursor:
            parts.append(f"[There is more. Repeat the call with cursor: {self.next_cursor}]")
        elif self.has_untold_cut:
            parts.append("[This answer is incomplete.]")
        if self.ok:
            parts.append(render.result(self.data, self.result_type, style) or "(none)")
        return well_formed(render.joined(parts))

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
