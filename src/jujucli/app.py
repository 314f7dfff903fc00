"""The top of the command line. It loads a command's module only to run that command."""

from importlib import import_module
from itertools import pairwise
from typing import Final

import click

from jujucli.base import Group
from jujucli.terminal import word

#: Each command's module and summary, grouped by purpose. The module has it under its own name.
COMMANDS: Final = {
    "Set up": {
        "init": ("install", "Set up a project by answering a few questions."),
        "install": ("install", "Make a client start JUJU, or stop doing so."),
        "doctor": ("doctor", "Check the set-up, and say how to fix it."),
        "config": ("config", "Show or change the settings."),
        "setup": ("setup", "Install or enable an optional part."),
        "completion": ("completion", "Print the completion script for a shell."),
    },
    "Serve a project": {
        "start": ("serve", "Serve over HTTP, with the console. Bare `juju` does this."),
        "stdio": ("serve", "Serve on standard input and output."),
        "status": ("live", "List the running servers, and each workspace's queue."),
        "console": ("console", "Print a new link to this project's console."),
        "switch": ("live", "Make a running server serve another folder."),
        "stop": ("live", "Stop this folder's servers."),
        "kill": ("live", "Stop every server."),
    },
    "Decide what clients may do": {
        "trust": ("owner", "Show or set what clients may do without asking."),
        "approve": ("approvals", "Review the waiting calls, and approve them."),
        "deny": ("approvals", "Refuse a waiting call."),
        "approvals": ("approvals", "List or drop standing approvals."),
        "desktop": ("desktop", "Let clients see or control your desktop, or stop them."),
        "auth": ("auth", "Answer logins, and manage remote clients."),
        "grant": ("grants", "Open more folders to a client, for a while."),
    },
    "See and undo what happened": {
        "timeline": ("timeline", "Show what happened to the project, and who did it."),
        "diff": ("timeline", "Show what a turn changed, or what differs between two points."),
        "rewind": ("timeline", "Restore the project to an earlier point."),
        "undo": ("timeline", "Take back one change or turn, and keep the rest."),
        "mark": ("recording", "Record the project now, and name the point."),
        "run": ("recording", "Run any program as one turn."),
        "watch": ("recording", "Record the project whenever files stop changing."),
        "hook": ("recording", "Record one event of a coding agent's hooks."),
        "forget": ("timeline", "Purge a file's past contents for good."),
        "log": ("history", "List the changesets that were made through JUJU."),
        "show": ("history", "Show a changeset's diff."),
        "recover": ("history", "Revert or finish an interrupted change."),
        "adopt": ("owner", "Take over the history of a moved or restored folder."),
        "jobs": ("jobs", "List, follow or cancel jobs."),
        "audit": ("owner", "List the calls and decisions."),
    },
    "Use the tools yourself": {
        "verify": ("verify", "Run the tests, and say whether they have passed."),
        "schedule": ("schedules", "Run a task or a verification unattended."),
        "portfolio": ("portfolios", "Change, verify and release several projects together."),
        "tools": ("call", "List the tools, or explain one."),
        "call": ("call", "Call a tool as the owner."),
    },
}
_MODULES: Final = {name: module for each in COMMANDS.values() for name, (module, _) in each.items()}


class _Top(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Run `start` when no command is named."""
        options = (arg for arg in args if arg not in ("-h", "--help", "--version", "--debug"))
        first = next(options, None)
        is_bare = first.startswith("-") if first else args in ([], ["--debug"])
        # A shell that completes the first word has given no arguments yet.
        is_bare = is_bare and not (ctx.resilient_parsing and not args)
        named = [arg for before, arg in pairwise(args) if arg in _MODULES and before != "--root"]
        if is_bare and named and not ctx.resilient_parsing:
            raise click.UsageError(f"Put {word(first)} after the command, {named[0]}.", ctx)
        return super().parse_args(ctx, ["start", *args] if is_bare else args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name all are loaded, so that click can suggest one.
        for name in [cmd_name] if cmd_name in _MODULES else _MODULES:
            self.add_command(getattr(import_module(f"jujucli.commands.{_MODULES[name]}"), name))
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for purpose, commands in COMMANDS.items():
            with formatter.section(purpose):
                formatter.write_dl([(f"{name:10}", about) for name, (_, about) in commands.items()])


@click.group(cls=_Top, context_settings={"help_option_names": ["-h", "--help"]})
def juju() -> None:
    """Safe hands on a local project, for AI clients, scripts and shells.

    The workspace is the current folder, or --root DIR after the command.
    """
