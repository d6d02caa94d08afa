"""Words from users and agents, as things that Rich can draw. They are made plain here, and never read as markup."""

from collections.abc import Iterable
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.rule import Rule
from rich.segment import SegmentLines
from rich.table import Table
from rich.text import Text

from matins import plain
from matins.tui.chat import lines


def put(text: str, style: str = "") -> Text:
    """On one line."""
    return Text.assemble((plain.text(text).replace("\n", " ").replace("\t", " "), style))


def brief(text: str | None, style: str = "") -> Text:
    """The start of a text of any length."""
    return put(plain.line(text or "", 300), style)


def clipped(text: Text) -> Text:
    """It ends in an ellipsis where it would have wrapped."""
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


def apart(left: Text, right: Text, width: int) -> Text:
    left = left.copy()
    left.truncate(max(1, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return clipped(left + " " + right)


class Prose(NamedTuple):
    """Text of any length, wrapped to the room that it is given."""

    text: str
    style: str = ""
    is_markdown: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.is_markdown:
            yield SegmentLines(lines.answer(self.text, options.max_width), new_lines=True)
        else:
            yield SegmentLines(lines.wrapped(self.text, options.max_width, self.style), new_lines=True)


def labelled(rows: Iterable[tuple[str, RenderableType]]) -> Table:
    grid = Table.grid(expand=True)
    grid.add_column(style="dim", width=14)
    grid.add_column(ratio=1, overflow="fold")
    for label, value in rows:
        grid.add_row(put(label), Prose(value) if isinstance(value, str) else value)
    return grid


def rule(title: str) -> Rule:
    return Rule(put("── ", "dim") + put(title, "bold"), align="left", style="dim")
