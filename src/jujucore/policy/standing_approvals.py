"""The owner's lasting approval of a command and its like, a schedule or a portfolio."""

import json
import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Final, NamedTuple

import attrs

from jujucore.cipher import KEY_FILE, Cipher
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import Clock, digest_of
from jujucore.messages import clipped, well_formed
from jujucore.policy.audit import Audit, Operation
from jujucore.policy.simple_commands import words_of
from jujucore.store import Row, Store, from_row


@attrs.frozen
class StandingApproval:
    #: The id of the request that it came from.
    approval_id: str
    workspace_id: str
    principal: str
    tool: str
    preview: str
    granted_at: datetime
    #: None if it lasts until it is dropped.
    expires_at: datetime | None = None


class SimpleCommand(NamedTuple):
    words: Sequence[str]
    #: The digest of all else that decides what it can do, and that in words.
    terms: str
    heading: str

    def digest_of_first(self, count: int) -> str:
        return digest_of(["prefix", self.terms, self.words[:count]])


@attrs.frozen
class Standing:
    """What a lasting approval of a call would cover."""

    digest: str
    #: What the owner is shown of it, if that is not the call's own preview.
    preview: str | None = None
    #: For a call that runs one program, so that a prefix can cover it.
    command: SimpleCommand | None = None


ANY_EDIT: Final = Standing("any edit", "Change any file that starts no programs.\n")

_LONGEST_PREFIX: Final = 16
_IN_FORCE: Final = "(expires_at IS NULL OR expires_at > ?)"


class StandingApprovals:
    def __init__(self, store: Store, cipher: Cipher, audit: Audit, clock: Clock) -> None:
        self._store = store
        self._cipher = cipher
        self._audit = audit
        self._clock = clock

    def add(self, approval_id: str, prefix: str | None = None, until: float | None = None) -> None:
        asked = self._store.rows("SELECT * FROM approvals WHERE id = ?", approval_id)[0]
        digest, preview = asked["standing_digest"], asked["standing_preview"]
        if prefix is not None:
            command = asked["command"] and self._cipher.open_text(asked["command"])
            digest, text = _for_prefix(command, prefix)
            preview = self._cipher.seal_text(text)
        self._store.write(
            "INSERT OR REPLACE INTO standing_approvals VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(approval_id, asked["workspace_id"], asked["principal"], asked["tool"]),
            *(digest, preview, self._clock(), until),
        )

    def covering(self, operation: Operation, standing: Standing) -> str | None:
        digests = [standing.digest]
        if command := standing.command:
            lengths = range(1, min(len(command.words), _LONGEST_PREFIX) + 1)
            digests += map(command.digest_of_first, lengths)
        row = self._store.row(
            "SELECT id FROM standing_approvals WHERE workspace_id = ? AND principal = ?"
            f" AND {_IN_FORCE} AND digest IN (SELECT value FROM json_each(?))",
            *(operation.workspace_id, operation.principal.name, self._clock(), json.dumps(digests)),
        )
        return row["id"] if row else None

    def of(self, workspace_id: str) -> list[StandingApproval]:
        sql = (
            "SELECT * FROM standing_approvals"
            f" WHERE workspace_id = ? AND {_IN_FORCE} ORDER BY granted_at, rowid"
        )
        return [self._standing(row) for row in self._store.rows(sql, workspace_id, self._clock())]

    def sweep(self, older_than: float) -> None:
        self._store.write("DELETE FROM standing_approvals WHERE expires_at < ?", older_than)

    def has(self, approval_id: str) -> bool:
        return bool(self._store.row("SELECT 1 FROM standing_approvals WHERE id = ?", approval_id))

    def granted_at(self, approval_id: str, digest: str) -> float | None:
        """When the owner approved this very digest, if that approval still stands."""
        sql = "SELECT granted_at FROM standing_approvals WHERE id = ? AND digest = ?"
        row = self._store.row(sql, approval_id, digest)
        return row[0] if row else None

    def drop(self, approval_id: str) -> StandingApproval:
        with self._store.transaction(durable=True):
            row = self._store.row("SELECT * FROM standing_approvals WHERE id = ?", approval_id)
            if row is None:
                message = f"There is no standing approval {clipped(approval_id)}."
                raise JujuError(
                    ErrorCode.NOT_FOUND, message, recovery="`juju approvals` lists them."
                )
            self.remove(approval_id)
            self._store.write("UPDATE approvals SET status = 'denied' WHERE id = ?", approval_id)
            self._audit.record_decision(row["workspace_id"], "drop", approval_id)
        return self._standing(row)

    def remove(self, approval_id: str) -> None:
        self._store.write("DELETE FROM standing_approvals WHERE id = ?", approval_id)

    def drop_all(self, principal: str) -> None:
        self._store.write("DELETE FROM standing_approvals WHERE principal = ?", principal)

    def _standing(self, row: Row) -> StandingApproval:
        preview = shown(self._cipher, row["preview"])
        return from_row(row, StandingApproval, approval_id=row["id"], preview=preview)


def shown(cipher: Cipher, stored: str | bytes) -> str:
    """A stored preview or summary, for the owner."""
    text = cipher.open_text(stored)
    return f"This cannot be shown, since {KEY_FILE} has been replaced.\n" if text is None else text


def _for_prefix(stored: str | None, prefix: str) -> tuple[str, str]:
    """The digest and the preview of an approval of all commands that begin with these words."""
    if stored is None:
        message = (
            "A prefix covers only a command that runs one program, with no `;`, `|`, `>` or `$`."
        )
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Approve it without a prefix.")
    command, words = SimpleCommand(*json.loads(stored)), list(words_of(prefix) or ())
    if not (0 < len(words) <= _LONGEST_PREFIX and command.words[: len(words)] == words):
        message = f"The command does not begin with the words {clipped(prefix)!r}."
        raise JujuError(
            ErrorCode.INVALID_INPUT,
            message,
            recovery="Give the command's first word, or its first few words.",
        )
    return command.digest_of_first(
        len(words)
    ), f"{command.heading}\n{well_formed(shlex.join(words))} …\n"
