"""What can be done with portfolios while no workspace is open: reading their files and records."""

import builtins
from pathlib import Path

import attrs

from jujucore.automation.portfolios.blueprints import Blueprint, OnFailure, Step, checked, invalid
from jujucore.automation.portfolios.records import PortfolioRecords
from jujucore.automation.portfolios.states import Portfolio
from jujucore.config import Limits, machine
from jujucore.config.documents import parse_json, parse_toml, text_of
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.workspace_fs import PathLike
from jujucore.installation import Installation
from jujucore.policy import OWNER, Principal
from jujucore.store import locks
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
            raise JujuError(
                ErrorCode.NOT_FOUND,
                message,
                recovery="Write paths relative to the portfolio file's folder.",
            )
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


class PortfolioQueries:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._records = PortfolioRecords(installation)

    def read(self, file: PathLike) -> Blueprint:
        """Read a TOML or JSON blueprint. The folders that it names become workspaces."""
        return load(Path(file), self._installation)

    def get(self, portfolio_id: str, *, by: Principal = OWNER) -> Portfolio:
        return self._records.get(portfolio_id, by)

    def list(self, *, by: Principal = OWNER) -> builtins.list[Portfolio]:
        """List the portfolios, newest first."""
        return [self.get(each) for each in self._records.ids(by)]

    def is_driven(self, portfolio_id: str) -> bool:
        return locks.is_taken(self._records.lock_of(self.get(portfolio_id).portfolio_id))

    def folder_to_serve(self, portfolio: Blueprint | str) -> Path | None:
        """Say where to open a host for a blueprint or an id, or None if its folders are gone.

        The one that it was proposed in comes first, as a client's login counts only there.
        """
        if isinstance(portfolio, Blueprint):
            places = [place for step in portfolio.steps for place in step.places]
        else:
            places = [place for step in self.get(portfolio).steps for place in step.workspaces]
            places.insert(0, self._records.home(portfolio))
        roots = map(self._installation.root_of, places)
        return next((root for root in roots if root and root.is_dir()), None)
