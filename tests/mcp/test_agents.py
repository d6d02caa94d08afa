"""Each real agent, set up by `matins setup`, calls the tools."""

import json
import subprocess
import threading

import pytest

from matins.store import jobs
from tests.rig.agents import KEY, mcp
from tests.rig.model import Reply
from tests.sessions.terminal import Terminal

TELLS_SESSION_AND_MODEL = ("claude", "codex", "copilot")
HEADLESS = {
    "claude": ["-p", "--allowedTools", "mcp__matins"],
    "codex": ["exec", "--skip-git-repo-check"],
    "gemini": ["--skip-trust", "--allowed-mcp-server-names", "matins", "--yolo"],
    "copilot": ["--allow-tool=matins"],
    "opencode": ["run"],
}
SHELL = {
    "TZ": "Asia/Tokyo",
    "https_proxy": "http://user:password@127.0.0.1:9",
    "no_proxy": "127.0.0.1",
    "SSL_CERT_DIR": "/etc/ssl/certs",
}


@pytest.fixture(params=HEADLESS)
def agent(request):
    return request.param


@pytest.fixture
def ready(matins, server, agent):
    ready = matins.use(agent, server)
    matins.env |= ready.variables
    matins("setup", agent, "--store-keys")
    if agent == "codex":
        with open(matins.user_home / ".codex/config.toml", "a") as file:
            file.write('default_tools_approval_mode = "approve"\n')
    # What keeps the agent off the network, which a user's jobs would not need.
    quiet = [f"--env={name}" for name in ready.variables if not name.endswith(("_KEY", "_URL"))]
    if quiet:
        matins("profile", "set", "default", *quiet)
    return ready


def script(agent, *calls, of_job="The heron is there."):
    """The calls, one a turn, in the session that is told to "Go ahead"."""

    def reply(asked):
        if not any("Go ahead" in text for text in asked.user):
            return of_job
        turn = len(asked.tool_results)
        return Reply(calls=[mcp(agent, "matins", *calls[turn])]) if turn < len(calls) else "Done."

    return reply


def converse(matins, server, agent, ready, env=()):
    """The results of the session's tool calls."""
    command = [ready.program, *HEADLESS[agent], f"--model={ready.model}"]
    env = matins.env | dict(env)
    done = subprocess.run(
        command, input="Go ahead", env=env, cwd=matins.folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return [asked for asked in server.requests if "Go ahead" in asked.text][-1].tool_results


def record(result):
    return json.JSONDecoder().raw_decode(result[result.index("{") :])[0]


def test_a_job_made_by_a_tool_call_fires(matins, store, server, agent, ready):
    wanted = {"id": "heron", "prompt": "Look for the heron.", "when": "in 5 seconds"}
    server.play(script(agent, ("schedule_create", {**wanted, "when": "at 9"}), ("schedule_create", wanted)))
    shell = SHELL | {"XDG_STATE_HOME": str(matins.user_home / "xdg")}

    refusal, result = converse(matins, server, agent, ready, shell)

    assert "at 9" in refusal
    made = record(result)
    assert (made["enabled"], made["createdBy"], made["agent"], made["notes"]) == (True, agent, agent, [])
    assert made["cwd"] == str(matins.folder) and len(made["next"]) == 1
    assert made["model"] == (ready.model if agent in TELLS_SESSION_AND_MODEL else None)
    context = jobs.by_name(store, "heron").context
    assert context.items() >= shell.items() and matins.env["PATH"] in context["PATH"]
    assert all(context.values())

    matins.start("serve")
    [run] = matins.settled("heron")
    assert (run["status"], run["agent"], run["finalText"]) == ("ok", agent, "The heron is there."), run
    assert run["triggerKind"] in ("schedule", "catch-up")
    assert any(
        "Look for the heron." in asked.text and "Go ahead" not in asked.text for asked in server.requests
    )


def test_a_draft_can_be_tried_and_its_run_outlives_the_agent(matins, server, agent, ready):
    draft = {"id": "draft", "prompt": "Look.", "when": "daily at 9am", "enabled": False}
    origin = {"id": "back", "prompt": "Come back.", "when": "tomorrow at 9am", "deliver": "origin"}
    gone = threading.Event()
    calls = [("schedule_create", origin), ("schedule_create", draft), ("schedule_run", {"id": "draft"})]
    server.play(script(agent, *calls, of_job=Reply("Looked.", until=gone)))

    back, _, started = converse(matins, server, agent, ready)
    gone.set()

    [run] = matins.settled("draft")
    assert (run["runId"], run["status"], run["finalText"]) == (record(started)["runId"], "ok", "Looked."), run
    if agent in TELLS_SESSION_AND_MODEL:
        session = record(back)["session"]
        assert record(back)["enabled"] and any(session in str(path) for path in matins.user_home.rglob("*"))
    else:
        assert "needs a session" in back


# These two hold variables back from a server.
@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_inside_a_run_the_tools_only_disable_its_own_job(matins, server, agent, ready):
    calls = [
        ("schedule_create", {"id": "more", "prompt": "More.", "when": "every 1h"}),
        ("schedule_update", {"id": "own", "enabled": False}),
    ]
    server.play(script(agent, *calls))
    flags = [f"--agent={agent}", f"--model={ready.model}", "--when=daily at 9am", "--enable"]
    matins("add", "own", "--prompt=Go ahead", *flags)
    if agent == "gemini":
        matins("profile", "set", "default", "--args=--yolo")

    matins("run", "own")

    assert "a run may not create jobs" in server.requests[-1].tool_results[0]
    assert [(job["id"], job["enabled"]) for job in matins.json("list")] == [("own", False)]


@pytest.mark.parametrize("agent", ["claude"])
def test_after_clear_a_job_belongs_to_claude_codes_new_session(matins, server, agent, ready):
    settings = json.loads((path := matins.user_home / ".claude.json").read_text())
    settings["customApiKeyResponses"] = {"approved": [KEY]}
    settings["projects"] = {str(matins.folder.resolve()): {"hasTrustDialogAccepted": True}}
    path.write_text(json.dumps(settings))
    server.play(["Hello there."])
    command = [ready.program, "Hello", "--permission-mode=dontAsk", "--allowedTools=mcp__matins"]
    terminal = Terminal(command, matins.env, matins.folder)
    try:
        terminal.shows("Hello there.")
        terminal.enter("/clear")
        terminal.drops("Hello there.")
        wanted = {"id": "back", "prompt": "Come back.", "when": "in 1 hour", "deliver": "live"}

        def create_once_connected(asked):
            if asked.tool_results and '"enabled"' in asked.tool_results[-1]:
                return "Scheduled."
            return Reply(calls=[mcp(agent, "matins", "schedule_create", wanted)], delay=0.5)

        server.play(create_once_connected)
        terminal.enter("Go ahead")
        terminal.shows("Scheduled.")
    finally:
        terminal.close()

    [job] = matins.json("list")
    [file] = matins.user_home.glob(f".claude/projects/*/{job['session']}.jsonl")
    assert "Go ahead" in file.read_text() and "Hello there." not in file.read_text()
    assert job["model"] == server.requests[-1].model


@pytest.mark.parametrize("agent", ["copilot", "codex", "gemini"])
def test_an_agent_that_hides_its_key_from_servers_still_hears_that_the_job_lacks_it(matins, server, agent):
    ready = matins.use(agent, server)
    matins.env |= ready.variables
    matins("setup", agent, "--no-store-keys")
    if agent == "codex":
        with open(matins.user_home / ".codex/config.toml", "a") as file:
            file.write('default_tools_approval_mode = "approve"\n')
    server.play(script(agent, ("schedule_create", {"id": "heron", "prompt": "Look.", "when": "1h"})))
    [result] = converse(matins, server, agent, ready)
    [key] = (name for name in ready.variables if name.endswith("_KEY"))
    advice = "setup copilot --store-keys" if agent == "copilot" else f"--env {key}"
    assert advice in " ".join(record(result)["notes"]) and KEY not in result
