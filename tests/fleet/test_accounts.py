"""Holds and budgets count across a queue's workers. Each test changes worker between its runs."""

import shutil
import signal

from matins.clock import HOUR
from matins.fleet import ledger_flow, wire
from matins.model.run import Run
from tests.accounts import plans
from tests.rig.model import Reply, Usage
from tests.rig.release import Installed

PI = ("--on", "q", "--agent", "pi", "--prompt", "Go.")


def swap(fleet, worker, server):
    worker.send_signal(signal.SIGTERM)
    assert worker.wait() == 0
    other = fleet.machine("other")
    other.use("pi", server)
    return other


def test_a_hold_found_by_a_released_worker_stops_a_new_one_until_it_is_cleared(fleet, laptop, box, server):
    """The new worker replays the ledger's history, which the released one made."""
    box.env |= Installed(fleet.root / "released").env
    shutil.rmtree(box.home)
    box("config", "set", "temporal", fleet.temporal.address)
    box.use("pi", server)
    first = fleet.worker(box)
    server.play([Reply("slow down", status=429, headers={"retry-after": "7200"})])
    box("add", "meets", *PI, "--when", "manual")
    assert box.json("run", "meets", status=1)[0]["reason"] == "quota"
    [hold] = laptop.json("holds")

    second = fleet.worker(swap(fleet, first, server))
    server.play(["Free again."])
    laptop("add", "waits", *PI, "--when", "in 5 seconds", "--enable")
    [skip] = laptop.settled("waits")
    assert (skip["reason"], skip["account"]) == ("quota", hold["account"]) and not server.requests
    assert hold["account"] in laptop("status").stdout

    laptop("holds", "clear", hold["account"])
    ran = laptop.settled("waits", count=2)[-1]
    assert (ran["finalText"], ran["triggerKind"], ran["worker"]) == ("Free again.", "catch-up", second.name)
    assert laptop.json("holds") == []


def test_a_hold_on_a_model_and_a_reading_bind_another_worker(fleet, laptop, box, server):
    def worker_on_a_plan(machine):
        variables = plans.on_a_plan(machine, "claude", server).variables
        machine("profile", "set", "default", *(f"--env={name}={value}" for name, value in variables.items()))
        return fleet.worker(machine)

    def add(name, model, when, *flags):
        job = ("--on", "q", "--agent", "claude", "--prompt", "Go.", "--model", model, "--when", when)
        laptop("add", name, *job, "--enable", *flags)

    first, used = worker_on_a_plan(box), plans.headers("claude", 80, plans.Times().seconds(120))
    opus = plans.unified({"status": "rejected", "representative-claim": "seven_day_opus"})
    server.play([Reply("Limited.", status=429, headers=used | opus)])
    add("meets", "claude-opus-4-6", "manual")
    assert laptop.json("run", "meets", status=1)[0]["reason"] == "quota"
    first.send_signal(signal.SIGTERM)
    assert first.wait() == 0

    worker_on_a_plan(fleet.machine("other"))
    server.play(["Done."])
    add("held", "opus", "in 5 seconds")
    add("reserved", "claude-sonnet-4-6", "in 5 seconds", "--reserve", "30%")
    add("free", "claude-sonnet-4-6", "in 5 seconds")
    assert [laptop.settled(name)[0]["reason"] for name in ("held", "free")] == ["quota", None]
    laptop.until(lambda: "in reserve" in laptop("log", "reserved", "--json").stdout)
    [hold] = laptop.json("holds")
    assert (hold["model"], len(server.requests)) == ("any-opus", 1)
    laptop("holds", "clear", hold["account"])
    assert laptop.settled("held", count=2)[-1]["status"] == "ok"


def test_on_a_queue_the_job_that_tried_least_recently_may_probe_first():
    books = ledger_flow.EMPTY
    for now, name in enumerate("aba"):
        run = Run(f"run{now}", 0, name, None, "schedule", "running", now, started_at=now, account="pi:mock")
        books, _ = ledger_flow.entered(books, {"run": wire.pack(run.failed("auth", "401")), "day": ""}, now)
    turn = {name: ledger_flow.holds_for(books, name, 3)["pi:mock"].probe_at for name in "abc"}
    assert 2 + HOUR == turn["c"] < turn["b"] < turn["a"]


def test_budgets_count_what_other_workers_spent(fleet, laptop, box, server):
    box.use("pi", server)
    first = fleet.worker(box)
    server.play([Reply("Done.", usage=Usage(900, 100))])
    laptop("add", "own", *PI, "--when", "manual", "--budget-month", "1k")
    laptop("add", "any", *PI, "--when", "manual")
    laptop("run", "own")
    assert [day["tokens"] for day in laptop.json("usage", "own")] == [1000]

    other = swap(fleet, first, server)
    other("config", "set", "budget-month", "2k")
    fleet.worker(other)
    [own] = laptop.json("run", "own", status=1)
    assert own["reason"] == "budget" and "for own" in own["error"]
    laptop("run", "any")
    [every] = laptop.json("run", "any", status=1)
    assert every["reason"] == "budget" and "for all jobs" in every["error"]
    assert "for all jobs" in laptop("run", "any", status=1).stdout
    assert len(server.requests) == 2
