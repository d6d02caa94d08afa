"""Where events come from. Each source is a module here with a function `look`, and a case of `Job.source`."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

from matins.model.item import Finds
from matins.model.job import Job, Source


class Look(NamedTuple):
    job: Job
    state: Mapping[str, str]
    """The notes of the last look."""
    waiting: str | None
    """The key of the job's first event that has not been tried yet, if any."""
    asked: bool
    """Someone is waiting to see the job run."""
    run: Callable[[str], str]
    """Gives what a script prints in the job's folder. Raises `Failure` unless it exits 0."""


def look(source: Source, given: Look) -> Finds:
    """Raises `Failure` or `OSError` if the source cannot be read."""
    finds: Finds = import_module(f"matins.sources.{source}").look(given)
    return finds
