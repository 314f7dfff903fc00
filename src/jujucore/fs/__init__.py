"""The workspace's boundary. Nothing outside this package opens a workspace file."""

from jujucore.fs.disk import Disk, Kind, Stat
from jujucore.fs.handles import Folder, OpenFile
from jujucore.fs.os_disk import OsDisk
from jujucore.fs.workspace_fs import Located, WorkspaceFS

__all__ = ["Disk", "Folder", "Kind", "Located", "OpenFile", "OsDisk", "Stat", "WorkspaceFS"]
