"""What the rows of schedules and of portfolios have in common."""

from collections.abc import Set
from typing import Final

from cattrs.preconf.json import make_converter

from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.policy import ApprovalStatus, Principal
from jujucore.store import Store

#: For a column that holds an attrs value. Sets are sorted, so that equal values have equal digests.
JSON: Final = make_converter(unstruct_collection_overrides={Set: sorted})


def ids_in(store: Store, table: str, by: Principal, *, only_open: bool) -> list[str]:
    """Those that the principal may see, newest first."""
    sql = f"SELECT id FROM {table} WHERE (? OR principal = ?) AND (? OR ended_at IS NULL)"
    rows = store.rows(f"{sql} ORDER BY seq DESC", by.is_owner, by.name, not only_open)
    return [row["id"] for row in rows]


def approved_at(store: Store, approval_id: str, digest: str) -> float | None:
    """When the owner approved this very digest, if that still stands."""
    sql = "SELECT granted_at FROM standing_approvals WHERE id = ? AND digest = ?"
    row = store.row(sql, approval_id, digest)
    return row[0] if row else None


def answer_to(installation: Installation, approval_id: str, digest: str) -> ApprovalStatus:
    """`APPROVED` for as long as the owner's yes stands, though its request has run out."""
    if approved_at(installation.store, approval_id, digest) is not None:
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
    stands = approved_at(installation.store, approval_id, digest) is not None
    return ApprovalStatus.APPROVED if stands else ApprovalStatus.DENIED
