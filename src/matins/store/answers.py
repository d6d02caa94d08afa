"""Keeping a job's recorded answers within a size. Triggers count them as they are stored."""

from matins.store import Store

CUT = "\n[the rest was removed, as the job's answers had passed retention-size]"
_KEPT_CHARACTERS = 200
_BATCH = 500


def jobs_over(store: Store, most_bytes: int) -> list[int]:
    return [
        row[0] for row in store.db.execute("SELECT job_key FROM answer_sizes WHERE bytes > ?", (most_bytes,))
    ]


def cut_oldest(store: Store, job_key: int, most_bytes: int) -> None:
    """Never the newest. It goes a tenth below the limit, so that the next runs have nothing to do."""
    if not store.db.execute(
        "SELECT 1 FROM answer_sizes WHERE job_key = ? AND bytes > ?", (job_key, most_bytes)
    ).fetchone():
        return
    query = """SELECT rowid, length(CAST(final_text AS BLOB)) FROM runs INDEXED BY runs_long_answers
        WHERE job_key = ? AND length(final_text) > 400 ORDER BY position"""
    sizes = store.db.execute(query, (job_key,)).fetchall()
    total, oldest = sum(size for _, size in sizes), []
    for row, size in sizes[:-1] if total > most_bytes else ():
        if total <= most_bytes * 0.9:
            break
        total -= size
        oldest.append((_KEPT_CHARACTERS, CUT, row))
    for start in range(0, len(oldest), _BATCH):
        with store.write():
            cut = "UPDATE runs SET final_text = substr(final_text, 1, ?) || ? WHERE rowid = ?"
            store.db.executemany(cut, oldest[start : start + _BATCH])
    with store.write():
        store.db.execute("UPDATE answer_sizes SET bytes = ? WHERE job_key = ?", (total, job_key))
