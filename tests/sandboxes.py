"""Running a client's commands in a real sandbox."""

import json
import re

import pytest

from jujucore import Toolbox
from tests.support import Tools

both = pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])


def put(path, text="MARK"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def put_all(folder, files):
    for name, text in files.items():
        put(folder / name, text)


def put_program(path, script):
    put(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


def advised(warnings):
    """The arguments that a warning says to repeat the call with."""
    name, paths = re.search(r"`(allow\w+): (\[.*?\])`", warnings).groups()
    return {name: json.loads(paths)}


def move_root(project, path):
    project.root = project.base / path
    project.root.mkdir(parents=True, exist_ok=True)


class Client(Tools):
    """A client whose owner approves all that it asks for."""

    def __init__(self, project, backend="bubblewrap", trust="edit", **settings):
        self.ws = project.sandboxed(backend, **settings)
        self.ws.policy.set_trust(trust)
        super().__init__(Toolbox(self.ws))
        #: What the owner was last shown.
        self.preview = None
        #: Why the owner was asked, each time.
        self.reasons = []

    def call(self, name, /, **arguments):
        envelope = super().call(name, **arguments)
        if envelope.ok or envelope.error.code != "APPROVAL_REQUIRED":
            return envelope
        approval = self.ws.policy.approve(envelope.error.detail["approvalId"])
        self.preview = approval.preview
        self.reasons.append(approval.reason)
        return super().call(name, **arguments)

    def run(self, command, **arguments):
        return self.ok("run_command", command=command, **arguments)

    def printed(self, command, **arguments):
        """The output of a command that must succeed."""
        job = self.run(command, **arguments)
        assert job["exitCode"] == 0, job
        return job["stdout"]

    def warnings(self, command, **arguments):
        return "\n".join(self.call("run_command", command=command, **arguments).warnings)
