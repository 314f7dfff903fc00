"""Which files are secret: some by their name alone, and some by their name and what they hold."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Final

from jujucore.fs import paths
from jujucore.fs.by_path import read_plain
from jujucore.fs.globs import Glob
from jujucore.secrets.patterns import private_key_lines
from jujucore.secrets.values import LARGEST_FILE, Labelled, as_utf8, values_in

_SSH_KEY: Final = "id_{rsa,dsa,ecdsa,ed25519}"
_DATA: Final = "{json,toml,yaml,yml,ini,cfg,conf,properties,xml,txt,csv}"
# fmt: off
ALWAYS: Final = (
    ".env", ".env[-_.]*", ".env~", "#.env#", ".dev.vars", ".dev.vars.*", "*.tfstate", "*.tfstate.*",
    _SSH_KEY, f"{_SSH_KEY}[-_]*", f"{_SSH_KEY}.{{bak,old,orig,txt}}", "ssh_host_*_key",
    "*.{p8,p12,pfx,ppk,jks,keystore,kdbx,keytab}",
    ".ssh", ".aws", ".azure", ".gnupg", ".kube",
    ".netrc", "_netrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".s3cfg", ".boto",
    ".git-credentials", ".vault-token", ".vault{_,-}pass*",
    "**/.docker/config.json", "**/.cargo/credentials{,.toml}", "**/.config/{gcloud,gh}",
    "**/.streamlit/secrets.toml",
)
#: Projects also commit files with these names, which then hold nothing secret.
IF_IGNORED_OR_HOLDING: Final = (
    "*.env", "*.env.{local,bak,backup,old,orig}", "env.{local,bak,backup,old,orig}", ".envrc",
    ".envrc.*", ".flaskenv", "*.tfvars", "*.tfvars.json",
    "{,.}{secret,secrets,credentials}", f"{{,.,*[-_.]}}{{secret,secrets,credentials}}.{_DATA}",
    f"{{secrets,credentials}}[-_.]*.{_DATA}", "client_secret*.json", "token.json", "auth.json",
    "*service{,-,_}account*.json", "*-adminsdk-*.json", "local.settings.json",
    "{key,keystore,signing}.properties", "kubeconfig", "*.kubeconfig", "kubeconfig.{yaml,yml}",
    "*.{secret,token,ovpn}", ".sentryclirc", "rclone.conf", ".dockercfg",
    "{,.}{token,password,api{,-,_}key}.txt", ".api{,-,_}key", "{,.}creds.{json,toml,yaml,yml,txt}",
    "env.{dev,development,prod,production,staging}", "*.env.txt", ".terraformrc", "terraform.rc",
    "*.tfrc.json", ".authinfo", "secrets.xcconfig",
)
#: A committed file with one of these names is a script or data, unless it holds a private key.
IF_IGNORED: Final = (
    "{,.}{secret,secrets,credentials,env,setenv}.{sh,fish,ps1}", "{,*[-_]}{key,keys}.{json,txt}",
    "cookies.txt", ".envs",
)
IF_HOLDING: Final = (".npmrc", ".yarnrc", ".yarnrc.yml", "pip.conf", "nuget.config", "*.{crt,cer}")
UNLESS_PUBLIC: Final = ("*.{pem,key}",)
NEVER: Final = (
    "{*[-_.],.,}{example,sample,template,dist}.{env,tfvars}",
    "{.env,.envrc,.dev.vars}{,[-_.]*}[-_.]{example,sample,template,dist}",
    f"*[-_.]{{example,sample,template,schema}}.{_DATA}", ".env.d.ts",
    f"{_SSH_KEY}[-_]*.{{pub,c,go,h,js,md,py,rb,rs,sh,ts}}",
)
# fmt: on

_ALWAYS_NAME: Final = Glob(*(glob for glob in ALWAYS if "/" not in glob))
_ALWAYS_PATH: Final = Glob(*(glob for glob in ALWAYS if "/" in glob))
_IF_IGNORED: Final = Glob(*IF_IGNORED_OR_HOLDING, *IF_IGNORED)
_ONLY_IF_IGNORED: Final = Glob(*IF_IGNORED)
_UNLESS_PUBLIC: Final = Glob(*UNLESS_PUBLIC)
_DOUBTFUL: Final = Glob(*IF_IGNORED_OR_HOLDING, *IF_IGNORED, *IF_HOLDING, *UNLESS_PUBLIC)
_NEVER: Final = Glob(*NEVER)

_BLOCK: Final = re.compile(rb"-----BEGIN ([A-Z0-9 ]+)-----")
_PUBLIC_BLOCK: Final = re.compile(rb".*(?:CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL|PKCS7).*")
# What a translation or a schema says of a password is prose, and is no password.
_PROSE: Final = re.compile(rb".*[\s\x80-\xff].*|[A-Z][a-z]+\W?")


@lru_cache(maxsize=16_384)
def is_doubtful(name: str) -> bool:
    """Whether it takes more than this name to tell if a file is secret."""
    name = paths.folded(name)
    return _DOUBTFUL.matches(name) and not _NEVER.matches(name)


def is_template(path: str) -> bool:
    """Whether the name is that of a file which only shows what a secret one looks like."""
    return _NEVER.matches(paths.folded(paths.split(path)[1]))


def marks_its_entries(folder: str) -> bool:
    """Whether what git ignores in this folder is secret, as with `secrets/*` in .gitignore."""
    return folder.rpartition("/")[2].lower() in ("secrets", ".secrets")


def holds_a_secret(name: str, raw: bytes) -> bool:
    """Whether a file with a doubtful name is secret when it has this content."""
    text = as_utf8(raw)[0]
    if any(private_key_lines(text)):
        return True
    if _UNLESS_PUBLIC.matches(paths.folded(name)):
        blocks = _BLOCK.findall(text)
        return bool(raw.strip()) and not (blocks and all(map(_PUBLIC_BLOCK.fullmatch, blocks)))
    if _ONLY_IF_IGNORED.matches(paths.folded(name)):
        return False
    values = (v[slice(*v.span)] if isinstance(v, Labelled) else v for v in values_in(text))
    return not all(map(_PROSE.fullmatch, values))


class SecretNames:
    """The built-in rules for one folder, less what the owner has declared not to be secret."""

    def __init__(
        self,
        root: Path | None = None,
        not_secret_globs: Iterable[str] = (),
        is_ignored: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self._root = root
        self._is_ignored = is_ignored
        self._declared = [Glob(paths.folded_path(g), any_depth=True) for g in not_secret_globs]
        self._verdicts: dict[str, tuple[int, bool]] = {}

    def is_secret(self, path: str, folded: str) -> bool:
        """Whether an entry is secret, given that its folder is not."""
        folder, _, name = folded.rpartition("/")
        if _ALWAYS_NAME.matches(name) or ("/." in f"/{folded}" and _ALWAYS_PATH.matches(folded)):
            return not (_NEVER.matches(name) or self.is_declared_public(path))
        is_marked = marks_its_entries(folder)
        if not (is_marked or is_doubtful(name)) or self.is_declared_public(path):
            return False
        if is_doubtful(name) and self._holds_a_secret(path):
            return True
        return (is_marked or _IF_IGNORED.matches(name)) and self._is_ignored(path)

    def would_be_secret(self, path: str, content: bytes) -> bool:
        """Whether this content makes a secret file of one whose name leaves that open."""
        name = paths.split(path)[1]
        if not is_doubtful(name) or self.is_declared_public(path):
            return False
        return holds_a_secret(name, content)

    def is_declared_public(self, path: str) -> bool:
        if not self._declared:
            return False
        folded = paths.folded_path(path)
        holders = [folded, *paths.parents(folded)][:-1]
        return any(glob.matches(each) for glob in self._declared for each in holders)

    def _holds_a_secret(self, path: str) -> bool:
        if self._root is None:
            return False
        try:
            stat = os.stat(self._root / path)
        except (OSError, ValueError):
            return False
        if stat.st_size > LARGEST_FILE:
            return True
        raw = read_plain(self._root / path, LARGEST_FILE)
        mark = hash(raw)
        if (known := self._verdicts.get(path)) is None or known[0] != mark:
            known = self._verdicts[path] = mark, holds_a_secret(paths.split(path)[1], raw)
        return known[1]
