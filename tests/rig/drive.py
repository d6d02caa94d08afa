"""One start of a real agent through its module alone, with no store and no runner."""

import json
import queue
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

import psutil

from matins import agents
from matins.agents.contract import Event, Report, Request
from tests.rig.agents import configure
from tests.rig.model import ModelServer


class Ended(NamedTuple):
    report: Report
    events: list[Event]
    records: list[dict]
    args: list[str]
    stderr: str
    exit_code: int
    lines: list[bytes]
    """Standard output as it came."""
    request: Request

    def texts(self, kind):
        return [event.text for event in self.events if event.kind == kind]


class Driver(ModelServer):
    """A model server, with an agent set up to use it from `home` and to work in `cwd`."""

    def __init__(self, agent, root):
        super().__init__()
        self.root, self.home, self.cwd, self.sessions = root, root / "home", root / "work", root / "sessions"
        for folder in (self.home, self.cwd, self.sessions):
            folder.mkdir(exist_ok=True)
        self.start, self.view = agents.command(agent).start, agents.stream(agent).view
        self.check_login = agents.login(agent).check
        self.setup = configure(agent, self.home, self)

    def run(self, script=("Done.",), prompt="Go.", stop=None, **fields):
        """`fields` are those of `Request`. The agent is ended once `stop(report)` is true."""
        self.play(script)
        scratch = Path(tempfile.mkdtemp(dir=self.root))
        usual = {"cwd": str(self.cwd), "env": self.setup.env, "model": self.setup.model}
        usual |= {"scratch": str(scratch), "sessions": str(self.sessions)}
        request = Request(self.setup.program, prompt, **usual | fields)
        launch, records, errors, lines = self.start(request), [], [], queue.SimpleQueue()
        raw = []
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = psutil.Popen(launch.args, cwd=request.cwd, env=request.env | launch.env, **pipes)
        for pipe in (process.stdout, process.stderr):
            threading.Thread(target=_pump, args=(pipe, lines), daemon=True).start()
        try:
            _send(launch, process)
            open_pipes = 2
            while open_pipes and not (launch.report.hopeless or (stop and stop(launch.report))):
                pipe, line = lines.get(timeout=120)
                if not line:
                    open_pipes -= 1
                elif pipe is process.stderr:
                    errors.append(line.decode(errors="replace"))
                    launch.feed_error(errors[-1].rstrip("\n"))
                elif line.startswith(b"{"):
                    raw.append(line)
                    records += () if launch.skip(line) else launch.feed(json.loads(line))
                    _send(launch, process)
            if not open_pipes:
                process.wait(120)
        finally:
            _end(process)
        records += launch.finish(process.returncode)
        events = [event for record in records for event in self.view(record)]
        stderr = "".join(errors)
        return Ended(launch.report, events, records, launch.args, stderr, process.returncode, raw, request)


def _pump(pipe, lines):
    with pipe:
        for line in pipe:
            lines.put((pipe, line))
    lines.put((pipe, b""))


def _send(launch, process):
    for item in launch.outbox:
        if item is None:
            process.stdin.close()
        else:
            process.stdin.write(item)
            process.stdin.flush()
    launch.outbox.clear()


def _end(process):
    for each in [*process.children(recursive=True), process] if process.is_running() else ():
        try:
            each.kill()
        except psutil.NoSuchProcess:
            pass
    process.stdin.close()
    process.wait()
