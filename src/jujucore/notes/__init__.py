"""Todos, handoffs and memory, kept outside the project: `ws.notes`."""

from jujucore.notes import search_terms
from jujucore.notes.handoffs import Handoff
from jujucore.notes.memory import Memory, MemoryScope
from jujucore.notes.redaction import Redactor
from jujucore.notes.service import Notes
from jujucore.notes.storage import checked_text
from jujucore.notes.todos import Todo, TodoChange, TodoStatus

__all__ = [
    "Handoff",
    "Memory",
    "MemoryScope",
    "Notes",
    "Redactor",
    "Todo",
    "TodoChange",
    "TodoStatus",
    "checked_text",
    "search_terms",
]
