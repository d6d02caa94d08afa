"""A hold is on a model, on an account or on nothing. With the real agents."""

import json

import pytest

from tests.accounts import plans
from tests.accounts.plans import Times, add, tick
from tests.rig import agents
from tests.rig.model import Reply

MODELS = {
    "claude": ("claude-opus-4-6", "claude-sonnet-4-6", "any-opus"),
    "codex": ("gpt-5.5", "gpt-5.4", "gpt-5.5"),
    "copilot": ("claude-sonnet-4.6", "claude-haiku-4.5", "claude-sonnet-4.6"),
    "gemini": ("gemini-2.5-pro", "gemini-2.5-flash", "gemini-2.5-pro"),
}


def limit_on_a_model(agent, reset):
    if agent == "claude":
        opus = plans.unified({"status": "rejected", "representative-claim": "seven_day_opus"})
        return Reply("Limited.", status=429, headers=plans.headers(agent, 30, reset) | opus)
    if agent == "codex":
        named = {"x-codex-active-limit": "codex_big", "x-codex-big-limit-name": "gpt-5.5"}
        body = {"error": {"type": "usage_limit_reached", "resets_at": reset}}
        return Reply(status=429, body=body, headers=named | {"x-codex-big-primary-used-percent": 100})
    if agent == "copilot":
        body = {"error": {"message": "Sorry, you've hit a rate limit.", "code": "user_model_rate_limited"}}
        return Reply(status=429, body=body, headers={"retry-after": "7200"})
    return Reply("You have exhausted your daily quota on this model.", status=429)


@pytest.mark.parametrize("agent", MODELS)
def test_a_limit_on_one_model_holds_only_that_and_a_fallback_to_another_works(matins, server, agent):
    at, setup, (limited, free, held) = Times(), plans.on_a_plan(matins, agent, server), MODELS[agent]
    limit = limit_on_a_model(agent, at.seconds(240))
    server.play(lambda asked: limit if asked.model == limited else "Done.")
    matins("profile", "set", "smaller", "--model", free)
    add(matins, setup, "meets", "--model", limited)
    [met] = matins.json("run", "meets", status=1, at=at(0))
    [hold] = matins.json("holds", at=at(0))
    assert (met["reason"], hold["account"], hold["model"]) == ("quota", met["account"], held)

    add(matins, setup, "same", "--model", limited, when="in 1m", at=at(0))
    add(matins, setup, "other", "--model", free, when="in 1m", at=at(0))
    add(matins, setup, "falls-back", "--model", limited, "--fallback", "smaller", when="in 1m", at=at(0))
    server.play(["Done."])
    log = {run["jobId"]: (run["reason"], run["account"]) for run in tick(matins, at(1.5))[1:]}
    account = met["account"]
    assert log == {"same": ("quota", account), "other": (None, account), "falls-back": (None, account)}
    assert [asked.model for asked in server.requests] == [free, free]
    assert matins.json("holds", at=at(2)) == [hold]
    assert f"{account}/{held} is on hold" in matins("inbox").stdout
    assert [each["jobId"] for each in matins.json("queue")] == ["same"]
    matins("queue", "same", "--drop")
    assert f"Cleared {account}/{held}." in matins("holds", "clear", account).stdout


def test_probes_take_turns_among_jobs(matins, server):
    at, setup = Times(), matins.use("pi", server)
    server.play([Reply("Zugriff verweigert", status=403)])
    for number, name in enumerate("abc"):
        add(matins, setup, name, when=f"in {1 + 10 * number}m")
    for minutes in (5, 30, 70, 140, 210):
        log = tick(matins, at(minutes))
    assert [run["jobId"] for run in log if run["reason"] == "auth"] == ["a", "b", "c", "a"]


def stored_login(matins, agent, server):
    """One whose token has expired, while the service that would refresh it is down."""
    setup = plans.on_a_plan(matins, agent, server)
    if agent == "claude":
        del setup.variables["CLAUDE_CODE_OAUTH_TOKEN"]
        login = {"accessToken": "old", "refreshToken": "dummy", "expiresAt": 1, "scopes": ["user:inference"]}
        agents.save(matins.user_home / ".claude/.credentials.json", {"claudeAiOauth": login})
    else:
        del setup.variables["GEMINI_API_KEY"], setup.variables["GOOGLE_GEMINI_BASE_URL"]
        file = matins.user_home / ".gemini/settings.json"
        method = {"security": {"auth": {"selectedType": "oauth-personal"}}}
        agents.save(file, json.loads(file.read_text()) | method)
        login = {"access_token": "old", "refresh_token": "dummy", "expiry_date": 1}
        agents.save(matins.user_home / ".gemini/oauth_creds.json", login)
    server.play([Reply("OAuth token has expired.", status=401)])
    return setup


def test_a_login_that_cannot_be_refreshed_is_tried_three_more_times_and_then_held(matins, server):
    at = Times()
    add(matins, stored_login(matins, "claude", server), "a", when="in 1m")
    for minutes in (5, 10, 20):
        tick(matins, at(minutes))
        assert matins.json("holds") == []
    assert tick(matins, at(40))[-1]["attempt"] == 4
    assert [(hold["reason"], hold["until"]) for hold in matins.json("holds")] == [("auth", None)]


@pytest.mark.parametrize(("agent", "words"), [("claude", "is refreshing it"), ("gemini", "or is offline")])
def test_claudes_refresh_lock_and_gemini_offline_hold_nothing(matins, server, agent, words):
    add(matins, stored_login(matins, agent, server), "a", when="in 1m")
    if agent == "claude":
        (matins.user_home / ".claude/.oauth_refresh.lock").mkdir()
    [run] = tick(matins, Times()(5))
    assert words in run["error"] and matins.json("holds") == []
    assert [item["reason"] for item in matins.json("queue")] == ["network"]


def test_a_refresh_that_fails_in_mid_task_is_waited_out_and_the_session_goes_on(matins, server):
    at = Times()
    add(matins, matins.use("pi", server), "a", when="in 1m")
    server.play([Reply(calls=[agents.shell("pi", "true")]), Reply("OAuth token refresh failed", status=401)])
    assert [run["reason"] for run in tick(matins, at(5))] == ["auth"]
    server.play(["Done."])
    assert [(run["triggerKind"], run["status"]) for run in tick(matins, at(20))[1:]] == [("resume", "ok")]


def test_a_bad_request_holds_nothing(matins, server):
    add(matins, matins.use("pi", server), "a")
    server.play([Reply("Invalid schema for function 'get_quota'", status=400)])
    assert matins.json("run", "a", status=1)[0]["reason"] == "agent"
    assert matins.json("holds") == []
