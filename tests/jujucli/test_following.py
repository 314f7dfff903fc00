import json
import signal
import subprocess

from tests.support import JUJU, eventually, new_mark, running


def test_output_comes_as_it_is_written_and_ctrl_c_cancels(project):
    command = (
        f"trap 'echo bye; exit' TERM; echo hi >a; echo first; sleep {(mark := new_mark())} & wait"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    argv = [JUJU, "call", "run_command", "--command", command]
    with subprocess.Popen(
        argv,
        cwd=project.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as juju:
        assert juju.stdout.readline() == "first\n"
        assert eventually(lambda: running(mark))
        juju.send_signal(signal.SIGINT)
        out, err = juju.communicate()
    assert (juju.returncode, out, running(mark)) == (1, "bye\n", 0)
    assert ("cancelled" in err, "recorded as cs_" in err) == (True, True)
    assert "command" in project.juju("log").stdout


def test_arguments_input_and_several_jobs(project):
    options = ["--program", "tr", "--arg", "a", "--arg", "b", "--stdin", "pipe"]
    assert project.juju("call", "exec_command", *options, stdin="aa").stdout == "bb"
    done = project.juju(
        "call", "run_commands", "--commands", "exit 2", "--commands", "echo", "--json"
    )
    exits = [job["exitCode"] for job in json.loads(done.stdout)["data"]["jobs"]]
    assert (done.returncode, exits) == (1, [2, 0])


def test_the_owner_lists_reads_and_cancels_a_servers_jobs(project):
    server = project.serve("--trust", "trusted")
    job_id = server.call("run_command", command="echo '\x1b[2Jup'; sleep 99", waitMs=0)["data"][
        "jobId"
    ]
    assert server.call("job_wait", jobId=job_id, until="up")["data"]["found"]
    assert project.juju("jobs").stdout.split()[3:6] == ["local", "running", "echo"]
    assert "\x1b" not in project.juju("jobs").stdout
    assert project.juju("jobs", job_id).stdout == "up\n"
    assert "cancelled" in project.juju("jobs", job_id, "--cancel").stderr
    assert server.call("job_status", jobId=job_id)["data"]["status"] == "cancelled"


def test_git_is_shown_as_git_shows_it(project):
    project.git_init({"a": "1\n"})
    project.write({"a": "2\n"})
    assert project.juju("call", "git_status").stdout.endswith("\n M a\n")
    assert project.juju("call", "git_diff").stdout.endswith("\n-1\n+2\n")
    assert "hash: " in project.juju("call", "git_commit", "--message", "Two", "--paths", "a").stdout
    assert "Owner  Two\n" in project.juju("call", "git_log").stdout
    assert project.juju("call", "git_show", "--ref", "HEAD").stdout.endswith("+2\n")
    assert project.juju("call", "git_blame", "--path", "a").stdout.endswith(" 1  2\n")
