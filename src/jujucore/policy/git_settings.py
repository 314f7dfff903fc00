"""Which of git's settings name a program or redirect a remote, so that only the owner sets them."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Final

from jujucore.fs.git.config_file import ConfigFile, Key

# fmt: off
#: In these sections every setting is guarded but the ones listed.
_ONLY_HARMLESS: Final[Mapping[str, Collection[str]]] = {
    "core": {
        "abbrev", "autocrlf", "bare", "bigfilethreshold", "checkstat", "commentchar", "commitgraph",
        "compression", "eol", "filemode", "fscache", "ignorecase", "logallrefupdates", "longpaths",
        "multipackindex", "precomposeunicode", "preloadindex", "quotepath",
        "repositoryformatversion", "safecrlf", "sparsecheckout", "sparsecheckoutcone", "splitindex",
        "symlinks", "trustctime", "untrackedcache", "whitespace",
    },
    "remote": {
        "fetch", "followremotehead", "gh-resolved", "partialclonefilter", "promisor", "prune",
        "prunetags", "skipdefaultupdate", "skipfetchall", "tagopt",
    },
    "gpg": {"format"},
    "http": {"postbuffer", "version"},
    "lfs": {"access", "locksverify", "repositoryformatversion"},
    **dict.fromkeys((
        "alias", "browser", "credential", "difftool", "filter", "guitool", "hook", "imap",
        "include", "includeif", "instaweb", "man", "mergetool", "pager", "protocol", "sendemail",
        "ssh", "svn-remote", "trace2", "uploadpack", "url",
    ), frozenset[str]()),
}
# fmt: on
# In the other sections, git's own and those of other programs, the name tells.
_GUARDED_NAME: Final = re.compile(
    r"(?:askpass|browser|cmd|command|dir|directory|driver|editor|exec|external|filter|helper|hook"
    r"|hooks|octopus|pager|path|program|proxy|script|shell|template|textconv|tool|twohead|uri|url"
    r"|viewer)\Z"
)
_NAME: Final = re.compile(r"\w[\w.-]*|\.")
_ADDRESSES: Final = ("url", "pushurl")
# `helper::address` and an unknown scheme both start a program of that name.
_NAMES_A_HELPER: Final = re.compile(r"-|[\w+.-]*::|(?!(?:https?|ssh|git|file)://)[\w+.-]+://")


def guarded_changes(
    old: ConfigFile,
    new: ConfigFile,
    earlier: Callable[[], Collection[ConfigFile]],
    is_own_folder: Callable[[str], bool],
) -> list[Key]:
    """The settings that differ, and that a command may not set, change or remove.

    A remote may be added and removed, unless one of the file's `earlier` versions had another
    address under its name. `is_own_folder` judges a working tree, which a submodule names.
    """
    had, has = ({key[:2] for key in each.values if key.name in _ADDRESSES} for each in (old, new))

    def is_harmless(key: Key) -> bool:
        values = new.values.get(key, [])
        if key.section in ("remote", "submodule") and key.subsection is not None:
            if key[:2] in had and key[:2] not in has and not values:
                return True
            if key[:2] not in had and key.name in _ADDRESSES:
                was_other = any(each.values.get(key, values) != values for each in earlier())
                return not (was_other or any(map(_NAMES_A_HELPER.match, values)))
        match key:
            case ("core", None, "worktree"):
                return all(map(is_own_folder, values))
            case ("submodule", _, "update"):
                return not any(value.startswith("!") for value in values)
            case ("alias", None, _) | ("branch", _, "remote"):
                return all(map(_NAME.fullmatch, values))
            case ("branch", _, "pushremote"):
                # Renaming or deleting a branch takes its settings along.
                known = (v for k, v in old.values.items() if k.name == key.name)
                return not values or values in known
            case ("branch", _, "mergeoptions"):
                return not any(re.search(r"(?:^|\s)(?:-\w*s|--str)", value) for value in values)
        if (harmless := _ONLY_HARMLESS.get(key.section)) is not None:
            return key.name in harmless
        return not _GUARDED_NAME.search(key.name)

    return [key for key in old.differences(new) if not is_harmless(key)]
