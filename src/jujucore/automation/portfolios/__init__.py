"""Steps across workspaces, approved once and undone together: `host.portfolios`."""

from jujucore.automation.portfolios.blueprints import Blueprint, OnFailure, Step, StepOp
from jujucore.automation.portfolios.queries import PortfolioQueries
from jujucore.automation.portfolios.service import Portfolios
from jujucore.automation.portfolios.states import (
    Choice,
    Fate,
    Portfolio,
    PortfolioStatus,
    StepState,
    StepStatus,
)

__all__ = [
    "Blueprint",
    "Choice",
    "Fate",
    "OnFailure",
    "Portfolio",
    "PortfolioQueries",
    "PortfolioStatus",
    "Portfolios",
    "Step",
    "StepOp",
    "StepState",
    "StepStatus",
]
