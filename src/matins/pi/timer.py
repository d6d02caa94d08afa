"""/timer: a one-shot job that tells the session to proceed, and the usage limit that it is set by."""

import time
from contextlib import suppress
lazy from email.utils import parsedate_to_datetime

from matins import clock, plain
from matins.errors import BadInput, Failure, quote
from matins.model.job import Job
from matins.model.run import Run
from matins.pi.session import Json, Session, moment
from matins.store import runs, sessions
lazy from matins.accounts import limits
lazy from matins.agents.contract import Fault
lazy from matins.schedule import durations
lazy from matins.service import operations
lazy from matins.store import settings

MOST_MINUTES = 1440
MOST_CHARACTERS = 200
USUAL_MINUTES = 300
USUAL_MESSAGE = "proceed"
_BY_SETTING = "auto-resume"
# This machine's clock may be a little ahead of the provider's.
_MARGIN = 5 * clock.SECOND
_RESULT_STAYS = clock.DAY
_DATED = "%a %Y-%m-%d %H:%M"


class Timer:
    def __init__(self) -> None:
        self.job: Job | None = None
        """The session's newest timer."""
        self.run: Run | None = None
        self.is_limited = False
        self.resets_at: int | None = None
        self.refused_message: str | None = None
        """That of a timer whose end the model has just met with an error."""
        self._strikes = 0

    @property
    def is_set(self) -> bool:
        return self.job is not None and self.job.state == "enabled"

    def read(self, session: Session) -> None:
        self.job = job = sessions.last_timer(session.store, session.id)
        run = next(runs.history(session.store, job.id, limit=1), None) if job else None
        self.run = run if job and run and run.job_key == job.key else None

    def footer(self, now: int) -> list[tuple[str, str]]:
        """Texts with their colours."""
        parts = []
        if self.job and self.is_set and self.job.next_at:
            parts.append((f"timer: {self._result(now)}, until {moment(self.job.next_at, now)}", "accent"))
        elif self.job and self.run and (self.is_set or now - self.run.created_at < _RESULT_STAYS):
            colours = {"ok": "success", "failed": "error", "skipped": "error"}
            parts.append((f"timer: {self._result(now)}", colours.get(self.run.status, "accent")))
        hint = " (/timer auto)" if self._reset(now) and not self.is_set else ""
        return [*parts, (self._limit(now) + hint, "warning")]

    def command(self, session: Session, args: str, has_screens: bool, now: int) -> str | Json:
        """What to say, or the screen to open."""
        self.read(session)
        if args == "cancel":
            return self._cancel(session, now)
        if args not in ("", "auto") and not (args.isascii() and args.isdigit() and _fits(int(args[:9]))):
            raise BadInput(f"/timer takes 1 to {MOST_MINUTES} minutes, auto or cancel, and not {quote(args)}")
        if self.is_set and has_screens and args != "auto":
            return {"step": "running", "notes": self.running(session, now)}
        if args == "auto":
            return self.start(session, self.target({"isReset": True}, now), USUAL_MESSAGE, now)
        notes = [limit[0].upper() + limit[1:]] if (limit := self._limit(now)) else []
        if self.job:
            notes += ["Running timer" if self.is_set else "Last timer", *self._record(now)]
        if not has_screens and args:
            return self.start(session, now + int(args) * clock.MINUTE, USUAL_MESSAGE, now)
        if not has_screens:
            return "\n".join(
                notes if self.is_set else ["No timer is running; /timer MINUTES starts one.", *notes]
            )
        reset = None if args else self._reset(now)
        minutes = -(-(reset - now) // clock.MINUTE) if reset else int(args or USUAL_MINUTES)
        wait = {"minutes": minutes, "isReset": bool(reset)}
        step = "message" if args else "duration"
        return {"step": step, "notes": notes, "wait": wait, "most": MOST_MINUTES, "message": USUAL_MESSAGE}

    def running(self, session: Session, now: int) -> list[str]:
        self.read(session)
        return ["A timer is running" if self.is_set else "The timer has ended", "", *self._record(now)]

    def leave(self, session: Session, now: int) -> str | None:
        """For another session. Left set, the timer would start an unseen agent in the folder that is in use."""
        self.read(session)
        if not (self.job and self.is_set):
            return None
        self._cancel(session, now)
        due = moment(self.job.plan().schedule.at or now, now)
        return plain.text(f"The last session's timer is cancelled: {quote(self.job.spec.prompt)} at {due}.")

    def target(self, wait: Json, now: int) -> int:
        if not wait["isReset"]:
            if not _fits(wait["minutes"]):
                raise BadInput(f"Choose 1 to {MOST_MINUTES} minutes.")
            return now + int(wait["minutes"]) * clock.MINUTE
        if self.resets_at:
            return max(self.resets_at, now) + _MARGIN
        why = "the usage limit came with no reset time" if self.is_limited else "no usage limit has been hit"
        raise Failure(f"{why}; /timer MINUTES sets a timer of your own")

    def preview(self, wait: Json, now: int) -> str:
        at = self.target(wait, now)
        why = ", when the limit resets" if wait["isReset"] else ""
        return f"{_length(at - now)}, until {moment(at, now)} ({_utc(at, now)} UTC){why}"

    def start(self, session: Session, at: int, message: str, now: int, name: str = "timer") -> str:
        self.read(session)
        if self.is_set:
            raise Failure("this session has a timer already; /timer cancel ends it")
        when = clock.iso(at) or ""
        change = session.add("timer", name, now, prompt=message, when=when, deliver="origin", timeout="0")
        said = (
            f"Timer set: {quote(message)} in {_length(at - now)}, at {moment(at, now)} ({_utc(at, now)} UTC)."
        )
        return plain.text("\n".join([said, *change.notes]))

    def replied(self, session: Session, reply: Json, now: int) -> None:
        """Take in the agent's last reply: a new one, or the one that the session was opened with."""
        self.read(session)
        is_limited, resets_at = _read_limit(reply) if reply["error"] is not None else (False, None)
        # Over a reload the response's headers are gone, and what they said still holds.
        self.resets_at = resets_at or (self.resets_at if is_limited and not reply["isNew"] else None)
        self.is_limited = is_limited
        if not reply["isNew"]:
            return
        self._strikes = self._strikes + 1 if is_limited else 0
        is_ours = self.job and self.job.next_at and self.job.id.startswith(_BY_SETTING)
        if is_ours and (reply["error"] is None or self.resets_at):
            self._cancel(session, now)
            self.read(session)
        again, self.refused_message = self.refused_message, None
        if (
            self.resets_at
            and not self.is_set
            and (again or settings.get(session.store, _BY_SETTING) == "true")
        ):
            # A provider that keeps naming a moment just ahead is asked less and less often.
            at = max(self.resets_at + _MARGIN, now + min(clock.HOUR, _MARGIN << min(self._strikes - 1, 10)))
            session.tell(
                "notice", text=self.start(session, at, again or USUAL_MESSAGE, now, _BY_SETTING), level="info"
            )

    def _cancel(self, session: Session, now: int) -> str:
        if not (self.job and self.is_set):
            return "No timer is running."
        operations.delete(session.store, self.job.id, now)
        is_queued = self.run and self.run.status == "running" and self.run.start.inside
        return "Timer cancelled." + (
            " Its message is in Pi's queue already, and will still arrive." if is_queued else ""
        )

    def _reset(self, now: int) -> int | None:
        return self.resets_at if self.resets_at and self.resets_at > now else None

    def _limit(self, now: int) -> str:
        if reset := self._reset(now):
            return f"usage limit resets {moment(reset, now)}"
        return "usage limit, with no reset time" if self.is_limited and not self.resets_at else ""

    def _result(self, now: int) -> str:
        assert self.job
        run = self.run
        if self.is_set and self.job.next_at:
            return f"{_countdown(self.job.next_at - now)} left"
        if run is None or (self.job.state != "enabled" and self.job.state != "done" and run.status != "ok"):
            return "cancelled"
        at = moment(run.started_at or run.created_at, now)
        if run.status in ("failed", "skipped"):
            return f"failed {at}: {plain.line(run.error or run.outcome, 120)}"
        return {"ok": f"agent resumed {at}", "running": f"dispatched {at}"}.get(
            run.status, "due, and waiting"
        )

    def _record(self, now: int) -> list[str]:
        assert self.job
        at = self.job.plan().schedule.at or now
        return summary(self.job.created_at, at, Message=self.job.spec.prompt, State=self._result(now))


def summary(since: int, at: int, **more: str) -> list[str]:
    local, utc = clock.local(at, _DATED + " %Z"), time.strftime(_DATED, time.gmtime(at // 1000))
    rows = {"Wait": _length(at - since), "Local time": local, "UTC": utc, **more}
    return [f"{label:<12}{plain.line(value, 300)}" for label, value in rows.items()]


def checked_message(text: str) -> str:
    text = text.strip()
    if not text:
        raise BadInput("The message is empty.")
    if len(text.splitlines()) > 1:
        raise BadInput("The message must be one line.")
    if len(text) > MOST_CHARACTERS:
        raise BadInput(f"The message has {len(text)} characters, and the most is {MOST_CHARACTERS}.")
    return text


def _read_limit(reply: Json) -> tuple[bool, int | None]:
    after, stated = reply.get("retryAfter") or "", None
    with suppress(ValueError, OverflowError):
        is_seconds = after[:1].isdigit()
        stated = round(
            reply["at"] + float(after) * 1000
            if is_seconds
            else parsedate_to_datetime(after).timestamp() * 1000
        )
    reading = limits.read(Fault(reply["error"], reply.get("status"), None, stated), reply["at"], clock.zone())
    return (True, reading.until) if reading.reason == "quota" else (False, None)


def _fits(minutes: int) -> bool:
    return 1 <= minutes <= MOST_MINUTES


def _length(milliseconds: int) -> str:
    unit = clock.MINUTE if milliseconds >= 59_500 else clock.SECOND
    return durations.show(round(milliseconds / unit) * unit)


def _countdown(milliseconds: int) -> str:
    minutes, seconds = divmod(max(0, -(-milliseconds // 1000)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _utc(instant: int, now: int) -> str:
    then = time.gmtime(instant // 1000)
    days = {time.gmtime(now // 1000)[:3], time.localtime(now // 1000)[:3]}
    return time.strftime("%H:%M" if days == {then[:3]} else "%a %H:%M", then)
