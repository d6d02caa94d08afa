"""Finding now what would make a run fail later, and saying how to mend it."""

from collections.abc import Callable, Iterator

from matins import clock
from matins.doctor import cautions, fleet, logins, readiness, sandbox, storage, timer
from matins.doctor.finding import Finding
from matins.service import lookup
from matins.store import Store, jobs
lazy from matins.doctor import probe


def examine(
    store: Store, name: str | None, *, live: bool = False, progress: Callable[[str], None] = lambda _: None
) -> Iterator[Finding]:
    """Findings come as they are made, since an agent takes seconds to answer and a timer a minute."""
    state = storage.examine(store, clock.now())
    if state.status == "problem":
        yield state
        return
    chosen = [lookup.find(store, name)] if name is not None else list(jobs.listed(store))
    yield state
    yield from timer.examine(store, clock.now())
    yield from cautions.examine(store, chosen)
    yield from readiness.examine(store, chosen, clock.now())
    yield from logins.examine(store, chosen)
    yield from sandbox.examine(chosen)
    if name is None or chosen[0].spec.on:
        yield from fleet.examine(store, chosen, clock.now())
    if live:
        enabled = [job for job in chosen if job.state == "enabled"]
        yield from probe.examine(store, enabled or chosen, progress)
