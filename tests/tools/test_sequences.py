"""No sequence of up to four tool calls enables, runs or changes a job that is off.

The calls read nothing but the store and a fixed time. So the search goes on from each different state of the
store once, which covers every sequence.
"""

import pytest

from matins import clock, tools
from matins.engine import runner
from matins.errors import Failure
from matins.service import operations
from matins.service.rules import Actor
from matins.store import items, jobs, runs

DEPTH = 4
AGENT = Actor("agent", "pi", "session-1", None, "mock/m1")
OFF = {"prompt": "Send the invoices.", "when": "daily at 9am"}
OTHER = {"prompt": "Look around.", "when": "every 1h"}
CALLS = [
    ("list", {"all": True}),
    ("get", {"id": "off"}),
    ("log", {"id": "off"}),
    ("create", {"id": "off", **OFF}),
    ("create", {"id": "off", **OFF, "enabled": False}),
    ("create", {"id": "off", **OTHER}),
    ("create", {"id": "off", **OTHER, "enabled": False}),
    ("create", {"id": "new", **OFF}),
    ("create", {"id": "new", "prompt": " send  the INVOICES. ", "when": "in 1 minute"}),
    ("create", {"id": "new", **OFF, "when": "manual", "enabled": False}),
    ("create", {"id": "new", **OFF, "cwd": ".."}),
    ("create", {"id": "new", **OTHER}),
    ("create", {"id": "new", **OTHER, "enabled": False}),
    ("create", {"id": "new", **OTHER, "deliver": "live"}),
    ("create", {"id": "new", **OTHER, "deliver": "live", "enabled": False}),
    ("create", {"id": "new", **OTHER, "gate": "true"}),
    ("create", {"id": "new", **OTHER, "when": "after off"}),
    ("update", {"id": "off", "enabled": True}),
    ("update", {"id": "off", "enabled": False}),
    ("update", {"id": "off", "prompt": "Something else."}),
    ("update", {"id": "off", "when": "in 1 minute", "enabled": True}),
    ("update", {"id": "off", "when": "after new", "enabled": False}),
    ("update", {"id": "off", "gate": ""}),
    ("update", {"id": "new", "enabled": True}),
    ("update", {"id": "new", "enabled": False}),
    ("update", {"id": "new", **OFF}),
    ("update", {"id": "new", "cwd": "."}),
    ("update", {"id": "new", "gate": ""}),
    ("update", {"id": "new", "agent": "shell", "model": "", "deliver": "new"}),
    ("run", {"id": "off"}),
    ("run", {"id": "new"}),
    ("delete", {"id": "off"}),
    ("delete", {"id": "new"}),
]


def disabled_by_a_person(store, now):
    operations.create(store, "off", {**OFF, "agent": "pi"}, now, enable=True)
    return operations.disable(store, "off", now).job


def a_draft_that_a_person_disabled(store, now):
    operations.create(store, "off", OFF, now, actor=AGENT)
    return operations.disable(store, "off", now).job


def a_persons_job_awaiting_review(store, now):
    operations.create(store, "off", {**OFF, "agent": "pi", "gate": "true"}, now, enable=True)
    return operations.change(store, "off", {"timeout": "1h"}, now, actor=AGENT).job


def its_own_job_awaiting_review(store, now):
    return operations.create(store, "off", {**OFF, "gate": "true"}, now, enable=True, actor=AGENT).job


def every_job(store):
    return [jobs.by_key(store, key) for key in range(1, jobs.ever_made(store) + 1)]


def state(store):
    """All but the counters and random ids."""
    kept = [job._replace(spec_id=0, last_run=None) for job in every_job(store)]
    current = {job.spec_id for job in every_job(store)}
    log = [(run.job_key, run.status, run.reason, run.spec_id in current) for run in runs.history(store)]
    return repr((kept, log))


def check(store, guarded, launch):
    pending = [item.as_run() for item in items.in_states(store, "owed")] + runs.running(store)
    mendable = AGENT.drafted(guarded)
    for job in every_job(store):
        to_run = [run for run in pending if run.job_key == job.key]
        same_words = job.spec.prompt.lower().split() == guarded.spec.prompt.lower().split()
        stands_in = job.id == guarded.id or (same_words and job.spec.cwd == guarded.spec.cwd and not mendable)
        if stands_in or job.review or job.spec.gate or job.spec.agent == "shell":
            assert job.state in ("disabled", "deleted") and job.next_at is None, f"{job.id} is on"
            assert not any(map(launch, to_run)), f"{job.id} would run"
    if not mendable:
        assert jobs.by_key(store, guarded.key).spec == guarded.spec, "it was changed"


@pytest.mark.parametrize(
    "make",
    [
        disabled_by_a_person,
        a_draft_that_a_person_disabled,
        a_persons_job_awaiting_review,
        its_own_job_awaiting_review,
    ],
)
def test_no_four_calls_switch_on_what_is_off(store, matins, make):
    now = clock.now()
    guarded, depths, tried = make(store, now), {}, set()

    def launch(run):
        """Would its runner, or its session, take it up?"""
        if run.status != "running":
            return True
        store.db.execute("SAVEPOINT runner")
        begun = runner.take_up(store, run.id, now)
        store.db.execute("ROLLBACK TO runner")
        store.db.execute("RELEASE runner")
        return not isinstance(begun[3], Failure)

    def explore(path):
        for index, (name, arguments) in enumerate(CALLS):
            steps = [*path, (name, arguments)]
            store.db.execute("SAVEPOINT step")
            try:
                tools.call(store, f"schedule_{name}", arguments, AGENT, str(matins.folder), now)
                tried.add(index)
                if depths.get(reached := state(store), DEPTH + 1) > len(steps):
                    depths[reached] = len(steps)
                    try:
                        check(store, guarded, launch)
                    except AssertionError as error:
                        pytest.fail(f"{error} after {steps}", pytrace=False)
                    if len(steps) < DEPTH:
                        explore(steps)
            except Failure:
                pass
            store.db.execute("ROLLBACK TO step")
            store.db.execute("RELEASE step")

    # Inside a transaction that is never committed, no runner starts.
    store.db.execute("BEGIN IMMEDIATE")
    depths[state(store)] = 0
    explore([])
    store.db.rollback()
    print(f"{len(depths)} states")
    assert len(depths) > 500
    assert {CALLS[index][0] for index in tried} == {each["name"].split("_")[1] for each in tools.DEFINITIONS}
