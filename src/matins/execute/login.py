"""Which of the stored logins an agent gets, and which variables are kept from everything else."""

import json
from collections.abc import Iterator

from matins.model.job import Job
from matins.model.profiles import DEFAULT, Profile
lazy from matins import agents
lazy from matins.agents import logins
lazy from matins.errors import Failure
lazy from matins.model.login import Login, Provider, Variables, among, is_shared, over, own_keys

OF_SHELL = "=login"
"""In a job's context: by agent, the login of the shell that made it, with `_UNSEEN` in place of each key."""
JOB, SHELL = "the job", "the shell that made the job"
_UNSEEN = "?"


def capture(shell: Variables) -> dict[str, str]:
    """For a job's context. No key is kept, only which provider the shell selects."""
    found = {}
    for agent in logins.AGENTS:
        if not logins.slots_with(agent, shell, shell):
            continue
        # An agent hands what its own settings give it to the programs that it starts.
        own = agents.login(agent).from_settings(shell)
        seen = {name: value for name, value in shell.items() if own.get(name) != value}
        slots = [slot for slot in logins.slots(agent, shell) if not among(seen, slot.ignored)]
        keys = {name for slot in slots for name in slot.keys}
        # Which of many providers a run will use may not be known yet.
        many = agents.facts(agent).many_providers
        variables = (
            among(seen, (name for slot in slots for name in slot.names))
            if many
            else logins.found_in(agent, seen)
        )
        if variables:
            found[agent] = {name: _UNSEEN if name in keys else value for name, value in variables.items()}
    return {OF_SHELL: json.dumps(found)} if found else {}


def of_shell(job: Job, agent: str) -> Variables:
    found: Variables = json.loads(job.context.get(OF_SHELL, "{}")).get(agent, {})
    return found


def for_commands(profile: Profile, env: Variables) -> Variables:
    """A profile's own variables, without the logins that were not meant for a job's commands."""
    sources, agent = profile.sources, profile.agent or ""
    if not sources.env:
        return {}
    is_for_this_job = sources.agent == agent or (sources.agent is None and sources.name != DEFAULT)
    hidden = logins.private_names({**env, **sources.env}, *([agent] if is_for_this_job else logins.AGENTS))
    return {name: value for name, value in sources.env.items() if name not in hidden}


def of_job(agent: str, from_file: Variables, own: Variables, env: Variables) -> dict[str, str]:
    """The job's own variables over its file's. The file's key stays behind if its address is replaced."""
    merged = {**from_file, **own}
    for slot in logins.slots(agent, env) if from_file and own else ():
        lower = _part(slot, from_file, JOB)
        if among(lower.variables, slot.destination) or own_keys(slot, own):
            kept = over(slot, lower, _part(slot, own, JOB)).variables
            merged = {
                name: value for name, value in merged.items() if name in kept or name not in lower.variables
            }
    return merged


def chosen(env: Variables, job: Job, profile: Profile) -> tuple[dict[str, str], dict[str, str]]:
    """The agent's environment, given that of the job's commands, and where each login variable was stored."""
    agent, usual = profile.agent or "", profile.sources.stands_in_for
    if agent not in logins.AGENTS:
        return dict(env), {}
    if usual and (usual != agent or _brings_a_login(profile)):
        withheld = logins.private_names({**job.context, **job.spec.env}, usual)
        env = {name: value for name, value in env.items() if name not in withheld}
    private = logins.private_names(env, agent)
    result, sources = {name: value for name, value in env.items() if name not in private}, {}
    for slot in logins.slots_with(agent, env, _names_stored(env, job, profile)):
        login = _in_force(slot, env, job, profile)
        if (
            login.source == SHELL
            and own_keys(slot, login.variables)
            and among(login.variables, slot.destination)
        ):
            _refuse_without_key(slot, login, env, job, profile)
            continue
        has_shared_key = any(env.get(name) for name in slot.keys if is_shared(name))
        for name, value in login.variables.items():
            is_outranked = is_shared(name) and (name in env or (has_shared_key and name in slot.keys))
            if value and not is_outranked and not (value == _UNSEEN and login.source == SHELL):
                result[name], sources[name] = value, login.source or JOB
    return result, sources


def command_to_store(job: Job, profile: Profile, names: Variables) -> str:
    flags = " ".join(f"--env {name}" for name in names)
    if job.state == "guest" or profile.sources.stands_in_for:
        return f"matins profile set {profile.sources.name} {flags}"
    return f"matins edit {job.id} {flags}"


def _names_stored(env: Variables, job: Job, profile: Profile) -> set[str]:
    """In any place that `_in_force` looks. Of an agent's forty providers, few have any."""
    agent, default = profile.agent or "", profile.sources.default or Profile()
    return {*env, *profile.sources.env, *default.env, *default.logins.get(agent, ()), *of_shell(job, agent)}


def _in_force(slot: Provider, env: Variables, job: Job, profile: Profile) -> Login:
    """From the lowest rank up: the default profile, the shell's choice of provider, a named profile, the job."""
    sources, own = profile.sources, _part(slot, env, JOB)
    named = (
        Login()
        if sources.name == DEFAULT
        else _of_profile(slot, profile, sources.name, sources.agent, sources.env)
    )
    if sources.stands_in_for and named.variables:
        return named
    if named.variables or _brings_a_login(profile):
        return over(slot, named, own)
    login = Login()
    for each in _of_default(slot, profile):
        login = over(slot, login, each)
    shell = among(of_shell(job, profile.agent or ""), slot.names)
    there = among(shell, slot.destination)
    if any(name in own.variables for name in slot.destination):
        return over(slot, login, own)
    if own_keys(slot, own.variables) and there:
        return Login(
            {name: shell[name] for name in shell if name not in slot.keys} | dict(own.variables), JOB
        )
    if not login.variables or (there and there != among(login.variables, slot.destination)):
        login = Login(shell, SHELL)
    if login.source == SHELL and not any(name in own.variables for name in slot.keys):
        return Login({**login.variables, **own.variables}, SHELL)
    return over(slot, login, own)


def _of_default(slot: Provider, profile: Profile) -> Iterator[Login]:
    if default := profile.sources.default:
        yield _of_profile(slot, profile, DEFAULT, default.agent, default.env)
        stored = among(default.logins.get(profile.agent or "", {}), slot.names)
        yield Login(stored, f"matins setup {profile.agent}")


def _of_profile(slot: Provider, profile: Profile, name: str, agent: str | None, env: Variables) -> Login:
    """Nothing if its login is another agent's, or has an address that this agent would pass over."""
    is_its = agent == profile.agent or (agent is None and (name != DEFAULT or not among(env, slot.ignored)))
    return _part(slot, env, f"the profile {name}") if is_its else Login()


def _part(slot: Provider, variables: Variables, source: str) -> Login:
    """With empty values, by which a person says that there is to be none."""
    return Login(
        {name: variables[name] for name in slot.names if name in variables and not is_shared(name)}, source
    )


def _brings_a_login(profile: Profile) -> bool:
    """A named profile's wrapper, or its own folder for the agent, may lead to another account or server."""
    folders = (
        "HOME",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        *agents.facts(profile.agent or "").folder_variables,
    )
    return profile.sources.name != DEFAULT and bool(profile.wrapper or among(profile.sources.env, folders))


def _refuse_without_key(slot: Provider, login: Login, env: Variables, job: Job, profile: Profile) -> None:
    """The agent would send its own login to the shell's address, or the prompt to another provider."""
    agent, there = profile.agent or "", among(login.variables, slot.destination)
    if profile.wrapper:
        return
    if agents.facts(agent).many_providers:
        if agents.login(agent).provider(profile.args, profile.model, env) not in slot.name.split():
            return
    raise Failure(
        f"the shell that made the job has {' and '.join(there)} for {agent}, and the job lacks the key that goes"
        f' with it; run "{command_to_store(job, profile, login.variables)}", or give --env {next(iter(there))}='
        f" for {agent}'s own login"
    )
