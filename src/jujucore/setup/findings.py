"""What the doctor says of one thing."""

from enum import StrEnum
from typing import NamedTuple

import attrs

from jujucore.errors import JujuError


class Health(StrEnum):
    OK = "ok"
    #: Optional, and not in use.
    OFF = "off"
    #: It works, but less well or less safely than it could.
    WARNING = "warning"
    #: Something that the owner has asked for, or relies on, does not work.
    FAULT = "fault"


@attrs.frozen
class CheckResult:
    check: str
    health: Health
    detail: str
    mend: str | None = None


class Result(NamedTuple):
    """A `CheckResult` without the check's name, which the doctor adds."""

    health: Health
    detail: str
    mend: str | None = None

    @classmethod
    def of(cls, error: JujuError, health: Health = Health.FAULT, about: str = "") -> "Result":
        return cls(health, f"{about}: {error.message}" if about else error.message, error.recovery)
