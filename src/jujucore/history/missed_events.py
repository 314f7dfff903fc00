"""The hooks' events that were not recorded. They go in a file, as the store may be at fault."""

import json
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Final

import attrs

_FILE: Final = "hook-failures.jsonl"
_LARGEST_FILE: Final = 256 * 1024
_DAYS_SHOWN: Final = 7


@attrs.frozen
class Failure:
    time: datetime
    client: str
    folder: str
    message: str


def note_failure(state_folder: Path, client: str, folder: str, message: str) -> None:
    path, line = state_folder / _FILE, json.dumps([time.time(), client, folder, message[:2000]])
    with suppress(OSError):
        if path.exists() and path.stat().st_size > _LARGEST_FILE:
            path.write_bytes(path.read_bytes()[-_LARGEST_FILE // 2 :])
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
            file.write(f"{line}\n")


def last_failure_time(state_folder: Path) -> float:
    with suppress(OSError):
        return os.stat(f"{state_folder}/{_FILE}").st_mtime
    return 0


def recent_failures(state_folder: Path) -> list[Failure]:
    """Those of the last week, newest first."""
    found, oldest = [], time.time() - _DAYS_SHOWN * 86_400
    with suppress(OSError):
        for line in reversed((state_folder / _FILE).read_bytes().split(b"\n")):
            with suppress(ValueError, TypeError):
                at, client, folder, message = json.loads(line)
                if at >= oldest:
                    found.append(Failure(datetime.fromtimestamp(at, UTC), client, folder, message))
    return found
