"""Format 1 kept owed work in rows of `runs`. Its runners go on doing so until they end."""

import json
from typing import Any, NamedTuple

from matins.model.run import Run
from matins.store import Store, rows


class OldRun(NamedTuple):
    run: Run
    """Its status may also be "planned": a retry, or a run owed after a hold."""
    errand: dict[str, Any]
    not_before: int = 0
    held_by: str | None = None


def unstarted(store: Store) -> list[OldRun]:
    """Those that wait, and those that were admitted but that no runner has taken up. Oldest first."""
    admitted = "status = 'running' AND pid IS NULL AND launches > 0"
    found = _select(store, admitted) + _select(store, "status IN ('waiting', 'planned')")
    return sorted(found, key=lambda old: old.run.created_at)


def get(store: Store, run_id: str) -> OldRun:
    return _select(store, "id = ?", run_id)[0]


def _select(store: Store, where: str, *values: object) -> list[OldRun]:
    query = (
        f"SELECT not_before, held_by, {', '.join(rows.RUN_COLUMNS)}, details, errand FROM runs WHERE {where}"
    )
    return [
        OldRun(rows.run_of(row[2:]), json.loads(row[-1] or "{}"), row[0], row[1])
        for row in store.db.execute(query, values)
    ]
