import pytest

from jujucore import Profile, Toolbox, Trust
from jujucore.policy import Action, Principal, Scope
from jujucore.policy.authority import SCOPES, TRUST_MATRIX
from tests.support import Tools, refused

CALLS = {
    "read": ("list_files", {}),
    "plan": ("write_file", {"path": "a", "content": "", "dryRun": True}),
    "mutate": ("write_file", {"path": "a", "content": ""}),
    "execute": ("run_command", {"command": "true"}),
}
ASK, NO = "APPROVAL_REQUIRED", "FORBIDDEN"


def outcomes(toolbox):
    envelopes = [toolbox.call(*call) for call in CALLS.values()]
    return ["ok" if envelope.ok else envelope.error.code for envelope in envelopes]


def test_no_action_is_undecided():
    assert set(SCOPES) == set(Action)
    assert {(a, t) for a in TRUST_MATRIX for t in TRUST_MATRIX[a]} == {
        (a, t) for a in Action for t in Trust
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["ok", "ok", ASK, ASK]),
        ({"principal": "owner"}, ["ok", "ok", ASK, ASK]),
        ({"trust": Trust.EDIT}, ["ok", "ok", "ok", ASK]),
        ({"trust": "trusted"}, ["ok", "ok", "ok", "ok"]),
        ({"trust": "trusted", "profile": Profile.REVIEW}, ["ok", "ok", NO, NO]),
        ({"trust": "trusted", "profile": "readonly"}, ["ok", NO, NO, NO]),
        (
            {"trust": "trusted", "principal": Principal("a", frozenset({Scope.READ, Scope.EXEC}))},
            ["ok", NO, NO, "ok"],
        ),
    ],
)
def test_scope_profile_and_trust_must_all_agree(ws, options, expected):
    assert outcomes(Toolbox(ws, **options)) == expected


def test_saved_settings_apply_and_trust_counts_from_the_next_call(project):
    toolbox = Toolbox(project.open())
    project.open().policy.set_trust("edit")
    assert outcomes(toolbox) == ["ok", "ok", "ok", ASK]
    assert outcomes(Toolbox(project.open(profile=Profile.READONLY))) == ["ok", NO, NO, NO]
    with refused("INVALID_INPUT"):
        Toolbox(project.open(), trust="always")


def test_lists_hold_only_what_the_caller_can_use(ws):
    def names(**options):
        return {tool["name"] for tool in Toolbox(ws, **options).list()}

    assert not names(profile="readonly") & {"write_file", "preview_changes", "run_command"}
    assert names(profile="review") - names(profile="readonly") >= {"preview_changes", "edit_file"}
    assert not names(profile="review") & {"apply_changes", "rollback_changes", "run_command"}
    assert not names(profile="readonly", surface="compact") & {"juju_edit", "juju_run"}
    reader = Tools(Toolbox(ws, profile="readonly"))
    assert reader.error("juju_discover", tool="write_file").code == "NOT_FOUND"
    assert reader.error("write_file", nonsense=1).code == "FORBIDDEN"


def test_what_belongs_to_one_principal_is_not_found_by_another(project, ws):
    project.write({"long": "x\n" * 50_000})
    one, other = (Tools(Toolbox(ws, principal=name, trust="trusted")) for name in ("a", "b"))
    plan = one.ok("write_file", path="a", content="", dryRun=True)
    asked = one.error("write_file", path=".mcp.json", content="")
    page, job = one.call("read_files", paths="long"), one.ok("run_command", command="true")
    for tool, arguments in [
        ("apply_changes", {"planId": plan["planId"], "planHash": plan["planHash"]}),
        ("approval_status", {"approvalId": asked.detail["approvalId"]}),
        ("read_files", {"paths": "long", "cursor": page.next_cursor}),
        ("operation_log", {"operationId": page.operation_id}),
        ("job_wait", {"jobId": job["jobId"]}),
        ("job_cancel", {"jobId": job["jobId"]}),
    ]:
        assert other.error(tool, **arguments).code == "NOT_FOUND", tool
        one.ok(tool, **arguments)
    assert {event["principal"] for event in other.ok("operation_log")["events"]} == {"b"}
