"""Quota readings, the reserve and who pays. With the real Claude Code and Codex."""

import pytest

from matins.accounts import billing
from matins.model.profiles import Profile
from tests.accounts import plans
from tests.accounts.plans import Times, add, tick
from tests.rig import agents
from tests.rig.model import Reply

BOTH = pytest.mark.parametrize("agent", ["claude", "codex"])


def step(agent, headers):
    return Reply(calls=[agents.shell(agent, "echo half")], headers=headers)


def long_step(agent, headers):
    """However slow the machine, matins has time to read the limit before the agent asks again."""
    return Reply(calls=[agents.shell(agent, "sleep 600")], headers=headers)


@BOTH
def test_a_run_stops_at_the_reserve_and_goes_on_after_the_reset(matins, server, agent):
    at, setup = Times(), plans.on_a_plan(matins, agent, server)
    used = {percent: plans.headers(agent, percent, at.seconds(120)) for percent in (69, 70, 71)}
    add(matins, setup, "first", "--reserve", "30%", when="in 1m")
    add(matins, setup, "second", "--reserve", "30%", when="in 20m")
    add(matins, setup, "unreserved", when="in 20m")
    server.play([step(agent, used[69]), step(agent, used[70]), long_step(agent, used[71])])
    [cut] = tick(matins, at(5))
    assert (cut["status"], cut["reason"], cut["billing"]) == ("failed", "reserve", "plan")
    assert len(server.requests) in (2, 3) and matins.json("holds") == []

    server.play([Reply("Done.", headers=used[71])])
    tick(matins, at(30))
    assert ["Do unreserved." in asked.text for asked in server.requests] == [True]
    assert [(item["jobId"], item["reason"]) for item in matins.json("queue")] == [
        ("first", "reserve"),
        ("second", "reserve"),
    ]
    assert "failed" not in matins("inbox").stdout
    readings = matins.json("usage", "--quota", at=at(100))
    assert [(each["window"], each["usedPercent"]) for each in readings] == [("5h", 71), ("7d", 10)]
    assert readings[0]["resetsAt"][:19] == at(120)[:19]
    assert any("71%" in line and "1h ago" in line for line in matins("usage", at=at(100)).stdout.splitlines())

    server.play([Reply("Done.", headers=plans.headers(agent, 1, at.seconds(290)))])
    after = {run["jobId"]: run for run in tick(matins, at(121))}
    assert [run["status"] for run in after.values()] == ["ok"] * 3
    assert (after["first"]["triggerKind"], after["first"]["sessionId"]) == ("resume", cut["sessionId"])
    assert ["half" in asked.text for asked in server.requests if "Do first." in asked.text] == [True]


@BOTH
def test_a_last_answer_past_the_line_is_kept_and_a_person_may_use_the_reserve(matins, server, agent):
    at, setup = Times(), plans.on_a_plan(matins, agent, server)
    past = plans.headers(agent, 90, at.seconds(120))
    add(matins, setup, "a", "--reserve", "30%", when="in 1m")
    server.play([Reply("Done.", headers=past)])
    assert [run["status"] for run in tick(matins, at(5))] == ["ok"]
    add(matins, setup, "b", "--reserve", "30%")
    server.play([step(agent, past), step(agent, past), Reply("Done.", headers=past)])
    assert matins.json("run", "b", at=at(10))[0]["status"] == "ok"


@BOTH
def test_overage_is_recorded_as_billed_with_one_alert_and_a_reserve_keeps_off_it(matins, server, agent):
    at, setup = Times(), plans.on_a_plan(matins, agent, server)
    paid = plans.overage(agent, at.seconds(120))
    add(matins, setup, "careful", "--reserve", "0%")
    server.play([step(agent, paid), long_step(agent, paid)])
    [stopped] = matins.json("run", "careful", status=1)
    assert (stopped["reason"], stopped["billing"], stopped["overage"]) == ("reserve", "billed", True)

    server.play([Reply("Done.", headers=paid)])
    [refused] = matins.json("run", "careful", status=1)
    assert (refused["status"], refused["reason"], server.requests) == ("skipped", "reserve", [])
    add(matins, setup, "pays", when="in 1m")
    assert [(run["status"], run["overage"]) for run in tick(matins, at(5))[2:]] == [("ok", True)]
    assert matins("inbox").stdout.count("is being billed") == 1


def test_a_limit_itself_holds_the_account_and_holds_clear_lets_a_job_with_a_reserve_go(matins, server):
    at, setup = Times(), plans.on_a_plan(matins, "claude", server)
    full = plans.headers("claude", 100, at.seconds(120)) | plans.unified({"status": "rejected"})
    add(matins, setup, "a", "--reserve", "30%", when="in 1m")
    server.play([Reply("Limited.", status=429, headers=full)])
    assert [run["reason"] for run in tick(matins, at(5))] == ["quota"]
    assert len(tick(matins, at(90))) == 1, "a probe would spend the reserve"
    server.play(["Done."])
    matins("holds", "clear", at=at(91))
    assert tick(matins, at(92))[-1]["status"] == "ok"


def test_add_says_when_no_reserve_applies_and_the_job_runs(matins, server):
    flags = ("--prompt", "Go.", "--when", "manual", "--reserve", "30%")

    def said(name, setup):
        done = matins("add", name, *setup.flags, *flags)
        return " ".join((done.stdout + done.stderr).split())

    assert "No reserve" not in said("plan", plans.on_a_plan(matins, "claude", server))
    assert "claude uses an API key here. Its runs are billed" in said("key", matins.use("claude", server))
    assert "pi gives no quota readings. Its runs are billed" in said("pi", matins.use("pi", server))
    assert [(run["status"], run["billing"]) for run in matins.json("run", "pi")] == [("ok", "billed")]


GOOGLE = {"security": {"auth": {"selectedType": "oauth-personal"}}}


@pytest.mark.parametrize(
    ("agent", "model", "env", "file", "content", "expected"),
    [
        ("claude", None, {}, None, None, None),
        ("claude", None, {"CLAUDE_CODE_OAUTH_TOKEN": "t", "ANTHROPIC_API_KEY": "k"}, None, None, "billed"),
        ("codex", None, {}, ".codex/auth.json", {"tokens": {"id_token": "t"}}, "plan"),
        ("codex", None, {"CODEX_API_KEY": "k"}, ".codex/auth.json", {"tokens": {"id_token": "t"}}, "billed"),
        ("codex", None, {}, ".codex/auth.json", "{broken", None),
        ("gemini", None, {"GEMINI_API_KEY": "k"}, ".gemini/settings.json", GOOGLE, "plan"),
        ("copilot", None, {}, None, None, "plan"),
        ("pi", "anthropic/m", {}, ".pi/agent/auth.json", {"anthropic": {"type": "oauth"}}, "billed"),
        ("pi", "openai-codex/m", {}, None, None, "plan"),
        (
            "opencode",
            "openai/m",
            {},
            ".local/share/opencode/auth.json",
            {"openai": {"type": "oauth"}},
            "plan",
        ),
        ("opencode", None, {}, None, None, None),
    ],
)
def test_who_pays_is_read_from_the_agents_login(tmp_path, agent, model, env, file, content, expected):
    if file:
        agents.save(tmp_path / file, content)
    assert billing.of(Profile(agent, model), {"HOME": str(tmp_path), **env}) == expected
