"""Results that nobody has read yet. It is kept whatever --notify-on says, and needs no desktop."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from matins import clock
from matins.model.message import Entry, Kind, Notice
from matins.store import Store, messages
lazy from matins.model.job import Job
lazy from matins.model.run import Run

ANSWERS_KEPT = 20
READ_KEPT_FOR = 30 * clock.DAY


class Unread(NamedTuple):
    total: int
    attention: int
    """How many of them are trouble that no later success has mended."""


def entries(store: Store, name: str | None = None, *, read: bool = False, limit: int = -1) -> list[Entry]:
    """The unread ones, trouble first and then the newest first; with `read`, the others follow."""
    found = messages.unread(store, name, limit)
    if read:
        found += messages.already_read(store, name, limit - len(found) if limit >= 0 else -1)
    return found


def unread(store: Store, name: str | None = None) -> Unread:
    return Unread(*messages.count_unread(store, name))


def mark_read(store: Store, ids: Iterable[int], now: int) -> None:
    """A result that arrives later always has a new id, so it cannot be marked unseen."""
    with store.write():
        messages.mark(store, ids, now)


def mark_unread(store: Store, ids: Iterable[int]) -> None:
    with store.write():
        messages.mark(store, ids, None)


def mark_all_read(store: Store, now: int, name: str | None = None) -> None:
    with store.write():
        messages.mark_all(store, name, now)


def run_seen(store: Store, run_id: str, now: int) -> None:
    """A person has been shown this run."""
    if ids := messages.unread_of_run(store, run_id):
        mark_read(store, ids, now)


def withdraw(store: Store, topic: str) -> None:
    messages.remove_entries(store, (each for each, _, _ in messages.of_topic(store, topic)))


def has_unread(store: Store, topic: str) -> bool:
    return any(is_unread for _, _, is_unread in messages.of_topic(store, topic))


def file(
    store: Store,
    kind: Kind,
    topic: str,
    notice: Notice,
    now: int,
    job: Job | None = None,
    run: Run | None = None,
    *,
    keep: int = 1,
) -> None:
    """Add an entry. A topic keeps its newest `keep`, and the oldest unread one counts those that went."""
    key, name = (job.key, job.id) if job else (None, None)
    attention = kind != "answer"
    entry = Entry(0, topic, kind, attention, key, name, None, now, 1, None, notice.title, notice.text())
    entry = entry._replace(run_id=run.id, folder=run.scope) if run else entry
    messages.add_entry(store, entry)
    rows = messages.of_topic(store, topic)
    if folded := sum(repeats for _, repeats, is_unread in rows[keep:] if is_unread):
        messages.add_repeats(store, min(each for each, _, is_unread in rows[:keep] if is_unread), folded)
    messages.remove_entries(store, (each for each, _, _ in rows[keep:]))
    messages.forget_read(store, now - READ_KEPT_FOR)


def as_json(entry: Entry) -> dict[str, Any]:
    return {
        "kind": entry.kind,
        "jobId": entry.job_id,
        "runId": entry.run_id,
        "at": clock.iso(entry.at),
        "count": entry.repeats,
        "title": entry.title,
        "text": entry.text,
        "readAt": clock.iso(entry.read_at),
    }
