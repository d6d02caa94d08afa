"""Starting runners, dispatchers and chores as processes that outlive their starter."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
lazy import signal
lazy import subprocess
lazy from importlib import import_module

from matins import home
from matins.store import Store
lazy from matins.timers import job_object
lazy from matins.timers.entry import lasting

_ROLES = {
    "runner": "matins.engine.runner",
    "dispatcher": "matins.engine.loop",
    "chores": "matins.engine.chores",
}
_LONGEST_LOG = 1_000_000
# Each fork of a fork runs deeper in the same stack, and with the code that the first one loaded.
_MOST_GENERATIONS = 20
_generation = 0
_standing_by: list[int] = []
_keeping: list[list[str]] = []
runner_starter: Callable[[str], bool] | None = None
"""A process with threads may have another fork its runners. It returns False if that could not."""


def installed_at() -> float | None:
    """Of a file that every version has. None while an installer has it away."""
    mark = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py")
    return os.stat(mark).st_ctime if os.path.exists(mark) else None


LOADED_INSTALL = installed_at()


def log(store: Store) -> str:
    """Where a detached process says what it could not record."""
    return os.path.join(store.home, "errors.log")


def start(store: Store, role: str, *args: str) -> None:
    """A failure here loses nothing: the work is in the store, and the next dispatcher sees it undone."""
    try:
        if role == "runner" and _keeping:
            _keeping.pop().append(args[0])
        elif role == "runner" and runner_starter and runner_starter(args[0]):
            return
        elif role == "runner" and _standing_by:
            with open(_standing_by.pop(), "w") as pipe:
                pipe.write(args[0])
        elif sys.platform == "linux" and _can_fork(store):
            _fork(store, role, args)
        else:
            _spawn(store, role, args)
    except OSError as error:
        print(f"matins: cannot start a {role}: {error}", file=sys.stderr)


def stand_by(store: Store) -> None:
    """Have the next runner load its modules on another core, while this process finds out which run it is for."""
    if sys.platform == "linux" and _can_fork(store) and os.path.exists(store.path):
        heard, told = os.pipe()
        with suppress(OSError):
            _fork(store, "runner", (), heard)
            _standing_by.append(told)
        os.close(heard)


@contextmanager
def keeping_first_run(kept: list[str] | None) -> Iterator[None]:
    """The first run that starts meanwhile gets no runner: its id is put in `kept`, for the caller to see to."""
    if kept is not None:
        _keeping.append(kept)
    try:
        yield
    finally:
        _keeping.clear()


def has_one_thread() -> bool:
    threading = sys.modules.get("threading")
    return threading is None or threading.active_count() == 1


def _can_fork(store: Store) -> bool:
    """Not after an upgrade, since a fork would load new modules beside its old ones."""
    return (
        store.may_fork
        and has_one_thread()
        and _generation < _MOST_GENERATIONS
        and installed_at() == LOADED_INSTALL
    )


def become(folder: str, role: str, args: tuple[str, ...] | list[str]) -> None:
    """Be that process, to its end."""
    if sys.platform != "win32":
        # nohup, and sh in what it starts with &, ignore these, and every run would inherit that.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
    os.chdir(folder)
    store = Store(folder, may_fork=True)
    import_module(_ROLES[role]).main(store, *args)
    store.close()


def _open_log(store: Store) -> int:
    too_long = os.path.exists(log(store)) and os.path.getsize(log(store)) > _LONGEST_LOG
    return home.private(log(store), os.O_WRONLY | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if too_long else 0))


def _spawn(store: Store, role: str, args: tuple[str, ...]) -> None:
    command = [lasting(sys.executable), "-P", "-m", "matins", "--detached", store.home, role, *args]
    with open(_open_log(store), "wb") as errors:
        quiet = subprocess.DEVNULL
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
            try:
                leave = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
                subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=errors, creationflags=leave)
            except PermissionError:  # Task Scheduler's job object may forbid leaving it.
                subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=errors, creationflags=flags)
                if job_object.ends_its_processes():
                    said = f"matins: Windows will end this {role} when the program that started matins closes"
                    errors.write(f"{said}\n".encode())
                    print(said, file=sys.stderr)
        else:
            # The shell leaves at once, so the process is in nobody's tree and is nobody's to reap.
            orphaning = ["/bin/sh", "-c", '"$@" &', "sh", *command]
            subprocess.run(orphaning, stdin=quiet, stdout=quiet, stderr=errors, start_new_session=True)


if sys.platform == "linux":

    def _fork(store: Store, role: str, args: tuple[str, ...], told_by: int | None = None) -> None:
        """Saves starting Python again, which would take most of the 100 ms that a run may be late."""
        global _generation
        store.close()  # SQLite's locks do not survive a fork.
        sys.stdout.flush()
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            os.setsid()
            if os.fork() == 0:
                _generation += 1
                nothing = os.open(os.devnull, os.O_RDWR)
                for source, target in ((told_by or nothing, 0), (nothing, 1), (nothing, 2)):
                    os.dup2(source, target)
                with suppress(OSError):  # A disk with no room for the log may still hold the record.
                    os.dup2(_open_log(store), 2)
                for name in os.listdir("/proc/self/fd"):
                    os.closerange(max(int(name), 3), int(name) + 1)
                _standing_by.clear()
                _keeping.clear()
                if told_by:
                    runner = import_module(_ROLES[role])
                    runner.preload(runner.STARTING)
                    args = tuple(os.read(0, 100).decode().split())
                if args or not told_by:
                    become(store.home, role, args)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            sys.stderr.flush()
        finally:
            os._exit(0)
