"""Remote clients, their logins, and who may use which workspace until when."""

from jujucore.access.clients import Client, ClientKind
from jujucore.access.consent import LoginRequest, LoginTerms, RequestStatus
from jujucore.access.logins import Login
from jujucore.access.service import Access, ClientSummary
from jujucore.access.table import AccessEntry

__all__ = [
    "Access",
    "AccessEntry",
    "Client",
    "ClientKind",
    "ClientSummary",
    "Login",
    "LoginRequest",
    "LoginTerms",
    "RequestStatus",
]
