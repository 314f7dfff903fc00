"""A job in the timeline: a `command` while a call waits on it, and `background` while none does."""

import threading
from collections.abc import Callable, Collection
from typing import Final

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.history.activities import Cause, Origin, Turn
from jujucore.history.recorder import Recorder
from jujucore.history.results import Unprotected
from jujucore.policy import Principal

_ASK_AGAIN: Final = "Repeat the call, and the owner is asked whether it may run all the same."


@attrs.define
class Attention:
    """One call's wait on jobs."""

    recordings: dict[str, "JobRecording"] = attrs.Factory(dict)
    #: The paths that the owner has let this call's commands put at risk.
    accepted: frozenset[str] = frozenset()
    #: Once it is set, the call waits no longer, and the jobs that it has `started` are cancelled.
    cancelled: threading.Event | None = None
    started: list[str] = attrs.Factory(list)


class JobRecording:
    def __init__(
        self, recorder: Recorder, job_id: str, label: str, by: Principal, accepted: Collection[str]
    ) -> None:
        #: Whether the job is waiting for the point that comes before it.
        self.is_beginning = False
        self._recorder = recorder
        self._origin = Origin(Cause.BACKGROUND, by.name, by.title, label, None, job_id)
        self._by = by
        self._accepted = accepted
        self._lock = threading.Lock()
        self._waiters = 0
        self._turn: Turn | None = None
        self._activity_id: str | None = None
        self._is_recorded = False

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def activity_id(self) -> str | None:
        return self._activity_id

    def attend(self, turn: Turn | None = None) -> None:
        """Count one more call that waits. `turn` is for the jobs that one call starts together."""
        with self._lock:
            self._waiters += 1
            own = turn or self._turn
            self._turn = self._recorder.turn_for(self._by, self._origin.label, own)
            self._update(look=True)

    def leave(self) -> None:
        with self._lock:
            self._waiters -= 1
            self._update(look=True)

    @property
    def past_quota(self) -> Collection[str]:
        return self._recorder.past_quota

    def begin(self, gives_up: Callable[[], bool], *, is_contained: bool) -> list[str]:
        """Record the point before the job, and return any warnings. It raises if that fails."""
        with self._lock:
            self._origin = self._wanted()
        self.is_beginning = True
        try:
            activity_id = self._recorder.begin(self._origin, gives_up)
        except JujuError as error:
            if "." not in self._accepted or error.detail.get("stopped"):
                raise self._refusal(error) from error
            return [f"What this command does cannot be undone. {error.message}"]
        finally:
            self.is_beginning = False
        with self._lock:
            self._activity_id, self._is_recorded = activity_id, True
            self._update(look=False)
        at_risk = self._recorder.risks(but_files=is_contained)
        if not self._by.is_owner and (new := [r for r in at_risk if r.path not in self._accepted]):
            raise JujuError(ErrorCode.APPROVAL_REQUIRED, f"{Unprotected.told(new)}. {_ASK_AGAIN}")
        return [Unprotected.sentence(at_risk)] if at_risk else []

    def begin_unrecorded(self) -> None:
        """With no point before it, the job's changes cannot be told from a person's."""
        self._activity_id = self._recorder.note_activity(self._origin)

    def end(self) -> str | None:
        """Record what the job has done, and return its changeset's id if it changed anything."""
        with self._lock:
            activity_id, self._activity_id = self._activity_id, None
        if activity_id is None:
            return None
        self._recorder.end(activity_id, look=self._is_recorded)
        return self._recorder.changeset_of(self._origin.job_id or "")

    def _wanted(self) -> Origin:
        if self._waiters:
            return attrs.evolve(self._origin, cause=Cause.COMMAND, turn=self._turn)
        return attrs.evolve(self._origin, cause=Cause.BACKGROUND, turn=None)

    def _update(self, *, look: bool) -> None:
        if self._activity_id and self._is_recorded and (wanted := self._wanted()) != self._origin:
            self._recorder.switch(self._activity_id, wanted.cause, wanted.turn, look=look)
            self._origin = wanted

    def _refusal(self, error: JujuError) -> JujuError:
        if error.code is ErrorCode.RECOVERY_REQUIRED or error.detail.get("stopped"):
            return error
        way = (
            "run_command can run with no undo, if `checkpoint` is false."
            if self._by.is_owner
            else _ASK_AGAIN
        )
        return JujuError(error.code, f"the folder could not be recorded. {error.message} {way}")
