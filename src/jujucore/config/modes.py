"""The choices that an owner makes by name. `Trust` and `Profile` run from strict to free."""

from enum import StrEnum
from typing import TypeVar

from jujucore.errors import ErrorCode, JujuError

Mode = TypeVar("Mode", bound=StrEnum)


class Trust(StrEnum):
    """What a client may do without asking."""

    INSPECT = "inspect"
    EDIT = "edit"
    AUTO = "auto"
    TRUSTED = "trusted"


class Ask(StrEnum):
    """What a server does with a call that needs the owner's approval."""

    #: It answers `APPROVAL_REQUIRED` at once.
    OWNER = "owner"
    #: It holds the call until the owner has answered.
    WAIT = "wait"
    #: It asks by a form in the client, and waits where the client has no forms.
    CLIENT = "client"


class Profile(StrEnum):
    """What a client may do at all."""

    READONLY = "readonly"
    REVIEW = "review"
    BUILDER = "builder"


class Surface(StrEnum):
    """How tools are listed: one by one, grouped behind gateways, or only the everyday ones."""

    FULL = "full"
    COMPACT = "compact"
    CORE = "core"


class Results(StrEnum):
    """What a model gets from a call: the whole envelope, or its lean text."""

    JSON = "json"
    TEXT = "text"


class RecoveryMode(StrEnum):
    """Who settles a changeset that a crash left half-written."""

    MANUAL = "manual"
    AUTO = "auto"


class SandboxMode(StrEnum):
    """`auto` takes the best sandbox that there is; `strict` insists on a full one."""

    STRICT = "strict"
    AUTO = "auto"
    OFF = "off"


class Feature(StrEnum):
    """Tools that are off, and unlisted, until the owner enables them."""

    WEB = "web"
    BROWSER = "browser"
    MEDIA = "media"
    DESKTOP = "desktop"
    AUTOMATION = "automation"
    SEMANTIC = "semantic"


def chosen(kind: type[Mode], name: str) -> Mode:
    try:
        return kind(name)
    except ValueError:
        message = f"{name!r} is not a {kind.__name__}. Choose from {', '.join(kind)}."
        raise JujuError(ErrorCode.INVALID_INPUT, message) from None


def stricter(mode: Mode, cap: Mode | None) -> Mode:
    return mode if cap is None else min(mode, cap, key=list(type(mode)).index)
