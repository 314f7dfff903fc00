"""Getting optional parts ready."""

from functools import partial
from pathlib import Path
from typing import Final

import click

from jujucli import terminal
from jujucli.base import Group, JujuCommand
from jujucli.progress import progress
from jujucore import Installation
from jujucore.config import Feature
from jujucore.setup import features

_ABOUT: Final = {
    Feature.WEB: "Enable fetch_url.",
    Feature.BROWSER: "Check for Playwright and Chromium, and enable the browser and workflows.",
    Feature.MEDIA: "Enable the tools for video, sound and OCR, and say what they lack.",
    Feature.DESKTOP: "Check that the desktop can be reached, and enable its tools.",
    Feature.AUTOMATION: "Let clients propose schedules and portfolios, for you to approve.",
}


@click.group(cls=Group)
def setup() -> None:
    """Install or enable an optional part."""


@setup.command(cls=JujuCommand)
def typescript() -> None:
    """Install TypeScript 7 in the state folder, to navigate and rename in JS and TS."""
    from jujucore.code.servers import install_typescript

    progress.label = "Installing TypeScript 7 with npm"
    with Installation() as installation:
        program = install_typescript(installation.folder)
    terminal.show(f"Installed {terminal.word(program)}.")


@setup.command(cls=JujuCommand)
def servers() -> None:
    """Use rust-analyzer, gopls and clangd, where installed, to navigate and rename code."""
    from jujucore.setup.servers import register_servers

    with Installation() as installation:
        outcomes = register_servers(installation)
    for each in outcomes:
        terminal.show(f"{each.name}: {each.detail}")
    terminal.show("JUJU's servers that are running use these once they restart.")


@setup.command(cls=JujuCommand)
@click.option(
    "--model", metavar="NAME|DIR", help="A model's name on the Hugging Face hub, or its folder."
)
def semantic(model: str | None) -> None:
    """Download a small model, and enable semantic_search."""
    progress.label = "Getting the model"
    enable_feature(
        Feature.SEMANTIC, str(Path(model).resolve()) if model and Path(model).is_dir() else model
    )


def enable_feature(feature: Feature, model: str | None = None) -> None:
    with Installation() as installation:
        outcome = features.enable(installation, feature, model=model)
    if outcome.found:
        terminal.note(f"Found {outcome.found}.")
    if outcome.lack:
        terminal.warn(outcome.lack)
    terminal.show(f"Enabled {feature}. Restart any running servers to apply this.")
    if feature is Feature.DESKTOP:
        terminal.show("The tools work in a project once you run `juju desktop allow` there.")


for feature, about in _ABOUT.items():
    setup.add_command(
        JujuCommand(feature.value, callback=partial(enable_feature, feature), help=about)
    )
