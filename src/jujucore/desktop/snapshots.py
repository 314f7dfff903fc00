"""The screenshots that an action can refer to. A spent snapshot is its action's receipt.

No picture and no text of the screen is stored.
"""

from typing import Any

import attrs

from jujucore.desktop.consent import Consent
from jujucore.desktop.results import Receipt, Size
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import new_id
from jujucore.installation import DAY, Installation
from jujucore.messages import clipped
from jujucore.policy import Principal
from jujucore.store import from_row
from jujucore.wire import to_wire


@attrs.frozen
class DesktopSnapshot:
    snapshot_id: str
    expires_at: float
    screen: Size
    picture: Size
    #: Stands for the display and its focused window.
    focus: str


class Snapshots:
    def __init__(self, installation: Installation, workspace_id: str) -> None:
        self._store = installation.store
        self._table = installation.store.table("desktop_snapshots")
        self._clock = installation.clock
        self._limits = installation.settings.limits
        self._workspace_id = workspace_id

    def add(self, by: Principal, consent: Consent, screen: Size, focus: str) -> DesktopSnapshot:
        now, limits = self._clock(), self._limits
        picture = screen.within(limits.desktop_pixels)
        made = DesktopSnapshot(
            new_id("snap"), now + limits.desktop_snapshot_ms / 1000, screen, picture, focus
        )
        with self._store.transaction(durable=False):
            self._store.write(
                "DELETE FROM desktop_snapshots WHERE expires_at < ?",
                now - limits.receipt_days * DAY,
            )
            self._store.write(
                "INSERT INTO desktop_snapshots"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)",
                *(made.snapshot_id, self._workspace_id, by.name, consent.revision),
                *(made.expires_at, *screen, *picture, focus),
            )
        return made

    def usable(self, snapshot_id: str, by: Principal, consent: Consent) -> DesktopSnapshot:
        row = self._row(snapshot_id, by)
        if row["state"]:
            raise _spent(_receipt(row))
        if row["revision"] != consent.revision:
            raise stale("consent", "The owner's consent has changed since this snapshot.")
        if row["expires_at"] <= self._clock():
            raise stale("expired", "This snapshot is older than the limit desktopSnapshotMs.")
        screen = Size(row["screen_width"], row["screen_height"])
        picture = Size(row["picture_width"], row["picture_height"])
        return DesktopSnapshot(snapshot_id, row["expires_at"], screen, picture, row["focus"])

    def spend(self, snapshot_id: str, by: Principal, consent: Consent, action: str) -> None:
        with self._store.transaction(durable=True):
            self.usable(snapshot_id, by, consent)
            self._table.update(snapshot_id, action=action, state="started", acted_at=self._clock())

    def settle(self, snapshot_id: str, by: Principal) -> Receipt:
        self._table.update(snapshot_id, state="done")
        return _receipt(self._row(snapshot_id, by))

    def _row(self, snapshot_id: str, by: Principal) -> dict[str, Any]:
        row = self._table.row(id=snapshot_id, workspace_id=self._workspace_id)
        if row is None or not by.sees(row["principal"]):
            message = f"There is no snapshot {clipped(snapshot_id)}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="desktop_capture gives one.")
        return row


def stale(
    reason: str, message: str, recovery: str = "Take a new snapshot, and act on that one."
) -> JujuError:
    return JujuError(
        ErrorCode.PLAN_INVALID,
        f"{message} Nothing was done.",
        recovery=recovery,
        detail={"reason": reason},
    )


def _spent(receipt: Receipt) -> JujuError:
    is_done = receipt.state == "done"
    outcome = "was done" if is_done else "is under way, or was cut off"
    return JujuError(
        ErrorCode.PLAN_INVALID if is_done else ErrorCode.RECOVERY_REQUIRED,
        f"This snapshot has been used: its {receipt.action} {outcome}. Nothing was done again.",
        recovery="Take a new snapshot to see the result, and act on that one.",
        detail={"reason": "spent", "receipt": to_wire(receipt)},
    )


def _receipt(row: dict[str, Any]) -> Receipt:
    return from_row(row, Receipt, snapshot_id=row["id"], at=row["acted_at"])
