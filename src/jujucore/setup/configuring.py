"""The settings that are in force, where each comes from, and changing them by name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final, get_args

import attrs

from jujucore.access.clients import origin_of
from jujucore.config import HINTS_FILE, LanguageServer, Limits, Settings, machine, stricter
from jujucore.config.documents import parse_toml, read_named
from jujucore.config.durations import milliseconds
from jujucore.config.editing import read_if_there, save_settings
from jujucore.config.limits import GIB, KIB, MIB
from jujucore.config.settings import SETTINGS_FILE
from jujucore.errors import ErrorCode, JujuError
from jujucore.installation import Installation
from jujucore.messages import clipped, did_you_mean, near_names
from jujucore.wire import (
    Field,
    Mismatch,
    alternatives,
    fields_of,
    from_wire,
    is_enum,
    is_list,
    is_mapping,
    to_wire,
)
from jujucore.workspace import Workspace

#: Each raises the limits that it names, and lowers none.
PRESETS: Final = {
    "large-inputs": {
        "messageBytes": 512 * MIB,
        "requestBytes": 256 * MIB,
        "fileBytes": 256 * MIB,
        "planBytes": GIB,
        "commandBytes": 64 * MIB,
        "inputBytes": 256 * MIB,
    },
}
_DEFAULT: Final = "default"
_UNITS: Final = {"k": 10**3, "m": 10**6, "g": 10**9, "ki": KIB, "mi": MIB, "gi": GIB}
_BOOLEANS: Final = {
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
}


@attrs.frozen
class Setting:
    key: str
    value: Any
    source: str


def effective(installation: Installation, ws: Workspace | None) -> list[Setting]:
    """The settings that a new process would have; with `ws`, those of that workspace's clients."""
    settings, written = installation.settings, dict(_written(installation.folder))
    found = {
        key: Setting(key, to_wire(value), SETTINGS_FILE if key in written else _DEFAULT)
        for key, value in _values(settings)
    }
    if url := installation.access.console_url:
        found["publicUrl"] = Setting("publicUrl", url, "the console")
    moved = "JUJU_CONFIG_DIR" if machine.environment().get("JUJU_CONFIG_DIR") else _DEFAULT
    first = [Setting("stateFolder", str(installation.folder), moved)]
    if ws:
        hints, trust = ws.fs.narrowing.hints, ws.policy.trust
        first.append(Setting("trust", trust.value, "juju trust"))
        if stricter(trust, hints.trust) is not trust:
            first[-1] = Setting("trust", to_wire(hints.trust), HINTS_FILE)
        if stricter(settings.profile, hints.profile) is not settings.profile:
            found["profile"] = Setting("profile", to_wire(hints.profile), HINTS_FILE)
        if hints.secret_globs:
            source = f"{SETTINGS_FILE} and {HINTS_FILE}" if settings.secret_globs else HINTS_FILE
            globs = [*settings.secret_globs, *hints.secret_globs]
            found["secretGlobs"] = Setting("secretGlobs", globs, source)
    return [*first, *found.values()]


def look_up(settings: Sequence[Setting], key: str) -> Setting:
    """Find one setting, or all that a table such as `limits` holds."""
    if inside := [each for each in settings if each.key.startswith(f"{key}.")]:
        table = {each.key.removeprefix(f"{key}."): each.value for each in inside}
        is_written = any(each.source != _DEFAULT for each in inside)
        return Setting(key, table, SETTINGS_FILE if is_written else _DEFAULT)
    by_key = {each.key: each for each in settings}
    return by_key[_full_key(key, list(by_key))]


def change(state_folder: Path, key: str, typed: Sequence[str]) -> Setting:
    """Save a setting. Several values make a list; a size may be `64MiB`, and a time `10m`."""
    key, field = _declared(key)
    value = _value(key, field, typed)
    if key == "publicUrl":
        value = origin_of(value)
    save_settings(state_folder, {key: value})
    _clear_console_value(state_folder, key)
    return Setting(key, value, SETTINGS_FILE)


def reset(state_folder: Path, key: str) -> str:
    """Remove a key from the file, even an unknown one, since that makes the file invalid."""
    is_written = any(f"{each}.".startswith(f"{key}.") for each, _ in _written(state_folder))
    key = key if is_written else _declared(key)[0]
    save_settings(state_folder, {key: None})
    _clear_console_value(state_folder, key)
    return key


def apply_preset(state_folder: Path, name: str, *, remove: bool = False) -> list[Setting]:
    """Raise a preset's limits or, with `remove`, reset those that still have its values."""
    written, values = dict(_written(state_folder)), {}
    for key, value in ((f"limits.{limit}", value) for limit, value in PRESETS[name].items()):
        if remove and written.get(key) == value:
            values[key] = Setting(key, _declared(key)[1].default, _DEFAULT)
        elif not remove and not (isinstance(written.get(key), int) and written[key] > value):
            values[key] = Setting(key, value, SETTINGS_FILE)
    save_settings(state_folder, {key: None if remove else values[key].value for key in values})
    return list(values.values())


def declared() -> dict[str, Field]:
    fields = {field.wire_name: field for field in fields_of(Settings) if field.type is not Limits}
    return fields | {f"limits.{field.wire_name}": field for field in fields_of(Limits)}


def choices(key: str) -> list[str]:
    """The values of a setting that has only a few."""
    if (field := declared().get(key)) is None:
        return []
    kind = get_args(field.type)[0] if is_list(field.type) else alternatives(field.type)[0]
    return ["true", "false"] if kind is bool else [*map(str, kind)] if is_enum(kind) else []


def _full_key(key: str, known: Sequence[str]) -> str:
    """Resolve a key, in which a limit may leave out its `limits.` prefix."""
    if found := next((each for each in (key, f"limits.{key}") if each in known), None):
        return found
    short = {each.removeprefix("limits."): each for each in known}
    near = did_you_mean([short[name] for name in near_names(key.removeprefix("limits."), short)])
    message = f"There is no setting {clipped(key)}.{near}"
    raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="`juju config` lists them.")


def _declared(key: str) -> tuple[str, Field]:
    elsewhere = {"trust": "Run `juju trust MODE`.", "stateFolder": "Set JUJU_CONFIG_DIR."}
    if key in elsewhere:
        message = f"`{key}` is not kept in {SETTINGS_FILE}."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery=elsewhere[key])
    fields = declared()
    if server := re.match(r"languageServers\.[^.]+", key):
        fields |= {f"{server[0]}.{field.wire_name}": field for field in fields_of(LanguageServer)}
        fields[server[0]] = fields["languageServers"]
    return (key := _full_key(key, list(fields))), fields[key]


def _value(key: str, field: Field, typed: Sequence[str]) -> Any:
    if len(typed) != 1 and not is_list(field.type):
        raise JujuError(ErrorCode.INVALID_INPUT, f"`{key}` takes one value.")
    is_whole = len(typed) == 1 and (typed[0].startswith("[") or not is_list(field.type))
    given: object = typed[0] if is_whole else list(typed)
    if field.type is bool:
        given = _boolean(typed[0])
    elif key.endswith("Bytes") and not typed[0].isdigit():
        given = _size(typed[0])
    elif key.endswith("Ms") and not typed[0].isdigit():
        given = milliseconds(typed[0])
    kind = LanguageServer if is_mapping(field.type) and "." in key else field.type
    holder = attrs.make_class("Holder", {"value": attrs.field(type=kind)})
    try:
        return to_wire(from_wire({"value": given}, holder, lenient=True))["value"]
    except Mismatch as mismatch:
        problem = Mismatch(mismatch.problem, at=key + mismatch.at.removeprefix("value"))
        raise problem.as_error() from None


def _boolean(typed: str) -> bool:
    if typed.lower() not in _BOOLEANS:
        message = f"{clipped(typed)!r} is neither true nor false."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Write true or false.")
    return _BOOLEANS[typed.lower()]


def _size(typed: str) -> int:
    if not (size := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([kmg]i?)b", typed.lower())):
        message = f"{clipped(typed)!r} is not a size."
        raise JujuError(ErrorCode.INVALID_INPUT, message, recovery="Write 4096, 500kB or 1.5GiB.")
    return round(float(size[1]) * _UNITS[size[2]])


def _clear_console_value(state_folder: Path, key: str) -> None:
    """Forget what was set in the console, which would hide the change."""
    if key == "publicUrl":
        with Installation(state_folder) as installation:
            installation.access.forget_console_url()


def _values(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if attrs.has(type(value)):
        value = {field.wire_name: getattr(value, field.name) for field in fields_of(type(value))}
    if isinstance(value, Mapping) and (value or not key):
        for name, inner in value.items():
            yield from _values(inner, f"{key}.{name}" if key else name)
    else:
        yield key, value


def _written(state_folder: Path) -> Iterator[tuple[str, Any]]:
    path = state_folder / SETTINGS_FILE
    try:
        return _values(parse_toml(read_if_there(path, read_named) or b""))
    except ValueError as error:
        raise JujuError(ErrorCode.CONFIG_INVALID, f"{path} is not valid: {error}.") from None
