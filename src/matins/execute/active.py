"""The files of a run while it goes: its lock, a request to stop, and its scratch folder."""

import os
from collections.abc import Callable
from contextlib import suppress
lazy import shutil

from matins import clock, home, locks
from matins.store import Store


class Active:
    def __init__(self, store: Store, run_id: str) -> None:
        self._path = store.run_lock(run_id)
        self._folder = self._path.removesuffix(".lock")
        self._stop = self._folder + ".stop"
        self._lock = locks.Lock(self._path)
        self._is_held = False

    def take(self) -> bool:
        home.make(os.path.dirname(self._path))
        self._is_held = self._lock.take(wait=False)
        return self._is_held

    def let_go(self) -> None:
        """For one who took the lock of a run that was not theirs to run."""
        self._lock.release()

    def release(self) -> None:
        """Once the run is recorded. The lock goes last, so that nothing of a later holder is removed."""
        if not self._is_held:
            return
        self._is_held = False
        for path in (self._stop, self._folder + ".live"):
            with suppress(OSError):
                os.remove(path)
        # Most have only files, and shutil would add a twentieth to a runner's memory.
        with suppress(OSError):
            for name in os.listdir(self._folder):
                os.remove(os.path.join(self._folder, name))
            os.rmdir(self._folder)
        if os.path.isdir(self._folder):
            shutil.rmtree(self._folder, ignore_errors=True)
        self._lock.remove()

    def scratch(self) -> str:
        return home.make(self._folder)

    def stopper(self, why: str) -> Callable[[], None]:
        return lambda: home.write(self._stop, why)

    def stop_request(self) -> str | None:
        if not os.path.exists(self._stop):
            return None
        with open(self._stop, encoding="utf-8") as file:
            return file.read()

    def note_child(self, pid: int) -> None:
        """So that it can be found if the runner dies. On a full disk, its environment still gives it away."""
        with suppress(OSError), open(os.path.join(self.scratch(), "children"), "a") as file:
            file.write(f"{pid} {clock.now()}\n")

    def children(self) -> dict[int, int]:
        """When each was started."""
        with suppress(OSError, ValueError), open(os.path.join(self._folder, "children")) as file:
            return {int(pid): int(at) for pid, at in map(str.split, file)}
        return {}
