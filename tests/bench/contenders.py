"""The same few jobs, each in a server's own words. Every method gives what the others must too."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.bench import downloads
from tests.support import JUJU, Server


class Contender(Server):
    def __init__(self, root):
        self.root = root
        #: Of the text blocks alone, which is the least that a client gives its model.
        self.text_bytes = 0
        super().__init__(self.argv(), root)
        self.tools = self.request("tools/list")["result"]["tools"]

    def result(self, name, /, **arguments):
        result = self.request("tools/call", name=name, arguments=arguments)["result"]
        assert not result.get("isError"), result
        text = "".join(block["text"] for block in result["content"])
        self.text_bytes += len(text.encode())
        return result.get("structuredContent", text)


class Juju(Contender):
    options = ()

    def argv(self):
        return [JUJU, "stdio", "--trust", "trusted", *self.options]

    def data(self, name, /, **arguments):
        envelope = self.result(name, **arguments)
        assert not envelope["truncated"], name
        return envelope["data"]

    def text(self, path):
        return self.data("read_files", paths=[path])["files"][0]["content"]

    def search(self, query, regex=False):
        found = self.data("search_code", query=query, regex=regex, maxBytes=2_000_000)
        return {(match["path"], match["line"]) for match in found["matches"]}

    def glob(self, pattern):
        return set(self.data("glob_files", pattern=pattern, maxBytes=2_000_000)["paths"])

    def edit(self, path, old, new):
        self.data("edit_file", path=path, find=old, replace=new)

    def run(self, command):
        job = self.result("run_command", command=command)
        assert (job["data"]["sandbox"], job["warnings"]) == ("bubblewrap", []), job
        return job["data"]["exitCode"]


class JujuAsInstalled(Juju):
    options = ("--results", "text", "--tools", "core")

    def text(self, path):
        return self.result("read_files", paths=[path])

    def search(self, query, regex=False):
        text = self._whole("search_code", query=query, regex=regex)
        files = (each.split("\n") for each in text.split("\n\n"))
        return {(path, int(line.split(":")[0])) for path, *lines in files for line in lines}

    def glob(self, pattern):
        return set(self._whole("glob_files", pattern=pattern).split("\n"))

    def edit(self, path, old, new):
        self.result("edit_file", path=path, find=old, replace=new)

    def run(self, command):
        return int(re.search(r"exit (\d+)", self.result("run_command", command=command))[1])

    def _whole(self, name, /, **arguments):
        lines = self.result(name, **arguments, maxBytes=2_000_000).rstrip("\n").split("\n")
        return "\n".join(line for line in lines if not line.startswith("warning: "))


class CodingTools(Contender):
    def argv(self):
        program = downloads.coding_tools()
        return [
            "env",
            "CODING_TOOLS_MCP_TELEMETRY=off",
            program,
            "--stdio",
            "--workspace",
            self.root,
        ]

    def text(self, path):
        return self.result("read_file", path=path)["content"]

    def search(self, query, regex=False):
        found = self.result("search_text", query=query, regex=regex, case_sensitive=True)
        return {(match["path"], match["line"]) for match in found["matches"]}

    def glob(self, pattern):
        return {file["path"] for file in self.result("list_files", glob=pattern)["files"]}

    def edit(self, path, old, new):
        hunk = f"*** Update File: {path}\n@@\n-{old}\n+{new}"
        self.result("apply_patch", patch=f"*** Begin Patch\n{hunk}\n*** End Patch\n")

    def run(self, command):
        return self.result("exec_command", cmd=command)["exit_code"]


class Filesystem(Contender):
    def argv(self):
        package = downloads.from_npm("@modelcontextprotocol/server-filesystem@2026.8.31")
        return ["node", package / "dist/index.js", self.root]

    def text(self, path):
        return self.result("read_text_file", path=f"{self.root}/{path}")["content"]

    def edit(self, path, old, new):
        edits = [{"oldText": old, "newText": new}]
        self.result("edit_file", path=f"{self.root}/{path}", edits=edits)


class Bare(Contender):
    def argv(self):
        return [sys.executable, "-P", Path(__file__).with_name("bare_server.py")]


class Ripgrep:
    def __init__(self, root):
        self.root = root

    def search(self, query, regex=False):
        lines = self._lines("--line-number", *([] if regex else ["--fixed-strings"]), "-e", query)
        return {(path, int(line)) for path, line, _ in (each.split(":", 2) for each in lines)}

    def glob(self, pattern):
        return set(self._lines("--files", "-g", pattern))

    def _lines(self, *arguments):
        argv = ["rg", "--hidden", "-g", "!.git", *arguments]
        done = subprocess.run(argv, cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True)
        return os.fsdecode(done.stdout).split("\n")[:-1]


def size_of(tools):
    return len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode())
