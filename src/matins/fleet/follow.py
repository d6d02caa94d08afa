"""Following a run of a queue's job, and reading its transcript from its worker."""

import base64
import json
import time
from collections.abc import Callable, Iterator

from temporalio.client import Client

from matins.errors import Failure
from matins.execute.live import Live
from matins.execute.transcript import OURS
from matins.execute.view import LONGEST_LINE
from matins.fleet import calls, pull, server
from matins.model.run import OPEN, Run
from matins.store import Store, runs

OUTAGE = 60
"""Seconds for which a command that follows a run waits for the server to come back."""


def wait(store: Store, run: Run, patience: float) -> Run:
    """The run once it has ended, or as it stands after that many seconds."""
    began = time.monotonic()
    while run.status in OPEN and (waited := time.monotonic() - began) < patience:
        time.sleep(min(1, 0.05 + waited / 20))
        run = _again(store, run)
    return run


def until_begun(store: Store, run: Run) -> Run:
    """A worker will take it, and following it waits for that."""
    return run


def live_text(store: Store, run: Run) -> Live | None:
    if not (worker := run.remote.worker):
        return None
    try:
        found = json.loads(
            server.call(store, lambda client: calls.ask(client, worker, "live", run.id)) or "null"
        )
    except server.Unreachable:
        return None
    return Live(*found) if found else None


def lines(store: Store, run: Run, follow: bool, on_wait: Callable[[], object]) -> Iterator[bytes]:
    """As `engine.follow.lines`, a page at a time from the run's worker."""
    began, offset, part = time.monotonic(), 0, b""
    while True:
        going = follow and run.status in OPEN
        while data := _page(store, run, offset, going):
            offset += len(data)
            *whole, part = (part + data).split(b"\n")
            yield from (line + b"\n" for line in whole)
            if len(part) >= LONGEST_LINE:
                yield part
                part = b""
        if not going:
            break
        on_wait()
        time.sleep(min(1, 0.05 + (time.monotonic() - began) / 20))
        run = _again(store, run)
    if part and data is not None and run.status not in OPEN:
        yield part
    if data is None:
        what = "the rest of the transcript" if offset else "the transcript"
        text = f"{what} is on the worker {run.remote.worker}, which does not answer"
        yield json.dumps({"type": OURS + "notice", "text": text}).encode() + b"\n"


def _page(store: Store, run: Run, offset: int, going: bool) -> bytes | None:
    """None if the worker does not answer."""
    worker = run.remote.worker
    if not worker or run.status == "skipped":
        return b""

    async def ask(client: Client) -> str | None:
        if not offset and worker not in (about["worker"] for about in await calls.workers(client)):
            return None
        page: str | None = await calls.ask(client, worker, "page", run.id, offset)
        return page

    try:
        page = server.call(store, ask)
    except server.Unreachable:
        if going:
            return None
        raise
    return None if page is None else base64.b64decode(page)


def _again(store: Store, run: Run) -> Run:
    gives_up = time.monotonic() + OUTAGE
    while True:
        try:
            pull.progress_only(store, run.job_id)
            return as_it_stands(store, run)
        except server.Unreachable as error:
            if time.monotonic() > gives_up:
                raise Failure(f"{error}; the run {run.id} goes on") from None
            time.sleep(1)


def as_it_stands(store: Store, run: Run) -> Run:
    if found := runs.get(store, run.id):
        return found
    pull.one(store, run.job_id, history=True, needed=True)
    last = runs.get(store, run.id) or runs.last_record(store, run.job_id)
    # A skip may have joined the record of the one before.
    if last and (last.id == run.id or last.work.item_id == run.work.item_id):
        return last
    return run.skipped("overlap", "its work went to another run of the job")
