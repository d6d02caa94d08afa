"""An agent's output on its way into its report and the transcript."""

from collections.abc import Callable

from matins.agents.contract import Launch
from matins.execute import live
from matins.execute.transcript import Text, Transcript
from matins.execute.watch import Stop, Watch
lazy from matins.execute import jsonline

LONGEST_LINE = 4 * 1024 * 1024
LINGERED = Stop("agent", "the agent stayed after it had finished, and was ended")
HOPELESS = Stop("agent", "the agent was waiting to no purpose, and was ended")
_LINGER = 5.0
_PIECE = 65536


class Stream:
    """The listener of an agent's process."""

    def __init__(
        self,
        launch: Launch,
        transcript: Transcript,
        watch: Watch,
        idle: tuple[float, str] | None,
        account: Callable[[], Stop | None],
        live_text: live.Writer,
        spill: str | None = None,
    ) -> None:
        self.launch, self.outbox = launch, launch.outbox
        self.plain, self.stderr = (
            Text(transcript, "output", spill=spill),
            Text(transcript, "stderr", keep=4000),
        )
        self.mask = transcript.mask
        self.unread = 0
        """Lines that were too long to decode."""
        self.closed_in_time = False
        """Its closing event came before any stop, and so was no answer to our TERM."""
        self._transcript, self._watch, self._idle, self._account = transcript, watch, idle, account
        self._live_text = live_text
        self._line = bytearray()
        self._overlong: Callable[[bytes], object] | None = None
        self._error_line = ""
        self._heard_at = watch.awake

    def output(self, chunk: bytes) -> None:
        self._heard_at = self._watch.awake
        if self.launch.structured:
            *ends, rest = chunk.split(b"\n") if chunk else (b"", b"")
            for end in ends:
                self._end_line(end)
            self._extend_line(rest)
        else:
            self.plain.feed(chunk)
        self._transcript.flush()

    def errors(self, chunk: bytes) -> None:
        *lines, rest = (self._error_line + self.stderr.feed(chunk) + ("\n" if not chunk else "")).split("\n")
        self._error_line = rest[:_PIECE]
        for line in filter(None, lines) if self.launch.structured else ():
            self.launch.feed_error(line)
        self._transcript.flush()

    def beat(self) -> Stop | None:
        report = self.launch.report
        self._live_text.update(report.draft, report.printing)
        self.closed_in_time = report.closed
        if stop := self._account():
            return stop
        if report.hopeless:
            return HOPELESS
        if report.tools_open and not report.closed:
            self._heard_at = self._watch.awake
        silent = self._watch.awake - self._heard_at
        if report.closed:
            return LINGERED if silent > _LINGER else None
        if self._idle and silent > self._idle[0]:
            return Stop("idle", f"the agent was silent for longer than its idle timeout of {self._idle[1]}")
        return None

    def finish(self, exit_code: int | None) -> None:
        self._live_text.clear()
        for record in self.launch.finish(exit_code):
            self._transcript.add(record)

    def _extend_line(self, piece: bytes) -> None:
        if self._overlong:
            if piece:
                self._overlong(piece)
            return
        self._line += piece
        if len(self._line) <= LONGEST_LINE:
            return
        line, self._line = self._line, bytearray()
        if self.launch.skip(bytes(line[:_PIECE])):
            self._overlong = len
            return
        self.unread += 1
        self._transcript.say("notice", "a line of over 4 MiB follows in pieces; --raw shows them")
        self._overlong = Text(self._transcript, "piece", keep=1).feed
        for at in range(0, len(line), _PIECE):
            self._overlong(bytes(line[at : at + _PIECE]))

    def _end_line(self, end: bytes) -> None:
        if self._line or self._overlong:
            self._extend_line(end)
            if self._overlong:
                self._overlong(b"")
                self._overlong = None
                return
            line, self._line = self._line, bytearray()
            self._take(line)
        elif end:
            self._take(end)

    def _take(self, line: bytes | bytearray) -> None:
        transcript, is_long = self._transcript, len(line) > jsonline.LONGEST_TEXT
        if self.launch.skip(bytes(line[:_PIECE])):
            return
        if is_long and isinstance(line, bytearray):  # Not all of it will be decoded.
            transcript.mask.in_place(line)
        record = jsonline.decode(line)
        if record is None:
            for at in range(0, len(line), _PIECE):
                self.plain.feed(line[at : at + _PIECE])
            self.plain.feed(b"\n")
            return
        for kept in self.launch.feed(record):
            if kept is record and (is_long or not transcript.mask.secrets) and line.startswith(b"{"):
                transcript.add_line(line)
            else:
                transcript.add(kept)
