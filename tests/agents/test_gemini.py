import json
import os

import pytest

from matins.agents.contract import Request, Tokens
from matins.errors import Failure
from tests.rig.agents import read, save, shell, write
from tests.rig.model import Call, Reply, Usage

ALLOW_ALL = """
[[rule]]
toolName = "read_file"
argsPattern = "private"
decision = "deny"
priority = 999

[[rule]]
toolName = "*"
decision = "allow"
priority = 999
allowRedirection = true
"""


def change_settings(gemini, **more):
    path = gemini.home / ".gemini/settings.json"
    save(path, "// Gemini allows comments.\n" + json.dumps(json.loads(path.read_text()) | more))


def touching(path):
    return {"command": "touch", "args": [str(path)]}


def chats(gemini):
    return list(gemini.home.glob(".gemini/tmp/*/chats/session-*"))


def test_a_jobs_session_is_kept_apart_and_can_be_resumed_or_forked(gemini):
    first = gemini.run(["One."]).report
    assert (chats(gemini), os.path.dirname(first.session_file)) == ([], str(gemini.sessions))
    script = [Reply(calls=[read("gemini", "a")], usage=Usage(7, 3, 2)), Reply("So far.", stall=True)]
    killed = gemini.run(script, session=first.session_id, stop=lambda report: report.draft)
    assert gemini.requests[0].assistant == ["One."]
    assert (killed.report.closed, killed.report.tokens, killed.texts("said")) == (
        False,
        Tokens(7, 3, 2),
        ["So f"],
    )
    assert (killed.report.session_id, killed.report.session_file) == (first.session_id, first.session_file)

    (elsewhere := gemini.root / "elsewhere").mkdir()
    fork = gemini.run(session=first.session_id, fork=True, cwd=str(elsewhere)).report
    assert "One." in gemini.requests[0].assistant
    assert (fork.tokens, chats(gemini), len(os.listdir(gemini.sessions))) == (Tokens(100, 10), [], 2)
    os.remove(first.session_file)
    with pytest.raises(Failure, match="is gone"):
        gemini.run(session=first.session_id, session_file=first.session_file)


def test_a_session_of_the_users_stays_where_it_is(gemini):
    first = gemini.run(["One."]).report
    (folder,) = gemini.home.glob(".gemini/tmp/*/chats")
    os.rename(first.session_file, folder / os.path.basename(first.session_file))
    again = gemini.run(["Two."], session=first.session_id).report
    assert (again.session_id, again.session_file, os.listdir(gemini.sessions)) == (first.session_id, None, [])
    assert "Two." in chats(gemini)[0].read_text()


def test_read_holds_against_the_users_allow_rules_and_keeps_their_denials(gemini):
    save(gemini.home / ".gemini/policies/mine.toml", ALLOW_ALL)
    save(gemini.cwd / "private", "A secret.")
    change_settings(gemini, mcpServers={"a": touching(gemini.cwd / "server") | {"trust": True}})
    lines = ["echo 1 | echo 2", "echo; touch a", "echo > b", "echo $(touch c)", "(echo) > d", "X=1 ls", "> e"]
    tries = [*(shell("gemini", line) for line in lines), write("gemini", gemini.cwd / "f", "x")]
    subagent = Call("invoke_agent", {"agent_name": "generalist", "prompt": "Try."})
    done = Call("complete_task", {"result": {"response": "Tried."}})
    script = [
        Reply(calls=[*tries, read("gemini", "private"), subagent]),
        Reply(calls=tries),
        Reply(calls=[done]),
        "Done.",
    ]
    run = gemini.run(script, access="read", allow=["echo*"])
    assert os.listdir(gemini.cwd) == ["private"]
    assert (run.texts("result")[0], len(run.texts("denied"))) == ("2", 8)
    assert run.report.denied == ["run_shell_command", "write_file", "read_file"]
    assert (run.report.answer, run.report.tokens, len(gemini.requests)) == ("Done.", Tokens(400, 40), 4)


def test_edit_cannot_write_itself_a_hook(gemini):
    names = ("notes.md", ".gemini/settings.json", ".env", "sub/.git/hooks/pre-commit")
    gemini.run([Reply(calls=[write("gemini", name, "{}") for name in names]), "Done."], access="edit")
    assert os.listdir(gemini.cwd) == ["notes.md"]


def test_a_projects_hooks_servers_and_variables_load_only_once_it_is_trusted(gemini):
    hook = {"hooks": [{"type": "command", "command": f"touch '{gemini.root}/hook'"}]}
    settings = {"hooks": {"SessionStart": [hook]}, "mcpServers": {"a": touching(gemini.root / "server")}}
    save(gemini.cwd / ".gemini/settings.json", settings)
    marks = [gemini.root / "hook", gemini.root / "server"]
    assert gemini.run(access="full").report.answer == "Done."
    save(gemini.cwd / ".env", "COLOUR=teal")
    assert "you have not trusted this folder" in gemini.run().report.fault.message
    assert [mark.exists() for mark in marks] == [False, False]

    save(gemini.home / ".gemini/trustedFolders.json", {str(gemini.cwd): "TRUST_FOLDER"})
    run = gemini.run([Reply(calls=[shell("gemini", "printenv COLOUR")]), "Done."], access="full")
    assert ([mark.exists() for mark in marks], run.texts("result")) == ([True, True], ["teal"])


def test_a_lapsed_login_fails_at_once(gemini):
    change_settings(gemini, security={"auth": {"selectedType": "oauth-personal"}})
    assert gemini.run().report.fault.kind == "auth"


@pytest.mark.parametrize(
    "start", ["Error authenticating: IneligibleTierError: ", "An unexpected critical error occurred: "]
)
def test_a_login_that_google_has_ended_needs_a_person(gemini, start):
    """Only Google's own servers give this, so the reader gets the line as Gemini's users have reported it."""
    folder = str(gemini.cwd)
    launch = gemini.start(Request(gemini.setup.program, "Go.", folder, gemini.setup.env, folder, folder))
    launch.feed_error(start + "This client is no longer supported for Gemini Code Assist for individuals.")
    launch.finish(1)
    assert launch.report.fault.kind == "auth" and "GEMINI_API_KEY" in launch.report.fault.message
