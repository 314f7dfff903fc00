"""What all of a workspace's jobs share."""

from pathlib import Path

import attrs

from jujucore.config import Settings
from jujucore.fs import WorkspaceFS
from jujucore.history import Changes
from jujucore.jobs.records import JobRecords
from jujucore.process.sandbox import Sandbox
from jujucore.tree import Tree


@attrs.frozen
class JobContext:
    fs: WorkspaceFS
    tree: Tree
    changes: Changes
    settings: Settings
    sandbox: Sandbox
    records: JobRecords
    #: Holds a folder for each job.
    folder: Path
