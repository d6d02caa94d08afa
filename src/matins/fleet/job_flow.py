"""The workflow of one job. It waits, routes and keeps order; `step` decides.

A run does not live inside an activity, so an outage that ends the activity leaves the run alone. The workflow
offers a ticket to the queue, the worker that takes it claims the run by an update, and a signal tells the end.
If the offer is lost meanwhile, that worker is asked directly, and the run is given up only if it stays silent.
"""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, TimeoutType
from temporalio.exceptions import TimeoutError as TimedOut

from matins.fleet import step, wire
from matins.fleet.wire import Json

HEARTBEAT = timedelta(seconds=10)
_TIME_TO_ANSWER = timedelta(seconds=15)
# A server that comes back fires the timeouts that passed in its absence, so one silence proves nothing.
_SILENCES = 2
_LINGER = timedelta(days=30)
"""How long a done or deleted job stays, so that every machine learns of its end."""
_SHORT_HISTORY, _LONG_HISTORY = 100, 500


@activity.defn(name="step")
async def take_step(given: Json) -> Json:
    progress = wire.progress_of(given["progress"])
    result = step.step(given["definition"], progress, given["events"], given["request"], given["now"])
    return result._asdict() | {"progress": result.progress._asdict()}


@workflow.defn(name=wire.JOB, sandboxed=False)
class JobFlow:
    @workflow.init
    def __init__(self, start: Json) -> None:
        self.definition: Json = start["definition"]
        self.progress = wire.progress_of(start["progress"])
        self.inbox: list[Json] = start.get("events", [])
        self.records: dict[str, Json] = {}
        self.stepping = asyncio.Lock()
        self.offered: str | None = None
        self.stopped: str | None = None
        self.watching = False
        self.tasks: set[asyncio.Task[None]] = set()
        self.keeping = 0

    @workflow.run
    async def run(self, start: Json) -> None:
        while True:
            wake_at = self.progress.wake_at
            if self.inbox or (wake_at is not None and wake_at <= _now()):
                await self._step(None)
            elif self.stepping.locked():
                await workflow.wait_condition(lambda: not self.stepping.locked())
            elif self._may_renew():
                again = {"definition": self.definition, "progress": self.progress._asdict()}
                workflow.continue_as_new(again, memo={"progress": again["progress"], "records": []})
            elif self._needs_watching():
                self.watching = True
                self._spawn(self._watch())
            elif self._needs_stopping():
                self.stopped = self.progress.ticket
                self._spawn(self._stop())
            elif not await self._sleep():
                return

    @workflow.signal
    def tell(self, event: Json) -> None:
        self.inbox.append(event)

    @workflow.update
    async def request(self, request: Json) -> Json:
        answer = await self._step(request)
        return {"run": answer, "progress": self.progress._asdict()}

    async def _step(self, request: Json | None) -> Json | None:
        async with self.stepping:
            events, self.inbox = self.inbox, []
            given = {
                "definition": self.definition,
                "progress": self.progress._asdict(),
                "events": events,
                "request": request and request | {"offered": request.get("ticket") == self.offered},
                "now": _now(),
            }
            result = await workflow.execute_local_activity(
                take_step,
                given,
                start_to_close_timeout=timedelta(minutes=1),
                retry_policy=RetryPolicy(maximum_interval=timedelta(minutes=1)),
            )
            self.progress = wire.progress_of(result["progress"])
            self.definition = wire.newest(self.definition, events)
            self.records |= {record["id"]: record for record in result["records"]}
            recent = {record["id"] for record in self.progress.recent}
            others = [record for record in self.records.values() if record["id"] not in recent]
            workflow.upsert_memo({"progress": result["progress"], "records": others})
            if result["homeless"]:
                self.keeping += 1
                self._spawn(self._keep(result["homeless"]))
            answer: Json | None = result["answer"]
            return answer

    async def _sleep(self) -> bool:
        """False if the job has been over for long enough to go."""
        wake_at = self.progress.wake_at

        def has_news() -> bool:
            changed = self.progress.wake_at != wake_at or self.progress.is_over != was_over
            pending = self._may_renew() or self._needs_watching() or self._needs_stopping()
            return bool(self.inbox) or changed or pending

        was_over = self.progress.is_over
        length = None if wake_at is None else timedelta(milliseconds=wake_at - _now())
        with suppress(TimeoutError):
            await workflow.wait_condition(has_news, timeout=_LINGER if was_over else length)
        return not was_over or has_news() or not workflow.all_handlers_finished()

    def _may_renew(self) -> bool:
        """History is bounded by starting anew after each record. A run that is going is picked up again."""
        if self.keeping or not workflow.all_handlers_finished():
            return False
        length = workflow.info().get_current_history_length()
        if length > _LONG_HISTORY or workflow.info().is_continue_as_new_suggested():
            return True
        return not self.watching and bool(self.records or length > _SHORT_HISTORY)

    def _needs_watching(self) -> bool:
        return not self.watching and bool(self.progress.ticket or self.progress.ready)

    def _needs_stopping(self) -> bool:
        return bool(self.progress.stop) and self.stopped != self.progress.ticket

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def _watch(self) -> None:
        await (self._attend(self.progress.ticket) if self.progress.ticket else self._offer())
        self.watching = False

    async def _offer(self) -> None:
        self.offered = ticket = workflow.uuid4().hex
        offer = {"ticket": ticket, "definition": self.definition, "spend": self.progress.spend}
        home = self.progress.prefers
        if not (home and await _call("offer", offer, wire.worker_id(home), _TIME_TO_ANSWER) is True):
            if not self.progress.ticket:
                await _call("offer", offer, wire.runs_id(self.progress.queue), None)
        self.offered = None

    async def _attend(self, ticket: str) -> None:
        silences, desk = 0, wire.worker_id(self.progress.worker or "")
        while silences < _SILENCES and self.progress.ticket == ticket:
            answer = await _call(
                "attend", {"ticket": ticket, "stop": self.progress.stop}, desk, _TIME_TO_ANSWER
            )
            if answer is True:
                break
            silences = silences + 1 if answer is None else 0
        # If the worker has told the end, that comes first, and this does nothing.
        self.inbox.append({"kind": "lost", "ticket": ticket})

    async def _stop(self) -> None:
        given = {"ticket": self.progress.ticket, "stop": self.progress.stop}
        with suppress(ActivityError):
            await workflow.execute_activity(
                "stop",
                given,
                task_queue=wire.worker_id(self.progress.worker or ""),
                start_to_close_timeout=HEARTBEAT,
                schedule_to_close_timeout=timedelta(minutes=5),
            )

    async def _keep(self, records: list[Json]) -> None:
        """Temporal forgets a closed workflow after a while, so a worker stores each record."""
        definition = self.definition | {"spec": self.definition["spec"] | {"prompt": ""}}
        corrects = self.progress.keeper and any(each.get("details", {}).get("late") for each in records)
        with suppress(ActivityError):
            keeper = await workflow.execute_activity(
                "keep",
                {"definition": definition, "records": records},
                task_queue=wire.worker_id(self.progress.keeper or "") if corrects else None,
                schedule_to_close_timeout=timedelta(minutes=5) if corrects else None,
                start_to_close_timeout=2 * HEARTBEAT,
                retry_policy=RetryPolicy(maximum_attempts=10),
            )
            if keeper:
                self.inbox.append({"kind": "kept", "worker": keeper})
        self.keeping -= 1


async def _call(name: str, given: Json, task_queue: str, patience: timedelta | None) -> bool | None:
    """What the activity returned; None if no worker took it in time, and False if it broke off."""
    try:
        answer: bool = await workflow.execute_activity(
            name,
            given,
            task_queue=task_queue,
            schedule_to_start_timeout=patience,
            start_to_close_timeout=timedelta(days=365),
            heartbeat_timeout=HEARTBEAT,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
    except ActivityError as error:
        if not isinstance(error.cause, TimedOut):
            await workflow.sleep(5)
        elif error.cause.type == TimeoutType.SCHEDULE_TO_START:
            return None
        return False
    return answer


def _now() -> int:
    return workflow.time_ns() // 1_000_000
