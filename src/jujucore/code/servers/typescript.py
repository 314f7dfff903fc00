"""TypeScript 7, which is one native program, in the state folder."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Final

from jujucore.errors import ErrorCode, JujuError, os_errors
from jujucore.messages import clipped

_FOLDER: Final = "typescript"
_PROGRAM: Final = "node_modules/@typescript/typescript-*/lib/tsc"
_WHAT: Final = ("--ignore-scripts", "--no-audit", "typescript@7")


def typescript_program(state: Path) -> Path | None:
    return next((state / _FOLDER).glob(_PROGRAM), None)


def install_typescript(state: Path) -> Path:
    """By the owner's npm and its registry, with no install script. A failure keeps the old one."""
    npm = shutil.which("npm")
    if npm is None:
        message = "Installing TypeScript needs npm, which is not on PATH."
        raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery="Install Node.js.")
    with os_errors("install TypeScript"), tempfile.TemporaryDirectory(dir=state) as scratch:
        (new := Path(scratch, _FOLDER)).mkdir()
        argv = [npm, "install", "--prefix", str(new), *_WHAT]
        done = subprocess.run(argv, cwd=new, input="", capture_output=True, errors="replace")
        if done.returncode or not (program := typescript_program(Path(scratch))):
            said = clipped(done.stderr.strip(), 500) or "it has no program for this system"
            message = f"npm could not install TypeScript 7: {said}"
            raise JujuError(ErrorCode.IO_ERROR, message, recovery="Check npm's registry settings.")
        if (state / _FOLDER).exists():
            (state / _FOLDER).rename(Path(scratch, "old"))
        new.rename(state / _FOLDER)
    return state / program.relative_to(scratch)
