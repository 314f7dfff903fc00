"""Restarting the HTTP server, as a real process, while a logged-in client's job runs."""

import signal

import pytest

from tests.support import eventually, new_mark, running
from tests.web import Site


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGTERM, "cancelled"), (signal.SIGKILL, "interrupted_on_restart")],
)
def test_the_login_the_jobs_output_and_its_changes_outlast_it(project, number, status):
    first, mark = Site.in_process(project, "--trust", "trusted", popen=project.popen), new_mark()
    login = first.login()
    before = login.here()
    command = f"echo made >made; echo begun; sleep {mark}"
    job_id = login.call("run_command", command=command, waitMs=0)["data"]["jobId"]
    assert login.call("job_wait", jobId=job_id, until="begun")["data"]["found"]
    assert eventually(lambda: running(mark))

    first.process.send_signal(number)
    first.process.wait(30)
    assert eventually(lambda: not running(mark))
    options = ("--trust", "trusted", "--port", str(first.port))
    login.site = second = Site.in_process(project, *options, popen=project.popen)

    assert login.bare_call("job_list", **before)["error"]["code"] == "STALE_WORKSPACE"
    job = login.call("job_status", jobId=job_id)["data"]
    assert (job["status"], job["stdout"]) == (status, "begun\n")
    assert [each["status"] for each in second.console.get("/api/jobs").json()] == [status]
    assert login.refresh().status_code == 200
    assert login.call("run_command", command="cat made")["data"]["stdout"] == "made\n"
    history = project.open().changes.history()
    assert ["made"] in [[file.path for file in each.files] for each in history]
