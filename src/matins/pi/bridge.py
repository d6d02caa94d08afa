"""What the extension may ask, and what it is told without asking."""

import os
import threading
from collections.abc import Callable

from matins import clock, plain, tools
from matins.errors import Failure
from matins.pi import later, reminders, tick
from matins.pi.delivery import Delivery
from matins.pi.session import Json, Session, moment
from matins.pi.timer import Timer, checked_message, summary
from matins.sessions import lock
from matins.setup import extension
from matins.store import Error, Store, jobs, runs
from matins.tools import size

_LOOK = 200
_FOOTER = clock.SECOND
_RETHINK = 30 * clock.SECOND


class Bridge:
    def __init__(self, store: Store, opening: Json, send: Callable[[Json], None]) -> None:
        self.session = Session(store, opening["session"], opening["file"], opening["cwd"], None, send)
        self.delivery = Delivery(self.session, lock.Holder("pi", str(opening["pid"])))
        self.timer = Timer()
        self.watched: set[str] = set()
        """Runs that were started from here, to be reported when they end."""
        self._shown: list[tuple[str, str]] | None = None
        self._overview = ""
        self._seen = (0, 0)
        self._read_at = self._drawn_at = 0
        self._is_drawn = self._is_broken = False

    def answer(self, request: Json) -> None:
        self.session = self.session._replace(model=request.get("model"))
        self._drawn_at = 0
        self._respond(request, lambda: self._result(request, clock.now()))

    def look(self, now: int, *, asked: bool) -> int:
        """Deliver what is due and keep the footer true. Returns the milliseconds until the next look."""
        store = self.session.store
        try:
            self.delivery.hold()
            changed = self._store_changed() or asked or not 0 <= now - self._read_at < _RETHINK
            if self.delivery.deliver(now, changed) or changed:
                self._read_at, self._is_drawn = now, False
                self.timer.read(self.session)
                self._report_runs()
            if not self._is_drawn and abs(now - self._drawn_at) >= _FOOTER:
                self._drawn_at, self._is_drawn = now, True
                self._overview = _overview(store, now)
            self._show(*self.timer.footer(now), (self._overview, "dim"))
        except (Failure, Error, OSError) as error:
            if not self._is_broken:
                self.session.tell("notice", text=f"matins: {self._explain(error)}", level="warning")
            self._is_broken, self._is_drawn, self._read_at = True, False, 0
            self._show(("matins: not working", "error"))
            store.close()
            return 10 * _LOOK
        self._is_broken = False
        return max(5, min(_LOOK, self.delivery.due_at - now))

    def close(self) -> None:
        self.delivery.close()

    def _respond(self, request: Json, work: Callable[[], object]) -> None:
        try:
            result = work()
        except (Failure, Error, OSError) as error:
            if "id" in request:
                self.session.send({"id": request["id"], "error": self._explain(error)})
            elif not self._is_broken:
                self.session.tell("notice", text=f"matins: {self._explain(error)}", level="error")
            return
        if callable(result):
            # It runs another process, which must not hold up a delivery.
            threading.Thread(target=self._respond, args=(request, result), daemon=True).start()
        elif "id" in request:
            self.session.send({"id": request["id"], "result": result})

    def _result(self, request: Json, now: int) -> object:
        session, delivery, timer = self.session, self.delivery, self.timer
        match request["op"]:
            case "open":
                self._shown = None
                delivery.open()
                _refresh(request["extension"])
            case "ready":
                delivery.set_ready(request["isReady"])
            case "delivered":
                is_refused = request.get("isRefused", False)
                job = delivery.delivered(request["run"], request.get("error"), now, is_refused=is_refused)
                if job and is_refused and job.role == "timer":
                    timer.refused_message = job.spec.prompt
            case "taken":
                delivery.taken_up(request["run"])
            case "leave" if delivery.is_ours:
                delivery.set_ready(False)
                return timer.leave(session, now)
            case "running":
                return timer.running(session, now)
            case "follow":
                delivery.follow()
            case "stop":
                delivery.stop(now)
            case "tool":
                name, arguments = request["name"], request["arguments"]
                actor = session.actor()._replace(
                    tools=tuple(request["tools"]) if "tools" in request else None
                )
                return size.text(tools.call(session.store, name, arguments, actor, session.cwd, now))
            case "command":
                return self._command(
                    request["name"], request["args"].strip(), request.get("screens", False), now
                )
            case "complete":
                return self._completions(request["name"], request["prefix"])
            case "replied" if not self._is_broken:
                timer.replied(session, request, now)
            case "preview":
                return timer.preview(request, now)
            case "summary":
                return summary(now, timer.target(request, now), Message=request["message"])
            case "message":
                return checked_message(request["message"])
            case "start":
                return timer.start(
                    session, timer.target(request, now), checked_message(request["message"]), now
                )
        return None

    def _command(self, name: str, args: str, has_screens: bool, now: int) -> object:
        if name in ("tick", "cron"):
            return tick.command(self.session, name, args, self.watched, now)
        if name == "timer":
            return self.timer.command(self.session, args, has_screens, now)
        if name == "later":
            return plain.text(later.command(self.session, args, now))
        return plain.text(reminders.command(self.session, name, args, now))

    def _completions(self, name: str, prefix: str) -> list[Json] | None:
        *before, last = prefix.split(" ")
        before = list(filter(None, before))
        if name in ("tick", "cron"):
            words = tick.completions(self.session, before)
        elif name == "timer":
            words = (
                {} if before else {"auto": "wait until the usage limit resets", "cancel": "cancel the timer"}
            )
        elif name == "later":
            words = {}
        else:
            words = reminders.completions(self.session, name, before)
        # With the word typed out, Enter must send the line and not pick a longer word from the list.
        found = [] if last in words else [word for word in words if word.startswith(last)][:50]
        return [
            {"value": " ".join([*before, word]), "label": word, "description": words[word]} for word in found
        ] or None

    def _store_changed(self) -> bool:
        store, before = self.session.store, self._seen
        store.reopen_if_replaced()
        changes = store.changes()
        self._seen = (os.stat(store.path).st_ino, changes)
        return self._seen != before

    def _report_runs(self) -> None:
        for run_id in list(self.watched):
            run = runs.get(self.session.store, run_id)
            if run is None or run.finished_at:
                self.watched.remove(run_id)
            if run and run.finished_at and not (run.start.inside and run.status == "ok"):
                level = "info" if run.status == "ok" else "warning"
                self.session.tell("notice", text=tick.outcome(run), level=level)

    def _show(self, *parts: tuple[str, str]) -> None:
        """The footer, as texts with their colours."""
        if (shown := [part for part in parts if part[0]]) != self._shown:
            self._shown = shown
            self.session.tell("status", parts=shown)

    def _explain(self, error: Exception) -> str:
        return plain.text(str(self.session.store.explain(error)))


def _overview(store: Store, now: int) -> str:
    count = jobs.count(store)
    text = f"matins: {count['enabled']} enabled" if any(count.values()) else ""
    for job in jobs.soonest(store, 1):
        text += f", next {moment(job.next_at or now, now)} {job.id}"
    return text


def _refresh(path: str) -> None:
    """After an upgrade of matins, the next Pi to start gets the new extension and tools."""
    folder, name = os.path.split(os.path.normpath(path))
    if name == extension.EXTENSION_FOLDER and os.access(path, os.W_OK):
        extension.install(folder)
