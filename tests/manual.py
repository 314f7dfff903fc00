"""Runs a page's examples, in order, as a reader would in a small project."""

import json
import re
import shlex
import subprocess
import tomllib
from contextlib import chdir
from pathlib import Path

from jujucore import Envelope, Settings, Workspace
from jujucore.access.profiles import Caps
from jujucore.tools.catalog import CATALOG
from jujucore.wire import from_wire
from tests.support import JUJU, REPOSITORY

SHOP = {
    "app.py": "x = 1  # TODO\n",
    "src/a.py": "",
    "shop/__init__.py": "",
    "shop/price.py": "def paginate():\n    return 1\n",
    "shop/cart.py": "class Cart:\n    def total(self):\n        return 1\n",
    "Makefile": "test:\n\t@printf '1..1\\nok 1\\n'\n",
    ".juju.json": '{"tasks": {"test": "make test", "lint": "true"}}',
}
#: `make installs` runs the first in a fresh clone, and the others run these tests.
_RUN_ELSEWHERE = ("make run", "make test", "make fuzz")
_SERVES = "juju schedule run"


def blocks(page):
    """Each fenced block's language and text. One that is `text` is no example."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (REPOSITORY / page).read_text())
    return [(language, text) for language, text in found if language != "text"]


def _without_ids(text):
    return re.sub(r"\b[a-z]+_[0-9a-f]{12}\b|\b\d\d:\d\d:\d\d\b|\b[\d-]{10} \d\d:\d\d\b", "#", text)


class Reader:
    """An id that ends in … stands for the newest that was printed, or else is in `seen`."""

    def __init__(self, project, seen="", replacing=()):
        self._project, self._seen, self._replacing = project, seen, dict(replacing)
        self._cwd = project.root

    def follow(self, page, languages=None):
        examples = [each for each in blocks(page) if not languages or each[0] in languages]
        assert examples
        for language, text in examples:
            for old, new in self._replacing.items():
                text = text.replace(old, new)
            getattr(self, f"_{language}")(text)

    def _sh(self, text):
        for line in text.strip().split("\n"):
            line = re.sub(r"\b([a-z]+_)…", lambda id: self._newest(id[1]), line)
            argv = shlex.split(line, comments=True)
            if line.startswith(_SERVES):
                self._serve(argv)
            elif argv[0] == "juju":
                done = self._project.juju(*argv[1:], stdin="y\n")
                assert done.returncode == ("exits 1" in line), (line, done.stdout, done.stderr)
                self._seen += done.stdout + done.stderr
            elif not line.startswith(_RUN_ELSEWHERE):
                subprocess.run(["bash", "-ec", line.replace("juju", JUJU, 1)], check=True)

    def _console(self, text):
        """Run each `$` line, and compare what it prints, but for ids, times and any `…`."""
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
            printed = self._printed_by(command)
            pattern = ".*".join(map(re.escape, _without_ids(shown).split("…")))
            assert re.fullmatch(pattern, _without_ids(printed), re.DOTALL), (command, printed)

    def _printed_by(self, command):
        if re.fullmatch(r"juju (?!run )(?:[\w ./:=-]|'[^']*')*", command):
            done = self._project.juju(*shlex.split(command)[1:], cwd=self._cwd)
            return done.stdout + done.stderr
        script = f'exec 2>&1; PATH="$0:$PATH"; {command}\nprintf "\\0%s" "$PWD"'
        argv = ["bash", "-c", script, Path(JUJU).parent]
        done = subprocess.run(argv, cwd=self._cwd, input="", capture_output=True, text=True)
        printed, _, self._cwd = done.stdout.rpartition("\0")
        return printed

    def _serve(self, argv):
        with self._project.popen([JUJU, *argv[1:]], cwd=self._project.root) as process:
            assert process.stderr.readline()
            assert process.poll() is None
            process.terminate()

    def _newest(self, prefix):
        return re.findall(rf"\b{prefix}[0-9a-f]+", self._seen)[-1]

    def _python(self, text):
        with chdir(self._project.root), Workspace.open() as ws:
            exec(compile(text, "example", "exec"), {"ws": ws, "__name__": __name__})

    def _toml(self, text):
        if "steps" not in tomllib.loads(text):
            from_wire(tomllib.loads(text), Caps if "[principals]" in text else Settings)
            return
        (file := self._project.base / "portfolio.toml").write_text(text)
        self._sh(f"juju portfolio run {file}")

    def _json(self, text):
        example = json.loads(text)
        if "mcpServers" in example:
            (entry,) = example["mcpServers"].values()
            assert entry["args"][0] == "stdio"
            with self._project.serve(*entry["args"][1:]) as server:
                assert server.call("project_overview")["ok"]
        elif "steps" in example:
            from_wire(example, CATALOG["workflow_save"].arguments)
            for step in example["steps"]:
                from_wire(step["args"], CATALOG[step["tool"]].arguments)
        else:
            assert example.keys() == Envelope().to_dict().keys()
