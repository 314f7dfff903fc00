import os

import pytest

from jujucore.fs.git.config_file import ConfigFile
from jujucore.policy.git_settings import guarded_changes

OLD = b'[core]\n\tbare = false\n[remote "origin"]\n\turl = ../a # Mine.\n'


def guarded(added):
    old, new = ConfigFile(OLD), ConfigFile(OLD + added)
    assert new.is_valid
    keys = guarded_changes(old, new, list, lambda _: False)
    assert not keys or new.with_settings_of(old, keys).values == old.values
    return list(map(str, keys))


@pytest.mark.parametrize(
    ("added", "key"),
    [
        (b"[CORE] fsMonitor = x", "core.fsmonitor"),
        (b"[a][core]\r\nhooksPath=x\r\n", "core.hookspath"),
        (b"[core]\nworktree = /", "core.worktree"),
        (b"url = ../b", "remote.origin.url"),
        (b"[remote.origin]\npushurl = ../b", "remote.origin.pushurl"),
        (b'[remote "new"]\nurl = ext::sh', "remote.new.url"),
        (b'[remote "new"]\nuploadpack = x', "remote.new.uploadpack"),
        (b'[url "a"]\ninsteadOf = b', "url.a.insteadof"),
        (b'[branch "a"]\nremote = https://example.com', "branch.a.remote"),
        (b'[includeIf "gitdir:/"]\npath = x', "includeif.gitdir:/.path"),
        (b'[filter "a"]\nclean = x', "filter.a.clean"),
        (b'[diff "a"]\ntextconv = x', "diff.a.textconv"),
        (b'[alias]\na = "!x"', "alias.a"),
        (b'[submodule "a"]\nupdate = "\\\n!x"', "submodule.a.update"),
        (b'[lfs "customtransfer.a"]\nargs = x', "lfs.customtransfer.a.args"),
    ],
)
def test_a_setting_that_names_a_program_or_redirects_is_guarded(added, key):
    assert guarded(added) == [key]


def test_what_everyday_git_writes_is_not():
    added = b'[branch "a/b"]\nremote = origin\nmerge = refs/heads/a\n[user]\nname = Me\n'
    added += b'[remote "new"]\nurl = git@example.com:a\n[submodule "s"]\nurl = ../s\nactive\n'
    assert guarded(added + b"[core]\nsparseCheckout = true\n[pull]\nrebase = true") == []


def test_a_file_is_read_as_git_reads_it(project):
    raw = (
        '\ufeff[a] b = "x ; y" # c \\\n[C "D\\"e"]f\r\ng = one\\\n[core] two\n'
        '; [no]\n[h.I]j=\\t"\\\\"\n[k][l]m = é\n'
    ).encode()
    project.write({"config": raw})
    listed = os.fsdecode(project.git("config", "--file", "config", "--list", "-z"))
    pairs = [(each + "\ntrue").split("\n")[:2] for each in listed.split("\0")[:-1]]
    assert [[str(each.key), each.value] for each in ConfigFile(raw).entries] == pairs
    assert not any(ConfigFile(bad).is_valid for bad in (b'[a]b="', b'[core "x\0"]a=b', b"[a"))
