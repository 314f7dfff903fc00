"""Taking values from JSON that may have any shape."""

from collections.abc import Mapping
from typing import Any

from jujucore.config.documents import table_at


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects_in(value: object) -> list[Mapping[str, Any]]:
    return list(map(table_at, list_of(value)))


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""
