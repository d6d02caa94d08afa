"""One step of a queue's job: its progress is put in a store in memory, and the engine's rules act on that.

Temporal records the result and never works it out again, so new rules or zone data break no workflow.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from matins.accounts import ledger
from matins.clock import DAY, NEVER, SECOND
from matins.engine import admit, changes, claim, close, intake, planning, requests, transitions
from matins.errors import BadInput
from matins.fleet import wire
from matins.fleet.wire import Json, Progress
from matins.model.admission import Spending
from matins.model.holds import Hold
from matins.model.intake import ON_A_QUEUE, Intake, Limits
from matins.model.item import Item, Streak, new_item
from matins.model.job import Job
from matins.model.quota import Reserved
from matins.model.run import OPEN, Remote, Run, Start
from matins.notify import inbox
from matins.store import accounts, fleet, intakes, items, jobs, runs

_MOST_LOST = 20
_MOST_ENDED = 3
_MOST_OWED = 400_000
"""Bytes of JSON. Temporal refuses a payload over 2 MB."""
_TREE_WAIT = 10 * SECOND


class Result(NamedTuple):
    progress: Progress
    records: list[Json]
    """Those that were made or changed."""
    homeless: list[Json]
    """Those of them that no worker has in its store, and alerts, which only a worker can send."""
    answer: Json | None
    """The run that was asked for, or that a worker may start."""


def step(
    definition: Json, progress: Progress, events: Sequence[Json], request: Json | None, now: int
) -> Result:
    """Events have happened: put, ended, lost, kill, wake, kept. A request is answered: ask, retry, claim and so on."""
    taking = _Step(definition, progress, now)
    try:
        with taking.store.write():
            for event in events:
                getattr(taking, event["kind"])(event)
            taking.claim_slots(now)
            answer = getattr(taking, request["kind"])(request) if request else None
            return taking.result(answer)
    finally:
        taking.store.close()


class _Step:
    def __init__(self, definition: Json, progress: Progress, now: int) -> None:
        self.store, self.now = fleet.Scratch(), now
        self.progress = progress._replace(stamp=max(now, progress.stamp + 1))
        self.defined = _as_local(definition)
        counts = {name: getattr(progress, name) for name in ("state", "next_at", "times_used", "last_run")}
        self.key = jobs.save(self.store, self.defined._replace(**counts)).key
        going = progress.open[:1] if progress.ticket else ()
        runs.add_copies(self.store, (wire.unpack(each, self.key) for each in (*progress.recent, *going)))
        for item in wire.items_of(progress, self.key):
            transitions.claim(self.store, item)
        items.put_streak(self.store, self.key, "", Streak(*progress.streak))
        intakes.put(self.store, self.key, Intake(**progress.intake))
        intakes.remember(self.store, self.key, progress.seen)
        fleet.raise_spend(self.store, progress.name, progress.spend)
        self.before = {run.id: run for run in runs.history(self.store)}
        self.reported: set[str] = set()

    @property
    def job(self) -> Job:
        return jobs.by_key(self.store, self.key)

    def put(self, event: Json) -> None:
        definition = event["definition"]
        if definition["revision"] <= self.progress.revision:
            return
        old, new, at = self.defined, _as_local(definition), min(definition["at"], self.now)
        moved = _times(new) != _times(old)
        if moved or new.paused_until != old.paused_until:
            self.claim_slots(at)
        was = self.job
        job = new._replace(key=self.key, spec_id=was.spec_id, last_run=was.last_run)
        is_same = (new.created_at, new.schedule) == (old.created_at, old.schedule)
        if is_same and old.started in (None, new.started):  # The sender's count may be behind.
            job = job._replace(times_used=was.times_used)
        if not moved:
            job = job._replace(next_at=was.next_at)
        elif job.state == "enabled":
            job = planning.planned(self.store, job, max(at, self.progress.through), self.now)
        job = jobs.save(self.store, job, was)
        changes.follow(self.store, job, was, self.now)
        if job.state == "deleted":
            self.kill({"why": "the job was deleted"})
        self.defined = new
        self.progress = self.progress._replace(
            revision=definition["revision"], created_at=new.created_at, queue=definition["spec"]["on"]
        )

    def kill(self, event: Json) -> None:
        if self.progress.ticket:
            self.progress = self.progress._replace(stop=event["why"])
        else:
            requests.kill(self.store, self.job, event["why"], self.now)

    def wake(self, event: Json) -> None:
        items.look_again(self.store, "hold", account=event["account"])

    def kept(self, event: Json) -> None:
        self.progress = self.progress._replace(keeper=event["worker"])

    def ended(self, event: Json) -> None:
        run = wire.unpack(event["run"], self.key)._replace(next=None)
        if event["ticket"] == self.progress.ticket:
            going, item = self._let_go()
            if "errand" in event["run"]:
                item = item.with_findings(wire.format_1_item(event["run"], self.key))
            elif event.get("item"):
                item = item.with_findings(wire.unpack_item(event["item"], self.key))
            run = run._replace(slot=going.slot, position=going.position)
            run = close.close(self.store, run, run.finished_at or self.now, item, limits=self._limits())
            self.reported |= {run.id} if run.status != "skipped" else set()
        elif event["ticket"] in self.progress.lost:
            self._amend(event["ticket"], run)

    def lost(self, event: Json) -> None:
        if (ticket := event["ticket"]) == self.progress.ticket:
            stop, (run, item) = self.progress.stop, self._let_go()
            why = wire.WORKER_LOST.format(self.progress.worker)
            run = run.failed("killed", stop) if stop else run.failed("interrupted", why)
            close.close(self.store, run, self.now, item)
            self.progress = self.progress._replace(lost=[*self.progress.lost, ticket][-_MOST_LOST:])

    def claim_slots(self, now: int) -> None:
        job = self.job
        if job.state == "enabled" and job.next_at is not None and job.next_at <= now:
            claim.due(self.store, job, now)
            self.progress = self.progress._replace(through=now)

    def ask(self, request: Json) -> Json:
        if not runs.get(self.store, request["id"]):
            item = new_item(self.job, "manual", "manual", self.now)
            item = item._replace(id=request["id"], key=request["id"], run_id=request["id"])
            if "item" in request:
                item = wire.unpack_item(request["item"], self.key)._replace(since=self.now)
            try:
                if len(json.dumps(self.progress.items)) > _MOST_OWED and item.kind == "input":
                    raise BadInput(
                        "the job owes as much as a queue can hold; give the input again once that has run"
                    )
                if requests.is_repeat(self.store, self.job, item, ON_A_QUEUE):
                    return wire.pack(requests.repeated(item, self.now))
            except BadInput as error:
                return {"refusal": str(error)}
            if owed := requests.ask(self.store, self.job, item, self.now):
                admit.check(self.store, self.job, owed, Spending(), None, self.now)
        return wire.pack(requests.as_it_stands(self.store, self.job, request["id"]))

    def retry(self, request: Json) -> Json:
        try:
            return wire.pack(
                requests.owe_again(
                    self.store, self.job, request["id"], self.now, request["detached"]
                ).as_run()
            )
        except BadInput as error:
            return {"refusal": f"{error}; a queue keeps only a job's last two records for this"}

    def first_finds(self, request: Json) -> Json:
        return {"count": intake.choose_first_finds(self.store, self.job, request["choice"], self.now)}

    def drop(self, request: Json) -> Json:
        dropped = requests.drop(self.store, self.job, request["key"], self.now)
        return {"dropped": [wire.pack_item(item._replace(data=())) for item in dropped]}

    def claim(self, request: Json) -> Json | None:
        """Only one ticket is ever given a run, and it is given the same one however often it asks."""
        if request["ticket"] != self.progress.ticket and not self._start(request):
            return None
        run, item = self._going()
        return wire.pack(run) | {"item": wire.pack_item(item)}

    def result(self, answer: Json | None) -> Result:
        ready, store = self._ready(), self.store
        planning.end_if_over(store, self.key, self.now)
        job, owed = self.job, items.in_states(store, "owed")
        closed = [run for run in runs.history(store) if run.status not in OPEN]
        changed = {run.id for run in closed if run != self.before.get(run.id)}
        packed = {run.id: wire.pack(self._stamped(run) if run.id in changed else run) for run in closed}
        later = [job.next_at, *(item.not_before for item in owed if self.now < item.not_before < NEVER)]
        ended = items.in_states(store, "failed", "dropped")[-_MOST_ENDED:]
        kept = items.in_states(store, "owed", "running", "aside") + ended
        listed = items.listed(store, job.id)
        waiting = [item.as_run() for item in owed if item.asked or item in listed]
        at_home = ready and (ready.continuation or ready.workspace or ready.delivers or ready.is_cut)
        progress = self.progress._replace(
            state=job.state,
            next_at=job.next_at,
            times_used=job.times_used,
            last_run=job.last_run,
            wake_at=min((at for at in later if at is not None), default=None),
            open=[wire.pack(run) for run in runs.running(store) + waiting],
            items=[wire.pack_item(item) for item in sorted(kept, key=lambda item: item.position or 0)],
            streak=items.streak(store, self.key, ""),
            intake=intakes.get(store, self.key)._asdict(),
            seen=intakes.seen(store, self.key),
            recent=list(packed.values())[-2:],
            spend=accounts.by_day(store, job.id, ledger.day(self.now - 33 * DAY)),
            ready=ready is not None,
            prefers=self.progress.worker if at_home else None,
        )
        alerts = [
            {"alert": each.topic, "title": each.title, "text": each.text}
            for each in inbox.entries(store)
            if each.kind == "owed"
        ]
        return Result(
            progress,
            [packed[run_id] for run_id in packed if run_id in changed],
            [*(packed[run_id] for run_id in packed if run_id in changed - self.reported), *alerts],
            answer and packed.get(answer.get("id", ""), answer),
        )

    def _start(self, request: Json) -> bool:
        item, job = self._ready(), self.job
        if not (item and request["offered"] and request["revision"] == self.progress.revision):
            return False
        hold = Hold(*request["hold"]) if request["hold"] else None
        spending = Spending(hold, request["fallback"], *request["cap"] or ())
        if reserved := request.get("reserved"):
            spending = spending._replace(reserved=Reserved(*reserved))
        go = admit.check(self.store, job, item, spending, request.get("tree_user"), self.now)
        if go is None:
            # No tick looks again here when the other job's run ends.
            if (waiting := items.get(self.store, item.id)) and (waiting.state, waiting.wait) == (
                "owed",
                "tree",
            ):
                transitions.move(self.store, waiting._replace(not_before=self.now + _TREE_WAIT), "wait")
            return False
        looks = item.is_look(job)
        item = item if looks else admit.admitted(self.store, job, item, go, self.now)
        run = item.as_run()._replace(
            remote=Remote(worker=request["worker"]), start=Start(item.fallback, looks=looks)
        )
        transitions.begin(self.store, item, run, "deliver", self.now)
        self.progress = self.progress._replace(ticket=request["ticket"], worker=request["worker"], stop=None)
        return True

    def _ready(self) -> Item | None:
        """The first item that only a worker's holds, budgets or trees could stop. The rest are dealt with."""
        ready = [
            item
            for item in admit.each_due(self.store, self.now)
            if admit.check(self.store, self.job, item, Spending(), None, self.now)
        ]
        return next((item for item in ready if item.asked), ready[0] if ready else None)

    def _limits(self) -> Limits:
        """While the job owes as much as a queue can hold, a look may find nothing new."""
        is_full = len(json.dumps(self.progress.items)) > _MOST_OWED
        return ON_A_QUEUE._replace(keys=0) if is_full else ON_A_QUEUE

    def _going(self) -> tuple[Run, Item]:
        return runs.running(self.store)[0], items.in_states(self.store, "running")[0]

    def _let_go(self) -> tuple[Run, Item]:
        self.progress = self.progress._replace(ticket=None, stop=None)
        return self._going()

    def _stamped(self, run: Run) -> Run:
        return run._replace(remote=run.remote._replace(stamp=self.progress.stamp))

    def _amend(self, ticket: str, run: Run) -> None:
        """Its record is put right. If its work was done, that is not done again."""
        self.progress = self.progress._replace(lost=[each for each in self.progress.lost if each != ticket])
        given_up = runs.get(self.store, run.id)
        run = run._replace(position=given_up.position if given_up else run.started_at or self.now)
        transitions.amend(self.store, run._replace(remote=run.remote._replace(late=True)))
        if run.tokens:
            accounts.add_spend(self.store, run.job_id, ledger.day(self.now), run.tokens, run.cost)
        item = items.get(self.store, (given_up or run).work.item_id or "")
        # A newer slot may have joined it, and has work of its own.
        if run.status != "ok" or item is None or item.due_at != run.due_at:
            return
        if item.state == "running":
            self.progress = self.progress._replace(stop="the attempt before it turned out to have ended ok")
        elif item.state in ("owed", "failed"):
            transitions.move(self.store, item, "succeed")


def _as_local(definition: Json) -> Job:
    job = wire.job_of(definition)
    return job._replace(spec=job.spec._replace(on=None))


def _times(job: Job) -> object:
    return job.state == "enabled", job.schedule, job.zone, job.jitter, job.anchor
