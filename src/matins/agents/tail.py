"""Following a session file, for agents that write their usage there and not to their stream."""

import json
import os
import stat
from collections.abc import Iterator

from matins.agents.contract import Record
from matins.agents.text import as_record

_PIECE = 4 << 20


class Tail:
    def __init__(self, path: str, offset: int = 0) -> None:
        self.path, self.offset = path, offset

    def records(self, holding: bytes = b"") -> Iterator[Record]:
        return map(_decode, self.lines(holding))

    def lines(self, holding: bytes) -> Iterator[bytes]:
        """The whole lines that hold those bytes, of those written since the last call."""
        try:
            found = os.stat(self.path)
            if found.st_size == self.offset or not stat.S_ISREG(found.st_mode):
                return
            with open(self.path, "rb", opener=_without_waiting) as file:
                file.seek(self.offset)
                while (line := file.readline(_PIECE)).endswith(b"\n") or len(line) == _PIECE:
                    self.offset += len(line)
                    if holding in line:
                        yield line
        except OSError:
            return


def _without_waiting(path: str, flags: int) -> int:
    """The agent can put a FIFO in the file's place, and opening that would outlast any timeout."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _decode(line: bytes) -> Record:
    try:
        return as_record(json.loads(line))
    except ValueError, RecursionError:
        return {}
