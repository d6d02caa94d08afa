"""The fleet's part of `matins status`."""

import asyncio
from typing import Any, NamedTuple

from temporalio.client import Client

from matins.errors import Failure
from matins.fleet import calls, server
from matins.fleet.wire import Json
from matins.model.holds import Hold
from matins.store import Store, fleet, values
lazy from matins import plain


class Queue(NamedTuple):
    name: str
    jobs: int
    """Enabled."""
    workers: list[Json]
    """`running` is None for one that does not answer."""
    holds: list[Hold]

    @property
    def served(self) -> bool:
        return any(each["running"] is not None for each in self.workers)


class Survey(NamedTuple):
    server: str
    problem: str | None
    queues: list[Queue]

    def as_json(self) -> dict[str, Any]:
        queues = [
            {
                "queue": queue.name,
                "enabledJobs": queue.jobs,
                "served": queue.served,
                "workers": list(map(_worker_json, queue.workers)),
                "holds": [hold.as_json() for hold in queue.holds],
            }
            for queue in self.queues
        ]
        return {"server": self.server, "problem": self.problem, "queues": queues}

    def rows(self) -> list[tuple[str, str]]:
        rows = [("temporal", self.problem or self.server)]
        for queue in self.queues:
            jobs = f"{plain.count(queue.jobs, 'enabled job')}"
            rows.append(("queue", f"{queue.name}: {jobs}" + ("" if queue.served else "; it has no worker")))
            for each in queue.workers:
                load = (
                    "does not answer"
                    if each["running"] is None
                    else f"running {each['running']} of {each['places']}"
                )
                shell = " and shell" if each["allow_shell"] else ""
                takes = f"up to {each['max_access']} access{shell} in {', '.join(each['roots'])}"
                rows.append(("worker", f"{each['worker']}: {load}; {takes}"))
            rows += [("hold", f"on {queue.name}, {hold}") for hold in queue.holds]
        return rows


def take(store: Store, now: int) -> Survey:
    host = values.get(store, "settings", "temporal") or ""
    try:
        workers, holds = server.call(store, _look)
    except Failure as error:
        return Survey(host, str(error), [])
    jobs = fleet.enabled_by_queue(store)
    queues = [
        Queue(
            name,
            jobs.get(name, 0),
            sorted((each for each in workers if each["queue"] == name), key=lambda each: each["worker"]),
            [hold for hold in holds.get(name, ()) if hold.stands(now)],
        )
        for name in sorted({*jobs, *(each["queue"] for each in workers)})
    ]
    return Survey(host, None, queues)


async def _look(client: Client) -> tuple[list[Json], dict[str, list[Hold]]]:
    listed = await calls.workers(client)
    running = await asyncio.gather(*(calls.ask(client, each["worker"], "running") for each in listed))
    return [each | {"running": n} for each, n in zip(listed, running, strict=True)], await calls.holds(client)


def _worker_json(about: Json) -> Json:
    same = {key: about[key] for key in ("worker", "running", "places", "roots")}
    limits = {"maxAccess": about["max_access"], "allowShell": about["allow_shell"]}
    return same | limits | {"answers": about["running"] is not None}
