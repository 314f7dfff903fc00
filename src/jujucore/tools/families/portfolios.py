"""Steps across workspaces, which the owner approves once."""

from typing import Annotated

import attrs

from jujucore.automation.portfolios import Blueprint, OnFailure, Portfolio, Step
from jujucore.config import Feature
from jujucore.config.limits import LONGEST_WAIT_MS
from jujucore.errors import ErrorCode, JujuError
from jujucore.ids import digest_of
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Bounded, Effectful, Gateway, Paged, Prepared, tool
from jujucore.tools.paging import fitting, page_of_list
from jujucore.wire import Between, size_of


@attrs.frozen(kw_only=True)
class ProposePortfolio(Bounded):
    name: Annotated[str, Between(1, 200)]
    steps: Annotated[tuple[Step, ...], Between(1)]
    on_failure: OnFailure = OnFailure.KEEP


@tool(Gateway.AUTOMATION, Action.PLAN, waits=True, feature=Feature.AUTOMATION)
def portfolio_propose(call: Call, args: ProposePortfolio) -> Portfolio:
    """Propose steps across workspaces, as a graph. It starts when the owner approves its
    approvalId; follow it with portfolio_status. Commands have no network."""
    portfolios = call.host.portfolios
    portfolio = portfolios.propose(
        Blueprint(args.name, args.steps, args.on_failure),
        by=call.principal,
        workspace_id=call.ws.workspace_id,
        profile=call.profile,
    )
    _watch(call, portfolio.portfolio_id)
    if not portfolio.is_approved:
        call.warnings.append(f"Ask the owner to run `juju approve {portfolio.approval_id}`.")
    return _fitted(call, portfolio)


@attrs.frozen(kw_only=True)
class AskPortfolio(Paged):
    portfolio_id: Annotated[str | None, "Default: list yours, without steps."] = None
    wait_ms: Annotated[int, "Wait for it to end or pause; at most 50000.", Between(0)] = 0


@attrs.frozen
class PortfolioList:
    portfolios: tuple[Portfolio, ...]


@tool(Gateway.AUTOMATION, Action.READ, waits=True, feature=Feature.AUTOMATION)
def portfolio_status(call: Call, args: AskPortfolio) -> PortfolioList:
    """Get a portfolio's status, by step. `paused` needs the owner; `partial` means that only
    some changes remain."""
    portfolios, by = call.host.portfolios, call.principal
    if args.portfolio_id is None:
        if args.wait_ms:
            raise JujuError(ErrorCode.INVALID_INPUT, "`waitMs` needs a `portfolioId`.")
        listed = [attrs.evolve(each, steps=(), changes=()) for each in portfolios.list(by=by)]
        return PortfolioList(page_of_list(call, listed))
    if not _watch(call, args.portfolio_id) and not args.wait_ms:
        portfolio = portfolios.get(args.portfolio_id)
    else:
        portfolio = portfolios.wait(args.portfolio_id, min(args.wait_ms, LONGEST_WAIT_MS), by=by)
    return PortfolioList((_fitted(call, portfolio),))


@attrs.frozen(kw_only=True)
class CancelPortfolio(Effectful):
    portfolio_id: str


@tool(Gateway.AUTOMATION, Action.CANCEL, waits=True, feature=Feature.AUTOMATION)
def portfolio_cancel(call: Call, args: CancelPortfolio) -> Prepared[Portfolio]:
    """Stop your portfolio and end its jobs. It rolls back if set to on failure."""
    portfolios, by = call.host.portfolios, call.principal
    portfolio_id = portfolios.get(args.portfolio_id, by=by).portfolio_id

    def commit() -> Portfolio:
        portfolios.cancel(portfolio_id, by=by)
        _watch(call, portfolio_id)
        return _fitted(call, portfolios.wait(portfolio_id, int(call.seconds * 1000), by=by))

    return Prepared(digest_of(portfolio_id), lambda: f"Cancel {portfolio_id}\n", commit)


def _watch(call: Call, portfolio_id: str) -> bool:
    """The owner calls from a command line, whose end would cut off the steps that it began."""
    if not call.principal.is_owner:
        call.host.portfolios.watch(portfolio_id, by=call.principal)
    return not call.principal.is_owner


def _fitted(call: Call, portfolio: Portfolio) -> Portfolio:
    call.room -= size_of(attrs.evolve(portfolio, steps=(), changes=()))
    changes = fitting(call, portfolio.changes, call.room // 3)
    return attrs.evolve(portfolio, changes=changes, steps=fitting(call, portfolio.steps, call.room))
