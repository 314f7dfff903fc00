import json

import pytest

from jujucore.ids import hash_of
from tests.support import refused

FILLER = "".join(f"def step{n}():\n    return {n}\n\n\n" for n in range(40))
SHOP = {
    "shop/tokens.py": f"import shop.clock\n{FILLER}def refresh_token(old):\n    ...\n{FILLER}",
    "shop/clock.py": "NOW = 0\n",
    "shop/login.py": "def login():\n    refresh_token(refresh_token(1))\n",
    "shop/parsers.ts": "export function parseInvoice() {}\n",
    "shop/a.py": "# คำนวณภาษีมูลค่าเพิ่ม\n",
    "shop/b.py": "# 计算订单的运费\n",
    "shop/c.py": "# Vérifie la quantité\n",
    "shop/d.py": "# भुगतान वापसी\n",
    "tests/test_tokens.py": "def test_refresh_token():\n    refresh_token()  # refresh the token\n",
    "docs/tokens.md": "# Refresh the token\n\nCall `refresh_token` to refresh a token.\n",
    "deploy.yaml": "replicas: 3\n",
    "Makefile": "test:\n",
    ".env": "replicas refresh_token\n",
    "blob.bin": b"\0replicas",
}


@pytest.fixture
def find(project, ws):
    project.write(SHOP)
    return lambda goal, **more: [each.path for each in ws.code.context_for_task(goal, **more).files]


def test_a_goal_finds_its_file(find):
    wanted = [
        ("parsing of invoices is slow", "shop/parsers.ts"),
        ("แก้refreshTokenหลังรีสตาร์ท", "shop/tokens.py"),
        ("修复parseInvoice的错误", "shop/parsers.ts"),
        ("แก้การคำนวณภาษี", "shop/a.py"),
        ("运费不对", "shop/b.py"),
        ("QUANTITE fausse", "shop/c.py"),
        ("la quantite\u0301", "shop/c.py"),
        ("भुगतान ठीक करें", "shop/d.py"),
        ("more replicas", "deploy.yaml"),
        ('File "/srv/app/shop/login.py", in refresh_token', "shop/login.py"),
    ]
    assert [(goal, find(goal)[0]) for goal, _ in wanted] == wanted


def test_a_declaration_comes_before_uses_and_those_before_tests_and_docs(project, ws):
    project.write(SHOP)
    context = ws.code.context_for_task("`refresh_token` fails")
    best, second, *rest = context.files
    assert (best.path, second.path) == ("shop/tokens.py", "shop/login.py")
    assert {"test", "docs"} <= {each.category for each in rest}
    assert "declares refresh_token" in best.reasons
    text = SHOP[best.path]
    assert best.excerpt == "".join(text.splitlines(True)[best.start_line - 1 : best.end_line])
    assert best.excerpt.startswith("def refresh_token")
    assert best.hash == hash_of(text.encode())
    assert "refresh_token" in [each.name for each in best.outline]
    assert len(best.outline) <= 12
    assert "make:test" in [each.task_id for each in context.tasks]


def test_code_comes_before_its_header_and_a_whole_name_before_a_part(project, find):
    project.write({"zip.h": "int pack(int size);\n", "zip.c": "int pack(int size) { return 1; }\n"})
    assert find("pack by size") == ["zip.c", "zip.h"]
    project.write({"queue.py": "# queue\n", "queue_stats.py": "# queue queue\n"})
    assert find("the queue hangs") == ["queue.py", "queue_stats.py"]


def test_a_test_leads_to_the_file_that_it_is_named_for(project, ws):
    project.write({"gate.py": "", "tests/test_gate.py": "# visitors are refused\n"})
    files = ws.code.context_for_task("visitors").files
    assert {each.path: each.reasons[0] for each in files} == {
        "tests/test_gate.py": "text: visitors",
        "gate.py": "named like tests/test_gate.py",
    }
    project.write({"old/gate.py": "", "tests/test_gate.py": "import gate  # for visitors\n"})
    files = ws.code.context_for_task("visitors").files
    assert {each.path: each.reasons[0] for each in files} == {
        "tests/test_gate.py": "text: visitors",
        "gate.py": "tested by tests/test_gate.py",
    }


def test_terms_files_and_folders_steer(project, find):
    assert find("ไม่ทำงาน") == []
    assert find("ไม่ทำงาน", terms=["parseInvoice"]) == ["shop/parsers.ts"]
    assert find("ไม่ทำงาน", files=["shop/tokens.py"]) == ["shop/tokens.py", "shop/clock.py"]
    assert find("ไม่ทำงาน", files=["docs"]) == ["docs/tokens.md"]
    project.write({"node_modules/x.js": ""})
    assert find("replicas", files=["node_modules/x.js"]) == ["node_modules/x.js", "deploy.yaml"]


def test_it_follows_the_files_and_shows_no_secret(project, find):
    assert find("replicas") == ["deploy.yaml"]
    project.write({"deploy.yaml": "", "new.toml": "replicas = 1\n"})
    assert find("replicas") == ["new.toml"]
    project.write({".juju.json": '{"secretGlobs": ["new.toml"]}'})
    assert find("replicas") == []


def test_the_tasks_follow_their_recipes(project, ws):
    for target in ("test", "lint"):
        project.write({"Makefile": f"{target}:\n", "p/a.c": target})
        assert [each.task_id for each in ws.code.context_for_task("a").tasks] == [f"make:{target}"]


@pytest.mark.parametrize("budget", [1500, 4000, 24_000])
def test_the_answer_keeps_to_its_budget(project, tools, budget):
    project.write({f"{n}.py": "ราคา = 1\n" * 200 for n in range(9)} | {"ราคา.js": "ราคา;" * 9000})
    answer = tools.call("context_for_task", goal="ราคา", maxBytes=budget, maxFiles=10)
    text = json.dumps(answer.to_dict(), ensure_ascii=False, separators=(",", ":"))
    assert len(text.encode()) <= budget
    assert all("ราคา" in each["excerpt"] for each in answer.data["files"])
    assert answer.truncated == (0 < len(answer.data["files"]) < 10) == (budget < 24_000)


def test_an_answer_from_part_of_the_index_says_so_and_the_next_is_whole(project, ws):
    project.write(SHOP)
    assert "call again" in ws.code.context_for_task("invoice", seconds=0).warnings[0]
    whole = ws.code.context_for_task("invoice")
    assert ("symbols: parseInvoice" in whole.files[0].reasons, whole.warnings) == (True, ())


def test_bad_arguments_are_refused(find):
    for goal, more, code in [
        (" ", {}, "INVALID_INPUT"),
        ("a" * 10_001, {}, "LIMIT_EXCEEDED"),
        ("a", {"max_files": 0}, "INVALID_INPUT"),
        ("a", {"files": [".env"]}, "PATH_DENIED"),
        ("a", {"files": ["no.py"]}, "NOT_FOUND"),
        ("a", {"files": ["blob.bin"]}, "UNSUPPORTED_ENCODING"),
    ]:
        with refused(code):
            find(goal, **more)
