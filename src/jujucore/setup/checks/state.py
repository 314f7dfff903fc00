"""The state folder, and what is in it."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from jujucore.access import keys
from jujucore.access.profiles import PRINCIPALS_FILE
from jujucore.config import Settings, machine
from jujucore.config.limits import MIB
from jujucore.config.settings import SETTINGS_FILE
from jujucore.installation import STORE_FILE, Installation
from jujucore.messages import counted, did_you_mean, near_names, size_in_words, some_of
from jujucore.setup.findings import Health, Result

_LITTLE_SPACE: Final = 200 * MIB


def folder(path: Path) -> Iterator[Result]:
    if not path.exists():
        yield Result(Health.OK, f"{path} is new")
        return
    if not path.is_dir():
        yield Result(Health.FAULT, f"{path} is not a folder.", "Move it, or set JUJU_CONFIG_DIR.")
        return
    if fault := next(filter(None, (_access_fault(each, path) for each in _written_in(path))), None):
        yield fault
        return
    if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
        mend = "JUJU makes it 700 whenever it starts. Look for what has changed it."
        yield Result(Health.WARNING, f"{path} was open to others, with mode {mode:o}.", mend)
    else:
        yield Result(Health.OK, str(path))
    if (file := path / STORE_FILE).exists() and (mode := stat.S_IMODE(file.stat().st_mode)) & 0o077:
        mend = f"Run: chmod 600 {shlex.quote(str(file))}"
        yield Result(Health.WARNING, f"{file.name} has mode {mode:o}.", mend)
    if (free := shutil.disk_usage(path).free) < _LITTLE_SPACE:
        mend = "Free some space. JUJU refuses a change that it has no room to record."
        yield Result(Health.WARNING, f"Its disk has {size_in_words(free)} left.", mend)


def settings(loaded: Settings, path: Path) -> Iterator[Result]:
    yield Result(
        Health.OK, SETTINGS_FILE if (path / SETTINGS_FILE).exists() else "all are the defaults"
    )
    places = {
        "jobPath": loaded.job_path,
        "sandboxWritable": loaded.sandbox_writable,
        "sandboxReadable": loaded.sandbox_readable,
        "sandboxHidden": loaded.sandbox_hidden,
    }
    for key, named in places.items():
        if missing := [each for each in named if not machine.real_paths([each])]:
            detail = f"`{key}` names what is not there: {some_of(missing)}."
            yield Result(Health.WARNING, detail, f"Correct it with `juju config set {key}`.")


def store(installation: Installation) -> Iterator[Result]:
    version = installation.store.check_whole()
    size = size_in_words(installation.store.path.stat().st_size)
    yield Result(Health.OK, f"format {version}, {size}, sound")


def signing_key(installation: Installation) -> Iterator[Result]:
    if keys.was_made(installation.store, installation.folder):
        yield Result(Health.OK, installation.access.signing_key().key_id)


def principals(installation: Installation) -> Iterator[Result]:
    caps, path = installation.access.profiles, installation.folder / PRINCIPALS_FILE
    if problem := caps.problem:
        yield Result(Health.FAULT, problem, f"Correct {path}, or remove it.")
        return
    clients = [client.client_id for client in installation.access.clients.all()]
    named, known = caps.named, ["local", "script", *clients]
    yield Result(
        Health.OK, f"{counted(len(clients), 'remote client')}, {len(named)} with a limited profile"
    )
    for name in named:
        # A script may call itself anything, so only a near miss is taken for a slip.
        if name not in known and ((near := near_names(name, known, 1)) or "client_" in name):
            detail = f"{PRINCIPALS_FILE} names {name}, which is no client.{did_you_mean(near)}"
            yield Result(Health.WARNING, detail, "`juju auth clients` lists the ids.")


def _written_in(path: Path) -> Iterator[Path]:
    """What JUJU must be able to write, two levels deep, and each folder before what it holds."""
    yield path
    yield from path.glob(f"{STORE_FILE}*")
    for inner in path.iterdir():
        # JUJU's are plain words, unlike a volume's `lost+found` or the owner's `.git`.
        if inner.name.isalpha() and inner.is_dir():
            yield inner
            yield from inner.iterdir()


def _access_fault(path: Path, top: Path) -> Result | None:
    try:
        found, whole = path.lstat(), shlex.quote(str(top))
    except FileNotFoundError:  # A live server has removed it since.
        return None
    needed = stat.S_IRWXU if stat.S_ISDIR(found.st_mode) else stat.S_IRUSR | stat.S_IWUSR
    if found.st_uid != os.geteuid():
        mend = f"Run JUJU as that user, or: sudo chown -R {os.geteuid()} {whole}"
        return Result(Health.FAULT, f"{path} belongs to another user.", mend)
    if found.st_mode & needed != needed:
        detail = f"{path} has mode {stat.S_IMODE(found.st_mode):o}, which shuts you out."
        return Result(Health.FAULT, detail, f"Run: chmod -R u+rwX {whole}")
    return None
