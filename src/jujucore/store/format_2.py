"""What format 2 changes in the tables of format 1."""

import time
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from sqlite_utils import Database

# Where a package must hear from those above it, the schema joins them, as a foreign key does.
# Opening a workspace asks both views, and must not have to import the packages behind them.
_VIEWS_AND_TRIGGERS: Final = """
CREATE VIEW work_under_way AS
    SELECT workspace_id FROM jobs WHERE ended_at IS NULL
    UNION ALL
    SELECT workspace_id FROM changesets WHERE status IN ('committing', 'recovery_required');

CREATE VIEW workspaces_with_data (workspace_id) AS
    SELECT id FROM workspaces WHERE trust != 'inspect' OR is_disabled
    UNION ALL SELECT workspace_id FROM changesets
    UNION ALL SELECT workspace_id FROM todos
    UNION ALL SELECT workspace_id FROM handoffs
    UNION ALL SELECT home FROM memories
    UNION ALL SELECT workspace_id FROM access
    UNION ALL SELECT workspace_id FROM standing_approvals
    UNION ALL SELECT workspace_id FROM workflows;

CREATE TRIGGER cancel_queued_jobs AFTER INSERT ON revocations BEGIN
    UPDATE jobs SET cancel_requested_at = new.at
    WHERE ended_at IS NULL AND started_at IS NULL AND principal = new.principal
        AND (new.workspace_id IS NULL OR workspace_id IN
            (SELECT id FROM workspaces WHERE new.workspace_id IN (id, parent_id)));
END;
"""


def migrate(db: "Database") -> None:
    for change in (_workspaces, _access, _audit, _memories, _history):
        change(db)
    db.executescript(_VIEWS_AND_TRIGGERS)


def _workspaces(db: "Database") -> None:
    workspaces = db.table("workspaces")
    # Which folder the workspace is, wherever that now lies. It is NULL for a workspace of format 1
    # whose folder has not been seen since, and empty for one that an adoption has set aside.
    workspaces.add_column("birthmark", str)
    _drop_columns(db, "worktrees", "birthmark")
    # The strictest that its .juju.json has said since the owner last accepted it, as JSON.
    workspaces.add_column("narrowing", str, not_null_default="{}")
    # The workspace whose trust mode a worktree has.
    workspaces.add_column("parent_id", str)
    db.execute(
        "UPDATE workspaces"
        " SET parent_id = (SELECT parent_id FROM worktrees WHERE workspace_id = workspaces.id)"
    )
    # A folder that was made after this time cannot be that of a workspace of format 1.
    db.table("installation").add_column("upgraded_at", float)
    db.execute("UPDATE installation SET upgraded_at = ?", [time.time()])


def _access(db: "Database") -> None:
    # It has one row.
    db.table("server_settings").create({"public_url": str, "key_id": str})
    db.execute("INSERT INTO server_settings SELECT public_url, key_id FROM installation")
    _drop_columns(db, "installation", "public_url", "key_id")
    # When a principal lost the right to run commands. With no workspace, it lost it everywhere.
    db.table("revocations").create(
        {"principal": str, "workspace_id": str, "at": float}, not_null=["principal", "at"]
    )


def _audit(db: "Database") -> None:
    """Make the table again without its check on the phase, which `transform` would keep."""
    old = db.table("audit")
    not_null = [column.name for column in old.columns if column.notnull]
    db.table("new_audit").create(old.columns_dict, pk="seq", not_null=not_null)
    db.execute("INSERT INTO new_audit SELECT * FROM audit")
    old.drop()
    db.rename_table("new_audit", "audit")
    db.table("audit").create_index(["workspace_id", "seq"], "audit_by_workspace")


def _memories(db: "Database") -> None:
    # The workspace from which the content was written, which a global memory's home does not tell.
    db.table("memories").add_column("written_in", str)
    db.execute("UPDATE memories SET written_in = home WHERE home != 'global'")


def _history(db: "Database") -> None:
    # The total size of each workspace's contents.
    db.table("content_totals").create(
        {"workspace_id": str, "size": int},
        pk="workspace_id",
        not_null=["workspace_id", "size"],
        foreign_keys=[("workspace_id", "workspaces", "id")],
    )
    db.execute("INSERT INTO content_totals SELECT id, stored_bytes FROM workspaces")
    _drop_columns(db, "workspaces", "stored_bytes")


def _drop_columns(db: "Database", table: str, *columns: str) -> None:
    # `transform` takes several times as long, and every new store takes these steps.
    for column in columns:
        db.execute(f"ALTER TABLE {table} DROP COLUMN {column}")
