"""Jobs that a client queued while it had access, and that must not start once it has none."""

from jujucore.store import Store


def cancel_queued_jobs(
    store: Store, now: float, principal: str, workspace_id: str | None = None
) -> None:
    """In a workspace and its worktrees, or everywhere. Whichever process holds one heeds this."""
    store.write(
        "UPDATE jobs SET cancel_requested_at = ?1"
        " WHERE ended_at IS NULL AND started_at IS NULL AND principal = ?2"
        " AND (workspace_id = coalesce(?3, workspace_id)"
        " OR workspace_id IN (SELECT workspace_id FROM worktrees WHERE parent_id = ?3))",
        *(now, principal, workspace_id),
    )
