"""What a job is."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

lazy from matins.schedule.model import Plan, load

PERSON = "person"

# A guest is another machine's job, kept by a worker so that it has somewhere to record its runs.
type State = Literal["enabled", "disabled", "done", "deleted", "guest"]
type Role = Literal["job", "reminder", "loop", "timer"]
type Delivery = Literal["new", "continue", "origin", "live"]
type Access = Literal["inherit", "read", "edit", "full"]
type NotifyOn = Literal["always", "failure", "change", "never"]
type Source = Literal["each", "file", "push", "folders"]
type WhileOpen = Literal["continue", "skip", "new"]


class Spec(NamedTuple):
    """What the user asked for: one field for each of `options.OPTIONS`, spelled as they could type it."""

    prompt: str = ""
    when: str = ""
    cwd: str = ""
    agent: str | None = None
    model: str | None = None
    effort: str | None = None
    profile: str | None = None
    tz: str | None = None
    env: Mapping[str, str] = {}
    env_file: str | None = None
    access: Access | None = None
    allow: Sequence[str] = ()
    sandbox: bool | None = None
    net: Sequence[str] = ()
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    deliver: Delivery = "new"
    session: str | None = None
    timeout: str = "30m"
    idle_timeout: str = "10m"
    late: str | None = None
    window: str | None = None
    jitter: str | None = None
    each: str | None = None
    folders: Sequence[str] = ()
    per_day: int | None = None
    gate: str | None = None
    if_changed: str | None = None
    check: str | None = None
    fallback: str | None = None
    retries: int | None = None
    worktree: bool = False
    base: str | None = None
    setup: str | None = None
    while_open: WhileOpen | None = None
    pr: bool = False
    then: str | None = None
    memory: bool = False
    budget_run: str | None = None
    budget_day: str | None = None
    budget_month: str | None = None
    reserve: str | None = None
    notify: Sequence[str] = ()
    notify_on: NotifyOn | None = None
    on: str | None = None


class Job(NamedTuple):
    key: int
    """Never used again, whereas a name is free once its job is done or deleted."""
    id: str
    state: State
    spec_id: int
    schedule: str
    """As `schedule.model.dump` writes it."""
    zone: str
    """The zone in force: `spec.tz`, or the machine's."""
    created_at: int
    updated_at: int
    created_by: str = PERSON
    """"person", or the agent."""
    role: Role = "job"
    """Those made by a command inside a session have the other roles."""
    jitter: int = 0
    anchor: int | None = None
    """When it was last enabled, or as `timing.moved` has shifted that."""
    started: int | None = None
    """When it was first enabled."""
    times_used: int = 0
    next_at: int | None = None
    planned_at: int | None = None
    """The clock's reading when `next_at` was worked out."""
    paused_until: int | None = None
    review: str | None = None
    """Why a person must look at it before it runs."""
    draft_of: str | None = None
    """The agent session that made it disabled, and may still try and mend it."""
    deleted_from: State | None = None
    session_file: str | None = None
    last_run: str | None = None
    last_seen: str | None = None
    """The digest of `if_changed`'s output at the last ok run."""
    transcript_bytes: int = 0
    context: Mapping[str, str] = {}
    """Variables as they were when it was made."""
    spec: Spec = Spec()

    def plan(self) -> Plan:
        anchor = self.anchor or self.created_at
        return Plan(load(self.schedule), self.zone, anchor, self.started or anchor, self.jitter)

    @property
    def source(self) -> Source | None:
        """What a slot looks at, where it does not start the agent itself."""
        if self.spec.each or self.spec.folders:
            return "each" if self.spec.each else "folders"
        schedule = self.plan().schedule
        return "file" if schedule.file else None if schedule.push is None else "push"

    @property
    def watched(self) -> str:
        """Tells its source from another."""
        schedule = self.plan().schedule
        return repr((self.spec.each, list(self.spec.folders), self.spec.cwd, schedule.file, schedule.push))

    def folder(self, home: str) -> str:
        """Where its transcripts, sessions and notes are."""
        return os.path.join(home, "jobs", f"{self.key}-{self.id}")
