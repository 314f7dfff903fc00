"""JUJU as a user gets it: installed without extras into a clean environment, far from the checkout.

PYTHONS names the interpreters to try. Run by root, INSTALL_AS names the user who installs.
"""

import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import pytest

from tests.support import PNG, REPOSITORY, needs

PYTHONS = os.environ.get("PYTHONS", sys.executable).split()
OPTIONAL = ["PIL", "huggingface_hub", "mss", "numpy", "onnxruntime", "playwright", "pytest"]


class User:
    def __init__(self, home):
        self.home, self.project, self.identity = home, home / "project", {}
        unwanted = ("JUJU_CONFIG_DIR", "PYTHONPATH", "VIRTUAL_ENV")
        self.env = {name: value for name, value in os.environ.items() if name not in unwanted}
        self.env |= {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        if name := os.environ.get("INSTALL_AS"):
            account = pwd.getpwnam(name)
            self.identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}

    def take(self):
        """Make all that is in the home folder this user's own."""
        for path in [self.home, *self.home.rglob("*")] if self.identity else ():
            os.chown(path, self.identity["user"], self.identity["group"], follow_symlinks=False)

    def start(self, *argv):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(argv, cwd=self.project, env=self.env, **pipes, **self.identity)

    def run(self, *argv, status=0):
        with self.start(*argv) as process:
            said = process.communicate(timeout=900)[0]
        assert process.returncode == status, said
        return said


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    argv = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, REPOSITORY]
    subprocess.run(argv, check=True)
    (built,) = folder.iterdir()
    return built


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        made = User(Path(folder))
        made.project.mkdir()
        (made.project / "app.py").write_text("def one():\n    return 1\n\n\none()\n")
        (made.project / "dot.png").write_bytes(PNG)
        shutil.copy(REPOSITORY / "docs/examples/fix_a_bug.py", made.home)
        yield made


def install(user, python, installer, what):
    """Gives the program, and the Python of its environment."""
    own = user.home / "venv/bin"
    user.run(python, "-m", "venv", own.parent)
    user.run(own / "pip", "install", "--quiet", what if installer == "pip" else "uv")
    if installer == "pip":
        return own / "juju", own / "python"
    user.run(own / "uv", "tool", "install", "--quiet", "--python", python, what)
    return user.home / ".local/bin/juju", user.home / ".local/share/uv/tools/juju-mcp/bin/python"


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works(user, wheel, source, installer, python):
    if source == "git":
        clone = user.home / "juju.git"
        subprocess.run(
            [needs("git"), "clone", "-q", "--bare", "--no-local", REPOSITORY, clone], check=True
        )
    what = f"git+file://{clone}" if source == "git" else shutil.copy(wheel, user.home)
    user.take()

    juju, own_python = install(user, python, installer, what)

    assert "Undid cs_" in user.run(own_python, user.home / "fix_a_bug.py")
    assert user.run(juju.with_name("juju-mcp"), "--version") == user.run(juju, "--version")
    asked = ["call", "references", "--file", "app.py", "--symbol", "one", "--json"]
    assert json.loads(user.run(juju, *asked))["data"]["engine"] == "ty"
    user.run(juju, "init", "--client", "claude-code", "--yes")
    assert re.search(r"ok +clients +Claude Code", user.run(juju, "doctor"))
    check_the_files(user, own_python)
    check_the_console(user, juju)
    check_the_extras(user, juju, own_python)


def check_the_files(user, python):
    folder = user.run(python, "-c", "import jujucore; print(jujucore.__path__[0])").strip()
    tracked = subprocess.check_output([needs("git"), "ls-files"], cwd=REPOSITORY / "src", text=True)
    assert Path(folder).is_relative_to(user.home)
    assert [name for name in tracked.split() if not (Path(folder).parent / name).exists()] == []


def check_the_console(user, juju):
    with user.start(juju, "--port", "0", "--console-port", "0") as server:
        try:
            line = next(line for line in server.stdout if "Console" in line)
            address = re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(address) as page:
                assets = re.findall(r'(?:src|href)="/?([^"#]+)"', page.read().decode())
            assert {Path(asset).suffix for asset in assets} >= {".css", ".js"}
            for asset in assets:
                with opener.open(address + asset) as answer:
                    assert answer.read()
        finally:
            server.terminate()


def check_the_extras(user, juju, python):
    found = f"import importlib.util as u; print([n for n in {OPTIONAL} if u.find_spec(n)])"
    assert user.run(python, "-c", found) == "[]\n"
    user.run(juju, "call", "read_image", "--path", "dot.png")
    assert "playwright" in user.run(juju, "setup", "browser", status=1)

    # With every feature on, the tools are listed, and the doctor's mend for one of them works.
    user.run(juju, "config", "set", "features", "web", "browser", "media", "desktop", "semantic")
    listing = "from jujucore import *; print(Toolbox(Workspace.open()).list())"
    assert "desktop_capture" in user.run(python, "-c", listing)
    mend = re.search(r"extra `media`.\s+Run: (.*)", user.run(juju, "doctor", status=1))[1]
    user.env["PATH"] += f":{user.home}/venv/bin"
    user.run("sh", "-c", mend)
    assert "extra `media`" not in user.run(juju, "doctor", status=1)


@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_a_mac_finds_a_wheel_for_everything(tmp_path, processor):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", "uv"], check=True)
    argv = [tmp_path / "bin/uv", "pip", "compile", "--system-certs", "--no-python-downloads"]
    argv += ["--only-binary", ":all:", "--python-platform", f"{processor}-apple-darwin"]
    found = subprocess.check_output([*argv, "--extra", "dev", "pyproject.toml"], cwd=REPOSITORY)
    assert b"cryptography==" in found


def test_make_run_needs_nothing_else_in_a_fresh_clone(user):
    clone = user.home / "juju"
    subprocess.run([needs("git"), "clone", "-q", "--no-local", REPOSITORY, clone], check=True)
    user.take()
    variables = [f"ROOT={user.project}", f"PYTHON={PYTHONS[0]}", "ARGS=--port 0 --console-port 0"]
    with user.start(needs("make"), "-C", clone, "run", *variables) as make:
        assert any("Console" in line for line in make.stdout)
        assert str(user.project) in user.run(clone / ".venv/bin/juju", "stop")
    assert make.returncode == 0
