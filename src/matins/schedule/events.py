"""Schedules that wait for something to happen: `later`, `on file` and `on push`."""

import re

from matins.schedule import durations
from matins.schedule.model import LEAST_INTERVAL, Schedule
lazy from matins.errors import BadInput, quote

_USUAL_POLL = 5 * durations.MINUTE


def read(text: str) -> Schedule | None:
    """None if it is not one of these. A pattern and a branch keep their case."""
    text = text.strip()
    if text.lower() == "later":
        return Schedule("later")
    if not text.lower().startswith("on "):
        return None
    if found := re.fullmatch(r"(?is)on (?:a )?(?:new )?files?(?:\s+(?:in\s+)?(.*))?", text):
        if not (pattern := (found[1] or "").strip("\"'`")):
            raise BadInput(f'{quote(text)} names no files; write it like "on file inbox/*.pdf"')
        if re.search(r"(?i)\s(every|until|between|for)\s", pattern) and found[1] == pattern:
            raise BadInput(
                f"{quote(text)} has more than a pattern; each tick looks, and --window sets the hours"
            )
        return Schedule("file", file=pattern)
    if not re.match(r"(?i)on push\b", text):
        return None
    found = re.fullmatch(r"(?i)on push(?:\s+to\s+(\w[\w./@+-]*))?(?:,?\s+every\s+(.+))?", text)
    if not found:
        raise BadInput(
            f'cannot read {quote(text)}; write it like "on push" or "on push to origin/main every 10m"'
        )
    every = (
        durations.parse(found[2] if found[2][0].isdigit() else f"1 {found[2]}") if found[2] else _USUAL_POLL
    )
    if every < LEAST_INTERVAL:
        raise BadInput(f"{quote(text)} polls more often than every 5s")
    return Schedule("interval", every=every, push=found[1] or "")


def describe(schedule: Schedule) -> str | None:
    if schedule.kind == "later":
        return "once, in its turn in the backlog"
    if schedule.file:
        return f"for each new or changed file that matches {schedule.file}"
    if schedule.push is None:
        return None
    branch = schedule.push or "the remote's default branch"
    return f"for each push to {branch}, looked for every {durations.show(schedule.every or 0)}"
