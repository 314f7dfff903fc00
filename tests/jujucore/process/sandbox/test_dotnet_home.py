"""The first run of a .NET SDK, which writes in the home folder."""

import os

from tests.sandboxes import Client, both, put, put_program

FIRST_RUN = """cd "${DOTNET_CLI_HOME:-$HOME}" && touch .dotnet/9.0.1.dotnetFirstUseSentinel &&
cat .nuget/NuGet/NuGet.Config"""


@both
def test_a_new_sdk_runs_with_the_owners_feeds(project, home, backend, monkeypatch):
    put_program(home / ".dotnet/dotnet", FIRST_RUN)
    (home / ".dotnet/sdk/9.0.1").mkdir(parents=True)
    put(home / ".nuget/NuGet/NuGet.Config", "<feeds/>")
    monkeypatch.setenv("PATH", f"{home}/.dotnet:{os.environ['PATH']}")
    client = Client(project, backend)

    assert client.printed("dotnet") == "<feeds/>"
    assert sorted(os.listdir(home / ".dotnet")) == ["dotnet", "sdk"]

    put(home / ".dotnet/9.0.1.dotnetFirstUseSentinel", "")
    assert client.printed('echo "$DOTNET_CLI_HOME"') == "\n"
