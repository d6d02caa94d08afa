"""How quick a real `matins ui` is, in a pseudo-terminal. Alone: `python -m bench.ui [STATE_FOLDER]`."""

import fcntl
import itertools
import json
import os
import select
import statistics
import struct
import sys
import tempfile
import termios
import time
from contextlib import closing
from typing import NamedTuple

import psutil

from matins import clock
from matins.execute import transcript
from matins.model.run import fresh
from matins.service import operations
from matins.store import Store, jobs, runs

LONG = "ui-long-transcript"
LAST_WORDS = "Nothing-follows-this"
UP, DOWN, PAGE_UP, PAGE_DOWN, HOME, END = (f"\x1b[{code}" for code in ("A", "B", "5~", "6~", "H", "F"))
# As the kitty protocol spells it. After a bare escape, Textual waits 100 ms for the rest of a sequence.
ESCAPE = "\x1b[27u"
# Through each page, a search and the form. Each key changes the screen, and none the store.
TOUR = [
    *(DOWN, DOWN, PAGE_DOWN, PAGE_DOWN, END, HOME, "\r", "l", ESCAPE, ESCAPE, "s", "s", "s"),
    *("2", DOWN, PAGE_DOWN, PAGE_DOWN, "f", "f", "3", "4", "5", "6", "7", "8", "9", "1", "?", ESCAPE),
    *("/", "1", "2", ESCAPE, "n", "\t", *"daily at 9am", "\t", *"Hello", ESCAPE, "y"),
]


def measure(home, size=(120, 40), idle_seconds=20):
    """Figures by name, in ms or per cent. A job with a transcript of 100 MB is added to the folder.

    A time runs from the key to the last byte of its answer; `_cpu_` figures leave out waiting for a busy machine.
    """
    _add_long_transcript(home)
    with closing(_Terminal(home, size)) as warming:
        warming.wait_for("new job")
    starts = []
    for _ in range(5):
        with closing(_Terminal(home, size)) as ui:
            starts.append((ui.wait_for("new job"), ui.cpu()))
    with closing(_Terminal(home, size)) as ui:
        ui.wait_for("new job")
        ui.listen(3)
        began, cpu = time.monotonic(), ui.cpu()
        ui.listen(idle_seconds)
        idle = (ui.cpu() - cpu) / (time.monotonic() - began) / 10
        keys = [ui.press(key) for key in TOUR]
        for key in ("/", LONG, "\r", "\r"):
            ui.press(key)
        followed = max(_change_elsewhere(home, ui) for _ in range(5))
        cpu = ui.cpu()
        ui.send("\r")
        opened, open_cpu = ui.wait_for(LAST_WORDS), ui.cpu() - cpu
        ui.listen(0.3)
        keys += [ui.press(key) for key in (UP, PAGE_UP, PAGE_UP, HOME, PAGE_DOWN, END)]
        return {
            "first_draw_ms": statistics.median(wall for wall, _ in starts),
            "first_draw_cpu_ms": statistics.median(cpu for _, cpu in starts),
            "key_median_ms": statistics.median(each.wall for each in keys),
            "key_slowest_ms": max(each.wall for each in keys),
            "key_median_cpu_ms": statistics.median(each.cpu for each in keys),
            "key_slowest_cpu_ms": max(each.cpu for each in keys),
            "idle_cpu_percent": idle,
            "change_shown_slowest_ms": followed,
            "transcript_open_ms": opened,
            "transcript_open_cpu_ms": open_cpu,
            "memory_mb": ui.process.memory_info().rss / 1e6,
        }


def fill(home, job_count=1000, run_count=100_000):
    whens = (
        "every 5m",
        "daily at 9am",
        "0 */2 * * *",
        "every weekday at 17:30",
        "every 30m between 09:00 and 17:00",
    )
    now = clock.now()
    with closing(Store(home)) as store, store.write():
        made = []
        for n in range(job_count):
            changes = {"agent": "pi", "cwd": home, "prompt": f"Do chore {n}.", "when": whens[n % len(whens)]}
            made.append(operations.create(store, f"job-{n:04}", changes, now, enable=True).job)
        for n in range(run_count):
            job, at = made[n % job_count], now - (run_count - n) * 6000
            run = fresh(job, "schedule", at)._replace(
                status="ok", position=at, started_at=at, finished_at=at + 5000
            )
            run = run._replace(
                input_tokens=1000 + n * 37 % 9000, output_tokens=200, final_text=f"**Done**: {n}. " * 20
            )
            runs.add_copies(store, [run.failed("agent", "it broke") if n % 23 == 0 else run])
            jobs.update(store, job.key, last_run=run.id)


def _change_elsewhere(home, ui):
    mark = os.urandom(8).hex()
    with closing(Store(home)) as store:
        operations.change(store, LONG, {"check": mark}, clock.now())
    ui.send("")
    waited = ui.wait_for(mark)
    ui.listen(0.13)
    return waited


def _add_long_transcript(home):
    with closing(Store(home)) as store:
        if jobs.by_name(store, LONG):
            return
        now = clock.now()
        changes = {"agent": "shell", "cwd": home, "prompt": "true", "when": "manual"}
        job = operations.create(store, LONG, changes, now).job
        run = fresh(job, "manual", now)._replace(status="ok", started_at=now, finished_at=now, position=now)
        run = run._replace(transcript=transcript.place(job, run.id))
        written = transcript.Transcript(os.path.join(home, run.transcript))
        for n in itertools.count():
            if written.cut or transcript.size(store, run) > transcript.LIMIT - 10_000:
                break
            written.say("said", f"Step **{n}** is done:\n\n- one thing\n- and `another`")
            written.say("result", f"{n} is a line of a tool's output\n" * 41)
            written.flush()
        written.say("said", LAST_WORDS)
        written.close()
        assert not written.cut, written.cut
        runs.add_copies(store, [run])


class _Answer(NamedTuple):
    wall: float
    cpu: float


class _Terminal:
    def __init__(self, home, size):
        self._ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        env = {name: os.environ[name] for name in ("PATH", "PYTHONPYCACHEPREFIX") if name in os.environ}
        env |= {
            "HOME": home,
            "MATINS_HOME": home,
            "MATINS_TIMER": "none",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        }
        self._sent = time.monotonic()
        command = [sys.executable, "-m", "matins", "ui"]
        self.process = psutil.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, cwd=home)
        os.close(theirs)

    def cpu(self):
        return sum(self.process.cpu_times()[:2]) * 1000

    def send(self, keys):
        self._sent = time.monotonic()
        os.write(self._ours, keys.encode())

    def press(self, key):
        # Each minute redraws the times on the screen, which would pass for the end of this key's answer.
        if (left := (1 - time.time()) % 60) < 3:
            self.listen(left)
        cpu = self.cpu()
        self.send(key)
        assert self._read(10), f"{key!r} drew nothing"
        last, last_cpu = time.monotonic(), self.cpu()
        while self._read(0.7):
            last, last_cpu = time.monotonic(), self.cpu()
        return _Answer((last - self._sent) * 1000, last_cpu - cpu)

    def wait_for(self, text):
        seen = b""
        while text.encode() not in seen:
            seen += (more := self._read(60))
            assert more, f"{text!r} was never drawn"
        return (time.monotonic() - self._sent) * 1000

    def listen(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._read(left)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def _read(self, patience):
        return os.read(self._ours, 1 << 16) if select.select([self._ours], [], [], patience)[0] else b""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = os.path.abspath(sys.argv[1]) if sys.argv[1:] else scratch
        os.environ |= {"MATINS_HOME": folder, "MATINS_TIMER": "none"}
        if not os.path.exists(Store(folder).path):
            fill(folder)
        print(json.dumps({name: round(figure, 2) for name, figure in measure(folder).items()}, indent=2))
