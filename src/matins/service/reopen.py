"""Opening the session of a job's last run in the agent's own interface."""

import os
import signal
import subprocess
import sys

from matins import agents
from matins.errors import Failure, quote
from matins.execute import environment, turn
from matins.model import profiles
from matins.model.job import Job
from matins.service import manual, rules
from matins.store import Store, runs, settings
lazy from matins import programs


def reopen(store: Store, job: Job) -> int:
    """Returns the agent's exit status, once the user has left it."""
    rules.outside_run("open a session")
    last = manual.last_session(store, job)
    if runs.running(store, job.id):
        raise Failure(f'{quote(job.id)} is running; wait for it, or end it with "matins kill {job.id}"')
    profile = profiles.resolve(job.spec, settings.defaults(store), fallback=bool(last.start.fallback))
    of_shell = environment.without_logins(os.environ, profile)
    env = {**environment.of_commands(store, job, profile, ""), **of_shell, **environment.stored(job, profile)}
    env = environment.with_login(env, job, profile)
    env |= {name: job.context[name] for name in agents.folder_variables() if name in job.context}
    program = environment.program(last.agent or "", env, job.context.get(environment.PROGRAM))
    args = agents.command(last.agent or "").reopen(program, last.session_id or "", last.session.session_file)
    cwd = last.session.cwd or job.spec.cwd
    if not os.path.isdir(cwd):
        raise Failure(f"the folder of that session, {quote(cwd)}, is gone")
    args = turn.wrapped(profile, args, env)
    if sys.platform == "win32":
        args = list(programs.direct(args, env))
    with subprocess.Popen(args, cwd=cwd, env={**env, "PWD": cwd}) as agent:
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the agent's now.
        try:
            return agent.wait()
        finally:
            signal.signal(signal.SIGINT, before)
