"""A scratch home with a cron of its own, in which one tool is timed."""

import json
import marshal
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from bench import data
from bench.plan import CHECKOUT
from bench.report import Failed
from tests.rig import agents
from tests.rig.cron import private_cron, why_not

_PATIENCE = 600
_MOST_CRON_ENTRIES = 4000
"""Debian's crontab takes 10,000 lines, and pi-tick writes two for a job."""
_SESSION_FILE = f"""for word; do
  [ "$last" = --session-dir ] && echo '{{"type":"session","cwd":"'$PWD'"}}' > "$word/0_{data.SESSION}.jsonl"
  last=$word
done
"""

why_no_cron = cache(why_not)


class Taken(NamedTuple):
    status: int
    ms: float
    mib: float
    detached_mib: float
    """The highest peak among the processes that it left behind."""
    output: str


class World:
    """Where no private cron can be had, the timer is `none`, and the user's crontab is left alone."""

    def __init__(self, plan, stack):
        self.plan, self.root = plan, Path(tempfile.mkdtemp(dir=plan.root))
        stack.callback(shutil.rmtree, self.root, ignore_errors=True)
        stack.callback(self._end_leftovers)
        self.home, self.work, self.bin = self.root / "home", self.root / "work", self.root / "bin"
        for folder in (self.home, self.work, self.bin):
            folder.mkdir()
        self.state = self.home / ".local/state/matins"
        self.cron = None if why_no_cron() else stack.enter_context(private_cron(self.root))
        self.env = {"HOME": str(self.home), "PATH": f"{self.bin}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.env |= {} if self.cron else {"MATINS_TIMER": "none"}
        self.command = [plan.matins]
        (self.root / "stream").write_text("".join(data.pi_stream(plan.seed)), encoding="utf-8")
        for agent in ("pi", "claude", "codex"):
            self.stand_in(agent, f"exec cat {self.root}/stream")
        stopwatch = self.inside([sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")])
        self._stopwatch = subprocess.Popen(stopwatch, env={}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        stack.callback(self._stopwatch.stdin.close)

    def stand_in(self, agent, script):
        """Put a script on PATH in an agent's place, so that next to none of a run's cost is the agent's."""
        (self.bin / agent).write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\n{_SESSION_FILE}{script}\n')
        (self.bin / agent).chmod(0o755)

    def inside(self, argv):
        return self.cron.inside(argv, self.work) if self.cron else list(map(str, argv))

    def time(self, argv, *, terminal=False, says="", statuses=(0,), settle=True, env=()):
        """Run a command to its end. With `settle`, what it detached is then waited for, untimed."""
        argv, watch = list(map(str, argv)), self._stopwatch
        marshal.dump((argv, self.env | dict(env), str(self.work), terminal, settle), watch.stdin)
        watch.stdin.flush()
        if not select.select([watch.stdout], [], [], _PATIENCE)[0]:
            watch.stdin.close()
            raise TimeoutError(f"{argv} has not ended in {_PATIENCE} s")
        taken = Taken(*marshal.load(watch.stdout))
        if taken.status not in statuses or says not in taken.output or "Traceback (most" in taken.output:
            raise Failed(f"{taken.output[-400:]} [{argv[1:]} exited {taken.status}, and was to say {says!r}]")
        self.check_detached()
        return taken

    def check_detached(self):
        log = self.state / "errors.log"
        if log.exists() and (text := log.read_text()):
            log.write_text("")
            raise Failed(f"a detached process said: {text}")

    def matins(self, *args, **how):
        return self.time([self.plan.matins, *args], **how)

    def json(self, *args):
        with self.started([self.plan.matins, *args, "--json"]) as process:
            records = [json.loads(line) for line in process.stdout]
            if process.wait():
                raise Failed(f"{args} exited {process.returncode}")
        return records

    @contextmanager
    def started(self, argv, env=()):
        """A process to talk to. It is ended on the way out, and what it detached is not."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "process_group": 0}
        with subprocess.Popen(self.inside(argv), env=self.env | dict(env), cwd=self.work, **pipes) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, 15)

    def apply(self, jobs):
        """Make many enabled jobs in one command. Each is `name: (agent, when, prompt)`."""
        folder = Path(tempfile.mkdtemp(dir=self.work))
        for name, (agent, when, prompt) in jobs.items():
            front = f'agent: {agent}\nwhen: "{when}"\nenabled: true\nnotify-on: never'
            (folder / f"{name}.md").write_text(f"---\n{front}\n---\n{prompt}\n")
        self.matins("apply", folder, settle=False)

    def settled(self, count):
        """The log, once that many runs have ended. All must be ok."""

        def ended():
            log = self.json("log")
            return len(log) >= count and all(run["finishedAt"] for run in log) and log

        log = until(ended, f"{count} runs", gap=1)
        self.check_detached()
        if [run["status"] for run in log] != ["ok"] * count:
            raise Failed(f"{len(log)} runs of {count}; not ok: {[r for r in log if r['status'] != 'ok'][:1]}")
        return log

    def fill(self, tool, size):
        plan = self.plan
        argv = [plan.python, "-m", "bench.fill", tool, *size, plan.seed, plan.now]
        self.time(argv, env={"PYTHONPATH": str(CHECKOUT)})

    def _end_leftovers(self):
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd().startswith(str(self.root)):
                    process.kill()


@contextmanager
def empty(plan):
    with ExitStack() as stack:
        yield World(plan, stack)


def with_jobs(plan, size, stack):
    world = World(plan, stack)
    world.fill("matins", size)
    (world.work / "from-a-file.md").write_text("---\nagent: pi\nwhen: daily at 9am\n---\nGo.\n")
    _add_proposer_and_debtor(world)
    world.matins("enable", data.SHOWN)  # This installs the timer's entry.
    world.matins("tick")
    os.sync()
    return world


def _add_proposer_and_debtor(world):
    """A job that changes a small repository, and one that owes an input."""
    (world.home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.org\n")
    repository, shell = world.root / "repository", ("--agent", "shell", "--when", "manual")
    world.time(["/usr/bin/git", "init", "--quiet", "--initial-branch=main", repository])
    world.time(["/usr/bin/git", "-C", repository, "commit", "--quiet", "--allow-empty", "--message=First"])
    world.matins(
        "add", "proposer", *shell, "--worktree", "--cwd", repository, "--prompt", "date >> notes.txt"
    )
    world.matins("add", "owing", *shell, "--prompt", "true", "--enable")
    world.matins("pause", "owing")
    world.matins("run", "owing", "--input", world.work / "from-a-file.md", "--detach")


def filled(plan, size):
    """matins with that much data. Suites share it, so each leaves the jobs as it found them."""
    if size not in plan.worlds:
        plan.worlds[size] = with_jobs(plan, size, plan.open)
    return plan.worlds[size]


@contextmanager
def of_pi_tick(plan, size):
    """pi-tick with the same data, or None if there is no copy of it."""
    if not plan.pi_tick:
        yield None
        return
    with empty(plan) as world:
        node = shutil.which("node", path=agents.PATH) or shutil.which("node")
        if not node:
            raise Failed("pi-tick needs node on PATH")
        (world.bin / "node").symlink_to(node)
        world.fill("pi-tick", size)
        folder = shutil.copytree(plan.pi_tick, world.home / ".pi/agent/tick", dirs_exist_ok=True)
        world.command = [node, folder / "pi-tick.mjs"]
        if world.cron:
            when = time.strftime("%M %H * * *", time.localtime(time.time() + 12 * 3600))
            names = [job.name for job in data.jobs(plan.seed, size.jobs, plan.now) if job.enabled]
            start = " ".join(f"'{word}'" for word in world.command)
            entries = [f"# pi-tick: {name}\n{when} {start} run '{name}'\n" for name in names]
            world.cron.set_crontab("".join(entries[:_MOST_CRON_ENTRIES]).encode())
        os.sync()
        yield world


def pi_tick_ran(world):
    """It also exits 0 when it has run nothing."""
    with (world.home / ".pi/agent/tick/runs.jsonl").open("rb") as file:
        file.seek(-2000, os.SEEK_END)
        last = json.loads(file.readlines()[-1])
    return last["triggerKind"] == "manual" and bool(last["tokens"])


def until(condition, what, gap=0.2):
    deadline = time.monotonic() + _PATIENCE
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise Failed(f"waited {_PATIENCE} s for {what}")
        time.sleep(gap)
    return found
