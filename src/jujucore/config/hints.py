"""A project's own .juju.json. It comes with the repository, so it can only narrow."""

from collections.abc import Mapping
from typing import Annotated, Final

import attrs

from jujucore.config.documents import parse_json
from jujucore.config.modes import Profile, Trust
from jujucore.config.secret_globs import check_secret_globs
from jujucore.errors import ErrorCode, JujuError
from jujucore.shapes import Mismatch, from_wire

HINTS_FILE: Final = ".juju.json"


@attrs.frozen(kw_only=True)
class Hints:
    trust: Annotated[Trust | None, "The freest trust mode that clients get here."] = None
    profile: Annotated[Profile | None, "The freest profile that clients get here."] = None
    secret_globs: Annotated[tuple[str, ...], "More secret paths, as globs."] = attrs.field(
        default=(), validator=check_secret_globs
    )
    tasks: Annotated[Mapping[str, str], "Commands by name, for the overview."] = attrs.Factory(dict)


def parse_hints(raw: bytes) -> Hints:
    try:
        return from_wire(parse_json(raw), Hints)
    except ValueError as error:
        raise JujuError(ErrorCode.CONFIG_INVALID, f"{error}.") from None
    except Mismatch as mismatch:
        raise JujuError(ErrorCode.CONFIG_INVALID, str(mismatch)) from None
