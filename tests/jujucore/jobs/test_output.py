import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jujucore.secrets import MASK, Masker
from tests.support import eventually

LINES = "".join(f"{n} é€😀\n" for n in range(20_000))


def test_output_loses_colours_and_redrawn_lines_unless_it_is_asked_for_raw(ws):
    job = ws.jobs.run(r"printf '\033[31mE\033[0m\r\n\033]0;title\a1%%\r50%%\033[1G100%%\n\377'")
    assert job.stdout == "E\n100%\n\ufffd"
    assert ws.jobs.output(job.job_id, raw=True).text.startswith("\x1b[31mE")


def test_erased_lines_and_backspaces_are_carried_out(ws):
    job = ws.jobs.run(r"printf 'a\n1\n\033[1A\033[2K2\n\033[A\033[2K3\n\b|\b/\bok'")
    assert job.stdout == "a\n3\nok"


def test_a_line_that_is_redrawn_after_a_poll_starts_anew(ws):
    job_id = ws.jobs.run(r"printf '1%%\r100%%\nab\r\n'").job_id
    assert [ws.jobs.output(job_id, offset=at).text for at in (2, 10)] == ["\n100%\nab\n", "\n"]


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
            ".env": f'export A_TOKEN="{secrets[0]}"\r\nDB_PASSWORD={secrets[1]} # mine\r\n'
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


def test_a_value_is_masked_in_colour_inside_another_and_when_it_is_new(project):
    project.write(
        {
            ".env": "KEY=sk_live_9fA3kQ7z\nDB=Server=x;Password=s3same!;",
            ".npmrc": "//registry.example/:_authToken=npm_9fA3",
        }
    )
    job = project.open().jobs.run(
        "grep --color=always sk_live .env; echo npm_9fA3 's3same!'; echo KEY=rotated_7 | tee .env"
        " >/dev/null; cat .env"
    )
    assert job.stdout == "KEY=[secret]\n[secret] [secret]\nKEY=[secret]\n"


def test_a_new_value_in_the_last_of_many_secret_files_is_masked(project):
    project.write({f"{number}/.env": "" for number in range(40)} | {"z/z/.env": ""})
    job = project.open().jobs.run("echo KEY=rotated_$((3+4)) > z/z/.env; sleep 0.2; cat z/z/.env")
    assert job.stdout == "KEY=[secret]\n"


def test_masking_does_not_garble_ordinary_output(project):
    project.write(
        {
            ".env": "DB_PASSWORD=test\nAUTH_URL=http://localhost:3000\n",
            "app/.env/pyvenv.cfg": "",
            "app/.env/lib/a.py": "key = self.value",
        }
    )
    plain = "FAILED tests/test_a.py http://localhost:3000 self.value"
    job = project.open().jobs.run(f"echo {plain}; head -1 .env")
    assert job.stdout == f"{plain}\nDB_PASSWORD=[secret]\n"


@given(
    st.lists(st.text("abc\n", max_size=7)),
    st.sets(st.text("abc", min_size=4, max_size=6), max_size=3),
)
def test_masking_holds_however_the_output_is_cut_up(chunks, values):
    written = []
    masker = Masker(lambda: [value.encode() for value in values], written.append)
    for chunk in chunks:
        masker.write(chunk.encode())
    masker.flush()
    result, whole = b"".join(written).decode(), "".join(chunks)
    assert not any(value in result for value in values)
    assert result == whole or (MASK.decode() in result and any(v in whole for v in values))
    assert result.count("\n") == whole.count("\n")
