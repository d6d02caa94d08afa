"""A job's options, declared once. Flags, tool schemas, front matter and forms all come from here."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from matins.model import agent
from matins.model.job import Access, Delivery, NotifyOn, Spec, WhileOpen
lazy from matins.errors import BadInput, quote, suggest
lazy from matins.model import budgets
lazy from matins.schedule import durations, window, zones

MAX_PROMPT = 1024 * 1024
MAX_VALUE = 64 * 1024
ACCESS = get_args(Access.__value__)


class Option(NamedTuple):
    key: str
    """The field of `Spec`."""
    metavar: str
    help: str
    shape: Literal["text", "number", "switch", "list", "variables"] = "text"
    choices: tuple[str, ...] = ()
    read: Callable[[str], str] | None = None
    """Checks one value, and gives its usual spelling."""
    most: int = 100
    """Of a number."""

    @property
    def flag(self) -> str:
        """Its name on the command line and in front matter."""
        return self.key.replace("_", "-")

    @property
    def field(self) -> str:
        """Its name in JSON and in tools."""
        first, *rest = self.key.split("_")
        return first + "".join(word.title() for word in rest)

    @property
    def default(self) -> Any:
        return Spec._field_defaults[self.key]


def name(text: str, what: str = "job") -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise BadInput(
            f"{quote(text)} cannot name a {what}: use up to 64 letters, digits, "
            '"_", "." and "-", starting with a letter or digit'
        )
    return text


def duration(text: str) -> str:
    return durations.show(durations.parse(text))


def hours(text: str) -> str:
    return window.read(text)


def percent(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,2}) ?(%|percent)?", text.lower())
    if not found:
        raise BadInput(f"{quote(text)} is not a share from 0% to 99%, such as 30%")
    return f"{int(found[1])}%"


def budget(text: str) -> str:
    budgets.parse(text)
    return text


def address(text: str) -> str:
    if not re.match(r"[A-Za-z0-9+]+://", text):
        raise BadInput("the address is not a URL, such as ntfy://topic or json://host/path")
    return text


def _prompt(text: str) -> str:
    if len(text.encode()) > MAX_PROMPT:
        raise BadInput("it is over the limit of 1 MiB; put the bulk in a file, and name that in the prompt")
    return text


def path(text: str) -> str:
    whole = os.path.abspath(os.path.expanduser(text))
    try:
        return text_of(whole)
    except BadInput as error:
        raise BadInput(f"the path {quote(whole)} cannot be stored: {error}") from None


def _zone(text: str) -> str:
    return zones.check(text)


def _jitter(text: str) -> str:
    return "auto" if text.lower() == "auto" else duration(text)


_BUDGET = "in dollars (0.50) or tokens (200k)"

GROUPS = {
    "The job": (
        Option("prompt", "TEXT", "what the agent is to do; for shell, the script", read=_prompt),
        Option("when", "WHEN", 'the schedule: "every weekday at 9am", "30m", "0 9 * * 1-5", "manual"'),
        Option("cwd", "DIR", "the folder to work in (default: here)", read=path),
        Option("agent", "AGENT", "who does it (default: the only one installed)", choices=agent.NAMES),
        Option("model", "MODEL", "the model, as the agent spells it (default: the agent's own)"),
    ),
    "The agent": (
        Option("effort", "LEVEL", "how hard the model thinks, as the agent spells it"),
        Option("profile", "NAME", 'the profile to run under (default: the one named "default")'),
        Option("fallback", "PROFILE", "the profile to use while the job's account is held"),
        Option("env", "NAME[=VALUE]", "store a variable; with no value, this shell's", "variables"),
        Option("env_file", "FILE", "a file of variables, read at each run", read=path),
        Option("deliver", "TO", "the session to run in", choices=get_args(Delivery.__value__)),
        Option("session", "ID", 'the session for origin and live delivery, or "last"'),
        Option("memory", "", "keep notes from one run to the next", "switch"),
    ),
    "What it may do": (
        Option("access", "LEVEL", "what the agent may do (default: inherit)", choices=ACCESS),
        Option("allow", "PATTERN", "a command allowed under read or edit access: 'git log*'", "list"),
        Option(
            "sandbox",
            "",
            "let it do anything, inside the operating system's sandbox (default: the setting)",
            "switch",
        ),
        Option("net", "HOST", "a host or a preset that the sandbox may reach", "list"),
        Option("read", "DIR", "one more folder that the sandbox may read", "list", read=path),
        Option("write", "DIR", "one more folder that the sandbox may write", "list", read=path),
    ),
    "Time": (
        Option("tz", "ZONE", "pin the schedule to a zone (default: follow the machine's)", read=_zone),
        Option("timeout", "DURATION", "end a run that takes longer; 0 for no limit", read=duration),
        Option("idle_timeout", "DURATION", "end a run whose agent is silent this long", read=duration),
        Option(
            "late",
            "DURATION",
            "how late a missed slot may still run; 0 as in cron (default: until the next is near)",
            read=duration,
        ),
        Option("window", "HOURS", "start only within these hours: 23:00-07:00", read=hours),
        Option("jitter", "DURATION", 'put each slot off by a fixed part of this, or "auto"', read=_jitter),
    ),
    "Events and folders": (
        Option("each", "CMD", "at each slot, run once for each line that this prints and has not before"),
        Option(
            "folders", "PATTERN", "at each slot, run in each matching folder: '~/src/*'", "list", read=path
        ),
        Option(
            "per_day",
            "N",
            "the most events and inputs that an agent starts in a day (default: 20)",
            "number",
            most=100_000,
        ),
    ),
    "Gates and checks": (
        Option("gate", "CMD", "runs first: exit 0 goes on with its output, a quiet exit 1 skips"),
        Option("if_changed", "CMD", "run only if this prints something else than at the last ok run"),
        Option("check", "CMD", "runs last, and fails the run unless it exits 0"),
        Option(
            "retries",
            "N",
            "repeat a failed run up to N times, even if it may have done work (default: only an outage)",
            "number",
        ),
    ),
    "Proposals": (
        Option("worktree", "", "give each run its own git worktree and branch", "switch"),
        Option("base", "REF", "where a proposal starts (default: the remote's default branch)"),
        Option("setup", "CMD", "runs in the worktree before the agent"),
        Option(
            "while_open",
            "WHAT",
            "what a run does while a proposal is open (default: continue)",
            choices=get_args(WhileOpen.__value__),
        ),
        Option("pr", "", "after an ok run, push and open or update a draft pull request", "switch"),
        Option("then", "CMD", "runs after an ok run and its commit"),
    ),
    "Spending": (
        Option("budget_run", "AMOUNT", f"the most that one run may spend, {_BUDGET}", read=budget),
        Option("budget_day", "AMOUNT", "the most that the job may spend in a day", read=budget),
        Option("budget_month", "AMOUNT", "the most that the job may spend in a month", read=budget),
        Option("reserve", "PERCENT", "keep this much of a subscription's quota for yourself", read=percent),
    ),
    "Notifications": (
        Option("notify", "URL", "an Apprise URL to send results to", "list", read=address),
        Option(
            "notify_on",
            "WHAT",
            "when to notify (default: always, and for shell failure)",
            choices=get_args(NotifyOn.__value__),
        ),
    ),
    "Other machines": (
        Option("on", "QUEUE", "run on the workers of this queue", read=lambda text: name(text, "queue")),
    ),
}
"""By the heading under which help and forms show them. The first has all that a first job needs."""
OPTIONS = {option.key: option for group in GROUPS.values() for option in group}

_YES = ("true", "yes", "on", "y", "1")
_NO = ("false", "no", "off", "n", "0")


def find(word: str) -> Option:
    """An option by any of its spellings."""
    bare = re.sub("[-_ ]", "", word.lower())
    for option in OPTIONS.values():
        if option.key.replace("_", "") == bare:
            return option
    raise BadInput(f"unknown option {quote(word)}{suggest(word, (o.flag for o in OPTIONS.values()))}")


def revise(spec: Spec, changes: Mapping[str, object]) -> Spec:
    """Apply raw values by key. None unsets an option; variables are merged, and None removes one."""
    values: dict[str, Any] = {}
    for key, raw in changes.items():
        option = OPTIONS.get(key) or find(key)
        try:
            values[option.key] = value(option, raw, getattr(spec, option.key))
        except BadInput as error:
            raise BadInput(f"{option.flag}: {error}") from None
    return spec._replace(**values)


def value(option: Option, raw: object, old: Any = None) -> Any:
    if raw is None or (isinstance(raw, str) and not raw.strip()):
        return option.default
    if option.shape == "switch":
        return switch(raw)
    if option.shape == "number":
        return number(raw, 0, option.most)
    if option.shape == "variables":
        return variables(raw, old or {})
    if option.shape == "list":
        return tuple(_one(option, item) for item in (raw if isinstance(raw, list | tuple) else [raw]))
    return _one(option, raw)


def switch(raw: object) -> bool:
    word = str(raw).strip().lower()
    if word not in _YES + _NO:
        raise BadInput(f"{quote(str(raw))} is neither true nor false")
    return word in _YES


def number(raw: object, least: int, most: int) -> int:
    word = str(raw).strip()
    if not re.fullmatch("[0-9]{1,9}", word) or not least <= int(word) <= most:
        raise BadInput(f"{quote(word)} is not a whole number from {least} to {most}")
    return int(word)


def choice(text: str, choices: tuple[str, ...]) -> str:
    if text.lower() not in choices:
        raise BadInput(f"{quote(text)} is not one of {', '.join(choices)}{suggest(text, choices)}")
    return text.lower()


def variables(raw: object, old: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(raw, Mapping):
        raise BadInput("expected names with their values")
    merged = dict(old)
    for key, content in raw.items():
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", str(key)):
            raise BadInput(f"{quote(str(key))} cannot name a variable")
        if content is None:
            merged.pop(key, None)
        else:
            merged[key] = text_of(content, MAX_VALUE)
    return merged


def pairs(given: list[str]) -> dict[str, str]:
    """NAME=VALUE, or NAME for this shell's value."""
    found = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals and name not in os.environ:
            raise BadInput(f"--env {quote(name[:40])}: this shell has no such variable; give NAME=VALUE")
        found[name] = value if equals else os.environ[name]
    return found


def text_of(raw: object, most: int = MAX_VALUE) -> str:
    if isinstance(raw, bool) or not isinstance(raw, str | int | float):
        raise BadInput(f"expected text, not a {type(raw).__name__}")
    text = str(raw)
    if len(text) > most:
        raise BadInput(f"it is over the limit of {most // 1024} KiB")
    if "\0" in text or (not text.isascii() and re.search("[\ud800-\udfff]", text)):
        raise BadInput("it holds bytes that are not UTF-8 text")
    return text


def _one(option: Option, raw: object) -> str:
    text = text_of(raw, MAX_PROMPT * 4) if option.key == "prompt" else text_of(raw).strip()
    if option.choices:
        return choice(text, option.choices)
    return option.read(text) if option.read else text
