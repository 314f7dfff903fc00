"""Which version of each file a client has seen, so that it overwrites no save that it has not."""

import threading
from typing import TYPE_CHECKING, Final

from jujucore.errors import ErrorCode, JujuError
from jujucore.messages import some_of

if TYPE_CHECKING:
    from jujucore.edits import Draft

_MOST_FILES: Final = 100_000
_ABSENT: Final = ""


class SeenFiles:
    """One client's knowledge of one workspace. A file that it has never read is not guarded."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._hashes: dict[str, str] = {}

    def note_read(self, path: str, content_hash: str, *, whole: bool) -> None:
        """Note a read. Reading a part does not show what was saved elsewhere in the file."""
        with self._lock:
            if whole or self._hashes.get(path, _ABSENT) == _ABSENT:
                self._set(path, content_hash)

    def note_absent(self, path: str) -> None:
        with self._lock:
            self._set(path, _ABSENT)

    def check(self, draft: "Draft") -> None:
        """Refuse a draft that replaces the whole of a file that has changed since it was seen."""
        changed = [
            step.path
            for step in draft.steps
            if step.before
            and step.path in draft.overwritten
            and step.before.hash != draft.overwritten[step.path]
            and self._seen(step.path, draft) not in (None, step.before.hash)
        ]
        if changed:
            raise JujuError(
                ErrorCode.FILE_CHANGED,
                f"This would overwrite changes to {some_of(changed)} that were made since you last"
                " saw it. Nothing was written.",
                recovery="Read the whole file again and keep what is new in it, or use edit_file.",
                detail={"paths": changed},
            )

    def note_written(self, draft: "Draft") -> None:
        """Note the client's own change. It knows the result only if it knew the old file."""
        with self._lock:
            before = {step.path: step.before for step in draft.steps}
            known = {path: self._hashes.get(path) for path in before}
            for step in (step for step in draft.steps if not step.carried):
                origin = step.moved_from or step.path
                old = before[origin]
                knew_it = old is None or known[origin] == old.hash
                if step.makes_link:
                    self._hashes.pop(step.path, None)
                elif knew_it or step.after is None or origin in draft.overwritten:
                    self._set(step.path, step.after.hash if step.after else _ABSENT)
                elif (stale := known[origin]) is None:
                    self._hashes.pop(step.path, None)
                else:
                    self._set(step.path, stale)

    def _seen(self, path: str, draft: "Draft") -> str | None:
        """A link may have led to another file when the client read it."""
        names = (path, *draft.aliases.get(path, ()))
        return next((self._hashes[name] for name in names if name in self._hashes), None)

    def _set(self, path: str, content_hash: str) -> None:
        self._hashes.pop(path, None)
        self._hashes[path] = content_hash
        if len(self._hashes) > _MOST_FILES:
            del self._hashes[next(iter(self._hashes))]
