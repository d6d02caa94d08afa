"""Whether a profile's runs are billed by the token or come out of a plan, as far as is known before one."""

from collections.abc import Mapping

from matins import agents
from matins.model.profiles import Profile
from matins.model.run import Billing

_COSTS: dict[Billing | None, str] = {
    "plan": "Its runs use your plan, up to the plan's limit.",
    "billed": "Its runs are billed by the token; --budget-run limits that.",
    None: "Its runs may be billed by the token; --budget-run limits that.",
}


def of(profile: Profile, env: Mapping[str, str]) -> Billing | None:
    if profile.agent is None or profile.agent == "shell":
        return None
    provider = agents.login(profile.agent).provider(profile.args, profile.model, env)
    return agents.quota(profile.agent).billing(provider, env)


def reserve_note(profile: Profile, env: Mapping[str, str]) -> str | None:
    """What to say of a job's reserve, if it can have no effect."""
    if profile.agent is None or profile.agent == "shell":
        return None
    billing = of(profile, env)
    if not agents.quota(profile.agent).GIVES_READINGS:
        return f"No reserve applies, since {profile.agent} gives no quota readings. {_COSTS[billing]}"
    if billing == "billed":
        return f"No reserve applies, since {profile.agent} uses an API key here. {_COSTS[billing]}"
    return None
