"""The programs and libraries that JUJU works with. Each is really run."""

import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from jujucore.code.servers.registry import spec_for
from jujucore.config import Feature, SandboxMode, Settings, machine
from jujucore.errors import ErrorCode, JujuError
from jujucore.git.program import find_git
from jujucore.messages import clipped
from jujucore.process import child
from jujucore.process.sandbox import Backend
from jujucore.setup.features import try_out
from jujucore.setup.findings import Health, Result
from jujucore.workspace import Workspace

_TRIAL: Final = "echo > inside; echo > ../outside; cat ../state/trial > seen; true"
# What bubblewrap says when it may make a user namespace, but do nothing in it.
_APPARMOR_SIGNS: Final = ("uid map: Permission denied", "RTM_NEWADDR: Operation not permitted")
_SECONDS: Final = 20


def sandbox(settings: Settings) -> Iterator[Result]:
    """Run a command that tries to get out of a scratch project."""
    with tempfile.TemporaryDirectory(prefix="juju-doctor-") as name:
        (root := Path(name, "project")).mkdir()
        with Workspace.open(root, config_dir=Path(name, "state"), settings=settings) as ws:
            Path(name, "state", "trial").write_text("private")
            job = ws.jobs.run(_TRIAL, timeout_ms=_SECONDS * 1000)
            cause, get_sandbox = _way_to_bubblewrap(ws.jobs.sandbox.broken_bubblewrap)
        has_run = job.succeeded and (root / "inside").exists()
        has_left = has_run and (Path(name, "outside").exists() or (root / "seen").read_text())
    if not has_run:
        said = clipped(" ".join([job.stderr.strip(), *job.warnings]), 300)
        mend = "Check `sandboxWritable`, `sandboxHidden` and `jobPath` with `juju config`."
        yield Result(Health.FAULT, f"A trial command did not run under {job.sandbox}. {said}", mend)
    elif settings.sandbox == SandboxMode.OFF:
        detail = "The sandbox is off: commands have all of your rights."
        yield Result(Health.WARNING, detail, "Run: juju config unset sandbox")
    elif job.sandbox == Backend.NONE:
        detail = f"No sandbox works: commands have all of your rights.{cause}"
        yield Result(Health.WARNING, detail, get_sandbox)
    elif has_left:
        detail = f"A trial command got out of its workspace under {job.sandbox}."
        yield Result(Health.FAULT, detail, "Narrow `sandboxWritable` and `sandboxReadable`.")
    elif job.sandbox == Backend.LANDLOCK:
        detail = f"Only landlock works, which protects nothing inside the workspace.{cause}"
        yield Result(Health.WARNING, detail, get_sandbox)
    else:
        yield Result(Health.OK, f"{job.sandbox} kept a trial command in its workspace")


def _way_to_bubblewrap(broken: tuple[str, str] | None) -> tuple[str, str]:
    """What is wrong with the bubblewrap that is installed, if one is, and the mend."""
    if broken is None:
        return "", "Install bubblewrap, as with `sudo apt install bubblewrap`."
    program, complaint = broken
    cause = f" {program} is installed, but fails: {clipped(complaint, 200)}"
    if not any(sign in complaint for sign in _APPARMOR_SIGNS):
        return cause, "Allow user namespaces, in the kernel's settings or the container's."
    real, file = machine.real_path(program), "/etc/apparmor.d/bwrap"
    profile = f'abi <abi/4.0>, profile bwrap "{real}" flags=(unconfined) {{ userns, }}'
    command = f"echo {shlex.quote(profile)} | sudo tee {file} && sudo apparmor_parser -r {file}"
    return cause, f"AppArmor blocks it until it has a profile, as on Ubuntu 24.04. Run: {command}"


def git(here: Path, settings: Settings, ws: Workspace | None) -> Iterator[Result]:
    try:
        version = _version([find_git(here, settings)])
    except JujuError as error:
        yield Result.of(error, Health.WARNING)
        return
    try:
        branch = ws and ws.git.status().branch
    except JujuError as error:
        if error.code is not ErrorCode.NOT_FOUND:
            raise
        branch = None
    yield Result(Health.OK, f"{version}, on {branch}" if branch else version)


def languages(
    here: Path, settings: Settings, state: Path, ws: Workspace | None
) -> Iterator[Result]:
    is_node_project = ws and any(map(ws.fs.peek, ("package.json", "tsconfig.json")))
    wanted = [
        ("Python", ".py", Health.FAULT),
        ("TypeScript", ".ts", Health.WARNING if is_node_project else Health.OFF),
        *(
            (name, each.endings[0], Health.FAULT)
            for name, each in settings.language_servers.items()
        ),
    ]
    for name, ending, if_missing in wanted:
        try:
            spec = spec_for(f"a{ending}", here, state, settings)
            # Another's program may do anything when it is run, so that waits for the sandbox.
            found = _version(spec.argv[:1]) if spec.is_built_in else spec.argv[0]
            yield Result(Health.OK, f"{name}: {found}")
        except JujuError as error:
            yield Result.of(error, if_missing)


def features(settings: Settings, state: Path) -> Iterator[Result]:
    for feature in dict.fromkeys(settings.features):
        try:
            found = try_out(feature, settings, state)
            yield Result(Health.OK, f"{feature}: {found}" if found else feature)
        except JujuError as error:
            yield Result.of(error, about=feature)
    if off := [feature for feature in Feature if feature not in settings.features]:
        yield Result(Health.OFF, ", ".join(off), "`juju setup NAME` enables one.")


def _version(program: Sequence[str]) -> str:
    try:
        done = child.run([*program, "--version"], _SECONDS)
        if not done.exit_code:
            return done.stdout.decode(errors="replace").strip()
        cause = f"it ended with status {done.exit_code}. {done.stderr.decode(errors='replace')}"
    except (OSError, child.TimedOut) as error:
        cause = str(error)
    message = f"{program[0]} does not run: {cause.strip()}"
    raise JujuError(ErrorCode.NOT_SUPPORTED, message, recovery="Install it again.")
