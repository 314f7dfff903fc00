"""What format 2 changes in the tables of format 1."""

from typing import Final

CHANGES: Final = """
-- Which folder the workspace is, wherever that now lies. It is NULL for a workspace of format 1
-- whose folder has not been seen since, and empty for one that an adoption has set aside.
ALTER TABLE workspaces ADD COLUMN birthmark TEXT;

ALTER TABLE worktrees DROP COLUMN birthmark;

-- The strictest that its .juju.json has said since the owner last accepted it, as JSON.
ALTER TABLE workspaces ADD COLUMN narrowing TEXT NOT NULL DEFAULT '{}';

-- A folder that was made after this time cannot be that of a workspace of format 1.
ALTER TABLE installation ADD COLUMN upgraded_at REAL;

-- The workspace from which the content was written, which a global memory's home does not tell.
ALTER TABLE memories ADD COLUMN written_in TEXT;
UPDATE memories SET written_in = home WHERE home != 'global';

-- SQLite cannot drop the check on the phase from a table, so the table is made again.
CREATE TABLE new_audit (
    seq INTEGER PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    principal TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    at REAL NOT NULL,
    tool TEXT NOT NULL,
    phase TEXT NOT NULL,
    input_digest TEXT,
    code TEXT,
    subject TEXT,
    duration_ms INTEGER NOT NULL
);
INSERT INTO new_audit SELECT * FROM audit;
DROP TABLE audit;
ALTER TABLE new_audit RENAME TO audit;
CREATE INDEX audit_by_workspace ON audit (workspace_id, seq);
"""
