"""Getting optional parts ready."""

import click

from jujucli import terminal
from jujucli.base import Command, Group
from jujucore import Installation
from jujucore.code.servers import install_typescript


@click.group(cls=Group)
def setup() -> None:
    """Install or enable an optional part."""


@setup.command(cls=Command)
def typescript() -> None:
    """Install TypeScript 7 in the state folder, for meaning in TypeScript and JavaScript."""
    with Installation() as installation:
        terminal.note("Installing TypeScript 7 with npm…")
        program = install_typescript(installation.folder)
    terminal.show(f"Installed {terminal.word(program)}.")


COMMANDS = [setup]
