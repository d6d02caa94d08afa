"""The widget that shows a transcript. It has no scroll bar, since to count the lines would read them all."""

from collections.abc import Callable

from textual.strip import Strip
from textual.widget import Widget

from matins.tui.chat.lines import Line
from matins.tui.chat.scroll import Scroll
from matins.tui.widgets import SCROLLING

_WHEEL_ROWS = 3


class Transcript(Widget, can_focus=True, inherit_bindings=False):
    BINDINGS = SCROLLING

    def __init__(self, redraw: Callable[[], None]) -> None:
        super().__init__()
        self.place, self._redraw = Scroll(), redraw
        self._rows: list[Line] = []

    def show(self, rows: list[Line]) -> None:
        if rows != self._rows:
            self._rows = rows
            self.refresh()

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else []
        return Strip(row).adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def on_resize(self) -> None:
        self._redraw()

    def on_mouse_scroll_up(self) -> None:
        self._move(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self._move(_WHEEL_ROWS)

    def action_scroll_up(self) -> None:
        self._move(-1)

    def action_scroll_down(self) -> None:
        self._move(1)

    def action_page_up(self) -> None:
        self._move(-self.size.height)

    def action_page_down(self) -> None:
        self._move(self.size.height)

    def action_scroll_home(self) -> None:
        self.place.jump(to_end=False)
        self._redraw()

    def action_scroll_end(self) -> None:
        self.place.jump(to_end=True)
        self._redraw()

    def _move(self, rows: int) -> None:
        self.place.move(rows)
        self._redraw()
