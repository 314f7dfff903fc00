"""What can be known of portfolios with no workspace open."""

import builtins
from pathlib import Path

from jujucore.automation.portfolios.blueprints import Blueprint
from jujucore.automation.portfolios.loading import load
from jujucore.automation.portfolios.records import Records
from jujucore.automation.portfolios.states import Portfolio
from jujucore.fs.workspace_fs import PathLike
from jujucore.installation import Installation
from jujucore.policy import OWNER, Principal
from jujucore.store import locks


class Register:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._records = Records(installation)

    def read(self, file: PathLike) -> Blueprint:
        """From TOML, or JSON if its name says so. The folders that it names become workspaces."""
        return load(Path(file), self._installation)

    def get(self, portfolio_id: str, *, by: Principal = OWNER) -> Portfolio:
        return self._records.get(portfolio_id, by)

    def list(self, *, by: Principal = OWNER) -> builtins.list[Portfolio]:
        """Newest first."""
        return [self.get(each) for each in self._records.ids(by)]

    def is_driven(self, portfolio_id: str) -> bool:
        """Whether some process is running its steps now."""
        return locks.is_taken(self._records.lock_of(self.get(portfolio_id).portfolio_id))

    def folder_to_serve(self, portfolio: Blueprint | str) -> Path | None:
        """Where to open a host for a blueprint or an id. None if its folders are all gone.

        The one that it was proposed in comes first, as a client's login counts only there.
        """
        if isinstance(portfolio, Blueprint):
            places = [place for step in portfolio.steps for place in step.places]
        else:
            places = [place for step in self.get(portfolio).steps for place in step.workspaces]
            places.insert(0, self._records.home(portfolio))
        roots = map(self._installation.root_of, places)
        return next((root for root in roots if root and root.is_dir()), None)
