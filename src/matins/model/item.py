"""An item is one piece of work that a job owes: a slot, another job's answer, an input, an event or a request."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from matins.clock import DAY, MINUTE, iso
from matins.model.run import Run, Start, Trigger, Wait, Work, new_id
lazy from matins.model.job import Job

type State = Literal["owed", "starting", "running", "done", "failed", "dropped", "aside"]
type Kind = Literal["slot", "manual", "reply", "after", "input", "event"]

FAILURES_BEFORE_REST = 3
MOST_PILED_UP = 256 * 1024
"""Characters of data that are gathered for one run. A single piece is never cut to fit."""


class Data(NamedTuple):
    source: str
    """Where it came from, in words for the agent."""
    text: str
    origin: Literal["given", "gate", "state"] = "given"
    """A state is what `--if-changed` printed, which can be had again."""
    file: str | None = None
    """In the job's folder: all of it, for a script, if `text` is only its end."""

    def whole(self, job_folder: str) -> str:
        if not self.file:
            return self.text
        with open(os.path.join(job_folder, self.file), encoding="utf-8", newline="") as file:
            return file.read()


class Continuation(NamedTuple):
    """What to say in an earlier run's session, in place of the job's prompt and the item's data."""

    why: Literal["reply", "resume", "check"]
    session: str
    prompt: str
    data: Sequence[Data] = ()


class Event(NamedTuple):
    key: str
    """What the log calls it."""
    text: str
    digest: int | None = None
    """By which it is remembered. One with none is new each time."""


class Finds(NamedTuple):
    """The result of one look."""

    events: Sequence[Event] | None
    """None if it takes another look to tell."""
    state: Mapping[str, str] = {}
    """The source's own notes for its next look."""
    of: str = ""
    """What was watched, which an edit may have changed since. Empty on a queue."""


class Streak(NamedTuple):
    """A job's items in one folder that have failed in a row, at a cost."""

    failures: int = 0
    rest_until: int = 0

    def longer(self, now: int) -> Streak:
        past = self.failures + 1 - FAILURES_BEFORE_REST
        return Streak(self.failures + 1, now + min(10 * MINUTE << min(past, 8), DAY) if past >= 0 else 0)


class Item(NamedTuple):
    id: str
    job_key: int
    job_id: str
    kind: Kind
    key: str
    """Tells it from the job's other items of its kind: a slot's label, a leader's run, an event's key."""
    since: int
    run_id: str
    """Of the attempt that is going, or is the next."""
    state: State = "owed"
    folder: str = ""
    """Empty unless the job has several. Each folder's items keep their own order."""
    asked: bool = False
    """Someone asked for it to run now, so only a run that is going or a spent budget stands in its way."""
    listed: bool = True
    """No record stands for it yet, so the log shows it as a waiting run."""
    wait: Wait = "due"
    not_before: int = 0
    """When to look at it next. With 0, at each tick and at the end of each run."""
    held_by: str | None = None
    position: int | None = None
    """Its place in line, which the store gives it."""
    # The rest are stored together as JSON, so a field can be added with no migration.
    trigger: Trigger = "schedule"
    attempt: int = 1
    due_at: int | None = None
    agent: str | None = None
    detached: bool = False
    """Whoever asked for it does not wait for it, so it notifies as a scheduled run does."""
    why: str | None = None
    """What it waits for, in words."""
    waiting_since: int = 0
    alerted: bool = False
    """The person has been told of this wait."""
    allowance_from: int = 0
    """From when a slot's lateness counts: its due time, or the end of a hold."""
    launches: int = 0
    data: Sequence[Data] = ()
    is_cut: bool = False
    """Its data lost its start on the way through a queue."""
    gated: bool = False
    """The gates were passed. One may take from a queue, so a further attempt does not ask it again."""
    gate_passed: bool = False
    """The gate found work for this item or for one that joined it, whatever it finds now."""
    seen: str | None = None
    """The digest of what `--if-changed` printed."""
    continuation: Continuation | None = None
    workspace: str | None = None
    """The run in whose worktree a further attempt goes on."""
    delivers: str | None = None
    """The run whose answer is ready, so that a further attempt repeats only `--pr` and `--then`."""
    fallback: bool = False
    retried: int = 0
    tokens: int = 0
    cost: float = 0
    """With `tokens`, what its attempts so far have spent."""
    uses_a_time: bool = True
    """It counts towards a schedule's "5 times". A folder's share of a slot does not."""
    finds: Finds | None = None
    """What its run found, if that was a look at the job's source."""
    siblings: Sequence[str] = ()
    """The runs for the other folders of the same request."""
    counted: bool = False
    """Its failure is in the job's streak."""
    is_poll: bool = False
    """A slot that looks at the job's source. It holds no place in line."""
    is_backlog: bool = False
    """One of many that a person chose to have worked through, so it is never set aside."""

    @property
    def resumes(self) -> bool:
        return self.continuation is not None and self.continuation.why == "resume"

    @property
    def has_data(self) -> bool:
        """A later slot could not make up for its loss."""
        is_half_done = self.resumes or self.delivers is not None
        return self.gate_passed or is_half_done or any(each.origin != "state" for each in self.data)

    @property
    def is_bare(self) -> bool:
        return self.kind in ("slot", "manual") and not self.has_data

    @property
    def size(self) -> int:
        return sum(len(each.text) for each in self.data if each.origin != "state")

    def is_look(self, job: Job) -> bool:
        """Its run looks at the job's source, and starts no agent."""
        is_begun = self.folder or self.gate_passed or self.continuation or self.delivers
        return self.kind in ("slot", "manual", "after") and not is_begun and job.source is not None

    def outlasts_asking(self, job: Job) -> bool:
        """It was owed before anyone asked for it. So asking is one try now, and what stops that try loses nothing."""
        is_kept = not self.is_bare or job.plan().schedule.kind == "later"
        return self.kind not in ("manual", "reply") and is_kept

    def message(self, job: Job) -> tuple[str, Sequence[Data]]:
        """The prompt and the data of its next run."""
        going_on = self.continuation
        return (going_on.prompt, going_on.data) if going_on else (job.spec.prompt, self.data)

    def afresh(self) -> Item:
        """To begin from the job's prompt, and not where an earlier attempt left off."""
        return self._replace(continuation=None, trigger="retry" if self.trigger == "resume" else self.trigger)

    def with_findings(self, other: Item) -> Item:
        """With what a run found out, where that run had its own copy of this item."""
        return self._replace(
            data=other.data,
            is_cut=other.is_cut,
            gated=other.gated,
            gate_passed=other.gate_passed,
            seen=other.seen,
            workspace=other.workspace,
            delivers=other.delivers,
            finds=other.finds,
        )

    def as_run(self) -> Run:
        """Its next attempt, as it waits."""
        return Run(
            self.run_id,
            self.job_key,
            self.job_id,
            None,
            self.trigger,
            "waiting",
            self.since,
            attempt=self.attempt,
            manual=self.asked,
            slot=self.key if self.kind == "slot" else None,
            due_at=self.due_at,
            error=self.why,
            detached=self.detached,
            agent=self.agent,
            work=Work(self.id, self.key, self.folder, not self.is_bare, self.siblings),
            start=Start(fallback=self.fallback),
        )

    def as_json(self) -> dict[str, object]:
        return {
            "jobId": self.job_id,
            "item": self.key,
            "kind": self.kind,
            "since": iso(self.since),
            "reason": self.wait,
            "message": self.why,
            "runId": self.run_id,
            "folder": self.folder or None,
        }


def new_item(job: Job, kind: Kind, trigger: Trigger, now: int, key: str | None = None) -> Item:
    """One with no key of its own is known by its first run's id."""
    run_id = new_id(now)
    asked = kind in ("manual", "reply")
    item = Item(run_id, job.key, job.id, kind, key or run_id, now, run_id, asked=asked)
    return item._replace(trigger=trigger, agent=job.spec.agent, allowance_from=now)
