"""Starting a server."""

import click

from jujucli import terminal
from jujucli.base import command, open_workspace
from jujucore import Host, Profile, Surface, Trust


@command("stdio", prints_data=False)
@click.option(
    "--trust",
    type=click.Choice([mode.value for mode in Trust]),
    help="The trust mode for this run; default the saved one.",
)
@click.option("--bypass", is_flag=True, help="The same as --trust trusted.")
@click.option("--allow", is_flag=True, help="With --all, the same as --trust trusted.")
@click.option("--all", "everything", is_flag=True, help="Goes with --allow.")
@click.option(
    "--tools",
    type=click.Choice([surface.value for surface in Surface]),
    help="List each tool, or a few gateways.",
)
@click.option(
    "--profile",
    type=click.Choice([profile.value for profile in Profile]),
    help="What the client may do at all.",
)
def stdio(
    trust: str | None,
    bypass: bool,
    allow: bool,
    everything: bool,
    tools: str | None,
    profile: str | None,
) -> None:
    """Serve MCP on standard input and output."""
    if allow != everything:
        raise click.UsageError("--allow and --all go together.")
    if bypass or allow:
        if trust not in (None, Trust.TRUSTED):
            raise click.UsageError(f"--trust {trust} contradicts --bypass and --allow --all.")
        trust = Trust.TRUSTED
    with Host(open_workspace()) as host:
        # The SDK takes a second to import, which no other command should pay.
        from jujustdio import serve

        terminal.show(f"Serving {terminal.word(host.workspace.root)}", err=True)
        serve(host, trust=trust, profile=profile, surface=tools, announce=terminal.note)


COMMANDS = [stdio]
