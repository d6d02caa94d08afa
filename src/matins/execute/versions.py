"""Refusing an agent that is too old to work. An old one may run without its tools, and still end well."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from matins import agents
from matins.agents import text
from matins.errors import quote
from matins.store import Error, Store, values


def refusal(
    store: Store, agent: str, program: str, env: Mapping[str, str], *, may_start: bool = True
) -> str | None:
    """Why that program will not do. One that does not tell its version is let try."""
    if agent == "shell":
        return None
    facts, path = agents.facts(agent), os.path.realpath(program)
    version = _of_package(path, facts.package)
    # An agent that updates itself may be newer than the package that installed it.
    if may_start and (version is None or _is_older(version, facts.oldest)):
        version = _asked(store, program, env, facts.oldest) or version
    if version is None or not _is_older(version, facts.oldest):
        return None
    return (
        f"{agent} {version} at {quote(program)} is too old: matins needs {facts.oldest} or newer; "
        f'upgrade it, as with "npm install -g {facts.package}@latest"'
    )


def _of_package(path: str, package: str) -> str | None:
    """Reading it costs far less than a start of Node."""
    for folder in islice(text.upwards(os.path.dirname(path)), 3):
        if os.path.isfile(manifest := os.path.join(folder, "package.json")):
            with suppress(OSError, ValueError), open(manifest, "rb") as file:
                found = text.as_record(json.load(file))
                if found.get("name") == package:
                    return _version_in(text.as_text(found.get("version")))
    return None


def _asked(store: Store, program: str, env: Mapping[str, str], oldest: str) -> str | None:
    """Asked once for each file. An old version is not remembered, as an upgrade may leave a shim as it was."""
    file, name = os.stat(program), f"version {program!a}"
    stamp = f"{file.st_ino} {file.st_size} {file.st_mtime_ns} "
    known = values.get(store, "facts", name) or ""
    version = _version_in(known.removeprefix(stamp))
    if known.startswith(stamp) and not (version and _is_older(version, oldest)):
        return version
    code, said = text.ask([program, "--version"], env)
    version = _version_in(said) if code == 0 else None
    with suppress(Error), store.write():
        values.put(store, "facts", name, stamp + (version or ""))
    return version


def _version_in(said: str) -> str | None:
    """A build from source calls itself 0.0.0."""
    found = re.search(r"(?<![\d.])\d{1,6}\.\d{1,6}\.\d{1,6}(?!\d)", said)
    return found[0] if found and found[0] != "0.0.0" else None


def _is_older(version: str, other: str) -> bool:
    return [*map(int, version.split("."))] < [*map(int, other.split("."))]
