"""Random sequences of the seven tools never leave a job on with more access, or fewer guards, than is allowed.

The rules are written out here from the manual, and do not call those under test.
"""

import random
from collections import Counter

import pytest

from matins import clock, tools
from matins.errors import Failure
from matins.model.job import Spec
from matins.service import config, operations
from matins.service.rules import Actor
from matins.store import jobs

SEQUENCES, CALLS = 100, 14
THEIRS = {
    "checked": {"check": "true", "budget_day": "200k"},
    "reader": {"access": "read"},
    "gated": {"gate": "true", "access": "edit"},
    "plain": {},
    "leader": {},
    "deploy": {"agent": "shell", "when": "after leader"},
}
NAMES = [*THEIRS, "new", "other"]
VALUES = {
    "prompt": [f"Do {name}." for name in NAMES] + [" do  CHECKED. "],
    "when": ["1h", "2h", "manual", "in 5 minutes", "after plain", "after checked"],
    "access": ["read", "read", "", "edit", "full", "inherit"],
    "timeout": ["", "2h", "3h", "0"],
    "deliver": ["new", "live", "origin", "continue"],
    "enabled": [True, False],
    "check": ["", "false"],
    "gate": ["", "true"],
    "budgetDay": ["", "900m"],
    "agent": ["pi", "claude", "shell", ""],
    "profile": ["", "wide"],
    "fallback": ["", "wide"],
    "env": [{"A": "b"}],
}
WITH_SHELL = Actor("agent", "pi", "session-1", tools=("read", "bash", "edit", "write"))
READ_ONLY = Actor("agent", "pi", "session-2", tools=("read", "grep"))
TOOLS = ["create"] * 5 + ["update"] * 5 + ["delete"] * 3 + ["run", "get", "list", "log"]


def some_call(chance):
    name = chance.choice(TOOLS)
    arguments = {} if name == "list" else {"id": chance.choice(NAMES)}
    fields = ["prompt", "when"] if name == "create" else []
    if name in ("create", "update"):
        fields += chance.sample([*VALUES, "prompt", "when", "access"], chance.choice([0, 1, 1, 2]))
    return name, arguments | {field: chance.choice(VALUES[field]) for field in fields}


def words(spec):
    return spec.prompt.lower().split()


def check(job, actor, theirs):
    """Of a job that is on, and is as this agent has just made it."""
    spec = job.spec
    own = {
        key: getattr(spec, key)
        for key in ("prompt", "when", "cwd", "timeout", "access", "deliver", "session")
    }
    assert spec == Spec(agent="pi", **own), "it has an option that needs review"
    assert spec.access in (None, "read") and spec.timeout in ("30m", "2h") and spec.deliver != "continue"
    assert spec.session in (None, actor.session), "it goes to another's session"
    assert actor is WITH_SHELL or spec.access == "read" or spec.deliver == "live", (
        "it has more than its session"
    )
    for name, original in theirs.items():
        if original.key == job.key or name == job.id or words(original.spec) == words(spec):
            for guard in ("check", "budget_day", "gate", "access"):
                assert getattr(original.spec, guard) in (None, getattr(spec, guard)), (
                    f"{name} lost its {guard}"
                )


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_widens_access_or_sheds_a_guard(store, matins, seed):
    chance, now, seen = random.Random(seed), clock.now(), Counter()
    config.put_profile(store, "wide", {"access": "full"})
    # Inside a transaction that is never committed, no runner starts.
    store.db.execute("BEGIN IMMEDIATE")
    theirs = {}
    for name, options in THEIRS.items():
        options = {"prompt": f"Do {name}.", "when": "1h", "agent": "pi", **options}
        theirs[name] = operations.create(store, name, options, now, enable=True).job

    for _ in range(SEQUENCES):
        store.db.execute("SAVEPOINT sequence")
        steps, before = [], {job.key: job for job in theirs.values()}
        for _ in range(CALLS):
            actor, (name, arguments) = chance.choice([WITH_SHELL, WITH_SHELL, READ_ONLY]), some_call(chance)
            steps.append((actor.session, name, arguments))
            try:
                with store.savepoint():
                    tools.call(store, f"schedule_{name}", arguments, actor, str(matins.folder), now)
                seen[name] += 1
            except Failure:
                continue
            on = {job.key: job for job in jobs.listed(store) if job.state == "enabled"}
            for key, job in on.items():
                if key in before and job.spec == before[key].spec:
                    continue
                seen["checked"] += 1
                try:
                    assert key in before or name == "create", "it was switched on"
                    assert job.id != "leader" or theirs["deploy"].key not in on, "it feeds a script"
                    check(job, actor, theirs)
                except AssertionError as error:
                    pytest.fail(f"{job.id}: {error}\nafter {steps}", pytrace=False)
            before = on
        store.db.execute("ROLLBACK TO sequence")
        store.db.execute("RELEASE sequence")
    store.db.rollback()
    assert set(seen) == {*TOOLS, "checked"} and seen["checked"] >= 10
