"""An excerpt is the declaration that matches best."""

import pytest

FILLER = "".join(f"def step{n}():\n    return {n}\n\n\n" for n in range(30))
WANTED = "def retry_upload(job):\n    pause(job.backoff)\n    return send(job, '--force')\n"


@pytest.fixture
def best(project, ws):
    def best(text, goal, path="a.py", **more):
        project.write({path: text})
        (found,) = ws.code.context_for_task(goal, **more).files
        lines = text.splitlines(True)
        assert found.excerpt == "".join(lines[found.start_line - 1 : found.end_line])
        return found

    return best


@pytest.mark.parametrize(
    "decoy",
    [
        '"""Retry an upload with backoff, even with --force."""\n',
        "from net import retry, upload, backoff  # --force\n",
        "def main():\n    retry_upload('--force')\n",
        "def retry(): ...\ndef upload(): ...\ndef backoff(): ...\n",
    ],
)
@pytest.mark.parametrize("goal", ["retry the upload with backoff", "upload backoff and `--force`"])
def test_the_declaration_wins_over_earlier_mentions(best, decoy, goal):
    assert best(decoy + FILLER + WANTED + FILLER, goal).excerpt.startswith(WANTED)


def test_a_method_wins_over_the_class_that_the_goal_also_names(best):
    steps = "".join(f"    def step{n}(self): ...\n" for n in range(80))
    text = f"class Lexer:\n{steps}    def read_escaped_quote(self): ...\n{steps}"
    for goal in ("`Lexer` drops an escaped quote", "Lexer.read_escaped_quote is slow"):
        assert best(text, goal).excerpt.startswith("    def read_escaped_quote")


def test_of_two_methods_of_one_name_the_goal_picks_one(best):
    text = f"class A:\n    def total(s): ...\n{FILLER}class B:\n    def total(s): tax()\n{FILLER}"
    assert "tax()" in best(text, "`total` forgets the tax").excerpt


def test_a_comment_above_belongs_to_its_declaration(best):
    filler = "".join(f"int step{n}(void) {{ return {n}; }}\n" for n in range(80))
    wanted = "/* Rounds the\n * price. */\nstatic int\nrp(int x)\n{\n  return x;\n}\n"
    assert best(filler + wanted + filler, "round prices", "a.c").excerpt.startswith(wanted)


def test_of_a_long_declaration_the_matching_lines_are_shown(best):
    steps = "    step()\n" * 100
    found = best(f"def run():\n{steps}    refund(order)\n{steps}", "refunds", max_bytes=1000)
    assert "refund(order)" in found.excerpt
    assert [each.name for each in found.outline] == ["run"]


def test_the_outline_leads_to_the_next_best_declaration(best):
    text = f"def upload(): ...\n{FILLER}{WANTED}{FILLER}"
    found = best(text, "retry the upload", max_bytes=1000)
    assert found.excerpt.startswith(WANTED)
    assert {"upload", "retry_upload"} <= {each.name for each in found.outline}
