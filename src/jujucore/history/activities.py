"""Who is at work in the folder now, so that any process can tell whose a change is.

An activity is a job or an open turn. It is a row, and its process holds a lock for it. One whose
process has died still gets the changes of the next look, so no closing event is needed.
"""

import threading
from enum import StrEnum
from pathlib import Path
from typing import Final, NamedTuple

import attrs

from jujucore.ids import Clock, new_id
from jujucore.messages import well_formed
from jujucore.policy import OWNER, Principal
from jujucore.store import Store, locks

#: A client's next change after a pause this long begins a new turn.
TURN_PAUSE_SECONDS: Final = 5 * 60
_SEVERAL: Final = "several"


class Cause(StrEnum):
    EDIT = "edit"
    COMMAND = "command"
    TOOL = "tool"
    BACKGROUND = "background"
    OUTSIDE = "outside"
    REWIND = "rewind"


class Turn(NamedTuple):
    turn_id: str
    label: str

    @classmethod
    def new(cls, label: str) -> "Turn":
        return cls(new_id("turn"), well_formed(label))


def is_turn_id(target: str) -> bool:
    return target.startswith("turn_")


@attrs.frozen
class Origin:
    """What led to a point."""

    cause: Cause
    principal: str
    #: The principal's name for people, such as the one that a client introduced itself by.
    author: str
    label: str = attrs.field(converter=well_formed)
    turn: Turn | None = None
    job_id: str | None = None


OUTSIDE: Final = Origin(Cause.OUTSIDE, OWNER.name, OWNER.name, "")


class Activities:
    def __init__(self, store: Store, folder: Path, workspace_id: str, clock: Clock) -> None:
        self._store = store
        self._folder = folder
        self._workspace_id = workspace_id
        self._clock = clock
        self._lock = threading.Lock()
        self._own: dict[str, locks.HeldLock] = {}
        #: Each client's turn in this process, and when it last did something.
        self._turns: dict[str, tuple[Turn, float]] = {}

    def begin(self, origin: Origin) -> str:
        """Record an activity, and return its id."""
        activity_id, turn = new_id("act"), origin.turn or (None, None)
        self._own[activity_id] = locks.hold(self._folder / activity_id)
        try:
            with self._store.transaction(durable=False):
                self._store.write(
                    "INSERT INTO activities VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    *(activity_id, self._workspace_id, origin.cause.value, origin.principal),
                    *(origin.author, origin.label, *turn, origin.job_id),
                )
        except BaseException:
            self.let_go(activity_id)
            raise
        return activity_id

    def set_cause(self, activity_id: str, cause: Cause, turn: Turn | None) -> None:
        sql = "UPDATE activities SET cause = ?, turn_id = ?, turn_label = ? WHERE id = ?"
        self._store.write(sql, cause.value, *(turn or (None, None)), activity_id)

    def let_go(self, activity_id: str) -> None:
        """End an activity. Its row stays until a look has recorded what it did."""
        if lock := self._own.pop(activity_id, None):
            lock.path.unlink(missing_ok=True)
            lock.release()

    def at_work(self, preferred: str | None = None) -> tuple[Origin, list[str]]:
        """Whose the changes since the last look are, and the activities that have ended since."""
        found = self._all()
        ended = [each for each in found if not self._is_live(each)]
        waited_for = {k: origin for k, origin in found.items() if origin.cause is Cause.COMMAND}
        jobs = {key: origin for key, origin in waited_for.items() if origin.job_id}
        if not (candidates := jobs or waited_for or found):
            return OUTSIDE, ended
        origin = candidates.get(preferred or "") or list(candidates.values())[-1]
        if len({(each.principal, each.author) for each in candidates.values()}) > 1:
            origin = attrs.evolve(origin, principal=_SEVERAL)
        return origin, ended

    def remove(self, ended: list[str]) -> None:
        for activity_id in ended:
            self._store.write("DELETE FROM activities WHERE id = ?", activity_id)
            (self._folder / activity_id).unlink(missing_ok=True)

    def open_turns(self) -> list[str]:
        return [origin.turn.turn_id for origin in self._all().values() if origin.turn]

    def is_in_a_turn(self, by: Principal) -> bool:
        return self._open_turn_of(by) is not None

    def turn_for(self, by: Principal, label: str, own: Turn | None = None) -> Turn:
        """The turn that the principal's next work belongs to.

        Where none is open, it is the work's `own`, or else a new one with this label.
        """
        for key, origin in reversed(self._all().items()):
            # The owner's `juju call` inside `juju run` is in another process, and joins its turn.
            may_join = key in self._own or (by.is_owner and self._is_live(key))
            if origin.turn and not origin.job_id and may_join:
                return origin.turn
        if by.is_owner:
            return own or Turn.new(label)
        with self._lock:
            turn = self._open_turn_of(by) or Turn.new(label)
            self._turns[by.name] = turn, self._clock()
        return turn

    def join(self, by: Principal, turn: Turn) -> None:
        """Make a client's next work part of the turn that its hooks have reported."""
        with self._lock:
            self._turns[by.name] = turn, self._clock()

    def continue_turn(self, by: Principal) -> None:
        """Note a call that changes nothing, which is no pause."""
        with self._lock:
            if turn := self._open_turn_of(by):
                self._turns[by.name] = turn, self._clock()

    def end_turn(self, by: Principal) -> None:
        with self._lock:
            self._turns.pop(by.name, None)

    def _open_turn_of(self, by: Principal) -> Turn | None:
        turn, last = self._turns.get(by.name, (None, 0.0))
        return turn if 0 <= self._clock() - last < TURN_PAUSE_SECONDS else None

    def _all(self) -> dict[str, Origin]:
        """By id, oldest first."""
        sql = "SELECT * FROM activities WHERE workspace_id = ? ORDER BY seq"
        return {
            row["id"]: Origin(
                Cause(row["cause"]),
                row["principal"],
                row["author"],
                row["label"],
                Turn(row["turn_id"], row["turn_label"]) if row["turn_id"] else None,
                row["job_id"],
            )
            for row in self._store.rows(sql, self._workspace_id)
        }

    def _is_live(self, activity_id: str) -> bool:
        path = self._folder / activity_id
        return activity_id in self._own or (path.exists() and locks.is_taken(path))
