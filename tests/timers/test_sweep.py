"""psutil fails now and then on macOS, when any process of the machine ends while it is being read."""

import subprocess
import sys

import psutil
import pytest

from matins.execute import tree

ERRORS = [OSError(22, "Invalid argument"), SystemError()]


@pytest.mark.parametrize(
    ("method", "error"),
    [
        ("children", psutil.NoSuchProcess(1)),
        *((m, e) for m in ("children", "status", "terminate") for e in ERRORS),
    ],
)
def test_leftovers_are_ended_though_psutil_fails(monkeypatch, method, error):
    real, faults = getattr(psutil.Process, method), [error]

    def fail_once(*args, **options):
        if faults:
            raise faults.pop()
        return real(*args, **options)

    monkeypatch.setattr(tree, "GRACE", 2)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        monkeypatch.setattr(psutil.Process, method, fail_once)
        tree.end(lambda: [each for each in tree.descendants() if each.pid == child.pid])
        assert not faults and child.wait(30) != 0
