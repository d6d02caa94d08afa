"""The Textual application: it takes keys and clicks, watches the store, and draws the open page."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from rich.traceback import Traceback
from textual import events
from textual.app import App, ComposeResult

from matins import clock
from matins.service import timer
from matins.service.health import health
from matins.store import Store
from matins.tui import frame, keys
from matins.tui.desk import FAULTS, TABS, Desk
from matins.tui.page import Gone, Typing
from matins.tui.widgets import Canvas, ManyLines, OneLine

_POLL = 0.4
_POLLS_TO_A_CHECK = 5
# Loaded one by one after the first draw, so that neither it nor a later key waits for them.
_LATER = (
    "markdown_it",
    "rich.markdown",
    "matins.dispatch.manual",
    "matins.jobs.door",
    "matins.schedule.parse",
    *(f"matins.tui.pages.{name.lower()}" for name in (*TABS, "chat", "job", "job_form")),
)


class Matins(App[None]):
    TITLE = "matins"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { overflow: hidden; layers: page editor; }
    Canvas { layer: page; width: 100%; height: 100%; }
    OneLine, ManyLines { layer: editor; position: absolute; display: none; padding: 0; scrollbar-size: 0 0; }
    /* Textual 8.2 crashes on an undo that makes a scrollbar go, even one with no width. */
    ManyLines { overflow-y: scroll; }
    OneLine > .input--cursor, ManyLines .text-area--cursor {
        color: ansi_default !important; background: ansi_default !important; text-style: reverse !important;
    }
    """

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.theme = "ansi-dark"  # The terminal's own colours, so it suits a light one too.
        self.desk, self.canvas = Desk(self, store), Canvas()
        self._editors = OneLine(), ManyLines()
        self._typing: Typing | None = None
        self._typed = ""
        self._polls = -1
        self._is_owed = False
        self._seen = self._version()
        self.desk.load()

    def compose(self) -> ComposeResult:
        yield self.canvas
        yield from self._editors

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(_POLL, self._poll)
        self.call_after_refresh(self._warm, list(_LATER))

    def on_resize(self) -> None:
        self.call_later(self.redraw)

    async def on_event(self, event: events.Event) -> None:
        """Each key is dealt with before the next. In Textual's own queues, a burst of them can change order."""
        if isinstance(event, events.Key):
            # Space may step to another choice, which the editor must have before the next letter.
            with self._then_redraw(soon=bool(self._typing) and event.is_printable and event.key != "space"):
                await self._press(event)
        elif isinstance(event, events.Paste):
            if self._typing:
                with self._then_redraw():
                    self._editor.put(event.text)
                    self._take_text()
        else:
            await super().on_event(event)

    def on_click(self, event: events.Click) -> None:
        desk = self.desk
        if desk.question or event.widget in self._editors:
            return
        with self._then_redraw():
            if event.screen_y == 0 and not self._typing and (tab := frame.tab_at(desk, event.screen_x)):
                desk.switch(tab)
            elif desk.page.click(event.screen_y - frame.HEAD):
                self.post_message(events.Key("enter", None))

    def on_mouse_scroll_down(self) -> None:
        with self._then_redraw():
            self.desk.page.move(3)

    def on_mouse_scroll_up(self) -> None:
        with self._then_redraw():
            self.desk.page.move(-3)

    def redraw(self) -> None:
        desk = self.desk
        desk.now, self._is_owed = clock.now(), False
        try:
            try:
                self._draw()
            except Gone:
                desk.load()
                self._draw()
        except FAULTS as error:
            desk.fail(error)
            self.canvas.show(frame.broken(desk, *self.size))
        self._place_editor(desk.question.typing if desk.question else desk.page.typing())

    def _draw(self) -> None:
        self.canvas.show(frame.whole(self.desk, keys.in_force(self.desk), *self.size))

    def _fatal_error(self) -> None:
        """Textual's own prints each frame's variables, and a job's hold its secrets."""
        self.panic(Traceback())

    @contextmanager
    def _then_redraw(self, soon: bool = False) -> Iterator[None]:
        """With `soon`, after the keys that are waiting, so that a burst of letters is drawn once."""
        try:
            yield
        except FAULTS as error:
            self.desk.fail(error)
        if not soon:
            self.redraw()
        elif not self._is_owed:
            self._is_owed = self.call_later(self.redraw)

    @property
    def _editor(self) -> OneLine | ManyLines:
        return self._editors[bool(self._typing and self._typing.tall)]

    async def _press(self, event: events.Key) -> None:
        name = event.character if event.is_printable else event.key
        self.desk.note = ""
        if key := keys.find(self.desk, name):
            key.do()
        elif self._typing:
            if event.is_printable or name == "enter":
                self._editor.put("\n" if name == "enter" else name or "")
            elif (bound := self.active_bindings.get(event.key)) and bound.node is self._editor:
                await self.run_action(bound.binding.action, bound.node)
            self._take_text()

    def _take_text(self) -> None:
        if self._typing and self._editor.text != self._typed:
            self._typing.text = self._typed = self._editor.text
            if self.desk.question and self.desk.question.typed:
                self.desk.question.typed(self._typed)

    def _place_editor(self, typing: Typing | None) -> None:
        fresh, self._typing = typing is not self._typing, typing
        for editor in self._editors:
            editor.display = bool(typing) and editor is self._editor
        if typing is None:
            return
        editor, (x, y, width, height) = self._editor, typing.place
        editor.styles.offset = (x + frame.MARGIN, y + frame.HEAD)
        editor.styles.width, editor.styles.height = max(1, width), height
        if fresh or (not typing.tall and typing.text != self._typed):
            editor.begin(typing.text, typing.hide)
            self._typed = editor.text
            self.screen.set_focus(editor, scroll_visible=False)

    def _version(self) -> object:
        store, pull = self.desk.store, self.desk.pull
        store.reopen_if_replaced()
        return store.db, store.changes(), clock.now() // clock.MINUTE, pull.warnings, pull.holds

    def _poll(self) -> None:
        desk = self.desk
        self._polls += 1
        try:
            seen, self._seen = self._seen, self._version()
            if seen != self._seen or (self._polls % _POLLS_TO_A_CHECK == 0 and self._has_news()):
                desk.load()
            elif not desk.page.stirs():
                return
        except FAULTS as error:
            self._seen = None
            desk.fail(error)
        self.redraw()

    def _has_news(self) -> bool:
        """What the store does not tell: a runner that died, and a timer that stopped or came back."""
        desk = self.desk
        desk.pull.poke(desk.store)
        if desk.status.running and not desk.pending and timer.needs_catching_up(desk.store):
            desk.act("", timer.catch_up, bool)
        found, shown = health(desk.store, clock.now()), desk.status.health
        return (found.kind, found.serving, not found.problem) != (
            shown.kind,
            shown.serving,
            not shown.problem,
        )

    def _warm(self, modules: list[str]) -> None:
        if modules:
            import_module(modules[0])
            self.set_timer(0.03, lambda: self._warm(modules[1:]))
