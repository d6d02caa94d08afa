"""Making a store, and bringing an older one up to date. Released migrations never change."""

import os
import sqlite3
from collections.abc import Iterator

from matins import home as state
from matins.errors import Failure
from matins.locks import Lock
from matins.store import VERSION

_SCRIPTS = os.path.join(os.path.dirname(__file__), "migrations")


def create(home: str, path: str) -> None:
    """Built aside and moved into place, so that a file with no schema is always a damaged one."""
    lock = Lock(os.path.join(state.make(home), "create.lock"))
    lock.take()
    try:
        if os.path.exists(path):
            return
        draft = path + ".new"
        state.write(draft, "")
        db = sqlite3.connect(draft, isolation_level=None)
        try:
            db.execute("PRAGMA journal_mode = MEMORY")
            db.execute("BEGIN")
            _apply(db, 0)
            db.execute("PRAGMA journal_mode = WAL")
        finally:
            db.close()
        os.replace(draft, path)
    finally:
        lock.release()


def in_memory() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, cached_statements=256)
    _apply(db, 0)
    return db


def migrate(db: sqlite3.Connection, path: str) -> None:
    _version(db, path)
    db.execute("BEGIN IMMEDIATE")
    _apply(db, _version(db, path))


def _version(db: sqlite3.Connection, path: str) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise Failure(
            f"the store {path} has format {version}, and this matins knows up to {VERSION}; upgrade matins"
        )
    if version == 0:
        raise Failure(
            f"{path} is empty or is not a matins store; it was left as it is, "
            'and "matins doctor --restore" brings back the last backup'
        )
    return version


def _apply(db: sqlite3.Connection, version: int) -> None:
    for step in range(version + 1, VERSION + 1):
        for name in sorted(os.listdir(_SCRIPTS)):
            if name.startswith(f"{step}-"):
                for statement in _statements(os.path.join(_SCRIPTS, name)):
                    db.execute(statement)
    db.execute(f"PRAGMA user_version = {VERSION}")
    db.commit()


def _statements(path: str) -> Iterator[str]:
    # executescript would commit first, and so give up the write lock.
    statement = ""
    with open(path, encoding="utf-8") as script:
        for line in script:
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
