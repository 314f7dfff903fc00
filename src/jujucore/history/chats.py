"""The chats of coding agents, and their tools at work, as their hooks have reported them.

No process stands for a tool's call, and its closing event may never come. So a call has the
changes only up to a time, which a closing event moves to its own.
"""

import json
import re
from collections.abc import Sequence
from typing import Final, NamedTuple

import attrs

from jujucore.fs import paths
from jujucore.history.activities import Cause, Origin, Turn
from jujucore.history.transcripts import Transcript
from jujucore.ids import Clock, digest_of
from jujucore.store import Row, Store

#: The longest that Claude Code lets a command run in the foreground.
CALL_SECONDS: Final = 10 * 60
# A command that was stopped may clean up after itself.
_EXIT_SECONDS: Final = 1
_LEADING_DOTS: Final = re.compile(r"^(?:\.{0,2}(?:/|$))+")


@attrs.frozen
class Chat:
    #: The client's name and its own id for the chat.
    key: str
    client: str
    turn: Turn | None
    #: The client's own id for the turn, or nothing once that has ended.
    turn_key: str | None


class ToolCall(NamedTuple):
    """One call of an agent's tool. Its `origin.job_id` is its id in the timeline."""

    key: str
    origin: Origin
    #: The only paths that it can change, if the tool names them.
    claims: tuple[str, ...] | None
    #: Of its arguments, by which JUJU's server knows a call to one of its own tools.
    digest: str
    #: By the system's clock, as it is compared with the times of files.
    until: float
    transcript: Transcript | None = None

    @property
    def is_jujus(self) -> bool:
        return self.claims == ()

    def cut_short(self) -> "ToolCall":
        """The call with an earlier end, if the person has stopped or refused it."""
        at = self.transcript.stopped_at() if self.transcript else None
        return self._replace(until=min(self.until, at + _EXIT_SECONDS)) if at else self

    def may_have_made(self, path: str, changed_at: float | None) -> bool:
        is_named = self.claims is None or any(paths.is_within(each, path) for each in self.claims)
        return is_named and (changed_at is None or changed_at <= self.until)

    def names(self, path: str) -> bool:
        """Whether its arguments name the path or a folder above it, from whichever folder."""
        words = set(re.split(r"""[\s"'<>|;&=()]+""", self.origin.label))
        named = {f"/{_LEADING_DOTS.sub('', word)}".rstrip("/") for word in words} - {""}
        places = [f"/{each}" for each in (path, *paths.parents(path))]
        return self.claims is not None or any(
            word.endswith(place) or place.endswith(word) for word in named for place in places
        )


def origin_among(
    calls: Sequence[ToolCall], otherwise: Origin, path: str, changed_at: float | None
) -> Origin:
    """Whose a change is. Of calls that overlap, one that names the path comes before the first."""
    possible = [call for call in calls if call.may_have_made(path, changed_at)]
    if otherwise.cause is Cause.COMMAND and otherwise.job_id:
        possible = [call for call in possible if call.claims is not None]
    named = [call for call in possible if call.names(path)] if len(possible) > 1 else []
    return next((call.origin for call in named or possible), otherwise)


class Chats:
    def __init__(self, store: Store, workspace_id: str, clock: Clock) -> None:
        self._store = store
        self._workspace_id = workspace_id
        self._clock = clock

    def find(self, key: str) -> Chat | None:
        sql = "SELECT * FROM chats WHERE workspace_id = ? AND key = ?"
        row = self._store.row(sql, self._workspace_id, key)
        return Chat(key, row["client"], _turn(row), row["turn_key"]) if row else None

    def save(self, chat: Chat) -> None:
        self._store.write(
            "INSERT OR REPLACE INTO chats VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(self._workspace_id, chat.key, chat.client, *(chat.turn or (None, None))),
            *(chat.turn_key, self._clock()),
        )

    def last_seen(self) -> dict[str, float]:
        """For each client, when its last event came."""
        sql = "SELECT client, max(seen_at) FROM chats WHERE workspace_id = ? GROUP BY client"
        return {row[0]: row[1] for row in self._store.rows(sql, self._workspace_id)}

    def calls(self, preferred: str | None = None) -> list[ToolCall]:
        """The calls that have not been closed: the `preferred` one, and then the newest."""
        sql = "SELECT * FROM tool_calls WHERE workspace_id = ? ORDER BY key IS ? DESC, rowid DESC"
        return [_call(row) for row in self._store.rows(sql, self._workspace_id, preferred)]

    def open_call(self, chat: Chat, call: ToolCall) -> None:
        origin, claims = call.origin, None if call.claims is None else json.dumps(call.claims)
        self._store.write(
            "INSERT OR REPLACE INTO tool_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(self._workspace_id, call.key, chat.key, origin.job_id, origin.author, origin.label),
            *(*(origin.turn or (None, None)), claims, call.digest, call.until),
            json.dumps(call.transcript) if call.transcript else None,
        )

    def close_call(self, key: str) -> None:
        sql = "DELETE FROM tool_calls WHERE workspace_id = ? AND key = ?"
        self._store.write(sql, self._workspace_id, key)

    def close_calls(self, chat: Chat | None = None) -> None:
        """Close the calls of one chat, or of all."""
        sql = "DELETE FROM tool_calls WHERE workspace_id = ? AND chat = ifnull(?, chat)"
        self._store.write(sql, self._workspace_id, chat.key if chat else None)

    def turn_calling(self, arguments: object) -> Turn | None:
        """The turn of the chat that has announced a call with these arguments.

        Some clients add arguments of their own, so without a match it is the newest call to JUJU.
        """
        if not (calls := self.calls()):
            return None
        digest, to_juju = digest_of(arguments), [call for call in calls if call.is_jujus]
        found = [call for call in calls if call.digest == digest] or to_juju
        return found[0].origin.turn if found else None

    def sweep(self, older_than: float) -> None:
        sql = "DELETE FROM chats WHERE workspace_id = ? AND seen_at < ?"
        self._store.write(sql, self._workspace_id, older_than)


def workspace_of_chat(store: Store, key: str) -> str | None:
    row = store.row("SELECT workspace_id FROM chats WHERE key = ? ORDER BY seen_at DESC", key)
    return row[0] if row else None


def tool_origin(client: str, label: str, turn: Turn | None, call_id: str) -> Origin:
    return Origin(Cause.TOOL, f"hook:{client}", client, label, turn, call_id)


def _turn(row: Row) -> Turn | None:
    return Turn(row["turn_id"], row["turn_label"]) if row["turn_id"] else None


def _call(row: Row) -> ToolCall:
    origin = tool_origin(row["client"], row["label"], _turn(row), row["id"])
    claims = None if row["claims"] is None else tuple(json.loads(row["claims"]))
    transcript = Transcript(*json.loads(row["transcript"])) if row["transcript"] else None
    return ToolCall(row["key"], origin, claims, row["digest"], row["until"], transcript)
