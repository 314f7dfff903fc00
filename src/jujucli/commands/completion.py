"""The command that prints a shell's completion script."""

import click
from click.shell_completion import get_completion_class

from jujucli import terminal
from jujucli.base import JujuCommand


@click.command(cls=JujuCommand)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a script that completes commands, options, tools and settings.

    Have the shell's start-up file run it.
    """
    top, kind = context.find_root(), get_completion_class(shell)
    assert kind
    name = top.info_name or "juju"
    variable = f"_{name}_COMPLETE".replace("-", "_").upper()
    terminal.show(kind(top.command, {}, name, variable).source())
