"""A machine that works against us. Each fault gives a clear message, and loses nothing that was stored."""

import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.rig import agents
from tests.rig.command import BIN
from tests.rig.model import Reply

WAIT = "touch up; until [ -e go ]; do sleep 0.05; done; echo finished"


def in_own_mounts(matins, script):
    """A script whose mounts, like the processes that it starts, end with it."""
    unshare = [
        "unshare",
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
        *["--map-root-user"] * (os.getuid() != 0),
    ]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces are not available")
    script = f"exec 2>&1; settle() {{ while matins log --json | grep -q '\"running\"'; do sleep 0.1; done; }}\n{script}"
    done = subprocess.run(
        [*unshare, "sh", "-c", script], env=matins.env, cwd=matins.folder, capture_output=True, text=True
    )
    assert "Traceback" not in done.stdout
    return done.stdout


def going(matins, name="a"):
    matins.shell(name, WAIT)
    matins("run", name, "--detach")
    matins.until((matins.folder / "up").exists)


def test_a_full_disk_refuses_changes_and_a_run_is_recorded_once_there_is_room(matins):
    said = in_own_mounts(
        matins,
        f"""mkdir $MATINS_HOME; mount -t tmpfs -o size=2m none $MATINS_HOME
        matins add a --agent shell --when manual --prompt '{WAIT}; seq 100000; touch over' >/dev/null
        matins run a --detach >/dev/null; until [ -e up ]; do sleep 0.1; done
        cat /dev/zero > $MATINS_HOME/filler 2>/dev/null
        yes | head -c 500000 | matins add b --agent shell --when manual --prompt-file -; echo add=$?
        touch go; until [ -e over ]; do sleep 0.1; done; sleep 1
        rm $MATINS_HOME/filler; settle; matins show a | tail -3; matins list --json | wc -l""",
    )
    assert "disk is full" in said and "add=1" in said
    assert "\nok " in said and "transcript is incomplete: No space left" in said and said.endswith("\n1\n")


def test_a_read_only_state_folder_can_be_read_and_refuses_changes(matins):
    matins.shell("a", "echo kept", "--enable", when="daily at 9am")
    matins("run", "a")
    matins.until(lambda: not matins.processes())
    said = in_own_mounts(
        matins,
        """mount --bind -o ro $MATINS_HOME $MATINS_HOME
        matins show a; echo show=$?; matins disable a; echo disable=$?; matins run a; echo run=$?""",
    )
    assert "kept" in said and "show=0" in said and "disable=1" in said and "run=1" in said
    assert "its folder can be written" in said
    assert matins.json("get", "a")[0]["enabled"] and len(matins.json("log")) == 1


def test_a_state_folder_deleted_in_mid_run_leaves_nothing_going_and_serve_goes_on(matins):
    server = matins.start("serve", stderr=subprocess.DEVNULL)
    going(matins)
    shutil.rmtree(matins.home)
    (matins.folder / "go").touch()
    matins.shell("b", "true", "--enable", when="in 3s")
    assert [(run["jobId"], run["status"]) for run in matins.settled()] == [("b", "ok")]
    matins.until(lambda: [process.pid for process in matins.processes()] == [server.pid])


def test_a_locked_store_is_named_fails_the_tick_visibly_and_loses_no_run(matins):
    matins.shell("due", "true", "--enable", when="in 1s")
    going(matins)
    with closing(sqlite3.connect(matins.home / "matins.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        (matins.folder / "go").touch()
        assert "another program holds it" in matins("tick", status=1).stderr
        assert "the last tick failed" in matins("status").stdout
        assert matins.json("log")[0]["status"] == "running"
    matins("tick")
    assert [run["status"] for run in matins.settled(count=2)] == ["ok", "ok"]
    assert matins.json("status")[0]["timer"]["problem"] is None


@pytest.mark.parametrize("damage", ["noise", "empty", "newer"])
def test_a_store_that_cannot_be_read_is_never_overwritten(matins, damage):
    matins.shell("a", "true")
    path = matins.home / "matins.db"
    if damage == "newer":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 999")
    else:
        path.write_bytes(b"noise" * 9999 * (damage == "noise"))
    before = path.read_bytes()
    for words in (["list"], ["tick"], ["status"], ["run", "a"], ["config", "set", "max-parallel", "2"], []):
        said = matins(*words, status=1).stderr
        assert str(path) in said and ("upgrade matins" if damage == "newer" else "doctor --restore") in said
    assert path.read_bytes() == before


def test_a_deleted_job_folder_fails_the_run_with_the_fix(matins):
    (matins.folder / "gone").mkdir()
    matins.shell("a", "true", "--cwd", "gone")
    (matins.folder / "gone").rmdir()
    [run] = matins.json("run", "a", status=1)
    assert run["reason"] == "start" and "matins edit a --cwd" in run["error"]
    matins("edit", "a", "--cwd", ".")
    matins("run", "a")


def test_commands_work_from_a_folder_that_was_deleted(matins):
    script = """mkdir gone; cd gone; rmdir ../gone; matins add a --agent shell --prompt true --when 1h; echo $?
        matins add a --agent shell --prompt true --when 1h --cwd / && matins run a && matins list; echo $?"""
    done = subprocess.run(
        ["sh", "-c", script], env=matins.env, cwd=matins.folder, capture_output=True, text=True
    )
    assert done.stdout.startswith("2\n") and done.stdout.endswith("\n0\n") and "--cwd" in done.stderr


def installed_copy(matins):
    import matins as package

    copy = matins.user_home / "installed"
    shutil.copytree(os.path.dirname(package.__file__), copy / "matins")
    return copy


def test_an_upgrade_during_a_run_leaves_its_record_true(matins, server):
    copy, upgraded = installed_copy(matins), threading.Event()
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Go.", "--when", "manual")
    server.play([Reply(calls=[agents.shell("pi", "sleep 8")]), Reply("Bad key", status=401, until=upgraded)])
    matins("run", "a", "--detach", env={"PYTHONPATH": str(copy)})
    server.wait_for(2)
    for source in copy.rglob("*.py"):
        source.write_text("raise ImportError('of another version')")
    upgraded.set()
    [run] = matins.settled()
    assert (run["reason"], run["tokens"]["input"]) == ("auth", 100)


def test_serve_starts_afresh_after_an_upgrade(matins):
    copy = installed_copy(matins)
    server = matins.start("serve", env={"PYTHONPATH": str(copy)}, stdout=subprocess.PIPE, text=True)
    assert server.stdout.readline().startswith("Serving")
    (copy / "matins/__init__.py").write_text("print('new')")
    assert server.stdout.readline() == "new\n" and server.stdout.readline().startswith("Serving")


def test_a_closed_or_full_output_is_no_crash(matins):
    matins.shell("a", "seq 100000")
    script = (
        "matins run a | head -1; matins show a | head -1; matins list >&-; matins list > /dev/full; echo $?"
    )
    done = subprocess.run(["sh", "-c", script], env=matins.env, capture_output=True, text=True)
    assert done.stdout.endswith("\n1\n") and done.stderr == "matins: No space left on device\n"
    assert matins.settled()[0]["status"] == "ok"


@pytest.mark.parametrize("locale", [{"LANG": "C"}, {"LC_ALL": "C"}])
def test_text_is_kept_whole_in_the_c_locale(matins, locale):
    (matins.folder / "zoë").mkdir()
    matins.shell("a", "echo '日本語' ${PWD##*/}", "--cwd", "zoë")
    assert matins.json("run", "a", env=locale)[0]["finalText"] == "日本語 zoë"
    for words in (["show", "a"], ["log"], ["get", "a"], []):
        matins(*words, env=locale)


def test_bytes_that_are_not_text_are_shown_as_such(matins):
    matins.shell("a", "head -c 300000 /dev/urandom; head -c 9000 /dev/urandom >&2; printf '\\377end'; exit 1")
    assert matins.json("run", "a", status=1)[0]["finalText"].endswith("\ufffdend")
    assert "\x1b" not in matins("show", "a").stdout + matins("log").stdout
    done = subprocess.run(
        [BIN / "matins", "add", "b", "--prompt", b"\xff", "--when", "1h"], env=matins.env, capture_output=True
    )
    assert done.returncode == 2 and b"not UTF-8" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="modes are POSIX's")
def test_state_is_readable_by_its_owner_alone(matins):
    before = os.umask(0)
    try:
        matins.shell("a", WAIT, "--env", "A=1", "--memory", "--gate", "echo data", "--enable", when="in 1s")
        matins("tick")
        matins.until((matins.folder / "up").exists)
    finally:
        os.umask(before)
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in [matins.home, *matins.home.glob("*")]}
    assert [path for path, mode in modes.items() if mode & 0o077] == []
