"""A worker's activities: taking a run, seeing it through, and telling its queue how it ended."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Concatenate, NamedTuple

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError

from matins import clock
from matins.accounts import ledger
from matins.engine import obstacles
from matins.fleet import calls, ledger_flow, server, wire, worker_store
from matins.fleet.limits import Limits
from matins.fleet.wire import Json
from matins.model.admission import Spending
from matins.model.run import Run
from matins.store import Store, accounts, fleet, runs

_ONE_TRY = 20
_STILL_OURS_EVERY = 20
_GIVEN_UP = "its queue had given it up, while this worker was cut off"


class Post(NamedTuple):
    """Who a worker is, and what it takes."""

    worker: str
    queue: str
    home: str
    """Its owner's state folder."""
    limits: Limits
    places: int


class Activities:
    def __init__(self, client: Client, post: Post, lifeline: str, tell: Callable[[Run], None]) -> None:
        self.client, self.post, self.lifeline, self.tell = client, post, lifeline, tell
        self.closing = False
        self.tasks: dict[str, asyncio.Task[None]] = {}
        """By ticket, from before the claim until the queue has heard the end."""
        self.stops: dict[str, str] = {}
        self.last_told: deque[str] = deque(maxlen=2 * post.places)
        """The jobs whose runs ended last."""
        self._trees: dict[str, tuple[str, str]] = {}
        """By ticket: a git working tree that its run may write in, and its job."""
        self._given_up: set[str] = set()
        self._store = Store(worker_store.folder(post.home, post.queue))
        self._thread = ThreadPoolExecutor(1)

    async def stored[**P, T](
        self, work: Callable[Concatenate[Store, P], T], *args: P.args, **named: P.kwargs
    ) -> T:
        """The store has a thread to itself, since a wait for its lock must not stop the heartbeats."""
        return await asyncio.wrap_future(self._thread.submit(work, self._store, *args, **named))

    async def resume(self) -> None:
        """See through the runs whose end the queue has not heard: those of an earlier life, or after a fault."""
        for ticket, run_id in (await self.stored(fleet.owed)).items():
            if ticket not in self.tasks:
                self._begin(ticket, self._see_through(ticket, run_id))

    @activity.defn
    async def offer(self, offer: Json) -> bool:
        """It lasts as long as the run, and so holds one of the worker's places."""
        if self.closing:
            return False
        await _beating(self.tasks.get(offer["ticket"]) or self._begin(offer["ticket"], self._take(offer)))
        return True

    @activity.defn
    async def attend(self, given: Json) -> bool:
        """Returns once the queue has been told all that this worker knows of a ticket."""
        await self.resume()
        await self.stop(given)
        if task := self.tasks.get(given["ticket"]):
            await _beating(task)
        return True

    @activity.defn
    async def stop(self, given: Json) -> None:
        if given["stop"] and given["ticket"] in self.tasks:
            self.stops[given["ticket"]] = given["stop"]

    @activity.defn
    async def keep(self, given: Json) -> str | None:
        """Returns this worker's name if it has told of a lost run, and so must hear if that is put right."""
        await self.stored(worker_store.follow_owner, self.post.home)
        told = await self.stored(worker_store.keep, given["definition"], given["records"])
        return self.post.worker if told else None

    def _begin(self, ticket: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self.tasks[ticket] = task = asyncio.create_task(work)
        task.add_done_callback(lambda _: (self.tasks.pop(ticket), self.stops.pop(ticket, None)))
        task.add_done_callback(lambda _: self._trees.pop(ticket, None))
        return task

    async def _take(self, offer: Json) -> None:
        ticket, definition = offer["ticket"], offer["definition"]
        await self.stored(worker_store.follow_owner, self.post.home)
        guest = await self.stored(worker_store.receive, definition, self.post.limits)
        claim = {
            "kind": "claim",
            "ticket": ticket,
            "worker": self.post.worker,
            "revision": definition["revision"],
        }
        # A tree is taken before the claim, since another offer may come before this run is stored.
        tree = None if guest.refusal else await self.stored(obstacles.tree, guest.job)
        user = tree and (await self.stored(obstacles.tree_user, tree) or self._tree_user(tree))
        self._trees |= {ticket: (tree, guest.job.id)} if tree and not user else {}
        claim |= await self._spending(guest, offer) | {"tree_user": user}
        job = self.client.get_workflow_handle(wire.job_id(guest.job.id))
        answer = await _until_heard(lambda: job.execute_update("request", claim))
        if answer and answer["run"]:
            await self.stored(worker_store.begin, guest, ticket, answer["run"], self.lifeline)
            await self._see_through(ticket, answer["run"]["id"])

    def _tree_user(self, tree: str) -> str | None:
        return next((job for path, job in self._trees.values() if path == tree), None)

    async def _spending(self, guest: worker_store.Guest, offer: Json) -> Json:
        found = Spending()
        if not guest.refusal and guest.job.spec.agent != "shell":
            queue = self.client.get_workflow_handle(wire.queue_id(self.post.queue))
            books = await _until_heard(lambda: queue.query("read")) or ledger_flow.EMPTY
            now = clock.now()
            found = await self.stored(worker_store.spending, guest.job, offer["spend"], books, now)
            if (
                (hold := found.hold)
                and now >= hold.probe_at
                and not found.reserved
                and not await self._enter({"probe": hold.account})
            ):
                found = found._replace(hold=hold._replace(probe_at=now + clock.HOUR))
        cap = found.budget and [found.budget, found.budget_in_words]
        return {"hold": found.hold, "fallback": found.fallback, "cap": cap, "reserved": found.reserved}

    async def _see_through(self, ticket: str, run_id: str) -> None:
        began = checked = time.monotonic()
        while not (run := await self.stored(worker_store.outcome, run_id, self.stops.get(ticket))):
            await asyncio.sleep(min(0.25, 0.02 + (time.monotonic() - began) / 20))
            if time.monotonic() - checked > _STILL_OURS_EVERY:
                await self._stop_if_given_up(ticket, run_id)
                checked = time.monotonic()
        if run.reason == "killed" and ticket in self._given_up:
            run = run.failed("interrupted", _GIVEN_UP)
        if run.account:
            brief = wire.pack(run._replace(final_text=None))
            entry = {"run": brief, "day": ledger.day(run.finished_at or clock.now())}
            if await self._enter(entry | {"readings": await self.stored(accounts.readings, clock.now())}):
                await _until_heard(lambda: calls.wake_held(self.client, self.post.queue, brief["account"]))
        job = self.client.get_workflow_handle(wire.job_id(run.job_id))
        ended = {"kind": "ended", "ticket": ticket, "run": wire.pack(run)}
        ended |= await self.stored(worker_store.findings, run)
        # A job that moves to another queue has no workflow for a moment.
        await _until_heard(lambda: job.signal("tell", ended), tries_if_gone=10)
        await self.stored(worker_store.settle, ticket, run)
        self.last_told.append(run.job_id)
        if not (run.start.looks and run.status == "ok"):
            self.tell(run)

    async def _stop_if_given_up(self, ticket: str, run_id: str) -> None:
        """The job's next run may be going elsewhere."""
        run = await self.stored(runs.get, run_id)
        with suppress(*server.TROUBLE):
            async with asyncio.timeout(server.TIME_TO_REACH):
                found = run and await calls.describe(self.client, run.job_id)
            if found and ticket in found.progress.lost:
                self.stops[ticket] = _GIVEN_UP
                self._given_up.add(ticket)

    async def _enter(self, entry: Json) -> bool | None:
        return await _until_heard(lambda: ledger_flow.enter(self.client, self.post.queue, entry))


async def _until_heard[T](send: Callable[[], Awaitable[T]], tries_if_gone: int = 1) -> T | None:
    """Through any outage. None if the workflow is gone."""
    while True:
        try:
            async with asyncio.timeout(_ONE_TRY):
                return await send()
        except server.TROUBLE as error:
            tries_if_gone -= isinstance(error, RPCError) and server.is_missing(error)
            if not tries_if_gone:
                return None
            await asyncio.sleep(1)


async def _beating(task: asyncio.Task[None]) -> None:
    """The server cancels an activity that it has lost sight of. The run goes on, and keeps its place."""
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task], timeout=1)
            activity.heartbeat()
    task.result()
