"""Steps across workspaces, approved once and undone together: `host.portfolios`."""

from jujucore.automation.portfolios.blueprints import Blueprint, OnFailure, Step, StepOp
from jujucore.automation.portfolios.queries import PortfolioQueries
from jujucore.automation.portfolios.service import Portfolios
from jujucore.automation.portfolios.states import (
    Change,
    Choice,
    Fate,
    Manifest,
    Portfolio,
    PortfolioStatus,
    StepState,
    StepStatus,
)

__all__ = [
    "Blueprint",
    "Change",
    "Choice",
    "Fate",
    "Manifest",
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
