"""Whether an edit has made a JSON, TOML or YAML file unreadable."""

import json
import re
import time
import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Final

from jujucore.config import Limits
from jujucore.config.documents import plain_json
from jujucore.messages import clipped

#: It raises `ValueError` for a text that it cannot read.
_Parser = Callable[[str], object]

_FORMATS: Final = {
    "JSON": re.compile(
        r"\.(?:jsonc?|ipynb|webmanifest|code-workspace|babelrc|swcrc)$|(?:^|/)composer\.lock$", re.I
    ),
    "TOML": re.compile(r"\.toml$|(?:^|/)(?:Pipfile|(?:Cargo|poetry|uv)\.lock)$", re.I),
    "YAML": re.compile(r"\.ya?ml$", re.I),
}
# The files whose readers are known to allow comments and trailing commas.
_WITH_COMMENTS: Final = re.compile(
    r"\.(?:jsonc|code-workspace|babelrc|swcrc)$|(?:^|/)(?:"
    r"\.(?:vscode|devcontainer|zed|gemini)/|[^/]*[jt]sconfig[^/]*(?:/[^/]*)?$"
    r"|\.?(?:api-extractor|appsettings|babelrc|cspell|deno|devcontainer|eslintrc|global"
    r"|language-configuration|launchSettings|nx|opencode|oxlintrc|pyrightconfig|renovate|rush"
    r"|tslint|turbo|typedoc|wrangler)(?:\.[^/]*)?\.json$)",
    re.I,
)
_TEMPLATE: Final = re.compile(r"(?<!\$)\{\{|\{%|<%")
_TEMPLATE_LINE: Final = re.compile(r"^[ \t]*(?:\{\{|\{%|<%)", re.MULTILINE)


def format_of(path: str) -> str | None:
    return next((name for name, pattern in _FORMATS.items() if pattern.search(path)), None)


def new_data_error(path: str, read_old: Callable[[], str], new: str, limits: Limits) -> str | None:
    """Why the new text does not parse, by the strictest rules that the old text kept."""
    parsers = _parsers(path, time.monotonic() + limits.parse_ms / 1000)
    if not (error := _error(parsers[0], new)):
        return None
    if not (old := read_old()).strip():
        return error if new.strip() and not _TEMPLATE.search(new) else None
    if format_of(path) == "YAML" and _is_template(path, new):
        return None
    kept = next((parse for parse in parsers if not _error(parse, old)), None)
    return _error(kept, new) if kept else None


def _is_template(path: str, text: str) -> bool:
    pattern = _TEMPLATE if "/templates/" in f"/{path}" else _TEMPLATE_LINE
    return bool(pattern.search(text))


def _parsers(path: str, deadline: float) -> Sequence[_Parser]:
    """The ways to read a file, the strictest first."""
    match format_of(path):
        case "TOML":
            return [tomllib.loads]
        case "YAML":
            return [partial(_read_yaml, deadline=deadline, unique_keys=u) for u in (True, False)]
    strict: list[_Parser] = [partial(json.loads, parse_constant=_refuse), json.loads]
    return [*(() if _WITH_COMMENTS.search(path) else strict), _read_jsonc]


def _error(parse: _Parser, text: str) -> str | None:
    try:
        parse(text)
    except json.JSONDecodeError as error:
        return f"{error.msg.removesuffix(' at')} (at line {error.lineno})"
    except ValueError as error:
        return clipped(str(error), 200)
    except RecursionError:
        pass
    return None


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def _read_jsonc(text: str) -> object:
    return json.loads(plain_json(text))


def _read_yaml(text: str, deadline: float, unique_keys: bool) -> None:
    """Go through the parser's events. Nothing is built, so any tag is accepted."""
    import yaml

    anchors = set()
    # For each open collection: a mapping's keys, or None for a list; and its count of nodes.
    keys: list[set[object] | None] = [None]
    counts = [0]
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if time.monotonic() > deadline:
                raise TimeoutError
            if isinstance(event, yaml.CollectionEndEvent):
                del keys[-1], counts[-1]
            if not isinstance(event, yaml.NodeEvent):
                continue
            place = f"(at line {event.start_mark.line + 1})"
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                raise ValueError(f"the alias *{event.anchor} has no anchor {place}")
            anchors.add(event.anchor)
            seen, is_key = keys[-1], counts[-1] % 2 == 0
            if unique_keys and seen is not None and is_key and isinstance(event, yaml.ScalarEvent):
                if (event.tag, event.value) in seen and event.value != "<<":
                    raise ValueError(f"the key {event.value!r} is given twice {place}")
                seen.add((event.tag, event.value))
            counts[-1] += 1
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append(set() if isinstance(event, yaml.MappingStartEvent) else None)
                counts.append(0)
    except yaml.MarkedYAMLError as error:
        raise ValueError(f"{error.problem} (at line {error.problem_mark.line + 1})") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None
