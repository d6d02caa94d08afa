"""One protocol for each module of an agent's folder. Only the type checker loads them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from matins.agents.contract import Caller, Event, Found, Launch, Presence, Record, Request
from matins.agents.offer import Done, Offer
from matins.model.login import Provider
from matins.model.run import Billing


class Access(Protocol):
    def refuse(self, access: str, allow: Sequence[str]) -> str | None:
        """Why this agent cannot enforce that access, or None if it can."""


class Command(Protocol):
    def start(self, request: Request) -> Launch:
        """Raises `Failure` if the start cannot work, as when the session to resume is gone."""

    def reopen(self, program: str, session: str, session_file: str | None) -> list[str]:
        """The command that opens a session in the agent's own interface."""


class Login(Protocol):
    def known(self, env: Mapping[str, str]) -> Sequence[Provider]:
        """Its providers, the usual one first."""

    def files(self, env: Mapping[str, str]) -> Sequence[str]:
        """Where it keeps logins."""

    def from_settings(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """The variables that its own settings give it, in any run."""

    def provider(self, args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
        """Who would be paid, or "" if unknown. It is part of the account's name, by which holds are stored."""

    def check(self, program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
        """Is it logged in under `env` (None: cannot tell without a model call), and how to log in."""


class Quota(Protocol):
    GIVES_READINGS: bool

    def billing(self, provider: str, env: Mapping[str, str]) -> Billing | None:
        """As far as its settings tell. Its stream may know better."""


class Registration(Protocol):
    def register(self, offer: Offer) -> Done: ...

    def remove(self) -> Done: ...

    def variables(self, own: Sequence[str], of_jobs: Sequence[str]) -> list[str]:
        """The variables that the agent hands the MCP server only if its entry asks for them."""


class Sessions(Protocol):
    def by_id(self, session: str, cwd: str, env: Mapping[str, str]) -> Found | None: ...

    def newest_first(self, cwd: str, env: Mapping[str, str]) -> Iterator[Found]:
        """The sessions of one folder, given by its real path."""

    def presence(self, session: str, session_file: str | None, env: Mapping[str, str]) -> Presence: ...

    def send(self, session: str, text: str, env: Mapping[str, str]) -> bool:
        """To an idle session. False if nothing was sent; raises `Failure` if it was sent and not taken up."""

    def caller(self, meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Caller:
        """From an MCP call's metadata and the server's environment. Finding the model may take seconds."""


class Stream(Protocol):
    def view(self, record: Record) -> Sequence[Event]:
        """One stored record as events, without regard to those before it. Never raises."""


type Parts = tuple[Access, Command, Login, Quota, Registration, Sessions, Stream]
"""Each agent's `__init__.py` assigns its modules to this, so that mypy checks them."""
