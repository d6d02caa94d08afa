"""The holds that the queues keep, for `matins holds`."""

from collections.abc import Callable

from temporalio.client import Client

from matins.errors import Failure
from matins.fleet import calls, server, wire
from matins.model.holds import Hold
from matins.store import Store


def standing(store: Store, now: int, warn: Callable[[str], None]) -> list[Hold]:
    try:
        by_queue = server.call(store, calls.holds)
    except Failure as error:
        warn(f"{error}; the holds of its queues are not shown")
        return []
    return [hold for holds in by_queue.values() for hold in holds if hold.stands(now)]


def clear(store: Store, account: str | None, *, needed: bool) -> list[str]:
    """Lift one hold, or those of one account, or all, on every queue, and return their names."""

    async def lift(client: Client) -> list[str]:
        lifted = []
        for queue, holds in (await calls.holds(client)).items():
            for held in (hold.account for hold in holds if account in (None, hold.account, hold.owner)):
                await client.get_workflow_handle(wire.queue_id(queue)).signal("clear", held)
                await calls.wake_held(client, queue, held)
                lifted.append(held)
        return lifted

    try:
        return server.call(store, lift)
    except Failure:
        if needed:
            raise
        return []
