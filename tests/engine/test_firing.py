"""Real ticks, dispatchers and runners. Where the time matters, faketime sets it."""

import shutil
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import pytest

from matins import clock, timers
from matins.engine import detach, wake
from matins.engine.tick import advance
from matins.service import config, lookup, manual, operations
from matins.service.rules import Actor
from matins.store import items, runs

HOLD = "touch $MATINS_JOB.up; until [ -e go ]; do sleep 0.05; done"


def story(log):
    return [(run["jobId"], run["reason"] or run["status"], run["count"]) for run in log]


def day(text):
    return f"2030-01-{text}Z"


def tick(matins, when, **options):
    matins("tick", at=day(when), **options)
    return matins.settled() if matins.json("log") else []


def test_five_racing_dispatchers_start_each_of_200_jobs_once(matins, store):
    job = {"agent": "shell", "prompt": "echo $MATINS_JOB >> ledger", "when": "in 1 minute"}
    with wake.changing(store):
        for number in range(200):
            operations.create(store, f"j{number}", job, clock.now() - 61_000, enable=True)
    for racer in [matins.start("tick") for _ in range(5)]:
        assert racer.wait() == 0
    assert Counter(run["status"] for run in matins.settled(count=200)) == {"ok": 200}
    assert Counter((matins.folder / "ledger").read_text().split()) == {
        f"j{number}": 1 for number in range(200)
    }


def test_after_three_days_down_a_daily_job_runs_once_and_a_one_shot_is_missed(matins):
    matins.shell("daily", "echo >> ran", "--enable", when="daily at 9am", at=day("01T10:00"))
    matins.shell("once", "echo >> ran", "--enable", when="in 1h", at=day("01T10:00"))
    log = tick(matins, "04T12:00")
    assert story(log) == [("once", "once_missed", 1), ("daily", "missed", 2), ("daily", "ok", 1)]
    assert (log[2]["triggerKind"], log[2]["dueAt"]) == ("catch-up", "2030-01-04T09:00:00.000Z")
    assert (matins.folder / "ran").read_text() == "\n"
    assert [job["id"] for job in matins.json("list")] == ["daily"]
    matins.shell("once", "true")  # A done job's name is free.


def test_a_tick_leaves_a_dispatcher_that_fires_on_time_and_then_goes(matins):
    matins.shell("a", "true", "--enable", when="every 5s 2 times")
    matins("tick")
    matins.until(lambda: matins.json("get", "a")[0]["state"] == "done")
    ran = [run for run in matins.json("log") if run["status"] == "ok"]
    assert len(ran) == 2 and all(run["startedAt"] >= run["dueAt"] for run in ran)
    matins.until(lambda: not matins.processes())


def test_with_no_timer_enable_starts_nothing_and_serve_sees_the_change(matins):
    matins.shell("a", "true", "--enable", when="in 30s")
    assert matins.processes() == []
    matins.start("serve")
    matins.until(lambda: matins.json("status")[0]["timer"]["serving"])
    matins("edit", "a", "--when", "in 2s")
    assert story(matins.settled()) == [("a", "ok", 1)]


def test_slots_over_the_cap_wait_and_a_newer_one_takes_the_place(matins):
    matins("config", "set", "max-parallel", "1")
    matins.shell("a", HOLD, "--enable", when="0 * * * *", at=day("01T00:10"))
    matins.shell("b", "true", "--enable", when="5 * * * *", at=day("01T00:10"))
    for when in ("01T01:00", "01T01:05", "01T02:00", "01T02:05", "01T03:00"):
        matins("tick", at=day(when))
        matins.until((matins.folder / "a.up").exists)
    assert sorted(story(matins.json("log"))) == [
        ("a", "overlap", 2),
        ("a", "running", 1),
        ("b", "overlap", 1),
        ("b", "waiting", 1),
    ]
    (matins.folder / "go").touch()
    last = matins.settled("b")[-1]
    assert (last["status"], last["triggerKind"], last["dueAt"]) == (
        "ok",
        "schedule",
        "2030-01-01T02:05:00.000Z",
    )


def test_a_one_shot_waits_for_a_manual_run(matins):
    matins.shell("a", HOLD, "--enable", when="in 1h", at=day("01T00:00"))
    matins("run", "a", "--detach", at=day("01T00:59"))
    matins("tick", at=day("01T01:00:05"))
    assert [run["status"] for run in matins.json("log")] == ["running", "waiting"]
    (matins.folder / "go").touch()
    assert story(matins.settled()) == [("a", "ok", 1)] * 2


def test_a_clock_that_goes_back_repeats_no_slot_and_loses_none(matins):
    matins.shell("a", "echo $MATINS_DUE_AT >> ran", "--enable", when="daily at 9am", at=day("05T00:00"))
    for when in ("05T09:00", "04T08:00", "04T09:00", "05T09:00", "06T09:00"):
        log = tick(matins, when)
    assert [due[8:10] for due in (matins.folder / "ran").read_text().split()] == ["05", "04", "06"]
    assert story(log) == [("a", "ok", 1)] * 3


def test_a_change_of_zone_fires_no_local_slot_twice(matins):
    berlin, york = {"TZ": "Europe/Berlin"}, {"TZ": "America/New_York"}
    matins.shell("a", "true", "--enable", when="daily at 9am", at=day("05T00:00"), env=berlin)
    tick(matins, "05T08:00", env=berlin)
    for when in ("05T10:00", "05T14:00", "06T08:00", "06T14:00"):
        tick(matins, when, env=york)
    log = tick(matins, "07T10:00", env=berlin)
    assert [run["dueAt"][8:16] for run in log] == ["05T08:00", "06T14:00", "07T08:00"]


@pytest.mark.parametrize("by", ["tick", "edit"])
@pytest.mark.parametrize(
    ("when", "enabled", "zone", "expected"),
    [
        ("every 2 weeks on monday at 9am", "07T10:00", "America/New_York", ["01-14T14:00", "01-28T14:00"]),
        ("every 2 weeks on monday at 9am", "07T08:00", "Asia/Tokyo", ["01-21T00:00", "02-04T00:00"]),
        ("every other day at 9am", "07T10:00", "America/New_York", ["01-10T14:00", "01-12T14:00"]),
    ],
)
def test_a_change_of_zone_keeps_the_days_of_a_stride(matins, by, when, enabled, zone, expected):
    matins.shell("a", "true", "--enable", when=when, at=day(enabled), env={"TZ": "UTC"})
    if by == "tick":
        tick(matins, "09T10:00", env={"TZ": zone})
    else:
        matins("edit", "a", "--tz", zone, at=day("09T10:00"))
    coming = matins.json("next", "a", "--count", "2", at=day("09T10:01"), env={"TZ": zone})
    assert [slot["at"][5:16] for slot in coming] == expected


def test_a_zone_that_means_nothing_leaves_jobs_in_the_one_they_had(matins):
    matins.shell("a", "true", "--enable", when="daily at 9am", at=day("05T00:00"), env={"TZ": "UTC"})
    assert story(tick(matins, "05T09:00", env={"TZ": "Nowhere/Known"})) == [("a", "ok", 1)]


def test_paused_slots_are_recorded_and_disabled_time_is_not(matins):
    matins.shell("a", "true", "--enable", when="daily at 9am", at=day("01T00:00"))
    matins("pause", "--until", "2030-01-03", at=day("01T00:01"))
    for when in ("01T09:00", "02T09:00", "03T09:00"):
        tick(matins, when)
    matins("disable", "a", at=day("03T10:00"))
    matins("enable", "a", at=day("09T10:00"))
    assert story(tick(matins, "09T10:01")) == [("a", "paused", 2), ("a", "ok", 1)]


def test_a_one_shot_that_has_passed_cannot_be_enabled(matins):
    matins.shell("a", "true", when="in 1h", at=day("01T00:00"))
    assert "its time has passed" in matins("enable", "a", at=day("01T02:00"), status=2).stderr


def test_a_schedule_that_has_ended_begins_again_when_it_is_given_again(matins):
    when = "daily at 2am for a week"
    for name in "ab":
        matins.shell(name, "true", "--enable", when=when, at=day("01T00:00"))
    matins("disable", "b", at=day("01T00:01"))
    [same] = matins.json("edit", "a", "--when", when, at=day("01T01:00"))
    assert (
        matins.json("next", "a", "--count", "9", at=day("01T01:00"))[-1]["at"][8:10] == "07"
        and same["enabled"]
    )
    tick(matins, "20T00:00")
    for flags in (["a"], ["b", "--enable"]):
        [job] = matins.json("edit", *flags, "--when", when, at=day("20T00:01"))
        assert (job["state"], job["nextAt"]) == ("enabled", "2030-01-20T02:00:00.000Z")


def test_a_new_zone_moves_a_one_shot_by_the_zones_difference_alone(matins):
    for name, when, moved in (("a", "in 3 days", "04T10:00"), ("b", "tomorrow at 9pm", "02T20:00")):
        matins.shell(name, "true", "--enable", "--tz", "UTC", when=when, at=day("01T10:00:01"))
        matins("edit", name, "--prompt", ":", at=day("02T08:00"))
        [job] = matins.json("edit", name, "--tz", "Europe/Paris", at=day("02T08:01"))
        assert job["nextAt"][8:16] == moved


def test_a_job_that_comes_back_follows_the_zone_of_today(matins):
    matins.shell("a", "true", when="daily at 9am", env={"TZ": "Europe/Berlin"})
    matins("delete", "a")
    assert matins.json("restore", "a", env={"TZ": "Asia/Tokyo"})[0]["zone"] == "Asia/Tokyo"


def test_an_edit_after_which_a_job_needs_the_timer_installs_it(store, monkeypatch):
    actor, asked = Actor("person", "pi", "the-session"), []
    monkeypatch.setattr(timers, "installed", lambda home, setting: nullcontext(asked.append(home)))
    job = {"prompt": "Go.", "when": "daily at 9am", "deliver": "live"}
    operations.create(store, "a", job, clock.now(), enable=True, actor=actor)
    operations.change(store, "a", {"prompt": "Go on."}, clock.now())
    assert asked == []
    operations.change(store, "a", {"deliver": "new"}, clock.now())
    assert asked == [store.home]


@pytest.mark.parametrize("agent", [{}, {"profile": "own"}])
def test_a_run_that_waits_for_its_session_goes_once_the_job_no_longer_needs_that(store, monkeypatch, agent):
    monkeypatch.setattr(detach, "start", lambda *_: None)
    config.put_profile(store, "own", {"agent": "pi"})
    job = {"prompt": "Go.", "when": "in 1h", "deliver": "live", "session": "the-session", **agent}
    operations.create(
        store, "a", job, clock.now() - clock.HOUR, enable=True, actor=Actor("person", "pi", "the-session")
    )
    advance(store, clock.now())
    assert [item.wait for item in items.in_states(store, "owed")] == ["session"]
    operations.change(store, "a", {"deliver": "new"}, clock.now())
    advance(store, clock.now())
    assert len(runs.running(store)) == 1


def test_run_follows_its_retry_and_a_one_shot_waits_for_both(matins):
    long_ago = clock.iso(clock.now() - 2 * clock.HOUR)
    matins.shell("a", HOLD + "; exit 1", "--retries", "1", "--enable", when="in 1h", at=long_ago)
    asked = matins.start("run", "a")
    matins.until((matins.folder / "a.up").exists)
    matins("tick")
    (matins.folder / "go").touch()
    assert asked.wait(120) == 1
    assert [run["triggerKind"] for run in matins.settled(count=3)][:3] == ["manual", "retry", "catch-up"]


def test_run_starts_another_runner_if_the_first_never_took_the_run_up(matins, store, monkeypatch):
    matins.shell("a", "true")
    starts = [detach.start, lambda *_: None]
    monkeypatch.setattr(detach, "start", lambda *args: starts.pop()(*args))
    run = manual.until_begun(store, manual.start(store, lookup.find(store, "a"), clock.now()))
    assert manual.wait(store, run, 120).status == "ok" and starts == []


def test_deleting_a_job_names_those_that_would_never_fire_without_it(matins):
    matins.shell("a", "true")
    matins.shell("b", "true", "--enable", when="after a")
    assert "no longer starts b" in matins("delete", "a").stdout


def test_a_run_that_is_killed_while_it_is_failing_is_not_retried(matins):
    script = 'trap "touch told" TERM; while :; do sleep 0.1; done'
    matins.shell("a", script, "--timeout", "1s", "--retries", "2")
    matins("run", "a", "--detach")
    matins.until((matins.folder / "told").exists)
    [killed] = matins.json("kill", "a")
    assert killed["reason"] == "killed" and matins.json("log")[-1] == killed


def test_disable_lets_a_run_finish_and_kill_and_delete_end_it(matins):
    for name in ("off", "killed", "deleted"):
        matins.shell(name, HOLD, "--enable", when="1d")
        matins("run", name, "--detach")
        matins.until((matins.folder / f"{name}.up").exists)
    matins("disable", "off")
    matins("kill", "killed")
    matins("delete", "deleted")
    assert story(matins.json("log")) == [
        ("off", "running", 1),
        ("killed", "killed", 1),
        ("deleted", "killed", 1),
    ]
    (matins.folder / "go").touch()
    assert story(matins.settled("off")) == [("off", "ok", 1)]
    assert "is not running" in matins("kill", "off", status=1).stderr


def test_after_runs_on_ok_with_the_answer_and_cycles_are_refused(matins):
    matins.shell("first", "echo '$(touch bad) @x'; [ -e fine ]")
    matins.shell("second", 'cat "$MATINS_INPUT"', "--enable", when="after first")
    matins("run", "first", status=1)
    (matins.folder / "fine").touch()
    matins("run", "first")
    [run] = matins.settled("second")
    assert (run["triggerKind"], run["finalText"]) == ("after", "$(touch bad) @x")
    assert (
        "first after second after first" in matins("edit", "first", "--when", "after second", status=2).stderr
    )


def test_a_run_may_only_disable_its_own_job(matins):
    matins.shell("other", "true", "--enable", when="1d")
    tries = ["add x --agent shell --prompt true --when 1h", "run other", "disable other", "rm other", "pause"]
    tries += ["edit a --timeout 9h", "config set timer cron", "profile set p", "holds clear", "disable a"]
    matins.shell(
        "a", "\n".join(f"matins {words} >/dev/null; echo $?" for words in tries), "--enable", when="1d"
    )
    assert matins.json("run", "a")[0]["finalText"].split() == ["1"] * 9 + ["0"]
    assert [(job["id"], job["enabled"]) for job in matins.json("list")] == [("a", False), ("other", True)]


def test_a_dispatcher_that_outlives_an_upgrade_starts_runners_of_the_new_version(matins, tmp_path):
    package = shutil.copytree(Path(detach.__file__).parents[1], tmp_path / "site/matins")
    matins.env["PYTHONPATH"] = str(package.parent)
    matins.shell("a", 'echo "$MATINS_NEW_DUE_AT"', "--enable", when="in 65s")
    matins("tick")
    matins.until(lambda: list(matins.home.glob("dispatchers/*")))
    changed = package / "execute/times.py"
    changed.write_text(changed.read_text().replace("MATINS_DUE_AT", "MATINS_NEW_DUE_AT"))
    (package / "__init__.py").touch()
    matins("edit", "a", "--when", "in 2s")
    matins.until(lambda: matins.json("get", "a")[0]["state"] == "done")
    [run] = matins.json("log")
    assert run["finalText"] == run["dueAt"]
