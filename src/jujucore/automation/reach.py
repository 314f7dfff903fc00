"""The way to workspaces, which a host hands in."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeAlias

from jujucore.policy import Principal
from jujucore.workspace import Workspace

#: A lease on a workspace by its id, as `Host.lease` gives it. It raises once access has ended.
Reach: TypeAlias = Callable[[Principal, str], AbstractContextManager[Workspace]]
