"""An answer's Markdown as lines, with nothing in it hidden or made live."""

import io
from functools import lru_cache

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from matins import plain
from matins.tui.chat.lines import Line, text_of, wrapped

# Past these, a text is shown as it was written, since rendering it would hold up the keys.
LONGEST = 16_000
_MOST_LINES = 400
_MOST_BARS_TO_A_LINE = 20

# These would hide text: HTML (the end of `List<String>`), an image's address, and a line like `[FAILED]: why`.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["image", "reference"])
)
_CONSOLE = Console(
    file=io.StringIO(), theme=Theme({"markdown.code": "cyan", "markdown.h1": "bold underline"})
)


class _Code(markdown.CodeBlock):
    """Without a lexer, which is slow to load and has colours for one background only."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.text.plain.rstrip(), "cyan", overflow="fold")


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Answer(markdown.Markdown):
    elements = {**markdown.Markdown.elements, "fence": _Code, "code_block": _Code, "table_open": _Table}


@lru_cache(maxsize=64)
def _rendered(text: str, width: int) -> list[Line]:
    answer = _Answer("", hyperlinks=False)
    answer.parsed = _PARSER.parse(plain.text(text))
    for token in (child for block in answer.parsed for child in block.children or ()):
        token.type = "hardbreak" if token.type == "softbreak" else token.type
    lines = _CONSOLE.render_lines(answer, _CONSOLE.options.update(width=width), pad=False)
    # Made plain once more, since an entity such as &#x202e; has been decoded by now.
    lines = [[Segment(plain.text(part.text), part.style) for part in line] for line in lines]
    # Rich leaves out what is nested too deep for the width, and the parser a row's extra cells.
    if _letters(text) - sum(_letters(text_of(line)) for line in lines) > 20 + len(text) // 20:
        return wrapped(text, width)
    return lines[1:] if lines and not lines[0] else lines


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def rendered(text: str, width: int) -> list[Line]:
    if (
        len(text) > LONGEST
        or text.count("\n") > _MOST_LINES
        or any(row.count("|") > _MOST_BARS_TO_A_LINE for row in text.split("\n"))
    ):
        return wrapped(text, width)
    return list(_rendered(text, max(10, width)))
