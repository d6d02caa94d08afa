import os
import sys

import pytest

from tests.rig import agents
from tests.rig.model import Reply

YEARLY = "0 0 29 2 *"


def only(findings, check):
    (found,) = [each for each in findings if each["check"] == check]
    return found


def test_a_sound_job_has_no_problem_and_no_model_is_called(matins, server):
    pi = matins.use("pi", server)
    for name in ("one", "two"):
        matins("add", name, *pi.flags, "--prompt", "Hello.", "--when", "manual")
    found = matins.json("doctor")
    assert [(each["check"], each["status"]) for each in found[:-1]] == [
        ("store", "ok"),
        ("timer", "note"),
        ("folder", "ok"),
        ("agent", "ok"),
        ("login", "ok"),
        ("provider", "ok"),
    ]
    assert found[-1]["check"] == "sandbox"
    assert only(found, "login")["jobs"] == ["one", "two"]
    assert server.requests == []


def test_a_folder_that_is_gone_is_a_problem_of_its_job_alone(matins):
    (matins.folder / "blog").mkdir()
    matins.shell("posts", "true", "--cwd", "blog")
    matins.shell("other", "true")
    (matins.folder / "blog").rmdir()
    shown = matins("doctor", status=1).stdout
    assert "there is no folder" in shown and "[posts]" in shown and "--cwd" in shown
    assert shown.endswith("1 problem found.\n")
    assert matins("doctor", "other").stdout.endswith("No problem found.\n")


def test_an_unknown_job_is_bad_input(matins):
    matins.shell("posts", "true")
    refused = matins("doctor", "post", status=2)
    assert 'did you mean "posts"' in refused.stderr and not refused.stdout


def test_an_agent_that_is_not_installed_is_a_problem(matins):
    matins("add", "job", "--agent", "codex", "--prompt", "Hi.", "--when", "manual", env={"PATH": ""})
    found = only(matins.json("doctor", status=1), "agent")
    assert found["status"] == "problem" and "codex is not on the job's PATH" in found["message"]
    assert "--refresh-env" in found["fix"]


@pytest.mark.parametrize(("agent", "key"), [("claude", "ANTHROPIC_API_KEY"), ("codex", "OPENAI_API_KEY")])
def test_a_key_that_only_the_shell_has_is_no_login_until_the_fix_is_typed(matins, server, agent, key):
    setup = matins.use(agent, server)
    matins.env |= setup.variables
    others = [f"--env={name}" for name in setup.variables if name != key]
    matins("add", "job", "--agent", agent, *others, "--prompt", "Hello.", "--when", "manual")
    found = only(matins.json("doctor", status=1), "login")
    assert found["status"] == "problem" and f"matins edit job --env {key}" in found["fix"]
    matins("edit", "job", "--env", key)
    assert only(matins.json("doctor"), "login")["status"] == "ok"


def test_an_env_file_that_is_gone_is_a_problem(matins):
    (matins.folder / "keys").write_text("A=1\n")
    matins.shell("job", "true", "--env-file", "keys")
    (matins.folder / "keys").unlink()
    assert "cannot read the env file" in only(matins.json("doctor", status=1), "job")["message"]


def test_a_wrapper_must_be_found_and_leaves_the_login_open(matins):
    matins("profile", "set", "vault", "--agent", "pi", "--wrapper", "no-such-vault exec --")
    matins("add", "job", "--profile", "vault", "--prompt", "Hello.", "--when", "manual")
    assert '"no-such-vault" is not found' in only(matins.json("doctor", status=1), "agent")["message"]
    matins("profile", "set", "vault", "--wrapper", f"'{sys.executable}'")
    assert "--live" in only(matins.json("doctor"), "agent")["fix"]


def test_a_pause_is_noted(matins):
    matins.shell("job", "true", "--enable", when=YEARLY)
    matins("tick")
    matins("pause")
    assert only(matins.json("doctor"), "job")["message"] == "paused"


def test_with_no_timer_ticks_must_come_from_somewhere(matins):
    matins.shell("job", "true", "--enable", when=YEARLY)
    assert "matins serve" in only(matins.json("doctor", status=1), "timer")["fix"]
    matins("tick")
    assert only(matins.json("doctor"), "timer")["status"] == "note"
    os.utime(matins.home / "ticked", (1e9, 1e9))
    assert only(matins.json("doctor", status=1), "timer")["status"] == "problem"
    matins.start("serve")
    matins.until(lambda: only(matins.json("doctor", status=None), "timer")["status"] == "ok")


def test_nothing_is_started_for_a_job_that_awaits_review(matins, store):
    from matins import clock
    from matins.service import operations
    from matins.service.rules import Actor

    asked = {"prompt": "Hi.", "when": "manual", "env": {"NODE_OPTIONS": "--no-warnings"}}
    assert operations.create(store, "job", asked, clock.now(), actor=Actor("agent", "pi")).job.review
    found = matins.json("doctor", "job", "--live", status=1)
    assert [each["check"] for each in found] == ["store", "timer", "job", "sandbox", "live"]
    assert "waits for review" in only(found, "job")["message"]
    assert "no job to try" in only(found, "live")["message"]


def test_an_agent_that_an_upgrade_moved_is_found_and_noted(matins, server):
    pi = matins.use("pi", server)
    old, new = (matins.user_home / f"node/{version}/bin" for version in ("24.1.0", "24.2.0"))
    old.mkdir(parents=True)
    (old / "pi").symlink_to(pi.program)
    (old / "node").symlink_to(agents.TOOLS / "conda/bin/node")
    matins("add", "job", *pi.flags, "--prompt", "Hello.", "--when", "manual", env={"PATH": str(old)})
    old.parent.rename(new.parent)
    found = matins.json("doctor")
    assert only(found, "agent")["status"] == "note" and str(new) in only(found, "agent")["message"]
    assert only(found, "login")["status"] == "ok"


def test_an_account_that_waits_for_a_person_is_a_problem(matins, server):
    server.play([Reply(status=401)] * 20)
    matins("add", "job", *matins.use("pi", server).flags, "--prompt", "Hello.", "--when", "manual")
    matins("run", "job", status=1)
    assert "matins holds clear" in only(matins.json("doctor", status=1), "account")["fix"]


def test_an_error_of_a_detached_process_is_pointed_out(matins):
    matins.shell("job", "true")
    (matins.home / "errors.log").write_text("MemoryError\n")
    assert str(matins.home / "errors.log") in matins("doctor").stdout
