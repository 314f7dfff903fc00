"""What processes share: the SQLite store, and locks."""

from jujucore.store.database import Row, Store
from jujucore.store.locks import FileLock

__all__ = ["FileLock", "Row", "Store"]
