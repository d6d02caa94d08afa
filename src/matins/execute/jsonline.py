"""Decoding one line of JSON in little more memory than the line takes."""

import json
import re

from matins.agents.contract import Record

LONGEST_TEXT = 512 * 1024
# Python widens a whole text to four bytes a character for one emoji, and decoding holds it twice.
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_WHOLE_CHARACTERS = rb"(?:[^\\]++|\\u....|\\[^u])*+"


def decode(line: bytes | bytearray) -> Record | None:
    """None if it is not an object. A string of over 512 KiB keeps only its start."""
    try:
        text = (_shortened(line) if len(line) > LONGEST_TEXT else line).decode(errors="replace")
        record = json.loads(text)
        if "\\ud" in text or "\\uD" in text:  # JSON can spell a lone surrogate, which nothing can store.
            record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _shortened(line: bytes | bytearray) -> bytearray:
    kept, done, view = bytearray(), 0, memoryview(line)
    room = LONGEST_TEXT
    for string in re.finditer(_STRING, line):
        start, end = string.span()
        if end - start > room:
            head = re.compile(_WHOLE_CHARACTERS).match(line, start, start + room)
            assert head
            kept += view[done : head.end()]
            kept += b'\\n[%d more bytes are left out]"' % (end - head.end() - 1)
            done = end
        # Many long strings are no cheaper than one.
        room = max(4096, room - (end - start)) if end - start > 4096 else room
    kept += view[done:]
    return kept
