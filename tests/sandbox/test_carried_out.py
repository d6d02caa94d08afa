"""What a command changes in a copy reaches the original, even if the runner dies."""

import json
import os
import signal

import pytest

from tests.rig import agents
from tests.rig.model import Reply


def kill_runner(boxed):
    boxed.until((boxed.folder / "began").exists)
    os.kill(boxed.json("log")[0]["runnerPid"], signal.SIGKILL)


def recover(boxed):
    boxed.until(lambda: boxed("tick") and boxed.json("log")[0]["status"] != "running")
    assert boxed.json("log")[0]["reason"] == "interrupted"


def test_a_scripts_notes_outlive_the_runner(boxed):
    script = (
        'cat "$MATINS_MEMORY"; echo sent >> "$MATINS_MEMORY"; [ -e began ] || { touch began; sleep 600; }'
    )
    boxed.shell("job", script, "--sandbox", "--memory")
    boxed.start("run", "job")
    kill_runner(boxed)
    recover(boxed)
    assert boxed.run("job")["finalText"] == "sent"


def test_a_scripts_notes_keep_their_date(boxed):
    boxed.shell(
        "job", 'find . -name new -newer "$MATINS_MEMORY"; touch "$MATINS_MEMORY"', "--sandbox", "--memory"
    )
    boxed.run("job")
    (boxed.folder / "new").touch()
    assert boxed.run("job")["finalText"] == "./new"


def test_a_login_that_is_renewed_after_the_runner_died_is_carried_out(boxed, server):
    setup = boxed.use("pi", server)
    tokens = {"type": "oauth", "access": "a", "refresh": "first", "expires": 9e12}
    agents.save(real := boxed.user_home / ".pi/agent/auth.json", {"anthropic": tokens})
    script = f"""cd "$PI_CODING_AGENT_DIR"; folder={boxed.folder}
        sed -i s/first/second/ auth.json; until [ -e $folder/carried ]; do sleep 0.05; done
        touch $folder/began; until [ -e $folder/go ]; do sleep 0.05; done
        sed -i s/second/third/ auth.json; touch $folder/renewed; sleep 600"""
    server.play([Reply(calls=[agents.shell("pi", script)])])
    boxed("add", "job", "--prompt", "Go.", "--when", "manual", "--sandbox", *setup.flags)
    boxed.start("run", "job")
    boxed.until(lambda: "second" in real.read_text())
    (boxed.folder / "carried").touch()
    kill_runner(boxed)
    (boxed.folder / "go").touch()
    boxed.until((boxed.folder / "renewed").exists)
    recover(boxed)
    assert json.loads(real.read_text()) == {"anthropic": tokens | {"refresh": "third"}}


@pytest.mark.parametrize(
    ("agent", "then"), [("claude", "--no-sandbox"), ("codex", "--no-sandbox"), ("gemini", "--sandbox")]
)
def test_a_session_outlives_the_runner(boxed, server, agent, then):
    setup = boxed.use(agent, server)
    server.play([Reply(calls=[agents.shell(agent, script)]) for script in ("true", "touch began; sleep 600")])
    boxed("add", "job", "--prompt", "Go.", "--when", "manual", "--sandbox", *setup.flags)
    boxed.start("run", "job")
    boxed.until(lambda: any(run["tokens"] and run["tokens"]["output"] for run in boxed.json("log")))
    kill_runner(boxed)
    recover(boxed)
    session = boxed.json("log")[0]["sessionId"]
    boxed("edit", "job", then)
    server.play(["Again."])
    [reply] = boxed.json("reply", "job", "Go on.")
    assert (reply["status"], reply["sessionId"]) == ("ok", session), reply


def test_a_damaged_record_of_protection_does_not_keep_a_dead_run_from_its_own(boxed):
    boxed.shell("job", "touch began; sleep 600", "--sandbox")
    boxed("run", "job", "--detach")
    kill_runner(boxed)
    [record] = boxed.home.glob("active/**/protection")
    record.write_text("")
    recover(boxed)
    assert "could not all be cleared away" in boxed.json("log")[0]["notes"][0]
