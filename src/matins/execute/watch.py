"""A run's time limit, and requests to end it."""

import time
from collections.abc import Callable
from typing import NamedTuple

from matins import locks
from matins.execute.active import Active
from matins.model.run import Reason
lazy from matins.execute.awake import keep_awake

_LONGEST_STEP = 2.0
_LONG_RUN = 5.0


class Stop(NamedTuple):
    reason: Reason
    message: str


class Watch:
    def __init__(self, run_id: str, place: Active, adopts: bool, when_long: Callable[[], None]) -> None:
        self.run_id, self.place = run_id, place
        self.adopts = adopts
        """Orphans come to this process."""
        self.awake = 0.0
        """Seconds since the run began, without those that the machine slept."""
        self.timeout: tuple[float, str] | None = None
        self.stop: Stop | None = None
        self.lifeline: str | None = None
        self.while_waiting: Callable[[], None] = lambda: None
        """Called when a process has been started and given its input, to use the time that it takes."""
        self._read_at = time.monotonic()
        self._when_long: Callable[[], None] | None = when_long
        self._let_sleep: Callable[[], None] | None = None

    def beat(self) -> Stop | None:
        # Some systems' monotonic clocks run on through sleep. Awake, beats are never this far apart.
        now = time.monotonic()
        self.awake += min(now - self._read_at, _LONGEST_STEP)
        self._read_at = now
        if self.stop is None and (why := self.place.stop_request()):
            self.stop = Stop("killed", why)
        if self.stop is None and self.lifeline and not locks.is_held(self.lifeline):
            self.stop = Stop("interrupted", "its worker died before the run ended")
        if self.stop is None and self.timeout and self.awake >= self.timeout[0]:
            self.stop = Stop("timeout", f"it ran for longer than its timeout of {self.timeout[1]}")
        if self.awake > _LONG_RUN and not self.stop:
            self._let_sleep = self._let_sleep or keep_awake()
            once, self._when_long = self._when_long, None
            if once:
                once()
        return self.stop

    def let_sleep(self) -> None:
        """Its holder is a child process too, so this comes before each sweep."""
        release, self._let_sleep = self._let_sleep, None
        if release:
            release()
