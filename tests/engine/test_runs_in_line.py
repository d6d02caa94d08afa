"""Short runs that wait for one place, where a runner takes the next itself."""

import sys

import pytest

from matins import clock
from matins.engine import detach, runner, tick
from matins.execute import steps
from matins.service import config, operations
from matins.store import runs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere each run gets a new runner")


def line_up(matins, store, scripts, **options):
    config.put(store, "max-parallel", "1")
    for name, script in scripts.items():
        job = {"agent": "shell", "prompt": script, "when": "in 1h", "cwd": str(matins.folder)}
        job |= {"notify_on": "never", **options.get(name, {})}
        operations.create(store, name, job, clock.now() - clock.HOUR, enable=True)


def test_a_run_gets_nothing_from_those_that_its_runner_had_before(matins, store):
    says = "echo $MATINS_JOB ${OWN:-none} $PPID; sleep 300 >/dev/null 2>&1 &"
    line_up(matins, store, dict.fromkeys("abcde", says), c={"env": {"OWN": "of-c"}})
    matins("tick")
    log = sorted(matins.settled(count=5), key=lambda run: run["jobId"])
    said = [run["finalText"].split() for run in log]
    assert [run["status"] for run in log] == ["ok"] * 5
    assert [(words[0], words[1] != "none") for words in said] == [(name, name == "c") for name in "abcde"]
    assert len({words[2] for words in said}) < 5
    matins.until(lambda: not matins.processes())


def test_a_runner_that_dies_takes_only_the_run_that_it_has(matins, store):
    noted = "echo $MATINS_JOB >> ledger"
    line_up(matins, store, {"a": noted, "b": noted, "c": f"{noted}; kill -KILL $PPID", "d": noted})
    matins.until(lambda: matins("tick") and [run["status"] for run in matins.json("log")].count("ok") == 3)
    ends = {run["jobId"]: run["reason"] or run["status"] for run in matins.settled(count=4)}
    assert ends == {"a": "ok", "b": "ok", "c": "interrupted", "d": "ok"}
    assert sorted((matins.folder / "ledger").read_text().split()) == list("abcd")


def test_a_fault_after_a_run_does_not_hold_up_the_next(matins, store, monkeypatch):
    def fail(*_):
        raise OSError("the disk is gone")

    line_up(matins, store, {"a": "true", "b": "true"})
    started = []
    monkeypatch.setattr(detach, "_spawn", lambda _store, _role, args: started.extend(args))
    tick.advance(store)
    monkeypatch.setattr(runner, "_is_free", lambda *_: True)
    monkeypatch.setattr(steps, "tidy", fail)
    with pytest.raises(OSError, match="the disk is gone"):
        runner.main(store, started.pop())
    assert started == [run.id for run in runs.running(store)] and len(started) == 1
