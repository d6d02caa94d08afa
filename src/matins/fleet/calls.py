"""The questions that are put to the server. But for those to a worker, they need none to be alive."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from datetime import timedelta
from typing import Any, NamedTuple

from temporalio.client import (
    Client,
    WorkflowExecution,
    WorkflowExecutionAsyncIterator,
    WorkflowExecutionStatus,
)
from temporalio.service import RPCError

from matins import clock
from matins.fleet import server, wire
from matins.fleet.wire import Json, Progress
from matins.model.holds import Hold, owner

_TIME_FOR_A_WORKER = 3.5
_AT_ONCE = 16


class Seen(NamedTuple):
    """One generation of a job's workflow."""

    progress: Progress
    records: list[Json]
    generation: str
    closed_at: int | None


async def describe(client: Client, name: str, *, closed_too: bool = False) -> Seen | None:
    try:
        found = await client.get_workflow_handle(wire.job_id(name)).describe()
    except RPCError as error:
        if server.is_missing(error):
            return None
        raise
    if found.status == WorkflowExecutionStatus.CONTINUED_AS_NEW:
        return await describe(client, name, closed_too=closed_too)
    return await _seen(found) if closed_too or found.status == WorkflowExecutionStatus.RUNNING else None


async def told(client: Client, seen: Seen) -> tuple[Json, list[Json]]:
    """The definition with which a generation started, and the events that it has been sent."""
    job = client.get_workflow_handle(wire.job_id(seen.progress.name), run_id=seen.generation)
    found = []
    async for event in job.fetch_history_events():
        found += await client.data_converter.decode(
            event.workflow_execution_started_event_attributes.input.payloads
        )
        found += await client.data_converter.decode(
            event.workflow_execution_signaled_event_attributes.input.payloads
        )
    return found[0]["definition"], [*found[0].get("events", ()), *found[1:]]


async def definition(client: Client, seen: Seen) -> Json:
    """The newest, though no worker may have taken it up yet."""
    return wire.newest(*await told(client, seen))


async def open_jobs(client: Client) -> list[Seen]:
    return [await _seen(each) async for each in _list(client, wire.JOB, "ExecutionStatus = 'Running'")]


async def closed_since(client: Client, since: int, name: str | None) -> list[Seen]:
    where = f"ExecutionStatus != 'Running' AND CloseTime > '{clock.iso(since)}'"
    where += f" AND WorkflowId = '{wire.job_id(name)}'" if name else ""
    return [await _seen(each) async for each in _list(client, wire.JOB, where)]


async def workers(client: Client) -> list[Json]:
    """Those that have started and not left. Some may have died."""
    found = [
        await each.memo_value("about")
        async for each in _list(client, wire.WORKER, "ExecutionStatus = 'Running'")
    ]
    return list({about["worker"]: about for about in found}.values())


async def holds(client: Client) -> dict[str, list[Hold]]:
    """By queue."""

    async def of(listed: WorkflowExecution) -> tuple[str, list[Hold]]:
        # A list's memo may lag behind.
        found = await client.get_workflow_handle(listed.id).describe()
        return listed.id.removeprefix(wire.queue_id("")), list(
            map(Hold._make, await found.memo_value("holds", []))
        )

    return dict(
        await each_of([each async for each in _list(client, wire.LEDGER, "ExecutionStatus = 'Running'")], of)
    )


async def ask(client: Client, worker: str, query: str, *args: object) -> Any:
    """None if the worker does not answer."""
    own = client.get_workflow_handle(wire.worker_id(worker))
    try:
        async with asyncio.timeout(_TIME_FOR_A_WORKER):
            return await own.query(query, args=args, rpc_timeout=timedelta(seconds=_TIME_FOR_A_WORKER))
    except server.TROUBLE:
        return None


async def wake_held(client: Client, queue: str, account: str) -> None:
    """Have the runs that wait on an account's holds looked at again."""

    def waited_on(progress: Progress) -> set[str]:
        names = {item.held_by for item in wire.items_of(progress, 0) if item.held_by}
        return {name for name in names if progress.queue == queue and owner(name) == owner(account)}

    async def wake(seen: Seen) -> None:
        job = client.get_workflow_handle(wire.job_id(seen.progress.name))
        for name in waited_on(seen.progress):
            await job.signal("tell", {"kind": "wake", "account": name})

    await each_of([seen for seen in await open_jobs(client) if waited_on(seen.progress)], wake)


async def is_abandoned(client: Client, seen: Seen, before: int) -> bool:
    """A job's run has lost its worker, and since `before` no other has been there to record that."""
    found = (await client.get_workflow_handle(wire.job_id(seen.progress.name)).describe()).raw_description
    if (
        not found.HasField("pending_workflow_task")
        or found.pending_workflow_task.scheduled_time.ToMilliseconds() > before
    ):
        return False
    _, events = await told(client, seen)
    has_ended = any(event.get("ticket") == seen.progress.ticket for event in events)
    return not has_ended and await ask(client, seen.progress.worker or "", "running") is None


async def caught_up(client: Client, name: str) -> None:
    """Returns once the job's workflow has dealt with all that it was told."""
    job = client.get_workflow_handle(wire.job_id(name))
    while (await job.describe()).raw_description.HasField("pending_workflow_task"):
        await asyncio.sleep(0.05)


async def each_of[A, T](items: Iterable[A], work: Callable[[A], Awaitable[T]]) -> list[T]:
    places = asyncio.Semaphore(_AT_ONCE)

    async def one(item: A) -> T:
        async with places:
            return await work(item)

    return await asyncio.gather(*map(one, items))


def _list(client: Client, kind: str, where: str) -> WorkflowExecutionAsyncIterator:
    # A page must fit in one message, and a memo may hold two long answers.
    return client.list_workflows(f"WorkflowType = '{kind}' AND {where}", page_size=200)


async def _seen(found: WorkflowExecution) -> Seen:
    memo = await found.memo()
    progress = wire.progress_of(memo["progress"])
    closed_at = int(found.close_time.timestamp() * 1000) if found.close_time else None
    return Seen(progress, [*memo.get("records", ()), *progress.recent], found.run_id, closed_at)
