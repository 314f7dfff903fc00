"""A program that was written against a release keeps working."""

import json
from copy import deepcopy

import attrs
import pytest

from jujucore import Profile, Trust
from tests.compatibility import surface
from tests.compatibility.surface import PINNED, breaks, current

RELEASED = json.loads(PINNED.read_text())


def test_nothing_that_was_released_is_gone_or_narrower_and_all_that_is_new_is_pinned():
    now = current()
    assert list(breaks(RELEASED, now)) == []
    assert [name for name in now if now[name] != RELEASED.get(name)] == [], "run `make pin`"


@pytest.mark.parametrize(
    ("name", "argument", "change", "said"),
    [
        ("tool edit_file", "expectedCount", None, "is gone"),
        ("tool edit_file", "expectedCount", {"required": True}, "is now required"),
        ("tool edit_file", "expectedCount", {"low": 2}, "higher minimum"),
        ("tool edit_file", "expectedCount", {"high": 9}, "lower maximum"),
        ("tool edit_file", "expectedCount", {"default": 2}, "another default"),
        ("tool edit_file", "reason", {"required": True}, "is new and required"),
        ("tool preview_changes", "operations[move].why", {"required": True}, "new and required"),
        ("juju start", "--trust", {"accepts": ["edit", "trusted"]}, "no longer accepts inspect"),
        ("python ws.files.read", "start_line", {"position": 2}, "has moved"),
        ("file config.toml", "limits.readPaths", {"default": 1}, "another default"),
        ("file config.toml", "limits.readPaths", {"default": 10**6}, None),
        ("tool edit_file", "reason", {"accepts": ["string"]}, None),
        ("tool edit_file", "find", {"required": False, "default": "x"}, None),
    ],
)
def test_a_narrowing_is_noticed_and_a_widening_is_not(name, argument, change, said):
    changed = deepcopy(RELEASED[name])
    before = changed["takes"].pop(argument, {})
    changed["takes"] |= {argument: before | change} if change else {}
    found = list(breaks(RELEASED, RELEASED | {name: changed}))
    assert [said in each for each in found] == ([True] if said else [])


@pytest.mark.parametrize("name", ["route /healthz", "python ws.jobs.run", "tool git_log"])
def test_a_removal_is_noticed(name):
    assert list(breaks({name: RELEASED[name]}, {})) == [f"{name} is gone"]
    poorer = RELEASED[name] | {"gives": RELEASED[name]["gives"][1:]}
    assert "no longer gives" in next(breaks(RELEASED, RELEASED | {name: poorer}))


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (str, str | None),
        (str, tuple[str, ...]),
        (tuple[str, ...], str),
        (int, str),
        (Trust, Profile),
    ],
)
def test_a_field_of_another_type_is_noticed_in_the_library_and_on_the_wire(was, now):
    before, after = (attrs.make_class("A", {"a": attrs.field(type=kind)}) for kind in (was, now))
    for describe in (surface._attributes, surface._wire_fields):
        old, new = ({"a": {"gives": list(describe(cls))}} for cls in (before, after))
        assert list(breaks(old, new))
