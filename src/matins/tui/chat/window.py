"""A transcript read from any byte, forwards or backwards, so that its size costs nothing."""

import os
import re
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

from matins.agents.contract import Event
from matins.execute import view

RAW = ("output", "stderr")
_PIECE = 65536


class Block(NamedTuple):
    """Whole records, the last of which has something to show and leaves no line of output half written.

    A block also ends where it crosses a multiple of `_PIECE`. Either way the end is the same from both sides.
    """

    start: int
    end: int
    events: Sequence[Event]


def size(file: BinaryIO, growing: bool) -> int:
    """Without a record that is still being written."""
    end = file.seek(0, os.SEEK_END)
    return _line_start(file, end) if growing else end


def after(file: BinaryIO, start: int, limit: int, agent: str | None) -> Block:
    events: list[Event] = []
    at = start
    while at < limit:
        end = _line_end(file, at, limit)
        found = _decoded(file, at, end, agent)
        events += found
        at, closes = end, _closes(at, end, found)
        if closes:
            break
    return Block(start, at, _joined(events))


def before(file: BinaryIO, end: int, agent: str | None) -> Block:
    events: list[Event] = []
    at = end
    while at > 0:
        start = _line_start(file, at - 1)
        if at < end and _closes(start, at, ()):
            break
        found = _decoded(file, start, at, agent)
        if at < end and _closes(start, at, found):
            break
        at, events = start, [*found, *events]
    return Block(at, end, _joined(events))


def find(file: BinaryIO, words: str, start: int, limit: int, agent: str | None) -> Block | None:
    """The first block from `start` that holds the words, in any case."""
    # JSON may spell any other character as an escape.
    sure = max(re.findall("[a-z0-9_ .-]*", words.lower()), key=len).encode()
    while start < limit:
        end = _line_end(file, min(start + _PIECE, limit - 1), limit)
        file.seek(start)
        if sure in file.read(min(end - start, view.LONGEST_LINE)).lower():
            at = before(file, _line_end(file, start, limit), agent).start
            while at < end:
                block = after(file, at, limit, agent)
                if any(holds(event, words) for event in block.events):
                    return block
                at = block.end
            end = at
        start = end
    return None


def holds(event: Event, words: str) -> bool:
    return bool(words) and words.lower() in f"{event.tool} {event.text}".lower()


def _closes(start: int, end: int, events: Sequence[Event]) -> bool:
    if start // _PIECE != end // _PIECE:
        return True
    return bool(events) and (events[-1].kind not in RAW or events[-1].text.endswith("\n"))


def _joined(events: list[Event]) -> list[Event]:
    joined: list[Event] = []
    for event in events:
        if joined and event.kind in RAW and joined[-1].kind == event.kind:
            joined[-1] = event._replace(text=joined[-1].text + event.text)
        else:
            joined.append(event)
    return joined


def _decoded(file: BinaryIO, start: int, end: int, agent: str | None) -> Sequence[Event]:
    file.seek(start)
    return view.decode(file.read(min(end - start, view.LONGEST_LINE)), agent)


def _line_end(file: BinaryIO, at: int, limit: int) -> int:
    file.seek(at)
    while piece := file.readline(_PIECE * 16):
        if piece.endswith(b"\n"):
            return min(file.tell(), limit)
    return limit


def _line_start(file: BinaryIO, at: int) -> int:
    """Just after the last newline before `at`."""
    step = 2048
    while at > 0:
        start = max(0, at - step)
        file.seek(start)
        if (found := file.read(at - start).rfind(b"\n")) >= 0:
            return start + found + 1
        at, step = start, min(step * 4, _PIECE * 16)
    return 0
