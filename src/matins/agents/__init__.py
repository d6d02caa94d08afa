"""One folder per agent, each with the same modules. A module is loaded when it is first asked for."""

from importlib import import_module
from typing import cast

lazy from matins.agents.fact_sheet import Facts
lazy from matins.agents.protocols import Access, Command, Login, Quota, Registration, Sessions, Stream
lazy from matins.model.agent import NAMES as NAMES


def facts(name: str) -> Facts:
    return cast("Facts", import_module(f"matins.agents.{name}").FACTS)


def access(name: str) -> Access:
    return cast("Access", _module(name, "access"))


def command(name: str) -> Command:
    return cast("Command", _module(name, "command"))


def login(name: str) -> Login:
    return cast("Login", _module(name, "login"))


def quota(name: str) -> Quota:
    return cast("Quota", _module(name, "quota"))


def registration(name: str) -> Registration:
    return cast("Registration", _module(name, "registration"))


def sessions(name: str) -> Sessions:
    return cast("Sessions", _module(name, "sessions"))


def stream(name: str) -> Stream:
    return cast("Stream", _module(name, "stream"))


def _module(name: str, part: str) -> object:
    return import_module("matins.agents.shell" if name == "shell" else f"matins.agents.{name}.{part}")


def folder_variables() -> tuple[str, ...]:
    """Those of all agents."""
    return tuple(variable for name in NAMES if name != "shell" for variable in facts(name).folder_variables)
