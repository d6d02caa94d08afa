"""Filling in what a job leaves unsaid."""

import os

from matins import programs
from matins.errors import BadInput
from matins.model import agent, options, profiles
from matins.model.job import Spec
from matins.model.profiles import Defaults
from matins.service.rules import Actor


def usual_agent(given: Defaults, actor: Actor) -> str | None:
    """The agent of a job that names none, where that is settled without a search."""
    return actor.agent or given.profiles.get(profiles.DEFAULT, profiles.Profile()).agent or given.agent


def here() -> str:
    try:
        return options.path(os.getcwd())
    except FileNotFoundError:
        raise BadInput("this shell's folder has been deleted; give the job one with --cwd") from None


def only_agent() -> str:
    found = [name for name in agent.NAMES if name != "shell" and programs.which(name, os.environ)]
    if len(found) == 1:
        return found[0]
    choose = 'give --agent, or run "matins config set default-agent NAME"'
    if found:
        raise BadInput(f"several agents are installed ({', '.join(found)}); {choose}")
    known = ", ".join(name for name in agent.NAMES if name != "shell")
    raise BadInput(f"no agent was found on PATH ({known}); install one, or give --agent shell for a script")


def complete(spec: Spec, given: Defaults, actor: Actor) -> Spec:
    """The agent is fixed now, so that installing another or changing the default leaves the job as it is."""
    named = spec.profile and (spec.on or profiles.pick(given.profiles, spec.profile).agent)
    if not spec.agent and not named:
        spec = spec._replace(agent=usual_agent(given, actor) or only_agent())
    if spec.session and spec.deliver == "new":
        spec = spec._replace(deliver="origin")
    if spec.deliver in ("origin", "live") and not (spec.agent or spec.on):
        spec = spec._replace(agent=profiles.resolve(spec, given).agent)  # A session is one agent's.
    if spec.deliver in ("origin", "live") and not spec.session and spec.agent == actor.agent:
        spec = spec._replace(session=actor.session)
    return spec
