"""The files of the Pi extension, and its commands."""

import json
import os
import sys

from matins import home
from matins.agents.pi.registration import EXTENSION_FOLDER as EXTENSION_FOLDER
lazy from matins.tools import DEFINITIONS

COMMANDS = {
    "tick": "Scheduled jobs: status, list, get, run, show, log, kill, enable, disable, delete",
    "cron": "The same as /tick",
    "remind": "Send this session a message later: /remind 10m TEXT",
    "loop": "Send this session a message again and again: /loop 5m TEXT",
    "tasks": "List or cancel this session's reminders and loops",
    "later": "Put a chore in the backlog, to be done at night: /later TEXT",
    "timer": 'Tell the agent to "proceed" after a wait: /timer [MINUTES|auto|cancel]',
}

_SOURCE = os.path.join(os.path.dirname(__file__), "pi_extension")


def install(folder: str) -> str:
    """Copy the extension into a state folder, and return the path for `pi install`.

    It is a copy so that Pi still finds it when an upgrade has moved the package, or when matins is gone.
    """
    target = home.make(folder, EXTENSION_FOLDER)
    manifest = {"name": "matins", "private": True, "type": "module", "pi": {"extensions": ["./index.js"]}}
    setup = {"python": sys.executable, "home": folder, "tools": DEFINITIONS, "commands": COMMANDS}
    files = {"setup.json": json.dumps(setup), "package.json": json.dumps(manifest)}
    for name in os.listdir(_SOURCE):
        if name.endswith(".js"):
            files[name] = _read(os.path.join(_SOURCE, name))
    for name, text in files.items():
        path = os.path.join(target, name)
        if not os.path.exists(path) or _read(path) != text:
            home.write(path, text)
    return target


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace", newline="") as file:
        return file.read()
