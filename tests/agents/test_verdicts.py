"""One table of cases for the six real agents: the same event gives the same record under each."""

import json
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

from tests.agents import troubles
from tests.agents.test_shared import OK, outcome
from tests.agents.test_shared import job as job
from tests.rig.agents import AGENTS, read, save, shell, write
from tests.rig.model import Reply, Usage


class Case(NamedTuple):
    replies: list
    outcome: tuple
    answer: str | None = None
    agents: tuple = AGENTS


CASES = {
    "nothing said or done": Case([""], ("failed", "agent")),
    "cut at the output limit": Case([Reply("All is we", cut=True)], ("failed", "agent")),
    "cut by a filter": Case([Reply("All is we", filtered=True)], ("failed", "agent")),
    # The others do not ask for the rest.
    "cut, and then finished": Case(
        [Reply("Tests ran.\n\n[FAILED] Three of th", cut=True), "em fail."],
        ("failed", "reported"),
        "Tests ran.\n\n[FAILED] Three of them fail.",
        ("claude", "copilot"),
    ),
}


@pytest.mark.parametrize(
    ("job", "case"),
    [
        pytest.param(agent, case, id=f"{agent}-{name}")
        for name, case in CASES.items()
        for agent in case.agents
    ],
    indirect=["job"],
)
def test_an_answer_that_is_missing_or_cut(job, case):
    job.add()
    run = job.run(*case.replies)
    assert outcome(run) == case.outcome, run["error"]
    assert case.answer in (None, run["finalText"])


def test_work_that_ends_with_no_answer_is_ok_with_a_note(job):
    save(notes := job.matins.folder / "notes.txt", "Buy rye flour.\n")
    job.add()
    run = job.run(Reply("Looking.", [read(job.agent, notes)]), "")
    assert (outcome(run), run["finalText"]) == (OK, None), run["error"]
    assert run["notes"] == ["the agent used its tools, and then ended with no answer"]


def with_a_shell(job, *args):
    """Flags for a job that has its MCP servers and a shell. Claude Code refuses full access to root."""
    job.matins("profile", "set", "own", f"--args={' '.join(args)}")
    if job.agent != "claude":
        return "--profile", "own", "--access", "full"
    troubles.add_settings(job.matins.user_home / ".claude/settings.json", permissions={"allow": ["Bash"]})
    return "--profile", "own"


# `opencode run` ends as soon as the session is idle, so no plugin can speak after the report.
@pytest.mark.parametrize("job", [agent for agent in AGENTS if agent != "opencode"], indirect=True)
def test_what_a_hook_makes_it_say_is_added_to_its_report(job):
    save(notes := job.matins.folder / "notes.txt", "Buy rye flour.\n")
    job.add(*with_a_shell(job, *troubles.stop_hook(job.agent, job.matins.user_home)))
    report = "I ran the tests.\n\n**[FAILED]** Three still fail."
    run = job.run(Reply("Looking.", [read(job.agent, notes)]), report, "Lint is clean.")
    assert (outcome(run), run["finalText"]) == (("failed", "reported"), f"{report}\n\nLint is clean.")
    assert run["error"].startswith("Three still fail.") and run["notes"] == []
    assert any(kind == "result" and "Buy rye flour." in text for kind, text in job.events(run))


def test_a_silent_run_that_lacked_a_server_or_ended_a_command_says_so_in_the_inbox(job):
    troubles.broken_server(job.agent, job.matins.user_home)
    job.add(*with_a_shell(job), "--env", "COPILOT_TASK_WAIT_TIMEOUT_SECONDS=1")
    ends_commands = job.agent != "gemini"  # Its model cannot set a limit.
    command = "tail -f /dev/null" if ends_commands else "true"
    job.server.play([Reply(calls=[troubles.impatient_call(job.agent, command)]), "`[SILENT]`"])
    job.matins("run", "chore", "--detach")
    [run] = job.matins.settled("chore")
    assert outcome(run) == OK, run["error"]
    server, *others = run["notes"]
    assert '"tracker" did not start' in server
    assert ["had not finished" in note for note in others] == [True] * ends_commands
    assert "tracker" in job.matins("inbox", "--json").stdout


def test_it_is_told_when_it_is_and_how_hard_to_think_and_its_commands_have_the_jobs_time(job):
    # One of the two has another date than this machine, whatever the hour.
    zones = [ZoneInfo("Pacific/Kiritimati"), ZoneInfo("Pacific/Pago_Pago")]
    zone = next(zone for zone in zones if datetime.now(zone).date() != datetime.now().date())
    flags = [*with_a_shell(job), "--tz", zone.key, "--timeout", "45m", "--effort", "low"]
    troubles.allow_effort(job.agent, job.matins.user_home)
    if job.agent == "gemini":
        assert "gemini has no --effort" in job.add(*flags, status=2).stderr
        flags[-2:] = "--env", "GEMINI_CLI_NO_RELAUNCH="  # As for a user, it starts itself twice.
        path = job.matins.user_home / ".gemini/settings.json"
        troubles.add_settings(path, tools={"shell": {"inactivityTimeout": 0.1}})
    job.add(*flags)
    save(job.matins.folder / "suite", "sleep 0.5; env\n")
    run = job.run(Reply(calls=[shell(job.agent, "sh suite")]), "Done.")
    assert (outcome(run), run["notes"]) == (OK, []), run["error"]
    first, last = job.server.requests
    now = datetime.fromisoformat(first.text.split("It is now ")[1].split()[1].rstrip("."))
    assert zone.key in first.text and now.utcoffset() == datetime.now(zone).utcoffset()
    assert datetime.fromisoformat(run["startedAt"]).replace(microsecond=0) <= now <= datetime.now(zone)
    printed = last.tool_results[0].splitlines()
    assert f"TZ={zone.key}" in printed and not any(line.startswith("NODE_OPTIONS") for line in printed)
    settings = {
        name: value for name, value in first.body.items() if name not in ("tools", "messages", "input")
    }
    assert job.agent == "gemini" or '"low"' in json.dumps(settings)
    if job.agent in ("claude", "opencode"):  # They tell the model their limit, in milliseconds.
        assert "2700000" in json.dumps(first.body["tools"])
    assert job.agent != "copilot" or "COPILOT_TASK_WAIT_TIMEOUT_SECONDS=2701" in printed
    assert "Workflow" not in first.tools


def test_a_session_that_outgrows_the_context_is_begun_anew(job):
    job.add("--deliver", "continue")
    first = job.run("The first answer.")

    def model(asked):
        return troubles.too_long(asked) if "The first answer." in asked.text else "The second answer."

    usual, job.server.side = (
        job.server.side,
        lambda asked: model(asked) if "first answer" in asked.text else usual(asked),
    )
    job.server.play(model)
    [second] = job.matins.json("run", "chore")
    assert (outcome(second), second["finalText"]) == (OK, "The second answer.")
    assert second["notes"] == ["the session had outgrown the model's context, so a new one was begun"]
    assert second["sessionId"] not in (None, first["sessionId"])


@pytest.mark.parametrize("job", ["gemini"], indirect=True)
def test_gemini_fails_when_it_foresees_an_overflow_and_stops_without_a_word(job):
    save(notes := job.matins.folder / "notes.txt", "Buy rye flour.\n")
    job.add()
    job.server.side = lambda asked: ""
    run = job.run(Reply(calls=[read(job.agent, notes)], usage=Usage(5_000_000, 10)), "Done.")
    assert (outcome(run), len(job.server.requests)) == (("failed", "agent"), 1) and "overflow" in run["error"]


@pytest.mark.parametrize("job", ["pi"], indirect=True)
def test_a_session_is_kept_if_the_prompt_is_what_is_too_long_and_left_once_it_is_too_large(job):
    job.add("--deliver", "continue")
    first = job.run("word " * 300_000)
    job.server.play(troubles.too_long)
    job.server.side = troubles.too_long
    [failed] = job.matins.json("run", "chore", status=1)
    assert failed["error"] == "400 prompt is too long: 250000 tokens > 200000 maximum"
    job.server.side = lambda asked: "A summary."
    assert job.run()["sessionId"] == first["sessionId"]

    job.matins("config", "set", "retention-size", "1MB")
    fresh = job.run()
    assert fresh["sessionId"] != first["sessionId"] and "retention-size" in fresh["notes"][0]
    assert job.run()["sessionId"] == fresh["sessionId"]


@pytest.mark.parametrize("job", ["claude"], indirect=True)
def test_the_record_names_the_fallback_model_that_answered(job):
    job.matins("profile", "set", "own", "--args=--fallback-model claude-haiku-4-5")
    job.add("--profile", "own")
    busy = Reply("Overloaded", status=529, headers={"retry-after": "0"})
    job.server.play(lambda asked: "Done." if "haiku" in asked.model else busy)
    [run] = job.matins.json("run", "chore")
    assert (outcome(run), run["model"]) == (OK, "claude-haiku-4-5")


@pytest.mark.parametrize("job", ["claude", "copilot", "opencode"], indirect=True)
def test_a_write_outside_the_folder_is_not_offered_a_level_that_refuses_it_too(job):
    job.add()
    run = job.run(Reply(calls=[write(job.agent, job.matins.user_home / "elsewhere", "x")]), "Done.")
    assert outcome(run) == ("failed", "denied")
    assert "use --access full" in run["error"] and "elsewhere" in run["error"]
