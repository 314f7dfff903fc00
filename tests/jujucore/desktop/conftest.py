"""An X server, a session bus and a program of the tests' own. No test sees the real desktop."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from jujucore import Toolbox
from jujucore.config import Feature
from tests.support import Tools, eventually, needs

SESSION = (
    *("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE"),
    *("DBUS_SESSION_BUS_ADDRESS", "AT_SPI_BUS_ADDRESS"),
)
SYSTEM_PYTHON = "/usr/bin/python3"
HAS_GTK = "import gi; gi.require_version('Gtk', '3.0')"


class Screen(ExitStack):
    def open(self):
        for program in ("Xvfb", "dbus-daemon", "xdotool", "/usr/libexec/at-spi-bus-launcher"):
            needs(program)
        if subprocess.run([needs(SYSTEM_PYTHON), "-c", HAS_GTK]).returncode:
            needs("python3-gi with gir1.2-gtk-3.0")
        # A socket's path must be short.
        folder = self.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        self.env = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder}
        self.env |= {"GSETTINGS_BACKEND": "memory", "GIO_USE_VFS": "local", "LC_ALL": "C.UTF-8"}
        size = ("-screen", "0", "2000x1000x24")
        self.server = self._start("Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", *size)
        self.env["DISPLAY"] = f":{int(self.server.stdout.readline())}"
        address = f"--address=unix:path={folder}/bus"
        bus = self._start("dbus-daemon", "--session", "--nofork", "--print-address", address)
        self.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().decode().strip()
        self._log, self._seen = Path(folder, "events"), 0
        with self._log.open("w") as log:
            self.form = self._start(SYSTEM_PYTHON, Path(__file__).with_name("form.py"), stdout=log)
        assert eventually(self.events)

    def _start(self, *argv, stdout=subprocess.PIPE):
        process = subprocess.Popen(argv, env=self.env, stdout=stdout, start_new_session=True)
        self.enter_context(process)
        self.callback(os.killpg, process.pid, signal.SIGTERM)
        return process

    def events(self):
        return [json.loads(line) for line in self._log.read_text().split("\n")[self._seen : -1]]

    def forget(self):
        self._seen += len(self.events())

    def gets(self, *events):
        """The program has had exactly these since the last time."""
        eventually(lambda: len(self.events()) >= len(events))
        assert self.events() == [list(event) for event in events]
        self.forget()

    def focus(self, title):
        argv = ["xdotool", "search", "--onlyvisible", "--name", f"^{title}$", "windowfocus"]
        subprocess.run(argv, env=self.env, check=True)


@pytest.fixture(autouse=True)
def no_real_desktop(monkeypatch):
    for name in SESSION:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def shared_screen():
    with Screen() as made:
        made.open()
        yield made


@pytest.fixture
def screen(shared_screen, no_real_desktop, monkeypatch):
    for name in ("DISPLAY", "DBUS_SESSION_BUS_ADDRESS"):
        monkeypatch.setenv(name, shared_screen.env[name])
    shared_screen.focus("Form")
    shared_screen.forget()
    return shared_screen


@pytest.fixture
def ws(project):
    limits = {"desktop_settle_ms": 1, "desktop_pixels": 500}
    return project.open(features=(Feature.DESKTOP,), limits=limits)


@pytest.fixture
def hands(ws, screen):
    """A client that has the consent, and never has to ask."""
    ws.desktop.consent.allow(for_ms=None)
    return Tools(Toolbox(ws, trust="trusted"))
