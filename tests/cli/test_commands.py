import json
import subprocess
import sys

import pytest

from matins.cli import parsing
from matins.cli.commands import WHOLE_ALONE

JOB_FIELDS = "id enabled prompt cwd agent model when tz nextAt createdBy lastRun"
RUN_FIELDS = (
    "runId jobId triggerKind attempt dueAt startedAt finishedAt status reason count exitCode error agent model "
    "tokens costUsd finalText denied sessionId transcriptPath"
)
SOUND = {"--agent": "shell", "--prompt": "true", "--when": "daily at 9am"}


def test_a_job_goes_from_add_to_delete_and_back(matins):
    added = matins.shell("recap", "echo hello", when="every weekday at 8:30am").stdout
    assert "every weekday at 08:30" in added and "matins enable recap" in added
    [job] = matins.json("list")
    assert set(JOB_FIELDS.split()) <= set(job)
    assert (job["enabled"], job["nextAt"], job["cwd"]) == (False, None, str(matins.folder))

    assert "hello" in matins("run", "recap", "--manual").stdout
    [run] = matins.json("log")
    assert set(RUN_FIELDS.split()) <= set(run)
    assert (run["status"], run["finalText"], run["exitCode"], run["triggerKind"]) == (
        "ok",
        "hello",
        0,
        "manual",
    )

    assert matins.json("enable", "recap")[0]["nextAt"].endswith(":30:00.000Z")
    matins("rm", "recap")
    assert matins.json("list", "--all") == []
    assert "hello" in matins("show", "recap").stdout
    assert "matins restore recap" in matins("get", "recap", status=2).stderr
    [back] = matins.json("restore", "recap")
    assert (back["enabled"], back["prompt"], back["lastRun"]["runId"]) == (False, "echo hello", run["runId"])


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"--promt": "x"}, 'unknown flag "--promt"; did you mean "--prompt"?'),
        ({"--agent": "cluade"}, 'did you mean "claude"?'),
        ({"--tz": "Europe/Berln"}, "Europe/Berlin"),
        ({"--cwd": "/no/such/place"}, 'there is no folder "/no/such/place"'),
        ({"--prompt": " \n"}, "the prompt is empty"),
        ({"--when": "every thrusday at 9am"}, 'did you mean "thursday"?'),
        ({"--when": "0 0 30 2 *"}, "never fires"),
        ({"--when": "after nothing"}, 'there is no job "nothing"'),
        ({"--timeout": "10"}, "has no unit"),
        ({"--env": "NOT_SET_HERE"}, "this shell has no such variable"),
        ({"--env-file": "missing.env"}, "there is no file"),
        ({"--profile": "none"}, 'there is no profile "none"'),
        ({"--access": "read"}, "--access cannot go with --agent shell"),
        ({"--retries": "-1"}, "whole number"),
        ({"--notify": "nosuchservice://x"}, "nosuchservice"),
        ({"--kind": "daily", "--time": "08:30"}, "not both"),
        ({"--agent": "pi", "--budget-day": "lots"}, "write dollars as 0.50"),
        ({"--agent": "pi", "--budget-day": "200000"}, "could be dollars or tokens"),
        ({"--agent": "pi", "--deliver": "origin"}, "needs a session"),
        ({"--agent": "pi", "--allow": "git log*"}, "--allow goes with --access read or edit"),
    ],
)
def test_bad_input_exits_2_names_the_cause_and_stores_nothing(matins, flags, said):
    done = matins("add", "job", *(word for pair in (SOUND | flags).items() for word in pair), status=2)
    assert said in done.stderr and done.stdout == "" and done.stderr.count("\n") == 1
    assert matins.json("list", "--all") == []


@pytest.mark.parametrize(
    "command", "get enable disable delete restore run kill log show pause edit usage".split()
)
def test_an_unknown_job_is_named_with_the_nearest(matins, command):
    matins.shell("recap", "true")
    assert 'no job "recpa"; did you mean "recap"?' in matins(command, "recpa", status=2).stderr


def test_a_taken_name_is_refused_and_several_names_change_all_or_none(matins):
    matins.shell("a", "echo first", when="1h")
    assert "is taken" in matins.shell("a", "echo second", status=2).stderr
    matins("enable", "a", "b", status=2)
    assert [(job["prompt"], job["enabled"]) for job in matins.json("list")] == [("echo first", False)]


@pytest.mark.parametrize(
    ("flags", "when"),
    [
        ("--kind daily --time 08:30", "every day at 08:30"),
        ("--kind weekly --days monday,friday --time 17:00", "every monday,friday at 17:00"),
        ("--kind interval --minutes 90", "every 90m"),
        ("--kind once --at 2099-01-22T15:30:00Z", "2099-01-22T15:30:00Z"),
    ],
)
def test_pi_ticks_flags_make_a_schedule(matins, flags, when):
    assert matins.json("add", "a", "--agent", "shell", "--prompt", "true", *flags.split())[0]["when"] == when


def test_the_only_agent_on_path_is_used_and_shell_never_is(matins):
    folder = matins.user_home / "bin"
    folder.mkdir()
    only_ours = {"PATH": str(folder)}
    add = ("add", "a", "--prompt", "rm -rf x", "--when", "manual")
    assert "no agent was found" in matins(*add, status=2, env=only_ours).stderr
    for name in ("codex", "pi"):
        (folder / name).touch(0o755)
    assert "several agents are installed (pi, codex)" in matins(*add, status=2, env=only_ours).stderr
    (folder / "pi").unlink()
    assert matins.json(*add, env=only_ours)[0]["agent"] == "codex"


def test_edit_changes_only_what_is_named(matins):
    matins.shell("a", "true", "--enable", "--env", "A=1", "--env", "B=2", "--late", "1h", when="1h")
    [before] = matins.json("get", "a")
    [after] = matins.json("edit", "a", "--prompt", "-n is text", "--unset-env", "A", "--unset", "late")
    assert (after["prompt"], after["env"], after["late"]) == ("-n is text", ["B"], None)
    assert (after["enabled"], after["nextAt"]) == (True, before["nextAt"])
    assert matins.json("edit", "a", "--when", "2h")[0]["nextAt"] > before["nextAt"]


def test_a_prompt_file_as_windows_saves_it_runs(matins):
    (matins.folder / "job.sh").write_bytes(b"\xef\xbb\xbfecho one\r\necho two\r\n")
    matins("add", "file", "--agent", "shell", "--when", "manual", "--prompt-file", "job.sh")
    matins("add", "piped", "--agent", "shell", "--when", "manual", "--prompt-file", "-", input="echo é")
    assert [matins.json("run", name)[0]["finalText"] for name in ("file", "piped")] == ["one\ntwo", "é"]


def test_next_takes_a_schedule_or_a_job(matins):
    flags = ("--after", "2027-03-27T12:00:00Z", "--count", "2")
    expected = [{"at": "2027-03-28T01:00:00.000Z"}, {"at": "2027-03-29T00:30:00.000Z"}]
    assert matins.json("next", "daily at 02:30", "--tz", "Europe/Berlin", *flags) == expected
    matins.shell("a", "true", "--tz", "Europe/Berlin", when="daily at 02:30")
    assert matins.json("next", "a", *flags) == expected


def test_log_and_show_choose_among_runs(matins):
    matins.shell("a", "echo x >> count; n=$(wc -l < count); echo run $n; [ $n != 2 ]")
    ids = [matins.json("run", "a", status=None)[0]["runId"] for _ in range(3)]
    assert [run["runId"] for run in matins.json("log", "--limit", "2")] == ids[1:]
    assert [run["runId"] for run in matins.json("log", "--failed", "--since", "1h")] == [ids[1]]
    assert matins.json("log", "--since", "2099-01-01") == []
    assert "run 3" in matins("show", "a").stdout and "run 2" in matins("show", "a", "--run", "2").stdout
    assert matins("show", "--run-id", ids[0], "--no-meta", "--tail", "1").stdout.split() == ["run", "1"]
    raw = [json.loads(line) for line in matins("show", "a", "--raw").stdout.splitlines()]
    assert raw[-1] == {"type": "matins.output", "text": "run 3\n"}
    matins("show", "a", "--run", "4", status=2)


def test_settings_are_checked_and_can_be_unset(matins):
    assert "max-parallel" in matins("config", "set", "max-paralel", "2", status=2).stderr
    assert '"0" is not a whole number' in matins("config", "set", "max-parallel", "0", status=2).stderr
    matins("config", "set", "max-parallel", "2")
    assert matins("config", "get", "max-parallel").stdout == "2\n"
    matins("config", "unset", "max-parallel")
    assert matins.json("config", "get", "max-parallel") == [{"name": "max-parallel", "value": "4"}]


def test_a_profile_gives_its_variables_and_wrapper_and_cannot_go_while_in_use(matins):
    matins("profile", "set", "work", "--agent", "shell", "--env", "A=1", "--wrapper", "env 'B=two words'")
    matins("add", "a", "--profile", "work", "--prompt", 'echo "$A $B"', "--when", "manual")
    assert matins.json("run", "a")[0]["finalText"] == "1 two words"
    assert matins.json("profile", "get", "work")[0]["env"] == ["A"]
    assert "used by a" in matins("profile", "delete", "work", status=2).stderr


def test_the_shell_completes_job_names(matins):
    matins.shell("recap", "true")
    script = """eval "$(matins completion bash)"
        COMP_LINE='matins show re' COMP_POINT=14 COMP_TYPE=9; _python_argcomplete matins; echo $COMPREPLY"""
    done = subprocess.run(["bash", "-c", script], env=matins.env, capture_output=True, text=True)
    assert done.stdout == "recap\n"


def test_list_and_status_say_when_ticks_have_stopped(matins):
    matins.shell("a", "true", "--enable", when="daily at 9am", at="2030-01-01T00:00:00Z")
    matins("tick", at="2030-01-01T00:00:10Z")
    assert matins("list", at="2030-01-01T00:01:00Z").stderr == ""
    assert "the last tick was 59m" in matins("list", at="2030-01-01T01:00:00Z").stderr
    assert "the last tick was" in matins.json("status", at="2030-01-01T01:00:00Z")[0]["timer"]["problem"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name themselves")
@pytest.mark.parametrize("flags", [[], ["--cwd", "."]])
def test_a_folder_whose_name_is_not_utf8_is_refused(matins, flags):
    matins.folder /= "caf\udce9"
    matins.folder.mkdir()
    assert "not UTF-8" in matins.shell("a", "true", *flags, status=2).stderr


def test_a_mistyped_variable_is_not_taken_for_removed(matins):
    matins.shell("a", "true", "--env", "TOKEN=x")
    assert 'no variable "TOKN"; it has TOKEN' in matins("edit", "a", "--unset-env", "TOKN", status=2).stderr


@pytest.mark.parametrize("name", WHOLE_ALONE)
def test_a_command_that_skips_its_parser_when_alone_has_no_default_to_lose(name):
    assert all(value is None or value is False for value in vars(parsing.parse(name, [])).values())
