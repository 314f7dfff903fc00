"""Todos, handoffs and memory, kept outside the project: `ws.notes`."""

from jujucore.notes.handoffs import Handoff
from jujucore.notes.memory import Memory, MemoryScope
from jujucore.notes.service import Notes
from jujucore.notes.todos import Todo, TodoChange, TodoStatus, WrittenTodos

__all__ = [
    "Handoff",
    "Memory",
    "MemoryScope",
    "Notes",
    "Todo",
    "TodoChange",
    "TodoStatus",
    "WrittenTodos",
]
