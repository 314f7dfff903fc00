"""Giving a restored file or folder its owner, extended attributes and mode."""

import stat

from jujucore.edits.steps import FileStep, Meta
from jujucore.fs.disk import Disk, Handle


class Metadata:
    """Sets it for the steps of one pass."""

    def __init__(self, disk: Disk) -> None:
        self.warnings: list[str] = []
        self._disk = disk

    def set(self, handle: Handle, step: FileStep) -> None:
        """The owner comes first, as changing it clears the set-user-id bit."""
        if not (meta := step.after and step.after.meta):
            return
        now, mode = Meta.of(self._disk, handle), meta.mode
        if (now.uid, now.gid) != (meta.uid, meta.gid):
            try:
                self._disk.set_owner(handle, meta.uid, meta.gid)
            except PermissionError as error:
                # To refuse here would leave a deleted file gone for good.
                if not step.adds:
                    raise PermissionError(error.errno, "its owner could not be kept") from None
                self.warnings.append(f"{step.path} is now yours: its owner could not be kept.")
                mode &= ~(stat.S_ISUID | stat.S_ISGID)
        self._set_xattrs(handle, dict(now.xattrs), dict(meta.xattrs))
        if now != meta:
            self._disk.set_mode(handle, mode)

    def _set_xattrs(self, handle: Handle, has: dict[str, bytes], wants: dict[str, bytes]) -> None:
        for name in sorted({*has, *wants}):
            if has.get(name) != wants.get(name):
                try:
                    self._disk.set_xattr(handle, name, wants.get(name))
                except OSError:
                    # The system gives a new file its security labels, and may not let us choose.
                    if not name.startswith(("security.", "com.apple.provenance")):
                        raise
