"""What format 2 changes in the tables of format 1."""

import time
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from sqlite_utils import Database

# Where a package must hear from those above it, the schema joins them, as a foreign key does.
# Opening a workspace asks these views, and must not have to import the packages behind them.
_VIEWS_AND_TRIGGERS: Final = """
CREATE VIEW work_under_way AS
    SELECT workspace_id FROM jobs WHERE ended_at IS NULL
    UNION ALL
    SELECT workspace_id FROM changesets WHERE status IN ('committing', 'recovery_required');

-- A job that was cut off may have lived for two heartbeats after its last.
CREATE VIEW open_checkpoints AS
    SELECT c.*, j.id IS NULL OR ended_at NOT NULL AS has_ended,
        coalesce(ended_at, heartbeat_at, created_at, began_ns / 1e9)
            + iif(ended_at IS NULL OR status = 'interrupted_on_restart', 11, 0) AS ended_by
    FROM format_1_checkpoints c LEFT JOIN jobs j ON j.id = c.job_id;

CREATE VIEW recorded_workspaces AS SELECT workspace_id FROM changesets;

CREATE VIEW workspaces_with_data (workspace_id) AS
    SELECT id FROM workspaces WHERE trust != 'inspect' OR is_disabled
    UNION ALL SELECT workspace_id FROM changesets WHERE source NOT IN ('first', 'outside', 'gap')
    UNION ALL SELECT workspace_id FROM marks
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

_TIMELINE: Final = """
-- Under its new name, a server of format 1 that is still running can neither read nor write it.
ALTER TABLE steps RENAME TO changeset_steps;
ALTER TABLE changeset_steps ADD COLUMN area TEXT NOT NULL DEFAULT 'file';
CREATE INDEX changesets_by_turn ON changesets (turn_id) WHERE turn_id NOT NULL;
CREATE INDEX changesets_by_job ON changesets (job_id) WHERE job_id NOT NULL;

CREATE TABLE undone (
    changeset INTEGER NOT NULL REFERENCES changesets ON DELETE CASCADE,
    target INTEGER NOT NULL,
    PRIMARY KEY (changeset, target)
) WITHOUT ROWID;
INSERT INTO undone SELECT c.seq, t.seq FROM changesets c JOIN changesets t ON t.id = c.undoes;

-- The read-only folders that a changeset has made writable for now, with their own modes.
CREATE TABLE opened_folders (
    changeset_id TEXT NOT NULL REFERENCES changesets (id) ON DELETE CASCADE,
    path BLOB NOT NULL,
    mode INTEGER NOT NULL,
    PRIMARY KEY (changeset_id, path)
) WITHOUT ROWID;

CREATE TABLE heads (
    workspace_id TEXT NOT NULL,
    path BLOB NOT NULL,
    node TEXT NOT NULL,
    area TEXT NOT NULL,
    stamp TEXT NOT NULL,
    blob BLOB,
    PRIMARY KEY (workspace_id, path)
) WITHOUT ROWID;

-- The key is a keyed hash. last_seq is that of the newest changeset that names the content.
CREATE TABLE blobs (
    id INTEGER PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    key BLOB NOT NULL,
    size INTEGER NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0,
    rank INTEGER NOT NULL DEFAULT 0,
    planned_until REAL NOT NULL DEFAULT 0,
    UNIQUE (workspace_id, key)
);
CREATE TABLE blob_data (
    id INTEGER PRIMARY KEY REFERENCES blobs ON DELETE CASCADE,
    data BLOB NOT NULL
);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    key BLOB NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (workspace_id, key)
);
CREATE TABLE blob_chunks (
    blob INTEGER NOT NULL REFERENCES blobs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    chunk INTEGER NOT NULL REFERENCES chunks,
    PRIMARY KEY (blob, position)
) WITHOUT ROWID;
CREATE INDEX blob_chunks_by_chunk ON blob_chunks (chunk);

-- The values that each secret file has held, encrypted. A row that changes gets a higher id.
CREATE TABLE past_secrets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id TEXT NOT NULL,
    path BLOB NOT NULL,
    newest_keys BLOB NOT NULL,
    all_values BLOB NOT NULL,
    UNIQUE (workspace_id, path)
);

CREATE TABLE marks (
    workspace_id TEXT NOT NULL,
    name TEXT NOT NULL,
    seq INTEGER NOT NULL,
    principal TEXT NOT NULL,
    PRIMARY KEY (workspace_id, name)
) WITHOUT ROWID;

CREATE TABLE activities (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL,
    cause TEXT NOT NULL,
    principal TEXT NOT NULL,
    author TEXT NOT NULL,
    label TEXT NOT NULL,
    turn_id TEXT,
    turn_label TEXT,
    job_id TEXT
);

CREATE TABLE chats (
    workspace_id TEXT NOT NULL,
    key TEXT NOT NULL,
    client TEXT NOT NULL,
    turn_id TEXT,
    turn_label TEXT,
    turn_key TEXT,
    seen_at REAL NOT NULL,
    PRIMARY KEY (key, workspace_id)
) WITHOUT ROWID;

CREATE TABLE tool_calls (
    workspace_id TEXT NOT NULL,
    key TEXT NOT NULL,
    chat TEXT NOT NULL,
    id TEXT NOT NULL,
    client TEXT NOT NULL,
    label TEXT NOT NULL,
    turn_id TEXT,
    turn_label TEXT,
    claims TEXT,
    digest TEXT NOT NULL,
    until REAL NOT NULL,
    transcript TEXT,
    UNIQUE (workspace_id, key)
);

-- The ignored paths that the owner has agreed to leave unprotected.
CREATE TABLE accepted_risks (
    workspace_id TEXT NOT NULL,
    path BLOB NOT NULL,
    PRIMARY KEY (workspace_id, path)
) WITHOUT ROWID;

-- Of the old checkpoints, only those of jobs that have not ended are still of use. Under these
-- names, a server of format 1 cannot drop one when it fails to record its job.
DELETE FROM baseline WHERE workspace_id NOT IN (SELECT workspace_id FROM checkpoints);
ALTER TABLE baseline RENAME TO format_1_baseline;
ALTER TABLE checkpoints RENAME TO format_1_checkpoints;

-- The next sweep drops the copies that only a checkpoint needed, as the first point has its own.
UPDATE contents SET last_changeset = 0 WHERE hash NOT IN (
    SELECT ifnull(json_extract(step, '$[1][1]'), '') FROM changeset_steps
    UNION SELECT ifnull(json_extract(step, '$[2][1]'), '') FROM changeset_steps
);
"""


# A server of format 1 that is still running would start commands with no point before them.
_REFUSALS: Final = """
ALTER TABLE jobs ADD COLUMN store_format INTEGER NOT NULL DEFAULT 1;
CREATE TRIGGER refuse_old_jobs BEFORE INSERT ON jobs WHEN new.store_format < 2 BEGIN {0}; END;
CREATE TRIGGER refuse_old_contents BEFORE INSERT ON contents BEGIN {0}; END;
""".format("SELECT RAISE(ABORT, 'a newer JUJU has upgraded it. Restart this server')")


def migrate(db: "Database") -> None:
    for change in (_workspaces, _access, _approvals, _audit, _memories, _history, _jobs):
        change(db)
    db.executescript(_VIEWS_AND_TRIGGERS + _REFUSALS)


def _jobs(db: "Database") -> None:
    # Whether it can change only what can be taken back, so that input to it is free in `auto`.
    db.execute("ALTER TABLE jobs ADD COLUMN is_contained INTEGER NOT NULL DEFAULT 0")


def _workspaces(db: "Database") -> None:
    workspaces = db.table("workspaces")
    # Which folder the workspace is, wherever that now lies. It is NULL for a workspace of format 1
    # whose folder has not been seen since, and empty for one that an adoption has set aside.
    workspaces.add_column("birthmark", str)
    _drop_columns(db, "worktrees", "birthmark")
    # The strictest that its .juju.json has said since the owner last accepted it, as JSON.
    workspaces.add_column("narrowing", str, not_null_default="{}")
    # The path dependencies that clients' commands may read, as JSON. NULL until a client acts.
    workspaces.add_column("path_dependencies", str)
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
    # On a grant's row, the scopes that the principal had there before, and has again afterwards.
    db.table("access").add_column("lasting_scopes", str, not_null_default="")
    # When a principal lost the right to run commands. With no workspace, it lost it everywhere.
    db.table("revocations").create(
        {"principal": str, "workspace_id": str, "at": float}, not_null=["principal", "at"]
    )


def _approvals(db: "Database") -> None:
    approvals = db.table("approvals")
    # The call's arguments, by which a request is found again once what it would do has changed.
    approvals.add_column("input_digest", str)
    # As JSON: the lines that an edit replaces, and a simple command's words with its other terms.
    approvals.add_column("bases", str)
    approvals.add_column("command", str)
    approvals.add_column("summary", str, not_null_default="")
    # The call's paths or command, as the audit trail has them.
    approvals.add_column("target", str)
    # The owner's reason for a denial, or why it has gone stale.
    approvals.add_column("note", str)
    # For a change that was put back, as JSON: its paths, and the steps that make it again.
    approvals.add_column("held_back", str)
    approvals.add_column("held_steps", str)
    db.table("jobs").add_column("held_back", str)
    db.table("jobs").add_column("approval_id", str)
    db.table("standing_approvals").add_column("expires_at", float)


def _audit(db: "Database") -> None:
    """Make the table again without its check on the phase, which `transform` would keep."""
    old = db.table("audit")
    not_null = [column.name for column in old.columns if column.notnull]
    db.table("new_audit").create(old.columns_dict, pk="seq", not_null=not_null)
    db.execute("INSERT INTO new_audit SELECT * FROM audit")
    old.drop()
    db.rename_table("new_audit", "audit")
    # The call's paths or command with secrets masked, and the approval that let it through.
    db.table("audit").add_column("target", str)
    db.table("audit").add_column("approval_id", str)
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
    _drop_columns(db, "workspaces", "stored_bytes", "checkpoint_at", "checkpoint_number")
    for column in ("cause", "author", "label", "turn_id", "turn_label", "job_id"):
        db.table("changesets").add_column(column, str)
    db.table("changesets").add_column("rewinds_to", int)
    db.executescript(_TIMELINE)


def _drop_columns(db: "Database", table: str, *columns: str) -> None:
    # `transform` takes several times as long, and every new store takes these steps.
    for column in columns:
        db.execute(f"ALTER TABLE {table} DROP COLUMN {column}")
