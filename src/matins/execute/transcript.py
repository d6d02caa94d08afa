"""Writing a run's transcript: a JSON object to a line, the agent's own and ours."""

import codecs
import os
from contextlib import suppress

from matins import home
from matins.model.mask import Mask
from matins.model.run import Run
from matins.store import Store
lazy from matins.model.job import Job

LIMIT = 100_000_000
OURS = "matins."
_PIECE = 65536


def place(job: Job, run_id: str) -> str:
    """Inside the state folder."""
    return os.path.join(job.folder(""), "runs", f"{run_id}.jsonl")


def size(store: Store, run: Run) -> int:
    with suppress(OSError):
        return os.path.getsize(os.path.join(store.home, run.transcript)) if run.transcript else 0
    return 0


class Transcript:
    """A fault in writing ends the transcript, and never the run."""

    def __init__(self, path: str) -> None:
        self.mask = Mask()
        self.cut: str | None = None
        """Why it is incomplete."""
        self._size = 0
        self._waiting = bytearray()
        self._fd = -1
        try:
            home.make(os.path.dirname(path))
            self._fd = home.private(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0))
        except OSError as error:
            self.cut = f"the transcript could not be written: {error.strerror}"

    def say(self, kind: str, text: str) -> None:
        """One of our own records, named for the kind of event that shows it."""
        self.add({"type": OURS + kind, "text": text})

    def add(self, record: object) -> None:
        if not self.cut:
            self.add_line(self.mask.dumps(record).encode(errors="replace"))

    def add_line(self, line: bytes | bytearray) -> None:
        """A record that needs no masking, as JSON."""
        if self.cut:
            return
        self._size += len(line) + 1
        if self._size > LIMIT:
            self.cut = "the transcript was cut at its limit of 100 MB, and the run went on"
            line = b'{"type":"matins.notice","text":"%s"}' % self.cut.encode()
        if len(line) > _PIECE:
            self.flush()
            self._write(line)
        else:
            self._waiting += line
        self._waiting += b"\n"

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, bytearray()
        self._write(waiting)

    def close(self) -> None:
        self.flush()
        if self._fd >= 0:
            os.close(self._fd)
        self._fd = -1

    def _write(self, data: bytes | bytearray) -> None:
        rest = memoryview(data)
        try:
            while rest and self._fd >= 0:
                rest = rest[os.write(self._fd, rest) :]
        except OSError as error:
            self.cut = f"the transcript is incomplete: {error.strerror}"
            os.close(self._fd)
            self._fd = -1


class Text:
    """A stream of bytes on its way into a transcript, of which the end is kept.

    Given a path as `spill`, all of it goes to that file too.
    """

    def __init__(
        self, transcript: Transcript, kind: str, keep: int = _PIECE, spill: str | None = None
    ) -> None:
        self._spill = spill
        self._transcript, self._kind, self._keep = transcript, kind, keep
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._held = self._end = ""
        self.length = 0

    def feed(self, chunk: bytes | bytearray) -> str:
        """Returns the text that was written. An empty chunk is the end."""
        mask, text = self._transcript.mask, self._held + self._decode(chunk, not chunk)
        text, self._held = mask.split(text) if chunk else (mask.text(text), "")
        if text:
            self._transcript.say(self._kind, text)
            if self._spill:
                with open(self._spill, "a", encoding="utf-8", newline="", opener=home.private) as file:
                    file.write(text)
            self._end = (self._end + text)[-self._keep :] if len(text) < self._keep else text[-self._keep :]
            self.length += len(text)
        return text

    @property
    def spilled(self) -> str | None:
        """The file that has all of it, unless there was none."""
        return self._spill if self.length else None

    @property
    def tail(self) -> str:
        return self._transcript.mask.cut_text(self.finished_tail)

    @property
    def finished_tail(self) -> str:
        """For a stream that was not cut, in which what looks like the start of a secret is something else."""
        return self._end if self.length <= self._keep else "[the start is left out]\n" + self._end
