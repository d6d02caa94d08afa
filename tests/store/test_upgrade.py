"""The real release makes a store, and may still be at work in it when today's version migrates it."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from tests.rig import agents
from tests.rig.model import Call, Reply
from tests.rig.release import Installed
from tests.rig.webhook import Webhook

TAKE = "head -n 1 queue | grep . && sed -i 1d queue"


@pytest.fixture
def release(matins, tmp_path):
    installed = Installed(tmp_path / "site")
    matins.env |= installed.env
    assert matins("queue", status=None).returncode == 2, "this is not the release"
    return installed


def at(time):
    return f"2030-01-01T{time}Z"


def tick(matins, time):
    matins("tick", at=at(time))
    matins.until(lambda: not matins.processes())


def test_retries_resumes_gate_data_and_messages_that_format_1_owed_are_still_done(matins, release, server):
    pi = matins.use("pi", server)
    (matins.folder / "queue").write_text("first\nsecond\n")
    once = ("--when", "daily at 01:00", "--enable")
    with Webhook() as hook:
        hook.down()
        script = 'cat "$MATINS_INPUT" >> got; [ -e mended ]'
        matins.shell("retry", script, "--gate", TAKE, "--retries", "1", *once, at=at("00:00"))
        matins.shell(
            "told", "echo news", "--notify", hook.url(), "--notify-on", "always", *once, at=at("00:00")
        )
        matins("add", "resume", *pi.flags, "--prompt", "Go.", *once, at=at("00:00"))
        limit = Reply(
            "Usage limit. Try again in 40 minutes.", status=429, headers={"x-should-retry": "false"}
        )
        server.play([Reply("Starting.", calls=[agents.shell("pi", "echo half")]), limit])
        matins("pause", "resume", "--until", "30m", at=at("00:00"))
        matins("tick", at=at("01:00:01"))
        matins.until(lambda: len(matins.json("log", "--failed", at=at("01:00:02"))) >= 2)
        matins.close()
        retried = len(matins.json("log", "retry", at=at("01:00:03")))

        release.upgrade()
        owed = {each["jobId"]: each["reason"] for each in matins.json("queue", at=at("01:00:04"))}
        assert (retried, owed) == (1, {"retry": "retry", "resume": "hold"})
        (matins.folder / "mended").touch()
        server.play(["Done."])
        hook.up()
        tick(matins, "01:50")
        assert hook.titles == ["told"]
    assert (matins.folder / "got").read_text() == "first\n" * 2
    [cut, resumed] = matins.json("log", "resume")
    assert (resumed["status"], resumed["triggerKind"], resumed["sessionId"]) == (
        "ok",
        "resume",
        cut["sessionId"],
    )
    assert [run["status"] for run in matins.json("log", "retry")] == ["failed", "ok"]
    assert matins.json("queue") == []


def test_a_runner_of_the_release_finishes_its_run_and_what_follows_is_done_once(matins, release):
    # A runner loads all that it may need once it has gone on for 5 s.
    hold = "sleep 6; touch $MATINS_JOB.up; until [ -e go ]; do sleep 0.05; done; "
    (matins.folder / "queue").write_text("first\nsecond\n")
    matins.shell("leader", hold + "echo answer")
    matins.shell("follower", 'cat "$MATINS_INPUT" >> followed', "--enable", when="after leader")
    fails_once = (
        "[ -e got ] || { " + hold + 'cat "$MATINS_INPUT" > got; exit 1; }; cat "$MATINS_INPUT" >> got'
    )
    matins.shell("retry", fails_once, "--gate", TAKE, "--retries", "1")
    matins.shell("killed", hold, "--gate", "echo data")
    for name in ("leader", "retry", "killed"):
        matins("run", name, "--detach")
    matins.until(lambda: len(list(matins.folder.glob("*.up"))) == 3)

    release.upgrade()
    assert matins.json("run", "leader", status=1)[0]["reason"] == "overlap"
    [runner] = [
        each for each in matins.processes() if each.pid == matins.json("log", "killed")[0]["runnerPid"]
    ]
    runner.kill()
    matins.settled("killed")
    (matins.folder / "go").touch()
    matins.until(lambda: matins("tick") and len(matins.json("log")) == 6)
    matins.settled(count=6)
    assert matins.json("retry", "killed")[0]["status"] == "ok"
    assert Counter((run["jobId"], run["reason"]) for run in matins.json("log")) == {
        ("leader", None): 1,
        ("leader", "overlap"): 1,
        ("follower", None): 1,
        ("retry", "agent"): 1,
        ("retry", None): 1,
        ("killed", "interrupted"): 1,
        ("killed", None): 1,
    }
    assert [(matins.folder / name).read_text() for name in ("followed", "got")] == ["answer", "first\n" * 2]


@pytest.mark.parametrize("by", ["tick", "serve"])
def test_a_dispatcher_of_the_release_loses_and_repeats_no_slot(matins, release, by):
    matins.shell("a", 'echo "$MATINS_DUE_AT" >> ledger', "--enable", when="every 5s 5 times")
    matins.start(by)
    matins.until(lambda: matins.json("log") and matins.settled())
    release.upgrade()
    matins("queue")
    if by == "tick":  # The next one. With a timer set, the command above would have left a dispatcher.
        matins("tick")
    matins.until(lambda: matins.json("get", "a")[0]["state"] == "done")
    log, ledger = matins.json("log"), (matins.folder / "ledger").read_text().split()
    assert ledger == [run["dueAt"] for run in log if run["status"] == "ok"] and len(set(ledger)) == 5
    assert {run["reason"] for run in log} <= {None, "missed", "overlap"}


def test_the_timer_entry_and_registrations_of_the_release_keep_working(matins, release, server):
    def python(code):
        return subprocess.run(
            [sys.executable, "-c", code], env=matins.env, capture_output=True, check=True
        ).stdout

    claude, pi = matins.use("claude", server), matins.use("pi", server)
    for agent in ("claude", "pi"):
        matins("setup", agent, "--no-store-keys")
    matins.shell("due", "touch fired", "--enable", when="in 1s")
    asks = "import json, os, matins.timers.entry as entry\n"
    asks += "print(json.dumps(entry.for_folder(os.environ['MATINS_HOME']).command))"
    entry = json.loads(python(asks))

    release.upgrade()
    subprocess.run(entry, env=matins.env, check=True)
    matins.until((matins.folder / "fired").exists)
    calls = {"claude": agents.mcp("claude", "matins", "schedule_list", {}), "pi": Call("schedule_list", {})}
    for setup, flags in ((claude, ["-p", "--allowedTools", "mcp__matins"]), (pi, ["-p"])):
        name = setup.program.rpartition("/")[2]
        server.play([Reply(calls=[calls[name]]), "Done."])
        command, env = [setup.program, "--model", setup.model, *flags], matins.env | setup.env
        subprocess.run(command, input=b"List.", env=env, cwd=matins.folder, check=True, capture_output=True)
        assert '"total"' in server.requests[-1].tool_results[0], name
