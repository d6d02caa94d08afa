"""A run is one attempt at an item, or the record of why there was none."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from matins.clock import iso
lazy from matins.model.job import Job
lazy from matins.model.worktree import Worktree

type Status = Literal["waiting", "running", "ok", "failed", "skipped"]
type Trigger = Literal[
    "schedule", "catch-up", "manual", "after", "input", "event", "retry", "resume", "reply"
]
type Reason = Literal[
    "start", "agent", "reported", "auth", "quota", "network", "denied", "timeout", "idle", "killed",
    "interrupted", "gate", "setup", "check", "pr", "then", "budget", "reserve", "source",
    "overlap", "missed", "once_missed", "paused", "window", "failing", "open", "dropped", "seen",
]  # fmt: skip
type Wait = Literal[
    "due", "place", "turn", "overlap", "tree", "session", "retry", "network", "hold", "budget", "paused",
    "disabled", "window", "failing", "unchanged", "backlog", "reserve", "per-day", "backfill", "aside",
]  # fmt: skip
"""Why an owed item has not started. "due" is one that nothing has looked at yet."""
type Billing = Literal["plan", "billed", "overage"]
"""Under a plan, a cost is only a list price. Overage is what is billed once a plan's quota is used up."""
# A record evaluates the types of its fields, though not an alias, and few runs have a worktree.
type _WorktreeOrNone = Worktree | None
OPEN = ("waiting", "running")
SILENT = "[SILENT]"
"""The answer by which an agent says that it has nothing to report."""


class Work(NamedTuple):
    """The item that a run is an attempt at."""

    item_id: str | None = None
    item_key: str | None = None
    folder: str = ""
    """Empty unless the job has several."""
    had_data: bool = False
    siblings: Sequence[str] = ()
    """The runs for the other folders of the same request."""


class Start(NamedTuple):
    """How a run was let start."""

    fallback: bool = False
    inside: bool = False
    """Delivered inside an open session, so it has no runner and takes no parallel place."""
    asked_model: str | None = None
    """As its job or profile spells it, which the agent may not."""
    probe: str | None = None
    """The name of the hold that it is to try."""
    looks: bool = False
    """It looks at its job's source. It takes no parallel place, and leaves a record only if it fails."""
    backlog: bool = False
    """It is a `later` job's, of which one runs at a time."""
    tree: str | None = None
    """The git working tree that it may write in."""
    lifeline: str | None = None
    """The lock of the worker that started it. Once that is free, the run is interrupted."""


class Session(NamedTuple):
    """What a later run needs to go on in this one's session."""

    cwd: str | None = None
    sessions: str | None = None
    """The folder, among the job's, in which the agent was told to keep it."""
    session_file: str | None = None
    carry: Mapping[str, Any] = {}
    """The agent's own notes, which only its module reads."""
    resumed: bool = False


class Cause(NamedTuple):
    """What decisions need to know of a failure or a skip, beyond its reason."""

    passing: bool = False
    """No network, overload, silence or a brief rate limit: worth another try soon."""
    reset: int | None = None
    """When the agent said that its limit lifts."""
    hold: str | None = None
    """The name of the hold that it met, if that is not just its account."""
    until: int | None = None
    """When the hold that it met ends."""
    budget: str | None = None
    """The name of the budget for a day or a month that is spent."""
    check_output: str | None = None
    tries: int = 1
    """How many attempts share this record."""


class Remote(NamedTuple):
    """Set on the runs of a queue's job."""

    queue: str | None = None
    worker: str | None = None
    stamp: int = 0
    """Of the step that last changed the record."""
    presumed: bool = False
    """This machine took it for lost, and its queue has yet to say."""
    late: bool = False
    """Its worker told how it ended after its queue had given it up."""


class Run(NamedTuple):
    id: str
    job_key: int
    job_id: str
    spec_id: int | None
    trigger: Trigger
    status: Status
    created_at: int
    position: int = 0
    """Its place in the log: the time of its start or record, but never before that of an earlier one."""
    attempt: int = 1
    manual: bool = False
    """Someone asked for this run, or for the attempt that it follows."""
    slot: str | None = None
    """What it claims, as `schedule.slots.label` names it."""
    due_at: int | None = None
    pid: int | None = None
    """Its runner's, for people to read: only the lock shows that a runner lives."""
    reason: Reason | None = None
    slots: int = 1
    started_at: int | None = None
    finished_at: int | None = None
    exit_code: int | None = None
    error: str | None = None
    agent: str | None = None
    model: str | None = None
    account: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: float | None = None
    estimated: bool = False
    session_id: str | None = None
    transcript: str | None = None
    """Its path inside the state folder."""
    transcript_bytes: int = 0
    final_text: str | None = None
    # The rest are stored together as JSON, so a field can be added with no migration.
    answered: bool = False
    """The model replied at least once, so work may have been done."""
    detached: bool = False
    """Whoever asked for it did not wait for it."""
    billing: Billing | None = None
    denied: Sequence[str] = ()
    blocked: Sequence[str] = ()
    """Hosts that the sandbox refused."""
    notes: Sequence[str] = ()
    unusual: float | None = None
    """How many times its job's usual tokens, if far more."""
    next: str | None = None
    """The id of the attempt that is to follow."""
    worktree: _WorktreeOrNone = None
    work: Work = Work()
    start: Start = Start()
    session: Session = Session()
    cause: Cause = Cause()
    remote: Remote = Remote()

    @property
    def tokens(self) -> int | None:
        counts = (self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens)
        return None if self.input_tokens is None else sum(count or 0 for count in counts)

    @property
    def outcome(self) -> str:
        return f"{self.status}: {self.reason}" if self.reason else self.status

    @property
    def scope(self) -> str:
        """Which later success mends its failure: one in the same folder, or a look at the source."""
        return "its source" if self.start.looks else self.work.folder

    @property
    def is_silent(self) -> bool:
        """The answer is the marker alone, emphasis aside."""
        said = self.final_text or ""
        return SILENT in said and bool(re.fullmatch(r"[\s*_`]*\[SILENT\][\s*_`.]*", said))

    @property
    def met_outage(self) -> bool:
        """It failed for a passing cause before any answer, so nothing of its work was done."""
        return self.status == "failed" and self.cause.passing and not self.answered

    @property
    def closed_account(self) -> bool:
        """It met a limit or a failed login. A rate limit of under a minute is left to the retries."""
        return self.status == "failed" and self.reason in ("quota", "auth") and not self.met_outage

    @property
    def hold_name(self) -> str:
        return self.cause.hold or self.account or ""

    @property
    def was_cut_off(self) -> bool:
        """By a limit, a login or its job's reserve, and through no fault of the work."""
        return self.closed_account or (self.status, self.reason) == ("failed", "reserve")

    def with_note(self, note: str) -> Run:
        return self._replace(notes=(*self.notes, note))

    # These give an outcome. Only `engine.transitions` stores one.

    def succeeded(self) -> Run:
        return self._replace(status="ok", reason=None, error=None)

    def failed(self, reason: Reason, error: str) -> Run:
        return self._replace(status="failed", reason=reason, error=error)

    def skipped(self, reason: Reason, why: str) -> Run:
        return self._replace(status="skipped", reason=reason, error=why)

    def put_back(self) -> Run:
        """Nothing of it has happened, and its item is to wait again."""
        return self._replace(status="waiting")


def fresh(job: Job, trigger: Trigger, now: int) -> Run:
    return Run(new_id(now), job.key, job.id, job.spec_id, trigger, "waiting", now, agent=job.spec.agent)


def new_id(now: int) -> str:
    return f"{now // 1000:08x}{os.urandom(6).hex()}"


def as_json(run: Run, home: str) -> dict[str, Any]:
    tokens = {
        "input": run.input_tokens,
        "output": run.output_tokens,
        "cacheRead": run.cache_read_tokens,
        "cacheWrite": run.cache_write_tokens,
    }
    return {
        "runId": run.id,
        "jobId": run.job_id,
        "triggerKind": run.trigger,
        "item": run.work.item_key,
        "folder": run.work.folder or None,
        "attempt": run.attempt,
        "dueAt": iso(run.due_at),
        "startedAt": iso(run.started_at),
        "finishedAt": iso(run.finished_at),
        "status": run.status,
        "reason": run.reason,
        "count": run.slots,
        "tries": run.cause.tries,
        "exitCode": run.exit_code,
        "error": run.error,
        "agent": run.agent,
        "model": run.model,
        "account": run.account,
        "tokens": None if run.input_tokens is None else tokens,
        "unusualTokens": run.unusual,
        "costUsd": run.cost,
        "costEstimated": None if run.cost is None else bool(run.estimated),
        "billing": "billed" if run.billing == "overage" else run.billing,
        "overage": run.billing == "overage",
        "finalText": run.final_text,
        "denied": list(run.denied),
        "blocked": list(run.blocked),
        "notes": list(run.notes),
        "worktree": run.worktree and run.worktree.as_json(),
        "sessionId": run.session_id,
        "transcriptPath": run.transcript and os.path.join(home, run.transcript),
        "queue": run.remote.queue,
        "worker": run.remote.worker,
        "runnerPid": run.pid if run.status == "running" else None,
    }
