"""macOS, WSL and Windows, against what their commands print. None of those systems runs here."""

import json
import os
import plistlib
import shlex
import struct
import subprocess
import sys
import zlib
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from matins import clock, timers
from matins.engine import tick
from matins.model.job import Job, Spec
from matins.service import cautions, operations
from matins.store import jobs
from matins.timers import absence, launchd, power, windows, wsl
from matins.timers.entry import Entry, Health
from matins.timers.system import Reply

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="its stand-ins are Linux's")

AWAKE = "Current System Capabilities are: CPU Graphics Audio Network \nCurrent Power State: 4\n"
DARK = "Current System Capabilities are: CPU Network \nCurrent Power State: 2\n"
STAND_INS = {
    "sc.exe": r"printf 'SERVICE_NAME: Schedule\r\n        STATE              : 4  RUNNING\r\n'",
    "wslpath": r"""printf '%s\n' "\\\\wsl.localhost\\Ubuntu-24.04$(printf %s "$2" | tr / '\\')" """,
    "schtasks.exe": r"""cd "$(dirname "$0")"; case $1 in
        /Create) cp "$(printf %s "$6" | tr '\\' / | cut -d/ -f5- | sed 's,^,/,')" "$4.xml";;
        /Query) cat "$3.xml";;
        /Delete) rm "$4.xml";;
    esac""",
    # Stand-ins too, so that a sweep of the other timers reaches none of this machine's.
    "crontab": "echo 'no crontab for me' >&2; exit 1",
    "systemctl": "exit 1",
}


@pytest.mark.parametrize(
    ("said", "is_dark"),
    [(AWAKE, False), (DARK, True), ("Current System Capabilities are: CPU\n", True), ("", False)],
)
def test_a_dark_wake_is_a_mac_that_runs_without_graphics(said, is_dark):
    assert power.shows_dark_wake(said) is is_dark


def test_nothing_is_claimed_in_a_dark_wake(store, matins, monkeypatch):
    now = clock.now()
    changes = {"agent": "shell", "prompt": "true", "when": "1h"}
    due = operations.create(store, "job", changes, now - 61 * clock.MINUTE, enable=True).job.next_at
    monkeypatch.setattr(power, "is_dark_wake", lambda: power.shows_dark_wake(DARK))
    tick.advance(store)
    assert jobs.by_name(store, "job").next_at == due < now and matins.json("log") == []
    monkeypatch.setattr(power, "is_dark_wake", lambda: power.shows_dark_wake(AWAKE))
    tick.advance(store)
    assert [run["status"] for run in matins.settled()] == ["ok"]


@pytest.fixture
def launchctl(tmp_path, monkeypatch):
    """The agents that are loaded and those that are disabled, as launchctl(1) says they change."""
    state = SimpleNamespace(loaded=False, disabled=False)

    def call(argv):
        verb = argv[1]
        fails = (verb == "print" and not state.loaded) or (verb == "bootstrap" and state.disabled)
        state.loaded = {"bootstrap": not fails, "bootout": False}.get(verb, state.loaded)
        state.disabled = {"disable": True, "enable": False}.get(verb, state.disabled)
        return Reply(int(fails), b"", b"")

    monkeypatch.setattr(launchd, "call", call)
    monkeypatch.setattr(launchd, "account_home", lambda: str(tmp_path))
    return state


def test_the_login_item_is_named_matins_and_is_written_once(tmp_path, launchctl):
    entry = Entry("/bin/false", str(tmp_path / "state"))
    launchd.install(entry)
    [path] = (tmp_path / "Library/LaunchAgents").iterdir()
    agent = plistlib.loads(path.read_bytes())
    subprocess.run(agent["ProgramArguments"], executable=agent["Program"])
    assert (tmp_path / "state/tick.err").exists() and agent["Program"].endswith("/matins")

    written = [os.stat(each).st_ctime_ns for each in (path, agent["Program"])]
    launchd.switch_off(entry)
    assert launchctl.disabled and not launchd.has(entry)
    launchd.install(entry)
    assert launchd.has(entry) and [os.stat(each).st_ctime_ns for each in (path, agent["Program"])] == written

    launchd.remove(entry)
    assert not launchctl.loaded and list(tmp_path.glob("Library/*/*")) == []


def test_the_entries_of_the_first_release_are_still_known(tmp_path, launchctl):
    """The checksums are of what 0.1.0 writes."""
    entry = Entry("/opt/matins/bin/python", "/state")
    text = launchd.plist(entry, named=False)
    assert zlib.crc32(text.encode()) == 1480133889
    launchd.install(entry)
    next((tmp_path / "Library/LaunchAgents").iterdir()).write_text(text)
    assert launchd.has(entry)
    assert zlib.crc32(windows.task(Entry("C:\\m\\python.exe", "C:\\state")).encode()) == 3517217300


@pytest.mark.parametrize(
    ("folder", "warns"),
    [("Documents/app", True), ("desktop", True), ("Downloads", True), ("Documents2", False), ("src", False)],
)
def test_a_folder_that_macos_guards_is_warned_of(folder, warns):
    job = Job(0, "job", "enabled", 0, "", "", 0, 0, spec=Spec(cwd=f"/Users/me/{folder}"))
    assert ("matins doctor job --live" in (cautions.protected_folder(job, "/Users/me") or "")) is warns


def action(xml):
    fields = {each.tag.partition("}")[2]: each.text for each in ElementTree.fromstring(xml).iter()}
    return fields["Command"], fields["Arguments"]


@pytest.mark.parametrize(("subsystem", "program"), [(2, 'pythonw.exe"'), (3, 'conhost.exe"')])
def test_a_pythonw_that_would_open_a_console_is_not_used(tmp_path, subsystem, program):
    header = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x80)
    (tmp_path / "pythonw.exe").write_bytes(
        header.ljust(0x80, b"\0") + b"PE".ljust(92, b"\0") + struct.pack("<H", subsystem)
    )
    command, arguments = action(windows.task(Entry(str(tmp_path / "python.exe"), "C:\\s")).encode("utf-16"))
    assert command.endswith(program) and arguments.startswith("--headless") is (subsystem == 3)


@pytest.fixture
def system32(tmp_path, matins):
    folder = tmp_path / "System32"
    folder.mkdir()
    for name, script in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    matins.env |= {"PATH": f"{folder}:{matins.env['PATH']}", "WSL_DISTRO_NAME": "Ubuntu-24.04"}
    matins.env["MATINS_TIMER"] = "auto"
    return folder


def test_under_wsl_a_windows_task_fires_and_keeps_the_machine_going(matins, system32):
    matins.shell("job", "true", "--enable", when="0 0 29 2 *")
    [task] = system32.glob("matins-*-Ubuntu-24.04.xml")
    command, arguments = action(task.read_bytes())
    words = shlex.split(arguments, posix=False)
    assert command.endswith('conhost.exe"') and words[1].endswith("\\wsl.exe")
    assert words[2:4] == ["--distribution", "Ubuntu-24.04"]

    inside = [word.strip('"') for word in words[words.index("--exec") + 1 :]]
    with subprocess.Popen(inside, env={"PATH": matins.env["PATH"]}) as session:
        matins.until(lambda: open(f"/proc/{session.pid}/comm").read() == "sleep\n")
        session.kill()
    assert (matins.home / "ticked").exists()
    assert "the wsl entry is in place, and last ticked" in matins("doctor").stdout
    matins("disable", "job")
    assert not task.exists()


@pytest.mark.parametrize("name", ["it's", 'a "quote"', "%PATH%", "é 日本", "end\\"])
def test_the_wsl_task_passes_its_state_folder_through_windows_unchanged(name, system32, matins, monkeypatch):
    monkeypatch.setenv("PATH", matins.env["PATH"])
    monkeypatch.delenv("WSL_DISTRO_NAME", raising=False)
    entry = Entry("/home/me/my venv/python", f"/home/me/{name}")
    task = wsl.task(entry)
    code = task.arguments.partition(' -P -c "')[2].removesuffix('"')
    assert not set(code) & set('"%') and task.name.endswith("-Ubuntu-24.04")
    assert eval(code[code.index("[") : code.rindex("]") + 1]) == entry.command


def test_doctor_is_not_content_with_a_linux_timer_under_wsl(store, monkeypatch):
    from matins.doctor import timer

    monkeypatch.setenv("MATINS_TIMER", "cron")
    monkeypatch.setattr(timers, "UNDER_WSL", True)
    monkeypatch.setattr(timers, "inspect", lambda *_: Health("cron", True, True, True))
    [problem] = [each for each in timer.examine(store, clock.now()) if each.status == "problem"]
    assert "last terminal" in problem.message and "timer wsl" in problem.fix


@pytest.mark.parametrize(
    ("home", "is_remote"),
    [
        ("/home/me/state", True),
        ("/home/me/local/state", False),
        ("/homely", False),
        ("/mnt/c/state", True),
        ("/ssh/state", True),
        ("\\\\server\\share\\state", True),
    ],
)
def test_a_state_folder_on_a_network_is_known(home, is_remote):
    rows = [
        ("/", "ext4", "rw"),
        ("/home", "autofs", "rw"),
        ("/home", "nfs4", "rw,vers=4.2"),
        ("/home/me/local", "tmpfs", "rw"),
        ("/mnt/c", "9p", "rw,noatime,aname=drvfs;path=C:\\134;uid=1000"),
        ("/ssh", "fuse.sshfs", "rw"),
    ]
    mounts = [SimpleNamespace(mountpoint=at, fstype=kind, opts=flags) for at, kind, flags in rows]
    assert bool(cautions.remote_folder(home, mounts)) is is_remote


def test_short_absences_do_not_add_up(tmp_path):
    entry = Entry("python", str(tmp_path))
    assert not any(absence.has_lasted(entry, day * clock.DAY) for day in range(30))
    in_a_row = [absence.has_lasted(entry, 40 * clock.DAY + n * clock.MINUTE) for n in range(10)]
    assert in_a_row == [False] * 9 + [True]


def test_add_and_doctor_doubt_a_cron_expression(matins):
    assert 'write "0 9 * * 1#1"' in matins.shell("job", "true", when="0 9 1-7 * 1").stdout
    assert "1#1" in json.dumps([each for each in matins.json("doctor") if each["jobs"] == ["job"]])
