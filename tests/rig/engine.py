"""The real engine and store, on a clock that the test moves. The test plays each run's processes.

world = World(store, monkeypatch)
world.add("a", "daily at 9am", gate="take")
world.queue["a"] = ["one"]                  # what the gate will take
world.at("09:00"); world.finish("a", offline)
"""

import hashlib
from collections import defaultdict
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from types import SimpleNamespace

from matins import clock
from matins.accounts import identity
from matins.engine import detach, recover, runner, tick
from matins.execute import environment, gate, steps
from matins.execute.active import Active
from matins.execute.attempt import Attempt
from matins.execute.watch import Watch
from matins.model.run import Cause
from matins.notify import inbox
from matins.service import lookup, operations, overview
from matins.store import items, runs, values

DAY_ONE = "2030-01-01"


def instant(text):
    return int(datetime.fromisoformat(f"{text if '-' in text else f'{DAY_ONE}T{text}'}Z").timestamp() * 1000)


def paid(run, dollars=1):
    return run._replace(
        answered=True, session_id=f"s-{run.id}", input_tokens=10, output_tokens=1, cost=dollars
    )


def ok(run, answer="Done."):
    return paid(run).succeeded()._replace(final_text=answer)


def offline(run):
    return run.failed("network", "connection refused")._replace(cause=Cause(passing=True))


def broken(run):
    return paid(run).failed("reported", "it could not be done")


def limit(run, reset=None, answered=True):
    return (paid(run) if answered else run).failed("quota", "usage limit")._replace(cause=Cause(reset=reset))


class World:
    def __init__(self, store, monkeypatch):
        self.store, self.now = store, instant("00:00")
        self.launched, self.going = [], {}
        """Runs that no runner has taken up yet, and by job the attempts that are past their gates."""
        self.queue, self.state, self.gate_works = defaultdict(list), defaultdict(str), True
        monkeypatch.setattr(clock, "now", lambda: self.now)
        monkeypatch.setattr(
            detach, "start", lambda _, role, *args: self.launched.extend(args[: role == "runner"])
        )
        monkeypatch.setattr(gate, "Command", self._command)
        monkeypatch.setattr(steps, "after_death", lambda _, run, place: run)
        store.db.execute("PRAGMA synchronous = OFF")
        values.put(store, "settings", "notify-desktop", "false")
        values.put(store, "settings", "notify", "json://127.0.0.1:1/")

    def add(self, name, when, agent="pi", **options):
        changes = {"prompt": name, "when": when, "agent": agent, "tz": "UTC", **options}
        return operations.create(self.store, name, changes, self.now, enable=True).job

    def job(self, name):
        return lookup.find(self.store, name, deleted=True)

    def at(self, text):
        self.later(instant(text) - self.now)

    def later(self, milliseconds=0):
        """One tick at that time, and the runners that it starts, as far as their agents."""
        self.now += milliseconds
        recover.recover(self.store)
        tick.advance(self.store, self.now)
        self.take_up()

    def take_up(self):
        while self.launched:
            place = Active(self.store, run_id := self.launched.pop(0))
            if not place.take():
                continue
            if not (begun := runner.take_up(self.store, run_id, self.now)):
                place.release()
                continue
            job, item, run, profile = begun
            held = ExitStack()
            held.callback(place.release)
            account = identity.account(profile, environment.build(self.store, job, profile, run_id))
            run, watch = run._replace(account=account, transcript=None), Watch(run_id, place, False, int)
            attempt = Attempt(
                self.store, job, item, run, profile, watch, held, partial(runner.save, self.store)
            )
            assert job.id not in self.going, f"two runs of {job.id} at once"
            self.going[job.id] = attempt
            gate.before(attempt)
            if not attempt.is_going:
                self._record(job.id)

    def data(self, name):
        """What the agent of the job's run is given."""
        return [piece.text for piece in self.going[name].item.data if piece.origin != "state"]

    def finish(self, name, outcome=ok, **more):
        self.going[name].run = outcome(self.going[name].run, **more)
        run = self._record(name)
        self.take_up()
        return run

    def crash(self, name):
        self.going.pop(name).held.close()

    def log(self, name=None):
        return [run.outcome for run in runs.history(self.store, name)]

    def owed(self):
        return [(item.job_id, item.wait) for item in items.in_states(self.store, "owed", "aside")]

    def inbox(self):
        return [entry.title for entry in inbox.entries(self.store)]

    def alerts(self):
        return [
            row[0]
            for row in self.store.db.execute("SELECT title FROM messages WHERE tone != 'info' ORDER BY id")
        ]

    def attention(self):
        return [each.text for each in overview.concerns(self.store, self.now) if each.kind != "timer"]

    def close(self):
        for name in list(self.going):
            self.crash(name)

    def _record(self, name):
        attempt = self.going.pop(name)
        return runner.record(self.store, attempt.item, attempt.run, None, attempt.watch.place, attempt.held)

    def _command(self, attempt, name, script, **_):
        """A gate takes one entry from its job's queue. `--if-changed` prints its job's state."""
        waiting = self.queue[attempt.job.id]
        if name == "gate":
            code = 2 if not self.gate_works else 0 if waiting else 1
            text = waiting.pop(0) if code == 0 else ""
        else:
            code, text = 0, self.state[attempt.job.id]
        return SimpleNamespace(
            stop=None,
            code=code,
            err=SimpleNamespace(length=0),
            complaint="it has no network",
            is_cut=False,
            digest=hashlib.sha256(text.encode()),
            data=lambda: text,
        )
