"""The macOS sandbox.

Of the rules for an operation that match, the last one decides. A rule that names the operation
beats a wildcard wherever it stands, so what is denied by name is allowed again by name.
"""

from pathlib import Path
from typing import Final

from jujucore.process.sandbox.confinement import Confinement, Permission

PROGRAM: Final = "/usr/bin/sandbox-exec"

_START: Final = """\
(version 1)
(allow default)
(deny file-write*)
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny mach-lookup (global-name "com.apple.coreservices.launchservicesd"))
(deny network-outbound (remote unix-socket))"""
# The loader lists the top folder before any program starts.
_END: Final = """\
(allow file-read-data (literal "/") (subpath "/dev"))
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))"""
_NETWORK: Final = {
    True: '(allow network-outbound (literal "/private/var/run/mDNSResponder"))',
    False: "(deny network* (local ip) (remote ip))",
}
_RULES: Final = {
    # A hidden folder may lie on the way to one that is not, so what it is stays known.
    Permission.NONE: "(deny file-read-data file-read-xattr file-write* network-outbound"
    " (subpath {0}))",
    Permission.READ: "(allow file-read-data file-read-xattr (subpath {0}))\n"
    "(deny file-write* (subpath {0}))",
    Permission.WRITE: "(allow file-read-data file-read-xattr file-write* network-outbound"
    " (subpath {0}))\n"
    "(deny file-write-unlink (literal {0}))",
}


def argv(confinement: Confinement) -> list[str]:
    """Return what goes before the command. Paths are parameters, so none can pass for a rule."""
    table: list[tuple[Path, Permission]] = [
        *confinement.access.items(),
        (confinement.temp, Permission.WRITE),
    ]
    rules = [_RULES[level].format(f'(param "P{n}")') for n, (_, level) in enumerate(table)]
    profile = "\n".join([_START, *rules, _END, _NETWORK[confinement.network]])
    return [PROGRAM, "-p", profile, *(f"-DP{n}={path}" for n, (path, _) in enumerate(table)), "--"]


def variables(confinement: Confinement) -> dict[str, str]:
    """Apple's git, make, python3 and clang keep caches under /var/folders, whatever TMPDIR says.

    The owner's own programs trust those caches, so a command gets others.
    """
    temp = confinement.temp
    return {"xcrun_db": f"{temp}/xcrun_db", "CLANG_MODULE_CACHE_PATH": f"{temp}/clang-modules"}
