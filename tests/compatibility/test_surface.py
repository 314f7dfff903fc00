"""A program that was written against a release keeps working, or has an upgrade step."""

import json
from copy import deepcopy

import attrs
import pytest

from jujucore import Profile, Trust
from tests.compatibility import surface
from tests.compatibility.surface import PINNED, breaks, current, unexplained

RELEASED = json.loads(PINNED.read_text())


def test_nothing_that_was_released_is_gone_or_narrower_without_an_upgrade_step():
    assert unexplained(RELEASED, current()) == []


@pytest.mark.parametrize(
    ("changelog", "is_explained"),
    [
        ("## Unreleased\n\n### Upgrading\n\n- Drop `expectedCount`\n  from `edit_file`.\n", True),
        ("## Unreleased\n\n### Upgrading\n\n- Drop `expectedCount`.\n- See `edit_file`.\n", False),
        ("## Unreleased\n\n### Changed\n\n- `edit_file` has no `expectedCount`.\n", False),
        ("## Unreleased\n\n## 0.1.0\n\n### Upgrading\n\n- `edit_file` `expectedCount`\n", False),
    ],
)
def test_only_an_upgrade_step_since_the_release_explains_a_break(changelog, is_explained):
    changed = deepcopy(RELEASED["tool edit_file"])
    del changed["takes"]["expectedCount"]
    found = unexplained(RELEASED, RELEASED | {"tool edit_file": changed}, f"# Changes\n{changelog}")
    assert found == ([] if is_explained else ["tool edit_file: expectedCount is gone"])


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
        ("juju start", "--trust", {"accepts": ["auto", "edit", "trusted"]}, "accepts inspect"),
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
    assert [said in str(each) for each in found] == ([True] if said else [])


@pytest.mark.parametrize("name", ["route /healthz", "python ws.jobs.run", "tool git_log"])
def test_a_removal_is_noticed(name):
    assert list(map(str, breaks({name: RELEASED[name]}, {}))) == [f"{name} is gone"]
    poorer = RELEASED[name] | {"gives": RELEASED[name]["gives"][1:]}
    assert "no longer given" in str(next(breaks(RELEASED, RELEASED | {name: poorer})))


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
