"""How fast each agent's stream is read: `python -m tests.agents.speed`.

The real agent works through a scripted task, and what it printed is then read again and again.
"""

import itertools
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from tests.rig.agents import AGENTS, read, save, shell
from tests.rig.drive import Driver
from tests.rig.model import Reply

PROSE = "The build has been green since Tuesday, and two tests are slower than they were. "


def record(agent, driver, piece):
    source = driver.cwd / "source.py"
    save(source, "".join(f'    totals["row {n}"] = weigh(rows[{n}], "grams")\n' for n in range(250)))
    calls = [read(agent, source), shell(agent, "seq 1000")]
    steps = [Reply(PROSE * 2, [call], thought=PROSE * 4, piece=piece) for call in calls * 5]
    return driver.run([*steps, Reply(PROSE * 20, piece=piece)], allow=["seq *"] * (agent != "codex"))


def side_file(agent, driver, run):
    """The session file that some readers follow beside the stream, put where they look for it."""
    if agent == "gemini":
        return Path(shutil.copy(run.report.session_file, next(driver.home.glob(".gemini/tmp/*/chats"))))
    if agent == "copilot":
        return driver.home / ".copilot/session-state" / run.report.session_id / "events.jsonl"
    return Path(run.report.session_file) if agent == "codex" else None


def seconds_to_read(driver, run, beside):
    launch = driver.start(run.request)
    if hasattr(launch, "events"):
        launch.events.path = str(beside)
    began = time.process_time()
    for line in run.lines:
        if not launch.skip(line):
            launch.feed(json.loads(line))
    return time.process_time() - began


if __name__ == "__main__":
    print("agent     characters to a delta   kB   lines   MB/s")
    for agent, piece in itertools.product(AGENTS, (4, 64)):
        with tempfile.TemporaryDirectory() as root, Driver(agent, Path(root)) as driver:
            run = record(agent, driver, piece)
            beside = side_file(agent, driver, run)
            seconds = statistics.median(seconds_to_read(driver, run, beside) for _ in range(31))
            size = sum(map(len, run.lines)) + (beside.stat().st_size if beside else 0)
            print(f"{agent:10}{piece:21}{size / 1e3:5.0f}{len(run.lines):8}{size / seconds / 1e6:7.0f}")
