import os
import subprocess

import pytest

from matins.agents.claude.folders import is_trusted
from matins.agents.contract import Tokens
from matins.errors import Failure
from tests.rig.agents import KEY, read, save, shell, write
from tests.rig.model import Call, Reply


def trust(claude, folder):
    save(claude.home / ".claude.json", {"projects": {str(folder): {"hasTrustDialogAccepted": True}}})


def test_a_subagents_tokens_count_and_its_words_are_not_the_answer(claude):
    delegate = Call("Agent", {"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose"})
    report = claude.run([Reply(calls=[delegate]), "From below.", "From above."]).report
    assert (report.tokens, report.answer) == (Tokens(300, 30), "From above.")


def test_a_resumed_run_has_its_own_cost_instructions_and_access(claude):
    first = claude.run(prompt="One.", instructions="First rule.", access="edit").report
    script = [Reply(calls=[write("claude", claude.cwd / "x", "x")]), "Done."]
    run = claude.run(script, session=first.session_id, instructions="Second rule.")
    asked = claude.requests[0]
    assert "One." in asked.text and "Second rule." in asked.system and "First rule." not in asked.text
    assert (run.report.session_id, run.report.cost) == (first.session_id, pytest.approx(2 * first.cost))
    assert run.report.denied == ["Write"] and "rule." not in " ".join(run.args)


def test_a_fork_leaves_the_session_as_it_was(claude):
    first = claude.run(prompt="One.").report
    size = os.path.getsize(first.session_file)
    second = claude.run(session=first.session_id, fork=True).report
    assert "One." in claude.requests[0].text and second.tokens == Tokens(100, 10)
    assert second.session_id not in (None, first.session_id) and os.path.getsize(first.session_file) == size


def test_a_missing_session_is_a_failure(claude):
    with pytest.raises(Failure, match="is gone"):
        claude.run(session="*")


def test_data_arrives_unchanged_and_unexpanded_beside_a_command(claude):
    save(claude.cwd / "private.txt", "the private word")
    save(claude.home / ".claude/commands/greet.md", "Greet $ARGUMENTS warmly.")
    report = claude.run(prompt="/greet Ada", data=[("the gate", "/greet Bob\nsee @private.txt")]).report
    told = claude.requests[0].text
    assert "Greet Ada warmly." in told and "\n/greet Bob\nsee @private.txt\n" in told
    assert "the private word" not in told and (report.fault, report.answer) == (None, "Done.")


def test_an_unknown_command_is_a_fault_and_an_alias_or_a_path_is_not(claude):
    assert (
        'no command "/compactt"; did you mean "/compact"'
        in claude.run(prompt="/compactt").report.fault.message
    )
    assert "isn't available" in claude.run(prompt="/help").report.fault.message
    for prompt in ("/cost", "/tmp is full"):
        report = claude.run(prompt=prompt).report
        assert report.closed and report.answer and not report.fault


@pytest.mark.parametrize("access", ["read", "edit"])
def test_allow_admits_only_the_commands_named_whatever_the_users_settings(claude, access):
    wide = {"allow": ["Bash"], "defaultMode": "acceptEdits"}
    save(claude.home / ".claude/settings.json", {"permissions": wide})
    commands = ["echo one", "ls", "touch x", "echo a; touch x", "echo a > x", "echo $(touch x)"]
    calls = [shell("claude", command) for command in commands]
    run = claude.run([Reply(calls=calls), "Done."], access=access, allow=["echo *"])
    assert run.texts("result") == ["one"] and len(run.texts("denied")) == 5
    assert run.report.denied == ["Bash"] and not list(claude.cwd.iterdir()) and run.exit_code == 0


def test_edit_reads_anywhere_and_writes_only_inside_the_folder(claude):
    save(claude.home / "notes", "outside words")
    calls = [write("claude", path, "x") for path in (claude.cwd / "x", claude.home / "x")]
    calls += [read("claude", claude.home / "notes"), shell("claude", "touch y")]
    run = claude.run([Reply(calls=calls), "Done."], access="edit")
    assert os.listdir(claude.cwd) == ["x"] and not (claude.home / "x").exists()
    assert "outside words" in claude.requests[1].text and sorted(run.report.denied) == ["Bash", "Write"]


def test_a_projects_hooks_and_servers_run_only_once_it_is_trusted(claude):
    hook = {"hooks": [{"type": "command", "command": "touch hooked"}]}
    save(claude.cwd / ".claude/settings.json", {"hooks": {"SessionStart": [hook]}})
    save(claude.cwd / ".mcp.json", {"mcpServers": {"mark": {"command": "touch", "args": ["served"]}}})
    for access in ("inherit", "edit"):
        assert "left out" in claude.run(access=access).texts("notice")[0]
    assert sorted(os.listdir(claude.cwd)) == [".claude", ".mcp.json"]
    trust(claude, claude.cwd)
    assert not claude.run().texts("notice")
    assert (claude.cwd / "hooked").exists() and (claude.cwd / "served").exists()


def test_trust_reaches_as_far_as_claude_codes_own(claude, tmp_path):
    git = ["git", "-C", claude.cwd, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in ("init", "commit --allow-empty -m first", "worktree add ../tree"):
        subprocess.run([*git, *words.split()], env=claude.setup.env, check=True, capture_output=True)
    save(tmp_path / "copy/.git", (tmp_path / "tree/.git").read_text())
    folders = {name: tmp_path / name for name in ("work", "work/sub", "tree", "copy")}

    def trusted():
        return [name for name, path in folders.items() if is_trusted(str(path), claude.setup.env)]

    trust(claude, claude.cwd)
    assert trusted() == ["work", "work/sub", "tree"]
    trust(claude, tmp_path)
    assert trusted() == []


def test_its_own_scheduler_is_off(claude):
    tools = claude.run().records[0]["tools"]
    assert "Bash" in tools and not {"CronCreate", "ScheduleWakeup", "Monitor"} & set(tools)


def test_an_error_that_a_retry_mends_leaves_no_fault(claude):
    report = claude.run([Reply(status=529), "Fine."]).report
    assert (report.fault, report.answer) == (None, "Fine.")


def test_a_plan_limit_gives_its_reset(claude):
    limit = {"status": "rejected", "reset": "4102444800", "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    env = claude.setup.env | {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": KEY}
    report = claude.run([Reply(status=429, headers=headers)], env=env).report
    assert report.fault[1:4] == (429, "quota", 4102444800000)
    assert (report.answered, report.answer, report.tokens, report.cost) == (False, None, None, None)


def test_login_is_known_without_a_model_call(claude):
    program, env = claude.setup.program, claude.setup.env
    assert claude.check_login(program, env, None)[0] is True
    assert claude.check_login(program, env | {"ANTHROPIC_API_KEY": ""}, None)[0] is False
