"""Printing live text as it grows. Nothing is erased, so a pipe gets it as a terminal does."""

from matins.agents.contract import Event
from matins.cli import out
lazy from matins.execute.live import CUT, Live

MARGIN = "  │ "
_LINES_AT_ONCE = 20
_OVERLAP_CHARACTERS = 400
_MOST_PAUSED = 32


class Ahead:
    """What has been printed of a message or a command's output that the transcript does not have yet."""

    def __init__(self) -> None:
        self._kind = self._shown = ""
        self._is_whole = True
        self._calls_open = 0
        self._paused: list[str] = []
        """What was printed of commands that may print more. An agent runs several at once."""

    def extend(self, live: Live) -> None:
        text = _trimmed(live.kind, live.text)
        if not text or (live.kind == self._kind and self._shown.startswith(text)):
            return
        if live.kind == "output" and any(shown.startswith(text) for shown in self._paused):
            return
        new = _beyond(self._shown, text) if live.kind == self._kind else None
        if new is None:
            self.end()
            rest = self._resume(text) if live.kind == "output" else None
            out.write("\n" if live.kind == "said" else out.paint(MARGIN, "dim"))
            self._kind, self._is_whole = live.kind, not text.startswith(CUT)
            new = text if rest is None else rest
        self._write(new)
        self._shown = text

    def takes(self, event: Event) -> bool:
        """True if the event is the finished form of what was printed, of which this prints the rest."""
        is_taken = self._takes(event)
        if event.kind == "call":
            self._calls_open += 1
        elif event.kind in ("result", "denied"):
            self._calls_open = max(0, self._calls_open - 1)
            # A result need not have what was printed, and a later command may print the same.
            self._paused = self._paused[-self._calls_open :] if self._calls_open else []
        return is_taken

    def _takes(self, event: Event) -> bool:
        if self._kind == "said" and event.kind == "thought":
            return True  # It is stored with the message that it led to, which is on the screen already.
        text, new = _trimmed(event.kind, event.text), None
        if (self._kind, event.kind) == ("said", "said"):
            if self._shown.startswith(text) and (later := self._shown[len(text) :].lstrip()):
                self._shown = later  # The message has more parts.
                return True
            new = _beyond(self._shown, text) if self._is_whole else None
        elif (self._kind, event.kind) == ("output", "result"):
            new = _beyond(self._shown, text)
        if new is None and event.kind == "result":
            self.end()
            if new := self._resume(text):
                out.write(out.paint(MARGIN, "dim"))
                self._kind = "output"
        if new:
            self._write(new)
        if new is not None:
            self._shown = ""
        self.end()
        return new is not None

    def end(self) -> None:
        if self._kind:
            out.say()
        if self._kind == "output" and self._shown:
            self._paused = [*self._paused[1 - _MOST_PAUSED :], self._shown]
        self._kind = self._shown = ""

    def _resume(self, text: str) -> str | None:
        """What is new in a paused command's output, for a line of its own. None if the text is of no such."""
        for shown in sorted(self._paused, key=len, reverse=True):
            if (new := _beyond(shown, text)) is not None:
                self._paused.remove(shown)
                return new.removeprefix("\r").removeprefix("\n")
        return None

    def _write(self, new: str) -> None:
        if self._kind == "said":
            out.write(new)
            return
        lines = new.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if (left_out := len(lines) - 1 - _LINES_AT_ONCE) > 1:
            lines[1:-_LINES_AT_ONCE] = [f"… {left_out} more lines"]
        out.write(out.paint(f"\n{MARGIN}".join(lines), "dim"))


def _beyond(shown: str, text: str) -> str | None:
    """What a text has after all that was printed. Either may have lost its start."""
    if text.startswith(shown):
        return text[len(shown) :]
    last = shown[-_OVERLAP_CHARACTERS:]
    return text.partition(last)[2] if len(last) == _OVERLAP_CHARACTERS and text.count(last) == 1 else None


def _trimmed(kind: str, text: str) -> str:
    return text.strip() if kind == "said" else text.lstrip("\n").rstrip()
