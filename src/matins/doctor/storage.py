"""Can the store be used, and the way back when it cannot. The daily backup checks every page of it."""

import glob
import os

from matins import clock, locks, plain
from matins.doctor.finding import Finding, from_failure
from matins.engine import recover, wake
from matins.errors import Failure
from matins.service import rules
from matins.store import Error, Store, backup, jobs


def examine(store: Store, now: int) -> Finding:
    taken = backup.taken_at(store)
    age = f"taken {plain.span(now - taken)} ago" if taken else ""
    way_back = (
        f'run "matins doctor --restore" to go back to the backup, {age}'
        if taken
        else f"there is no backup; move {store.path} aside to start afresh"
    )
    try:
        is_lost = backup.is_of_a_lost_store(store)
        list(jobs.listed(store))
        # A store that can be read but not written fires nothing.
        with store.write():
            pass
    except (Error, Failure, OSError) as error:
        found = from_failure("store", store.explain(error), way_back)
        return found._replace(fix=way_back) if "--restore" in (found.fix or "") else found
    if is_lost:
        fix = f"{way_back}; or delete {backup.path(store)}"
        return Finding(
            "store", "problem", f"{store.path} is new, and its backup has the jobs of the one before", fix
        )
    if backup.last_failure(store):
        try:
            backup.take(store)  # The cause may have been mended since.
        except Failure:
            fix = f"see that its disk has room; if it is damaged, {way_back}"
            return Finding("store", "problem", f"the backup failed: {backup.last_failure(store)}", fix)
        return examine(store, clock.now())
    return Finding("store", "ok", f"{store.path} can be used" + (f"; its backup was {age}" if taken else ""))


def restore(store: Store, now: int) -> Finding:
    rules.outside_run("restore the store")
    # Either would go on writing to the file that is set aside.
    if locks.is_held(wake.serve_lock(store)):
        raise Failure('"matins serve" is using the store; stop it, restore, and start it again')
    run_locks = Store(glob.escape(store.home)).run_lock("*")
    if any(map(locks.is_held, glob.glob(run_locks))):
        raise Failure('a run is going; let it finish or end it with "matins kill", then restore')
    taken = backup.taken_at(store) or 0
    try:
        aside = backup.restore(store, now, lambda copy: recover.after_restore(copy, now))
    except Error as error:
        raise Failure(
            f"cannot use the backup {backup.path(store)}: {error}; the store was left as it is"
        ) from None
    wake.ensure_timer(store)
    kept = f", and kept the other as {aside}" if os.path.exists(aside) else ""
    return Finding(
        "store",
        "note",
        f"went back to the store of {clock.local(taken)}{kept}; slots since then do not fire again",
        'look over "matins list": a job that you disabled, changed or deleted since then is as it was before',
    )
