"""A job's steps on a queue, with time as an argument."""

import json

import pytest

from matins.clock import DAY, HOUR, MINUTE
from matins.engine import planning
from matins.fleet import ledger_flow, wire
from matins.fleet.step import step
from matins.model import timing
from matins.model.item import Data, new_item
from matins.model.job import Job, Spec
from matins.model.run import Cause, fresh
from matins.store.fleet import Scratch

START = 1_799_020_800_000  # 2027-01-04T00:00:00Z


def enabled(when, now=START, **options):
    job = Job(
        0, "a", "disabled", 0, "", "UTC", START, now, spec=Spec("Go.", when, "/", "pi", on="q", **options)
    )
    return planning.started(Scratch(), timing.scheduled(job, now), now)


class Flow:
    """Carries the progress from step to step as JSON, as the workflow does."""

    def __init__(self, when, **options):
        self.definition = wire.define(enabled(when, **options), 1, START)
        self.progress, self.records = wire.first_progress(self.definition), {}

    def step(self, now, *events, request=None):
        result = step(self.definition, self.progress, events, request, now)
        self.progress = wire.progress_of(json.loads(json.dumps(result.progress._asdict())))
        self.definition = wire.newest(self.definition, list(events))
        self.records |= {record["id"]: record for record in result.records}
        self.alerts = [each["title"] for each in result.homeless if "alert" in each]
        return result.answer

    def claim(self, now, ticket="t", **changes):
        request = {"kind": "claim", "ticket": ticket, "worker": "w", "offered": True, "revision": 1}
        return self.step(now, request=request | {"hold": None, "fallback": False, "cap": None} | changes)

    def end(self, now, run, ticket="t", **outcome):
        self.step(
            now,
            {"kind": "ended", "ticket": ticket, "run": run | {"status": "ok", "finished_at": now} | outcome},
        )

    def put(self, now, job, at=None):
        self.step(now, {"kind": "put", "definition": wire.define(job, self.progress.revision + 1, at or now)})

    @property
    def log(self):
        return [(each["status"], each.get("reason"), each.get("slots", 1)) for each in self.records.values()]


def test_a_slot_goes_to_one_ticket_however_often_it_is_claimed():
    flow, due = Flow("1h"), START + HOUR
    assert flow.claim(due - 1) is None
    assert flow.claim(due, offered=False) is None and flow.claim(due, revision=0) is None
    run = flow.claim(due)
    assert run["due_at"] == due and flow.claim(due + 1, offered=False)["id"] == run["id"]
    assert flow.claim(due + 2, "other") is None
    flow.end(due + 3, run, input_tokens=5)
    flow.end(due + 4, run, input_tokens=5)
    assert flow.log == [("ok", None, 1)] and flow.progress.spend[0][1] == 5
    assert flow.claim(due + 5, "other") is None


def test_after_a_day_with_no_worker_the_newest_slot_runs_and_the_rest_are_counted():
    flow = Flow("1h")
    run = flow.claim(START + DAY + 10 * MINUTE)
    assert (run["trigger"], run["due_at"]) == ("catch-up", START + DAY)
    assert flow.log == [("skipped", "missed", 23)]


def test_slots_during_a_run_share_one_overlap_record():
    flow = Flow("1h")
    run = flow.claim(START + HOUR)
    for hour in (2, 3, 4):
        flow.step(START + hour * HOUR)
    flow.end(START + 4 * HOUR + 1, run)
    assert flow.log == [("skipped", "overlap", 3), ("ok", None, 1)]


def test_time_spent_disabled_is_not_caught_up_though_no_worker_saw_it_pass():
    flow, job = Flow("1h"), enabled("1h")
    off = {
        "kind": "put",
        "definition": wire.define(job._replace(state="disabled", next_at=None), 2, START + 1),
    }
    on = {"kind": "put", "definition": wire.define(enabled("1h", START + DAY), 3, START + DAY)}
    flow.step(START + DAY + MINUTE, off, on)
    assert (flow.log, flow.progress.ready, flow.progress.next_at) == ([], False, START + DAY + HOUR)


@pytest.mark.parametrize("edit", [{"zone": "Etc/UTC"}, {"updated_at": START + 1}])
def test_an_edit_from_a_stale_copy_neither_repeats_a_slot_nor_resets_the_count(edit):
    flow, nine = Flow("daily at 9am 2 times"), START + 9 * HOUR
    flow.end(nine + 1, flow.claim(nine))
    flow.put(nine + 2, enabled("daily at 9am 2 times")._replace(**edit), at=nine - HOUR)
    assert (flow.progress.ready, flow.progress.next_at) == (False, nine + DAY)
    flow.end(nine + DAY + 1, flow.claim(nine + DAY, revision=2))
    assert (flow.progress.state, flow.progress.wake_at) == ("done", None)


def test_a_run_that_was_given_up_is_put_right_by_its_worker_once():
    flow, due = Flow("1h"), START + HOUR
    run = flow.claim(due)
    flow.step(due + MINUTE, {"kind": "lost", "ticket": "t"})
    assert flow.log == [("failed", "interrupted", 1)] and not flow.progress.open
    for _ in range(2):
        flow.end(due + 2 * MINUTE, run, input_tokens=7)
    assert flow.log == [("ok", None, 1)] and flow.progress.spend[0][1] == 7


def test_a_run_cut_off_by_a_limit_is_resumed_where_its_session_is():
    flow, due = Flow("1d"), START + DAY
    failure = {"status": "failed", "reason": "quota", "session_id": "s", "details": {"answered": True}}
    flow.end(due + 1, flow.claim(due), **failure)
    hold = ["acct", "quota", due, due + 30 * MINUTE, due + HOUR, 0, "limit"]
    assert flow.claim(due + 2, hold=hold) is None and flow.progress.wake_at == due + 30 * MINUTE
    flow.step(due + 30 * MINUTE)
    assert flow.progress.prefers == "w"
    assert flow.claim(due + 30 * MINUTE)["trigger"] == "resume"


def test_progress_stays_the_same_size_over_a_long_life():
    flow, sizes = Flow("1d"), []
    for day in range(1, 400):
        flow.end(
            START + day * DAY + 1, flow.claim(START + day * DAY), input_tokens=1, final_text="x" * 1_000_000
        )
        sizes.append(len(json.dumps(flow.progress)))
    assert max(sizes[50:]) - min(sizes[50:]) < 100 and max(sizes) < 50_000


def test_a_ledger_backs_off_across_workers_lets_one_probe_and_counts_a_run_once():
    def limited(now):
        run = fresh(enabled("1h"), "schedule", now).failed("quota", "429")
        run = run._replace(account="acct", started_at=now, input_tokens=3)._replace(
            cause=Cause(until=now + 5 * MINUTE)
        )
        return {"run": wire.pack(run), "day": "2027-01-04"}

    books, again = ledger_flow.EMPTY, limited(START + 6 * MINUTE)
    for entry in (limited(START), again, again):
        books, _ = ledger_flow.entered(books, entry, entry["run"]["started_at"])
    assert books["holds"][0][3] == START + 16 * MINUTE and books["spend"][0][1] == 6
    books, first = ledger_flow.entered(books, {"probe": "acct"}, START + 2 * HOUR)
    assert first and not ledger_flow.entered(books, {"probe": "acct"}, START + 2 * HOUR)[1]


@pytest.mark.parametrize("retry_began", [False, True])
def test_a_run_that_is_put_right_as_ok_is_not_tried_again(retry_began):
    flow, due = Flow("1h", retries=2), START + HOUR
    run = flow.claim(due)
    flow.step(due + MINUTE, {"kind": "lost", "ticket": "t"})
    if retry_began:
        assert flow.claim(due + 2 * MINUTE, "again")["attempt"] == 2
    flow.end(due + 2 * MINUTE, run)
    assert bool(flow.progress.stop) == retry_began
    assert flow.claim(due + 10 * MINUTE, "third") is None and flow.log == [("ok", None, 1)]


def test_a_queue_keeps_a_gates_data_through_an_outage_and_a_pause():
    flow, due = Flow("1d", gate="take"), START + DAY
    run = flow.claim(due)
    found = run["item"] | {"data": [["the gate", "one", "gate", None]], "gated": True, "gate_passed": True}
    failure = run | {"status": "failed", "reason": "network", "details": run["details"] | {"passing": True}}
    flow.step(due + 1, {"kind": "ended", "ticket": "t", "run": failure, "item": found})
    flow.put(due + 2, enabled("1d", gate="take")._replace(paused_until=due + HOUR))
    assert flow.claim(due + MINUTE, revision=2) is None and flow.progress.wake_at == due + HOUR
    assert flow.claim(due + HOUR, revision=2)["item"]["data"][0][1] == "one"


def test_a_queues_job_backs_off_and_a_worker_is_given_the_alert():
    flow, alerts = Flow("1m"), []
    for minute in range(1, 6):
        if run := flow.claim(START + minute * MINUTE):
            ended = run | {"status": "failed", "reason": "agent", "input_tokens": 5}
            flow.step(START + minute * MINUTE + 1, {"kind": "ended", "ticket": "t", "run": ended})
            alerts += flow.alerts
    assert flow.log[-1] == ("skipped", "failing", 2) and alerts == ["a is backing off"]


def test_a_done_job_is_not_over_while_it_owes_another_attempt_at_an_input():
    flow, later = Flow("in 1 hour"), START + 2 * HOUR
    flow.end(START + HOUR + 1, flow.claim(START + HOUR))
    assert flow.progress.is_over
    item = new_item(enabled("1h"), "input", "input", later)._replace(data=(Data("input", "text"),))
    flow.step(later, request={"kind": "ask", "id": item.run_id, "item": wire.pack_item(item)})
    offline = {"status": "failed", "reason": "network", "details": {"passing": True}}
    flow.end(later + 1, flow.claim(later, "u"), "u", **offline)
    assert flow.progress.state == "done" and not flow.progress.is_over
    flow.step(again := flow.progress.wake_at)
    assert not flow.progress.is_over
    flow.end(again + 1, flow.claim(again, "v"), "v")
    assert flow.progress.is_over
