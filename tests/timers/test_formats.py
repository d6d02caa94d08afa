import json
import os
import plistlib
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from matins import timers
from matins.errors import BadInput, Failure
from matins.timers import launchd, systemd, windows
from matins.timers.entry import Entry, Unusable, lasting

NAMES = ["with space", "it's", 'a "quote"', "50%h %PATH%", "é 日本 😀", "R&D <1>", "${HOME} $$ {x};", "end\\"]
TASK = "{http://schemas.microsoft.com/windows/2004/02/mit/task}"


@pytest.mark.parametrize("name", NAMES)
def test_the_launch_agent_is_a_property_list_with_the_exact_command(name):
    entry = Entry(f"/Users/{name}/bin/python", f"/Users/{name}/Library/Application Support/matins")
    agent = plistlib.loads(launchd.plist(entry).encode())
    assert os.path.basename(agent.pop("Program")) == "matins"
    assert agent == {
        "Label": f"local.{entry.name}",
        "ProgramArguments": entry.command,
        "StartCalendarInterval": [{"Minute": n} for n in range(60)],
        "RunAtLoad": True,
        "AbandonProcessGroup": True,
        "ProcessType": "Interactive",
    }


def task_for(python, home):
    root = ElementTree.fromstring(windows.task(Entry(python, home)).encode("utf-16"))
    assert root.tag == f"{TASK}Task"
    return {each.tag.removeprefix(TASK): each.text for each in root.iter()}


def test_the_task_has_the_version_and_the_order_that_microsofts_schema_demands():
    root = ElementTree.fromstring(windows.task(Entry("C:\\python.exe", "C:\\state")).encode("utf-16"))
    assert root.get("version") == "1.3"
    trigger = root.find(f"{TASK}Triggers/{TASK}TimeTrigger")
    assert [each.tag.removeprefix(TASK) for each in trigger] == ["Enabled", "StartBoundary", "Repetition"]
    assert root.find(f"{TASK}Actions").get("Context") == root.find(f"{TASK}Principals")[0].get("id")


def test_the_task_fires_each_minute_on_battery_with_no_window_and_no_time_limit():
    fields = task_for("C:\\Zoë's R&D 50%\\Scripts\\python.exe", "C:\\state")
    expected = {
        "Command": '"C:\\Zoë\'s R&D 50%\\Scripts\\pythonw.exe"',
        "Interval": "PT1M",
        "MultipleInstancesPolicy": "Parallel",
        "DisallowStartIfOnBatteries": "false",
        "StopIfGoingOnBatteries": "false",
        "ExecutionTimeLimit": "PT0S",
        "LogonType": "InteractiveToken",
    }
    assert {key: fields[key] for key in expected} == expected
    assert "Duration" not in fields


@pytest.mark.parametrize("name", [n for n in NAMES if sys.platform != "win32" or not set(n) & set('"<\\')])
def test_the_task_hands_its_state_folder_to_the_tick_unchanged(name, tmp_path):
    home = tmp_path / name
    arguments = task_for("C:\\python.exe", str(home))["Arguments"]
    code = arguments.removeprefix('-P -c "').removesuffix('"')
    # Task Scheduler replaces %NAME%, and a quote would end the argument.
    assert "%" not in code and '"' not in code and not code.endswith("\\")
    (tmp_path / "matins").mkdir()
    (tmp_path / "matins/__init__.py").touch()
    (tmp_path / "matins/__main__.py").write_text("import json, sys; json.dump(sys.argv[1:], sys.stderr)")
    subprocess.run(
        [sys.executable, "-P", "-c", code], env={**os.environ, "PYTHONPATH": str(tmp_path)}, check=True
    )
    assert json.loads(timers.last_error(str(home))) == ["tick", "--home", str(home)]


def test_a_python_path_that_task_scheduler_would_expand_is_refused():
    with pytest.raises(Unusable, match="as a variable"):
        windows.task(Entry("C:\\%path%\\python.exe", "C:\\state"))


@pytest.mark.parametrize("render", [launchd.plist, systemd.units, windows.task])
def test_a_line_break_in_a_path_is_refused(render):
    with pytest.raises(Unusable, match="control character"):
        render(Entry("/bin/python", "/state\nExecStart=/bin/false"))


def test_an_unknown_timer_is_bad_input_and_another_systems_is_a_failure(tmp_path):
    with pytest.raises(BadInput, match='did you mean "systemd"'), timers.installed(str(tmp_path), "sytemd"):
        pass
    foreign = "cron" if sys.platform == "win32" else "windows"
    with pytest.raises(Failure, match="matins serve"), timers.installed(str(tmp_path), foreign):
        pass


def test_with_no_timer_nothing_is_touched(tmp_path):
    with timers.installed(str(tmp_path / "state"), "none"):
        timers.release(str(tmp_path / "state"), lambda: True)
    assert not (tmp_path / "state").exists()


def test_every_name_of_a_venvs_python_gives_the_same_entry(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "pyvenv.cfg").touch()
    names = ["python.exe", "pythonw.exe"] if sys.platform == "win32" else ["python", "python3", "python3.15"]
    assert {lasting(str(tmp_path / "bin" / name)) for name in names} == {str(tmp_path / "bin" / names[0])}


if sys.platform != "win32":

    def test_a_homebrew_python_is_named_by_the_link_that_outlives_an_upgrade(tmp_path):
        keg = tmp_path / "Cellar/matins/0.1.0"
        (keg / "libexec/bin").mkdir(parents=True)
        (keg / "libexec/bin/python").touch()
        assert lasting(f"{keg}/libexec/bin/python") == f"{keg}/libexec/bin/python"
        (tmp_path / "opt").mkdir()
        (tmp_path / "opt/matins").symlink_to(keg)
        assert lasting(f"{keg}/libexec/bin/python") == f"{tmp_path}/opt/matins/libexec/bin/python"


if sys.platform == "linux":

    @pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
    @pytest.mark.parametrize("name", NAMES)
    def test_the_units_pass_systemd_analyze_verify(name, tmp_path):
        units = systemd.units(Entry(f"/home/{name}/python", f"/home/{name}"))
        for unit, text in units.items():
            (tmp_path / unit).write_text(text)
        done = subprocess.run(
            ["systemd-analyze", "--user", "verify", *(tmp_path / unit for unit in units)],
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        # An unknown key or a bad escape is only a warning.
        assert (done.returncode, done.stderr) == (0, "")


if sys.platform == "darwin":

    def test_the_launch_agent_passes_plutil():
        text = launchd.plist(Entry('/é & "x"/python', "/50% <state>"))
        assert subprocess.run(["plutil", "-lint", "-"], input=text.encode()).returncode == 0
