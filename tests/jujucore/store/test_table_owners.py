"""A table belongs to one package, and only that package's SQL touches it."""

import ast
import re
from collections import defaultdict
from contextlib import closing

from jujucore.store import Store
from tests.support import REPOSITORY

SOURCE = REPOSITORY / "src"

#: The tables and views of each package.
OWNED = {
    "access": "access clients login_requests logins refresh_tokens revocations server_settings"
    " worktrees",
    "automation": "portfolios schedule_findings schedule_runs schedule_targets schedules",
    "code": "embeddings outlines",
    "desktop": "desktop_consents desktop_snapshots",
    "history": "chats tool_calls"
    " accepted_risks activities blob_chunks blob_data blobs changeset_steps changesets"
    " chunks content_totals contents format_1_baseline format_1_checkpoints heads marks"
    " open_checkpoints opened_folders plans small_contents undone",
    "installation": "installation work_under_way",
    "jobs": "jobs queue_turns",
    "notes": "handoffs memories memory_words todos",
    "policy": "approvals audit receipts standing_approvals workspaces",
    "registry": "recorded_workspaces remotes workspaces_with_data",
    "tree": "past_secrets",
    "verify": "verifications",
    "web": "fetched_pages",
    "workflows": "workflows",
}


def tables_named_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Constant(str(text)):
                yield from re.findall(r"\b(?:FROM|INTO|JOIN|UPDATE)\s+(\w+)", text)
            case ast.Call(ast.Attribute(attr="insert" | "table"), [ast.Constant(str(name)), *_]):
                yield name


def test_only_its_own_package_touches_a_table(tmp_path):
    with closing(Store(tmp_path / "s", wait_ms=100)) as store:
        rows = store.rows(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
            " AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'memory_words_*'"
        )
    tables, touched = {name for (name,) in rows}, defaultdict(set)
    for path in SOURCE.rglob("*.py"):
        relative = path.relative_to(SOURCE)
        package = relative.with_suffix("").parts[1]
        for table in tables.intersection(tables_named_in(path)):
            if package != "store":
                touched[package].add(table)

    assert touched == {package: set(names.split()) for package, names in OWNED.items()}
    assert sorted(" ".join(OWNED.values()).split()) == sorted(tables)
