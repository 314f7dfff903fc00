"""What the benchmarks measure on and against. It is fetched once, into `.bench`."""

import io
import shutil
import subprocess
import sys
import tarfile

from tests.support import REPOSITORY

FOLDER = REPOSITORY / ".bench"
DJANGO = "django-5.2.20"
RELEASE = "dfd7ec0"


def django(target):
    """Unpack the sdist at `target`, and commit it to git."""
    archive = FOLDER / f"{DJANGO}.tar.gz"
    if not archive.exists():
        _pip("download", "--no-deps", "--no-binary", "django", "-d", FOLDER, "django==5.2.20")
    with tarfile.open(archive) as packed:
        packed.extractall(target.parent, filter="data")
    shutil.rmtree(target, ignore_errors=True)
    (target.parent / DJANGO).rename(target)
    commit_all(target)


def commit_all(root):
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=root, check=True, capture_output=True)


def last_release():
    """The folder with its packages, from this repository's history."""
    if not (folder := FOLDER / RELEASE).exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=REPOSITORY)
        with tarfile.open(fileobj=io.BytesIO(archive)) as packed:
            packed.extractall(folder, filter="data")
    return folder / "src"


def coding_tools():
    if not (program := FOLDER / "venv/bin/coding-tools-mcp").exists():
        subprocess.run([sys.executable, "-m", "venv", FOLDER / "venv"], check=True)
        _pip("install", "coding-tools-mcp==0.5.0", python=FOLDER / "venv/bin/python")
    return program


def from_npm(package):
    """Its folder."""
    name = package.rpartition("@")[0]
    if not (folder := FOLDER / "node_modules" / name).exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", FOLDER, package], check=True)
    return folder


def _pip(*arguments, python=sys.executable):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True, capture_output=True)
