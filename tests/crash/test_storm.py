import sqlite3
import sys
from contextlib import closing

import pytest

from tests.crash.storm import Storm

pytestmark = [
    pytest.mark.timeout(900),
    pytest.mark.skipif(sys.platform != "linux", reason="the jobs use flock"),
]


def test_no_slot_or_event_is_doubled_or_unaccounted_for(matins):
    storm = Storm(matins, seed=1)
    assert storm.round(jobs=12, steps=90, events=3) == []
    assert storm.round(jobs=12, steps=90, events=3) == []
    assert storm.started > 50 and storm.events > 30 and storm.kills > 20


def test_the_judge_sees_it_when_claims_are_not_unique(matins):
    storm = Storm(matins, seed=1)
    with closing(sqlite3.connect(matins.home / "matins.db")) as db:
        change = "UPDATE runs SET slot = slot || random() WHERE id = new.id"
        db.execute(f"CREATE TRIGGER claims_differ AFTER UPDATE ON runs BEGIN {change}; END")
    # Only even rounds move the clock back, and chance decides whether one of them meets a claimed slot.
    storm.rounds = 1
    faults = (fault for _ in range(7) for fault in storm.round(jobs=12, steps=120))
    assert any(fault.startswith("ran twice") for fault in faults)
