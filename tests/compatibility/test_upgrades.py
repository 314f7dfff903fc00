"""An upgrade of the store loses nothing, whatever was under way and whenever it is killed."""

import os
import signal
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from jujucore import Installation
from jujucore.store import Store, opening
from tests.compatibility.releases import archive_of, cut_off_archive_of, unpack
from tests.compatibility.releases_cut_off import FILES
from tests.support import IS_LONG_RUN, refused

BEFORE = {path: text.encode() for path, text in FILES.items()}


@pytest.fixture
def cut_off(project, request):
    """A person has saved a file since the kill."""
    facts = unpack(cut_off_archive_of(request.param), project.base)
    project.write({"saved later": "mine\n", "new": "mine\n"})
    for name in ("saved later", "new"):
        os.utime(project.root / name, (facts["time"] + 60,) * 2)
    with Installation(project.state, clock=project.clock) as installation:
        installation.adopt(project.root, facts["workspaceId"])
    return project


@pytest.mark.parametrize("cut_off", [1], indirect=True)
@pytest.mark.parametrize("settlement", ["revert", "finish", "by hand"])
def test_a_half_written_changeset_and_a_cut_off_job_are_undone(cut_off, settlement):
    if settlement == "by hand":
        cut_off.write({"second": "new\n"})
    ws = cut_off.open()
    if settlement != "by hand":
        with refused("RECOVERY_REQUIRED"):
            ws.timeline.mark()
        ws.changes.recover(settlement)
    ws.changes.sweep()
    ws.timeline.mark()

    job, *others = (each for each in ws.changes.history() if each.status == "committed")

    assert [file.path for file in job.files] == [".gitignore", "deleted", "made", "overwritten"]
    assert len(others) == (settlement != "revert")
    for changeset in (job, *others):
        ws.changes.rollback(changeset.changeset_id)
    assert cut_off.files() == {**BEFORE, "saved later": b"mine\n", "new": b"mine\n"}


@pytest.mark.parametrize("cut_off", range(2, len(opening.MIGRATIONS) + 1), indirect=True)
@pytest.mark.parametrize("settlement", ["revert", "finish"])
def test_the_point_before_a_cut_off_job_comes_back_and_so_do_later_saves(cut_off, settlement):
    ws = cut_off.open()
    ws.changes.recover(settlement)
    recovered = cut_off.files()
    assert recovered["first"] == recovered["second"] != recovered["saved later"] == b"mine\n"

    rewound = ws.timeline.rewind(ws.timeline.points()[-1].point_id)
    assert cut_off.files() == BEFORE
    ws.timeline.rewind(rewound.undo_point_id)
    assert cut_off.files() == recovered


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_migration_that_is_killed_leaves_the_store_as_it_was(tmp_path, tally):
    unpack(archive_of(1), tmp_path)
    path = tmp_path / "state" / "juju.sqlite"

    def contents():
        with closing(sqlite3.connect(path)) as db:
            tables = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
            return [(sql, db.execute(f"SELECT * FROM {n}").fetchall()) for n, sql in list(tables)]

    def migrate(statements):
        real, left = opening.with_sqlite_utils, count(statements, -1)

        def doomed(connection):
            # With so small a cache, uncommitted pages reach the log, as in a large store.
            connection.execute("PRAGMA cache_size = 2")
            connection.set_trace_callback(lambda _: next(left) or os.kill(os.getpid(), 9))
            return real(connection)

        opening.with_sqlite_utils = doomed
        Store(path, wait_ms=1000)

    before = contents()
    for kills, statements in enumerate(count(0, 1 if IS_LONG_RUN else 29)):
        if not (child := os.fork()):
            status = 1
            try:
                migrate(statements)
                status = 0
            finally:
                os._exit(status)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) == 0:
            assert kills > 3
            tally("kills of a migration", kills)
            break
        assert status == -signal.SIGKILL
        if (found := contents()) != before:
            assert any("CREATE TABLE heads" in sql for sql, _ in found)
            break
    with closing(Store(path, wait_ms=1000)) as store:
        assert store.check_whole() == len(opening.MIGRATIONS)


#: With one of these, a server of format 1 begins each command, edit, undo and sweep.
OLD_WRITES = {
    "INSERT INTO jobs (id, workspace_id, principal, command, stdin, sandbox, status, priority,"
    " attempt, created_at) VALUES ('job', '', '', '', '', '', '', '', 0, 0)": "Restart",
    "INSERT INTO contents (workspace_id, hash, size) SELECT id, 'h', 0 FROM workspaces": "Restart",
    "INSERT INTO steps VALUES (1, 'path', '')": "no such table",
    "UPDATE workspaces SET stored_bytes = 0": "no such column",
    "UPDATE workspaces SET checkpoint_number = 0": "no such column",
    "DELETE FROM checkpoints": "no such table",
}


def test_a_connection_from_before_the_upgrade_can_no_longer_change_the_history(tmp_path):
    unpack(archive_of(1), tmp_path)
    path = tmp_path / "state" / "juju.sqlite"
    with closing(sqlite3.connect(path)) as old:
        for sql in OLD_WRITES:
            old.execute(sql)
        old.rollback()
        Store(path, wait_ms=1000).close()
        for sql, message in OLD_WRITES.items():
            with pytest.raises(sqlite3.Error, match=message):
                old.execute(sql)
