import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jujucore.jobs.masking import MASK, Masker
from tests.support import eventually

LINES = "".join(f"{n} é€😀\n" for n in range(20_000))


def test_output_loses_colours_and_redrawn_lines_unless_it_is_asked_for_raw(ws):
    job = ws.jobs.run(r"printf '\033[31mE\033[0m\r\n\033]0;title\a1%%\r50%%\033[1G100%%\n\377'")
    assert job.stdout == "E\n100%\n\ufffd"
    assert ws.jobs.output(job.job_id, raw=True).text.startswith("\x1b[31mE")


@pytest.mark.parametrize("start", [r"\342\202", r"\033[3", r"1%%\r"])
def test_a_poll_never_ends_inside_a_character_a_code_or_a_redrawn_line(project, ws, start):
    rest = {"2": r"\254", "3": "1m€", "r": "€"}[start[-1]]
    wait = "until [ -e go ]; do sleep 0.01; done"
    job_id = ws.jobs.start(rf"printf 'a\n{start}'; {wait}; printf '{rest}'").job_id
    assert eventually(lambda: ws.jobs.output(job_id).text)
    first = ws.jobs.output(job_id)
    project.write({"go": ""})
    ws.jobs.wait(job_id)
    assert (first.text, ws.jobs.output(job_id, offset=first.next_offset).text) == ("a\n", "€")


def read_all(tools, job_id, **options):
    parts = [{"nextOffset": 0, "hasMore": True}]
    while parts[-1]["hasMore"]:
        parts.append(
            tools.ok("job_output", jobId=job_id, offset=parts[-1]["nextOffset"], **options)
        )
    return parts[1:]


@pytest.mark.parametrize("text", [LINES, LINES.replace("\n", " ")], ids=["lines", "one line"])
def test_pages_of_output_join_exactly(project, tools, text):
    project.write({"f": text})
    job = tools.call("run_command", command="cat f >&2")
    assert job.truncated
    assert "\ufffd" not in job.data["stderr"]
    parts = read_all(tools, job.data["jobId"], stream="stderr")
    assert "".join(part["text"] for part in parts) == text
    assert max(len(json.dumps(part, ensure_ascii=False).encode()) for part in parts) < 24_000


def test_the_spool_is_bounded_keeps_both_ends_and_its_offsets_hold(project):
    project.write({"f": LINES})
    jobs = project.open(limits={"spool_bytes": 8000}).jobs
    job = jobs.run("cat f")
    head, rest = job.stdout.split("\n[… ")
    tail = rest.partition("left out …]\n")[2]
    assert (job.truncated, LINES.startswith(head), LINES.endswith(tail)) == (True, True, True)
    assert 6000 < sum(path.stat().st_size for path in project.state.glob("jobs/*/*")) <= 8000

    first = jobs.output(job.job_id)
    last = jobs.output(job.job_id, offset=first.next_offset)
    assert (first.text, last.text) == (head, tail)
    assert first.next_offset == first.truncated_before_offset > 200_000
    assert (last.next_offset, last.has_more) == (len(LINES.encode()), False)
    assert jobs.output(job.job_id, offset=100_000) == last
    assert jobs.wait(job.job_id, until="19999 é").found


def test_the_oldest_outputs_go_when_all_are_too_large(project):
    jobs = project.open(limits={"all_spools_bytes": 2500}).jobs
    ids = [jobs.run("head -c 1000 /dev/zero").job_id for _ in range(3)]
    assert eventually(lambda: [len(jobs.get(job_id).stdout) for job_id in ids] == [0, 1000, 1000])
    assert "no longer kept" in jobs.get(ids[0]).warnings[0]


def test_values_from_secret_files_never_reach_the_spool(project):
    secrets = ["tok-1 2#3", "hunter2", "p4ssw0rd", "sk_live_0123456789", "MIIEvQIBADANBgkqhkiG9w0B"]
    project.write(
        {
            ".gitignore": ".env\nprivate/",
            ".env": f'export A="{secrets[0]}"\r\nDB_PASSWORD={secrets[1]} # mine\r\n'
            f"URL=postgres://me:{secrets[2]}@db/x\nDEBUG=true\nPORT=3000\nMODE=development\n",
            "private/deep/prod.json": f'{{"type":"account","private_key":"{secrets[3]}"}}',
            "a.pem": f"-----BEGIN PRIVATE KEY-----\n{secrets[4]}\n-----END PRIVATE KEY-----\n",
        }
    )
    jobs = project.open(secret_globs=("prod.json",)).jobs
    job = jobs.run("cat .env a.pem; cat private/deep/* >&2; printf p4ss; sleep 0.1; echo w0rd")
    kept = b"".join(path.read_bytes() for path in project.state.glob("jobs/*/*")).decode()
    assert [secret for secret in secrets if secret in kept] == []
    assert "DEBUG=true\nPORT=3000\nMODE=development\n" in job.stdout
    assert job.stdout.endswith("KEY-----\n[secret]\n")


@given(
    st.lists(st.text("abc\n", max_size=7)),
    st.sets(st.text("abc", min_size=4, max_size=6), max_size=3),
)
def test_masking_holds_however_the_output_is_cut_up(chunks, values):
    written = []
    masker = Masker([value.encode() for value in values], written.append)
    for chunk in chunks:
        masker.write(chunk.encode())
    masker.flush()
    result, whole = b"".join(written).decode(), "".join(chunks)
    assert not any(value in result for value in values)
    assert result == whole or (MASK.decode() in result and any(v in whole for v in values))
    assert result.count("\n") == whole.count("\n")
