"""Scratch projects, and short ways to drive JUJU on them."""

import ctypes
import json
import os
import pickle
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from jujucore import Installation, JujuError, Limits, Settings, Workspace, WorkspaceFS

REPOSITORY = Path(__file__).parent.parent
IS_LONG_RUN = os.environ.get("JUJU_FUZZ") == "long"
JUJU = str(Path(sys.executable).parent / "juju")
#: One black pixel.
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010100000000376ef924"
    "0000000a49444154789c636000000002000148afa4710000000049454e44ae426082"
)

_CRASHING = """
import os, pickle, sys
from jujucore import Workspace
left = int(sys.argv[1])
def counted(rename):
    def run(*arguments):
        global left
        if arguments[-1].startswith(".juju-"):
            return rename(*arguments)
        if left:
            rename(*arguments)
        if (left := left - 1) <= 0:
            os.kill(os.getpid(), 9)
    return run
ws = Workspace.open()
disk = ws.fs.disk
disk.exchange, disk.rename_exclusive = counted(disk.exchange), counted(disk.rename_exclusive)
ws.changes.make(pickle.load(sys.stdin.buffer))
"""


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now

    def advance(self, *, minutes=0, days=0):
        self.now += minutes * 60 + days * 86_400


class Project(ExitStack):
    """A workspace folder and a state folder. What it opens, it closes."""

    popen = subprocess.Popen
    #: A new store's file. Copying it costs far less than running the migrations.
    empty_store = None

    def __init__(self, base, clock=time.time):
        super().__init__()
        self.base, self.root, self.state = base, base / "project", base / "state"
        self.clock = clock
        self.root.mkdir(exist_ok=True)

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def files(self):
        found = (path for path in self.root.rglob("*") if path.is_file() and not path.is_symlink())
        named = {path.relative_to(self.root).as_posix(): path for path in found}
        return {name: path.read_bytes() for name, path in named.items() if name[:5] != ".git/"}

    def snapshot(self):
        return snapshot(self.root)

    def open(self, *, limits=None, disk=None, **settings):
        if self.empty_store and not os.path.lexists(self.state):
            self.state.mkdir(0o700)
            shutil.copy(self.empty_store, self.state)
        chosen = Settings(limits=Limits(**limits or {}), **settings)
        installation = self.enter_context(
            Installation(self.state, settings=chosen, clock=self.clock)
        )
        fs = WorkspaceFS(self.root, settings=chosen, config_dir=self.state, disk=disk)
        return self.enter_context(Workspace(fs, installation))

    def configure(self, text):
        self.state.mkdir(exist_ok=True)
        (self.state / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())

    def juju(self, *arguments, stdin="", cwd=None):
        return subprocess.run(
            [JUJU, *arguments],
            cwd=cwd or self.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def sandboxed(self, backend, **settings):
        """A workspace whose jobs get this sandbox. Without it the test is skipped, except in CI."""
        if backend == "landlock":
            broken = self.base / "broken-bwrap"
            broken.mkdir(exist_ok=True)
            (broken / "bwrap").write_text("#!/bin/sh\nexit 1\n")
            (broken / "bwrap").chmod(0o755)
            settings["job_path"] = (str(broken), *settings.get("job_path", ()))
        ws = self.open(**{"sandbox": "off" if backend == "none" else "auto", **settings})
        if ws.jobs.sandbox.backend != backend:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{backend} does not work here")
        return ws

    def git_init(self, files=None, cwd="."):
        """A repository, with the files committed."""
        (self.root / cwd).mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main", cwd=cwd)
        self.git("config", "user.name", "Owner", cwd=cwd)
        self.git("config", "user.email", "owner@example.com", cwd=cwd)
        if files:
            self.commit({f"{cwd}/{name}": content for name, content in files.items()}, cwd=cwd)

    def commit(self, files, message="Start", cwd="."):
        self.write(files)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-qm", message, cwd=cwd)

    def crash(self, operations, *, renames):
        """Apply the operations in a process that is killed once so many files are in place."""
        argv = [sys.executable, "-c", _CRASHING, str(renames)]
        done = subprocess.run(argv, cwd=self.root, input=pickle.dumps(operations))
        assert done.returncode == -signal.SIGKILL

    def serve(self, *options):
        return self.enter_context(Server([JUJU, "stdio", *options], self.root))

    def git(self, *arguments, cwd="."):
        identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
        argv = [needs("git"), *identity, *arguments]
        return subprocess.run(argv, cwd=self.root / cwd, check=True, capture_output=True).stdout


def snapshot(folder):
    """Every entry below a folder: its mode, and its bytes or target. Links are not followed."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            path = Path(parent, name)
            content = (
                os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            )
            found[path.relative_to(folder).as_posix()] = (path.lstat().st_mode, content)
    return found


class Tools:
    def __init__(self, toolbox):
        self.toolbox = toolbox

    def call(self, name, /, **arguments):
        envelope = self.toolbox.call(name, arguments)
        assert envelope.to_text()  # Whatever a tool gives has a text form.
        return envelope

    def ok(self, name, /, **arguments):
        envelope = self.call(name, **arguments)
        assert envelope.ok, envelope.error
        return envelope.data

    def error(self, name, /, **arguments):
        envelope = self.call(name, **arguments)
        assert not envelope.ok, envelope.data
        return envelope.error

    def pages(self, name, /, **arguments):
        while True:
            envelope = self.call(name, **arguments)
            assert envelope.ok, envelope.error
            yield envelope
            if not envelope.next_cursor:
                return
            arguments["cursor"] = envelope.next_cursor


class Server:
    """A stdio server, spoken to in raw lines."""

    def __init__(self, argv, cwd, popen=subprocess.Popen):
        pipe = subprocess.PIPE
        self.process = popen(argv, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe)
        self._buffer, self._id = bytearray(), 0
        hello = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.hello = self.request("initialize", protocolVersion="2025-06-18", **hello)["result"]
        self.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def read(self):
        while b"\n" not in self._buffer:
            assert select.select([self.process.stdout], [], [], 60)[0], "no answer"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "the server closed its output"
            self._buffer += chunk
        line, _, self._buffer = self._buffer.partition(b"\n")
        return json.loads(line)

    def send(self, method, **params):
        self._id += 1
        message = {"jsonrpc": "2.0", "id": self._id, "method": method, "params": params}
        self.write(json.dumps(message).encode())
        return self._id

    def request(self, method, **params):
        wanted = self.send(method, **params)
        answer = self.read()
        assert answer["id"] == wanted
        return answer

    def call(self, name, /, **arguments):
        result = self.request("tools/call", name=name, arguments=arguments)["result"]
        return json.loads(result["content"][0]["text"])


@contextmanager
def refused(code, match=None):
    with pytest.raises(JujuError, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def needs(program):
    """A program's path. Without it the test is skipped, except in CI, which must have it."""
    found = shutil.which(program)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


@contextmanager
def without_privilege():
    """Make permissions count in this thread, even for root."""
    if os.geteuid() != 0:
        yield
        return
    if sys.platform != "linux":
        pytest.skip("root can lay down its privileges only on Linux")
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective, sets[0] = sets[0], 0
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def running(mark):
    """How many processes are `sleep MARK`. Inside a sandbox, ids mean nothing to us."""
    listed = subprocess.run([needs("ps"), "-Aww", "-o", "args="], capture_output=True, text=True)
    return sum(line.strip() == f"sleep {mark}" for line in listed.stdout.split("\n"))


def new_mark():
    """A time for `sleep` by which its process can be told from all others."""
    return f"99.{int.from_bytes(os.urandom(4))}"
