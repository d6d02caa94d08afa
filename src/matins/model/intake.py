"""What a job takes in from outside: inputs, and the events that a source finds.

For a job with a source, a slot does not start the agent. It starts a look at the source, and each thing that
is found there becomes an item of its own.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple
lazy import hashlib

from matins.model.job import Job

type FirstFinds = Literal["backfill", "from-now"]

USUAL_PER_DAY = 20


class Limits(NamedTuple):
    payload: int
    """Bytes of an input."""
    listing: int
    """Bytes that a source may print."""
    events: int
    """That one look may find, new or not."""
    keys: int
    """That a job remembers. With 0, it can take nothing new for now."""

    def too_many(self) -> str:
        if not self.keys:
            return "the job owes as much as a queue can hold, so what is new is taken in once that has run"
        return f"the job would remember more than the limit of {self.keys:,} keys; make it anew under another name"


HERE = Limits(8 * 1024 * 1024, 32 * 1024 * 1024, 100_000, 1_000_000)
ON_A_QUEUE = Limits(60_000, 200_000, 500, 5_000)
"""All of it travels in the job's workflow."""


class Intake(NamedTuple):
    state: Mapping[str, str] = {}
    has_looked: bool = False
    first_finds: FirstFinds | None = None
    """What the person chose to do with what the first look finds."""
    was_enabled: bool = False
    """Even if a new schedule has made the job forget when."""
    day: str = ""
    started: int = 0
    """Events and inputs that began on that day."""
    keys: int = 0
    """How many it remembers."""
    full_on: str = ""
    """The last day on which some had to wait for the next."""


def per_day(job: Job, agent: str | None) -> int | None:
    """A script costs nothing, so it has no limit unless it is given one."""
    return job.spec.per_day or (None if agent == "shell" else USUAL_PER_DAY)


def digest(*parts: str) -> int:
    data = "\0".join(parts).encode(errors="surrogateescape")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)
