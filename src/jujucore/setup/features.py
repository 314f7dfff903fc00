"""What each optional feature needs, and switching one on."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import Feature, Settings, machine
from jujucore.config.editing import save_settings
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation


@attrs.frozen
class Outcome:
    found: str = ""
    lack: str | None = None


def check_libraries(feature: Feature) -> None:
    """Refuse a feature whose extra is missing, and give the command that installs it."""
    wanted = [
        requirement.partition(";")[0].strip()
        for requirement in metadata.requires("juju-mcp") or ()
        if re.search(rf"extra == .{feature}\b", requirement)
    ]
    if missing := [each for each in wanted if not _is_installed(each)]:
        python = sys.executable
        pip = [python, "-m", "pip", "install"]
        installer = pip if find_spec("pip") else ["uv", "pip", "install", "--python", python]
        raise JujuError(
            ErrorCode.NOT_SUPPORTED,
            f"JUJU was installed without its extra `{feature}`.",
            recovery=f"Run: {shlex.join([*installer, *missing])}",
        )


def try_out(feature: Feature, settings: Settings, state_folder: Path) -> str:
    """Try a feature and say what it will work with, or raise if something is missing."""
    check_libraries(feature)
    probe = _PROBES.get(feature)
    return probe(settings, state_folder) if probe else ""


def enable(installation: Installation, feature: Feature, *, model: str | None = None) -> Outcome:
    """Enable a feature, but only if it works. `model` is for semantic search."""
    settings, folder = installation.settings, installation.folder
    if feature is Feature.SEMANTIC:
        from jujucore.code.embeddings import install_model

        check_libraries(feature)
        settings = attrs.evolve(settings, semantic_model=model or settings.semantic_model)
        install_model(settings.semantic_model, folder)
    try:
        outcome = Outcome(found=try_out(feature, settings, folder))
    except JujuError as error:
        if feature is not Feature.MEDIA:  # Each of its tools needs only a part.
            raise
        outcome = Outcome(lack=f"{error.message} {error.recovery}")
    features = [each.value for each in dict.fromkeys([*settings.features, feature])]
    save_settings(folder, {"features": features, **({"semanticModel": model} if model else {})})
    return outcome


def _is_installed(requirement: str) -> bool:
    return any(metadata.distributions(name=re.split(r"[^\w.-]", requirement)[0]))


def _project(state_folder: Path) -> Path:
    """The folder whose programs must never be run, since it may be a project."""
    return state_folder if machine.is_broad(Path.cwd()) else Path.cwd()


def _browser(settings: Settings, state_folder: Path) -> str:
    from jujucore.web.browser import find_chromium

    return find_chromium(settings, _project(state_folder))


def _media(settings: Settings, state_folder: Path) -> str:
    from jujucore.media.programs import INSTALL, MediaPrograms

    programs = MediaPrograms(_project(state_folder), settings)
    if missing := programs.missing():
        recovery = f"Run {', and '.join(dict.fromkeys(INSTALL[name] for name in missing))}."
        raise JujuError(
            ErrorCode.NOT_SUPPORTED, f"Missing: {', '.join(missing)}.", recovery=recovery
        )
    return ", ".join(map(programs.require, ("ffmpeg", "ffprobe", "tesseract")))


def _desktop(settings: Settings, state_folder: Path) -> str:
    from jujucore.desktop import find_backend

    backend = find_backend(_project(state_folder), settings)
    return "{}, with a screen of {} by {}".format(backend.name, *backend.scene().screen)


def _semantic(settings: Settings, state_folder: Path) -> str:
    from jujucore.code.embeddings.model import Model, folder_of

    Model(folder_of(settings.semantic_model, state_folder)).embed(["A trial."])
    return settings.semantic_model


_PROBES: Final[Mapping[Feature, Callable[[Settings, Path], str]]] = {
    Feature.BROWSER: _browser,
    Feature.MEDIA: _media,
    Feature.DESKTOP: _desktop,
    Feature.SEMANTIC: _semantic,
}
