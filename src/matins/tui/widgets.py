"""Textual's widgets, with the keys of `less` and with nothing drawn that is out of sight."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rich.console import RenderableType
from rich.highlighter import Highlighter
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.coordinate import Coordinate
from textual.reactive import Reactive
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import DataTable, Input
from textual.widgets.data_table import RowKey

from matins import plain


def moving(up: str, down: str, top: str, bottom: str) -> list[BindingType]:
    """The keys for moving, given a widget's names for those actions."""
    return [
        Binding("up,k", up, "up", show=False),
        Binding("down,j", down, "down", show=False),
        Binding("pageup", "page_up", "a page up", show=False),
        Binding("pagedown", "page_down", "a page down", show=False),
        Binding("home,g", top, "to the start", show=False),
        Binding("end,G", bottom, "to the end", show=False),
    ]


SCROLLING = moving("scroll_up", "scroll_down", "scroll_home", "scroll_end")
PREVIEW_CHARACTERS = 4000


class Column(NamedTuple):
    title: str
    width: int = 0
    """0 takes the room that is left."""
    right: bool = False
    needs: int = 0
    """The narrowest screen that shows it."""


class Table(DataTable[RenderableType], inherit_bindings=False):
    """A row's cells are asked for when it is drawn, so a long list costs little more than a short one.

    Textual is given each row as one cell, because it takes as long over a narrow cell as over a wide one.
    """

    BINDINGS = moving("cursor_up", "cursor_down", "scroll_top", "scroll_bottom")
    # Textual's tells its watchers at each row that is added, though the cursor has not moved.
    cursor_coordinate = Reactive(Coordinate(0, 0), repaint=False)

    def __init__(self, cells_of_row: Callable[[int], Sequence[Text]]) -> None:
        super().__init__(cursor_type="row", cell_padding=0)
        self._cells_of_row = cells_of_row
        self._made: dict[int, list[RenderableType]] = {}
        self._shown: dict[int, Column] = {}
        """By their place among all the columns, and with their widths settled."""

    def show(self, columns: Sequence[Column], count: int, cursor: int, width: int) -> None:
        self._made.clear()
        fitting = {at: column for at, column in enumerate(columns) if column.needs <= width}
        rest = max(1, width - 1 - sum(column.width + 2 for column in fitting.values()))
        shown = {at: column._replace(width=column.width or rest) for at, column in fitting.items()}
        # To remove a row takes as long as to add a hundred.
        if shown != self._shown or self.row_count > count + 10:
            self._shown = shown
            self.clear(columns=True)
            titles = self._joined([Text(column.title) for column in columns])
            self.add_column(titles, width=titles.cell_len, key="all")
        for row in range(self.row_count - 1, count - 1, -1):
            self.remove_row(str(row))
        for row in range(self.row_count, count):
            self.add_row(key=str(row))
        self._update_dimensions(())  # Textual would do it after a frame that is laid out for the old rows.
        if count:
            self.update_cell("0", "all", "")  # Any update makes it forget all that it has drawn.
            if cursor != self.cursor_row:
                self.move_cursor(row=cursor)

    def get_row_at(self, row_index: int) -> list[RenderableType]:
        if row_index not in self._made:
            cells = self._cells_of_row(row_index)
            # Rich takes twice as long over a text that it might have to wrap.
            segments = self._joined(cells).render(self.app.console) if cells else ()
            self._made[row_index] = [SegmentLines([list(segments)])]
        return self._made[row_index]

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        if y + self.scroll_offset.y - 1 == self.cursor_row:
            return Strip(Segment.apply_style(strip, post_style=Style(dim=False)), strip.cell_length)
        return strip

    def _update_dimensions(self, new_rows: Iterable[RowKey]) -> None:
        """The columns' widths are given, and to measure the new rows would read them all."""
        super()._update_dimensions(())

    def _joined(self, cells: Sequence[Text]) -> Text:
        line = Text("  ").join(_fitted(cells[at], column) for at, column in self._shown.items())
        line.pad(1)
        return line


class Preview(Widget):
    """The start of something, in whatever room there is."""

    _content: RenderableType = ""

    def show(self, title: Text, content: RenderableType) -> None:
        self.border_title, self._content = title, content
        self.refresh()

    def render(self) -> RenderableType:
        console, (width, height) = self.app.console, self.size
        drawn = console.render_lines(self._content, console.options.update(width=width), pad=False)
        if len(drawn) > height > 1:
            drawn[height - 1 :] = [[Segment("… enter shows the rest", Style(dim=True))]]
        return SegmentLines(drawn, new_lines=True)


class Keys(Widget):
    """The main keys of the screen. Textual's footer mounts a widget for each, which takes 30 ms at every change."""

    _listed: Sequence[Binding] = ()

    def __init__(self, *, is_last_apart: bool = False) -> None:
        super().__init__()
        self._is_last_apart = is_last_apart

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._list, immediate=True)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def render(self) -> Text:
        labels = [self._label(binding) for binding in self._listed]
        last = labels.pop() if labels and self._is_last_apart else Text()
        line = Text().join(labels)
        line.truncate(max(0, self.size.width - last.cell_len), overflow="crop", pad=True)
        return line + last

    def _label(self, binding: Binding) -> Text:
        key = f" {self.app.get_key_display(binding)} "
        return Text.assemble((key, "bold cyan"), f"{binding.description} ", meta={"key": binding.key})

    def _list(self, screen: Screen[object]) -> None:
        by_action: dict[str, Binding] = {}
        for each in screen.active_bindings.values():
            if each.binding.show:
                by_action.setdefault(each.binding.action, each.binding)
        if (listed := list(by_action.values())) != self._listed:
            self._listed = listed
            self.refresh()


class Pane(VerticalScroll, inherit_bindings=False):
    BINDINGS = SCROLLING


class LineInput(Input):
    """`hide` gives the text as it may be shown, at the same length."""

    def __init__(self, text: str = "", hide: Callable[[str], str] = str, hint: str = "") -> None:
        super().__init__(text, plain.line(hint), _Veil(hide), select_on_focus=False, compact=True)
        self.cursor_blink = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """One line has nowhere to scroll, so those keys are left to the screen."""
        return action not in ("scroll_up", "scroll_down", "page_up", "page_down")

    def on_paste(self, event: events.Paste) -> None:
        """Textual would keep only the first line."""
        event.text = " ".join(event.text.splitlines())


class _Veil(Highlighter):
    def __init__(self, hide: Callable[[str], str]) -> None:
        self._hide = hide

    def highlight(self, text: Text) -> None:
        text.plain = harmless(self._hide(text.plain))


def harmless(text: str) -> str:
    """A character for a character, so that the cursor keeps its place and the value stays as it is."""
    return text if text.isprintable() else "".join(c if _is_harmless(c) else "�" for c in text)


def _is_harmless(character: str) -> bool:
    return plain.text(character) == character and character not in "\u2028\u2029"


def _fitted(cell: Text, column: Column) -> Text:
    cell.truncate(column.width, overflow="ellipsis")
    cell.align("right" if column.right else "left", column.width)
    return cell
