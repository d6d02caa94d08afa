"""One folder per agent, each with the same modules. A module is loaded when it is first asked for."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from matins.agents.contract import Access, Command, Login, Registration, Sessions, Stream
    from matins.agents.fact_sheet import Facts

# Each is the name of a folder here, and of the agent's program.
NAMES = ("pi", "claude", "codex", "gemini", "copilot", "opencode", "shell")


def facts(name: str) -> "Facts":
    return cast("Facts", import_module(f"matins.agents.{name}").FACTS)


def access(name: str) -> "Access":
    return cast("Access", _module(name, "access"))


def command(name: str) -> "Command":
    return cast("Command", _module(name, "command"))


def login(name: str) -> "Login":
    return cast("Login", _module(name, "login"))


def registration(name: str) -> "Registration":
    return cast("Registration", _module(name, "registration"))


def sessions(name: str) -> "Sessions":
    return cast("Sessions", _module(name, "sessions"))


def stream(name: str) -> "Stream":
    return cast("Stream", _module(name, "stream"))


def _module(name: str, part: str) -> object:
    return import_module("matins.agents.shell" if name == "shell" else f"matins.agents.{name}.{part}")


def folder_variables() -> tuple[str, ...]:
    """Those of all agents."""
    return tuple(variable for name in NAMES if name != "shell" for variable in facts(name).folder_variables)


class Agent:
    """The parts of an agent that a run uses, loaded together."""

    def __init__(self, name: str) -> None:
        self.start, self.reopen = command(name).start, command(name).reopen
        self.view, self.refuse, self.login = stream(name).view, access(name).refuse, login(name).check
        self.REPORTS_COST, self.CAN_FORK = facts(name).reports_cost, facts(name).can_fork


load = Agent


class _Keys(Mapping[str, tuple[str, ...]]):
    def __getitem__(self, name: str) -> tuple[str, ...]:
        if name not in NAMES:
            raise KeyError(name)
        return facts(name).keys

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


KEYS = _Keys()

if TYPE_CHECKING:
    FOLDER_VARIABLES: tuple[str, ...]
else:

    def __getattr__(name: str) -> Any:
        if name == "FOLDER_VARIABLES":
            return folder_variables()
        raise AttributeError(name)
