"""Dead workers, and a server that is away."""

import signal
import socket
import subprocess
import sys
import time

import psutil

from tests.rig.model import Reply

ON = ("--on", "q")
WAITS = "echo >> began; until test -e go; do sleep 0.1; done; echo finished"


def began(fleet):
    path = fleet.folder / "began"
    return len(path.read_text()) if path.exists() else 0


def test_one_machine_loads_nothing_of_the_fleet(matins):
    words = [["add", "a", "--agent", "shell", "--prompt", "true", "--when", "5m", "--enable"], ["tick"]]
    words += [[name, "a"] for name in ("run", "get", "show", "log", "delete")] + [
        ["list"],
        ["status"],
        ["holds"],
    ]
    script = f"import sys; from matins import cli; print([cli.main(each) for each in {words}], *sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], env=matins.env, capture_output=True, text=True)
    last = done.stdout.splitlines()[-1]
    assert last.startswith(str([0] * len(words))) and "matins.service.backend" in last
    assert "temporalio" not in last and "fleet" not in last
    assert "config set temporal" in matins.shell("b", "true", *ON, status=2).stderr


def test_with_the_server_away_local_jobs_go_on_and_fleet_commands_change_nothing(fleet, laptop):
    laptop.shell("far", "true", *ON, "--enable", when="daily at 9am")
    fleet.temporal.kill()
    laptop.shell("near", "echo here", "--enable", when="daily at 9am")
    assert (
        laptop("run", "near").stderr == laptop("disable", "near").stderr == laptop("log", "near").stderr == ""
    )
    for words in (
        ["disable", "far"],
        ["run", "far"],
        ["log", "far"],
        ["worker", "--queue", "q", "--root", "."],
    ):
        assert "the connection was refused" in laptop(*words, status=1).stderr
    assert '"new" was not changed' in laptop.shell("new", "true", *ON, status=1).stderr
    assert "not changed" in laptop("edit", "near", *ON, status=1).stderr
    (fleet.folder / "filed.md").write_text("---\nwhen: manual\non: q\nagent: shell\n---\ntrue\n")
    assert '"filed" was not changed' in laptop("apply", "filed.md", status=1).stderr
    with socket.create_server(("127.0.0.1", fleet.temporal.port)):
        assert "did not answer" in laptop("disable", "far", status=1).stderr
    assert "last seen" in laptop("list").stderr
    found = {job["id"]: (job["enabled"], job["on"]) for job in laptop.json("list")}
    assert found == {"far": (True, "q"), "near": (False, None)}

    fleet.temporal.start()
    laptop("apply", "filed.md", "--dry-run")
    assert len(fleet.machine("desk").json("list")) == 1
    laptop("apply", "filed.md")
    assert [job["id"] for job in fleet.machines[-1].json("list")] == ["far", "filed"]


def test_a_server_that_lost_its_data_does_not_lose_a_job_quietly(fleet, laptop):
    laptop.shell("far", "true", *ON, "--enable", when="daily at 9am")
    fleet.temporal.kill()
    for path in fleet.root.glob("temporal.db*"):
        path.unlink()
    fleet.temporal.start()
    assert "no longer has it" in laptop.json("list")[0]["review"]
    laptop("enable", "far")
    assert fleet.machine("desk").json("get", "far")[0]["enabled"]


def test_an_outage_longer_than_the_heartbeat_kills_no_run(fleet, laptop, box):
    worker = fleet.worker(box, "--allow-shell")
    laptop.shell("outlasts", WAITS, *ON)
    laptop.shell("ends-meanwhile", WAITS.replace("go", "early"), *ON)
    for name in ("outlasts", "ends-meanwhile"):
        laptop("run", name, "--detach")
    laptop.until(lambda: began(fleet) == 2)
    fleet.temporal.kill()
    (fleet.folder / "early").touch()
    time.sleep(12)
    # A heartbeat that reached the server before it saw to its timers would save the activity.
    worker.send_signal(signal.SIGSTOP)
    fleet.temporal.start()
    show = ("workflow", "show", "--workflow-id", "matins/job/outlasts", "--output", "json")
    laptop.until(lambda: "ACTIVITY_TASK_TIMED_OUT" in fleet.temporal(*show).stdout)
    worker.send_signal(signal.SIGCONT)
    assert laptop.settled("ends-meanwhile")[0]["finalText"] == "finished"
    laptop.until(lambda: '"attend"' in fleet.temporal(*show).stdout)
    (fleet.folder / "go").touch()
    assert [run["status"] for run in laptop.settled(count=2)] == ["ok", "ok"] and began(fleet) == 2


def test_a_dead_workers_run_is_interrupted_its_agent_ended_and_only_retries_repeat_it(
    fleet, laptop, box, server
):
    box.use("pi", server)
    server.play([Reply(hang=True)])
    doomed = fleet.worker(box, "--allow-shell")
    laptop("add", "once", *ON, "--agent", "pi", "--prompt", "Go.", "--when", "manual")
    laptop.shell("again", WAITS, *ON, "--retries", "1")
    for name in ("once", "again"):
        laptop("run", name, "--detach")
    server.wait_for()
    laptop.until(lambda: began(fleet))
    heir = fleet.worker(fleet.machine("heir"), "--allow-shell")
    assert [each for each in box.processes() if each.environ().get("MATINS_JOB") == "once"]
    doomed.kill()
    laptop.until(lambda: not box.processes())
    (fleet.folder / "go").touch()

    attempts = [(run["attempt"], run["reason"], run["worker"]) for run in laptop.settled("again", count=2)]
    assert attempts == [(1, "interrupted", doomed.name), (2, None, heir.name)]
    [given_up] = laptop.settled("once")
    assert given_up["reason"] == "interrupted" and given_up["sessionId"] is None
    assert f"{doomed.name}: does not answer" in laptop("status").stdout

    assert fleet.worker(box).name == doomed.name
    laptop.until(lambda: laptop.json("log", "once")[0]["sessionId"])
    assert [run["reason"] for run in laptop.json("log", "once")] == ["interrupted"]
    assert len(server.requests) == 1 and began(fleet) == 2


def test_runs_go_on_when_the_process_that_forks_them_dies(fleet, laptop, box):
    worker = psutil.Process(fleet.worker(box, "--allow-shell").pid)
    laptop.shell("a", "echo done", *ON)
    [first] = worker.children()
    first.kill()
    laptop.until(lambda: first.status() == psutil.STATUS_ZOMBIE)
    assert [laptop.json("run", "a")[0]["finalText"] for _ in range(2)] == ["done", "done"]
    [second] = worker.children()
    assert second != first


def test_on_term_a_worker_finishes_what_it_has_and_takes_no_more(fleet, laptop, box):
    worker = fleet.worker(box, "--allow-shell")
    laptop.shell("has", WAITS, *ON)
    laptop.shell("more", WAITS, *ON)
    laptop("run", "has", "--detach")
    laptop.until(lambda: began(fleet))
    worker.send_signal(signal.SIGTERM)
    laptop.until(lambda: "waiting for 1 run" in worker.log.read_text())
    laptop("run", "more", "--detach")
    (fleet.folder / "go").touch()
    assert worker.wait() == 0
    assert {run["jobId"]: run["status"] for run in laptop.json("log")} == {"has": "ok", "more": "waiting"}
    fleet.worker(box, "--allow-shell")
    assert laptop.settled("more")[0]["status"] == "ok"


def test_the_last_workers_death_shows_and_what_it_left_is_ended_at_its_next_start(fleet, laptop, box):
    worker = fleet.worker(box, "--allow-shell")
    laptop.shell("orphan", "echo >> began; exec sleep 600", *ON)
    laptop("run", "orphan", "--detach")
    laptop.until(lambda: began(fleet))
    [agent] = laptop.until(lambda: [each for each in box.processes() if each.name() == "sleep"])
    runner = next(each for each in agent.parents() if "matins" in " ".join(each.cmdline()))
    worker.send_signal(signal.SIGSTOP)
    runner.kill()
    worker.kill()
    worker.wait()
    assert [run["reason"] for run in laptop.settled()] == ["interrupted"]
    assert laptop.json("get", "orphan")[0]["lastRun"]["reason"] == "interrupted"
    fleet.worker(box, "--allow-shell")
    laptop.until(lambda: "its runner died" in laptop.json("log")[0]["error"])
    assert agent not in box.processes() and began(fleet) == 1
