import json
import os
import plistlib
import sys

import pytest

from matins import clock
from matins.files.peers.importer import import_from
from matins.model import profiles
from matins.model.job import Spec
from matins.store import jobs, settings
from tests.rig import peers
from tests.rig.peers import HOUR, START

TSH = {"type": "tsh", "auth": "okta", "app": "bedrock", "awsRole": "dev", "teleportProxy": "proxy:443"}
PROFILES = {
    "default": {"agent": "claude-code", "model": "sonnet", "auth": TSH, "env": {"REGION": "eu"}},
    "gem": {"agent": "gemini", "auth": {"type": "gemini", "authType": "api-key", "apiKey": "a-gemini-key"}},
}
STANDUP = """_id: '00001234'
name: Café standup
schedule: 90m
workingDirectory: ~/repo
profile: default
env:
  TOKEN: a-secret-value
  PORT: 8080
timeoutSeconds: 600
maxRetries: 2
resultRetentionDays: 45"""


@pytest.fixture
def workspace(matins):
    folder = matins.user_home / "repo"
    peers.tide_folder(matins.user_home, folder, PROFILES)
    file = peers.tide_task(folder, "standup", STANDUP, "Sum up.\n\n---\nBriefly.")
    peers.tide_plist(matins.user_home, "00001234", file, 5400, jitter=217)
    return folder


def test_a_task_keeps_its_schedule_jitter_profile_and_permissions(store, matins, workspace):
    peers.tide_task(workspace, "seconds", "schedule: 90\nprofile: gem")
    peers.tide_task(workspace, "typo", "_id: bb\nschedule: 1 hour")
    outcome = import_from(store, "tide", None, clock.now())
    standup, seconds, typo = jobs.listed(store)
    assert (standup.id, standup.state, standup.jitter, standup.created_at) == (
        "cafe-standup",
        "disabled",
        217_000,
        START,
    )
    assert standup.spec == Spec(
        prompt="Sum up.\n\n---\nBriefly.",
        when="every 1h30m",
        cwd=str(workspace),
        profile="default-tide",
        access="full",
        env={"TOKEN": "a-secret-value", "PORT": "8080"},
        timeout="10m",
        idle_timeout="0",
        retries=2,
        jitter="auto",
    )
    assert (seconds.spec.when, seconds.spec.access, seconds.spec.timeout) == ("every 1m30s", "read", "0")
    assert (typo.spec.when, typo.spec.agent, typo.spec.cwd) == ("manual", "claude", str(matins.user_home))
    assert "as manual" in outcome.arrivals[-1].notes[0]
    made = settings.all_profiles(store)
    wrapper = "tsh aws --proxy proxy:443 --auth okta --app bedrock --aws-role dev --exec {} --"
    assert made == {
        "default-tide": profiles.Profile("claude", "sonnet", None, {"REGION": "eu"}, [], wrapper.split()),
        "gem": profiles.Profile("gemini", None, None, {"GEMINI_API_KEY": "a-gemini-key"}, [], []),
    }
    assert settings.get(store, "retention") == "45d"
    before = list(store.db.iterdump())
    import_from(store, "tide", None, clock.now())
    assert list(store.db.iterdump()) == before


def test_every_readable_run_arrives_with_its_output(matins, workspace):
    def run(number, task="00001234", **fields):
        return peers.tide_run(matins.user_home, task, f"r{number}", START + number * HOUR, **fields)

    run(0, answer="Three commits, by a-secret-value.")
    run(1, exitCode=1, attempts=3, complaint="agent error: overloaded")
    run(2, completedAt=None, exitCode=None, complaint="timeout: 600s elapsed")
    run(3, completedAt=None, exitCode=None)
    run(4, parentRunId="r0")
    run(5, task="deadbeef")
    (run(6) / "run.json").write_text('{"runId": "r6", "ta')
    (run(7, completedAt=None).parents[1] / "running.pid").write_text(f"r7:{os.getpid()}")
    left = [each["why"] for each in matins.json("import", "tide") if each["kind"] == "leftover"]
    assert len(left) == 2 and "not whole JSON" in left[0] and "still goes on" in left[1]
    log = matins.json("log")
    assert [(each["jobId"][:2], each["triggerKind"], each["reason"], each["attempt"]) for each in log] == [
        ("ca", "schedule", None, 1),
        ("ca", "schedule", "agent", 3),
        ("ca", "schedule", "timeout", 1),
        ("ca", "schedule", "interrupted", 1),
        ("ca", "reply", None, 1),
        ("my", "schedule", None, 1),
    ]
    assert (log[0]["finalText"], log[0]["agent"], log[0]["model"]) == (
        "Three commits, by ***.",
        "claude",
        "sonnet",
    )
    assert log[1]["error"] == "agent error: overloaded"
    shown = matins("show", "cafe-standup", "--run-id", "r0").stdout
    assert "Do the chore." in shown and "Three commits, by ***." in shown


def test_one_workspace_can_come_alone(matins, workspace, tmp_path):
    (tmp_path / "other/.tide").mkdir(parents=True)
    peers.tide_task(tmp_path / "other", "only", "_id: cc\nschedule: 1d\nprofile: gem")
    for task in ("cc", "00001234"):
        peers.tide_run(matins.user_home, task, f"of-{task}", START)
    matins("import", "tide", "--from", tmp_path / "other")
    assert [(job["id"], job["agent"]) for job in matins.json("list")] == [("only", "gemini")]
    assert [run["runId"] for run in matins.json("log")] == ["of-cc"]


def test_with_no_tide_here_the_import_is_refused(matins):
    assert "--from" in matins("import", "tide", status=2).stderr


def test_a_generated_folder_imports_whole(store, matins):
    peers.many_tide(matins.user_home, jobs=5, runs=40)
    outcome = import_from(store, "tide", None, clock.now())
    assert (len(outcome.arrivals), outcome.runs, outcome.leftovers) == (5, (40, 40, 0), [])


@pytest.mark.skipif(sys.platform == "win32", reason="launchd is macOS's")
def test_a_task_is_enabled_only_once_its_launch_agent_is_off(matins, workspace, tmp_path):
    for task, more in (("stuck", {}), ("off", {"Disabled": True})):
        peers.tide_plist(
            matins.user_home,
            task,
            peers.tide_task(workspace, task, f"_id: {task}\nschedule: 1h"),
            3600,
            **more,
        )
    plists = {path.name.split(".")[2]: path for path in (matins.user_home / "Library/LaunchAgents").iterdir()}
    before = {task: plistlib.loads(path.read_bytes()) for task, path in plists.items()}
    calls = peers.stand_in_launchctl(matins, tmp_path, stuck="com.tide.stuck")
    matins("import", "tide", "--take-over", "--dry-run")
    assert not calls.exists()
    done = matins("import", "tide", "--take-over", "--json", status=1)
    assert "job stuck: not taken over" in done.stderr
    said = [record["id"] for record in map(json.loads, done.stdout.splitlines()) if record.get("enabled")]
    assert said == [job["id"] for job in matins.json("list") if job["enabled"]] == ["cafe-standup"]
    assert f"bootout gui/{os.getuid()}/com.tide.00001234\n" in calls.read_text()
    before["00001234"]["Disabled"] = True
    assert {task: plistlib.loads(path.read_bytes()) for task, path in plists.items()} == before
