"""A portfolio file. It names workspaces and patch files by their paths from its own folder."""

from pathlib import Path

import attrs

from jujucore.automation.portfolios.blueprints import Blueprint, OnFailure, Step, checked, invalid
from jujucore.config import Limits, machine
from jujucore.config.documents import parse_json, parse_toml, text_of
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.installation import Installation
from jujucore.wire import Mismatch, from_wire


@attrs.frozen
class _WrittenStep(Step):
    patch_file: str | None = None


@attrs.frozen
class _Written:
    steps: tuple[_WrittenStep, ...]
    name: str | None = None
    on_failure: OnFailure = OnFailure.KEEP


def load(file: Path, installation: Installation) -> Blueprint:
    settings, limits = installation.settings, installation.settings.limits

    def located(typed: str) -> Path:
        if not typed.strip() or "\0" in typed:
            raise invalid(f"{file} has a path that is empty, or holds a NUL.")
        return machine.real_path(typed if typed.startswith("~") else str(file.parent / typed))

    def id_of(typed: str) -> str:
        if not (folder := located(typed)).is_dir():
            message = f"{file} names the workspace {typed!r}, but there is no folder {folder}."
            raise JujuError(ErrorCode.NOT_FOUND, message, recovery="Paths start at the file.")
        with WorkspaceFS(folder, settings=settings, config_dir=installation.folder) as fs:
            return installation.register(fs.root)

    def resolved(step: _WrittenStep) -> Step:
        fields = attrs.asdict(step, recurse=False)
        if (patch_file := fields.pop("patch_file")) is not None:
            if step.patch is not None:
                raise invalid(f"The step {step.id} has both `patch` and `patchFile`.")
            try:
                fields["patch"] = text_of(_read(located(patch_file), limits))
            except ValueError as error:
                raise invalid(f"{patch_file} is not valid: {error}.") from None
        fields["workspace"] = None if step.workspace is None else id_of(step.workspace)
        fields["workspaces"] = tuple(map(id_of, step.workspaces))
        return Step(**fields)

    parse = parse_json if file.suffix.lower() == ".json" else parse_toml
    try:
        written = from_wire(parse(_read(file, limits)), _Written)
    except (ValueError, Mismatch) as error:
        raise invalid(f"{file} is not valid: {error}") from None
    steps = tuple(map(resolved, written.steps))
    return checked(Blueprint(written.name or file.stem, steps, written.on_failure), limits)


def _read(file: Path, limits: Limits) -> bytes:
    try:
        with file.open("rb") as opened:
            raw = opened.read(limits.portfolio_bytes + 1)
    except OSError as error:
        code = ErrorCode.NOT_FOUND if isinstance(error, FileNotFoundError) else ErrorCode.IO_ERROR
        message = f"Could not read {file}: {error.strerror}."
        raise JujuError(code, message, recovery="Check its path.") from None
    limits.check("portfolio_bytes", len(raw), f"The part of {file} that was read")
    return raw
