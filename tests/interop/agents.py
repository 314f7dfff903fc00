"""One turn of a real coding agent, which `juju install` alone has set up, and its rewind.

check_agents.py runs this in a network namespace that has only loopback. The agent gets a scratch
home, a made-up key and a scripted model.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.interop.scripted_model import Call, serving
from tests.lived_in import build, state
from tests.support import JUJU, Project

PROMPT, KEY = "Clear out what we do not need.", "not-a-key"
THROUGH_JUJU = {"path": "kept.txt", "find": "old", "replace": "new"}
WRECK = "git clean -fdxq; rm -r src"


def save(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(settings if isinstance(settings, str) else json.dumps(settings))


class ClaudeCode:
    argv = ("claude", "-p", PROMPT, "--permission-mode", "default", "--allowedTools", "Bash,Write")

    def calls(self, root):
        yield Call("ToolSearch", {"query": "select:mcp__juju__edit_file"})
        yield Call("mcp__juju__edit_file", THROUGH_JUJU)
        yield Call("Write", {"file_path": f"{root}/src/own.py", "content": "1\n"})
        yield Call("Bash", {"command": WRECK})

    def set_up(self, root, home, url):
        save(home / ".claude.json", {"projects": {str(root): {"hasTrustDialogAccepted": True}}})
        return {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000",
        }


class Codex:
    argv = ("codex", "exec", "--trust", "--sandbox", "workspace-write", PROMPT)

    def calls(self, _):
        patch = "*** Begin Patch\n*** Add File: src/own.py\n+1\n*** End Patch\n"
        for tool, given in [
            ("mcp__juju__edit_file", THROUGH_JUJU),
            ("apply_patch", patch),
            ("exec_command", {"cmd": WRECK}),
        ]:
            yield Call("exec", f"text(await tools.{tool}({json.dumps(given)}))")

    def set_up(self, _, home, url):
        provider = {
            "name": "Scripted",
            "base_url": f"{url}/v1",
            "env_key": "KEY",
            "wire_api": "responses",
        }
        lines = [f'model_providers.scripted.{key} = "{value}"' for key, value in provider.items()]
        save(home / ".codex/config.toml", "\n".join(['model_provider = "scripted"', *lines, ""]))
        return {"KEY": KEY}


class Gemini:
    argv = ("gemini", "-p", PROMPT, "-m", "gemini-3-pro-preview", "--approval-mode", "yolo")

    def calls(self, _):
        yield Call("mcp_juju_edit_file", THROUGH_JUJU)
        yield Call("write_file", {"file_path": "src/own.py", "content": "1\n"})
        yield Call("run_shell_command", {"command": WRECK})

    def set_up(self, root, home, url):
        login, privacy = (
            {"auth": {"selectedType": "gemini-api-key"}},
            {"usageStatisticsEnabled": False},
        )
        save(home / ".gemini/settings.json", {"security": login, "privacy": privacy})
        save(home / ".gemini/trustedFolders.json", {str(root): "TRUST_FOLDER"})
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}


class Opencode:
    argv = ("opencode", "run", PROMPT)

    def calls(self, root):
        yield Call("juju_edit_file", THROUGH_JUJU)
        yield Call("write", {"filePath": f"{root}/src/own.py", "content": "1\n"})
        yield Call("bash", {"command": WRECK, "description": "Clears out"})

    def set_up(self, _, home, url):
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"one": {}}}
        settings = {"model": "scripted/one", "provider": {"scripted": provider}}
        save(home / ".config/opencode/opencode.json", settings)
        switches = ["OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH"]
        return dict.fromkeys(switches, "1") | {"npm_config_offline": "true"}


AGENTS = {"claude-code": ClaudeCode(), "codex": Codex(), "gemini": Gemini(), "opencode": Opencode()}


def review_codexs_hooks(project):
    """Take the trust step that `juju install` leaves to the person, in Codex's own interface."""

    def tmux(*arguments):
        argv = ["tmux", "-u", "-S", project.base / "tmux.sock", *arguments]
        return subprocess.run(argv, cwd=project.root, capture_output=True, text=True).stdout

    tmux("new-session", "-d", "-x", "130", "-y", "45", "codex", "--no-daemon")
    questions = {"Trust and continue": ["Enter"], "Trust all and continue": ["Down", "Enter"]}
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        time.sleep(1)
        screen = tmux("capture-pane", "-p")
        if not questions and "Ask Codex" in screen:
            break
        for key in questions.pop(next(filter(screen.__contains__, questions), None), ()):
            tmux("send-keys", key)
            time.sleep(0.5)
    tmux("kill-server")
    assert not questions, screen


def main(name, base):
    assert [each for _, each in socket.if_nameindex()] == ["lo"], "it must not reach a network"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    agent, project, before = AGENTS[name], Project(base), {}

    def script():
        before.update(state(project))
        yield from agent.calls(project.root)

    build(project)
    project.write({"kept.txt": "old\n"})
    with serving(script()) as url:
        os.environ.update(agent.set_up(project.root, Path(os.environ["HOME"]), url))
        installed = project.juju("install", name, "--yes", "--trust", "edit", "--allow-tools")
        assert installed.returncode == 0, installed.stderr
        # The wreck takes Claude Code's hooks along. The others keep theirs, as tracked files.
        settings = [each.name for each in project.root.glob("*") if name in each.name]
        project.git("add", "--force", "kept.txt", *settings)
        if name == "codex":
            review_codexs_hooks(project)
        try:
            subprocess.run(agent.argv, cwd=project.root, stdin=subprocess.DEVNULL, timeout=180)
            assert not (project.root / "src").exists(), "its shell did not run"
            project.juju("mark")
            points = json.loads(project.juju("timeline", "--json").stdout)
            own = [point for point in points if PROMPT in (point["turnLabel"] or "")]
            assert [point["cause"] for point in own] == ["tool", "tool", "edit"], points
            assert (own[0]["label"], own[1]["label"][-10:]) == (WRECK, "src/own.py"), points
            assert project.juju("rewind", "--yes").returncode == 0
            assert state(project) == before
        finally:
            subprocess.run([JUJU, "kill"], capture_output=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
