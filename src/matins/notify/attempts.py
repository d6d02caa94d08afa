"""Calls to the network that go on side by side, each under a deadline.

A socket's timeout starts again with every byte, and a name lookup has none, so only a thread that can be
left behind is sure not to hang its caller.
"""

import queue
import threading
import time
from collections.abc import Callable, Iterator

from matins.errors import Failure


class Attempts[Key]:
    def __init__(self, patience: int) -> None:
        self._seconds = patience / 1000
        self._open: dict[threading.Thread, tuple[Key, float]] = {}
        self._ended: queue.SimpleQueue[tuple[threading.Thread, str | None]] = queue.SimpleQueue()

    def start(self, key: Key, call: Callable[[], None]) -> None:
        thread = threading.Thread(target=self._attempt, args=(call,), daemon=True)
        self._open[thread] = (key, time.monotonic() + self._seconds)
        thread.start()

    def results(self) -> Iterator[tuple[Key, str | None]]:
        """Each key with its error or None, as they end. More may be started meanwhile."""
        while self._open:
            first, (_, deadline) = next(iter(self._open.items()))
            try:
                thread, error = self._ended.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                thread, error = first, f"no answer in {self._seconds:g} s"
            if thread in self._open:
                yield self._open.pop(thread)[0], error

    def _attempt(self, call: Callable[[], None]) -> None:
        error = None
        try:
            call()
        except Failure as failure:
            error = str(failure)
        except Exception as other:
            # Its text may quote the URL.
            error = type(other).__name__
        self._ended.put((threading.current_thread(), error))
