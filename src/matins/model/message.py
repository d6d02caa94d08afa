"""What a message, an incident and an inbox entry are."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

DESKTOP = "desktop"
"""The one address that is no URL."""
MOST_CHARACTERS = 3500
"""Of a notice's body, in the inbox and for any service but a webhook."""

type Tone = Literal["info", "success", "warning", "failure"]
type Kind = Literal["answer", "failure", "missed", "hold", "budget", "review", "unsent", "owed"]


class Notice(NamedTuple):
    """Something to tell. Its text has been through `plain`."""

    tone: Tone
    title: str
    body: str
    """It loses its end where there is no room for it."""
    ending: str = ""
    """Short lines after the body, such as what to type."""
    rest: str = ""
    """The command that shows all of the body."""
    record: str | None = None
    """The run that it is about, as JSON for a webhook."""

    def text(self, most_characters: int | None = MOST_CHARACTERS) -> str:
        """With no more than that of its body."""
        lines = [self.body, *self.ending.split("\n")]
        if most_characters is not None and len(self.body) > most_characters:
            lines[0] = self.body[:most_characters] + "…"
            if self.rest and self.rest not in self.ending:
                lines.insert(1, f"The rest: {self.rest}")
        return "\n".join(filter(None, lines))


class Message(NamedTuple):
    """A notice on its way to one address."""

    id: int
    address: str
    job_key: int
    """0 if it is about no job."""
    created_at: int
    next_at: int
    error: str | None
    notice: Notice


class Incident(NamedTuple):
    subject: str
    kind: str
    job_key: int
    """The job that met it first."""
    since: int
    runs: int = 0
    told: Mapping[str, tuple[int, int]] = {}
    """By address: when it last heard of this, and through which job."""


class Entry(NamedTuple):
    """A line of the inbox. Its text has been through `plain`, and may still look like markup."""

    id: int
    topic: str
    """Entries of one topic may be folded into one."""
    kind: Kind
    attention: bool
    """It is trouble that no later success has mended."""
    job_key: int | None
    job_id: str | None
    run_id: str | None
    at: int
    repeats: int
    """How many results it stands for. The run, time and text are those of the newest."""
    read_at: int | None
    title: str
    text: str
    folder: str = ""
    """Its run's `scope`."""


def is_webhook(address: str) -> bool:
    """One that renames `message` is taken for a chat's, which has a limit and a form of its own."""
    return bool(re.match(r"jsons?://(?!.*[?&](:|%3A)message=)", address, re.I))
