"""How long a job waits while another process floods the queue from another workspace."""

import os
import random
import statistics
import time
from pathlib import Path

from jujucore import Workspace
from tests.bench.support import scratch

LENGTH = 1.0
PROBES = 10


def flooding(project, limits):
    os.environ["JUJU_CONFIG_DIR"] = str(project.state)
    project.configure(f"[limits]\n{limits}")
    (project.base / "other").mkdir()
    other = project.enter_context(Workspace.open(project.base / "other"))
    other.jobs.run("true")
    return project.serve("--trust", "trusted"), other


def fill(server, seconds):
    """Until the answer is BUSY."""
    while (answer := server.call("run_command", command=f"sleep {seconds}", waitMs=0))["ok"]:
        pass
    assert answer["error"]["code"] == "BUSY"


def beside_a_flood(title, limits):
    with scratch() as project:
        (server, other), pauses = flooding(project, limits), random.Random(1)
        store, waits, gaps = other.installation.store, [], []
        for _ in range(PROBES):
            fill(server, LENGTH)
            time.sleep(pauses.random() * LENGTH)
            job = store.row("SELECT * FROM jobs WHERE id = ?", other.jobs.run("true").job_id)
            waits.append(job["started_at"] - job["created_at"])
            sql = "SELECT min(ended_at) FROM jobs WHERE ended_at BETWEEN ? AND ?"
            if freed := store.row(sql, job["created_at"], job["called_at"])[0]:
                gaps.append(job["called_at"] - freed)
        ended = store.rows("SELECT ended_at - called_at FROM jobs WHERE command LIKE 'sleep%'")
        length = statistics.median(row[0] for row in ended if row[0])
        print(
            f"{title}: a job of the flood takes {length:.2f} s; another workspace's starts after"
            f" {statistics.median(waits) / length:.2f} of that, at worst {max(waits) / length:.2f}"
            " (at most 1)"
        )
        if gaps:
            print(f"    a freed slot is taken after {statistics.median(gaps) * 1000:.0f} ms")


def cost_of_waiting():
    """Linux only, as it counts in /proc."""

    def share_of_a_core(pid):
        def used():
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        before = used()
        time.sleep(4)
        return (used() - before) / 4

    with scratch() as project:
        server, other = flooding(project, "allRunningJobs = 1\nrunningJobs = 1\nqueuedJobs = 63")
        other.jobs.start("sleep 99")
        fill(server, 99)
        print(f"64 waiting jobs: {share_of_a_core(server.process.pid):.1%} of a core")


if __name__ == "__main__":
    beside_a_flood("The default limits", "")
    beside_a_flood("The flood fills every slot", "allRunningJobs = 4")
    cost_of_waiting()
