import json
import os
import re
import sys
import time

import pytest

from matins.agents.codex import login
from matins.agents.contract import Tokens
from matins.errors import Failure
from tests.agents import troubles
from tests.agents.test_shared import job as job
from tests.rig.agents import mcp, save, shell, write
from tests.rig.model import Call, Reply, Usage

SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "mail", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "send", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "Sent."}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def add_settings(codex, top="", tables=""):
    path = codex.home / ".codex/config.toml"
    path.write_text(f"{top}\n{path.read_text()}{tables}\n")


@pytest.mark.parametrize("fork", [False, True])
def test_a_session_counts_only_its_new_turn_with_nothing_carried(codex, fork):
    first = codex.run(prompt="One.").report
    size = os.path.getsize(first.session_file)
    second = codex.run([Reply("Again.", usage=Usage(7, 3))], session=first.session_id, fork=fork).report
    assert "One." in codex.requests[0].user and second.tokens == Tokens(7, 3)
    assert (second.session_id != first.session_id) == (os.path.getsize(first.session_file) == size) == fork


def test_a_session_follows_the_jobs_folder_and_access(codex, tmp_path):
    first = codex.run(access="full").report
    (other := tmp_path / "other").mkdir()
    script = [Reply(calls=[shell("codex", "pwd"), shell("codex", "touch x")]), "Done."]
    run = codex.run(script, session=first.session_id, carry=first.carry, cwd=str(other))
    assert run.texts("result") == [f"{other}\n"] and run.report.denied == ["shell"]


def test_a_missing_session_is_a_failure(codex):
    codex.run()
    with pytest.raises(Failure, match="is gone"):
        codex.run(session="nonesuch")


@pytest.mark.parametrize("access", ["inherit", "read"])
def test_calls_that_the_sandbox_stops_are_refused_and_a_failed_one_is_not(codex, access):
    escalated = Call("exec_command", {"cmd": "touch z", "sandbox_permissions": "require_escalated"})
    calls = [shell("codex", "touch x"), write("codex", "y", "y"), escalated, shell("codex", "ls missing")]
    run = codex.run([Reply(calls=calls), "Done."], access=access)
    assert sorted(run.report.denied) == ["apply_patch", "shell"]
    # The log that tells of a slow command's refusal may be read after the command's end.
    late = [words for words in run.texts("notice") if "The sandbox stopped" in words]
    assert len(run.texts("denied") + late) == 3
    assert len(run.texts("call")) == 4 and "touch x" in run.texts("call") and not os.listdir(codex.cwd)


@pytest.mark.parametrize("access", ["inherit", "read"])
def test_the_calls_of_a_script_are_judged_too(codex, access):
    lines = [
        'exec_command({cmd: "ls missing", login: false})',
        f"apply_patch({json.dumps(write('codex', 'y', 'y').arguments)})",
        'exec_command({cmd: "touch z", sandbox_permissions: "require_escalated", justification: "Please."})',
    ]
    script = [*(Reply(calls=[Call("exec", f"await tools.{line}")]) for line in lines), "Done."]
    run = codex.run(script, access=access, model=None)
    assert "functions__exec" in codex.requests[0].tools and not os.listdir(codex.cwd)
    assert [event.tool for event in run.events if event.kind == "denied"] == ["apply_patch", "shell"]
    shown = [(event.kind, event.tool) for event in run.events if event.kind in ("call", "denied")]
    assert shown[2:] == [("denied", "apply_patch"), ("call", "shell"), ("denied", "shell")]
    assert shown[1] == ("call", "apply_patch") and "touch z" in run.texts("call")[-1]


def test_a_refusal_stands_under_its_call_even_if_the_stream_is_read_late(codex):
    commands = ["echo one", "touch x", "echo two"]
    run = codex.run([*(Reply(calls=[shell("codex", line)]) for line in commands), "Done."], access="read")
    late = codex.start(run.request)
    records = [kept for line in run.lines for kept in late.feed(json.loads(line))]
    events = [event for record in records for event in codex.view(record)]
    assert [event.text for event in events if event.kind == "call"] == commands
    assert [event.kind for event in events] == ["call", "result", "call", "denied", "call", "result", "said"]


def test_a_slow_command_that_ends_while_the_model_goes_on_was_not_cut_short(codex):
    slow = troubles.impatient_call("codex", "until [ -e go ]; do sleep 0.1; done")
    run = codex.run(
        [Reply(calls=[slow]), Reply(calls=[shell("codex", "touch go; sleep 2")]), "Done."], access="full"
    )
    assert "Process running" in codex.requests[1].tool_results[0] and not run.report.ended_a_command


def test_a_scripts_command_that_the_sandbox_stops_is_refused(codex):
    call = Call("exec", 'await tools.exec_command({cmd: "touch x", login: false})')
    run = codex.run([Reply(calls=[call]), "Done."], model=None)
    assert run.report.denied == ["shell"] and not os.listdir(codex.cwd)
    assert len([words for words in run.texts("denied") + run.texts("notice") if "sandbox" in words]) == 1


def test_with_no_sandbox_nothing_is_put_down_to_it(codex):
    call = shell("codex", "echo Operation not permitted; false")
    assert codex.run([Reply(calls=[call]), "Done."], access="full").report.denied == []


def test_a_subagents_tokens_count_once_and_in_their_own_run(codex):
    def script(*calls):
        main = iter([*(Reply(calls=[Call(*call, "collaboration")]) for call in calls), "Done."])
        threads = []

        def reply(asked):
            threads.append(asked.headers["thread-id"])
            return next(main) if threads[-1] == threads[0] else Reply("Found.", usage=Usage(7, 3))

        return reply

    spawn = ("spawn_agent", {"task_name": "scout", "message": "Look.", "fork_turns": "all"})
    first = codex.run(script(spawn, ("wait_agent", {})), model=None).report
    again = ("followup_task", {"target": "scout", "message": "Look again."})
    second = codex.run(script(again, ("wait_agent", {})), model=None, session=first.session_id).report
    assert (first.tokens, second.tokens, first.answer) == (Tokens(307, 33), Tokens(307, 33), "Done.")


def test_edit_writes_only_inside_the_folder_whatever_the_users_settings(codex):
    wide = f'[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ["{codex.home}"]'
    add_settings(codex, 'sandbox_mode = "danger-full-access"', wide)
    save(codex.home / ".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
    connect = f"echo > /dev/tcp/{codex.url.removeprefix('http://').replace(':', '/')} && echo > connected"
    calls = [write("codex", "x", "x"), write("codex", codex.home / "x", "x")]
    calls += [shell("codex", f"touch {codex.home}/x"), shell("codex", connect)]
    run = codex.run([Reply(calls=calls), "Done."], access="edit")
    assert os.listdir(codex.cwd) == ["x"] and not (codex.home / "x").exists()
    assert sorted(run.report.denied) == ["apply_patch", "shell"]


def test_servers_start_only_from_a_trusted_project_and_never_under_read(codex):
    def server(name):
        return f'[mcp_servers.{name}]\ncommand = "touch"\nargs = ["{codex.home}/{name}"]\n'

    def started(access):
        assert codex.run(access=access).report.answer == "Done."
        marks = [path for path in codex.home.iterdir() if not path.name.startswith(".")]
        for mark in marks:
            mark.unlink()
        return sorted(mark.name for mark in marks)

    save(codex.cwd / ".codex/config.toml", server("project"))
    add_settings(codex, tables=server("user-own"))
    assert (started("full"), started("read")) == (["user-own"], [])
    add_settings(codex, tables=f'[projects."{codex.cwd}"]\ntrust_level = "trusted"')
    assert (started("inherit"), started("read")) == (["project", "user-own"], [])


def test_a_server_tool_that_needs_approval_is_refused(codex):
    command = f"command = {json.dumps(sys.executable)}\nargs = {json.dumps(['-c', SERVER])}"
    add_settings(codex, tables=f"[mcp_servers.mail]\nrequired = true\n{command}")
    script = [Reply(calls=[mcp("codex", "mail", "send", {"to": "me"})]), "Done."]
    assert codex.run(script).report.denied == ["mcp__mail__send"]
    by_script = [Reply(calls=[Call("exec", "await tools.mcp__mail__send({})")]), "Done."]
    assert codex.run(by_script, model=None).report.denied == ["mcp__mail__send"]
    run = codex.run(script, access="full")
    assert run.texts("result") == ["Sent."] and not run.report.denied


def test_an_error_that_a_retry_mends_leaves_no_fault(codex):
    report = codex.run([Reply(status=500), "Fine."]).report
    assert (report.fault, report.answer) == (None, "Fine.")


def test_a_long_retry_after_is_hopeless(codex):
    path = codex.home / ".codex/config.toml"
    path.write_text(re.sub(r".*_max_retries.*\n", "", path.read_text()))
    before = time.time()
    report = codex.run([Reply(status=429, headers={"retry-after": "7200"})]).report
    assert report.hopeless and report.fault.status == 429
    assert before + 7199 < report.fault.resets_at / 1000 < time.time() + 7202


def test_a_plan_limit_gives_its_reset(codex):
    window = {"used-percent": "100", "reset-at": "4102444800", "window-minutes": "300"}
    headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    body = {"error": {"type": "usage_limit_reached", "resets_at": 4102444800}}
    report = codex.run([Reply(status=429, headers=headers, body=body)]).report
    assert report.fault[2:4] == ("quota", 4102444800000) and not report.answered


def test_login_is_known_without_a_model_call(codex):
    program, env = codex.setup.program, codex.setup.env
    assert login.check(program, env, None)[0] is True
    assert login.check(program, env | {"OPENAI_API_KEY": ""}, None) == (
        False,
        "give the job --env OPENAI_API_KEY",
    )
    path = codex.home / ".codex/config.toml"
    path.write_text(path.read_text().replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true"))
    assert login.check(program, env | {"OPENAI_API_KEY": ""}, None)[0] is False


@pytest.mark.parametrize("job", ["codex"], indirect=True)
def test_a_limit_stands_when_a_command_in_the_background_is_ended(job):
    path = job.matins.user_home / ".codex/config.toml"
    path.write_text(re.sub(r".*_max_retries.*\n", "", path.read_text()))
    job.add("--access", "full")
    slow = troubles.impatient_call("codex", "sleep 1000")
    run = job.run(Reply(calls=[slow]), Reply(status=429, headers={"retry-after": "7200"}))
    assert run["reason"] == "quota" and "asked for a wait" in run["error"]


def test_only_a_reply_of_the_model_clears_an_error(codex):
    launch, command = codex.start(codex.run().request), {"id": "a", "type": "command_execution"}
    launch.feed({"type": "item.started", "item": command})
    launch.feed({"type": "turn.failed", "error": {"message": "Bad"}})
    launch.feed({"type": "item.completed", "item": command | {"exit_code": 143}})
    assert launch.report.fault.message == "Bad"
