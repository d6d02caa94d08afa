import json
import sys

import pytest

from matins import clock
from matins.files.peers import history, pi_tick
from matins.files.peers.importer import import_from
from matins.store import jobs, runs
from tests.rig import peers
from tests.rig.cron import SYSTEM_PATH, private_cron
from tests.rig.peers import HOUR, START, pi_tick_job, pi_tick_run


@pytest.fixture
def old(matins):
    return matins.user_home / ".pi/agent/tick"


def content(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def of_kind(records, kind):
    return [record for record in records if record["kind"] == kind]


@pytest.mark.parametrize(
    ("kind", "value", "times"),
    [
        ("daily", {"time": "08:30"}, ["01-07T08:30:00", "01-08T08:30:00"]),
        ("weekly", {"days": ["sunday", "thu"], "time": "00:05"}, ["01-07T00:05:00", "01-10T00:05:00"]),
        ("interval", {"minutes": 90, "seconds": 0}, ["01-07T01:30:00", "01-07T03:00:00"]),
        ("interval", {"minutes": 1, "seconds": 30, "offset": {"minutes": 0, "seconds": 20}}, None),
        ("once", {"at": "2099-01-09T10:00:00.000Z"}, ["01-09T10:00:00"]),
    ],
)
def test_each_schedule_means_the_same(matins, old, kind, value, times):
    peers.pi_tick_folder(old, [pi_tick_job("a", matins.folder, schedule={"kind": kind, "value": value})])
    matins.env["TZ"] = "UTC"
    matins("import", "pi-tick")
    coming = matins.json(
        "next",
        "a",
        "--after",
        "2099-01-07T00:00:00Z" if kind == "once" else "2027-01-07T00:00:00Z",
        "--count",
        2,
    )
    assert [each["at"][5:19] for each in coming] == (times or ["01-07T00:01:50", "01-07T00:03:20"])


def test_jobs_history_and_transcripts_arrive_once_and_the_old_data_stays(matins, old):
    job = pi_tick_job("a", matins.folder, enabled=True, timeoutMs=90_000, prompt="-@ Do it.\n")
    done = [
        pi_tick_run("00000001", "a", START, triggerKind="manual"),
        pi_tick_run("00000002", "a", START + HOUR, exitCode=124, reason="idle_timeout", error="idle_timeout"),
        pi_tick_run("00000003", "a", START + 2 * HOUR, finalTextPreview=None),
    ]
    peers.pi_tick_folder(old, [job], done, default_model="local/small")
    peers.pi_tick_transcript(old, done[0], "a warning\n" + peers.pi_stream("Do it.", "It is done."))
    peers.pi_tick_transcript(
        old, done[2], peers.pi_stream("Do it.", "", stopReason="error", errorMessage="401")
    )
    before = content(old)
    counts = {"jobs": 1, "runs": 3, "transcripts": 2}
    assert matins.json("import", "pi-tick", "--dry-run")[-1].items() >= counts.items()
    assert matins.json("list") == matins.json("log") == [] and not (matins.home / "jobs").exists()
    assert matins.json("import", "pi-tick")[-1].items() >= counts.items()

    [job] = matins.json("list")
    expected = {"enabled": False, "prompt": "-@ Do it.\n", "agent": "pi", "model": "local/small"}
    assert job.items() >= (expected | {"timeout": "1m30s", "createdAt": clock.iso(START)}).items()
    assert job["lastRun"]["runId"] == "00000003"
    log = matins.json("log", "a")
    assert [(run["triggerKind"], run["status"], run["reason"], run["error"]) for run in log] == [
        ("manual", "ok", None, None),
        ("schedule", "failed", "idle", "idle_timeout"),
        ("schedule", "failed", "agent", "401"),
    ]
    assert (log[0]["startedAt"], log[0]["tokens"]["input"]) == (clock.iso(START), 1200)
    shown = matins("show", "a", "--run-id", "00000001").stdout
    assert shown.count("It is done.") == 1
    assert "a warning" in matins("show", "a", "--run-id", "00000001", "--raw").stdout

    assert matins.json("import", "pi-tick")[-1].items() >= dict.fromkeys(counts, 0).items()
    assert (matins.json("list"), matins.json("log"), content(old)) == ([job], log, before)


def test_what_cannot_come_is_listed_and_the_rest_imports(matins, old, tmp_path):
    catalog = [
        pi_tick_job("good", matins.folder),
        pi_tick_job("moved", tmp_path / "away"),
        pi_tick_job("odd", matins.folder, schedule={"kind": "lunar", "value": {}}),
    ]
    lines = [
        peers.compact(pi_tick_run(f"r{n}", job, START + n)) for n, job in enumerate(["good", "moved", "gone"])
    ]
    cut = json.dumps(pi_tick_run("r3", "good", START + 3, finalTextPreview="half \ud83d"))
    peers.pi_tick_folder(old, catalog)
    (old / "runs.jsonl").write_text(
        f"{lines[0][:40]}{lines[0]}\n{lines[1]}\r\n\n{lines[2]}\n{cut}\n{lines[0][:9]}"
    )
    said = matins.json("import", "pi-tick")
    assert [each["where"] for each in of_kind(said, "leftover")] == [
        "job odd",
        "job moved",
        "runs.jsonl line 1",
        "runs.jsonl line 6",
    ]
    assert [job["id"] for job in matins.json("list")] == ["good"]
    assert [run["runId"] for run in matins.json("log")] == ["r0", "r1", "r2", "r3"]
    assert [run["runId"] for run in matins.json("log", "gone")] == ["r2"]
    (tmp_path / "away").mkdir()
    assert matins.json("import", "pi-tick")[-1].items() >= {"jobs": 1, "runs": 0}.items()
    assert [run["runId"] for run in matins.json("log", "moved")] == ["r1"]


def test_nothing_of_the_user_s_own_is_changed(matins, old):
    matins("add", "a", "--agent", "pi", "--prompt", "Mine.", "--when", "1h")
    [mine] = matins.json("list")
    peers.pi_tick_folder(
        old, [pi_tick_job("a", matins.folder)], [pi_tick_run("r", "a", START)], "local/small"
    )
    matins("import", "pi-tick")
    same, new = matins.json("list")
    assert (same, new["id"], new["model"]) == (mine, "a-pi-tick", "local/small")
    assert matins.json("log", "a") == []
    matins("delete", "a-pi-tick")
    matins("import", "pi-tick")
    assert matins.json("list") == [mine]


def test_runs_that_share_an_id_are_all_kept_once(store, matins, old, monkeypatch):
    monkeypatch.setattr(history, "BATCH", 2)
    starts = [START, START + 1, START + 1, START + 2, START]
    peers.pi_tick_folder(
        old, [pi_tick_job("a", matins.folder)], [pi_tick_run("same", "a", at) for at in starts]
    )
    assert [import_from(store, "pi-tick", None, clock.now()).runs.runs for _ in range(2)] == [3, 0]
    assert [run.started_at for run in runs.history(store)] == [START, START + 1, START + 2]


def test_a_generated_folder_imports_whole(store, matins, old):
    peers.many_pi_tick(old, matins.folder, jobs=20, runs=500)
    outcome = import_from(store, "pi-tick", None, clock.now())
    assert (len(outcome.arrivals), outcome.runs, outcome.leftovers) == (20, (500, 140, 0), [])
    on_disk = sum(map(len, content(matins.home / "jobs").values()))
    assert sum(job.transcript_bytes for job in jobs.listed(store)) == on_disk


@pytest.mark.parametrize(
    "catalog", [None, '{"version": 1, "jobs": [{"id"', '{"version": 2, "jobs": []}', "[1]"]
)
def test_a_folder_that_is_not_readable_as_pi_tick_s_is_refused(matins, catalog):
    if catalog:
        (matins.folder / "jobs.json").write_text(catalog)
    assert "jobs.json" in matins("import", "pi-tick", "--from", ".", status=2).stderr


def entry(name):
    return f"# pi-tick: {name}\n30 8 * * * '/bin/node' '/x/pi-tick.mjs' run '{name}' >> '/x/{name}.log'\n".encode()


def test_a_line_under_a_marker_is_kept_unless_it_is_pi_tick_s():
    marker, command = entry("a").splitlines()
    kept = [b"0 1 * * * backup", b"# " + command, *entry("a.b").splitlines()]
    assert pi_tick.without_entries([marker, *kept, command], ["a"]) == kept


@pytest.mark.parametrize("daemon", [True, False])
def test_taking_over_swaps_the_entries_in_a_real_crontab_or_leaves_them(matins, old, tmp_path, daemon):
    catalog = [pi_tick_job(name, matins.folder, enabled=name != "off") for name in ("on", "off")]
    peers.pi_tick_folder(old, [*catalog, pi_tick_job("left", "/nowhere", enabled=True)])
    mine = b"MAILTO=me\n0 1 * * * echo mine\n"
    with private_cron(tmp_path / "cron", daemon=daemon) as cron:
        cron.set_crontab(before := entry("on") + mine + entry("left"))
        env = matins.env | {"MATINS_TIMER": "cron", "PATH": SYSTEM_PATH}

        def command(*args, check=True):
            return cron.run(matins.command(*args), env=env, check=check)

        command("import", "pi-tick")
        command("import", "pi-tick", "--take-over", "--dry-run")
        assert cron.crontab() == before
        done = command("import", "pi-tick", "--take-over", check=False)
        enabled = [job["id"] for job in matins.json("list") if job["enabled"]]
        if not daemon:
            assert (done.returncode, enabled, cron.crontab()) == (1, [], before)
            return
        ours, rest = cron.crontab().split(b"\n", 1)
        assert (done.returncode, enabled, rest) == (0, ["on"], mine + entry("left")) and b"matins" in ours
        command("disable", "on")
        command("import", "pi-tick", "--take-over")
        assert not any(job["enabled"] for job in matins.json("list"))


@pytest.mark.skipif(sys.platform == "win32", reason="launchd is macOS's")
def test_taking_over_renames_the_plist_as_pi_tick_does(matins, old, tmp_path):
    peers.pi_tick_folder(old, [pi_tick_job("a", matins.folder, enabled=True)])
    plist = matins.user_home / "Library/LaunchAgents/dev.pi.tick.a.plist"
    plist.parent.mkdir(parents=True)
    plist.write_text("")
    calls = peers.stand_in_launchctl(matins, tmp_path)
    with private_cron(tmp_path / "cron", daemon=False) as cron:
        cron.run(matins.command("import", "pi-tick", "--take-over"), env=matins.env)
    assert calls.read_text().split("/")[-1] == "dev.pi.tick.a\n"
    assert [path.name for path in plist.parent.iterdir()] == ["dev.pi.tick.a.plist.disabled"]


def test_each_outcome_of_0_6_0_keeps_its_meaning(matins, old):
    outcomes = {
        "skipped": "skipped gate",
        "once_missed": "skipped once_missed",
        "guard_failed": "failed gate",
        "setup_failed": "failed setup",
        "worktree_failed": "failed setup",
        "killed": "failed killed",
        "terminated": "failed interrupted",
        "orphaned": "failed interrupted",
        "model_error": "failed agent",
    }
    done = [
        pi_tick_run(reason, "a", START + n, reason=reason, exitCode=int(reason != "skipped"))
        for n, reason in enumerate(outcomes)
    ]
    peers.pi_tick_folder(old, [pi_tick_job("a", matins.folder)], done)
    matins("import", "pi-tick")
    assert {run["runId"]: f"{run['status']} {run['reason']}" for run in matins.json("log")} == outcomes


def test_a_run_keeps_its_agent_cost_attempt_and_branch(matins, old):
    done = [
        pi_tick_run("r0", "a", START, agent="claude", costUsd=0.25),
        pi_tick_run("r1", "a", START + 1, agent="agy", costUsd=float("nan")),
        pi_tick_run("r2", "a", START + 2, attempt=2, branch="tick/a/r2", worktreeError="kept at /x"),
    ]
    peers.pi_tick_folder(old, [pi_tick_job("a", matins.folder)], done)
    matins("import", "pi-tick")
    keys = ("agent", "costUsd", "attempt", "triggerKind", "notes")
    assert [tuple(run[key] for key in keys) for run in matins.json("log")] == [
        ("claude", 0.25, 1, "schedule", []),
        (None, None, 1, "schedule", ["its agent was agy"]),
        ("pi", None, 2, "retry", ["its changes are on the branch tick/a/r2", "its worktree: kept at /x"]),
    ]


def test_the_rotated_log_comes_too_with_all_that_a_script_printed(matins, old):
    first = pi_tick_run("r0", "a", START, agent="command")
    job = pi_tick_job("a", matins.folder, agent="command")
    peers.pi_tick_folder(old, [job], [pi_tick_run("r1", "a", START + 1, agent="command")])
    (old / "runs.jsonl.1").write_text(peers.compact(first) + "\n{")
    peers.pi_tick_transcript(old, first, 'lapwing\n{"two":2}\n')
    before = content(old)
    said = matins.json("import", "pi-tick")
    assert [each["where"] for each in of_kind(said, "leftover")] == ["runs.jsonl.1 line 2"]
    assert [run["runId"] for run in matins.json("log")] == ["r0", "r1"]
    shown = matins("show", "a", "--run-id", "r0").stdout
    assert "lapwing" in shown and '{"two":2}' in shown and content(old) == before


def test_taking_over_from_0_6_0_says_what_is_lost_and_what_would_fire_twice(matins, old, tmp_path):
    fields = {"enabled": True, "registration": {"backend": "cron"}}
    catalog = [
        pi_tick_job("a", matins.folder, onComplete="/x/mail", **fields),
        pi_tick_job("b", matins.folder, agent="agy", **fields),
    ]
    peers.pi_tick_folder(old, catalog)
    first, second = (entry(name).replace(b"* '", b"* . '/x/env.sh' && '") for name in "ab")
    for flags in ((), ("--take-over", "--dry-run")):
        assert "pi-tick disable" not in matins("import", "pi-tick", *flags).stdout
    with private_cron(tmp_path / "cron", daemon=False) as cron:
        for is_first in (True, False):
            cron.set_crontab(first + second)
            said = cron.run(matins.command("import", "pi-tick", "--take-over"), env=matins.env).stdout
            assert (cron.crontab(), b"/x/mail" in said) == (second, is_first)
            assert b"pi-tick disable a" in said and b"pi-tick disable b" not in said
