"""The HTTP server under load, and beside a bare SDK server. Linux only, as it reads /proc."""

import http.client
import itertools
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.support import compare, megabytes, scratch
from tests.support import eventually
from tests.web import MCP_HEADERS, Site


class Caller:
    """One kept-alive connection, with as little of a client's own cost as can be."""

    def __init__(self, port, token=""):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = MCP_HEADERS | {"Authorization": f"Bearer {token}"}

    def call(self, name, arguments):
        params = {"name": name, "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        self._connection.request("POST", "/mcp", body.encode(), self._headers)
        answer = self._connection.getresponse()
        result = json.load(answer).get("result", {})
        return "tool error" if result.get("isError") else answer.status


def serving(project):
    os.environ["JUJU_CONFIG_DIR"] = str(project.state)
    project.configure("[limits]\nloginsPerMinute = 200")
    project.write({f"src/{number}.py": f"x = {number}\n" * 200 for number in range(100)})
    return Site.in_process(project, "--bypass")


def trivial_call():
    def many(caller, name, arguments):
        def work():
            assert {caller.call(name, arguments) for _ in range(500)} == {200}

        return work

    with scratch() as project:
        site = serving(project)
        login = site.login()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        argv = [sys.executable, "-P", Path(__file__).with_name("bare_server.py"), str(port)]
        project.callback(project.enter_context(subprocess.Popen(argv)).terminate)
        assert eventually(lambda: is_listening(port))
        caller, here = Caller(site.port, login.token), login.here()
        theirs = many(Caller(port), "echo", {"text": "x = 0\n"})
        ours = many(caller, "juju_jobs", {"action": "job_list"} | here)
        compare("500 job_list, with no jobs / a bare server's echoes", 1.5, ours, theirs)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def crowd(clients=50, seconds=60):
    def work(number, login):
        caller, here, seen = Caller(site.port, login.token), login.here(), Counter()
        for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            calls = [("read_files", {"paths": [f"src/{number}.py"]})] * 7
            calls += [
                ("search_code", {"query": f"x = {turn}", "maxResults": 5}),
                ("list_files", {}),
            ]
            calls += [("write_file", {"path": f"out/{number}", "content": str(turn)})]
            name, arguments = calls[(turn + number) % len(calls)]
            seen[caller.call(name, arguments | here)] += 1
        return seen

    with scratch() as project, ThreadPoolExecutor(clients) as pool:
        site, memory, health = serving(project), [], []
        logins = [site.login() for _ in range(clients)]
        end = time.monotonic() + seconds
        seen = pool.map(work, range(clients), logins)
        while (began := time.monotonic()) < end:
            assert site.http.get("/healthz").status_code == 200
            health.append((time.monotonic() - began) * 1000)
            memory.append(megabytes(site.process.pid, "VmRSS"))
            time.sleep(0.25)
        sixths = [f"{memory[len(memory) * part // 6 - 1]:.0f}" for part in range(1, 7)]
        print(f"{clients} clients for {seconds} s: {dict(sum(seen, Counter()))}")
        print(f"MiB after each sixth: {' '.join(sixths)}")
        print(f"/healthz: median {statistics.median(health):.0f} ms, worst {max(health):.0f} ms")


if __name__ == "__main__":
    trivial_call()
    crowd()
