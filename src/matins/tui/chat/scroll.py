"""A place in a transcript, and the lines in sight from it. There is no count of lines, since that would read it all."""

import io
from typing import BinaryIO

from matins.tui.chat import lines, turns, window
from matins.tui.chat.lines import Line

_MOST_KEPT = 200
type _Place = tuple[int, int]
"""The start of a block, and a row of it. The lines that end the chat are a last block, at the file's size."""


class Scroll:
    def __init__(self) -> None:
        self.top: _Place | None = None
        """None keeps to the end."""
        self.whole = False
        self.words = ""
        self._match: _Place | None = None
        self._owed = self._size = self._width = 0
        self._agent: str | None = None
        self._file: BinaryIO = io.BytesIO()
        self._ending: list[Line] = []
        self._blocks: dict[int, tuple[int, list[Line]]] = {}
        """By start: its end and its rows."""

    @property
    def progress(self) -> str:
        return f" {100 * self.top[0] // max(1, self._size)}%" if self.top else ""

    @property
    def resume_at(self) -> int:
        """Where a search goes on."""
        return self._blocks.get(self._match[0], (self._match[0], []))[0] if self._match else 0

    def move(self, rows: int) -> None:
        self._owed += rows

    def jump(self, to_end: bool) -> None:
        self.top = None if to_end else (0, 0)

    def forget(self) -> None:
        """What it has read has moved."""
        self.top = self._match = None
        self._blocks.clear()

    def switch_whole(self) -> None:
        self.whole, self.top = not self.whole, self.top and (self.top[0], 0)
        self._blocks.clear()

    def seek(self, words: str, block: window.Block | None) -> None:
        self.words, self._match = words, block and (block.start, -1)
        self._blocks.clear()
        if block:
            self._keep(block)
            self.top = (block.start, 0)
            self.next_row(words)

    def next_row(self, words: str) -> bool:
        """Go to the next match within the block of the last."""
        if not self._match or self._match[0] not in self._blocks:
            return False
        start, last = self._match
        for row, line in enumerate(self._blocks[start][1][last + 1 :], last + 1):
            if words.lower() in lines.text_of(line).lower():
                self.top = self._match = (start, row)
                self._owed = -2
                return True
        return False

    def draw(
        self, file: BinaryIO, agent: str | None, growing: bool, ending: list[Line], width: int, height: int
    ) -> list[Line]:
        size = window.size(file, growing)
        if (width, agent) != (self._width, self._agent) or size < self._size:
            self._blocks.clear()
        elif size > self._size:
            self._blocks = {start: kept for start, kept in self._blocks.items() if kept[0] < self._size}
        self._file, self._size, self._width, self._agent, self._ending = file, size, width, agent, ending
        return self._in_sight(height)

    def _in_sight(self, height: int) -> list[Line]:
        owed, self._owed = self._owed, 0
        end = (self._size, len(self._ending))
        if self.top or owed < 0:
            self.top = self._moved(min(self.top, end) if self.top else self._moved(end, -height), owed)
            if len(shown := self._from(self.top, height + 1)) > height:
                return shown[:height]
        self.top = None
        return self._from(self._moved(end, -height), height)

    def _moved(self, place: _Place, rows: int) -> _Place:
        start, row = place[0], place[1] + rows
        while row < 0 < start:
            start = self._start_before(start)
            row += len(self._block(start)[1])
        while start < self._size and row >= len((block := self._block(start))[1]):
            start, row = block[0], row - len(block[1])
        return start, max(0, row)

    def _from(self, place: _Place, count: int) -> list[Line]:
        start, row = place
        shown: list[Line] = []
        while len(shown) < count and start < self._size:
            start, rows = self._block(start)
            shown, row = shown + rows[row : row + count], 0
        return (shown + self._ending[row:] if start >= self._size else shown)[:count]

    def _block(self, start: int) -> tuple[int, list[Line]]:
        if start not in self._blocks:
            self._keep(window.after(self._file, start, self._size, self._agent))
        return self._blocks[start]

    def _start_before(self, end: int) -> int:
        known = next((start for start, kept in self._blocks.items() if kept[0] == end), None)
        return self._keep(window.before(self._file, end, self._agent)) if known is None else known

    def _keep(self, block: window.Block) -> int:
        rows = [
            line
            for event in block.events
            for line in turns.of_event(event, self._width, self.whole or window.holds(event, self.words))
        ]
        if len(self._blocks) >= _MOST_KEPT or sum(len(kept[1]) for kept in self._blocks.values()) > 100_000:
            self._blocks.clear()
        # A long stretch with nothing to show takes a row, or filling the screen might read the whole file.
        if not rows and block.end - block.start > 32768:
            rows = [[]]
        self._blocks[block.start] = block.end, rows
        return block.start
