"""The workspace's list of todos. A write names what it changes, so writers never undo others."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Annotated

import attrs

from jujucore.config.modes import chosen
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import moment, new_id
from jujucore.messages import clipped
from jujucore.notes.redaction import Redactor
from jujucore.notes.storage import NoteChange, NoteStorage, checked_text
from jujucore.policy import OWNER, Principal
from jujucore.store import from_row
from jujucore.wire import OFF_WIRE, Warnings


class TodoStatus(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    REMOVED = "removed"


@attrs.frozen
class TodoChange:
    """A change to the todo with this `id`, or else this `content`. New content adds a todo."""

    content: str | None = None
    status: TodoStatus | None = None
    id: str | None = None


@attrs.frozen
class Todo:
    id: str
    status: TodoStatus
    content: str
    #: Who wrote the content.
    author: str
    updated_at: datetime
    seq: Annotated[int, OFF_WIRE]
    warnings: Warnings = ()


@attrs.frozen
class WrittenTodos:
    todos: tuple[Todo, ...]
    warnings: Warnings = ()


class Todos(NoteStorage):
    def list(self) -> tuple[Todo, ...]:
        """The todos, oldest first."""
        sql = "SELECT * FROM todos WHERE workspace_id = ? ORDER BY seq"
        return tuple(from_row(row, Todo) for row in self._store.rows(sql, self._workspace_id))

    def add(self, content: str, *, by: Principal = OWNER) -> Todo:
        """Add a pending todo. One with the same content is made pending again, not doubled."""
        written = self.write([TodoChange(content, TodoStatus.PENDING)], by=by)
        return attrs.evolve(written.todos[0], warnings=written.warnings)

    def write(self, changes: Sequence[TodoChange], *, by: Principal = OWNER) -> WrittenTodos:
        """Make all the changes or none, and give the todos that they touched."""
        self._limits.check("todos", len(changes), "The number of changes")
        redact = self._redactor()
        changes = [self._cleaned(change, redact) for change in changes]
        with self._store.transaction(durable=True):
            before = self.list()
            touched = {todo.id: todo for todo in (self._make(change, by) for change in changes)}
            self._check_allowed(_texts_lost(before, touched), by)
            # A list that is past a lowered limit can still be worked off.
            if (after := self._count()) > len(before):
                self._check_count("todos", after, "Give finished todos the status `removed`.")
        return WrittenTodos(tuple(touched.values()), redact.warnings)

    def _cleaned(self, change: TodoChange, redact: Redactor) -> TodoChange:
        status = None if change.status is None else chosen(TodoStatus, change.status)
        if change.content is None and change.id is not None:
            return TodoChange(None, status, change.id)
        content = checked_text(change.content or "", "content").strip()
        self._limits.check("todo_length", len(content), "A todo's length")
        return TodoChange(redact(content), status, change.id)

    def _make(self, change: TodoChange, by: Principal) -> Todo:
        column, key = ("content", change.content) if change.id is None else ("id", change.id)
        sql = f"SELECT * FROM todos WHERE workspace_id = ? AND {column} = ? ORDER BY seq"
        row, now = self._store.row(sql, self._workspace_id, key), self._clock()
        if row is None:
            if change.id is not None or change.status is TodoStatus.REMOVED:
                message = f"There is no todo {clipped(str(key))!r}. Nothing was written."
                recovery = "Take an id from todo_read, or leave `id` out to add a todo."
                raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)
            return self._insert(str(key), change.status or TodoStatus.PENDING, by, now)
        old = from_row(row, Todo)
        content, status = change.content or old.content, change.status or old.status
        author = old.author if content == old.content else by.name
        if status is TodoStatus.REMOVED:
            self._store.write("DELETE FROM todos WHERE seq = ?", old.seq)
        else:
            self._store.write(
                "UPDATE todos SET status = ?, content = ?, author = ?, updated_at = ?"
                " WHERE seq = ?",
                *(status.value, content, author, now, old.seq),
            )
        return Todo(old.id, status, content, author, moment(now), old.seq)

    def _insert(self, content: str, status: TodoStatus, by: Principal, now: float) -> Todo:
        row = {"id": new_id("todo"), "author": by.name, "status": status, "content": content}
        seq = self._store.insert("todos", workspace_id=self._workspace_id, updated_at=now, **row)
        return from_row(row, Todo, updated_at=now, seq=seq)

    def _count(self) -> int:
        sql = "SELECT count(*) FROM todos WHERE workspace_id = ?"
        return int(self._store.rows(sql, self._workspace_id)[0][0])


def _texts_lost(before: Sequence[Todo], touched: Mapping[str, Todo]) -> list[NoteChange]:
    """The removals and rewordings. A change of status alone loses nothing."""
    lost = []
    for old in before:
        new = touched.get(old.id, old)
        if new.status is TodoStatus.REMOVED:
            lost.append(NoteChange(f"Remove the todo {old.id}", old.author, old.content))
        elif new.content != old.content:
            action = f"Reword the todo {old.id}"
            lost.append(NoteChange(action, old.author, old.content, new.content))
    return lost
