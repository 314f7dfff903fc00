"""Steps across workspaces, approved once and undone together: `host.portfolios`."""

from jujucore.automation.portfolios.blueprints import Blueprint, OnFailure, Step, StepOp
from jujucore.automation.portfolios.service import Choice, Portfolios
from jujucore.automation.portfolios.states import (
    Change,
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
    "PortfolioStatus",
    "Portfolios",
    "Step",
    "StepOp",
    "StepState",
    "StepStatus",
]
