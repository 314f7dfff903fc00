"""The top of the command line."""

import click

from jujucli.base import Group
from jujucli.commands import calling, history, jobs, owner, serving


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
def juju() -> None:
    """Safe hands on a local project, for AI clients, scripts and shells.

    The workspace is the current folder, or --root DIR after the command.
    """


for module in (serving, calling, history, jobs, owner):
    for command in module.COMMANDS:
        juju.add_command(command)
