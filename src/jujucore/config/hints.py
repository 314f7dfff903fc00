"""A project's own .juju.json. It comes with the repository, so it can only narrow."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Final

import attrs

from jujucore.config.documents import parse_json, text_of
from jujucore.config.modes import Profile, Trust, stricter
from jujucore.config.secret_globs import check_secret_globs
from jujucore.errors import ErrorCode, JujuError
from jujucore.wire import Mismatch, from_wire

HINTS_FILE: Final = ".juju.json"

_STRING: Final = r'"(?:[^"\\]|\\.)*+"'
_KEY_WITH_LIST: Final = re.compile(rf"\b\w++[^\w\[]{{0,40}}+\[((?:{_STRING}|[\s,])*+)\]")
_SIGN_OF_SECRETS: Final = re.compile(r"(?i)secret|:\s*+\[|\0")


@attrs.frozen(kw_only=True)
class Hints:
    trust: Annotated[Trust | None, "The most permissive trust mode that clients get here."] = None
    profile: Annotated[Profile | None, "The most permissive profile that clients get here."] = None
    secret_globs: Annotated[tuple[str, ...], "More secret paths, as globs."] = attrs.field(
        default=(), validator=check_secret_globs
    )
    tasks: Annotated[Mapping[str, str], "Commands by name, for the overview."] = attrs.Factory(dict)


def parse_hints(raw: bytes) -> Hints:
    try:
        document = parse_json(raw)
        if isinstance(document, dict):
            document.pop("$schema", None)  # It is for editors.
        return from_wire(document, Hints)
    except ValueError as error:
        raise JujuError(ErrorCode.CONFIG_INVALID, f"{error}.") from None
    except Mismatch as mismatch:
        raise JujuError(ErrorCode.CONFIG_INVALID, str(mismatch)) from None


def strictest(*hints: Hints) -> Hints:
    """Combine the restrictions of all the hints. Equal restrictions give equal results."""
    trust, profile = Trust.TRUSTED, Profile.BUILDER
    for each in hints:
        trust, profile = stricter(trust, each.trust), stricter(profile, each.profile)
    return Hints(
        trust=None if trust is Trust.TRUSTED else trust,
        profile=None if profile is Profile.BUILDER else profile,
        secret_globs=tuple(sorted({glob for each in hints for glob in each.secret_globs})),
    )


def secrets_meant_by(raw: bytes) -> Hints | None:
    """The secret globs in a file that is not valid, or None if there is no telling.

    No other key takes a list, so every list counts, however its key is spelled.
    """
    try:
        text = text_of(raw)
        if _SIGN_OF_SECRETS.search(_KEY_WITH_LIST.sub("", text)):
            return None
        globs = [
            glob for found in _KEY_WITH_LIST.findall(text) for glob in re.findall(_STRING, found)
        ]
        return Hints(secret_globs=tuple(map(json.loads, globs)))
    except (ValueError, JujuError):
        return None
