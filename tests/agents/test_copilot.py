import subprocess

import pytest

from matins.agents.contract import Tokens
from matins.errors import Failure
from tests.agents import troubles
from tests.rig.agents import save, shell, write
from tests.rig.model import Call, Reply, Usage


def test_a_subagents_tokens_count_and_its_words_are_not_the_answer(copilot):
    task = Call("task", {"description": "Look", "prompt": "Look.", "agent_type": "explore", "name": "scout"})
    script = [Reply(calls=[task], thought="Hm."), "Found.", Reply("Done.", usage=Usage(100, 10, 20, 30))]
    env = {"COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_BASE_URL": copilot.url}
    run = copilot.run(script, env=copilot.setup.env | env)
    assert (run.report.closed, run.report.tokens) == (True, Tokens(300, 30, 20, 30))
    assert (run.report.answer, run.texts("said"), run.texts("thought")) == ("Done.", ["Done."], ["Hm."])


def test_a_message_cut_short_is_kept_and_a_session_is_known_only_by_its_whole_id(copilot):
    run = copilot.run([Reply("So far", stall=True)], stop=lambda report: report.draft == "So far")
    assert (run.report.closed, run.texts("said")) == (False, ["So far"])
    session = copilot.run().report.session_id
    with pytest.raises(Failure, match="is gone"):
        copilot.run(session=session[:8])


def test_edit_is_held_to_the_folder_whatever_was_approved_before(copilot):
    approvals = {"tool_approvals": [{"kind": "commands", "commandIdentifiers": ["touch"]}]}
    save(copilot.home / ".copilot/permissions-config.json", {"locations": {str(copilot.cwd): approvals}})
    calls = [write("copilot", folder / "note", "x") for folder in (copilot.cwd, copilot.root)]
    script = [Reply(calls=[*calls, shell("copilot", "touch ran")]), "Done."]
    run = copilot.run(script, access="edit", env=copilot.setup.env | {"COPILOT_ALLOW_ALL": "true"})
    assert sorted(run.report.denied) == ["bash", "create"]
    assert [path.name for path in copilot.cwd.iterdir()] == ["note"]
    assert not (copilot.root / "note").exists()


def test_a_projects_hooks_and_servers_load_only_once_it_is_trusted(copilot):
    subprocess.run(["git", "init", "-q"], cwd=copilot.cwd, check=True)
    hook = {"type": "command", "bash": f"touch '{copilot.root}/hook'"}
    save(copilot.cwd / ".github/hooks/a.json", {"version": 1, "hooks": {"sessionStart": [hook]}})
    server = {"command": "touch", "args": [str(copilot.root / "server")], "tools": ["*"]}
    save(copilot.cwd / ".mcp.json", {"mcpServers": {"a": server}})
    marks = [copilot.root / "hook", copilot.root / "server"]
    assert copilot.run(access="full").report.closed
    assert [mark.exists() for mark in marks] == [False, False]
    save(copilot.home / ".copilot/config.json", {"trustedFolders": [str(copilot.cwd)]})
    copilot.run()
    assert [mark.exists() for mark in marks] == [True, True]


def test_it_is_not_idle_while_it_waits_for_a_command_and_keeps_the_report_from_before(copilot):
    def finish_once_it_waits(report):
        if report.answer == "Two bugs." and report.tools_open:
            (copilot.cwd / "go").touch()

    slow = troubles.impatient_call("copilot", "until [ -e go ]; do sleep 0.1; done")
    script = [Reply(calls=[slow]), "Two bugs.", "The tests pass."]
    report = copilot.run(script, access="full", stop=finish_once_it_waits).report
    assert (report.earlier_answers, report.answer) == (["Two bugs."], "The tests pass.")
