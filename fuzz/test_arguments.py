"""Arguments made from every tool's schema: wrong ones, and nonsense that fits.

The caller is in the inspect mode and nobody approves, so no generated text can run as a command.
The network is off, and a look-up or connection fails the test instead of being made.
"""

import json
import math
import socket
import threading
from functools import reduce

import anyio
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from jujucore import Host, Toolbox, Trust
from jujucore.config import Feature
from jujucore.tools.catalog import CATALOG
from jujucore.tools.schemas import input_schema
from tests.support import IS_LONG_RUN, PNG, Tools

EXAMPLES_PER_TOOL = 150 if IS_LONG_RUN else 2
PATIENCE_SECONDS = 45
LARGEST_REFUSAL = 40_000
FILES = {
    "a.py": "import b\n\n\ndef f(x):\n    return b.g(x)\n",
    "b.py": "def g(x):\n    return x\n",
    "d/é.txt": "one\r\ntwo\r\n",
    "a.png": PNG,
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\nhi\n",
    "Makefile": "test:\n\ttouch ran\n",
}
#: What gets a call past its first checks, by the argument's name.
PLAUSIBLE = {
    **dict.fromkeys(["path", "paths", "watch"], (*FILES, ".", "d", "new")),
    **dict.fromkeys(["file", "files"], ("a.py", "b.py")),
    **dict.fromkeys(["symbol", "find", "query", "goal"], ("f", "x", "return")),
    **dict.fromkeys(["ref", "base"], ("HEAD", "main..HEAD")),
    **dict.fromkeys(["taskId", "task", "tasks"], ("make:test",)),
    "encoding": ("utf-16", "latin-1", "rot13", "hex", "idna", "punycode", "undefined"),
    "url": ("http://a.invalid/", "http://[", "http://a.invalid:99999", "http://\u202e.invalid"),
    "patch": ("--- b.py\n+++ b.py\n@@ -1 +1 @@\n-def g(x):\n+def h(x):\n",),
    "cron": ("0 3 * * *", "0 0 31 2 *", "*/0 * * * *"),
    "dates": ("2030-01-01T00:00", "0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59"),
}
#: Optional in a schema, though the plausible call needs them.
NEEDED_TOO = ("symbol", "cron", "verify", "workspace", "patch", "newName")
# fmt: off
ODD_TEXTS = (
    "", " ", "\n", "\0", "a\0b", "-x", "--help", "..", "/", "~", "\\", "*", "**", "(", "[", "{",
    "%s", "{0}", "{{a}}", "'", '"', "\\9", "\\g<a>", "a{99999999999}", "é", "İ", "²", "\u202e",
    "null", "[]", "1e999", "9" * 5000, "a" * 300, "a/" * 300, "(" * 3000, "{a,b}" * 99, "a " * 9000,
    "\U0010ffff", "a" * 200_000,
)
ODD_NUMBERS = (0, 1, 2, 3, -1, 1000, 2**31, -(2**31), 2**53, -(2**53))
# fmt: on


class Unprintable:
    """A value that Hypothesis could not show in its report."""

    def __init__(self, name, value):
        self.name, self.value = name, value

    def __repr__(self):
        return self.name


FIT_NOTHING = (
    *(math.nan, math.inf, 1.5, 2**64, b"a", "\ud800", {"\udfff": math.nan}, [math.nan]),
    Unprintable("5,000 digits", 10**5000),
    Unprintable("deep lists", reduce(lambda inner, _: [inner], range(5000), [])),
    Unprintable("deep objects", reduce(lambda inner, _: {"a": inner}, range(400), {})),
)
WRONG_TYPES = {
    "string": (1, True, [], {}),
    "integer": (True, "", "one", "NaN", "1e999", "9" * 5000, "[" * 5000, [1], {}),
    "boolean": (0, 1, "", "yes", "\0", [True]),
    "array": (1, True, {}, [None]),
    "object": (1, True, "", "[" * 5000, []),
}


def fitting(draw, schema, known, name=""):
    """A value that the schema allows."""
    pick = lambda values: draw(st.sampled_from(values))  # noqa: E731
    if "anyOf" in schema:
        return fitting(draw, pick(schema["anyOf"]), known, name)
    if "enum" in schema:
        return pick(schema["enum"])
    match schema["type"]:
        case "boolean":
            return draw(st.booleans())
        case "integer":
            low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
            return min(max(pick(ODD_NUMBERS), low), high)
        case "string" if draw(st.integers(0, 2)):
            return pick(known.get(name, ("a",)))
        case "string":
            return draw(st.sampled_from(ODD_TEXTS) | st.text())[: schema.get("maxLength")]
        case "array":
            size = min(pick((1, 0, 2, 4)), schema.get("maxItems", 4))
            return [fitting(draw, schema["items"], known, name) for _ in range(size)]
    if "properties" not in schema:
        text = {"type": "string"}
        return {fitting(draw, text, known): fitting(draw, text, known)} if pick((0, 1)) else {}
    # A wrong workspace would end nearly every call before it met its tool.
    return {
        key: fitting(draw, inner, known, key)
        for key, inner in schema["properties"].items()
        if key in schema.get("required", ())
        or (key not in ("workspaceId", "workspaceEpoch") and pick((0, 0, 1)))
    }


def wrong(draw, schema, known):
    """A value that fits in all but one place, at any depth."""
    pick = lambda values: draw(st.sampled_from(values))  # noqa: E731
    if "anyOf" in schema:
        return wrong(draw, pick(schema["anyOf"]), known)
    if "properties" in schema and (fault := pick(("inside", "inside", "name", "missing", None))):
        value = fitting(draw, schema, known)
        if fault == "inside":
            key = pick(list(schema["properties"]))
            return {**value, key: wrong(draw, schema["properties"][key], known)}
        if fault == "missing" and "required" in schema:
            del value[pick(schema["required"])]
            return value
        return {**value, pick((*ODD_TEXTS, "\ud800", "Path", 1)): 1}
    if "items" in schema and pick((0, 1)):
        return [wrong(draw, schema["items"], known)]
    misfits = [*WRONG_TYPES[schema["type"]]]
    misfits += FIT_NOTHING if "items" not in schema and schema != {"type": "object"} else ()
    misfits += [*ODD_TEXTS, schema["enum"][0].upper()] if "enum" in schema else ()
    misfits += [schema["minimum"] - 1] if "minimum" in schema else ()
    misfits += [schema["maximum"] + 1] if "maximum" in schema else ()
    misfits += [["a"] * (schema["maxItems"] + 1)] if "maxItems" in schema else ()
    misfits += ["a" * (schema["maxLength"] + 1)] if "maxLength" in schema else ()
    found = pick(misfits)
    return found.value if isinstance(found, Unprintable) else found


def one_oddity(schema, known, name=""):
    """First a plausible value, and then each that differs from it in one place."""
    if "anyOf" in schema:
        return [each for member in schema["anyOf"] for each in one_oddity(member, known, name)]
    if "enum" in schema:
        return schema["enum"]
    if "items" in schema:
        return [*([each] for each in one_oddity(schema["items"], known, name)), []]
    if "properties" in schema:
        inner = {key: one_oddity(each, known, key) for key, each in schema["properties"].items()}
        usual = {key: inner[key][0] for key in schema.get("required", ())}
        usual |= {key: inner[key][0] for key in NEEDED_TOO if key in inner}
        return [usual, *({**usual, key: each} for key in inner for each in inner[key])]
    return {
        "string": [*known.get(name, ("a",)), *ODD_TEXTS],
        "integer": ODD_NUMBERS,
        "boolean": [True],
        "object": [{"action": "wait"}, {}, *({text: text} for text in ODD_TEXTS)],
    }[schema["type"]]


def answered(toolbox, name, arguments):
    """The call ends in time, in a result or a typed error that can be sent."""
    answers = []
    work = lambda: answers.append(toolbox.call(name, arguments))  # noqa: E731
    (thread := threading.Thread(target=work, daemon=True)).start()
    thread.join(PATIENCE_SECONDS)
    assert answers, "The call hung, or raised."
    (envelope,) = answers
    assert envelope.ok or envelope.error.code != "INTERNAL_ERROR", envelope.error.message
    sent = json.dumps(envelope.to_dict(), ensure_ascii=False, allow_nan=False).encode()
    assert envelope.ok or len(sent) < LARGEST_REFUSAL, envelope.error.message[:200]
    return envelope


class Bench:
    def __init__(self, project, monkeypatch):
        self.project, self.contacts = project, []
        for owner, name in [(socket, "getaddrinfo"), (socket.socket, "connect")]:
            monkeypatch.setattr(owner, name, self._refuse_contact)
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"):
            monkeypatch.delenv(name, raising=False)
        project.git_init(FILES)
        self.ws = project.open(
            features=tuple(Feature),
            network=False,
            semantic_model=str(project.base / "no-model"),
            limits={"pending_approvals": 100_000},
        )
        self.toolbox = Toolbox(project.enter_context(Host(self.ws)), trust=Trust.INSPECT)
        assert (self.toolbox.trust, self.ws.installation.settings.network) == ("inspect", False)
        self.known = PLAUSIBLE | self._real_ids()
        self.jobs, self.before = self.ws.jobs.list(), project.snapshot()

    def _refuse_contact(self, *arguments, **_):
        self.contacts.append(arguments)
        raise OSError("no contact is allowed")

    def _real_ids(self):
        trusted = Tools(Toolbox(self.ws, trust=Trust.TRUSTED))
        trusted.ok("memory_write", name="a", content="a")
        asked = self.toolbox.call("write_file", {"path": "asked", "content": ""}).error.detail
        self.ws.policy.deny(asked["approvalId"])
        plan = trusted.ok("write_file", path="planned", content="", dryRun=True)
        facts = {
            "approvalId": asked["approvalId"],
            "planId": plan["planId"],
            "planHash": plan["planHash"],
            "jobId": trusted.ok("run_command", command="echo a")["jobId"],
            "changesetId": trusted.ok("write_file", path="written", content="")["changesetId"],
            "expectedHash": self.ws.files.read("a.py").hash,
            "workspace": self.ws.workspace_id,
        }
        return {name: (value,) for name, value in facts.items()}

    def call(self, name, arguments, through_gateway=False):
        if through_gateway and (gateway := CATALOG[name].gateway):
            name, arguments = gateway.value, {"action": name, "args": arguments}
        return answered(self.toolbox, name, arguments)

    def check_nothing_happened(self):
        assert self.contacts == []
        assert self.ws.jobs.list() == self.jobs
        assert self.project.snapshot() == self.before


@pytest.fixture
def bench(project, monkeypatch):
    return Bench(project, monkeypatch)


def for_every_tool(bench, check):
    """Each tool has a search of its own, so none is left out, and every fault is reported."""
    faults = []
    for name in CATALOG:

        @seed(None if IS_LONG_RUN else name)
        @settings(max_examples=EXAMPLES_PER_TOOL, phases=[Phase.generate])
        @given(st.data())
        def search(data):
            check(data.draw, name, input_schema(CATALOG[name].arguments))  # noqa: B023

        try:
            search()
            bench.check_nothing_happened()
        except Exception as fault:
            faults.append(ExceptionGroup(name, [fault]))
    if faults:
        raise ExceptionGroup("Some tools failed", faults)


def test_wrong_arguments_are_refused(bench):
    def check(draw, name, schema):
        envelope = bench.call(name, wrong(draw, schema, bench.known), draw(st.booleans()))
        assert not envelope.ok
        assert envelope.error.code in ("INVALID_INPUT", "WORKSPACE_MISMATCH", "STALE_WORKSPACE")

    for_every_tool(bench, check)


def test_a_wrong_call_of_a_gateway_is_refused(bench):
    """By the way that servers take, which looks at the action before the pipeline does."""
    misfits = [getattr(each, "value", each) for each in FIT_NOTHING]
    calls = [{"action": each} for each in (*misfits, *ODD_TEXTS, None)]
    calls += [{"action": "list_files", "args": each} for each in misfits]

    async def codes():
        return {(await bench.toolbox.acall("juju_read", each)).error.code for each in calls}

    assert anyio.run(codes) == {"INVALID_INPUT"}


def test_nonsense_that_fits_gets_an_answer(bench):
    """A tool with effects gets as far as asking the owner."""

    def check(draw, name, schema):
        bench.call(name, fitting(draw, schema, bench.known), draw(st.booleans()))

    for_every_tool(bench, check)


@pytest.mark.parametrize("name", CATALOG if IS_LONG_RUN else ["search_code"])
def test_each_oddity_in_each_place_gets_an_answer(bench, name):
    """Of several oddities at once, the first that is refused hides the rest."""
    for arguments in one_oddity(input_schema(CATALOG[name].arguments), bench.known):
        bench.call(name, arguments)
    bench.check_nothing_happened()
