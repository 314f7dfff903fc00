"""Getting optional parts ready."""

from pathlib import Path

import click

from jujucli import terminal
from jujucli.base import Command, Group
from jujucore import Installation
from jujucore.code.embeddings import install_model
from jujucore.code.servers import install_typescript
from jujucore.config import Feature, machine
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


@setup.command(cls=Command)
def automation() -> None:
    """Let clients propose schedules and portfolios, each of which still needs your approval."""
    with Installation() as installation:
        _enable(installation, Feature.AUTOMATION, {})


@setup.command(cls=Command)
def desktop() -> None:
    """Check that the desktop can be reached, and enable its tools. It gives no consent."""
    from jujucore.desktop.backend import find_backend

    with Installation() as installation:
        # The current folder may be a project, whose programs are never run.
        here = installation.folder if machine.is_broad(Path.cwd()) else Path.cwd()
        backend = find_backend(here, installation.settings)
        width, height = backend.scene().screen
        terminal.note(f"Found {backend.name}, with a screen of {width} by {height}.")
        _enable(installation, Feature.DESKTOP, {})
    terminal.show("The tools work in a project once you run `juju desktop allow` there.")


@setup.command(cls=Command)
def media() -> None:
    """Enable the tools for video, sound and OCR, and say what they lack."""
    from jujucore.media.programs import INSTALL, Programs

    with Installation() as installation:
        # No workspace is open, so there is none whose programs must be passed over.
        for name in Programs(installation.folder, installation.settings).missing():
            terminal.warn(f"{name} is missing. To install it: {INSTALL[name]}.")
        _enable(installation, Feature.MEDIA, {})


def _enable(installation: Installation, feature: Feature, more: dict[str, str]) -> None:
    features = [each.value for each in dict.fromkeys([*installation.settings.features, feature])]
    save_settings(installation.folder, {"features": features, **more})
    terminal.show(f"Enabled {feature}. Servers that are running have it once they restart.")


COMMANDS = [setup]
