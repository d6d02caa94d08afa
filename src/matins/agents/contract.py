"""What each module of an agent is given, and what it must give back."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from matins.model.run import Billing
lazy from matins.model.quota import Reading

type Record = dict[str, Any]
"""One decoded line of an agent's stream."""


LONGEST_TOOL_LIMIT_MS = 7 * 24 * 3600 * 1000
"""For a job with no timeout. A timer of JavaScript that is set to over 24 days fires at once."""


class Request(NamedTuple):
    """One start of an agent."""

    program: str
    """The path of the agent's executable."""
    prompt: str
    cwd: str
    env: Mapping[str, str]
    """The whole environment that the agent will get, before `Launch.env`."""
    scratch: str
    """A private folder that is removed after the run."""
    sessions: str
    """A lasting folder for the job's sessions, for an agent that can be told where to keep them."""
    instructions: str = ""
    """Our own words: for the appended system prompt where there is one, else after the prompt."""
    data: Sequence[tuple[str, str]] = ()
    """(Where it came from, text). Marked as data, and never subject to `@` or `/` expansion."""
    model: str | None = None
    access: str = "inherit"
    allow: Sequence[str] = ()
    """Only with read or edit access."""
    args: Sequence[str] = ()
    """A profile's extra arguments."""
    session: str | None = None
    """The id of the session to resume."""
    session_file: str | None = None
    """Its file, for a session that the agent cannot find by id."""
    fork: bool = False
    """Leave that session as it is, and go on in a copy."""
    carry: Mapping[str, Any] = {}
    """`Report.carry` of the last run of that session; empty if matins has not run it before."""
    effort: str | None = None
    tool_limit_ms: int = LONGEST_TOOL_LIMIT_MS
    """How long a command may run, for an agent that would end it sooner: the job's timeout."""


class Tokens(NamedTuple):
    input: int = 0
    """Without cached tokens."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def plus(self, other: Tokens) -> Tokens:
        return Tokens(*(a + b for a, b in zip(self, other, strict=True)))


class Fault(NamedTuple):
    """An error in the words of the agent or its provider: never the model's prose or a tool's output."""

    message: str
    status: int | None = None
    """The HTTP status, where the stream has it."""
    kind: Literal["auth", "quota", "network", "refresh"] | None = None
    """Set only from a structured field. Otherwise `accounts.limits` reads the message and status.

    "refresh" is a stored login that did not work, where an outage would look the same.
    """
    resets_at: int | None = None
    """Epoch milliseconds, from a structured field."""
    model: str | None = None
    """Set if a limit binds one model or a `holds.family`. Empty for the run's own, whatever its name."""


class Report:
    """What is known so far of one start of an agent. The runner reads it after every record."""

    def __init__(self) -> None:
        self.session_id: str | None = None
        self.session_file: str | None = None
        self.model: str | None = None
        self.provider: str | None = None
        self.tokens: Tokens | None = None
        """This start's alone, summed over its turns, and current during the run if the agent allows."""
        self.cost: float | None = None
        """In dollars, as the agent reports it; None where it does not know."""
        self.billing: Billing | None = None
        self.readings: tuple[Reading, ...] = ()
        self.answer: str | None = None
        """Its last message."""
        self.earlier_answers: list[str] = []
        """Those with which it would have ended, had a hook not sent it back to work."""
        self.draft = ""
        """The message being written now, for a live view."""
        self.printing = ""
        """What the command under way has printed so far, for a live view. "…" stands for a start that was cut."""
        self.denied: list[str] = []
        """The names of refused tools."""
        self.denied_paths: list[str] = []
        """The files that they named."""
        self.failed_servers: dict[str, str] = {}
        """The MCP servers that it had to do without, each with its state in the agent's words."""
        self.ended_a_command = False
        """It killed a command that had not finished."""
        self.notes: list[str] = []
        """Whatever else casts doubt on the run."""
        self.acted = False
        """It has called a tool, or run a slash command that needs no model."""
        self.tools_open = 0
        """Tool calls under way; the idle timeout rests while there are any."""
        self.answered = False
        """The model has replied at least once, so work may have been done."""
        self.closed = False
        """The agent's closing event was seen. Set back if more work follows."""
        self.fault: Fault | None = None
        """The error that stands at this point; cleared if the agent recovers."""
        self.hopeless = False
        """The agent is waiting on `fault` to no purpose (a long retry-after), and should be ended."""
        self.carry: dict[str, Any] = {}
        """JSON for the next start on this session, such as totals that the agent reports cumulatively."""

    def deny(self, tool: str, path: str = "") -> None:
        if path:
            self.denied_paths.append(path)
        if tool not in self.denied:
            self.denied.append(tool)

    def keep_answer(self) -> None:
        """The agent goes on after its answer, which must not be lost for what it says next."""
        if self.answer:
            self.earlier_answers.append(self.answer)
        self.answer = None

    def extend_draft(self, delta: str) -> None:
        """A long draft keeps only its end, so that a delta costs the same however many came before."""
        draft = self.draft + delta
        self.draft = draft if len(draft) <= 16384 else "…" + draft[-8192:]


class Launch:
    """One start of an agent: its command line, and the reader of its stream."""

    structured = True
    """False if standard output is plain text, and the exit code decides."""

    def __init__(self) -> None:
        self.args: list[str] = []
        self.env: dict[str, str] = {}
        """Added to `Request.env`."""
        self.outbox: list[bytes | None] = []
        """For standard input; None closes it. The runner empties this at the start and after each record."""
        self.report = Report()

    def skip(self, line: bytes) -> bool:
        """True if `feed` would neither use nor keep this line, so that it need not be decoded.

        The start of an overlong line is enough to tell.
        """
        return False

    def feed(self, record: Record) -> Sequence[Record]:
        """Take one record into the report, and return what the transcript keeps.

        That is the record itself, also when it is unknown; one that was changed must be a copy, or its line
        is stored as it came. Deltas are dropped, or held back and returned joined, so that secrets can be
        masked in whole text and `view` needs no state.
        """
        return (record,)

    def feed_error(self, line: str) -> None:
        """Take one line of standard error into the report."""

    def finish(self, exit_code: int | None) -> Sequence[Record]:
        """The process is gone, by itself or not: complete the report, and return records held back."""
        return ()


class Event(NamedTuple):
    """One thing to show of a run, the same for every agent."""

    kind: Literal["prompt", "said", "thought", "call", "result", "denied", "output", "stderr", "notice"]
    text: str
    """For a call, its arguments in one readable line."""
    tool: str = ""
    failed: bool = False


type Found = tuple[str, str | None]
"""A session's id and file."""

type Presence = Literal["closed", "idle", "busy", "unreachable"]

type Caller = tuple[str | None, str | None]
"""The session and the model behind a tool call."""
