"""Following a run of this machine until it ends."""

import os
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

from matins import clock
from matins.engine import idle
from matins.execute.view import LONGEST_LINE
from matins.model.run import OPEN, Run
from matins.store import Store, runs
lazy from matins.engine import admit, recover
lazy from matins.execute import live
lazy from matins.store import items

_SESSION_PATIENCE = 2
"""Seconds for which a run that waits for its session is waited for."""


def wait(store: Store, run: Run, patience: float) -> Run:
    """The run once it has ended, or as it stands after that many seconds."""
    began = time.monotonic()
    while run.status in OPEN and time.monotonic() - began < patience:
        time.sleep(clock.poll_gap(began))
        run = current(store, run)
    return run


def until_begun(store: Store, run: Run) -> Run | None:
    """The run once a runner has it or it has ended. None if it goes on waiting.

    No timer may be there, so this sees to it that the run starts.
    """
    began = looked = time.monotonic()
    while run.status == "waiting" or (run.status == "running" and run.pid is None):
        item = items.of_run(store, run.id) if run.status == "waiting" else None
        if item and item.wait not in ("due", "overlap", "turn", "place") and item.not_before > clock.now():
            if item.wait != "session" or time.monotonic() - began > _SESSION_PATIENCE:
                return None
        time.sleep(clock.poll_gap(began))
        if time.monotonic() > looked + 1:
            with store.write():
                admit.all_due(store, clock.now())
            looked = time.monotonic()
        run = current(store, run)
    return run


def lines(store: Store, run: Run, follow: bool, on_wait: Callable[[], object]) -> Iterator[bytes]:
    """Whole lines, or pieces of an overlong one. With `follow`, until the run ends."""
    file: BinaryIO | None = None
    began, part = time.monotonic(), b""
    try:
        while True:
            going = follow and run.status in OPEN
            if (
                file is None
                and run.transcript
                and os.path.exists(path := os.path.join(store.home, run.transcript))
            ):
                file = open(path, "rb")
            while file and (piece := file.readline(LONGEST_LINE - len(part))):
                part += piece
                if part.endswith(b"\n") or len(part) == LONGEST_LINE:
                    yield part
                    part = b""
            if not going:
                break
            on_wait()
            time.sleep(clock.poll_gap(began))
            run = current(store, run)
        if part and run.status not in OPEN:
            yield part
    finally:
        if file:
            file.close()


def current(store: Store, run: Run) -> Run:
    """An open run as it now stands. Its record may have joined the one before."""
    if idle.abandoned(store):
        recover.recover(store)
    found = runs.get(store, run.id) or runs.last_record(store, run.job_id)
    if found and (found.id == run.id or found.work.item_id == run.work.item_id):
        return found
    return run.skipped("overlap", "its work went to another run of the job")


def live_text(store: Store, run: Run) -> live.Live | None:
    return live.read(store, run)
