"""Jobs under kill -9, a jumping clock, changing zones and edits in mid-run. `make crash` runs the long one.

It goes in rounds, each with new jobs in the one store. In every other round the clock also moves back.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil

from tests.crash import judge
from tests.crash.events import NOTE_OF_AGENT, Events
from tests.rig.command import Matins
from tests.rig.webhook import Webhook

ZONES = ("UTC", "Asia/Kathmandu", "America/St_Johns", "Pacific/Auckland")
# The lock passes to whatever the script starts, so a leftover of the last run shows as an overlap too.
NOTE = """exec 9> "$HOME/$MATINS_JOB.lock"; flock -n 9 || echo "$MATINS_JOB" >> "$HOME/overlaps"
echo "$MATINS_JOB ${MATINS_DUE_AT:--} $MATINS_RUN_ID" >> "$HOME/ledger"
"""
WORK = ("true", "sleep 0.2", "setsid sleep 300 & sleep 0.5", "sleep 1; exit 3")
HALF = "[ $(($$ % 2)) = 0 ]"
LIMIT = {"role": "assistant", "stopReason": "error", "errorMessage": "Usage limit. Try again in 2 minutes."}
ANSWER = {"role": "assistant", "stopReason": "stop", "content": "Done.", "usage": {"input": 5, "output": 1}}
ENDS = [json.dumps({"type": "message_end", "message": message}) for message in (LIMIT, ANSWER)]
STAND_IN = f"""#!/bin/sh
[ "$1" = --version ] && exit
case $MATINS_JOB in e*) ;; *) {NOTE} ;; esac
if [ $(($$ % 9)) = 0 ]; then echo '{ENDS[0]}'; else {NOTE_OF_AGENT}; echo '{ENDS[1]}'; fi
echo '{{"type":"agent_settled"}}'
"""


def instant(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


class Storm:
    def __init__(self, matins, seed):
        self.matins, self.random = matins, random.Random(seed)
        self.rounds = self.kills = self.started = self.events = self.offset = self.highest = 0
        self.webhook = Webhook()
        self.webhook.up()
        self.clock = matins.user_home / "offset"
        self.move(0)
        (matins.user_home / "pi").write_text(STAND_IN)
        (matins.user_home / "pi").chmod(0o755)
        matins.env["PATH"] = f"{matins.user_home}:{matins.env['PATH']}"
        matins.env |= {
            "PYTHONPATH": str(Path(__file__).parent / "clock"),
            "CLOCK_OFFSET_FILE": str(self.clock),
        }
        git = (
            "git init -q; git -c user.name=test -c user.email=test@localhost commit -q --allow-empty -m First"
        )
        subprocess.run(git, shell=True, cwd=matins.folder, env=matins.env, check=True)
        matins("config", "set", "max-parallel", "12")

    def move(self, seconds):
        self.offset += seconds
        self.highest = max(self.highest, self.offset)
        self.clock.with_suffix(".new").write_text(str(self.offset))
        self.clock.with_suffix(".new").replace(self.clock)

    def round(self, jobs, steps, events=0):
        """Returns the faults that the judge finds. `events` is how many each source lists at a time."""
        self.rounds += 1
        self.rewinds, self.rewound = self.rounds % 2 == 0, 0
        self.add_jobs(jobs)
        self.flow = Events(self.matins, f"e{self.rounds}") if events else None
        # The first slot of an interval is 5 s on, and the clock is never moved back before that.
        self.floor = time.time() + self.offset
        self.commands, self.server = [], self.matins.start("serve")
        acts = (
            [self.kill] * 8
            + [self.tick] * 2
            + [self.jump] * 4
            + [self.meddle] * 3
            + [self.switch, self.rezone]
            + [lambda: self.flow.more(events)] * (2 if events else 0)
        )
        for _ in range(steps):
            self.random.choice(acts)()
            time.sleep(self.random.uniform(0.05, 0.3))
        faults = self.calm()
        found = judge.judge(self.matins, self.windows, self.rewound, f"r{self.rounds}-")
        self.started += found.started
        return found.faults + faults

    def add_jobs(self, count):
        """Those in `windows` are switched only by commands that are left alone, so their slots are known."""
        self.windows, self.others = {}, []
        kinds = [
            (),
            (),
            ("--gate", HALF),
            ("--check", HALF, "--retries", "1"),
            ("--late", "0"),
            ("--timeout", "1s"),
        ]
        for number in range(count):
            name, when = f"r{self.rounds}-{number}", self.random.choice(("5s", "*/5 * * * * *"))
            self.matins.shell(name, NOTE + self.random.choice(WORK), *kinds[number % len(kinds)], when=when)
            self.windows[name] = []
        for name, when, *flags in (
            ("after", f"after r{self.rounds}-0"),
            ("worktree", "20s", "--worktree"),
            ("memory", "10s", "--memory", "--if-changed", "date +%M"),
            ("told", "30s", "--notify", self.webhook.url(), "--notify-on", "always"),
            ("agent", "5s", "--agent", "pi", "--budget-day", "1m"),
            ("thrice", "every 5s 3 times"),
            ("once", "in 1 minute"),
            *((f"fickle{number}", "5s") for number in range(3)),
        ):
            self.others.append(f"r{self.rounds}-{name}")
            self.matins.shell(self.others[-1], NOTE + "sleep 0.3", "--enable", *flags, when=when)
        self.enable(*self.windows)

    def enable(self, *names):
        for job in self.matins.json("enable", *names):
            self.windows[job["id"]].append([instant(job["nextAt"]), None])

    def stop(self, command, *names):
        for job in self.matins.json(command, *names):
            self.windows[job["id"]][-1][1] = instant(job["updatedAt"])

    def kill(self):
        """A dispatcher, a runner or a command, wherever it has got to."""
        ours = [each for each in self.matins.processes() if self.is_matins(each)]
        with suppress(psutil.Error, IndexError):
            self.random.choice(ours).kill()
            self.kills += 1
        if self.server.poll() is not None and self.random.random() < 0.7:
            self.server = self.matins.start("serve")

    def is_matins(self, process):
        with suppress(psutil.Error):
            return "python" in os.path.basename(process.exe())
        return False

    def tick(self):
        self.commands.append(self.matins.start("tick"))

    def jump(self):
        if self.rewinds and self.random.random() < 0.25:
            back = min(self.random.randint(3, 60), int(time.time() + self.offset - self.floor))
            self.rewound += back + 5
            self.move(-back)
        else:
            self.move(self.random.choice((2, 3, 4, 5, 5, 5, 12, 90)))

    def rezone(self):
        self.matins.env["TZ"] = self.random.choice(ZONES)
        self.tick()

    def meddle(self):
        steady, other = self.random.choice(list(self.windows)), self.random.choice(self.others[-3:])
        words = self.random.choice(
            [
                ("edit", steady, "--prompt", NOTE + self.random.choice(WORK)),
                ("run", steady),
                ("kill", steady),
                ("pause", steady, "--until", "20s"),
                ("edit", other, "--when", self.random.choice(("7s", "in 10s", "*/10 * * * * *"))),
                *((command, other) for command in ("disable", "enable", "delete", "restore", "run")),
            ]
        )
        self.commands.append(self.matins.start(*words, stderr=subprocess.DEVNULL))
        if self.random.random() < 0.3:
            time.sleep(self.random.uniform(0.03, 0.2))
            self.kills += self.commands[-1].poll() is None
            self.commands[-1].kill()

    def switch(self):
        if self.rewinds:
            return  # The windows of a job would overlap, and say nothing.
        name, command = self.random.choice(list(self.windows)), self.random.choice(("disable", "delete"))
        self.stop(command, name)
        if command == "delete":
            self.matins("restore", name)
        self.enable(name)

    def calm(self):
        self.move(self.highest - self.offset)
        self.stop("disable", *self.windows)
        for command in self.commands:
            command.wait(120)
        for name in self.others:
            self.matins("delete", name, status=None)
        count, faults = self.flow.end(self.pass_time) if self.flow else (0, [])
        self.events += count
        self.server.terminate()
        self.server.wait(60)

        def is_quiet():
            self.matins("tick")
            [status] = self.matins.json("status")
            return not (
                status["running"] or status["waiting"] or any(map(self.is_matins, self.matins.processes()))
            )

        self.matins.until(is_quiet, 180)
        return faults

    def pass_time(self):
        time.sleep(0.3)
        self.move(130 if self.matins.json("holds") else 5)
        self.matins("tick")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=1000, help="go on until this many have started")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    args = parser.parse_args()
    matins = Matins(Path(tempfile.mkdtemp(prefix="matins-crash-")))
    print(f"seed {args.seed}, state in {matins.home}")
    storm = Storm(matins, args.seed)
    try:
        while storm.started < args.slots or storm.kills < args.kills or storm.events < args.events:
            faults = storm.round(jobs=40, steps=250, events=20 if storm.events < args.events else 0)
            print(
                f"round {storm.rounds}: {storm.started} slots started, {storm.events} events, {storm.kills} kills",
                *faults,
                sep="\n",
                flush=True,
            )
            if faults:
                return 1
    finally:
        matins.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
