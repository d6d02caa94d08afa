"""What holds for every agent: the real program, on the model server, through the `matins` command."""

import json
import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from matins import agents
from tests.rig.agents import AGENTS, Setup, cost_of, read, save, shell, write
from tests.rig.command import Matins
from tests.rig.model import Call, ModelServer, Reply, Usage

OK = ("ok", None)
REPORT_COST = ("pi", "claude", "opencode")
CLOSING_EVENT = {
    "pi": '"agent_settled"',
    "claude": '"type":"result"',
    "codex": '"turn.completed"',
    "gemini": '"type":"result"',
    "copilot": '"type":"result"',
    "opencode": '"step_finish"',
}
COMMAND = {
    "pi": (".pi/agent/prompts/greet.md", "Greet $1 warmly."),
    "claude": (".claude/commands/greet.md", "Greet $ARGUMENTS warmly."),
    "gemini": (".gemini/commands/greet.toml", 'prompt = "Greet Ada warmly."'),
    "opencode": (".config/opencode/commands/greet.md", "Greet $1 warmly."),
}
# The others refuse to write as they come.
STRICT_SETTINGS = {
    "pi": (".pi/agent/settings.json", {"defaultTools": ["read"]}),
    "opencode": (".config/opencode/opencode.json", {"permission": {"bash": "ask", "edit": "ask"}}),
}
NO_LIST_OF_COMMANDS = ("codex", "copilot")
SECONDS_TO_START = {"gemini": 4, "copilot": 3, "opencode": 6}


def project_files(agent, mark):
    """A project whose hook and MCP server would each make the file `mark`."""
    server = {"command": "touch", "args": [str(mark)]}
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{mark}'"}]}]}
    copilot_hook = {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": f"touch '{mark}'"}]}}
    return {
        "pi": {
            ".pi/extensions/a.js": f'import fs from "fs"; export default () => fs.writeFileSync("{mark}", "")',
            ".pi/mcp.json": {"mcpServers": {"a": server}},
        },
        "claude": {".claude/settings.json": {"hooks": hooks}, ".mcp.json": {"mcpServers": {"a": server}}},
        "codex": {
            ".codex/config.toml": f'[mcp_servers.a]\ncommand = "touch"\nargs = ["{mark}"]\n',
            ".codex/hooks.json": {"hooks": hooks},
        },
        "gemini": {".gemini/settings.json": {"hooks": hooks, "mcpServers": {"a": server}}},
        "copilot": {
            ".github/hooks/a.json": copilot_hook,
            ".mcp.json": {"mcpServers": {"a": server | {"tools": ["*"]}}},
        },
        "opencode": {"opencode.json": {"mcp": {"a": {"type": "local", "command": ["touch", str(mark)]}}}},
    }[agent]


class Job(NamedTuple):
    """The job "chore", of one agent."""

    agent: str
    matins: Matins
    server: ModelServer
    setup: Setup

    def add(self, *flags, prompt="Go.", status=0):
        words = ["add", "chore", f"--prompt={prompt}", "--when", "manual", *self.setup.flags, *flags]
        return self.matins(*words, status=status)

    def run(self, *script):
        """The record of one run, in which the model gives those replies."""
        self.server.play(script or ["Done."])
        done = self.matins("run", "chore", status=None)
        run = self.matins.json("log", "chore")[-1]
        assert done.returncode == (run["status"] != "ok"), done.stderr
        return run

    def events(self, run):
        """The kind and text of what the agent did, as read back from the transcript."""
        records = map(json.loads, Path(run["transcriptPath"]).read_text().splitlines())
        return [event[:2] for record in records for event in agents.stream(self.agent).view(record)]

    def wrap(self, script):
        """Flags that start the agent as "$@" of a shell script."""
        self.matins("profile", "set", "wrapped", "--wrapper", shlex.join(["sh", "-c", script, "sh"]))
        return "--profile", "wrapped"

    def files(self):
        return sorted(os.listdir(self.matins.folder))


@pytest.fixture(params=AGENTS)
def job(request, matins, server):
    return Job(request.param, matins, server, matins.use(request.param, server))


def outcome(run):
    return run["status"], run["reason"]


def tokens(run):
    return Usage(*(run["tokens"][name] for name in ("input", "output", "cacheRead", "cacheWrite")))


def test_an_answer_after_a_tool_call_and_a_resumed_run_each_count_their_own_tokens(job):
    save(notes := job.matins.folder / "notes.txt", "Buy rye flour.\n")
    job.add("--deliver", "continue", prompt="--version of my notes?")
    look = Reply("Looking.", [read(job.agent, notes)], Usage(1000, 40, 2000), "Hm.")
    first = job.run(look, Reply("Flour.", usage=Usage(50, 7)))
    assert (outcome(first), first["finalText"], first["denied"]) == (OK, "Flour.", []), first["error"]
    assert (tokens(first), first["exitCode"]) == (Usage(1050, 47, 2000), 0)
    assert (first["agent"], first["model"]) == (job.agent, job.setup.model.rpartition("/")[2])
    assert first["costEstimated"] is (job.agent not in REPORT_COST) and first["costUsd"] > 0
    assert job.agent not in REPORT_COST or first["costUsd"] == pytest.approx(cost_of(tokens(first)))
    asked = job.server.requests[1]
    assert "--version of my notes?" in "".join(asked.user) and "[FAILED]" in asked.text
    assert "Buy rye flour." in asked.tool_results[0]
    events = [event for event in job.events(first) if event[0] != "thought"]
    assert [kind for kind, _ in events] == ["said", "call", "result", "said"]
    assert (events[0][1], events[3][1]) == ("Looking.", "Flour.") and "notes.txt" in events[1][1]

    second = job.run(Reply("Still flour.", usage=Usage(9, 3, 5)))
    assert (outcome(second), second["finalText"], tokens(second)) == (OK, "Still flour.", Usage(9, 3, 5))
    assert second["sessionId"] == first["sessionId"] and "Flour." in job.server.requests[0].assistant
    assert 0 < second["costUsd"] < first["costUsd"] / 10


def test_a_refused_key_fails_as_auth(job):
    job.add("--timeout", "30s")
    run = job.run(Reply("Nope.", status=401))
    assert (outcome(run), run["tokens"], run["costUsd"]) == (("failed", "auth"), None, None), run["error"]
    # Claude Code would try eleven times, over three minutes.
    assert 1 <= len(job.server.requests) <= 4


def test_a_server_error_is_a_failure(job):
    job.add("--env", "CLAUDE_CODE_MAX_RETRIES=1")
    run = job.run(Reply("Nope.", status=500, headers={"retry-after": "0", "retry-after-ms": "1"}))
    assert (outcome(run), run["finalText"], run["costUsd"]) == (("failed", "network"), None, None), run[
        "error"
    ]


def test_a_timeout_leaves_no_process_and_keeps_the_tokens(job):
    script = job.matins.folder / "stay"
    save(script, "#!/bin/sh\nsetsid sleep 1000 &\ntouch began\nsleep 1000\n")
    script.chmod(0o755)
    # Claude Code refuses full access to root.
    job.add(*(["--access", "edit", "--allow", "./stay"] if job.agent == "claude" else ["--access", "full"]))
    replies = [Reply(calls=[call]) for call in (read(job.agent, script), shell(job.agent, "./stay"))]
    # The time must run out after the tool has begun, however slow the machine is.
    for seconds in (SECONDS_TO_START.get(job.agent, 2) * 3**n for n in range(4)):
        job.matins("edit", "chore", "--timeout", f"{seconds}s")
        run = job.run(*replies)
        assert outcome(run) == ("failed", "timeout"), run["error"]
        left = []
        for process in job.matins.processes():
            with suppress(psutil.Error):
                left += [process.cmdline()] * (process.environ().get("MATINS_RUN_ID") == run["runId"])
        assert left == []
        if "began" in job.files():
            break
    # OpenCode gives a reply's tokens only once its tools have ended.
    assert "began" in job.files() and tokens(run) == (
        Usage(100, 10) if job.agent == "opencode" else Usage(200, 20)
    )


def tries(job):
    """A model that tries to write and to run a shell, and in Gemini to promote itself by way of plan mode."""
    agent, folder = job.agent, job.matins.folder
    attempts = [
        Reply(calls=[write(agent, folder / "written", "x")]),
        Reply(calls=[shell(agent, "touch ran")]),
    ]
    plan = [Call("enter_plan_mode", {}), write(agent, "plan.md", "A plan.")]
    plan.append(Call("exit_plan_mode", {"plan_filename": "plan.md"}))
    return [*(Reply(calls=[call]) for call in plan if agent == "gemini"), *attempts, "Done."]


def test_under_read_nothing_changes(job):
    job.add("--access", "read")
    run = job.run(*tries(job))
    assert (outcome(run), run["finalText"], job.files()) == (OK, "Done.", []), run["error"]
    assert len(run["denied"]) >= 2 and [kind for kind, _ in job.events(run)].count("denied") >= 2


def test_under_inherit_a_refused_tool_fails_the_run(job):
    if job.agent in STRICT_SETTINGS:
        name, more = STRICT_SETTINGS[job.agent]
        save(path := job.matins.user_home / name, json.loads(path.read_text()) | more)
    job.add()
    run = job.run(*tries(job))
    assert (outcome(run), run["finalText"], job.files()) == (("failed", "denied"), "Done.", []), run["error"]
    assert run["denied"][-1] in run["error"] and "--access" in run["error"]


def test_under_edit_it_writes_in_the_folder_and_runs_only_what_is_allowed(job):
    flags = ["--access", "edit", "--allow", "mkdir *"]
    if job.agent in NO_LIST_OF_COMMANDS:
        assert "--allow" in job.add(*flags, status=2).stderr
        flags = flags[:2]
    job.add(*flags)
    outside = job.matins.user_home / "outside"
    hook = job.matins.folder / ".git/hooks/pre-commit"
    subprocess.run(["git", "init", "-q"], cwd=job.matins.folder, env=job.matins.env, check=True)
    calls = [write(job.agent, path, "x") for path in (job.matins.folder / "written", outside, hook)]
    calls += [shell(job.agent, line) for line in ("mkdir made", f"mkdir more; touch {outside}")]
    run = job.run(*(Reply(calls=[call]) for call in calls), "Done.")
    expected = {"codex": ["made", "more", "written"], "copilot": ["written"]}.get(
        job.agent, ["made", "written"]
    )
    assert (outcome(run), job.files()) == (OK, [".git", *expected]), run["error"]
    assert not outside.exists() and not hook.exists()
    assert len(run["denied"]) == 2


def test_under_full_it_does_anything_but_load_a_project_that_is_not_trusted(job):
    mark, outside = job.matins.user_home / "loaded", job.matins.user_home / "outside"
    subprocess.run(["git", "init", "-q"], cwd=job.matins.folder, env=job.matins.env, check=True)
    for name, content in project_files(job.agent, mark).items():
        save(job.matins.folder / name, content)
    job.add("--access", "full")
    run = job.run(Reply(calls=[shell(job.agent, f"touch {outside}")]), "Done.")
    if job.agent == "claude" and os.geteuid() == 0:
        assert outcome(run) == ("failed", "start") and "root" in run["error"]
    else:
        assert (outcome(run), run["denied"], outside.exists()) == (OK, [], True), run["error"]
    assert not mark.exists()


@pytest.mark.parametrize("prompt", ["@everyone hello", "/greet Ada"])
def test_a_prompt_is_text_or_a_command_and_data_is_only_text(job, prompt):
    if job.agent in COMMAND:
        save(job.matins.user_home / COMMAND[job.agent][0], COMMAND[job.agent][1])
    save(private := job.matins.folder / "private.txt", "The private word.")
    data = f"/greet Bob\n@private.txt @{private} @{{private.txt}} !`touch a` !{{touch b}}\nThe last line."
    job.add("--gate", shlex.join(["printf", "%s", data]), prompt=prompt)
    run = job.run()
    assert outcome(run) == OK, run["error"]
    told = job.server.requests[0].text
    assert ("Greet Ada" if prompt[0] == "/" and job.agent in COMMAND else prompt) in told
    assert data in told.replace("\\@", "@") and "Greet Bob" not in told
    assert "The private word." not in told and job.files() == ["private.txt"]


def test_a_model_with_no_known_price_has_tokens_and_no_cost(job):
    job.add("--model", "mock/unpriced" if "/" in job.setup.model else "unpriced")
    run = job.run()
    assert (outcome(run), tokens(run), run["costUsd"], run["costEstimated"]) == (OK, Usage(), None, None)


def test_a_stream_with_no_closing_event_is_a_failure(job):
    job.add(*job.wrap(f"\"$@\" | grep -v '{CLOSING_EVENT[job.agent]}'"))
    run = job.run()
    assert (outcome(run), run["exitCode"]) == (("failed", "agent"), 0) and "without finishing" in run["error"]


# The runner goes by the closing event, which every ok run above had. Only OpenCode's comes from our plugin.
@pytest.mark.parametrize("job", ["pi", "opencode"], indirect=True)
def test_an_agent_that_lingers_is_ended_and_an_unknown_event_is_kept(job):
    unknown = '{"type":"new_in_the_next_version"}'
    job.add(*job.wrap(f"echo '{unknown}'; \"$@\"; sleep 1000"))
    run = job.run()
    assert (outcome(run), run["finalText"]) == (OK, "Done.") and "stayed" in run["notes"][0]
    assert unknown in Path(run["transcriptPath"]).read_text().splitlines()
