"""`{{name}}` in the texts of a step's arguments."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Final

from jujucore.wire import compact_json

PARAMETER: Final = re.compile(r"\{\{([A-Za-z_]\w*)\}\}", re.ASCII)


def parameters_in(value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(PARAMETER.findall(compact_json(value))))


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its texts changed, at any depth."""
    if isinstance(value, Mapping):
        return {key: with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
