"""Queries on proposals."""

from matins.store import Store
lazy from matins.model.proposal import Proposal


def get(store: Store, proposal_id: str) -> Proposal | None:
    return next(iter(_where(store, "id = ?", proposal_id)), None)


def on_branch(store: Store, branch: str) -> Proposal | None:
    return next(iter(_where(store, "branch = ?", branch)), None)


def all_open(store: Store) -> list[Proposal]:
    return _where(store, "state = 'open'")


def open_of_job(store: Store, job_key: int) -> list[Proposal]:
    return _where(store, "state = 'open' AND job_key = ?", job_key)


def untold(store: Store, job_key: int, folder: str) -> list[Proposal]:
    return _where(store, "untold AND job_key = ? AND folder = ?", job_key, folder)


def unpushed(store: Store, target: str) -> list[Proposal]:
    return _where(store, "unpushed AND target = ?", target)


def archived_before(store: Store, instant: int) -> list[Proposal]:
    return _where(store, "archived AND NOT touched AND closed_at < ?", instant)


def is_in_use(store: Store, proposal: Proposal) -> bool:
    query = "SELECT 1 FROM runs WHERE id = ? AND status = 'running'"
    return store.db.execute(query, (proposal.working,)).fetchone() is not None


def put(store: Store, proposal: Proposal) -> Proposal:
    store.db.execute(f"REPLACE INTO proposals VALUES ({', '.join('?' * len(proposal))})", proposal)
    return proposal


def swap(store: Store, old: Proposal, new: Proposal) -> bool:
    """Store `new`, unless a run or another command has changed the proposal since `old` was read."""
    with store.write():
        if get(store, old.id) != old:
            return False
        put(store, new)
    return True


def remove(store: Store, proposal_id: str) -> None:
    store.db.execute("DELETE FROM proposals WHERE id = ?", (proposal_id,))


def first_branch(store: Store, job_key: int, folder: str) -> str | None:
    query = "SELECT branch FROM first_branches WHERE job_key = ? AND folder = ?"
    row = store.db.execute(query, (job_key, folder)).fetchone()
    return row[0] if row else None


def put_first_branch(store: Store, job_key: int, folder: str, branch: str) -> None:
    store.db.execute("INSERT OR IGNORE INTO first_branches VALUES (?, ?, ?)", (job_key, folder, branch))


def _where(store: Store, condition: str, *values: str | int) -> list[Proposal]:
    """Oldest first."""
    rows = store.db.execute(f"SELECT * FROM proposals WHERE {condition} ORDER BY +created_at, +id", values)
    return [Proposal(*row) for row in rows]
