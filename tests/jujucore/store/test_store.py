import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial

import pytest

from jujucore import Create, Installation, Workspace
from jujucore.store import FileLock, Store, opening
from jujucore.store.migrations import MIGRATIONS
from tests.compatibility.releases import archive_of
from tests.support import needs, refused, snapshot


def run_sql(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


def test_starting_processes_can_race_to_migrate(project):
    script = (
        "import sys; from jujucore import Workspace; print('ready', flush=True); sys.stdin.read()\n"
        "with Workspace.open('.') as ws: print(ws.workspace_id)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [
        project.enter_context(
            subprocess.Popen([sys.executable, "-c", script], cwd=project.root, **pipes)
        )
        for _ in range(4)
    ]
    assert {racer.stdout.readline() for racer in racers} == {"ready\n"}
    for racer in racers:
        racer.stdin.close()
    assert len({racer.stdout.read() for racer in racers}) == 1
    assert [racer.wait() for racer in racers] == [0] * 4
    assert run_sql(project.state / "juju.sqlite", "SELECT count(*) FROM installation") == [(1,)]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


DAMAGE = {
    "newer": lambda path: run_sql(path, f"PRAGMA user_version = {len(MIGRATIONS) + 1}"),
    "another program's": lambda path: run_sql(path, "PRAGMA application_id = 7"),
    "not a database": lambda path: path.write_bytes(b"junk" * 999),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "garbled inside": lambda path: overwrite(path, 4096 * 8, b"\xff" * 8192),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_unusable_store_is_refused_and_left_untouched(project, damage):
    Workspace.open(project.root).close()
    DAMAGE[damage](project.state / "juju.sqlite")
    before = snapshot(project.state)
    with refused("STORE_ERROR", r"juju\.sqlite.*left untouched"):
        Workspace.open(project.root)
    assert snapshot(project.state) == before


@pytest.mark.parametrize(
    "fail",
    [lambda db: db.execute("SELECT nonsense"), lambda db: db.table("lost").transform()],
    ids=["in SQLite", "in sqlite-utils"],
)
def test_a_later_migration_keeps_the_data_and_a_failed_one_changes_nothing(
    project, monkeypatch, fail
):
    with Workspace.open(project.root) as ws:
        ws.changes.make([Create("a", "a")])
    path = project.state / "juju.sqlite"

    def add_table(db):
        db.table("later").create({"x": int})
        db.table("changesets").transform(column_order=["id"])  # Its steps must survive this.

    monkeypatch.setattr(opening, "MIGRATIONS", (*MIGRATIONS, add_table, fail))
    with refused("STORE_ERROR"):
        Installation()
    assert run_sql(path, "PRAGMA user_version") == [(len(MIGRATIONS),)]

    monkeypatch.setattr(opening, "MIGRATIONS", (*MIGRATIONS, add_table))
    with Workspace.open(project.root) as ws:
        ws.changes.undo()
    assert run_sql(path, "SELECT count(*) FROM later") == [(0,)]


def test_an_upgraded_store_has_the_schema_of_a_new_one_and_all_its_rows(tmp_path):
    subprocess.run([needs("tar"), "-xzf", archive_of(1), "-C", tmp_path], check=True)
    old, new = tmp_path / "state" / "juju.sqlite", tmp_path / "new"
    run_sql(old, "INSERT INTO workspaces VALUES ('child', x'2f', 'inspect', 1, 0, 0, 0, 0, 0)")
    run_sql(
        old,
        "INSERT INTO worktrees SELECT 'child', id, 'n', '', '', '', '' FROM workspaces LIMIT 1",
    )
    tables = run_sql(old, "SELECT name FROM sqlite_master WHERE type = 'table'")
    renamed = {"steps": "changeset_steps", "checkpoints": "format_1_checkpoints"}
    # Without an open checkpoint, the baseline is of no more use.
    counts = [f"SELECT count(*) FROM {n}" for (n,) in tables if n not in {*renamed, "baseline"}]
    moved = {
        **{f"SELECT count(*) FROM {a}": f"SELECT count(*) FROM {b}" for a, b in renamed.items()},
        "SELECT *, NULL, NULL FROM audit": "SELECT * FROM audit",
        "SELECT public_url, key_id FROM installation": "SELECT * FROM server_settings",
        "SELECT id, stored_bytes FROM workspaces": "SELECT * FROM content_totals",
        "SELECT workspace_id, parent_id FROM worktrees": (
            "SELECT id, parent_id FROM workspaces WHERE parent_id IS NOT NULL"
        ),
    }
    before = [sorted(run_sql(old, sql)) for sql in (*counts, *moved)]
    for path in (old, new):
        Store(path, wait_ms=100).close()

    schema = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    assert run_sql(old, schema) == run_sql(new, schema)
    assert [sorted(run_sql(old, sql)) for sql in (*counts, *moved.values())] == before
    assert run_sql(old, "PRAGMA foreign_key_check") == []
    with pytest.raises(sqlite3.IntegrityError, match=r"UNIQUE.*name"):
        run_sql(
            old, "INSERT INTO worktrees SELECT 'x', parent_id, name, 'b', 'p', x'2f' FROM worktrees"
        )


def test_a_lost_table_is_an_error_and_is_not_made_anew(tmp_path):
    with closing(Store(tmp_path / "s", wait_ms=100)) as store:
        store.write("DROP TABLE logins")
        logins = store.table("logins")
        for work in (logins.insert, logins.rows, logins.delete):
            with refused("STORE_ERROR", "no such table: logins"):
                work(id="a")


def test_a_failed_transaction_leaves_nothing(tmp_path):
    with closing(Store(tmp_path / "s", wait_ms=100)) as store:
        with refused("STORE_ERROR"), store.transaction(durable=True):
            store.insert("installation", secret=b"second")
            store.table("installation").insert(secret=b"third")
            store.insert("installation", secret=None)
        assert len(store.rows("SELECT * FROM installation")) == 1


@pytest.mark.parametrize("same_object", [True, False])
def test_a_lock_is_reentrant_and_holds_off_others(tmp_path, same_object):
    lock = FileLock(tmp_path / "a.lock")
    other = lock if same_object else FileLock(tmp_path / "a.lock")
    outcomes = []

    def attempt():
        with refused("BUSY"), other.hold(20):
            pass
        outcomes.append("held off")

    with lock.hold(20), lock.hold(20):
        thread = threading.Thread(target=attempt)
        thread.start()
        thread.join()
    with other.hold(20):
        assert outcomes == ["held off"]


def test_every_kind_of_busy_counts_as_a_locked_store(tmp_path):
    connect = partial(sqlite3.connect, tmp_path / "s", isolation_level=None)
    with closing(Store(tmp_path / "s", wait_ms=100)) as store, closing(connect()) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM installation").fetchall()
        store.write("UPDATE server_settings SET key_id = 'newer'")
        with refused("STORE_ERROR") as caught, store._errors():
            other.execute("UPDATE server_settings SET key_id = 'older'")
    assert caught.value.__cause__.sqlite_errorname == "SQLITE_BUSY_SNAPSHOT"
    assert caught.value.detail == {"storeIsLocked": True}


def test_a_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with refused("NOT_SUPPORTED", "needs 3.35"):
        Store(tmp_path / "s", wait_ms=100)
    assert not (tmp_path / "s").exists()


def test_no_key_can_be_null(ws):
    nullable = ws.installation.store.rows(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND t.name NOT LIKE 'memory_words%'"
        " AND c.pk AND NOT c.\"notnull\" AND c.type != 'INTEGER'"
    )
    assert list(map(tuple, nullable)) == []


WRITING = """
import sys
from pathlib import Path
from jujucore.store import Store
store, other = (Store(Path(sys.argv[1]), wait_ms=1000) for _ in range(2))
for turn in range(12):
    if turn % 2:
        store.write("UPDATE installation SET secret = randomblob(4000000)")
    else:
        with store.transaction(durable=False):
            store.write("UPDATE installation SET secret = randomblob(4000000)")
    print(Path(sys.argv[1] + "-wal").stat().st_size)
other.close()
store.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="strace is for Linux")
def test_no_checkpoint_can_meet_a_write_and_the_log_stays_short(tmp_path):
    """A checkpoint syncs the file, and each such sync must come under a lock that bars writers."""
    Store(tmp_path / "s", wait_ms=100).close()
    trace = [needs("strace"), "--seccomp-bpf", "-fy", "-o", tmp_path / "trace"]
    trace += ["-e", "trace=fcntl,fsync,fdatasync"]
    done = subprocess.run(
        [*trace, sys.executable, "-c", WRITING, tmp_path / "s"], capture_output=True, check=True
    )
    # SQLite's file format fixes both offsets.
    lock_names = {("s-shm", "120"): "the write lock", ("s", "1073741826"): "the whole file"}
    held, checkpoints = set(), []
    for line in (tmp_path / "trace").read_text().split("\n"):
        lock = re.search(r"/([\w-]+)>, F_SETLK, .l_type=(\w+).*l_start=(\d+).* = 0", line)
        if re.search(r"sync\(\d+<.*/s>", line):
            checkpoints.append(set(held))
        elif lock and (name := lock_names.get((lock[1], lock[3]))):
            (held.add if lock[2] == "F_WRLCK" else held.discard)(name)
    assert checkpoints[-1] == {"the whole file"}
    assert checkpoints[:-1] == [{"the write lock"}] * 2
    assert max(map(int, done.stdout.split())) < 21_000_000
