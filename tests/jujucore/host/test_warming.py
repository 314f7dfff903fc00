"""What a server prepares while it is idle."""

from jujucore import Host, Toolbox
from tests.support import eventually


def test_an_idle_host_indexes_the_code_and_follows_changes(project):
    project.write({"a.py": "def one(): pass\n", "b.py": "def two(): pass\n"})
    ws = project.open()
    with Host(ws) as host:
        host.work_in_background()
        eventually(lambda: ws.code.index.parses == 2 and ws.timeline.points())

        project.write({"c.py": "def three(): pass\n"})
        assert Toolbox(host).call("list_files").ok
        eventually(lambda: ws.code.index.parses == 3 or not ws.tree.is_watched)

        assert [each.name for each in ws.code.symbols().symbols] == ["one", "two", "three"]
        assert ws.code.index.parses == 3


def test_a_warmed_search_sees_a_later_save_and_no_secret(project):
    project.write({"a.txt": "old needle\n", "b.txt": "needle\n", ".env": "needle=1\n"})
    ws = project.open()
    ws.files.warm(lambda: True)
    project.write({"a.txt": "new needle\n"})

    assert [each.text for each in ws.files.search("needle").matches] == ["new needle", "needle"]


def test_building_the_index_gives_way_and_goes_on_later(project):
    project.write({f"{name}.py": f"def {name}(): pass\n" for name in "abc"})
    index = project.open().code.index

    assert index.now(goes_on=lambda: index.parses < 1).pending == 2
    assert (index.now().pending, index.parses) == (0, 3)
