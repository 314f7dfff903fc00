"""A secret glob that can match nothing would protect nothing, so it is refused."""

import re
from collections.abc import Iterable
from typing import Any, Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.wire import camel_case

_FAULTS: Final = {
    r"^[./\s]*$": "it names no file",
    r"^\s|\s$": "it begins or ends with a space",
    r"^[~!]|(?:^|/)\.\.(?:/|$)": "it must lie inside the workspace, and not be negated",
    r"\\(?![][*?{}])": "folders are parted by /",
    r"(?<!\\)\[[^]]*$|(?<!\\)\{[^}]*$": "a bracket is not closed",
}


def check_secret_globs(_: object, field: "attrs.Attribute[Any]", globs: Iterable[str]) -> None:
    key = camel_case(field.name)
    if isinstance(globs, str):
        raise JujuError(ErrorCode.CONFIG_INVALID, f"`{key}` must be a list of globs.")
    for glob in globs:
        for fault, reason in _FAULTS.items():
            if re.search(fault, glob):
                raise JujuError(ErrorCode.CONFIG_INVALID, f"`{key}` has {glob!r}: {reason}.")
