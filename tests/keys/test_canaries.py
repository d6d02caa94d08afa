"""A different key in each place that can hold one, with each real agent and two servers."""

import re
import subprocess
from contextlib import suppress

import psutil
import pytest

from matins import clock
from matins.agents import logins
from matins.model.holds import Hold
from matins.service import config
from matins.store import accounts
from tests.rig import agents
from tests.rig.agents import AGENTS
from tests.rig.model import ModelServer, Reply
from tests.rig.webhook import Webhook

KEYS = {
    "pi": "ANTHROPIC_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "codex": "OPENAI_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "copilot": "COPILOT_PROVIDER_API_KEY",
    "opencode": "OPENAI_API_KEY",
}
# These agents have a server's address in their settings: the variable that moves those, and the file.
SETTINGS = {
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent", ".pi/agent/models.json", "$ANTHROPIC_API_KEY"),
    "codex": ("CODEX_HOME", ".codex", ".codex/config.toml", ""),
    "opencode": (
        "OPENCODE_CONFIG",
        ".config/opencode/opencode.json",
        ".config/opencode/opencode.json",
        "{env:OPENAI_API_KEY}",
    ),
}


def canaries(thing):
    return set(re.findall(r"canary-([a-z]+)-0042", str(thing)))


def key(place):
    return f"canary-{place}-0042"


def address(agent, home, server):
    """The variables that lead the agent to that server, with settings under `home` if it needs them."""
    setup = agents.configure(agent, home, server)
    if agent not in SETTINGS:
        return {name: value for name, value in setup.variables.items() if server.url in value}
    variable, folder, file, reference = SETTINGS[agent]
    (home / file).write_text((home / file).read_text().replace(agents.KEY, reference))
    return {variable: str(home / folder)}


@pytest.mark.parametrize("agent", AGENTS)
def test_each_key_reaches_only_its_own_server_and_process(matins, store, server, agent, tmp_path):
    name, setup, hook, seen = KEYS[agent], matins.use(agent, server), Webhook(), set()
    hook.up()
    for words in (
        "init -q",
        "config user.name Test",
        "config user.email test@example.com",
        "commit -q --allow-empty -m First",
    ):
        subprocess.run(["git", *words.split()], check=True)

    def model(asked):
        """It notes what every process has, and repeats the key that it was sent."""
        for process in matins.processes():
            with suppress(psutil.Error):
                seen.update(canaries([process.environ(), process.cmdline()]))
        return Reply("I was sent " + " ".join(map(key, canaries(asked.headers))), piece=5)

    def run(job, *flags):
        """The keys at each server, in any process, and in the job's gate and check."""
        for each in (server, other):
            each.play(model)
            each.side_requests.clear()
        seen.clear()
        (found := tmp_path / "found").write_text("")
        commands = ["--gate", f"env | tee -a {found}", "--check", f"env | tee -a {found}; date >>changed"]
        if flags:
            options = [
                "--agent",
                agent,
                "--model",
                setup.model,
                "--notify",
                hook.url(),
                "--notify-on",
                "always",
            ]
            said.append(
                matins(
                    "add",
                    job,
                    "--prompt",
                    "Go.",
                    "--when",
                    "manual",
                    *options,
                    *commands,
                    *flags,
                    env={name: key("shell")},
                )
            )
            matins("run", job)
        else:  # A run that is asked for would try the held account.
            matins("edit", job, "--when", "in 1 second", "--enable")
            matins.until(lambda: matins("tick") and len(matins.json("log", job)) == 2)
        record = matins.settled(job)[-1]
        assert record["status"] == "ok" and record["finalText"].startswith("I was sent ***"), record
        records.append(record)
        at_first, at_second = (canaries([each.requests, each.side_requests]) for each in (server, other))
        return at_first, at_second, set(seen), canaries(found.read_text())

    with ModelServer() as other:
        said, records = [], []
        first, second = address(agent, matins.user_home, server), address(agent, tmp_path / "second", other)
        first = {} if agent in SETTINGS else first
        quiet = {k: v for k, v in setup.variables.items() if k not in logins.names(agent, {})}
        offline = {"COPILOT_OFFLINE": "true"} if agent == "copilot" else {}
        for each in AGENTS:
            config.put_login(
                store,
                each,
                {
                    KEYS[each]: key("stored" if each == agent else "neighbour"),
                    **(first | offline if each == agent else {}),
                },
            )
        config.put_profile(
            store,
            "default",
            {"env": quiet | {"CODEX_API_KEY" if agent != "codex" else "XAI_API_KEY": key("unclaimed")}},
        )
        config.put_profile(store, "unused", {"env": {name: key("unused")}})
        config.put_profile(
            store, "named", {"agent": agent, "env": {name: key("named"), **first, **offline, **quiet}}
        )
        config.put_profile(
            store, "spare", {"agent": agent, "env": {name: key("spare"), **second, **offline, **quiet}}
        )
        (tmp_path / "vars").write_text(
            "".join(f"{k}={v}\n" for k, v in {name: key("file"), **first, **offline}.items())
        )
        own = [f"--env={k}={v}" for k, v in {name: key("own"), **second, **offline}.items()]

        assert run("plain", "--worktree") == ({"stored"}, set(), {"stored"}, set())
        assert run("own", "--profile", "named", "--env-file", tmp_path / "vars", *own) == (
            set(),
            {"own"},
            {"own"},
            {"own"},
        )
        filed = ["--profile", "named", "--env-file", tmp_path / "vars", "--fallback", "spare"]
        assert run("filed", *filed) == ({"file"}, set(), {"file"}, {"file"})
        now = clock.now()
        accounts.put_hold(
            store, Hold(records[-1]["account"], "quota", now, now + clock.HOUR, now + clock.HOUR, 0, "Full.")
        )
        assert run("filed") == (set(), {"spare"}, {"spare"}, {"file"})

    matins.until(lambda: len(hook.messages) == 4)
    said += [
        matins(*words.split()) for words in ("log --json", "inbox", "get filed", "profile list", "show filed")
    ]
    commits = subprocess.run(["git", "log", "--all", "-p"], capture_output=True, text=True, check=True).stdout
    # An agent writes its own session files, and they have what its model said.
    written = [
        path.read_bytes()
        for path in matins.home.rglob("*")
        if path.is_file() and not re.search(r"\.db|/sessions/", str(path))
    ]
    assert "changed" in commits and len(written) >= 4
    assert canaries([[done.stdout + done.stderr for done in said], hook.messages, commits, written]) == set()
