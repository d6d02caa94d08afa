"""A process with no threads that forks a worker's runners. Starting Python for each would cost half of a start."""

import gc
import subprocess
import sys
from importlib import import_module

from matins.engine import detach
from matins.store import Store
lazy from matins.engine import runner

_OF_EVERY_RUN = ("psutil", "shutil")


class Forker:
    """It ends with the worker, when its input closes."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.process = self._begin()

    def start(self, run_id: str) -> bool:
        """False if it has died, and then the next run has a new one."""
        assert self.process.stdin
        try:
            self.process.stdin.write(f"{run_id}\n".encode())
        except BrokenPipeError:
            self.process.communicate()
            self.process = self._begin()
            return False
        return True

    def _begin(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self.folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the worker.
        )


def _serve(folder: str) -> None:
    runner.preload()
    for name in _OF_EVERY_RUN:
        import_module(name)
    gc.freeze()  # A collection in a runner would copy every page that it shares.
    store = Store(folder, may_fork=True)
    for line in sys.stdin:
        detach.start(store, "runner", line.strip())


if __name__ == "__main__":
    _serve(sys.argv[1])
