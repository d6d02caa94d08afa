"""Writing items and runs. Only `engine.transitions` may call this, which import-linter checks."""

from matins.clock import NEVER
from matins.model.item import Item, State
from matins.model.run import Run
from matins.store import Store, item_rows, rows

_RUN = (*rows.RUN_COLUMNS, "details")
_ITEM = (*item_rows.ITEM_COLUMNS, "body")
# With this `not_before`, a process of format 1 never launches the run.
_ADD_RUN = (
    f"INSERT INTO runs ({', '.join(_RUN)}, not_before, launches) VALUES ({'?, ' * len(_RUN)}{NEVER}, 0)"
)
_SAVE_RUN = f"UPDATE runs SET {', '.join(f'{name} = ?' for name in _RUN[1:])}, errand = NULL WHERE id = ?"
_ADD_ITEM = f"INSERT INTO items ({', '.join(_ITEM)}) VALUES ({', '.join('?' * len(_ITEM))})"
_SAVE_ITEM = f"UPDATE items SET {', '.join(f'{name} = ?' for name in _ITEM[1:])} WHERE id = ? AND state = ?"


def add_item(store: Store, item: Item) -> Item | None:
    """With its position, or None if the job owes that slot."""
    added = store.db.execute(
        _ADD_ITEM + " ON CONFLICT (job_key, key) WHERE kind = 'slot' DO NOTHING", item_rows.item_row(item)
    )
    return item._replace(position=added.lastrowid) if added.rowcount else None


def save_item(store: Store, item: Item, was: State) -> bool:
    """False if it is not stored in that state."""
    return store.db.execute(_SAVE_ITEM, (*item_rows.item_row(item)[1:], item.id, was)).rowcount == 1


def remove_item(store: Store, item_id: str) -> None:
    store.db.execute("DELETE FROM items WHERE id = ?", (item_id,))


def remove_bare_endings(store: Store, but: Item) -> None:
    """The others of its job and folder that failed or were dropped with nothing in them to keep."""
    query = """DELETE FROM items INDEXED BY items_ended_slots WHERE job_key = ? AND folder = ? AND id != ?
        AND state IN ('failed', 'dropped') AND kind IN ('slot', 'manual')
        AND NOT json_extract(body, '$.gate_passed') IS TRUE AND json_extract(body, '$.data') IS NULL
        AND json_extract(body, '$.continuation') IS NULL AND json_extract(body, '$.delivers') IS NULL"""
    store.db.execute(query, (but.job_key, but.folder, but.id))


def add_run(store: Store, run: Run) -> None:
    """Raises if that attempt at its slot has a record."""
    store.db.execute(_ADD_RUN, rows.run_row(run))


def save_run(store: Store, run: Run) -> None:
    store.db.execute(_SAVE_RUN, (*rows.run_row(run)[1:], run.id))


def remove_run(store: Store, run_id: str) -> None:
    store.db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
