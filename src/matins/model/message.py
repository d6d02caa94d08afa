"""What a message, an incident and an inbox entry are."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

DESKTOP = "desktop"
"""The one address that is no URL."""

Tone = Literal["info", "success", "warning", "failure"]
Kind = Literal["answer", "failure", "missed", "hold", "budget", "review", "unsent", "owed"]


class Notice(NamedTuple):
    """Something to tell. Its text has been through `plain`."""

    tone: Tone
    title: str
    body: str


class Message(NamedTuple):
    """A notice on its way to one address."""

    id: int
    address: str
    job_key: int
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
