"""Whatever a server has done to its SQLite database, a restore leaves one whole version of it."""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from jujucore import JujuError
from jujucore.history import database_swap, writer
from tests.support import IS_LONG_RUN, Project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what is open")

SERVER = """
import sqlite3, sys
db = sqlite3.connect("app.db", isolation_level=None)
for line in sys.stdin:
    db.executescript(line)
    print(flush=True)
db.close()
"""
ACTS = st.lists(
    st.sampled_from(["insert", "insert", "delete", "read", "checkpoint", "stop", "kill"]),
    min_size=1,
    max_size=3,
)


class Database(RuleBasedStateMachine):
    @initialize(
        journal=st.sampled_from(["wal", "wal", "delete", "persist"]),
        ignored=st.sampled_from(["", "*.db", "*.db*"]),
    )
    def make(self, journal, ignored):
        self.project = project = Project(Path(tempfile.mkdtemp()))
        project.callback(shutil.rmtree, project.base)
        project.enter_context(patch.object(writer, "PATIENCE_SECONDS", 0))
        project.enter_context(patch.object(database_swap, "_SETTLING_SECONDS", 0))
        project.write({".gitignore": ignored})
        self.journal, self.server, self.numbers, self.turns = journal, None, count(), []
        self.run("CREATE TABLE t (n PRIMARY KEY, filling)")
        self.act(["insert", "stop"])
        self.ws = project.open()

    def teardown(self):
        if hasattr(self, "project"):
            self.stop()
            self.project.close()

    def run(self, sql):
        if not self.server:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            argv = [sys.executable, "-IS", "-c", SERVER]
            self.server = subprocess.Popen(argv, cwd=self.project.root, **pipes)
            sql = f"PRAGMA journal_mode={self.journal}; {sql}"
        print(sql, file=self.server.stdin, flush=True)
        assert self.server.stdout.readline()

    def stop(self, *, by_force=False):
        if self.server:
            if by_force:
                self.server.kill()
            self.server.communicate()
            self.server = None

    def rows(self):
        """Those of a copy, since reading the database itself would change its files."""
        with tempfile.TemporaryDirectory() as folder:
            for file in self.project.root.glob("app.db*"):
                shutil.copy(file, folder)
            with closing(sqlite3.connect(f"{folder}/app.db")) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                return {n for (n,) in db.execute("SELECT n FROM t")}

    @rule(acts=ACTS)
    def act(self, acts):
        for each in acts:
            if each in ("stop", "kill"):
                self.stop(by_force=each == "kill")
                continue
            scripts = {
                "insert": f"INSERT INTO t VALUES ({next(self.numbers)}, randomblob(9000))",
                "delete": "DELETE FROM t WHERE n = (SELECT min(n) FROM t)",
                "read": "SELECT * FROM t",
                "checkpoint": "PRAGMA wal_checkpoint",
            }
            self.run(scripts[each])

    @rule(acts=ACTS)
    def turn(self, acts):
        before = self.rows()
        with self.ws.timeline.turn() as turn:
            self.project.write({f"source{next(self.numbers)}": ""})
            self.act(acts)
        self.turns.append((turn.turn_id, before, self.rows()))

    @precondition(lambda self: self.turns)
    @rule(back=st.integers(0, 2), by_force=st.booleans())
    def rewind(self, back, by_force):
        turn, before, _ = self.turns[~back % len(self.turns)]
        assert not self.ws.timeline.rewind(turn).not_restored
        self.restart(by_force)
        assert self.rows() == before

    @precondition(lambda self: self.turns)
    @rule(back=st.integers(0, 2), by_force=st.booleans())
    def undo(self, back, by_force):
        turn, before, after = self.turns.pop(~back % len(self.turns))
        now = self.rows()
        try:
            done = self.ws.timeline.undo(turn)
        except JujuError as error:
            if error.code not in ("FILE_CHANGED", "INVALID_INPUT", "NOT_FOUND"):
                raise
            assert self.rows() == now
            return
        self.restart(by_force)
        if before == after or "left alone" in str(done.warnings):
            assert self.rows() == now
        else:
            assert now in (before, after)
            assert self.rows() == before

    def restart(self, by_force):
        self.stop(by_force=by_force)
        assert not list(self.project.root.glob("*juju-*"))


TestDatabase = Database.TestCase
TestDatabase.settings = settings(max_examples=400 if IS_LONG_RUN else 5, stateful_step_count=10)
