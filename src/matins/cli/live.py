"""Printing live text as it grows. Nothing is erased, so a pipe gets it as a terminal does."""

from matins.agents.contract import Event
from matins.cli import out
lazy from matins.execute.live import CUT, Live

MARGIN = "  │ "
_LINES_AT_ONCE = 20
_OVERLAP_CHARACTERS = 400


class Ahead:
    """What has been printed of a message or a command's output that the transcript does not have yet."""

    def __init__(self) -> None:
        self._kind = self._shown = ""
        self._is_whole = True

    def extend(self, live: Live) -> None:
        text = _trimmed(live.kind, live.text)
        if not text or (live.kind == self._kind and self._shown.startswith(text)):
            return
        new = self._beyond(text) if live.kind == self._kind else None
        if new is None:
            self.end()
            out.write("\n" if live.kind == "said" else out.paint(MARGIN, "dim"))
            self._kind, self._is_whole, new = live.kind, not text.startswith(CUT), text
        self._write(new)
        self._shown = text

    def takes(self, event: Event) -> bool:
        """True if the event is the finished form of what was printed, of which this prints the rest."""
        if self._kind == "said" and event.kind == "thought":
            return True  # It is stored with the message that it led to, which is on the screen already.
        text, new = _trimmed(self._kind, event.text), None
        if (self._kind, event.kind) == ("said", "said"):
            if self._shown.startswith(text) and (later := self._shown[len(text) :].lstrip()):
                self._shown = later  # The message has more parts.
                return True
            new = self._beyond(text) if self._is_whole else None
        elif (self._kind, event.kind) == ("output", "result"):
            new = self._beyond(text)
        if new:
            self._write(new)
        self.end()
        return new is not None

    def end(self) -> None:
        if self._kind:
            out.say()
        self._kind = self._shown = ""

    def _beyond(self, text: str) -> str | None:
        """What a text has after all that was printed. Either may have lost its start."""
        if text.startswith(self._shown):
            return text[len(self._shown) :]
        last = self._shown[-_OVERLAP_CHARACTERS:]
        return text.partition(last)[2] if len(last) == _OVERLAP_CHARACTERS and text.count(last) == 1 else None

    def _write(self, new: str) -> None:
        if self._kind == "said":
            out.write(new)
            return
        lines = new.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if (left_out := len(lines) - 1 - _LINES_AT_ONCE) > 1:
            lines[1:-_LINES_AT_ONCE] = [f"… {left_out} more lines"]
        out.write(out.paint(f"\n{MARGIN}".join(lines), "dim"))


def _trimmed(kind: str, text: str) -> str:
    return text.strip() if kind == "said" else text.lstrip("\n").rstrip()
