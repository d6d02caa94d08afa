"""The workflow that keeps a queue's holds, quota readings and spending, for all its workers.

The books and entries of format 1 have no "turns" and no "readings".
"""

from temporalio import workflow
from temporalio.client import Client, WithStartWorkflowOperation
from temporalio.common import WorkflowIDConflictPolicy

from matins.accounts import ledger
from matins.clock import HOUR, MINUTE
from matins.fleet import wire
from matins.fleet.wire import Json
from matins.model.budgets import ALL_JOBS
from matins.model.holds import Hold
from matins.model.quota import Reading
from matins.store import Store, accounts, fleet

EMPTY: Json = {"holds": [], "spend": [], "heard": []}
_LONG_HISTORY = 400
_MOST_HEARD = 500
_DAYS = 33
_MOST_HEAD_START = 30 * MINUTE


@workflow.defn(name=wire.LEDGER, sandboxed=False)
class LedgerFlow:
    @workflow.init
    def __init__(self, books: Json) -> None:
        self.books = books

    @workflow.run
    async def run(self, books: Json) -> None:
        await workflow.wait_condition(lambda: workflow.info().get_current_history_length() > _LONG_HISTORY)
        workflow.continue_as_new(self.books, memo=self._memo())

    @workflow.query
    def read(self) -> Json:
        return self.books | {"heard": []}

    @workflow.signal
    def clear(self, account: str) -> None:
        self._enter({"clear": account})

    @workflow.update
    def enter(self, entry: Json) -> bool:
        return self._enter(entry)

    def _enter(self, entry: Json) -> bool:
        before = self.books["holds"]
        self.books, answer = entered(self.books, entry, workflow.time_ns() // 1_000_000)
        if self.books["holds"] or before:
            workflow.upsert_memo(self._memo())
        return answer

    def _memo(self) -> Json:
        return {"holds": self.books["holds"]}


def entered(books: Json, entry: Json, now: int) -> tuple[Json, bool]:
    """The books after an entry, and whether it lifted a hold or won the right to try a held account."""
    store, heard = fleet.Scratch(), books["heard"]
    for fields in books["holds"]:
        accounts.put_hold(store, Hold._make(fields))
    for name, job_ids in books.get("turns", {}).items():
        for job_id in job_ids:
            accounts.add_turn(store, name, job_id)
    take_readings(store, books, now)
    take_readings(store, entry, now)
    fleet.raise_spend(store, ALL_JOBS, books["spend"])
    held, won = accounts.holds(store), False
    if "clear" in entry:
        accounts.remove_hold(store, entry["clear"])
    elif "probe" in entry:
        if (hold := held.get(entry["probe"])) and now >= hold.probe_at:
            accounts.put_hold(store, hold._replace(probe_at=now + HOUR))
            won = True
    elif (run := wire.unpack(entry["run"], 0)).id not in heard:
        heard = [*heard, run.id][-_MOST_HEARD:]
        ledger.learn(store, run, now)
        if run.tokens or run.cost:
            accounts.add_spend(store, run.job_id, entry["day"], run.tokens or 0, run.cost)
    holds = accounts.holds(store)
    books = {
        "holds": list(map(list, holds.values())),
        "turns": {name: accounts.turns(store, name)[-_MOST_HEARD:] for name in holds},
        "readings": list(map(list, accounts.readings(store, now))),
        "spend": accounts.by_day(store, ALL_JOBS, "")[-_DAYS:],
        "heard": heard,
    }
    store.close()
    return books, won or len(holds) < len(held)


def take_readings(store: Store, books: Json, now: int) -> None:
    for fields in books.get("readings", ()):
        accounts.put_reading(store, Reading._make(fields), now)


def holds_for(books: Json, job_id: str, now: int) -> dict[str, Hold]:
    """The standing holds as one job meets them.

    The ledger cannot see who waits. So a job may probe later by as much as it has tried more recently.
    """
    found = {}
    for hold in map(Hold._make, books["holds"]):
        turns = books.get("turns", {}).get(hold.account, [])
        behind = (
            (turns.index(job_id) + 1) * min(MINUTE, _MOST_HEAD_START // len(turns)) if job_id in turns else 0
        )
        if hold.stands(now):
            found[hold.account] = hold._replace(probe_at=hold.probe_at + behind)
    return found


async def enter(client: Client, queue: str, entry: Json) -> bool:
    start = WithStartWorkflowOperation(
        LedgerFlow.run,
        EMPTY,
        id=wire.queue_id(queue),
        task_queue=wire.queue_id(queue),
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
    )
    return await client.execute_update_with_start_workflow(
        LedgerFlow.enter, entry, start_workflow_operation=start
    )
