"""What someone asks of a queue's job. Its workflow's step then calls `engine.requests`."""

import asyncio
from collections.abc import Callable

from temporalio.client import Client

from matins.errors import BadInput, Failure, quote
from matins.fleet import cache, calls, follow, results, server, wire
from matins.fleet.wire import Json
from matins.model.intake import FirstFinds
from matins.model.item import Item
from matins.model.job import Job
from matins.model.run import Run
from matins.store import Store


def start(store: Store, job: Job, item: Item, permit: Callable[[Job], None], now: int) -> Run:
    """Returns with the run waiting for a worker's free place, or skipped."""
    permit(job)
    answer = _request(store, job, {"kind": "ask", "id": item.run_id, "item": wire.pack_item(item)})
    run = cache.as_copy(answer, job)
    # An input behind others is in no copy of the log yet, and a repeat never is.
    return run if item.kind == "input" else follow.as_it_stands(store, run)


def retry(store: Store, job: Job, run_id: str | None, now: int, detached: bool = False) -> Run:
    return follow.as_it_stands(
        store, cache.as_copy(_request(store, job, {"kind": "retry", "id": run_id, "detached": detached}), job)
    )


def kill(store: Store, job: Job, why: str, now: int) -> list[Run]:
    """Returns the runs that were asked to end."""

    async def ask(client: Client) -> list[Json]:
        seen = await calls.describe(client, job.id)
        owed = (
            [item for item in wire.items_of(seen.progress, job.key) if item.state == "owed"] if seen else []
        )
        if not seen or not (seen.progress.ticket or owed):
            return []
        await client.get_workflow_handle(wire.job_id(job.id)).signal("tell", {"kind": "kill", "why": why})
        first = [item for item in owed if item.asked] or owed[:1]
        return (
            list(seen.progress.open[:1])
            if seen.progress.ticket
            else [wire.pack(item.as_run()) for item in first]
        )

    return [cache.as_copy(each, job) for each in server.call(store, ask)]


def choose_first_finds(store: Store, job: Job, choice: FirstFinds, now: int) -> int:
    return int(_request(store, job, {"kind": "first_finds", "choice": choice})["count"])


def owed(store: Store, job: Job) -> list[Item]:
    seen = server.call(store, lambda client: calls.describe(client, job.id))
    return _owed([seen] if seen else [])


def all_owed(store: Store) -> list[Item]:
    return _owed(server.call(store, calls.open_jobs))


def drop(store: Store, job: Job, key: str | None, now: int) -> list[Item]:
    dropped = _request(store, job, {"kind": "drop", "key": key})["dropped"]
    return [wire.unpack_item(each, job.key) for each in dropped]


def _owed(jobs: list[calls.Seen]) -> list[Item]:
    return [
        item for seen in jobs for item in wire.items_of(seen.progress, 0) if item.state in ("owed", "aside")
    ]


def _request(store: Store, job: Job, request: Json) -> Json:
    queue = job.spec.on or ""

    async def ask(client: Client) -> Json:
        if not await _has_worker(client, queue):
            raise Failure(f"the queue {quote(queue)} has no worker; {cache.start_one(queue)}")
        if not await calls.describe(client, job.id):
            raise Failure(
                f'the Temporal server no longer has {quote(job.id)}; "matins enable {job.id}" sends it'
            )
        flow = client.get_workflow_handle(wire.job_id(job.id))
        async with asyncio.timeout(follow.OUTAGE):
            reply: Json = await flow.execute_update("request", request)
        return reply

    reply = server.call(store, ask)
    progress = wire.progress_of(reply["progress"])
    with store.write():
        cache.take(store, progress, None)
        cache.take_records(store, progress.recent)
        results.file(store, job.id)
    answer: Json = reply["run"]
    if "refusal" in answer:
        raise BadInput(answer["refusal"])
    return answer


async def _has_worker(client: Client, queue: str) -> bool:
    listed = [about["worker"] for about in await calls.workers(client) if about["queue"] == queue]
    asked = [asyncio.create_task(calls.ask(client, worker, "running")) for worker in listed]
    try:
        for answer in asyncio.as_completed(asked):
            if await answer is not None:
                return True
        return False
    finally:
        for task in asked:
            task.cancel()
