"""Real toolchains, run by a client that is offline and sees only what it needs."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from jujucore.process.sandbox.bubblewrap import Bubblewrap
from tests.sandboxes import Client, advised, both, move_root, put, put_all, put_program
from tests.support import needs, snapshot

pytestmark = pytest.mark.programs
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
KEY = "made4Up9Key7Q2w8E3r5T1y6"


def test_venv_and_pip(project, home):
    (home / "wheels").mkdir()
    with zipfile.ZipFile(home / "wheels/lib-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lib.py", "print('lib')")
        wheel.writestr("lib-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lib\nVersion: 1\n")
        wheel.writestr("lib-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("lib-1.dist-info/RECORD", "")
    settings = f"no-index = true\nfind-links = {home}/wheels\nindex-url = https://a:{KEY}@a.invalid"
    put(home / ".config/pip/pip.conf", f"[global]\n{settings}\n")
    client = Client(project)
    client.printed(f"{sys.executable} -m venv .venv")
    assert client.printed("pip install -q lib && python -m lib") == "lib\n"


@both
def test_pytest(project, backend):
    test = "def test(tmp_path):\n    multiprocessing.Lock()\n    (tmp_path / 'a').touch()\n"
    project.write({"test_a.py": f"import multiprocessing\n{test}"})
    assert "1 passed" in Client(project, backend).printed(f"{sys.executable} -m pytest")


@both
@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_node_installs_by_the_owners_settings(project, home, backend, manager):
    needs(manager)
    tokens = f"//a.invalid/:_authToken={KEY}\n//b.invalid/:_authToken=${{NPM_TOKEN}}\n"
    put(home / ".npmrc", f"{tokens}ignore-scripts=true\nupdate-notifier=false\n")
    put_all(project.base / "lib", {"package.json": '{"name": "lib"}', "index.js": "console.log(1)"})
    manifest = '{"dependencies": {"lib": "file:../lib"}, "scripts": {"postinstall": "touch ran"}}'
    project.write({"package.json": manifest})
    client = Client(project, backend)
    assert client.printed(f"{manager} install --offline >&2 && node -r lib -e ''") == "1\n"
    assert not (project.root / "ran").exists()
    assert client.run(f"cat ~/.npmrc $NPM_CONFIG_USERCONFIG | grep -c {KEY}")["stdout"] == "0\n"


@both
def test_cargo_in_a_member_of_a_workspace(project, backend, monkeypatch):
    needs("cargo")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    move_root(project, "mono/app")
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    put_all(
        project.base,
        {
            "mono/Cargo.toml": '[workspace]\nmembers = ["app"]\nresolver = "2"\n',
            "mono/Cargo.lock": 'version = 3\n\n[[package]]\nname = "app"\nversion = "0.1.0"\n'
            'dependencies = [\n "lib",\n]\n\n[[package]]\nname = "lib"\nversion = "0.1.0"\n',
            "mono/app/Cargo.toml": package.format("app") + '[dependencies.lib]\npath = "../../lib"',
            "mono/app/src/main.rs": 'fn main() { println!("{}", lib::A) }',
            "lib/Cargo.toml": package.format("lib"),
            "lib/src/lib.rs": "pub const A: u8 = 7;",
        },
    )
    assert Client(project, backend).printed("cargo run --locked") == "7\n"


@both
def test_an_app_loads_its_env_file(project, backend):
    project.write({".env": f"API_KEY={KEY}\nPORT=8000\n"})
    shown = Client(project, backend).printed(". ./.env; echo $PORT ${#API_KEY} $API_KEY")
    assert shown == f"8000 {len(KEY)} [secret]\n"


@both
def test_a_package_inside_a_monorepo_runs_its_tests_and_commits(project, home, backend):
    needs("npm")
    top = project.base / "mono"
    move_root(project, "mono/packages/app")
    files = {
        ".gitignore": "node_modules\n",
        ".env": f"API_KEY={KEY}\n",
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/lib/index.js": "console.log('lib')",
        "packages/app/package.json": '{"name": "app", "scripts": {"test": "runner"}}',
    }
    project.git_init(files, cwd="../..")
    put_program(top / "node_modules/.bin/runner", "node -r lib -e ''")
    (top / "node_modules/lib").symlink_to("../packages/lib")
    put_program(top / ".git/hooks/pre-commit", "! cat ~/.bashrc && node_modules/.bin/runner")
    put(home / ".bashrc")
    client = Client(project, backend)
    assert client.ok("run_task", taskId="npm:test")["stdout"].endswith("lib\n")

    project.write({"new.js": ""})
    assert client.ok("git_commit", message="Add", paths=["."])["paths"] == ["new.js"]
    assert project.git("show", "--format=", "--name-only") == b"packages/app/new.js\n"
    assert project.git("status", "--porcelain") == b""


@both
def test_git_commits_as_the_owner(project, home, backend):
    project.git("init", "-q")
    put(home / ".gitconfig", "[user]\nname = Home Owner\nemail = owner@example.com\n")
    project.write({"a": ""})
    client = Client(project, backend)
    client.ok("git_commit", message="Start", paths=["a"])
    client.printed("git checkout -qb topic && git commit -q --allow-empty -m More && git gc")
    assert project.git("log", "--format=%an") == b"Home Owner\n" * 2


def outside(project, script):
    subprocess.run(script, shell=True, cwd=project.root, check=True, capture_output=True)


def pack(project):
    manifest = '{"name": "lib", "version": "1.0.0", "bin": {"lib": "i.js"}}'
    project.write({"lib/package.json": manifest, "lib/i.js": "", "package.json": "{}"})
    outside(project, f"{needs('npm')} pack ./lib --no-update-notifier")


@pytest.mark.parametrize("has_overlays", [True, False])
def test_offline_builds_work_in_auto_and_change_no_cache(project, home, monkeypatch, has_overlays):
    if not has_overlays:
        monkeypatch.setattr(Bubblewrap, "can_overlay", lambda *_: False)
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    needs("cargo"), needs("go"), needs("npm")
    project.write(
        {
            "package.json": '{"scripts": {"test": "echo npm"}}',
            "go.mod": "module app\n",
            "app.go": "package app\n",
            "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "",
        }
    )
    client = Client(project, trust="auto")
    client.printed("true")
    before = snapshot(home)
    client.printed("npm install --offline && npm test && go build . && cargo check")
    assert (snapshot(home), client.reasons) == (before, [])


def test_a_global_install_says_what_to_ask_for(project, home):
    pack(project)
    prefix = home / ".nvm/versions/node/v1"
    (prefix / "lib/node_modules").mkdir(parents=True)
    client, install = Client(project, trust="auto"), f"npm i -g --prefix {prefix} ./lib-1.0.0.tgz"
    client.printed(install, **advised(client.warnings(install)))
    assert (prefix / "bin/lib").exists()


def test_pnpm_has_its_usual_store_and_can_ask_for_another(project, home, monkeypatch):
    needs("pnpm"), pack(project)
    monkeypatch.setenv("PNPM_HOME", str(put(home / "pnpm/a").parent))
    client, add = Client(project), "pnpm add --offline ./lib-1.0.0.tgz"
    client.printed(f"{add} && rm -r node_modules")
    put(home / ".npmrc", "store-dir=~/store\n")
    client.printed(add, **advised(client.warnings(add)))
    assert any((home / "store").iterdir())


@pytest.mark.parametrize("kind", ["openpgp", "ssh"])
def test_a_signed_commit_says_what_to_ask_for(project, home, kind):
    project.git_init()
    if kind == "ssh":
        key = f"{home}/.ssh/id.pub"
        outside(project, f"mkdir ~/.ssh && {needs('ssh-keygen')} -t ed25519 -N '' -f ~/.ssh/id")
    else:
        key = "owner@example.com"
        make = f"{needs('gpg')} --batch --passphrase '' --quick-gen-key {key} ed25519"
        outside(project, f"{make}; gpgconf --kill gpg-agent")
    for setting in (("commit.gpgsign", "true"), ("gpg.format", kind), ("user.signingkey", key)):
        project.git("config", *setting)
    project.write({"a": ""})
    client, commit = Client(project, trust="auto"), {"message": "Add", "paths": ["a"]}
    client.ok("git_commit", **commit, **advised(client.error("git_commit", **commit).message))
    assert b"gpgsig" in project.git("cat-file", "commit", "HEAD")
