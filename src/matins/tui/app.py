"""The Textual application: its pages, the keys that work everywhere, and the watch on the store."""

import asyncio
import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from rich.traceback import Traceback
from textual import events
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from matins import clock
from matins.errors import Failure
from matins.model.job import Job
from matins.model.run import Run
from matins.service import timer
from matins.service.health import health
from matins.store import Store
from matins.tui import status
from matins.tui.background import FAULTS, Background
from matins.tui.dialogs import Confirm, Dialog
from matins.tui.header import TABS
from matins.tui.page import Gone, Page
from matins.tui.queues import Pull
lazy from matins.tui import palette
lazy from matins.tui.forms.job import JobForm
lazy from matins.tui.pages.chat import Chat
lazy from matins.tui.pages.help import Help
lazy from matins.tui.pages.job import Detail
lazy from matins.tui.pages.runs import Runs
lazy from matins.tui.palette import JobFinder

# An alias is not evaluated when Textual inspects a signature, and `ActionParseResult` is a string.
type _Action = str | ActionParseResult

_POLL_SECONDS = 0.4
_POLLS_TO_A_CHECK = 5
_POLLS_TO_A_LULL = 12
# Loaded one by one after the first draw, so that neither it nor a later key waits for them.
_LOADED_LATER = (
    "matins.tui.chat.markdown",
    "matins.service.manual",
    "matins.schedule.parse",
    *(f"matins.tui.pages.{name.lower()}" for name in (*TABS, "chat", "job", "help")),
    "matins.tui.forms.job",
)


def _tab(name: str) -> Page:
    page: Page = getattr(import_module(f"matins.tui.pages.{name.lower()}"), name)()
    return page


def _job_finder() -> type:
    return JobFinder


class Matins(App[None]):
    TITLE = "matins"
    ALLOW_SELECT = False
    CSS_PATH = "app.tcss"
    SCREENS = {name: partial(_tab, name) for name in (*TABS, "Welcome")}
    COMMANDS = {*App.COMMANDS, _job_finder}
    BINDINGS = [
        *(Binding(str(n), f"show_tab('{tab}')", tab, show=False) for n, tab in enumerate(TABS, 1)),
        Binding("ctrl+p", "command_palette", "find a command or a job", show=False),
        Binding("q", "leave", "quit", show=False),
        Binding("ctrl+c,ctrl+q", "quit", "quit, from a form too", show=False, priority=True),
        Binding("question_mark", "help", "keys"),
    ]

    def __init__(self, store: Store) -> None:
        self.store, self.now = store, clock.now()
        super().__init__()
        self.theme = "ansi-dark"  # The terminal's own colours, so it suits a light one too.
        self.animation_level = "none"
        self.background, self.pull = Background(self), Pull(store.home)
        self.note = self.error = ""
        """A note goes at the next key. An error stays until it is dismissed, or the next thing is tried."""
        self.tab, self.readings = TABS[0], 0
        """`readings` counts the times that the store was found changed."""
        self._polls = self._poll_of_key = -1
        self.job_form: JobForm | None = None
        """Kept for every job, because to mount one takes a fifth of a second."""
        self._seen = self._version()
        self.status = status.read(store, self.now)

    @property
    def page(self) -> Page:
        """The one in sight, which may have a dialog over it."""
        return next(screen for screen in reversed(self.screen_stack) if isinstance(screen, Page))

    @property
    def opened(self) -> list[Screen[Any]]:
        """The screens over the tab's own. Under that is Textual's blank one."""
        return self.screen_stack[2:]

    def on_mount(self) -> None:
        self.push_screen(self._screen_of_tab())
        self.set_interval(_POLL_SECONDS, self._poll)
        self.call_after_refresh(self._step_by_step, self._preparations())

    async def on_event(self, event: events.Event) -> None:
        """Each key takes effect before the next is looked at.

        Textual passes a key to the focused widget and finds its binding later, when it has bubbled up. In a
        burst, as over a slow link, the letters after "/" would be taken for commands.
        """
        if not isinstance(event, events.Key | events.Paste):
            await super().on_event(event)
        elif not event.is_forwarded:
            self._poll_of_key = self._polls
            await self._let_widgets_catch_up()
            if self.note:
                self.say()
            bound = self.active_bindings.get(event.key) if isinstance(event, events.Key) else None
            if not (bound and await self.run_action(bound.binding.action, bound.node)):
                await super().on_event(event)

    async def run_action(
        self,
        action: _Action,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        with self.reporting():
            return await super().run_action(action, default_namespace, namespaces)
        return True

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_in_form = isinstance(self.screen, Page) and self.screen.IS_FORM
        return not (is_in_form and action in ("show_tab", "leave", "help", "command_palette"))

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        return palette.commands(self, screen)

    def action_show_tab(self, tab: str) -> None:
        while self.opened:
            self.pop_screen()
        self.tab = tab
        self.switch_screen(self._screen_of_tab())

    def action_help(self) -> None:
        if not isinstance(self.page, Help):
            self.push_screen(Help(self.page))

    def action_leave(self) -> None:
        self.background.exit_when_done()

    async def action_quit(self) -> None:
        if self.page.is_unsaved():
            self.confirm("Quit, and lose what you typed?", self.action_leave)
        else:
            self.action_leave()

    def show_job(self, key: int) -> None:
        if not (isinstance(self.page, Detail) and self.page.key == key):
            self.push_screen(Detail(key))

    def show_runs(self, name: str) -> None:
        if not (isinstance(self.page, Runs) and self.page.job_name == name):
            self.push_screen(Runs(name))

    def show_run(self, run: Run | None) -> None:
        if run is None:
            raise Failure("there is no run to show")
        if isinstance(self.page, Chat):
            self.close(self.page)
        self.push_screen(Chat(run))

    def edit_job(self, job: Job | None) -> None:
        if self.job_form and self.job_form.is_free:
            self.job_form.turn_to(job)
            self.push_screen(self.job_form)
        else:
            self.push_screen(JobForm(self.store, job))

    def confirm(self, question: str, do: Callable[[], object]) -> None:
        self.push_screen(Confirm(question, do))

    def close(self, screen: Screen[None]) -> None:
        """With whatever is over it. It may be closed already."""
        while screen in self.opened:
            self.pop_screen()

    def say(self, *sentences: str) -> None:
        self.note = " ".join(sentences)
        self.show_messages()

    def fail(self, error: Exception) -> None:
        self.error = str(self.store.explain(error))
        self.background.stay()
        self.say()

    def clear_error(self) -> None:
        self.error = ""
        self.show_messages()

    def show_messages(self) -> None:
        if self.is_running and isinstance(self.screen, Page | Dialog):
            self.screen.messages.show(self.error, self.background.doing, self.note)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            self.fail(error)

    def reload(self) -> None:
        """Read the store again, and show it."""
        with self.reporting():
            self.store.reopen_if_replaced()
            self.now, self.readings = clock.now(), self.readings + 1
            self.status = status.read(self.store, self.now)
            self.update_page()

    def update_page(self) -> None:
        if not self.is_running:  # Timers go on while Textual takes the screens down.
            return
        with self.reporting():
            if not self.opened:
                self.switch_screen(self._screen_of_tab())
            try:
                self.page.catch_up()
            except Gone:
                self.close(self.page)
        self.show_messages()

    def _fatal_error(self) -> None:
        """Textual's own prints each frame's variables, and a job's hold its secrets."""
        self.panic(Traceback())

    def _screen_of_tab(self) -> str:
        return "Welcome" if self.tab == "Jobs" and not self.status.has_had_jobs else self.tab

    async def _let_widgets_catch_up(self) -> None:
        """Until the messages that the last key caused have made their way up to the screen."""
        seen = None
        while seen is not (target := self.focused or self.screen):
            seen = target
            for node in target.ancestors_with_self[:-1]:
                reached = asyncio.Event()
                # One that is removed meanwhile never gets there.
                with suppress(TimeoutError):
                    if node.call_later(reached.set):
                        await asyncio.wait_for(reached.wait(), 10)

    def _version(self) -> object:
        self.store.reopen_if_replaced()
        minute = clock.now() // clock.MINUTE
        return (
            self.store.db,
            self.store.changes(),
            minute,
            self.pull.warnings,
            self.pull.holds,
            self.pull.owed,
        )

    def _poll(self) -> None:
        self._polls += 1
        if self._polls - self._poll_of_key > _POLLS_TO_A_LULL and gc.get_count()[2] >= 10:
            gc.collect()  # Before Python must, which would be in the middle of a key.
        with self.reporting():
            seen, self._seen = self._seen, None
            self._seen = self._version()
            if seen != self._seen or (self._polls % _POLLS_TO_A_CHECK == 0 and self._has_news()):
                self.reload()

    def _has_news(self) -> bool:
        """What the store does not tell: a runner that died, and a timer that stopped or came back."""
        self.pull.poke(self.store)
        if self.status.running and not self.background.pending and timer.needs_catching_up(self.store):
            self.background.change("", timer.catch_up)
        found, shown = health(self.store, clock.now()), self.status.health
        return (found.kind, found.serving, not found.problem) != (
            shown.kind,
            shown.serving,
            not shown.problem,
        )

    def _preparations(self) -> Iterator[object]:
        """What the first use of a page would otherwise wait for, in steps that keys can come between."""
        yield from map(import_module, _LOADED_LATER)
        for tab in TABS:
            yield from self._lay_out_unseen(self.get_screen(tab, Page))
        with suppress(*FAULTS):
            form = JobForm(self.store, None)
            self.install_screen(form, "form")
            yield from self._lay_out_unseen(form)
            self.job_form = form
        gc.freeze()  # Or each full collection, a tenth of a second, goes through all of that.

    def _lay_out_unseen(self, page: Page) -> Iterator[object]:
        if not page.is_running:
            yield self._get_screen(page)  # Textual's public ways to mount a screen also show it.
            with suppress(*FAULTS):
                page.prepare()
            yield page.post_message(events.ScreenResume())

    def _step_by_step(self, steps: Iterator[object]) -> None:
        if self.is_running:
            with suppress(StopIteration):
                next(steps)
                self.set_timer(0.03, partial(self._step_by_step, steps))
