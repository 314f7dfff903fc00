"""Results for people. Each function takes data as it is on the wire, and gives safe lines."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, TypeAlias

from jujucli import render_code
from jujucli.terminal import text, word

Data: TypeAlias = Mapping[str, Any]

_OP_COLOURS: Final = {"create": "green", "delete": "red", "modify": "yellow", "move": "cyan"}
_FILES_IN_LOG: Final = 8


def result(data: Data, tool: str = "") -> Iterable[str]:
    """Mostly chosen by the data's shape, so that tools with like results look alike."""
    if own := render_code.BY_TOOL.get(tool):
        return own(data)
    for key, render in _BY_KEY.items():
        if key in data:
            return render(data)
    if "files" in data:
        return _texts(data)
    return outline(data)


def diff(body: str) -> Iterator[str]:
    in_hunk = False
    for line in _lines(body):
        in_hunk = line.startswith("@@") or (in_hunk and line.startswith(("+", "-", " ", "\\")))
        if in_hunk:
            yield text(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[0]))
        else:
            yield text(line, bold=True)


def changed(data: Data) -> Iterator[str]:
    yield from _changed_files(data["files"])
    yield from render_code.leftovers(data) if "leftovers" in data else ()
    if data.get("planId"):
        apply = f"--plan-id {data['planId']} --plan-hash {data['planHash']}"
        yield f"Nothing has changed yet. To apply: juju call apply_changes {word(apply)}"
    elif data.get("changesetId"):
        yield f"Recorded as {word(data['changesetId'], fg='yellow')}."


def changesets(data: Data) -> Iterator[str]:
    for changeset in data["changesets"]:
        undoes = f" of {changeset['undoes']}" if "undoes" in changeset else ""
        facts = [changeset["createdAt"], changeset["principal"], changeset["source"] + undoes]
        status = word(changeset["status"], fg=None if changeset["status"] == "committed" else "red")
        status += "" if changeset.get("undoable", True) else "  (can no longer be undone)"
        yield "  ".join([word(changeset["changesetId"], fg="yellow"), *map(word, facts), status])
        files = changeset["files"]
        if any(file["diff"] is not None for file in files):
            yield from _changed_files(files)
            continue
        yield from (f"    {_file_line(file)}" for file in files[:_FILES_IN_LOG])
        if len(files) > _FILES_IN_LOG:
            yield f"    and {len(files) - _FILES_IN_LOG:,} more"


def jobs(data: Data) -> Iterable[str]:
    columns = ("jobId", "createdAt", "principal", "status", "exitCode", "command")
    return job_table(data["jobs"], columns)


def job_table(jobs: Iterable[Data], columns: Iterable[str]) -> Iterable[str]:
    def cells(job: Data) -> list[object]:
        wait = f"waits for {job['waitingFor']}" if job.get("waitingFor") else ""
        return [*("" if job[c] is None else job[c] for c in columns), wait]

    return table([cells(job) for job in jobs])


def verification(data: Data) -> Iterator[str]:
    for task in data["tasks"]:
        counts = ", ".join(f"{number:,} {what}" for what, number in task["tests"].items() if number)
        source = "from text output" * (task.get("evidence") == "text")
        facts = filter(None, [task["command"], counts, source, task["jobId"]])
        yield "  ".join(
            [_verdict(task["status"]), word(task["taskId"], bold=True), *map(word, facts)]
        )
        for failure in task["failures"]:
            place = ":".join(str(failure[key]) for key in ("path", "line") if failure[key])
            yield f"  {word(place, fg='magenta')}{'  ' * bool(place)}{word(failure['name'])}"
            yield from (f"    │ {text(line)}" for line in _lines(failure["message"]))
        if more := task.get("moreFailures"):
            yield f"  and {more:,} more"
        yield from (f"  │ {text(line)}" for line in _lines(task.get("output", "")))
        yield from (f"  hint: {word(hint)}" for hint in task.get("hints", ()))
    yield from (f"near: {word(path)}" for path in data.get("nearestTests", ()))
    if data["status"] == "passed":
        yield word(f"Not proved: {'; '.join(data['freshness']['cannotProve'])}.", dim=True)
    mark = data["verificationId"] or data["freshness"]["baselineDigest"]
    yield f"{_verdict(data['status'])}: {word(data['summary'])} {word(f'({mark})', dim=True)}"


def release(data: Data) -> Iterator[str]:
    for blocker in data["blockers"]:
        yield f"{word(blocker['code'], fg='red')}: {word(blocker['message'])}"
    if manifest := data["manifest"]:
        tasks = {task["taskId"]: task["tests"] for task in manifest["tasks"]}
        yield from outline({**manifest, "tasks": tasks})
    yield "Ready to release." if data["releaseReady"] else "Not ready to release."


def _verdict(status: str) -> str:
    return word(status, fg={"passed": "green", "failed": "red"}.get(status, "yellow"), bold=True)


def events(data: Data) -> Iterable[str]:
    columns = ("at", "operationId", "principal", "tool", "phase", "code", "subject")
    return table([[event.get(column, "") for column in columns] for event in data["events"]])


def table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [[word(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield "  ".join(padded).rstrip()


def outline(data: Data, indent: str = "") -> Iterator[str]:
    for key, value in data.items():
        label = f"{indent}{word(key, bold=True)}:"
        if isinstance(value, Mapping) and value:
            yield label
            yield from outline(value, f"{indent}  ")
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            yield label
            yield from (f"{indent}  {'  '.join(map(word, item.values()))}" for item in value)
        elif isinstance(value, list) and value:
            yield f"{label} {', '.join(map(word, value))}"
        else:
            yield f"{label} {'none' if value in (None, [], {}) else word(value)}"


def _texts(data: Data) -> Iterator[str]:
    for file in data["files"]:
        if len(data["files"]) > 1 or "error" in file:
            yield f"==> {word(file['path'], fg='magenta', bold=True)} <=="
        if error := file.get("error"):
            yield word(f"{error['code']}: {error['message']}", fg="red")
            continue
        width = len(str(file["endLine"]))
        for number, line in enumerate(_lines(file["content"]), file["startLine"]):
            yield f"{word(f'{number:>{width}}', dim=True)}  {text(line)}".rstrip(" " * (not line))


def _matches(data: Data) -> Iterator[str]:
    """As grep has it: `:` marks a match, `-` its context, and `--` a gap between contexts."""
    lines: dict[tuple[str, int], tuple[str, str]] = {}
    for match in data["matches"]:
        before, after = match.get("before", []), match.get("after", [])
        for number, line in enumerate([*before, "", *after], match["line"] - len(before)):
            lines.setdefault((match["path"], number), ("-", line))
        lines[match["path"], match["line"]] = (":", match["text"])
    has_context, previous = len(lines) > len(data["matches"]), None
    for (path, number), (mark, line) in lines.items():
        if has_context and previous not in (None, (path, number - 1)):
            yield "--"
        previous = (path, number)
        yield f"{word(path, fg='magenta')}{mark}{word(number, fg='green')}{mark}{text(line)}"


def _job(data: Data) -> Iterator[str]:
    yield from map(text, _lines(data["stdout"]) + _lines(data["stderr"]))
    yield from outline({key: data[key] for key in ("jobId", "status", "exitCode", "changesetId")})


def _status(data: Data) -> Iterator[str]:
    state = [data["branch"] or "(detached)", data["head"] or "(no commit)", data.get("inProgress")]
    yield f"## {word(' '.join(filter(None, state)), fg='green')}"
    for entry in data["entries"]:
        source = f"{entry['renamedFrom']} -> " if "renamedFrom" in entry else ""
        yield word(f"{entry['index']}{entry['worktree']} {source}{entry['path']}")


def _commits(data: Data) -> Iterator[str]:
    for commit in data["commits"]:
        facts = (commit[key] for key in ("date", "author", "subject"))
        yield "  ".join([word(commit["hash"][:12], fg="yellow"), *map(word, facts)])


def _shown(data: Data) -> Iterator[str]:
    yield from _commits({"commits": [data["commit"]]})
    yield from (f"    {text(line)}" for line in _lines(data["commit"].get("body", "")))
    yield from diff(data["diff"])
    yield from map(text, _lines(data.get("content", "")))


def _blame(data: Data) -> Iterator[str]:
    for line in data["lines"]:
        commit = word((line["hash"] or "(uncommitted)")[:13].ljust(13), fg="yellow")
        yield f"{commit} {line['line']:>5}  {text(line['text'])}"


def _entries(data: Data) -> Iterator[str]:
    sizes = ["" if entry["size"] is None else f"{entry['size']:,}" for entry in data["entries"]]
    width = max(map(len, sizes), default=0)
    for entry, size in zip(data["entries"], sizes, strict=True):
        mark = {"directory": "/", "symlink": "@", "special": "|"}.get(entry["type"], "")
        yield f"{size:>{width}}  {word(entry['path'] + mark, fg='blue' if mark == '/' else None)}"


def _todos(data: Data) -> Iterable[str]:
    columns = ("id", "status", "author", "content")
    return table([[todo[column] for column in columns] for todo in data["todos"]])


def _handoffs(data: Data) -> Iterator[str]:
    for handoff in data["handoffs"]:
        facts = (handoff["createdAt"], handoff["author"])
        yield "  ".join([word(handoff["handoffId"], fg="yellow"), *map(word, facts)])
        yield from (f"    {text(line)}" for line in _lines(handoff["summary"]))
        yield from (f"  next: {word(step)}" for step in handoff["nextSteps"])
        yield from (f"  blocker: {word(blocker)}" for blocker in handoff["blockers"])


def _memories(data: Data) -> Iterator[str]:
    for memory in data["memories"]:
        facts = [memory.get(key) for key in ("scope", "updatedAt", "author", "hash")]
        facts.append("archived" * memory.get("archived", False))
        yield "  ".join([word(memory["name"], fg="magenta"), *map(word, filter(None, facts))])
        body = memory.get("content") or memory.get("excerpt", "")
        yield from (f"    {text(line)}" for line in _lines(body))


def _changed_files(files: Iterable[Data]) -> Iterator[str]:
    for file in files:
        yield _file_line(file)
        yield from diff(file["diff"] or "")


def _file_line(file: Data) -> str:
    target = f" -> {word(file['destination'])}" if "destination" in file else ""
    kind = f" ({word(file['type'])})" if "type" in file else ""
    return f"{word(file['op'], fg=_OP_COLOURS.get(file['op']))} {word(file['path'])}{target}{kind}"


def _lines(body: str) -> list[str]:
    return body.removesuffix("\n").split("\n") if body else []


_BY_KEY: Final[Mapping[str, Callable[[Data], Iterable[str]]]] = {
    "freshness": verification,
    "releaseReady": release,
    "stdout": _job,
    "jobs": jobs,
    "nextOffset": lambda data: map(text, _lines(data["text"])),
    "jobId": outline,
    "branch": _status,
    "lines": _blame,
    "commits": _commits,
    "commit": _shown,
    "diff": lambda data: diff(data["diff"]),
    "todos": _todos,
    "handoffs": _handoffs,
    "handoffId": lambda data: [f"Recorded as {word(data['handoffId'], fg='yellow')}."],
    "memories": _memories,
    "matches": _matches,
    "entries": _entries,
    "paths": lambda data: map(word, data["paths"]),
    "changesets": changesets,
    "changesetId": changed,
    "planId": changed,
    "events": events,
}
