"""`matins mcp` in the user's settings of an agent that speaks MCP."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from matins.agents import jsonc, user_settings
from matins.agents.offer import Done
from matins.agents.text import as_record
from matins.errors import Failure, quote

NAME = "matins"

type Entry = dict[str, Any]


class Place(NamedTuple):
    """Where an agent lists its servers, and how the list is changed."""

    agent: str
    files: list[str]
    table: str = "mcpServers"
    add_flags: tuple[str, ...] | None = None
    """For the agent's `mcp add`; None to edit the file instead."""
    remove_flags: tuple[str, ...] | None = None
    """The same for `mcp remove`."""


def usual(server: list[str]) -> Entry:
    return {"command": server[0], "args": server[1:]}


def register(place: Place, wanted: Entry, after_adding: Callable[[], None] = lambda: None) -> Done:
    user_settings.program(place.agent)
    if odd := next((word for word in _words(wanted) if re.search(r"\$[\w{]|\{(env|file):", word)), None):
        raise Failure(f"agents expand variables in a path such as {quote(odd)}; use a plainer folder name")
    found = _entries(place)
    for path, entry in found.items():
        if not _is_ours(entry):
            raise Failure(f'{path} has another MCP server named "{NAME}"; rename or remove that one first')
        # What the user has added to the entry, such as an approval, stays.
        if _holds(entry, wanted):
            return Done(False, path, _switched_off(entry, path))
    remove(place)
    if place.add_flags is not None:
        user_settings.command(place.agent, "mcp", "add", *place.add_flags, NAME, "--", *_words(wanted))
    else:
        _insert(place, wanted)
    after_adding()
    for path, entry in _entries(place).items():
        if _holds(entry, wanted):
            return Done(
                True, path, ("The earlier entry, with any settings in it, was replaced.",) * len(found)
            )
    raise Failure(f"`{place.agent} mcp add` reported no error, but the server is not in {place.files[0]}")


def remove(place: Place) -> Done:
    ours = [path for path, entry in _entries(place).items() if _is_ours(entry)]
    for path in ours:
        if place.remove_flags is not None:
            try:
                user_settings.command(place.agent, "mcp", "remove", *place.remove_flags, NAME)
            except Failure as error:
                raise Failure(f'{error}; or remove the server "{NAME}" from {path} yourself') from None
        else:
            table = place.table
            alone = len(user_settings.settings(path)[table]) == 1
            user_settings.rewrite(
                path, jsonc.without(user_settings.read(path), *([table] if alone else [table, NAME]))
            )
        if _is_ours(_entries(place).get(path, {})):
            raise Failure(f'the server "{NAME}" is still in {path}; remove it there')
    return Done(bool(ours), (ours or place.files)[0])


def _entries(place: Place) -> dict[str, Entry]:
    tables = {path: as_record(user_settings.settings(path).get(place.table)) for path in place.files}
    return {path: as_record(table[NAME]) for path, table in tables.items() if NAME in table}


def _words(entry: Entry) -> list[Any]:
    command, args = entry.get("command"), entry.get("args")
    return command if isinstance(command, list) else [command, *(args if isinstance(args, list) else ())]


def _is_ours(entry: Entry) -> bool:
    """Also one that the user wrote, as `matins mcp` or `uvx matins mcp`."""
    return re.search(r"\bmatins(\.exe)? mcp\b", " ".join(map(str, _words(entry)))) is not None


def _holds(entry: Entry, wanted: Entry) -> bool:
    passed = (set(wanted.get(key, ())) <= set(entry.get(key) or ()) for key in ("env", "env_vars"))
    return _words(entry) == _words(wanted) and all(passed)


def _switched_off(entry: Entry, path: str) -> tuple[str, ...]:
    return (f"It is switched off in {path}.",) if entry.get("enabled") is False else ()


def _insert(place: Place, entry: Entry) -> None:
    [path] = place.files
    try:
        user_settings.rewrite(path, jsonc.adding(user_settings.read(path), (place.table, NAME), entry))
    except ValueError as error:
        raise Failure(f"cannot add to {path}: {error}") from None
