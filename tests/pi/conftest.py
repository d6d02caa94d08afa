import json
import signal
import subprocess
from pathlib import Path

import pytest

from matins.setup import extension
from tests.sessions.terminal import Terminal


class Desk:
    """A home with matins set up in Pi, and the Pi processes opened in it."""

    def __init__(self, matins, server):
        self.matins, self.server, self.opened = matins, server, []
        server.play(["Noted."])
        self.setup = matins.use("pi", server)
        self.env = {**matins.env, **self.setup.variables}
        self.agent_folder = Path(self.env["HOME"], ".pi", "agent")
        self.extension = extension.install(str(matins.home))
        self.configure(packages=[self.extension], quietStartup=True)

    def configure(self, **settings):
        path = self.agent_folder / "settings.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | settings))

    def open(self, *args, **more):
        terminal = Terminal([self.setup.program, *args], self.env, self.matins.folder, **more)
        self.opened.append(terminal)
        terminal.shows("m1")
        return terminal

    def headless(self, *args):
        options = {"env": self.env, "cwd": self.matins.folder, "capture_output": True, "text": True}
        return subprocess.run([self.setup.program, *args], input="", timeout=120, **options)

    def talk(self):
        """A Pi whose session has had a turn, and so has a file."""
        terminal = self.open("hello")
        terminal.shows("Noted.")
        return terminal

    @property
    def session_file(self):
        (path,) = self.agent_folder.glob("sessions/*/*.jsonl")
        return path

    def turns(self):
        """What was said, as Pi reads it: from the file's last entry back through its parents."""
        entries = [json.loads(line) for line in self.session_file.read_text().splitlines()[1:]]
        by_id, entry, said = {each["id"]: each for each in entries}, entries[-1], []
        while entry:
            message = entry.get("message", {})
            if message.get("role") in ("user", "assistant"):
                said[:0] = [part["text"] for part in message["content"] if "text" in part]
            entry = by_id.get(entry["parentId"])
        return said

    def outcomes(self, *name):
        return [(run["status"], run["reason"]) for run in self.matins.json("log", *name)]


@pytest.fixture
def desk(matins, server):
    desk = Desk(matins, server)
    yield desk
    for terminal in desk.opened:
        terminal.close(signal.SIGKILL)
