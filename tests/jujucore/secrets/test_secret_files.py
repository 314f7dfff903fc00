"""Which files are secret."""

import errno
import itertools
import time
from types import SimpleNamespace

import pytest

from jujucore.tree import secret_files
from tests.jujucore.secrets.made_up import CERTIFICATE, KEY, PASSWORD, PRIVATE_KEY
from tests.support import eventually


def served(ws, name):
    """Whether the file is read, listed and searched. The three must agree."""
    answers = {
        ws.fs.rules.allows(name),
        name in ws.files.glob("**", include_ignored=True).paths,
        name not in ws.tree.survey().secrets,
    }
    assert len(answers) == 1
    return answers.pop()


@pytest.mark.parametrize(
    "name",
    [".env-prod", ".env_old", ".dev.vars", "infra/terraform.tfstate.backup", "env/.azure/a.json"],
)
def test_some_names_are_enough(project, ws, name):
    project.write({name: "nothing\n"})
    assert not ws.fs.rules.allows(name)


HARMLESS_AND_SECRET = {
    ".npmrc": ("//r.example/:_authToken=${NPM_TOKEN}\nalways-auth=true\n", "//r/:_authToken=a1b2"),
    ".yarnrc.yml": ("nodeLinker: node-modules\n", f'npmAuthToken: "{PASSWORD}"\n'),
    ".envrc": ("use flake\nexport PORT=3000\n", f"export API_KEY={KEY}\n"),
    "prod.env": ("NODE_VERSION=20.11.1\n", "DATABASE_URL=postgres://app:hunter2@db/app\n"),
    "token.txt": ("Paste it here.\n", f"{KEY}\n"),
    "env.production": ("PORT=80\n", f"DB_PASSWORD={PASSWORD}\n"),
    ".terraformrc": ("disable_checkpoint = true\n", f'credentials "a" {{\n token = "{KEY}"\n}}'),
    "gcp-key.json": ('{"token": "identifier"}', f'{{"private_key": "{PRIVATE_KEY}"}}'),
    "main.tfvars": ('region = "eu-west-1"\n', f'db_password = "{PASSWORD}"\n'),
    "credentials.json": ('{"password": "Mot de passe"}', '{"user":"me","password":"swordfish"}'),
    "k8s/db-secret.yaml": ("kind: Secret\n", "data:\n  password: aHVudGVyMg==\n"),
    "nuget.config": ("<configuration/>", f'<add key="ClearTextPassword" value="{KEY}" />'),
    "tls/site.pem": (CERTIFICATE, CERTIFICATE + PRIVATE_KEY),
    "tls/site.crt": (CERTIFICATE, CERTIFICATE + PRIVATE_KEY),
    "master.key": (CERTIFICATE.replace("CERTIFICATE", "PUBLIC KEY"), b"\x30\x82\x04\xa3\x00"),
}


@pytest.mark.parametrize("watch", [True, False])
def test_other_names_are_secret_for_as_long_as_the_file_holds_a_secret(project, watch):
    ws = project.open(watch=watch)
    for turn in (0, 1, 0):
        project.write({name: both[turn] for name, both in HARMLESS_AND_SECRET.items()})
        assert [name for name in HARMLESS_AND_SECRET if served(ws, name) == bool(turn)] == []


def test_a_script_that_sets_secrets_is_secret_only_if_it_is_ignored(project, ws):
    project.write(dict.fromkeys(["secrets.sh", "ci/secrets.sh"], 'export TOKEN="$new_token"\n'))
    project.write({".gitignore": "/secrets.sh\n"})
    assert (served(ws, "secrets.sh"), served(ws, "ci/secrets.sh")) == (False, True)


def test_ignoring_a_file_with_such_a_name_makes_it_secret(project, ws):
    secret = ["credentials.json", "app/.envrc", "secrets/db.txt"]
    ordinary = [".npmrc", "ca.pem", "secrets/README.md", "node_modules/a/credentials.json"]
    project.write(dict.fromkeys([*secret, *ordinary], "pin 4711\n") | {"ca.pem": CERTIFICATE})
    assert all(served(ws, name) for name in secret)

    ignored = "credentials.json\n.envrc\n.npmrc\n*.pem\nsecrets/*\n!secrets/README.md\n"
    project.write({".gitignore": ignored})

    assert [name for name in secret + ordinary if served(ws, name)] == ordinary


@pytest.mark.parametrize(
    "name", ["example.env", ".env.dist", ".env-sample", "secrets.example.yaml", "secrets/a.py"]
)
def test_templates_and_code_are_not_secret(project, ws, name):
    project.write({name: "PASSWORD=swordfish\n"})
    assert served(ws, name)


def test_the_owner_can_declare_paths_not_secret_but_a_named_secret_stays_one(project):
    names = [".env.test", "tests/keys/a.pem", "tests/keys/real.pem", "b.pem"]
    project.write(dict.fromkeys(names, PRIVATE_KEY))
    ws = project.open(not_secret_globs=(".env.test", "tests/keys"), secret_globs=("real.pem",))
    assert [name for name in names if served(ws, name)] == names[:2]


def test_a_client_cannot_make_a_file_that_it_could_not_take_back(project, tools):
    tools.ok("write_file", path=".npmrc", content="save-exact=true\n")
    project.write({"key.txt": PRIVATE_KEY})
    before = project.files()
    for name, arguments in [
        ("edit_file", {"path": ".npmrc", "find": "save-exact=true", "replace": f"_auth={KEY}"}),
        ("write_file", {"path": "a.pem", "content": PRIVATE_KEY}),
        ("move_path", {"path": "key.txt", "destination": "a.pem"}),
    ]:
        assert tools.error(name, **arguments).detail["reason"] == "secret"
    assert project.files() == before


def test_git_shows_no_earlier_version_that_was_secret(project, tools):
    project.git_init({".npmrc": "_authToken=swordfish\n", "prod.env": "PASSWORD=swordfish\n"})
    project.write({".npmrc": "save-exact=true\n"})
    (project.root / "prod.env").unlink()
    answers = [
        tools.call("git_diff"),
        tools.call("git_show", ref="HEAD"),
        tools.call("git_show", ref="HEAD", path=".npmrc"),
    ]
    assert "swordfish" not in str(answers)
    assert "2" in answers[0].warnings[0]


def test_a_large_folder_of_data_hides_no_secret_file_beside_it(project, ws):
    for number in range(1200):
        (project.root / f"data/images/{number}").mkdir(parents=True)
    project.write({".gitignore": "data\n", "data/z/deploy/api/.env": ""})
    assert ws.tree.survey().secrets == ("data/z/deploy/api/.env",)


def test_an_ignored_folder_is_searched_again_when_it_or_the_rules_change(project, ws, monkeypatch):
    monkeypatch.setattr("jujucore.fs.stat_cache.TIMESTAMP_GRAIN_NS", 0)
    project.write({".gitignore": "data\n", "data/a/b.vault": ""})
    assert ws.tree.survey().secrets == ()
    project.write({".juju.json": '{"secretGlobs": ["*.vault"]}'})
    assert ws.tree.survey().secrets == ("data/a/b.vault",)
    (project.root / "data/a").rename(project.root / "data/c")
    assert eventually(lambda: ws.tree.survey().secrets == ("data/c/b.vault",))


def test_an_ignored_folder_that_could_not_be_listed_is_tried_again(project, ws, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.EMFILE, "too many open files")

    monkeypatch.setattr("jujucore.fs.stat_cache.TIMESTAMP_GRAIN_NS", 0)
    project.write({".gitignore": "data\n", "data/.env": ""})
    with monkeypatch.context() as failing:
        failing.setattr("jujucore.tree.secret_files.has_tool_marker", fail)
        assert ws.tree.survey().secrets == ()
    assert ws.tree.survey().secrets == ("data/.env",)


def test_without_events_a_new_secret_file_at_the_top_is_found_at_once(project, monkeypatch):
    monkeypatch.setattr(secret_files, "_PAUSE_FACTOR", 10**9)
    ws = project.open(watch=False)
    assert not ws.tree.secrets().values
    project.write({".env": f"API_KEY={KEY}"})
    assert KEY.encode() in ws.tree.secrets().values


def test_a_slow_search_of_ignored_folders_does_not_put_off_the_next(project, ws, monkeypatch):
    if not ws.tree.snapshot() or not ws.tree.is_watched:
        pytest.skip("Without events, the pause also grows with the time that a scan takes.")
    seconds = itertools.count()
    slow = SimpleNamespace(monotonic=lambda: next(seconds), time_ns=time.time_ns)
    monkeypatch.setattr(secret_files, "time", slow)
    project.write({".gitignore": "data\n", "data/a": ""})
    assert not ws.tree.secrets().values
    project.write({"data/.env": f"API_KEY={KEY}"})
    for _ in range(3):
        next(seconds)
    assert KEY.encode() in ws.tree.secrets().values


def test_a_search_of_ignored_folders_that_stops_at_its_limit_says_so(project):
    project.write({".gitignore": "data\n", "data/a/b/c": ""})
    assert project.open(limits={"checkpoint_files": 3}).tree.survey().is_whole
    assert not project.open(limits={"checkpoint_files": 2}).tree.survey().is_whole


@pytest.mark.parametrize("mark", ["autoload.php", "modules.txt", "bundle/ruby/a"])
def test_a_vendor_folder_is_deleted_with_its_keys_if_a_tool_has_filled_it(project, tools, mark):
    project.write({"vendor/acme/tests/key.pem": PRIVATE_KEY})
    assert tools.error("delete_path", path="vendor", recursive=True).code == "PATH_DENIED"
    project.write({f"vendor/{mark}": ""})
    before = project.files()

    deleted = tools.ok("delete_path", path="vendor", recursive=True)

    assert not (project.root / "vendor").exists()
    tools.ok("rollback_changes", changesetId=deleted["changesetId"])
    assert project.files() == before
