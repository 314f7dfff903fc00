import shlex
import sys

from jujucore import Create, Delete, Move, Write

IMPORT = f"{shlex.quote(sys.executable)} -S -c 'import value; print(value.N, end=\"\")'"


def test_a_command_runs_the_code_as_it_is_now(project, ws):
    """Each of these leaves a file of the same size, most of them within the same second."""
    project.write({"value.py": "N = 0", "other.py": "N = 9"})
    steps = [
        ("0", lambda: None),
        ("9", lambda: ws.changes.make([Delete("value.py"), Move("other.py", "value.py")])),
        ("0", ws.changes.undo),
        ("1", lambda: ws.changes.make([Write("value.py", "N = 1")])),
        ("3", lambda: [ws.changes.make([Write("value.py", f"N = {n}")]) for n in (2, 3)]),
        ("2", ws.changes.undo),
        (
            "4",
            lambda: [
                ws.changes.make([op]) for op in (Delete("value.py"), Create("value.py", "N = 4"))
            ],
        ),
    ]
    for expected, change in steps:
        change()
        assert ws.jobs.run(IMPORT).stdout == expected
    assert list((project.root / "__pycache__").iterdir())
