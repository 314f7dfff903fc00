"""A value that has left its secret file stays masked."""

import base64
import os
import random
from string import ascii_letters, ascii_lowercase, digits, printable

import pytest

from jujucore import Toolbox
from jujucore.history.blobs import CHUNK_BYTES
from jujucore.secrets.values import is_distinctive
from jujucore.tree import past_secrets, secret_files
from tests.jujucore.secrets.made_up import KEY, PASSWORD
from tests.lived_in import sh
from tests.support import Tools

ENV = f"DB_PASSWORD={PASSWORD}\n"
ROTATED = "DB_PASSWORD=another-one-now\n"


def patch_for_a_new_client(project, **settings):
    tools = Tools(Toolbox(project.open(**settings)))
    return tools.ok("timeline_diff", fromPoint="start", toPoint="end")["patch"]


def remembered(project):
    return project.open().tree.past_secrets().values


def rotate(project, ws, old=ENV, note=f"use {PASSWORD}\n"):
    project.write({".env": old, "notes": note})
    ws.timeline.mark("start")
    project.write({".env": ROTATED, "notes": "ask\n"})
    ws.timeline.mark("end")


def work_for_long(project, ws, clock, days):
    for number in range(110):
        ws.timeline.mark()
        project.write({"busy": str(number)})
    clock.advance(days=days)


def test_after_a_rotation_with_no_point_since(project, ws):
    project.write({".env": ENV, "notes": f"use {PASSWORD}\n"})
    ws.timeline.mark("start")
    project.write({"notes": ""})
    ws.timeline.mark("end")
    sh(project, "rm .env")
    assert "-use [secret]" in patch_for_a_new_client(project)


def test_after_the_old_copy_has_expired(project, ws, clock):
    project.write({".env": ENV, "notes": f"use {PASSWORD}\n"})
    first = ws.timeline.mark().point_id
    project.write({".env": ROTATED})
    work_for_long(project, ws, clock, days=40)
    ws.timeline.mark("start")
    project.write({"notes": ""})
    ws.timeline.mark("end")
    ws.changes.sweep()
    assert ws.timeline.rewind(first, paths=[".env"], dry_run=True).not_restored
    assert "-use [secret]" in patch_for_a_new_client(project)


@pytest.mark.parametrize(
    ("old", "note", "shown"),
    [
        (ENV, f"use {PASSWORD}\n", "-use [secret]"),
        (ENV.encode("utf-16"), f"use {PASSWORD}\n", "-use [secret]"),
        ("DB_PASSWORD=admin\n", "admin: DB_PASSWORD=admin\n", "-admin: DB_PASSWORD=[secret]"),
        (ENV, b"use " + base64.b64encode(PASSWORD.encode()) + b"\n", "-use [secret]"),
    ],
)
def test_after_the_secret_file_is_forgotten(project, ws, old, note, shown):
    rotate(project, ws, old, note)
    assert ws.timeline.forget(".env").contents == 1
    assert shown in patch_for_a_new_client(project)


def test_forgetting_purges_a_value_with_the_last_copy_that_holds_it(project, ws):
    rotate(project, ws, old=f"{ENV}API_KEY={KEY}\n")
    assert {KEY.encode(), PASSWORD.encode()} <= ws.tree.past_secrets().values
    assert "in another file" in ws.timeline.forget(".env").warnings[-1]
    assert remembered(project) & {KEY.encode(), PASSWORD.encode()} == {PASSWORD.encode()}
    ws.timeline.forget(["notes", ".env"])
    assert PASSWORD.encode() not in remembered(project) | ws.tree.past_secrets().values
    assert b"another-one-now" in remembered(project)
    assert "in another file" not in " ".join(ws.timeline.forget(".env").warnings)


@pytest.mark.parametrize(
    "content",
    [b"." * (CHUNK_BYTES - 10) + PASSWORD.encode(), PASSWORD.encode("utf-16")],
    ids=["across two chunks", "in UTF-16"],
)
def test_forgetting_finds_a_value_wherever_a_copy_has_it(project, ws, content):
    rotate(project, ws, note=content)
    ws.timeline.forget(".env")
    assert PASSWORD.encode() in remembered(project)


def test_forgetting_finds_a_value_in_another_encoding_or_in_a_marks_name(project, ws):
    ws.timeline.mark(f"key-{KEY}")
    rotate(project, ws, f"PASSWORD=Grüße-77\nAPI_KEY={KEY}\n", "use Grüße-77".encode("utf-16"))
    ws.timeline.forget(".env")
    assert {"Grüße-77".encode(), KEY.encode()} <= remembered(project)


def test_a_value_can_be_forgotten_when_no_point_names_its_file_any_more(project, ws, clock):
    project.write({"api/.env": ENV})
    ws.timeline.mark()
    sh(project, "rm -r api")
    work_for_long(project, ws, clock, days=800)
    ws.changes.sweep()
    assert (ws.timeline.points("api"), PASSWORD.encode() in remembered(project)) == ([], True)
    ws.timeline.forget("api")
    assert not remembered(project)


def read_by_a_new_client(project, path):
    tools = Tools(Toolbox(project.open()))
    return tools.ok("read_files", paths=[path])["files"][0]["content"]


def test_a_key_stays_masked_in_todays_files_and_a_word_or_a_name_does_not(project, ws):
    code = f"use {KEY} for the inventory and user-profile-cache-v2\n"
    project.git_init({".gitignore": ".env\n", "code": code})
    rotate(project, ws, f"API_KEY={KEY}\nDB_PASSWORD=inventory\nCACHE_KEY=user-profile-cache-v2\n")
    tools, shown = Tools(Toolbox(project.open(), trust="trusted")), code.replace(KEY, "[secret]")
    assert read_by_a_new_client(project, "code") == shown
    assert tools.ok("run_command", command="git show HEAD:code")["stdout"] == shown
    assert tools.ok("git_show", ref="HEAD", path="code")["content"] == shown
    tools.ok("write_file", path="code", content=f"{shown}more\n")
    assert project.files()["code"] == f"{code}more\n".encode()


def test_a_key_that_has_moved_to_the_source_is_committed_and_once_forgotten_shown(project, ws):
    project.git_init({".gitignore": ".env\n"})
    rotate(project, ws, f"SITE_KEY={KEY}\n")
    project.write({"code": KEY})
    tools = Tools(Toolbox(project.open(), trust="trusted"))
    assert tools.ok("git_commit", message="Add the site's key", paths=["code"])["hash"]
    assert read_by_a_new_client(project, "code") == "[secret]"
    ws.timeline.forget(".env")
    project.write({".env": f"{ROTATED}TOKEN=one-more-value\n"})
    ws.timeline.mark()
    assert read_by_a_new_client(project, "code") == KEY


def test_a_file_that_is_secret_no_more_is_shown_whole(project):
    project.write({"conf/app.yml": f"site_key: {KEY}"})
    (guarded := project.open(secret_globs=("conf/**",))).timeline.mark()
    assert KEY.encode() in guarded.tree.past_secrets().values
    assert read_by_a_new_client(project, "conf/app.yml") == f"site_key: {KEY}"


@pytest.mark.parametrize(
    ("path", "clean_up"),
    [(".npmrc", "echo >.npmrc"), (".npmrc", "rm .npmrc"), ("secrets/npm", "rm -r secrets")],
)
def test_a_key_stays_masked_when_cleaning_its_file_has_made_that_ordinary(
    project, ws, path, clean_up
):
    project.write({".gitignore": "secrets", path: f"//r/:_authToken={KEY}", "notes": KEY})
    ws.timeline.mark()
    sh(project, clean_up)
    ws.timeline.mark()
    assert read_by_a_new_client(project, "notes") == "[secret]"


def test_generated_values_are_told_from_names():
    chance = random.Random(1)
    for letters in (ascii_letters + digits + "-_", ascii_lowercase + digits, printable[:94]):
        made = ["".join(chance.choices(letters, k=20)).encode() for _ in range(500)]
        assert sum(map(is_distinctive, made)) >= 495
    names = [b"inventory", b"text-embedding-3-small", b"US_EAST_1", b"Llama3Instruct", b"a1b2"]
    names += [b"serviceAccountKey.json", b"id_ed25519", b"password123", b"12345678"]
    assert not any(map(is_distinctive, names))
    passwords = [b"qzkd wjfu xpbn mvhr", b"xbtq-hjwz-kcvn-rpfd", b"73910482", b"bluefish123"]
    assert all(map(is_distinctive, passwords))


def test_a_damaged_history_key_stops_no_read(project, ws):
    rotate(project, ws)
    (project.state / "history.key").write_bytes(b"short")
    assert read_by_a_new_client(project, "notes") == "ask\n"


def test_behind_a_link_to_an_outside_file(project, ws):
    os.symlink(project.base / "shared.env", project.root / ".env")
    (project.base / "shared.env").write_text("")
    ws.timeline.mark()
    rotate(project, project.open())
    assert (project.root / ".env").is_symlink()
    assert "-use [secret]" in patch_for_a_new_client(project)


def test_in_a_label(project, ws):
    with ws.timeline.turn(f"use {PASSWORD}"):
        project.write({".env": ENV})
    sh(project, "rm .env")
    ws.timeline.forget(".env")
    listed = str(Tools(Toolbox(project.open())).ok("timeline_list"))
    assert ("use [secret]" in listed, PASSWORD in listed) == (True, False)


def test_but_not_once_the_owner_has_declared_the_file_public(project, ws):
    rotate(project, ws)
    assert f"-use {PASSWORD}" in patch_for_a_new_client(project, not_secret_globs=(".env",))


def test_the_store_does_not_show_it(project, ws):
    rotate(project, ws)
    stored = b"".join(path.read_bytes() for path in project.state.glob("juju.sqlite*"))
    assert (b"past_secrets" in stored, PASSWORD.encode() in stored) == (True, False)


def test_a_busy_file_pushes_out_only_its_own_oldest_values(project, ws, monkeypatch):
    monkeypatch.setattr(past_secrets, "_MOST_GONE_FROM_A_FILE", 2)
    monkeypatch.setattr(past_secrets, "_MOST_GONE_KEYS", 2)
    monkeypatch.setattr(secret_files, "_MOST_GONE_FROM_A_FILE", 20)
    tokens = [f"{7919**4 * number:x}" for number in range(1, 13)]
    for number, token in enumerate(tokens):
        project.write({".env": ROTATED if number else ENV, ".env.busy": f"TOKEN=t-{token}\n"})
        ws.timeline.mark()
        ws.tree.secrets()
    for values in (ws.tree.secrets().values, remembered(project)):
        assert {PASSWORD.encode(), f"t-{tokens[-2]}".encode()} <= values
        assert f"t-{tokens[0]}".encode() not in values
