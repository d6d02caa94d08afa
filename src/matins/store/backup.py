"""A recent copy of the store, and the way back to it."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
lazy import shutil

from matins import home, plain
from matins.errors import Failure
from matins.store import Store, jobs
lazy from matins.store import spend_log


def path(store: Store) -> str:
    return os.path.join(store.home, "backup.db")


def taken_at(store: Store) -> int | None:
    return int(os.path.getmtime(path(store)) * 1000) if os.path.exists(path(store)) else None


def is_of_a_lost_store(store: Store) -> bool:
    """A store that was deleted is made anew, and then lacks the backup's first job."""
    if not os.path.exists(path(store)):
        return False
    try:
        with closing(sqlite3.connect(path(store))) as copy:
            first = copy.execute(
                "SELECT key, created_at FROM jobs WHERE queue IS NULL ORDER BY key"
            ).fetchone()
    except sqlite3.Error:
        return False
    query = "SELECT 1 FROM jobs WHERE key = ? AND created_at = ?"
    return first is not None and store.db.execute(query, first).fetchone() is None


def second_path(store: Store) -> str:
    """For a new store's backups, while the usual place has the lost one's."""
    return os.path.join(store.home, "backup-of-new-store.db")


def take(store: Store) -> None:
    """A copy replaces the last one only once it is known to be sound. A failure is kept for `last_failure`."""
    draft = f"{path(store)}.{os.getpid()}.new"
    try:
        if jobs.ever_made(store):
            _copy(store, draft)
            is_second = is_of_a_lost_store(store)
            os.replace(draft, second_path(store) if is_second else path(store))
            _remove(*([] if is_second else [second_path(store)]), _failure_path(store))
    except (sqlite3.Error, OSError, Failure) as error:
        with suppress(OSError):
            home.write(_failure_path(store), str(error))
        raise Failure(f'the backup of {store.path} failed: {error}; run "matins doctor"') from None
    finally:
        _remove(draft)


def last_failure(store: Store) -> str | None:
    """It is kept in a file, since the store may be too damaged to hold it."""
    with suppress(FileNotFoundError), open(_failure_path(store), encoding="utf-8") as file:
        return plain.line(file.read(), 300) or "its disk may be full"
    return None


def empty_log(store: Store) -> None:
    """The write-ahead log has earlier versions of each page, and so of what was erased."""
    store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def restore(store: Store, now: int, mend: Callable[[Store], None]) -> str:
    """Put the backup in place, and return where the replaced store was set aside.

    `mend` is given the copy first, so that no tick sees it as it was.
    """
    if not os.path.exists(path(store)):
        raise Failure(f"there is no backup at {path(store)}")
    store.close()
    draft, aside = store.path + ".restored", f"{store.path}.replaced-{now}"
    shutil.copy(path(store), draft)
    with closing(sqlite3.connect(draft)) as copy:
        if fault := _damage(copy):
            raise Failure(f"the backup {path(store)} is damaged too ({fault})")
        copy.execute("PRAGMA journal_mode = WAL")
    with closing(Store(store.home)) as restored:
        restored.path = draft
        spend_log.replay(restored)
        mend(restored)
    try:
        for suffix in ("-wal", "-shm", ""):
            if os.path.exists(store.path + suffix):
                os.replace(store.path + suffix, aside + suffix)
    except PermissionError:  # Windows moves no file that is open.
        os.remove(draft)
        raise Failure(
            f'another program has {store.path} open; close "matins ui" and any agent that has the tools of '
            "matins, then restore"
        ) from None
    os.replace(draft, store.path)
    _remove(_failure_path(store))
    return aside


def _copy(store: Store, draft: str) -> None:
    home.write(draft, "")
    with closing(sqlite3.connect(draft)) as copy:
        store.db.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        if fault := _damage(copy):
            raise Failure(f"the store is damaged ({fault})")


def _damage(db: sqlite3.Connection) -> str | None:
    verdict: str = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
    return None if verdict == "ok" else verdict


def _failure_path(store: Store) -> str:
    return os.path.join(store.home, "backup.err")


def _remove(*paths: str) -> None:
    for each in paths:
        with suppress(FileNotFoundError):
            os.remove(each)
