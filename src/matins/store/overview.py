"""The overview's queries. None reads more as history grows."""

from typing import NamedTuple

from matins.model.run import Wait
from matins.store import Store, values

MOST_RECORDS = 10_000
_FACT = "looked"


class Mark(NamedTuple):
    """A moment at which the person looked."""

    at: int
    position: int
    """No record that has ended since is placed before this. One that was running then began earlier."""


class Ran(NamedTuple):
    """One job's records since a mark."""

    job_id: str
    ok: int
    failed: int
    skipped: int
    """Records of skips, but for those of a gate or `--if-changed` that found nothing to do."""
    records: int
    tokens: int
    cost: float
    is_estimated: bool
    run_id: str
    """Of its newest run or, if none started, of its newest skip."""


class Owed(NamedTuple):
    """A job's items that wait for one thing."""

    job_id: str
    wait: Wait
    items: int
    since: int
    why: str | None
    """Of the oldest."""


def marks(store: Store) -> list[Mark]:
    """What the last overview counted from, and when it was shown."""
    numbers = list(map(int, (values.get(store, "facts", _FACT) or "").split()))
    return list(map(Mark, numbers[::2], numbers[1::2], strict=False))


def put_marks(store: Store, since: Mark, shown: Mark) -> None:
    values.put(store, "facts", _FACT, " ".join(map(str, (*since, *shown))))


def ran(store: Store, since: Mark) -> list[Ran]:
    """From the newest `MOST_RECORDS`."""
    # With one max(), SQLite takes a bare column from the row that has it.
    query = """SELECT job_id, sum(status = 'ok'), sum(status = 'failed'), sum(status = 'skipped' AND news),
            count(*), total(tokens), total(cost), total(estimated) > 0, id,
            max(position + ((status != 'skipped') + news << 50))
        FROM (
            SELECT id, job_id, status, position, cost, estimated, status != 'skipped' OR reason != 'gate' AS news,
                input_tokens + coalesce(output_tokens, 0) + coalesce(cache_read_tokens, 0)
                + coalesce(cache_write_tokens, 0) AS tokens
            FROM runs INDEXED BY runs_order
            WHERE position >= ? AND finished_at >= ? AND status IN ('ok', 'failed', 'skipped')
            ORDER BY position DESC LIMIT ?
        ) GROUP BY job_id"""
    rows = store.db.execute(query, (since.position, since.at, MOST_RECORDS))
    return [Ran._make((*row[:5], int(row[5]), row[6], bool(row[7]), row[8])) for row in rows]


def owed(store: Store, *states: str) -> list[Owed]:
    query = f"""SELECT job_id, wait, count(*), min(since), json_extract(body, '$.why') FROM items
        WHERE state IN ({", ".join("?" * len(states))}) GROUP BY job_key, wait ORDER BY 4"""
    return list(map(Owed._make, store.db.execute(query, states)))
