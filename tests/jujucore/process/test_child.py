import os

import pytest

from jujucore.process import child


def test_input_and_output_larger_than_a_pipe_pass_whole():
    data = os.urandom(1_000_000)
    done = child.run(["sh", "-c", "cat; echo said >&2; exit 3"], data=data)
    assert done == (3, data, b"said\n")


def test_a_program_may_leave_its_input_unread():
    assert child.run(["true"], data=bytes(1_000_000)).exit_code == 0


def test_endless_output_is_cut_off():
    done = child.run(["yes"], max_bytes=1000)
    assert done.exit_code != 0
    assert 1000 < len(done.stdout) < 1_000_000


@pytest.mark.parametrize("script", ["exec sleep 99", "exec sleep 99 >&- 2>&-"])
def test_a_program_is_ended_when_its_time_is_up(script):
    with pytest.raises(child.TimedOut):
        child.run(["sh", "-c", script], 0.05)
