"""What processes share: the SQLite store, and locks."""

from jujucore.store.database import Row, Store
from jujucore.store.locks import FileLock
from jujucore.store.values import from_row, json_converter

__all__ = ["FileLock", "Row", "Store", "from_row", "json_converter"]
