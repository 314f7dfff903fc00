"""The owner's consent. It is a row, read anew each time, so it counts in every process at once."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import attrs

from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import moment, new_id
from jujucore.installation import Installation
from jujucore.store import from_row
from jujucore.wire import OFF_WIRE


class ConsentMode(StrEnum):
    OFF = "off"
    VIEW = "view"
    CONTROL = "control"


@attrs.frozen
class Consent:
    mode: ConsentMode
    #: None for one that lasts until it is revoked.
    expires_at: datetime | None = None
    #: New with each decision, even if that repeats the last.
    revision: Annotated[str, OFF_WIRE] = ""


class Consents:
    def __init__(self, installation: Installation, workspace_id: str) -> None:
        self._installation = installation
        self._store = installation.store
        self._workspace_id = workspace_id

    def current(self) -> Consent:
        row = self._store.row(
            "SELECT * FROM desktop_consents"
            " WHERE workspace_id = ? AND (expires_at IS NULL OR expires_at > ?)",
            *(self._workspace_id, self._installation.clock()),
        )
        return from_row(row, Consent) if row else Consent(ConsentMode.OFF)

    def allow(self, *, for_ms: int | None, view_only: bool = False) -> Consent:
        """Replace the consent. With `for_ms=None` it lasts until it is revoked."""
        mode, expires_at = ConsentMode.VIEW if view_only else ConsentMode.CONTROL, None
        if for_ms is not None:
            if for_ms <= 0:
                raise JujuError(ErrorCode.INVALID_INPUT, "A consent must last for some time.")
            limits = self._installation.settings.limits
            limits.check_duration("desktop_consent_ms", for_ms, "The consent")
            expires_at = self._installation.clock() + for_ms / 1000
        until = f"{moment(expires_at):%Y-%m-%dT%H:%M:%SZ}" if expires_at else "revoked"
        with self._store.transaction(durable=True):
            self._store.table("desktop_consents").replace(
                workspace_id=self._workspace_id,
                mode=mode,
                revision=new_id("rev"),
                expires_at=expires_at,
            )
            self._record("desktop_allow", f"{mode} until {until}")
            return self.current()

    def revoke(self) -> Consent:
        with self._store.transaction(durable=True):
            sql = "DELETE FROM desktop_consents WHERE workspace_id = ?"
            if self._store.write(sql, self._workspace_id):
                self._record("desktop_revoke", ConsentMode.OFF.value)
        return Consent(ConsentMode.OFF)

    def require(self, needed: ConsentMode) -> Consent:
        consent = self.current()
        if consent.mode not in (needed, ConsentMode.CONTROL):
            doing = "see" if needed is ConsentMode.VIEW else "control"
            option = " --view-only" if needed is ConsentMode.VIEW else ""
            raise JujuError(
                ErrorCode.FORBIDDEN,
                f"The owner's consent is needed to {doing} the desktop, and none is in force.",
                recovery=f"Ask the owner to run `juju desktop allow{option}` in this project.",
                detail={"consent": consent.mode.value},
            )
        return consent

    def _record(self, decision: str, subject: str) -> None:
        self._installation.audit.record_decision(self._workspace_id, decision, subject)
