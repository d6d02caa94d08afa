import os
import subprocess
import sys
from contextlib import suppress

import psutil

from matins.execute.awake import keep_awake


def test_release_leaves_no_process_whether_or_not_the_os_agreed():
    before = set(psutil.Process().children())
    keep_awake()()
    assert set(psutil.Process().children()) <= before


if sys.platform == "linux":

    def test_a_system_without_the_tool_runs_on(monkeypatch, tmp_path):
        monkeypatch.setenv("PATH", str(tmp_path))
        assert keep_awake()() is None

    def test_the_holder_ends_when_the_runner_is_killed(matins, tmp_path):
        # A stand-in, as tests have no logind. scripts/systemd-guest uses the real one.
        inhibit = tmp_path / "systemd-inhibit"
        inhibit.write_text('#!/bin/sh\nshift 3\nexec "$@"\n')
        inhibit.chmod(0o755)
        code = (
            "from matins.execute.awake import keep_awake; release = keep_awake(); print(flush=True); input()"
        )
        env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        pipe = subprocess.PIPE
        with subprocess.Popen([sys.executable, "-c", code], env=env, stdin=pipe, stdout=pipe) as runner:
            runner.stdout.readline()
            (holder,) = psutil.Process(runner.pid).children()
            assert holder.status() != psutil.STATUS_ZOMBIE
            runner.kill()
        with suppress(psutil.NoSuchProcess):
            matins.until(lambda: holder.status() == psutil.STATUS_ZOMBIE)
