"""What a page is, and its two usual shapes: a list with a cursor, and a sheet of text."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from matins.errors import Failure
from matins.model.job import Job
from matins.store import Store, jobs
from matins.tui import lines
from matins.tui.lines import Column, Line, put

if TYPE_CHECKING:
    from matins.tui.desk import Desk

Item = TypeVar("Item")


class Gone(Failure):
    """A job's record has left the store, which was restored or is a copy of a queue's."""


def job_at(store: Store, key: int) -> Job:
    try:
        return jobs.by_key(store, key)
    except StopIteration:
        raise Gone("that job is no longer in the store") from None


class Key(NamedTuple):
    name: str
    """As Textual names it, or the character."""
    label: str
    do: Callable[[], object]
    shown: bool = True
    """At the foot of the screen. The help has them all."""


class Typing:
    """A text that the user is editing."""

    def __init__(self, text: str = "", hide: Callable[[str], str] = str, *, tall: bool = False) -> None:
        self.text, self.hide, self.tall = text, hide, tall
        self.place = (0, 0, 0, 0)
        """Column, row, width and height, as of the last drawing."""


class Page:
    def __init__(self, desk: "Desk") -> None:
        self.desk, self.store = desk, desk.store
        self.room = 1
        """How many rows it scrolls by at a page key."""

    def title(self) -> Line:
        raise NotImplementedError

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def load(self) -> None:
        """Read the store again: it has changed, or a minute has passed."""

    def stirs(self) -> bool:
        """Asked at each look at the store: is there something new to draw all the same?"""
        return False

    def keys(self) -> list[Key]:
        return []

    def typing(self) -> Typing | None:
        return None

    def is_unsaved(self) -> bool:
        return False

    def move(self, rows: int) -> None:
        pass

    def jump(self, to_end: bool) -> None:
        self.move(10**9 if to_end else -(10**9))

    def click(self, y: int) -> bool:
        """True if that was on the row that was chosen already."""
        return False


class Sheet(Page):
    _top = 0
    _drawn: tuple[int, list[Line]] | None = None

    def text(self, width: int) -> list[Line]:
        raise NotImplementedError

    def load(self) -> None:
        self._drawn = None

    def move(self, rows: int) -> None:
        self._top += rows

    def draw(self, width: int, height: int) -> list[Line]:
        if not self._drawn or self._drawn[0] != width:
            self._drawn = width, self.text(width)
        text, self.room = self._drawn[1], height - 1
        self._top = max(0, min(self._top, len(text) - height))
        shown = text[self._top : self._top + height]
        if (below := len(text) - self._top - height) > 0:
            shown[-1:] = [put(f"↓ {below + 1:,} more lines", "dim")]
        return shown


class Listing(Page, Generic[Item]):
    """Only the rows in sight are made, so its length costs nothing."""

    EMPTY = ""

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self.words = ""
        self._top = self._first_y = 0
        self._rows: dict[tuple[int, int], Line] = {}

    def columns(self, width: int) -> list[Column]:
        raise NotImplementedError

    def cells(self, item: Item, width: int) -> list[Line]:
        raise NotImplementedError

    def above(self, width: int, height: int) -> list[Line]:
        return []

    def below(self, item: Item, width: int, height: int) -> list[Line]:
        return []

    def empty(self) -> str:
        return "Nothing matches." if self.words else self.EMPTY

    @property
    def chosen(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[Item]) -> None:
        """The cursor stays on its item, wherever that has gone."""
        chosen, self.items = self.chosen, items
        self.cursor = items.index(chosen) if chosen in items else max(0, min(self.cursor, len(items) - 1))
        self._rows.clear()

    def start_over(self) -> None:
        self.items, self.cursor = (), 0
        self.load()

    def search_keys(self) -> list[Key]:
        def narrow(words: str) -> None:
            self.words = words
            self.start_over()

        keys = [Key("/", "search", lambda: self.desk.search(self.words, narrow))]
        return keys + [Key("escape", "end search", lambda: narrow(""))] * bool(self.words)

    def heading(self, name: str, *facts: str) -> Line:
        facts += (f'with "{self.words}"',) * bool(self.words)
        return put(name, "bold") + put("  " + ", ".join(filter(None, facts)), "dim")

    def move(self, rows: int) -> None:
        self.cursor = max(0, min(self.cursor + rows, len(self.items) - 1))

    def click(self, y: int) -> bool:
        at, before = self._top + y - self._first_y, self.cursor
        if not 0 <= y - self._first_y < self.room or at >= len(self.items):
            return False
        self.cursor = at
        return at == before

    def draw(self, width: int, height: int) -> list[Line]:
        above = self.above(width, height)[: max(0, height - 3)]
        if not self.items:
            return [*above, [], *lines.wrapped(self.empty(), width)]
        columns, below = self.columns(width), self.below(self.items[self.cursor], width, height)
        self._first_y = len(above) + 1
        self.room = max(1, height - self._first_y - len(below))
        self._top = max(
            0, self.cursor - self.room + 1, min(self._top, self.cursor, len(self.items) - self.room)
        )
        rows = [lines.row([put(column.title, "dim") for column in columns], columns, width)]
        for at in range(self._top, min(self._top + self.room, len(self.items))):
            if (at, width) not in self._rows:
                self._rows[at, width] = lines.row(self.cells(self.items[at], width), columns, width)
            line = self._rows[at, width]
            rows.append(lines.selected(line, columns[0].width) if at == self.cursor else line)
        return above + lines.sized(rows, self.room + 1) + below
