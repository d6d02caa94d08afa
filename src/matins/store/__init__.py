"""SQLite: schema, migrations and queries. There is no SQL outside this package."""

import os
import sqlite3
lazy from collections.abc import Callable
lazy from pathlib import Path

from matins import home as state
lazy from matins.errors import Failure
lazy from matins.store import migrate

TYPE_CHECKING = False

VERSION = 2
Error = sqlite3.Error
Conflict = sqlite3.IntegrityError
_OF_THE_DISK = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")


class Store:
    """A state folder and one connection to its database, opened on first use. One thread may use it."""

    def __init__(self, home: str | None = None, *, may_fork: bool = False) -> None:
        self.move(home or state.folder())
        self.may_fork = may_fork
        """This is the process's only connection, and its command line holds no secret."""
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._after_commit: list[Callable[[], object]] = []

    def move(self, home: str) -> None:
        """To another state folder, before first use."""
        self.home = os.path.abspath(home)
        self.path = os.path.join(self.home, "matins.db")

    def run_lock(self, run_id: str) -> str:
        """Held for as long as a run's runner lives."""
        return os.path.join(self.home, "active", run_id + ".lock")

    @property
    def db(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = self._connect()
        return self._db

    @property
    def is_writing(self) -> bool:
        return self._db is not None and self._db.in_transaction

    def write(self) -> _Transaction:
        """A transaction that holds the write lock from its start. One inside another joins it."""
        return _Transaction(self)

    def savepoint(self) -> _Savepoint:
        """A part of a transaction that is undone by itself if it raises."""
        return _Savepoint(self)

    def after_commit(self, action: Callable[[], object]) -> None:
        self._after_commit.append(action)

    def changes(self) -> int:
        """A number that differs once another connection has written."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    def reopen_if_replaced(self) -> None:
        """For a process that lives long enough to see the store restored, or its folder deleted."""
        if self._db is not None and not (
            os.path.exists(self.path) and os.stat(self.path).st_ino == self._inode
        ):
            self.close()

    def explain(self, error: Exception) -> Failure:
        if isinstance(error, Failure):
            return error
        if isinstance(error, OSError):
            return Failure(
                f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
            )
        name = getattr(error, "sqlite_errorname", "")
        advice = ""
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = '; it was left as it is, and "matins doctor --restore" brings back the last backup'
        elif name.startswith("SQLITE_BUSY"):
            advice = "; another program holds it, so close that and try again"
        elif name.startswith(_OF_THE_DISK):
            advice = "; see that its disk has room and its folder can be written"
        return Failure(f"cannot use the store {self.path}: {error}{advice}")

    def _connect(self) -> sqlite3.Connection:
        if not os.path.exists(self.path):
            migrate.create(self.home, self.path)
        self._inode = os.stat(self.path).st_ino
        try:
            return self._open(self.path)
        except sqlite3.OperationalError as error:
            # Even to read, SQLite makes two files beside the store, which a full or read-only disk refuses.
            is_whole = not (os.path.exists(self.path + "-wal") and os.path.getsize(self.path + "-wal"))
            if not is_whole or not error.sqlite_errorname.startswith(_OF_THE_DISK):
                raise
        self._inode = 0  # So that a process that lives long tries again.
        return self._open(Path(self.path).as_uri() + "?immutable=1")

    def _open(self, address: str) -> sqlite3.Connection:
        db = sqlite3.connect(address, timeout=15, isolation_level=None, uri=address != self.path)
        try:
            # A claim must outlast a power cut, or its slot would fire again.
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA fullfsync = ON")  # On macOS, fsync alone leaves it in the disk's cache.
            db.execute("PRAGMA secure_delete = ON")  # A key that is removed must not stay in a free page.
            if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
                migrate.migrate(db, self.path)
        except BaseException:
            db.close()
            raise
        return db


class _Transaction:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.outermost = not store.is_writing

    def __enter__(self) -> None:
        if self.outermost:
            self.store.db.execute("BEGIN IMMEDIATE")

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self.outermost:
            return
        actions, self.store._after_commit = self.store._after_commit, []
        try:
            if kind is None:
                self.store.db.commit()
        finally:
            self.store.db.rollback()
        failure = None
        for action in actions if kind is None else ():
            try:
                action()
            except Failure as error:  # What was committed still needs the other actions.
                failure = failure or error
        if failure:
            raise failure


class _Savepoint:
    def __init__(self, store: Store) -> None:
        self.store, self.actions = store, len(store._after_commit)

    def __enter__(self) -> None:
        self.store.db.execute("SAVEPOINT part")

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            del self.store._after_commit[self.actions :]
            if not self.store.is_writing:  # A full disk has undone the whole transaction.
                return
            self.store.db.execute("ROLLBACK TO part")
        self.store.db.execute("RELEASE part")
