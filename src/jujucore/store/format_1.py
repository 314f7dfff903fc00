"""The tables of format 1, by the package that keeps them. It is released, so it is never edited.

Paths are the bytes that the disk holds, since they need not be UTF-8. Times are seconds since the
Unix epoch. A text key says NOT NULL because SQLite would otherwise allow a NULL in it.
"""

from typing import Final

SCHEMA: Final = """
-- jujucore.installation

-- It has one row.
CREATE TABLE installation (secret BLOB NOT NULL, public_url TEXT, key_id TEXT);

CREATE TABLE workspaces (
    id TEXT NOT NULL PRIMARY KEY,
    root BLOB NOT NULL,
    trust TEXT NOT NULL,
    policy_version INTEGER NOT NULL,
    swept_at REAL NOT NULL,
    stored_bytes INTEGER NOT NULL,
    checkpoint_at REAL NOT NULL,
    checkpoint_number INTEGER NOT NULL,
    is_disabled INTEGER NOT NULL
);

CREATE TABLE remotes (
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    name TEXT NOT NULL,
    place TEXT NOT NULL,
    PRIMARY KEY (workspace_id, name)
) WITHOUT ROWID;

-- jujucore.policy

CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    principal TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    at REAL NOT NULL,
    tool TEXT NOT NULL,
    phase TEXT NOT NULL CHECK (phase IN ('intent', 'denied', 'failed', 'succeeded')),
    input_digest TEXT,
    code TEXT,
    subject TEXT,
    duration_ms INTEGER NOT NULL
);
CREATE INDEX audit_by_workspace ON audit (workspace_id, seq);

CREATE TABLE approvals (
    id TEXT NOT NULL PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    tool TEXT NOT NULL,
    digest TEXT NOT NULL,
    policy_version INTEGER NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    requested_at REAL NOT NULL,
    expires_at REAL NOT NULL,
    preview TEXT NOT NULL,
    standing_digest TEXT,
    standing_preview TEXT
);
CREATE INDEX approvals_by_call ON approvals (workspace_id, principal, digest);

CREATE TABLE standing_approvals (
    id TEXT NOT NULL PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    tool TEXT NOT NULL,
    digest TEXT NOT NULL,
    preview TEXT NOT NULL,
    granted_at REAL NOT NULL,
    UNIQUE (workspace_id, principal, digest)
);

-- A NULL receipt is a call that has begun and not ended.
CREATE TABLE receipts (
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    tool TEXT NOT NULL,
    key TEXT NOT NULL,
    input_digest TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    reserved_at REAL NOT NULL,
    receipt TEXT,
    PRIMARY KEY (workspace_id, principal, tool, key)
);

-- jujucore.access

CREATE TABLE access (
    principal TEXT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    scopes TEXT NOT NULL,
    granted_at REAL NOT NULL,
    expires_at REAL,
    birthmark TEXT,
    reason TEXT NOT NULL,
    PRIMARY KEY (principal, workspace_id)
);

CREATE TABLE worktrees (
    workspace_id TEXT NOT NULL PRIMARY KEY REFERENCES workspaces,
    parent_id TEXT NOT NULL REFERENCES workspaces,
    name TEXT NOT NULL,
    branch TEXT NOT NULL,
    principal TEXT NOT NULL,
    folder BLOB NOT NULL,
    birthmark TEXT NOT NULL,
    UNIQUE (parent_id, name)
);

CREATE TABLE clients (
    id TEXT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    redirects TEXT NOT NULL,
    secret_hash TEXT,
    registered_at REAL NOT NULL,
    used_at REAL
);

CREATE TABLE login_requests (
    id TEXT NOT NULL PRIMARY KEY,
    client_id TEXT NOT NULL REFERENCES clients ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    redirect_uri TEXT NOT NULL,
    scopes TEXT NOT NULL,
    challenge TEXT NOT NULL,
    resource TEXT NOT NULL,
    state TEXT,
    phrase TEXT NOT NULL,
    browser_hash TEXT NOT NULL,
    status TEXT NOT NULL,
    code_hash TEXT UNIQUE,
    login_id TEXT,
    expires_at REAL NOT NULL
);

CREATE TABLE logins (
    id TEXT NOT NULL PRIMARY KEY,
    client_id TEXT NOT NULL REFERENCES clients ON DELETE CASCADE,
    scopes TEXT NOT NULL,
    resource TEXT NOT NULL,
    refreshed_at REAL NOT NULL
);

CREATE TABLE refresh_tokens (
    hash TEXT NOT NULL PRIMARY KEY,
    login_id TEXT NOT NULL REFERENCES logins ON DELETE CASCADE,
    used_at REAL
);
CREATE INDEX refresh_tokens_by_login ON refresh_tokens (login_id);

-- jujucore.notes

CREATE TABLE todos (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    author TEXT NOT NULL,
    status TEXT NOT NULL,
    updated_at REAL NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX todos_by_workspace ON todos (workspace_id, seq);

CREATE TABLE handoffs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    author TEXT NOT NULL,
    created_at REAL NOT NULL,
    summary TEXT NOT NULL,
    next_steps TEXT NOT NULL,
    blockers TEXT NOT NULL
);
CREATE INDEX handoffs_by_workspace ON handoffs (workspace_id, seq);

CREATE TABLE memories (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    home TEXT NOT NULL,
    name TEXT NOT NULL,
    author TEXT NOT NULL,
    updated_at REAL NOT NULL,
    archived INTEGER NOT NULL DEFAULT 0,
    content TEXT NOT NULL,
    UNIQUE (home, name)
);

-- Its rowid is the seq of a memory.
CREATE VIRTUAL TABLE memory_words USING fts5 (words, tokenize = ascii, detail = none);

-- jujucore.history

-- A last_changeset of 0 means that only a plan has needed it.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    hash TEXT NOT NULL,
    size INTEGER NOT NULL,
    last_changeset INTEGER NOT NULL DEFAULT 0,
    last_used_at REAL NOT NULL DEFAULT 0,
    planned_until REAL NOT NULL DEFAULT 0,
    UNIQUE (workspace_id, hash)
);
CREATE INDEX contents_by_use ON contents (workspace_id, last_changeset);

-- Apart, so that noting a content's use does not rewrite its bytes.
CREATE TABLE small_contents (
    id INTEGER PRIMARY KEY REFERENCES contents ON DELETE CASCADE,
    data BLOB NOT NULL
);

-- used_by is a changeset's id, or '' if the plan changed nothing.
CREATE TABLE plans (
    id TEXT NOT NULL PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    hash TEXT NOT NULL,
    expires_at REAL NOT NULL,
    used_by TEXT,
    warnings TEXT NOT NULL,
    unchanged TEXT NOT NULL,
    steps TEXT NOT NULL
);

CREATE TABLE changesets (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    source TEXT NOT NULL,
    status TEXT NOT NULL,
    undoes TEXT,
    created_at REAL NOT NULL
);
CREATE INDEX changesets_by_workspace ON changesets (workspace_id, seq);
CREATE INDEX changesets_by_status ON changesets (workspace_id, status, seq);

CREATE TABLE steps (
    changeset INTEGER NOT NULL REFERENCES changesets ON DELETE CASCADE,
    path BLOB NOT NULL,
    step TEXT NOT NULL,
    PRIMARY KEY (changeset, path)
) WITHOUT ROWID;
CREATE INDEX steps_by_path ON steps (path, changeset);

-- Only those of jobs that have not ended.
CREATE TABLE checkpoints (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    job_id TEXT NOT NULL UNIQUE,
    principal TEXT NOT NULL,
    last_seq INTEGER NOT NULL,
    began_ns INTEGER NOT NULL,
    unseen TEXT NOT NULL
);

-- born and died are the numbers of checkpoints.
CREATE TABLE baseline (
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    path BLOB NOT NULL,
    born INTEGER NOT NULL,
    died INTEGER,
    stamp TEXT NOT NULL,
    node TEXT,
    hash TEXT,
    PRIMARY KEY (workspace_id, path, born)
) WITHOUT ROWID;
CREATE INDEX baseline_by_hash ON baseline (workspace_id, hash);
CREATE INDEX baseline_that_died ON baseline (workspace_id, died) WHERE died IS NOT NULL;

-- jujucore.jobs

CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    command TEXT NOT NULL,
    stdin TEXT NOT NULL,
    sandbox TEXT NOT NULL,
    status TEXT NOT NULL,
    priority TEXT NOT NULL,
    follows TEXT,
    repository TEXT,
    check_id TEXT,
    waiting_for TEXT,
    holder TEXT,
    attempt INTEGER NOT NULL,
    called_at REAL,
    exit_code INTEGER,
    changeset_id TEXT,
    warnings TEXT NOT NULL DEFAULT '[]',
    spool_bytes INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL,
    started_at REAL,
    heartbeat_at REAL,
    deadline_at REAL,
    cancel_requested_at REAL,
    ended_at REAL
);
CREATE INDEX jobs_by_workspace ON jobs (workspace_id, seq);
CREATE INDEX jobs_not_ended ON jobs (workspace_id) WHERE ended_at IS NULL;

CREATE TABLE queue_turns (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    priority TEXT NOT NULL,
    at REAL NOT NULL,
    UNIQUE (workspace_id, priority)
);

-- jujucore.web

CREATE TABLE fetched_pages (
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    url TEXT NOT NULL,
    expires_at REAL NOT NULL,
    page TEXT NOT NULL,
    PRIMARY KEY (workspace_id, principal, url)
);

CREATE TABLE workflows (
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    name TEXT NOT NULL,
    workflow TEXT NOT NULL,
    PRIMARY KEY (workspace_id, principal, name)
);

-- jujucore.desktop

CREATE TABLE desktop_consents (
    workspace_id TEXT NOT NULL PRIMARY KEY REFERENCES workspaces,
    mode TEXT NOT NULL CHECK (mode IN ('view', 'control')),
    revision TEXT NOT NULL,
    expires_at REAL
);

CREATE TABLE desktop_snapshots (
    id TEXT NOT NULL PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    revision TEXT NOT NULL,
    expires_at REAL NOT NULL,
    screen_width INTEGER NOT NULL,
    screen_height INTEGER NOT NULL,
    picture_width INTEGER NOT NULL,
    picture_height INTEGER NOT NULL,
    focus TEXT NOT NULL,
    action TEXT,
    state TEXT CHECK (state IN ('started', 'done')),
    acted_at REAL
);
CREATE INDEX desktop_snapshots_by_age ON desktop_snapshots (expires_at);

-- jujucore.code

CREATE TABLE outlines (
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    key TEXT NOT NULL,
    stored_at REAL NOT NULL,
    outline TEXT NOT NULL,
    PRIMARY KEY (workspace_id, key)
);

CREATE TABLE embeddings (
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    key TEXT NOT NULL,
    spans TEXT NOT NULL,
    vectors BLOB NOT NULL,
    PRIMARY KEY (workspace_id, key)
);

-- jujucore.verify

CREATE TABLE verifications (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    created_at REAL NOT NULL,
    is_settled INTEGER NOT NULL DEFAULT 0,
    digest TEXT NOT NULL,
    changed TEXT,
    run TEXT NOT NULL,
    files BLOB
);
CREATE INDEX verifications_by_workspace ON verifications (workspace_id, seq);

-- jujucore.automation

CREATE TABLE schedules (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    status TEXT NOT NULL,
    terms TEXT NOT NULL,
    digest TEXT NOT NULL,
    approval_id TEXT NOT NULL,
    preview TEXT NOT NULL,
    began REAL NOT NULL DEFAULT 0,
    ended_at REAL
);

CREATE TABLE schedule_targets (
    schedule_id TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    progress TEXT NOT NULL,
    turn INTEGER NOT NULL DEFAULT 0,
    wake_at REAL,
    PRIMARY KEY (schedule_id, workspace_id)
);

CREATE TABLE schedule_runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    schedule_id TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    slot TEXT NOT NULL,
    at REAL NOT NULL,
    holder TEXT,
    status TEXT NOT NULL,
    summary TEXT NOT NULL,
    reason TEXT,
    job_id TEXT,
    verification_id TEXT,
    tree_digest TEXT,
    UNIQUE (schedule_id, workspace_id, slot)
);
CREATE UNIQUE INDEX schedule_runs_under_way ON schedule_runs (workspace_id, schedule_id)
    WHERE status = 'running';

CREATE TABLE schedule_findings (
    id TEXT NOT NULL PRIMARY KEY,
    schedule_id TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    kind TEXT NOT NULL,
    summary TEXT NOT NULL,
    count INTEGER NOT NULL,
    first_at REAL NOT NULL,
    last_at REAL NOT NULL,
    todo_id TEXT,
    UNIQUE (schedule_id, workspace_id, kind)
);

CREATE TABLE portfolios (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    principal TEXT NOT NULL,
    ended_at REAL,
    state TEXT NOT NULL,
    proposal TEXT NOT NULL
);
"""
