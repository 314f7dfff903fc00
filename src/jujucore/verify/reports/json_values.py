"""Taking values from JSON that may have any shape."""

from collections.abc import Mapping
from typing import Any

from jujucore.config.documents import list_of, table_at


def objects_in(value: object) -> list[Mapping[str, Any]]:
    return list(map(table_at, list_of(value)))


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""
