"""The settings of package managers and of git, which a command sees without their tokens.

A token is a value that is secret by its name or has a provider's form, or a login in an address.
Git also gets the files that its settings include, and the owner's hooks and ignore file.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Final

import attrs

from jujucore.config import machine
from jujucore.fs.by_path import read_plain
from jujucore.ids import digest_of
from jujucore.process.sandbox import places
from jujucore.process.sandbox.confinement import ConfinementBuilder, Permission
from jujucore.process.sandbox.symlinks import Resolved, is_within, resolve
from jujucore.process.sandbox.view.visibility import Visibility
from jujucore.secrets import spans_of
from jujucore.secrets.values import as_utf8, logins_in

# The address stays whole, or the program would fall back on the public registry.
_USER_IN_ADDRESS: Final = re.compile(rb"""(?<=://)(?<!ssh://)[^\s/"'<>]+@""")
_ADDRESS: Final = re.compile(rb"""https?://[^\s"'<>]+""")
# Git, Bundler, Maven and NuGet keep credentials under names that do not say so.
_CREDENTIALS: Final = re.compile(
    rb"^[ \t]*(?:extraheader[ \t]*=|BUNDLE_\w+__(?:COM|DEV|IO|NET|ORG):).*\n?"
    rb"|<httpHeaders>(?s:.*?)</httpHeaders>"
    rb"|<(packageSourceCredentials|apikeys|clientCertificates)\s*>(?s:.*?)</\1\s*>"
    rb"|<add\s[^>]*?http_proxy\.password[^>]*>",
    re.IGNORECASE | re.MULTILINE,
)
_KEY_ID: Final = re.compile(rb"^[ \t]*signingkey[ \t]*=.*", re.IGNORECASE | re.MULTILINE)
# Yarn fails, and pnpm drops the whole file, if it names a variable that is not set.
_TOKEN_VARIABLE: Final = re.compile(
    rb"""((?:auth\w*|password)["']?[ \t]*[=: ][ \t]*["']?)\$\{(\w+)\}""", re.IGNORECASE
)

_LARGEST_FILE: Final = 1024 * 1024
# As deep as git goes.
_DEEPEST_INCLUDE: Final = 10
_NEEDED_FILE: Final = re.compile(
    rb"""(?:cafile|cafilepath|cainfo|\bcert|ssl_verify|constraint|find-links)["']?"""
    rb"""[ \t]*[=:][ \t]*["']?(~?/[^\r\n"']*)""",
    re.IGNORECASE,
)
_GIT_LINE: Final = re.compile(
    r"^[ \t]*(?:\[(?P<section>[\w.-]+)[^\n]*?\][ \t]*)?"
    r'(?:(?P<key>[\w-]+)[ \t]*=[ \t]*(?P<value>"[^"\n]*"|[^#;\r\n]*))?',
    re.MULTILINE,
)
# fmt: off
_FILES_FOR_GIT: Final = frozenset({
    "allowedsignersfile", "attributesfile", "excludesfile", "hookspath", "ignorerevsfile",
    "sslcainfo", "sslcapath", "template", "templatedir",
})
_HOOKS: Final = (
    "pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit",
    "post-merge", "post-checkout", "pre-rebase", "post-rewrite", "pre-push",
)
# fmt: on


def without_tokens(raw: bytes, variables: Collection[str] = ()) -> bytes:
    """A token's setting is left empty, unless it only names one of the job's `variables`."""
    original = as_utf8(raw)[0]
    text = _CREDENTIALS.sub(b"", _USER_IN_ADDRESS.sub(b"", original))
    text = _TOKEN_VARIABLE.sub(lambda m: m[0] if m[2].decode() in variables else m[1], text)
    kept, at = [], 0
    for start, end in spans_of(text, set(logins_in(_as_assignments(text)))):
        kept.append(text[at:start])
        at = end
    text = b"".join([*kept, text[at:]])
    return raw if original and text == original else text


def _as_assignments(text: bytes) -> bytes:
    """Yarn 1 writes no `=`, and an address in a list has no name."""
    addresses = (b"url=" + address for address in _ADDRESS.findall(text))
    return b"\n".join([_KEY_ID.sub(b"", text).replace(b'" "', b'"="'), *addresses])


@attrs.frozen
class SettingsFiles:
    """Adds settings files to a table. One with a token is replaced by a copy in `folder`."""

    _table: ConfinementBuilder
    _visibility: Visibility
    _environment: Mapping[str, str]
    _folder: Path
    _can_mount: bool
    #: What the owner has named in `sandboxReadable` or `sandboxWritable` is seen as it is.
    _opened: Collection[str]

    def add_package_managers(self, names: Iterable[str]) -> None:
        for name in names:
            (typed,) = places.expanded([name], self._environment)
            if file := self._owners_file(typed):
                raw = _read(file.real)
                self._show(os.fsdecode(path).strip() for path in _NEEDED_FILE.findall(raw))
                copy = self._replace(file.real, raw)
                if copy and not self._can_mount and (variable := places.SETTINGS[name]):
                    self._table.variables[variable] = copy

    def add_git(self) -> None:
        files, ignore_file = machine.git_user_files()
        self._show([str(ignore_file), str(ignore_file.with_name("attributes"))])
        for variable, typed in (
            ("GIT_CONFIG_SYSTEM", ["/etc/gitconfig"]),
            ("GIT_CONFIG_GLOBAL", [str(path) for path in files]),
        ):
            if (read := [self._add_git_file(path, _DEEPEST_INCLUDE) for path in typed]) != typed:
                includes = "".join(f"[include]\npath = {_quoted(path)}\n" for path in read)
                self._table.variables[variable] = self._copy(variable, os.fsencode(includes))

    def add_repository(self, git_folder: str) -> None:
        """A command may have written this one's settings, so they lead to nothing but hooks."""
        folders = [f"{git_folder}/hooks"]
        for found in _GIT_LINE.finditer(os.fsdecode(_read(f"{git_folder}/config"))):
            if (found["key"] or "").lower() == "hookspath":
                folders.append(_git_path(found, os.path.dirname(git_folder)))
        # Git passes over a hook that it cannot see, and the commit would go unchecked.
        for hook in filter(
            None, (resolve(f"{each}/{name}") for each in folders for name in _HOOKS)
        ):
            is_hook = os.path.basename(hook.real).startswith(_HOOKS) and os.path.isfile(hook.real)
            if is_hook and os.access(hook.real, os.X_OK) and self._visibility.may_show(hook.real):
                self._table.show([hook])

    def replace_in_place(self, real: str) -> bool:
        """Mount a copy without tokens over a file, and return whether the sandbox can do that."""
        if self._can_mount and self._table.at(real) is not Permission.NONE:
            self._replace(real, _read(real))
        return self._can_mount

    def replace_or_hide(self, real: str) -> None:
        """Take the tokens out of a file that is seen, or hide it where the sandbox cannot."""
        self._replace(real, _read(real))

    def stand_in(self, real: str, content: bytes) -> None:
        """Show this content in the place of a hidden file, where the sandbox can."""
        if self._can_mount and self._table.at(os.path.dirname(real)) is not Permission.NONE:
            self._table.give(Permission.READ, [real])
            self._table.copies[real] = self._copy("stand-in", content)

    def _add_git_file(self, typed: str, depth: int) -> str:
        """Show one of git's settings files, and return the path by which git is to read it."""
        file = self._owners_file(typed)
        if file is None or not depth:
            return typed
        raw, section, has_moved_include = _read(file.real), "", False

        def visit(found: re.Match[str]) -> str:
            nonlocal section, has_moved_include
            section, key = (found["section"] or section).lower(), (found["key"] or "").lower()
            path = _git_path(found, os.path.dirname(typed))
            if key in _FILES_FOR_GIT:
                self._show([path])
            if key != "path" or section not in ("include", "includeif"):
                return found[0]
            read = self._add_git_file(path, depth - 1)
            has_moved_include |= read != path
            return found.string[found.start() : found.start("value")] + _quoted(read)

        rewritten = os.fsencode(_GIT_LINE.sub(visit, os.fsdecode(raw)))
        is_replaced = self._replace(file.real, raw)
        if self._can_mount or not (is_replaced or has_moved_include):
            return typed
        return self._copy(f"{file.real} with its includes", self._cleaned(rewritten))

    def _owners_file(self, typed: str) -> Resolved | None:
        """Show the file. It is given back only if no command can have written it."""
        file = self._visibility.resolve_trusted(typed)
        if file is None or is_within(file.real, *self._visibility.forbidden):
            return None
        if not os.path.isfile(file.real):
            return None
        self._table.show([file])
        return None if is_within(file.real, *self._visibility.writable) else file

    def _show(self, named: Iterable[str]) -> None:
        resolved = filter(None, map(self._visibility.resolve_trusted, named))
        self._table.show(place for place in resolved if self._visibility.may_show(place.real))

    def _replace(self, real: str, raw: bytes) -> str | None:
        """If the file holds a token, put a copy in its place, and give the copy's path."""
        cleaned = self._cleaned(raw)
        # A file that was too large to read may hold anything.
        is_clean = cleaned == raw and len(raw) == os.path.getsize(real)
        if is_clean or real in self._opened:
            return None
        copy = self._copy(real, cleaned)
        self._table.without_tokens.append(real)
        if self._can_mount:
            self._table.copies[real] = copy
        else:
            self._table.give(Permission.NONE, [real])
        return copy

    def _cleaned(self, raw: bytes) -> bytes:
        return _without_tokens(raw, frozenset(self._environment))

    def _copy(self, key: str, content: bytes) -> str:
        path = self._folder / digest_of([key, os.fsdecode(content)])[-32:]
        if not path.exists():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            # Unlike a rename, this leaves alone a copy that another job is about to mount.
            with suppress(FileExistsError):
                os.link(file.name, path)
            os.unlink(file.name)
        if not self._can_mount:
            self._table.give(Permission.READ, [path])
        return str(path)


_without_tokens = lru_cache(maxsize=64)(without_tokens)


def _read(path: str) -> bytes:
    return read_plain(Path(path), _LARGEST_FILE)


def _git_path(found: re.Match[str], folder: str) -> str:
    return os.path.join(folder, machine.with_home((found["value"] or "").strip().strip('"')))


def _quoted(path: str) -> str:
    return '"{}"'.format(path.replace("\\", "\\\\").replace('"', '\\"'))
