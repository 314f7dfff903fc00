"""`juju` in a real process of its own, forked from one that has paid for the imports already.

A test of how the installed program starts belongs in tests/jujucli/test_program.py.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

import jujucli
from jujucli import commands
from jujucore.tools import families
from tests.support import JUJU, Project, Server

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *(__name__, "jujucli.app", "jujuhttp", "jujustdio", "sqlite_utils", "tomlkit"),
        *(f"jujucore.tools.families.{each.name}" for each in iter_modules(families.__path__)),
        *(f"jujucli.commands.{each.name}" for each in iter_modules(commands.__path__)),
    ]
)


class Forked:
    """As much of `subprocess.Popen` as tests use. All three streams are pipes of bytes."""

    def __init__(self, argv, *, cwd, constants=None, **_):
        (into, stdin), (stdout, out), (stderr, err) = (_CONTEXT.Pipe(False) for _ in range(3))
        given = (argv, cwd, dict(os.environ), (into, out, err), constants or {})
        self._process = _CONTEXT.Process(target=_main, args=given)
        self._process.start()
        self.pid = self._process.pid
        self.stdin, self.stdout, self.stderr = (
            os.fdopen(os.dup(end.fileno()), "wb" if end.writable else "rb")
            for end in (stdin, stdout, stderr)
        )
        for end in (into, stdin, stdout, out, stderr, err):
            end.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in (self.stdin, self.stdout, self.stderr):
            with suppress(BrokenPipeError):
                stream.close()
        self.wait()

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=120):
        self._process.join(timeout)
        if (status := self.poll()) is None:
            self.kill()
            raise subprocess.TimeoutExpired(JUJU, timeout)
        return status

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _main(argv, cwd, environment, ends, constants):
    for number, end in enumerate(ends):
        os.dup2(end.fileno(), number)
        end.close()
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for path, value in constants.items():
        module, _, name = path.rpartition(".")
        assert hasattr(import_module(module), name), path
        setattr(import_module(module), name, value)
    sys.argv = argv
    jujucli.main()


class ForkingProject(Project):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        #: Set in each child, by dotted name, so that a test need not sit out a real wait.
        self.constants = {}

    def popen(self, argv, *, cwd, **_):
        return Forked(argv, cwd=cwd, constants=self.constants)

    def juju(self, *arguments, stdin="", cwd=None):
        argv = [JUJU, *arguments]
        with self.popen(argv, cwd=cwd or self.root) as process, ThreadPoolExecutor(2) as pool:
            said = pool.map(lambda stream: stream.read().decode(), (process.stdout, process.stderr))
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(stdin.encode())
            return subprocess.CompletedProcess(argv, process.wait(), *said)

    def serve(self, *options):
        return self.enter_context(Server([JUJU, "stdio", *options], self.root, self.popen))
