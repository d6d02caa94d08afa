"""Reading a run's transcript, wherever it is."""

from collections.abc import Callable, Iterator

from matins.agents.contract import Event
from matins.execute import view
from matins.model.run import Run
from matins.service import backend
from matins.store import Store
lazy from matins.execute import live


def lines(
    store: Store, run: Run, follow: bool = False, on_wait: Callable[[], object] = int
) -> Iterator[bytes]:
    """Whole lines, or pieces of an overlong one. With `follow`, until the run ends."""
    return backend.of_run(run).lines(store, run, follow, on_wait)


def events(store: Store, run: Run, follow: bool = False) -> Iterator[Event]:
    for line in lines(store, run, follow):
        yield from view.decode(line, run.agent)


def live_text(store: Store, run: Run) -> live.Live | None:
    """What the run's model is writing or its command is printing now. A queue's run asks its worker."""
    return backend.of_run(run).live_text(store, run)
