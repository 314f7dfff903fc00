"""Portfolios as rows. Each change to one is a transaction that also applies the owner's answer."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import attrs

from jujucore.automation.portfolios.decisions import concluded
from jujucore.automation.portfolios.proposals import Proposal
from jujucore.automation.portfolios.states import Portfolio
from jujucore.automation.rows import answer_to, ids_in
from jujucore.cipher import KEY_FILE
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import DAY, Installation
from jujucore.messages import clipped
from jujucore.policy import OWNER, ApprovalStatus, Principal
from jujucore.store import json_converter

Move: TypeAlias = Callable[[Portfolio], Portfolio]


class PortfolioRecords:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._store = installation.store

    def add(self, portfolio: Portfolio, proposal: Proposal, workspace_id: str) -> None:
        self._store.table("portfolios").insert(
            id=portfolio.portfolio_id,
            workspace_id=workspace_id,
            principal=portfolio.principal,
            state=json_converter().dumps(portfolio),
            proposal=self._installation.cipher.seal_text(json_converter().dumps(proposal)),
        )

    def get(self, portfolio_id: str, by: Principal = OWNER) -> Portfolio:
        """The portfolio, brought up to date with the owner's answer."""
        return self._with_answer(self._stored(portfolio_id, by))

    def proposal(self, portfolio_id: str) -> Proposal:
        (row,) = self._store.rows("SELECT proposal FROM portfolios WHERE id = ?", portfolio_id)
        if (text := self._installation.cipher.open_text(row["proposal"])) is None:
            message = f"{portfolio_id} cannot be read, since {KEY_FILE} has been replaced."
            recovery = "Restore that file from a backup, or cancel the portfolio."
            raise JujuError(ErrorCode.STORE_ERROR, message, recovery=recovery)
        return json_converter().loads(text, Proposal)

    def home(self, portfolio_id: str) -> str:
        """The workspace that it was proposed in."""
        (row,) = self._store.rows("SELECT workspace_id FROM portfolios WHERE id = ?", portfolio_id)
        return str(row["workspace_id"])

    def ids(self, by: Principal, *, only_open: bool = False) -> list[str]:
        return ids_in(self._store, "portfolios", by, only_open=only_open)

    def update(self, portfolio_id: str, move: Move = lambda portfolio: portfolio) -> Portfolio:
        with self._store.transaction(durable=True):
            old = self._stored(portfolio_id, OWNER)
            if old.status.is_final or (new := concluded(move(self._with_answer(old)))) == old:
                return old
            ended_at = self._installation.clock() if new.status.is_final else None
            sql = "UPDATE portfolios SET state = ?, ended_at = ? WHERE id = ?"
            self._store.write(sql, json_converter().dumps(new), ended_at, portfolio_id)
            if new.status.is_final and new.approval_id:
                self._installation.approvals.retract(new.approval_id)
        return new

    def lock_of(self, portfolio_id: str) -> Path:
        return self._installation.folder / "locks" / f"{portfolio_id}.lock"

    def sweep(self) -> None:
        oldest = self._installation.clock() - self._installation.settings.limits.history_days * DAY
        sql = "DELETE FROM portfolios WHERE ended_at < ? RETURNING id"
        for row in self._store.rows(sql, oldest):
            with suppress(OSError):
                self.lock_of(row["id"]).unlink()

    def _stored(self, portfolio_id: str, by: Principal) -> Portfolio:
        sql = "SELECT principal, state FROM portfolios WHERE id = ?"
        row = self._store.row(sql, str(portfolio_id))
        if row is None or not by.sees(row["principal"]):
            message = f"There is no portfolio {clipped(str(portfolio_id))}."
            recovery = "portfolio_status, or `juju portfolio list`, lists them."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery=recovery)
        return json_converter().loads(row["state"], Portfolio)

    def _with_answer(self, portfolio: Portfolio) -> Portfolio:
        approval_id = portfolio.approval_id
        if approval_id is None or portfolio.cancelled or portfolio.status.is_final:
            return portfolio
        answer = answer_to(self._installation, approval_id, portfolio.digest)
        if answer is ApprovalStatus.APPROVED:
            return concluded(attrs.evolve(portfolio, is_approved=True))
        if answer is ApprovalStatus.PENDING:
            return portfolio
        if answer is ApprovalStatus.USED:
            return self._stored(portfolio.portfolio_id, OWNER)  # It has ended meanwhile.
        what = "was taken back" if portfolio.is_approved else f"is {answer}"
        return concluded(attrs.evolve(portfolio, cancelled=f"Its approval {what}."))
