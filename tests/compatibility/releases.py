"""Makes releases/format-N.tar.gz: a project and its state folder, as this version leaves them.

`make pin` runs it at a release. A format's archive is made once, by the first release that has the
format. Its key and tokens open nothing else.
"""

import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from jujucore import Blueprint, Create, Delete, Host, ReplaceExact, ScheduleSpec, Step, Toolbox
from jujucore.store.migrations import MIGRATIONS
from tests.compatibility import releases_cut_off
from tests.lived_in import in_a_turn, sh
from tests.support import Clock, Project, needs
from tests.web import Site

FOLDER = Path(__file__).with_name("releases")
PUBLIC_URL = "https://juju.example.com"
APP = b"\xef\xbb\xbfx = 1\r\n"
#: Past the size that the store holds itself.
LARGE = b"data\n" * 300_000
SETTINGS = 'features = ["automation"]\nsecretGlobs = ["*.vault"]\n\n[limits]\nreadPaths = 7\n'
#: A turn deletes the secret and the ignored file.
LOST = {".gitignore": b".env\ndata/\n", ".env": b"KEY=made-up\n", "data/rows": LARGE + b"more\n"}
ONCE = {"path": "once", "content": "1\n", "idempotencyKey": "once"}


def use(project):
    """Leave something of each kind, and tell what."""
    project.write({"app.py": APP, "large.txt": LARGE, ".juju.json": '{"tasks": {"lint": "true"}}'})
    project.configure(SETTINGS)
    ws = project.open()
    ws.policy.set_trust("edit")
    timeline_facts = use_the_timeline(project, ws)
    ws.changes.make([ReplaceExact("app.py", "x = 1", "x = 2"), Delete("large.txt")])
    job = ws.jobs.run("echo made > made.txt; echo done")
    ws.notes.todos.add("Port the parser")
    ws.notes.handoffs.write("The parser is next.")
    ws.notes.memory.write("deploy", "Déployer avec make.")
    schedule = Host(ws).schedules.propose(
        ScheduleSpec(name="Nightly", tasks=("project:lint",), cron="0 2 * * *")
    )
    ws.policy.approve(schedule.approval_id)
    tools = Toolbox(ws)
    asked = tools.call("run_command", {"command": "true"}).error.detail["approvalId"]
    approval = ws.policy.approve(asked)
    standing = tools.call("run_command", {"command": "echo a"}).error.detail["approvalId"]
    ws.policy.approve(standing, always=True, prefix="echo")
    login = Site.in_thread(project, public_url=PUBLIC_URL).login(scope="juju:read juju:write")
    (project.state / "principals.toml").write_text(f'[principals]\n{login.client_id} = "review"\n')
    return {
        **timeline_facts,
        "workspaceId": ws.workspace_id,
        "preview": approval.preview,
        "jobId": job.job_id,
        "planId": (plan := ws.changes.preview([Create("planned.txt", "planned\n")])).plan_id,
        "planHash": plan.plan_hash,
        "verificationId": ws.verify.run(["project:lint"]).verification_id,
        "clientId": login.client_id,
        "tokens": login.tokens,
        "time": project.clock(),
    }


def use_the_timeline(project, ws):
    """Leave a mark, a rewound turn, a turn that stands, a receipt and a portfolio."""
    project.write(LOST)
    sh(project, "git init -qb main --template=; git add .gitignore; git commit -qm Start")
    commit = sh(project, "git rev-parse HEAD")
    ws.timeline.mark("start")
    in_a_turn(project, ws, "echo lost > .env")
    ws.timeline.rewind()
    turn_id = in_a_turn(project, ws, "rm -r .git .env data")
    assert Toolbox(ws).call("write_file", ONCE).ok
    step = Step("edit", "patch", ws.workspace_id, patch="--- once\n+++ once\n@@\n-1\n+2\n")
    portfolio = Host(ws).portfolios.run(Blueprint("Count", [step]))
    return {"commit": commit, "turnId": turn_id, "portfolioId": portfolio.portfolio_id}


def cut_off(project):
    """Leave what a kill leaves, and tell whose it is."""
    project.write(releases_cut_off.FILES)
    workspace_id = project.open().workspace_id
    project.close()
    done = subprocess.run([sys.executable, releases_cut_off.__file__], cwd=project.root)
    assert done.returncode == -signal.SIGKILL
    return {"workspaceId": workspace_id, "time": project.clock()}


def _without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def archive_of(store_format):
    return FOLDER / f"format-{store_format}.tar.gz"


def cut_off_archive_of(store_format):
    return FOLDER / f"cut-off-{store_format}.tar.gz"


def unpack(archive, folder):
    subprocess.run([needs("tar"), "-xzpf", archive, "--no-same-owner", "-C", folder], check=True)
    return json.loads((folder / "facts.json").read_text())


def write_archive(target, use):
    with tempfile.TemporaryDirectory(prefix="juju-release-") as name:
        place = Path(name).resolve()
        os.environ["JUJU_CONFIG_DIR"] = str(place / "state")
        with Project(place, Clock()) as project:
            (place / "facts.json").write_text(json.dumps(use(project)))
        with tarfile.open(target, "w:gz") as archive:
            archive.add(place, ".", filter=_without_owner)


if __name__ == "__main__":
    for named, work in ((archive_of, use), (cut_off_archive_of, cut_off)):
        if not (target := named(len(MIGRATIONS))).exists():
            write_archive(target, work)
