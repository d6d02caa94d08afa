import os
import signal
import sys

import pytest

from matins.store import Store, values
from tests.rig.command import Matins
from tests.rig.engine import World
from tests.rig.model import ModelServer


def pytest_configure():
    """Under nohup or `&`, children would inherit ignored signals. They do not inherit a handler."""
    for number in signal.Signals:
        if number.name in ("SIGHUP", "SIGINT", "SIGQUIT") and signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def matins(tmp_path):
    command = Matins(tmp_path)
    if sys.platform != "linux":
        command("config", "set", "notify-desktop", "false")
    yield command
    command.close()


@pytest.fixture
def store(matins, monkeypatch):
    """The same state folder from inside this process, whose environment is cleared for the test."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in matins.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(matins.folder)
    opened = Store()
    if sys.platform != "linux":
        values.put(opened, "settings", "notify-desktop", "false")
    yield opened
    opened.close()


@pytest.fixture
def world(store, monkeypatch):
    made = World(store, monkeypatch)
    yield made
    made.close()


@pytest.fixture
def server():
    with ModelServer() as model:
        yield model


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_under_ci((yield))


def _no_skips_under_ci(report):
    # Cron, systemd and mount namespaces are Linux's, so only there can everything be installed.
    if report.skipped and os.environ.get("CI") and sys.platform == "linux":
        report.outcome, report.longrepr = "failed", f"skipped under CI: {report.longrepr}"
    return report
