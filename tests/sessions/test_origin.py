"""`--session`, against each real agent: closed, and open in tmux."""

import json
import signal
import subprocess
import threading

import pytest

from matins import clock, sessions
from matins.sessions import processes
from matins.store import jobs
from tests.rig import agents
from tests.rig.model import Reply
from tests.sessions.terminal import until

FIRST = "The password is heron."
HEADLESS = {
    "pi": ["-p"],
    "claude": ["-p"],
    "codex": ["exec", "--skip-git-repo-check"],
    "gemini": ["--skip-trust", "-p"],
    "copilot": ["-p"],
    "opencode": ["run"],
}


def converse(matins, agent, setup):
    command = [setup.program, *HEADLESS[agent], FIRST, "--model", setup.model]
    env = matins.env | setup.variables
    subprocess.run(command, env=env, cwd=matins.folder, input=b"", capture_output=True, check=True)


def add(matins, setup, *flags, name="later", when="manual", session="last", **options):
    words = ["--prompt", "What was it?", "--when", when, "--session", session, *setup.flags, *flags]
    return matins("add", name, *words, **options)


def waits(matins, store, agent):
    """Start a run, and see that neither the dispatcher nor a runner would let it in."""
    matins("run", "later", "--detach")
    job = jobs.by_name(store, "later")
    assert job.spec.agent == agent and sessions.wait_until(store, job, matins.env, clock.now())
    assert [run["status"] for run in matins.json("log")] == ["waiting"]


def look_again(matins):
    matins("tick", at=clock.iso(clock.now() + clock.MINUTE))


@pytest.mark.parametrize("agent", agents.AGENTS)
def test_a_closed_session_is_found_and_resumed(matins, server, agent):
    setup = matins.use(agent, server)
    assert "has no session in" in add(matins, setup, status=2).stderr
    converse(matins, agent, setup)
    assert "has no session" in add(matins, setup, session="../0a1b2c3d", status=2).stderr
    add(matins, setup)
    (job,) = matins.json("get", "later")
    add(matins, setup, name="by-id", session=job["session"])

    server.play(["Heron."])
    (run,) = matins.json("run", "later")
    assert (run["status"], run["sessionId"], run["notes"]) == ("ok", job["session"], [])
    assert FIRST in server.requests[0].text


def test_last_is_never_a_session_that_a_job_began(matins, server):
    setup = matins.use("claude", server)
    converse(matins, "claude", setup)
    matins("add", "fresh", "--prompt", "Work.", "--when", "manual", *setup.flags)
    (run,) = matins.json("run", "fresh")
    add(matins, setup)
    assert matins.json("get", "later")[0]["session"] not in (None, run["sessionId"])


@pytest.fixture
def claude(matins, server, open_agent):
    setup = matins.use("claude", server)
    settings = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [agents.KEY]},
        "projects": {str(matins.folder.resolve()): {"hasTrustDialogAccepted": True}},
    }
    agents.save(matins.user_home / ".claude.json", settings)
    return setup


def talk(open_agent, setup, *args):
    terminal = open_agent(setup, *args, FIRST)
    terminal.shows("Done.")
    return terminal


def test_an_open_claude_code_gets_the_message_once_it_is_idle(matins, store, server, open_agent, claude):
    terminal, go = talk(open_agent, claude), threading.Event()
    until(lambda: add(matins, claude, "--deliver", "live", status=None).returncode == 0)
    server.play([Reply("Finished.", until=go), "Heron."])
    terminal.enter("long work")
    server.wait_for()
    waits(matins, store, "claude")
    go.set()
    matins.start("serve")
    terminal.shows("Heron.")
    assert [run["status"] for run in matins.settled()] == ["ok"]
    assert server.requests[1].text.count("What was it?") == 1

    terminal.close(signal.SIGKILL)
    matins("run", "later", "--detach")
    assert matins.json("log")[-1]["status"] == "waiting"


def test_a_claude_code_that_refuses_messages_is_waited_for(matins, store, server, open_agent, claude):
    agents.save(matins.user_home / ".claude/settings.json", {"crossSessionInbound": "refuse"})
    terminal = talk(open_agent, claude)
    until(lambda: add(matins, claude, status=None).returncode == 0)
    waits(matins, store, "claude")
    server.play(["Heron."])
    terminal.close()
    look_again(matins)
    assert [run["finalText"] for run in matins.settled()] == ["Heron."]


def test_an_open_codex_gets_the_message(matins, server, open_agent):
    setup = matins.use("codex", server)
    config = matins.user_home / ".codex/config.toml"
    # The background server would outlive the test, and look for updates.
    config.write_text("features.daemon_auto_start = false\n" + config.read_text())
    terminal = talk(open_agent, setup, "--model", "m1")
    add(matins, setup)
    server.play(["Heron."])
    matins("run", "later", "--detach")
    matins.start("serve")
    terminal.shows("Heron.")
    assert [run["status"] for run in matins.settled()] == ["ok"]
    assert [asked.user[-1] for asked in server.requests] == ["What was it?"]


def test_an_open_copilot_is_waited_for(matins, store, server, open_agent):
    setup = matins.use("copilot", server)
    agents.save(matins.user_home / ".copilot/config.json", {"trustedFolders": [str(matins.folder.resolve())]})
    terminal = talk(open_agent, setup, "--model", setup.model, "-i")
    assert "cannot be sent a message" in add(matins, setup, "--deliver", "live", status=2).stderr
    add(matins, setup)
    waits(matins, store, "copilot")
    server.play(["Heron."])
    terminal.close()
    look_again(matins)
    assert [run["finalText"] for run in matins.settled()] == ["Heron."]


@pytest.mark.parametrize("agent", ["gemini", "opencode"])
def test_a_session_that_may_be_open_is_forked(matins, server, open_agent, agent):
    setup = matins.use(agent, server)
    converse(matins, agent, setup)
    add(matins, setup)
    open_agent(setup)
    until(lambda: processes.ages(agent, matins.env, None))
    server.play(["Heron."])
    (run,) = matins.json("run", "later")
    assert run["sessionId"] != matins.json("get", "later")[0]["session"]
    assert "in a copy" in run["notes"][0]
    assert FIRST in server.requests[0].text


def test_a_pi_without_the_extension_is_given_time_to_start_and_then_forked(matins, server, open_agent):
    setup = matins.use("pi", server)
    talk(open_agent, setup)
    add(matins, setup)
    (path,) = matins.user_home.glob(".pi/agent/sessions/*/*.jsonl")
    before = path.read_text()
    matins("run", "later", "--detach")
    matins.start("serve")
    (run,) = matins.settled()
    assert (run["status"], path.read_text()) == ("ok", before)
    assert run["sessionId"] != json.loads(before.splitlines()[0])["id"]
