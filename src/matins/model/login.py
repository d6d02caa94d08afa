"""A login is one thing: a key, its address, and whatever selects the provider."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

type Variables = Mapping[str, str]

# Other programs read these too, so a job that is given one has it for all its commands.
_SHARED_STARTS = ("AWS_", "GOOGLE_CLOUD_PROJECT")
_SHARED = {
    *"CLOUDFLARE_ACCOUNT_ID CLOUD_ML_REGION GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS".split(),
    *"GH_TOKEN GITHUB_TOKEN HF_TOKEN".split(),
}
_OF_BEDROCK_ALONE = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK")


class Provider(NamedTuple):
    """The variables by which an agent logs in at one provider."""

    name: str
    keys: tuple[str, ...]
    address: tuple[str, ...] = ()
    """They say where the keys are sent."""
    details: tuple[str, ...] = ()
    """A region, a project and the like."""
    switch: str | None = None
    """It makes the agent use this provider and not its usual one."""
    ignored: tuple[str, ...] = ()
    """Addresses that other agents read beside the same keys, and this one does not."""
    is_hidden: bool = False
    """The agent keeps these from its MCP servers, so a job that it makes cannot know of them."""

    @property
    def destination(self) -> tuple[str, ...]:
        return (self.switch, *self.address) if self.switch else self.address

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.keys, *self.destination, *self.details)


class Login(NamedTuple):
    """What an agent is given, and where that was stored."""

    variables: Variables = {}
    source: str | None = None


def is_shared(name: str) -> bool:
    return name in _SHARED or (name.startswith(_SHARED_STARTS) and not name.startswith(_OF_BEDROCK_ALONE))


def among(variables: Variables, names: Iterable[str]) -> dict[str, str]:
    """Those that have a value."""
    return {name: variables[name] for name in names if variables.get(name)}


def own_keys(provider: Provider, variables: Variables) -> dict[str, str]:
    return among(variables, (name for name in provider.keys if not is_shared(name)))


def joined(providers: Sequence[Provider]) -> Provider:
    """For an agent that has one login at a time, at any of these."""
    return Provider(
        providers[0].name,
        tuple(name for each in providers for name in each.keys),
        tuple(name for each in providers for name in each.destination),
        tuple(name for each in providers for name in each.details),
        ignored=providers[0].ignored,
    )


def over(provider: Provider, lower: Login, upper: Login) -> Login:
    """The login in force where one outranks another. A key never moves to another login's address."""
    if not upper.variables:
        return lower
    merged = Login({**lower.variables, **upper.variables}, upper.source)
    if not (old_keys := own_keys(provider, lower.variables)):
        return merged
    if any(name in upper.variables for name in provider.keys):
        return merged if own_keys(provider, upper.variables) == old_keys else upper
    stays = among(merged.variables, provider.destination) == among(lower.variables, provider.destination)
    return merged._replace(source=lower.source) if stays else upper
