"""What jobs cost the server that runs them. Linux only, as it counts in /proc."""

import os
import statistics
import time
from pathlib import Path

from jujucore.process.keeper import descendants
from tests.bench.support import megabytes, scratch


def serving(project):
    os.environ["JUJU_CONFIG_DIR"] = str(project.state)
    server = project.serve("--trust", "trusted")
    assert server.call("run_command", command="true")["data"]["sandbox"] == "bubblewrap"
    return server


def flood():
    with scratch() as project:
        project.write({".env": "TOKEN=scratch-value-1234\n"})
        server = serving(project)
        before, largest = megabytes(server.process.pid, "VmHWM"), 0
        command = "yes 'a line of ordinary output, not too short' | head -c 2G"
        job = server.call("run_command", command=command, waitMs=0)["data"]
        while job["status"] == "running":
            job = server.call("job_wait", jobId=job["jobId"], waitMs=100)["data"]
            sizes = os.popen(f"du -sb {project.state}/jobs/{job['jobId']} 2>/dev/null").read()
            largest = max(largest, int(sizes.split()[0]))
        grown = megabytes(server.process.pid, "VmHWM") - before
        print(
            f"2 GiB of output: {job['durationMs'] / 1000:.1f} s, peak memory +{grown:.1f} MiB,"
            f" spool at most {largest / 2**20:.1f} MiB (cap 32)"
        )


def leftovers():
    def held(pid):
        files = [os.path.realpath(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
        return {
            "processes": len(descendants(pid)),
            "threads": len(os.listdir(f"/proc/{pid}/task")),
            "descriptors": sum("juju.sqlite" not in file for file in files),
            "descriptors in the store's pool": sum("juju.sqlite" in file for file in files),
        }

    with scratch() as project:
        server = serving(project)
        time.sleep(0.5)
        before = held(server.process.pid)
        kinds = [{"command": "true"}, {"command": "sleep 99 &"}, {"command": "tty", "stdin": "pty"}]
        kinds += [{"command": "cat", "stdin": "pipe", "timeoutMs": 20}, {"command": "date >f"}]
        for number in range(500):
            assert server.call("run_command", **kinds[number % len(kinds)])["ok"]
        time.sleep(0.5)
        for name, count in held(server.process.pid).items():
            print(f"500 jobs: {name} {before[name]} before, {count} after")


def reads_beside_waiters():
    def median_read(server):
        times = []
        for _ in range(200):
            began = time.perf_counter()
            assert server.call("read_files", paths=["a"])["ok"]
            times.append((time.perf_counter() - began) * 1000)
        return statistics.median(times)

    with scratch() as quiet, scratch() as busy:
        servers = []
        for project in (quiet, busy):
            project.write({"a": "x" * 79 * 128})
            project.configure("[limits]\nrunningJobs = 20")
            servers.append(serving(project))
        for number in range(20):
            job = servers[1].call("run_command", command="sleep 99", waitMs=0)["data"]
            wait = {"jobId": job["jobId"], "waitMs": 50_000, "until": "x" if number % 2 else None}
            servers[1].send("tools/call", name="job_wait", arguments=wait)
        time.sleep(1)
        rounds = [[median_read(server) for server in servers] for _ in range(7)]
        idle, loaded = map(statistics.median, zip(*rounds, strict=True))
        print(f"a read beside 20 waiters: {loaded:.2f} ms / {idle:.2f} ms = {loaded / idle:.2f}")


if __name__ == "__main__":
    flood()
    leftovers()
    reads_beside_waiters()
