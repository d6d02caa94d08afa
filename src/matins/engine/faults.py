"""One job's fault is its own: it stops no tick, no other job, and the closing of no other run."""

import sys
from collections.abc import Callable

from matins.store import Conflict, Error, Store
lazy from matins.errors import Failure


def contained(store: Store, work: Callable[[], object]) -> str | None:
    """Do a part of a transaction. If it fails it is undone, and the error is returned.

    A fault of the store itself is every job's, and is raised.
    """
    try:
        with store.savepoint():
            work()
    except (Failure, OSError) as error:
        return str(store.explain(error))
    except Exception as error:
        if isinstance(error, Error) and not isinstance(error, Conflict):
            raise
        sys.excepthook(type(error), error, error.__traceback__)
        return f"matins itself failed: {error!r}"
    return None
