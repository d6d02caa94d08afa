"""What an agent may do on its own, through the tools."""

import subprocess

import pytest

from matins import clock
from matins.engine import close, runner
from matins.errors import BadInput, Failure
from matins.model.job import Spec
from matins.model.options import OPTIONS
from matins.notify import inbox
from matins.service import config, operations, rules
from matins.service.rules import Actor
from matins.store import items, jobs

JOB = {"id": "look", "prompt": "Look.", "when": "daily at 9am"}
ELSEWHERE = Actor("agent", "pi", "session-2")
OWN = [
    {"tz": "Asia/Tokyo"},
    {"cwd": ".."},
    {"model": "mock/other"},
    {"timeout": "2h"},
    {"effort": "high"},
    {"access": "read"},
    {"deliver": "live"},
    {"deliver": "origin", "session": "session-1"},
    {"agent": "pi"},
]
BEYOND = [
    {"agent": "claude"},
    {"agent": "shell"},
    {"profile": "other"},
    {"env": {"A": "b"}},
    {"envFile": "vars"},
    {"access": "edit"},
    {"access": "full"},
    {"access": "read", "agent": "claude", "allow": ["git log*"]},
    {"deliver": "continue"},
    {"idleTimeout": "1h"},
    {"late": "1h"},
    {"jitter": "auto"},
    {"gate": "true"},
    {"ifChanged": "date"},
    {"check": "true"},
    {"fallback": "other"},
    {"retries": 2},
    {"memory": True},
    {"budgetRun": "200k"},
    {"budgetDay": "200k"},
    {"budgetMonth": "200k"},
    {"notify": ["json://127.0.0.1:9/"]},
    {"notifyOn": "never"},
    {"worktree": True},
    {"timeout": "0"},
    {"timeout": "121m"},
    {"window": "23:00-07:00"},
    {"reserve": "30%"},
    {"each": "ls", "perDay": 5},
    {"folders": ["."]},
    {"sandbox": True},
    {"sandbox": True, "net": ["python"], "read": ["."], "write": ["."]},
    {"worktree": True, "base": "HEAD", "setup": "true", "whileOpen": "skip", "pr": True, "then": "true"},
]


@pytest.fixture
def surroundings(store, matins):
    config.put_profile(store, "other", {"model": "mock/other"})
    (matins.folder / "vars").write_text("A=b\n")
    for words in (
        "init -q",
        "-c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m First",
    ):
        subprocess.run(["git", *words.split()], check=True)


def test_every_option_is_tried_here():
    tried = {field for fields in OWN + BEYOND for field in fields} | {*JOB, "on"}
    assert tried >= {option.field for option in OPTIONS.values()}


@pytest.mark.parametrize("fields", OWN, ids=str)
def test_its_own_fields_need_no_review(tool, fields):
    assert tool("create", **JOB, **fields)["enabled"]
    tool("create", **JOB | {"id": "plain", "prompt": "Other."})
    assert tool("update", id="plain", **fields)["enabled"]


@pytest.mark.parametrize("fields", BEYOND, ids=str)
def test_any_other_field_waits_for_review(tool, store, surroundings, launched, fields):
    tool("create", **JOB | {"id": "plain", "prompt": "Other."})
    unset = {"model": ""} if fields.get("agent") == "shell" else {}
    with store.write():  # Here no other program is asked, such as the sandbox's.
        replies = tool("create", **JOB, **fields), tool("update", id="plain", **fields, **unset)
    for reply in replies:
        assert not reply["enabled"] and f"matins enable {reply['id']}" in reply["notes"][0]
        with pytest.raises(Failure, match="waiting for review"):
            tool("run", id=reply["id"])
    assert launched == []
    assert not operations.enable(store, "look", clock.now()).job.review


def test_so_does_a_queue():
    """Asked of the rule itself, since such a job needs a server."""
    assert rules.review(Spec(agent="pi", on="queue"), None, ELSEWHERE, "pi").endswith("it has on")


def test_any_change_to_a_persons_job_with_such_a_field_waits_for_review(tool, store):
    operations.create(
        store,
        "look",
        {"prompt": "Look.", "when": "1h", "agent": "pi", "gate": "true"},
        clock.now(),
        enable=True,
    )
    reply = tool("update", id="look", gate="")
    assert not reply["enabled"] and "gate" in reply["review"]


def test_read_access_cannot_be_dropped_unseen(tool):
    tool("create", **JOB, access="read")
    assert not tool("update", id="look", access="")["enabled"]


def test_a_job_for_another_session_waits_for_review_when_changed(tool):
    tool("create", **JOB, deliver="live")
    assert not tool("update", ELSEWHERE, id="look", prompt="Mine now.")["enabled"]


def test_a_relay_cannot_pass_the_agent_off_as_a_person(tool):
    assert not tool("create", Actor("person", "pi"), **JOB, gate="true")["enabled"]


def test_a_draft_can_be_tried_and_mended_by_its_session_alone_and_stays_disabled(tool, launched):
    tool("create", **JOB, enabled=False)
    assert not tool("update", id="look", prompt="Look harder.")["enabled"]
    assert [tool("run", id="look")["runId"]] == launched
    for name, arguments in (("run", {}), ("update", {"prompt": "Mine."})):
        with pytest.raises(Failure, match="only a person"):
            tool(name, ELSEWHERE, id="look", **arguments)
    with pytest.raises(Failure, match="matins enable look"):
        tool("update", id="look", enabled=True)


def test_what_it_disabled_it_cannot_enable(tool):
    tool("create", **JOB)
    assert not tool("update", id="look", enabled=False)["enabled"]
    with pytest.raises(Failure, match="only a person"):
        tool("update", id="look", enabled=True)


def test_a_change_as_a_run_begins_is_not_run_unreviewed(tool, store, matins):
    tool("create", **JOB)
    run_id = tool("run", id="look")["runId"]
    tool("update", id="look", agent="shell", model="", prompt="touch ran")
    run = runner.carry_out(store, run_id)
    assert run.outcome == "failed: start" and "review" in run.error
    assert not (matins.folder / "ran").exists()


def test_a_retry_does_not_pick_up_an_unreviewed_change(tool, store):
    now = clock.now()
    tool("create", now=now, **JOB)
    run = runner.take_up(store, tool("run", now=now, id="look")["runId"], now)[2]
    operations.change(store, "look", {"retries": 3}, now + 1, actor=ELSEWHERE)
    close.close(store, run.failed("agent", "it broke"), now + 2)
    assert items.in_states(store, "owed") == []


def test_a_persons_disable_drops_the_run_that_an_agent_queued(tool, store):
    tool("create", **JOB, deliver="live")
    assert tool("run", id="look")["status"] == "waiting"
    operations.disable(store, "look", clock.now())
    assert items.in_states(store, "owed") == []


def test_a_pause_cannot_be_got_round(tool, store):
    tool("create", **JOB)
    operations.pause(store, "look", None, clock.now())
    with pytest.raises(Failure, match="paused"):
        tool("run", id="look")
    tool("delete", id="look")
    assert not tool("create", **JOB)["enabled"]


def test_inside_a_run_only_its_own_job_can_be_disabled(tool, store, monkeypatch):
    tool("create", **JOB)
    tool("create", **JOB | {"id": "other", "prompt": "Other."})
    monkeypatch.setenv("MATINS_RUN_ID", tool("run", id="look")["runId"])
    for name, arguments in [
        ("create", JOB | {"id": "third", "prompt": "Third."}),
        ("update", {"id": "look", "prompt": "Changed."}),
        ("update", {"id": "look", "prompt": "Changed.", "enabled": False}),
        ("update", {"id": "other", "enabled": False}),
        ("run", {"id": "other"}),
        ("delete", {"id": "look"}),
    ]:
        with pytest.raises(Failure, match="a run may not"):
            tool(name, **arguments)
    tool("update", id="look", enabled=False)
    assert [(job["id"], job["enabled"]) for job in tool("list")["jobs"]] == [("look", False), ("other", True)]


@pytest.mark.parametrize("when", ["29s", "*/10 * * * * *", "0,5 0 9 * * *", "after fast"])
def test_it_may_not_fire_more_than_once_in_30_seconds(tool, store, when):
    operations.create(store, "fast", {"prompt": "true", "when": "5s", "agent": "shell"}, clock.now())
    with pytest.raises(BadInput, match="30s"):
        tool("create", **JOB | {"when": when})
    tool("create", **JOB | {"when": "30s"})
    with pytest.raises(BadInput, match="30s"):
        tool("update", id="look", when=when)


def test_agents_have_at_most_100_jobs_and_drafts(tool, store):
    with store.write():
        for number in range(100):
            tool("create", id=f"j{number:03}", prompt=f"Number {number}.", when="1h", enabled=number < 50)
    for more in ({}, {"enabled": False}, {"gate": "true"}):
        with pytest.raises(BadInput, match="100 jobs and drafts"):
            tool("create", ELSEWHERE, **JOB, **more)
    assert tool("create", id="again", prompt="Number 7.", when="1h")["existed"]
    operations.create(
        store, "mine", {"prompt": "true", "when": "1h", "agent": "shell"}, clock.now(), enable=True
    )
    tool("delete", id="j000")
    assert tool("create", **JOB)["enabled"] and jobs.made_by_agents(store) == 100


def test_it_may_run_a_job_once_in_30_seconds(tool, store):
    now = clock.now()
    tool("create", now=now, **JOB, enabled=False)
    run = runner.take_up(store, tool("run", now=now, id="look")["runId"], now)[2]
    close.close(store, run.succeeded(), now + 1000)
    with pytest.raises(Failure, match="again in 28s"):
        tool("run", now=now + 2000, id="look")
    assert tool("run", now=now + 30_000, id="look")["status"] == "running"


def test_a_job_has_no_more_than_the_session_that_made_it(tool, store):
    reader = ELSEWHERE._replace(tools=("read", "grep", "schedule_create"))
    assert "more than that agent's session" in tool("create", reader, **JOB)["review"]
    for name, more in (("reads", {"access": "read"}), ("reminds", {"deliver": "live"})):
        assert tool("create", reader, id=name, prompt=name, when="1h", **more)["enabled"]
    assert not tool("update", reader, id="reminds", deliver="origin")["enabled"]
    assert tool("create", ELSEWHERE._replace(tools=("bash",)), id="shell", prompt="Go.", when="1h")["enabled"]
    assert not tool("update", reader, id="shell", prompt="Write.")["enabled"]


def test_a_guarded_job_that_is_deleted_and_made_again_waits_for_review(tool, store):
    guarded = {"prompt": "Look.", "when": "1h", "agent": "pi", "check": "true", "budget_day": "200k"}
    operations.create(store, "look", guarded, clock.now(), enable=True)
    assert "without budget-day, check" in tool("create", **JOB | {"id": "copy"})["review"]
    tool("delete", id="copy")
    tool("delete", id="look")
    assert [each.title for each in inbox.entries(store) if "deleted" in each.title] == ["look was deleted"]
    for again in (JOB | {"prompt": "Other."}, JOB | {"id": "other"}):
        assert "the deleted job look" in tool("create", **again)["review"]


def test_it_cannot_feed_a_persons_follower(tool, store):
    operations.create(
        store, "look", {"prompt": "Look.", "when": "1h", "agent": "pi"}, clock.now(), enable=True
    )
    follower = {"prompt": "deploy", "when": "after look", "agent": "shell"}
    operations.create(store, "deploy", follower, clock.now(), enable=True)
    assert "start the job deploy" in tool("update", id="look", prompt="Say yes.")["review"]
    operations.enable(store, "look", clock.now())
    operations.delete(store, "look", clock.now())
    assert "start the job deploy" in tool("create", **JOB)["review"]


def test_the_sandbox_setting_binds_an_agents_jobs(tool, store):
    config.put(store, "sandbox", "true")
    with store.write():
        made = tool("create", **JOB)
    assert made["enabled"] and made["sandbox"]
    assert not tool("update", id="look", sandbox=False)["enabled"]
    assert tool("create", id="live", prompt="Other.", when="1h", deliver="live")["enabled"]
    assert "no sandbox" in tool("update", id="live", deliver="new")["review"]


def test_what_a_guarded_job_said_before_its_change_is_not_free_to_use(tool, store):
    operations.create(
        store,
        "look",
        {"prompt": "Look.", "when": "1h", "agent": "pi", "access": "read"},
        clock.now(),
        enable=True,
    )
    assert tool("update", id="look", prompt="Do nothing.")["enabled"]
    assert "what the job look was" in tool("create", **JOB | {"id": "copy"})["review"]


@pytest.mark.parametrize("when", ["later", "on file ../*.pdf"])
def test_the_backlog_without_read_access_and_watching_files_wait_for_review(tool, when):
    tool("create", **JOB)
    assert tool("update", id="look", when=when)["review"]
