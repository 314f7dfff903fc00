"""What the kinds of note have in common."""

from collections.abc import Callable, Sequence

from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.messages import well_formed
from jujucore.notes.guard import NoteChange, NoteGuard
from jujucore.notes.redaction import Redactor
from jujucore.policy import Principal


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
