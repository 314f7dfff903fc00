"""What a client's command sees of the machine. All keys are made up."""

import os
import shlex
import sys

import pytest

from jujucore import Toolbox
from jujucore.process.sandbox.view import secret_search
from tests.sandboxes import Client, both, move_root, put, put_all, put_program
from tests.support import Tools

pytestmark = pytest.mark.programs

KEY = "made4Up9Key7Q2w8E3r5T1y6"


def readable(client, paths):
    """Those of the files of which the command can read more than a stand-in."""
    words = shlex.join(map(str, paths))
    script = f'for f in {words}; do grep -qsv "sandbox hides" "$f" && echo "$f"; done; true'
    names = client.printed(script).split("\n")
    return [path for path in paths if str(path) in names]


def add_to_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


@both
@pytest.mark.parametrize("root", ["project", "home/project", "home/code/project"])
def test_the_home_folder_and_the_neighbours_are_hidden(project, home, backend, root):
    move_root(project, root)
    own = put(project.root / "a")
    hidden = [put(project.root.parent / "other/main.py"), put(project.root.parent / "notes")]
    hidden += (put(home / n) for n in (".bashrc", "Documents/a", ".config/a/b", ".local/share/a"))
    client = Client(project, backend)
    assert readable(client, [own, *hidden]) == [own]
    assert "other" not in client.run("ls .. ~")["stdout"]
    assert client.ws.jobs.run(["cat", *hidden]).stdout == "MARK" * len(hidden)


@pytest.mark.parametrize("opened", [(), ("/",)])
def test_git_finds_jujus_hooks_while_the_state_folder_stays_empty(project, opened):
    project.git_init()
    client = Client(project, sandbox_readable=opened)
    assert "prepare-commit-msg" in client.printed('ls "$(git config core.hooksPath)"')
    assert client.run(f"ls -A {project.state}")["stdout"] == ""


@both
def test_the_owner_can_show_more(project, home, backend):
    shown, beside = put(home / "data/.env"), put(home / "more/a")
    client = Client(project, backend, sandbox_readable=("~/data",))
    assert readable(client, [shown, beside]) == [shown]


@both
def test_a_bin_on_the_path_shows_its_parent_unless_that_is_broad(
    project, home, backend, monkeypatch
):
    put_program(home / "tools/sdk/bin/sdk", 'cat "${0%/*}/../share/data"')
    put_program(home / "bin/mine", "echo mine")
    put_program(home / "apps/linked/bin/linked", "cat ~/apps/linked/lib/a")
    put_all(home, {"tools/sdk/share/data": "sdk\n", "apps/linked/lib/a": "linked\n"})
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/linked").symlink_to(home / "apps/linked/bin/linked")
    hidden = [put(home / n) for n in (".bashrc", ".local/state/a", "tools/a", "tools/sdk/.env")]
    add_to_path(monkeypatch, home / "tools/sdk/bin", home / "bin", home / ".local/bin")
    client = Client(project, backend)
    assert client.run("sdk; mine; linked")["stdout"] == "sdk\nmine\nlinked\n"
    assert readable(client, hidden) == []


@both
def test_a_node_installation_is_seen_without_its_token(project, home, backend, monkeypatch):
    settings = f"fund=false\n//a.example/:_authToken={KEY}\n"
    files = [put(home / f"{top}/etc/npmrc", settings) for top in (".nvm/versions/node/v1", "node")]
    put_program(home / "node/bin/node", "true")
    add_to_path(monkeypatch, home / "node/bin")
    monkeypatch.delenv("NVM_DIR", raising=False)
    seen = Client(project, backend).run(f"cat {shlex.join(map(str, files))}")["stdout"]
    assert seen == ("" if backend == "landlock" else "fund=false\n//a.example/:_authToken=\n" * 2)


@both
def test_toolchains_in_the_home_folder_are_seen_without_their_logins(project, home, backend):
    names = (".pyenv/versions/3/a", ".nvm/versions/a", ".rustup/a", ".local/share/uv/python/a")
    seen = [put(home / name) for name in (*names, ".cargo/bin/a")]
    login = put(home / ".cargo/credentials.toml")
    client = Client(project, backend)
    assert readable(client, [*seen, login]) == seen
    assert client.run(f"echo >>{seen[0]}")["exitCode"] != 0


@both
def test_a_virtual_environment_leads_to_its_python_and_nowhere_else(project, home, backend):
    python = put_program(home / "pythons/3/bin/python3", "cat ~/pythons/3/lib/python3/os.py")
    put(home / "pythons/3/lib/python3/os.py", "os\n")
    private = put(home / "private/bin/python3")
    for venv, target in ((".venv", python), ("venv", private)):
        put(project.root / venv / "pyvenv.cfg", f"home = {target.parent}\n")
        (project.root / venv / "bin").mkdir()
        (project.root / venv / "bin/python").symlink_to(target)
    client = Client(project, backend)
    assert client.printed("python") == "os\n"
    assert readable(client, [private]) == []


@both
def test_git_has_its_settings_with_what_they_name_but_no_token(project, home, backend):
    project.git_init()
    put_program(home / "hooks/pre-commit", "echo checked")
    put_all(
        home,
        {
            ".gitconfig": "[include]\npath = dotfiles/git\n[core]\nexcludesFile = ~/ignored\n",
            "dotfiles/git": "[core]\nhooksPath = ~/hooks\n[alias]\nst = status\n"
            f'[github]\ntoken = {KEY}\n[url "https://me:{KEY}@a.example/"]\ninsteadOf = a:\n',
            "ignored": "*.log\n",
            "dotfiles/zshrc": "MARK",
        },
    )
    client = Client(project, backend)
    assert client.printed("git config alias.st; git check-ignore a.log") == "status\na.log\n"
    assert client.run("git commit -q --allow-empty -m a")["stderr"] == "checked\n"
    # It counts, since the output would be masked.
    found = f"(git config -l; cat ~/dotfiles/*) | grep -c -e {KEY[:9]} -e MARK"
    assert client.run(found)["stdout"] == "0\n"


def test_a_token_in_the_address_of_a_remote_is_not_seen(project):
    project.git_init()
    project.git("remote", "add", "origin", f"https://me:{KEY}@a.example/b")
    assert Client(project).printed("git remote get-url origin") == "https://a.example/b\n"
    assert KEY in (project.root / ".git/config").read_text()


@both
def test_the_repository_around_the_root_is_seen_without_its_secret_files(project, backend):
    top = project.base / "mono"
    move_root(project, "mono/apps/web")
    project.git_init({"tsconfig.json": "{}", "apps/api/main.py": "pass"}, cwd="../..")
    put_all(top, {".juju.json": '{"secretGlobs": ["*.vault"]}', ".gitignore": "credentials.json"})
    put(top / "apps/api/.juju.json", '{"secretGlobs": ["*.safe"]}')
    put(top / "clone/.git/HEAD")
    names = (".env", "apps/api/.env.local", "a.vault", "apps/api/a.safe", "credentials.json")
    hidden = [put(top / name) for name in (*names, "deploy/.ssh/id", "clone/a", "../other/a")]
    seen = [top / "tsconfig.json", top / "apps/api/main.py", put(top / ".env.example")]
    client = Client(project, backend)
    assert readable(client, [*seen, *hidden]) == seen
    assert client.printed("git log --format=%s") == "Start\n"
    assert client.run("touch ../api/a")["exitCode"] != 0


@both
def test_a_secret_that_is_committed_up_there_neither_shows_nor_stops_git(project, backend):
    move_root(project, "mono/web")
    project.git_init({".env": "DB_PASSWORD=made-up-pass-4471\n", "web/a": "old\n"}, cwd="..")
    os.utime(project.root.parent / ".env", (1, 1))  # Git reads a file as young as its index.
    project.git("status")
    project.write({"a": "new\n"})
    client = Client(project, backend)
    assert "+new" in client.printed("git diff")
    assert "+DB_PASSWORD=[secret]" in client.printed("git log -p")
    assert client.run("grep -c PASSWORD ../.env")["exitCode"] != 0

    put_program(project.root.parent / ".git/hooks/pre-commit", "git add -u; true")
    client.ok("git_commit", message="New", paths=["a"])
    assert project.git("show", "--format=", "--name-only") == b"web/a\n"


def test_a_file_up_there_is_hidden_once_it_holds_a_secret(project, monkeypatch):
    monkeypatch.setattr("jujucore.fs.stat_cache.TIMESTAMP_GRAIN_NS", 0)
    move_root(project, "mono/web")
    project.git_init({"prod.env": "PORT=1\n"}, cwd="..")
    client, file = Client(project), project.root.parent / "prod.env"
    assert readable(client, [file]) == [file]
    file.write_text(f"API_KEY={KEY}\n")
    assert readable(client, [file]) == []


@pytest.mark.parametrize("cause", ["is not valid", "more than 2 folders"])
def test_a_repository_whose_secrets_cannot_be_found_is_hidden(project, monkeypatch, cause):
    move_root(project, "mono/web")
    project.git_init({"a/b/c/d": "d"}, cwd="..")
    if cause == "is not valid":
        put(project.root.parent / ".juju.json", '{"secretGlobs": ["d"],}')
    else:
        monkeypatch.setattr(secret_search, "MOST_FOLDERS", 2)
    answer = Client(project).call("run_command", command="cat ../a/b/c/d")
    assert (answer.data["stdout"], cause in answer.warnings[0]) == ("", True)


@both
def test_a_worktree_sees_its_main_checkout_without_the_secret_files(project, backend):
    main = project.root
    project.git_init({"a": "a"})
    project.git("worktree", "add", "-q", "../topic")
    secret = put(main / ".env")
    move_root(project, "topic")
    client = Client(project, backend)
    assert readable(client, [main / "a", secret]) == [main / "a"]
    client.printed("echo b >a && git commit -qam Topic")


def test_a_home_folder_that_is_a_repository_stays_hidden(project, home):
    move_root(project, "home/project")
    project.git_init({".bashrc": "MARK"}, cwd="..")
    assert "MARK" not in Client(project).run("cat ~/.bashrc; git show HEAD:.bashrc")["stdout"]


def test_a_pointer_that_a_command_plants_shows_no_other_repository(project):
    project.git_init({"a": "a"}, cwd="../other")
    other = project.base / "other"
    client = Client(project)
    client.printed(f"echo 'gitdir: {other}/.git' >.git; ln -s {other} .venv; ln -s {other} link")
    assert readable(client, [other / "a", other / ".git/HEAD", "link/a"]) == []


MANIFESTS = {
    "package.json": '{"dependencies": {"lib": "file:../lib"}}',
    "web/package.json": '{"devDependencies": {"lib": "link:../../lib"}}',
    "pnpm-workspace.yaml": "packages:\n  - '../lib'\n",
    "Cargo.toml": '[dependencies]\nlib = { path = "../lib" }\n',
    "pyproject.toml": '[tool.uv.sources]\nlib = { path = "../lib", editable = true }\n',
    "requirements-dev.txt": "pytest\r\n-e ../lib[test]\r\n",
    "go.mod": "module a\nreplace lib => ../lib\n",
    "composer.json": '{"repositories": [{"type": "path", "url": "../lib"}]}',
    "Gemfile": 'gem "lib", path: "../lib"\n# gem "other", path: "../other"\n',
    "pubspec.yaml": "dependencies:\n  lib:\n    path: ../lib\n",
    "go.work": "use (\n\t.\n\t../lib\n)\n",
}


@pytest.mark.parametrize("manifest", MANIFESTS)
def test_a_path_dependency_is_seen_and_so_are_its_own(project, manifest):
    project.write({manifest: MANIFESTS[manifest]})
    base = project.base
    seen = [put(base / "lib/package.json", '{"dependencies": {"deep": "../deep"}}')]
    seen.append(put(base / "deep/package.json", "{}"))
    hidden = [put(base / name) for name in ("lib/.env", "lib/.git/config", "other/package.json")]
    client = Client(project)
    assert readable(client, [*seen, *hidden]) == seen
    assert f"path dependencies: {base}/deep, {base}/lib\n" in client.preview


def test_an_editable_install_is_a_path_dependency(project):
    source = put(project.base / "lib/src/lib.py")
    put(project.base / "lib/pyproject.toml", "")
    project.write({".venv/pyvenv.cfg": "", ".venv/lib/p/site-packages/a.pth": str(source.parent)})
    assert readable(Client(project), [source]) == [source]


def test_a_manifest_opens_nothing_but_a_package(project, home):
    hidden = [put(home / name) for name in (".bashrc", "Documents/a", ".ssh/a", ".config/app/a")]
    hidden.append(put(project.base / "notes/a"))
    for folder in (home, home / ".ssh", home / ".config/app", project.base):
        put(folder / "package.json", "{}")
    named = ["..", "../notes", "~/", "/", *hidden, *(path.parent for path in hidden)]
    project.write({"requirements.txt": "".join(f"-e {path}\n" for path in named)})
    assert readable(Client(project), hidden) == []


@pytest.mark.parametrize("always", [False, True])
def test_an_approval_does_not_cover_a_dependency_that_is_added_later(project, always):
    put(project.base / "other/package.json", "{}")
    ws = project.sandboxed("bubblewrap")
    tools = Tools(Toolbox(ws))
    ws.policy.approve(tools.error("run_command", command="ls").detail["approvalId"], always=always)
    project.write({"package.json": '{"dependencies": {"a": "file:../other"}}'})
    assert tools.error("run_command", command="ls").code == "APPROVAL_REQUIRED"
    project.write({"package.json": "{}"})
    assert tools.ok("run_command", command="ls")["exitCode"] == 0


@both
def test_a_failure_on_a_hidden_path_says_how_to_ask(project, home, backend):
    (project.root / ".env").symlink_to(put(home / "shared/app.env"))
    put(project.base / "b")
    client = Client(project, backend)
    for command, named in {
        "cat ../other/a": "../other/a",
        "grep -s a ~/.bashrc": "~/.bashrc",
        "cat ../b; true": "../b",
        "cat .env": "the target of the link .env",
    }.items():
        said = client.warnings(command)
        assert f"at {named}. To ask for it, run it again" in said
    assert client.warnings("cat missing /usr/missing $TMPDIR/missing") == ""


def test_a_failure_on_a_withheld_variable_says_how_to_ask(project, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "a")
    project.write({"app.py": "import os\nos.environ['DATABASE_URL']"})
    client = Client(project)
    said = client.warnings(f"{sys.executable} app.py")
    assert "not given DATABASE_URL. The owner can pass a variable on with passEnv" in said
    assert client.warnings("echo NEVER_SET_ANYWHERE; false") == ""


def test_a_refused_login_names_the_file_that_lost_its_token(project, home):
    put(home / ".npmrc", f"//a.example/:_authToken={KEY}\n")
    said = Client(project).warnings("echo npm error code E401 >&2; false")
    assert f"{home}/.npmrc without any token" in said
    opened = Client(project, sandbox_readable=("~/.npmrc",))
    assert opened.printed(f"grep -c {KEY[:9]} ~/.npmrc") == "1\n"
