"""Random sequences of all that can befall a job, through the real engine and store. `make crash` runs many more.

Each piece of work is a token, which a gate takes from a queue or a leader gives as its answer.
"""

import os
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as some
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from matins.clock import DAY, HOUR, MINUTE, SECOND
from matins.engine import transitions
from matins.errors import BadInput
from matins.model import admission, attempts
from matins.model.run import Cause
from matins.notify import alerts, inbox
from matins.service import holds, manual, operations, owed
from matins.store import Store, items, runs
from tests.rig import engine
from tests.rig.engine import World

SEQUENCES = int(os.environ.get("SEQUENCES", "50"))
JOBS = {
    "gated": ("10m", "pi", {"gate": "take", "budget_day": "3"}),
    "changed": ("15m", "pi", {"gate": "take", "if_changed": "look", "retries": 1}),
    "once": ("in 20m", "pi", {"gate": "take"}),
    "leader": ("every 5m between 00:00 and 20:00", "shell", {}),
    "agent": ("after leader", "pi", {"retries": 2}),
    "script": ("after leader", "shell", {}),
}
OUTCOMES = {
    "ok": engine.ok,
    "offline": engine.offline,
    "broken": engine.broken,
    "limit": engine.limit,
    "refused": lambda run: engine.limit(run, answered=False),
    "check": lambda run: engine.broken(run).failed("check", "no")._replace(cause=Cause(check_output="no")),
}
EDITS = [
    {"prompt": "New."},
    {"window": "06:00-18:00"},
    {"window": None},
    {"late": "5m"},
    {"retries": 0},
    {"when": "7m"},
]
A_JOB = some.sampled_from(list(JOBS))


class Night(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.patches, self.folder = pytest.MonkeyPatch(), tempfile.mkdtemp()
        self.store = Store(self.folder)
        self.world = World(self.store, self.patches)
        self.numbers, self.offered = count(), set()
        """(Job, token) for each that was put in a queue or handed on."""
        self.done, self.slots_done, self.order = Counter(), Counter(), []
        for name, (when, agent, options) in JOBS.items():
            self.world.add(name, when, agent, **options)
            for _ in range(3 * ("gate" in options)):
                self.fill(name)

    def teardown(self):
        try:
            self.drain()
        finally:
            self.world.close()
            self.store.close()
            self.patches.undo()
            shutil.rmtree(self.folder)

    @rule(name=some.sampled_from(["gated", "changed", "once"]))
    def fill(self, name):
        self.world.queue[name].append(token := f"token {next(self.numbers)}")
        self.offered.add((name, token))

    @rule(
        step=some.sampled_from(
            [30 * SECOND, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 20 * MINUTE, HOUR, DAY, 8 * DAY]
        )
    )
    def time_passes(self, step):
        self.world.later(step)

    @precondition(lambda self: self.world.going)
    @rule(which=some.integers(0, 5), outcome=some.sampled_from(list(OUTCOMES)))
    def a_run_ends(self, which, outcome):
        self.end(sorted(self.world.going)[which % len(self.world.going)], outcome)

    @rule(outcome=some.sampled_from(list(OUTCOMES)), step=some.sampled_from([MINUTE, 10 * MINUTE]))
    def every_run_ends(self, outcome, step):
        self.world.later(step)
        for name in list(self.world.going):
            self.end(name, outcome)

    @precondition(lambda self: self.world.going)
    @rule(which=some.integers(0, 5))
    def a_runner_dies(self, which):
        name = sorted(self.world.going)[which % len(self.world.going)]
        run_id = self.world.going[name].run.id
        self.world.crash(name)
        self.world.later()
        self.is_in_the_inbox(runs.get(self.store, run_id))

    @rule(name=A_JOB)
    def a_launch_is_lost(self, name):
        with suppress(BadInput):
            manual.start(self.store, self.world.job(name), self.world.now)
        self.world.launched.clear()

    @rule(works=some.booleans())
    def gates_break_or_mend(self, works):
        self.world.gate_works = works

    @rule()
    def the_state_moves(self):
        self.world.state["changed"] += "+"

    @rule(name=some.none() | A_JOB, length=some.sampled_from([MINUTE, HOUR, None]))
    def pause(self, name, length):
        with suppress(BadInput):
            operations.pause(self.store, name, length and self.world.now + length, self.world.now)

    @rule()
    def resume(self):
        operations.resume(self.store, None, self.world.now)

    @rule(name=A_JOB, changes=some.sampled_from(EDITS))
    def edit(self, name, changes):
        if "when" not in changes or name in ("gated", "changed", "once"):
            with suppress(BadInput):
                operations.change(self.store, name, changes, self.world.now)

    @rule(name=A_JOB, act=some.sampled_from(["disable", "enable", "enable", "delete", "restore"]))
    def switch(self, name, act):
        with suppress(BadInput):
            getattr(operations, act)(self.store, name, self.world.now)

    @rule(name=A_JOB, act=some.sampled_from(["run", "retry", "kill", "drop", "clear"]))
    def ask(self, name, act):
        store, now, job = self.store, self.world.now, self.world.job(name)
        with suppress(BadInput):
            {
                "run": lambda: manual.start(store, job, now),
                "retry": lambda: manual.retry(store, job, None, now),
                "kill": lambda: manual.kill(store, name, now),
                "drop": lambda: owed.drop(store, name, None, now),
                "clear": lambda: holds.clear(store, None),
            }[act]()
        self.world.take_up()

    def end(self, name, outcome):
        attempt, tokens = self.world.going[name], self.world.data(name)
        if name == "leader" and outcome == "ok":
            answer = f"token {next(self.numbers)}"
            self.offered |= {
                (each, answer) for each in ("agent", "script") if self.world.job(each).state == "enabled"
            }
            run = self.world.finish(name, answer=answer)
        else:
            is_script = attempt.profile.agent == "shell"
            run = self.world.finish(name, OUTCOMES["broken" if is_script and outcome != "ok" else outcome])
        if run.status == "ok":
            self.done.update((name, token) for token in tokens)
            self.slots_done.update([(name, run.slot)] if run.slot else [])
            self.order += [int(token.split()[1]) for token in tokens if name == "script" and not run.manual]
        else:
            self.is_in_the_inbox(run)

    def is_in_the_inbox(self, run):
        entries = inbox.entries(self.store)
        held = run.closed_account and run.next and any(entry.kind == "hold" for entry in entries)
        assert held or run.id in [entry.run_id for entry in entries], f"{run.outcome} is in no inbox"

    @invariant()
    def each_token_is_done_owed_or_dropped_with_a_record(self):
        stored = items.in_states(self.store, *transitions.MOVES)
        kept = Counter(
            (item.job_id, piece.text) for item in stored for piece in item.data if piece.origin != "state"
        )
        waiting = Counter((name, token) for name, tokens in self.world.queue.items() for token in tokens)
        assert kept + waiting + self.done == Counter(self.offered), "a token is lost, or is in two places"
        recorded = {
            run.work.item_id for run in runs.history(self.store) if run.status in ("failed", "skipped")
        }
        for item in stored:
            assert item.state not in ("failed", "dropped") or item.is_bare or item.id in recorded

    @invariant()
    def nothing_is_done_twice_or_out_of_order(self):
        assert max(self.slots_done.values(), default=1) == 1 and self.order == sorted(self.order)

    @invariant()
    def a_job_owes_at_most_one_slot(self):
        slots = Counter(
            each.job_key
            for each in items.in_states(self.store, "owed")
            if each.kind == "slot" and not each.asked
        )
        assert max(slots.values(), default=1) == 1

    @invariant()
    def nothing_that_nobody_asked_for_starts_in_a_closed_window(self):
        for name, attempt in self.world.going.items():
            if attempt.job.spec.window and not attempt.run.manual and attempt.item.launches == 1:
                assert 6 * HOUR <= attempt.run.started_at % DAY < 18 * HOUR, name

    def drain(self):
        """Once every obstacle has gone, nothing stays owed but what was set aside or waits for a change."""
        self.world.gate_works = True
        self.resume()
        for name in JOBS:
            self.switch(name, "enable")
            self.edit(name, {"window": None, "budget_day": None, "prompt": "Mended."})
        for _ in range(4):
            holds.clear(self.store, None)
            self.world.later(20 * MINUTE)
            while self.world.going:
                self.end(next(iter(self.world.going)), "ok")
        left = [each for each in self.world.owed() if each[1] not in ("aside", "unchanged", "window")]
        assert left == [] and items.in_states(self.store, "starting", "running") == []
        self.each_token_is_done_owed_or_dropped_with_a_record()


def play(sequences, **more):
    run_state_machine_as_test(
        Night,
        settings=settings(
            max_examples=sequences,
            stateful_step_count=50,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
            **more,
        ),
    )


@pytest.mark.timeout(0)
def test_no_item_is_lost_or_doubled_and_each_failure_reaches_the_inbox(store):
    play(SEQUENCES)


@pytest.mark.parametrize(
    ("module", "name", "fault", "found"),
    [
        (
            attempts,
            "joined",
            lambda old, new: new._replace(id=old.id, position=old.position),
            "token is lost",
        ),
        (admission, "_first_obstacle", lambda *_: ("start", None), "two runs|out of order|started_at"),
        (alerts, "_file_failure", lambda *_: None, "in no inbox"),
    ],
    ids=["a newer slot takes a retry's place", "a start that no obstacle binds", "a failure goes untold"],
)
def test_it_fails_when_an_old_fault_is_put_back(store, monkeypatch, module, name, fault, found):
    monkeypatch.setattr(module, name, fault)
    with pytest.raises(AssertionError, match=found):
        play(300, phases=[Phase.generate], report_multiple_bugs=False)
