"""Decoding one line of JSON in little more memory than the line takes."""

import json
import re

from matins.agents.contract import Record

LONGEST_TEXT = 512 * 1024
# Python widens a whole text to four bytes a character for one emoji, and decoding holds it twice.
# A thousand escapes at a time: re keeps state for each.
_CHARACTERS = rb'(?s)[^"\\]*(?:\\(?:u....|[^u])[^"\\]*){0,1000}'


def decode(line: bytes | bytearray) -> Record | None:
    """None if it is not an object. A string of over 512 KiB keeps only its start."""
    try:
        text = (_shortened(line) if len(line) > LONGEST_TEXT else line).decode(errors="replace")
        record = json.loads(text)
        if "\\ud" in text or "\\uD" in text:  # JSON can spell a lone surrogate, which nothing can store.
            record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) else None


def _shortened(line: bytes | bytearray) -> bytearray:
    kept, done, view = bytearray(), 0, memoryview(line)
    room = LONGEST_TEXT
    end = 0
    while (start := line.find(b'"', end)) >= 0:
        end = _end_of_characters(line, start + 1, len(line)) + 1
        if end - start > room:
            head_end = _end_of_characters(line, start + 1, start + room)
            kept += view[done:head_end]
            kept += b'\\n[%d more bytes are left out]"' % (end - head_end - 1)
            done = end
        # Many long strings are no cheaper than one.
        room = max(4096, room - (end - start)) if end - start > 4096 else room
    kept += view[done:]
    return kept


def _end_of_characters(line: bytes | bytearray, start: int, limit: int) -> int:
    """Where a string's closing quote is, or where its last whole character before the limit ends."""
    characters = re.compile(_CHARACTERS)
    while (found := characters.match(line, start, limit)) and found.end() > start:
        start = found.end()
    return start
