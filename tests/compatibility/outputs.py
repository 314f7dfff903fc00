"""What a script reads from each command: its exit status, and the fields of its `--json`.

These have no declaration to read, so one tour runs them all. outputs.json has the last release's.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from jujucore import Toolbox, Write
from tests.compatibility.surface import pin
from tests.support import JUJU, Project
from tests.web import CALLBACK, Site, free_port

PINNED = Path(__file__).with_name("outputs.json")
FILES = {
    ".juju.json": '{"tasks": {"lint": "true", "broken": "false"}}',
    "all.toml": 'name = "All"\n[[steps]]\nid = "a"\nop = "task"\nworkspace = "."\n'
    'task = "project:lint"\n',
}

NO_SCREEN = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
#: Their keys are data.
MAPPINGS = (".treeDigests", ".programs", ".inputSchema", ".outputSchema")


class Tour:
    """Runs command lines, in which `{name}` is the field of that name that was printed last."""

    def __init__(self, project):
        self.found, self.last, self._project = {}, {"callback": CALLBACK}, project

    def run(self, *lines, any_status=False):
        for line in lines:
            done = self._project.juju(*line.format_map(self.last).split(), "--json")
            status = [] if any_status else [f"exit status {done.returncode}"]
            self.note(f"juju {line}", json.loads(done.stdout or "null"), *status)

    def note(self, name, value, *more):
        assert name not in self.found
        self.found[name] = {"gives": [*more, *sorted(self._fields(value, "$"))]}

    def _fields(self, value, at):
        if at.endswith(MAPPINGS):
            return {f"{at}: mapping"}
        if isinstance(value, dict):
            self.last |= value
            return set().union(*(self._fields(each, f"{at}.{key}") for key, each in value.items()))
        if isinstance(value, list):
            return {f"{at}: list"}.union(*(self._fields(each, f"{at}[]") for each in value))
        kind = {str: "string", bool: "boolean", int: "number", float: "number"}.get(type(value))
        return {at, f"{at}: {kind}"} if kind else {at}


def current(project):
    project.git_init(FILES)
    (project.base / "other").mkdir()
    tour = Tour(project)
    for part in (_settings, _history, _approvals, _automation, _serving, _adoption):
        part(tour, project)
    return tour.found


def _settings(tour, _):
    tour.run("config set features automation desktop", "config get features", "config")
    tour.run("config preset large-inputs", "config unset limits.readPaths", "config get nothing")
    tour.run("install cursor --dry-run", "tools read_files", "trust", "trust --wrong")
    tour.run("trust --accept")
    tour.run("call read_files --paths all.toml", "call read_files --paths ../all.toml")
    tour.run("desktop allow --yes", "desktop status", "desktop revoke")
    tour.last |= {"port": free_port(), "consolePort": free_port()}
    tour.run("doctor --port {port} --console-port {consolePort}", any_status=True)


def _history(tour, project):
    tour.run("verify --release project:lint", "verify project:lint", "verify project:broken")
    tour.run("jobs", "jobs {jobId}")
    project.open().changes.make([Write("a", "1\n")])
    tour.run("log", "show {changesetId}", "undo", "recover")
    tour.run("mark start", "diff start", "timeline", "rewind start --yes", "forget a --yes")
    tour.note("juju run", json.loads(project.juju("run", "--json", "--", "true").stdout))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with project.popen([JUJU, "watch", "--json"], cwd=project.root, **pipes) as watching:
        watching.stderr.readline()
        project.write({"seen": ""})
        tour.note("juju watch", json.loads(watching.stdout.readline()))
        watching.terminate()
    (project.root / "seen").unlink()
    project.crash([Write("a", "1\n"), Write("b", "1\n")], renames=1)
    tour.run("recover --root .", "recover --revert")


def _approvals(tour, project):
    tools = Toolbox(project.open())
    for line in ("deny {approvalId}", "approve --always {approvalId}"):
        tour.last |= tools.call("run_command", {"command": "true"}).error.detail
        tour.run(line)
    tour.run("approvals", "approvals --drop {approvalId}", "audit")
    tour.run("grant add ../other --client local --reason Docs", "grant list")
    tour.run("grant revoke ../other", "grant disable ../other", "grant enable ../other")


def _automation(tour, _):
    tour.run("schedule add Nightly --task project:broken --every 1h --approve")
    tour.run("schedule enable {scheduleId}", "schedule trigger {scheduleId}", "schedule list")
    tour.run("schedule show {scheduleId}", "schedule findings", "schedule promote {findingId}")
    tour.run("schedule resume {scheduleId}", "schedule cancel {scheduleId}")
    tour.run("portfolio run all.toml --dry-run", "portfolio run all.toml", "portfolio list")
    tour.run(*(f"portfolio {verb} {{portfolioId}}" for verb in ("show", "resume", "cancel")))
    tour.run("portfolio settle {portfolioId} --keep")


def _serving(tour, project):
    tour.run("auth new-key", "auth add-client --name A --redirect-uri {callback} --secret")
    site = Site.in_process(project, popen=project.popen)
    site.begin(tour.last["clientId"])
    tour.run("auth pending", "auth deny {id}")
    login = site.login()
    login.call("write_file", path="c", content="")
    site.begin(tour.last["clientId"])
    tour.note("GET /api/state", site.console.get("/api/state").json())
    tour.last |= {"id": site.access.consent.pending()[0].id, "client": login.client_id}
    tour.run("auth approve {id}", "auth clients", "auth access {client} --scopes read")
    tour.run("auth revoke {client}", "auth delete-client {client}")
    tour.run("status", "console", "switch ../other", "stop --root ../other")
    Site.in_process(project, popen=project.popen)
    tour.run("kill")


def _adoption(tour, project):
    (project.base / "copy").mkdir()
    tour.run("trust edit --root ../copy", "adopt ../project --root ../copy", "adopt ../nowhere")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as base, Project(Path(base)) as project:
        (home := project.base / "home").mkdir()
        os.environ.update(HOME=str(home), JUJU_CONFIG_DIR=str(project.state), **NO_SCREEN)
        pin(PINNED, current(project))
