"""The tables of names and values: settings, facts and profiles."""

lazy from typing import Literal

from matins.store import Store

type Table = Literal["settings", "facts", "profiles"]


def get(store: Store, table: Table, name: str) -> str | None:
    row = store.db.execute(f"SELECT * FROM {table} WHERE name = ?", (name,)).fetchone()
    return row[1] if row else None


def every(store: Store, table: Table) -> dict[str, str]:
    return dict(store.db.execute(f"SELECT * FROM {table}"))


def put(store: Store, table: Table, name: str, value: str | None) -> None:
    """None removes it."""
    if value is None:
        store.db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
    else:
        store.db.execute(f"REPLACE INTO {table} VALUES (?, ?)", (name, value))
