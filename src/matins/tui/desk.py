"""What all pages share: which is open, the state of things, the line that talks to the user, and slow calls."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from matins import clock
from matins.errors import Failure
from matins.notify import inbox
from matins.service.health import Health, health
from matins.store import Error, Store, jobs, runs, settings
from matins.tui.page import Gone, Page, Typing
from matins.tui.queues import Pull

if TYPE_CHECKING:
    from matins.tui.app import Matins

TABS = ("Jobs", "Runs", "Inbox", "Timeline", "Usage", "Profiles", "Settings")
FAULTS = (Failure, Error, OSError)

Result = TypeVar("Result")


class Status(NamedTuple):
    health: Health = Health(None, None, False, None)
    timer: str = ""
    """The setting."""
    unread: inbox.Unread = inbox.Unread(0, 0)
    running: frozenset[int] = frozenset()
    """Keys of jobs."""
    paused_until: int = 0


class Question(NamedTuple):
    text: str
    answered: Callable[[str], object]
    typing: Typing | None = None
    """None for yes or no."""
    typed: Callable[[str], object] | None = None


class Desk:
    def __init__(self, app: "Matins", store: Store) -> None:
        self.app, self.store = app, store
        self.now = clock.now()
        self.status = Status()
        self.tab = TABS[0]
        self.stack: list[Page] = []
        self.question: Question | None = None
        self.note = self.error = ""
        """A note goes at the next key. An error stays until it is dismissed, or the next thing is tried."""
        self.pending: list[str] = []
        self.pull = Pull(store.home)
        self._leaving = False
        self._fetching: Future[Any] | None = None
        self._tabs: dict[str, Page] = {}
        # One thread makes the changes, so that they happen in the order of the keys.
        self._writer, self._reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    @property
    def page(self) -> Page:
        return self.stack[-1]

    def load(self) -> None:
        self.store.reopen_if_replaced()
        self.now = clock.now()
        self.status = Status(
            health(self.store, self.now),
            settings.text(self.store, "timer"),
            inbox.unread(self.store),
            frozenset(run.job_key for run in runs.running_anywhere(self.store)),
            settings.all_paused_until(self.store),
        )
        name = "Welcome" if self.tab == "Jobs" and not jobs.ever_made(self.store) else self.tab
        if name not in self._tabs:
            self._tabs[name] = getattr(import_module(f"matins.tui.pages.{name.lower()}"), name)(self)
        self.stack[:1] = [self._tabs[name]]
        try:
            self.page.load()
        except Gone:
            self.close(self.page)

    def switch(self, tab: str) -> None:
        self.tab = tab
        del self.stack[1:]
        self.load()

    def open(self, page: Page) -> None:
        page.load()
        self.stack.append(page)

    def close(self, page: Page) -> None:
        if page in self.stack[1:]:
            self.stack.remove(page)
            self.load()

    def leave(self) -> None:
        """Once the changes that were asked for are made, unless one fails. Asked twice, it does not wait."""
        if self.pending and not self._leaving:
            self._leaving = True
        else:
            self.app.exit()

    def fail(self, error: Exception) -> None:
        self.error, self.note, self._leaving = str(self.store.explain(error)), "", False

    def say(self, *sentences: str) -> None:
        self.note = " ".join(sentences)

    def confirm(self, text: str, do: Callable[[], object]) -> None:
        self.question = Question(text, lambda _: do())

    def ask(
        self,
        text: str,
        work: Callable[[Store, str], Result],
        then: Callable[[Result], object],
        typing: Typing,
    ) -> None:
        """For a line of text. If the work fails, the question is still there with what was typed."""

        def done(result: Result) -> None:
            self.question = None if self.question is question else self.question
            then(result)

        def answered(answer: str) -> None:
            if "Saving" not in self.pending:
                self.act("Saving", lambda store: work(store, answer), done)

        self.question = question = Question(text, answered, typing)

    def search(self, words: str, narrow: Callable[[str], object]) -> None:
        def keep(_: str) -> None:
            self.question = None

        self.question = Question("Search", keep, Typing(words), narrow)

    def act(
        self,
        doing: str,
        work: Callable[[Store], Result],
        then: Callable[[Result], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Make a change, on another thread: installing the timer or waiting for the store takes seconds."""

        def ended(result: Result) -> None:
            self.load()
            then(result)

        async def carry_out(future: Future[Result]) -> None:
            await _finish(future, ended, failed or self.fail)
            self.pending.remove(doing)
            self.app.redraw()
            if self._leaving and not self.pending:
                self.app.exit()

        self.error = "" if doing else self.error
        self.pending.append(doing)
        self.app.run_worker(carry_out(self._start(self._writer, work)), description=doing)

    def fetch(self, work: Callable[[Store], Result], then: Callable[[Result], object]) -> None:
        """A slow read. It takes the place of one that has not begun."""

        async def carry_out(future: Future[Result]) -> None:
            await _finish(future, then, self.fail)
            self.app.redraw()

        if self._fetching:
            self._fetching.cancel()
        self._fetching = future = self._start(self._reader, work)
        self.app.run_worker(carry_out(future))

    def _start(self, thread: ThreadPoolExecutor, work: Callable[[Store], Result]) -> Future[Result]:
        def with_own_store() -> Result:
            with closing(Store(self.store.home)) as store:
                return work(store)

        return thread.submit(with_own_store)


async def _finish(
    future: Future[Result], then: Callable[[Result], object], failed: Callable[[Exception], object]
) -> None:
    try:
        then(await asyncio.wrap_future(future))
    except FAULTS as error:
        failed(error)
