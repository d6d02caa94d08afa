"""What a page is, and its two usual shapes: a table with a preview, and a sheet of text."""

from collections.abc import Sequence
from contextlib import suppress

from rich.console import Group, RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import Size
from textual.screen import Screen
from textual.widgets import Static

from matins.errors import Failure
from matins.model.job import Job
from matins.store import Store, jobs
from matins.tui.background import FAULTS
from matins.tui.dialogs import Prompt
from matins.tui.header import TABS, Header, Messages
from matins.tui.text import Prose, put
from matins.tui.widgets import Column, Keys, LineInput, Pane, Preview, Table
lazy from matins.tui.app import Matins

SEARCH = Binding("slash", "search", "search")


class Gone(Failure):
    """A job's record has left the store, which was restored or is a copy of a queue's."""


def job_at(store: Store, key: int) -> Job:
    try:
        return jobs.by_key(store, key)
    except StopIteration:
        raise Gone("that job is no longer in the store") from None


class Page(Screen[None], inherit_bindings=False):
    app: Matins
    IS_FORM = False
    BINDINGS = [
        Binding("escape", "back", "back"),
        Binding("left,backspace", "close", "back", show=False),
        Binding("tab", "step_tab(1)", "the next page", show=False),
        Binding("shift+tab", "step_tab(-1)", "the page before", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.header, self.messages = Header(), Messages()
        self._loaded: tuple[int, Size] | None = None

    @property
    def store(self) -> Store:
        return self.app.store

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def heading(self) -> Text:
        raise NotImplementedError

    def load(self) -> None:
        """Read the store: the page has come into sight, the store has changed, or a minute has passed."""

    def prepare(self) -> None:
        """It is mounted ahead of its first use, and out of sight."""

    def offers(self, action: str) -> bool:
        """Is that key of use now? This is asked at every key, so it must not read the store."""
        if action in ("back", "close"):
            return self in self.app.opened or (action == "back" and bool(self.app.error))
        return True

    def is_unsaved(self) -> bool:
        return False

    def compose(self) -> ComposeResult:
        yield self.header
        yield from self.body()
        yield self.messages
        yield Keys(is_last_apart=True)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # They never change, and to work them out again holds up the key.
        if self is self.app.page:
            self.app.update_page()

    def on_resize(self) -> None:
        if self is self.app.page:
            self.app.update_page()

    def catch_up(self) -> None:
        """Load it, unless it shows the store as it is."""
        if self.is_mounted and self._loaded != (now := (self.app.readings, self.app.size)):
            self._loaded = now
            self.load()
            self.refresh_frame()

    def refresh_frame(self) -> None:
        self.header.show(self.app.tab, self.heading(), self.app.status, self.app.now)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.offers(action)

    def action_back(self) -> None:
        if self.app.error:
            self.app.clear_error()
            self.refresh_frame()
        else:
            self.action_close()

    def action_close(self) -> None:
        self.app.close(self)

    def action_step_tab(self, step: int) -> None:
        self.app.action_show_tab(TABS[(TABS.index(self.app.tab) + step) % len(TABS)])


class Sheet(Page):
    def __init__(self) -> None:
        super().__init__()
        self._sheet = Static(classes="sheet")

    def text(self) -> Sequence[RenderableType]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield Pane(self._sheet)

    def load(self) -> None:
        self._sheet.update(Group(*self.text()))


class Listing[Row](Page):
    """`rows` are keys, and only those in sight are read whole."""

    AUTO_FOCUS = "Table"
    EMPTY = ""
    IS_LONG = False
    """Its table is given rows ahead of its first use, so its `load` must do nothing but read."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = ()
        self.words = ""
        self.table, self._above, self._preview = Table(self._cells_at), Static(classes="above"), Preview()
        self._said_above: Sequence[RenderableType] | None = None

    def columns(self, width: int) -> list[Column]:
        raise NotImplementedError

    def cells(self, row: Row) -> list[Text]:
        raise NotImplementedError

    def above(self) -> list[RenderableType]:
        return []

    def below(self) -> ComposeResult:
        self.table.add_class("previewed")
        yield self._preview

    def choose(self, row: Row | None) -> None:
        """The cursor has come to a row, or what is known of it may have changed."""

    def empty(self) -> str:
        return "Nothing matches." if self.words else self.EMPTY

    @property
    def chosen(self) -> Row | None:
        return self.rows[self.table.cursor_row] if self.rows else None

    @property
    def columns_wide(self) -> int:
        return self.app.size.width

    def body(self) -> ComposeResult:
        yield self._above
        yield self.table
        yield from self.below()

    def offers(self, action: str) -> bool:
        if action == "open":
            return bool(self.rows)
        return super().offers(action) or (action == "back" and bool(self.words))

    def prepare(self) -> None:
        if self.IS_LONG and self.is_mounted and not self._loaded:
            self.load()
            self.rows = ()  # Or the cursor would follow the row that is first now.
            self.choose(None)

    def show(self, rows: Sequence[Row]) -> None:
        """The cursor stays on its row, wherever that has gone."""
        chosen, self.rows = self.chosen, rows
        last = max(0, len(rows) - 1)
        cursor = rows.index(chosen) if chosen in rows else min(self.table.cursor_row, last)
        self.table.show(self.columns(self.columns_wide), len(rows), cursor, self.columns_wide)
        self.table.show_header = self._preview.display = bool(rows)
        above = self.above() + ([] if rows else ["", Prose(self.empty())])
        if above != self._said_above:
            self._said_above, self._above.display = above, bool(above)
            self._above.update(Group(*above))
        self.choose(self.chosen)
        self.refresh_frame()

    def preview(self, title: str, *parts: RenderableType) -> None:
        self._preview.show(put(f" {title} "), Group(*parts))

    def start_over(self) -> None:
        self.table.move_cursor(row=0)
        self.rows = ()
        self.load()

    def titled(self, name: str, *facts: str) -> Text:
        searched = f'with "{self.words}"' if self.words else ""
        return put(name, "bold") + put("  " + ", ".join(filter(None, (*facts, searched))), "dim")

    def on_data_table_row_highlighted(self) -> None:
        with self.app.reporting():
            self.choose(self.chosen)
            self.refresh_frame()

    async def on_data_table_row_selected(self) -> None:
        await self.run_action("open")

    def action_search(self) -> None:
        self.app.push_screen(Prompt("Search", LineInput(self.words), typed=self._narrow))

    def action_back(self) -> None:
        if self.words and not self.app.error:
            self._narrow("")
        else:
            super().action_back()

    def _narrow(self, words: str) -> None:
        if words != self.words:
            self.words = words
            self.start_over()

    def _cells_at(self, at: int) -> list[Text]:
        # The next look at the store tells of the fault, or finds that the row has gone.
        with suppress(*FAULTS):
            return self.cells(self.rows[at]) if at < len(self.rows) else []
        return []
