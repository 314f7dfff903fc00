"""The one exception that JUJU raises, and its codes."""

import errno
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Final


class ErrorCode(StrEnum):
    INVALID_INPUT = "INVALID_INPUT"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    FILE_TOO_LARGE = "FILE_TOO_LARGE"
    PATH_DENIED = "PATH_DENIED"
    NOT_FOUND = "NOT_FOUND"
    ALREADY_EXISTS = "ALREADY_EXISTS"
    UNSUPPORTED_ENCODING = "UNSUPPORTED_ENCODING"
    AMBIGUOUS_EDIT = "AMBIGUOUS_EDIT"
    AMBIGUOUS_SYMBOL = "AMBIGUOUS_SYMBOL"
    PATCH_FAILED = "PATCH_FAILED"
    FILE_CHANGED = "FILE_CHANGED"
    PLAN_INVALID = "PLAN_INVALID"
    RECOVERY_REQUIRED = "RECOVERY_REQUIRED"
    PARTIAL_RECOVERY_REQUIRED = "PARTIAL_RECOVERY_REQUIRED"
    IDEMPOTENCY_CONFLICT = "IDEMPOTENCY_CONFLICT"
    AUTH_REQUIRED = "AUTH_REQUIRED"
    FORBIDDEN = "FORBIDDEN"
    APPROVAL_REQUIRED = "APPROVAL_REQUIRED"
    WORKSPACE_MISMATCH = "WORKSPACE_MISMATCH"
    STALE_WORKSPACE = "STALE_WORKSPACE"
    BUSY = "BUSY"
    TIMEOUT = "TIMEOUT"
    NOT_SUPPORTED = "NOT_SUPPORTED"
    IO_ERROR = "IO_ERROR"
    STORE_ERROR = "STORE_ERROR"
    CONFIG_INVALID = "CONFIG_INVALID"
    INTERNAL_ERROR = "INTERNAL_ERROR"


#: For each code: what it means, and the next step when the error knows no better one.
EXPLANATIONS: Final[Mapping[ErrorCode, tuple[str, str]]] = {
    ErrorCode.INVALID_INPUT: ("An argument is malformed.", "Correct it and call again."),
    ErrorCode.LIMIT_EXCEEDED: (
        "The input is over a limit, which the message names.",
        "Send less at a time, or ask the owner to raise the limit in config.toml.",
    ),
    ErrorCode.FILE_TOO_LARGE: (
        "The file is too large for this operation.",
        "Ask the owner to raise the limit in config.toml.",
    ),
    ErrorCode.PATH_DENIED: (
        "The path policy refuses the path; `detail.reason` says why.",
        "Use a relative path to an ordinary file inside the workspace.",
    ),
    ErrorCode.NOT_FOUND: (
        "The file, tool or id does not exist for this caller.",
        "Check the spelling.",
    ),
    ErrorCode.ALREADY_EXISTS: (
        "Something is already at that path.",
        "Choose another path, or delete what is there first.",
    ),
    ErrorCode.UNSUPPORTED_ENCODING: (
        "The file is binary, or the text does not fit its encoding.",
        "If it is text, give its `encoding` to read_files.",
    ),
    ErrorCode.AMBIGUOUS_EDIT: (
        "The text occurs `detail.found` times, not as often as expected, or overlaps itself.",
        "Copy the text from the file exactly, with enough around it to be unique.",
    ),
    ErrorCode.AMBIGUOUS_SYMBOL: (
        "Several declarations have that name; `detail.candidates` lists them.",
        "Give the qualified name, or add `line`.",
    ),
    ErrorCode.PATCH_FAILED: (
        "The patch cannot be parsed, or a hunk fits nowhere or in several places. Nothing was"
        " written.",
        "Correct the patch and send all of it again.",
    ),
    ErrorCode.FILE_CHANGED: (
        "A file is no longer as it was read, previewed or left. Nothing was written.",
        "Read the file again and redo the change.",
    ),
    ErrorCode.PLAN_INVALID: (
        "The plan has expired, was applied already, or has another hash.",
        "Preview the change again.",
    ),
    ErrorCode.RECOVERY_REQUIRED: (
        "Earlier work was interrupted, and may be only partly done.",
        "Ask the owner to run `juju recover`.",
    ),
    ErrorCode.PARTIAL_RECOVERY_REQUIRED: (
        "A change failed half-way and could not be taken back; `detail.paths` lists the files.",
        "Ask the owner to run `juju recover`.",
    ),
    ErrorCode.IDEMPOTENCY_CONFLICT: (
        "The idempotency key was used with other arguments.",
        "Use a new key for a new call.",
    ),
    ErrorCode.AUTH_REQUIRED: (
        "The HTTP request has no valid login. This is the `code` in the body of a 401.",
        "Log in, as the WWW-Authenticate header says.",
    ),
    ErrorCode.FORBIDDEN: (
        "The caller's scopes or profile do not allow the action.",
        "Only the owner can widen what this client may do.",
    ),
    ErrorCode.APPROVAL_REQUIRED: (
        "The owner must approve this exact call; see `detail.approvalId`.",
        "Ask the owner to run `juju approve`, then repeat the call unchanged.",
    ),
    ErrorCode.WORKSPACE_MISMATCH: (
        "`workspaceId` names no workspace of this caller.",
        "Call project_overview without workspaceId, and use the one that it returns.",
    ),
    ErrorCode.STALE_WORKSPACE: (
        "The server restarted or is closing, or the workspace's folder was moved or replaced.",
        "Call project_overview without workspaceEpoch, and use the one that it returns.",
    ),
    ErrorCode.BUSY: (
        "Other work is using something that this call needs.",
        "Try again in a moment.",
    ),
    ErrorCode.TIMEOUT: (
        "The work ran out of time, so its answer is unknown.",
        "Ask for less at a time.",
    ),
    ErrorCode.NOT_SUPPORTED: (
        "This system or installation cannot do it.",
        "Install or enable what the message names.",
    ),
    ErrorCode.IO_ERROR: (
        "The operating system refused the operation.",
        "Check permissions and free space, then try again.",
    ),
    ErrorCode.STORE_ERROR: (
        "JUJU's own state cannot be read or written.",
        "The owner should check the state folder's permissions and free space.",
    ),
    ErrorCode.CONFIG_INVALID: ("A setting is wrong.", "Correct the file that the message names."),
    ErrorCode.INTERNAL_ERROR: (
        "JUJU failed because of a bug of its own.",
        "Check the files before trying again; the server's log has the details.",
    ),
}

#: The very same call may succeed later.
RETRYABLE: Final = frozenset({ErrorCode.APPROVAL_REQUIRED, ErrorCode.BUSY, ErrorCode.IO_ERROR})


class JujuError(Exception):
    """A refusal or failure: its `code`, its cause in `message`, and the next step in `recovery`."""

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        *,
        recovery: str | None = None,
        detail: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.recovery = recovery or EXPLANATIONS[code][1]
        self.detail = dict(detail or {})

    @property
    def retryable(self) -> bool:
        return self.code in RETRYABLE

    def __str__(self) -> str:
        return self.message


class os_errors:  # noqa: N801
    """Turn an `OSError` into a `JujuError` that begins "Could not {doing}"."""

    def __init__(self, doing: str) -> None:
        self._doing = doing

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, OSError):
            is_too_long = error.errno == errno.ENAMETOOLONG
            raise JujuError(
                ErrorCode.INVALID_INPUT if is_too_long else ErrorCode.IO_ERROR,
                # Only strerror: the exception's own text may hold an absolute path.
                f"Could not {self._doing}: {error.strerror}.",
                detail={"errno": errno.errorcode.get(error.errno or 0)},
            ) from error
