"""principals.toml, which caps a client at a profile. It counts from the next call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Final

import attrs

from jujucore.config import Profile, stricter
from jujucore.config.documents import parse_toml, read_named
from jujucore.messages import miswritten
from jujucore.wire import Mismatch, from_wire

PRINCIPALS_FILE: Final = "principals.toml"


@attrs.frozen(kw_only=True)
class Caps:
    default: Annotated[Profile | None, "For a client that is not named."] = None
    principals: Annotated[Mapping[str, Profile], "By client id."] = attrs.Factory(dict)


class ProfileCaps:
    def __init__(self, state_folder: Path) -> None:
        self._path = state_folder / PRINCIPALS_FILE

    def of(self, principal: str) -> Profile | None:
        caps, _ = self._read()
        if principal in caps.principals or not (twin := miswritten(principal, caps.principals)):
            return caps.principals.get(principal, caps.default)
        # It may be a slip of the owner's, or another client's id, so it can only narrow.
        return stricter(caps.principals[twin], caps.default)

    @property
    def named(self) -> list[str]:
        return list(self._read()[0].principals)

    @property
    def problem(self) -> str | None:
        return self._read()[1]

    def _read(self) -> tuple[Caps, str | None]:
        try:
            return from_wire(parse_toml(read_named(self._path)), Caps), None
        except (OSError, ValueError, Mismatch) as error:
            if isinstance(error, FileNotFoundError) and not self._path.is_symlink():
                return Caps(), None
            cause = error.strerror if isinstance(error, OSError) else error
            problem = f"{PRINCIPALS_FILE} is not valid, so every client is read-only: {cause}"
            return Caps(default=Profile.READONLY), problem
