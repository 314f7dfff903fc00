"""An MCP client finds a bug, fixes it, checks the fix and undoes it, all through `juju stdio`.

It makes a small project and a state folder of its own, and removes both afterwards.
"""

import sys
import tempfile
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

PROJECT = {
    "prices.py": """\
def with_discount(price, percent):
    return price + price * percent // 100
""",
    "test_prices.py": """\
import unittest

from prices import with_discount


class Prices(unittest.TestCase):
    def test_a_discount_lowers_the_price(self):
        self.assertEqual(with_discount(200, 10), 180)
""",
}


async def fix_a_bug(client):
    async def call(tool, **arguments):
        envelope = (await client.call_tool(tool, arguments)).structured_content
        if not envelope["ok"]:
            sys.exit(f"{tool}: {envelope['error']['message']} {envelope['error']['recovery']}")
        return envelope["data"]

    async def run_tests(expected_exit_code):
        job = await call("run_command", command=test_command)
        print(f"$ {test_command}: {job['stderr'].split()[-1]}")
        assert job["exitCode"] == expected_exit_code, job

    test_command = (await call("project_overview"))["tasks"][0]["command"]
    await run_tests(expected_exit_code=1)

    (match,) = (await call("search_code", query="def with_discount"))["matches"]
    (file,) = (await call("read_files", paths=[match["path"]]))["files"]
    edit = await call(
        "edit_file",
        path=file["path"],
        find="price + price",
        replace="price - price",
        expectedHash=file["hash"],
    )
    print(edit["files"][0]["diff"], end="")
    await run_tests(expected_exit_code=0)

    undo = await call("rollback_changes", changesetId=edit["changesetId"])
    print(f"Undid {edit['changesetId']}.")
    assert undo["files"][0]["hash"] == file["hash"]
    await run_tests(expected_exit_code=1)


async def main():
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as state:
        for name, content in PROJECT.items():
            Path(root, name).write_text(content)
        server = StdioServerParameters(
            command=str(Path(sys.executable).with_name("juju")),
            args=["stdio", "--root", root, "--trust", "trusted"],
            env={"JUJU_CONFIG_DIR": state},
        )
        async with Client(server) as client:
            await fix_a_bug(client)


if __name__ == "__main__":
    anyio.run(main)
