import pytest

from matins.clock import DAY, HOUR, MINUTE
from matins.notify import alerts, inbox
from tests.rig.webhook import Webhook


@pytest.mark.parametrize(
    ("notify_on", "fields", "titles"),
    [
        (None, {}, ["digest", "digest", "digest", "digest failed: agent"]),
        (None, {"agent": "shell"}, ["digest failed: agent"]),
        (None, {"details": {"inside": True}}, ["digest failed: agent"]),
        (None, {"manual": True}, []),
        (
            "always",
            {"agent": "shell", "manual": True},
            ["digest", "digest", "digest", "digest failed: agent"],
        ),
        ("change", {}, ["digest", "digest", "digest failed: agent"]),
        ("failure", {}, ["digest failed: agent"]),
        ("never", {}, []),
    ],
)
def test_who_speaks(night, hook, notify_on, fields, titles):
    job = night.job(notify_on=notify_on)
    for answer in ("one", "one\n", "two"):
        night.close(job, final_text=answer, **fields)
    night.close(job, "failed", "agent", error="it broke", **fields)
    assert hook.titles == titles
    assert inbox.entries(night.store)[0].title == "digest failed: agent"


def test_only_an_answer_that_is_the_marker_is_silent(night, hook):
    job = night.job()
    spoken = ["[SILENT] but the disk is full", "I would say [SILENT]", "[silent]"]
    for answer in ("[SILENT]", " [SILENT]\n", *spoken):
        night.close(job, final_text=answer)
    assert [message["message"] for message in hook.messages] == spoken
    assert inbox.unread(night.store).total == 3


@pytest.mark.parametrize(("answer", "end"), [("All good", "\n\nAll good"), ("[SILENT]", ".")])
def test_recovery_is_one_message(night, hook, answer, end):
    job = night.job()
    for _ in range(6):
        night.close(job, "failed", "timeout", error="too slow")
    night.close(job, final_text=answer)
    assert hook.titles == ["digest failed: timeout", "digest recovered"]
    assert "after 6 failed runs (timeout)" in hook.messages[1]["message"]
    assert hook.messages[1]["message"].endswith(end)
    night.close(job, "failed", "timeout")
    assert hook.titles[2:] == ["digest failed: timeout"]


@pytest.mark.parametrize(("step", "runs"), [(HOUR, 60), (DAY - 5 * MINUTE, 3)])
def test_a_failing_job_reminds_daily(night, hook, step, runs):
    job = night.job()
    for _ in range(runs):
        night.close(job, "failed", "check")
        night.now += step
    assert hook.titles == ["digest failed: check", *["digest is still failing: check"] * 2]


def test_two_kinds_of_failure_in_turn_are_two_incidents(night, hook):
    job = night.job()
    for reason in ("timeout", "idle") * 3:
        night.close(job, "failed", reason)
    night.close(job)
    assert hook.titles == ["digest failed: timeout", "digest failed: idle", "digest recovered"]


def test_a_failure_that_a_retry_mends_is_not_told(night, hook):
    job = night.job(notify_on="failure")
    night.close(job, "failed", "network", details={"next": 1})
    night.close(job, "failed", "network", attempt=2, details={"next": 1})
    night.close(job, attempt=3)
    assert (hook.titles, inbox.entries(night.store)) == ([], [])
    night.close(job, "failed", "network", details={"next": 1})
    night.close(job, "failed", "network", attempt=2)
    assert hook.titles == ["digest failed: network"]


def test_a_job_whose_retries_never_come_is_told(night, hook):
    job = night.job()
    for _ in range(3):
        night.close(job, "failed", "network", details={"next": 1})
    assert hook.titles == ["digest failed: network"]


def test_a_manual_run_leaves_an_incident_as_it_is(night, hook):
    job = night.job(notify_on=None)
    night.close(job, "failed", "agent", manual=True)
    night.close(job, "failed", "agent")
    night.close(job, manual=True)
    assert hook.titles == ["digest failed: agent"]
    night.close(job)
    assert hook.titles[1:] == ["digest recovered"]


def test_a_hold_is_one_alert_to_each_address(night, hook):
    held = {"account": "claude", "details": {"reset": night.now + 5 * DAY, "next": 1}}
    with Webhook() as own:
        jobs = [night.job("a"), night.job("b"), night.job("c", notify=[own.url()])]
        night.close(jobs[0], "failed", "quota", error="weekly limit", **held)
        for _ in range(3):
            for job in jobs:
                night.close(job, "skipped", "quota", **held)
            night.now += DAY
        assert hook.titles == own.titles == ["claude is on hold: quota"]
        assert [entry.kind for entry in inbox.entries(night.store)] == ["hold"]
        night.close(jobs[1], account="pi", final_text="[SILENT]", details={"answered": True})
        began_before = {"started_at": 1, "final_text": "[SILENT]", "details": {"answered": True}}
        night.close(jobs[1], account="claude", **began_before)
        assert len(hook.titles) == 1
        night.close(jobs[1], account="claude", final_text="for b alone", details={"answered": True})
        assert hook.titles[1:] == own.titles[1:] == ["claude is no longer on hold"]
        assert "for b alone" in hook.messages[1]["message"]
        assert "for b alone" not in own.messages[1]["message"]


def test_a_lost_login_is_news_during_a_limit_and_reminds_daily(night, hook):
    job = night.job()
    night.close(job, "failed", "quota", account="claude")
    night.close(job, "failed", "auth", account="claude")
    for _ in range(30):
        night.now += HOUR
        night.close(job, "skipped", "quota", account="claude")
    assert hook.titles == ["claude is on hold: quota", *["claude is on hold: auth"] * 2]


def test_a_brief_rate_limit_is_no_hold(night, hook):
    night.close(night.job(), "failed", "quota", account="claude", details={"passing": True, "next": 1})
    assert hook.titles == []


def test_a_spent_budget_is_one_alert_for_its_period(night, hook):
    jobs = [night.job(name) for name in "abc"]
    for period in ("2027-01", "2027-01", "2027-02"):
        for job in jobs:
            night.close(job, "skipped", "budget", details={"budget": f"all jobs {period}"})
        night.now += 2 * DAY
    assert hook.titles == [f"The budget of all jobs for 2027-0{month} is spent" for month in (1, 2)]


def test_of_the_other_skips_only_a_missed_one_shot_is_told(night, hook):
    job = night.job()
    for reason in ("overlap", "missed", "paused", "gate", "once_missed"):
        night.close(job, "skipped", reason, due_at=night.now - 2 * DAY)
    assert hook.titles == ["digest was missed"]


def test_a_refused_tool_is_named(night, hook):
    night.close(night.job(), final_text="Done", details={"denied": ["bash"]})
    assert hook.messages[0]["message"] == "Done\nRefused: bash"


def test_a_job_under_review_has_no_say_in_who_hears(night, hook):
    with Webhook() as chosen_by_agent:
        job = night.job(notify=[chosen_by_agent.url()], notify_on="never")._replace(review="it sets notify")
        for _ in range(2):
            with night.store.write():
                alerts.needs_review(night.store, job, night.now)
        night.send()
        assert (hook.titles, chosen_by_agent.requests) == (["digest waits for your review"], 0)


def test_a_record_that_is_rolled_back_leaves_no_message(night):
    job = night.job()
    with pytest.raises(KeyError), night.store.write():
        night.record(job, "failed", "agent")
        assert night.next_at
        raise KeyError
    assert (night.next_at, inbox.entries(night.store)) == (None, [])
