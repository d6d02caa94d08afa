"""What pi-tick's jobs have gained between 0.1.2 and 0.6.0."""

import json
import subprocess

import pytest

from tests.rig import peers
from tests.rig.peers import pi_tick_job


@pytest.fixture
def old(matins):
    return matins.user_home / ".pi/agent/tick"


def imported(matins, old, **fields):
    """Imports the job "a", and gives its notes and what was left over as one text."""
    peers.pi_tick_folder(old, [pi_tick_job("a", matins.folder, **fields)])
    said = matins.json("import", "pi-tick")
    return "\n".join(line for each in said for line in each.get("notes") or [each.get("why", "")])


def interval(minutes, offset=0):
    value = {"minutes": minutes, "seconds": 0, "offset": {"minutes": offset, "seconds": 0}}
    return {"kind": "interval", "value": value}


@pytest.mark.parametrize(
    ("schedule", "backend", "times"),
    [
        ({"kind": "cron", "value": {"expr": "0 9 */2 * 5"}}, "cron", ["15T09:00", "29T09:00"]),
        ({"kind": "cron", "value": {"expr": "0 9 13 * 5"}}, "cron", ["08T09:00", "13T09:00"]),
        (interval(360, 135), "launchd", ["07T02:15", "07T08:15"]),
        (interval(20, 5), "cron", ["07T00:25", "07T00:45"]),
        (interval(60, 5), "cron", ["07T01:05", "07T02:05"]),
        (interval(1440), "cron", ["08T00:00", "09T00:00"]),
        (interval(120), "cron", ["07T02:00", "07T04:00"]),
        (interval(15), "cron", ["07T00:15", "07T00:30"]),
        (interval(15), "launchd", ["07T00:22", "07T00:37"]),
    ],
)
def test_a_job_fires_at_the_times_that_it_had(matins, old, schedule, backend, times):
    matins.env["TZ"] = "UTC"
    imported(matins, old, schedule=schedule, registration={"backend": backend})
    coming = matins.json("next", "a", "--after", "2027-01-07T00:07:00Z", "--count", 2)
    assert [each["at"][8:16] for each in coming] == times


def test_a_job_that_was_never_enabled_is_read_as_its_folder_s_release_would(matins, old):
    (old / "cli").mkdir(parents=True)
    imported(matins, old, schedule=interval(360, 135))
    assert [(job["when"], job["jitter"]) for job in matins.json("list")] == [("15 2,8,14,20 * * *", None)]


def test_each_job_keeps_its_agent_and_only_pi_gets_the_default_model(matins, old, server):
    matins.use("claude", server)
    matins.shell("mine", "true")
    catalog = [
        pi_tick_job("c", matins.folder, agent="claude", prompt="/tmp is full"),
        pi_tick_job("p", matins.folder, prompt=" /review{{when.stdout}}", timeoutMs=0),
        pi_tick_job("s", matins.folder, agent="command", prompt="echo '{{when.stdout}}'"),
    ]
    peers.pi_tick_folder(old, catalog, default_model="local/small")
    assert "--allow" in matins("import", "pi-tick").stdout
    keys = ("agent", "model", "access", "prompt", "timeout")
    assert [tuple(job[key] for key in keys) for job in matins.json("list") if job["id"] != "mine"] == [
        ("claude", None, "edit", " /tmp is full", "30m"),
        ("pi", "local/small", "inherit", "/review", "0"),
        ("shell", None, "inherit", "echo '{{when.stdout}}'", "30m"),
    ]


def test_a_guard_still_decides_and_feeds_a_script(matins, old):
    script = "sh -c 'echo \"[$PI_TICK_WHEN_STDOUT]\"'"
    notes = imported(matins, old, agent="command", prompt=script, when="grep . queue", whenTimeout=5)
    assert "limit of 5s is dropped" in notes
    for queue in ("", "a $b\n"):
        (matins.folder / "queue").write_text(queue)
        matins("run", "a", status=None)
    skipped, done = matins.json("log", "a")
    assert (skipped["status"], done["status"], done["finalText"].strip()) == ("skipped", "ok", "[a $b]")


@pytest.mark.parametrize(("prompt", "is_sent"), [("Sum up {{when.stdout}}.", True), ("Sum up.", False)])
def test_a_guard_s_output_reaches_the_model_only_if_the_prompt_asked(matins, old, server, prompt, is_sent):
    setup = matins.use("pi", server)
    server.play(["Done."])
    (matins.folder / "private").write_text("lapwing")
    imported(matins, old, prompt=prompt, when="cat private # a comment", model=setup.model)
    matins("run", "a")
    sent = repr(server.requests)
    assert ("Sum up" in sent, "lapwing" in sent, "when.stdout" in sent) == (True, is_sent, False)


def test_an_isolated_job_stays_out_of_the_checkout_and_each_run_starts_from_its_base(matins, old):
    start = """git init -q -b main; git config user.name t; git config user.email t@example.com
        echo dev > f; git add f; git commit -qm one; git branch dev; echo main > f; git commit -qam two"""
    subprocess.run(["sh", "-ec", start], cwd=matins.folder, env=matins.env, check=True)
    script, setup = 'echo more >> "$PI_TICK_WORKTREE/f"; cat f copy', 'cp "$PI_TICK_SOURCE_CWD/f" copy'
    imported(matins, old, agent="command", prompt=script, isolate="worktree", base="dev", setup=setup)
    matins("run", "a")
    matins("run", "a")
    assert [run["finalText"].split() for run in matins.json("log")] == [["dev", "more", "main"]] * 2
    assert (len(matins.json("review")), (matins.folder / "f").read_text()) == (2, "main\n")


def test_what_is_dropped_is_named(matins, old):
    old.mkdir(parents=True)
    (old / "config.json").write_text(json.dumps({"onFailure": "/x/page", "worktreeDir": "/x", "tint": 1}))
    said = imported(matins, old, onComplete="/x/mail", retries=2, retryDelayMs=1000, mood="calm")
    assert all(word in said for word in ("/x/mail", "retries", "mood", "onFailure", "worktreeDir", "tint"))
    assert matins.json("list")[0]["retries"] is None


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"agent": "agy", "enabled": True}, '"agy"; pi-tick goes on firing it'),
        ({"isolate": "container"}, "container"),
        ({"when": ["true"]}, "not text"),
        ({"when": "ls", "prompt": "/review {{when.stdout}}"}, "slash command"),
        ({"when": "ls", "prompt": "Read $PI_TICK_WHEN_STDOUT."}, "PI_TICK_WHEN_STDOUT"),
        ({"when": "ls", "isolate": "worktree", "setup": "mkdir $PI_TICK_WHEN_STDOUT"}, "its setup"),
        ({"isolate": "worktree", "prompt": "Look in $PI_TICK_SOURCE_CWD."}, "PI_TICK_SOURCE_CWD"),
        ({"schedule": {"kind": "cron", "value": {"expr": "0 0 9 * * *"}}}, "not understood"),
        ({"onceConsumedAt": "2027-01-01T00:00:00.000Z"}, "already run"),
    ],
)
def test_a_job_that_would_mean_something_else_is_left_over(matins, old, fields, why):
    assert why in imported(matins, old, **fields)
    assert matins.json("list") == []
