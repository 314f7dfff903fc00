"""Getting optional parts ready."""

from pathlib import Path

import click

from jujucli import terminal
from jujucli.base import Command, Group
from jujucore import Installation
from jujucore.code.embeddings import install_model
from jujucore.code.servers import install_typescript
from jujucore.config import Feature
from jujucore.config.editing import save_settings
from jujucore.web.browser import find_chromium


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


@setup.command(cls=Command)
def web() -> None:
    """Enable fetch_url."""
    with Installation() as installation:
        _enable(installation, Feature.WEB, {})


@setup.command(cls=Command)
def browser() -> None:
    """Check for Playwright and Chromium, and enable the browser and workflows."""
    with Installation() as installation:
        program = find_chromium(installation.settings, installation.folder)
        terminal.note(f"Found {terminal.word(program)}.")
        _enable(installation, Feature.BROWSER, {})


@setup.command(cls=Command)
@click.option("--model", metavar="NAME|DIR", help="On the Hugging Face hub, or a folder.")
def semantic(model: str | None) -> None:
    """Download a small model, and enable semantic_search."""
    with Installation() as installation:
        is_folder = model and Path(model).is_dir()
        name = str(Path(model).resolve()) if model and is_folder else model
        terminal.note(f"Getting {terminal.word(name or installation.settings.semantic_model)}…")
        install_model(name or installation.settings.semantic_model, installation.folder)
        _enable(installation, Feature.SEMANTIC, {"semanticModel": name} if name else {})


def _enable(installation: Installation, feature: Feature, more: dict[str, str]) -> None:
    features = [each.value for each in dict.fromkeys([*installation.settings.features, feature])]
    save_settings(installation.folder, {"features": features, **more})
    terminal.show(f"Enabled {feature}. Servers that are running have it once they restart.")


COMMANDS = [setup]
