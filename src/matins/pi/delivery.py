"""Holding a session's lock for an open Pi, and handing it what is due."""

import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from matins import clock, plain
from matins.agents import session_files
from matins.errors import Failure
from matins.pi.session import Session
from matins.service import delivery, timer
from matins.sessions import lock
from matins.setup import extension
from matins.store import Error, Store, runs, sessions
lazy from matins.model.job import Job
lazy from matins.model.run import Run
lazy from matins.service import manual, rules, transcripts
lazy from matins.service.delivery import Taken

_MESSAGE = b'\n{"type":"message","id":"'
_FOLLOWED_LINES = 12


class Delivery:
    def __init__(self, session: Session, me: lock.Holder) -> None:
        self.session, self.me = session, me
        self.due_at = clock.NEVER
        """The next slot of the session's jobs."""
        self._release: Callable[[], None] | None = None
        self._other: lock.Holder | None = None
        self._followed: str | None = None
        self._is_ready = False
        self._taken: dict[str, Taken] = {}
        self._unanswered: set[str] = set()
        """Those of `_taken` whose messages are in the session, and so must not be sent again."""

    @property
    def is_ours(self) -> bool:
        """This Pi is the session's one writer."""
        return self._release is not None

    def open(self) -> None:
        """The extension has been loaded, or loaded again, and knows nothing yet."""
        self._other = self._followed = None
        if self._release:
            self._announce()
        else:
            lock.sweep(self.session.store.home)
            self.hold()

    def hold(self) -> None:
        """Take the lock if it is free, or tell Pi who has it."""
        if self._release or rules.inside_run():
            return
        store, session = self.session.store, self.session.id
        self._release = lock.take(store.home, "pi", session, self.me)
        if self._release:
            # A runner that was killed has let go of the lock, and its Pi may still be writing.
            # A store that cannot be read is reported by the next look at it.
            with suppress(Failure, Error):
                timer.catch_up(store)
            self._announce()
        elif (other := lock.holder(store.home, "pi", session)) and other != self._other:
            self._other = other
            if other.kind == "run":
                run = self._others_run()
                job = f" of {run.job_id}" if run else ""
                self.session.tell("locked", text=f"A scheduled run{job} is writing to this session.")
            elif other != self.me:
                text = (
                    f"This session is also open in another Pi (process {other.id}), and its scheduled"
                    " messages arrive there. Write in only one of the two, or turns will be lost."
                )
                self.session.tell("shared", text=text)

    def set_ready(self, is_ready: bool) -> None:
        self._is_ready = is_ready
        while self._unanswered and not is_ready:
            self.delivered(self._unanswered.pop(), "Pi was stopped before the model answered", clock.now())
        while self._taken and not is_ready:
            self._taken.popitem()[1].give_back(clock.now())

    def deliver(self, now: int, changed: bool) -> bool:
        """True if the store was looked at."""
        if not (self._release and self._is_ready):
            self.due_at = clock.NEVER
            return False
        if not changed and now < self.due_at:
            return False
        store, session = self.session.store, self.session.id
        for taken in delivery.take_due(store, session, now):
            self._hand_over(taken, now)
        self.due_at = sessions.next_slot(store, session) or clock.NEVER
        return True

    def taken_up(self, run_id: str) -> None:
        self._unanswered.add(run_id)

    def delivered(self, run_id: str, error: str | None, now: int, *, is_refused: bool = False) -> Job | None:
        """With `is_refused`, the error is the model's, and Pi has shown it."""
        self._unanswered.discard(run_id)
        if not (taken := self._taken.pop(run_id, None)):
            return None
        delivery.settle(taken, error, now, is_refused=is_refused)
        if error is not None and not is_refused:
            self.session.tell("notice", text=f"{taken.job.id} was not delivered: {error}", level="warning")
        return taken.job

    def follow(self) -> None:
        if (run := self._others_run()) and self._followed != run.id:
            self._followed = run.id
            threading.Thread(target=_follow, args=(self.session, run), daemon=True).start()

    def stop(self, now: int) -> None:
        if run := self._others_run():
            manual.kill(self.session.store, run.job_id, now)

    def close(self) -> None:
        if self._release:
            self._release()
        self.set_ready(False)

    def _hand_over(self, taken: Taken, now: int) -> None:
        self._taken[taken.run.id] = taken
        first = taken.text.split(maxsplit=1)[0].partition(":")[0]
        # These commands act for a person, and an agent can write a job's prompt.
        if first.startswith("/") and first[1:] in extension.COMMANDS:
            self.delivered(taken.run.id, f"only a person may type {first}", now)
        else:
            self.session.tell("deliver", run=taken.run.id, text=taken.text)

    def _others_run(self) -> Run | None:
        is_run = self._other and self._other.kind == "run" and not self._release
        return runs.get(self.session.store, self._other.id) if self._other and is_run else None

    def _announce(self) -> None:
        """With the file's last message: if Pi does not know it, Pi read the file too early."""
        try:
            last = json.loads(session_files.last(self.session.file, _MESSAGE))["id"]
        except ValueError:  # There is none, or it is torn and Pi passes over it.
            last = None
        self.session.tell("owned", lastMessage=last)


def _follow(session: Session, run: Run) -> None:
    store, lines = Store(session.store.home), deque[str](maxlen=_FOLLOWED_LINES)
    for event in transcripts.events(store, run, follow=True):
        if event.kind not in ("thought", "stderr"):
            label = {"prompt": "> ", "call": f"{event.tool}: ", "result": "  ", "denied": "denied: "}
            lines.append(plain.line(label.get(event.kind, "") + event.text, 160))
            session.tell("followed", lines=list(lines))
    store.close()
