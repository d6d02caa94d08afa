"""What a job owes, through the command line, with real processes and agents."""

import os

import pytest

from matins import locks
from matins.engine import close, detach, runner
from matins.execute import checks
from matins.execute.active import Active
from matins.service import lookup, manual, operations
from matins.sessions import lock
from tests.rig.model import Reply, Usage


@pytest.mark.parametrize("lines", [3, 20_000, 400_000])
def test_a_script_gets_all_that_its_leader_printed(matins, lines):
    matins.shell("a", f"seq {lines}")
    matins.shell("b", f'seq {lines} | cmp - "$MATINS_INPUT"', "--enable", when="after a")
    matins("run", "a", "--json")
    assert matins.settled("b")[0]["status"] == "ok"
    matins.until(lambda: not list(matins.home.glob("jobs/*/items/*")))


def test_if_changed_never_costs_what_a_gate_took(matins):
    (matins.folder / "queue").write_text("one\ntwo\n")
    take = "head -n 1 queue | grep . && sed -i 1d queue"
    matins.shell("a", 'cat "$MATINS_INPUT"', "--gate", take, "--if-changed", "cat state || true", "--enable")
    assert [matins.json("run", "a")[0]["finalText"] for _ in range(2)] == ["one", None]
    assert [(each["jobId"], each["reason"]) for each in matins.json("queue")] == [("a", "unchanged")]
    (matins.folder / "state").write_text("new")
    assert matins.json("run", "a")[0]["finalText"].split() == ["two", "new"]


def test_queue_shows_what_waits_and_retry_runs_what_was_dropped(matins):
    matins.shell("a", "echo answer")
    matins.shell("b", 'cat "$MATINS_INPUT"', "--enable", when="after a")
    matins("pause", "b")
    matins("run", "a")
    [owed] = matins.json("queue")
    assert (owed["jobId"], owed["reason"], owed["item"]) == (
        "b",
        "paused",
        matins.json("log", "a")[0]["runId"],
    )
    assert "the job is paused" in matins("queue", "b").stdout
    assert 'owes no item "x"' in matins("queue", "b", "--drop", "--item", "x", status=2).stderr
    matins("queue", "b", "--drop")
    assert matins("queue").stdout == "Nothing is owed.\n"
    assert matins.json("retry", "--run-id", owed["runId"])[0]["finalText"] == "answer"


def test_a_runs_budget_covers_all_its_attempts(matins, server):
    flags = ("--budget-run", "0.50", "--retries", "3", "--check", "false")
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Go.", "--when", "manual", *flags)
    server.play([Reply("Done.", usage=Usage(100_000, 0))])
    matins("run", "a", status=1)
    assert sum(run["costUsd"] for run in matins.json("log")) == pytest.approx(0.60)


def test_a_reported_failure_goes_on_in_its_session_and_the_inbox_has_one_success(matins, server):
    check = "echo . >> tries; echo 3 tests fail; [ $(wc -l < tries) = 3 ]"
    flags = ("--when", "manual", "--check", check, "--retries", "4")
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Go.", *flags)
    server.play(["[FAILED] Some still fail.", "Mended.", "Mended again."])
    matins("run", "a", "--json")
    log = matins.json("log")
    assert [run["reason"] for run in log] == ["reported", "check", None]
    assert len({run["sessionId"] for run in log}) == 1 and "3 tests fail" in server.requests[1].user[-1]
    assert [entry["kind"] for entry in matins.json("inbox")] == ["answer"]


def test_notes_of_a_run_that_failed_its_check_are_given_as_doubtful(matins, server):
    flags = ("--when", "manual", "--check", "test -e mended", "--memory")
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Go.", *flags)
    server.play(["<memory>issue 7 is fixed</memory>"])
    matins("run", "a", status=1)
    (matins.folder / "mended").touch()
    matins("run", "a")
    matins("run", "a")
    told = ["then failed (check" in asked.text for asked in server.requests]
    assert told == [False, True, False] and "issue 7 is fixed" in server.requests[1].text


def test_a_job_whose_file_was_away_comes_back_whole(matins):
    (folder := matins.folder / ".matins").mkdir()
    text = "---\nwhen: daily at 9am\nagent: shell\nmemory: true\n---\n"
    text += 'echo "$WORD" >> "$MATINS_MEMORY"; cat "$MATINS_MEMORY"\n'
    (folder / "a.md").write_text(text)
    matins("apply")
    matins("edit", "a", "--env", "WORD=kept", "--enable")
    matins("run", "a")
    (folder / "a.md").unlink()
    matins("apply", "--prune")
    assert matins.json("list") == []
    (folder / "a.md").write_text(text)
    matins("apply", "--prune")
    assert matins.json("run", "a")[0]["finalText"] == "kept\nkept" and matins.json("get", "a")[0]["enabled"]


def test_a_runs_lock_is_removed_before_it_is_released(store, monkeypatch):
    place, remove, held = Active(store, "r"), os.remove, []
    place.take()
    monkeypatch.setattr(
        os, "remove", lambda path: (held.append(locks.is_held(store.run_lock("r"))), remove(path))
    )
    place.release()
    assert all(held) and not os.path.exists(store.run_lock("r"))


def test_a_sessions_lock_is_held_until_the_record_is_written(matins, store, server, monkeypatch):
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Go.", "--when", "manual")
    record, holders = close.close, []

    def watched(store, run, *args, **more):
        holders.append(lock.holder(store.home, "pi", run.session_id))
        return record(store, run, *args, **more)

    monkeypatch.setattr(detach, "start", lambda *_: None)
    monkeypatch.setattr(close, "close", watched)
    run = runner.carry_out(store, manual.start(store, lookup.find(store, "a"), 1).id)
    assert holders == [("run", run.id)] and lock.holder(store.home, "pi", run.session_id) is None


def test_git_is_never_run_under_the_stores_lock(matins, store, monkeypatch):
    from matins.files.apply import apply

    locked = []
    monkeypatch.setattr(checks, "outside", lambda *_: locked.append(store.is_writing))
    matins.shell("a", "true")
    operations.change(store, "a", {"worktree": True}, 1)
    (matins.folder / "b.md").write_text("---\nwhen: manual\nagent: shell\nworktree: true\n---\ntrue\n")
    apply(store, "b.md", 1)
    assert locked == [False, False]
