"""Reading items, and having them looked at sooner. `store.states` writes the rest."""

from collections.abc import Sequence
from typing import Literal

from matins.model.item import Item, State, Streak
from matins.model.run import Wait
from matins.store import Store, item_rows

_SELECT = f"SELECT {', '.join(item_rows.ITEM_COLUMNS)}, body FROM items"
_DUE = "state IN ('owed', 'starting') AND wait != 'place'"


def get(store: Store, item_id: str) -> Item | None:
    return _first(store, "WHERE id = ?", item_id)


def of_run(store: Store, run_id: str) -> Item | None:
    return _first(store, "WHERE run_id = ?", run_id)


def of_job(store: Store, job_key: int, *states: State, limit: int = -1) -> list[Item]:
    """In the order of the line."""
    where = f"WHERE job_key = ? AND state IN ({_marks(states)}) ORDER BY +position LIMIT ?"
    return _all(store, where, job_key, *states, limit)


def in_states(store: Store, *states: State) -> list[Item]:
    return _all(store, f"WHERE state IN ({_marks(states)}) ORDER BY +position", *states)


def next_in_folder(store: Store, job_key: int, folder: str, after: int = 0) -> Item | None:
    """The first owed item past a position that nobody asked for, and that waits for no later run or choice."""
    where = """INDEXED BY items_in_order WHERE job_key = ? AND state = 'owed' AND folder = ? AND asked = 0
        AND position > ? AND wait NOT IN ('unchanged', 'backfill')
        AND (kind != 'slot' OR json_extract(body, '$.is_poll') IS NULL) ORDER BY position"""
    return _first(store, where, job_key, folder, after)


def last_untried_event(store: Store, job_key: int) -> Item | None:
    where = """INDEXED BY items_in_order WHERE job_key = ? AND state = 'owed' AND folder = '' AND asked = 0
        AND wait NOT IN ('unchanged', 'backfill') AND kind = 'event' ORDER BY position DESC"""
    last = _first(store, where, job_key)
    return last if last and last.attempt == 1 else None


def has_aside(store: Store, job_key: int) -> bool:
    query = "SELECT 1 FROM items WHERE job_key = ? AND state = 'aside' LIMIT 1"
    return store.db.execute(query, (job_key,)).fetchone() is not None


def waiting_for(store: Store, job_key: int, wait: Literal["unchanged", "backfill"]) -> list[Item]:
    where = """INDEXED BY items_apart WHERE job_key = ? AND state = 'owed' AND wait IN ('unchanged', 'backfill')
        AND wait = ? ORDER BY position"""
    return _all(store, where, job_key, wait)


def slot_of(store: Store, job_key: int, folder: str) -> Item | None:
    """The one that the job owes in a folder, however many events it owes."""
    where = """INDEXED BY items_slot WHERE job_key = ? AND folder = ? AND kind = 'slot' AND state = 'owed'
        AND asked = 0"""
    return _first(store, where, job_key, folder)


def asked_for(store: Store, job_key: int) -> list[Item]:
    return _all(
        store,
        "INDEXED BY items_asked WHERE job_key = ? AND state = 'owed' AND asked ORDER BY position",
        job_key,
    )


def due(store: Store, now: int) -> list[int]:
    """The positions of those to look at now, but for those that need only a parallel place.

    A slot that the log does not list may be a look at a source, which must not wait for all its events.
    """
    query = f"""SELECT position FROM items INDEXED BY items_due WHERE {_DUE} AND not_before <= ?
        ORDER BY kind != 'slot' OR listed, position"""
    return [row[0] for row in store.db.execute(query, (now,))]


def at(store: Store, position: int) -> Item | None:
    return _first(store, "WHERE position = ?", position)


def next_for_a_place(store: Store, after: int) -> Item | None:
    where = (
        "INDEXED BY items_in_line WHERE state = 'owed' AND wait = 'place' AND position > ? ORDER BY position"
    )
    return _first(store, where, after)


def listed(store: Store, name: str | None, limit: int = -1) -> list[Item]:
    """Of each job, the first that the log shows as a waiting run. With a limit, the newest that many."""
    firsts = f"""SELECT min(position) FROM items INDEXED BY items_listed WHERE state = 'owed' AND listed
        AND {"job_id = ?1" if name else "?1 IS NULL"} GROUP BY job_id"""
    return _all(store, f"WHERE position IN ({firsts}) ORDER BY position DESC LIMIT ?2", name, limit)[::-1]


def ended_before(store: Store, instant: int) -> list[Item]:
    """Those that failed or were dropped by then."""
    where = "WHERE state IN ('failed', 'dropped') AND since < ?1 AND not_before < ?1"
    return _all(store, where, instant)


def look_again(store: Store, *waits: Wait, job_key: int | None = None, account: str | None = None) -> None:
    """What they wait for may be over."""
    whose = "?1 IS NULL" if job_key is None else "job_key = ?1"
    query = f"""UPDATE items SET not_before = 0 WHERE {whose} AND state = 'owed'
        AND (?2 IS NULL OR held_by = ?2) AND wait IN ({_marks(waits)})"""
    store.db.execute(query, (job_key, account, *waits))


def follow_clock(store: Store, now: int) -> None:
    """The clock has gone back, so bring forward what became owed or was launched at a later reading."""
    store.db.execute(
        """UPDATE items SET since = ?1,
        not_before = iif(wait IN ('turn', 'disabled', 'unchanged', 'backfill'), not_before, min(not_before, ?1))
        WHERE state = 'owed' AND since > ?1""",
        (now,),
    )
    store.db.execute(
        "UPDATE items SET not_before = min(not_before, ?) WHERE state = 'starting'", (now + 60_000,)
    )


def streak(store: Store, job_key: int, folder: str) -> Streak:
    query = "SELECT failures, rest_until FROM streaks WHERE job_key = ? AND folder = ?"
    return Streak(*store.db.execute(query, (job_key, folder)).fetchone() or ())


def put_streak(store: Store, job_key: int, folder: str, new: Streak) -> None:
    store.db.execute("REPLACE INTO streaks VALUES (?, ?, ?, ?)", (job_key, folder, *new))


def end_streaks(store: Store, job_key: int, folder: str | None = None) -> None:
    """In one folder, or in all."""
    query = "DELETE FROM streaks WHERE job_key = ? AND folder = coalesce(?, folder)"
    if store.db.execute(query, (job_key, folder)).rowcount:
        look_again(store, "failing", job_key=job_key)


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _first(store: Store, rest: str, *values: object) -> Item | None:
    return next(iter(_all(store, rest + " LIMIT 1", *values)), None)


def _all(store: Store, rest: str, *values: object) -> list[Item]:
    return list(map(item_rows.item_of, store.db.execute(f"{_SELECT} {rest}", values)))


def count(store: Store, job_key: int | None = None) -> int:
    """How many are owed or set aside."""
    where = "?1 IS NULL" if job_key is None else "job_key = ?1"
    query = f"SELECT count(*) FROM items WHERE {where} AND state IN ('owed', 'aside')"
    return int(store.db.execute(query, (job_key,)).fetchone()[0])
