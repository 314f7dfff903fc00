"""Who may do what, and the record of it."""

from jujucore.policy.approvals import Approval, Approvals, ApprovalStatus
from jujucore.policy.audit import Audit, AuditEvent, Operation, Phase
from jujucore.policy.authority import OWNER, Action, Principal, Scope, decide
from jujucore.policy.receipts import Receipts
from jujucore.policy.workspace_policy import Policy

__all__ = [
    "OWNER",
    "Action",
    "Approval",
    "ApprovalStatus",
    "Approvals",
    "Audit",
    "AuditEvent",
    "Operation",
    "Phase",
    "Policy",
    "Principal",
    "Receipts",
    "Scope",
    "decide",
]
