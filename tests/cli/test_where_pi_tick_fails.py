"""Faults of pi-tick 0.1.2. Simultaneous adds are in tests/timers, and the memory of `show` is in the benchmark too."""

import subprocess

import psutil
import pytest

from matins import clock
from matins.model.run import fresh
from matins.service import lookup
from matins.store import runs
from tests.rig import agents
from tests.rig.model import Reply, Usage


def lives(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_twenty_simultaneous_runs_start_one(matins):
    matins.shell("a", "echo >> starts; until [ -e go ]; do sleep 0.1; done")
    racers = [matins.start("run", "a", stderr=subprocess.DEVNULL) for _ in range(20)]
    matins.until(lambda: sum(racer.poll() == 1 for racer in racers) == 19)
    (matins.folder / "go").touch()
    log = matins.settled()
    assert [(run["status"], run["reason"], run["count"]) for run in log] == [
        ("ok", None, 1),
        ("skipped", "overlap", 19),
    ]
    assert (matins.folder / "starts").read_text() == "\n"


def test_kill_9_leaves_a_record_and_no_orphan(matins):
    matins.shell("a", "setsid sleep 600 & echo $! > far; env -i sleep 600 & echo $! > bare; touch up; wait")
    matins("run", "a", "--detach")
    matins.until((matins.folder / "up").exists)
    psutil.Process(matins.json("log")[0]["runnerPid"]).kill()
    [run] = matins.settled()
    assert (run["status"], run["reason"]) == ("failed", "interrupted")
    assert not lives(matins.folder / "far") and not lives(matins.folder / "bare")


def test_a_model_error_with_exit_0_is_a_failure(matins, server):
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Go.", "--when", "manual")
    server.play([Reply("the prompt is malformed", status=400)])
    [run] = matins.json("run", "a", status=1)
    assert (run["status"], run["reason"], run["exitCode"]) == ("failed", "agent", 0)


@pytest.mark.parametrize("prompt", ["--help me", "@notes.md is late"])
def test_prompts_stay_text_and_every_turns_tokens_count(matins, server, prompt):
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", prompt, "--when", "manual")
    server.play(
        [Reply(calls=[agents.shell("pi", "true")], usage=Usage(100, 10)), Reply("Done.", usage=Usage(7, 3))]
    )
    [run] = matins.json("run", "a")
    assert server.requests[0].user == [prompt]
    assert run["tokens"] == {"input": 107, "output": 13, "cacheRead": 0, "cacheWrite": 0}


def test_a_grandchild_in_its_own_session_ends_with_the_timeout(matins):
    hidden = "(env -i setsid sh -c 'trap \"\" TERM; echo $$ > pid; while :; do sleep 1; done' &)"
    matins.shell("a", f"{hidden}; sleep 600", "--timeout", "2s")
    assert matins.json("run", "a", status=1)[0]["reason"] == "timeout"
    assert not lives(matins.folder / "pid")


def test_a_torn_line_loses_no_record(matins):
    matins.shell("a", "echo whole")
    [run] = matins.json("run", "a")
    with open(run["transcriptPath"], "a") as file:
        file.write('{"type":"matins.out')
    assert "whole" in matins("show", "a").stdout
    assert matins.json("log") == [run]


@pytest.mark.parametrize(("minutes", "third"), [(7, "00:21"), (45, "02:15"), (90, "04:30")])
def test_odd_intervals_are_exact(matins, minutes, third):
    times = matins.json("next", f"{minutes}m", "--after", "2027-01-01T00:00:00Z", "--count", "3")
    assert times[2] == {"at": f"2027-01-01T{third}:00.000Z"}


def test_a_missed_slot_leaves_a_record(matins):
    matins.shell("a", "true", "--enable", "--late", "0", when="daily at 9am", at="2030-01-01T00:00:00Z")
    matins("tick", at="2030-01-01T12:00:00Z")
    [run] = matins.json("log")
    assert (run["status"], run["reason"], run["dueAt"]) == ("skipped", "missed", "2030-01-01T09:00:00.000Z")


def test_escape_codes_never_reach_the_terminal(matins):
    matins.shell("a", r"printf '\033]0;title\007\033[31mred\033[0m\302\233 2J'; printf '\033[2J' >&2; exit 3")
    for command in (("run", "a"), ("show", "a"), ("log",), ("log", "--json"), ("list",), ()):
        done = matins(*command, status=None)
        assert not set(done.stdout + done.stderr) & {"\x1b", "\x07", "\x9b"}
    assert "red" in matins("show", "a").stdout


def test_an_old_failure_is_found_and_long_json_is_whole(matins, store):
    matins.shell("a", "true")
    job, now = lookup.find(store, "a"), clock.now()
    history = [fresh(job, "schedule", now)._replace(status="ok", position=n) for n in range(5000)]
    with store.write():
        runs.add_copies(store, [history[0].failed("agent", "long ago"), *history[1:]])
    assert [run["error"] for run in matins.json("log", "--failed")] == ["long ago"]
    assert len(matins.json("log")) == 5000


def test_a_200_mb_run_is_cut_and_shown_in_little_memory(matins):
    matins.shell("a", "yes 0123456789012345678901234567890123456789 | head -c 200000000; echo; echo the end")
    [run] = matins.json("run", "a")
    assert (
        run["status"] == "ok"
        and run["finalText"].endswith("the end")
        and "cut at its limit" in run["notes"][0]
    )
    show = ["sh", "-c", "ulimit -d 60000; matins show a"]
    assert subprocess.run(show, env=matins.env, stdout=subprocess.DEVNULL).returncode == 0
