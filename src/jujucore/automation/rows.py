"""What the rows of schedules and of portfolios have in common."""

from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.policy import ApprovalStatus, Principal
from jujucore.store import Store


def ids_in(store: Store, table: str, by: Principal, *, only_open: bool) -> list[str]:
    """The ids that the principal may see, newest first."""
    sql = f"SELECT id FROM {table} WHERE (? OR principal = ?) AND (? OR ended_at IS NULL)"
    rows = store.rows(f"{sql} ORDER BY seq DESC", by.is_owner, by.name, not only_open)
    return [row["id"] for row in rows]


def has_schedules(store: Store) -> bool:
    return not store.is_gone and bool(store.row("SELECT 1 FROM schedules LIMIT 1"))


def has_open_portfolios(store: Store) -> bool:
    sql = "SELECT 1 FROM portfolios WHERE ended_at IS NULL LIMIT 1"
    return not store.is_gone and bool(store.row(sql))


def answer_to(installation: Installation, approval_id: str, digest: str) -> ApprovalStatus:
    """The owner's answer. It is `APPROVED` while the approval stands, long after its request."""
    if installation.approvals.standing.granted_at(approval_id, digest) is not None:
        return ApprovalStatus.APPROVED
    try:
        asked = installation.approvals.get(approval_id).status
    except JujuError as error:
        if error.code is not ErrorCode.NOT_FOUND:
            raise
        asked = ApprovalStatus.EXPIRED
    if asked is not ApprovalStatus.APPROVED:
        return asked
    # The yes has come between the two looks, or has been dropped with all of its principal's.
    stands = installation.approvals.standing.granted_at(approval_id, digest) is not None
    return ApprovalStatus.APPROVED if stands else ApprovalStatus.DENIED
