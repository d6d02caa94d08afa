"""What an agent may do to jobs on its own. This guards against a prompt gone wrong, and is no sandbox."""

import os
from typing import Literal, NamedTuple

lazy import psutil

from matins.clock import HOUR
from matins.model.job import PERSON, Job, Spec
from matins.store import Store, jobs, settings
lazy from matins.agents.pi import access
lazy from matins.errors import BadInput, Failure, quote
lazy from matins.model import profiles
lazy from matins.model.options import OPTIONS
lazy from matins.schedule import durations, slots
lazy from matins.store import runs

MOST_JOBS = 100
LEAST_GAP = 30_000
LONGEST_TIMEOUT = 2 * HOUR
_FREE = ("prompt", "when", "tz", "cwd", "model", "effort", "timeout")
_NO_GUARDS = (*_FREE, "agent", "deliver", "session")


class Actor(NamedTuple):
    """Who asks, and from where. A person typing inside an agent has that agent's session too."""

    kind: Literal["person", "agent"] = "person"
    agent: str | None = None
    session: str | None = None
    session_file: str | None = None
    model: str | None = None
    conversation: str | None = None
    """Tells its drafts from others' where the agent gives no session id."""
    tools: tuple[str, ...] | None = None
    """Those that its session may use, where the agent tells."""

    @property
    def mark(self) -> str | None:
        own = self.session or self.conversation
        return f"{self.agent}:{own}" if own and self.kind == "agent" else None

    def drafted(self, job: Job) -> bool:
        return self.mark is not None and job.draft_of == self.mark


A_PERSON = Actor()


def inside_run(store: Store | None = None) -> str | None:
    """The run that this process is part of. Given the store, also one whose agent hid the variable."""
    if run_id := os.environ.get("MATINS_RUN_ID"):
        return run_id
    runners = {run.pid: run.id for run in runs.running(store) if not run.start.inside} if store else {}
    if not runners:
        return None
    return next((runners[above.pid] for above in psutil.Process().parents() if above.pid in runners), None)


def outside_run(what: str, store: Store | None = None, actor: Actor = A_PERSON) -> None:
    if inside_run(store if actor.kind == "agent" else None):
        raise Failure(f"a run may not {what}; all it may do is disable its own job")


def may_disable(store: Store, job: Job, actor: Actor) -> None:
    run_id = inside_run(store if actor.kind == "agent" else None)
    run = runs.get(store, run_id) if run_id else None
    # On a worker, the run belongs to a guest of the same name.
    if not run or (run.job_id != job.id if job.spec.on else run.job_key != job.key):
        outside_run(f"disable {quote(job.id)}", store, actor)


def may_change(job: Job, actor: Actor) -> None:
    if actor.kind == "agent" and job.state != "enabled" and not actor.drafted(job):
        raise Failure(f'{quote(job.id)} is {job.state}, and only a person may change it, with "matins edit"')


def may_enable(job: Job, actor: Actor) -> None:
    if actor.kind == "agent" and job.state != "enabled":
        raise Failure(
            f'only a person may enable {quote(job.id)}; ask the user to run "matins enable {job.id}"'
        )


def may_run(store: Store, job: Job, actor: Actor, paused: bool) -> None:
    outside_run("run a job", store, actor)
    if actor.kind == "person":
        return
    if job.review or paused or (job.state != "enabled" and not actor.drafted(job)):
        state = "waiting for review" if job.review else "paused" if paused else job.state
        raise Failure(f'{quote(job.id)} is {state}, so only a person may run it, with "matins run {job.id}"')


def may_run_again(store: Store, job: Job, now: int) -> None:
    """An agent's requests are held to the pace of its schedules."""
    last = runs.started(store, job.id)
    if last and 0 < (left := (last.started_at or last.created_at) + LEAST_GAP - now) <= 2 * LEAST_GAP:
        raise Failure(f"an agent may run a job once in 30s; try {quote(job.id)} again in {-(-left // 1000)}s")


def review(spec: Spec, old: Spec | None, actor: Actor, own_agent: str | None) -> str | None:
    """Why a person must look at what an agent asks for."""
    if actor.kind == "person":
        return None
    beyond = _beyond(spec, actor, own_agent) | (_beyond(old, actor, own_agent) if old else set())
    if old and old.access == "read" and spec.access != "read":
        beyond.add("access")
    if old and old.sandbox and not spec.sandbox:
        beyond.add("no sandbox")
    if not beyond:
        return None
    return f"an agent {'changed' if old else 'made'} it, and it has {', '.join(sorted(beyond))}"


def review_in_place(store: Store, job: Job, old: Job | None, actor: Actor) -> str | None:
    """The reasons for review that lie in the agent's session, the settings and the other jobs."""
    spec, done = job.spec, f"an agent {'changed' if old else 'made'} it"
    if _exceeds_session(store, job, actor):
        return f"{done}, and it could do more than that agent's session may"
    kind = job.plan().schedule.kind
    if kind == "later" and spec.access != "read":
        return f"{done}, and it is for the backlog without read access"
    if kind == "file":
        return f"{done}, and it watches files"
    is_usual = settings.is_on(store, "sandbox")
    if spec.sandbox and not is_usual:
        return f"{done}, and it has sandbox"
    if is_usual and not spec.sandbox and old and spec.deliver != old.spec.deliver:
        return f"{done}, and it has no sandbox"
    for follower in jobs.following(store, job.id):
        if follower.created_by == PERSON and (
            not old or guards(follower.spec) or follower.spec.agent == "shell"
        ):
            return f"{done}, and its answers would start the job {follower.id}"
    for former in jobs.formerly(store, spec):
        if former.key != job.key and not (old and former in jobs.formerly(store, old.spec)):
            return f"{done}, and it is what the job {former.id} was before an agent changed that"
    for twin in jobs.alike(store, job.id, spec):
        lacks = guards(twin.spec).items() - guards(spec).items() if twin.key != job.key else None
        if lacks and twin.state == "enabled" and not (old and twin in jobs.alike(store, old.id, old.spec)):
            return f"{done}, and it is the job {twin.id} without {', '.join(sorted(dict(lacks)))}"
    return None


def guards(spec: Spec) -> dict[str, str]:
    """The options that may hold a job back, which an agent must not be rid of by making it anew."""
    return {
        option.flag: repr(value)
        for key, option in OPTIONS.items()
        if key not in _NO_GUARDS and (value := getattr(spec, key)) != option.default
    }


def switched_off_twin(store: Store, name: str, spec: Spec, old: Job | None) -> list[Job]:
    """Jobs that are off, or were when deleted, and that this name or content would bring back."""
    return [
        job
        for job in jobs.alike(store, name, spec)
        if "disabled" in (job.state, job.deleted_from)
        # A job that a person has let run since is no stand-in for the old one.
        and not (old and (job.key == old.key or job in jobs.alike(store, old.id, old.spec)))
    ]


def within_limits(store: Store, job: Job, now: int, *, adds_one: bool) -> None:
    pace = job
    while (
        (name := pace.plan().schedule.after_job)
        and (leader := jobs.by_name(store, name))
        and leader.state != "deleted"
    ):
        pace = leader
    gap = slots.shortest_gap(pace.plan(), now)
    if gap is not None and gap < LEAST_GAP:
        raise BadInput(
            f"{quote(job.spec.when)} fires every {durations.show(gap)}, "
            "and an agent's job may run at most once in 30s"
        )
    if adds_one and jobs.made_by_agents(store) >= MOST_JOBS:
        raise BadInput(f"agents have {MOST_JOBS} jobs and drafts, which is the limit; delete one first")


def _exceeds_session(store: Store, job: Job, actor: Actor) -> bool:
    """A live message is answered by the session itself, with the tools that it has."""
    if actor.tools is None or job.spec.deliver == "live":
        return False
    return not access.covers(
        actor.tools, profiles.in_force(job, settings.defaults(store)).access or "inherit"
    )


def _beyond(spec: Spec, actor: Actor, own_agent: str | None) -> set[str]:
    keys = {
        key for key, option in OPTIONS.items() if key not in _FREE and getattr(spec, key) != option.default
    }
    if spec.access == "read":
        keys.discard("access")
    if spec.sandbox:
        keys.discard("sandbox")  # It may be the setting's, which `review_in_place` knows.
    if not 0 < durations.parse(spec.timeout) <= LONGEST_TIMEOUT:
        keys.add("timeout")
    if spec.agent == own_agent != "shell":
        keys.discard("agent")
    if spec.deliver in ("origin", "live") and spec.session == actor.session:
        keys -= {"deliver", "session"}
    return {OPTIONS[key].flag for key in keys}
