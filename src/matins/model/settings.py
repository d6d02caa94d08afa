"""The user's settings: what there are, and what each may be."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

lazy from matins.errors import BadInput, quote, suggest
lazy from matins.model import agent, options

TIMERS = ("auto", "launchd", "windows", "wsl", "cron", "systemd", "none")
_UNITS = {"k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


class Setting(NamedTuple):
    help: str
    default: str | None = None
    read: Callable[[str], str] = str
    secret: bool = False


def size(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([kmgt])b?", text.lower())
    if not found:
        raise BadInput(f"{quote(text)} is not a size, such as 500MB or 5GB")
    return int(float(found[1]) * _UNITS[found[2]])


def _size(text: str) -> str:
    size(text)
    return text


def _age(text: str) -> str:
    if (age := options.duration(text)) == "0":
        raise BadInput('0 could mean never or always; give a length, such as "1s" or "3650d"')
    return age


def _switch(text: str) -> str:
    return "true" if options.switch(text) else "false"


def _addresses(text: str) -> str:
    return " ".join(map(options.address, text.split()))


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://\S+", text):
        raise BadInput("the address must start with http:// or https://")
    return text


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.\[\]:-]+:[0-9]{1,5}", text):
        raise BadInput(f"{quote(text)} is not HOST:PORT, such as localhost:7233")
    return text


def _file(text: str) -> str:
    path = os.path.abspath(os.path.expanduser(text))
    if not os.path.isfile(path):
        raise BadInput(f"there is no file {quote(path)}")
    return path


# The lambdas put off loading `options`, which only a change of a setting needs.
SETTINGS = {
    "default-agent": Setting(
        "the agent of new jobs that name none", read=lambda text: options.choice(text, agent.NAMES)
    ),
    "default-model": Setting("the model of the default agent's jobs that name none"),
    "timer": Setting(
        f"the OS timer: {', '.join(TIMERS)}",
        "auto",
        lambda text: options.choice(text, TIMERS),
    ),
    "max-parallel": Setting(
        "how many scheduled runs go at once", "4", lambda text: str(options.number(text, 1, 1000))
    ),
    "retention": Setting("how long transcripts are kept", "7d", _age),
    "retention-size": Setting("the most that one job's transcripts may take", "500MB", _size),
    "worktree-size": Setting("the most that kept worktrees may take", "5GB", _size),
    "budget-day": Setting(
        "the most that all jobs may spend in a day", read=lambda text: options.budget(text)
    ),
    "budget-month": Setting(
        "the most that all jobs may spend in a month", read=lambda text: options.budget(text)
    ),
    "later-window": Setting(
        "the hours in which the backlog runs", "00:00-06:00", lambda text: options.hours(text)
    ),
    "later-reserve": Setting(
        "how much of a subscription's quota the backlog leaves", "25%", lambda text: options.percent(text)
    ),
    "sandbox": Setting("put the agents of new jobs in the sandbox", "false", _switch),
    "auto-resume": Setting("in Pi, set /timer by itself after a usage limit", "false", _switch),
    "notify": Setting("Apprise URLs for every job, with spaces between", read=_addresses, secret=True),
    "notify-desktop": Setting("show notifications on the desktop", "true", _switch),
    "heartbeat": Setting("a URL to ping while the timer ticks", read=_web_address, secret=True),
    "temporal": Setting("the fleet's Temporal server, as HOST:PORT", read=_host),
    "temporal-namespace": Setting("its namespace", "default"),
    "temporal-tls": Setting("connect to it over TLS; always so with an API key", "false", _switch),
    "temporal-ca": Setting("a file with its certificate authority", read=_file),
    "temporal-cert": Setting("a file with this machine's certificate", read=_file),
    "temporal-key": Setting("a file with that certificate's key", read=_file),
    "temporal-api-key": Setting("its API key", secret=True),
}


def find(name: str) -> str:
    """A setting's name, by any of its spellings."""
    for known in SETTINGS:
        if known.replace("-", "") == re.sub("[-_]", "", name.lower()):
            return known
    raise BadInput(f"unknown setting {quote(name)}{suggest(name, SETTINGS)}")


def checked(name: str, raw: str, source: str = "") -> str:
    """A value in its usual spelling. `source` names the variable that gave it, if one did."""
    try:
        if not raw.strip():
            raise BadInput(f'the value is empty; "matins config unset {name}" removes it')
        return SETTINGS[name].read(options.text_of(raw).strip())
    except BadInput as error:
        raise BadInput(f"{source or name}: {error}") from None
