"""A change that is either made whole, or only tried."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from matins.service import operations
from matins.store import Store


class _Undo(Exception):
    pass


@contextmanager
def changing(store: Store, *, dry_run: bool, needs_timer: bool = False) -> Iterator[None]:
    """A dry run makes the same calls and rolls them back, so that it meets the same refusals."""
    if not dry_run:
        with operations.together(store, needs_timer=needs_timer):
            yield
        return
    with suppress(_Undo), store.write():
        yield
        raise _Undo
