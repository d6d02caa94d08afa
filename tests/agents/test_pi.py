import json
import os
import subprocess
import time

import pytest

from matins.agents.contract import Tokens
from matins.errors import Failure
from tests.rig.agents import read, save, shell, write
from tests.rig.model import Call, Reply, Usage

COMMANDS = """
export default function (pi) {
  const command = (name, handler) => pi.registerCommand(name, { description: name, handler });
  command("ask", async (args) => pi.sendUserMessage(`Asked: ${args}`));
  command("later", async () => void setTimeout(() => pi.sendUserMessage("Later."), 50));
  command("tidy", async (_, ctx) => ctx.ui.notify("Tidied."));
  command("sure", async (_, ctx) => (await ctx.ui.confirm("Really?", "")) && pi.sendUserMessage("Yes."));
  command("broken", async () => { throw new Error("no such table"); });
  pi.on("tool_call", (e) => e.input.command === "sudo id" && { block: true, reason: "Not that." });
}
"""


@pytest.fixture
def commands(pi):
    save(pi.home / ".pi/agent/extensions/commands.js", COMMANDS)


def test_instructions_join_the_users_own_appended_prompt(pi):
    save(pi.home / ".pi/agent/APPEND_SYSTEM.md", "Speak Welsh.")
    run = pi.run(instructions="Nobody is watching.")
    assert "Speak Welsh." in pi.requests[0].system and "Nobody is watching." in pi.requests[0].system
    assert "Nobody" not in " ".join(run.args)


def test_an_error_that_a_retry_mends_leaves_no_fault(pi):
    report = pi.run([Reply(status=500), "Fine."]).report
    assert (report.fault, report.answer) == (None, "Fine.")


def test_a_rate_limit_carries_its_status_and_reset(pi):
    before = time.time()
    report = pi.run([Reply("slow down", status=429, headers={"retry-after": "7200"})]).report
    assert report.fault.status == 429 and not report.answered
    assert before + 7199 < report.fault.resets_at / 1000 < time.time() + 7201


def test_a_message_cut_short_is_kept(pi):
    run = pi.run([Reply("Half a thought", stall=True)], stop=lambda report: report.draft.endswith("thought"))
    assert run.texts("said") == ["Half a thought"] and not run.report.closed


def test_a_persons_session_is_found_by_id_and_only_the_new_turn_counts(pi):
    made = subprocess.run(
        [pi.setup.program, "--mode", "json"],
        input=b"Mine.",
        cwd=pi.cwd,
        env=pi.setup.env,
        capture_output=True,
    )
    session = json.loads(made.stdout.splitlines()[0])["id"]
    report = pi.run([Reply("Again.", usage=Usage(7, 3))], session=session).report
    assert pi.requests[0].user == ["Mine.", "Go."]
    assert (report.session_id, report.tokens) == (session, Tokens(7, 3))


def test_a_fork_leaves_the_session_as_it_was(pi):
    first = pi.run(prompt="One.").report
    size = os.path.getsize(first.session_file)
    second = pi.run(prompt="Two.", session=first.session_id, fork=True).report
    assert pi.requests[0].user == ["One.", "Two."]
    assert second.session_id != first.session_id and os.path.getsize(first.session_file) == size


def test_the_jobs_session_follows_it_to_another_folder(pi, tmp_path):
    first = pi.run(prompt="One.").report
    (other := tmp_path / "other").mkdir()
    pi.run([Reply(calls=[shell("pi", "pwd")]), "Done."], session=first.session_id, cwd=str(other))
    assert pi.requests[1].user == ["One.", "Go."] and pi.requests[1].tool_results == [f"{other}\n"]


@pytest.mark.parametrize("file", [None, "gone.jsonl"])
def test_a_missing_session_is_a_failure(pi, file):
    with pytest.raises(Failure, match="is gone"):
        pi.run(session="abc", session_file=file and str(pi.sessions / file))


def test_allow_admits_only_the_commands_named(pi):
    allowed = ["echo one", "echo 'a; (b)' | wc -l", 'echo "x > y" && echo z']
    refused = [
        "touch x",
        "echo a; touch x",
        "echo a && touch x",
        "echo a & touch x",
        "echo a\ntouch x",
        "echo a > x",
        "echo $(touch x)",
        'echo "`touch x`"',
        "echo <(touch x)",
        "echo \\'; touch x; echo \\'",
        "echo #'\ntouch x #'",
    ]
    calls = [shell("pi", command) for command in allowed + refused]
    run = pi.run([Reply(calls=calls), "Done."], access="read", allow=["echo *", "wc -l"])
    assert sorted(run.texts("result")) == ["1\n", "one\n", "x > y\nz\n"]
    assert len(run.texts("denied")) == len(refused) and run.report.denied == ["bash"]
    assert not list(pi.cwd.iterdir())


def test_edit_writes_only_inside_the_folder(pi):
    (pi.cwd / "door").symlink_to(pi.home)
    (pi.cwd / "dangling").symlink_to(pi.home / "x")
    outside = ["../home/x", "~/x", pi.home / "x", "door/x", "dangling", ".git/hooks/x", ".pi/extensions/x.js"]
    calls = [write("pi", path, "new") for path in ["sub/inside", *outside]]
    run = pi.run([Reply(calls=[*calls, shell("pi", "touch ~/x")]), "Done."], access="edit")
    assert (pi.cwd / "sub/inside").read_text() == "new" and not (pi.home / "x").exists()
    assert len(run.texts("denied")) == len(outside) + 1 and sorted(run.report.denied) == ["bash", "write"]


def test_full_has_a_shell_that_the_users_settings_leave_out(pi):
    save(pi.home / ".pi/agent/settings.json", {"defaultTools": ["read"]})
    script = [Reply(calls=[shell("pi", "echo hi")]), "Done."]
    assert pi.run(script).report.denied == ["bash"]
    assert pi.run(script, access="full").texts("result") == ["hi\n"]


def test_only_a_blocked_call_counts_as_refused(pi, commands):
    failing = [shell("pi", "false"), read("pi", "missing"), Call("read", {}), Call("invented", {})]
    run = pi.run([Reply(calls=[*failing, shell("pi", "sudo id")]), "Done."])
    assert run.texts("denied") == ["Not that."] and run.report.denied == ["bash"]


def test_a_projects_extension_loads_only_once_it_is_trusted(pi):
    code = 'import fs from "node:fs"; export default () => fs.writeFileSync("loaded", "");'
    save(pi.cwd / ".pi/extensions/mark.js", code)
    pi.run(access="full")
    assert not (pi.cwd / "loaded").exists()
    save(pi.home / ".pi/agent/trust.json", {str(pi.cwd): True})
    pi.run()
    assert (pi.cwd / "loaded").exists()


def test_a_template_expands_and_its_data_does_not(pi):
    save(pi.home / ".pi/agent/prompts/greet.md", "Greet $@ warmly.")
    report = pi.run(prompt="/greet Ada\n", data=[("the gate", "/greet $1 Bob")], instructions="Ours.").report
    prompt, data = pi.requests[0].user
    assert prompt == "Greet Ada warmly." and "\n/greet $1 Bob\n" in data and "Ours." in pi.requests[0].system
    assert (report.closed, report.fault, report.answer) == (True, None, "Done.")
    assert os.path.dirname(report.session_file) == str(pi.sessions)


def test_a_skill_expands(pi):
    save(pi.home / ".pi/agent/skills/bake/SKILL.md", "---\nname: bake\ndescription: Bake\n---\nUse rye.\n")
    assert pi.run(prompt="/skill:bake a loaf").report.answer == "Done."
    assert "Use rye." in pi.requests[0].user[0]


@pytest.mark.parametrize(("prompt", "sent"), [("/ask\nwhy", "Asked: why"), ("/later", "Later.")])
def test_a_command_that_sends_a_message_runs_to_its_answer(pi, commands, prompt, sent):
    run = pi.run([Reply(calls=[shell("pi", "echo hi")]), Reply("Because.", delay=1.5)], prompt)
    assert pi.requests[0].user == run.texts("prompt") == [sent]
    assert (run.report.closed, run.report.answer, run.report.tokens) == (True, "Because.", Tokens(200, 20))


def test_a_command_that_needs_no_model_ends_with_its_notice(pi, commands):
    report = pi.run(prompt="/tidy").report
    assert (report.closed, report.fault, report.answer, pi.requests) == (True, None, "Tidied.", [])


@pytest.mark.parametrize(
    ("prompt", "words"),
    [("/sure", 'asked "Really?"'), ("/broken", "no such table"), ("/tidyy", 'did you mean "/tidy"')],
)
def test_a_command_that_could_not_do_its_work_is_a_fault(pi, commands, prompt, words):
    run = pi.run(prompt=prompt)
    assert words in run.report.fault.message and not pi.requests and run.exit_code == 0


@pytest.mark.parametrize("prompt", ["/tmp is full", "/var/log/syslog is large"])
def test_a_prompt_may_begin_with_a_path(pi, prompt):
    assert pi.run(prompt=prompt).report.answer == "Done." and pi.requests[0].user == [prompt]


@pytest.mark.parametrize("model", [None, "mock/m1"])
def test_login_is_known_without_a_model_call(pi, model):
    assert pi.check_login(pi.setup.program, pi.setup.env, model)[0] is True
    (pi.home / ".pi/agent/models.json").unlink()
    assert pi.check_login(pi.setup.program, pi.setup.env, model and "anthropic/claude-sonnet-4-6")[0] is False
    assert not pi.requests
