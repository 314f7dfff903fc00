"""Saved browser and desktop steps: `ws.workflows`."""

from jujucore.workflows.service import Workflows
from jujucore.workflows.steps import StepTool, Workflow, WorkflowStep

__all__ = ["StepTool", "Workflow", "WorkflowStep", "Workflows"]
