"""With the real agents. Only matins has its clock set: the agents get none of that from it."""

import pytest

from tests.rig import agents
from tests.rig.model import Reply, Usage

SIXTY_CENTS = Usage(200_000, 0)
LIMIT = "You have hit your usage limit. Try again in 3 hours."


def at(time):
    return f"2030-01-01T{time}Z"


def add(matins, setup, name, *flags, when="manual"):
    matins(
        "add",
        name,
        *setup.flags,
        "--prompt",
        f"Do {name}.",
        "--when",
        when,
        "--enable",
        *flags,
        at=at("00:00"),
    )


def tick(matins, time, count):
    matins("tick", at=at(time))
    matins.settled(count=count)
    matins.until(lambda: not matins.processes())
    return matins.json("log")


@pytest.mark.parametrize("agent", ["pi", "claude"])
def test_one_limit_holds_ten_jobs_and_each_gets_one_run_after_it(matins, server, agent):
    setup = matins.use(agent, server)
    add(matins, setup, "first", when="daily at 01:00")
    for number in range(9):
        add(matins, setup, f"other{number}", when="daily at 01:10 and 01:20")
    limit = Reply(LIMIT, status=429, headers={"x-should-retry": "false"})
    server.play([Reply("Starting.", calls=[agents.shell(agent, "echo half")]), limit])
    [cut] = tick(matins, "01:00:01", 1)
    [hold] = matins.json("holds", at=at("01:05"))
    assert (cut["reason"], hold["reason"], hold["until"][:15]) == ("quota", "quota", "2030-01-01T04:0")

    server.play([limit])
    tick(matins, "01:10:01", 10)
    log = tick(matins, "01:20:01", 10)
    assert [(run["status"], run["reason"], run["count"]) for run in log[1:]] == [("skipped", "quota", 2)] * 9
    assert server.requests == []

    server.play([Reply("Usage limit reached. Try again in 2 hours.", status=429, headers=limit.headers)])
    probe = tick(matins, "02:05", 11)[10:]
    assert [(run["jobId"], run["reason"]) for run in probe] == [("other0", "quota")]
    assert len(tick(matins, "02:30", 11)) == 11

    server.play(["Done."])
    after = tick(matins, "04:30", 21)[11:]
    assert sorted((run["jobId"], run["status"]) for run in after) == [
        (name, "ok") for name in ("first", *(f"other{number}" for number in range(9)))
    ]
    [resumed] = [run for run in after if run["jobId"] == "first"]
    assert (resumed["triggerKind"], resumed["sessionId"]) == ("resume", cut["sessionId"])
    [asked] = [asked for asked in server.requests if "Do first." in asked.text]
    assert "half" in asked.tool_results[0] and asked.user[-1].endswith("proceed")
    assert matins.json("holds") == [] and len(server.requests) == 10


def test_the_words_of_a_limit_in_an_answer_or_a_tools_output_hold_nothing(matins, server):
    add(matins, matins.use("pi", server), "a")
    server.play([Reply(calls=[agents.shell("pi", f"echo '429 {LIMIT}' >&2; exit 1")]), f"429 {LIMIT}"])
    assert matins.json("run", "a")[0]["status"] == "ok"
    assert matins.json("holds") == []


def test_a_failed_login_holds_one_account_until_a_run_succeeds(matins, server):
    setup = matins.use("pi", server)
    matins("profile", "set", "spare", "--wrapper", "env")
    add(matins, setup, "held", when="daily at 01:00")
    add(matins, setup, "elsewhere", "--profile", "spare", when="daily at 01:00")
    add(matins, setup, "with-fallback", "--fallback", "spare", when="daily at 01:00")
    server.play([Reply("invalid x-api-key", status=401)])
    assert matins.json("run", "held", status=1, at=at("00:30"))[0]["reason"] == "auth"
    assert [(hold["reason"], hold["until"]) for hold in matins.json("holds")] == [("auth", None)]

    server.play(["Done."])
    outcomes = {run["jobId"]: run["reason"] for run in tick(matins, "01:00:01", 4)[1:]}
    assert outcomes == {"held": "quota", "elsewhere": None, "with-fallback": None}
    matins("run", "with-fallback", at=at("01:05"))
    assert [(run["jobId"], run["status"]) for run in matins.settled(count=6)[5:]] == [("held", "ok")]
    assert matins.json("holds") == []


def test_holds_clear_lets_the_owed_run_go(matins, server):
    add(matins, matins.use("pi", server), "a", when="daily at 01:00")
    server.play([Reply(LIMIT, status=429)])
    tick(matins, "01:00:01", 1)
    server.play(["Done."])
    matins("holds", "clear", "pi:other", status=2)
    matins("holds", "clear", at=at("01:05"))
    assert [run["status"] for run in tick(matins, "01:06", 2)] == ["failed", "ok"]
    assert server.requests[0].user == ["Do a."]


def test_under_a_dollar_a_day_the_third_run_of_sixty_cents_never_reaches_the_model(matins, server):
    setup = matins.use("pi", server)
    matins("config", "set", "budget-day", "1")
    server.play([Reply("Done.", usage=SIXTY_CENTS)])
    for hour in (1, 2, 3):
        add(matins, setup, f"at{hour}", when=f"daily at 0{hour}:00")
    log = [tick(matins, f"0{hour}:00:01", hour) for hour in (1, 2, 3)][-1]
    assert [run["costUsd"] for run in log] == [pytest.approx(0.6), pytest.approx(0.6), None]
    assert (log[2]["status"], log[2]["reason"], len(server.requests)) == ("skipped", "budget", 2)
    assert "$1.20" in matins("usage", at=at("12:00")).stdout
    assert [row["jobId"] for row in matins.json("usage", at=at("12:00"))] == ["at1", "at2"]
    matins("run", "at3", at="2030-01-02T00:30:00Z")


@pytest.mark.parametrize("flag", ["--budget-run=250k", "--budget-run=1", "--budget-month=1"])
def test_a_run_that_crosses_a_budget_is_stopped(matins, server, flag):
    add(matins, matins.use("pi", server), "a", flag)
    crossing = 4 if "k" in flag else 3
    tools = ["sleep 1"] * (crossing - 1) + ["sleep 600"]
    turns = [Reply(calls=[agents.shell("pi", tool)], usage=Usage(70_000, 10_000)) for tool in tools]
    # On TERM, Pi (1.11.0) ends its tool first, and may send the result in the instant before it exits.
    server.play([*turns, Reply(hang=True)])
    [run] = matins.json("run", "a", status=1)
    assert (run["reason"], run["tokens"]["input"]) == ("budget", crossing * 70_000)


def test_parallel_runs_share_one_total(matins, server):
    setup = matins.use("pi", server)
    matins("config", "set", "budget-day", "150k")
    server.play([Reply(calls=[agents.shell("pi", "sleep 600")], usage=Usage(100_000, 0))])
    for name in "ab":
        add(matins, setup, name)
        matins("run", name, "--detach")
    matins.until(lambda: "budget" in [run["reason"] for run in matins.json("log")])
    assert len(server.requests) == 2


def test_a_dollar_budget_that_cannot_be_enforced_is_never_ignored(matins, server):
    setup = matins.use("pi", server)
    flags = ("--prompt", "Go.", "--when", "manual", "--budget-run", "0.50")
    assert (
        "no known price" in matins("add", "a", "--agent", "codex", "--model", "own", *flags, status=2).stderr
    )
    matins("add", "a", *setup.flags, "--model", "mock/unpriced", *flags)
    [run] = matins.json("run", "a", status=1)
    assert (run["reason"], run["costUsd"]) == ("budget", None) and "cannot be enforced" in run["error"]


def test_a_run_with_far_more_tokens_than_usual_is_marked(matins, server):
    add(matins, matins.use("pi", server), "a")
    server.play(["One.", "Two.", "Three.", Reply("Four.", usage=Usage(1090, 10))])
    for _ in range(4):
        matins("run", "a")
    assert ["10x its usual tokens" in line for line in matins("log").stdout.splitlines()[1:]] == [
        False
    ] * 3 + [True]


def cut_off(matins, server, *flags):
    """A daily job that met a limit in mid-task."""
    add(matins, matins.use("pi", server), "a", *flags, when="daily at 01:00")
    server.play([Reply(calls=[agents.shell("pi", "true")]), Reply("invalid x-api-key", status=401)])
    tick(matins, "01:00:01", 1)
    server.play(["Done."])


def test_a_cut_off_run_that_starts_afresh_still_has_what_its_gate_took(matins, server):
    (matins.folder / "queue").write_text("the one ticket")
    cut_off(matins, server, "--gate", "cat queue && rm queue")
    matins("edit", "a", "--prompt", "Do it another way.", at=at("01:05"))
    matins("holds", "clear", at=at("01:05"))
    assert tick(matins, "01:06", 2)[1]["status"] == "ok"
    [asked] = server.requests
    assert asked.assistant == [] and "the one ticket" in asked.user[0]


@pytest.mark.parametrize("flags", [[], ["--agent", "shell", "--model", ""]])
def test_a_cut_off_session_is_not_resumed_once_the_job_asks_for_something_else(matins, server, flags):
    cut_off(matins, server)
    matins("edit", "a", "--prompt", "echo other", *flags, at=at("01:05"))
    matins("holds", "clear", at=at("01:05"))
    cut, after = tick(matins, "01:06", 2)
    assert (after["status"], after["triggerKind"]) == ("ok", "retry") and after["sessionId"] != cut[
        "sessionId"
    ]
    assert [asked.user for asked in server.requests] == ([] if flags else [["echo other"]])


def test_a_probe_that_its_gate_skips_leaves_the_turn_to_another(matins, server):
    setup = matins.use("pi", server)
    add(matins, setup, "quiet", "--gate", "exit 1", when="daily at 03:00")
    add(matins, setup, "other", when="daily at 03:00")
    server.play([Reply("invalid x-api-key", status=401)])
    matins("run", "other", status=1, at=at("00:30"))
    server.play(["Done."])
    assert [run["jobId"] for run in tick(matins, "03:00:01", 3) if run["status"] == "ok"] == ["other"]
    assert matins.json("holds") == []


def test_a_one_shot_that_is_put_off_while_it_waits_runs_only_at_its_new_time(matins, server):
    add(matins, matins.use("pi", server), "a", "--budget-day", "0", when="in 1h")
    matins("tick", at=at("01:01"))
    assert [run["status"] for run in matins.json("log")] == ["waiting"]
    matins("edit", "a", "--when", "in 7 days", "--budget-day", "1", at=at("01:02"))
    assert [run["status"] for run in tick(matins, "01:10", 1)] == ["skipped"]


def test_a_script_spends_nothing_also_when_its_profile_names_the_agent(matins):
    matins("profile", "set", "script", "--agent", "shell")
    matins("add", "a", "--profile", "script", "--prompt", "true", "--when", "manual")
    matins("config", "set", "budget-day", "0")
    matins("run", "a")
    assert 'would break the job "a"' in matins("profile", "set", "script", "--agent", "", status=2).stderr


def test_a_hold_begun_under_a_clock_that_was_ahead_is_probed_and_lifted(matins, server):
    add(matins, matins.use("pi", server), "a", when="daily at 01:00")
    server.play([Reply("invalid x-api-key", status=401)])
    matins("run", "a", status=1, at="2031-01-01T00:00:00Z")
    server.play(["Done."])
    assert tick(matins, "01:00:01", 2)[1]["status"] == "ok" and matins.json("holds") == []


def test_a_budgets_day_is_the_same_for_the_timer_as_for_a_shell_with_its_own_zone(matins, server):
    tokyo, flags = {"TZ": "Asia/Tokyo"}, ["--prompt", "Go.", "--when", "daily at 5am", "--budget-day", "1k"]
    matins("add", "a", *matins.use("pi", server).flags, *flags, "--enable", at=at("00:00"), env=tokyo)
    server.play([Reply("Done.", usage=Usage(5000, 0))])
    tick(matins, "20:00:01", 1)
    assert "is spent" in matins("run", "a", at=at("20:05"), env=tokyo, status=1).stderr
