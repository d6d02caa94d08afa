"""The whole path, as a user meets it: the command line, a real cron daemon and the real Pi."""

import json
import shutil
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import pytest

from matins import timers
from matins.timers import absence
from tests.rig import agents
from tests.rig.cron import private_cron
from tests.rig.model import ModelServer, Reply, Usage

USERS_LINES = b'MAILTO=""\n# caf\xe9\r\n\n0 3 1 1 * echo 100\\%\n'
MATINS = [sys.executable, "-m", "matins"]
YEARLY = ["--agent", "shell", "--prompt", "true", "--when", "0 0 29 2 *"]


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_cron_fires_pi_and_the_entry_goes_afterwards(tmp_path, matins):
    first, second = Usage(120, 30, 40, 8), Usage(200, 12, 160, 0)
    script = [
        Reply(calls=[agents.shell("pi", "cat notes.txt")], usage=first),
        Reply("The notes mention a heron.", usage=second),
    ]
    with private_cron(tmp_path) as cron, ModelServer(script) as server:
        env = agents.configure("pi", cron.home, server)
        (cron.home / "notes.txt").write_text("a heron at dawn")
        cron.set_crontab(USERS_LINES)

        def command(*words):
            return cron.run([*MATINS, *words], env=env.env)

        # Too far ahead for `add` to leave a dispatcher, so only cron can start it.
        command("add", "recap", *env.flags, "--prompt", "Recap the notes.", "--when", "+80s", "--enable")
        assert b"python" not in cron.run(["ps", "-o", "comm=", "-N", "-p", "1"]).stdout
        ours, rest = cron.crontab().split(b"\n", 1)
        assert b"matins tick" in ours and rest == USERS_LINES

        matins.until(lambda: cron.crontab() == USERS_LINES, 240)
        (run,) = records(command("log", "--json"))
        assert (run["status"], run["triggerKind"]) == ("ok", "schedule")
        assert run["finalText"] == "The notes mention a heron."
        assert run["tokens"] == {"input": 320, "output": 42, "cacheRead": 200, "cacheWrite": 8}
        assert run["costUsd"] == pytest.approx(agents.cost_of(first, second))
        assert "a heron at dawn" in server.requests[1].tool_results[0]
        chat = command("show", "recap").stdout.decode()
        places = [chat.index(part) for part in ("Recap the notes.", "cat notes.txt", "mention a heron")]
        assert places == sorted(places)


def test_thirty_enabled_adds_at_once_leave_thirty_jobs_and_one_entry(tmp_path):
    with private_cron(tmp_path) as cron:
        cron.set_crontab(USERS_LINES)
        names = [f"job-{n}" for n in range(30)]
        env = {"HOME": str(cron.home), "PATH": "/usr/bin:/bin"}
        adds = [
            subprocess.Popen(cron.inside([*MATINS, "add", n, *YEARLY, "--enable"]), env=env) for n in names
        ]
        assert [add.wait() for add in adds] == [0] * 30
        listed = records(cron.run([*MATINS, "list", "--json"]))
        assert {job["id"] for job in listed if job["enabled"]} == set(names)
        assert cron.crontab().split(b"\n", 1)[1] == USERS_LINES
        cron.run([*MATINS, "disable", *names[1:]])
        assert b"matins tick" in cron.crontab()
        cron.run([*MATINS, "delete", names[0]])
        assert cron.crontab() == USERS_LINES


def test_without_a_daemon_enable_fails_and_names_serve(tmp_path):
    with private_cron(tmp_path, daemon=False) as cron:
        cron.run([*MATINS, "add", "job", *YEARLY])
        refused = cron.run([*MATINS, "enable", "job"], check=False)
        assert refused.returncode == 1 and b"no cron daemon" in refused.stderr
        assert b"matins serve" in refused.stderr
        assert not records(cron.run([*MATINS, "get", "job", "--json"]))[0]["enabled"]
        assert not cron.crontab()


def test_the_entry_of_a_deleted_state_folder_removes_itself(tmp_path, matins):
    with private_cron(tmp_path, speed=30) as cron:
        cron.set_crontab(USERS_LINES)
        # A module in the folder where cron starts must not stand in for matins.
        (cron.home / "matins.py").write_text("raise SystemExit('shadowed')")
        state = tmp_path / "it's 50% state"
        cron.run([*MATINS, "add", "job", *YEARLY, "--enable"], env={"MATINS_HOME": str(state)}, cwd=tmp_path)
        assert cron.crontab() != USERS_LINES
        shutil.rmtree(state.rename(tmp_path / "deleted"))
        matins.until(lambda: cron.crontab() == USERS_LINES, 240)


def test_an_entry_outlasts_the_absence_of_its_state_folder(tmp_path):
    with private_cron(tmp_path) as cron:
        disk = tmp_path / "disk"
        disk.mkdir()
        cron.run(["mount", "-t", "tmpfs", "none", disk])
        cron.run([*MATINS, "add", "job", *YEARLY, "--enable"], env={"MATINS_HOME": str(disk / "state")})
        entry = cron.crontab()
        tick = ["sh", "-c", entry.split(maxsplit=5)[5].decode()]

        cron.run(["mv", disk / "state", disk / "elsewhere"])
        cron.run(tick)
        assert cron.crontab() == entry and b"matins.db" not in cron.run(["ls", disk / "state"]).stdout

        cron.run(["umount", disk])
        for _ in range(absence.GRACE_TICKS + 1):
            cron.run(tick)
        assert cron.crontab() == entry and not (disk / "state/matins.db").exists()


def test_changing_the_timer_moves_the_entry_or_changes_nothing(tmp_path):
    with private_cron(tmp_path) as cron:
        cron.set_crontab(USERS_LINES)
        cron.run([*MATINS, "add", "job", *YEARLY, "--enable"])
        with_entry = cron.crontab()
        cron.run([*MATINS, "config", "set", "timer", "cron"])
        assert cron.crontab() == with_entry

        # No systemd runs in there. scripts/systemd-guest makes the change that succeeds.
        refused = cron.run([*MATINS, "config", "set", "timer", "systemd"], check=False)
        assert refused.returncode == 1 and b"systemd is not running" in refused.stderr
        assert cron.crontab() == with_entry
        assert b"cron" in cron.run([*MATINS, "config", "get", "timer"]).stdout

        cron.run([*MATINS, "config", "set", "timer", "none"])
        assert cron.crontab() == USERS_LINES
        cron.run([*MATINS, "config", "unset", "timer"])
        assert cron.crontab() == with_entry


def install(folder, version):
    """A venv with its own copy of matins, made anew as pipx does. The libraries are borrowed."""
    venv.create(folder, clear=True, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    shutil.copytree(Path(timers.__file__).parents[1], packages / "matins")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    with (packages / "matins/__init__.py").open("a") as file:
        file.write(f"open({str(folder.parent / version)!r}, 'w').close()\n")


def test_the_entry_survives_an_upgrade(tmp_path, matins):
    with private_cron(tmp_path, speed=10) as cron:
        install(tmp_path / "venv", "old")
        python = tmp_path / f"venv/bin/python3.{sys.version_info.minor}"
        cron.run([python, "-m", "matins", "add", "job", *YEARLY, "--enable"])
        entry = cron.crontab()
        assert b"/venv/bin/python' " in entry
        shutil.rmtree(tmp_path / "venv")
        state = cron.home / ".local/state/matins"
        matins.until(lambda: timers.last_error(str(state)))

        install(tmp_path / "venv", "new")
        upgraded = time.time()
        matins.until(lambda: (state / "ticked").exists() and (state / "ticked").stat().st_mtime > upgraded)
        assert (tmp_path / "new").exists()
        cron.run([tmp_path / "venv/bin/python", "-m", "matins", "doctor"])
        assert cron.crontab() == entry


@pytest.mark.parametrize("ending", [("kill", "job"), ("queue", "job", "--drop", "--item", "first")])
def test_the_item_behind_one_that_is_ended_does_not_wait_for_a_tick(tmp_path, matins, ending):
    with private_cron(tmp_path) as cron:
        # A stopped daemon is still there to be found, and never ticks.
        cron.run(["sh", "-c", "kill -STOP $(cat /run/crond.pid)"])
        script = 'grep -q good "$MATINS_INPUT" && touch ran'
        cron.run([*MATINS, "add", "job", script, "--agent=shell", "--when=manual", "--retries=3", "--enable"])
        quiet = {"MATINS_TIMER": "none"}
        for key, text in (("first", b"bad"), ("second", b"good")):
            cron.run([*MATINS, "run", "job", "--input=-", "--key", key], input=text, env=quiet, check=False)
        assert [item["reason"] for item in records(cron.run([*MATINS, "queue", "--json"]))] == [
            "retry",
            "turn",
        ]
        cron.run([*MATINS, *ending])
        matins.until((cron.home / "ran").exists)
