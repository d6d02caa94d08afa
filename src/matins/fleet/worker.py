"""`matins worker`: from taking its place in a queue to leaving it."""

import asyncio
import logging
import os
import re
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from typing import Any, NamedTuple

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.worker import Worker

from matins import clock, home, locks
from matins.engine import detach, idle, recover, tick
from matins.errors import Failure, quote
from matins.fleet import calls, job_flow, server, wire, worker_store
from matins.fleet.activities import Activities, Post
from matins.fleet.forker import Forker
from matins.fleet.ledger_flow import LedgerFlow
from matins.fleet.limits import Limits
from matins.fleet.worker_flow import WorkerFlow
from matins.model.run import Run
from matins.store import Error, Store, fleet, runs, values
lazy from matins import plain

_LISTED_FOR = timedelta(days=1)
"""How long `status` goes on naming a worker that has died."""
_TIME_TO_LEAVE = 20
"""Seconds, once its runs have ended. What the server has not heard by then is told at the next start."""


class Voice(NamedTuple):
    began: Callable[[Post], None]
    ended: Callable[[Run], None]
    warn: Callable[[str], None]


def work(store: Store, queue: str, limits: Limits, places: int, voice: Voice) -> None:
    """Until TERM or Ctrl-C. A second one does not wait for the runs, which are then interrupted."""
    to, folder = server.address(store), home.make(worker_store.folder(store.home, queue))
    only = locks.Lock(os.path.join(folder, "worker.lock"))
    if not only.take(wait=False):
        raise Failure(
            f"a worker of {quote(queue)} already uses {store.home}; give this one its own MATINS_HOME"
        )
    lives = home.make(folder, "lives")
    for name in os.listdir(lives):
        os.remove(os.path.join(lives, name))
    # A new lock each time, or a quick restart would hide the death from the runs.
    lifeline = os.path.join(lives, os.urandom(4).hex())
    alive = locks.Lock(lifeline)
    alive.take()
    os.environ["MATINS_TIMER"] = "none"
    logging.getLogger("temporalio").addHandler(_Warnings(voice.warn))
    WorkerFlow.folder = folder
    if sys.platform == "linux":
        detach.runner_starter = Forker(folder).start
    asyncio.run(_work(to, Post(_name(folder), queue, store.home, limits, places), lifeline, voice))


class _Warnings(logging.Handler):
    """The SDK logs a failed activity or workflow task with a traceback, and then tries it again."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self.warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            self.warn(str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}")


def _name(folder: str) -> str:
    """It stays with the store, since the transcripts there are asked for by it."""
    with closing(Store(folder)) as store, store.write():
        host = re.sub(r"[^A-Za-z0-9-]", "", socket.gethostname().partition(".")[0])[:40]
        name = values.get(store, "facts", "worker") or f"{host}-{os.urandom(3).hex()}"
        values.put(store, "facts", "worker", name)
    return name


async def _work(to: server.Address, post: Post, lifeline: str, voice: Voice) -> None:
    client = await server.connect(to, post.worker)
    activities, ending = Activities(client, post, lifeline, voice.ended), _told_to_end()
    await activities.stored(worker_store.follow_owner, post.home)
    try:
        await _announce(client, post)
    except server.TROUBLE as error:
        raise server.unreachable(to, error) from None
    workers = _workers(client, activities)
    polling = [asyncio.create_task(worker.run()) for worker in workers]
    voice.began(post)
    minding = asyncio.create_task(_mind(to, activities, voice.warn))
    told = asyncio.create_task(ending.wait())
    for task in (await asyncio.wait([told, minding, *polling], return_when=asyncio.FIRST_COMPLETED))[0]:
        if fault := task.exception():
            voice.warn(f"the worker cannot go on: {server.cause(fault.__cause__ or fault)}")
            os._exit(1)
    activities.closing = True
    no_more = asyncio.create_task(workers[0].shutdown())
    if going := await activities.stored(runs.running):
        voice.warn(f"waiting for {plain.count(len(going), 'run')} to end; a second signal interrupts")
    deadline = time.monotonic() + _TIME_TO_LEAVE
    while (activities.tasks or not no_more.done()) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
        if await activities.stored(runs.running):
            deadline = time.monotonic() + _TIME_TO_LEAVE
    minding.cancel()
    if owed := await activities.stored(fleet.owed):
        voice.warn(f"the server has not heard the end of {len(owed)} of the runs; the next start tells it")
        os._exit(1)
    try:
        async with asyncio.timeout(_TIME_TO_LEAVE / 2):
            await _leave(client, activities, workers[1:])
    except server.TROUBLE:
        os._exit(0)  # The SDK would wait for the server to come back.


def _workers(client: Client, activities: Activities) -> list[Worker]:
    """For runs while it has a place, for the queue's workflows, and for what only this worker can do."""
    post = activities.post
    shared: dict[str, Any] = {
        "max_heartbeat_throttle_interval": job_flow.HEARTBEAT / 4,
        # A workflow that a dead worker had in memory waits this long for another.
        "sticky_queue_schedule_to_start_timeout": timedelta(seconds=2),
        "graceful_shutdown_timeout": timedelta(days=365),
    }
    return [
        Worker(
            client,
            task_queue=wire.runs_id(post.queue),
            activities=[activities.offer],
            max_concurrent_activities=post.places,
            **shared,
        ),
        Worker(
            client,
            task_queue=wire.queue_id(post.queue),
            workflows=[job_flow.JobFlow, LedgerFlow],
            activities=[job_flow.take_step, activities.keep],
            **shared,
        ),
        Worker(
            client,
            task_queue=wire.worker_id(post.worker),
            workflows=[WorkerFlow],
            activities=[activities.offer, activities.attend, activities.stop, activities.keep],
            max_concurrent_activities=100 + 3 * post.places,
            **shared,
        ),
    ]


def _told_to_end() -> asyncio.Event:
    ending, loop = asyncio.Event(), asyncio.get_running_loop()

    def told(number: int, frame: object) -> None:
        if ending.is_set():
            os._exit(128 + number)
        loop.call_soon_threadsafe(ending.set)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, told)
    return ending


async def _announce(client: Client, post: Post) -> None:
    about = {"worker": post.worker, "queue": post.queue, "places": post.places, **post.limits._asdict()}
    await client.start_workflow(
        WorkerFlow.run,
        id=wire.worker_id(post.worker),
        task_queue=wire.worker_id(post.worker),
        id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
        execution_timeout=_LISTED_FOR,
        memo={"about": about},
    )
    for _ in range(50):  # Lists lag a little behind.
        if about["worker"] in (each["worker"] for each in await calls.workers(client)):
            break
        await asyncio.sleep(0.1)


async def _leave(client: Client, activities: Activities, workers: list[Worker]) -> None:
    """If it is the queue's last worker, nobody else would enter the last ends in their jobs' records."""
    await asyncio.gather(*(calls.caught_up(client, name) for name in set(activities.last_told)))
    await client.get_workflow_handle(wire.worker_id(activities.post.worker)).terminate("the worker left")
    await asyncio.gather(*(worker.shutdown() for worker in workers))


async def _mind(to: server.Address, activities: Activities, warn: Callable[[str], None]) -> None:
    """The timer's work for the guests, and saying when the server goes and comes."""
    client, announced, ticked, away = activities.client, time.monotonic(), 0, False
    while os.path.exists(activities.lifeline):
        try:
            now = clock.now()
            whole = abs(now - ticked) >= clock.MINUTE
            await activities.stored(tick.tick if whole else _look_after)
            ticked = now if whole else ticked
            await activities.resume()
            async with asyncio.timeout(3 * server.TIME_TO_REACH):
                await client.service_client.check_health(retry=True)
                if away or time.monotonic() - announced > _LISTED_FOR.total_seconds() / 4:
                    await _announce(client, activities.post)
                    announced = time.monotonic()
            if away:
                warn(f"the Temporal server {to.host} is back")
            away = False
        except server.TROUBLE as error:
            if not away:
                warn(f"{server.unreachable(to, error)}; runs go on, and this worker keeps trying")
            away = True
        except (Error, OSError, Failure) as error:
            warn(str(await activities.stored(Store.explain, error)))
            await asyncio.sleep(10)
        await asyncio.sleep(2)
    raise Failure(f"its state in {activities.post.home} was deleted")


def _look_after(store: Store) -> None:
    recover.recover(store)
    tick.advance(store)
    if idle.has_chores(store, clock.now()):
        detach.start(store, "chores")
