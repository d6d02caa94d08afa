"""/remind, /loop and /tasks: the jobs that are delivered live to this session."""

import re
from contextlib import suppress

from matins import clock, plain
from matins.errors import BadInput, quote
from matins.model.job import Job, Role
from matins.pi.session import Session, moment
from matins.store import jobs, runs
lazy from matins.schedule import line, parse
lazy from matins.service import operations, report

_EXAMPLES = {"remind": "/remind 10m check the build", "loop": "/loop 5m check the build"}
_MOST_WORDS = 16
# Only these carry an interval on. The grammar alone reads "10m first check ..." as "on the 1st of the month".
_GOES_ON = r"\d|(and|between|for|from|on|until|weekdays)$"
_BEGINS_A_TIME = r"\s+(?=(in|at|on|next|every|today|tonight|tomorrow)\b)"


def command(session: Session, name: str, args: str, now: int) -> str:
    first, *rest = args.split() or ["list"]
    if first == "list" and not rest:
        return _listing(session, name, now)
    if first == "cancel":
        return _cancel(session, name, rest, now)
    if name == "tasks":
        raise BadInput(f"/tasks has no {quote(first)}; type /tasks, or /tasks cancel NAME")
    return _create(session, name, args, now)


def completions(session: Session, name: str, before: list[str]) -> dict[str, str]:
    if not before:
        return {"cancel": "cancel one by its name, or all"}
    if before[0] != "cancel":
        return {}
    return {job.id: plain.line(job.spec.prompt, 60) for job in _pending(session, name)} | {"all": ""}


def split(name: str, args: str, now: int, zone: str) -> tuple[str, str]:
    """The schedule and the message. The schedule is what is in quotes, or the most words that read as one."""
    if quoted := re.fullmatch(r'"([^"]+)"\s*(.*)', args, re.DOTALL):
        when, text = _schedule(name, quoted[1], now, zone), quoted[2]
    else:
        args = re.sub(r"(?i)^me\s+", "", args)
        when, text = _at_the_end(name, args, now, zone) or _longest(name, args, now, zone)
        text = re.sub(r"^\s*to\s+", "", text)
    if not text.strip():
        raise BadInput(f"there is no message after the time; type it as in {_EXAMPLES[name]}")
    return when, text.strip()


def _at_the_end(name: str, args: str, now: int, zone: str) -> tuple[str, str] | None:
    """As in "to check the tests in 10 minutes"."""
    if not re.match(r"(to|about|that)\s", args):
        return None
    for word in list(re.finditer(_BEGINS_A_TIME, args))[-_MOST_WORDS:]:
        with suppress(BadInput):
            return _schedule(name, args[word.end() :].rstrip("."), now, zone), args[: word.start()]
    return None


def _longest(name: str, args: str, now: int, zone: str) -> tuple[str, str]:
    found, meaning, reason = None, None, ""
    for word in list(re.finditer(r"\S+", args[:500]))[:_MOST_WORDS]:
        if found and meaning and found[1].lstrip() == args[word.start() :]:
            is_interval, text = meaning.kind == "interval", word[0].lower()
            if text in ("a", "an") or (is_interval and not re.match(_GOES_ON, text)):
                break
        if not line.may_end_with(word[0]):
            continue
        try:
            when = _schedule(name, args[: word.end()], now, zone)
        except BadInput as error:
            # These two mean that some of the message was taken for the schedule.
            reason = reason if str(error).startswith(("unknown word", "cannot read")) else str(error)
            continue
        # A word that changes nothing is the message's.
        if (schedule := parse.parse(when, now, zone)) != meaning:
            found, meaning = (when, args[word.end() :]), schedule
    # In "tomorrow at 9 call", the time is unclear, and not left open.
    if found and not (meaning and meaning.picked and re.match(r"\s*at \d", found[1])):
        return found
    reason = reason or f"{quote(args)} does not begin with a time"
    raise BadInput(f"{reason}. For example: {_EXAMPLES[name]}")


def _schedule(name: str, text: str, now: int, zone: str) -> str:
    if name == "loop":
        if parse.parse(text, now, zone).kind in ("interval", "cron", "calendar"):
            return text
        raise BadInput(f"{quote(text)} is not a schedule that repeats")
    # A reminder fires once, which settles what "10m", "5pm" and "friday 17:00" mean.
    for lead in ("", "in ", "today ", "tomorrow ", "next "):
        with suppress(BadInput):
            if parse.parse(lead + text, now, zone).kind == "once":
                return lead + text
    parse.parse(text, now, zone)
    raise BadInput(f"{quote(text)} is not one moment, and /loop is for what repeats")


def _create(session: Session, name: str, args: str, now: int) -> str:
    when, text = split(name, args, now, clock.zone())
    if name == "loop":
        for job in _pending(session, name):
            if job.state == "enabled" and (job.spec.prompt, job.spec.when.removesuffix(" for 7 days")) == (
                text,
                when,
            ):
                return f"That loop is there already:\n{_line(session, job, now)}"
    role: Role = "reminder" if name == "remind" else "loop"
    change = session.add(role, role, now, prompt=text, when=when, deliver="live")
    return "\n".join([_line(session, change.job, now), *change.notes])


def _pending(session: Session, name: str) -> list[Job]:
    return [
        job
        for job in jobs.of_session(session.store, session.id)
        if job.state != "done"
        and (
            name == "tasks"
            or (job.role != "timer" and (job.plan().schedule.kind == "once") == (name == "remind"))
        )
    ]


def _listing(session: Session, name: str, now: int) -> str:
    if pending := _pending(session, name):
        return "\n".join(
            [*(_line(session, job, now) for job in pending), f"/{name} cancel NAME cancels one."]
        )
    kinds = {"remind": "reminders", "loop": "loops"}.get(name, "reminders or loops")
    return f"This session has no {kinds}. To make one: {_EXAMPLES.get(name, _EXAMPLES['remind'])}"


def _line(session: Session, job: Job, now: int) -> str:
    state = report.state(job, now)
    if state == "enabled" and job.next_at:
        state = f"{moment(job.next_at, now, seconds=True)} (in {plain.span(job.next_at - now)})"
    elif state == "enabled":
        state = "in Pi's queue" if runs.running(session.store, job.id) else "waiting"
    if job.plan().schedule.kind != "once":
        state = f"{report.reading(job)}, {'next ' if job.next_at else ''}{state}"
    return f"{job.id}  {state}: {plain.line(job.spec.prompt, 80)}"


def _cancel(session: Session, name: str, words: list[str], now: int) -> str:
    store, pending = session.store, _pending(session, name)
    if not pending:
        return _listing(session, name, now)
    if not words and len(pending) > 1:
        raise BadInput(f"name one to cancel, or all:\n{_listing(session, name, now)}")
    chosen = pending if words in ([], ["all"]) else [_one(pending, word) for word in words]
    names = list(dict.fromkeys(job.id for job in chosen))
    is_queued = any(runs.running(store, each) for each in names)
    with operations.together(store):
        for each in names:
            operations.delete(store, each, now)
    return f"Cancelled {', '.join(names)}." + (
        " A message that is in Pi's queue already will still arrive." if is_queued else ""
    )


def _one(pending: list[Job], word: str) -> Job:
    """By its name, or by the number at its end."""
    found = [job for job in pending if job.id == word] or [
        job for job in pending if word.isdigit() and job.id.endswith(f"-{word}")
    ]
    if len(found) != 1:
        raise BadInput(f"{quote(word)} is not one of {', '.join(job.id for job in pending)}")
    return found[0]
