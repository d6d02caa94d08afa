"""How soon an input starts its run, and what a poll costs beyond its command."""

import json
import sqlite3
import statistics
import time
from contextlib import closing

from bench import world
from bench.report import Failed, Row

_LINES = 10_000


def rows(plan):
    with world.empty(plan) as ours:
        ours.env["MATINS_TIMER"] = "none"
        yield _input(ours, plan)
        yield _poll(ours, plan)


def _input(ours, plan):
    """The script notes when it began, and the store when the input became owed."""
    ours.matins("add", "given", "--agent", "shell", "--when", "manual", "--prompt", "date +%s%3N")
    (payload := ours.root / "payload").write_text("x" * 10_000)
    waits = []
    for _ in range(3 * plan.repeats):
        [run] = ours.json("run", "given", "--input", str(payload))
        [(stored,)] = _query(ours, "SELECT created_at FROM runs WHERE id = ?", run["runId"])
        waits.append(int(run["finalText"]) - stored)
    return Row(
        "an input, from being stored to its script",
        "",
        statistics.median(waits),
        "ms",
        100,
        f"at worst {max(waits)}",
    )


def _poll(ours, plan):
    listing = ours.root / "listing"
    listing.write_text("".join(f'{{"id": {n}, "title": "Issue {n}"}}\n' for n in range(_LINES)))
    flags = ("--agent", "shell", "--when", "manual", "--prompt", "true", "--per-day", "1")
    ours.matins("add", "polled", *flags, "--each", f"cat {listing}")
    ours.matins("enable", "polled", "--from-now")
    ours.matins("run", "polled")
    beyond = []
    for _ in range(3 * plan.repeats):
        command = ours.time(["/bin/sh", "-c", f"cat {listing}"]).ms
        said = ours.time([plan.matins, "run", "polled", "--json"], settle=False)
        answered, run = time.time() * 1000, json.loads(said.output)
        if run["reason"] != "gate":
            raise Failed("the poll found something new")
        [(asked,)] = _query(ours, "SELECT created_at FROM runs WHERE id = ?", run["runId"])
        beyond.append(answered - asked - command)
    return Row(
        f"a poll of {_LINES:,} known lines, beyond its command",
        "",
        statistics.median(beyond),
        "ms",
        100,
        "from being asked for to the end of `run`",
    )


def _query(ours, query, *values):
    with closing(sqlite3.connect(ours.state / "matins.db")) as db:
        return db.execute(query, values).fetchall()
