"""The top of the command line."""

import click

from jujucli.base import Group
from jujucli.commands import auth, calling, history, jobs, live, owner, serving, setup


class _Top(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """With no command, it is `start`."""
        options = (arg for arg in args if arg not in ("-h", "--help", "--version", "--debug"))
        first = next(options, None)
        is_bare = first.startswith("-") if first else args in ([], ["--debug"])
        return super().parse_args(ctx, ["start", *args] if is_bare else args)


@click.group(cls=_Top, context_settings={"help_option_names": ["-h", "--help"]})
def juju() -> None:
    """Safe hands on a local project, for AI clients, scripts and shells.

    The workspace is the current folder, or --root DIR after the command. With no command, `start`.
    """


for module in (serving, calling, history, jobs, owner, auth, live, setup):
    for command in module.COMMANDS:
        juju.add_command(command)
