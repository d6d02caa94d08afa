"""A report must outlast what follows it, and be judged apart from what came before it."""

import json

import pytest

from tests.agents import troubles
from tests.agents.test_shared import OK, outcome
from tests.agents.test_shared import job as job
from tests.agents.test_verdicts import with_a_shell
from tests.rig import model_dialects as dialects
from tests.rig.agents import read, save
from tests.rig.model import Reply, Usage

REPORT = "[FAILED] Three fail."
REPORTED = ("failed", "reported")


def look(job):
    save(notes := job.matins.folder / "notes.txt", "Buy rye flour.\n")
    return Reply("Looking.", [read(job.agent, notes)])


def change_opencode_provider(job, change):
    path = job.matins.user_home / ".config/opencode/opencode.json"
    settings = json.loads(path.read_text())
    change(settings["provider"]["mock"])
    save(path, settings)


@pytest.fixture
def broken(monkeypatch):
    """A reply to Gemini whose stream ends halfway through its text."""
    broken, usual = Reply("I ran the tests and"), dialects.Gemini.stream

    def stream(self, asked, reply):
        events = list(usual(self, asked, reply))
        return events[: events.index(None)] if reply is broken else events

    monkeypatch.setattr(dialects.Gemini, "stream", stream)
    return broken


@pytest.mark.parametrize("job", ["gemini"], indirect=True)
def test_a_reply_that_broke_off_after_a_tool_call_is_cut_off(job, broken):
    job.add()
    run = job.run(look(job), broken)
    assert (outcome(run), run["finalText"]) == (("failed", "agent"), "I ran the ")
    assert "broke off" in run["error"]


@pytest.mark.parametrize("has_hook", [False, True])
@pytest.mark.parametrize("job", ["gemini"], indirect=True)
def test_a_reply_that_broke_off_is_no_part_of_the_next_try(job, broken, has_hook):
    troubles.add_settings(job.matins.user_home / ".gemini/settings.json", general={"enableAutoUpdate": False})
    if has_hook:
        troubles.stop_hook("gemini", job.matins.user_home)
    job.add()
    run = job.run(broken, REPORT, "Lint is clean.")
    assert (outcome(run), run["finalText"]) == (REPORTED, REPORT + "\n\nLint is clean." * has_hook)


@pytest.mark.parametrize("job", ["opencode"], indirect=True)
def test_a_report_outlasts_a_compaction_and_no_summary_is_taken_for_one(job):
    limit = {"context": 50_000, "output": 1000}
    change_opencode_provider(job, lambda provider: provider["models"]["m1"].update(limit=limit))
    job.server.side = lambda asked: "A summary."
    job.add("--deliver", "continue")
    full = Usage(60_000, 10)
    run = job.run(look(job)._replace(usage=full), Reply(REPORT, usage=full), "Nothing is left.")
    assert (outcome(run), run["finalText"]) == (REPORTED, f"{REPORT}\n\nNothing is left.")

    job.server.play(lambda asked: troubles.too_long(asked) if len(job.server.requests) == 1 else "Done.")
    [run] = job.matins.json("run", "chore")
    assert (outcome(run), run["finalText"], run["notes"]) == (OK, "Done.", [])


@pytest.mark.parametrize("job", ["claude"], indirect=True)
def test_a_report_outlasts_an_empty_reply_to_a_hook(job):
    job.add(*with_a_shell(job, *troubles.stop_hook(job.agent, job.matins.user_home)))
    run = job.run(look(job), REPORT, "")
    assert (outcome(run), run["finalText"]) == (REPORTED, REPORT)


@pytest.mark.parametrize("job", ["claude"], indirect=True)
def test_an_answer_whose_rest_never_comes_is_cut_off(job):
    job.add()
    run = job.run(look(job), Reply("All is we", cut=True), "")
    assert (outcome(run), run["finalText"]) == (("failed", "agent"), "All is we")
    assert "output limit" in run["error"]


@pytest.mark.parametrize("job", ["pi", "opencode"], indirect=True)
def test_each_block_of_a_reply_begins_a_paragraph(job, monkeypatch):
    usual = dialects.Anthropic.stream

    def stream(self, asked, reply):
        *first, delta, stop = usual(self, asked, reply)
        second = usual(self, asked, Reply(REPORT, thought="Hm."))
        blocks = [event | {"index": event["index"] + 1} for event in second if event and "index" in event]
        return [*first, *blocks, delta, stop]

    monkeypatch.setattr(dialects.Anthropic, "stream", stream)
    if job.agent == "opencode":
        change_opencode_provider(job, lambda provider: provider.update(npm="@ai-sdk/anthropic"))
    job.add()
    run = job.run("I ran them.")
    assert (outcome(run), run["finalText"]) == (REPORTED, f"I ran them.\n\n{REPORT}")


@pytest.mark.parametrize("phase", [None, "final_answer", "commentary"])
@pytest.mark.parametrize("job", ["codex"], indirect=True)
def test_a_reply_of_two_messages_is_one_answer_but_for_commentary(job, monkeypatch, phase):
    usual = dialects.Responses.whole

    def whole(self, asked, reply):
        response = usual(self, asked, reply)
        if not reply.calls:
            response["output"][0] |= {"phase": phase}
            response["output"] += usual(self, asked, Reply("See the log."))["output"]
        return response

    monkeypatch.setattr(dialects.Responses, "whole", whole)
    job.add()
    run = job.run(look(job), REPORT)
    expected = (OK, "See the log.") if phase == "commentary" else (REPORTED, f"{REPORT}\n\nSee the log.")
    assert (outcome(run), run["finalText"]) == expected
