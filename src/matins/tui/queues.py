"""What has to be fetched from the fleet's server, on threads that nothing waits for."""

import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing

from matins import clock
from matins.errors import Failure
from matins.execute.live import Live
from matins.model.holds import Hold
from matins.model.item import Item
from matins.model.run import Run
from matins.service import backend, transcripts
from matins.store import Error, Store

_BETWEEN_PULLS = 3


class Pull:
    """Keeps the stored copy of the queues' jobs and records fresh."""

    def __init__(self, home: str) -> None:
        self.warnings: list[str] = []
        self.holds: list[Hold] = []
        self.owed: list[Item] = []
        self._home, self._next = home, 0.0

    def poke(self, store: Store) -> None:
        if time.monotonic() < self._next:
            return
        if backend.is_set(store):
            self._next = float("inf")
            threading.Thread(target=self._pull, daemon=True).start()
        else:
            self.warnings, self.holds, self.owed = [], [], []

    def _pull(self) -> None:
        with closing(Store(self._home)) as store:
            try:
                if not (warnings := backend.refresh(store, history=True)):
                    self.holds = backend.holds_on_queues(store, clock.now(), warnings.append)
                    self.owed = backend.owed_on_queues(store)
                self.warnings = warnings
            except (Failure, Error, OSError) as error:
                self.warnings = [str(store.explain(error))]
            finally:
                self._next = time.monotonic() + _BETWEEN_PULLS


class Copy:
    """A worker's transcript on its way into a scratch file, for as long as it is wanted."""

    def __init__(self, home: str, run: Run, is_wanted: Callable[[], bool]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="matins-", ignore_cleanup_errors=True)
        self.path = os.path.join(self._folder.name, "transcript")
        self.state: str | None = "fetching its transcript…"
        self.live: Live | None = None
        self._is_wanted = is_wanted
        threading.Thread(target=self._copy, args=(home, run), daemon=True).start()

    def _copy(self, home: str, run: Run) -> None:
        def look_at_live_text() -> None:
            self._go_on()
            self.live = transcripts.live_text(store, run)

        with closing(Store(home)) as store:
            try:
                with open(self.path, "wb", buffering=0) as file:
                    for line in transcripts.lines(store, run, follow=True, on_wait=look_at_live_text):
                        self._go_on()
                        file.write(line)
                self.state = None
            except (Failure, Error, OSError) as error:
                self.state = str(store.explain(error))

    def _go_on(self) -> None:
        if not self._is_wanted():
            raise Failure("its transcript was fetched only in part")
