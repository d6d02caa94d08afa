"""A new job's name, prompt and schedule: from `add`'s words, and on a terminal by asking for the rest."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple

from matins import clock, programs
from matins.cli import out, parsing
from matins.errors import BadInput, quote
from matins.model import agent, options
from matins.model.job import Spec
from matins.service import defaults, rules
from matins.store import Store, jobs, settings
lazy from matins.schedule import line, parse


class Draft(NamedTuple):
    name: str
    changes: dict[str, object]
    is_split: bool
    """The prompt and the schedule were taken from one text."""


def complete(store: Store, words: list[str], flags: Mapping[str, object], *, may_ask: bool) -> Draft:
    """`words` are a name, a text, or both in that order."""
    changes, (name, text) = dict(flags), _name_and_text(words, "prompt" in flags)
    asks = may_ask and out.is_terminal() and sys.stdin is not None and sys.stdin.isatty()
    zone = options.revise(Spec(), changes).tz or clock.zone()
    if text is not None:
        changes |= _read(text, changes, zone)
    elif "prompt" not in changes:
        if not asks:
            raise BadInput('the prompt is missing; write one like: matins add "fix lint every day at 9am"')
        _ask("What is the agent to do?", lambda said: changes.update(_read(said, changes, zone)))
    is_split = "when" in changes and "when" not in flags
    if "when" not in changes:
        if not asks:
            raise BadInput('it does not say when; add --when "every day at 9am", or --when manual')
        question = 'When? For example "every weekday at 9am", "tonight" or "manual":'
        changes["when"] = _ask(question, lambda said: _check_schedule(said, zone))
    if asks and not (changes.get("agent") or changes.get("profile")) and len(found := _agents(store)) > 1:
        changes["agent"] = _ask(f"Which agent: {', '.join(found)}?", lambda said: options.choice(said, found))
    if name is None:
        name = line.job_name(str(changes["prompt"]), jobs.names(store, done=True))
    return Draft(name, changes, is_split)


def _name_and_text(words: list[str], has_prompt: bool) -> tuple[str | None, str | None]:
    if extra := words[1 if has_prompt else 2 :]:
        raise parsing.unexpected(extra[0])
    if len(words) == 2:
        if " " in words[0].strip():
            raise BadInput(
                f"{quote(words[0])} cannot name a job; if it is the prompt and {quote(words[1])} the schedule, "
                "put --when between them"
            )
        return options.name(words[0]), words[1]
    if words and not has_prompt and (len(words[0].split()) > 1 or words[0].startswith("/")):
        return None, words[0]
    return options.name(words[0]) if words else None, None


def _read(text: str, changes: Mapping[str, object], zone: str) -> dict[str, object]:
    """The prompt, and the schedule in it unless one was given apart."""
    prompt = options.revise(Spec(), {"prompt": text}).prompt
    found = None if "when" in changes else line.split(prompt, clock.now(), zone)
    return {"prompt": found.prompt, "when": found.when} if found else {"prompt": text}


def _check_schedule(text: str, zone: str) -> None:
    parse.parse(text, clock.now(), zone)


def _agents(store: Store) -> tuple[str, ...]:
    """Those to choose among: none if a setting has made the choice."""
    if defaults.usual_agent(settings.defaults(store), rules.A_PERSON):
        return ()
    return tuple(name for name in agent.NAMES if name != "shell" and programs.which(name, os.environ))


def _ask(question: str, take: Callable[[str], object]) -> str:
    """Ask until `take` accepts the answer."""
    while True:
        try:
            if answer := input(question + " ").strip():
                take(answer)
                return answer
        except BadInput as error:
            out.warn(str(error))
        except EOFError:
            out.say()
            raise BadInput("no job was added") from None
