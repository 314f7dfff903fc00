"""Seatbelt cannot be run here, so its profile is held against a model of how rules are chosen."""

import re
from pathlib import Path

from jujucore.process.sandbox import Confinement, Permission, seatbelt


def allows(argv, operation, path):
    """The last rule that names the operation decides, or else the last with a wildcard for it."""
    places = dict(word[2:].split("=", 1) for word in argv if word.startswith("-D"))
    named, wild = [], []
    for verdict, operations, filters in re.findall(r"^\((allow|deny) ([^()]+)(.*)", argv[2], re.M):
        trees = [places[name] for name in re.findall(r'subpath \(param "(\w+)"', filters)]
        if filters == ")" or any(map(path.is_relative_to, trees)):
            words = operations.split()
            named += [verdict] if operation in words else []
            if any(word[-1] == "*" and operation.startswith(word[:-1]) for word in words):
                wild.append(verdict)
    return (named or wild or ["allow"])[-1] == "allow"


def test_the_profile_decides_as_the_table_does():
    table = {
        "/": Permission.NONE,
        "/usr": Permission.READ,
        "/home/me/project": Permission.WRITE,
        "/home/me/project/.git/hooks": Permission.READ,
        "/home/me/project/hidden": Permission.NONE,
        "/home/me/state": Permission.NONE,
    }
    temp = "/home/me/state/temp"
    confinement = Confinement(
        {Path(path): level for path, level in table.items()}, Path(temp), False
    )
    argv = seatbelt.argv(confinement)

    caches = dict.fromkeys(seatbelt.variables(confinement).values(), Permission.WRITE)
    for folder, level in {**table, temp: Permission.WRITE, **caches}.items():
        may = [
            allows(argv, each, Path(folder, "a")) for each in ("file-read-data", "file-write-data")
        ]
        assert may == [level is not Permission.NONE, level is Permission.WRITE], folder
