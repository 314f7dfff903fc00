"""What the kinds of note share. No undo covers notes, so a client asks to change another's."""

from collections.abc import Callable, Sequence

import attrs

from jujucore.config import Trust
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.installation import Installation
from jujucore.messages import some_of, well_formed
from jujucore.notes.redaction import Redactor
from jujucore.policy import Principal


@attrs.frozen
class NoteChange:
    """What a call is about to do to a note that exists."""

    #: In words, such as "Delete the global memory 'deploy'".
    action: str
    author: str
    old_text: str
    new_text: str = ""
    is_global: bool = False
    #: Whether its author wrote it from another workspace.
    is_from_elsewhere: bool = False

    def preview(self) -> str:
        place = " in another workspace" if self.is_from_elsewhere else ""
        lines = [f"{self.action}, written by {self.author}{place}:"]
        if self.new_text == self.old_text:
            lines += [f" {line}" for line in self.old_text.split("\n")]
        else:
            lines += [f"-{line}" for line in self.old_text.split("\n")]
            lines += [f"+{line}" for line in self.new_text.split("\n") if self.new_text]
        return "\n".join(lines) + "\n"


class NeedsApproval(Exception):
    """Nothing was written. The same call succeeds under a `NoteGuard` that has this digest."""

    def __init__(self, changes: Sequence[NoteChange]) -> None:
        self.digest = digest_of([attrs.astuple(change) for change in changes])
        self.preview = "".join(change.preview() for change in changes)
        authors = some_of(sorted({change.author for change in changes}))
        place = " in another workspace" if all(c.is_from_elsewhere for c in changes) else ""
        self.reason = f"it changes a note that {authors} wrote{place}"


@attrs.frozen
class NoteGuard:
    """A client's own notes are free. Another's need `trusted`, or if global, always approval."""

    trust: Trust
    #: The digest of the changes that the owner has approved.
    approved: str | None = None

    def check(self, changes: Sequence[NoteChange], by: Principal) -> None:
        """Raise if the changes need approval. It runs inside the transaction that makes them."""
        guarded = [change for change in changes if not by.is_owner and self._guards(change, by)]
        if not guarded or (needed := NeedsApproval(guarded)).digest == self.approved:
            return
        if self.approved is None:
            raise needed
        message = "The note has changed since the owner approved this. Nothing was written."
        raise JujuError(ErrorCode.FILE_CHANGED, message, recovery="Read it, then ask again.")

    def _guards(self, change: NoteChange, by: Principal) -> bool:
        is_anothers = change.author != by.name or change.is_from_elsewhere
        # A workspace's trust mode says nothing about what all workspaces share.
        return is_anothers and (change.is_global or self.trust is not Trust.TRUSTED)


class NoteStorage:
    """Holds one kind of note."""

    def __init__(
        self,
        installation: Installation,
        workspace_id: str,
        redactor: Callable[[], Redactor],
        guard: NoteGuard | None,
    ) -> None:
        self._store = installation.store
        self._clock = installation.clock
        self._settings = installation.settings
        self._limits = installation.settings.limits
        self._workspace_id = workspace_id
        #: Looks at the files, so it is called before a transaction and never inside one.
        self._redactor = redactor
        self._guard = guard

    def _check_allowed(self, changes: Sequence[NoteChange], by: Principal) -> None:
        if self._guard:
            self._guard.check(changes, by)

    def _check_count(self, limit: str, count: int, recovery: str) -> None:
        try:
            self._limits.check(limit, count, f"With this write, the number of {limit}")
        except JujuError as error:
            error.recovery = f"{recovery} Or ask the owner to raise the limit."
            raise


def checked_text(text: str, field: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise JujuError(ErrorCode.INVALID_INPUT, f"`{field}` must hold some text.")
    if well_formed(text) != text:
        raise JujuError(ErrorCode.INVALID_INPUT, f"`{field}` is not valid Unicode.")
    return text
