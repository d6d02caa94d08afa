"""Which variables and files make up each agent's login. The tables are in the agents' own login.py."""

from collections.abc import Iterable, Sequence
from functools import cache

from matins import agents
lazy from matins.model import login
lazy from matins.model.login import Provider, Variables, among

AGENTS = tuple(name for name in agents.NAMES if name != "shell")


def slots(agent: str, env: Variables) -> Sequence[Provider]:
    """One for each login that the agent can have at the same time."""
    if agent not in AGENTS:
        return ()
    known = agents.login(agent).known(env)
    return known if agents.facts(agent).many_providers else [login.joined(known)]


def in_use(agent: str, env: Variables, provider: str = "") -> list[Provider]:
    """For an agent of many providers: the one named, or if that is unknown all that have a key of their own."""
    known = agents.login(agent).known(env)
    if agents.facts(agent).many_providers:
        named = [each for each in known if provider in each.name.split()]
        return named or [each for each in known if login.own_keys(each, env)]
    switched = (each for each in known if env.get(each.switch or "", "").lower() not in ("", "0", "false"))
    return [next(switched, known[0])]


def offered(agent: str, shell: Variables, provider: str = "") -> list[Provider]:
    """Those in use, but for one whose key belongs to an address that this agent would pass over."""
    return [each for each in in_use(agent, shell, provider) if not among(shell, each.ignored)]


def found_in(agent: str, shell: Variables, provider: str = "") -> dict[str, str]:
    """The whole login that the agent would take from these variables."""
    return among(shell, (name for each in offered(agent, shell, provider) for name in each.names))


def names(agent: str, env: Variables) -> list[str]:
    return list(_slot_by_name(tuple(slots(agent, env))))


def slots_with(agent: str, env: Variables, variables: Iterable[str]) -> list[Provider]:
    """Those that any of these variables belongs to."""
    known = tuple(slots(agent, env))
    places = _slot_by_name(known)
    return [known[at] for at in sorted({at for name in variables for at in places.get(name, ())})]


def private_names(env: Variables, *of_agents: str) -> set[str]:
    """The variables that are for those agents' logins and nothing else."""
    return {name for agent in of_agents for name in names(agent, env) if not login.is_shared(name)}


@cache
def _slot_by_name(known: tuple[Provider, ...]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for at, slot in enumerate(known):
        for name in slot.names:
            places.setdefault(name, []).append(at)
    return places
