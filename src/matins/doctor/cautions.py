"""The cautions that `add` gives, as findings."""

from collections.abc import Iterable, Iterator

from matins.doctor.finding import Finding, from_failure
from matins.model.job import Job
from matins.service import cautions
from matins.store import Store


def examine(store: Store, jobs: Iterable[Job]) -> Iterator[Finding]:
    if remote := cautions.of_state_folder(store.home):
        yield from_failure("store", remote, "")
    for job in jobs:
        for caution in cautions.of_job(job):
            yield from_failure("job", caution, "")._replace(status="note", jobs=(job.id,))
