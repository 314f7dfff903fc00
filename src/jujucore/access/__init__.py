"""Remote clients, their logins, and who may use which workspace until when."""

from jujucore.access.clients import Client, ClientKind, Clients
from jujucore.access.consent import LoginRequest, LoginRequests, LoginTerms, RequestStatus
from jujucore.access.grants import Grants
from jujucore.access.logins import Login, Logins
from jujucore.access.profiles import ProfileCaps
from jujucore.access.service import Access, ClientSummary
from jujucore.access.table import AccessEntry, AccessTable, Validity
from jujucore.access.worktrees import Worktree

__all__ = [
    "Access",
    "AccessEntry",
    "AccessTable",
    "Client",
    "ClientKind",
    "ClientSummary",
    "Clients",
    "Grants",
    "Login",
    "LoginRequest",
    "LoginRequests",
    "LoginTerms",
    "Logins",
    "ProfileCaps",
    "RequestStatus",
    "Validity",
    "Worktree",
]
