"""Can this machine make the sandbox?"""

import os
import sys
from collections.abc import Iterator

from matins.doctor.finding import Finding, from_failure
from matins.execute import environment
from matins.model.job import Job
lazy from matins.sandbox import probe


def examine(jobs: list[Job]) -> Iterator[Finding]:
    """Once for each PATH that a job with a sandbox has. With no such job, what is missing is only a note."""
    by_path: dict[str, list[Job]] = {}
    for job in jobs:
        if job.spec.sandbox and not (job.spec.on or job.review):
            by_path.setdefault(job.spec.env.get("PATH") or job.context.get("PATH", ""), []).append(job)
    for path, group in by_path.items():
        why = probe.obstacle(environment.captured(group[0]) | {"PATH": path})
        yield _finding(why)._replace(jobs=tuple(job.id for job in group))
    if not by_path and sys.platform in ("linux", "darwin"):
        why = probe.obstacle(os.environ)
        yield _finding(why)._replace(status="note" if why else "ok")


def _finding(why: str | None) -> Finding:
    if why is None:
        return Finding("sandbox", "ok", "a command ran in the sandbox")
    return from_failure("sandbox", why, "see that bubblewrap may make user namespaces here")
