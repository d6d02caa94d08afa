"""Finding and ending every process of a run, those that left its group included."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
lazy import ctypes

lazy import psutil
lazy from psutil import Process

GRACE = 5
_PR_SET_CHILD_SUBREAPER = 36
# Besides its own errors, psutil raises these on macOS for a process that ends while it is being read.
_RACES = (OSError, RuntimeError, SystemError)
_TRIES = 5


def adopt_orphans(on: bool) -> bool:
    """Where this works, no process of a run can leave its runner's tree."""
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(on), 0, 0, 0)


def reap(but: int | None) -> bool:
    """Collect adopted processes that have ended. False if this process is known to have no child."""
    if sys.platform == "linux":
        try:
            while (
                ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            ) and ended.si_pid != but:
                os.waitpid(ended.si_pid, 0)
        except ChildProcessError:
            return False
    return True


def descendants() -> list[Process]:
    found = _children(psutil.Process())
    if sys.platform == "win32":
        # A console's host is a child of its first process, which may be this one.
        named = _listed(lambda: psutil.process_iter(["name"]))
        hosts = {each.pid for each in named if each.info["name"] == "conhost.exe"}
        found = [process for process in found if process.pid not in hosts]
    return found


def in_session(leader: int) -> list[Process]:
    """Since macOS 11, the system's own programs hide their variables, so `left_by` misses a stray `sleep`."""
    found: list[Process] = []
    if sys.platform != "win32":
        for process in _listed(psutil.process_iter):
            with suppress(OSError):
                if process.pid and os.getsid(process.pid) == leader:
                    found.append(process)
    return found


def left_by(run_id: str, started: Mapping[int, int]) -> list[Process]:
    """Those that carry the run's id or that its runner started, and theirs. A pid alone proves nothing."""
    found = []
    for process in _listed(psutil.process_iter):
        with suppress(psutil.Error, *_RACES):
            is_child = (
                process.pid in started and abs(process.create_time() * 1000 - started[process.pid]) < 2000
            )
            if is_child or process.environ().get("MATINS_RUN_ID") == run_id:
                found += [process, *_children(process)]
    return found


def end(find: Callable[[], list[Process]]) -> None:
    """TERM, then KILL for those that are still there after the grace."""
    seen: set[Process] = set()
    began = time.monotonic()
    while (waited := time.monotonic() - began) < 2 * GRACE:
        # Parents first: an agent that saw its tool end would ask the model once more.
        known = dict.fromkeys([*find(), *seen])
        living = [process for process in known if process.pid != os.getpid() and _lives(process)]
        if not living:
            break
        for process in living:
            with suppress(psutil.Error, *_RACES):
                if waited >= GRACE:
                    process.kill()
                elif process not in seen:
                    process.terminate()
        seen.update(living)
        time.sleep(min(0.1, 0.005 + waited / 5))


def _children(parent: Process) -> list[Process]:
    return _listed(lambda: parent.children(recursive=True))


def _listed(walk: Callable[[], Iterable[Process]]) -> list[Process]:
    """A walk that trips over any process of the machine is made again. It must not fail a run that went well."""
    for _ in range(_TRIES):
        with suppress(psutil.Error, *_RACES):
            return list(walk())
        time.sleep(0.01)
    return []


def _lives(process: Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
    except _RACES:
        return True  # The next look tells.
