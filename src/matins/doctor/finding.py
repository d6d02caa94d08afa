"""One thing that the doctor looked at."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from matins.errors import Failure

type Check = Literal[
    "store", "timer", "job", "folder", "agent", "login", "provider", "account", "sandbox", "fleet", "live"
]
type Status = Literal["ok", "note", "problem"]


class Finding(NamedTuple):
    check: Check
    status: Status
    """A note is something that could not be told, or that may be meant."""
    message: str
    fix: str | None = None
    jobs: tuple[str, ...] = ()


def from_failure(check: Check, failure: Failure | str, fix: str) -> Finding:
    """Most failures end in their own advice, after a semicolon. `fix` is for the others."""
    message, _, advice = str(failure).partition("; ")
    return Finding(check, "problem", message, advice or fix)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """What holds for several jobs is said once."""
    names: dict[Finding, list[str]] = {}
    for finding in findings:
        names.setdefault(finding._replace(jobs=()), []).extend(finding.jobs)
    return [finding._replace(jobs=tuple(dict.fromkeys(jobs))) for finding, jobs in names.items()]
