"""Lines of styled text, wrapped far faster than Rich does it. Words are made plain here and never read as markup."""

from collections.abc import Iterator

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style

from matins import plain
lazy from matins.tui.chat import markdown

type Line = list[Segment]


def put(text: str, style: str = "") -> Line:
    return [Segment(plain.text(text).replace("\n", " ").replace("\t", " "), Style.parse(style))]


def wrapped(text: str, width: int, style: str = "", margin: Line | None = None) -> list[Line]:
    margin, look = margin or [], Style.parse(style)
    room = max(2, width - Segment.get_line_length(margin))
    return [
        [*margin, Segment(part, look)]
        for line in plain.text(text).expandtabs(4).split("\n")
        for part in _parts(line, room)
    ]


def answer(text: str, width: int, *, as_written: bool = False) -> list[Line]:
    if as_written:
        return wrapped(text, width)
    return markdown.rendered(text, width)


def text_of(line: Line) -> str:
    return "".join(segment.text for segment in line)


def _parts(line: str, room: int) -> Iterator[str]:
    at = 0
    while True:
        part = line[at : at + room]
        if not part.isascii() and cell_len(part) > room:
            part = chop_cells(part, room)[0]
        if at + len(part) == len(line):
            yield part
            return
        if line[at + len(part)] != " " and (space := part.rfind(" ")) > 0:
            part = part[:space]
        yield part
        at += len(part) + (line[at + len(part)] == " ")
