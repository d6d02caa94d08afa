"""The agent's part of a run: its session, its command line and its outcome."""

import os

from matins import agents, clock, home
from matins.agents.allow import patterns
from matins.agents.contract import LONGEST_TOOL_LIMIT_MS, Launch, Report, Request
from matins.errors import Failure, quote
from matins.execute import answer, confine, environment, live, times, versions
from matins.execute.attempt import Attempt
from matins.execute.meter import Meter
from matins.execute.stream import Stream
from matins.execute.watch import Stop
from matins.model.mask import Mask
from matins.model.profiles import Profile
from matins.model.run import Run, Session
from matins.model.settings import size
from matins.schedule import durations
from matins.store import Error, jobs, runs, settings
lazy from matins import programs, sessions
lazy from matins.agents import errors
lazy from matins.agents.text import compose
lazy from matins.execute import memory, outcome

_LONGEST_ANSWER = 513 * 1024


def take(attempt: Attempt) -> None:
    """Gives the run its outcome, or puts it back if its session is open."""
    job = attempt.job
    _unless_it_cannot_go_on(attempt)
    request = _request(attempt)
    attempt.transcript.say("prompt", request.prompt)
    if request.session:
        request = _entered(attempt, request, request.session)
        if not attempt.is_going:
            return
    may_begin_anew = job.spec.deliver == "continue" and request.session and not attempt.item.continuation
    if may_begin_anew and _is_too_large(attempt, request):
        request = _afresh(attempt, request, 'the session had grown past the setting "retention-size"')
    try:
        launch = confine.start(attempt, request)
    except Failure as error:
        if not (may_begin_anew and request.session):
            raise
        request = _afresh(attempt, request, str(error))
        launch = confine.start(attempt, request)
    _follow(attempt, request, launch)
    if may_begin_anew and request.session and _has_outgrown(attempt.run, launch.report):
        attempt.run = attempt.run._replace(status="running", reason=None, error=None, session_id=None)
        request = _afresh(attempt, request, "the session had outgrown the model's context")
        _follow(attempt, request, confine.start(attempt, request))


def _is_too_large(attempt: Attempt, request: Request) -> bool:
    """A session's file keeps all that was ever said, and is never pruned while the job goes on in it."""
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(request.sessions) for name in names]
    taken = sum(os.lstat(path).st_size for path in paths)
    return taken > size(settings.text(attempt.store, "retention-size"))


def _has_outgrown(run: Run, report: Report) -> bool:
    """Work is never done twice: after a tool call the run fails, and it is the next that begins anew."""
    return (
        run.reason == "agent" and not report.acted and bool(report.fault and errors.is_overflow(report.fault))
    )


def _afresh(attempt: Attempt, request: Request, why: str) -> Request:
    """In a folder of its own, so that the old session goes when its runs' transcripts do."""
    run, note = attempt.run, f"{why}, so a new one was begun"
    attempt.run = run._replace(session=Session(attempt.cwd, run.id)).with_note(note)
    attempt.transcript.say("notice", note)
    folder = home.make(attempt.job.folder(attempt.store.home), "sessions", run.id)
    return request._replace(session=None, session_file=None, fork=False, carry={}, sessions=folder)


def limit(text: str) -> tuple[float, str] | None:
    length = durations.parse(text)
    return (length / 1000, text) if length else None


def _entered(attempt: Attempt, request: Request, session: str) -> Request:
    """Become the session's one writer. If that cannot be, the run has been delivered there or is put back."""
    run, agent = attempt.run, attempt.profile.agent or ""
    entry = sessions.enter(
        attempt.store,
        attempt.job,
        run.id,
        agent,
        session,
        request.session_file,
        compose(request),
        attempt.env,
    )
    attempt.held.callback(entry.release)
    if entry.how == "delivered":
        attempt.run = run.succeeded()._replace(session_id=session, start=run.start._replace(inside=True))
    elif entry.how == "wait" or (entry.how == "fork" and not agents.facts(agent).can_fork):
        attempt.run = run.put_back()
    elif entry.how == "fork":
        attempt.run = run.with_note("the session may be open, so this went on in a copy")
        return request._replace(fork=True)
    return request


def _unless_it_cannot_go_on(attempt: Attempt) -> None:
    """The job may have been edited since its session was left. To `shell`, a reply would be a script."""
    store, job, going_on, agent = attempt.store, attempt.job, attempt.item.continuation, attempt.profile.agent
    before = going_on and runs.last_with_session(store, job.id, job.key, going_on.session)
    if not (going_on and before):
        return
    if going_on.why == "reply":
        if before.agent != agent:
            raise Failure(
                f"the session is {before.agent}'s, and the job's agent is now {agent}; "
                f'"matins run {job.id}" begins a new one'
            )
        here = attempt.run.worktree
        if before.worktree and not (here and here.repository == before.worktree.repository):
            # The agent would take the person's own files, or another repository's, for its worktree.
            raise Failure(
                f"the session was in a worktree of {quote(before.worktree.repository)}, and the job has none "
                f'there now; to reply, put that back with "matins edit {job.id} --worktree --cwd FOLDER"'
            )
        return
    prompt = jobs.spec(store, before.spec_id).prompt if before.spec_id else job.spec.prompt
    if (before.agent, before.session.cwd or attempt.cwd, prompt) != (agent, attempt.cwd, job.spec.prompt):
        attempt.item = attempt.item.afresh()
        note = "the job has changed since the last attempt, so this one began afresh"
        attempt.run = attempt.run._replace(trigger=attempt.item.trigger).with_note(note)


def _request(attempt: Attempt) -> Request:
    store, job, profile = attempt.store, attempt.job, attempt.profile
    spec, agent, env = job.spec, profile.agent or "", environment.with_login(attempt.env, job, profile)
    try:
        program = environment.program(agent, env, job.context.get(environment.PROGRAM))
    except Failure:
        if not profile.wrapper:
            raise
        program = agent  # The wrapper may be what puts it on PATH.
    if agent != "shell" and os.path.isabs(program) and programs.which(agent, env) != program:
        env["PATH"] = os.path.dirname(program) + os.pathsep + env["PATH"]  # Its Node is beside it.
    # In a sandboxed job the program may be one that an earlier run could write.
    if not profile.wrapper and (
        why := versions.refusal(store, agent, program, env, may_start=not spec.sandbox)
    ):
        raise Failure(why)
    if agent != "shell" and spec.tz:
        env["TZ"] = job.zone  # Each agent tells its model a date of its own.
    prompt, pieces = attempt.item.message(job)
    # A script gets the stored values that a gate printed, and a model does not.
    mask = attempt.transcript.mask if agent == "shell" else Mask()
    data = [
        (piece.source, mask.opened(piece.whole(attempt.job.folder(attempt.store.home)))) for piece in pieces
    ]
    prompt = prompt if agent == "shell" else "\n\n".join([prompt, *attempt.briefing])
    instructions = " ".join(
        [answer.INSTRUCTIONS, times.for_agent(attempt, clock.now()), *attempt.instructions]
    )
    if spec.memory and agent == "shell":
        env["MATINS_MEMORY"] = memory.path(store, job)
    elif spec.memory:
        data += [] if attempt.item.continuation else memory.recall(store, job)
        instructions += " " + memory.INSTRUCTIONS
    session, before = _session(attempt) if agent != "shell" else (None, None)
    known = before.session if before else Session()
    folder = None if agent == "shell" else known.sessions or attempt.run.id
    attempt.run = attempt.run._replace(session=Session(attempt.cwd, folder))
    return Request(
        program,
        prompt,
        attempt.cwd,
        env,
        attempt.watch.place.scratch(),
        home.make(job.folder(store.home), "sessions", folder) if folder else "",
        instructions,
        data,
        profile.model,
        profile.access or "inherit",
        patterns(spec.allow),
        profile.args,
        session,
        job.session_file if session and session == spec.session else known.session_file,
        # The user may have talked in their own session since, so its totals are not those we last saw.
        carry={} if session == spec.session else known.carry,
        effort=spec.effort,
        tool_limit_ms=min(durations.parse(spec.timeout) or LONGEST_TOOL_LIMIT_MS, LONGEST_TOOL_LIMIT_MS),
    )


def _session(attempt: Attempt) -> tuple[str | None, Run | None]:
    """The session to go on in, and the last run that was in it."""
    store, job, going_on, agent = attempt.store, attempt.job, attempt.item.continuation, attempt.profile.agent
    if session := going_on.session if going_on else job.spec.session:
        return session, runs.last_with_session(store, job.id, job.key, session)
    if job.spec.deliver != "continue":
        return None, None
    before, previous = runs.last_with_session(store, job.id, job.key), runs.started(store, job.id, back=1)
    # A session that the agent can no longer open must not fail the job for good.
    broken = previous and previous.reason == "start" and previous.session.resumed
    return (before.session_id, before) if before and before.agent == agent and not broken else (None, None)


def _follow(attempt: Attempt, request: Request, launch: Launch) -> None:
    store, job, profile, watch = attempt.store, attempt.job, attempt.profile, attempt.watch
    report, meter = launch.report, Meter(attempt, launch.report, request.env)
    locked = {None, request.session}
    attempt.run = attempt.run._replace(session=attempt.run.session._replace(resumed=bool(request.session)))

    def account() -> Stop | None:
        if report.session_id and report.session_id not in locked:
            locked.add(report.session_id)
            where_to = (profile.agent or "", report.session_id, report.session_file)
            entry = sessions.enter(store, job, attempt.run.id, *where_to, "", attempt.env, fresh=True)
            attempt.held.callback(entry.release)
        return meter.beat() if launch.structured else None

    idle = limit(job.spec.idle_timeout) if launch.structured else None
    is_followed = not launch.structured and jobs.following(store, job.id)
    spill = os.path.join(watch.place.scratch(), "output") if is_followed else None
    live_text = live.Writer(store, attempt.run, attempt.transcript.mask)
    stream = Stream(launch, attempt.transcript, watch, idle, account, live_text, spill)
    env = {**request.env, **launch.env}
    attempt.transcript.flush()
    ended = confine.run(attempt, wrapped(profile, launch.args, env), env, stream)
    stream.finish(ended.exit_code)
    if not launch.structured:
        attempt.run = outcome.of_script(attempt.run._replace(exit_code=ended.exit_code), stream, ended)
        attempt.output = stream.plain.spilled
        return
    meter.read()
    said = answer.joined([*report.earlier_answers, *filter(None, [report.answer])])
    said = said and attempt.transcript.mask.text(said)[:_LONGEST_ANSWER]
    run = attempt.run._replace(exit_code=ended.exit_code, final_text=said)
    run = run._replace(session=run.session._replace(carry=report.carry))
    access = "full" if job.spec.sandbox and profile.access == "inherit" else profile.access
    zone = job.spec.tz or clock.zone(job.context.get("TZ"))  # That of the times in the agent's messages.
    attempt.run = outcome.of_agent(run, stream, ended, access, zone, clock.now())
    _mind_last_turn(attempt, meter)


def _mind_last_turn(attempt: Attempt, meter: Meter) -> None:
    """Some agents report usage only as they end, when there is nothing left to stop."""
    try:
        attempt.save()
        stop = meter.crossed() if attempt.run.status == "ok" else None
    except Error:
        return
    if stop and meter.cannot_enforce:
        attempt.run = attempt.run.failed(*stop)
    elif stop:
        run = attempt.run.with_note(f"{stop.message} in its last turn")
        attempt.run = run._replace(cause=run.cause._replace(budget=None))


def wrapped(profile: Profile, args: list[str], env: dict[str, str]) -> list[str]:
    if not profile.wrapper:
        return args
    first, *rest = profile.wrapper
    program = os.path.expanduser(first) if os.path.dirname(first) else programs.which(first, env)
    if program is None:
        raise Failure(f"the profile's wrapper {quote(first)} is not on the job's PATH")
    if "{}" in rest:
        return [program, *(args[0] if word == "{}" else word for word in rest), *args[1:]]
    return [program, *rest, *args]
